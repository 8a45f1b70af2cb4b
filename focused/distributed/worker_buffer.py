"""A worker's export buffer, which sees to it that each row is sent once among all workers."""

import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from math import inf
from typing import Any

from focused.base.files import Spool
from focused.crawler.crawl import Crawl
from focused.crawler.export_buffer import ExportBuffer, Receivers
from focused.distributed.store import CLAIM_SECONDS, SharedStore
from focused.output.values import as_json_line
from focused.store.pages import Page, RowState
from focused.store.rows import as_stored

TAKEOVER_SECONDS = 30.0  # between looks for pages that a dead worker has left
CONTEST_SECONDS = 0.2  # between tries at the rows that another worker is sending


class WorkerBuffer(ExportBuffer):
    """Claims each row before it is sent, and pushes it onto scrapy-redis's list of items. It sends none twice."""

    def __init__(self, crawl: Crawl, receivers: Receivers, store: SharedStore, items_key: str, sent: Spool) -> None:
        super().__init__(crawl, replace(receivers, exist=lambda: True))  # the list waits for rows
        self._shared = store
        self._items_key = items_key
        self._sent = sent
        self._contested: list[int] = []  # that another worker was sending
        self._contested_at = -inf
        self._surveyed = self._next_survey = store.record.last_id()
        self._surveyed_at = time.monotonic()
        self._deadline = -inf  # until which a finished crawl waits for the contested rows
        self.sent_count = 0

    def release(self) -> None:
        if time.monotonic() > self._surveyed_at + TAKEOVER_SECONDS:
            self._take_over(self._next_survey)
        super().release()

    def close(self, *, is_finished: bool = True) -> None:
        """Make all rows final. If the crawl `is_finished`, do so for the other workers' pages too."""
        if is_finished:
            self._crawl.learner.catch_up()
            self._take_over(self._record.last_id())
        super().close(is_finished=is_finished)
        self._deadline = time.monotonic() + CLAIM_SECONDS + 1 if is_finished else -inf

    @property
    def awaits_others(self) -> bool:
        return bool(self._contested) and time.monotonic() < self._deadline

    def sent_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the rows that this worker has sent."""
        return (json.loads(each["row"]) for each in chain.from_iterable(self._sent.batches()))

    def _take_ids(self, most: int) -> list[int]:
        if self._contested and time.monotonic() > self._contested_at + CONTEST_SECONDS:
            self._due.extend(self._contested)
            self._contested, self._contested_at = [], time.monotonic()
        while ids := super()._take_ids(most):
            claims = self._shared.claim(ids)
            self._contested += claims.contested
            self._unsent.difference_update(claims.sent)
            if claims.won:
                return claims.won
        return []

    def _write_row(self, page: Page, row: Mapping[str, Any] | None) -> None:
        stored, line = (b"", b"") if row is None else (as_stored(page, row), as_json_line(row))
        if self._shared.publish(page, stored, self._items_key, line) and line:
            self._sent.add({"row": line})
            self.sent_count += 1

    def _resends(self) -> bool:
        return False

    def _take_over(self, last_id: int) -> None:
        """Take on what other workers have left undone among the pages up to this one."""
        self._begin()
        pages = list(self._pages(self._surveyed, last_id))
        for page in pages:
            if page.row == RowState.OPEN:
                self._hold(page)
        self._admit(pages)
        self._surveyed, self._next_survey = last_id, self._record.last_id()
        self._surveyed_at = time.monotonic()
