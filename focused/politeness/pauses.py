"""A pause that all of Wikimedia's hosts share, since its limits count requests to all of them together."""

import time

from focused.extraction.sites import WIKIMEDIA, operator_of
from focused.extraction.urls import host_of
from focused.store.contract import Record
from focused.store.names import Memo


class SharedPause:
    """It is kept in the record, so it holds for every worker and across a restart. Other hosts have no part in it."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def extend(self, url: str, seconds: float) -> None:
        """Take a Retry-After from the host of `url`."""
        if operator_of(host_of(url)) == WIKIMEDIA and seconds > self.remaining(url):
            self._record.remember(Memo.WIKIMEDIA_PAUSE, time.time() + seconds)

    def remaining(self, url: str) -> float:
        """Return the seconds until the host of `url` may be asked."""
        if operator_of(host_of(url)) != WIKIMEDIA:
            return 0.0
        return max(0.0, float(self._record.recall(Memo.WIKIMEDIA_PAUSE) or 0.0) - time.time())
