"""The loop of a crawl: lease a link, and say what came of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from math import inf

import numpy as np

from focused.arrays import Integers, Records, key_of
from focused.core.duplicates import sketch_of
from focused.core.learner import NEVER, TRAPPED, Learner
from focused.core.options import Options
from focused.core.scope import Scope
from focused.extraction.document import Document, Link, Reply
from focused.extraction.urls import host_of, origin_of
from focused.frontier.compression import pack
from focused.frontier.contract import RELEVANT, Ending, Entry, Outcome, Page, Rule, Status, Store, Wait
from focused.frontier.evidence import ATTRIBUTES, pick
from focused.intelligence.lesson import Kind, Lesson
from focused.intelligence.models.files import Model
from focused.intelligence.strategies.base import Setting
from focused.limits import FIRST_LISTINGS, MAX_REDIRECTS, MAX_WAIT_SECONDS
from focused.representation.attributes import Observation, Observer
from focused.representation.embeddings import Embedder, NoEmbeddings
from focused.representation.topic import Topic, TopicReader

PARENT_PAGE = ATTRIBUTES.index("parent_page")
LISTING_PRIORITY = 0.5  # after the seeds


@dataclass(frozen=True, kw_only=True, slots=True)
class Conduct:
    """The settings that bear on which link is next."""

    per_host: int = 1
    patience: float = 2.0
    obey_link_nofollow: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Reading:
    """A document, with only the links that may be followed, and its numbers."""

    document: Document
    observation: Observation
    sketch: Integers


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
        self._listings: defaultdict[str, set[str]] = defaultdict(set)
        self._model = model
        self._conduct = conduct
        self._embedder = NoEmbeddings() if "embeddings" in options.without else embedder
        self.reader = TopicReader(
            options.topic,
            options.language,
            self._embedder,
            exclude=options.exclude,
            wordnet="wordnet" not in options.without,
        )
        self._marks: Mapping[str, bool] = store.recall("marks") or {}
        remembered = store.recall("senses")
        self.is_understood = remembered is not None
        self.sense_names: list[str] = remembered if self.is_understood else self.reader.choose_senses([])
        self.topic, self._observer, self.learner = self._adopt()

    def understand(self, samples: Sequence[str]) -> None:
        """Settle the topic's senses by these texts, unless they are settled already."""
        if self.is_understood:
            return
        self.is_understood = True
        names = self.store.remember("senses", self.reader.choose_senses(samples), replace=False)
        if names != self.sense_names:
            self.sense_names = names
            self.topic, self._observer, self.learner = self._adopt()
        terms = sorted(self.topic.terms, key=lambda term: -self.topic.terms[term])
        senses = {name: [asdict(sense) for sense in getattr(self.topic, name)] for name in ("senses", "other_senses")}
        self.store.remember("reading", {**senses, "terms": terms[:60], "term_count": len(terms)})

    def trust(self, urls: Sequence[str]) -> None:
        """Let the hosts of the user's own URLs be private, along with those of earlier runs and other workers."""
        self._own_origins.update(f"{origin_of(url)}/" for url in urls)
        stored = set(self.store.recall("trusted") or ())
        if not stored >= self._own_origins:
            self.store.remember("trusted", sorted(stored | self._own_origins))
        self.scope.trust(stored | self._own_origins)

    def catch_up(self) -> None:
        """Take in what other workers have done."""
        if not self.is_understood and self.store.recall("senses") is not None:
            self.understand([])
        self.learner.catch_up()

    def seed(self, urls: Sequence[str], *, priority: float = 1.0) -> None:
        """Queue URLs to go before all links, in this order; a higher `priority` goes first."""
        document = Document(url="http://seeds/", links=[Link(url) for url in dict.fromkeys(urls)])
        self.offer_found(document, forced=priority + 0.5 / np.arange(1, len(document.links) + 1))

    def offer_found(self, listing: Document, *, relevance: float = 0.0, forced: object = 0.0) -> int:
        """Queue the links of something that is not a page, such as search results. Return how many were new."""
        evidence = self._observer.observe(listing).evidence
        self._inherit(evidence, relevance)
        evidence["forced"] = forced
        evidence["is_seed"] = 1
        evidence["parents"] = evidence["forced"] == 0
        new = self.store.offer(listing.links, None, evidence, self.learner.score)
        self.store.remember("seeded", True)
        return new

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
        if (
            isinstance(lease, Wait)
            and lease.seconds > MAX_WAIT_SECONDS
            and last_resort < rule.floor < 0
            and not self.store.counters()["leased"]
        ):
            tunnel = self.store.lease(replace(rule, floor=last_resort))
            return tunnel if isinstance(tunnel, Entry) or tunnel.seconds < lease.seconds else lease
        return lease

    @property
    def floor(self) -> float:
        """Links that score no more than this are dropped."""
        return max(self.learner.strategy.floor, TRAPPED / 2) if self.options.prune else NEVER

    def observe(self, document: Document) -> Reading:
        if not self.is_understood and not document.is_listing and self._marks.get(document.url, True):
            self.understand(self.reader.mentions(f"{document.title}\n{document.text}"))
        banned = self._conduct.obey_link_nofollow
        links = [link for link in document.links if not (self.scope.objection(link.url) or (banned and link.nofollow))]
        document = replace(document, links=() if document.nofollow else links)
        sketch = sketch_of(document.title, document.text)
        return Reading(document=document, observation=self._observer.observe(document), sketch=sketch)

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
        link = lease.evidence[0]
        page = Page(
            url=document.url,
            status=Status.DUPLICATE if original else Status.NOINDEX if document.noindex else Status.PAGE,
            title=document.title,
            text="" if document.noindex else document.text,
            language=document.language,
            published=document.published,
            relevance=lesson.relevance,
            predicted=predicted,
            attributes=link["attributes"].tolist(),
            anchor_text=lease.anchor,
            parent_url=lease.parent_url,
            depth=int(link["depth"]),
            is_seed=bool(link["is_seed"]),
            fetched_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
            duplicate_of=original,
            headers=reply.headers,
            body=b"" if document.noindex else pack(reply.body),
        )
        marks = [f"cut/{limit}" for limit in document.cuts]
        marks += [page.status.value] * (page.status != Status.PAGE) + ["script shell"] * document.is_script_shell
        marks += ["with links"] * bool(document.links)
        outcome = Outcome(
            ending=Ending.FETCHED,
            page=page,
            lesson=lesson.to_bytes(),
            pause=pause,
            marks=marks,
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
        marks = ["listed", *(f"cut/{limit}" for limit in listing.cuts), *["with links"] * bool(listing.links)]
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
            self.learner = self._new_learner(self.topic)
            self.learner.review()

    def _complete(self, lease: Entry, outcome: Outcome) -> int | None:
        completed = self.store.complete(lease, outcome)
        self.learner.catch_up()
        return completed

    def _offer_links(self, lease: Entry, parent: Lesson, reading: Reading) -> None:
        link, document, evidence = lease.evidence[0], reading.document, pick(reading.observation.evidence, slice(None))
        self._inherit(evidence, parent.relevance)
        evidence["depth"] = min(int(link["depth"]) + 1, 2**16 - 1)
        evidence["distance"] = 0 if parent.relevance >= RELEVANT else min(int(link["distance"]) + 1, 255)
        if parent.relevance >= RELEVANT or link["forced"]:  # a listing costs no budget, and has no words to go by
            for place in np.flatnonzero(evidence["is_listing"]).tolist():
                listings = self._listings[host_of(document.links[place].url)]
                if len(listings) < FIRST_LISTINGS:
                    listings.add(document.links[place].url)
                    evidence["forced"][place] = LISTING_PRIORITY
        self.learner.traps.mark(parent, evidence)
        self.learner.strategy.annotate(parent, document, evidence)
        self.store.offer(document.links, document.url, evidence, self.learner.score)

    def _inherit(self, evidence: Records, relevance: float) -> None:
        in_content = evidence["in_menu"] == 0
        evidence["order"] = self.learner.count + np.arange(len(evidence)) / (len(evidence) + 1)
        evidence["parents"] = 1
        evidence["parent_relevance"] = evidence["best_parent"] = evidence["carried"] = relevance
        evidence["share"] = in_content * relevance / (in_content.sum() + 5)

    def _adopt(self) -> tuple[Topic, Observer, Learner]:
        topic = self.reader.topic(self.sense_names)
        return (
            topic,
            Observer(topic, self._embedder, reads_urls="urls" not in self.options.without),
            self._new_learner(topic),
        )

    def _new_learner(self, topic: Topic) -> Learner:
        setting = Setting(
            model=self._model, topic=topic, ontology=self.options.ontology, without=frozenset(self.options.without)
        )
        marks = {key_of(url): verdict for url, verdict in self._marks.items()}
        return Learner(self.store, self.options.strategy, setting, marks)
