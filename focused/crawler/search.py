"""What to search for, when to search again, and what becomes of the hits."""

from collections import Counter, deque
from collections.abc import Iterable
from math import inf

import numpy as np

from focused.base.arrays import key_of
from focused.base.errors import FocusedError
from focused.base.spelling import setting
from focused.base.terminal import printable
from focused.crawler.crawl import Crawl
from focused.extraction.document import Document, Link
from focused.extraction.language import language_in_url
from focused.extraction.urls import normalise, resolve_url, without_route
from focused.frontier.base import Precedence
from focused.links.strategies.adaptive import Adaptive
from focused.sources.service import Hit, Query, Results, Service, seeds_advice
from focused.store.formats import Count, MetadataKey
from focused.store.pages import Page
from focused.text.tokens import stemmer, stop_words, words_of
from focused.topic.senses import Meaning, is_split

SEEDS = 5  # of the first hits; the rest, and all later hits, compete as links
HIT_RELEVANCE = 0.8  # results are weighed as the links of a page this relevant
PAGES_BETWEEN = 10
MOST_MEANINGS = 5
FRUITLESS_SEARCHES = 6  # in a row, after which no relevant page turned up


class SearchPlan:
    """Takes turns between the topic's next page of results and the topic with a word learned from kept pages."""

    def __init__(self, crawl: Crawl, *, apart: bool = False) -> None:
        """`apart` is for a service that wants all the words of a query: it is asked for each alternative."""
        self._crawl = crawl
        self._stem = stemmer(crawl.options.language)
        self._finds: deque[set[str]] = deque(maxlen=30)
        self._stop_words = stop_words(crawl.options.language)
        parsed_topic = crawl.reader.topic_setup.builder.parsed_topic
        queries = [*parsed_topic.queries(apart=apart), *crawl.labels.description.queries]
        spelled = [query.casefold() for query in queries]
        self.first_queries = [text for n, text in enumerate(queries) if text.casefold() not in spelled[:n]]
        self._unasked = self._not_in(self._asked())
        self._searched_at = 0
        self._kept_then = 0
        self._fruitless = 0

    @property
    def has_begun(self) -> bool:
        return bool(self._asked() and self._crawl.store.record.get_metadata(MetadataKey.SEEDED))

    def note(self, page: Page) -> None:
        """Take a page that was fetched without a login. Words of private pages are never sent to a search service."""
        if page.is_kept and self._crawl.scope.is_public(page.url):
            self._finds.append({word.lower() for word in words_of(f"{page.title} {page.text[:1500]}")})

    def next_query(self, *, idle: bool) -> Query | None:
        """Return the search to make now, if any. `idle` says that the frontier has nothing left to fetch."""
        strategy, counts = self._crawl.learner.strategy, self._crawl.store.record.counts()
        is_due = idle or (counts[Count.PAGES] >= self._searched_at + PAGES_BETWEEN and strategy.wants_seeds())
        if not is_due and len(self._unasked) in (0, len(self.first_queries)):
            return None
        asked = self._asked()
        self._unasked = self._not_in(asked)
        if self._unasked:
            return Query(self._unasked[0], 0)
        self._searched_at = counts[Count.PAGES]
        if counts[Count.KEPT] > self._kept_then:
            self._kept_then, self._fruitless = counts[Count.KEPT], 0
        if not isinstance(strategy, Adaptive) or self._fruitless >= FRUITLESS_SEARCHES:
            return None
        self._fruitless += 1
        onward = sorted((Query(text, page) for text, page in asked.items() if page), key=lambda query: query.page)
        topics = list(asked)[: len(self.first_queries)]  # as first typed: a resume may spell them otherwise
        if first := next((query for query in onward if query.text in topics and query.page <= len(asked)), None):
            return first
        word = self._learned_word(strategy, " ".join(asked))
        return Query(f"{topics[len(asked) % len(topics)]} {word}", 0) if word else next(iter(onward), None)

    def charge(self, service: Service) -> None:
        """Count a search that is about to be made, or raise FocusedError if the crawl has had all that it may.

        The count is stored first, so the limit holds across resumes, kills and workers.
        """
        if service.max_searches == inf:
            return
        if self._crawl.store.record.increment(Count.SEARCH_CALLS.by(service.name)) > service.max_searches:
            raise FocusedError(f"{service.name} has had the {service.max_searches} searches that one crawl may make.")

    def open_meanings(self, results: Results) -> list[Meaning]:
        """Return the meanings that the first hits show, if no one of them is clearly the topic."""
        topic_setup = self._crawl.reader.topic_setup
        meanings = [] if topic_setup.has_final_senses else topic_setup.builder.meanings(_samples(results))
        return meanings[:MOST_MEANINGS] if is_split(meanings) else []

    def take(self, query: Query, results: Results, chosen: Meaning | None = None) -> None:
        """Queue the hits that are about the topic's sense. A first search with none to queue is an error."""
        crawl, asked = self._crawl, self._asked()
        hits = {url: hit for hit in results.hits if (url := normalise(without_route(hit.url))) and "//" in hit.url}
        samples = [f"{hit.title}. {hit.snippet}" for hit in hits.values()]
        if plain := _samples(results):
            crawl.choose_senses(plain, chosen)
        fits = crawl.reader.topic_setup.builder.fits(crawl.reader.topic, samples)
        is_first = query.text in self._unasked
        self._unasked = self._not_in([*asked, query.text])
        takes_all = is_first and not any(fits)
        links = [
            _link_to(url, hit, query)
            for (url, hit), fit in zip(hits.items(), fits, strict=True)
            if (fit or hit.is_hub or takes_all) and not crawl.scope.objection(url)
        ]
        if is_first and not self._unasked and not links and not crawl.store.record.get_metadata(MetadataKey.SEEDED):
            raise self._no_seeds(hits, results.note)
        ranks = np.arange(len(links))
        seeds = max(2, SEEDS // len(self.first_queries)) if is_first else 0
        forced = np.where(ranks < seeds, Precedence.FOUND.value + 0.5 / (ranks + 1), 0)
        if links:
            crawl.enqueue_seeds(Document(url="http://search/", links=links), relevance=HIT_RELEVANCE, precedence=forced)
        crawl.store.record.set_metadata(
            MetadataKey.SEARCHES, asked | {query.text: query.page + 1 if results.has_more else 0}
        )

    def _no_seeds(self, urls: Iterable[str], note: str) -> FocusedError:
        """Return the error for first searches that gave these hits, of which none can be used."""
        reasons = {self._crawl.scope.objection(url) or "another sense" for url in urls}
        why = f"no hit can be used: {', '.join(sorted(reasons))}" if reasons else note or "no hits"
        hint = ""
        if "private address" in reasons:
            hint = f" To allow private addresses, add {setting('FOCUSED_ALLOW_PRIVATE', 'true')}."
        topic = self._crawl.options.topic
        return FocusedError(f"The search for {topic!r} gave no seeds ({why}).{hint} Try other words. {seeds_advice()}.")

    def _not_in(self, asked: Iterable[str]) -> list[str]:
        known = {text.casefold() for text in asked}
        return [text for text in self.first_queries if text.casefold() not in known]

    def _asked(self) -> dict[str, int]:
        """Return each query so far with its next page, or 0 if it has no more."""
        return self._crawl.store.record.get_metadata(MetadataKey.SEARCHES) or {}

    def _learned_word(self, strategy: Adaptive, used: str) -> str | None:
        taken = set(map(self._stem, words_of(used)))
        counts = Counter(word for words in self._finds for word in sorted(words) if len(word) > 3 and word.isalpha())
        words = [
            word
            for word, _ in counts.most_common(300)
            if word not in self._stop_words and self._stem(word) not in taken
        ]
        if not words:
            return None
        lifts = strategy.statistics.word_lifts(np.array([key_of(self._stem(word)) for word in words], np.uint32))
        return words[int(np.argmax(lifts * np.sqrt([counts[word] for word in words])))]


def _link_to(url: str, hit: Hit, query: Query) -> Link:
    address = resolve_url(hit.url)
    return Link(
        url,
        printable(hit.title),
        hit.snippet,
        region=f"search {query.text} {query.page}",
        language=language_in_url(url, "http://search/"),
        address=None if address == url else address,
    )


def _samples(results: Results) -> list[str]:
    return [f"{hit.title}. {hit.snippet}" for hit in results.hits if not hit.is_hub]
