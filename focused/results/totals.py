"""A crawl's pages in sum. Pages are added in order, so the totals of those with final verdicts can be kept."""

from bisect import insort
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from focused.core.options import Options
from focused.extraction.document import Kind
from focused.extraction.sites import site_of
from focused.extraction.urls import folder_of, host_of
from focused.intelligence.lesson import RELEVANT
from focused.results.doubts import Doubts
from focused.results.spending import HELD, KEPT, spent_on
from focused.store.pages import Page, Status

LEADING_PAGES = 60
MOST_GROUPS = 20_000  # then the smaller three quarters are forgotten
BINS = 10


@dataclass(slots=True)
class Groups:
    """Pages, and the kept among them, by a name."""

    pages: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)

    def add(self, name: str | None, is_kept: bool) -> None:
        if name:
            self.pages[name] += 1
            self.kept[name] += is_kept
        if len(self.pages) > MOST_GROUPS:
            self.pages = Counter(dict(self.pages.most_common(MOST_GROUPS // 4)))
            self.kept = Counter({name: self.kept[name] for name in self.pages})


@dataclass(kw_only=True, slots=True)
class Totals:
    last_id: int = 0
    pages: int = 0
    kept: int = 0
    spent: Counter[str] = field(default_factory=Counter)
    by_site: Counter[tuple[str, str]] = field(default_factory=Counter)  # and reason
    verdicts: bytearray = field(default_factory=bytearray)  # 1 for a kept page
    other_languages: Counter[str] = field(default_factory=Counter)
    opting_out: int = 0  # of the kept
    opt_outs: Counter[str] = field(default_factory=Counter)
    doubts: Doubts = field(default_factory=Doubts)
    best: list[Page] = field(default_factory=list)
    nearest: list[Page] = field(default_factory=list)  # to the line, and not marked
    hubs: Groups = field(default_factory=Groups)
    folders: Groups = field(default_factory=Groups)
    anchors: Groups = field(default_factory=Groups)
    # For each range of the predictions: their sum, that of the relevances, and the number of pages.
    bins: list[list[float]] = field(default_factory=lambda: [[0.0] * 3 for _ in range(BINS)])

    def pages_by_site(self) -> Counter[str]:
        pages: Counter[str] = Counter()
        for (site, _), count in self.by_site.items():
            pages[site] += count
        return pages

    def add(self, page: Page, options: Options, marked: Collection[str]) -> None:
        reason = spent_on(page, options)
        is_kept, self.last_id = reason == KEPT, page.id
        self.pages += 1
        self.spent[reason] += 1
        self.by_site[site_of(host_of(page.url)), reason] += 1
        self.verdicts.append(is_kept)
        self.hubs.add(page.parent_url, is_kept)
        if is_kept:
            self.kept += 1
            self.opting_out += bool(page.opt_outs)
            self.opt_outs.update(page.opt_outs)
            _compete(self.best, page, _by_relevance)
        if page.kind == Kind.CONTENT and not page.is_kept and not options.wants(page.language):
            self.other_languages[page.language or ""] += 1
        if page.kind == Kind.CONTENT and page.status == Status.PAGE and page.url not in marked and reason not in HELD:
            self.doubts.add(page)
            _compete(self.nearest, page, _by_nearness)
        if not page.is_seed:
            self.folders.add(f"{folder_of(page.url)}/", is_kept)
            self.anchors.add(page.anchor_text.lower(), is_kept)
            sums = self.bins[min(int(page.predicted * BINS), BINS - 1)]
            sums[:] = sums[0] + page.predicted, sums[1] + page.relevance, sums[2] + 1


def _by_relevance(page: Page) -> float:
    return -page.relevance


def _by_nearness(page: Page) -> float:
    return abs(page.relevance - RELEVANT)


def _compete(leaders: list[Page], page: Page, rank: Callable[[Page], float]) -> None:
    if len(leaders) < LEADING_PAGES or rank(page) < rank(leaders[-1]):
        insort(leaders, page, key=rank)
        del leaders[LEADING_PAGES:]
