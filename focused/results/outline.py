"""A crawl in outline: the figures and the words on which the terminal, the report and the live page agree."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from math import inf

from focused.core.stopping import Stop, in_words
from focused.extraction.pdf import NO_READER
from focused.frontier.contract import Entry
from focused.relevance.labels import verdicts_in
from focused.results.doubts import what_to_try
from focused.results.snapshot import Snapshot
from focused.results.spending import FAILED, HELD, OFF_TOPIC, WAITING, spent_on
from focused.results.totals import Totals
from focused.store.edits import Pipelines
from focused.store.names import Count, Memo
from focused.store.pages import Page

NEXT_LINKS = 10


class Outline:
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
        earlier = {page.id: page for page in totals.nearest if latest and page.id < latest[0].id}
        self.pages = [*(earlier[page_id] for page_id in sorted(earlier)), *latest]  # with those worth a review

    def reason_of(self, page: Page) -> str:
        return spent_on(page, self.options)

    @cached_property
    def frontier(self) -> tuple[int, int, list[Entry]]:
        """How many links wait, how many are dropped, and the next. A running crawl's stored scores lag, so it says."""
        snapshot = self.snapshot
        if told := snapshot.record.recall(Memo.NEXT):
            return told["waiting"], told["dropped"], list(filter(None, map(snapshot.links.find, told["urls"])))
        counts = snapshot.counts()
        best = [entry for entry in snapshot.links.best(inf, NEXT_LINKS) if entry.score > snapshot.floor]
        return counts["waiting"], counts["dropped"], best

    def ending(self, reason: str) -> str:
        """Return why the latest run ended."""
        error = self.snapshot.record.recall(Memo.ERROR)
        return f"Failed: {error}" if reason == Stop.ERROR and error else f"Stopped: {in_words(reason)}."

    def advice(self) -> Iterator[str]:
        counts, options, totals = self.counts, self.options, self.totals
        kept, pages, languages = totals.kept, totals.pages, totals.other_languages
        if pages and not counts[Count.WITH_LINKS]:
            yield "The pages downloaded have no links to follow."
        shells = counts[Count.SCRIPT_SHELLS]
        if shells and not options.render and (2 * shells > pages or not kept):
            yield f"{shells} of the pages look like script shells: try -a render=true."
        if unread := counts[Count.SKIPPED.by(NO_READER)] + counts[Count.FAILED.by(NO_READER)]:
            yield f"{unread} PDF files were passed over. Reading them needs the pdf extra: pip install pypdf"
        if languages.total() > max(kept, pages / 10):
            codes = ",".join([*sorted(options.wanted_languages), *(code for code, _ in languages.most_common(2))])
            yield f"Pages in other languages were neither kept nor followed. To have them, add -a languages={codes}"
        yield from totals.doubts.lines()
        if totals.opting_out:
            names = ", ".join(name for name, _ in totals.opt_outs.most_common(4))
            way_out = "-a opted_out=drop leaves them out."
            yield f"{totals.opting_out:,} of the kept pages opt out of text mining ({names}). {way_out}"
        yield from self.pending()

    def pending(self) -> Iterator[str]:
        """Yield what a resume would add to the results."""
        counts, options, totals, kept = self.counts, self.options, self.totals, self.totals.kept
        stop = self.snapshot.record.recall(Memo.STOP)
        if totals.spent[FAILED]:
            yield f"An item pipeline failed on {totals.spent[FAILED]:,} pages; see the log. A resume tries them again."
        if totals.spent[WAITING] and stop:
            names = ", ".join(Pipelines.of(self.snapshot.record).names)
            yield f"{totals.spent[WAITING]:,} pages are exported when you resume with the item pipeline {names}."
        if stop == Stop.ENOUGH and counts[Count.KEPT] < (options.max_relevant or 0):
            yield f"Marks have left {kept:,} of {options.max_relevant:,} pages. Resume it to get the rest."

    def summary(self) -> str:
        kept, pages = self.totals.kept, self.totals.pages
        if pages and not kept and HELD.isdisjoint(self.totals.spent):
            what = "on topic" if set(self.totals.spent) == {OFF_TOPIC} else "content on the topic"
            return (
                f"Nothing downloaded is {what}, so nothing was kept ({pages} pages). {what_to_try(self.totals.nearest)}"
            )
        return f"Kept {kept:,} of {pages:,} pages ({kept / max(pages, 1):.0%})."
