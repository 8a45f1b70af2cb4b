"""From a leased link to a request, and from its answer back to the crawl."""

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

from focused.base.limits import (
    MAX_ATTEMPTS,
    MAX_DOWNLOAD_SECONDS,
    MAX_FIRST_DOWNLOAD_SECONDS,
    MAX_ROBOTS_BYTES,
    MAX_ROBOTS_SECONDS,
    MAX_TDMREP_SECONDS,
)
from focused.core.crawl import Crawl
from focused.core.reader import Failure, Reading, Redirect, Result, Unchanged
from focused.extraction.directives import TDMREP_UNKNOWN
from focused.extraction.document import Cut, Reply
from focused.extraction.pdf import NO_READER, can_read_pdf
from focused.extraction.urls import extension_of, host_of, normalise, origin_of
from focused.frontier.contract import Ending, Entry
from focused.inputs.configuration import Configuration
from focused.politeness.hosts import GIVEN_UP_SECONDS, MAX_FAILURES, Backoff, retry_after
from focused.politeness.pauses import SharedPause
from focused.politeness.reservations import Board, TdmRules
from focused.politeness.robots import Robots
from focused.runtime.ahead import ReadingAhead
from focused.runtime.causes import TIMED_OUT, UNVERIFIED, cause_of
from focused.runtime.chains import Chains
from focused.runtime.desk import Desk
from focused.runtime.downloading import UnwantedError
from focused.runtime.errands import ERRAND, READ_BYTES, Errand, PrivateAddressError, errand_of, priority_of
from focused.runtime.faults import Faults
from focused.runtime.outages import Outages, is_no_answer
from focused.runtime.replies import REDIRECTS, TRUNCATED, is_incomplete, location_of, reply_of
from focused.runtime.stragglers import Stragglers
from focused.store.names import Count
from focused.store.pages import Page

TRIAL_SECONDS = 12.0
_PAGE_STATUSES = (200, 203)
_CUT_SHORT = "body cut short"
_PASSING_CUTS = {Cut.INCOMPLETE_BODY, Cut.PDF_TIME, Cut.RENDER_TIME, Cut.NOT_RENDERED}

logger = logging.getLogger(__name__)


class Fetcher:
    """Redirects, retries and robots.txt all go back through the frontier, so each obeys the host's clock."""

    def __init__(
        self,
        crawl: Crawl,
        configuration: Configuration,
        credentials: Mapping[str, str],
        desk: Desk,
        faults: Faults,
        count: Callable[[str], None],
        notify: Callable[[str], None],
        board: Board | None,
    ) -> None:
        self._crawl = crawl
        self._frontier = crawl.store.frontier
        self._configuration = configuration
        self._credentials = credentials
        self._desk = desk
        self._faults = faults
        self._count = count
        self._notify = notify
        self.robots: Robots | None = None
        if configuration.robotstxt_obey:
            user_agent = configuration.robotstxt_user_agent or configuration.user_agent
            self.robots = Robots(configuration.focused_robots_seconds, user_agent)
        self.shared_pause = SharedPause(crawl.store.record)
        self._tdm = TdmRules(board)
        self._backoff = Backoff()
        self.outages = Outages(desk, self.pause_after, self.rest, notify)
        self.stragglers = Stragglers()
        self._ahead = ReadingAhead(self._frontier)
        self._chains = Chains()
        self._had_pages = False
        self.last_trouble = ""
        self.is_hopeless = False  # the latest request got no answer, or an error with no time to come back
        self._has_told_of_certificates = False
        self._reopen_unverified()

    def request_for(self, lease: Entry) -> Request | None:
        """Return the request to make for a link: for its robots.txt if that comes first. None if there is none now."""
        crawl, url, link = self._crawl, lease.url, lease.evidence[0]
        is_users_own = link["is_seed"] and not link["hops"] and crawl.scope.is_trusted(url)
        objection = None if is_users_own else crawl.scope.objection(url)  # again: a resume may have narrowed the scope
        if not objection and extension_of(url) == "pdf" and not can_read_pdf():
            objection = NO_READER
        if not objection and (wait := self.shared_pause.remaining(url)):
            self._frontier.release(lease, wait)
            return None
        address = self._chains.address(url) or lease.address or url
        if not objection and self.robots:
            if robots_url := self.robots.missing(url):
                return self._request(Errand(lease, is_robots=True), robots_url, MAX_ROBOTS_SECONDS)
            objection = None if self.robots.allows(address) else "robots.txt"
        if not objection and (tdmrep_url := self._tdm.missing(url)):
            if not self.robots or self.robots.allows(tdmrep_url):
                seconds = MAX_ROBOTS_SECONDS if self._tdm.has_failed(url) else MAX_TDMREP_SECONDS
                return self._request(Errand(lease, is_tdmrep=True), tdmrep_url, seconds)
            self._tdm.learn(url, b"", is_shared=False)
        if self.robots:
            self.robots.note_use(url)
        if objection:
            crawl.skip(lease, objection)
            return None
        timeout = None if self._has_pages() else MAX_FIRST_DOWNLOAD_SECONDS
        request = self._request(Errand(lease), address, timeout)
        self._tdm.note_use(url)
        if crawl.refresh and not _is_provisional(crawl.refresh.earlier(url)):
            request.headers.update(crawl.refresh.validators(url))
        return request

    def pause_after(self, url: str) -> float:
        return max(self._configuration.download_delay, self.robots.crawl_delay(url) if self.robots else 0.0)

    def rest(self, url: str) -> None:
        """Start the delay of a host that was asked for something other than a link."""
        self._frontier.pause(host_of(url), self.pause_after(url))

    def obey_retry_after(self, response: Response) -> None:
        """Take the answer to a request for something other than a link."""
        if response.status > 400 and (wait := self._note_retry_after(response)):
            self._frontier.pause(host_of(response.url), wait)

    def note_download(self, response: Response, request: Request) -> None:
        """Take a response as soon as it has arrived, before Scrapy asks for the next request."""
        if errand := errand_of(request):
            self._desk.post(partial(self._note_download, errand, response, request))

    def _note_download(self, errand: Errand, response: Response, request: Request) -> None:
        self.stragglers.ended(request, seconds=time.monotonic() - errand.began)
        if not is_no_answer(response):
            self.outages.answered(request.url, errand.began, is_well=response.status != 429 and response.status < 500)
        if errand.is_page and response.status in _PAGE_STATUSES and not self.pause_after(errand.lease.url):
            with self._faults.guarded():
                self._ahead.downloaded(errand.lease, self._crawl.learner.count)

    def page_in(self, response: Response) -> tuple[Entry, Reply] | None:
        """Return the reply and its lease if it may be a page. Otherwise deal with it, and return None."""
        errand, status = errand_of(response.request), response.status
        if errand is None:  # the user's own request
            adopted = self._crawl.adopt(response.url) if status in _PAGE_STATUSES else None
            return (adopted, reply_of(response, adopted.url)) if adopted else None
        lease = errand.lease
        opt_outs = self._tdm.opt_outs(response.url) + (self.robots.opt_outs(response.url) if self.robots else [])
        sitemaps = self.robots.sitemaps(lease.url) if self.robots else ()
        reply = reply_of(response, lease.url, sitemaps=sitemaps, opt_outs=opt_outs)
        if status in (408, 429) or status >= 500:
            self._take_refusal(errand, response, f"HTTP {status}")
            return None
        if status in _PAGE_STATUSES and is_incomplete(response) and not self._keeps_incomplete(lease, response):
            return None
        self._backoff.succeeded(host_of(lease.url))
        self.is_hopeless = False
        self._chains.note(lease.url, response)
        if status in _PAGE_STATUSES:
            return lease, reply
        if status == 304 and self._crawl.refresh:
            self.take(lease, Unchanged())
        elif status not in REDIRECTS:
            self.take(lease, Failure(f"HTTP {status}", is_gone=status in (404, 410)))
        elif (target := location_of(response)) is None:
            self.take(lease, Failure("redirect: no usable target"))
        else:
            self.take(lease, Redirect(target, reply=replace(reply, body=b"")))
        return None

    def take(self, lease: Entry, result: Result, *, pause: float = 0.0) -> Page | None:
        """Hand the crawl what came of a lease, with the pause that its host is due."""
        if isinstance(result, Failure):
            logger.info("No page at %s: %s", lease.url, result.cause)
        self._ahead.read(lease)
        pause = max(pause, self.pause_after(lease.url))
        if isinstance(result, Reading) and result.document.refresh_to:
            result = self._crawl.redirect_in(result, result.document.refresh_to)
        if isinstance(result, Redirect):
            result = replace(result, is_worth_repeating=self._chains.pass_on(lease.url, result.target))
            if result.is_worth_repeating and normalise(result.target) == lease.url:  # with a cookie or a session
                self._frontier.release(lease, pause)
                return None
        self._chains.end(lease.url)
        return self._crawl.take(lease, result, pause=pause)

    def learn_robots(self, url: str, response: Response) -> bool:
        """Take an answer on the way to the robots.txt for `url`. False means that it is unreachable for now."""
        assert self.robots
        asked = normalise(response.url) or ""
        is_lacking = response.status < 300 and is_incomplete(response) and self._configuration.download_fail_on_dataloss
        if response.status in (408, 429) or response.status >= 500 or is_lacking:
            return False
        if response.status in REDIRECTS:
            target = location_of(response)
            self._chains.note(asked, response)
            self._chains.pass_on(asked, target or "")
            self.robots.redirect(url, target if target and self._crawl.scope.may_reach(target) else None)
        else:
            self._chains.end(asked)
            self.robots.learn(
                url, response.body if response.status < 300 else b"", is_truncated=TRUNCATED in response.flags
            )
        return True

    def _keeps_incomplete(self, lease: Entry, response: Response) -> bool:
        """Whether to take a page that broke off as it is. If not, it is tried again or has failed.

        Its host did answer, so this is not held against it.
        """
        if self._configuration.download_fail_on_dataloss and lease.attempts + 1 < MAX_ATTEMPTS:
            self._count(f"setbacks/{_CUT_SHORT}")
            self._ahead.read(lease)
            self._frontier.release(lease, max(2.0**lease.attempts, self.pause_after(lease.url)), attempted=True)
            return False
        if not response.body or (self._crawl.refresh and self._crawl.refresh.earlier(lease.url)):  # the old row stays
            self.take(lease, Failure(_CUT_SHORT))
            return False
        return True

    def _has_pages(self) -> bool:
        self._had_pages = self._had_pages or self._crawl.store.record.counts()[Count.PAGES] > 0
        return self._had_pages

    def _request(self, errand: Errand, url: str, timeout: float | None) -> Request:
        meta = {ERRAND: errand, "download_slot": host_of(url), "handle_httpstatus_all": True, "dont_retry": True}
        meta["dont_redirect"] = True  # should the user switch on those middlewares
        meta |= {"verbatim_url": True, "download_fail_on_dataloss": False}
        if not errand.is_page:
            meta[READ_BYTES] = MAX_ROBOTS_BYTES
        if timeout and self._configuration.download_timeout == MAX_DOWNLOAD_SECONDS:  # the user's own holds for all
            meta["download_timeout"] = timeout
        login = self._credentials.get(origin_of(url))
        take = self._take_robots if errand.is_robots else self._take_tdmrep
        request = Request(
            url,
            callback=None if errand.is_page else self._desk.posting(take),
            errback=self._desk.posting(self._take_failure),
            headers={"Authorization": b"Basic " + b64encode(login.encode())} if login else None,
            meta=meta,
            priority=priority_of(errand.lease.score),
            dont_filter=True,
        )
        if cookies := self._chains.cookies(errand.lease.url if errand.is_page else normalise(url) or url, url):
            request.headers["Cookie"] = cookies
        self.outages.asking(url)
        self.stragglers.began(request)
        return request

    def _take_robots(self, response: Response) -> None:
        errand: Errand = response.meta[ERRAND]
        with self._faults.guarded():
            if self.learn_robots(errand.lease.url, response):
                self.rest(response.url)
                self._frontier.release(errand.lease, self.pause_after(errand.lease.url))
            else:
                cause = f"HTTP {response.status}" if response.status >= 300 else _CUT_SHORT
                self._take_refusal(errand, response, f"robots.txt: {cause}")

    def _take_tdmrep(self, response: Response) -> None:
        lease, status = response.meta[ERRAND].lease, response.status
        with self._faults.guarded():
            wait = self._note_retry_after(response) if status > 400 else None
            if status in REDIRECTS:
                self._tdm.redirect(lease.url, location_of(response))
            elif status in (408, 425, 429) or status >= 500 or (status < 300 and is_incomplete(response)):
                wait = max(wait or 0.0, self._tdm.fail(lease.url))
            else:
                body, is_truncated = response.body if status < 300 else b"", TRUNCATED in response.flags
                self._tdm.learn(lease.url, body, is_truncated=is_truncated, is_shared=status in (200, 404, 410))
            self._frontier.release(lease, max(wait or 0.0, self.pause_after(lease.url)))

    def _take_tdmrep_failure(self, lease: Entry, error: BaseException | None) -> None:
        cause, wait = cause_of(error), 0.0
        if cause.is_final and cause != UNVERIFIED:  # what is there is no such file
            self._tdm.learn(lease.url, b"", is_shared=False)
        else:
            is_futile = cause in (TIMED_OUT, UNVERIFIED) or isinstance(error, IgnoreRequest)
            wait = self._tdm.fail(lease.url, at_once=not is_futile)
        self._frontier.release(lease, max(wait, self.pause_after(lease.url)))

    def _take_refusal(self, errand: Errand, response: Response, cause: str) -> None:
        if is_no_answer(response):
            self.outages.unanswered(response.url, errand.began, partial(self._settle, errand, cause))
        else:
            self._try_later(errand, cause, wait=self._note_retry_after(response), is_alive=True)

    def _note_retry_after(self, response: Response) -> float | None:
        """Return the seconds that it asks for, and start the pause of any hosts that share its limits."""
        wait = retry_after(reply_of(response, response.url).headers.get("retry-after"))
        if wait:
            self.shared_pause.extend(response.url, wait)
        return wait

    def _settle(self, errand: Errand, cause: str, is_to_blame: bool) -> None:
        with self._faults.guarded():
            if is_to_blame:
                self._try_later(errand, cause)
                return
            if errand.began > self.outages.down_since:  # a trial: the next one should go to another host
                self._frontier.pause(host_of(errand.lease.url), TRIAL_SECONDS, lasting=False)
            self._frontier.release(errand.lease, self.pause_after(errand.lease.url))

    def _take_failure(self, failed: failure.Failure) -> None:
        request: Request = failed.request  # type: ignore[attr-defined]
        errand, error = request.meta[ERRAND], failed.value
        logger.debug("%s failed: %r", request.url, error)
        self.stragglers.ended(request)
        self.outages.ended(request.url)
        with self._faults.guarded():
            if isinstance(error, UnwantedError):
                # The request may still be open.
                self._crawl.give_up_host(host_of(request.url), MAX_DOWNLOAD_SECONDS, "too slow", is_dead=False)
                self._frontier.release(errand.lease, self.pause_after(errand.lease.url))
            elif errand.is_tdmrep:
                self._take_tdmrep_failure(errand.lease, error)
            elif isinstance(error, PrivateAddressError) and self.robots and _is_elsewhere(request, errand):
                self.robots.redirect(errand.lease.url, None)
                self._frontier.release(errand.lease, self.pause_after(errand.lease.url))
            elif isinstance(error, PrivateAddressError):
                self._crawl.skip(errand.lease, "private address")
            elif isinstance(error, DownloadCancelledError | IgnoreRequest) and not errand.is_robots:
                is_large = isinstance(error, DownloadCancelledError)
                self.take(errand.lease, Failure("too large" if is_large else "refused by a middleware"))
            elif not (cause := cause_of(error)).is_final:
                self.outages.unanswered(request.url, errand.began, partial(self._settle, errand, cause.words))
            elif errand.is_robots and cause != UNVERIFIED:
                self._try_later(errand, f"robots.txt: {cause.words}", is_alive=True)
            else:
                if cause == UNVERIFIED:
                    self._tell_of_certificate(request.url)
                self.take(errand.lease, Failure(cause.words))

    def _tell_of_certificate(self, url: str) -> None:
        if not self._has_told_of_certificates:
            self._has_told_of_certificates = True
            self._notify(
                f"The certificate of {host_of(url)} cannot be verified, so no page of such a host is fetched. To trust"
                " your own authority, name its PEM file in the environment variable REQUESTS_CA_BUNDLE. To verify"
                " none but those of hosts that get a password, add -s DOWNLOAD_VERIFY_CERTIFICATES=false."
            )

    def _reopen_unverified(self) -> None:
        """The certificate, or what the user trusts, may have changed since the last run."""
        if self._crawl.store.record.counts()[Count.FAILED.by(UNVERIFIED.words)]:
            failed = [entry for entry in self._frontier.entries(Ending.FAILED) if entry.detail == UNVERIFIED.words]
            forced = [float(entry.evidence["forced"][0]) for entry in failed]
            self._frontier.reopen([entry.url for entry in failed], forced, self._crawl.learner.score)

    def _try_later(self, errand: Errand, cause: str, *, wait: float | None = None, is_alive: bool = False) -> None:
        """Back off from the host. Its links stay in the frontier, so an unreachable robots.txt disallows for now."""
        lease, is_robots, host = errand.lease, errand.is_robots, host_of(errand.lease.url)
        self.last_trouble = f"{host}: {cause}" + (f", retry after {wait:.0f} s" if wait else "")
        self._count(f"setbacks/{cause}")
        self.is_hopeless = not wait
        is_slow = cause == TIMED_OUT.words
        allowed = MAX_ATTEMPTS if is_robots or not self._has_pages() else MAX_FAILURES
        backoff = self._backoff.failed(host, 1 if is_slow and is_robots else allowed)
        if backoff is None:
            self._crawl.give_up_host(host, GIVEN_UP_SECONDS, cause, is_dead=not is_alive)
        pause = max(backoff or 0.0, wait or 0.0, self.pause_after(lease.url))
        if not is_robots and (is_slow or lease.attempts + 1 >= MAX_ATTEMPTS):  # a slow page is seldom quicker next time
            self.take(lease, Failure(cause), pause=pause)
        else:
            logger.info("Leaving %s alone for %.0f s: %s", host, pause if backoff else GIVEN_UP_SECONDS, cause)
            self._ahead.read(lease)
            self._frontier.release(lease, pause, attempted=not is_robots)


def _is_elsewhere(request: Request, errand: Errand) -> bool:
    """Whether it is for a robots.txt that has redirected to another host."""
    return errand.is_robots and host_of(request.url) != host_of(errand.lease.url)


def _is_provisional(page: Page | None) -> bool:
    """Whether another download may say more of a page, although the page has not changed."""
    return page is not None and (TDMREP_UNKNOWN in page.opt_outs or not _PASSING_CUTS.isdisjoint(page.cuts))
