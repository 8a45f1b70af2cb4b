"""The links in a crawl's file: as stored, those in memory, and those on disk only."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from math import inf

import numpy as np

from focused.base.arrays import Floats, Integers, Records, with_room
from focused.extraction.urls import host_of
from focused.frontier.base import Ending, Entry, Prioritiser
from focused.frontier.hosts import Hosts
from focused.frontier.ranking import Ranking
from focused.links.records import LINK_RECORD, as_rows, from_rows
from focused.store.formats import Layout
from focused.store.schema import owners_of
from focused.store.sqlite.database import AMONG, listed

LEADING_HOSTS = 20  # whose cold links are looked through for the best

_SCORE = "coalesce((SELECT score FROM hot WHERE id = links.id), (SELECT score FROM cold WHERE id = links.id), score)"
_COLUMNS = "url, anchor, parent_url, payload, evidence, {score}, attempts, ending, detail, address"

COUNTED_FLOORS = 8

QueuedLink = tuple[int, str, float]  # a link's id, host and score


class StoredLinks:
    """`Links` that needs no memory for them. No question takes a pass over all."""

    def __init__(self, db: sqlite3.Connection, layout: Layout) -> None:
        self._db = db
        self._layout = layout

    def waiting(self, floor: float = -inf) -> int:
        cold = "coalesce((SELECT above FROM floors WHERE floor = ?1), (SELECT count(*) FROM cold WHERE score > ?1))"
        query = f"SELECT count(*) + {cold} FROM hot WHERE score > ?1"
        return int(self._db.execute(query, (floor,)).fetchone()[0])

    def best(self, ceiling: float, count: int) -> list[Entry]:
        """Cold links only fill up the number."""
        entries = self._best_hot(ceiling, count)
        if len(entries) < count:
            query = f"SELECT name FROM hosts WHERE best_cold > -9e999 ORDER BY best_cold DESC LIMIT {LEADING_HOSTS}"
            for (host,) in self._db.execute(query).fetchall():
                where = "id IN (SELECT id FROM cold WHERE host = ? AND score <= ? ORDER BY score DESC LIMIT ?)"
                entries += self._select(where, host, ceiling, count - len(entries))
        return sorted(entries, key=lambda entry: -entry.score)

    def find(self, url: str) -> Entry | None:
        return next(self._select("url = ?", url), None)

    def find_all(self, urls: Iterable[str]) -> Iterator[Entry]:
        return self._select(f"url {AMONG}", *listed(urls))

    def entries(self, ending: Ending | None = None) -> Iterator[Entry]:
        if ending in (None, Ending.FETCHED):
            return self._select("ending = ?", ending) if ending else self._select("1")
        return self._select("pageless > 0 AND ending = ?", ending)

    def names(self, *, are_ended: bool) -> Iterator[tuple[str, str]]:
        """Yield the URLs of the links that wait, or that failed or were skipped, each with its anchor and cause."""
        where = f"pageless > 0 AND ending IN ('{Ending.FAILED}', '{Ending.SKIPPED}')" if are_ended else "ending IS NULL"
        return self._db.execute(f"SELECT url, anchor || ' ' || coalesce(detail, '') FROM links WHERE {where}")

    def failures(self) -> Iterator[tuple[str, str, int]]:
        """Yield each ending and cause of the links that stand as failed or skipped, with their number."""
        cause = "substr(detail, 1, instr(detail || ', http', ', http') - 1)"  # without any URL that follows it
        where = f"pageless > 0 AND ending IN ('{Ending.FAILED}', '{Ending.SKIPPED}')"
        return self._db.execute(f"SELECT ending, {cause}, count(*) FROM links WHERE {where} GROUP BY 1, 2")

    def last_pageless(self) -> int:
        """The links that end without a page are numbered as they do."""
        query = "SELECT coalesce(max(pageless), 0) FROM links WHERE pageless > 0"
        return int(self._db.execute(query).fetchone()[0])

    def pageless(self, after: int = 0, latest: int = -1) -> Iterator[Entry]:
        """Yield those with a higher number in order, or only the latest of them."""
        chosen = "SELECT id FROM links WHERE pageless > ? ORDER BY pageless DESC LIMIT ?"
        return self._select(f"id IN ({chosen}) ORDER BY pageless", after, latest)

    def _best_hot(self, ceiling: float, count: int) -> list[Entry]:
        chosen = "SELECT id FROM hot WHERE score <= ? ORDER BY score DESC LIMIT ?"
        return list(self._select(f"id IN ({chosen})", ceiling, count))

    def _select(self, where: str, *values: object) -> Iterator[Entry]:
        rows = self._db.execute(f"SELECT {_COLUMNS.format(score=_SCORE)} FROM links WHERE {where}", values)
        for url, anchor, parent_url, payload, link_features, score, attempts, ending, detail, address in rows:
            yield Entry(
                url=url,
                address=address,
                anchor=anchor,
                parent_url=parent_url,
                payload=payload,
                link_features=self._layout.records_from(link_features),
                score=score,
                attempts=attempts,
                ending=Ending(ending) if ending else None,
                detail=detail,
            )


def insert_entries(db: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    rows = (
        (
            e.url,
            e.anchor,
            e.parent_url,
            e.payload,
            e.link_features.tobytes(),
            e.score,
            e.attempts,
            e.ending,
            e.detail,
            e.address,
        )
        for e in entries
    )
    columns = _COLUMNS.format(score="score")
    db.executemany(f"INSERT INTO links ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


class HotLinks:
    """Each has a slot, by which `ranking` knows it while it waits."""

    def __init__(self) -> None:
        self.ranking = Ranking()
        self.slots: dict[str, int] = {}
        self.urls: list[str] = []
        self.ids = np.zeros(0, np.int64)  # in the file
        self.rows = np.zeros((0, LINK_RECORD.itemsize), np.uint8)
        self._free: list[int] = []

    def add(self, ids: Sequence[int], urls: Sequence[str], link_features: Records) -> Integers:
        """Make links wait, and return their slots. They need scores next."""
        taken = []
        for url in urls:
            if self._free:
                self.urls[slot := self._free.pop()] = url
            else:
                slot = len(self.urls)
                self.urls.append(url)
            self.slots[url] = slot
            taken.append(slot)
        slots = np.array(taken, np.intp)
        self.ids, self.rows = with_room(self.ids, len(self.urls)), with_room(self.rows, len(self.urls))
        self.ids[slots], self.rows[slots] = ids, as_rows(link_features)
        self.ranking.add(taken, list(map(host_of, urls)))
        return slots

    def forget(self, slots: Sequence[int]) -> None:
        """Free the slots of links that no longer wait."""
        for slot in slots:
            del self.slots[self.urls[slot]]
        self._free += slots

    def link_features(self, slots: Integers) -> Records:
        return from_rows(self.rows.take(slots, axis=0))

    def score(self, slots: Integers, prioritise: Prioritiser) -> Floats:
        scores = prioritise(self.link_features(slots))
        self.ranking.set_scores(slots, scores)
        return scores

    def scored(self, slots: Integers) -> list[tuple[int, float]]:
        """Return their ids and scores."""
        return list(zip(self.ids[slots].tolist(), self.ranking.scores[slots].tolist(), strict=True))


class ColdLinks:
    """Keeps in `hosts` a bound on each host's best, and keeps count of those above the floors that are asked about."""

    def __init__(self, db: sqlite3.Connection, hosts: Hosts) -> None:
        self._db = db
        self._hosts = hosts
        self._above: dict[float, int] = dict(db.execute("SELECT floor, above FROM floors"))
        self._cursor = -1

    @property
    def count(self) -> int:
        return self._above[-inf]

    def above(self, floor: float) -> int:
        if floor not in self._above:
            if len(self._above) > COUNTED_FLOORS:
                del self._above[next(known for known in self._above if known > -inf)]
            self._above[floor] = self._db.execute("SELECT count(*) FROM cold WHERE score > ?", (floor,)).fetchone()[0]
        return self._above[floor]

    def add(self, rows: Sequence[QueuedLink]) -> None:
        self._db.executemany("INSERT INTO cold VALUES (?, ?, ?)", sorted(rows))
        best = {host: score for _, host, score in sorted(rows, key=lambda row: row[2])}
        self._bound({host: score for host, score in best.items() if score > self._hosts.best_cold(host)})
        self._count(np.array([score for *_, score in rows]), 1)

    def remove(self, rows: Sequence[QueuedLink]) -> None:
        self._db.execute(f"DELETE FROM cold WHERE id {AMONG}", listed(link for link, *_ in rows))
        self._count(np.array([score for *_, score in rows]), -1)

    def best_of(self, host: str, count: int) -> list[QueuedLink]:
        """Return a host's best links, which must be removed next."""
        query = "SELECT id, host, score FROM cold WHERE host = ? ORDER BY score DESC LIMIT ?"
        rows = self._db.execute(query, (host, count + 1)).fetchall()
        self._bound({host: rows[count][2] if len(rows) > count else -inf})
        return rows[:count]

    def in_turn(self, count: int) -> list[QueuedLink]:
        """Return the next links of an endless round through all."""
        query = "SELECT id, host, score FROM cold WHERE id > ? ORDER BY id LIMIT ?"
        count = min(count, self.count)
        rows = self._db.execute(query, (self._cursor, count)).fetchall()
        rows += self._db.execute(query, (-1, count - len(rows))).fetchall()
        self._cursor = rows[-1][0] if rows else -1
        return rows

    def _bound(self, best: dict[str, float]) -> None:
        for host, score in best.items():
            self._hosts.set_best_cold(host, score)
        self._db.executemany(
            "INSERT INTO hosts VALUES (?1, ?2, ?3, 0, ?4) ON CONFLICT DO UPDATE SET best_cold = ?4",
            [(*owners_of(host), score) for host, score in best.items()],
        )

    def _count(self, scores: Floats, sign: int) -> None:
        for floor in self._above:
            self._above[floor] += sign * int(np.count_nonzero(scores > floor))
        self._db.execute("DELETE FROM floors")
        self._db.executemany("INSERT INTO floors VALUES (?, ?)", self._above.items())
