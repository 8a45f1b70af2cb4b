"""When a failed download is tried again."""

import logging
from collections.abc import Callable
from functools import partial

from scrapy.http import Response

from focused.base.executor import Executor
from focused.base.fatal_errors import FatalErrors
from focused.base.limits import MAX_ATTEMPTS
from focused.crawler.crawl import Crawl
from focused.crawler.options import Configuration
from focused.crawler.page_reader import Failure
from focused.download.causes import TIMED_OUT
from focused.download.leases import Leases
from focused.download.outages import Outages, is_no_answer
from focused.download.requests import RequestInfo, raw_response
from focused.extraction.urls import host_of
from focused.frontier.base import Entry
from focused.politeness.backoff import GIVEN_UP_SECONDS, MAX_FAILURES, Backoff, SharedPause, retry_after
from focused.store.formats import Count

TRIAL_SECONDS = 12.0  # before a host that was tried during an outage is tried again

logger = logging.getLogger(__name__)


class Retries:
    """Puts failed links back in the frontier, where each obeys its host's delay and any Retry-After."""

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
        """End any back-off from a host whose response is not to be retried."""
        self._backoff.succeeded(host_of(url))
        self.is_hopeless = False
        self.obey_retry_after(response)

    def refused(self, info: RequestInfo, response: Response, cause: str) -> None:
        """Back off from the host after a status in `RETRY_HTTP_CODES`, and queue the link again."""
        if is_no_answer(response):
            self.unanswered(response.url, info, cause)
        else:
            self.back_off(info, cause, wait=self.note_retry_after(response), is_alive=True)

    def unanswered(self, url: str, info: RequestInfo, cause: str) -> None:
        """Back off from a host that gave no answer, once it is clear that the network is not to blame."""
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
