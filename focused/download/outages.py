"""Telling a host that does not answer from a network that is down."""

import time
from collections.abc import Callable
from functools import partial
from math import inf

from scrapy import Request
from scrapy.http import Response

from focused.base.executor import Executor
from focused.base.limits import MAX_ROBOTS_BYTES, MAX_ROBOTS_SECONDS, MAX_WAIT_SECONDS
from focused.download.requests import OWN_REQUEST, READ_BYTES
from focused.extraction.urls import host_of, origin_of

WITNESSES = 30  # the hosts that answered last
DOUBT_SECONDS = 1.0  # in a busy crawl, some other answer comes sooner
PROBE_SECONDS = 2.0
PROBES_PER_LINK = 4  # in case the witnesses alone are down


def is_no_answer(response: Response) -> bool:
    """Whether this may be a proxy saying that it cannot get through. For https it would refuse the tunnel instead."""
    request = response.request
    is_relayed = bool(request and request.meta.get("proxy") and request.url.startswith("http:"))
    return is_relayed and response.status in (502, 503, 504) and "Retry-After" not in response.headers


class Outages:
    """Holds a request that got no answer against its host only once something else has answered since.

    If nothing does, the hosts that answered last, the witnesses, are asked for their robots.txt. If they are silent
    too, the network is down: the held links go back as they were, and the crawl waits.
    """

    def __init__(
        self,
        executor: Executor,
        pause_after: Callable[[str], float],
        rest: Callable[[str], None],
        notify: Callable[[str], None],
    ) -> None:
        self._executor = executor
        self._pause_after = pause_after
        self._rest = rest
        self._notify = notify
        self._witnesses: dict[str, float] = {}  # an origin -> when it may next be asked
        self._held: list[tuple[float, Callable[[bool], None]]] = []
        self._silent = 0  # witnesses in a row
        self._is_probing = False
        self._probe_at = 0.0
        self._probes = 0
        self.down_since = inf
        self._back_at = -inf

    @property
    def is_down(self) -> bool:
        return self.down_since < inf

    @property
    def has_lasted(self) -> bool:
        return time.monotonic() - self.down_since > MAX_WAIT_SECONDS

    @property
    def is_in_doubt(self) -> bool:
        return self.is_down or bool(self._held)

    def asking(self, url: str) -> None:
        if origin_of(url) in self._witnesses:
            self._witnesses[origin_of(url)] = inf

    def answered(self, url: str, began: float, *, is_well: bool) -> None:
        """Note an answer to a request that `began` then. A host that is not well is no witness."""
        now, origin = time.monotonic(), origin_of(url)
        self._witnesses.pop(origin, None)
        if is_well:
            self._witnesses[origin] = now + self._pause_after(url)
        if len(self._witnesses) > WITNESSES:
            del self._witnesses[next(iter(self._witnesses))]
        self._silent = 0
        if began > self.down_since:
            self._notify(f"The network is back after {now - self.down_since:.0f} s. Going on.")
            self.down_since, self._back_at = inf, now
        self._release_held(began, is_to_blame=True)

    def unanswered(self, url: str, began: float, decide: Callable[[bool], None]) -> None:
        """Call `decide` now or later, with whether the host is to blame."""
        now = time.monotonic()
        self.ended(url)
        if self.is_down or began < self._back_at or not self._witnesses:
            decide(not self.is_down and began >= self._back_at)
        else:
            self._probe_at = self._probe_at if self._held else now + DOUBT_SECONDS
            self._held.append((now, decide))

    def ended(self, url: str) -> None:
        if origin_of(url) in self._witnesses:
            self._witnesses[origin_of(url)] = time.monotonic() + self._pause_after(url)

    def may_try_a_link(self) -> bool:
        """Return whether a link may be asked for. While the network is down, one may now and then."""
        if self._probes >= PROBES_PER_LINK:
            self._probes = 0
            return True
        return not self.is_down

    def probe(self) -> Request | None:
        """Return a request to a witness, if one is due."""
        now = time.monotonic()
        if not self.is_in_doubt or self._is_probing or now < self._probe_at:
            return None
        if not self._witnesses:
            self._release_held(inf, is_to_blame=True)
            self._probes, self._probe_at = PROBES_PER_LINK, now + PROBE_SECONDS
        origin = next((origin for origin, ready_at in reversed(self._witnesses.items()) if ready_at <= now), None)
        if origin is None:
            return None
        self._is_probing, url = True, f"{origin}/robots.txt"
        self.asking(url)
        self._rest(url)
        meta = {"download_slot": host_of(url), "handle_httpstatus_all": True, "download_timeout": MAX_ROBOTS_SECONDS}
        meta |= {OWN_REQUEST: True, READ_BYTES: MAX_ROBOTS_BYTES}
        callback = self._executor.posting(partial(self._on_probe, url, now))
        return Request(url, callback=callback, errback=callback, meta=meta, dont_filter=True)

    def _on_probe(self, url: str, began: float, response: object) -> None:
        self._is_probing = False
        self._rest(url)
        if isinstance(response, Response) and not is_no_answer(response):
            self.answered(url, began, is_well=response.status != 429 and response.status < 500)
            return
        now, origin = time.monotonic(), origin_of(url)
        self.ended(url)
        if origin in self._witnesses:  # to the back of the queue
            self._witnesses = {origin: self._witnesses.pop(origin)} | self._witnesses
        self._silent += 1
        if self.is_down:
            self._probes += 1
            self._probe_at = now + PROBE_SECONDS
        elif self._held and self._silent >= min(2, len(self._witnesses)):
            self.down_since = now
            self._notify(
                "Nothing answers, so the network or the proxy seems to be down. Waiting for it; no link is lost."
            )
            self._release_held(inf, is_to_blame=False)

    def _release_held(self, before: float, *, is_to_blame: bool) -> None:
        while self._held and self._held[0][0] <= before:
            self._held.pop(0)[1](is_to_blame)
