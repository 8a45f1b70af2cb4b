"""The frontier of a crawl on one machine: SQLite for the links, memory for the best of them."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from math import inf

import numpy as np

from focused.base.arrays import Integers, Records
from focused.extraction.document import Link
from focused.extraction.urls import host_of
from focused.frontier.base import Ending, Entry, Prioritiser, Rule, Wait
from focused.frontier.ranking import Cold
from focused.links.records import as_rows, merge, pick
from focused.store.formats import Count, Layout
from focused.store.schema import owners_of
from focused.store.sqlite.database import AMONG, Counts, listed
from focused.store.sqlite.links import ColdLinks, HotLinks, QueuedLink, StoredLinks

SHED_SHARE = 0.05
SHED_AT_ONCE = 1_000  # cold links, unless more must go
FROZEN_SHARE = 0.2  # of the hot links go cold when there are too many
THAWED_LINKS = 64  # of one host
THAWS = 4  # for one lease
COLD_SHARE = 0.125  # as many cold links as this share of a rescoring are scored again besides
CHANGE = 0.05  # the least for which a cold link's score is written again
REMEMBERED_ENDED = 200_000
AT_ONCE = 10_000
SAVE_SECONDS = 2.0  # what further parents say of a waiting link is written this often; each write touches a disk page
LASTING_PAUSE = 2.0  # seconds; a restart takes longer than any shorter one


class SqliteFrontier(StoredLinks):
    """A `Frontier`. Leases live in memory only, so after a crash their links are simply waiting.

    Offers are committed with the next outcome: a page and its links are stored together or not at all.
    A cold link thaws, and is scored again, when it gets a new parent or the scheduling rule comes to it.
    """

    def __init__(self, db: sqlite3.Connection, layout: Layout, counts: Counts, capacity: int, most_hot: int) -> None:
        super().__init__(db, layout)
        self._counts = counts
        self._capacity = capacity
        self._most_hot = most_hot
        self._hot = HotLinks()
        self._ranking = self._hot.ranking
        self._cold = ColdLinks(db, self._ranking.hosts)
        self._prioritise: Prioritiser | None = None  # the latest
        self._leased: set[str] = set()
        self._ended: set[str] = set()  # some, to save looking them up
        self._unsaved: set[int] = set()
        self._save_at = 0.0
        self._next_id: int = db.execute("SELECT coalesce(max(id), -1) + 1 FROM links").fetchone()[0]
        self._pageless = self.last_pageless()
        self._ranking.hosts.restore(db.execute("SELECT * FROM hosts").fetchall())
        self._load(db.execute("SELECT id, url, evidence, hot.score FROM hot JOIN links USING (id)").fetchall())
        for host, until in db.execute("SELECT host, until FROM pauses WHERE until > ?", (time.time(),)):
            self._ranking.hosts.pause(host, until)

    def offer(
        self, links: Sequence[Link], parent_url: str | None, link_features: Records, prioritise: Prioritiser
    ) -> None:
        hot, self._prioritise = self._hot, prioritise
        self._look_up([link.url for link in links if link.url not in hot.slots and link.url not in self._ended])
        slots = np.array([hot.slots.get(link.url, -1) for link in links], np.intp)
        new = [index for index in np.flatnonzero(slots < 0).tolist() if links[index].url not in self._ended]
        known = np.flatnonzero(slots >= 0)
        known = known[self._ranking.is_waiting(slots[known])]
        if not len(new) + len(known):
            return
        fresh, ids = [links[index] for index in new], range(self._next_id, self._next_id + len(new))
        self._next_id += len(new)
        added = hot.add(ids, [link.url for link in fresh], pick(link_features, new))
        if len(known):
            merged = hot.link_features(slots[known])
            merge(merged, pick(link_features, known))
            hot.rows[slots[known]] = as_rows(merged)
        scores = hot.score(np.concatenate([added, slots[known]]), prioritise).tolist()
        rows = zip(map(bytes, hot.rows[added]), scores, ids, fresh, strict=False)
        self._db.executemany(
            "INSERT INTO links (evidence, score, id, url, address, anchor, parent_url, payload)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(*row, link.url, link.address, link.anchor, parent_url, link.payload) for *row, link in rows],
        )
        self._db.executemany("INSERT INTO hot VALUES (?, ?)", zip(ids, scores, strict=False))
        self._unsaved.update(slots[known].tolist())
        if parent_url is None or time.monotonic() > self._save_at:  # a seed's precedence must not be lost
            self._save_evidence()
        if self.waiting() > self._capacity:
            self._shed()
        self._cool()

    def lease(self, rule: Rule) -> Entry | Wait:
        counts, leased, now = self._counts, len(self._leased), time.time()
        if counts[Count.PAGES] + leased >= rule.max_pages or counts[Count.KEPT] + leased >= rule.max_kept:
            return Wait(inf)
        for thaws in range(THAWS + 1):
            choice = self._ranking.choose(rule, now, with_cold=thaws < THAWS and self._cold.count > 0)
            if not isinstance(choice, Cold):
                break
            with self._step():
                self._thaw(self._cold.best_of(choice.host, THAWED_LINKS))
        if not isinstance(choice, int):
            return choice if isinstance(choice, Wait) and thaws < THAWS else Wait(0.0)
        lease = self._lease(choice)
        self._ranking.hosts.begin(lease.url, now, rule.site_delay)
        return lease

    def claim(self, url: str) -> Entry | None:
        if url not in self._hot.slots:
            with self._step():
                self._look_up([url])
        return self._lease(self._hot.slots[url]) if url in self._hot.slots and url not in self._leased else None

    def score_at(self, rank: int) -> float:
        return self._ranking.score_at(rank)

    def vacate(self, lease: Entry) -> None:
        self._ranking.hosts.vacate(lease.url, time.time())

    def release(self, lease: Entry, pause: float = 0.0, *, attempted: bool = False) -> None:
        if lease.url in self._leased:
            slot = self._end_lease(lease, pause)
            self._ranking.add([slot], [host_of(lease.url)])
            self._ranking.set_scores(np.array([slot]), np.array([lease.score]))
            with self._db:
                link = int(self._hot.ids[slot])
                self._db.execute("UPDATE links SET attempts = attempts + ? WHERE id = ?", (attempted, link))

    def end(self, lease: Entry, ending: Ending, detail: str, pause: float, *, is_new_page: bool) -> bool:
        """Do the frontier's part of `Record.complete`, within its transaction. False if there is no such lease."""
        if lease.url not in self._leased:
            return False
        slot = self._end_lease(lease, pause)
        link = int(self._hot.ids[slot])
        if ending != Ending.FETCHED:
            self._pageless += 1
        pageless = None if ending == Ending.FETCHED else self._pageless
        self._db.execute(
            "UPDATE links SET ending = ?, detail = ?, score = ?, evidence = ?, pageless = ? WHERE id = ?",
            (ending, detail, lease.score, lease.link_features.tobytes(), pageless, link),
        )
        self._db.execute("DELETE FROM hot WHERE id = ?", (link,))
        self._hot.forget([slot])
        self._unsaved.discard(slot)
        if len(self._ended) > REMEMBERED_ENDED:
            self._ended.clear()
        self._ended.add(lease.url)
        if is_new_page:
            self._ranking.hosts.count(lease.url, 1)
            query = "INSERT INTO hosts (name, site, operator, pages) VALUES (?, ?, ?, 1)"
            self._db.execute(f"{query} ON CONFLICT DO UPDATE SET pages = pages + 1", owners_of(host_of(lease.url)))
        return True

    def pause(self, host: str, seconds: float, *, lasting: bool = True) -> None:
        until = time.time() + seconds
        self._ranking.hosts.pause(host, until)
        if lasting and seconds > LASTING_PAUSE:
            self._db.execute("INSERT OR REPLACE INTO pauses VALUES (?, ?)", (host, until))

    def reopen(self, urls: Sequence[str], forced: Sequence[float], prioritise: Prioritiser) -> None:
        for url, priority in zip(urls, forced, strict=True):
            if (entry := self.find(url)) and entry.ending:
                entry.link_features["forced"] = priority
                ((link,),) = self._db.execute(
                    "UPDATE links SET ending = NULL, detail = '', attempts = 0, pageless = NULL, evidence = ?"
                    " WHERE url = ? RETURNING id",
                    (entry.link_features.tobytes(), url),
                )
                (score,) = self._hot.score(self._hot.add([link], [url], entry.link_features), prioritise)
                self._db.execute("INSERT INTO hot VALUES (?, ?)", (link, float(score)))
                self._ended.discard(url)
                self._cool()

    def rescore(self, prioritise: Prioritiser, count: int) -> None:
        due, self._prioritise = self._ranking.due(count), prioritise
        for start in range(0, len(due), AT_ONCE):
            self._hot.score(due[start : start + AT_ONCE], prioritise)
        turn = min(max(count - self._ranking.count, round(COLD_SHARE * count)), self._cold.count)
        for start in range(0, turn, AT_ONCE):
            rows = sorted(self._cold.in_turn(min(turn - start, AT_ONCE)))
            query = f"SELECT evidence FROM links WHERE id {AMONG} ORDER BY id"
            stored = b"".join(row[0] for row in self._db.execute(query, listed(link for link, *_ in rows)))
            scores = prioritise(self._layout.records_from(stored)).tolist()
            changed = [(row, score) for row, score in zip(rows, scores, strict=True) if abs(score - row[2]) > CHANGE]
            with self._step():
                self._cold.remove([row for row, _ in changed])
                self._cold.add([(link, host, score) for (link, host, _), score in changed])

    def waiting(self, floor: float = -inf) -> int:
        if floor == -inf:
            return self._ranking.count + self._cold.count
        return int(np.count_nonzero(self._ranking.scores[self._ranking.all()] > floor)) + self._cold.above(floor)

    def in_order(self) -> tuple[list[str], Records]:
        """Return the URL and link features of every hot link that waits, best first."""
        slots = self._best_first(self._ranking.all())
        return [self._hot.urls[slot] for slot in slots.tolist()], self._hot.link_features(slots)

    def save_scores(self) -> None:
        """Write the hot links' current scores. Rescoring does not, since they can be worked out again."""
        with self._db:
            self._save_evidence()
            self._db.executemany("UPDATE hot SET score = ?2 WHERE id = ?1", self._hot.scored(self._ranking.all()))

    def _best_hot(self, ceiling: float, count: int) -> list[Entry]:
        slots = self._ranking.all()
        slots = self._best_first(slots[self._ranking.scores[slots] <= ceiling])[:count]
        return [replace(next(self._select("id = ?", link)), score=score) for link, score in self._hot.scored(slots)]

    def _best_first(self, slots: Integers) -> Integers:
        return slots[np.lexsort((self._hot.ids[slots], -self._ranking.scores[slots]))]

    def _load(self, rows: Sequence[tuple[int, str, bytes, float]]) -> Integers:
        if not rows:
            return np.zeros(0, np.intp)
        ids, urls, link_features, scores = zip(*rows, strict=True)
        slots = self._hot.add(ids, urls, self._layout.records_from(b"".join(link_features)))
        self._ranking.set_scores(slots, np.array(scores))
        return slots

    def _look_up(self, urls: list[str]) -> None:
        """Thaw those that are cold, and note those that have ended."""
        if urls:
            query = f"SELECT url, id, host, cold.score FROM links LEFT JOIN cold USING (id) WHERE url {AMONG}"
            rows = self._db.execute(query, listed(urls)).fetchall()
            self._ended.update(url for url, _, host, _ in rows if host is None)
            self._thaw([row[1:] for row in rows if row[2] is not None], is_due=False)

    def _thaw(self, rows: Sequence[QueuedLink], *, is_due: bool = True) -> None:
        """If they are due to be handed out, they are scored again."""
        if rows:
            query = f"SELECT id, url, evidence, cold.score FROM cold JOIN links USING (id) WHERE id {AMONG}"
            slots = self._load(self._db.execute(query, listed(link for link, *_ in rows)).fetchall())
            if is_due and self._prioritise:
                self._hot.score(slots, self._prioritise)
            self._cold.remove(rows)
            self._db.executemany("INSERT INTO hot VALUES (?, ?)", self._hot.scored(slots))

    def _cool(self) -> None:
        if self._ranking.count > self._most_hot:
            self._cold.add(self._remove_worst(self._ranking.count - int(self._most_hot * (1 - FROZEN_SHARE))))

    def _shed(self) -> None:
        """Of cold links, the worst of a sample go, since no index has them all in order."""
        surplus = self.waiting() - self._capacity
        count = surplus + min(int(self._capacity * SHED_SHARE), SHED_AT_ONCE)
        worst = sorted(self._cold.in_turn(round(count / SHED_SHARE)), key=lambda row: row[2])[:count]
        self._cold.remove(worst)
        worst += self._remove_worst(count - len(worst))
        self._db.execute(f"DELETE FROM links WHERE id {AMONG}", listed(link for link, *_ in worst))
        self._counts.add({Count.SHED: len(worst)})

    def _remove_worst(self, count: int) -> list[QueuedLink]:
        if not count:
            return []
        self._save_evidence()
        slots = self._ranking.remove_worst(count)
        hosts = (host_of(self._hot.urls[slot]) for slot in slots.tolist())
        rows = [(link, host, score) for (link, score), host in zip(self._hot.scored(slots), hosts, strict=True)]
        self._hot.forget(slots.tolist())
        self._db.execute(f"DELETE FROM hot WHERE id {AMONG}", listed(link for link, *_ in rows))
        return rows

    def _save_evidence(self) -> None:
        slots = np.array(sorted(self._unsaved), np.intp)
        rows = zip(map(bytes, self._hot.rows[slots]), self._hot.ids[slots].tolist(), strict=True)
        self._db.executemany("UPDATE links SET evidence = ? WHERE id = ?", rows)
        self._db.executemany("UPDATE hot SET score = ?2 WHERE id = ?1", self._hot.scored(slots))
        self._unsaved.clear()
        self._save_at = time.monotonic() + SAVE_SECONDS

    def _lease(self, slot: int) -> Entry:
        url = self._hot.urls[slot]
        address, anchor, parent_url, payload, attempts = self._db.execute(
            "SELECT address, anchor, parent_url, payload, attempts FROM links WHERE id = ?", (int(self._hot.ids[slot]),)
        ).fetchone()
        self._ranking.remove(slot)
        self._leased.add(url)
        self._counts[Count.LEASED] += 1
        self._ranking.hosts.count(url, 1)
        return Entry(
            url=url,
            address=address,
            anchor=anchor,
            parent_url=parent_url,
            payload=payload,
            link_features=self._hot.link_features(np.array([slot])),
            score=float(self._ranking.scores[slot]),
            attempts=attempts,
        )

    def _end_lease(self, lease: Entry, pause: float) -> int:
        self._ranking.hosts.vacate(lease.url, time.time(), pause)
        self._ranking.hosts.count(lease.url, -1)
        self.pause(host_of(lease.url), pause)
        self._counts[Count.LEASED] -= 1
        self._leased.remove(lease.url)
        return self._hot.slots[lease.url]

    @contextmanager
    def _step(self) -> Iterator[None]:
        """Commit what is done within, unless it has joined offers that wait for their page."""
        with nullcontext() if self._db.in_transaction else self._db:
            yield
