"""Why a download failed, whether its host or the network is to blame, and when it is tried again."""

import logging
import time
from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from typing import NamedTuple

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure as TwistedFailure

from focused.base.limits import MAX_ATTEMPTS, MAX_ROBOTS_BYTES, MAX_ROBOTS_SECONDS, MAX_WAIT_SECONDS
from focused.crawler.crawl import Crawl
from focused.crawler.options import Configuration
from focused.crawler.page_reader import Failure
from focused.extraction.urls import host_of, origin_of
from focused.frontier.base import Entry
from focused.politeness.backoff import GIVEN_UP_SECONDS, MAX_FAILURES, Backoff, SharedPause, retry_after
from focused.runtime.certificates import VERIFY_FAILED, MissingIntermediateError
from focused.runtime.executor import Executor
from focused.runtime.leases import Leases
from focused.runtime.requests import OWN_REQUEST, READ_BYTES, RequestInfo, raw_response
from focused.runtime.run import FatalErrors
from focused.store.formats import Count

TRIAL_SECONDS = 12.0  # before a host that was tried during an outage is tried again
WITNESSES = 30  # the hosts that answered last
DOUBT_SECONDS = 1.0  # in a busy crawl, some other answer comes sooner
PROBE_SECONDS = 2.0
PROBES_PER_LINK = 4  # in case the witnesses alone are down

logger = logging.getLogger(__name__)


class Cause(NamedTuple):
    words: str
    is_final: bool = False  # the server did answer, and would answer the same again


TIMED_OUT = Cause("timed out")
UNVERIFIED = Cause("certificate cannot be verified", True)
NO_INTERMEDIATE = Cause("intermediate certificate missing", True)
CERTIFICATE_CAUSES = (UNVERIFIED, NO_INTERMEDIATE)
_NO_HANDSHAKE = Cause("TLS handshake failed")
_MALFORMED = Cause("malformed response", True)
_BY_NAME = {  # of the exception's class; the earlier wins
    "DownloadTimeoutError": TIMED_OUT,
    "NoIPv4AddressError": Cause("no IPv4 address"),
    "CannotResolveHostError": Cause("unknown host"),
    "DownloadConnectionRefusedError": Cause("connection refused"),
    "TunnelError": Cause("the proxy made no connection"),
    "VerificationError": UNVERIFIED,
    "CertificateError": UNVERIFIED,
    "DecompressionError": Cause("cannot be decompressed", True),
    "HeadersTooLargeError": Cause("headers too large", True),
    **dict.fromkeys(("ParseError", "BadResponseVersion", "_MalformedChunkedDataError"), _MALFORMED),
    **dict.fromkeys(("ResponseDataLossError", "_DataLoss"), Cause("body cut short")),
    "ResponseNeverReceived": Cause("connection closed without an answer"),
}


def cause_of(error: BaseException | None) -> Cause:
    errors = list(_unwrapped(error)) if error else []
    for inner in errors:
        if isinstance(inner, MissingIntermediateError):
            return NO_INTERMEDIATE
        module = type(inner).__module__
        if module == "OpenSSL.SSL" and type(inner).__name__ == "Error":
            return UNVERIFIED if VERIFY_FAILED in str(inner) else _NO_HANDSHAKE
        if isinstance(inner, ValueError) and "Content-Length" in str(inner):
            return _MALFORMED
    names = {type(inner).__name__ for inner in errors}
    return next((cause for name, cause in _BY_NAME.items() if name in names), Cause("connection failed"))


def _unwrapped(error: BaseException) -> Iterator[BaseException]:
    yield error
    for inner in (error.__cause__, *getattr(error, "reasons", ())):
        inner = inner.value if isinstance(inner, TwistedFailure) else inner
        if isinstance(inner, BaseException):
            yield from _unwrapped(inner)


def is_no_answer(response: Response) -> bool:
    """Whether this may be a proxy saying that it cannot get through. For https it would refuse the tunnel instead."""
    request = response.request
    is_relayed = bool(request and request.meta.get("proxy") and request.url.startswith("http:"))
    return is_relayed and response.status in (502, 503, 504) and "Retry-After" not in response.headers


class Outages:
    """A request that got no answer is held against its host only once something else has answered since.

    If nothing does, witnesses are asked for their robots.txt. If they are silent too, the network is down: the held
    links go back as they were, and the crawl waits.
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
        """Take an answer to a request that `began` then. A host that is not well is no witness."""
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
        """While the network is down, one is let through now and then."""
        is_due = self._probes >= PROBES_PER_LINK
        self._probes *= not is_due
        return is_due or not self.is_down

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


class Retries:
    """A retry goes back through the frontier, so it obeys its host's delay and any Retry-After."""

    def __init__(
        self,
        crawl: Crawl,
        configuration: Configuration,
        leases: Leases,
        executor: Executor,
        fatal_errors: FatalErrors,
        count: Callable[[str], None],
        notify: Callable[[str], None],
    ) -> None:
        self._crawl = crawl
        self._frontier = crawl.store.frontier
        self._attempts = 1 + configuration.retry_times if configuration.retry_enabled else 1
        self._statuses = configuration.retry_http_codes
        self._leases = leases
        self._fatal_errors = fatal_errors
        self._count = count
        self._backoff = Backoff()
        self._had_pages = False
        self.shared_pause = SharedPause(crawl.store.record)
        self.outages = Outages(executor, leases.pause_after, leases.rest, notify)
        self.last_trouble = ""
        self.is_hopeless = False  # the latest request got no answer, or an error with no time to come back

    def is_retried(self, status: int) -> bool:
        return status in self._statuses

    def has_pages(self) -> bool:
        self._had_pages = self._had_pages or self._crawl.store.record.counts()[Count.PAGES] > 0
        return self._had_pages

    def succeeded(self, url: str, response: Response) -> None:
        """Take a response that is not to be retried."""
        self._backoff.succeeded(host_of(url))
        self.is_hopeless = False
        self.obey_retry_after(response)

    def refused(self, info: RequestInfo, response: Response, cause: str) -> None:
        """Take a response that is."""
        if is_no_answer(response):
            self.unanswered(response.url, info, cause)
        else:
            self.back_off(info, cause, wait=self.note_retry_after(response), is_alive=True)

    def unanswered(self, url: str, info: RequestInfo, cause: str) -> None:
        self.outages.unanswered(url, info.began, partial(self._after_silence, info, cause))

    def again(self, lease: Entry, cause: str) -> bool:
        """Try a link again, with no blame on its host. Return False if it has had all its attempts."""
        if lease.attempts + 1 >= self._attempts:
            return False
        self._count(f"setbacks/{cause}")
        self._leases.put_back(lease, 2.0**lease.attempts, attempted=True)
        return True

    def back_off(self, info: RequestInfo, cause: str, *, wait: float | None = None, is_alive: bool = False) -> None:
        """Back off from the host. Its links stay in the frontier, so an unreachable robots.txt disallows for now."""
        lease, is_robots, host = info.lease, info.is_robots, host_of(info.lease.url)
        self.last_trouble = f"{host}: {cause}" + (f", retry after {wait:.0f} s" if wait else "")
        self._count(f"setbacks/{cause}")
        self.is_hopeless = not wait
        is_slow = cause == TIMED_OUT.words  # a slow page is seldom quicker next time
        allowed = max(self._attempts, MAX_ATTEMPTS if is_robots or not self.has_pages() else MAX_FAILURES)
        backoff = self._backoff.failed(host, 1 if is_slow and is_robots else allowed)
        if backoff is None:
            self._crawl.give_up_host(host, GIVEN_UP_SECONDS, cause, is_dead=not is_alive)
        pause = max(backoff or 0.0, wait or 0.0, self._leases.pause_after(lease.url))
        if not is_robots and (is_slow or lease.attempts + 1 >= self._attempts):
            self._leases.complete(lease, Failure(cause), pause=pause)
        else:
            logger.info("Leaving %s alone for %.0f s: %s", host, pause if backoff else GIVEN_UP_SECONDS, cause)
            self._leases.put_back(lease, pause, attempted=not is_robots)

    def obey_retry_after(self, response: Response) -> None:
        if response.status > 400 and (wait := self.note_retry_after(response)):
            self._frontier.pause(host_of(response.url), wait)

    def note_retry_after(self, response: Response) -> float | None:
        """Return the seconds that it asks for, and start the pause of any hosts that share its limits."""
        wait = retry_after(raw_response(response, response.url).headers.get("retry-after"))
        if wait:
            self.shared_pause.extend(response.url, wait)
        return wait

    def _after_silence(self, info: RequestInfo, cause: str, is_to_blame: bool) -> None:
        with self._fatal_errors.guarded():
            if is_to_blame:
                self.back_off(info, cause)
                return
            if info.began > self.outages.down_since:  # a trial: the next one should go to another host
                self._frontier.pause(host_of(info.lease.url), TRIAL_SECONDS, lasting=False)
            self._leases.put_back(info.lease)
