"""The loop of a crawl: lease a link, and say what came of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any

import numpy as np

from focused.base.arrays import key_of
from focused.base.limits import MAX_REDIRECTS, MAX_WAIT_SECONDS
from focused.core.inheritance import Listings, inherit_path, inherit_relevance
from focused.core.learner import Learner
from focused.core.migration import Migration
from focused.core.options import Options
from focused.core.reader import Failure, Reader, Reading, Redirect, Result, Unchanged
from focused.core.records import counts_for, page_of
from focused.core.refresh import Refresh, says_the_same
from focused.core.scope import Scope
from focused.core.understanding import Understanding
from focused.extraction.document import Document, Link, Reply
from focused.extraction.urls import origin_of
from focused.frontier.contract import Ending, Entry, Rule, Wait
from focused.frontier.tiers import LEAST_ORDINARY, Precedence, Tier
from focused.intelligence.lesson import Lesson, Occasion
from focused.intelligence.models.files import Model
from focused.intelligence.strategies.base import Setting
from focused.representation.evidence import ATTRIBUTES, pick
from focused.store.contract import Outcome, Store
from focused.store.layout import CURRENT
from focused.store.names import Count, Memo
from focused.store.pages import Page, Status

PARENT_PAGE = ATTRIBUTES.index("parent_page")


@dataclass(frozen=True, kw_only=True, slots=True)
class Conduct:
    """The settings that bear on a crawl's loop."""

    embeddings: str = ""
    allow_private: bool = False
    obey_link_nofollow: bool = False
    per_host: int = 1
    patience: float = 2.0


class Crawl:
    """A store in an earlier layout is brought up to date first."""

    def __init__(self, options: Options, store: Store, model: Model, conduct: Conduct = Conduct()) -> None:
        self.options = options
        self.store = store
        self.page_budget = options.page_budget
        self.refresh: Refresh | None = None
        self.scope = Scope(options.allowed_domains, allow_private=conduct.allow_private)
        self.scope.trust(store.record.recall(Memo.TRUSTED) or ())
        self.understanding = Understanding(options, store, conduct.embeddings)
        self.reader = Reader(
            scope=self.scope,
            embeddings=conduct.embeddings,
            without=frozenset(options.without),
            obey_link_nofollow=conduct.obey_link_nofollow,
        )
        self.read = self._bound_reader()
        self._model = model
        self._conduct = conduct
        self._own_origins: set[str] = set()
        self._listings = Listings()
        self._marks: Mapping[str, bool] = store.record.recall(Memo.MARKS) or {}
        if store.layout != CURRENT:
            Migration(store, self.reader, self.understanding.topic).run()
        self.learner = self._new_learner()

    @property
    def floor(self) -> float:
        """Links that score no more than this are dropped."""
        return max(self.learner.strategy.floor, LEAST_ORDINARY) if self.options.prune else Tier.SHELVED.value

    def understand(self, samples: Sequence[str]) -> None:
        """Settle the topic's senses by these texts, unless they are settled already."""
        if self.understanding.settle(samples):
            self.read = self._bound_reader()
            self.learner = self._new_learner()

    def trust(self, urls: Sequence[str]) -> None:
        """Let the hosts of the user's own URLs be private, along with those of earlier runs and other workers."""
        self._own_origins.update(f"{origin_of(url)}/" for url in urls)
        stored = set(self.store.record.recall(Memo.TRUSTED) or ())
        if not stored >= self._own_origins:
            self.store.record.remember(Memo.TRUSTED, sorted(stored | self._own_origins))
        if self.scope.trust(stored | self._own_origins):
            self.read = self._bound_reader()

    def mark(self, marks: Mapping[str, bool]) -> None:
        """Take the user's verdicts on URLs, and judge and learn everything again in their light."""
        if any(self._marks.get(url) != verdict for url, verdict in marks.items()):
            self._marks = self.store.record.remember(Memo.MARKS, {**self._marks, **marks})
            self.learner = self._new_learner()
            self.learner.review()

    def begin_refresh(self) -> None:
        self.refresh = Refresh(self.store, self.learner)
        self.page_budget += self.refresh.pages_before

    def catch_up(self) -> None:
        """Take in what other workers have done."""
        if not self.understanding.is_settled and self.store.record.recall(Memo.SENSES) is not None:
            self.understand([])
        self.learner.catch_up()

    def seed(self, urls: Sequence[str], precedence: float = Precedence.FOUND) -> None:
        """Queue URLs to go before all links, in this order."""
        document = Document(url="http://seeds/", links=[Link(url) for url in dict.fromkeys(urls)])
        self.offer_found(document, forced=float(precedence) + 0.5 / np.arange(1, len(document.links) + 1))

    def offer_found(self, listing: Document, *, relevance: float = 0.0, forced: object = 0.0) -> None:
        """Queue the links of something that is not a page, such as search results."""
        evidence = self.reader.observer(self.understanding.topic).observe(listing).evidence
        inherit_relevance(evidence, relevance, self.learner.count)
        evidence["forced"] = forced
        evidence["is_seed"] = 1
        evidence["parents"] = evidence["forced"] == 0
        self.store.frontier.offer(listing.links, None, evidence, self.learner.score)
        self.store.record.remember(Memo.SEEDED, True)

    def lease(self) -> Entry | Wait:
        """Hand out the next link. Dropped links are tried only when nothing else is left or under way."""
        strategy, options, frontier = self.learner.strategy, self.options, self.store.frontier
        has_run_dry = options.prune and strategy.has_run_dry()
        rule = Rule(
            floor=Tier.FORCED / 2 if has_run_dry else self.floor,
            margin=strategy.margin,
            patience=self._conduct.patience,
            per_host=self._conduct.per_host,
            max_pages=self.page_budget,
            max_kept=options.max_relevant or inf,
            max_per_host=options.max_per_host or inf,
        )
        lease = frontier.lease(rule)
        if isinstance(lease, Entry) or lease.seconds <= MAX_WAIT_SECONDS:
            return lease
        last_resort = max(strategy.last_resort(), LEAST_ORDINARY) if options.prune else inf
        if last_resort < rule.floor < 0 and not self.store.record.counts()[Count.LEASED]:
            tunnel = frontier.lease(replace(rule, floor=last_resort))
            return tunnel if isinstance(tunnel, Entry) or tunnel.seconds < lease.seconds else lease
        return lease

    def adopt(self, url: str) -> Entry | None:
        """Lease a URL that was fetched without the frontier, as a seed. None if the crawl has had it already."""
        self.seed([url], Precedence.ADOPTED)
        lease = self.store.frontier.lease(Rule(floor=Tier.FORCED + Precedence.ADOPTED, per_host=2**30))
        if isinstance(lease, Entry) and lease.url != url:
            self.store.frontier.release(lease)
        return lease if isinstance(lease, Entry) and lease.url == url else None

    def take(self, lease: Entry, result: Result, *, pause: float = 0.0) -> Page | None:
        """Record what came of a lease, and leave its host alone for `pause` seconds. Return the page, if one is new."""
        earlier = self.refresh.earlier(lease.url) if self.refresh else None
        gone = (earlier.id, Status.GONE) if earlier else None
        complete = partial(self._complete, lease, pause=pause)
        match result:
            case Reading(document=Document(is_listing=True)):
                self._follow_listing(lease, self.settled(result))
                complete(Ending.LISTED, counts=[Count.LISTED, *counts_for(result.document)])
            case Reading(document=Document(refresh_to=str(target))) | Redirect(target):
                if objection := self._follow_redirect(lease, target):
                    return self.take(lease, Failure(f"redirect: {objection}", is_gone=True), pause=pause)
                complete(Ending.REDIRECTED, detail=target, supersedes=gone)
            case Reading(document=Document(is_not_found=True)):
                return self.take(lease, Failure("soft 404", is_gone=True), pause=pause)
            case Reading() if earlier and says_the_same(earlier, result.document):
                self._follow(lease, result, earlier.relevance)
                return self.take(lease, Unchanged(), pause=pause)
            case Reading():
                return self._absorb(lease, self.settled(result), earlier, pause)
            case Unchanged():
                complete(Ending.FETCHED, counts=[Count.UNCHANGED])
            case Failure(cause, is_gone):  # a negative example too
                lesson = Lesson(occasion=Occasion.FAILURE, url=lease.url, evidence=lease.evidence)
                counts = [Count.FAILED, Count.FAILED.by(cause)]
                complete(
                    Ending.FAILED, detail=cause, lesson=lesson, counts=counts, supersedes=gone if is_gone else None
                )
        return None

    def skip(self, lease: Entry, cause: str) -> None:
        """Record a link that may not be asked for."""
        self._complete(lease, Ending.SKIPPED, detail=cause, counts=[Count.SKIPPED.by(cause)])

    def settled(self, reading: Reading) -> Reading:
        """Let a first page settle the topic's senses, and read again what was read under a wrong guess at them."""
        document = reading.document
        if not self.understanding.is_settled and not document.is_listing and self._marks.get(document.url, True):
            self.understand(self.understanding.reader.mentions(f"{document.title}\n{document.text}"))
        if reading.senses == self.understanding.topic.sense_names:
            return reading
        return replace(self.reader.observe(document, self.understanding.topic), download=reading.download)

    def _absorb(self, lease: Entry, reading: Reading, earlier: Page | None, pause: float) -> Page | None:
        """Judge a page, queue its links and record it. Return None if the lease had lapsed."""
        document, learner = reading.document, self.learner
        url = document.canonical or document.url
        original = None if earlier else learner.duplicates.original_of(url, reading.sketch)
        lesson = learner.verdict(
            Lesson(
                occasion=Occasion.DUPLICATE if original else Occasion.PAGE,
                url=url,
                evidence=lease.evidence,
                impression=reading.observation.impression,
                sketch=None if document.noindex else reading.sketch,  # its indexable twin is no duplicate
            )
        )
        learner.strategy.expect(lease.evidence)
        self._offer_links(lesson, reading)
        predicted = float(learner.strategy.probability(lease.evidence)[0])
        page = page_of(lease, reading, relevance=lesson.relevance, predicted=predicted, duplicate_of=original)
        if page.body_key:
            self.store.bodies.put(page.body_key, reading.download.packed)
        page_id = self._complete(
            lease,
            Ending.FETCHED,
            page=page,
            lesson=lesson,
            pause=pause,
            counts=counts_for(document) + [page.status] * (page.status != Status.PAGE),
            supersedes=(earlier.id, Status.REPLACED) if earlier else None,
        )
        return None if page_id is None else replace(page, id=page_id)

    def _follow(self, lease: Entry, reading: Reading, relevance: float) -> None:
        """Queue the links of something that is not recorded as a page, as those of a page this relevant."""
        parent = Lesson(occasion=Occasion.PAGE, url=lease.url, evidence=lease.evidence, relevance=relevance)
        self._offer_links(parent, reading)

    def _follow_listing(self, lease: Entry, reading: Reading) -> None:
        """Queue the links of a sitemap or feed, as if they stood on the best page that named it."""
        parent, evidence = lease.evidence[0], pick(reading.observation.evidence, slice(None))
        evidence["attributes"][:, PARENT_PAGE] = parent["attributes"][PARENT_PAGE]
        reading = replace(reading, observation=replace(reading.observation, evidence=evidence))
        self._follow(lease, reading, float(parent["best_parent"]))

    def _follow_redirect(self, lease: Entry, target: str) -> str | None:
        """Queue the target in the link's place, so that every rule for links holds for it too; or say why not."""
        evidence = pick(lease.evidence, [0])
        objection = "too many redirects" if evidence["hops"][0] >= MAX_REDIRECTS else self.scope.objection(target)
        if objection:
            return objection
        evidence["hops"] += 1
        evidence["key"] = key_of(target)
        if lease.url in self._marks:
            self.mark({target: self._marks[lease.url]})
        link = Link(target, lease.anchor, payload=lease.payload)
        self.store.frontier.offer([link], lease.parent_url, evidence, self.learner.score)
        return None

    def _complete(self, lease: Entry, ending: Ending, **outcome: Any) -> int | None:
        completed = self.store.record.complete(lease, Outcome(ending=ending, **outcome))
        lesson = outcome.get("lesson")
        self.learner.catch_up((completed, lesson) if completed and lesson else None)
        return completed

    def _offer_links(self, parent: Lesson, reading: Reading) -> None:
        document, evidence = reading.document, pick(reading.observation.evidence, slice(None))
        inherit_relevance(evidence, parent.relevance, self.learner.count)
        inherit_path(evidence, parent)
        self._listings.promote(parent, document.links, evidence)
        self.learner.traps.mark(parent, evidence)
        self.learner.strategy.annotate(parent, document, evidence)
        self.store.frontier.offer(document.links, document.url, evidence, self.learner.score)

    def _bound_reader(self) -> Callable[[Reply], Reading | Failure]:
        """Return a picklable function. It is made anew only when the topic or the scope changes."""
        return partial(self.reader.read, topic=self.understanding.topic)

    def _new_learner(self) -> Learner:
        setting = Setting(
            model=self._model,
            topic=self.understanding.topic,
            ontology=self.options.ontology,
            without=frozenset(self.options.without),
        )
        marks = {key_of(url): verdict for url, verdict in self._marks.items()}
        return Learner(self.store, self.options.strategy, setting, marks)
