"""The loop of a crawl: lease a link, and say what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from focused.arrays import key_of
from focused.core.inheritance import Listings, inherit_path, inherit_relevance
from focused.core.learner import NEVER, TRAPPED, Learner
from focused.core.options import Options
from focused.core.records import counters_for, page_of
from focused.core.scope import Scope
from focused.core.understanding import Reading, Understanding
from focused.extraction.document import Document, Link, Reply
from focused.extraction.urls import origin_of
from focused.frontier.contract import Ending, Entry, Outcome, Page, Rule, Status, Store, Wait
from focused.frontier.evidence import ATTRIBUTES, pick
from focused.intelligence.lesson import Kind, Lesson
from focused.intelligence.models.files import Model
from focused.intelligence.strategies.base import Setting
from focused.limits import MAX_REDIRECTS, MAX_WAIT_SECONDS
from focused.representation.embeddings import Embedder

PARENT_PAGE = ATTRIBUTES.index("parent_page")


@dataclass(frozen=True, kw_only=True, slots=True)
class Conduct:
    """The settings that bear on which link is next."""

    per_host: int = 1
    patience: float = 2.0
    obey_link_nofollow: bool = False


class Crawl:
    def __init__(
        self,
        options: Options,
        store: Store,
        model: Model,
        embedder: Embedder,
        scope: Scope,
        conduct: Conduct = Conduct(),
    ) -> None:
        self.options = options
        self.store = store
        self.scope = scope
        self.page_budget = options.page_budget
        self._confirmed_at = -1
        self._own_origins: set[str] = set()
        self._listings = Listings()
        self._model = model
        self._conduct = conduct
        self._marks: Mapping[str, bool] = store.recall("marks") or {}
        self.understanding = Understanding(options, store, embedder)
        self.learner = self._new_learner()

    def understand(self, samples: Sequence[str]) -> None:
        """Settle the topic's senses by these texts, unless they are settled already."""
        if self.understanding.settle(samples):
            self.learner = self._new_learner()

    def trust(self, urls: Sequence[str]) -> None:
        """Let the hosts of the user's own URLs be private, along with those of earlier runs and other workers."""
        self._own_origins.update(f"{origin_of(url)}/" for url in urls)
        stored = set(self.store.recall("trusted") or ())
        if not stored >= self._own_origins:
            self.store.remember("trusted", sorted(stored | self._own_origins))
        self.scope.trust(stored | self._own_origins)

    def catch_up(self) -> None:
        """Take in what other workers have done."""
        if not self.understanding.is_settled and self.store.recall("senses") is not None:
            self.understand([])
        self.learner.catch_up()

    def seed(self, urls: Sequence[str], *, priority: float = 1.0) -> None:
        """Queue URLs to go before all links, in this order; a higher `priority` goes first."""
        document = Document(url="http://seeds/", links=[Link(url) for url in dict.fromkeys(urls)])
        self.offer_found(document, forced=priority + 0.5 / np.arange(1, len(document.links) + 1))

    def offer_found(self, listing: Document, *, relevance: float = 0.0, forced: object = 0.0) -> None:
        """Queue the links of something that is not a page, such as search results."""
        evidence = self.understanding.observer.observe(listing).evidence
        inherit_relevance(evidence, relevance, self.learner.count)
        evidence["forced"] = forced
        evidence["is_seed"] = 1
        evidence["parents"] = evidence["forced"] == 0
        self.store.offer(listing.links, None, evidence, self.learner.score)
        self.store.remember("seeded", True)

    def lease(self) -> Entry | Wait:
        """Hand out the next link. Dropped links are tried only when nothing else is left or under way."""
        strategy, options = self.learner.strategy, self.options
        rule = Rule(
            floor=self.floor,
            margin=strategy.margin,
            patience=self._conduct.patience,
            per_host=self._conduct.per_host,
            max_pages=self.page_budget,
            max_kept=options.max_relevant or inf,
            max_per_host=options.max_per_host or inf,
        )
        if options.prune and strategy.has_run_dry():
            rule = replace(rule, floor=0.0)  # seeds only
        lease = self.store.lease(rule)
        last_resort = max(strategy.last_resort(), TRAPPED / 2)
        if isinstance(lease, Entry) or lease.seconds <= MAX_WAIT_SECONDS:
            return lease
        if last_resort < rule.floor < 0 and not self.store.counters()["leased"]:
            tunnel = self.store.lease(replace(rule, floor=last_resort))
            return tunnel if isinstance(tunnel, Entry) or tunnel.seconds < lease.seconds else lease
        return lease

    @property
    def floor(self) -> float:
        """Links that score no more than this are dropped."""
        return max(self.learner.strategy.floor, TRAPPED / 2) if self.options.prune else NEVER

    def observe(self, document: Document, *, reusable: bool = False) -> Reading:
        """Read a document. Unless the reading is for other crawls too, spare the work on links already fetched."""
        if not self.understanding.is_settled and not document.is_listing and self._marks.get(document.url, True):
            self.understand(self.understanding.reader.mentions(f"{document.title}\n{document.text}"))
        banned = self._conduct.obey_link_nofollow
        links = [link for link in document.links if not (self.scope.objection(link.url) or (banned and link.nofollow))]
        if not reusable:
            ended = self.store.has_ended([link.url for link in links])
            links = [link._replace(context="") if done else link for link, done in zip(links, ended, strict=True)]
        document = replace(document, links=() if document.nofollow else links)
        return self.understanding.read(document)

    def absorb(
        self,
        lease: Entry,
        reply: Reply,
        reading: Reading,
        *,
        pause: float = 0.0,
        replaces: Page | None = None,
    ) -> Page | None:
        """Judge a downloaded page, queue its links and record it. Return None if the lease had lapsed."""
        document, observation, sketch = reading.document, reading.observation, reading.sketch
        learner, url = self.learner, document.canonical or document.url
        original = None if replaces else learner.duplicates.original_of(url, sketch)
        predicted = float(learner.strategy.probability(lease.evidence)[0])
        lesson = learner.verdict(
            Lesson(
                kind=Kind.DUPLICATE if original else Kind.PAGE,
                url=url,
                evidence=lease.evidence,
                impression=observation.impression,
                sketch=None if document.noindex else sketch,  # its indexable twin must not count as a duplicate
            )
        )
        self._offer_links(lease, lesson, reading)
        page = page_of(lease, reply, document, relevance=lesson.relevance, predicted=predicted, duplicate_of=original)
        outcome = Outcome(
            ending=Ending.FETCHED,
            page=page,
            lesson=lesson.to_bytes(),
            pause=pause,
            marks=counters_for(document, page.status.value),
            supersedes=(replaces.id, Status.REPLACED) if replaces else None,
        )
        page_id = self._complete(lease, outcome)
        return None if page_id is None else replace(page, id=page_id)

    def follow(self, lease: Entry, reading: Reading, *, relevance: float) -> None:
        """Queue the links of something that is not recorded as a page, as those of a page this relevant."""
        parent = Lesson(kind=Kind.PAGE, url=lease.url, evidence=lease.evidence, relevance=relevance)
        self._offer_links(lease, parent, reading)

    def absorb_listing(self, lease: Entry, listing: Document, *, pause: float = 0.0) -> None:
        """Queue the links of a sitemap or feed, as if they stood on the best page that named it."""
        reading, parent = self.observe(listing), lease.evidence[0]
        reading.observation.evidence["attributes"][:, PARENT_PAGE] = parent["attributes"][PARENT_PAGE]
        self.follow(lease, reading, relevance=float(parent["best_parent"]))
        marks = counters_for(listing, "listed")
        self._complete(lease, Outcome(ending=Ending.LISTED, pause=pause, marks=marks))

    def confirm_kept(self) -> None:
        """Judge the pages again, if any came since the last time, so that the count of kept pages can be relied on."""
        if self._confirmed_at != self.learner.count:
            self.learner.review()
            self._confirmed_at = self.learner.count

    def redirect(self, lease: Entry, target: str, *, pause: float = 0.0, gone: Page | None = None) -> None:
        """Queue the target in the link's place, so that every rule for links holds for it too."""
        evidence = pick(lease.evidence, [0])
        objection = "too many redirects" if evidence["hops"][0] >= MAX_REDIRECTS else self.scope.objection(target)
        if objection:
            self.fail(lease, f"redirect: {objection}", pause=pause, gone=gone)
            return
        evidence["hops"] += 1
        evidence["key"] = key_of(target)
        if lease.url in self._marks:
            self.mark({target: self._marks[lease.url]})
        self.store.offer(
            [Link(target, lease.anchor, payload=lease.payload)], lease.parent_url, evidence, self.learner.score
        )
        supersedes = (gone.id, Status.GONE) if gone else None
        self._complete(lease, Outcome(ending=Ending.REDIRECTED, detail=target, pause=pause, supersedes=supersedes))

    def fail(self, lease: Entry, cause: str, *, pause: float = 0.0, gone: Page | None = None) -> None:
        """Record a request that brought no page. It is a negative example too."""
        outcome = Outcome(
            ending=Ending.FAILED,
            detail=cause,
            lesson=Lesson(kind=Kind.FAILURE, url=lease.url, evidence=lease.evidence).to_bytes(),
            pause=pause,
            marks=[f"failed/{cause}"],
            supersedes=(gone.id, Status.GONE) if gone else None,
        )
        self._complete(lease, outcome)

    def skip(self, lease: Entry, cause: str) -> None:
        """Record a link that may not be asked for."""
        self._complete(lease, Outcome(ending=Ending.SKIPPED, detail=cause, marks=[f"skipped/{cause}"]))

    def mark(self, marks: Mapping[str, bool]) -> None:
        """Take the user's verdicts on URLs, and judge and learn everything again in their light."""
        if any(self._marks.get(url) != verdict for url, verdict in marks.items()):
            self._marks = self.store.remember("marks", {**self._marks, **marks})
            self.learner = self._new_learner()
            self.learner.review()

    def _complete(self, lease: Entry, outcome: Outcome) -> int | None:
        completed = self.store.complete(lease, outcome)
        self.learner.catch_up()
        return completed

    def _offer_links(self, lease: Entry, parent: Lesson, reading: Reading) -> None:
        document, evidence = reading.document, pick(reading.observation.evidence, slice(None))
        inherit_relevance(evidence, parent.relevance, self.learner.count)
        inherit_path(evidence, parent)
        self._listings.promote(parent, document.links, evidence)
        self.learner.traps.mark(parent, evidence)
        self.learner.strategy.annotate(parent, document, evidence)
        self.store.offer(document.links, document.url, evidence, self.learner.score)

    def _new_learner(self) -> Learner:
        setting = Setting(
            model=self._model,
            topic=self.understanding.topic,
            ontology=self.options.ontology,
            without=frozenset(self.options.without),
        )
        marks = {key_of(url): verdict for url, verdict in self._marks.items()}
        return Learner(self.store, self.options.strategy, setting, marks)
