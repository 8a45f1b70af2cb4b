"""Leaving Wikimedia alone for the rest of a run, once it has refused the crawler."""

from scrapy.http import Response

from focused.crawler.crawl import Crawl
from focused.download.leases import Leases
from focused.download.requests import RequestInfo
from focused.extraction.urls import host_of
from focused.frontier.base import Entry
from focused.politeness.backoff import GIVEN_UP_SECONDS
from focused.sources.wikimedia import MAX_REPLY_BYTES, RefusedError, is_wikimedia, names_policy, refusal


class WikimediaRefusal:
    """Its links stay in the frontier, so a resume with a contact fetches them."""

    def __init__(self, crawl: Crawl, leases: Leases, user_agent: str) -> None:
        self._crawl = crawl
        self._leases = leases
        self._user_agent = user_agent
        self._has_served = False
        self.error: RefusedError | None = None

    def take(self, info: RequestInfo, response: Response) -> bool:
        """Return whether the response is the refusal. If so, its link has been put back.

        A 403 that names no policy may be meant for one page. It counts only as a link's first answer, and only
        before Wikimedia has served a page.
        """
        if not is_wikimedia(response.url):
            return False
        if response.status != 403:
            self._has_served = self._has_served or (info.is_page and response.status in (200, 304))
            return False
        reply = response.body[:MAX_REPLY_BYTES].decode(errors="replace")
        is_certain = names_policy(reply)
        if not is_certain and (self._has_served or info.lease.attempts or not info.is_page):
            return False
        self.error = self.error or refusal(reply, self._user_agent)
        self._put_back(info.lease, attempted=not is_certain)
        return True

    def holds_back(self, lease: Entry) -> bool:
        """Return whether the link may not be asked for. If so, it has been put back."""
        if self.error is None or not is_wikimedia(lease.url):
            return False
        self._put_back(lease)
        return True

    def check(self, url: str) -> None:
        """Raise the refusal, if there is one and it holds for `url`."""
        if self.error and is_wikimedia(url):
            raise self.error

    def _put_back(self, lease: Entry, *, attempted: bool = False) -> None:
        self._crawl.give_up_host(host_of(lease.url), GIVEN_UP_SECONDS, "HTTP 403", is_dead=False)
        self._leases.put_back(lease, attempted=attempted)
