"""The page scorer's inputs: what a downloaded page itself says of the topic."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from math import inf, log
from typing import NamedTuple

import numpy as np

from focused.base.arrays import Flags, Floats, Integers, key_of, saturate, unit
from focused.extraction.document import Document, Kind
from focused.relevance.keywords import KEYWORD_FEATURES, KEYWORD_TOPIC_FEATURES, SOFT_KEYWORD_FEATURES, KeywordMatcher
from focused.relevance.page_text import (
    OPENING_WORDS,
    PASSAGES,
    TURN,
    PageText,
    TextReader,
    opening_of,
)
from focused.relevance.similarity import EncoderSimilarity, WordSimilarity
from focused.relevance.weights import Recipe, Weights
from focused.text.encoders import Embeddings, fitted
from focused.text.tokens import words_of
from focused.topic.lexicon import Lexicon
from focused.topic.topic import Mentions, Topic

# Each is a similarity or a count, never a word, so one set of weights serves any topic.
WORD_FEATURES = (
    *KEYWORD_FEATURES,
    *KEYWORD_TOPIC_FEATURES,
    *("term_density", "opening_terms", "title_term", "no_sibling_title", "no_siblings"),
    *("qualifier_mention", "qualifier_share", "qualifier_title"),
    *("has_qualifiers", "has_terms", "has_title", "has_chapter", "length"),
)
VECTOR_FEATURES = (
    *SOFT_KEYWORD_FEATURES,
    *("body_cosine", "body_z", "opening_cosine", "title_cosine", "passage_cosine"),
    *("widened_body", "widened_opening", "widened_title", "widened_url", "widened_links", "body_lead"),
    *("near_words", "near_opening", "chapter_cosine", "vector_spread", "vector_generality"),
)
ENCODER_FEATURES = (
    *("encoded_cosine", "encoded_centred", "encoded_z", "encoded_title", "encoded_alternative", "encoded_widened"),
    *("encoded_sibling_lead", "weakest_gain", "encoded_spread", "encoded_generality"),
)
PAGE_FEATURES = (*WORD_FEATURES, *VECTOR_FEATURES, *ENCODER_FEATURES, "has_vectors", "is_encoded")
EXCLUSION_FEATURES = ("title", "opening", "density", "share", "meaning", "word_lead", "encoded_lead")

PREFIXES = 3  # words of a file's name, as in gimp-layer-mask-add.html, that may name a section
FIRST_WORDS = 40  # about a title and a first sentence
NEAR = 0.25  # a word nearer to the topic than this speaks for it
# These are log-odds by word vectors. About 1% of the relevant pages in the fit are clearly off topic by them.
CLEARLY_OFF_TOPIC = -2.5
CLOSE_CALLS = (-1.25, 1.5)  # outside them, the encoder overturns the verdict on 1% of the pages that it would keep
FEW_TOKENS = 32  # a title and a sentence
HALF_THE_TOKENS = 64  # with fewer, a close call's verdict is worse
QUOTED_IN = 500_000  # characters


class EncoderUse(Enum):
    """How much the sentence encoder reads, which takes longer than all else that is done with a page.

    A page that is scored by itself gets nearly as good a verdict from half of its opening, if word vectors have read
    the rest. The whole opening pays where a narrow topic's pages are compared with one another.
    """

    EVERY_PAGE = auto()  # the whole opening, as a fit needs it
    CRAWL = auto()  # the whole opening, unless the page is clearly off topic
    BROAD_CRAWL = auto()  # likewise, but only the first sentence unless the page is a close call
    ALONE = auto()  # half the opening of a close call. Without word vectors, see `_encoding_without_word_vectors`


def _nothing() -> Floats:
    return np.zeros(0, np.float32)


def _no_hashes() -> Integers:
    return np.zeros(0, np.uint32)


@dataclass(frozen=True, kw_only=True, slots=True)
class PageFeatures:
    """All that the scorer needs of one page. It is stored, so that a page can be scored again without its text."""

    key: int  # the URL's hash
    folders: Integers  # hashes of its folder and the two above
    prefixes: Integers = field(default_factory=_no_hashes)  # hashes of its file name's first words, and of its chapter
    values: Floats  # named by PAGE_FEATURES; none depends on any other page
    strengths: Floats = field(default_factory=_nothing)  # how well it meets each keyword
    lacks_quote: bool = False  # it does not contain what the topic has in quotes
    exclusion: Floats = field(default_factory=_nothing)  # EXCLUSION_FEATURES of the likeliest that may apply, if any
    vector: Floats  # of the same kind as its links' vectors
    encoding: Floats = field(default_factory=_nothing)  # by the sentence encoder, if that read it
    words: Integers  # hashes of its distinct stems
    links: Integers  # hashes of the URLs that its content links to
    kind: Kind = Kind.CONTENT
    language: int = 0  # a hash; 0 if unknown


@dataclass(frozen=True, slots=True)
class Sample:
    """A page as the scorer takes it."""

    url: str
    page: PageFeatures


class Place(NamedTuple):
    """What a page's URL and links say of it."""

    host_words: list[str]
    path_words: list[str]
    folders: Integers
    prefixes: Integers
    links: Integers
    anchor_cosines: Floats  # of the links in its own text, to the topic


class _Similarities(NamedTuple):
    """A topic, or what a site leaves of it, and the measures of a page's nearness to that."""

    topic: Topic
    by_words: WordSimilarity | None
    by_encoder: EncoderSimilarity | None


class PageFeatureExtractor:
    """Turns documents into numbers, for one topic.

    A keyword that is in the name of a page's site is met by the site, and the page is compared with the rest of the
    topic. So every page of a product's manual meets the product's name, and none gains by it.
    """

    def __init__(self, lexicon: Lexicon, embeddings: Embeddings, weights: Weights) -> None:
        self.topic = lexicon.topic
        self._lexicon = lexicon
        self._embeddings = embeddings
        self._weights = weights
        self._keywords = KeywordMatcher(lexicon, embeddings)
        self._whole = self._similarities_to(self.topic)
        self._remainders: dict[bytes, _Similarities] = {}
        self._reader = TextReader(lexicon, self._whole.by_words)

    def extract(self, document: Document, place: Place, use: EncoderUse) -> tuple[PageFeatures, float]:
        """Return the page's features, and its relevancy to the keywords, which is its links' third attribute."""
        lexicon, text = self._lexicon, self._reader.read(document, place.host_words, place.path_words)
        by_site = self._keywords.met_by_site(text)
        topic, by_words, by_encoder = self._remainder(by_site)
        distinct = text.distinct
        roots = np.sqrt(text.repeats, dtype=np.float32)  # a word counts by the root of its repeats
        features, strengths, density = self._keywords.match(text, by_site)
        terms = (float(roots @ lexicon.wordnet[distinct]) + lexicon.pair_weight(text.stems, 0.5)) / text.size
        features |= self._term_features(text, terms, is_named=features["title_keywords"] > 0)
        features["length"] = log(1 + min(len(document.judged_text), 10_000) / 500)
        lacks_quote, mentions = self._quotes_and_qualifiers(text, document, features)
        vector = unit(roots @ lexicon.vectors.take(distinct, axis=0))
        if by_words:
            features |= self._vector_features(by_words, topic, text, vector, place.anchor_cosines)
        encoding = self._encoding(document.kind, text, by_encoder, features, use) if by_encoder else _nothing()
        leads: Floats = np.zeros(len(mentions))
        if by_encoder and len(encoding):
            leads = by_encoder.exclusion_leads(encoding)
            reads_title = by_words or use != EncoderUse.ALONE  # without word vectors, only the context weighs it
            features |= by_encoder.features(encoding, text.title if reads_title else "") | {"is_encoded": 1}
            vector = vector if by_words else unit(fitted(encoding))
            encoding = unit(fitted(by_encoder.centred(encoding)))
        stems = np.sort(np.append(lexicon.keys[distinct], np.uint32(0)))
        page_features = PageFeatures(
            key=key_of(document.url),
            folders=place.folders,
            prefixes=place.prefixes,
            values=_row_of(features),
            strengths=strengths.astype(np.float16),
            lacks_quote=lacks_quote,
            exclusion=self._exclusion(mentions, text, vector, leads),
            vector=vector.astype(np.float16),
            encoding=encoding.astype(np.float16),
            words=stems[1:][stems[1:] != stems[:-1]],
            links=place.links,
            kind=document.kind,
            language=language_key(document.language),
        )
        return page_features, saturate(density + terms, 0.03)

    def _remainder(self, by_site: Flags) -> _Similarities:
        """Return the measures for the topic without the keywords that a site meets, unless those are all it has."""
        if not by_site.any() or self._keywords.is_whole_topic(by_site):
            return self._whole
        key = by_site.tobytes()
        if key not in self._remainders:
            self._remainders[key] = self._similarities_to(self._keywords.remainder(by_site))
        return self._remainders[key]

    def _similarities_to(self, topic: Topic) -> _Similarities:
        embeddings, weights = self._embeddings, self._weights
        by_words = WordSimilarity(topic, embeddings, weights) if embeddings.has_word_vectors else None
        by_encoder = EncoderSimilarity(topic, embeddings, embeddings.encoder, weights) if embeddings.encoder else None
        return _Similarities(topic, by_words, by_encoder)

    def _term_features(self, text: PageText, density: float, *, is_named: bool) -> dict[str, float]:
        """Return the features from WordNet's terms. The title of a page that `is_named` has a keyword."""
        lexicon, body = self._lexicon, text.numbers
        in_opening = float(lexicon.wordnet[body[:OPENING_WORDS]].sum())
        features = {
            "term_density": saturate(density, 0.01),
            "opening_terms": saturate(in_opening + lexicon.pair_weight(text.stems[:OPENING_WORDS], 1), 2.0),
            "title_term": max(lexicon.phrase_weight(text.name), float(lexicon.wordnet[text.named[-1:]].sum())),
            "has_terms": saturate(len(self.topic.terms), 50.0),
            "has_title": bool(text.name),
            "has_chapter": bool(text.chapters),
        }
        if self.topic.siblings.contrasts:
            siblings = lexicon.finder(self.topic.siblings).find(text.words, text.stems).contrast
            own = np.count_nonzero(lexicon.keywords[body]) + float(lexicon.wordnet[body].sum())
            features["no_siblings"] = -len(siblings) / (len(siblings) + own + 2)
            if siblings and siblings[0] < len(text.name) and not is_named:
                features["no_sibling_title"] = -1
        return features

    def _quotes_and_qualifiers(
        self, text: PageText, document: Document, features: dict[str, float]
    ) -> tuple[bool, list[Mentions]]:
        """Add the features of the alternative that fits best. Return if a quote is lacking, and the exclusions."""
        topic, finder = self.topic, self._lexicon.finder
        if not topic.exclusions and not any(branch.qualifiers or branch.quotes for branch in topic.branches):
            return False, []
        stems = text.stems
        rows = []
        for branch in topic.branches:
            found = [finder(part).find(text.words, stems) for part in branch.qualifiers]
            if found:
                weakest = min(found, key=lambda mentions: mentions.share)
                rows.append(
                    (saturate(len(weakest.own), 0.5), weakest.share, weakest.leads(text.lengths[0] + FIRST_WORDS))
                )
        if len(rows) == len(topic.branches):
            features |= dict(zip(("qualifier_mention", "qualifier_share", "qualifier_title"), max(rows), strict=True))
            features["has_qualifiers"] = 1
        lacks_quote = False
        if all(branch.quotes for branch in topic.branches):
            whole = " ".join(words_of(f"{document.title} {document.text[:QUOTED_IN]}")).casefold()
            lacks_quote = not any(
                all(finder(part).is_in(whole) or finder(part).find(text.words, stems).own for part in branch.quotes)
                for branch in topic.branches
            )
        return lacks_quote, [finder(part).find(text.words, stems) for part in topic.exclusions]

    def _exclusion(self, found: Sequence[Mentions], text: PageText, vector: Floats, leads: Floats) -> Floats:
        """Return the features of the exclusion that is likeliest to apply, or none.

        One can apply if the page mentions it, or if the encoder finds the page nearer to it than to the topic.
        """
        rows = []
        for mentions, part, lead in zip(found, self.topic.exclusions, leads, strict=True):
            if mentions.own or lead > 0:
                first, meaning = min(mentions.own, default=inf), float(vector @ part.vector)
                in_title, in_opening = first < text.lengths[0], first < text.lengths[0] + FIRST_WORDS
                density, word_lead = saturate(len(mentions.own) / text.size, 0.01), meaning - vector @ self.topic.vector
                rows.append([in_title, in_opening, density, mentions.share, meaning, word_lead, lead])
        return np.array(max(rows, key=sum, default=[]), np.float32)

    def _vector_features(
        self, similarity: WordSimilarity, topic: Topic, text: PageText, body: Floats, anchors: Floats
    ) -> dict[str, float]:
        lexicon = self._lexicon
        parts = (text.numbers[:OPENING_WORDS], text.url, text.named, text.defined)
        opening, url, title, defined = unit(np.array(list(map(lexicon.vector_sum, parts))))
        chapters = [unit(lexicon.vector_sum(numbers)) for numbers in text.chapters]
        widened = np.array([body, opening, unit(title + defined), url]) @ topic.vector
        towards = lexicon.towards[text.numbers] if topic is self.topic else lexicon.vectors[text.numbers] @ topic.vector
        near = np.maximum(towards / (lexicon.length[text.numbers] + 1e-6) - NEAR, 0)
        return similarity.features(body, opening, title, text.passage_vectors) | {
            "widened_body": widened[0],
            "widened_opening": widened[1],
            "widened_title": widened[2] if text.name else widened[1],
            "widened_url": widened[3],
            "widened_links": (anchors.sum() + widened[0]) / (len(anchors) + 2),
            "body_lead": widened[0] - (topic.contrasts @ body).max(initial=0),
            "near_words": saturate(near.sum() / text.size, 0.015),
            "near_opening": saturate(near[:OPENING_WORDS].sum(), 1.5),
            "chapter_cosine": max([0.0, *(float(chapter @ similarity.vector) for chapter in chapters)]),
            "has_vectors": 1,
        }

    def _encoding(
        self, kind: Kind, text: PageText, similarity: EncoderSimilarity, features: dict[str, float], use: EncoderUse
    ) -> Floats:
        """Return the page's encoding, or an empty array if that could not change its verdict."""
        if kind in (Kind.WALL, Kind.SPAM):
            return _nothing()
        if not self._whole.by_words:
            return self._encoding_without_word_vectors(text, similarity, features, use)
        if use == EncoderUse.EVERY_PAGE:
            return similarity.encode(text.opening)
        log_odds = self._log_odds(Recipe.STATIC, features)
        is_close = _is_close_call(log_odds)
        if kind != Kind.CONTENT or log_odds <= CLEARLY_OFF_TOPIC or (use == EncoderUse.ALONE and not is_close):
            return _nothing()
        if use == EncoderUse.CRAWL or (use == EncoderUse.BROAD_CRAWL and is_close):
            return similarity.encode(text.opening)
        return similarity.encode_start(text.opening, HALF_THE_TOKENS if is_close else FEW_TOKENS)

    def _encoding_without_word_vectors(
        self, text: PageText, similarity: EncoderSimilarity, features: dict[str, float], use: EncoderUse
    ) -> Floats:
        """Return the page's encoding. Only the encoder can then tell what a long page goes on to.

        A page that is scored alone is read by its first sentence, and by its opening if that makes it a close call.
        """
        if use == EncoderUse.ALONE:
            start = similarity.encode_start(text.opening, FEW_TOKENS)
            log_odds = self._log_odds(Recipe.MULTILINGUAL, features | similarity.features(start, ""))
            return similarity.encode(text.opening) if _is_close_call(log_odds) else start
        opening = similarity.encode(text.opening)
        if len(text.passages) < PASSAGES // 2:
            return opening
        later = similarity.encode(opening_of("", text.passages[len(text.passages) * 2 // 3]))
        return later if (later - opening) @ similarity.vector > TURN else unit(2 * opening + later)

    def _log_odds(self, recipe: Recipe, features: dict[str, float]) -> float:
        return float(self._weights.alone[recipe].log_odds(_row_of(features)))


def _is_close_call(log_odds: float) -> bool:
    return CLOSE_CALLS[0] < log_odds < CLOSE_CALLS[1]


def _row_of(features: dict[str, float]) -> Floats:
    return np.array([features.get(name, 0) for name in PAGE_FEATURES], np.float32)


def language_key(code: str | None) -> int:
    return key_of(code) if code else 0
