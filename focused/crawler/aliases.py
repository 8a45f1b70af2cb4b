"""The other URLs that lead to a page: redirects, canonical links, other spellings, language twins, archived copies."""

from dataclasses import replace
from typing import NamedTuple

from focused.base.arrays import key_of
from focused.crawler.canonical_urls import HELD, VARIANT, ArchivedCopies, CanonicalLinks, UrlVariants
from focused.crawler.language_twins import TWIN, LanguageTwins
from focused.crawler.learner import Learner
from focused.crawler.link_scheduler import LinkBatch, LinkScheduler
from focused.crawler.options import Options
from focused.crawler.scope import OUTSIDE_SITE
from focused.crawler.topic_reader import TopicReader
from focused.extraction.document import Document, Link
from focused.extraction.urls import Target
from focused.frontier.base import Ending, Entry
from focused.links.records import LanguageEvidence, pick, renew
from focused.store.base import Store
from focused.store.formats import MetadataKey

LOOP, TOO_MANY_REDIRECTS = "loop", "too many redirects"


class Skip(NamedTuple):
    """Why a link is not fetched, and the URL that stands in for it, if there is one."""

    cause: str
    other_url: str = ""


class Aliases:
    """Queues one URL of a page in the place of another, and the other again if that brings no page."""

    def __init__(
        self,
        options: Options,
        store: Store,
        reader: TopicReader,
        learner: Learner,
        scheduler: LinkScheduler,
        max_redirects: int,
    ) -> None:
        self._store = store
        self._reader = reader
        self._learner = learner
        self._scheduler = scheduler
        self._max_redirects = max_redirects
        self.copies = ArchivedCopies(store, reader.scope, scheduler)
        self.canonical_links = CanonicalLinks(store, reader.scope, scheduler)
        self.variants = UrlVariants(store, scheduler)
        self.twins = LanguageTwins(store.frontier, reader.scope, scheduler, options.wanted_languages)

    def skip_for(self, lease: Entry, *, is_revisit: bool) -> Skip | None:
        """Return why a leased link is not to be fetched, or None if it is."""
        if self.copies.hold(lease):
            return Skip(HELD)
        if is_revisit:
            return None
        if other := self.variants.stand_in_for(lease):
            self._pass_mark_on(lease.url, other)
            return Skip(VARIANT, other)
        if lease.url not in self._learner.labels.marks and (twin := self.twins.stand_in_for(lease)):
            self._enqueue_twin(lease, twin)
            return Skip(TWIN, twin)
        return None

    def follow_redirect(self, lease: Entry, target: Target, *, again: bool = False) -> str | None:
        """Queue the target in the link's place, so that every rule for links holds for it too. Return any objection.

        A target that has redirected before is asked for `again` only if that is given.
        """
        features = pick(lease.link_features, [0])
        if features["hops"][0] >= self._max_redirects:
            return TOO_MANY_REDIRECTS
        if objection := self._reader.scope.objection_to_link(target.url, features[0]):
            return objection
        onward = self.redirects_from(target.url)
        if again and len(onward) > 1:
            self._scheduler.reopen([target.url])
        elif lease.url in onward:
            return LOOP
        features["hops"] += 1
        features["key"] = key_of(target.url)
        self._pass_mark_on(lease.url, target.url)
        link = Link.to(target, lease.anchor, payload=lease.payload)
        self._scheduler.enqueue(LinkBatch([link], lease.parent_url, features))
        return None

    def redirects_from(self, url: str) -> list[str]:
        """Return `url` and those that it is known to lead to, in turn."""
        chain = [url]
        while len(chain) <= self._max_redirects:
            entry = self._store.frontier.find(chain[-1])
            if entry is None or entry.ending != Ending.REDIRECTED:
                break
            chain.append(entry.detail)
        return chain

    def lease_instead(self, lease: Entry, target: Target) -> Entry | None:
        """Return a lease on another URL of a downloaded page, or None if that URL is taken or may not be crawled."""
        if self.follow_redirect(lease, target):
            return None
        other = self._store.frontier.claim(target.url)
        return other and replace(other, link_features=lease.link_features)

    def follow_translation(self, lease: Entry, document: Document) -> None:
        """Queue the page's twin in a wanted language. The first seed's that is outside the site is noted instead."""
        self.twins.note_page(document)
        is_seed = bool(lease.link_features["is_seed"][0])
        for url in self.twins.translations_of(document, is_seed=is_seed):
            objection = self._reader.scope.objection(url)
            if objection is None:
                self._enqueue_twin(lease, url)
                return
            if is_seed and objection == OUTSIDE_SITE:
                self._store.record.set_metadata(MetadataKey.OUTSIDE_TWIN, url, replace=False)

    def _enqueue_twin(self, lease: Entry, url: str) -> None:
        """Queue a page's URL in a wanted language, with all that spoke for the leased one."""
        links, features = [Link(url, lease.anchor)], pick(lease.link_features, [0])
        renew(features, self._reader.link_features(Document(url=lease.url, links=links)))
        features["language"] = 0
        features["says_language"] = LanguageEvidence.PARENT
        self._scheduler.enqueue(LinkBatch(links, lease.parent_url, features))

    def _pass_mark_on(self, url: str, other: str) -> None:
        marks = self._learner.labels.marks
        if url in marks:
            self._learner.mark({other: marks[url]})
