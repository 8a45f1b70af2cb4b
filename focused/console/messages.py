"""What a crawl says when it has read the topic, and when it ends."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from focused.base.spelling import option
from focused.base.terminal import counted, program
from focused.crawler.stops import FINISHED, Stop
from focused.output.snapshot import Snapshot
from focused.output.summary import KEPT, Summary
from focused.runtime.run import Run
from focused.store.formats import Count, MetadataKey

OTHER_SENSES = 3


def topic_lines(snapshot: Snapshot) -> Iterator[str]:
    return reading_lines(snapshot.record.get_metadata(MetadataKey.READING) or {})


def reading_lines(reading: Mapping[str, Any]) -> Iterator[str]:
    yield from reading.get("lines", ())
    if asks := [option("topic", f'"{topic}"') for topic in reading.get("other_topics", ())]:
        yield f"For another sense, add a word: {', '.join(asks[:OTHER_SENSES])}"


def closing_lines(snapshot: Snapshot, run: Run, reason: str) -> Iterator[str]:
    summary, options = Summary(snapshot, run.totals, listed=0), run.options
    counts = summary.counts
    if run.changes is not None:
        told = ", ".join(f"{len(urls)} {name}" for name, urls in run.changes.items())
        unchanged = counts[Count.UNCHANGED] - run.at_start[Count.UNCHANGED]
        yield f"Refreshed: {told}, {unchanged} unchanged; see changes.json."
    elif options.feedback:
        yield f"Judged all pages again with {options.feedback}; {run.at_start[Count.KEPT]} were kept before."
    elif counts[Count.PAGES] == run.at_start[Count.PAGES] and reason in FINISHED:
        yield "This crawl had already finished."
    yield from summary.advice()
    yield from summary.llm_lines()
    yield summary.ending(reason)
    yield from summary.summary()
    yield from _not_kept(summary)
    yield from _next_steps(snapshot, run, summary)
    if run.refusal and reason != Stop.HOSTS:  # then it is the crawl's error
        yield str(run.refusal)


def _next_steps(snapshot: Snapshot, run: Run, summary: Summary) -> Iterator[str]:
    if run.is_worker:
        yield f"This worker's share is in {run.folder}. For all results and the report, give the same Redis URL to:"
        yield f"{program()} gather --topic {shlex.quote(run.options.topic)}"
        return
    yield _results_line(snapshot, run.folder)
    if summary.totals.kept:
        yield f"To make a corpus of them: {program()} export {shlex.quote(str(run.folder))} -O corpus.jsonl"
    yield f"To look through them and correct them: {program()} watch {shlex.quote(str(run.folder))}"
    yield f"To carry on, run it again with {option('folder', shlex.quote(str(run.folder)))}"


def marked_lines(snapshot: Snapshot, folder: Path, marks: int) -> Iterator[str]:
    summary = Summary(snapshot, listed=0)
    yield f"Judged all pages again with {counted(marks, 'mark')}. Nothing was downloaded."
    yield from summary.pending()
    yield from summary.summary()
    yield from _not_kept(summary)
    yield _results_line(snapshot, folder)


def _results_line(snapshot: Snapshot, folder: Path) -> str:
    markdown = " markdown/," if "markdown" in snapshot.job.get("formats", ()) else ""
    return f"Results are in {folder}: pages.json, pages.jsonl, pages.csv,{markdown} report.html."


def _not_kept(summary: Summary) -> Iterator[str]:
    if others := [f"{count:,} {name}" for name, count in summary.totals.spent.most_common() if name != KEPT]:
        yield f"Not kept: {', '.join(others)}."
