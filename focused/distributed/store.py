"""A shared crawl as a whole."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import NamedTuple

from focused.base.errors import FocusedError
from focused.base.limits import MAX_SHARED_LINKS
from focused.distributed.bodies import SharedBodies
from focused.distributed.connection import Connection
from focused.distributed.frontier import RedisFrontier
from focused.distributed.record import RedisRecord, stored_facts
from focused.extraction.document import Link
from focused.extraction.urls import host_of, site_of
from focused.links.records import as_rows
from focused.store.base import FORMAT_VERSION, Relinker, Reread, check_version
from focused.store.formats import CURRENT, Count, Layout, MetadataKey
from focused.store.migration import layout_in, upgrade_record
from focused.store.pages import Page

LEASE_SECONDS = 8.0  # a living worker renews its leases four times as often
CLAIM_SECONDS = 10
LIST_OWNER = "focused:list_owner"
DRAFT_SECONDS = 7 * 24 * 3600  # what an interrupted rewrite has left is removed after this long

_STAMP = (FORMAT_VERSION, json.dumps(asdict(CURRENT)))


class Claims(NamedTuple):
    """The ids of pages, by who sends their rows."""

    won: list[int]
    contested: list[int]  # another worker is at it
    sent: list[int]


class SharedStore:
    """A `Store`."""

    checkpoints = None

    def __init__(
        self,
        url: str,
        topic: str,
        *,
        capacity: int = MAX_SHARED_LINKS,
        bodies: str = "",
        lease_seconds: float = LEASE_SECONDS,
        create: bool = True,
    ) -> None:
        self.connection = Connection(url, f"focused:{topic.casefold()}:")
        self._capacity = capacity
        self._lease_seconds = lease_seconds
        if create:
            self.connection.run("create", *_STAMP)
        self.layout = self._stored_layout(topic)
        if create:
            self.connection.run("readmit")
        self.bodies = SharedBodies(self.connection, bodies)
        self.bodies.open(topic if create else None)
        self.frontier, self.record = self._open()
        if create and self.layout != CURRENT:
            upgrade_record(self.record, self.record.metadata())
            self.record.fill_rows()

    def _stored_layout(self, topic: str = "") -> Layout:
        version, layout = self.connection.ask("hmget", "memory", [MetadataKey.FORMAT, MetadataKey.LAYOUT])
        if version is None:
            raise FocusedError(
                f"{self.connection.where} holds no crawl for {topic!r}: check the topic and the database."
            )
        check_version(int(version), self.connection.where)
        return layout_in(layout)

    def _open(self) -> tuple[RedisFrontier, RedisRecord]:
        frontier = RedisFrontier(self.connection, self.layout, self._capacity, self._lease_seconds)
        return frontier, RedisRecord(self.connection, self.layout, frontier, self.bodies)

    def rewrite(self, relink: Relinker, training_examples: Iterable[Reread]) -> None:
        """Write drafts of the links and examples, and swap them in at once. Of workers that all try, the first wins."""
        deadline = time.monotonic() + 1.5 * self._lease_seconds
        while self._is_outdated() and self.record.counts()[Count.LEASED] and time.monotonic() < deadline:
            time.sleep(0.25)  # the leases of a worker that has just been killed
        draft = f"draft:{self.connection.name}:"
        try:
            if not self.record.counts()[Count.LEASED]:
                self._draft_links(draft, relink)
                self._draft_examples(draft, training_examples)
                self._count_sites()
        except Exception:
            if self._is_outdated():  # otherwise the winner's swap has made the rest unreadable by the old layout
                raise
        if not self.connection.run("adopt", draft, *_STAMP):
            raise FocusedError(
                f"Workers of an earlier release are running this crawl in {self.connection.where}: stop them first."
            )
        self.frontier.close()
        self.layout = CURRENT
        self.frontier, self.record = self._open()

    def _is_outdated(self) -> bool:
        return self._stored_layout() != CURRENT

    def _draft_links(self, draft: str, relink: Relinker) -> None:
        size = self.layout.record_type.itemsize
        for records in self.connection.scan("links"):
            link_features = self.frontier.records_in(list(records.values()))
            relink([Link(url.decode(), json.loads(record[size:])[0]) for url, record in records.items()], link_features)
            self.frontier.announce(host_of(url.decode()) for url in records)
            rows = zip(records.items(), as_rows(link_features), strict=True)
            self.connection.ask("hset", f"{draft}links", mapping={u: bytes(row) + r[size:] for (u, r), row in rows})
            self.connection.ask("expire", f"{draft}links", DRAFT_SECONDS)

    def _draft_examples(self, draft: str, training_examples: Iterable[Reread]) -> None:
        for _, example, page in training_examples:
            if self.connection.ask("rpush", f"{draft}lessons", CURRENT.bytes_of(example)) == 1:
                self.connection.ask("expire", f"{draft}lessons", DRAFT_SECONDS)
            if page:
                self.record.amend(page)

    def _count_sites(self) -> None:
        """Give each site that has no count of pages the sum of its hosts'."""
        pages: Counter[str] = Counter()
        for host, count in self.connection.ask("hgetall", "host_pages").items():
            pages[site_of(host.decode())] += int(count)
        for site, count in pages.items():
            self.connection.ask("hsetnx", "site_pages", site, count)

    def claim(self, ids: Sequence[int]) -> Claims:
        """Claim the sending of these pages' rows. A worker's claims lapse when it has sent nothing for a while."""
        replies = self.connection.run("claim_rows", CLAIM_SECONDS, *ids)
        claims = Claims([], [], [])
        for page_id, response in zip(ids, replies, strict=True):
            getattr(claims, response.decode()).append(page_id)
        return claims

    def publish(self, page: Page, row: bytes, list_key: str, item: bytes) -> bool:
        """Store a page's row and push its item onto a list, once among all workers. Return whether this is the one."""
        arguments = (CLAIM_SECONDS, page.id, stored_facts(page), list_key, item, self.bodies.put_row(row))
        return bool(self.connection.run("publish", *arguments))

    def owns_plain_lists(self) -> bool:
        """Whether scrapy-redis's usual names for the lists are this crawl's. The first crawl in a database has them."""
        return bool(self.connection.run("own", LIST_OWNER))

    def take_task(self, name: MetadataKey) -> bool:
        token = self.connection.name
        return self.record.set_metadata(name, token, replace=False) in (token, None)

    def pin(self, name: str, note: bytes, seconds: int) -> None:
        """Leave a note for the other workers, which lapses after a while."""
        self.connection.ask("set", name, note, ex=seconds)

    def pinned(self, name: str) -> bytes | None:
        note: bytes | None = self.connection.ask("get", name)
        return note

    def checkpoint(self) -> None:
        """Everything is stored as it happens."""

    def close(self) -> None:
        self.frontier.close()
        self.connection.close()
