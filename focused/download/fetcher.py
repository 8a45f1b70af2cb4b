"""From a leased link to its request, after robots.txt and tdmrep.json; and sorting the responses that are no pages."""

import logging
import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from scrapy import Request
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response
from twisted.python import failure

from focused.base.executor import Executor
from focused.base.fatal_errors import FatalErrors
from focused.base.limits import (
    MAX_DOWNLOAD_SECONDS,
    MAX_FIRST_DOWNLOAD_SECONDS,
    MAX_ROBOTS_BYTES,
    MAX_ROBOTS_SECONDS,
    MAX_TDMREP_SECONDS,
)
from focused.base.spelling import setting
from focused.crawler.crawl import Crawl
from focused.crawler.options import Configuration
from focused.crawler.page_reader import Failure, Redirect, Unchanged
from focused.download.cancellation import UnwantedError
from focused.download.causes import CERTIFICATE_CAUSES, NO_INTERMEDIATE, TIMED_OUT, Cause, cause_of
from focused.download.leases import Leases
from focused.download.logins import SITE_COOKIES
from focused.download.outages import is_no_answer
from focused.download.refusals import WikimediaRefusal
from focused.download.requests import (
    READ_BYTES,
    REDIRECTS,
    REQUEST_INFO,
    TRUNCATED,
    PrivateAddressError,
    RequestInfo,
    info_of,
    is_incomplete,
    location_of,
    priority_of,
    raw_response,
)
from focused.download.retries import Retries
from focused.download.slow_downloads import SlowDownloads
from focused.extraction.directives import TDMREP_UNKNOWN
from focused.extraction.document import Cut, RawResponse
from focused.extraction.pdf import NO_READER, can_read_pdf
from focused.extraction.urls import extension_of, host_of, normalise, origin_of, route_of, without_route
from focused.frontier.base import Ending, Entry
from focused.politeness.opt_outs import SharedCache, TdmRules
from focused.politeness.robots import Robots
from focused.store.formats import Count
from focused.store.pages import Page

_PAGE_STATUSES = (200, 203)
_CUT_SHORT = "body cut short"
_PASSING_CUTS = {Cut.INCOMPLETE_BODY, Cut.PDF_TIME, Cut.RENDER_TIME, Cut.NOT_RENDERED}

logger = logging.getLogger(__name__)


class Fetcher:
    """Makes the requests for links, and deals with every response that is no page.

    Redirects, retries and robots.txt all go back through the frontier, so each obeys its host's delay.
    """

    def __init__(
        self,
        crawl: Crawl,
        configuration: Configuration,
        credentials: Mapping[str, str],
        executor: Executor,
        fatal_errors: FatalErrors,
        count: Callable[[str], None],
        notify: Callable[[str], None],
        shared_cache: SharedCache | None,
    ) -> None:
        self._crawl = crawl
        self._frontier = crawl.store.frontier
        self._configuration = configuration
        self._credentials = credentials
        self._executor = executor
        self._fatal_errors = fatal_errors
        self._notify = notify
        self.robots: Robots | None = None
        if configuration.robotstxt_obey:
            user_agent = configuration.robotstxt_user_agent or configuration.user_agent
            self.robots = Robots(configuration.focused_robots_seconds, user_agent)
        self.leases = Leases(crawl, configuration.download_delay, self.robots)
        self.retries = Retries(crawl, configuration, self.leases, executor, fatal_errors, count, notify)
        self.refusal = WikimediaRefusal(crawl, self.leases, configuration.user_agent)
        self.slow_downloads = SlowDownloads()
        self._tdm = TdmRules(shared_cache)
        self._told_causes: set[Cause] = set()
        self._reopen_unverified()

    def request_for(self, lease: Entry) -> Request | None:
        """Return the request to make for a link: for its robots.txt if that comes first. None if there is none now."""
        url = lease.url
        if objection := self._objection_to(lease):
            self._crawl.skip(lease, objection)
            return None
        if self.refusal.holds_back(lease):
            return None
        if wait := self.retries.shared_pause.remaining(url):
            self._frontier.release(lease, wait)
            return None
        address = without_route(self.leases.chains.address(url) or lease.address or url)
        if self.robots and (robots_url := self.robots.missing(url)):
            return self._request(RequestInfo(lease, is_robots=True), robots_url, MAX_ROBOTS_SECONDS)
        is_allowed = not self.robots or self.robots.allows(address)
        if is_allowed and (request := self._tdmrep_request(lease)):
            return request
        if self.robots:
            self.robots.note_use(url)
        if not is_allowed:
            self._crawl.skip(lease, "robots.txt")
            return None
        return self._page_request(lease, address)

    def _objection_to(self, lease: Entry) -> str | None:
        """Return why a link may not be fetched. The scope is asked again, since a resume may have narrowed it."""
        scope, link = self._crawl.scope, lease.link_features[0]
        is_users_own = link["is_seed"] and not link["hops"] and scope.is_trusted(lease.url)
        if not is_users_own and (objection := scope.objection_to_link(lease.url, link)):
            return objection
        if extension_of(lease.url) == "pdf" and not can_read_pdf():
            return NO_READER
        return None

    def _tdmrep_request(self, lease: Entry) -> Request | None:
        """Return the request for the site's tdmrep.json, unless that is known or may not be fetched."""
        tdmrep_url = self._tdm.missing(lease.url)
        if not tdmrep_url:
            return None
        if self.robots and not self.robots.allows(tdmrep_url):
            self._tdm.learn(lease.url, b"", tell_others=False)
            return None
        seconds = MAX_ROBOTS_SECONDS if self._tdm.has_failed(lease.url) else MAX_TDMREP_SECONDS
        return self._request(RequestInfo(lease, is_tdmrep=True), tdmrep_url, seconds)

    def _page_request(self, lease: Entry, address: str) -> Request:
        timeout = None if self.retries.has_pages() else MAX_FIRST_DOWNLOAD_SECONDS
        request = self._request(RequestInfo(lease), address, timeout)
        self._tdm.note_use(lease.url)
        refresh = self._crawl.refresh
        if refresh and not _is_provisional(refresh.earlier(lease.url)):
            request.headers.update(refresh.validators(lease.url))
        return request

    def note_download(self, response: Response, request: Request) -> None:
        """Note a response as soon as it has arrived, before Scrapy asks for the next request."""
        if info := info_of(request):
            self._executor.post(partial(self._note_download, info, response, request))

    def _note_download(self, info: RequestInfo, response: Response, request: Request) -> None:
        self.slow_downloads.ended(request, seconds=time.monotonic() - info.began)
        if not is_no_answer(response):
            self.retries.outages.answered(
                request.url, info.began, is_well=response.status != 429 and response.status < 500
            )
        if info.is_page and response.status in _PAGE_STATUSES and not self.leases.pause_after(info.lease.url):
            with self._fatal_errors.guarded():
                self.leases.pipelining.downloaded(info.lease, self._crawl.learner.count)

    def page_of(self, response: Response) -> tuple[Entry, RawResponse] | None:
        """Return the response and its lease if it may be a page. Otherwise deal with it, and return None."""
        info, status = info_of(response.request), response.status
        if info is None:  # the user's own request
            adopted = self._crawl.adopt(response.url) if status in _PAGE_STATUSES else None
            return (adopted, raw_response(response, adopted.url)) if adopted else None
        if self.refusal.take(info, response):
            return None
        lease = info.lease
        opt_outs = self._tdm.opt_outs(response.url) + (self.robots.opt_outs(response.url) if self.robots else [])
        sitemaps = self.robots.sitemaps(lease.url) if self.robots else ()
        raw = raw_response(response, lease.url, sitemaps=sitemaps, opt_outs=opt_outs)
        if self.retries.is_retried(status):
            self.retries.refused(info, response, f"HTTP {status}")
            return None
        if status in _PAGE_STATUSES and is_incomplete(response) and not self._keeps_incomplete(lease, response):
            return None
        self.retries.succeeded(lease.url, response)
        self.leases.chains.note(lease.url, response)
        if status in _PAGE_STATUSES:
            return lease, raw
        self.leases.complete(lease, self._result_of(response, raw))
        return None

    def _result_of(self, response: Response, raw: RawResponse) -> Unchanged | Redirect | Failure:
        """Return what a response that is no page means."""
        status = response.status
        if status == 304 and self._crawl.refresh:
            return Unchanged(raw)
        if status not in REDIRECTS or not self._configuration.redirect_enabled:
            return Failure(f"HTTP {status}", is_gone=status in (404, 410))
        target = location_of(response)
        if target is None:
            return Failure("redirect: no usable target")
        return Redirect(target + route_of(raw.url), response=replace(raw, body=b""))  # a browser keeps the route too

    def learn_robots(self, url: str, response: Response) -> bool:
        """Learn from a response on the way to the robots.txt for `url`. Return False if it is unreachable for now."""
        assert self.robots
        asked = normalise(response.url) or ""
        is_lacking = response.status < 300 and is_incomplete(response) and self._configuration.download_fail_on_dataloss
        if response.status in (408, 429) or response.status >= 500 or is_lacking:
            return False
        if response.status in REDIRECTS:
            target = location_of(response)
            self.leases.chains.note(asked, response)
            self.leases.chains.pass_on(asked, target or "")
            self.robots.redirect(url, target if target and self._crawl.scope.may_reach(target) else None)
        else:
            self.leases.chains.end(asked)
            self.robots.learn(
                url, response.body if response.status < 300 else b"", is_truncated=TRUNCATED in response.flags
            )
        return True

    def _keeps_incomplete(self, lease: Entry, response: Response) -> bool:
        """Whether to take a page that broke off as it is. If not, it is tried again or has failed.

        Its host did answer, so this is not held against it.
        """
        if self._configuration.download_fail_on_dataloss and self.retries.again(lease, _CUT_SHORT):
            return False
        if not response.body or (self._crawl.refresh and self._crawl.refresh.earlier(lease.url)):  # the old row stays
            self.leases.complete(lease, Failure(_CUT_SHORT))
            return False
        return True

    def _request(self, info: RequestInfo, url: str, timeout: float | None) -> Request:
        meta = {REQUEST_INFO: info, "download_slot": host_of(url), "handle_httpstatus_all": True, "dont_retry": True}
        meta["dont_redirect"] = True  # should the user switch on those middlewares
        meta |= {"verbatim_url": True, "download_fail_on_dataloss": False}
        if not info.is_page:
            meta[READ_BYTES] = MAX_ROBOTS_BYTES
        if timeout and self._configuration.download_timeout == MAX_DOWNLOAD_SECONDS:  # the user's own holds for all
            meta["download_timeout"] = timeout
        login = self._credentials.get(origin_of(url))
        callback = self._on_robots if info.is_robots else self._on_tdmrep
        request = Request(
            url,
            callback=None if info.is_page else self._executor.posting(callback),
            errback=self._executor.posting(self._on_failure),
            headers={"Authorization": b"Basic " + b64encode(login.encode())} if login else None,
            meta=meta,
            priority=priority_of(info.lease.score),
            dont_filter=True,
        )
        if cookies := self.leases.chains.cookies(info.lease.url if info.is_page else normalise(url) or url, url):
            request.headers["Cookie"] = request.meta[SITE_COOKIES] = cookies
        self.retries.outages.asking(url)
        self.slow_downloads.began(request)
        return request

    def _on_robots(self, response: Response) -> None:
        info: RequestInfo = response.meta[REQUEST_INFO]
        with self._fatal_errors.guarded():
            if self.refusal.take(info, response):
                return
            if self.learn_robots(info.lease.url, response):
                self.leases.rest(response.url)
                self.leases.put_back(info.lease)
            else:
                cause = f"HTTP {response.status}" if response.status >= 300 else _CUT_SHORT
                self.retries.refused(info, response, f"robots.txt: {cause}")

    def _on_tdmrep(self, response: Response) -> None:
        lease, status = response.meta[REQUEST_INFO].lease, response.status
        with self._fatal_errors.guarded():
            wait = self.retries.note_retry_after(response) if status > 400 else None
            if status in REDIRECTS:
                self._tdm.redirect(lease.url, location_of(response))
            elif status in (408, 425, 429) or status >= 500 or (status < 300 and is_incomplete(response)):
                wait = max(wait or 0.0, self._tdm.fail(lease.url))
            else:
                body, is_truncated = response.body if status < 300 else b"", TRUNCATED in response.flags
                self._tdm.learn(lease.url, body, is_truncated=is_truncated, tell_others=status in (200, 404, 410))
            self.leases.put_back(lease, wait or 0.0)

    def _on_tdmrep_failure(self, lease: Entry, error: BaseException | None) -> None:
        cause, wait = cause_of(error), 0.0
        if cause.is_final and cause not in CERTIFICATE_CAUSES:  # what is there is no such file
            self._tdm.learn(lease.url, b"", tell_others=False)
        else:
            is_futile = cause in (TIMED_OUT, *CERTIFICATE_CAUSES) or isinstance(error, IgnoreRequest)
            wait = self._tdm.fail(lease.url, at_once=not is_futile)
        self.leases.put_back(lease, wait)

    def _on_failure(self, failed: failure.Failure) -> None:
        request: Request = failed.request  # type: ignore[attr-defined]
        info, error = request.meta[REQUEST_INFO], failed.value
        logger.debug("%s failed: %r", request.url, error)
        self.slow_downloads.ended(request)
        self.retries.outages.ended(request.url)
        with self._fatal_errors.guarded():
            if isinstance(error, UnwantedError):
                self._crawl.give_up_host(host_of(request.url), MAX_DOWNLOAD_SECONDS, "too slow", is_dead=False)
                self.leases.put_back(info.lease)
            elif info.is_tdmrep:
                self._on_tdmrep_failure(info.lease, error)
            elif isinstance(error, PrivateAddressError) and self.robots and _is_elsewhere(request, info):
                self.robots.redirect(info.lease.url, None)
                self.leases.put_back(info.lease)
            elif isinstance(error, PrivateAddressError):
                self._crawl.skip(info.lease, "private address")
            elif isinstance(error, DownloadCancelledError | IgnoreRequest) and not info.is_robots:
                is_large = isinstance(error, DownloadCancelledError)
                self.leases.complete(info.lease, Failure("too large" if is_large else "refused by a middleware"))
            else:
                self._on_connection_failure(request.url, info, cause_of(error))

    def _on_connection_failure(self, url: str, info: RequestInfo, cause: Cause) -> None:
        if not cause.is_final:
            self.retries.unanswered(url, info, cause.words)
        elif info.is_robots and cause not in CERTIFICATE_CAUSES:
            self.retries.back_off(info, f"robots.txt: {cause.words}", is_alive=True)
        else:
            if cause in CERTIFICATE_CAUSES and cause not in self._told_causes:
                self._told_causes.add(cause)
                self._notify(_certificate_advice(host_of(url), cause))
            self.leases.complete(info.lease, Failure(cause.words))

    def _reopen_unverified(self) -> None:
        """Queue the links again whose certificates failed. Those, or what the user trusts, may have changed."""
        counts, causes = self._crawl.store.record.counts(), [cause.words for cause in CERTIFICATE_CAUSES]
        if any(counts[Count.FAILED.by(cause)] for cause in causes):
            failed = [entry for entry in self._frontier.entries(Ending.FAILED) if entry.detail in causes]
            self._crawl.scheduler.reopen_entries(failed)


def _certificate_advice(host: str, cause: Cause) -> str:
    if cause == NO_INTERMEDIATE:
        what = (
            f"{host} leaves out its intermediate certificate, so no page of such a host is fetched. Browsers make up"
            " for that, but it is the server's fault."
        )
    else:
        what = (
            f"The certificate of {host} cannot be verified, so no page of such a host is fetched. To trust your own"
            " authority, name its PEM file in the environment variable REQUESTS_CA_BUNDLE."
        )
    return (
        f"{what} To verify none but those of hosts that get a password,"
        f" add {setting('DOWNLOAD_VERIFY_CERTIFICATES', 'false')}."
    )


def _is_elsewhere(request: Request, info: RequestInfo) -> bool:
    """Whether it is for a robots.txt that has redirected to another host."""
    return info.is_robots and host_of(request.url) != host_of(info.lease.url)


def _is_provisional(page: Page | None) -> bool:
    """Whether another download may say more of a page, although the page has not changed."""
    return page is not None and (TDMREP_UNKNOWN in page.opt_outs or not _PASSING_CUTS.isdisjoint(page.cuts))
