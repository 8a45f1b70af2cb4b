"""Pools: for each topic of the labelled sets, the relevant pages, near misses and others that a fit sees."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from fitting.cache import cache_folder, cached
from fitting.labelled_sets import LabelledSet, Topic
from fitting.manifest import SEED
from fitting.page_index import document_from, open_index
from fitting.searched_crawls import PARSED_PAGES, crawl_for, web_of
from focused.base.arrays import key_of
from focused.extraction.document import Document, Kind
from focused.relevance.features import PageFeatures

STRAYS = 25  # pages of other sets, for a topic that takes them
INFORMATIVE_KINDS = (Kind.CONTENT, Kind.LIST, Kind.THIN)

SetPage = tuple[LabelledSet, str]  # a page, by its set and its name


@dataclass(frozen=True)
class PoolPlan:
    """All that decides a pool."""

    labelled: LabelledSet
    topic: Topic
    strays: tuple[SetPage, ...] = ()
    strategy: str = "adaptive"  # of the crawl, if the topic lists no pages


@dataclass
class Pool:
    """One topic's pages, with their labels."""

    topic: str
    kind: str  # what the figures are reported under
    fold: int
    is_fitted: bool
    language: str
    documents: list[Document]
    labels: list[bool | None]  # None for a page that is met, and counts neither way
    strays: int = 0  # so many of the last pages are of other sets, and are scored alone
    senses: tuple[str, ...] | None = None  # as a crawl has chosen them
    weight: float = 1.0
    pages: list[PageFeatures] = field(default_factory=list)  # as the scorer takes them


def plans_for(sets: Sequence[LabelledSet], share: float) -> list[PoolPlan]:
    """Return a plan for each topic. Every second one that keeps to a site is also crawled breadth-first."""
    topics = {labelled: labelled.topics(share) for labelled in sets}
    offered = [(own, name) for own in sets for topic in topics[own] if topic.takes_strays for name in topic.pages]
    plans = []
    for labelled in sets:
        others = [(own, name) for own, name in offered if own is not labelled]
        for number, topic in enumerate(topics[labelled]):
            count = min(STRAYS, len(others)) if topic.takes_strays else 0
            strays = random.Random(f"{SEED} {topic.topic}").sample(others, count)
            plans.append(PoolPlan(labelled, topic, tuple(strays)))
            if topic.crawled_under and number % 2:
                plans.append(PoolPlan(labelled, topic, strategy="bfs"))
    return plans


def pool_of(plan: PoolPlan) -> Pool:
    topic, senses = plan.topic, None
    if topic.pages:
        names = list(topic.pages)
        documents = [listed_document(plan.labelled, name) for name in names]
    else:
        urls, senses = cached(cache_folder(plan.labelled) / "crawls", plan, lambda: _crawled(plan))
        web = web_of(plan.labelled)
        fetched = [(url, page) for url in urls if isinstance(page := web.fetch(url), Document)]
        english = [(url, page) for url, page in fetched if page.language in (None, "en")]
        names = [web.index.name_at(url) for url, _ in english]
        documents = [_without_menus(page) for _, page in english]
    labels = [
        None if document.url and document.kind != Kind.CONTENT else label
        for document, label in zip(documents, topic.labels_of(names), strict=True)
    ]
    return Pool(
        topic=topic.topic,
        kind="breadth-first" if plan.strategy == "bfs" else topic.kind,
        fold=topic.fold_number,
        is_fitted=not topic.held_out,
        language=topic.language,
        documents=documents + [listed_document(*stray) for stray in plan.strays],
        labels=labels + [False] * len(plan.strays),
        strays=len(plan.strays),
        senses=senses,
    )


@lru_cache(PARSED_PAGES)
def listed_document(labelled: LabelledSet, name: str) -> Document:
    page = open_index(labelled).named(name)
    return document_from(page, page.url or f"http://pages.test/{key_of(name)}")


def _crawled(plan: PoolPlan) -> tuple[list[str], tuple[str, ...]]:
    """Return the URLs that a crawl fetches, and the senses that it chooses for the topic's words."""
    crawl = crawl_for(web_of(plan.labelled), plan.topic, plan.strategy)
    pages = crawl.store.record.pages(whole=False)
    urls = [page.url for page in pages if page.kind in INFORMATIVE_KINDS and not page.duplicate_of]
    return urls, crawl.reader.topic.sense_names


def _without_menus(document: Document) -> Document:
    """Return the document with no more of its links than the scorer reads, since reading links takes longest."""
    return replace(document, links=[link._replace(context="") for link in document.links if not link.in_menu])
