"""Finished crawls side by side: which of their pages are relevant, their table, and what makes them unlike."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from focused.base.arrays import Flags, Floats
from focused.base.errors import FocusedError
from focused.base.terminal import counted, printable
from focused.crawler.lookup import find_page
from focused.crawler.options import Options
from focused.crawler.stops import FINISHED
from focused.frontier.base import Links, Precedence
from focused.links.strategies import PROBABILISTIC
from focused.output.snapshot import StoredSnapshot
from focused.store.formats import MetadataKey
from focused.store.pages import Status
from focused.training.user_labels import UserLabels, topic_key


@dataclass(frozen=True, kw_only=True, slots=True)
class FinishedCrawl:
    """What a comparison needs of one crawl."""

    name: str
    options: Options
    finds: Flags  # for each page in the order of download, whether it is relevant
    has_labels: bool  # the user's labels name one of its pages
    labelled: int  # the pages that the user's labels judge; the others have the crawl's own verdict
    seeds: frozenset[str]
    search_hits: int  # among its pages
    encoder: str
    stop: str | None
    is_refreshed: bool

    @property
    def harvest(self) -> Floats:
        """The harvest rate after each page."""
        return np.asarray(self.finds.cumsum() / np.arange(1, len(self.finds) + 1))

    @property
    def model(self) -> str:
        """The link model's name, or nothing if the strategy has none."""
        return Path(self.options.model).name if self.options.strategy in PROBABILISTIC else ""


def read_crawl(folder: Path, labels: UserLabels) -> FinishedCrawl:
    """Return the crawl in a folder, with its pages judged by the labels where those have a verdict."""
    with StoredSnapshot.of_folder(folder) as snapshot:
        record, options = snapshot.downloads, snapshot.options
        downloads = list(record.pages(whole=False))
        pages = [page for page in downloads if page.status != Status.REPLACED]
        if not pages:
            raise FocusedError(f"The crawl in {folder} has no pages: run it again, or leave it out.")
        urls = {page.url for page in pages}
        named = _by_page(labels.verdicts(options.topic), urls, snapshot.links)
        verdicts = dict.fromkeys(urls, False) | named if labels.are_complete else named
        supplied = list(snapshot.links.find_all(page.url for page in pages if page.is_seed))
        found = [entry for entry in supplied if entry.precedence < Precedence.COUNTEREXAMPLE.value]
        return FinishedCrawl(
            name=printable(str(folder)),
            options=options,
            finds=np.array([verdicts.get(page.url, page.is_kept) for page in pages], bool),
            has_labels=bool(named),
            labelled=sum(page.url in verdicts for page in pages),
            seeds=frozenset(entry.url for entry in supplied if entry.precedence),
            search_hits=len(found) if record.get_metadata(MetadataKey.SEARCHES) else 0,
            encoder=str(snapshot.job.get("encoder")),
            stop=record.get_metadata(MetadataKey.STOP),
            is_refreshed=any(page.status in (Status.REPLACED, Status.GONE) for page in downloads),
        )


def _by_page(verdicts: Mapping[str, bool], pages: Collection[str], links: Links) -> dict[str, bool]:
    """Return the verdicts under the URLs of their pages. One on a page's own URL outranks one on another spelling."""
    by_page: dict[str, bool] = {}
    for url, verdict in verdicts.items():
        page = find_page(links, pages, url)
        if page and (page == url or page not in verdicts):
            by_page[page] = verdict
    return by_page


def table(crawls: Sequence[FinishedCrawl]) -> Iterator[str]:
    """Yield the lines of a table with a row for each crawl. If their sizes differ, it has the harvest at the least."""
    least = min(len(crawl.finds) for crawl in crawls)
    columns = {
        "Crawl": [crawl.name for crawl in crawls],
        "Strategy": [crawl.options.strategy for crawl in crawls],
        "Model": [crawl.model or "-" for crawl in crawls],
        "Pages": [str(len(crawl.finds)) for crawl in crawls],
        "Relevant": [str(crawl.finds.sum()) for crawl in crawls],
        "Harvest": [f"{crawl.harvest[-1]:.3f}" for crawl in crawls],
    }
    if any(len(crawl.finds) > least for crawl in crawls):
        columns[f"Harvest at {least}"] = [f"{crawl.harvest[least - 1]:.3f}" for crawl in crawls]
    columns["Stopped by"] = [crawl.stop or "-" for crawl in crawls]
    cells = [[title, *map(printable, values)] for title, values in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    for row in zip(*cells, strict=True):
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def judged_by(crawls: Sequence[FinishedCrawl]) -> str:
    """Return a sentence that says whose verdicts the figures rest on."""
    labelled, pages = sum(crawl.labelled for crawl in crawls), sum(len(crawl.finds) for crawl in crawls)
    if not labelled:
        return "Judged by the crawls' own verdicts."
    if labelled == pages:
        return "Judged by your labels."
    return f"Judged by your labels for {labelled:,} of {pages:,} pages, and by the crawls' own verdicts for the rest."


def warnings_on(crawls: Sequence[FinishedCrawl]) -> Iterator[str]:
    """Yield a line for each thing, other than the order of links, that may explain a difference between the crawls."""
    first = crawls[0]
    if others := [crawl.name for crawl in crawls if topic_key(crawl.options.topic) != topic_key(first.options.topic)]:
        yield f"The crawls had different topics: {', '.join(others)} did not have that of {first.name}."
    if others := [crawl.name for crawl in crawls if crawl.seeds != first.seeds]:
        yield (
            f"The crawls had different seeds: {', '.join(others)} did not start from those of {first.name}."
            " Give each the same --seeds."
        )
    if hits := [f"{counted(crawl.search_hits, 'page')} of {crawl.name}" for crawl in crawls if crawl.search_hits]:
        yield (
            f"Search hits, and not links, led to {', '.join(hits)}. Searching lifts any strategy, even breadth-first."
            " Give each crawl the same --seeds, and no --search."
        )
    if len({_scorer_of(crawl) for crawl in crawls if crawl.labelled < len(crawl.finds)}) > 1:
        yield "The crawls judged their pages in different ways, such as by other encoders. Give --labels."
    for crawl in crawls:
        if crawl.stop not in FINISHED:
            yield f"The crawl in {crawl.name} has not finished. Its figures are those of the pages so far."
        if crawl.is_refreshed:
            yield f"The crawl in {crawl.name} was refreshed, so its pages are no longer in the order of its strategy."


def _scorer_of(crawl: FinishedCrawl) -> tuple[object, ...]:
    """Return what a crawl's own verdicts depend on, besides its topic and marks."""
    options = crawl.options
    parts = {"embeddings", "wordnet"}.intersection(options.without)
    return crawl.encoder, frozenset(parts), options.llm, options.examples, options.counterexamples
