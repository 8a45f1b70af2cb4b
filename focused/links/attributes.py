"""The four attributes of a link (URL words, anchor text, parent page, surrounding text), and its other features."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from focused.base.arrays import Floats, Integers, Records, key_of, reduce_runs, sum_runs, unit
from focused.extraction.document import Document, Kind, Link
from focused.extraction.page_kind import is_generated
from focused.extraction.urls import WIKIMEDIA, folder_of, host_of, operator_of, site_of, template_of
from focused.links.records import (
    DOUBT_SCALE,
    LEAD_SCALE,
    LINK_DIMENSIONS,
    LINK_RECORD,
    LINK_WORDS,
    NAMES_CONTRAST,
    NAMES_QUALIFIER,
    NEAR_QUALIFIER,
    PARENT_PAGE,
    VECTOR_SCALE,
)
from focused.relevance.features import PREFIXES, EncoderUse, PageFeatureExtractor, PageFeatures, Place, language_key
from focused.relevance.weights import Weights
from focused.text.encoders import Embedder, Embeddings, EncoderKind
from focused.text.tokens import parts_of, url_words, words_of
from focused.topic.lexicon import DEFINED, MAX_WORDS, Lexicon
from focused.topic.topic import Finder, Topic
from focused.topic.wordnet import definition_of

# The share of such links that is expected to lead to content. These are only where a crawl starts from.
TOOL = 0.05  # it carries another page's URL: to log in, share, print or translate
HOUSEKEEPING = 0.1  # a search, or a wiki's talk, history or file page
CATALOGUE = 0.15  # a library's record of a work, a book viewer, or a resolver of identifiers
UNLIKELY = 0.4  # a home page, another view of the same page, a citation by number, a sister project, a made-up host

_DIGITS = re.compile(r"\d+")
_NAMESPACE = re.compile(r"/wiki/([^/:?]+):(?!_)")  # a title's own colon has a space after it
_CARRIES_URL = re.compile(r"=(?:https?(?::|%3A|%253A)|%2F)")
_ACTION = re.compile(r"[?&](?:action=(?:edit|history|info)|(?:oldid|diff|redlink|q|query|search)=)")
_CATALOGUE = re.compile(
    r"//(?:[^/]*\.)?(?:books\.google|worldcat|viaf|isni|d-nb|doi|hdl\.handle|jstor|openlibrary|adsabs|semanticscholar)\."
    r"|//(?:catalog(?:ue)?|opac|aleph|lccn|id\.loc)\.|//archive\.org/details/|/(?:ark:|isbn|issn|oclc|authorities)/",
    re.I,
)
_INDEX = re.compile(
    r"\b(?:index|overview|contents?|toc|site ?map|all|topics|categor(?:y|ies)|sections|browse|directory|guides?)\b",
    re.I,
)

PART_OF_PHRASE = 0.7  # a term inside a longer text, against a text that is the term
DEFINITION_WEIGHT = 1.5  # in a link's vector, where its name and its anchor weigh 1 each
STAND_IN = 0.45  # where vectors say nothing, keywords count as this near: usual for an English page on its topic
ENCODED_LINKS = 100
LINKS_AT_ONCE = 1_000  # bounds the memory that a huge index page takes


def is_index(link: Link) -> bool:
    """Whether a link looks like that of a folder's index or a table of contents."""
    name = link.url.rpartition("/")[2]
    return bool(
        (link.in_menu and not name) or _INDEX.match(name) or (len(link.anchor) < 25 and _INDEX.search(link.anchor))
    )


def shape_of(url: str) -> str:
    """Return what the URLs of one kind of page share across sites: first folder, depth and parameters' names."""
    path, _, query = url.partition("?")
    segments = path.split("/")[3:]
    namespace = _NAMESPACE.search(path)
    names = "&".join(pair.partition("=")[0] for pair in query.split("&"))
    return f"/{_DIGITS.sub('0', segments[0])}/{len(segments)}{namespace[1] if namespace else ''}?{names}"


def prior_of_url(url: str) -> float:
    if "?" in url and _CARRIES_URL.search(url):
        return TOOL
    if _NAMESPACE.search(url) or _ACTION.search(url):
        return HOUSEKEEPING
    if _CATALOGUE.search(url):
        return CATALOGUE
    host = host_of(url)
    return UNLIKELY if url.endswith(f"//{host}/") or is_generated(host) else 1.0


def prior_on_page(link: Link, page_url: str) -> float:
    host, own_host = host_of(link.url), host_of(page_url)
    if host == own_host:
        is_view = "?" in link.url and link.url.partition("?")[0] == page_url.partition("?")[0]
        return UNLIKELY if is_view and not link.is_next and not link.in_text else 1.0
    is_sister = operator_of(host) == WIKIMEDIA == operator_of(own_host) and site_of(host) != site_of(own_host)
    is_number = 3 * sum(map(str.isdigit, link.anchor)) > len(link.anchor)
    return UNLIKELY if is_sister or is_number else 1.0


@lru_cache(maxsize=20_000)
def _url_form(url: str) -> tuple[int, float]:
    return key_of(shape_of(url)), prior_of_url(url)


@lru_cache(maxsize=20_000)
def _url_facts(url: str) -> tuple[list[str], list[str], int, list[int]]:
    """Return the words of the URL's name and of the rest, its hash, and the hashes of its groups."""
    host, folder = host_of(url), folder_of(url)
    above, _, name = url.partition(host)[2].removesuffix("index.html").rstrip("/").rpartition("/")
    upper = folder.rpartition("/")[0] or host
    groups = (site_of(host), f"{folder}/", f"{upper}/", f"{upper.rpartition('/')[0] or host}/", f"={template_of(url)}")
    place = url_words(host.rpartition(".")[0]) + url_words(above)[-12:]
    return url_words(name)[:16], place, key_of(url), list(map(key_of, groups))


def _wordless_facts(url: str) -> tuple[list[str], list[str], int, list[int]]:
    return [], [], *_url_facts(url)[2:]


def _capitalised(words: Sequence[str]) -> list[str]:
    """Return a URL's words as names are written, since a name counts only with its capital."""
    return [word.title() if word.islower() and len(word) > 2 else word for word in words]


def _title(name: list[str], anchor: list[str]) -> str:
    """Return what to look up in WordNet: the URL's name if it looks like words, else the anchor."""
    is_wordy = 0 < len(name) < 5 and name[0].isalpha()
    return " ".join(name if is_wordy else anchor[:5])


def _describe_positions(document: Document, links: Sequence[Link], link_features: Records) -> None:
    """Note where on the page each link stands, and the groups that follow from that and from its anchor."""
    host = host_of(document.url)
    link_features["groups"][:, 5] = [key_of(f"{host} {link.region}") for link in links]
    link_features["groups"][:, 6] = [key_of(f"> {link.anchor.lower()}") for link in links]
    link_features["in_menu"] = [link.in_menu for link in links]
    link_features["is_next"] = [link.is_next for link in links]
    link_features["is_listing"] = [link.is_listing for link in links]
    is_apart = link_features["in_menu"] > link_features["is_next"]  # a menu says nothing about the page's own links
    link_features["siblings"][:, 0] = np.where(is_apart, key_of(f"menu {document.url}"), key_of(f"in {document.url}"))


def _describe_forms(document: Document, links: Sequence[Link], link_features: Records) -> None:
    """Note what can be told of the kind and language of the links' pages."""
    link_features["shape"], priors = zip(*(_url_form(link.url) for link in links), strict=True)
    prior = np.minimum(priors, [prior_on_page(link, document.url) for link in links])
    link_features["doubt"] = (1 - prior) * DOUBT_SCALE
    link_features["is_index"] = list(map(is_index, links))
    link_features["says_language"] = [link.language is not None for link in links]
    is_same_site = link_features["groups"][:, 0] == key_of(site_of(host_of(document.url)))
    guesses = np.where(is_same_site, language_key(document.language), 0)
    link_features["language"] = np.where(
        link_features["says_language"], [language_key(link.language) for link in links], guesses
    )
    link_features["from_spam"] = document.kind == Kind.SPAM


def own_links(document: Document) -> list[bool]:
    """Return for each link whether it says something of the page itself. Menus and "related" links do not."""
    if document.kind == Kind.CONTENT and document.own_text and not document.is_reference:
        return [link.in_text and not link.in_menu for link in document.links]
    return [not link.in_menu for link in document.links]


class LinkFeatureExtractor:
    """Turns a document's links into records, for one topic."""

    def __init__(self, topic: Topic, embedder: Embedder, *, reads_urls: bool = True, words: int = MAX_WORDS) -> None:
        self.topic = topic
        self.facts = _url_facts if reads_urls else _wordless_facts
        self.lexicon = Lexicon(topic, embedder, words)
        self._embedder = embedder
        self._stem = lru_cache(maxsize=50_000)(self.lexicon.stem)

    def extract(self, document: Document, *, to_follow: bool = True) -> Records:
        """Return a record for each link, less what needs the page's own text and its verdict.

        The encoder reads only links that are `to_follow`, since its vectors of them say nothing of their page.
        """
        link_features = np.zeros(len(document.links), LINK_RECORD)
        for start in range(0, len(link_features), LINKS_AT_ONCE):
            self._describe_links(document, start, link_features[start : start + LINKS_AT_ONCE])
        if to_follow and document.links and self.topic.encoder_kind == EncoderKind.SENTENCES:
            self._encode_names(document.links[:LINKS_AT_ONCE], link_features)
        return link_features

    def _describe_links(self, document: Document, start: int, link_features: Records) -> None:
        lexicon, count = self.lexicon, len(link_features)
        links = document.links[start : start + count]
        names, places, keys, url_groups = zip(*(self.facts(link.url) for link in links), strict=True)
        anchors = [words_of(link.anchor)[:16] for link in links]
        contexts = [words_of(link.context) for link in links]
        titles = [DEFINED + title for title in map(_title, names, anchors)]
        numbers, lengths = lexicon.number([*names, *anchors, *places, *contexts, titles])
        defined = numbers[-count:]
        name, anchor, place, context = (slice(i * count, (i + 1) * count) for i in range(4))

        bits = reduce_runs(np.bitwise_or, lexicon.keywords[numbers], lengths)
        best_term = reduce_runs(np.maximum, lexicon.wordnet[numbers], lengths)
        terms = PART_OF_PHRASE * best_term
        terms[: 2 * count] = np.maximum(terms[: 2 * count], [lexicon.phrase_weight(w) for w in (*names, *anchors)])
        around = reduce_runs(np.add, lexicon.wordnet[numbers], lengths)[context]
        attributes = link_features["attributes"]
        attributes[:, 0] = np.maximum(lexicon.coverage[bits[name] | bits[place]], np.maximum(terms[name], terms[place]))
        attributes[:, 1] = np.maximum(lexicon.coverage[bits[anchor]], terms[anchor])
        around = around + lexicon.coverage[bits[context]]
        attributes[:, 3] = around / (around + 1)

        named = numbers[: lengths[: 2 * count].sum()]
        vectors = unit(sum_runs(lexicon.vectors, named, lengths[: 2 * count]))
        towards = reduce_runs(np.add, lexicon.towards[numbers], lengths)
        alignment = towards / (reduce_runs(np.add, lexicon.length[numbers], lengths) + 1e-6)
        cosines = vectors @ self.topic.vector
        link_features["meaning"][:, 0] = np.maximum(np.maximum(cosines[name], cosines[anchor]), alignment[place])
        link_features["meaning"][:, 1] = alignment[context]
        if self.topic.encoder_kind != EncoderKind.WORDS:
            link_features["meaning"] = STAND_IN * np.column_stack([attributes[:, :2].max(axis=1), attributes[:, 3] / 2])
        size = lexicon.length[defined]
        keywords = lexicon.wordnet[defined] + lexicon.coverage[lexicon.keywords[defined]]
        link_features["definition"] = np.column_stack(
            [size > 0, lexicon.towards[defined] / (size + 1e-6), keywords / (keywords + 1)]
        )
        definitions = lexicon.vectors[defined] * (DEFINITION_WEIGHT / (size[:, None] + 1e-6))
        self._note_vectors(unit(vectors[name] + vectors[anchor] + definitions), link_features, slice(None))
        link_features["words"] = self._naming_words(named, lengths[: 2 * count], count)

        link_features["key"] = keys
        link_features["groups"][:, :5] = url_groups
        _describe_positions(document, links, link_features)
        _describe_forms(document, links, link_features)
        if self.topic.exclusions or any(branch.qualifiers for branch in self.topic.branches):
            self._note_conditions(list(zip(names, anchors, places, contexts, strict=True)), link_features)

    def _naming_words(self, numbers: Integers, lengths: Integers, count: int) -> Integers:
        """Return the last words of each link's name and the first of its anchor, half and half."""
        half = LINK_WORDS // 2
        keys = np.append(self.lexicon.keys[numbers], np.uint32(0))
        ends, steps = np.cumsum(lengths)[:, None], np.arange(half)
        places = np.vstack([ends[:count] - 1 - steps, ends[count:] - lengths[count:, None] + steps])
        chosen = keys[np.where(steps < lengths[:, None], places, -1)]
        return np.hstack([chosen[:count], chosen[count:]])

    def _encode_names(self, links: Sequence[Link], link_features: Records) -> None:
        """Note the encoder's vectors of the first ENCODED_LINKS links. Those outside menus go first."""
        chosen = np.argsort([link.in_menu for link in links], kind="stable")[:ENCODED_LINKS]
        texts = [
            " ".join(links[n].anchor.split()[:10])[:80] or " ".join(self.facts(links[n].url)[0][:10]) for n in chosen
        ]
        vectors = self._embedder.embed(texts)
        link_features["meaning"][chosen, 0] = np.maximum(
            link_features["meaning"][chosen, 0], vectors @ self.topic.vector
        )
        self._note_vectors(vectors, link_features, chosen)

    def _note_vectors(self, vectors: Floats, link_features: Records, rows: slice | Integers) -> None:
        link_features["vector"][rows] = np.clip(np.rint(unit(vectors[:, :LINK_DIMENSIONS]) * VECTOR_SCALE), -127, 127)
        leads = vectors @ self.topic.vector - (vectors @ self.topic.contrasts.T).max(axis=1)
        link_features["lead"][rows] = np.rint(leads * LEAD_SCALE)

    def _note_conditions(
        self, texts: Sequence[tuple[list[str], list[str], list[str], list[str]]], link_features: Records
    ) -> None:
        """Note what each link's name, anchor, place and context say of the topic's qualifiers and exclusions."""
        finder_of, stem = self.lexicon.finder, self._stem
        qualifiers = [
            finder_of(part) for branch in self.topic.branches for part in branch.qualifiers if part.expansions
        ]
        exclusions = list(map(finder_of, self.topic.exclusions))
        for row, (name, anchor, place, context) in enumerate(texts):
            named = [*anchor, "", *_capitalised(name + place)]
            stems = list(map(stem, named))
            link_features["excluded"][row] = any(finder.find(named, stems).own for finder in exclusions)
            if not qualifiers:
                continue
            named += ["", *words_of(definition_of(_title(name, anchor)) if self.topic.uses_wordnet else "")]
            link_features["qualified"][row] = self._qualified(qualifiers, named, context)

    def _qualified(self, qualifiers: Sequence[Finder], named: list[str], context: list[str]) -> int:
        """Return a record's `qualified`, from the words that name the link's page and those around the link."""
        stems = list(map(self._stem, named))
        found = [finder.find(named, stems) for finder in qualifiers]
        if any(mentions.own for mentions in found):
            return NAMES_QUALIFIER
        if any(mentions.contrast for mentions in found):
            return NAMES_CONTRAST
        stems = list(map(self._stem, context))
        return NEAR_QUALIFIER if any(finder.find(context, stems).own for finder in qualifiers) else 0


class FeatureExtractor:
    """Computes a page's features and its links'. A link's third attribute is its parent's relevancy."""

    def __init__(self, links: LinkFeatureExtractor, embeddings: Embeddings, weights: Weights) -> None:
        self.links = links
        self._page = PageFeatureExtractor(links.lexicon, embeddings, weights)

    def extract(self, document: Document, use: EncoderUse, *, to_follow: bool = True) -> tuple[PageFeatures, Records]:
        """Return the page's features, and a record for each link, less what needs the page's verdict."""
        records = self.links.extract(document, to_follow=to_follow)
        name, rest, _, groups = self.links.facts(document.url)
        host_words = url_words(host_of(document.url).rpartition(".")[0])
        parts = [part for word in name for part in parts_of(word)]
        sections = [parts[:length] for length in range(1, min(len(parts), PREFIXES) + 1)]
        prefixes = [key_of(f"{groups[1]} {section}") for section in (*sections, *document.chapters[-1:])]
        place = Place(
            host_words=rest[: len(host_words)],
            path_words=[*name, *rest[len(host_words) :]],
            folders=np.array(groups[1:4], np.uint32),
            prefixes=np.array(prefixes, np.uint32),
            links=records["key"][records["in_menu"] == 0],
            anchor_cosines=records["meaning"][np.array(own_links(document), bool), 0],
        )
        page, records["attributes"][:, PARENT_PAGE] = self._page.extract(document, place, use)
        return page, records
