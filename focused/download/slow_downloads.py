"""Finding the downloads that take far longer than the others."""

import time

from scrapy import Request

from focused.download.requests import info_of

LEAST_SECONDS = 5.0
TIMES_USUAL = 4.0
SEED_GRACE = 3.0  # a seed is waited for this many times as long
GROWTH = 1.15  # with each one given up, so that a crawl of slow hosts alone still ends


class SlowDownloads:
    """Keeps the downloads under way, and the time that one usually takes."""

    def __init__(self) -> None:
        self._open: dict[Request, None] = {}
        self._usual: float | None = None
        self._patience = 1.0

    def began(self, request: Request) -> None:
        self._open[request] = None

    def ended(self, request: Request, *, seconds: float | None = None) -> None:
        """Note that a download has ended. Give its `seconds` if it was answered."""
        self._open.pop(request, None)
        if seconds is not None:
            self._usual = seconds if self._usual is None else 0.9 * self._usual + 0.1 * seconds

    def slowest(self) -> Request | None:
        """Return a download that has taken too long, if there is one."""
        if self._usual is None:
            return None
        limit, now = self._patience * max(LEAST_SECONDS, TIMES_USUAL * self._usual), time.monotonic()
        for request in self._open:
            info = info_of(request)
            if info and now - info.began > limit * (SEED_GRACE if info.lease.precedence else 1):
                return request
        return None

    def give_up(self, request: Request) -> None:
        self._patience *= GROWTH
        self.ended(request)
