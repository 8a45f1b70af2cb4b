"""One run of a crawl, as it is told to the user."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from focused.base.errors import FocusedError
from focused.crawler.options import Options
from focused.crawler.stops import Stop
from focused.output.summary import Totals


@dataclass(kw_only=True, slots=True)
class Run:
    """The facts of one run, for its last lines and its stats."""

    options: Options
    folder: Path
    page_budget: float
    at_start: Counter[str]  # the counts that earlier runs left
    last_id_at_start: int
    is_worker: bool = False  # of a crawl that others share
    stop: Stop = Stop.INTERRUPTED  # until the scheduler knows better
    totals: Totals | None = None  # as far as they are known at the end
    refusal: FocusedError | None = None  # Wikimedia's, as far as it is known at the end
    changes: dict[str, list[str]] | None = None  # what a refresh found
