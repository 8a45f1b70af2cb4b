"""From a response to its document, its features and its stored form. None of it needs the rest of the crawl."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import compress
from typing import Any, Self

import numpy as np

from focused.base.arrays import Integers, Records, key_of
from focused.base.files import pack, unpack
from focused.crawler.dedup import sketch_of
from focused.crawler.options import Options
from focused.crawler.scope import Scope
from focused.extraction.directives import NOARCHIVE
from focused.extraction.document import Document, Kind, Link, RawResponse, UnreadableError
from focused.extraction.language import load_detector
from focused.extraction.responses import extract
from focused.extraction.strings import NO_ADDRESS
from focused.extraction.urls import WIKIMEDIA, Target, distinct, host_of, operator_of, original_of, site_of
from focused.frontier.base import Entry
from focused.links.attributes import FeatureExtractor, LinkFeatureExtractor, own_links
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.records import LINK_RECORD, as_rows, from_rows
from focused.relevance.distillation import Distillation
from focused.relevance.features import EncoderUse, PageFeatures
from focused.relevance.labels import Description
from focused.relevance.prefilter import Prefilter
from focused.relevance.weights_file import shipped_weights
from focused.store.base import Record
from focused.store.formats import Count, MetadataKey
from focused.store.pages import Page, Status, now
from focused.text.encoders import STATIC, Embeddings, load_embeddings
from focused.topic.lexicon import MAX_WORDS
from focused.topic.topic import Topic
from focused.topic.wordnet_corpus import open_wordnet

_NO_LINK = np.zeros(1, LINK_RECORD)
_DESCRIBED = "title kind language published modified author license opt_outs cuts edges".split()


@dataclass(frozen=True, kw_only=True, slots=True)
class Download:
    """What is stored of a response."""

    headers: dict[str, str] = field(default_factory=dict)
    request: str = ""
    packed: bytes = b""
    key: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class ExtractedPage:
    """A document, with only the links that may be followed, and what is stored of its download."""

    document: Document
    sketch: Integers
    download: Download = field(default_factory=Download)


@dataclass(frozen=True, slots=True)
class Features:
    """The features of a page and of its links."""

    page: PageFeatures
    links: Records  # a record for each, less what needs the page's verdict
    senses: tuple[str, ...]  # of the topic that they were computed for

    def __reduce__(self) -> tuple[Any, ...]:
        """The records' type would take longer to pickle than the records."""
        return _unpickled, (self.page, as_rows(self.links), self.senses)


def _unpickled(page: PageFeatures, rows: Any, senses: tuple[str, ...]) -> Features:
    return Features(page, from_rows(rows), senses)


@dataclass(frozen=True, kw_only=True, slots=True)
class ParsedPage(ExtractedPage):
    """An extracted page with its features."""

    features: Features

    @classmethod
    def of(cls, page: ExtractedPage, features: Features) -> Self:
        return cls(document=page.document, sketch=page.sketch, download=page.download, features=features)

    def under(self, target: Target) -> Self:
        """Return it as the page at another URL."""
        return self._changed({"url": target.url, "address": target.address}, {"key": key_of(target.url)})

    def as_kind(self, kind: Kind) -> Self:
        return self._changed({"kind": kind}, {"kind": kind})

    def _changed(self, in_document: dict[str, Any], in_features: dict[str, Any]) -> Self:
        features = replace(self.features, page=replace(self.features.page, **in_features))
        return replace(self, document=replace(self.document, **in_document), features=features)


@dataclass(frozen=True, slots=True)
class Failure:
    """A request that brought no page."""

    cause: str
    is_gone: bool = False  # there is no page there, as opposed to none for now


@dataclass(frozen=True, slots=True)
class Redirect:
    """A response that sends the browser on."""

    target: str  # as the server spells it
    is_worth_repeating: bool = False  # if the target has redirected before, since there are new cookies for it
    response: RawResponse | None = field(default=None, compare=False)  # to archive


@dataclass(frozen=True, slots=True)
class Unchanged:
    """The answer to a conditional request."""

    response: RawResponse


Result = ParsedPage | Failure | Redirect | Unchanged


@dataclass(kw_only=True)
class PageReader:
    """Reads responses and computes features. It is pure and picklable, so it runs inline or in another process."""

    scope: Scope
    embeddings: str = STATIC
    without: frozenset[str] = frozenset()
    obey_link_nofollow: bool = False
    remembered_words: int = MAX_WORDS
    _extractor: FeatureExtractor | None = field(default=None, init=False, repr=False)  # it caches each word

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_extractor": None}

    def extract(self, response: RawResponse) -> ExtractedPage | Failure:
        """Return the page's text, and its links with their context."""
        try:
            document = extract(response)
        except UnreadableError as error:
            return Failure(str(error))
        linked = {response.url, *(link.url for link in document.links)}
        if named := [target for target in distinct(response.sitemaps) if target.url not in linked]:
            sitemaps = [Link.to(target, region="robots.txt", in_menu=True, is_listing=True) for target in named]
            document = replace(document, links=[*document.links, *sitemaps])
        packed = b"" if document.noindex or document.is_listing else pack(response.body)
        key = blake2b(packed, digest_size=16).hexdigest() if packed else ""
        download = Download(headers=dict(response.headers), request=response.request, packed=packed, key=key)
        return self._in_scope(document, download)

    def features(self, document: Document, topic: Topic, use: EncoderUse = EncoderUse.CRAWL) -> Features:
        """Return the page's features, and the four attributes and other features of each link."""
        return Features(*self._extractor_for(topic).extract(document, use), topic.sense_names)

    def parse(self, document: Document, topic: Topic, use: EncoderUse = EncoderUse.CRAWL) -> ParsedPage:
        """Return a document that was extracted elsewhere, with its features."""
        page = self._in_scope(document, Download())
        return ParsedPage.of(page, self.features(page.document, topic, use))

    def links_of(self, listing: Document, topic: Topic) -> Records:
        """Return a record for each link of something that is not a page."""
        return self._extractor_for(topic).links.extract(listing)

    def example_of(self, document: Document, topic: Topic, use: EncoderUse = EncoderUse.CRAWL) -> TrainingExample:
        """Return a page that no crawl has fetched. It is known by its text, at whatever address."""
        document = replace(document, links=list(compress(document.links, own_links(document))))
        page = self._extractor_for(topic).extract(self._with_followable_links(document), use, to_follow=False)[0]
        page = replace(page, key=(key := text_key(document)))
        if document.url == NO_ADDRESS:  # it has no folder in common with others
            page = replace(page, folders=np.full(len(page.folders), key, np.uint32), prefixes=page.prefixes[:0])
        return TrainingExample(
            fetch_outcome=FetchOutcome.PAGE, url=document.url, link_features=_NO_LINK, page_features=page
        )

    def prefilter_for(self, topic: Topic) -> Prefilter:
        return Prefilter(self._extractor_for(topic).links.lexicon, self.loaded(), shipped_weights())

    def distillation_for(self, description: Description, topic: Topic) -> Distillation:
        """Return one that knows a language model's description of the topic, and none of its verdicts yet."""

        def features(texts: Sequence[str]) -> list[PageFeatures]:
            documents = (Document(url=NO_ADDRESS, title=text.partition(":")[0][:80], text=text) for text in texts)
            return [self.features(document, topic).page for document in documents]

        examples = [*filter(None, [description.text]), *description.examples]
        return (
            Distillation(features(examples), features(description.near_misses))
            if description.near_misses
            else Distillation()
        )

    def loaded(self) -> Embeddings:
        return load_embeddings(self.embeddings, is_off="embeddings" in self.without)

    def _in_scope(self, document: Document, download: Download) -> ExtractedPage:
        document = self._with_followable_links(document)
        return ExtractedPage(document=document, sketch=sketch_of(document), download=download)

    def _with_followable_links(self, document: Document) -> Document:
        banned = self.obey_link_nofollow
        links = [
            link
            for link in _with_anchors_of_copies(document.links)
            if not (
                self.scope.objection(link.url, needs_allow=not link.is_listing)
                or (banned and link.nofollow)
                or _is_unwelcome(link)
            )
        ]
        return replace(document, links=() if document.nofollow else links)

    def _extractor_for(self, topic: Topic) -> FeatureExtractor:
        if self._extractor is None or self._extractor.links.topic is not topic:
            embeddings = self.loaded()
            links = LinkFeatureExtractor(
                topic, embeddings.words, reads_urls="urls" not in self.without, words=self.remembered_words
            )
            self._extractor = FeatureExtractor(links, embeddings, shipped_weights())
        return self._extractor


def text_key(document: Document) -> int:
    return key_of(document.text.strip())


def _with_anchors_of_copies(links: Sequence[Link]) -> Collection[Link]:
    """Return the links, each original under its archived copy's anchor if that says more than "the original".

    No original is added. A page may link only the copy because the address has been taken over since.
    """
    by_url = {link.url: link for link in links}
    for link in links:
        original = by_url.get(original_of(link.url) or "")
        if original and len(link.anchor) > len(original.anchor):
            by_url[original.url] = original._replace(anchor=link.anchor, context=link.context)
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


def page_of(lease: Entry, parsed: ParsedPage, *, relevance: float, predicted: float, duplicate_of: str | None) -> Page:
    link, document = lease.link_features[0], parsed.document
    status = Status.NOINDEX if document.noindex else Status.PAGE
    page = Page(
        url=document.url,
        address=document.address,
        status=Status.DUPLICATE if duplicate_of else status,
        relevance=relevance,
        predicted=predicted,
        attributes=link["attributes"].tolist(),
        anchor_text=lease.anchor,
        parent_url=lease.parent_url,
        depth=int(link["depth"]),
        is_seed=bool(link["is_seed"]),
        fetched_at=now(),
        duplicate_of=duplicate_of,
        headers=parsed.download.headers,
        request=parsed.download.request,
        body_key=parsed.download.key,
    )
    return described(page, document)


def described(page: Page, document: Document) -> Page:
    """Return the page with what its document says."""
    text = "" if document.noindex else document.text
    return replace(page, text=text, **{name: getattr(document, name) for name in _DESCRIBED})


def status_of(page: Page, *, drops_opt_outs: bool) -> Status:
    if page.status not in (Status.PAGE, Status.OPTED_OUT):
        return page.status
    return Status.OPTED_OUT if drops_opt_outs and page.opt_outs else Status.PAGE


def response_to_archive(parsed: ParsedPage, *, drops_opt_outs: bool) -> RawResponse | None:
    """Return what was downloaded, unless it asks not to be kept."""
    document, download = parsed.document, parsed.download
    if not download.packed or NOARCHIVE in document.opt_outs or (drops_opt_outs and document.opt_outs):
        return None
    body = unpack(download.packed)
    return RawResponse(
        url=document.url, address=document.address, headers=download.headers, request=download.request, body=body
    )


def counts_for(document: Document) -> list[str]:
    """Return the names of the counts that a document raises."""
    flags = {Count.SCRIPT_SHELLS: document.is_script_shell, Count.WITH_LINKS: bool(document.links)}
    return [*(name for name, is_raised in flags.items() if is_raised), *map(Count.CUT.by, document.cuts)]


def note_alteration(record: Record) -> None:
    """Say that recorded pages are about to change, so that what has been exported of them is written again."""
    record.set_metadata(MetadataKey.ALTERED, (record.get_metadata(MetadataKey.ALTERED) or 0) + 1)
