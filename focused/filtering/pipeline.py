"""Files in, the records on topic out: on all cores, in order, with a bounded number under way."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from focused.base.limits import MAX_PDF_SECONDS, MAX_READING_SECONDS
from focused.base.pool import AbandonedError, Pool
from focused.crawler.options import Options
from focused.extraction.document import Document, RawResponse, UnreadableError
from focused.filtering.documents import NoPageError, page_in, stored_in, url_in
from focused.filtering.judge import PageScorer
from focused.filtering.readers import BadFile, BadRecord, InputRecord
from focused.filtering.sources import Download, Input, Types, Withheld, records_of
from focused.filtering.writers import Rows, joined
from focused.links.examples import RELEVANT
from focused.output.summary import KEPT, OFF_TOPIC, OPTED_OUT, why_irrelevant
from focused.relevance.labels import Source
from focused.store.items import content_hash, page_id, without_controls

NO_PAGE = "no page"
_ABOUT = ("language", "published", "author", "modified", "license")

BATCH_RECORDS = 128
BATCH_BYTES = 2**20
BATCHES_A_WORKER = 4
SHOWN_DAMAGE = 3
MOST_FAILED_DOWNLOADS = 5  # in a row; then the server is down, or going on would get the user blocked
DAMAGED = "damaged"


class Verdict(NamedTuple):
    """What the filter has decided on one record."""

    reason: str  # that it is counted under
    added: dict[str, Any] | None = None  # our fields, if it is to be written


class _Page(NamedTuple):
    record: InputRecord
    document: Document
    fields: dict[str, Any]


@dataclass(frozen=True, slots=True)
class RecordFilter:
    """Reads and judges a batch of records. It is picklable, so that it can run in a worker process."""

    scorer: PageScorer
    options: Options
    field: str | None

    def __call__(self, records: Sequence[InputRecord]) -> list[Verdict | BadRecord]:
        read = list(map(self._read, records))
        scores = iter(self.scorer.relevances([page.document for page in read if isinstance(page, _Page)]))
        return [self._verdict(page, next(scores)) if isinstance(page, _Page) else page for page in read]

    def _read(self, record: InputRecord) -> _Page | Verdict | BadRecord:
        try:
            stored, fields = stored_in(record, self.field)
            if isinstance(stored, RawResponse) and self.options.keep != "all" and self.scorer.is_clear_miss(stored):
                return Verdict(OFF_TOPIC)
            document = page_in(stored)
        except NoPageError:
            return Verdict(NO_PAGE)
        except UnreadableError as error:
            return BadRecord(record.where, str(error))
        except Exception as error:  # warcio raises many kinds for a damaged record
            return BadRecord(record.where, f"not readable ({type(error).__name__})")
        if document.opt_outs and self.options.opted_out == "drop":
            return Verdict(OPTED_OUT)
        return _Page(record, document, fields)

    def _verdict(self, page: _Page, relevance: float) -> Verdict:
        record, document, fields = page
        reason = KEPT if relevance >= RELEVANT else why_irrelevant(document.kind, document.language, self.options)
        if reason != KEPT and self.options.keep != "all":
            return Verdict(reason)
        label = self.scorer.label_of(document)
        fields |= {"title": document.title or None, "relevant": reason == KEPT, "relevance": relevance}
        fields |= {
            "text": without_controls(document.text),
            "kind": "content" if reason == KEPT else document.kind.value,
        }
        fields |= {name: getattr(document, name) for name in _ABOUT} | {
            "opt_outs": list(document.opt_outs),
            "cut": list(document.cuts),
            "judged_by": (label.source if label else Source.SCORER).value,
            "reason": label.reason if label else None,
        }
        if document.text_format:
            fields["text_format"] = document.text_format.value
        url = url_in(record.content)
        return Verdict(
            reason, fields | {"id": page_id(url, fields["text"]), "content_hash": content_hash(fields["text"])}
        )


Judged = list[Verdict | BadRecord]


@dataclass(slots=True)
class FilterCounts:
    """What a run of the filter has kept, left out and failed to read so far."""

    reasons: Counter[str] = field(default_factory=Counter)
    opt_outs: int = 0  # among the kept
    damage: list[BadRecord] = field(default_factory=list)  # the first
    losses: list[BadFile] = field(default_factory=list)
    withheld: Counter[str] = field(default_factory=Counter)  # pages of crawls, by cause
    inputs: int = 0  # that have been read
    has_given_up: bool = False

    def add_damage(self, damage: BadRecord) -> None:
        self.reasons[DAMAGED] += 1
        self.damage += [damage][: SHOWN_DAMAGE - len(self.damage)]


@dataclass(slots=True)
class _Reading:
    """How the reading of one input has gone."""

    input: Input
    has_record: bool = False  # that could be read
    damage: BadRecord | None = None  # the first
    loss: BadFile | None = None


class _Batch(NamedTuple):
    reading: _Reading
    records: list[InputRecord]
    is_last: bool = False


class FilterPipeline:
    """Sends the inputs' records to the pool in batches, and writes the kept ones in their order."""

    def __init__(self, record_filter: RecordFilter, pool: Pool, show: Callable[[FilterCounts], object]) -> None:
        self._filter = record_filter
        self._pool = pool
        self._show = show
        self._latest: deque[_Reading] = deque(maxlen=MOST_FAILED_DOWNLOADS)
        self.counts = FilterCounts()
        self.types: Types = {}

    def run(self, inputs: Sequence[Input], rows: Rows) -> None:
        """Write the rows. Each input that is not read whole, or has only damaged records, is in `counts.losses`."""
        under_way: deque[tuple[_Batch, Future[Judged]]] = deque()
        for batch in self._batches(inputs):
            under_way.append((batch, self._submit(batch.records)))
            while len(under_way) > BATCHES_A_WORKER * self._pool.size:
                self._finish(*under_way.popleft(), rows)
        while under_way:
            self._finish(*under_way.popleft(), rows)

    def _batches(self, inputs: Sequence[Input]) -> Iterator[_Batch]:
        for each in inputs:
            if sum(bool(past.loss and past.loss.is_download) for past in self._latest) == MOST_FAILED_DOWNLOADS:
                self.counts.has_given_up = True
                return
            self._latest.append(reading := _Reading(each))
            batch: list[InputRecord] = []
            size = 0
            for record in records_of(each, self.types):
                if isinstance(record, BadFile):
                    reading.loss = record
                elif isinstance(record, BadRecord):
                    self._add_damage(reading, record)
                elif isinstance(record, Withheld):
                    self.counts.withheld[record.cause] += 1
                else:
                    batch.append(record)
                    if (size := size + record.size) >= BATCH_BYTES or len(batch) == BATCH_RECORDS:
                        yield _Batch(reading, batch)
                        batch, size = [], 0
            self.counts.inputs += 1
            yield _Batch(reading, batch, is_last=True)

    def _submit(self, batch: list[InputRecord]) -> Future[Judged]:
        return self._pool.submit(self._filter, batch, seconds=MAX_READING_SECONDS + MAX_PDF_SECONDS + len(batch))

    def _finish(self, batch: _Batch, future: Future[Judged], rows: Rows) -> None:
        reading = batch.reading
        self._write(reading, batch.records, future, rows)
        if batch.is_last:
            if reading.damage and not reading.has_record and not reading.loss:
                reading.loss = _unreadable(reading.input, reading.damage)
            if reading.loss:
                self.counts.losses.append(reading.loss)
        self._show(self.counts)

    def _write(self, reading: _Reading, batch: list[InputRecord], future: Future[Judged], rows: Rows) -> None:
        try:
            verdicts = future.result()
        except (AbandonedError, RuntimeError) as error:
            if len(batch) != 1:  # find the one to blame
                for record in batch:
                    self._write(reading, [record], self._submit([record]), rows)
                return
            verdicts = [BadRecord(batch[0].where, str(error).strip().rpartition("\n")[2])]
        for record, verdict in zip(batch, verdicts, strict=True):
            if isinstance(verdict, BadRecord):
                self._add_damage(reading, verdict)
                continue
            reading.has_record = True
            self.counts.reasons[verdict.reason] += 1
            if verdict.added is not None:
                if verdict.reason == KEPT and verdict.added["opt_outs"]:
                    self.counts.opt_outs += 1
                rows.write(joined(record.content if isinstance(record.content, dict) else {}, verdict.added))

    def _add_damage(self, reading: _Reading, damage: BadRecord) -> None:
        reading.damage = reading.damage or damage
        self.counts.add_damage(damage)


def _unreadable(each: Input, first: BadRecord) -> BadFile:
    """Return the loss of an input that has only damaged records, as a server's error message has."""
    fault = f"has no record that can be read: {first.where.removeprefix(f'{each.name}, ')}: {first.cause}"
    if first.cause.startswith("no text"):
        fault += ". Name the text's field with --field, if it has one"
    return BadFile(each.name, fault, is_download=isinstance(each, Download))
