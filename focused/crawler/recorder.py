"""Recording what came of a lease. A page, its training example and its links are committed together."""

from dataclasses import replace

from focused.crawler.aliases import LOOP, TOO_MANY_REDIRECTS, Aliases, Skip
from focused.crawler.canonical_urls import VARIANT
from focused.crawler.learner import Learner
from focused.crawler.link_batches import LinkBatches
from focused.crawler.link_scheduler import LinkScheduler
from focused.crawler.page_reader import (
    Failure,
    ParsedPage,
    Redirect,
    Result,
    counts_for,
    page_of,
    response_to_archive,
    status_of,
)
from focused.crawler.refresh import PLACEHOLDER, Refresh, is_unlike
from focused.crawler.resolve import Decision, Known, resolve
from focused.crawler.scope import OUTSIDE_SITE, Scope
from focused.extraction.document import Document, Kind, RawResponse
from focused.extraction.site_boilerplate import TemplatePages
from focused.extraction.urls import Target, locate, with_route
from focused.frontier.base import Ending, Entry, Precedence
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.records import pick
from focused.store.base import Outcome, Store
from focused.store.formats import Count
from focused.store.pages import Page, Status, exchange_key, packed_exchange

_TEMPORARY_REDIRECTS = (302, 303, 307)


class Recorder:
    """Ends leases. Each `pause` is the seconds for which the lease's host is then left alone."""

    def __init__(
        self,
        store: Store,
        scope: Scope,
        learner: Learner,
        scheduler: LinkScheduler,
        aliases: Aliases,
        batches: LinkBatches,
        *,
        drops_opt_outs: bool,
    ) -> None:
        self._store = store
        self._scope = scope
        self._learner = learner
        self._scheduler = scheduler
        self._aliases = aliases
        self._batches = batches
        self._drops_opt_outs = drops_opt_outs
        self._template_pages = TemplatePages()
        self.refresh: Refresh | None = None

    def record(self, lease: Entry, result: Result, known: Known, pause: float) -> Page | None:
        """Record a response as what `resolve` says it is. Return the page, if one is new."""
        match resolve(result, known), result:
            case Decision.NO_LISTING, _:
                self._complete(lease, Outcome(ending=Ending.LISTED, pause=pause))
            case Decision.FAILURE, Failure() as failure:
                self._record_failure(lease, failure, pause)
            case Decision.REDIRECT, Redirect() as redirect:
                self._record_redirect(lease, redirect, pause)
            case Decision.LISTING, ParsedPage() as listing:
                self._scheduler.enqueue(self._batches.of_listing(lease, listing))
                counts = [Count.LISTED, *counts_for(listing.document)]
                self._complete(lease, Outcome(ending=Ending.LISTED, counts=counts, pause=pause))
            case Decision.UNCHANGED, _:
                self._record_unchanged(lease, result, known.earlier, pause)
            case Decision.NEEDS_BODY, _:
                self._complete(lease, Outcome(ending=Ending.FETCHED, pause=pause))
                self._scheduler.reopen([lease.url])
            case Decision.DOUBTFUL, _:
                self._complete(lease, Outcome(ending=Ending.FAILED, detail=PLACEHOLDER, pause=pause))
                self._scheduler.reopen([lease.url])  # after the host's other pages
            case Decision.PLACEHOLDER, _:
                counts = [Count.FAILED, Count.FAILED.by(PLACEHOLDER)]
                self._complete(lease, Outcome(ending=Ending.FAILED, detail=PLACEHOLDER, counts=counts, pause=pause))
            case decision, ParsedPage() as parsed:
                return self._record_content(lease, parsed, decision, known, pause)
        return None

    def skip(self, lease: Entry, skip: Skip, pause: float = 0.0) -> None:
        """Record a link that is not asked for."""
        detail = f"{skip.cause}, {skip.other_url}" if skip.other_url else skip.cause
        counts = [Count.SKIPPED.by(skip.cause)]
        self._complete(lease, Outcome(ending=Ending.SKIPPED, detail=detail, counts=counts, pause=pause))

    def _record_failure(self, lease: Entry, failure: Failure, pause: float) -> None:
        """Record a failed download, and give it to the link model as a negative example."""
        example = TrainingExample(fetch_outcome=FetchOutcome.FAILURE, url=lease.url, link_features=lease.link_features)
        counts = [Count.FAILED, Count.FAILED.by(failure.cause)]
        if self.refresh and failure.is_gone:
            self.refresh.note_gone(lease.url)
        outcome = Outcome(ending=Ending.FAILED, detail=failure.cause, example=example, counts=counts, pause=pause)
        self._complete(lease, outcome)
        self._aliases.copies.note_failure(lease.url, failure.cause)

    def _record_redirect(self, lease: Entry, redirect: Redirect, pause: float) -> None:
        target = with_route(locate(redirect.target) or Target(lease.url), redirect.target)
        link = lease.link_features[0]
        # A page that sends the browser on counts as moved for good.
        is_permanent = redirect.response is None or redirect.response.status not in _TEMPORARY_REDIRECTS
        if link["is_seed"] and not link["is_listing"] and self._scope.leaves_site(lease.url, target.url):
            self._record_failure(lease, Failure(f"redirect to {target.url}, {OUTSIDE_SITE}"), pause)
        elif objection := self._aliases.follow_redirect(lease, target, again=redirect.is_worth_repeating):
            is_gone = is_permanent and objection not in (LOOP, TOO_MANY_REDIRECTS)
            self._record_failure(lease, Failure(f"redirect: {objection}", is_gone=is_gone), pause)
        else:
            self._complete_redirect(lease, target.url, redirect.response, pause)
            if self.refresh:
                end = self._aliases.redirects_from(target.url)[-1]
                self.refresh.note_redirect(lease.url, end, is_permanent=is_permanent)

    def _record_unchanged(self, lease: Entry, result: Result, earlier: Page | None, pause: float) -> None:
        if earlier and isinstance(result, ParsedPage):  # its links may be new all the same
            self._scheduler.enqueue(self._batches.of_unjudged(lease, result, earlier.relevance))
        if self.refresh:
            self.refresh.note_answer(lease.url)
        self._complete(lease, Outcome(ending=Ending.FETCHED, counts=[Count.UNCHANGED], pause=pause))

    def _record_content(
        self, lease: Entry, parsed: ParsedPage, decision: Decision, known: Known, pause: float
    ) -> Page | None:
        """Record a page under the URL that was decided on. If that cannot be had, it is decided on again."""
        if decision == Decision.ALIAS and known.original:
            self._record_redirect(lease, Redirect(known.original.url, response=self._to_archive(parsed)), pause)
            return None
        if decision == Decision.CANONICAL and known.canonical:
            if canonical := self._aliases.lease_instead(lease, known.canonical):
                fetched_as = parsed.document.address or lease.url
                page = self._record_page(canonical, parsed.under(known.canonical), Known(), pause, fetched_as)
                self._complete_redirect(lease, canonical.url, None, pause)  # the page itself is archived for it
                return page
        elif decision == Decision.UNCHECKED_CANONICAL and known.canonical:
            if self._await_canonical(lease, parsed, known.canonical, pause):
                return None
        elif decision == Decision.VARIANT and known.without_session:
            return self._record_without_session(lease, parsed, known.without_session, pause)
        else:
            return self._record_page(lease, parsed, known, pause)
        return self.record(lease, parsed, replace(known, canonical=None), pause)

    def _await_canonical(self, lease: Entry, parsed: ParsedPage, canonical: Target, pause: float) -> bool:
        """Have the canonical URL fetched in the page's place. Return False if it cannot be."""
        canonical_links = self._aliases.canonical_links
        if not canonical_links.hold(parsed.document, canonical.url):
            return False
        urgent = pick(lease.link_features, [0])
        urgent["forced"] = max(lease.precedence, Precedence.LISTING.value)
        if self._aliases.follow_redirect(replace(lease, link_features=urgent), canonical):
            return False
        self._complete_redirect(lease, canonical.url, self._to_archive(parsed), pause)
        entry = self._store.frontier.find(canonical.url)
        if entry and entry.ending:  # another worker has fetched it meanwhile
            canonical_links.check(canonical.url, None)
        return True

    def _record_without_session(self, lease: Entry, parsed: ParsedPage, plain: Target, pause: float) -> Page | None:
        """Record a page under its URL without the session id, unless another page has that URL."""
        entry = self._store.frontier.find(plain.url)
        if entry and entry.ending == Ending.REDIRECTED:  # to be given a session
            self._scheduler.reopen_entries([entry])
        plain_lease = self._aliases.lease_instead(lease, plain)
        if plain_lease is None:
            return self._record_page(lease, parsed, Known(), pause)
        earlier = self.refresh.earlier(plain.url) if self.refresh else None
        page = self._record_page(plain_lease, parsed.under(plain), Known(earlier=earlier), pause)
        self.skip(lease, Skip(VARIANT, plain.url), pause)
        return page

    def _record_page(
        self, lease: Entry, parsed: ParsedPage, known: Known, pause: float, fetched_as: str | None = None
    ) -> Page | None:
        """Judge a page, give its links to the scheduler, and commit both. Return None if the lease had lapsed."""
        parsed, example = self._judge(lease, parsed, known)
        self._learner.strategy.expect(lease.link_features)
        if known.original:
            self._scheduler.enqueue(self._batches.of_duplicate(example, parsed, known.original))
        else:
            self._scheduler.enqueue(self._batches.of_page(example, parsed))
        page = replace(self._page_of(lease, parsed, example, known.original), fetched_as=fetched_as)
        if page.body_key:
            self._store.bodies.put(page.body_key, parsed.download.packed)
        counts = counts_for(parsed.document)
        if page.status != Status.PAGE:
            counts.append(page.status)
        replaced = (known.earlier.id, Status.REPLACED) if known.earlier else None
        outcome = Outcome(
            ending=Ending.FETCHED, page=page, example=example, pause=pause, counts=counts, supersedes=replaced
        )
        page_id = self._complete(lease, outcome, parsed.document)
        if page_id is None:
            return None
        if self.refresh:
            self.refresh.note_version(page.url, page_id)
        return replace(page, id=page_id)

    def _judge(self, lease: Entry, parsed: ParsedPage, known: Known) -> tuple[ParsedPage, TrainingExample]:
        """Return the page with its final kind, and its training example with the verdict of this moment."""
        url, earlier = parsed.document.url, known.earlier
        if not known.original:
            self._aliases.variants.note_page(url)
            if not earlier and self._template_pages.is_template_page(parsed.document):
                parsed = parsed.as_kind(Kind.THIN)
        document = parsed.document
        has_llm_label = url in self._learner.labels.llm_labels
        if earlier and has_llm_label and (is_unlike(earlier, document) or document.kind != earlier.kind):
            self._learner.remove_llm_label(url)
        example = TrainingExample(
            fetch_outcome=FetchOutcome.DUPLICATE if known.original else FetchOutcome.PAGE,
            url=url,
            link_features=lease.link_features,
            page_features=parsed.features.page,
            sketch=None if document.noindex else parsed.sketch,  # its indexable twin is no duplicate
        )
        return parsed, self._learner.verdict(example)

    def _page_of(self, lease: Entry, parsed: ParsedPage, example: TrainingExample, original: Page | None) -> Page:
        predicted = float(self._learner.strategy.probability(lease.link_features)[0])
        duplicate_of = original.url if original else None
        page = page_of(lease, parsed, relevance=example.relevance, predicted=predicted, duplicate_of=duplicate_of)
        return replace(
            page,
            status=status_of(page, drops_opt_outs=self._drops_opt_outs),
            first_id=self.refresh.first_id(page.url) if self.refresh else 0,
            parent_url=page.parent_url and self._aliases.variants.without_session(page.parent_url),
        )

    def _to_archive(self, parsed: ParsedPage) -> RawResponse | None:
        return response_to_archive(parsed, drops_opt_outs=self._drops_opt_outs)

    def _complete_redirect(self, lease: Entry, target: str, response: RawResponse | None, pause: float) -> None:
        self._store.bodies.put(exchange_key(lease.url), packed_exchange(response))
        self._complete(lease, Outcome(ending=Ending.REDIRECTED, detail=target, pause=pause))

    def _complete(self, lease: Entry, outcome: Outcome, found: Document | None = None) -> int | None:
        """Commit an outcome, learn from it, and return what `Record.complete` does.

        Links that were put aside for this one are queued again first, so that a crash in between loses none.
        """
        aliases = self._aliases
        aliases.variants.end(lease.url, outcome.ending)
        aliases.twins.end(lease.url, outcome.ending)
        is_confirmed = aliases.canonical_links.check(lease.url, found)
        example_id = self._store.record.complete(lease, outcome)
        if not is_confirmed:  # another worker may have put one aside meanwhile
            aliases.canonical_links.check(lease.url, found)
        if example_id and outcome.example:
            self._learner.learn_own(example_id, outcome.example)
        else:
            self._learner.catch_up()
        self._scheduler.rescore_if_due()
        return example_id
