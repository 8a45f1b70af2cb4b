"""Giving a crawl the user's marks, and noting what they changed."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from focused.core.crawl import Crawl
from focused.extraction.urls import spellings
from focused.frontier.contract import Ending, Links
from focused.store.contract import bare_pages
from focused.store.inbox import post_marks, unread_marks
from focused.store.names import Memo

NAMED_URLS = 3


def teach(crawl: Crawl, folder: Path, given: Mapping[str, bool | None] | None = None) -> bool:
    """Take the marks made on the live page, and then those `given`. Return whether any was new."""
    record = crawl.store.record
    if given:
        standing = {**crawl.marks, **unread_marks(folder, record)[0]}
        post_marks(folder, {url: verdict for url, verdict in given.items() if standing.get(url) != verdict})
    posted, read_to = unread_marks(folder, record)
    marks = {url: verdict for url, verdict in posted.items() if crawl.marks.get(url) != verdict}
    if marks:
        record.remember(Memo.BEHIND, True)
        crawl.learner.review()  # or what the crawl has learned since would be put down to the marks
        before = _kept(crawl)
        crawl.mark(marks)
        after = _kept(crawl)
        record.remember(Memo.CHANGED, {"added": sorted(after - before), "removed": sorted(before - after)})
    if posted:
        record.remember(Memo.MARKS_READ, read_to)
    return bool(marks)


def unknown_marks_lines(links: Links, urls: Collection[str]) -> Iterator[str]:
    """Say how many of the marked URLs are not pages of the crawl: the file may be another crawl's."""
    unknown = [url for url in urls if not _is_fetched(links, url)]
    if unknown:
        named = ", ".join(unknown[:NAMED_URLS])
        yield f"{len(unknown):,} of {len(urls):,} marks are on URLs that this crawl does not have, such as {named}"


def _is_fetched(links: Links, url: str) -> bool:
    return any(entry and entry.ending == Ending.FETCHED for entry in map(links.find, spellings(url)))


def _kept(crawl: Crawl) -> set[int]:
    return {page.id for page in bare_pages(crawl.store.record) if page.is_kept}
