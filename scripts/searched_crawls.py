"""Crawls like those of the test bed's corpus.py, in this process: the topic alone, a search, and budget to spare."""

import json
import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from benchmarks.testbed import TESTBED, import_testbed
from focused.crawler.crawl import Crawl, CrawlSettings
from focused.crawler.opening import open_crawl
from focused.crawler.options import Options
from focused.crawler.page_reader import Failure, Redirect
from focused.crawler.search import SearchPlan
from focused.extraction.document import Document, RawResponse, UnreadableError
from focused.extraction.responses import extract
from focused.frontier.base import Entry
from focused.links.model_files import load_model
from focused.sources.service import Hit, Results
from focused.store.sqlite.store import LocalStore
from focused.text.encoders import ENGLISH
from scripts.manuals import CrawlTopic, manual_topics, open_manuals

import_testbed()

import corpus  # noqa: E402
import judge  # noqa: E402
import serve  # noqa: E402
import snapshot  # noqa: E402

HITS = 20  # on a page of results
PARSED_PAGES = 3_000
FOLDS = 4  # into which topics are divided, to leave each out of a fit in turn


class Web(serve.ReplayProxy):
    """A snapshot's pages and its search, with no server in between."""

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__()
        self.db = db
        self.fetch = lru_cache(PARSED_PAGES)(self._fetch)

    def _fetch(self, url: str) -> Document | Redirect | Failure:
        status, header, body = self.reply(url)
        if status == 301:
            return Redirect(header.removeprefix("Location: "))
        if status != 200:
            return Failure(f"HTTP {status}")
        try:
            return extract(RawResponse(url=url, headers={"content-type": "text/html"}, body=body))
        except UnreadableError as error:
            return Failure(str(error))

    def search(self, query: str, page: int, under: str) -> Results:
        found = snapshot.search(self.db, query, HITS, under, HITS * page)
        hits = [Hit(url=serve.url_of(key), title=title, snippet=text) for key, title, text in found]
        return Results(hits=hits, has_more=bool(hits))


def key_of_page(url: str) -> str:
    return corpus.english(snapshot.page_key(url))


def budget_for(topic: CrawlTopic) -> int:
    return min(max(2 * len(topic.on), corpus.LEAST_BUDGET), corpus.MOST_BUDGET)


def crawl_for(web: Web, topic: CrawlTopic, encoder: str = ENGLISH, **arguments: object) -> Crawl:
    """Return the crawl when it has ended."""
    given = {"topic": topic.phrase, "max_pages": budget_for(topic)} | arguments
    if topic.searched:
        given["allowed_domains"] = topic.searched.partition("/")[0]
    settings = CrawlSettings(embeddings=encoder, allow_private=True)
    crawl = open_crawl(Options.parse(given), LocalStore(None), load_model("nb"), settings)
    plan, is_idle = SearchPlan(crawl), True
    while crawl.budget.room() > 0:
        if query := plan.next_query(idle=is_idle):
            plan.take(query, web.search(query.text, query.page, topic.searched))
        elif is_idle:
            break
        lease = crawl.lease()
        is_idle = not isinstance(lease, Entry)
        if isinstance(lease, Entry):
            found = web.fetch(lease.url)
            result = crawl.reader.parse(found, crawl.topic_setup.topic) if isinstance(found, Document) else found
            if page := crawl.take(lease, result):
                plan.note(page)
    crawl.learner.review()
    return crawl


def labelled_topics(work: Path) -> Iterator[tuple[Web, CrawlTopic]]:
    """Yield each topic that may be fitted on, with the pages that it is labelled on."""
    manuals, testbed = Web(open_manuals(work)), Web(snapshot.open_snapshot())
    for topic in manual_topics(manuals.db):
        yield manuals, topic
    for name in ("narrow", "wide", "topics"):
        for number, topic in enumerate(json.loads((TESTBED / f"{name}.json").read_text())):
            on, either = corpus.labels(testbed, topic)
            has_subjects = "seeds" in topic
            if has_subjects:
                either |= judge.link_lists({key for (key,) in testbed.db.execute("SELECT key FROM pages")})
            yield (
                testbed,
                CrawlTopic(
                    phrase=topic["topic"],
                    group=f"test bed {number % FOLDS}",
                    kind=f"{name}.json" if on else "narrow.json absent",
                    on=frozenset(on),
                    either=frozenset(either),
                    searched=topic["site"] if has_subjects else "",
                ),
            )
