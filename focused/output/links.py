"""The table of links: a row for each link that a crawl has seen, with its four attributes and what became of it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from math import exp
from typing import Any, NamedTuple

import numpy as np

from focused.base.arrays import sigmoid
from focused.base.limits import MAX_REDIRECTS
from focused.extraction.urls import shown
from focused.frontier.base import Ending, Entry, Tier
from focused.links.examples import RELEVANT
from focused.links.model_files import Model, load_model
from focused.links.records import ATTRIBUTE_COLUMNS
from focused.links.strategies import PROBABILISTIC
from focused.links.strategies.adaptive import TUNNEL_FLOOR
from focused.output.snapshot import StoredSnapshot
from focused.store.items import without_controls
from focused.store.pages import Status

LINKS_AT_ONCE = 2_000
FETCHED, WAITING, DROPPED, FAILED = "fetched", "waiting", "dropped", "failed"


class _Download(NamedTuple):
    predicted: float
    is_relevant: bool


class LinkTable:
    """An iterator of the table's rows. It holds a few numbers for each page in memory, and nothing for a link."""

    def __init__(self, snapshot: StoredSnapshot) -> None:
        self._snapshot = snapshot
        self._floor = snapshot.floor
        self._options = snapshot.options
        self._downloads = {
            page.url: _Download(page.predicted, page.relevance >= RELEVANT)
            for page in snapshot.downloads.pages(whole=False)
            if page.status not in (Status.REPLACED, Status.GONE)
        }

    def __iter__(self) -> Iterator[dict[str, Any]]:
        entries = self._snapshot.links.entries()
        while batch := list(islice(entries, LINKS_AT_ONCE)):
            yield from map(self._row, batch, self._predictions(batch))

    def _row(self, entry: Entry, predicted: float) -> dict[str, Any]:
        attributes = entry.link_features["attributes"][0].tolist()
        state, is_relevant = self._outcome(entry)
        is_blank = not entry.anchor and self._snapshot.rows.pipelines.names
        return {
            "url": shown(entry.url, entry.address),
            "parent_url": entry.parent_url,
            "anchor_text": None if is_blank else without_controls(entry.anchor),
            **{name: round(value, 6) for name, value in zip(ATTRIBUTE_COLUMNS, attributes, strict=True)},
            "predicted": round(predicted, 6),
            "state": state,
            "relevant": is_relevant,
        }

    def _outcome(self, entry: Entry) -> tuple[str, bool | None]:
        """Return the link's state, and whether its page is relevant. A redirect has the outcome of its target."""
        for _ in range(MAX_REDIRECTS):
            if download := self._downloads.get(entry.url):
                return FETCHED, download.is_relevant
            if entry.ending != Ending.REDIRECTED or not (target := self._snapshot.links.find(entry.detail)):
                break
            entry = target
        if entry.ending is None:
            return WAITING if entry.score > self._floor else DROPPED, None
        if entry.ending == Ending.LISTED:
            return FETCHED, False
        return DROPPED if entry.ending == Ending.SKIPPED else FAILED, None

    def _predictions(self, entries: Sequence[Entry]) -> list[float]:
        """Return each link's probability. Where its score is none, the classifier of the four attributes is asked."""
        known = list(map(self._stored_prediction, entries))
        unknown = [entry.link_features for entry, predicted in zip(entries, known, strict=True) if predicted is None]
        asked = iter(sigmoid(self._model.paper_log_odds(np.concatenate(unknown))).tolist() if unknown else ())
        return [next(asked) if predicted is None else predicted for predicted in known]

    def _stored_prediction(self, entry: Entry) -> float | None:
        if download := self._downloads.get(entry.url):
            return download.predicted
        if self._options.strategy not in PROBABILISTIC or not Tier.AVOIDED / 2 < entry.score <= 0:
            return None
        return exp(entry.score if entry.score > TUNNEL_FLOOR else entry.score - TUNNEL_FLOOR)

    @cached_property
    def _model(self) -> Model:
        return load_model(self._options.model)
