"""Ending a lease in a live crawl: its outcome is recorded or its link put back, and its host gets a pause."""

import logging
from dataclasses import replace

from focused.crawler.crawl import Crawl
from focused.crawler.page_reader import Failure, Redirect, Result
from focused.download.redirects import RedirectChains
from focused.extraction.urls import host_of, normalise
from focused.frontier.base import Entry, Frontier
from focused.politeness.robots import Robots
from focused.store.pages import Page

# A link that is asked for early is chosen without the latest verdicts, which matters only in a young crawl.
YOUNG_PAGES = 20
PAGES_PER_STEP = 40
MOST_AHEAD = 24

logger = logging.getLogger(__name__)


class Pipelining:
    """Lets a host with no delay be asked for its next page while the last ones are still being read."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._vacated: set[str] = set()
        self._holding: dict[str, Entry] = {}  # downloaded, and keeping their hosts busy
        self._allowed = 0

    def downloaded(self, lease: Entry, fetches: int) -> None:
        self._allowed = min((fetches - YOUNG_PAGES) // PAGES_PER_STEP, MOST_AHEAD)
        self._holding[lease.url] = lease
        self._vacate()

    def read(self, lease: Entry) -> None:
        self._vacated.discard(lease.url)
        self._holding.pop(lease.url, None)
        self._vacate()

    def _vacate(self) -> None:
        if self._holding and len(self._vacated) < self._allowed:
            lease = self._holding.pop(next(iter(self._holding)))
            self._vacated.add(lease.url)
            self._frontier.vacate(lease)


class Leases:
    """Ends leases, with the pause that each one's host is due."""

    def __init__(self, crawl: Crawl, delay: float, robots: Robots | None) -> None:
        self._crawl = crawl
        self._frontier = crawl.store.frontier
        self._delay = delay
        self._robots = robots
        self.pipelining = Pipelining(self._frontier)
        self.chains = RedirectChains()

    def pause_after(self, url: str) -> float:
        """Return the seconds for which a host is left alone after a request."""
        return max(self._delay, self._robots.crawl_delay(url) if self._robots else 0.0)

    def rest(self, url: str) -> None:
        """Start the delay of a host that was asked for something other than a link."""
        self._frontier.pause(host_of(url), self.pause_after(url))

    def put_back(self, lease: Entry, pause: float = 0.0, *, attempted: bool = False) -> None:
        """Let the link wait again, and its host for its delay or this `pause`, whichever is longer."""
        self.pipelining.read(lease)
        self._frontier.release(lease, max(pause, self.pause_after(lease.url)), attempted=attempted)

    def complete(self, lease: Entry, result: Result, *, pause: float = 0.0) -> Page | None:
        """Have the crawl record what came of a lease. Return the page, if one is new."""
        result = self._crawl.as_meant(result)
        if isinstance(result, Failure):
            logger.info("No page at %s: %s", lease.url, result.cause)
        if isinstance(result, Redirect):
            result = replace(result, is_worth_repeating=self.chains.pass_on(lease.url, result.target))
            if result.is_worth_repeating and normalise(result.target) == lease.url:  # with a cookie or a session
                self.put_back(lease, pause)
                return None
        self.pipelining.read(lease)
        self.chains.end(lease.url)
        return self._crawl.record(lease, result, pause=max(pause, self.pause_after(lease.url)))
