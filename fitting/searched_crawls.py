"""Crawls of a labelled set in this process, as a user starts them: the topic alone, a search, and budget to spare."""

from functools import cache, lru_cache
from urllib.parse import urlsplit

from fitting.labelled_sets import LabelledSet, Topic
from fitting.page_index import PageIndex, document_from, open_index
from focused.crawler.crawl import Crawl
from focused.crawler.opening import open_crawl
from focused.crawler.options import Options
from focused.crawler.page_reader import Failure, Redirect
from focused.crawler.search import SearchPlan
from focused.crawler.settings import CrawlSettings
from focused.extraction.document import Document, UnreadableError
from focused.frontier.base import Entry
from focused.links.model_files import load_model
from focused.sources.service import Results
from focused.store.sqlite.store import LocalStore
from focused.text.encoders import ENGLISH

HITS = 20  # on a page of results
PARSED_PAGES = 3_000
# A crawl's budget is twice the topic's pages, within these limits. One that keeps to a site may have more.
LEAST_BUDGET, MOST_BUDGET, MOST_BUDGET_ON_A_SITE = 40, 80, 150


class Web:
    """A set's pages and its search, with no server in between."""

    def __init__(self, index: PageIndex) -> None:
        self.index = index
        self.fetch = lru_cache(PARSED_PAGES)(self._fetch)

    def _fetch(self, url: str) -> Document | Redirect | Failure:
        if name := self.index.name_at(url):
            try:
                return document_from(self.index.named(name), url)
            except UnreadableError as error:
                return Failure(str(error))
        if self.index.name_at(f"{url}/"):
            return Redirect(f"{url}/")
        return Failure("HTTP 404")

    def search(self, query: str, page: int, under: str) -> Results:
        hits = self.index.search(query, HITS, under, HITS * page)
        return Results(hits=hits, has_more=bool(hits))


@cache
def web_of(labelled: LabelledSet) -> Web:
    return Web(open_index(labelled))


def budget_for(topic: Topic) -> int:
    pages = len(set(topic.relevant) - set(topic.unlabelled))
    return min(max(2 * pages, LEAST_BUDGET), MOST_BUDGET_ON_A_SITE if topic.crawled_under else MOST_BUDGET)


def crawl_for(web: Web, topic: Topic, strategy: str) -> Crawl:
    """Return the crawl when it has ended."""
    given = {"topic": topic.topic, "max_pages": budget_for(topic), "strategy": strategy, "prune": False}
    if topic.crawled_under:
        given["allowed_domains"] = urlsplit(topic.crawled_under).hostname
    settings = CrawlSettings(embeddings=ENGLISH, allow_private=True)
    crawl = open_crawl(Options.parse(given), LocalStore(None), load_model("nb"), settings)
    plan, is_idle = SearchPlan(crawl), True
    while crawl.budget.room() > 0:
        if query := plan.next_query(idle=is_idle):
            plan.take(query, web.search(query.text, query.page, topic.crawled_under))
        elif is_idle:
            break
        lease = crawl.lease()
        is_idle = not isinstance(lease, Entry)
        if isinstance(lease, Entry):
            found = web.fetch(lease.url)
            result = crawl.reader.parse(found) if isinstance(found, Document) else found
            if page := crawl.record(lease, result):
                plan.note(page)
    crawl.learner.review()
    return crawl
