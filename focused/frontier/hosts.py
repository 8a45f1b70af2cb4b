"""Each host's clock and load, in memory."""

from typing import Any

import numpy as np

from focused.base.arrays import Records, with_room
from focused.extraction.urls import host_of

_HOST = np.dtype(
    [
        ("ready_at", "f8"),
        ("busy_since", "f8"),
        ("busy", "i4"),  # downloads under way
        ("leased", "i4"),  # those, and pages being read
        ("pages", "i4"),
    ]
)


class Hosts:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._table = np.zeros(0, _HOST)
        self._downloading: set[str] = set()

    @property
    def table(self) -> Records:
        """A record for each host, by its number."""
        return self._table[: len(self._numbers)]

    def number(self, host: str) -> int:
        number = self._numbers.setdefault(host, len(self._numbers))
        self._table = with_room(self._table, number + 1)
        return number

    def pause(self, host: str, until: float) -> None:
        record = self._record(host)
        record["ready_at"] = max(record["ready_at"], until)

    def lease(self, url: str, now: float) -> None:
        record = self._record(host_of(url))
        record["leased"] += 1
        record["busy"] += 1
        record["busy_since"] = now
        self._downloading.add(url)

    def vacate(self, url: str) -> None:
        if url in self._downloading:
            self._downloading.remove(url)
            self._record(host_of(url))["busy"] -= 1

    def end_lease(self, url: str) -> None:
        self.vacate(url)
        self._record(host_of(url))["leased"] -= 1

    def count_page(self, url: str) -> None:
        self._record(host_of(url))["pages"] += 1

    def _record(self, host: str) -> Any:
        number = self.number(host)
        return self._table[number]
