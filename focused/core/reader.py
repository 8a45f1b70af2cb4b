"""From a reply to all that can be said of it without the rest of the crawl."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any, Self

from focused.base.arrays import Integers, Records, key_of
from focused.base.compression import pack
from focused.core.duplicates import sketch_of
from focused.core.options import Options
from focused.core.scope import Scope
from focused.extraction.copies import original_of
from focused.extraction.document import Document, Kind, Link, Reply, UnreadableError
from focused.extraction.languages import load_detector
from focused.extraction.reading import read
from focused.extraction.sites import WIKIMEDIA, operator_of, site_of
from focused.extraction.urls import distinct, host_of
from focused.relevance.features import PageReader
from focused.relevance.page import Impression
from focused.relevance.weights import shipped_weights
from focused.representation.attributes import LinkReader
from focused.representation.embeddings import STATIC, Embeddings, load_embeddings
from focused.representation.evidence import as_rows, from_rows
from focused.representation.lexicon import MAX_WORDS
from focused.representation.topic import Topic
from focused.representation.wordnet_reader import open_wordnet


@dataclass(frozen=True, kw_only=True, slots=True)
class Download:
    """What is stored of a reply."""

    headers: dict[str, str] = field(default_factory=dict)
    request: str = ""
    packed: bytes = b""
    key: str = ""


@dataclass(frozen=True, slots=True)
class Observation:
    impression: Impression
    evidence: Records  # a record for each link, less what needs the page's verdict

    def __reduce__(self) -> tuple[Any, ...]:
        """The records' type would take longer to pickle than the records."""
        return _unpickled, (self.impression, as_rows(self.evidence))


def _unpickled(impression: Impression, rows: Any) -> Observation:
    return Observation(impression, from_rows(rows))


@dataclass(frozen=True, kw_only=True, slots=True)
class Reading:
    """A document, with only the links that may be followed, and its numbers."""

    document: Document
    observation: Observation
    sketch: Integers
    senses: tuple[str, ...]  # of the topic that it was read for
    download: Download = field(default_factory=Download)

    def under(self, url: str) -> Self:
        """Return it as the page at another URL."""
        address = self.document.canonical_address if url == self.document.canonical else None
        return self._changed({"url": url, "address": address}, {"key": key_of(url)})

    def as_kind(self, kind: Kind) -> Self:
        return self._changed({"kind": kind}, {"kind": kind})

    def _changed(self, in_document: dict[str, Any], in_impression: dict[str, Any]) -> Self:
        observation = replace(self.observation, impression=replace(self.observation.impression, **in_impression))
        return replace(self, document=replace(self.document, **in_document), observation=observation)


@dataclass(frozen=True, slots=True)
class Failure:
    """A request that brought no page."""

    cause: str
    is_gone: bool = False  # there is no page there, as opposed to none for now


@dataclass(frozen=True, slots=True)
class Redirect:
    target: str  # as the server spells it
    is_worth_repeating: bool = False  # if the target has redirected before, since there are new cookies for it
    reply: Reply | None = field(default=None, compare=False)  # to archive


@dataclass(frozen=True, slots=True)
class Unchanged:
    """The answer to a conditional request."""


Result = Reading | Failure | Redirect | Unchanged


@dataclass(kw_only=True)
class Reader:
    """Pure and picklable, so it runs inline or in another process."""

    scope: Scope
    embeddings: str = STATIC
    without: frozenset[str] = frozenset()
    obey_link_nofollow: bool = False
    remembered_words: int = MAX_WORDS
    _observer: PageReader | None = field(default=None, init=False, repr=False)  # it keeps what it knows of each word

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_observer": None}

    def read(self, reply: Reply, topic: Topic) -> Reading | Failure:
        try:
            document = read(reply)
        except UnreadableError as error:
            return Failure(str(error))
        linked = {reply.url, *(link.url for link in document.links)}
        if named := [target for target in distinct(reply.sitemaps) if target.url not in linked]:
            sitemaps = [Link.to(target, region="robots.txt", in_menu=True, is_listing=True) for target in named]
            document = replace(document, links=[*document.links, *sitemaps])
        packed = b"" if document.noindex or document.is_listing else pack(reply.body)
        key = blake2b(packed, digest_size=16).hexdigest() if packed else ""
        download = Download(headers=dict(reply.headers), request=reply.request, packed=packed, key=key)
        return replace(self.observe(document, topic), download=download)

    def observe(self, document: Document, topic: Topic) -> Reading:
        """Read a document that is parsed already."""
        banned = self.obey_link_nofollow
        links = [
            link
            for link in _with_originals(document.links)
            if not (self.scope.objection(link.url) or (banned and link.nofollow) or _is_unwelcome(link))
        ]
        document = replace(document, links=() if document.nofollow else links)
        return Reading(
            document=document,
            observation=Observation(*self._page_reader(topic).read(document)),
            sketch=sketch_of(document),
            senses=topic.sense_names,
        )

    def links_of(self, listing: Document, topic: Topic) -> Records:
        """Return a record for each link of something that is not a page."""
        return self._page_reader(topic).links.read(listing)

    def loaded(self) -> Embeddings:
        return load_embeddings(self.embeddings, is_off="embeddings" in self.without)

    def _page_reader(self, topic: Topic) -> PageReader:
        if self._observer is None or self._observer.topic is not topic:
            embeddings = self.loaded()
            links = LinkReader(
                topic, embeddings.words, reads_urls="urls" not in self.without, words=self.remembered_words
            )
            self._observer = PageReader(links, embeddings, shipped_weights())
        return self._observer


def _with_originals(links: Sequence[Link]) -> Collection[Link]:
    """Add the original of each archived copy, under the copy's anchor: that of "the original" says nothing."""
    by_url = {link.url: link for link in links}
    for link in links:
        if original := original_of(link.url):
            by_url[original] = link._replace(url=original, address=None)
    return by_url.values()


def _is_unwelcome(link: Link) -> bool:
    """Wikimedia's sitemaps and feeds list millions of pages on everything."""
    return link.is_listing and operator_of(host_of(link.url)) == WIKIMEDIA


def load_for(options: Options, embeddings: str) -> None:
    """Load what reading pages for this crawl will need."""
    load_embeddings(embeddings, is_off="embeddings" in options.without)
    shipped_weights()
    if options.language == "en" and "wordnet" not in options.without:
        open_wordnet()
    if options.language != "en":
        load_detector()
    site_of("example.org")
