"""The store of a crawl that many workers share, in Redis. It holds JSON and plain arrays; nothing is pickled."""

import json
import secrets
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from math import inf
from typing import Any

from focused.arrays import Records
from focused.errors import FocusedError
from focused.extraction.document import Link
from focused.frontier.archive import check_version, facts_of, page_from
from focused.frontier.compression import pack, unpack
from focused.frontier.connection import Connection
from focused.frontier.contract import FORMAT_VERSION, Ending, Entry, Outcome, Page, Rule, Scorer, Wait
from focused.frontier.evidence import EVIDENCE, as_rows, from_bytes, merge, pick
from focused.limits import MAX_WAITING_LINKS

LEASE_SECONDS = 8.0  # a living worker renews its leases four times as often
BATCH = 1_000
RESCORED_SHARE = 0.25  # of what a lone crawler would rescore, since each link travels to the worker and back

_SIZE = EVIDENCE.itemsize


class SharedStore:
    """A `Store`. A link's record is its evidence followed by JSON.

    Evidence is merged by the worker, so when two offer a link in the same instant, one parent's say is lost.
    """

    shared = True

    def __init__(
        self,
        url: str,
        topic: str,
        *,
        capacity: int = MAX_WAITING_LINKS,
        lease_seconds: float = LEASE_SECONDS,
        create: bool = True,
    ) -> None:
        self.connection = self._redis = Connection(url, f"focused:{topic.casefold()}:")
        self._capacity = capacity
        self._lease_seconds = lease_seconds
        self._worker = secrets.token_hex(8)
        self._tokens: dict[str, str] = {}
        self._cursor = 0
        version = self.remember("format", FORMAT_VERSION, replace=False) if create else self.recall("format")
        if version is None:
            raise FocusedError(f"{self._redis.where} holds no crawl for {topic!r}: check the topic and the database.")
        check_version(version, self._redis.where)
        self._redis.run("readmit")
        self._closed = threading.Event()
        threading.Thread(target=self._renew, daemon=True).start()

    def offer(self, links: Sequence[Link], parent_url: str | None, evidence: Records, scorer: Scorer) -> int:
        spans = (slice(start, start + BATCH) for start in range(0, len(links), BATCH))
        return sum(self._offer(links[span], parent_url, pick(evidence, span), scorer) for span in spans)

    def _offer(self, links: Sequence[Link], parent_url: str | None, evidence: Records, scorer: Scorer) -> int:
        urls = [link.url for link in links]
        records = self._redis.ask("hmget", "links", urls)
        if known := [index for index, record in enumerate(records) if record]:
            merged = from_bytes(b"".join(records[index][:_SIZE] for index in known))
            merge(merged, pick(evidence, known))
            as_rows(evidence)[known] = as_rows(merged)
        records = [
            bytes(row) + (record[_SIZE:] if record else json.dumps([link.anchor, parent_url, link.payload]).encode())
            for row, record, link in zip(as_rows(evidence), records, links, strict=True)
        ]
        triples = zip(urls, records, scorer(evidence).tolist(), strict=True)
        return int(self._redis.run("offer", self._capacity, *chain.from_iterable(triples)))

    def has_ended(self, urls: Sequence[str]) -> list[bool]:
        return [False] * len(urls)  # asking would cost more than it saves

    def lease(self, rule: Rule) -> Entry | Wait:
        token = secrets.token_hex(8)
        limits = (
            rule.floor,
            rule.margin,
            rule.patience,
            rule.per_host,
            rule.max_pages,
            rule.max_kept,
            rule.max_per_host,
        )
        reply = self._redis.run("lease", token, self._lease_seconds, *limits)
        if len(reply) == 1:
            return Wait(float(reply[0]))
        url, score, record, attempts = reply
        return _entry(url, record, score=float(score), attempts=attempts, token=self._hold(url.decode(), token))

    def complete(self, lease: Entry, outcome: Outcome) -> int | None:
        page: tuple[Any, ...] = ("", "", "")
        if made := outcome.page:
            header = json.dumps([made.text, dict(made.headers)]).encode()
            contents = len(packed := pack(header)).to_bytes(4, "little") + packed + made.body
            page = (f"{made.status} {made.relevance!r}", f"{made.url} {facts_of(made)}", contents)
        ending = json.dumps([outcome.ending, outcome.detail, lease.score])
        earlier, status = outcome.supersedes or ("", "")
        marks = [*outcome.marks, *["failed"] * (outcome.ending == Ending.FAILED)]
        arguments = (outcome.pause, ending, outcome.lesson or "", *page, earlier, str(status), *marks)
        lesson_id: int = self._end(lease, "complete", *arguments)
        return None if lesson_id < 0 else lesson_id

    def release(self, lease: Entry, pause: float = 0.0, *, attempted: bool = False) -> None:
        self._end(lease, "release", pause, int(attempted))

    def pause(self, host: str, seconds: float) -> None:
        self._redis.run("pause", host, seconds)

    def reopen(self, urls: Sequence[str], forced: Sequence[float], scorer: Scorer) -> None:
        for url, priority in zip(urls, forced, strict=True):
            if record := self._redis.ask("hget", "links", url):
                evidence = from_bytes(record[:_SIZE])
                evidence["forced"] = priority
                self._redis.run("reopen", url, evidence.tobytes() + record[_SIZE:], float(scorer(evidence)[0]))

    def rescore(self, scorer: Scorer, count: int) -> None:
        each = max(1, int(count * RESCORED_SHARE / 2))
        self._cursor, in_turn = self._redis.ask("zscan", "waiting", self._cursor, count=each)
        urls = list(
            dict.fromkeys([*self._redis.ask("zrevrange", "waiting", 0, each - 1), *(url for url, _ in in_turn)])
        )
        for start in range(0, len(urls), BATCH):
            batch = urls[start : start + BATCH]
            if records := {u: r for u, r in zip(batch, self._redis.ask("hmget", "links", batch), strict=True) if r}:
                scores = scorer(from_bytes(b"".join(record[:_SIZE] for record in records.values())))
                self._redis.run("rescore", *chain.from_iterable(zip(records, scores.tolist(), strict=True)))

    def waiting(self, floor: float = -inf) -> int:
        return int(self._redis.ask("zcount", "waiting", f"({floor}", "+inf"))

    def counters(self) -> dict[str, int]:
        reply = self._redis.run("counters")
        return Counter({name.decode(): int(count) for name, count in zip(reply[::2], reply[1::2], strict=True)})

    def lessons(self, after: int = 0) -> Iterator[tuple[int, bytes]]:
        while True:
            batch = self._redis.ask("lrange", "lessons", after, after + BATCH - 1)
            yield from enumerate(batch, after + 1)
            if len(batch) < BATCH:
                return
            after += BATCH

    def pages(self, *, whole: bool = True) -> Iterator[Page]:
        last, step = self._redis.ask("llen", "lessons"), 50 if whole else BATCH
        for first in range(1, last + 1, step):
            yield from self._pages(list(range(first, min(first + step, last + 1))), whole=whole)

    def page(self, page_id: int) -> Page:
        return next(self._pages([page_id], whole=True))

    def entries(self) -> Iterator[Entry]:
        cursor = None
        while cursor != 0:
            cursor, records = self._redis.ask("hscan", "links", cursor or 0, count=BATCH)
            if urls := list(records):
                endings, scores = self._redis.ask("hmget", "ended", urls), self._redis.ask("zmscore", "waiting", urls)
                for url, ended, score in zip(urls, endings, scores, strict=True):
                    ending, detail, score = json.loads(ended.split(b" ", 2)[2]) if ended else (None, "", score or 0.0)
                    yield _entry(url, records[url], score=score, ending=ending and Ending(ending), detail=detail)

    def revise(self, relevance: Mapping[int, float]) -> None:
        flat = list(chain.from_iterable(relevance.items()))
        for start in range(0, len(flat), 2 * BATCH):
            self._redis.run("revise", *flat[start : start + 2 * BATCH])

    def recall(self, name: str) -> Any:
        return json.loads(self._redis.ask("hget", "memory", name) or "null")

    def remember(self, name: str, value: Any, *, replace: bool = True) -> Any:
        self._redis.ask("hset" if replace else "hsetnx", "memory", name, json.dumps(value))
        return self.recall(name)

    def memories(self) -> dict[str, Any]:
        return {name.decode(): json.loads(value) for name, value in self._redis.ask("hgetall", "memory").items()}

    def publish(self, page_id: int, list_key: str, item: bytes) -> bool:
        """Push an item onto a list, once among all workers. Return whether this worker is the one."""
        return bool(self._redis.run("publish", page_id, self._worker, list_key, item))

    def checkpoint(self) -> None:
        """Everything is stored as it happens."""

    def close(self) -> None:
        self._closed.set()
        self._redis.close()

    def _hold(self, url: str, token: str) -> str:
        self._tokens[url] = token
        return token

    def _end(self, lease: Entry, operation: str, *arguments: Any) -> Any:
        reply = self._redis.run(operation, lease.url, lease.token, *arguments)
        if self._tokens.get(lease.url) == lease.token:
            del self._tokens[lease.url]
        return reply

    def _renew(self) -> None:
        """In a thread of its own, so that a worker busy with a huge page is not taken for dead."""
        while not self._closed.wait(self._lease_seconds / 4):
            if held := self._tokens.copy():
                with suppress(FocusedError):  # the crawl's own next call reports it
                    self._redis.run("renew", self._lease_seconds, *chain.from_iterable(held.items()))

    def _pages(self, ids: list[int], *, whole: bool) -> Iterator[Page]:
        columns = [self._redis.ask("hmget", name, ids) for name in ("verdicts", "facts", "contents")[: 2 + whole]]
        for page_id, verdict, facts, *contents in zip(ids, *columns, strict=True):
            if verdict:
                (status, relevance), (url, rest) = verdict.decode().split(), facts.decode().split(" ", 1)
                yield page_from(
                    page_id, url, status, float(relevance), rest, *chain.from_iterable(map(_contents, contents))
                )


def _entry(url: bytes, record: bytes, **state: Any) -> Entry:
    anchor, parent_url, payload = json.loads(record[_SIZE:])
    evidence = from_bytes(record[:_SIZE])
    return Entry(url=url.decode(), anchor=anchor, parent_url=parent_url, payload=payload, evidence=evidence, **state)


def _contents(stored: bytes) -> tuple[Any, ...]:
    """Return text, headers and body, as the columns of a crawl's file have them."""
    end = 4 + int.from_bytes(stored[:4], "little")
    text, headers = json.loads(unpack(stored[4:end]))
    return text, json.dumps(headers), stored[end:]
