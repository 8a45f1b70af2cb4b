"""How long to leave a host alone after a request."""

import time
from datetime import UTC
from email.utils import parsedate_to_datetime

MAX_RETRY_AFTER = 24 * 3600.0
MAX_FAILURES = 6  # in a row; then the host is given up
GIVEN_UP_SECONDS = 1800.0  # or until the crawl is resumed


def retry_after(header: str | None) -> float | None:
    """Return the seconds that a Retry-After header asks for, in either of its forms."""
    header = (header or "").strip()
    try:
        if header.replace(".", "", 1).isdecimal():
            return min(float(header), MAX_RETRY_AFTER)
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return min(max(0.0, moment.timestamp() - time.time()), MAX_RETRY_AFTER)


class Backoff:
    """Doubles the pause, from 1 s, with each failure in a row."""

    def __init__(self) -> None:
        self._failures: dict[str, int] = {}

    def succeeded(self, host: str) -> None:
        self._failures.pop(host, None)

    def failed(self, host: str, allowed: int = MAX_FAILURES) -> float | None:
        """Return the pause, or None if the host is to be given up."""
        failures = self._failures[host] = self._failures.get(host, 0) + 1
        return None if failures >= allowed else 2.0 ** (failures - 1)
