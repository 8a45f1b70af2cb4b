"""One run of a crawl, as it is told to the user."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from focused.core.options import Options
from focused.core.stopping import Stop
from focused.results.totals import Totals


@dataclass(kw_only=True, slots=True)
class Run:
    options: Options
    folder: Path
    page_budget: float
    at_start: Counter[str]  # the counts that earlier runs left
    is_worker: bool  # of a crawl shared through Redis
    stop: Stop = Stop.INTERRUPTED  # until the scheduler knows better
    totals: Totals | None = None  # as far as they are known at the end
    changes: dict[str, list[str]] | None = None  # what a refresh found
