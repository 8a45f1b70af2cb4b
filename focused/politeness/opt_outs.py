"""What a site reserves for all its pages: by Content-Signal and Content-Usage in robots.txt, and by TDMRep's file."""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import unquote

import orjson

from focused.base.limits import MAX_ATTEMPTS
from focused.extraction.directives import AGENT, TDMREP, TDMREP_UNKNOWN, usage_preferences
from focused.extraction.urls import origin_of

TDMREP_PATH = "/.well-known/tdmrep.json"
MAX_RULES = 1_000
MAX_REDIRECTS = 3
MAX_PAGES_BETWEEN_TRIES = 64
REMEMBERED_ORIGINS = 50_000
SHARED_SECONDS = 3600

_SIGNAL = re.compile(r"([\w-]+)\s*=\s*(yes|no)\b")

Signals = list[tuple[str, str, bool]]  # a path pattern, an opt-out, and whether that holds there
Rules = list[tuple[str, bool | None]]  # a path pattern, and whether it is reserved, if that is known

_UNKNOWN = ("", None)


def content_signals(robots: str) -> Signals:
    """Return the signals of a robots.txt. Those for AGENT outrank those of their kind for all.

    Each User-agent line must hold one plain name.
    """
    signals = _in_group(robots, ("content-signal", "content-signals"), _signal_preferences)
    return signals + _in_group(robots, ("content-usage",), usage_preferences)


def _in_group(robots: str, fields: tuple[str, ...], read: Callable[[str], dict[str, bool]]) -> Signals:
    found: dict[bool, Signals] = {True: [], False: []}
    agents, is_in_head = {"*"}, False
    for line in robots.splitlines():
        name, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
        if name.lower() == "user-agent":
            agents = {value} | (agents if is_in_head else set())
        elif name.lower() in fields and agents & {AGENT, "*"}:
            path = value.split()[0] if value.startswith(("/", "*")) else ""
            found[AGENT in agents] += [(path, *preference) for preference in read(value.removeprefix(path)).items()]
        if name:
            is_in_head = name.lower() == "user-agent"
    return (found[True] or found[False])[:MAX_RULES]


def _signal_preferences(statement: str) -> dict[str, bool]:
    return {f"content-signal:{use}=no": answer == "no" for use, answer in _SIGNAL.findall(statement.lower())}


def refused_uses(signals: Signals, address: str) -> Iterator[str]:
    """Yield the opt-outs that hold at this address. For each use, the longest pattern decides."""
    fitting = sorted((len(pattern), holds, opt_out) for pattern, opt_out, holds in signals if _fits(pattern, address))
    last = {opt_out: holds for _, holds, opt_out in fitting}
    return (opt_out for opt_out in sorted(last) if last[opt_out])


class SharedCache(Protocol):
    """Where the workers of one crawl leave short-lived notes for each other."""

    def pin(self, name: str, note: bytes, seconds: int) -> None: ...

    def pinned(self, name: str) -> bytes | None: ...


@dataclass(slots=True)
class _Retry:
    failures: int = 0
    pages_left: int = 0  # until the file is asked for again


class TdmRules:
    """The rules of each origin's TDMRep file.

    A link waits while its origin's file is asked for. If that keeps failing, pages go ahead as unknown.
    """

    def __init__(self, shared_cache: SharedCache | None = None) -> None:
        self._shared_cache = shared_cache
        self._rules: OrderedDict[str, Rules] = OrderedDict()
        self._retries: dict[str, _Retry] = {}
        self._redirects: dict[str, list[str]] = {}

    def missing(self, url: str) -> str | None:
        """Return the URL to fetch before `url`."""
        origin = origin_of(url)
        retry = self._retries.get(origin)
        if origin in self._rules and (retry is None or retry.pages_left > 0):
            return None
        if self._shared_cache and (note := self._shared_cache.pinned(f"tdmrep:{origin}")):
            self._retries.pop(origin, None)
            self._keep(origin, orjson.loads(note))
            return None
        return self._redirects.get(origin, [origin + TDMREP_PATH])[-1]

    def has_failed(self, url: str) -> bool:
        return origin_of(url) in self._retries

    def note_use(self, url: str) -> None:
        """Count a page of the origin towards the next try of its file."""
        if retry := self._retries.get(origin_of(url)):
            retry.pages_left -= 1

    def redirect(self, url: str, target: str | None) -> None:
        """Follow a redirect only to a TDMRep file of the same origin. Many sites send unknown paths to their home."""
        hops = self._redirects.setdefault(origin_of(url), [])
        if not target or "tdm" not in target.lower():
            self.learn(url, b"")
        elif origin_of(target) == origin_of(url) and len(hops) < MAX_REDIRECTS:
            hops.append(target)
        else:
            self._retries.pop(origin_of(url), None)
            self._keep(origin_of(url), [_UNKNOWN])

    def fail(self, url: str, *, at_once: bool = True) -> float:
        """Record a failure that may pass, and return how long to leave the host alone.

        The file is asked for twice more `at_once`, and from then on after 1, 2, 4 and more of the site's pages.
        """
        origin = origin_of(url)
        retry = self._retries.setdefault(origin, _Retry())
        retry.failures = max(retry.failures + 1, 0 if at_once else MAX_ATTEMPTS)
        self._keep(origin, [_UNKNOWN])
        if retry.failures < MAX_ATTEMPTS:
            return float(retry.failures)
        retry.pages_left = min(2 ** (retry.failures - MAX_ATTEMPTS), MAX_PAGES_BETWEEN_TRIES)
        return 0.0

    def learn(self, url: str, body: bytes, *, is_truncated: bool = False, tell_others: bool = True) -> None:
        """Store the rules in `body`, and by default tell other workers. What lies past a limit is unknown."""
        origin, loaded = origin_of(url), []
        text = body.decode("utf-8-sig", "replace")
        with suppress(orjson.JSONDecodeError):
            loaded = orjson.loads(text)
        listed = loaded if isinstance(loaded, list) else [loaded]
        rules: Rules = [
            (rule["location"], rule.get("tdm-reservation") in (1, "1"))
            for rule in listed[:MAX_RULES]
            if isinstance(rule, dict) and isinstance(rule.get("location"), str)
        ]
        if len(listed) > MAX_RULES or (is_truncated and text.lstrip().startswith(("[", "{"))):
            rules.append(_UNKNOWN)
        self._retries.pop(origin, None)
        self._keep(origin, rules)
        if tell_others and self._shared_cache:
            self._shared_cache.pin(f"tdmrep:{origin}", orjson.dumps(rules), SHARED_SECONDS)

    def _keep(self, origin: str, rules: Rules) -> None:
        self._redirects.pop(origin, None)
        self._rules[origin] = rules
        if len(self._rules) > REMEMBERED_ORIGINS:
            self._retries.pop(self._rules.popitem(last=False)[0], None)

    def opt_outs(self, address: str) -> list[str]:
        """Return the TDMRep opt-out of this address, if it has one. The first rule that fits decides."""
        rules = self._rules.get(origin_of(address), ())
        is_reserved = next((is_reserved for pattern, is_reserved in rules if _fits(pattern, address)), False)
        if is_reserved is None:
            return [TDMREP_UNKNOWN]
        return [TDMREP] if is_reserved else []


def _fits(pattern: str, address: str) -> bool:
    """Match as robots.txt does: from the path's start, with * for anything and $ for the end."""
    rest, (first, *pieces) = unquote(address.removeprefix(origin_of(address))), unquote(pattern).split("*")
    last = (pieces or [first])[-1]
    if last.endswith("$"):
        if not pieces:
            return rest == first[:-1]
        if not rest.endswith(pieces.pop()[:-1]):
            return False
        rest = rest[: len(rest) - len(last) + 1]
    place = len(first) if rest.startswith(first) else -1
    for piece in pieces:
        if place < 0 or (place := rest.find(piece, place)) < 0:
            return False
        place += len(piece)
    return place >= 0
