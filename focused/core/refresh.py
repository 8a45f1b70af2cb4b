"""Revisiting a finished crawl."""

from collections import Counter

from focused.core.crawl import Crawl
from focused.extraction.document import Document
from focused.frontier.contract import Ending, Entry, Outcome, Page, Status


class Refresh:
    """Asks again for the relevant pages and the hubs that led to them, and follows only links that are new.

    Unchanged pages cost no budget. An interrupted refresh carries on; a finished one starts over.
    """

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        store = crawl.store
        pages = {
            page.url: page for page in store.pages(whole=False) if page.status not in (Status.REPLACED, Status.GONE)
        }
        self._ids = {url: page.id for url, page in pages.items()}
        start = store.recall("refresh")
        if start is None:
            led_to = Counter(page.parent_url for page in pages.values() if page.is_kept)
            worth = {
                url: p.relevance + led_to[url] for url, p in pages.items() if p.is_kept or p.is_seed or led_to[url]
            }
            worth |= {entry.url: led_to[entry.url] for entry in store.entries() if entry.ending == Ending.LISTED}
            store.reopen(list(worth), [2 - 1 / (1 + value) for value in worth.values()], crawl.learner.score)
            start = {"lessons": crawl.learner.count, "last_page": max(self._ids.values(), default=0)}
            start = store.remember("refresh", start | {"pages": store.counters()["pages"]})
        self._start: dict[str, int] = start
        crawl.page_budget += start["pages"]
        crawl.learner.begin_refresh(start["lessons"])

    def earlier(self, url: str) -> Page | None:
        return self._crawl.store.page(self._ids[url]) if url in self._ids else None

    def validators(self, url: str) -> dict[str, str]:
        """Return the headers that make a request conditional."""
        page = self.earlier(url)
        names = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
        return {asked: page.headers[given] for given, asked in names.items() if page and given in page.headers}

    def is_unchanged(self, earlier: Page, document: Document) -> bool:
        """Whether a page sent again says the same. Its links are followed all the same."""
        return (earlier.title, earlier.text) == (document.title, "" if document.noindex else document.text)

    def unchanged(self, lease: Entry, pause: float) -> None:
        self._crawl.store.complete(lease, Outcome(ending=Ending.FETCHED, pause=pause, marks=["unchanged"]))

    def finish(self, *, is_done: bool) -> dict[str, list[str]]:
        """Return the URLs that are new, changed and gone."""
        store, last_page = self._crawl.store, self._start["last_page"]
        pages = list(store.pages(whole=False))
        before = {page.url for page in pages if page.id <= last_page}
        since = [page.url for page in pages if page.id > last_page]
        told = set(store.recall("gone") or ())
        gone = [page.url for page in pages if page.status == Status.GONE]
        if is_done:
            store.remember("refresh", None)
            store.remember("gone", gone)
        return {
            "new": [url for url in since if url not in before],
            "changed": [url for url in since if url in before],
            "gone": [url for url in gone if url not in told],
        }
