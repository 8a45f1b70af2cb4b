"""URLs that need no download, since another stands for the same page: another spelling, or another session id."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from focused.extraction.document import Document, Kind
from focused.extraction.urls import Target, host_of, is_token, locate, normalise, spellings
from focused.frontier.contract import Ending, Entry, Scorer
from focused.store.contract import Store
from focused.store.names import Memo

VARIANT = "the same page as another URL"
LEAST_PAGES = 2  # must each have had a duplicate under another value, before a parameter is taken not to matter
REMEMBERED_URLS = 100_000
STORED_URLS = 50  # of those that have shown one parameter not to matter


# Small numbers and words are never ignored: `page=2` and `lang=de` matter on some of a host's pages and not on others.
_ID = re.compile(r"(?=.*\d).{5}|.{12}")
_PARAMETER = re.compile(r"(?<=[?&;])([^=&;?/]+)=([^&;?]*)")

Parameter = tuple[str, str]  # a host and a name


class Variants:
    """The parameters that it has learned to ignore are stored, for a resumed crawl and for other workers."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._under_way: dict[str, list[str]] = {}  # each with the URLs that were skipped for it
        self._first: dict[str, str] = {}  # by a URL in its plainest spelling, or without one parameter's value
        self._repeated: defaultdict[Parameter, set[str]] = defaultdict(set)  # the URLs without its value
        self._differing: Counter[Parameter] = Counter()
        self._recorded: set[str] = set()  # the URLs without a value that have given a page
        self._loaded: set[str] = set()  # the hosts whose stored parameters have been read

    def stored_as(self, url: str) -> list[str]:
        """Return the spellings of a URL that the crawl has, or else the URL."""
        candidates = spellings(url)
        return [known for known in candidates if len(candidates) > 1 and self._store.frontier.find(known)] or [url]

    def stand_in_for(self, lease: Entry) -> str | None:
        """Return another URL of the page that has been fetched or is under way. If there is none, this one now is."""
        url, others = lease.url, spellings(lease.url)
        forms = list(_without_values(url))
        if lease.payload or (len(others) == 1 and not forms):
            return None
        keys = [others[0], *(form for parameter, form, value in forms if self._is_ignored(parameter, form, value))]
        plain = normalise(self.without_session(url))
        for other in dict.fromkeys(filter(None, [*map(self._first.get, keys), *others, plain])):
            if other != url and other in self._under_way:
                self._under_way[other].append(url)
                return other
            if other != url and (entry := self._store.frontier.find(other)) and entry.ending == Ending.FETCHED:
                return other
        if len(self._first) > REMEMBERED_URLS:
            self._first.clear()
            self._recorded.clear()
        self._first |= dict.fromkeys([others[0], *(form for _, form, _ in forms)], url)
        self._under_way.setdefault(url, [])
        return None

    def without_session(self, address: str) -> str:
        """Remove the parameters that are known not to matter, and leave the rest as it is."""
        for parameter, form, value in _without_values(normalise(address) or address):
            if self._is_ignored(parameter, form, value):
                address = _without(address, parameter[1])
        return address

    def plain_target(self, document: Document) -> Target | None:
        """Return the URL under which to record a page whose own has a session id."""
        target = locate(self.without_session(document.address or document.url))
        return target if target and target.url != document.url else None

    def end(self, url: str, ending: Ending, scorer: Scorer) -> None:
        """If a URL brought no page, those that were skipped for it get their turn."""
        skipped, frontier = self._under_way.pop(url, []), self._store.frontier
        if ending not in (Ending.FETCHED, Ending.LISTED):
            for entry in filter(None, map(frontier.find, skipped)):
                frontier.reopen([entry.url], [float(entry.evidence["forced"][0])], scorer)

    def note_duplicate(self, document: Document, original: str) -> None:
        if document.kind in (Kind.CONTENT, Kind.LIST):  # walls and empty pages are alike under any id
            known = {form for _, form, _ in _without_values(original)}
            for parameter, form, _ in _without_values(document.url):
                if form in known or _without(document.url, parameter[1]) == original:
                    self._load(parameter[0])
                    self._repeated[parameter].add(form)
                    self._save(parameter)

    def note_page(self, url: str) -> None:
        """Take a page that is no duplicate."""
        for parameter, form, _ in _without_values(url):
            if form in self._recorded:
                self._load(parameter[0])
                self._differing[parameter] += 1
                self._save(parameter)
            self._recorded.add(form)

    def _is_ignored(self, parameter: Parameter, form: str, value: str) -> bool:
        """A value that is not random could be an article's id on another path, so each path must show it once."""
        self._load(parameter[0])
        return self._is_learned(parameter) and (is_token(value) or form in self._repeated[parameter])

    def _is_learned(self, parameter: Parameter) -> bool:
        return len(self._repeated.get(parameter, ())) >= LEAST_PAGES + self._differing[parameter] * 2

    def _stored(self, host: str) -> dict[str, list[str]]:
        return dict(self._store.record.recall(Memo.SESSION_PARAMETERS.of(host)) or {})

    def _load(self, host: str) -> None:
        if host not in self._loaded:
            self._loaded.add(host)
            for name, forms in self._stored(host).items():
                self._repeated[host, name].update(forms)

    def _save(self, parameter: Parameter) -> None:
        """Store a parameter that is learned, and remove one that has turned out to matter."""
        if parameter in self._repeated:
            host, name = parameter
            stored = self._stored(host)
            learned = {other: forms for other, forms in stored.items() if other != name}
            if self._is_learned(parameter):
                learned[name] = sorted(self._repeated[parameter])[:STORED_URLS]
            if learned != stored:
                self._store.record.remember(Memo.SESSION_PARAMETERS.of(host), learned)


def _without_values(url: str) -> Iterator[tuple[Parameter, str, str]]:
    """Yield each parameter that may be a session id, the URL without its value, and the value."""
    for found in _PARAMETER.finditer(url):
        if _ID.match(found[2]):
            yield (host_of(url), found[1]), f"{url[: found.start(2)]} {url[found.end(2) :]}", found[2]


def _without(url: str, name: str) -> str:
    path, mark, query = url.partition("?")
    path = re.sub(rf"[&;]{re.escape(name)}=[^&;/]*", "", path)
    query = re.sub(rf"(?<![^&;]){re.escape(name)}=[^&;?]*[&;]?", "", query)
    return (path + mark + query).rstrip("?&;")
