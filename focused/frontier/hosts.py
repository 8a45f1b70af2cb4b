"""The clock and the load of each host and site, in memory."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np

from focused.base.arrays import Flags, Floats, Records, with_room
from focused.base.limits import SITE_SLOTS, WIKIMEDIA_SLOTS
from focused.extraction.urls import WIKIMEDIA, host_of, operator_of, site_of
from focused.frontier.base import Rule

_HOST = np.dtype(
    [
        ("ready_at", "f8"),
        ("busy_since", "f8"),
        ("busy", "i4"),  # downloads under way
        ("taken", "i4"),  # pages and leases
        ("site", "i4"),
        ("operator", "i4"),
        ("best_cold", "f8"),  # no link of it that is on disk only scores more
    ]
)
_OWNER = np.dtype([("free_at", "f8"), ("busy_since", "f8"), ("taken", "i8")])


class Hosts:
    """Each host's and site's pauses, downloads under way and page counts.

    A site has a few slots. A request holds one while it is under way, and for the delay after that.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._table = np.zeros(0, _HOST)
        self._owner_numbers: dict[str, int] = {}
        self._owners = np.zeros(0, _OWNER)  # sites and operators
        self._slots: dict[int, list[float]] = {}  # by operator: when each is free
        self._downloading: dict[str, float | None] = {}  # a URL -> the delay of the slot that it holds, if any

    @property
    def table(self) -> Records:
        """A record for each host, by its number."""
        return self._table[: len(self._numbers)]

    def number(self, host: str) -> int:
        if host not in self._numbers:
            self.restore([(host, site_of(host), operator_of(host), 0, -inf)])
        return self._numbers[host]

    def restore(self, hosts: Sequence[tuple[str, str, str, int, float]]) -> None:
        """Add new hosts, each with its site, its operator, its pages and its best cold score."""
        if not hosts:
            return
        names, sites, operators, pages, best = zip(*hosts, strict=True)
        first, owners = len(self.names), self._owner_numbers
        self.names += names
        self._numbers.update(zip(names, range(first, len(self.names)), strict=True))
        self._table = with_room(self._table, len(self.names))
        added = self.table[first:]
        added["site"] = [owners.setdefault(name, len(owners)) for name in sites]
        added["operator"] = [owners.setdefault(name, len(owners)) for name in operators]
        added["taken"], added["best_cold"] = pages, best
        self._owners = with_room(self._owners, len(owners))
        np.add.at(self._owners["taken"], added["site"], added["taken"])

    def best_cold(self, host: str) -> float:
        return float(self._record(host)["best_cold"])

    def set_best_cold(self, host: str, score: float) -> None:
        self._record(host)["best_cold"] = score

    def state(self, rule: Rule) -> tuple[Flags, Flags, Floats]:
        """Return for each host: has it room in the budgets, is it busy, and since when if so or else until when."""
        hosts, owners = self.table, self._owners
        per_site = min(rule.max_per_site, rule.site_share)
        has_room = (hosts["taken"] < rule.max_per_host) & (owners["taken"][hosts["site"]] < per_site)
        free_at, is_own = owners["free_at"][hosts["operator"]], hosts["busy"] >= rule.per_host
        is_busy = is_own | (free_at == inf)
        since = np.where(is_own, hosts["busy_since"], owners["busy_since"][hosts["operator"]])
        return has_room, is_busy, np.where(is_busy, since, np.maximum(hosts["ready_at"], free_at))

    def pause(self, host: str, until: float) -> None:
        record = self._record(host)
        record["ready_at"] = max(record["ready_at"], until)

    def begin(self, url: str, now: float, site_delay: float) -> None:
        """Note that a download is under way."""
        record = self._record(host_of(url))
        record["busy"] += 1
        record["busy_since"] = now
        is_wikimedia = operator_of(host_of(url)) == WIKIMEDIA
        self._downloading[url] = site_delay if site_delay or is_wikimedia else None
        if site_delay or is_wikimedia:
            operator = int(record["operator"])
            slots = self._slots.setdefault(operator, [0.0] * (WIKIMEDIA_SLOTS if is_wikimedia else SITE_SLOTS))
            self._owners["busy_since"][operator] = now
            self._move_slot(operator, min(slots), inf)

    def vacate(self, url: str, now: float, pause: float = 0.0) -> None:
        if url in self._downloading:
            record, delay = self._record(host_of(url)), self._downloading.pop(url)
            record["busy"] -= 1
            if delay is not None:
                self._move_slot(int(record["operator"]), inf, now + min(delay, pause))

    def count(self, url: str, change: int) -> None:
        """Count a page or a lease against the budgets of its host and site."""
        record = self._record(host_of(url))
        record["taken"] += change
        self._owners["taken"][record["site"]] += change

    def _move_slot(self, operator: int, old: float, new: float) -> None:
        slots = self._slots[operator]
        slots[slots.index(old)] = new
        self._owners["free_at"][operator] = min(slots)

    def _record(self, host: str) -> Any:
        number = self.number(host)
        return self._table[number]
