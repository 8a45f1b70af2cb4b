"""`filter` on a terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from itertools import accumulate, takewhile
from math import inf
from pathlib import Path
from typing import Any

from focused.base.errors import FocusedError
from focused.base.pool import Pool, cores
from focused.base.spelling import option
from focused.base.terminal import counted, say
from focused.console.messages import reading_lines
from focused.console.process import ending_tidily, stop_collecting_loaded
from focused.crawler.options import FILTER_ARGUMENTS, JudgingOptions
from focused.crawler.page_reader import load_for
from focused.filtering.examples import digest_of_marks, marked_pages
from focused.filtering.inputs import InputFinder, check_formats
from focused.filtering.judge import PageScorer, options_for
from focused.filtering.pipeline import DAMAGED, NO_PAGE, FilterCounts, FilterPipeline, RecordFilter
from focused.filtering.shards import Shards
from focused.filtering.sources import Input
from focused.filtering.writers import format_of, is_folder, open_output, reserved
from focused.output.summary import KEPT

LINE_SECONDS = 10.0  # when there is no terminal
NAMED_LOSSES = 10


def run_filter(
    arguments: Mapping[str, Any],
    places: Sequence[str],
    target: str,
    *,
    field: str | None,
    max_files: int | None,
    embeddings: str,
    allow_private: bool,
) -> None:
    """Judge the pages at `places`, write them to `target`, and tell the user. Raise FocusedError if input was lost."""
    options, shards = options_for(arguments, also=FILTER_ARGUMENTS), None
    if is_folder(target):
        shards = Shards(Path(target), _judged_by(options, field, embeddings))
    else:
        format_of(target)
    named = (*(options.examples or ()), *(options.counterexamples or ()), options.feedback)
    finder = InputFinder(target, allow_private=allow_private)
    inputs = finder.inputs_at(places, [Path(os.path.expanduser(name)) for name in named if name], max_files)
    with ending_tidily(), reserved(str(Path(target).resolve()) if shards else target):
        if not shards:
            check_formats(inputs)
        marked = marked_pages(options, inputs, field, finder)
        left = _unfinished(inputs, shards, digest_of_marks(options, marked), target) if shards else inputs
        counts = FilterCounts()
        if left:
            scorer = PageScorer(options, embeddings, marked)
            for line in (*scorer.notices, *reading_lines(scorer.reading)):
                say(line)
            counts = _judge(RecordFilter(scorer, options, field), left, shards or target)
    for line in finder.lines():
        say(line)
    if shards:
        _tell_of_outdated(shards)
    if left:
        for line in _closing_lines(counts, target, is_all=options.keep == "all"):
            say(line)
    _raise_for_losses(counts, has_shards=shards is not None)


def _tell_of_outdated(shards: Shards) -> None:
    if outdated := shards.outdated():
        shown = f"{counted(len(outdated), 'shard')}, such as {outdated[0]}"
        say(f"Earlier marks still decide {shown}: give the inputs again, or delete the shards.")


def _raise_for_losses(counts: FilterCounts, *, has_shards: bool) -> None:
    if not counts.losses:
        return
    if has_shards:
        raise FocusedError(f"{_losses(counts)} Such inputs are not finished: the same command tries them again.")
    raise FocusedError(f"{_losses(counts)} The results lack what could not be read: fetch it again, and rerun.")


def _unfinished(inputs: Sequence[Input], shards: Shards, marks: str, target: str) -> list[Input]:
    """Return the inputs that need a shard, and tell of the others."""
    shards.load(marks)
    left: list[Input] = []
    finished: list[Input] = []
    for each in inputs:
        (finished if shards.has(each) else left).append(each)
    check_formats(left)
    if finished:
        say(f"{len(finished):,} of {len(inputs):,} inputs are already finished in {target}.")
    if damaged := shards.damaged_in(finished):
        say(f"Their shards lack {counted(damaged, 'damaged record')}. Delete a shard to have its input read again.")
    return left


def _judge(record_filter: RecordFilter, inputs: Sequence[Input], output: Shards | str) -> FilterCounts:
    stop_collecting_loaded()
    prepare = partial(load_for, record_filter.options, record_filter.scorer.encoder)
    with closing(Pool(prepare, cores())) as pool, _progress(inputs) as show:
        pipeline = FilterPipeline(record_filter, pool, show)
        if isinstance(output, Shards):
            _write_shards(pipeline, inputs, output)
        else:
            with open_output(output, pipeline.types) as rows:
                pipeline.run(inputs, rows)
                counts = pipeline.counts
                if counts.losses and counts.reasons[DAMAGED] == counts.reasons.total():  # an earlier output stays
                    raise FocusedError(f"No record could be read. {_losses(counts)}")
    return pipeline.counts


def _judged_by(options: JudgingOptions, field: str | None, embeddings: str) -> dict[str, Any]:
    """Return what decides the rows. Files are named without folders or passwords, as the shards may be shared."""
    given = options.model_dump(mode="json", exclude_defaults=True)
    given.update(field=field, embeddings=embeddings)
    for name in given.keys() & {"examples", "counterexamples", "feedback", "labels", "embeddings"}:
        places = given[name] if isinstance(given[name], list) else [given[name]]
        given[name] = Path(",".join(places)).name.rpartition("@")[2]
    return {name: value for name, value in given.items() if value}


class _UnfinishedError(Exception):
    """Raised to discard the shard of an input that could not be read to its end."""


def _write_shards(pipeline: FilterPipeline, inputs: Sequence[Input], shards: Shards) -> None:
    shards.claim()
    counts = pipeline.counts
    for each in takewhile(lambda _: not counts.has_given_up, inputs):
        reasons, opt_outs, damage = counts.reasons.copy(), counts.opt_outs, counts.damage.copy()
        losses = len(counts.losses)
        try:
            with open_output(str(shards.path_of(each)), {}) as rows:
                pipeline.run([each], rows)
                if counts.losses[losses:] or counts.has_given_up:
                    raise _UnfinishedError
        except _UnfinishedError:
            counts.reasons, counts.opt_outs, counts.damage = reasons, opt_outs, damage
        else:
            shards.add(each, counts.reasons[DAMAGED] - reasons[DAMAGED])


def _losses(counts: FilterCounts) -> str:
    lines = [f"{loss.path} {loss.fault}." for loss in counts.losses[:NAMED_LOSSES]]
    if more := len(counts.losses[NAMED_LOSSES:]):
        lines.append(f"So it went with {more:,} more.")
    if counts.has_given_up:
        lines.append("Any later inputs were not tried.")
    return " ".join(lines)


@contextmanager
def _progress(inputs: Sequence[Input]) -> Iterator[Callable[[FilterCounts], object]]:
    sizes = [each.size for each in inputs] if all(each.size for each in inputs) else [1] * len(inputs)
    starts = [0, *accumulate(sizes)]
    began = said_at = time.monotonic()

    def share(counts: FilterCounts) -> float:
        place = min(counts.inputs, len(inputs) - 1)
        current = inputs[place]
        return (starts[place] + sizes[place] * current.position / (current.size or inf)) / starts[-1]

    def described(counts: FilterCounts) -> str:
        line = f"{counts.inputs:,} of {len(inputs):,} files, {counts.reasons.total():,} rows"
        line += f", {counts.reasons[KEPT]:,} kept"
        if done := share(counts):
            line += f", {timedelta(seconds=round((time.monotonic() - began) * (1 - done) / done))} left"
        return line

    def show(counts: FilterCounts) -> None:
        nonlocal said_at
        if time.monotonic() - said_at > LINE_SECONDS:
            said_at = time.monotonic()
            say(f"{share(counts):.0%}: {described(counts)}")

    if not (sys.stderr and sys.stderr.isatty()):
        yield show
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    columns = (BarColumn(), "{task.percentage:.0f}%: {task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda counts: bar.update(task, completed=share(counts), description=described(counts))


def _closing_lines(counts: FilterCounts, target: str, *, is_all: bool) -> Iterator[str]:
    reasons = counts.reasons.copy()
    damaged, no_pages, kept = (reasons.pop(name, 0) for name in (DAMAGED, NO_PAGE, KEPT))
    if damaged:
        places = "; ".join(f"{damage.where}: {damage.cause}" for damage in counts.damage)
        if damaged > len(counts.damage):
            places += "; ..."
        yield f"Skipped {counted(damaged, 'damaged record')}. {places}"
    if no_pages:
        yield f"Passed over {no_pages:,} records that hold no page, such as pictures, redirects and errors."
    if counts.withheld:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in counts.withheld.most_common())
        yield f"Passed over {counted(counts.withheld.total(), 'crawled page')}: {causes}."
    pages = kept + reasons.total()
    yield f"{'On topic:' if is_all else 'Kept'} {kept:,} of {pages:,} pages ({kept / max(pages, 1):.1%})."
    if reasons:
        rest = ", ".join(f"{count:,} {name}" for name, count in reasons.most_common())
        yield f"{'The rest' if is_all else 'Not kept'}: {rest}."
    if counts.opt_outs:
        yield (
            f"{counts.opt_outs:,} of the kept pages opt out of text mining."
            f" {option('opted_out', 'drop')} leaves them out."
        )
    yield f"Results are in {target}."
