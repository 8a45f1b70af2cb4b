"""A crawl's parts, and its loop: lease a link, and record what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from focused.crawler.aliases import Aliases, Skip
from focused.crawler.labels import Labels
from focused.crawler.learner import Learner
from focused.crawler.link_batches import LinkBatches
from focused.crawler.link_scheduler import LinkScheduler
from focused.crawler.lookup import as_crawled
from focused.crawler.options import Options
from focused.crawler.page_reader import ParsedPage, Result, Unchanged, note_alteration, status_of
from focused.crawler.recorder import Recorder
from focused.crawler.refresh import Answer, Refresh, says_the_same
from focused.crawler.rereading import Rereading
from focused.crawler.resolve import Known, as_meant
from focused.crawler.scope import usual_listings
from focused.crawler.settings import CrawlSettings
from focused.crawler.topic_reader import TopicReader
from focused.extraction.document import Document, Kind, Link
from focused.extraction.urls import Target, distinct, locate
from focused.frontier.base import Entry, Precedence, Wait
from focused.links.model_files import Model
from focused.relevance.labels import Label, Source
from focused.store.base import Store
from focused.store.formats import CURRENT, MetadataKey
from focused.store.pages import Page, Status
from focused.topic.senses import Meaning

REMEMBERED_TROUBLE = 500  # hosts
DEFAULT_SETTINGS = CrawlSettings()


class Crawl:
    """One crawl's reader, learner, scheduler and recorder, over one store. `focused.crawler.opening` opens it."""

    def __init__(
        self, options: Options, store: Store, model: Model, settings: CrawlSettings = DEFAULT_SETTINGS
    ) -> None:
        self.options = options
        self.store = store
        self._settings = settings
        self._drops_opt_outs = options.opted_out == "drop"
        self._guesses = [url for site in options.site for url in usual_listings(site)]
        self.reader = TopicReader(options, store, settings)
        self.scope = self.reader.scope
        self._update_stored_pages()
        self.labels = Labels(store, renders=options.render)
        self.learner = Learner(options, store, model, self.reader, self.labels, settings)
        self.scheduler = LinkScheduler(options, store, self.learner, settings)
        self.budget = self.scheduler.budget
        self._aliases = Aliases(options, store, self.reader, self.learner, self.scheduler, settings.max_redirects)
        self._batches = LinkBatches(store, self.reader, self.learner, self._aliases.twins)
        self._recorder = Recorder(
            store,
            self.scope,
            self.learner,
            self.scheduler,
            self._aliases,
            self._batches,
            drops_opt_outs=self._drops_opt_outs,
        )

    def _update_stored_pages(self) -> None:
        """Read the stored pages again if they were read otherwise, and apply this run's choice on opt-outs."""
        store = self.store
        if store.layout != CURRENT:
            Rereading(store, self.reader.page_reader, self.reader.topic).run()
        if self._drops_opt_outs != bool(store.record.get_metadata(MetadataKey.DROPS_OPT_OUTS)):
            pages = (page for page in store.record.pages(whole=False) if page.opt_outs)
            store.record.restate({page.id: status_of(page, drops_opt_outs=self._drops_opt_outs) for page in pages})
            store.record.set_metadata(MetadataKey.DROPS_OPT_OUTS, self._drops_opt_outs)

    @property
    def refresh(self) -> Refresh | None:
        return self._recorder.refresh

    def begin_refresh(self, last_stop: str | None) -> None:
        note_alteration(self.store.record)
        refresh = Refresh(self.store, self.scheduler, self._aliases.variants.without_session, last_stop)
        self._recorder.refresh = refresh
        self.budget.page_budget += refresh.pages_before

    def choose_senses(self, samples: Sequence[str], chosen: Meaning | None = None) -> None:
        """Fix the topic's senses by the user's choice or these texts, unless they are final already."""
        if self.reader.choose_senses(samples, chosen):
            self.learner.restart()

    def add_llm_labels(self, labels: Mapping[str, Label], source: Source) -> None:
        """Store a language model's verdicts on pages or on links, and learn from them."""
        self.labels.store_llm_labels(labels, source)
        if self.learner.learn_llm_labels(labels, source):
            self.scheduler.rescore()

    def seed(self, urls: Sequence[str], precedence: float = Precedence.FOUND) -> None:
        """Queue URLs to go before all links, in this order."""
        targets = distinct(as_crawled(url, renders=self.options.render) for url in urls)
        seeds = Document(url="http://seeds/", links=[Link.to(target) for target in targets])
        self.enqueue_seeds(seeds, precedence=float(precedence) + 0.5 / np.arange(1, len(seeds.links) + 1))

    def look_for_listings(self) -> None:
        """Queue the addresses at which the user's sites may have a sitemap or an llms.txt."""
        if links := [Link(url, is_listing=True) for url in dict.fromkeys(self._guesses)]:
            self.enqueue_seeds(Document(url="http://seeds/", links=links), precedence=Precedence.LISTING.value)

    def enqueue_seeds(self, seeds: Document, *, relevance: float = 0.0, precedence: object = 0.0) -> None:
        """Queue the links of something that is not a page, such as search results."""
        self.scheduler.enqueue(self._batches.of_seeds(seeds, relevance, precedence))
        self.store.record.set_metadata(MetadataKey.SEEDED, True)
        self.budget.expect_seeds()

    def lease(self, *, overdraft: int = 0) -> Entry | Wait:
        """Return the scheduler's next link for which no other URL stands in, or how long to wait for one."""
        while isinstance(lease := self.scheduler.lease(overdraft=overdraft), Entry):
            is_revisit = self.refresh is not None and self.refresh.has_had(lease.url)
            skip = self._aliases.skip_for(lease, is_revisit=is_revisit)
            if skip is None:
                break
            self._recorder.skip(lease, skip)
        return lease

    def adopt(self, address: str) -> Entry | None:
        """Lease a URL that was fetched without the frontier, as a seed. Return None if the crawl has had it."""
        self.seed([address])
        target = locate(address)
        return self.store.frontier.claim(target.url) if target else None

    def skip(self, lease: Entry, cause: str) -> None:
        """Record a link that may not be asked for."""
        self._recorder.skip(lease, Skip(cause))

    def give_up_host(self, host: str, seconds: float, cause: str, *, is_dead: bool) -> None:
        """Leave a host alone for the rest of this run, or that long."""
        earlier = list((self.store.record.get_metadata(MetadataKey.TROUBLE) or {}).items())[-REMEMBERED_TROUBLE:]
        self.store.record.set_metadata(MetadataKey.TROUBLE, dict(earlier) | {host: cause})
        self.store.frontier.pause(host, seconds, lasting=False)
        if is_dead:
            self._aliases.copies.note_dead_host(host)

    def as_meant(self, result: Result) -> Result:
        """Return a meta refresh as a redirect, and a page that says "not found" as a failure."""
        follows = self._settings.follows_meta_refresh
        return as_meant(result, follows_meta_refresh=follows, drops_opt_outs=self._drops_opt_outs)

    def record(self, lease: Entry, result: Result, *, pause: float = 0.0) -> Page | None:
        """Record what came of a lease, and leave its host alone for `pause` seconds. Return the page, if one is new."""
        result = self.as_meant(result)
        known = Known(is_guess=lease.url in self._guesses)
        if isinstance(result, Unchanged) and self.refresh:
            known = replace(known, needs_body=self.refresh.needs_whole(result.response))
        elif isinstance(result, ParsedPage) and (result.document.is_listing or not known.is_guess):
            self.reader.note_page()
            result = self.with_final_senses(result)
            if not result.document.is_listing:
                known = self._known_of_revisit(lease, result) or self._known_of_new_page(lease, result)
        return self._recorder.record(lease, result, known, pause)

    def with_final_senses(self, parsed: ParsedPage) -> ParsedPage:
        """Return the page with features for the topic's final senses. A crawl's first page chooses those."""
        document, setup = parsed.document, self.reader.topic_setup
        is_sample = not document.is_listing and document.kind not in (Kind.WALL, Kind.SPAM)
        if not setup.has_final_senses and is_sample and self.labels.marks.get(document.url, True):
            self.choose_senses(setup.builder.mentions(f"{document.title}\n{document.text}"))
        if parsed.features.senses == setup.topic.sense_names:
            return parsed
        return replace(parsed, features=self.reader.compute_features(document))

    def _known_of_revisit(self, lease: Entry, parsed: ParsedPage) -> Known | None:
        """Return what a refresh knows of a page, or None if it is a new one."""
        if self.refresh is None:
            return None
        earlier = self.refresh.earlier(lease.url)
        was_duplicate = earlier is not None and earlier.status == Status.DUPLICATE
        is_same = earlier is not None and says_the_same(earlier, parsed.document)
        if is_same and (not was_duplicate or self._original_of(parsed)):  # an original may have changed or gone since
            return Known(earlier=earlier, says_the_same=True)
        answer = self.refresh.classify(lease, parsed, partial(self.learner.preview, parsed))
        if answer != Answer.PAGE:
            return Known(earlier=earlier, answer=answer)
        self.refresh.note_answer(lease.url)
        if earlier is None:
            return None
        return Known(earlier=earlier, original=self._original_of(parsed) if was_duplicate else None)

    def _known_of_new_page(self, lease: Entry, parsed: ParsedPage) -> Known:
        """Return what is known of a new page's other URLs, having noted what it shows of its site's."""
        aliases = self._aliases
        aliases.follow_translation(lease, parsed.document)
        document = aliases.twins.with_claim(parsed.document)
        original = self._original_of(replace(parsed, document=document))
        if original:
            aliases.variants.note_duplicate(document, original.url)
        canonical = aliases.canonical_links.claim_of(document)
        return Known(
            original=original,
            canonical=Target(canonical, document.canonical_address) if canonical else None,
            is_canonical_reliable=canonical is not None and aliases.canonical_links.is_reliable(document, canonical),
            has_room_for_two=canonical is None or self.budget.room() > 0,
            without_session=aliases.variants.plain_target(document),
            is_marked=lease.url in self.labels.marks,
            has_own_request=bool(lease.payload),
        )

    def _original_of(self, parsed: ParsedPage) -> Page | None:
        return self.learner.duplicates.original_of(parsed.document, parsed.sketch, self.store.record)
