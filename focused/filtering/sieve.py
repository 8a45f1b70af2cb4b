"""Files in, the records on topic out: on all cores, in order, with a bounded number under way."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from focused.base.errors import FocusedError
from focused.base.limits import MAX_PDF_SECONDS, MAX_READING_SECONDS
from focused.filtering.fields import joined
from focused.filtering.outputs import Rows
from focused.filtering.records import Damage, Loss, Record, Records, records_in
from focused.filtering.sifting import Sifter, Verdict
from focused.results.spending import KEPT
from focused.runtime.pool import AbandonedError, Pool

BATCH_RECORDS = 32
BATCH_BYTES = 2**20
BATCHES_A_WORKER = 4
SHOWN_DAMAGE = 3
DAMAGED = "damaged"

Judged = list[Verdict | Damage]


@dataclass(slots=True)
class Tally:
    reasons: Counter[str] = field(default_factory=Counter)
    opt_outs: int = 0  # among the kept
    damage: list[Damage] = field(default_factory=list)  # the first
    losses: list[Loss] = field(default_factory=list)
    bytes_read: int = 0

    def add_damage(self, damage: Damage) -> None:
        self.reasons[DAMAGED] += 1
        self.damage += [damage][: SHOWN_DAMAGE - len(self.damage)]


class Sieve:
    def __init__(self, sifter: Sifter, pool: Pool) -> None:
        self._sifter = sifter
        self._pool = pool
        self.tally = Tally()
        self.types: dict[str, list[Any]] = {}  # of the columns read from Parquet

    def run(self, files: Sequence[Path], rows: Rows, show: Callable[[Tally], object]) -> None:
        under_way: deque[tuple[list[Record], Future[Judged]]] = deque()
        for batch in self._batches(files):
            under_way.append((batch, self._submit(batch)))
            while len(under_way) > BATCHES_A_WORKER * self._pool.size:
                self._write(*under_way.popleft(), rows)
                show(self.tally)
        while under_way:
            self._write(*under_way.popleft(), rows)
            show(self.tally)

    def _batches(self, files: Sequence[Path]) -> Iterator[list[Record]]:
        batch: list[Record] = []
        size = 0
        for path in files:
            before = self.tally.bytes_read
            with path.open("rb") as file:
                for record in self._records(file, path):
                    if isinstance(record, Loss):
                        self.tally.losses.append(record)
                        continue
                    if isinstance(record, Damage):
                        self.tally.add_damage(record)
                        continue
                    batch.append(record)
                    if (size := size + record.size) >= BATCH_BYTES or len(batch) == BATCH_RECORDS:
                        self.tally.bytes_read = before + (file.tell() if file.seekable() else 0)
                        yield batch
                        batch, size = [], 0
            self.tally.bytes_read = before + path.stat().st_size
        if batch:
            yield batch

    def _records(self, file: IO[bytes], path: Path) -> Records:
        """A pipe's format is seen only now, which is no reason to discard the work on the files before it."""
        try:
            return records_in(file, path, self.types)
        except FocusedError as error:
            return iter([Loss(path, str(error).removeprefix(f"{path} ").rstrip("."))])

    def _submit(self, batch: list[Record]) -> Future[Judged]:
        return self._pool.submit(self._sifter, batch, seconds=MAX_READING_SECONDS + MAX_PDF_SECONDS + len(batch))

    def _write(self, batch: list[Record], future: Future[Judged], rows: Rows) -> None:
        try:
            verdicts = future.result()
        except (AbandonedError, RuntimeError) as error:
            if len(batch) > 1:  # find the one to blame
                for record in batch:
                    self._write([record], self._submit([record]), rows)
                return
            verdicts = [Damage(batch[0].where, str(error).strip().rpartition("\n")[2])]
        for record, verdict in zip(batch, verdicts, strict=True):
            if isinstance(verdict, Damage):
                self.tally.add_damage(verdict)
                continue
            self.tally.reasons[verdict.reason] += 1
            if verdict.added is not None:
                self.tally.opt_outs += verdict.reason == KEPT and bool(verdict.added["opt_outs"])
                rows.write(joined(record.content if isinstance(record.content, dict) else {}, verdict.added))
