"""Which pages go to the feeds, and when."""

from collections.abc import Iterator

from focused.core.crawl import Crawl
from focused.frontier.contract import Page, Status

SETTLED_PAGES = 100  # by then a verdict of the moment rarely differs from the final one


class Outbox:
    """Holds the first pages back until the judge has settled. A page not kept then is sent later if it comes to be.

    A resumed crawl sends its earlier pages again, so that each run's feed is whole.
    """

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        earlier = () if crawl.store.shared else crawl.store.pages(whole=False)
        self._held = {page.url for page in earlier if page.status == Status.PAGE}
        self._is_settled = False
        self._sent_relevant = 0

    def add(self, page: Page) -> Iterator[Page]:
        """Take a page just recorded, and yield those that are now due."""
        if self._is_settled and self._admit(page):
            yield page
        elif page.status == Status.PAGE:
            self._held.add(page.url)
        if not self._is_settled and not self._crawl.options.refresh and len(self._held) >= SETTLED_PAGES:
            self._is_settled = True
            yield from self.flush()

    def flush(self) -> Iterator[Page]:
        """Judge all pages again, and yield the held ones that are to be exported."""
        store = self._crawl.store
        self._crawl.learner.review()
        for page_id, url in [(p.id, p.url) for p in store.pages(whole=False) if p.url in self._held and self._admit(p)]:
            self._held.remove(url)
            yield store.page(page_id)

    def _admit(self, page: Page) -> bool:
        options = self._crawl.options
        if not page.is_kept:
            return options.keep == "all" and page.status == Status.PAGE
        self._sent_relevant += 1
        return not options.max_relevant or self._sent_relevant <= options.max_relevant
