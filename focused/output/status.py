"""What the top of a crawl's page says: whether the crawl is alive, and how far it has come."""

import os
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from math import inf
from typing import Any, NamedTuple

from focused.base.spelling import Spelling, spelled
from focused.base.terminal import counted
from focused.extraction.urls import without_tracking
from focused.output.summary import Summary
from focused.store.base import ReadableRecord
from focused.store.formats import Count, MetadataKey

SILENT_SECONDS = 10.0  # a crawl notes every second that it is alive
LEAST_SECONDS = 2.0  # for a rate

_URL = re.compile(r"https?://[^/\s]+/\S*")
_STATUSES = {
    "running": "Running. The verdicts are provisional.",
    "silent": "Not responding: the crawl is suspended, or busy with a long step.",
    "killed": "Not running: it was killed before it could finish its results. Resume it to get them.",
    "stopped": "Gathered from a shared crawl that had not ended.",
}


class RunTimes(NamedTuple):
    """When the latest run began and was last alive, and its counts at the start."""

    began_at: float
    alive_at: float
    pages: int  # when it began
    kept: int

    @classmethod
    def of(cls, record: ReadableRecord) -> "RunTimes | None":
        """Return the stored times, or None. Earlier releases and shared crawls store none."""
        return cls(*stored) if (stored := record.get_metadata(MetadataKey.RUN)) else None


def phase_of(record: ReadableRecord, *, is_locked: bool) -> str:
    """Return "running", "silent", "killed" or "stopped". A suspended process keeps its lock, and is silent."""
    if record.get_metadata(MetadataKey.STOP) or record.get_metadata(MetadataKey.GATHERED):
        return "stopped"
    if not is_locked:
        return "killed"
    run = RunTimes.of(record)
    return "silent" if run and time.time() - run.alive_at > SILENT_SECONDS else "running"


def status_of(summary: Summary, phase: str) -> dict[str, Any]:
    """Return the values for header.html."""
    record, options, counts = summary.snapshot.record, summary.options, summary.counts
    stop, run = record.get_metadata(MetadataKey.STOP), RunTimes.of(record)
    with spelled(spelling_of(summary.snapshot.job)):
        status = _fit_to_share(summary.ending(stop)) if stop else _STATUSES[phase]
        advice = [*summary.advice(), *summary.llm_lines()]
        if stop and summary.totals.pages:
            advice.extend(summary.shortfall())
    last_page = summary.pages[-1].fetched_at if summary.pages else ""
    last_alive = datetime.fromtimestamp(run.alive_at, UTC).isoformat(timespec="seconds") if run else last_page
    rate, seconds_left = 0.0, inf
    if run and (seconds := run.alive_at - run.began_at) > (LEAST_SECONDS if phase == "running" else 0):
        rate = 60 * (counts[Count.PAGES] - run.pages) / seconds
        goals = ((options.page_budget, Count.PAGES, run.pages), (options.max_relevant or inf, Count.KEPT, run.kept))
        for goal, name, start in goals:
            if counts[name] > start:
                seconds_left = min(seconds_left, seconds * (goal - counts[name]) / (counts[name] - start))
    return {
        "status": status,
        "advice": advice,
        "budget": None if options.page_budget == inf else int(options.page_budget),
        "rate": rate,
        "time_left": _in_words(seconds_left),
        "last_alive": last_alive,
        "llm_calls": counts[Count.LLM_CALLS],
        "waiting": summary.frontier[0],
        "dropped": summary.frontier[1],
    }


def spelling_of(job: Mapping[str, Any]) -> Spelling:
    """Return how the options of the crawl's latest run were given."""
    return Spelling.FLAGS if job.get("has_flags", True) else Spelling.SCRAPY


def _in_words(seconds: float) -> str:
    if seconds == inf:
        return "–"
    if seconds < 90:
        return f"{max(seconds, 0):.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return counted(round(seconds / 3600), "hour")


def _fit_to_share(message: str) -> str:
    """Return an error's message without the user's home folder, and without session ids in its URLs."""
    home = os.path.expanduser("~")
    for path in sorted({home.rstrip(os.sep), os.path.realpath(home).rstrip(os.sep)} - {""}, key=len, reverse=True):
        message = re.sub(rf"(?<![\w/]){re.escape(path)}(?![\w-])", "~", message)
    return _URL.sub(lambda url: without_tracking(url[0]), message)
