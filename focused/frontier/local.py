"""The store of a crawl on one machine: SQLite for the record, memory for the order."""

import json
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from focused.arrays import Floats, Integers, Records
from focused.extraction.document import Link
from focused.extraction.urls import host_of
from focused.frontier.archive import ENTRY_COLUMNS, Archive, facts_of
from focused.frontier.contract import (
    GIVEN_UP,
    RELEVANT,
    Ending,
    Entry,
    Outcome,
    Page,
    Rule,
    Scorer,
    Status,
    Store,
    Wait,
)
from focused.frontier.evidence import EVIDENCE, as_rows, merge, pick
from focused.frontier.ranking import Ranking, with_room
from focused.limits import MAX_WAITING_LINKS

SHED_SHARE = 0.05
LASTING_PAUSE = 2.0  # seconds; a restart takes longer than any shorter one


class LocalStore(Archive):
    """A `Store`. Leases live in memory only, so after a crash their links are simply waiting.

    Offers are committed with the next outcome: a page and its links are stored together or not at all.
    """

    shared = False

    def __init__(
        self, folder: Path | None, *, capacity: int = MAX_WAITING_LINKS, clock: Callable[[], float] = time.time
    ) -> None:
        super().__init__(folder, create=True)
        self._capacity = capacity
        self._clock = clock
        self._ids: dict[str, int] = {}
        self._free: list[int] = []
        self._size = 0
        # Zeroed memory is not resident until it is written, and growing by copying would double the peak.
        self._rows = np.zeros((min(capacity, MAX_WAITING_LINKS) * 3 // 2, EVIDENCE.itemsize), np.uint8)
        self._ranking = Ranking()
        self._leased: dict[str, int] = {}
        self._counters = Counter(super().counters())
        self._load()

    def _load(self) -> None:
        cursor = self._db.execute("SELECT id, url, evidence, score, ending IS NULL FROM links ORDER BY id")
        while rows := cursor.fetchmany(10_000):
            self._size = rows[-1][0] + 1
            self._ids.update((row[1], row[0]) for row in rows)
            self._rows = with_room(self._rows, self._size)
            if waiting := [row for row in rows if row[4]]:
                ids, urls, evidence, scores, _ = zip(*waiting, strict=True)
                self._rows[list(ids)] = np.frombuffer(b"".join(evidence), np.uint8).reshape(len(ids), -1)
                self._enqueue(ids, urls, np.array(scores))
        self._free = np.setdiff1d(np.arange(self._size), np.fromiter(self._ids.values(), np.intp)).tolist()
        for (url,) in self._db.execute("SELECT url FROM pages WHERE status != ?", (Status.REPLACED,)):
            self._ranking.host(host_of(url))["pages"] += 1
        for host, until in self._db.execute("SELECT host, until FROM pauses WHERE until > ?", (self._clock(),)):
            self._ranking.host(host)["ready_at"] = until

    def offer(self, links: Sequence[Link], parent_url: str | None, evidence: Records, scorer: Scorer) -> int:
        ids = np.array([self._ids.get(link.url, -1) for link in links], np.intp)
        new, known = np.flatnonzero(ids < 0), np.flatnonzero(ids >= 0)
        known = known[self._ranking.is_waiting(ids[known])]
        if not len(new) + len(known):
            return 0
        fresh = [links[index] for index in new.tolist()]
        ids[new] = [self._take_id(link.url) for link in fresh]
        self._rows = with_room(self._rows, self._size)
        self._rows[ids[new]] = as_rows(evidence)[new]
        if len(known):
            merged = self._evidence(ids[known])
            merge(merged, pick(evidence, known))
            self._rows[ids[known]] = as_rows(merged)
        self._ranking.add(ids[new].tolist(), [host_of(link.url) for link in fresh])
        changed = ids[np.concatenate([new, known])]
        scores = self._score(changed, scorer)
        rows = list(zip(map(bytes, self._rows[changed]), scores.tolist(), changed.tolist(), strict=True))
        self._db.executemany(
            "INSERT INTO links (evidence, score, id, url, anchor, parent_url, payload) VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(*row, link.url, link.anchor, parent_url, link.payload) for row, link in zip(rows, fresh, strict=False)],
        )
        self._db.executemany("UPDATE links SET evidence = ?, score = ? WHERE id = ?", rows[len(new) :])
        if self._ranking.count > self._capacity:
            self._shed()
        return len(new)

    def has_ended(self, urls: Sequence[str]) -> list[bool]:
        ids = np.array([self._ids.get(url, -1) for url in urls], np.intp)
        return [] if not urls else list(map(bool, (ids >= 0) & ~self._ranking.is_waiting(ids)))

    def lease(self, rule: Rule) -> Entry | Wait:
        leased, now = len(self._leased), self._clock()
        if self._counters["pages"] + leased >= rule.max_pages or self._counters["kept"] + leased >= rule.max_kept:
            return Wait(inf)
        link = self._ranking.choose(rule, now)
        if isinstance(link, Wait):
            return link
        url, anchor, parent_url, payload, attempts = self._db.execute(
            "SELECT url, anchor, parent_url, payload, attempts FROM links WHERE id = ?", (link,)
        ).fetchone()
        self._ranking.remove(link)
        self._leased[url] = link
        host = self._ranking.host(host_of(url))
        host["leased"] += 1
        host["leased_at"] = now
        return Entry(
            url=url,
            anchor=anchor,
            parent_url=parent_url,
            payload=payload,
            evidence=self._evidence(np.array([link])),
            score=float(self._ranking.scores[link]),
            attempts=attempts,
        )

    def complete(self, lease: Entry, outcome: Outcome) -> int | None:
        if lease.url not in self._leased:
            return None
        link = self._end_lease(lease, outcome.pause)
        lesson_id: int | None = 0
        changes = Counter(outcome.marks)
        changes["failed"] += outcome.ending == Ending.FAILED
        with self._db:
            self._db.execute(
                "UPDATE links SET ending = ?, detail = ?, score = ? WHERE id = ?",
                (outcome.ending, outcome.detail, lease.score, link),
            )
            if outcome.supersedes:
                earlier, status = outcome.supersedes
                changes["kept"] -= self.page(earlier).is_kept
                self._db.execute("UPDATE pages SET status = ? WHERE id = ?", (status, earlier))
            if outcome.lesson is not None:
                lesson_id = self._db.execute("INSERT INTO lessons (lesson) VALUES (?)", (outcome.lesson,)).lastrowid
                if outcome.page and lesson_id:
                    self._insert_page(lesson_id, outcome.page)
                    self._ranking.host(host_of(lease.url))["pages"] += not outcome.supersedes
                    changes.update(pages=1, kept=int(outcome.page.is_kept))
            self._count(changes)
        self._counters.update(changes)
        return lesson_id

    def release(self, lease: Entry, pause: float = 0.0, *, attempted: bool = False) -> None:
        if lease.url in self._leased:
            link = self._end_lease(lease, pause)
            self._enqueue([link], [lease.url], np.array([lease.score]))
            with self._db:
                self._db.execute("UPDATE links SET attempts = attempts + ? WHERE id = ?", (attempted, link))

    def pause(self, host: str, seconds: float) -> None:
        clock, until = self._ranking.host(host), self._clock() + seconds
        clock["ready_at"] = max(clock["ready_at"], until)
        if seconds > LASTING_PAUSE and seconds != GIVEN_UP:
            self._db.execute("INSERT OR REPLACE INTO pauses VALUES (?, ?)", (host, until))

    def reopen(self, urls: Sequence[str], forced: Sequence[float], scorer: Scorer) -> None:
        for url, priority in zip(urls, forced, strict=True):
            if entry := next(self.entries("id = ? AND ending IS NOT NULL", self._ids.get(url)), None):
                entry.evidence["forced"] = priority
                link, scores = self._ids[url], scorer(entry.evidence)
                self._rows[link] = as_rows(entry.evidence)[0]
                self._enqueue([link], [url], scores)
                self._db.execute(
                    "UPDATE links SET ending = NULL, detail = '', attempts = 0, evidence = ?, score = ? WHERE id = ?",
                    (entry.evidence.tobytes(), float(scores[0]), link),
                )

    def rescore(self, scorer: Scorer, count: int) -> None:
        due = self._ranking.due(count)
        for start in range(0, len(due), 10_000):
            self._score(due[start : start + 10_000], scorer)

    def waiting(self, floor: float = -inf) -> int:
        if floor == -inf:
            return self._ranking.count
        return int(np.count_nonzero(self._ranking.scores[self._ranking.all()] > floor))

    def waiting_entries(self) -> list[tuple[str, bytes]]:
        """Return the URL and evidence of every waiting link, best first."""
        rows = self._db.execute("SELECT id, url, evidence FROM links WHERE ending IS NULL").fetchall()
        return [(url, evidence) for _, url, evidence in sorted(rows, key=lambda row: -self._ranking.scores[row[0]])]

    def counters(self) -> dict[str, int]:
        return Counter({**self._counters, "leased": len(self._leased)})

    def revise(self, relevance: Mapping[int, float]) -> None:
        with self._db:
            self._db.executemany("UPDATE pages SET relevance = ?2 WHERE id = ?1", relevance.items())
            query = "SELECT count(*) FROM pages WHERE status = ? AND relevance >= ?"
            change = self._db.execute(query, (Status.PAGE, RELEVANT)).fetchone()[0] - self._counters["kept"]
            self._count({"kept": change})
        self._counters["kept"] += change

    def remember(self, name: str, value: Any, *, replace: bool = True) -> Any:
        with self._db:
            conflict = "REPLACE" if replace else "IGNORE"
            self._db.execute(f"INSERT OR {conflict} INTO memory VALUES (?, ?)", (name, json.dumps(value)))
        return self.recall(name)

    def checkpoint(self) -> None:
        """Write the waiting links' current scores. Rescoring does not, since they can be worked out again."""
        self._db.rollback()  # offers whose page was never recorded
        waiting = self._ranking.all()
        with self._db:
            for part in np.array_split(waiting, len(waiting) // 50_000 + 1):
                rows = zip(self._ranking.scores[part].tolist(), part.tolist(), strict=True)
                self._db.executemany("UPDATE links SET score = ? WHERE id = ?", rows)

    def copy_from(self, other: Store) -> None:
        """Fill an empty file with another store's links, pages and counters. Open it anew to crawl on."""
        with self._db:
            self._db.executemany(
                f"INSERT INTO links ({ENTRY_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (
                        e.url,
                        e.anchor,
                        e.parent_url,
                        e.payload,
                        e.evidence.tobytes(),
                        e.score,
                        e.attempts,
                        e.ending,
                        e.detail,
                    )
                    for e in other.entries()
                ),
            )
            counters = other.counters() | {"leased": 0, "pages": 0, "kept": 0}
            for page in other.pages():  # before the lessons, so that none lacks its lesson while workers still run
                self._insert_page(page.id, page)
                counters["pages"] += 1
            self._db.executemany("INSERT INTO lessons VALUES (?, ?)", other.lessons())
            self._count(counters)

    def _insert_page(self, page_id: int, page: Page) -> None:
        row = (page_id, page.url, page.status, page.relevance, facts_of(page))
        self._db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?)", row)
        contents = (page_id, page.text, json.dumps(dict(page.headers)), page.body)
        self._db.execute("INSERT INTO contents VALUES (?, ?, ?, ?)", contents)

    def _count(self, changes: Mapping[str, int]) -> None:
        self._db.executemany(
            "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = value + ?2",
            [change for change in changes.items() if change[1]],
        )

    def _take_id(self, url: str) -> int:
        self._ids[url] = link = self._free.pop() if self._free else self._size
        self._size = max(self._size, link + 1)
        return link

    def _evidence(self, ids: Integers) -> Records:
        return self._rows.take(ids, axis=0).view(EVIDENCE).ravel()

    def _score(self, ids: Integers, scorer: Scorer) -> Floats:
        scores = scorer(self._evidence(ids))
        self._ranking.set_scores(ids, scores)
        return scores

    def _enqueue(self, ids: Sequence[int], urls: Sequence[str], scores: Floats) -> None:
        self._ranking.add(ids, [host_of(url) for url in urls])
        self._ranking.set_scores(np.array(ids), scores)

    def _end_lease(self, lease: Entry, pause: float) -> int:
        host = host_of(lease.url)
        self._ranking.host(host)["leased"] -= 1
        self.pause(host, pause)
        return self._leased.pop(lease.url)

    def _shed(self) -> None:
        worst = self._ranking.remove_worst(self._ranking.count - int(self._capacity * (1 - SHED_SHARE)) or 1).tolist()
        for link in worst:
            del self._ids[self._db.execute("DELETE FROM links WHERE id = ? RETURNING url", (link,)).fetchall()[0][0]]
        self._free += worst
        self._count({"shed": len(worst)})
        self._counters["shed"] += len(worst)
