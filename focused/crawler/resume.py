"""A stored crawl's arguments and settings, for a resume that leaves them out.

The folder may be someone else's, so only listed settings with plain values are taken from it.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from focused.base.errors import FocusedError
from focused.base.spelling import option, setting
from focused.base.terminal import say
from focused.sources.names import DEFAULT_SERVICES, owner_of_url

REMEMBERED = "FOCUSED_REMEMBERED"  # set here, to what this run stores of its settings
SEARCH_URL = "FOCUSED_SEARCH_URL"

_BUDGETS = {"max_pages", "max_relevant"}
_FOR_ONE_RUN = {"refresh", "feedback"}
_PLAIN_SETTINGS = (
    "AUTOTHROTTLE_ENABLED AUTOTHROTTLE_MAX_DELAY AUTOTHROTTLE_START_DELAY AUTOTHROTTLE_TARGET_CONCURRENCY"
    " CONCURRENT_REQUESTS CONCURRENT_REQUESTS_PER_DOMAIN COOKIES_ENABLED DNS_TIMEOUT DOWNLOAD_DELAY"
    " DOWNLOAD_FAIL_ON_DATALOSS DOWNLOAD_MAXSIZE DOWNLOAD_TIMEOUT DOWNLOAD_WARNSIZE FOCUSED_CONTACT FOCUSED_MAX_LINKS"
    " FOCUSED_OBEY_LINK_NOFOLLOW FOCUSED_ROBOTS_SECONDS ROBOTSTXT_USER_AGENT USER_AGENT DEPTH_LIMIT"
    " METAREFRESH_ENABLED REDIRECT_ENABLED REDIRECT_MAX_TIMES RETRY_ENABLED RETRY_HTTP_CODES RETRY_TIMES"
    " URLLENGTH_LIMIT"
).split()
# Each with the value that switches its protection off, which is taken only from a folder that was made here.
_PROTECTIONS = {"DOWNLOAD_VERIFY_CERTIFICATES": False, "FOCUSED_ALLOW_PRIVATE": True, "ROBOTSTXT_OBEY": False}
_HEADERS = "DEFAULT_REQUEST_HEADERS"
_WRITTEN_IN_PLACE = ("crawl.log", "changes.json")
_KEYLESS_SERVICES = ("wikipedia", "mwmbl", "searxng")
_GIVEN_PRIORITY = 40  # Scrapy's for -s


def stored_job(folder: str | None, *, is_worker: bool = False) -> dict[str, Any]:
    """Return what a crawl's latest run was given, or nothing for a new crawl."""
    if not folder or not (path := Path(folder).expanduser()).is_dir():
        return {}
    from focused.store.sqlite.database import FILE_NAME, job_in

    return job_in(path) if not is_worker or (path / FILE_NAME).exists() else {}  # a worker's state is in Redis


def _is_worker(settings: Any) -> bool:
    return bool(settings.get("FOCUSED_REDIS_URL", os.environ.get("FOCUSED_REDIS_URL")) or settings["REDIS_URL"])


def name_folder(arguments: Mapping[str, Any], job_id: str, settings: Any) -> None:
    """Set JOBDIR for a scrapyd job or for `refresh=auto`, unless the user has."""
    is_recurring = str(arguments.get("refresh")).strip().lower() == "auto"
    if (job_id or is_recurring) and "topic" in arguments and not settings["JOBDIR"]:
        from focused.store.folders import lasting_folder

        folder = lasting_folder(str(arguments["topic"]), job_id, is_recurring=is_recurring)
        settings.set("JOBDIR", str(folder), settings.maxpriority())


def with_remembered(arguments: Mapping[str, Any], settings: Any) -> dict[str, Any]:
    """Add the stored arguments that are not given, and put the stored settings among Scrapy's likewise.

    A new budget of either kind replaces both of the old.
    """
    from focused.crawler.options import Options

    job = stored_job(settings["JOBDIR"], is_worker=_is_worker(settings))
    left_out = _FOR_ONE_RUN | {"seeds", "examples", "counterexamples"}
    if _BUDGETS & arguments.keys():
        left_out |= _BUDGETS
    if "strategy" in arguments:
        left_out |= {"ontology"}
    if not job.get("names_strategy"):  # it follows from the model
        left_out |= {"strategy"}
    merged = {name: job[name] for name in (Options.model_fields.keys() & job.keys()) - left_out} | dict(arguments)
    services = _services_in(merged)
    if job:
        _tell_replaced(job, arguments)
        _restore(job, settings, services)
        if "site" not in arguments:
            _refuse_foreign_site(job, settings)
    settings.set(REMEMBERED, _to_store(settings, owner_of_url(services)), settings.maxpriority())
    return merged


def _services_in(arguments: Mapping[str, Any]) -> Sequence[str]:
    from focused.crawler.options import Options

    return Options.parse({"topic": "any", "search": arguments.get("search")}).search or DEFAULT_SERVICES


def is_new(settings: Any) -> bool:
    """Whether this run begins its crawl. A worker cannot tell, and is taken to join one."""
    return not _is_worker(settings) and not stored_job(settings["JOBDIR"])


def remember_contact(settings: Any, contact: str) -> None:
    """Set FOCUSED_CONTACT after `with_remembered`, as if it had been given."""
    settings.set("FOCUSED_CONTACT", contact, settings.maxpriority())
    settings[REMEMBERED]["settings"]["FOCUSED_CONTACT"] = contact


def _tell_replaced(job: Mapping[str, Any], arguments: Mapping[str, Any]) -> None:
    """Name each stored `deny` that this run lifts, since giving a further one reads like adding it."""
    if "deny" in arguments:
        from focused.crawler.options import Options

        given = Options.parse({"topic": job["topic"], "deny": arguments["deny"]}).deny
        for pattern in job.get("deny", ()):
            if pattern not in given:
                say(f"The crawl's earlier {option('deny', pattern)} no longer holds. To keep it, give it too.")


def _refuse_foreign_site(job: Mapping[str, Any], settings: Any) -> None:
    """Refuse a private `site` that comes from someone else's folder, since a site's host is trusted as a seed's is."""
    from focused.crawler.scope import first_private, from_elsewhere
    from focused.store.folders import is_made_here

    folder, sites = Path(settings["JOBDIR"]).expanduser(), job.get("site") or []
    if sites and not is_made_here(folder, job):
        from focused.crawler.options import Options

        if site := first_private(Options.parse({"topic": job["topic"], "site": sites}).site):
            raise FocusedError(
                f"{from_elsewhere(folder)} Its site is at a private address: to agree, give {option('site', site)}"
            )


def _is_given(settings: Any, name: str) -> bool:
    """Scrapy's own settings always have a value. One from a settings module is there again for the next run."""
    if name.startswith("FOCUSED_"):
        return settings[name] is not None or (name == "FOCUSED_CONTACT" and name in os.environ)
    return bool((settings.getpriority(name) or 0) >= _GIVEN_PRIORITY)


def _is_plain(value: object) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and value.isprintable())


def _is_off(settings: Any, name: str) -> bool:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(bool).validate_python(settings[name] or False) == _PROTECTIONS[name]
    except ValidationError:  # `Configuration` names it
        return False


def _may_store_address(url: object, service: str | None) -> bool:
    """A password or a query may be a secret, and a folder must not say where a key is sent."""
    try:
        parts = urlsplit(str(url))
    except ValueError:
        return False
    return service in _KEYLESS_SERVICES and not ("@" in parts.netloc or parts.query or parts.fragment)


def _to_store(settings: Any, service: str | None) -> dict[str, Any]:
    """Return the settings' values, and the names of those that a resume must be given again."""
    given = {name: settings[name] for name in _PLAIN_SETTINGS if _is_given(settings, name)}
    if "FOCUSED_CONTACT" in given and given["FOCUSED_CONTACT"] is None:
        given["FOCUSED_CONTACT"] = os.environ["FOCUSED_CONTACT"]
    values = {name: value for name, value in given.items() if _is_plain(value)}
    off = [name for name in _PROTECTIONS if _is_off(settings, name)]
    values |= {name: _PROTECTIONS[name] for name in off if _is_given(settings, name)}
    withheld = [name for name in off if name not in values]  # a folder must not outvote the module that set these
    if _is_given(settings, _HEADERS) and settings[_HEADERS]:
        withheld.append(_HEADERS)
    if url := settings[SEARCH_URL]:
        if _may_store_address(url, service):
            values[SEARCH_URL] = str(url)
        else:
            withheld.append(SEARCH_URL)
    return {"settings": values, "withheld": withheld}


def _restore(job: Mapping[str, Any], settings: Any, services: Sequence[str]) -> None:
    from focused.store.folders import is_made_here

    folder = Path(settings["JOBDIR"]).expanduser()
    stored = dict(job.get("settings", {}))
    withheld = {_HEADERS, SEARCH_URL} & set(job.get("withheld", ()))
    if job.get("allow_private"):  # it may have come from a settings module
        stored["FOCUSED_ALLOW_PRIVATE"] = True
    owner = owner_of_url(_services_in(job))
    if owner not in services or owner_of_url(services) not in (owner, None):  # with None, the address is refused later
        stored.pop(SEARCH_URL, None)
        withheld.discard(SEARCH_URL)
    elif SEARCH_URL in stored and not _may_store_address(stored[SEARCH_URL], owner):
        withheld.add(SEARCH_URL)
    if missing := sorted(name for name in withheld if not _is_given(settings, name)):
        raise FocusedError(
            f"The crawl in {folder} was given {missing[0]}, which was not stored, since it may hold or receive a"
            f" secret: give {setting(missing[0], '')} again."
        )
    names = (*_PLAIN_SETTINGS, *_PROTECTIONS, SEARCH_URL)
    taken = {name: stored[name] for name in names if _is_plain(stored.get(name)) and not _is_given(settings, name)}
    _refuse_unasked(f"The crawl in {folder} had other project settings.", job.get("withheld", ()), settings)
    if not is_made_here(folder, job):
        _check_foreign(folder, taken, settings)
    settings.setdict(taken, _GIVEN_PRIORITY)
    for name in ("embeddings", "formats"):
        if name in job and settings[f"FOCUSED_{name.upper()}"] is None:
            settings.set(f"FOCUSED_{name.upper()}", job[name], "spider")


def _refuse_unasked(opening: str, were_off: Collection[str], settings: Any) -> None:
    """With a protection back on, the links that needed it off would be lost. So the user must choose."""
    undecided = [name for name in _PROTECTIONS if not _is_given(settings, name) and not _is_off(settings, name)]
    if flags := [setting(name, str(_PROTECTIONS[name]).lower()) for name in undecided if name in were_off]:
        raise FocusedError(f"{opening} It ran with {' '.join(flags)}: give that again to agree, or give the opposite.")


def _check_foreign(folder: Path, taken: Mapping[str, Any], settings: Any) -> None:
    """Refuse what would switch off a protection unasked, and show the other settings."""
    from focused.crawler.scope import first_private, from_elsewhere

    opening = from_elsewhere(folder)
    _refuse_unasked(opening, taken, settings)
    if links := [name for name in _WRITTEN_IN_PLACE if (folder / name).is_symlink()]:
        raise FocusedError(
            f"{opening} Its {links[0]} is a link, and the crawl would write where that leads: remove it."
        )
    if SEARCH_URL in taken and first_private([str(taken[SEARCH_URL])]):
        raise FocusedError(
            f"{opening} It searches at a private address: to agree, give {setting(SEARCH_URL, taken[SEARCH_URL])}"
        )
    if shown := [f"{name}={value}" for name, value in taken.items() if name not in _PROTECTIONS]:
        say(f"Taking these settings from {folder}: {', '.join(shown)}.")
