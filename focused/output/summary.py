"""A crawl in sum: the figures, drop reasons and warnings on which the terminal, the report and the live page agree."""

from bisect import insort
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

import numpy as np

from focused.base.spelling import option
from focused.base.terminal import counted, program
from focused.crawler.options import Options
from focused.crawler.stops import Stop, in_words
from focused.extraction.document import Kind
from focused.extraction.pdf import NO_READER
from focused.extraction.urls import folder_of, host_of, site_of
from focused.frontier.base import Entry
from focused.links.examples import RELEVANT
from focused.output.coverage import Coverage
from focused.output.snapshot import Snapshot
from focused.relevance.correction import most_informative
from focused.relevance.labels import Source, verdicts_in
from focused.relevance.weights import Recipe
from focused.relevance.weights_file import shipped_weights
from focused.store.formats import Count, MetadataKey
from focused.store.pages import Page, RowState, Status
from focused.store.rows import Pipelines

KEPT = "kept"
OFF_TOPIC = "off topic"
OPTED_OUT = "opted out"
OTHER_LANGUAGE = "in another language"
SURPLUS = "on topic, past max_relevant"
WAITING = "waiting for the item pipelines"
FAILED = "failed in an item pipeline"
_ROWS = {RowState.WAITING: WAITING, RowState.DROPPED: "dropped by an item pipeline", RowState.FAILED: FAILED}
HELD = frozenset(_ROWS.values())

_KINDS = {Kind.CONTENT: OFF_TOPIC, Kind.LIST: "list", Kind.THIN: "thin", Kind.WALL: "wall", Kind.SPAM: "spam"}
_STATUSES = {
    Status.DUPLICATE: "duplicate",
    Status.NOINDEX: "noindex",
    Status.OPTED_OUT: OPTED_OUT,
    Status.REPLACED: "replaced",
    Status.GONE: "gone",
}

CLOSE, SURE = 0.2, 0.75
LEAST_PAGES = 5
ONE_SITE_PAGES, ONE_SITE_SHARE = 20, 0.9  # from so many kept pages on, this share counts as nearly all
NAMED = 2
TITLE_CHARACTERS = 50
ADVICE = "mark a few pages with `{} watch` or in report.html, or give one as {}."

LEADING_PAGES = 60
CANDIDATES = 300  # for review; choosing among them takes time by their square
OFFERED = 30  # of those
MOST_GROUPS = 20_000  # then the smaller three quarters are forgotten
BINS = 10

NEXT_LINKS = 10


def drop_reason(page: Page, options: Options) -> str:
    """Return the one reason that a download is counted under."""
    if page.is_kept and page.is_surplus:
        return SURPLUS
    if page.is_exported(options.keep) and page.row in _ROWS:
        return _ROWS[page.row]
    if page.is_kept:
        return KEPT
    if page.kind == Kind.CONTENT and page.status in _STATUSES:
        return _STATUSES[page.status]
    return why_irrelevant(page.kind, page.language, options)


def why_irrelevant(kind: Kind, language: str | None, options: Options) -> str:
    return OTHER_LANGUAGE if kind == Kind.CONTENT and not options.wants(language) else _KINDS[kind]


@dataclass(slots=True)
class VerdictWarnings:
    """Counts the content pages whose scores are near the line, and warns if there are many."""

    kept: int = 0
    unsure: int = 0
    close: int = 0
    least_sure: list[tuple[float, str]] = field(default_factory=list)
    closest: list[tuple[float, str]] = field(default_factory=list)

    def add(self, page: Page) -> None:
        if page.relevance >= RELEVANT:
            self.kept += 1
        if RELEVANT <= page.relevance < SURE:
            self.unsure += 1
            self.least_sure = sorted([*self.least_sure, (page.relevance, page.title or page.url)])[:NAMED]
        elif CLOSE <= page.relevance < RELEVANT:
            self.close += 1
            self.closest = sorted([*self.closest, (page.relevance, page.title or page.url)], reverse=True)[:NAMED]

    def lines(self) -> Iterator[str]:
        if self.unsure >= max(LEAST_PAGES, self.kept / 3):
            yield (
                f"{self.unsure} of the kept pages may be off topic, such as {_titles(self.least_sure)}."
                f" If they are, {ADVICE.format(program(), option('counterexamples', 'URL'))}"
            )
        if self.close >= max(LEAST_PAGES, self.kept):
            yield (
                f"{self.close} pages came close and were not kept, such as {_titles(self.closest)}."
                f" If you want them, {ADVICE.format(program(), option('examples', 'URL'))}"
            )


def what_to_try(pages: Iterable[Page]) -> str:
    """Return advice for a crawl that keeps nothing, given some of its pages."""
    nearest = sorted(((page.relevance, page.title or page.url) for page in pages), reverse=True)[: NAMED + 1]
    advice = f"Try fewer or plainer words, other seeds, or a page that you want as {option('examples', 'URL')}."
    return f"The nearest are {_titles(nearest)}. {advice}" if nearest else advice


def _titles(pages: list[tuple[float, str]]) -> str:
    *firsts, last = (_quoted(title) for _, title in pages)
    return f"{', '.join(firsts)} and {last}" if firsts else last


def _quoted(title: str) -> str:
    return f'"{title}"' if len(title) <= TITLE_CHARACTERS else f'"{title[: TITLE_CHARACTERS - 1].rstrip()}…"'


def _with_relevance(page: Page) -> str:
    return f"{_quoted(page.title or page.url)} ({page.relevance:.2f})"


@dataclass(slots=True)
class Groups:
    """Pages, and the kept among them, by a name."""

    pages: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)

    def add(self, name: str | None, is_kept: bool) -> None:
        if name:
            self.pages[name] += 1
            if is_kept:
                self.kept[name] += 1
        if len(self.pages) > MOST_GROUPS:
            self.pages = Counter(dict(self.pages.most_common(MOST_GROUPS // 4)))
            self.kept = Counter({name: self.kept[name] for name in self.pages})


@dataclass(kw_only=True, slots=True)
class Totals:
    """The running counts of a crawl's pages, and the few pages that are shown by name."""

    last_id: int = 0
    pages: int = 0
    kept: int = 0
    spent: Counter[str] = field(default_factory=Counter)
    by_site: Counter[tuple[str, str]] = field(default_factory=Counter)  # and reason
    verdicts: bytearray = field(default_factory=bytearray)  # 1 for a kept page
    other_languages: Counter[str] = field(default_factory=Counter)
    opting_out: int = 0  # of the kept
    opt_outs: Counter[str] = field(default_factory=Counter)
    warnings: VerdictWarnings = field(default_factory=VerdictWarnings)
    best: list[Page] = field(default_factory=list)
    least_sure: list[Page] = field(default_factory=list)  # of the kept
    closest: list[Page] = field(default_factory=list)  # of the content that is not kept
    nearest: list[Page] = field(default_factory=list)  # to the line, and not marked: the candidates for review
    marked: list[Page] = field(default_factory=list)  # the first few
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
        self.last_id = page.id
        if page.status == Status.REPLACED:  # its later version counts
            return
        reason = drop_reason(page, options)
        is_kept = reason == KEPT
        self.pages += 1
        self.spent[reason] += 1
        self.by_site[site_of(host_of(page.url)), reason] += 1
        self.verdicts.append(is_kept)
        self.hubs.add(page.parent_url, is_kept)
        if is_kept:
            self.kept += 1
            if page.opt_outs:
                self.opting_out += 1
                self.opt_outs.update(page.opt_outs)
            _keep_if_leading(self.best, page, _by_relevance)
            _keep_if_leading(self.least_sure, page, _by_nearness)
        elif reason == OFF_TOPIC and page.url not in marked:
            _keep_if_leading(self.closest, page, _by_nearness)
        if page.kind == Kind.CONTENT and not page.is_kept and not options.wants(page.language):
            self.other_languages[page.language or ""] += 1
        self._add_for_review(page, reason, is_marked=page.url in marked)
        if not page.is_seed:
            self.folders.add(f"{folder_of(page.url)}/", is_kept)
            self.anchors.add(page.anchor_text.lower(), is_kept)
            sums = self.bins[min(int(page.predicted * BINS), BINS - 1)]
            sums[:] = sums[0] + page.predicted, sums[1] + page.relevance, sums[2] + 1

    def _add_for_review(self, page: Page, reason: str, *, is_marked: bool) -> None:
        """Note the page as marked already, or as a candidate for a mark."""
        if is_marked:
            if len(self.marked) < LEADING_PAGES:
                self.marked.append(page)
        elif page.kind == Kind.CONTENT and page.status == Status.PAGE and reason not in HELD:
            self.warnings.add(page)
            if reason != OTHER_LANGUAGE:
                _keep_if_leading(self.nearest, page, _by_nearness, CANDIDATES)


def _by_relevance(page: Page) -> float:
    return -page.relevance


def _by_nearness(page: Page) -> float:
    return abs(page.relevance - RELEVANT)


def _keep_if_leading(leaders: list[Page], page: Page, rank: Callable[[Page], float], size: int = LEADING_PAGES) -> None:
    """Insert the page in the sorted `leaders`, if it is among the first `size` by `rank`."""
    if len(leaders) < size or rank(page) < rank(leaders[-1]):
        insort(leaders, page, key=rank)
        del leaders[size:]


class Summary:
    """A crawl's totals and latest pages, and the lines that tell the user of them."""

    def __init__(
        self,
        snapshot: Snapshot,
        totals: Totals | None = None,
        *,
        listed: int | None = None,
        pages: Iterable[Page] | None = None,
    ) -> None:
        """Complete the `totals`, and list so many of the latest pages, or all. `pages` are all, if they are at hand."""
        self.snapshot = snapshot
        self.options = snapshot.options
        self.counts = snapshot.record.counts()
        self.marks = verdicts_in(snapshot.record.labels())
        self.totals = totals = totals or Totals()
        last_id = snapshot.record.last_id()
        unlisted = 0 if listed is None else last_id - listed * last_id // max(self.counts[Count.PAGES], 1)
        after = max(0, min(totals.last_id, unlisted))  # failures have ids too
        latest: deque[Page] = deque(maxlen=listed)
        for page in snapshot.record.pages(after, whole=False) if pages is None else pages:
            if page.id > totals.last_id:
                totals.add(page, self.options, self.marks)
            latest.append(page)
        is_cut = len(latest) > 0 and any(page.id < latest[0].id for page in totals.nearest)
        earlier = {page.id: page for page in self.review if page.id < latest[0].id} if is_cut else {}
        self.pages = [*(earlier[page_id] for page_id in sorted(earlier)), *latest]  # with those worth a review

    @cached_property
    def review(self) -> list[Page]:
        """The pages whose marks would teach most, best first. Any without stored features come last."""
        record, totals = self.snapshot.record, self.totals
        pages, features, others = [], [], []
        for page in (*totals.marked, *totals.nearest):
            page_id, example = next(record.training_examples(page.id - 1), (0, None))
            if example and example.page_features and page_id == page.id:
                pages.append(page)
                features.append(example.page_features)
            elif page.url not in self.marks:
                others.append(page)
        scores = np.array([page.relevance for page in pages])
        marked = [place for place, page in enumerate(pages) if page.url in self.marks]
        background = shipped_weights().backgrounds[Recipe.STATIC]
        chosen = most_informative(features, scores, marked, OFFERED, background) if pages else []
        return [*(pages[place] for place in chosen), *others][:OFFERED]

    def reason_of(self, page: Page) -> str:
        return drop_reason(page, self.options)

    @cached_property
    def frontier(self) -> tuple[int, int, list[Entry]]:
        """How many links wait, how many are dropped, and the next. A running crawl's stored scores lag, so it says."""
        snapshot = self.snapshot
        if told := snapshot.record.get_metadata(MetadataKey.NEXT):
            return told["waiting"], told["dropped"], list(filter(None, map(snapshot.links.find, told["urls"])))
        counts = snapshot.counts()
        best = [entry for entry in snapshot.links.best(inf, NEXT_LINKS) if entry.score > snapshot.floor]
        return counts["waiting"], counts["dropped"], best

    def ending(self, reason: str) -> str:
        """Return why the latest run ended."""
        error = self.snapshot.record.get_metadata(MetadataKey.ERROR)
        return f"Failed: {error}" if reason == Stop.ERROR and error else f"Stopped: {in_words(reason)}."

    def advice(self) -> Iterator[str]:
        counts, options, totals = self.counts, self.options, self.totals
        kept, pages, languages = totals.kept, totals.pages, totals.other_languages
        if pages and not counts[Count.WITH_LINKS]:
            yield "The pages downloaded have no links to follow."
        shells = counts[Count.SCRIPT_SHELLS]
        if shells and not options.render and (2 * shells > pages or not kept):
            yield f"{shells} of the pages need JavaScript. Add {option('render', 'true')} to read them."
        if unread := counts[Count.SKIPPED.by(NO_READER)] + counts[Count.FAILED.by(NO_READER)]:
            yield f"Passed over {counted(unread, 'PDF file')}. Reading PDFs needs the pdf extra: pip install pypdf"
        if not kept and (twin := self.snapshot.record.get_metadata(MetadataKey.OUTSIDE_TWIN)):
            yield (
                "The start page's version in your language is outside the site. To crawl it,"
                f" give {option('site', twin)}"
            )
        if languages.total() > max(kept, pages / 10):
            codes = ",".join([*sorted(options.wanted_languages), *(code for code, _ in languages.most_common(2))])
            yield (
                "Pages in other languages were neither kept nor followed. To have them,"
                f" add {option('languages', codes)}"
            )
        yield from self._one_site()
        yield from totals.warnings.lines()
        if totals.opting_out:
            names = ", ".join(name for name, _ in totals.opt_outs.most_common(4))
            way_out = f"{option('opted_out', 'drop')} leaves them out."
            yield f"{totals.opting_out:,} of the kept pages opt out of text mining ({names}). {way_out}"
        yield from self.pending()

    def _one_site(self) -> Iterator[str]:
        """Yield a line if a crawl that was free to go anywhere has kept nearly all its pages from one site."""
        options, totals = self.options, self.totals
        is_confined = options.site or options.allowed_domains or options.allow
        if is_confined or totals.kept < ONE_SITE_PAGES or not self.snapshot.record.get_metadata(MetadataKey.SEARCHES):
            return
        kept = Counter({site: count for (site, reason), count in totals.by_site.items() if reason == KEPT})
        for site, count in kept.most_common(1):
            if count >= ONE_SITE_SHARE * totals.kept:
                search = f"a general search, such as {option('search', 'mwmbl')}"
                way_out = "seeds on other sites" if options.search else search
                yield f"{count:,} of the kept pages are from {site}. For more of the web, add {way_out}."

    def llm_lines(self) -> Iterator[str]:
        """Yield what a language model has cost, and what it says of the scorer."""
        counts = self.counts
        if not (calls := counts[Count.LLM_CALLS]):
            return
        record = self.snapshot.record
        pages, links = (len(verdicts_in(record.labels(source))) for source in (Source.LLM, Source.LLM_ON_LINK))
        line = (
            f"Language model: {calls:,} of {self.options.llm_calls:,} calls, {counts[Count.LLM_PROMPT_TOKENS]:,} tokens"
            f" in and {counts[Count.LLM_COMPLETION_TOKENS]:,} out. Pages judged: {pages:,}. Links judged: {links:,}."
        )
        if unreadable := counts[Count.LLM_UNREADABLE]:
            line += f" Unreadable replies: {unreadable:,}."
        yield line
        if sampled := counts[Count.LLM_SAMPLED]:
            agreed = counts[Count.LLM_AGREED]
            share = agreed / sampled
            yield f"The scorer agreed with it on {agreed:,} of {sampled:,} pages drawn at random ({share:.0%})."

    def pending(self) -> Iterator[str]:
        """Yield what a resume would add to the results."""
        counts, options, totals, kept = self.counts, self.options, self.totals, self.totals.kept
        stop = self.snapshot.record.get_metadata(MetadataKey.STOP)
        if totals.spent[FAILED]:
            yield f"An item pipeline failed on {counted(totals.spent[FAILED], 'page')}; see the log. Resume to retry."
        if totals.spent[WAITING] and stop:
            names = ", ".join(Pipelines.of(self.snapshot.record).names)
            yield f"{totals.spent[WAITING]:,} pages are exported when you resume with the item pipeline {names}."
        if stop == Stop.ENOUGH and counts[Count.KEPT] < (options.max_relevant or 0):
            yield f"Marks have left {kept:,} of {options.max_relevant:,} pages. Resume it to get the rest."

    def summary(self) -> Iterator[str]:
        """Yield how many pages were kept, and what lets the user judge whether they are the ones wanted."""
        totals = self.totals
        if not self._has_kept_nothing:
            yield f"Kept {totals.kept:,} of {counted(totals.pages, 'page')}."
        yield from self.shortfall()
        if totals.kept and totals.best[0].relevance > totals.least_sure[0].relevance:
            best, worst = map(_with_relevance, (totals.best[0], totals.least_sure[0]))
            yield f"By the crawler's own verdicts, they range from {best} to {worst}."

    def shortfall(self) -> Iterator[str]:
        """Yield what the crawl has not found of its topic."""
        totals, coverage = self.totals, Coverage(self.snapshot.record)
        if self._has_kept_nothing:
            what = "on topic" if set(totals.spent) == {OFF_TOPIC} else "content on the topic"
            yield f"Nothing downloaded is {what}, so nothing was kept ({counted(totals.pages, 'page')})."
            yield f"{coverage.why_none_kept()} {what_to_try(totals.closest)}".strip()
        elif warning := coverage.partial_match():
            yield warning

    @property
    def _has_kept_nothing(self) -> bool:
        return self.totals.pages > 0 and not self.totals.kept and HELD.isdisjoint(self.totals.spent)
