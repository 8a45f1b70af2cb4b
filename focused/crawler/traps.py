"""Endless calendars, and other families of URLs that never say anything new."""

import re
from collections import deque
from dataclasses import dataclass, field

from focused.base.arrays import Integers, Records
from focused.crawler.dedup import SHAPE, similarity
from focused.links.examples import RELEVANT, FetchOutcome, TrainingExample
from focused.links.statistics import TEMPLATE

BARREN_PAGES = 8
SAME_SHAPE = 0.8
REMEMBERED_TEMPLATES = 10_000

_DATED = re.compile(r"\d{4}[-/]\d\d?(?:[-/]\d\d?)?/?(?:$|&)|[?&](?:year|month|day|date|week)=|calendar", re.IGNORECASE)


@dataclass(slots=True)
class Family:
    """What is known of the pages whose URLs follow one pattern."""

    shapes: deque[Integers] = field(default_factory=lambda: deque(maxlen=3))
    barren: int = 0  # in a row


class Traps:
    """A page is barren if it repeats another of its URL template but for numbers and dates, or is an irrelevant
    calendar page. After BARREN_PAGES in a row, barren pages' links into that template are marked. Links from any
    other page are not, so a finite list is never cut short.
    """

    def __init__(self) -> None:
        self._families: dict[int, Family] = {}

    def learn(self, example: TrainingExample) -> None:
        if example.sketch is None:
            return
        template = int(example.link_features["groups"][0, TEMPLATE])
        family = self._families[template] = self._families.pop(template, Family())
        family.barren = family.barren + 1 if self._is_barren(example) else 0
        family.shapes.append(example.sketch[SHAPE])
        if len(self._families) > REMEMBERED_TEMPLATES:
            del self._families[next(iter(self._families))]

    def mark(self, parent: TrainingExample, link_features: Records) -> None:
        """Set `trap` on the links of `parent`, which has not been learned yet."""
        if self._is_barren(parent):
            families = map(self._families.get, link_features["groups"][:, TEMPLATE].tolist())
            link_features["trap"] = [family is not None and family.barren >= BARREN_PAGES for family in families]

    def _is_barren(self, example: TrainingExample) -> bool:
        if example.fetch_outcome == FetchOutcome.DUPLICATE or (
            example.relevance < RELEVANT and _DATED.search(example.url)
        ):
            return True
        family = self._families.get(int(example.link_features["groups"][0, TEMPLATE]))
        if family is None or example.sketch is None:
            return False
        return any(similarity(shape, example.sketch[SHAPE]) >= SAME_SHAPE for shape in family.shapes)
