"""The loop of a crawl: lease a link, and say what came of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from focused.base.arrays import Records, key_of
from focused.base.limits import HOT_LINKS, MAX_REDIRECTS
from focused.crawler.budget import Budget, Listings, RateLimit
from focused.crawler.canonical_urls import HELD, VARIANT, ArchivedCopies, CanonicalLinks, UrlVariants
from focused.crawler.language_twins import TWIN, LanguageTwins
from focused.crawler.learner import RELEARNED_EXAMPLES, Learner
from focused.crawler.lookup import as_crawled
from focused.crawler.options import Options
from focused.crawler.page_reader import (
    ExtractedPage,
    Failure,
    Features,
    PageReader,
    ParsedPage,
    Redirect,
    Result,
    Unchanged,
    counts_for,
    note_alteration,
    page_of,
    response_to_archive,
    status_of,
)
from focused.crawler.refresh import PLACEHOLDER, Answer, Refresh, is_unlike, says_the_same
from focused.crawler.rereading import Rereading
from focused.crawler.scope import OUTSIDE_SITE, Scope, usual_listings
from focused.crawler.site_boilerplate import TemplatePages
from focused.crawler.topic_setup import TopicSetup
from focused.extraction.document import Document, Kind, Link, RawResponse
from focused.extraction.strings import NO_ADDRESS
from focused.extraction.urls import (
    Target,
    distinct,
    extension_of,
    host_of,
    locate,
    origin_of,
    shown,
    site_of,
    with_route,
)
from focused.frontier.base import Ending, Entry, Precedence, Wait
from focused.frontier.link_model import LinkRules
from focused.links.examples import FetchOutcome, TrainingExample, inherit_path, inherit_relevance
from focused.links.model_files import Model
from focused.links.records import LINK_RECORD, PARENT_PAGE, LanguageEvidence, pick, renew
from focused.links.strategies.base import Strategy, StrategyContext
from focused.relevance.features import language_key
from focused.relevance.labels import Description, Label, Source, verdicts_in
from focused.relevance.weights import Recipe
from focused.store.base import Outcome, Store
from focused.store.formats import CURRENT, READING_VERSION, Count, MetadataKey
from focused.store.pages import Page, Status, exchange_key, packed_exchange
from focused.text.encoders import STATIC
from focused.topic.senses import Meaning

DOCUMENT_CHARACTERS = 30_000  # that are kept of each of the user's own
REMEMBERED_TROUBLE = 500
LOOP, TOO_MANY_REDIRECTS = "loop", "too many redirects"


@dataclass(frozen=True, kw_only=True, slots=True)
class CrawlSettings:
    """The settings that bear on a crawl's loop."""

    embeddings: str = STATIC
    allow_private: bool = False
    obey_link_nofollow: bool = False
    max_depth: int = 0  # 0 for no limit
    max_redirects: int = MAX_REDIRECTS
    max_url_length: int = 0  # likewise
    follows_meta_refresh: bool = True
    rate_limit: RateLimit = field(default_factory=RateLimit)
    user_strategy: type[Strategy] | None = None  # if the strategy is not one of ours


class LinkBatch(NamedTuple):
    """The links of one page, with a record of features for each."""

    links: Sequence[Link]
    parent_url: str
    features: Records


class _Terms(NamedTuple):
    """How one outcome is to be recorded."""

    pause: float  # for its host
    enqueue: Callable[[LinkBatch], None]


class Crawl:
    """Open one with `focused.crawler.opening`. Pages that an earlier release has read are read again first."""

    def __init__(self, options: Options, store: Store, model: Model, settings: CrawlSettings = CrawlSettings()) -> None:
        self.options = options
        self.store = store
        self._settings = settings
        self.budget = Budget(options, store, settings.rate_limit)
        self.refresh: Refresh | None = None
        self.scope = Scope(
            options.allowed_domains,
            allow_private=settings.allow_private,
            max_length=settings.max_url_length,
            allow=options.allow,
            deny=options.deny,
            sites=options.site,
        )
        self.scope.trust(store.record.get_metadata(MetadataKey.TRUSTED) or ())
        self.topic_setup = TopicSetup(options, store, settings.embeddings)
        self.reader = PageReader(
            scope=self.scope,
            embeddings=settings.embeddings,
            without=frozenset(options.without),
            obey_link_nofollow=settings.obey_link_nofollow,
        )
        self._bind_reader()
        self._model = model
        self._copies = ArchivedCopies(store, self.scope)
        self._canonical_links = CanonicalLinks(store, self.scope)
        self._variants = UrlVariants(store)
        self._twins = LanguageTwins(store.frontier, self.scope, options.wanted_languages)
        self._template_pages = TemplatePages()
        self._own_origins: set[str] = set()
        self._listings = Listings()
        self._guesses = [url for site in options.site for url in usual_listings(site)]
        self.marks: Mapping[str, bool] = verdicts_in(store.record.labels())
        self.llm_labels, self.link_labels = store.record.labels(Source.LLM), store.record.labels(Source.LLM_ON_LINK)
        self._advice = _by_key(verdicts_in(self.link_labels))
        self._answers = store.record.counts()[Count.LLM_ANSWERS]
        self._private_hosts: set[str] = set()
        if store.layout != CURRENT:
            Rereading(store, self.reader, self.topic_setup.topic).run()
        self._drops_opt_outs = options.opted_out == "drop"
        if self._drops_opt_outs != bool(store.record.get_metadata(MetadataKey.DROPS_OPT_OUTS)):
            pages = (page for page in store.record.pages(whole=False) if page.opt_outs)
            store.record.restate({page.id: status_of(page, drops_opt_outs=self._drops_opt_outs) for page in pages})
            store.record.set_metadata(MetadataKey.DROPS_OPT_OUTS, self._drops_opt_outs)
        self.learner = self._new_learner()

    @property
    def floor(self) -> float:
        """Links that score no more than this are dropped."""
        return self.learner.link_model.drop_threshold

    def choose_senses(self, samples: Sequence[str], chosen: Meaning | None = None) -> None:
        """Fix the topic's senses by the user's choice or these texts, unless they are final already."""
        if self.topic_setup.choose_senses(samples, chosen):
            self._bind_reader()
            self.learner = self._new_learner()

    def trust(self, urls: Sequence[str]) -> None:
        """Let the hosts of the user's own URLs be private, along with those of earlier runs and other workers."""
        self._own_origins.update(f"{origin_of(url)}/" for url in urls)
        stored = set(self.store.record.get_metadata(MetadataKey.TRUSTED) or ())
        if not stored >= self._own_origins:
            self.store.record.set_metadata(MetadataKey.TRUSTED, sorted(stored | self._own_origins))
        if self.scope.trust(stored | self._own_origins):
            self._bind_reader()

    def mark(self, marks: Mapping[str, bool | None]) -> None:
        """Take the user's verdicts on URLs, or take them back, and judge everything again in their light."""
        marks = {as_crawled(url, renders=self.options.render): verdict for url, verdict in marks.items()}
        marks = {spelling: verdict for url, verdict in marks.items() for spelling in self._variants.stored_as(url)}
        if any(self.marks.get(url) != verdict for url, verdict in marks.items()):
            self.store.record.label({url: None if is_on is None else Label(is_on) for url, is_on in marks.items()})
            self.marks = verdicts_in(self.store.record.labels())
            if self.learner.count > RELEARNED_EXAMPLES or self.refresh:
                self.learner.rejudge(_by_key(self.marks))
            else:
                self.learner = self._new_learner()
            self.learner.review()

    def take_documents(self, by_verdict: Mapping[bool, Sequence[Document]]) -> None:
        """Take the user's own examples and counterexamples, each in place of any earlier ones."""
        stored = self.store.record.get_metadata(MetadataKey.DOCUMENTS) or []
        given = [
            [each.title, each.judged_text[:DOCUMENT_CHARACTERS], is_on]
            for is_on, own in by_verdict.items()
            for each in own
        ]
        documents = sorted([*(each for each in stored if each[2] not in by_verdict), *given])
        if documents != stored:
            self.store.record.set_metadata(MetadataKey.DOCUMENTS, documents)
            if texts := [f"{title}\n{text}" for title, text, is_on in documents if is_on]:
                self.topic_setup.choose_senses(self.topic_setup.builder.samples_of(texts))
                self._bind_reader()
            self.learner = self._new_learner()

    @property
    def description(self) -> Description:
        return Description(*self.store.record.get_metadata(MetadataKey.DESCRIPTION) or ())

    def describe(self, description: Description) -> None:
        """Take what a language model says of the topic."""
        self.store.record.set_metadata(MetadataKey.DESCRIPTION, description)
        self.learner = self._new_learner()

    def teach(self, labels: Mapping[str, Label], source: Source) -> None:
        """Take a language model's verdicts, on pages or on links."""
        self.store.record.label(labels, source)
        self.store.record.increment(Count.LLM_ANSWERS)
        self._answers += 1
        self._learn_labels(labels, source)

    def note_private(self, url: str) -> None:
        """Record that a page was at a private address or behind a login, so that nothing of its host is sent on."""
        if (host := host_of(url)) not in self._private_hosts:
            self._private_hosts.add(host)
            self.store.record.set_metadata(MetadataKey.PRIVATE.of(host), True)

    def begin_refresh(self, last_stop: str | None) -> None:
        note_alteration(self.store.record)
        self.refresh = Refresh(self.store, self.learner, self._variants.without_session, last_stop)
        self.budget.page_budget += self.refresh.pages_before

    def rescore(self) -> None:
        """Score the waiting links again: the hot ones if the others' scores were given in the same way, else all."""
        record, waiting = self.store.record, self.store.frontier.waiting()
        scoring = [self.options.strategy, self.options.model, sorted(self.options.wanted_languages), READING_VERSION]
        scoring.append(self._settings.max_depth)
        is_alike = record.get_metadata(MetadataKey.SCORING) == scoring and not self.refresh
        self.learner.rescore(min(waiting, HOT_LINKS) if is_alike else waiting, always=True)
        record.set_metadata(MetadataKey.SCORING, [*scoring, *["refresh"] * bool(self.refresh)])

    def catch_up(self) -> None:
        """Take in what other workers have done."""
        if not self.topic_setup.has_final_senses and self.store.record.get_metadata(MetadataKey.SENSES) is not None:
            self.choose_senses([])
        self.learner.catch_up()
        if self.options.llm and (answers := self.store.record.counts()[Count.LLM_ANSWERS]) != self._answers:
            self._answers = answers
            for source in (Source.LLM, Source.LLM_ON_LINK):
                self._learn_labels(self.store.record.labels(source), source)

    def seed(self, urls: Sequence[str], precedence: float = Precedence.FOUND) -> None:
        """Queue URLs to go before all links, in this order."""
        targets = distinct(as_crawled(url, renders=self.options.render) for url in urls)
        document = Document(url="http://seeds/", links=[Link.to(target) for target in targets])
        self.offer_found(document, forced=float(precedence) + 0.5 / np.arange(1, len(document.links) + 1))

    def look_for_listings(self) -> None:
        """Queue the addresses at which the user's sites may have a sitemap or an llms.txt."""
        if links := [Link(url, is_listing=True) for url in dict.fromkeys(self._guesses)]:
            self.offer_found(Document(url="http://seeds/", links=links), forced=Precedence.LISTING.value)

    def offer_found(self, listing: Document, *, relevance: float = 0.0, forced: object = 0.0) -> None:
        """Queue the links of something that is not a page, such as search results."""
        listing = replace(listing, links=self._twins.preferred(listing.links))
        link_features = self.reader.links_of(listing, self.topic_setup.topic)
        inherit_relevance(link_features, relevance, self.learner.count)
        link_features["forced"] = forced
        link_features["is_seed"] = 1
        link_features["parents"] = link_features["forced"] == 0
        if self._model.own:
            self._model.own.read_texts(listing.links, None, link_features)
        self.store.frontier.offer(listing.links, None, link_features, self.learner.link_model.priorities)
        self.store.record.set_metadata(MetadataKey.SEEDED, True)
        self.budget.expect_seeds()

    def lease(self, *, drop_below: float | None = None, overdraft: int = 0) -> Entry | Wait:
        """Hand out the next link. An `overdraft` is for one that takes the place of a lease about to be released."""
        floor = self.floor if drop_below is None else drop_below
        while isinstance(lease := self.budget.lease(self.learner.strategy, floor, overdraft=overdraft), Entry):
            is_revisit = self.refresh is not None and self.refresh.has_had(lease.url)
            if self._copies.hold(lease):
                self.skip(lease, HELD)
            elif not is_revisit and (other := self._variants.stand_in_for(lease)):
                if lease.url in self.marks:
                    self.mark({other: self.marks[lease.url]})
                self._skip_variant(lease, other)
            elif not is_revisit and lease.url not in self.marks and (twin := self._twins.stand_in_for(lease)):
                self._offer_twin(lease, twin)
                self._complete(lease, Ending.SKIPPED, detail=f"{TWIN}, {twin}", counts=[Count.SKIPPED.by(TWIN)])
            else:
                break
        return lease

    def adopt(self, address: str) -> Entry | None:
        """Lease a URL that was fetched without the frontier, as a seed. None if the crawl has had it already."""
        self.seed([address])
        target = locate(address)
        return self.store.frontier.claim(target.url) if target else None

    def take(
        self, lease: Entry, result: Result, *, pause: float = 0.0, enqueue: Callable[[LinkBatch], None] | None = None
    ) -> Page | None:
        """Record what came of a lease, and leave its host alone for `pause` seconds. Return the page, if one is new.

        Its links go to `enqueue`, or without a scheduler straight into the frontier.
        """
        terms = _Terms(pause, enqueue or self._enqueue)
        result = self.outcome_of(result)
        if lease.url in self._guesses and not _leads_to_listing(result):  # no link has promised it, so it is no failure
            self._complete(lease, Ending.LISTED, pause=pause)
            return None
        match result:
            case ParsedPage(document=Document(is_listing=True)) as listing:
                self._record_listing(lease, self.with_final_senses(listing), terms)
            case ParsedPage() as parsed:
                return self._record_page(lease, self.with_final_senses(parsed), terms)
            case Redirect() as redirect:
                self._record_redirect(lease, redirect, pause)
            case Unchanged(response) if self.refresh and self.refresh.needs_whole(response):
                self._complete(lease, Ending.FETCHED, pause=pause)
                self.store.frontier.reopen([lease.url], [Precedence.FOUND.value], self.learner.link_model.priorities)
            case Unchanged():
                self._record_unchanged(lease, pause)
            case Failure() as failure:
                self._record_failure(lease, failure, pause)
        return None

    def outcome_of(self, result: Result) -> Result:
        """A meta refresh is a redirect, and a page that says "not found" is a failure."""
        if not isinstance(result, ParsedPage) or result.document.is_listing:
            return result
        if result.document.refresh_to and self._settings.follows_meta_refresh:
            return self._as_redirect(result, result.document.refresh_to)
        return Failure("soft 404", is_gone=True) if result.document.is_not_found else result

    def preview(self, parsed: ParsedPage) -> float:
        """Return the relevance of a page that is about to be taken."""
        url, page_features = parsed.document.url, parsed.features.page
        example = TrainingExample(
            fetch_outcome=FetchOutcome.PAGE,
            url=url,
            link_features=np.zeros(1, LINK_RECORD),
            page_features=page_features,
        )
        return self.learner.verdict(example).relevance

    def give_up_host(self, host: str, seconds: float, cause: str, *, is_dead: bool) -> None:
        """Leave a host alone for the rest of this run, or that long."""
        earlier = list((self.store.record.get_metadata(MetadataKey.TROUBLE) or {}).items())[-REMEMBERED_TROUBLE:]
        self.store.record.set_metadata(MetadataKey.TROUBLE, dict(earlier) | {host: cause})
        self.store.frontier.pause(host, seconds, lasting=False)
        if is_dead:
            self._copies.note_dead_host(host, self.learner.link_model.priorities)

    def skip(self, lease: Entry, cause: str) -> None:
        """Record a link that may not be asked for."""
        self._complete(lease, Ending.SKIPPED, detail=cause, counts=[Count.SKIPPED.by(cause)])

    def with_final_senses(self, parsed: ParsedPage) -> ParsedPage:
        """Let a first page choose the topic's senses, and compute again the features of a wrong guess at them."""
        document = parsed.document
        is_sample = not document.is_listing and document.kind not in (Kind.WALL, Kind.SPAM)
        if not self.topic_setup.has_final_senses and is_sample and self.marks.get(document.url, True):
            self.choose_senses(self.topic_setup.builder.mentions(f"{document.title}\n{document.text}"))
        if parsed.features.senses == self.topic_setup.topic.sense_names:
            return parsed
        return replace(parsed, features=self.compute_features(document))

    def _learn_labels(self, labels: Mapping[str, Label], source: Source) -> None:
        known = self.llm_labels if source == Source.LLM else self.link_labels
        new = verdicts_in({url: label for url, label in labels.items() if known.get(url) != label})
        known.update(labels)
        if new and source == Source.LLM:
            self.learner.teach(new)
        elif new:
            self._advice.update(_by_key(new))
            self.learner.rescore()

    def _forget_llm_label(self, url: str) -> None:
        self.store.record.label({url: None}, Source.LLM)
        del self.llm_labels[url]
        self.learner.distillation.remove(key_of(url))

    def _record_listing(self, lease: Entry, listing: ParsedPage, terms: _Terms) -> None:
        """Queue the links of a sitemap or feed, as if they stood on the best page that named it."""
        parent, links = lease.link_features[0], pick(listing.features.links, slice(None))
        links["attributes"][:, PARENT_PAGE] = parent["attributes"][PARENT_PAGE]
        listing = replace(listing, features=replace(listing.features, links=links))
        self._follow(lease, listing, float(parent["best_parent"]), terms)
        self._complete(lease, Ending.LISTED, counts=[Count.LISTED, *counts_for(listing.document)], pause=terms.pause)

    def _record_redirect(self, lease: Entry, redirect: Redirect, pause: float) -> None:
        target = with_route(locate(redirect.target) or Target(lease.url), redirect.target)
        is_permanent = _is_permanent(redirect.response)
        link = lease.link_features[0]
        if link["is_seed"] and not link["is_listing"] and self.scope.leaves_site(lease.url, target.url):
            self._record_failure(lease, Failure(f"redirect to {target.url}, {OUTSIDE_SITE}"), pause)
            return
        if objection := self._follow_redirect(lease, target, again=redirect.is_worth_repeating):
            is_gone = is_permanent and objection not in (LOOP, TOO_MANY_REDIRECTS)
            self._record_failure(lease, Failure(f"redirect: {objection}", is_gone=is_gone), pause)
            return
        self.store.bodies.put(exchange_key(lease.url), packed_exchange(redirect.response))
        self._complete(lease, Ending.REDIRECTED, detail=target.url, pause=pause)
        if self.refresh:
            self.refresh.note_redirect(lease.url, self._redirects_from(target.url)[-1], is_permanent=is_permanent)

    def _record_unchanged(self, lease: Entry, pause: float) -> None:
        if self.refresh:
            self.refresh.note_answer(lease.url)
        self._complete(lease, Ending.FETCHED, counts=[Count.UNCHANGED], pause=pause)

    def _record_failure(self, lease: Entry, failure: Failure, pause: float) -> None:
        """It is a negative example too."""
        example = TrainingExample(fetch_outcome=FetchOutcome.FAILURE, url=lease.url, link_features=lease.link_features)
        counts = [Count.FAILED, Count.FAILED.by(failure.cause)]
        if self.refresh and failure.is_gone:
            self.refresh.note_gone(lease.url)
        self._complete(lease, Ending.FAILED, detail=failure.cause, example=example, counts=counts, pause=pause)
        self._copies.note_failure(lease.url, failure.cause, self.learner.link_model.priorities)

    def _as_redirect(self, parsed: ParsedPage, target: str) -> Redirect:
        return Redirect(target, response=response_to_archive(parsed, drops_opt_outs=self._drops_opt_outs))

    def _stands(self, earlier: Page, parsed: ParsedPage) -> bool:
        """A duplicate's original may have changed or gone since."""
        return earlier.status != Status.DUPLICATE or self._original_of(parsed) is not None

    def _original_of(self, parsed: ParsedPage) -> Page | None:
        return self.learner.duplicates.original_of(parsed.document, parsed.sketch, self.store.record)

    def _record_page(self, lease: Entry, parsed: ParsedPage, terms: _Terms) -> Page | None:
        """Tell a new page from an unchanged one, a placeholder, a duplicate, and one with another canonical URL."""
        earlier, pause = self.refresh.earlier(lease.url) if self.refresh else None, terms.pause
        if earlier and says_the_same(earlier, parsed.document) and self._stands(earlier, parsed):
            self._follow(lease, parsed, earlier.relevance, terms)
            self._record_unchanged(lease, pause)
            return None
        if self.refresh:
            answer = self.refresh.classify(lease, parsed, partial(self.preview, parsed))
            if answer == Answer.DOUBTFUL:
                self._complete(lease, Ending.FAILED, detail=PLACEHOLDER, pause=pause)
                # It is asked for again after the rest.
                self.store.frontier.reopen([lease.url], [Precedence.FOUND.value], self.learner.link_model.priorities)
                return None
            if answer == Answer.PLACEHOLDER:
                counts = [Count.FAILED, Count.FAILED.by(PLACEHOLDER)]
                self._complete(lease, Ending.FAILED, detail=PLACEHOLDER, counts=counts, pause=pause)
                return None
            self.refresh.note_answer(lease.url)
        if earlier:
            original = self._original_of(parsed) if earlier.status == Status.DUPLICATE else None
            return self._store_page(lease, parsed, terms, original=original, earlier=earlier)
        self._twins.note_page(parsed.document)
        self._follow_translation(lease, parsed.document)
        parsed = replace(parsed, document=self._twins.with_claim(parsed.document))
        original, claim = self._original_of(parsed), self._canonical_links.claim_of(parsed.document)
        if original:
            self._variants.note_duplicate(parsed.document, original.url)
        if original and claim:
            self._record_redirect(lease, self._as_redirect(parsed, original.url), pause)
            return None
        if claim and lease.url not in self.marks and not lease.payload:
            return self._record_under_canonical(lease, parsed, claim, terms)
        if original:
            return self._store_page(lease, parsed, terms, original=original)
        return self._record_without_session(lease, parsed, terms)

    def _record_without_session(self, lease: Entry, parsed: ParsedPage, terms: _Terms) -> Page | None:
        """Record a new page. If its URL has a session id, that is under the URL without, unless another page has it."""
        frontier, plain = self.store.frontier, self._variants.plain_target(parsed.document)
        if plain is None or lease.payload:
            return self._store_page(lease, parsed, terms)
        if (entry := frontier.find(plain.url)) and entry.ending == Ending.REDIRECTED:  # to be given a session
            frontier.reopen([plain.url], [float(entry.link_features["forced"][0])], self.learner.link_model.priorities)
        if self._follow_redirect(lease, plain) or not (own := frontier.claim(plain.url)):
            return self._store_page(lease, parsed, terms)
        parsed = parsed.under(plain.url)
        parsed = replace(parsed, document=replace(parsed.document, address=plain.address))
        earlier = self.refresh.earlier(plain.url) if self.refresh else None
        page = self._store_page(replace(own, link_features=lease.link_features), parsed, terms, earlier=earlier)
        self._skip_variant(lease, plain.url, terms.pause)
        return page

    def _follow_translation(self, lease: Entry, document: Document) -> None:
        """Queue the page's twin in a wanted language. The first seed's that is outside the site is noted instead."""
        is_seed = bool(lease.link_features["is_seed"][0])
        for url in self._twins.translations_of(document, is_seed=is_seed):
            objection = self.scope.objection(url)
            if objection is None:
                self._offer_twin(lease, url)
                return
            if is_seed and objection == OUTSIDE_SITE:
                self.store.record.set_metadata(MetadataKey.OUTSIDE_TWIN, url, replace=False)

    def _offer_twin(self, lease: Entry, url: str) -> None:
        """Queue a page's URL in a wanted language, with all that spoke for the leased one."""
        links, link_features = [Link(url, lease.anchor)], pick(lease.link_features, [0])
        renew(link_features, self.reader.links_of(Document(url=lease.url, links=links), self.topic_setup.topic))
        link_features["language"], link_features["says_language"] = 0, LanguageEvidence.PARENT
        self.store.frontier.offer(links, lease.parent_url, link_features, self.learner.link_model.priorities)

    def _skip_variant(self, lease: Entry, other: str, pause: float = 0.0) -> None:
        counts = [Count.SKIPPED.by(VARIANT)]
        self._complete(lease, Ending.SKIPPED, detail=f"{VARIANT}, {other}", counts=counts, pause=pause)

    def _record_under_canonical(self, lease: Entry, parsed: ParsedPage, claim: str, terms: _Terms) -> Page | None:
        """Record a page under its canonical URL, or have that fetched in its place, or record it under its own."""
        document, frontier, pause = parsed.document, self.store.frontier, terms.pause
        target = Target(claim, document.canonical_address)
        if self._canonical_links.is_reliable(document, claim):
            if not self._follow_redirect(lease, target) and (own := frontier.claim(claim)):
                own, fetched_as = replace(own, link_features=lease.link_features), document.address or lease.url
                page = self._store_page(own, parsed.under(claim), terms, fetched_as=fetched_as)
                self.store.bodies.put(exchange_key(lease.url), packed_exchange(None))  # the page itself stands for it
                self._complete(lease, Ending.REDIRECTED, detail=claim, pause=pause)
                return page
        elif self.budget.room() > 0 and self._canonical_links.hold(document, claim):  # room for both
            urgent = pick(lease.link_features, [0])
            urgent["forced"] = max(float(urgent["forced"][0]), Precedence.LISTING.value)
            if not self._follow_redirect(replace(lease, link_features=urgent), target):
                response = response_to_archive(parsed, drops_opt_outs=self._drops_opt_outs)
                self.store.bodies.put(exchange_key(lease.url), packed_exchange(response))
                self._complete(lease, Ending.REDIRECTED, detail=claim, pause=pause)
                if (entry := frontier.find(claim)) and entry.ending:  # another worker has fetched it meanwhile
                    self._canonical_links.check(claim, None, self.learner.link_model.priorities)
                return None
        return self._record_without_session(lease, parsed, terms)

    def _store_page(
        self,
        lease: Entry,
        parsed: ParsedPage,
        terms: _Terms,
        *,
        original: Page | None = None,
        earlier: Page | None = None,
        fetched_as: str | None = None,
    ) -> Page | None:
        """Judge a page, queue its links and record it. Return None if the lease had lapsed."""
        learner, url = self.learner, parsed.document.url
        if not original:
            self._variants.note_page(url)
        if not original and not earlier and self._template_pages.is_template_page(parsed.document):
            parsed = parsed.as_kind(Kind.THIN)
        document = parsed.document
        if earlier and url in self.llm_labels and (is_unlike(earlier, document) or document.kind != earlier.kind):
            self._forget_llm_label(url)
        example = learner.verdict(
            TrainingExample(
                fetch_outcome=FetchOutcome.DUPLICATE if original else FetchOutcome.PAGE,
                url=url,
                link_features=lease.link_features,
                page_features=parsed.features.page,
                sketch=None if document.noindex else parsed.sketch,  # its indexable twin is no duplicate
            )
        )
        learner.strategy.expect(lease.link_features)
        terms.enqueue(self._links_of_copy(example, parsed, original) if original else self._links_of(example, parsed))
        predicted = float(learner.strategy.probability(lease.link_features)[0])
        duplicate_of = original.url if original else None
        page = page_of(lease, parsed, relevance=example.relevance, predicted=predicted, duplicate_of=duplicate_of)
        page = replace(page, fetched_as=fetched_as, status=status_of(page, drops_opt_outs=self._drops_opt_outs))
        if self.refresh:
            page = replace(page, first_id=self.refresh.first_id(url))
        if page.parent_url:
            page = replace(page, parent_url=self._variants.without_session(page.parent_url))
        if page.body_key:
            self.store.bodies.put(page.body_key, parsed.download.packed)
        page_id = self._complete(
            lease,
            Ending.FETCHED,
            document,
            page=page,
            example=example,
            pause=terms.pause,
            counts=counts_for(document) + ([] if page.status == Status.PAGE else [page.status]),
            supersedes=(earlier.id, Status.REPLACED) if earlier else None,
        )
        if self.refresh and page_id:
            self.refresh.note_version(url, page_id)
        return None if page_id is None else replace(page, id=page_id)

    def _follow(self, lease: Entry, parsed: ParsedPage, relevance: float, terms: _Terms) -> None:
        """Queue the links of something that is not recorded as a page, as those of a page this relevant."""
        parent = TrainingExample(
            fetch_outcome=FetchOutcome.PAGE, url=lease.url, link_features=lease.link_features, relevance=relevance
        )
        terms.enqueue(self._links_of(parent, parsed))

    def _follow_redirect(self, lease: Entry, target: Target, *, again: bool = False) -> str | None:
        """Queue the target in the link's place, so that every rule for links holds for it too; or say why not."""
        link_features, frontier = pick(lease.link_features, [0]), self.store.frontier
        objection = (
            TOO_MANY_REDIRECTS
            if link_features["hops"][0] >= self._settings.max_redirects
            else self.scope.objection_to_link(target.url, link_features[0])
        )
        if objection:
            return objection
        onward = self._redirects_from(target.url)
        if again and len(onward) > 1:
            frontier.reopen([target.url], [float(Precedence.FOUND)], self.learner.link_model.priorities)
        elif lease.url in onward:
            return LOOP
        link_features["hops"] += 1
        link_features["key"] = key_of(target.url)
        if lease.url in self.marks:
            self.mark({target.url: self.marks[lease.url]})
        link = Link.to(target, lease.anchor, payload=lease.payload)
        frontier.offer([link], lease.parent_url, link_features, self.learner.link_model.priorities)
        return None

    def _redirects_from(self, url: str) -> list[str]:
        """Return `url` and those that it is known to lead to, in turn."""
        chain = [url]
        while len(chain) <= self._settings.max_redirects and (entry := self.store.frontier.find(chain[-1])):
            if entry.ending != Ending.REDIRECTED:
                break
            chain.append(entry.detail)
        return chain

    def _complete(self, lease: Entry, ending: Ending, found: Document | None = None, **outcome: Any) -> int | None:
        """Links that were put aside for this one are queued again first, so that a crash in between loses none."""
        score = self.learner.link_model.priorities
        self._variants.end(lease.url, ending, score)
        self._twins.end(lease.url, ending, score)
        is_confirmed = self._canonical_links.check(lease.url, found, score)
        completed = self.store.record.complete(lease, Outcome(ending=ending, **outcome))
        if self.store.is_shared and not is_confirmed:  # another worker may have put one aside meanwhile
            self._canonical_links.check(lease.url, found, score)
        example = outcome.get("example")
        self.learner.catch_up((completed, example) if completed and example else None)
        return completed

    def _links_of(self, parent: TrainingExample, parsed: ParsedPage) -> LinkBatch:
        """Return a judged page's links, with the features that they take from its verdict."""
        document, link_features = parsed.document, pick(parsed.features.links, slice(None))
        inherit_relevance(link_features, parent.value_as_parent, self.learner.count)
        inherit_path(link_features, parent)
        self._twins.clear_languages(document, link_features)
        self._listings.promote(parent, document.links, link_features)
        self.learner.traps.mark(parent, link_features)
        self.learner.strategy.annotate(parent, document, link_features)
        batch = LinkBatch(document.links, shown(document.url, document.address), link_features)
        if self._model.own:
            self._model.own.read_texts(*batch)
        return batch

    def _links_of_copy(self, copy: TrainingExample, parsed: ParsedPage, original: Page) -> LinkBatch:
        """Return a duplicate's links as its original's. On another site, that holds for those amid the text."""
        _, its_example = next(iter(self.store.record.training_examples(original.id - 1)))
        parent = copy.as_copy_of(its_example, original.relevance)
        if site_of(host_of(original.url)) == site_of(host_of(copy.url)):
            return self._links_of(parent, parsed)
        batch = self._links_of(copy, parsed)
        in_text = np.array([link.in_text for link in batch.links], bool)
        inherited = pick(batch.features, in_text)
        inherit_relevance(inherited, parent.value_as_parent, self.learner.count)
        inherit_path(inherited, parent)
        batch.features[in_text] = inherited
        return batch

    def _enqueue(self, batch: LinkBatch) -> None:
        self.store.frontier.offer(batch.links, batch.parent_url, batch.features, self.learner.link_model.priorities)

    def _bind_reader(self) -> None:
        """A worker process keeps these functions, so they are made anew only when the topic or the scope changes."""
        self.extract: Callable[[RawResponse], ExtractedPage | Failure] = partial(self.reader.extract)
        self.compute_features: Callable[[Document], Features] = partial(
            self.reader.features, topic=self.topic_setup.topic
        )

    def _new_learner(self) -> Learner:
        context = StrategyContext(
            model=self._model,
            topic=self.topic_setup.topic,
            recipe=Recipe.of(self.reader.loaded()),
            ontology=self.options.ontology,
            is_within_site=bool(self.options.site),
            without=frozenset(self.options.without),
            user_strategy=self._settings.user_strategy,
            advice=self._advice,
        )
        languages = [language_key(code) for code in self.options.wanted_languages]
        distillation = self.reader.distillation_for(self.description, self.topic_setup.topic)
        rules = LinkRules(languages=languages, max_depth=self._settings.max_depth, prune=self.options.prune)
        return Learner(
            self.store,
            self.options.strategy,
            context,
            _by_key(self.marks),
            rules,
            distillation,
            verdicts_in(self.llm_labels),
            self._documents(),
        )

    def _documents(self) -> list[tuple[TrainingExample, bool]]:
        stored, topic = self.store.record.get_metadata(MetadataKey.DOCUMENTS) or (), self.topic_setup.topic
        documents = ((Document(url=NO_ADDRESS, title=title, text=text), is_on) for title, text, is_on in stored)
        return [(self.reader.example_of(document, topic), is_on) for document, is_on in documents]


def _by_key(verdicts: Mapping[str, bool]) -> dict[int, bool]:
    return {key_of(url): verdict for url, verdict in verdicts.items()}


def _leads_to_listing(result: Result) -> bool:
    if isinstance(result, Redirect):
        return extension_of(result.target) in ("xml", "txt", "gz")
    return isinstance(result, ParsedPage) and result.document.is_listing


def _is_permanent(redirect: RawResponse | None) -> bool:
    """A page that sends the browser on counts as moved, like one that answers 301 or 308."""
    return redirect is None or redirect.status not in (302, 303, 307)
