"""The pages, training examples and metadata of a shared crawl."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

from focused.distributed.bodies import SharedBodies
from focused.distributed.connection import BATCH, Connection
from focused.distributed.frontier import RedisFrontier
from focused.frontier.base import Entry
from focused.links.examples import TrainingExample
from focused.relevance.labels import Label, Source
from focused.store import migration
from focused.store.base import Outcome
from focused.store.formats import CURRENT, Layout, MetadataKey
from focused.store.pages import Page, RowState, Status, facts_of, page_from

READERS = 16  # of texts in a blob store
_OF_ONE_WORKER = (MetadataKey.FINALISED, MetadataKey.ROWS, MetadataKey.FEEDS)  # this metadata is kept in memory


class RedisRecord:
    """A `Record`."""

    def __init__(self, redis: Connection, layout: Layout, frontier: RedisFrontier, bodies: SharedBodies) -> None:
        self._bodies = bodies
        self._redis = redis
        self._layout = layout
        self._frontier = frontier
        self._own_metadata: dict[str, str] = {}

    def complete(self, lease: Entry, outcome: Outcome) -> int | None:
        page = outcome.page
        contents = self._bodies.contents_of(page) if page else ""
        stored = (f"{page.status} {page.relevance!r}", stored_facts(page), contents) if page else ("", "", "")
        ending = json.dumps([outcome.ending, outcome.detail, lease.score])
        example = CURRENT.bytes_of(outcome.example) if outcome.example else ""
        arguments = (outcome.pause, ending, example, *stored, *(outcome.supersedes or ("", "")), *outcome.counts)
        example_id: int = self._frontier.end(lease, "complete", *arguments)
        return None if example_id < 0 else example_id

    def counts(self) -> Counter[str]:
        response = self._redis.run("counters")
        return Counter({name.decode(): int(count) for name, count in zip(response[::2], response[1::2], strict=True)})

    def training_examples(self, after: int = 0) -> Iterator[tuple[int, TrainingExample]]:
        while True:
            batch = self._redis.ask("lrange", "lessons", after, after + BATCH - 1)
            yield from enumerate(map(self._layout.example_from, batch), after + 1)
            if len(batch) < BATCH:
                return
            after += BATCH

    def last_id(self) -> int:
        return int(self._redis.ask("llen", "lessons"))

    def pages(self, after: int = 0, *, whole: bool = True) -> Iterator[Page]:
        last, step = self.last_id(), 50 if whole else BATCH
        for first in range(after + 1, last + 1, step):
            yield from self._pages(list(range(first, min(first + step, last + 1))), whole=whole)

    def page(self, page_id: int, *, whole: bool = True) -> Page:
        if page := next(self._pages([page_id], whole=whole), None):
            return page
        raise self._redis.gone_back()

    def some(self, ids: Iterable[int], *, whole: bool = True) -> Iterator[Page]:
        return self._pages(wanted, whole=whole) if (wanted := list(ids)) else iter(())

    def verdicts(self, after: int = 0) -> Iterator[tuple[int, str, str, float]]:
        for first in range(after + 1, self.last_id() + 1, BATCH):
            yield from (row[:4] for row in self._rows(list(range(first, first + BATCH))))

    def stored_row(self, page_id: int) -> bytes:
        if stored := self._redis.ask("hget", "rows", page_id):
            return self._bodies.read_row(stored)
        facts = self._redis.ask("hget", "facts", page_id).decode().split(" ", 1)[1]
        return migration.row_of(self.page(page_id), facts, self._bodies.get)

    def store_row(self, page: Page, row: bytes, metadata: Mapping[str, Any]) -> None:
        """Put a row in the table. A running worker does so through `SharedStore.publish`."""
        self._redis.ask("hset", "rows", page.id, self._bodies.put_row(row))
        self._redis.ask("hset", "facts", page.id, stored_facts(page))
        for name, value in metadata.items():
            self.set_metadata(name, value)

    def fill_rows(self) -> None:
        """Put the rows in the table that an earlier format only implied."""
        for page in self.pages(whole=False):
            if page.row == RowState.SENT or page.edited:
                self._redis.ask("hsetnx", "rows", page.id, self._bodies.put_row(self.stored_row(page.id)))

    def amend(self, page: Page) -> None:
        body = self._bodies.get(page.body_key) if migration.page_with_body(page.body_key) else b""
        self._redis.ask("hset", "contents", page.id, self._bodies.contents_of(page, may_use_blobs=not body) + body)
        self._redis.ask("hset", "facts", page.id, stored_facts(page))

    def restate(self, statuses: Mapping[int, Status]) -> None:
        pairs = list(statuses.items())
        for start in range(0, len(pairs), BATCH):
            self._redis.run("restate", *chain.from_iterable(pairs[start : start + BATCH]))

    def revise(self, relevance: Mapping[int, float], *, final_too: bool = False) -> None:
        flat = list(chain.from_iterable(relevance.items()))
        for start in range(0, len(flat), 2 * BATCH):
            self._redis.run("revise", int(final_too), *flat[start : start + 2 * BATCH])

    def update_rows(self, pages: Sequence[Page], metadata: Mapping[str, Any]) -> None:
        self._redis.run("finalise", *chain.from_iterable((page.id, stored_facts(page)) for page in pages))
        for name, value in metadata.items():
            self.set_metadata(name, value)

    def labels(self, source: Source = Source.USER) -> dict[str, Label]:
        stored = self._redis.ask("hgetall", _labels_key(source))
        rows = ((url.decode(), *json.loads(label)) for url, label in stored.items())
        return {url: Label(is_on, source, why) for url, is_on, _, why in rows}

    def label(self, labels: Mapping[str, Label | None], source: Source = Source.USER) -> None:
        if standing := {url: json.dumps(label) for url, label in labels.items() if label}:
            self._redis.ask("hset", _labels_key(source), mapping=standing)
        if removed := labels.keys() - standing.keys():
            self._redis.ask("hdel", _labels_key(source), *removed)

    def claim_labels(self, urls: Sequence[str], source: Source) -> list[str]:
        unanswered = json.dumps(Label(None, source))
        return [url for url in urls if self._redis.ask("hsetnx", _labels_key(source), url, unanswered)]

    def increment(self, name: str, amount: int = 1) -> int:
        return int(self._redis.ask("hincrby", "counters", str(name), amount))

    def get_metadata(self, name: str) -> Any:
        stored = self._own_metadata.get(name) if name in _OF_ONE_WORKER else self._redis.ask("hget", "memory", name)
        return json.loads(stored or "null")

    def set_metadata(self, name: str, value: Any, *, replace: bool = True) -> Any:
        if name in _OF_ONE_WORKER:
            self._own_metadata[name] = json.dumps(value)
        else:
            self._redis.ask("hset" if replace else "hsetnx", "memory", name, json.dumps(value))
        return self.get_metadata(name)

    def metadata(self) -> dict[str, Any]:
        return {name.decode(): json.loads(value) for name, value in self._redis.ask("hgetall", "memory").items()}

    def _rows(self, ids: list[int]) -> Iterator[tuple[int, str, str, float, str]]:
        columns = [self._redis.ask("hmget", name, ids) for name in ("verdicts", "facts")]
        for page_id, verdict, facts in zip(ids, *columns, strict=True):
            if verdict:
                (status, relevance), (url, rest) = verdict.decode().split(), facts.decode().split(" ", 1)
                yield page_id, url, status, float(relevance), migration.current_facts(page_id, rest)

    def _pages(self, ids: list[int], *, whole: bool) -> Iterator[Page]:
        rows = list(self._rows(ids))
        if not whole or not rows:
            return (page_from(*row) for row in rows)
        with ThreadPoolExecutor(READERS) as threads:
            each = threads.map if len(rows) > 1 else map
            parts = each(self._bodies.read, self._redis.ask("hmget", "contents", [row[0] for row in rows]))
            return (page_from(*row, text, json.dumps(head)) for row, (text, head) in zip(rows, parts, strict=True))


def stored_facts(page: Page) -> str:
    return f"{page.url} {facts_of(page)}"


def _labels_key(source: Source) -> str:
    return f"labels:{source.replace(' ', '_')}"
