"""From a leased link to a request, and from anything but a page back to the frontier."""

import logging
from base64 import b64encode
from typing import Any

from ada_url import join_url
from scrapy import Request
from scrapy.exceptions import CannotResolveHostError, DownloadCancelledError, DownloadTimeoutError, IgnoreRequest
from scrapy.http import Response
from twisted.python.failure import Failure

from focused.extraction.document import Reply
from focused.extraction.pdf import NO_READER, can_read_pdf
from focused.extraction.urls import extension_of, host_of, normalise, origin_of
from focused.frontier.contract import Entry
from focused.job import Job
from focused.limits import MAX_ATTEMPTS, MAX_DOWNLOAD_SECONDS, MAX_FIRST_DOWNLOAD_SECONDS, MAX_ROBOTS_SECONDS
from focused.middlewares.guard import PrivateAddressError
from focused.politeness.hosts import MAX_FAILURES, Backoff, retry_after
from focused.politeness.robots import Robots

LEASE = "focused_lease"
REDIRECTS = {301, 302, 303, 307, 308}
_PRIVATE_HEADERS = {"set-cookie", "content-encoding", "transfer-encoding", "content-length"}

logger = logging.getLogger(__name__)


def reply_of(response: Response, url: str) -> Reply:
    """Return a response as plain values, without its cookies or the headers that no longer describe its body."""
    headers = {
        name.decode("latin-1").lower(): b"\n".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }
    headers = {name: value for name, value in headers.items() if name not in _PRIVATE_HEADERS}
    return Reply(url=url, status=response.status, headers=headers, body=response.body)


def location_of(response: Response) -> str | None:
    location = response.headers.get("Location") or b""
    escaped = "".join(chr(byte) if byte < 128 else f"%{byte:X}" for byte in location)  # whatever its encoding
    return normalise(escaped, response.url) if location else None


def priority_of(score: float) -> int:
    return round(1000 * max(-1000.0, min(score, 1000.0)))


class Fetcher:
    """Redirects, retries and robots.txt all go back through the frontier, so each obeys the host's clock."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.robots = Robots(job.configuration.focused_robots_seconds)
        self._backoff = Backoff()
        self._detours: dict[str, str] = {}  # a link -> the spelling of it that its server insists on
        self.last_trouble = ""
        self.is_hopeless = False  # the latest request got no answer, or an error with no time to come back

    def request_for(self, lease: Entry) -> Request | None:
        """Return the request to make for a link: for its robots.txt if that comes first. None if it was skipped."""
        job, url = self._job, lease.url
        link, scope = lease.evidence[0], job.crawl.scope
        is_users_own = link["is_seed"] and not link["hops"] and scope.is_trusted(url)
        if not is_users_own and (objection := scope.objection(url)):  # again: a resume may have narrowed the scope
            job.crawl.skip(lease, objection)
            return None
        if extension_of(url) == "pdf" and not can_read_pdf():
            job.crawl.skip(lease, NO_READER)
            return None
        if job.configuration.robotstxt_obey:
            if robots_url := self.robots.missing(url):
                return self._request(lease, robots_url, MAX_ROBOTS_SECONDS, callback=self._take_robots, is_robots=True)
            if not self.robots.allows(url):
                job.crawl.skip(lease, "robots.txt")
                return None
        timeout = None if job.store.counters()["pages"] else MAX_FIRST_DOWNLOAD_SECONDS
        request = self._request(lease, self._detours.get(url, url), timeout)
        if job.refresh:
            request.headers.update(job.refresh.validators(url))
        return request

    def pause_after(self, url: str) -> float:
        return max(self._job.configuration.download_delay, self.robots.crawl_delay(url))

    def page_in(self, response: Response) -> Reply | None:
        """Return the reply if it may be a page. Otherwise deal with it, and return None."""
        job, lease, status = self._job, response.meta[LEASE], response.status
        reply, pause = reply_of(response, lease.url), self.pause_after(lease.url)
        if status in (408, 429) or status >= 500:
            self._try_later(lease, f"HTTP {status}", wait=retry_after(reply.headers.get("retry-after")))
            return None
        self._backoff.succeeded(host_of(lease.url))
        self.is_hopeless = False
        detoured = self._detours.pop(lease.url, None)
        if status in (200, 203):
            return reply
        if status == 304 and job.refresh:
            job.refresh.unchanged(lease, pause)
        elif status not in REDIRECTS:
            self.fail(lease, f"HTTP {status}", is_gone=status in (404, 410))
        elif (target := location_of(response)) is None:
            self.fail(lease, "redirect: no usable target")
        elif target != lease.url:
            job.crawl.redirect(lease, target, pause=pause, gone=job.earlier(lease.url))
        elif detoured:
            self.fail(lease, "redirect: loop")
        else:  # to itself with a session parameter, say
            self._detours[lease.url] = join_url(response.url, reply.headers["location"])
            job.store.release(lease, pause)
        return None

    def fail(self, lease: Entry, cause: str, *, is_gone: bool = False, pause: float = 0.0) -> None:
        job = self._job
        logger.info("No page at %s: %s", lease.url, cause)
        gone = job.earlier(lease.url) if is_gone else None
        job.crawl.fail(lease, cause, pause=max(pause, self.pause_after(lease.url)), gone=gone)

    def _request(
        self, lease: Entry, url: str, timeout: float | None, callback: Any = None, *, is_robots: bool = False
    ) -> Request:
        meta = {LEASE: lease, "download_slot": host_of(url), "handle_httpstatus_all": True, "is_robots": is_robots}
        if timeout and self._job.configuration.download_timeout == MAX_DOWNLOAD_SECONDS:  # the user's own holds for all
            meta["download_timeout"] = timeout
        login = self._job.credentials.get(origin_of(url))
        return Request(
            url,
            callback=callback,
            errback=self._take_failure,
            headers={"Authorization": b"Basic " + b64encode(login.encode())} if login else None,
            meta=meta,
            priority=priority_of(lease.score),
            dont_filter=True,
        )

    def learn_robots(self, url: str, response: Response) -> bool:
        """Take an answer on the way to the robots.txt for `url`. False means that it is unreachable for now."""
        if response.status == 429 or response.status >= 500:
            return False
        if response.status in REDIRECTS:
            target = location_of(response)
            self.robots.redirect(url, None if not target or self._job.crawl.scope.objection(target) else target)
        else:
            self.robots.learn(url, response.body if response.status < 300 else b"")
        return True

    def _take_robots(self, response: Response) -> None:
        job, lease = self._job, response.meta[LEASE]
        with job.guarded():
            if self.learn_robots(lease.url, response):
                job.store.pause(host_of(response.url), job.configuration.download_delay)
                job.store.release(lease, self.pause_after(lease.url))
            else:
                wait = retry_after(reply_of(response, response.url).headers.get("retry-after"))
                self._try_later(lease, f"robots.txt: HTTP {response.status}", wait=wait, is_robots=True)

    def _take_failure(self, failure: Failure) -> None:
        request: Request = failure.request  # type: ignore[attr-defined]
        lease, is_robots, error = request.meta[LEASE], request.meta["is_robots"], failure.value
        logger.debug("%s failed: %r", request.url, error)
        with self._job.guarded():
            if isinstance(error, PrivateAddressError):
                self._job.crawl.skip(lease, "private address")
            elif isinstance(error, DownloadCancelledError | IgnoreRequest) and not is_robots:
                is_large = isinstance(error, DownloadCancelledError) or "DOWNLOAD_MAXSIZE" in str(error)
                self.fail(lease, "too large" if is_large else "refused by a middleware")
            else:
                causes = {DownloadTimeoutError: "timed out", CannotResolveHostError: "unknown host"}
                self._try_later(lease, causes.get(type(error), "connection failed"), is_robots=is_robots)  # type: ignore[arg-type]

    def _try_later(self, lease: Entry, cause: str, *, wait: float | None = None, is_robots: bool = False) -> None:
        """Back off from the host. Its links stay in the frontier, so an unreachable robots.txt disallows for now."""
        job, host = self._job, host_of(lease.url)
        self.last_trouble = f"{host}: {cause}" + (f", retry after {wait:.0f} s" if wait else "")
        job.crawler.stats.inc_value(f"focused/setbacks/{cause}")
        self.is_hopeless = not wait
        is_slow = cause == "timed out"
        allowed = MAX_ATTEMPTS if is_robots or not job.store.counters()["pages"] else MAX_FAILURES
        pause = self._backoff.failed(host, 1 if is_slow and is_robots else allowed)
        pause = max(pause, wait or 0.0, self.pause_after(lease.url))
        if not is_robots and (is_slow or lease.attempts + 1 >= MAX_ATTEMPTS):  # a slow page is seldom quicker next time
            self.fail(lease, cause, pause=pause)
        else:
            logger.info("Leaving %s alone for %.0f s: %s", host, pause, cause)
            job.store.release(lease, pause, attempted=not is_robots)
