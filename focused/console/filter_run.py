"""`filter` on a terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.pool import Pool, cores
from focused.base.terminal import say
from focused.console.messages import reading_lines
from focused.console.process import ending_tidily
from focused.crawler.options import FILTER_ARGUMENTS, JudgingOptions
from focused.crawler.page_reader import load_for
from focused.filtering.input_files import check_formats, files_to_read, marked_pages
from focused.filtering.judge import PageScorer, options_for
from focused.filtering.pipeline import DAMAGED, NO_PAGE, FilterCounts, FilterPipeline, RecordFilter
from focused.filtering.writers import format_of, open_output, reserved
from focused.output.summary import KEPT

LINE_SECONDS = 10.0  # when there is no terminal


def run_filter(
    arguments: Mapping[str, str], paths: Sequence[Path], target: str, field: str | None, embeddings: str
) -> None:
    options = options_for(arguments, also=FILTER_ARGUMENTS)
    format_of(target)
    named = (options.examples, options.counterexamples, options.feedback, options.model)
    files = files_to_read(paths, target, [Path(os.path.expanduser(name)) for name in named if name])
    check_formats(files)
    with ending_tidily(), reserved(target):
        counts = _filter(options, files, target, field, embeddings)
    for line in _closing_lines(counts, target, is_all=options.keep == "all"):
        say(line)
    if counts.losses:
        raise FocusedError(f"{_losses(counts)} The results lack what could not be read: fetch it again, and rerun.")


def _filter(
    options: JudgingOptions, files: Sequence[Path], target: str, field: str | None, embeddings: str
) -> FilterCounts:
    scorer = PageScorer(options, embeddings, marked_pages(options, files, field))
    for line in (*scorer.notices, *reading_lines(scorer.reading)):
        say(line)
    with closing(Pool(partial(load_for, options, scorer.encoder), cores())) as pool:
        pipeline = FilterPipeline(RecordFilter(scorer, options, field), pool)
        with open_output(target, pipeline.types) as rows:
            with _progress(sum(file.stat().st_size for file in files)) as show:
                pipeline.run(files, rows, show)
            _refuse_if_unread(pipeline.counts)
    return pipeline.counts


def _refuse_if_unread(counts: FilterCounts) -> None:
    if counts.reasons[DAMAGED] < counts.reasons.total():
        return
    if counts.losses:
        raise FocusedError(f"No record could be read. {_losses(counts)}")
    if counts.damage:
        first = counts.damage[0]
        advice = " Name the text's field with --field." if first.cause.startswith("no text") else ""
        raise FocusedError(f"No record could be read. {first.where}: {first.cause}.{advice}")


def _losses(counts: FilterCounts) -> str:
    return " ".join(f"{loss.path} {loss.fault}." for loss in counts.losses)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[FilterCounts], object]]:
    def counted(counts: FilterCounts) -> str:
        return f"{counts.reasons.total():,} records, {counts.reasons[KEPT]:,} kept"

    if sys.stderr and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=total or None)
            yield lambda counts: bar.update(task, completed=counts.bytes_read, description=counted(counts))
        return
    said_at = time.monotonic()

    def show(counts: FilterCounts) -> None:
        nonlocal said_at
        if time.monotonic() - said_at > LINE_SECONDS:
            said_at = time.monotonic()
            say(f"{counts.bytes_read / max(total, 1):.0%}: {counted(counts)}")

    yield show


def _closing_lines(counts: FilterCounts, target: str, *, is_all: bool) -> Iterator[str]:
    reasons = counts.reasons.copy()
    damaged, no_pages, kept = (reasons.pop(name, 0) for name in (DAMAGED, NO_PAGE, KEPT))
    if damaged:
        places = "; ".join(f"{damage.where}: {damage.cause}" for damage in counts.damage)
        places += "; ..." * (damaged > len(counts.damage))
        yield f"Skipped {damaged:,} damaged record{'s' * (damaged > 1)}. {places}"
    if no_pages:
        yield f"Passed over {no_pages:,} records that hold no page, such as pictures, redirects and errors."
    pages = kept + reasons.total()
    yield f"{'On topic:' if is_all else 'Kept'} {kept:,} of {pages:,} pages ({kept / max(pages, 1):.1%})."
    if reasons:
        rest = ", ".join(f"{count:,} {name}" for name, count in reasons.most_common())
        yield f"{'The rest' if is_all else 'Not kept'}: {rest}."
    if counts.opt_outs:
        yield f"{counts.opt_outs:,} of the kept pages opt out of text mining. -a opted_out=drop leaves them out."
    yield f"Results are in {target}."
