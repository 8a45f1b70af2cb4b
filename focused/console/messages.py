"""What a crawl says when it has read the topic, and when it ends."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from focused.core.stopping import Stop
from focused.results.outline import Outline
from focused.results.snapshot import Snapshot
from focused.results.spending import KEPT
from focused.runtime.run import Run
from focused.store.names import Count, Memo

OTHER_SENSES = 3


def topic_lines(snapshot: Snapshot) -> Iterator[str]:
    return reading_lines(snapshot.record.recall(Memo.READING) or {})


def reading_lines(reading: Mapping[str, Any]) -> Iterator[str]:
    yield from reading.get("lines", ())
    if asks := [f'-a "topic={topic}"' for topic in reading.get("other_topics", ())]:
        yield f"For another sense, add a word: {', '.join(asks[:OTHER_SENSES])}"


def closing_lines(snapshot: Snapshot, run: Run, reason: str) -> Iterator[str]:
    outline, options = Outline(snapshot, run.totals, listed=0), run.options
    counts = outline.counts
    if run.changes is not None:
        told = ", ".join(f"{len(urls)} {name}" for name, urls in run.changes.items())
        unchanged = counts[Count.UNCHANGED] - run.at_start[Count.UNCHANGED]
        yield f"Refreshed: {told}, {unchanged} unchanged; see changes.json."
    elif options.feedback:
        yield f"Judged all pages again with {options.feedback}; {run.at_start[Count.KEPT]} were kept before."
    elif counts[Count.PAGES] == run.at_start[Count.PAGES] and reason not in (Stop.INTERRUPTED, Stop.HOSTS):
        yield "This crawl had already finished."
    yield from outline.advice()
    yield outline.ending(reason)
    yield outline.summary()
    yield from _not_kept(outline)
    if run.is_worker:
        yield f"This worker's share is in {run.folder}. For all results and the report, give the same Redis URL to:"
        yield f"scrapy gather -a {shlex.quote(f'topic={options.topic}')}"
        return
    yield f"Results are in {run.folder}: pages.json, pages.csv, report.html."
    yield f"To look through them and correct them: focused watch {shlex.quote(str(run.folder))}"
    yield f"To carry on, add -s {shlex.quote(f'JOBDIR={run.folder}')}"


def marked_lines(snapshot: Snapshot, folder: Path, marks: int) -> Iterator[str]:
    outline = Outline(snapshot, listed=0)
    yield f"Judged all pages again with {marks:,} marks. Nothing was downloaded."
    yield from outline.pending()
    yield outline.summary()
    yield from _not_kept(outline)
    yield f"Results are in {folder}: pages.json, pages.csv, report.html."


def _not_kept(outline: Outline) -> Iterator[str]:
    if others := [f"{count:,} {name}" for name, count in outline.totals.spent.most_common() if name != KEPT]:
        yield f"Not kept: {', '.join(others)}."
