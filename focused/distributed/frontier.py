"""The frontier of a shared crawl."""

import json
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from math import inf
from typing import Any

from focused.base.arrays import Records
from focused.base.errors import FocusedError
from focused.base.limits import SITE_SLOTS, WIKIMEDIA_SLOTS
from focused.distributed.connection import BATCH, Connection
from focused.extraction.document import Link
from focused.extraction.urls import WIKIMEDIA, host_of, operator_of, site_of
from focused.frontier.base import Ending, Entry, Prioritiser, Rule, Wait
from focused.links.records import as_rows, merge, pick
from focused.store.formats import Layout

REMEMBERED_HOSTS = 20_000
RESCORED_SHARE = 0.25  # of what a lone crawler would rescore, since each link travels to the worker and back


class RedisFrontier:
    """A `Frontier`. A link's record is its link features followed by JSON.

    Link features are merged by the worker, so when two offer a link in the same instant, one parent's say is lost.
    """

    def __init__(self, redis: Connection, layout: Layout, capacity: int, lease_seconds: float) -> None:
        self._redis = redis
        self._layout = layout
        self._size = layout.record_type.itemsize
        self._capacity = capacity
        self._lease_seconds = lease_seconds
        self._tokens: dict[str, str] = {}
        self._announced: set[str] = set()
        self._cursor = 0
        self._closed = threading.Event()
        threading.Thread(target=self._renew, daemon=True).start()

    def offer(
        self, links: Sequence[Link], parent_url: str | None, link_features: Records, prioritise: Prioritiser
    ) -> None:
        for start in range(0, len(links), BATCH):
            span = slice(start, start + BATCH)
            self._offer(links[span], parent_url, pick(link_features, span), prioritise)

    def _offer(
        self, links: Sequence[Link], parent_url: str | None, link_features: Records, prioritise: Prioritiser
    ) -> None:
        urls = [link.url for link in links]
        self.announce(map(host_of, urls))
        records = self._redis.ask("hmget", "links", urls)
        if known := [index for index, record in enumerate(records) if record]:
            merged = self.records_in([records[index] for index in known])
            merge(merged, pick(link_features, known))
            as_rows(link_features)[known] = as_rows(merged)
        facts = (
            record[self._size :] if record else _facts(link, parent_url)
            for record, link in zip(records, links, strict=True)
        )
        records = [bytes(row) + own for row, own in zip(as_rows(link_features), facts, strict=True)]
        triples = zip(urls, records, prioritise(link_features).tolist(), strict=True)
        self._redis.run("offer", self._capacity, *chain.from_iterable(triples))

    def lease(self, rule: Rule) -> Entry | Wait:
        token = secrets.token_hex(8)
        limits = json.dumps({name: str(float(value)) for name, value in asdict(rule).items()})
        response = self._redis.run("lease", token, self._lease_seconds, limits)
        return Wait(float(response[0])) if len(response) == 1 else self._held(token, *response)

    def claim(self, url: str) -> Entry | None:
        token = secrets.token_hex(8)
        response = self._redis.run("claim", token, self._lease_seconds, url)
        return self._held(token, *response) if response else None

    def score_at(self, rank: int) -> float:
        found = self._redis.ask("zrevrange", "waiting", rank - 1, rank - 1, withscores=True)
        return float(found[0][1]) if found else -inf

    def announce(self, hosts: Iterable[str]) -> None:
        """Tell Redis whose these hosts are, since it has no list of public suffixes."""
        if new := set(hosts) - self._announced:
            self._redis.ask("hset", "owners", mapping={host: _owners(host) for host in new})
            self._announced = new if len(self._announced) > REMEMBERED_HOSTS else self._announced | new

    def _held(self, token: str, url: bytes, score: bytes, record: bytes, attempts: int) -> Entry:
        self._tokens[url.decode()] = token
        return self._entry(url, record, score=float(score), attempts=attempts, token=token)

    def vacate(self, lease: Entry) -> None:
        self._redis.run("vacate", lease.url, lease.token)

    def release(self, lease: Entry, pause: float = 0.0, *, attempted: bool = False) -> None:
        self.end(lease, "release", pause, int(attempted))

    def end(self, lease: Entry, operation: str, *arguments: Any) -> Any:
        """Run an operation that ends a lease."""
        response = self._redis.run(operation, lease.url, lease.token, *arguments)
        if self._tokens.get(lease.url) == lease.token:
            del self._tokens[lease.url]
        return response

    def pause(self, host: str, seconds: float, *, lasting: bool = True) -> None:
        self._redis.run("pause" if lasting else "give_up", host, seconds)

    def reopen(self, urls: Sequence[str], forced: Sequence[float], prioritise: Prioritiser) -> None:
        for url, priority in zip(urls, forced, strict=True):
            if record := self._redis.ask("hget", "links", url):
                link_features = self.records_in([record])
                link_features["forced"] = priority
                self._redis.run(
                    "reopen", url, link_features.tobytes() + record[self._size :], float(prioritise(link_features)[0])
                )

    def rescore(self, prioritise: Prioritiser, count: int) -> None:
        each = max(1, int(count * RESCORED_SHARE / 2))
        self._cursor, in_turn = self._redis.ask("zscan", "waiting", self._cursor, count=each)
        best = self._redis.ask("zrevrange", "waiting", 0, each - 1)
        urls = list(dict.fromkeys([*best, *(url for url, _ in in_turn)]))
        for start in range(0, len(urls), BATCH):
            batch = urls[start : start + BATCH]
            if records := {u: r for u, r in zip(batch, self._redis.ask("hmget", "links", batch), strict=True) if r}:
                scores = prioritise(self.records_in(list(records.values())))
                self._redis.run("rescore", *chain.from_iterable(zip(records, scores.tolist(), strict=True)))

    def waiting(self, floor: float = -inf) -> int:
        return int(self._redis.ask("zcount", "waiting", f"({float(floor)}", "+inf"))

    def best(self, ceiling: float, count: int) -> list[Entry]:
        return self._entries(self._redis.ask("zrevrangebyscore", "waiting", float(ceiling), "-inf", 0, count))

    def find(self, url: str) -> Entry | None:
        return next(iter(self._entries([url.encode()])), None)

    def entries(self, ending: Ending | None = None) -> Iterator[Entry]:
        for records in self._redis.scan("links"):
            yield from (entry for entry in self._entries(list(records)) if ending in (None, entry.ending))

    def records_in(self, records: Sequence[bytes]) -> Records:
        return self._layout.records_from(b"".join(record[: self._size] for record in records))

    def close(self) -> None:
        self._closed.set()

    def _entries(self, urls: list[bytes]) -> list[Entry]:
        questions = (("hmget", "links"), ("hmget", "ended"), ("zmscore", "waiting")) if urls else ()
        entries = []
        for url, record, ended, score in zip(
            urls, *(self._redis.ask(*asked, urls) for asked in questions), strict=True
        ):
            if record:
                ending, detail, score = json.loads(ended.split(b" ", 2)[2]) if ended else (None, "", score or 0.0)
                entries.append(self._entry(url, record, score=score, ending=ending and Ending(ending), detail=detail))
        return entries

    def _entry(self, url: bytes, record: bytes, **state: Any) -> Entry:
        anchor, parent, payload, *address = json.loads(record[self._size :])
        state["address"] = address[0] if address else None
        link_features = self.records_in([record])
        return Entry(
            url=url.decode(), anchor=anchor, parent_url=parent, payload=payload, link_features=link_features, **state
        )

    def _renew(self) -> None:
        """In a thread of its own, so that a worker that is held up is not taken for dead."""
        while not self._closed.wait(self._lease_seconds / 4):
            if held := self._tokens.copy():
                with suppress(FocusedError):  # the crawl's own next call reports it
                    self._redis.run("renew", self._lease_seconds, *chain.from_iterable(held.items()))


def _facts(link: Link, parent_url: str | None) -> bytes:
    return json.dumps([link.anchor, parent_url, link.payload, *filter(None, [link.address])]).encode()


def _owners(host: str) -> str:
    """Return the site, the operator, its slots, and whether those count when there is no delay."""
    operator = operator_of(host)
    return f"{site_of(host)} {operator} " + (f"{WIKIMEDIA_SLOTS} 1" if operator == WIKIMEDIA else f"{SITE_SLOTS} 0")
