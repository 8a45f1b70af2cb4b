"""robots.txt, by RFC 9309."""

import re
import time
from dataclasses import dataclass
from itertools import islice
from math import isfinite

from protego import Protego

from focused.base.limits import FIRST_LISTINGS
from focused.extraction.directives import AGENT, PRODUCT_TOKEN, product_token
from focused.extraction.urls import origin_of, resolve_url
from focused.politeness.opt_outs import Signals, content_signals, refused_uses

MAX_REDIRECTS = 5
REMEMBERED_ORIGINS = 50_000

_AGENT_LINE = re.compile(r"(?:^|(?<=\r))[ \t]*user[ _-]?agents?\b[ \t:]*([^\r\n#]*)", re.IGNORECASE | re.MULTILINE)
_TOKEN = re.compile(rf"\s*(\*(?!\S)|{PRODUCT_TOKEN}(?!\w))")


@dataclass(slots=True)
class _Rules:
    parser: Protego
    signals: Signals
    expires: float
    is_used: bool = False  # rules serve at least one page, however short their life


class Robots:
    """The rules of each origin's robots.txt. A link waits in the frontier until its origin's are known."""

    def __init__(self, lifetime: float, user_agent: str) -> None:
        self._lifetime = lifetime
        self._token = product_token(user_agent)
        self._rules: dict[str, _Rules] = {}
        self._redirects: dict[str, list[str]] = {}

    def missing(self, url: str) -> str | None:
        """Return the URL to fetch before anything can be said about `url`."""
        origin = origin_of(url)
        rules = self._rules.get(origin)
        if rules and not (rules.is_used and time.monotonic() > rules.expires):
            return None
        return self._redirects.get(origin, [f"{origin}/robots.txt"])[-1]

    def redirect(self, url: str, target: str | None) -> None:
        """Look at `target` next. With no usable target, or too many hops, there are no rules."""
        hops = self._redirects.setdefault(origin_of(url), [])
        if target is None or len(hops) == MAX_REDIRECTS:
            self.learn(url, b"")
        else:
            hops.append(target)

    def learn(self, url: str, body: bytes, *, is_truncated: bool = False) -> None:
        """Store the rules in `body` for the origin of `url`."""
        origin = origin_of(url)
        if is_truncated:  # half a rule is another rule
            body = body[: max(body.rfind(b"\n"), body.rfind(b"\r"), 0)]
        text = _AGENT_LINE.sub(self._plain_agent, body.decode("utf-8-sig", "replace"))
        self._redirects.pop(origin, None)
        self._rules.pop(origin, None)
        self._rules[origin] = _Rules(Protego.parse(text), content_signals(text), time.monotonic() + self._lifetime)
        if len(self._rules) > REMEMBERED_ORIGINS:
            del self._rules[next(iter(self._rules))]

    def _plain_agent(self, line: re.Match[str]) -> str:
        """Return a User-agent line with AGENT for our whole product token, since Protego would take any prefix."""
        tokens = {token[1] for name in line[1].lower().split(",") if (token := _TOKEN.match(name))}
        names = [name for token, name in ((self._token, AGENT), ("*", "*")) if token in tokens]
        return "\n".join(f"User-agent: {name}" for name in names or ["other"])

    def sitemaps(self, url: str) -> tuple[str, ...]:
        rules = self._rules.get(origin_of(url))
        named = islice(rules.parser.sitemaps, FIRST_LISTINGS) if rules else ()
        return tuple(dict.fromkeys(sitemap for address in named if (sitemap := resolve_url(address, url))))

    def opt_outs(self, url: str) -> list[str]:
        rules = self._rules.get(origin_of(url))
        return list(refused_uses(rules.signals, url)) if rules and rules.signals else []

    def allows(self, url: str) -> bool:
        return bool(self._rules[origin_of(url)].parser.can_fetch(url, AGENT))

    def note_use(self, url: str) -> None:
        """Say that the rules have decided on a page, so that they may expire."""
        if rules := self._rules.get(origin_of(url)):
            rules.is_used = True

    def crawl_delay(self, url: str) -> float:
        rules = self._rules.get(origin_of(url))
        delay = rules.parser.crawl_delay(AGENT) if rules else None
        return float(delay) if delay and isfinite(delay) else 0.0
