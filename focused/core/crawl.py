"""The loop of a crawl: lease a link, and say what came of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from focused.base.arrays import key_of
from focused.base.limits import HOT_LINKS, MAX_REDIRECTS
from focused.core.aliases import Aliases
from focused.core.copies import HELD, Copies
from focused.core.furniture import Fillers
from focused.core.inheritance import Listings, inherit_path, inherit_relevance
from focused.core.learner import Learner
from focused.core.leasing import Leasing, Pace
from focused.core.migration import Migration
from focused.core.options import Options
from focused.core.reader import Failure, Reader, Reading, Redirect, Result, Unchanged
from focused.core.records import counts_for, note_alteration, page_of, reply_to_archive, status_of
from focused.core.refresh import PLACEHOLDER, Answer, Refresh, says_the_same
from focused.core.scope import Scope
from focused.core.understanding import Understanding
from focused.core.variants import VARIANT, Variants
from focused.extraction.document import Document, Kind, Link, Reply
from focused.extraction.urls import Target, distinct, locate, origin_of, shown
from focused.frontier.contract import Ending, Entry, Wait
from focused.frontier.tiers import Precedence
from focused.intelligence.lesson import Lesson, Occasion
from focused.intelligence.models.files import Model
from focused.intelligence.strategies.base import Setting
from focused.relevance.labels import Label, verdicts_in
from focused.relevance.weights import Recipe
from focused.representation.ambiguity import Meaning
from focused.representation.embeddings import STATIC
from focused.representation.evidence import ATTRIBUTES, EVIDENCE, pick
from focused.store.contract import Outcome, Store
from focused.store.exchanges import exchange_key, packed_exchange
from focused.store.layout import CURRENT, READING_VERSION
from focused.store.names import Count, Memo
from focused.store.pages import Page, Status

PARENT_PAGE = ATTRIBUTES.index("parent_page")
RELEARNED_LESSONS = 2_000  # past so many, a mark changes the verdicts, and leaves the link model as it is
REMEMBERED_TROUBLE = 500
LOOP, TOO_MANY_REDIRECTS = "loop", "too many redirects"


@dataclass(frozen=True, kw_only=True, slots=True)
class Conduct:
    """The settings that bear on a crawl's loop."""

    embeddings: str = STATIC
    allow_private: bool = False
    obey_link_nofollow: bool = False
    pace: Pace = field(default_factory=Pace)


class Crawl:
    """A store in an earlier layout is brought up to date first."""

    def __init__(self, options: Options, store: Store, model: Model, conduct: Conduct = Conduct()) -> None:
        self.options = options
        self.store = store
        self.leasing = Leasing(options, store, conduct.pace)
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
        self._copies = Copies(store, self.scope)
        self._aliases = Aliases(store, self.scope)
        self._variants = Variants(store)
        self._fillers = Fillers()
        self._own_origins: set[str] = set()
        self._listings = Listings()
        self.marks: Mapping[str, bool] = verdicts_in(store.record.labels())
        if store.layout != CURRENT:
            Migration(store, self.reader, self.understanding.topic).run()
        self._drops_opt_outs = options.opted_out == "drop"
        if self._drops_opt_outs != bool(store.record.recall(Memo.DROPS_OPT_OUTS)):
            pages = (page for page in store.record.pages(whole=False) if page.opt_outs)
            store.record.restate({page.id: status_of(page, drops_opt_outs=self._drops_opt_outs) for page in pages})
            store.record.remember(Memo.DROPS_OPT_OUTS, self._drops_opt_outs)
        self.learner = self._new_learner()

    @property
    def floor(self) -> float:
        """Links that score no more than this are dropped."""
        return self.leasing.floor(self.learner.strategy)

    def understand(self, samples: Sequence[str], chosen: Meaning | None = None) -> None:
        """Settle the topic's senses by the user's choice or these texts, unless they are settled already."""
        if self.understanding.settle(samples, chosen):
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

    def mark(self, marks: Mapping[str, bool | None]) -> None:
        """Take the user's verdicts on URLs, or take them back, and judge everything again in their light."""
        marks = {spelling: verdict for url, verdict in marks.items() for spelling in self._variants.stored_as(url)}
        if any(self.marks.get(url) != verdict for url, verdict in marks.items()):
            self.store.record.label({url: None if is_on is None else Label(is_on) for url, is_on in marks.items()})
            self.marks = verdicts_in(self.store.record.labels())
            if self.learner.count > RELEARNED_LESSONS or self.refresh:
                self.learner.rejudge(self._mark_keys())
            else:
                self.learner = self._new_learner()
            self.learner.review()

    def begin_refresh(self) -> None:
        note_alteration(self.store.record)
        self.refresh = Refresh(self.store, self.learner, self._variants.without_session)
        self.leasing.page_budget += self.refresh.pages_before

    def rescore(self) -> None:
        """Score the waiting links again: the hot ones if the others' scores were given in the same way, else all."""
        record, waiting = self.store.record, self.store.frontier.waiting()
        scoring = [self.options.strategy, self.options.model, sorted(self.options.wanted_languages), READING_VERSION]
        is_alike = record.recall(Memo.SCORING) == scoring and not self.refresh
        self.learner.settle(min(waiting, HOT_LINKS) if is_alike else waiting, always=True)
        record.remember(Memo.SCORING, [*scoring, *["refresh"] * bool(self.refresh)])

    def catch_up(self) -> None:
        """Take in what other workers have done."""
        if not self.understanding.is_settled and self.store.record.recall(Memo.SENSES) is not None:
            self.understand([])
        self.learner.catch_up()

    def seed(self, urls: Sequence[str], precedence: float = Precedence.FOUND) -> None:
        """Queue URLs to go before all links, in this order."""
        document = Document(url="http://seeds/", links=[Link.to(target) for target in distinct(urls)])
        self.offer_found(document, forced=float(precedence) + 0.5 / np.arange(1, len(document.links) + 1))

    def offer_found(self, listing: Document, *, relevance: float = 0.0, forced: object = 0.0) -> None:
        """Queue the links of something that is not a page, such as search results."""
        evidence = self.reader.links_of(listing, self.understanding.topic)
        inherit_relevance(evidence, relevance, self.learner.count)
        evidence["forced"] = forced
        evidence["is_seed"] = 1
        evidence["parents"] = evidence["forced"] == 0
        self.store.frontier.offer(listing.links, None, evidence, self.learner.score)
        self.store.record.remember(Memo.SEEDED, True)
        self.leasing.expect_seeds()

    def lease(self, *, overdraft: int = 0) -> Entry | Wait:
        """Hand out the next link. An `overdraft` is for one that takes the place of a lease about to be released."""
        while isinstance(lease := self.leasing.lease(self.learner.strategy, overdraft=overdraft), Entry):
            is_revisit = self.refresh is not None and self.refresh.has_had(lease.url)
            if self._copies.hold(lease, self.learner.score):
                self.skip(lease, HELD)
            elif not is_revisit and (other := self._variants.stand_in_for(lease)):
                if lease.url in self.marks:
                    self.mark({other: self.marks[lease.url]})
                self._skip_variant(lease, other)
            else:
                break
        return lease

    def adopt(self, address: str) -> Entry | None:
        """Lease a URL that was fetched without the frontier, as a seed. None if the crawl has had it already."""
        self.seed([address])
        target = locate(address)
        return self.store.frontier.claim(target.url) if target else None

    def take(self, lease: Entry, result: Result, *, pause: float = 0.0) -> Page | None:
        """Record what came of a lease, and leave its host alone for `pause` seconds. Return the page, if one is new."""
        earlier = self.refresh.earlier(lease.url) if self.refresh else None
        complete = partial(self._complete, lease, pause=pause)
        match result:
            case Reading(document=Document(is_listing=True)):
                self._follow_listing(lease, self.settled(result))
                complete(Ending.LISTED, counts=[Count.LISTED, *counts_for(result.document)])
            case Reading(document=Document(refresh_to=str(address))):
                return self.take(lease, self.redirect_in(result, address), pause=pause)
            case Redirect(address, again, reply):
                target = locate(address) or Target(lease.url)
                if objection := self._follow_redirect(lease, target, again=again):
                    is_gone = _is_permanent(reply) and objection not in (LOOP, TOO_MANY_REDIRECTS)
                    return self.take(lease, Failure(f"redirect: {objection}", is_gone=is_gone), pause=pause)
                self.store.bodies.put(exchange_key(lease.url), packed_exchange(reply))
                complete(Ending.REDIRECTED, detail=target.url)
                if self.refresh:
                    end = self._redirects_from(target.url)[-1]
                    self.refresh.note_redirect(lease.url, end, is_permanent=_is_permanent(reply))
            case Reading(document=Document(is_not_found=True)):
                return self.take(lease, Failure("soft 404", is_gone=True), pause=pause)
            case Reading() if earlier and says_the_same(earlier, result.document) and self._stands(earlier, result):
                self._follow(lease, result, earlier.relevance)
                return self.take(lease, Unchanged(), pause=pause)
            case Reading():
                return self._take_page(lease, self.settled(result), earlier, pause)
            case Unchanged():
                if self.refresh:
                    self.refresh.note_answer(lease.url)
                complete(Ending.FETCHED, counts=[Count.UNCHANGED])
            case Failure(cause, is_gone):  # a negative example too
                lesson = Lesson(occasion=Occasion.FAILURE, url=lease.url, evidence=lease.evidence)
                counts = [Count.FAILED, Count.FAILED.by(cause)]
                if self.refresh and is_gone:
                    self.refresh.note_gone(lease.url)
                complete(Ending.FAILED, detail=cause, lesson=lesson, counts=counts)
                self._copies.note_failure(lease.url, cause, self.learner.score)
        return None

    def redirect_in(self, reading: Reading, target: str) -> Redirect:
        """Return a page that stands for another as a redirect to that."""
        return Redirect(target, reply=reply_to_archive(reading, drops_opt_outs=self._drops_opt_outs))

    def preview(self, reading: Reading) -> float:
        """Return the relevance of a page that is about to be taken."""
        url, impression = reading.document.url, reading.observation.impression
        lesson = Lesson(occasion=Occasion.PAGE, url=url, evidence=np.zeros(1, EVIDENCE), impression=impression)
        return self.learner.verdict(lesson).relevance

    def give_up_host(self, host: str, seconds: float, cause: str, *, is_dead: bool) -> None:
        """Leave a host alone for the rest of this run, or that long."""
        earlier = list((self.store.record.recall(Memo.TROUBLE) or {}).items())[-REMEMBERED_TROUBLE:]
        self.store.record.remember(Memo.TROUBLE, dict(earlier) | {host: cause})
        self.store.frontier.pause(host, seconds, lasting=False)
        if is_dead:
            self._copies.note_dead_host(host, self.learner.score)

    def skip(self, lease: Entry, cause: str) -> None:
        """Record a link that may not be asked for."""
        self._complete(lease, Ending.SKIPPED, detail=cause, counts=[Count.SKIPPED.by(cause)])

    def settled(self, reading: Reading) -> Reading:
        """Let a first page settle the topic's senses, and read again what was read under a wrong guess at them."""
        document = reading.document
        is_sample = not document.is_listing and document.kind not in (Kind.WALL, Kind.SPAM)
        if not self.understanding.is_settled and is_sample and self.marks.get(document.url, True):
            self.understand(self.understanding.reader.mentions(f"{document.title}\n{document.text}"))
        if reading.senses == self.understanding.topic.sense_names:
            return reading
        return replace(self.reader.observe(document, self.understanding.topic), download=reading.download)

    def _stands(self, earlier: Page, reading: Reading) -> bool:
        """A duplicate's original may have changed or gone since."""
        return earlier.status != Status.DUPLICATE or self._original_of(reading) is not None

    def _original_of(self, reading: Reading) -> Page | None:
        return self.learner.duplicates.original_of(reading.document, reading.sketch, self.store.record)

    def _take_page(self, lease: Entry, reading: Reading, earlier: Page | None, pause: float) -> Page | None:
        if self.refresh:
            answer = self.refresh.classify(lease, reading, partial(self.preview, reading))
            if answer == Answer.DOUBTFUL:
                self._complete(lease, Ending.FAILED, detail=PLACEHOLDER, pause=pause)
                self.store.frontier.reopen([lease.url], [Precedence.FOUND.value], self.learner.score)  # after the rest
                return None
            if answer == Answer.PLACEHOLDER:
                counts = [Count.FAILED, Count.FAILED.by(PLACEHOLDER)]
                self._complete(lease, Ending.FAILED, detail=PLACEHOLDER, counts=counts, pause=pause)
                return None
            self.refresh.note_answer(lease.url)
        if earlier:
            original = self._original_of(reading) if earlier.status == Status.DUPLICATE else None
            return self._absorb(lease, reading, pause, original=original, earlier=earlier)
        original, claim = self._original_of(reading), self._aliases.claim_of(reading.document)
        if original:
            self._variants.note_duplicate(reading.document, original.url)
        if original and claim:
            return self.take(lease, self.redirect_in(reading, original.url), pause=pause)
        if claim and lease.url not in self.marks and not lease.payload:
            return self._take_alias(lease, reading, claim, pause)
        if original:
            return self._absorb(lease, reading, pause, original=original)
        return self._take_without_session(lease, reading, pause)

    def _take_without_session(self, lease: Entry, reading: Reading, pause: float) -> Page | None:
        """Record a new page. If its URL has a session id, that is under the URL without, unless another page has it."""
        frontier, plain = self.store.frontier, self._variants.plain_target(reading.document)
        if plain is None or lease.payload:
            return self._absorb(lease, reading, pause)
        if (entry := frontier.find(plain.url)) and entry.ending == Ending.REDIRECTED:  # to be given a session
            frontier.reopen([plain.url], [float(entry.evidence["forced"][0])], self.learner.score)
        if self._follow_redirect(lease, plain) or not (own := frontier.claim(plain.url)):
            return self._absorb(lease, reading, pause)
        reading = reading.under(plain.url)
        reading = replace(reading, document=replace(reading.document, address=plain.address))
        earlier = self.refresh.earlier(plain.url) if self.refresh else None
        page = self._absorb(replace(own, evidence=lease.evidence), reading, pause, earlier=earlier)
        self._skip_variant(lease, plain.url, pause)
        return page

    def _skip_variant(self, lease: Entry, other: str, pause: float = 0.0) -> None:
        counts = [Count.SKIPPED.by(VARIANT)]
        self._complete(lease, Ending.SKIPPED, detail=f"{VARIANT}, {other}", counts=counts, pause=pause)

    def _take_alias(self, lease: Entry, reading: Reading, claim: str, pause: float) -> Page | None:
        """Record a page under its canonical URL, or have that fetched in its place, or record it under its own."""
        document, frontier = reading.document, self.store.frontier
        target = Target(claim, document.canonical_address)
        if self._aliases.is_reliable(document, claim):
            if not self._follow_redirect(lease, target) and (own := frontier.claim(claim)):
                own, fetched_as = replace(own, evidence=lease.evidence), document.address or lease.url
                page = self._absorb(own, reading.under(claim), pause, fetched_as=fetched_as)
                self.store.bodies.put(exchange_key(lease.url), packed_exchange(None))  # the page itself stands for it
                self._complete(lease, Ending.REDIRECTED, detail=claim, pause=pause)
                return page
        elif self.leasing.room() > 0 and self._aliases.hold(document, claim):  # the budget must have room for both
            urgent = pick(lease.evidence, [0])
            urgent["forced"] = max(float(urgent["forced"][0]), Precedence.LISTING.value)
            if not self._follow_redirect(replace(lease, evidence=urgent), target):
                reply = reply_to_archive(reading, drops_opt_outs=self._drops_opt_outs)
                self.store.bodies.put(exchange_key(lease.url), packed_exchange(reply))
                self._complete(lease, Ending.REDIRECTED, detail=claim, pause=pause)
                if (entry := frontier.find(claim)) and entry.ending:  # another worker has fetched it meanwhile
                    self._aliases.check(claim, None, self.learner.score)
                return None
        return self._take_without_session(lease, reading, pause)

    def _absorb(
        self,
        lease: Entry,
        reading: Reading,
        pause: float,
        *,
        original: Page | None = None,
        earlier: Page | None = None,
        fetched_as: str | None = None,
    ) -> Page | None:
        """Judge a page, queue its links and record it. Return None if the lease had lapsed."""
        learner, url = self.learner, reading.document.url
        if not original:
            self._variants.note_page(url)
        if not original and not earlier and self._fillers.is_filler(reading.document):
            reading = reading.as_kind(Kind.THIN)
        document = reading.document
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
        duplicate_of = original.url if original else None
        page = page_of(lease, reading, relevance=lesson.relevance, predicted=predicted, duplicate_of=duplicate_of)
        page = replace(page, fetched_as=fetched_as, status=status_of(page, drops_opt_outs=self._drops_opt_outs))
        if page.parent_url:
            page = replace(page, parent_url=self._variants.without_session(page.parent_url))
        if page.body_key:
            self.store.bodies.put(page.body_key, reading.download.packed)
        page_id = self._complete(
            lease,
            Ending.FETCHED,
            document,
            page=page,
            lesson=lesson,
            pause=pause,
            counts=counts_for(document) + [page.status] * (page.status != Status.PAGE),
            supersedes=(earlier.id, Status.REPLACED) if earlier else None,
        )
        if self.refresh and page_id:
            self.refresh.note_version(url, page_id)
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

    def _follow_redirect(self, lease: Entry, target: Target, *, again: bool = False) -> str | None:
        """Queue the target in the link's place, so that every rule for links holds for it too; or say why not."""
        evidence, frontier = pick(lease.evidence, [0]), self.store.frontier
        objection = TOO_MANY_REDIRECTS if evidence["hops"][0] >= MAX_REDIRECTS else self.scope.objection(target.url)
        if objection:
            return objection
        onward = self._redirects_from(target.url)
        if again and len(onward) > 1:
            frontier.reopen([target.url], [float(Precedence.FOUND)], self.learner.score)
        elif lease.url in onward:
            return LOOP
        evidence["hops"] += 1
        evidence["key"] = key_of(target.url)
        if lease.url in self.marks:
            self.mark({target.url: self.marks[lease.url]})
        link = Link.to(target, lease.anchor, payload=lease.payload)
        frontier.offer([link], lease.parent_url, evidence, self.learner.score)
        return None

    def _redirects_from(self, url: str) -> list[str]:
        """Return `url` and those that it is known to lead to, in turn."""
        chain = [url]
        while len(chain) <= MAX_REDIRECTS and (entry := self.store.frontier.find(chain[-1])):
            if entry.ending != Ending.REDIRECTED:
                break
            chain.append(entry.detail)
        return chain

    def _complete(self, lease: Entry, ending: Ending, found: Document | None = None, **outcome: Any) -> int | None:
        """Links that were put aside for this one are queued again first, so that a crash in between loses none."""
        score = self.learner.score
        self._variants.end(lease.url, ending, score)
        is_confirmed = self._aliases.check(lease.url, found, score)
        completed = self.store.record.complete(lease, Outcome(ending=ending, **outcome))
        if self.store.is_shared and not is_confirmed:  # another worker may have put one aside meanwhile
            self._aliases.check(lease.url, found, score)
        lesson = outcome.get("lesson")
        self.learner.catch_up((completed, lesson) if completed and lesson else None)
        return completed

    def _offer_links(self, parent: Lesson, reading: Reading) -> None:
        document, evidence = reading.document, pick(reading.observation.evidence, slice(None))
        inherit_relevance(evidence, parent.promise, self.learner.count)
        inherit_path(evidence, parent)
        self._listings.promote(parent, document.links, evidence)
        self.learner.traps.mark(parent, evidence)
        self.learner.strategy.annotate(parent, document, evidence)
        self.store.frontier.offer(document.links, shown(document.url, document.address), evidence, self.learner.score)

    def _bound_reader(self) -> Callable[[Reply], Reading | Failure]:
        """Return a picklable function. It is made anew only when the topic or the scope changes."""
        return partial(self.reader.read, topic=self.understanding.topic)

    def _new_learner(self) -> Learner:
        setting = Setting(
            model=self._model,
            topic=self.understanding.topic,
            recipe=Recipe.of(self.reader.loaded()),
            ontology=self.options.ontology,
            without=frozenset(self.options.without),
        )
        return Learner(self.store, self.options.strategy, setting, self._mark_keys(), self.options.wanted_languages)

    def _mark_keys(self) -> dict[int, bool]:
        return {key_of(url): verdict for url, verdict in self.marks.items()}


def _is_permanent(redirect: Reply | None) -> bool:
    """A page that sends the browser on counts as moved, like one that answers 301 or 308."""
    return redirect is None or redirect.status not in (302, 303, 307)
