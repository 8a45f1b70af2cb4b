"""Files in, the records on topic out: on all cores, in order, with a bounded number under way."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from focused.base.errors import FocusedError
from focused.base.limits import MAX_PDF_SECONDS, MAX_READING_SECONDS
from focused.base.pool import AbandonedError, Pool
from focused.crawler.options import Options
from focused.extraction.document import Document, UnreadableError
from focused.filtering.documents import NoPageError, in_row, in_warc, url_in
from focused.filtering.judge import PageScorer
from focused.filtering.readers import BadFile, BadRecord, InputRecord, InputRecords, records_in
from focused.filtering.writers import Rows, joined
from focused.links.examples import RELEVANT
from focused.output.items import content_hash, page_id, without_controls
from focused.output.summary import KEPT, OPTED_OUT, why_irrelevant
from focused.relevance.labels import Source

NO_PAGE = "no page"
_ABOUT = ("language", "published", "author", "modified", "license")

BATCH_RECORDS = 32
BATCH_BYTES = 2**20
BATCHES_A_WORKER = 4
SHOWN_DAMAGE = 3
DAMAGED = "damaged"


class Verdict(NamedTuple):
    reason: str  # that it is counted under
    added: dict[str, Any] | None = None  # our fields, if it is to be written


def read_record(record: InputRecord, field: str | None) -> tuple[Document, dict[str, Any]]:
    """Return its page, and the fields that its own row does not give."""
    return in_warc(record.content) if isinstance(record.content, bytes) else (in_row(record.content, field), {})


@dataclass(frozen=True, slots=True)
class RecordFilter:
    scorer: PageScorer
    options: Options
    field: str | None

    def __call__(self, records: Sequence[InputRecord]) -> list[Verdict | BadRecord]:
        return [self._verdict(record) for record in records]

    def _verdict(self, record: InputRecord) -> Verdict | BadRecord:
        try:
            document, fields = read_record(record, self.field)
        except NoPageError:
            return Verdict(NO_PAGE)
        except UnreadableError as error:
            return BadRecord(record.where, str(error))
        except Exception as error:  # warcio raises many kinds for a damaged record
            return BadRecord(record.where, f"not readable ({type(error).__name__})")
        if document.opt_outs and self.options.opted_out == "drop":
            return Verdict(OPTED_OUT)
        relevance = self.scorer.relevance(document)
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
        url = url_in(record.content)
        return Verdict(
            reason, fields | {"id": page_id(url, fields["text"]), "content_hash": content_hash(fields["text"])}
        )


Judged = list[Verdict | BadRecord]


@dataclass(slots=True)
class FilterCounts:
    reasons: Counter[str] = field(default_factory=Counter)
    opt_outs: int = 0  # among the kept
    damage: list[BadRecord] = field(default_factory=list)  # the first
    losses: list[BadFile] = field(default_factory=list)
    bytes_read: int = 0

    def add_damage(self, damage: BadRecord) -> None:
        self.reasons[DAMAGED] += 1
        self.damage += [damage][: SHOWN_DAMAGE - len(self.damage)]


class FilterPipeline:
    def __init__(self, record_filter: RecordFilter, pool: Pool) -> None:
        self._filter = record_filter
        self._pool = pool
        self.counts = FilterCounts()
        self.types: dict[str, list[Any]] = {}  # of the columns read from Parquet

    def run(self, files: Sequence[Path], rows: Rows, show: Callable[[FilterCounts], object]) -> None:
        under_way: deque[tuple[list[InputRecord], Future[Judged]]] = deque()
        for batch in self._batches(files):
            under_way.append((batch, self._submit(batch)))
            while len(under_way) > BATCHES_A_WORKER * self._pool.size:
                self._write(*under_way.popleft(), rows)
                show(self.counts)
        while under_way:
            self._write(*under_way.popleft(), rows)
            show(self.counts)

    def _batches(self, files: Sequence[Path]) -> Iterator[list[InputRecord]]:
        batch: list[InputRecord] = []
        size = 0
        for path in files:
            before = self.counts.bytes_read
            with path.open("rb") as file:
                for record in self._records(file, path):
                    if isinstance(record, BadFile):
                        self.counts.losses.append(record)
                        continue
                    if isinstance(record, BadRecord):
                        self.counts.add_damage(record)
                        continue
                    batch.append(record)
                    if (size := size + record.size) >= BATCH_BYTES or len(batch) == BATCH_RECORDS:
                        self.counts.bytes_read = before + (file.tell() if file.seekable() else 0)
                        yield batch
                        batch, size = [], 0
            self.counts.bytes_read = before + path.stat().st_size
        if batch:
            yield batch

    def _records(self, file: IO[bytes], path: Path) -> InputRecords:
        """A pipe's format is seen only now, which is no reason to discard the work on the files before it."""
        try:
            return records_in(file, path, self.types)
        except FocusedError as error:
            return iter([BadFile(path, str(error).removeprefix(f"{path} ").rstrip("."))])

    def _submit(self, batch: list[InputRecord]) -> Future[Judged]:
        return self._pool.submit(self._filter, batch, seconds=MAX_READING_SECONDS + MAX_PDF_SECONDS + len(batch))

    def _write(self, batch: list[InputRecord], future: Future[Judged], rows: Rows) -> None:
        try:
            verdicts = future.result()
        except (AbandonedError, RuntimeError) as error:
            if len(batch) > 1:  # find the one to blame
                for record in batch:
                    self._write([record], self._submit([record]), rows)
                return
            verdicts = [BadRecord(batch[0].where, str(error).strip().rpartition("\n")[2])]
        for record, verdict in zip(batch, verdicts, strict=True):
            if isinstance(verdict, BadRecord):
                self.counts.add_damage(verdict)
                continue
            self.counts.reasons[verdict.reason] += 1
            if verdict.added is not None:
                self.counts.opt_outs += verdict.reason == KEPT and bool(verdict.added["opt_outs"])
                rows.write(joined(record.content if isinstance(record.content, dict) else {}, verdict.added))
