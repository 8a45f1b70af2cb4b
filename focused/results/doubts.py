"""A warning that the verdicts of a crawl are not to be trusted as they stand."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from focused.intelligence.lesson import RELEVANT
from focused.store.pages import Page

CLOSE, SURE = 0.2, 0.75
LEAST_PAGES = 5
NAMED = 2
ADVICE = "mark a few pages with `focused watch` or in report.html, or give one as -a {}=URL."


@dataclass(slots=True)
class Doubts:
    """Takes the content pages that the judge decided on."""

    kept: int = 0
    unsure: int = 0
    close: int = 0
    least_sure: list[tuple[float, str]] = field(default_factory=list)
    closest: list[tuple[float, str]] = field(default_factory=list)

    def add(self, page: Page) -> None:
        self.kept += page.relevance >= RELEVANT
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
                f" If they are, {ADVICE.format('counterexamples')}"
            )
        if self.close >= max(LEAST_PAGES, self.kept):
            yield (
                f"{self.close} pages came close and were not kept, such as {_titles(self.closest)}."
                f" If you want them, {ADVICE.format('examples')}"
            )


def what_to_try(pages: Iterable[Page]) -> str:
    """Return advice for a crawl that keeps nothing, given some of its pages."""
    nearest = sorted(((page.relevance, page.title or page.url) for page in pages), reverse=True)[: NAMED + 1]
    advice = "Try fewer or plainer words, other seeds, or a page that you want as -a examples=URL."
    return f"The nearest are {_titles(nearest)}. {advice}" if nearest else advice


def _titles(pages: list[tuple[float, str]]) -> str:
    return " and ".join(f'"{title[:50]}"' for _, title in pages)
