"""How long to leave a host alone after a failure or a Retry-After, which Wikimedia's hosts share."""

import re
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

from focused.extraction.urls import WIKIMEDIA, host_of, operator_of
from focused.store.base import Record
from focused.store.formats import MetadataKey

MAX_RETRY_AFTER = 24 * 3600.0
MAX_FAILURES = 6  # in a row; then the host is given up
GIVEN_UP_SECONDS = 1800.0  # or until the crawl is resumed

_BETWEEN_VALUES = re.compile(r"\n|(?:(?<=\d)|(?<=GMT)|(?<=UTC))\s*,")  # a date has a comma after its weekday


def retry_after(header: str | None) -> float | None:
    """Return the seconds that a Retry-After header asks for, in either of its forms. Of several, the longest counts."""
    waits = (_seconds_in(value.strip()) for value in _BETWEEN_VALUES.split((header or "")[:1_000]))
    return max((wait for wait in waits if wait is not None), default=None)


def _seconds_in(value: str) -> float | None:
    try:
        if value.replace(".", "", 1).isdecimal():
            return min(float(value), MAX_RETRY_AFTER)
        moment = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return min(max(0.0, moment.timestamp() - time.time()), MAX_RETRY_AFTER)


class Backoff:
    """The pause of each failing host. It doubles, from 1 s, with each failure in a row."""

    def __init__(self) -> None:
        self._failures: dict[str, int] = {}

    def succeeded(self, host: str) -> None:
        self._failures.pop(host, None)

    def failed(self, host: str, allowed: int = MAX_FAILURES) -> float | None:
        """Return the pause, or None if the host is to be given up."""
        failures = self._failures[host] = self._failures.get(host, 0) + 1
        return None if failures >= allowed else 2.0 ** (failures - 1)


class SharedPause:
    """The pause that all Wikimedia's hosts share. It is in the record, so it binds every worker and a restart."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def extend(self, url: str, seconds: float) -> None:
        """Lengthen the pause to a Retry-After from the host of `url`, if that is one of Wikimedia's."""
        if operator_of(host_of(url)) == WIKIMEDIA and seconds > self.remaining(url):
            self._record.set_metadata(MetadataKey.WIKIMEDIA_PAUSE, time.time() + seconds)

    def remaining(self, url: str) -> float:
        """Return the seconds until the host of `url` may be asked."""
        if operator_of(host_of(url)) != WIKIMEDIA:
            return 0.0
        return max(0.0, float(self._record.get_metadata(MetadataKey.WIKIMEDIA_PAUSE) or 0.0) - time.time())
