"""The page scorer's inputs: what a downloaded page itself says of the topic."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from math import inf, log
from typing import NamedTuple

import numpy as np

from focused.base.arrays import Floats, Integers, key_of, saturate, unit
from focused.extraction.document import Document, Kind
from focused.extraction.urls import hostname_of
from focused.relevance.similarity import EncoderSimilarity, WordSimilarity
from focused.relevance.weights import Recipe, Weights
from focused.text.encoders import Embeddings, fitted
from focused.text.tokens import words_of
from focused.topic.lexicon import DEFINED, Lexicon
from focused.topic.topic import Mentions

# Each is a similarity or a count, never a word, so one set of weights serves any topic.
WORD_FEATURES = (
    *("keywords", "opening_keywords", "title_keywords", "url_keywords", "keyword_density", "rarest_keyword"),
    *("keyword_pairs", "keyword_spread", "term_density", "opening_terms", "title_term"),
    *("narrow_density", "narrow_title", "no_sibling_title", "no_siblings"),
    *("qualifier_mention", "qualifier_share", "qualifier_title"),
    *("has_qualifiers", "has_terms", "has_title", "topic_words", "length"),
)
VECTOR_FEATURES = (
    *("body_cosine", "body_z", "opening_cosine", "title_cosine", "passage_cosine"),
    *("widened_body", "widened_opening", "widened_title", "widened_url", "widened_links", "body_lead"),
    *("near_words", "near_opening", "weighted_keywords", "soft_keywords", "weakest_soft_keyword"),
    *("vector_spread", "vector_generality"),
)
ENCODER_FEATURES = (
    *("encoded_cosine", "encoded_centred", "encoded_z", "encoded_title", "encoded_alternative", "encoded_widened"),
    *("encoded_sibling_lead", "encoded_spread", "encoded_generality"),
)
PAGE_FEATURES = (*WORD_FEATURES, *VECTOR_FEATURES, *ENCODER_FEATURES, "has_vectors", "is_encoded")
EXCLUSION_FEATURES = ("title", "opening", "density", "share", "meaning")

OPENING, PASSAGE, PASSAGES = 900, 550, 8  # characters, and how many passages are read at most
ENCODED = 800  # characters: more than the encoder has tokens for
OPENING_WORDS = 80
FIRST_WORDS = 40  # about a title and a first sentence
FEW_WORDS = 20  # added to every length, since a few words are weak evidence
NEAR = 0.25  # a word nearer to the topic than this speaks for it
# A page has turned to the topic if its median passage is this much nearer than its opening: about the gap between
# an unrelated passage and one on the topic.
TURN = 0.25
# The encoder is spared a page with lower log-odds by its word vectors. About 1% of the relevant ones in the fit are.
CLEARLY_OFF_TOPIC = -2.5
Range = tuple[float, float]
UNCLEAR, ALL_PAGES = (CLEARLY_OFF_TOPIC, inf), (-inf, inf)
QUOTED_IN = 500_000  # characters

_AFTER_NAME = re.compile(r" [-–—|·:] | \(")  # the site's name, or which of several so named
_WORD = re.compile(r"\w+")


def _nothing() -> Floats:
    return np.zeros(0, np.float32)


@dataclass(frozen=True, kw_only=True, slots=True)
class PageFeatures:
    key: int  # the URL's hash
    folders: Integers  # hashes of its folder and the two above
    values: Floats  # named by SIGNALS; none depends on any other page
    lacks_quote: bool = False  # it does not contain what the topic has in quotes
    exclusion: Floats = field(default_factory=_nothing)  # EXCLUSION_FEATURES of the likeliest that it mentions, if any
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

    url_words: list[str]
    folders: Integers
    links: Integers
    anchor_cosines: Floats  # of the links in its own text, to the topic


class _Text(NamedTuple):
    """The part of a page that is read."""

    title: str
    passages: Sequence[str]
    opening: str  # what the encoder reads
    words: list[str]  # of the title and the passages
    numbers: Integers  # of those words
    lengths: Integers  # of the title and each passage, in words
    name: list[str]  # the title's words, without the site's name
    named: Integers
    defined: Integers  # one word that stands for WordNet's definition of the name
    url: Integers


def passages_of(text: str) -> list[str]:
    """Return the opening, and the rest; of a long text, passages at even steps through all of it."""
    step = max(PASSAGE, (len(text) - OPENING) // (PASSAGES - 1))
    starts = list(range(OPENING + step - PASSAGE, len(text), step))[: PASSAGES - 1]
    if step > PASSAGE:
        return [text[:OPENING], *(text[start : start + PASSAGE] for start in starts)]
    spaces = [max(start, text.find(" ", start, start + 30)) for start in starts]  # so that no word is cut in two
    return [text[start:end] for start, end in zip([0, *spaces], [*spaces, OPENING + PASSAGES * PASSAGE], strict=True)]


def opening_of(title: str, text: str) -> str:
    whole = text[: 2 * ENCODED + 400] if text.startswith(title) else f"{title}\n{text[: 2 * ENCODED + 400]}"
    return " ".join(whole.split())[:ENCODED]


class PageFeatureExtractor:
    """Turns documents into numbers, for one topic."""

    def __init__(self, lexicon: Lexicon, embeddings: Embeddings, weights: Weights, *, encoded: Range = UNCLEAR) -> None:
        """The encoder reads the pages whose log-odds by their word vectors are in the range `encoded`."""
        self.topic = topic = lexicon.topic
        self._encoded_range = encoded
        self._lexicon = lexicon
        self._encoder = encoder = embeddings.encoder
        self._by_words = WordSimilarity(topic, embeddings, weights) if embeddings.has_word_vectors else None
        self._by_encoder = EncoderSimilarity(topic, embeddings, encoder, weights) if encoder else None
        self._first_weights = None if encoded == ALL_PAGES or not self._by_words else weights.alone[Recipe.STATIC]
        self._keyword_vectors = embeddings.words.embed(self._lexicon.keyword_words) if self._by_words else np.zeros(0)
        self._bits = np.arange(len(self._lexicon.keyword_words))

    def extract(self, document: Document, place: Place) -> tuple[PageFeatures, float]:
        """Also return the page's relevancy to the keywords, which is its links' third attribute."""
        lexicon, text = self._lexicon, self._text_of(document, place.url_words)
        distinct, counts = np.unique(text.numbers, return_counts=True)
        roots = np.sqrt(counts, dtype=np.float32)  # a word counts by the root of its repeats
        features, relevancy = self._word_features(text, distinct, roots)
        features["length"] = log(1 + min(len(document.judged_text), 10_000) / 500)
        lacks_quote, mentions = self._quotes_and_qualifiers(text, document, features)
        vector = unit(roots @ lexicon.vectors.take(distinct, axis=0))
        if self._by_words:
            features |= self._vector_features(self._by_words, text, vector, distinct, place.anchor_cosines)
        encoding = np.zeros(0, np.float32)
        if self._encoder and self._by_encoder and self._is_worth_encoding(document, features):
            encoding = self._encoded(text, self._by_encoder.vector)
            features |= self._by_encoder.features(encoding, self._encoder.encode(text.title)) | {"is_encoded": 1}
            vector = vector if self._by_words else unit(fitted(encoding))
            encoding = unit(fitted(self._by_encoder.centred(encoding)))
        stems = np.sort(np.append(lexicon.keys[distinct], np.uint32(0)))
        page_features = PageFeatures(
            key=key_of(document.url),
            folders=place.folders,
            values=_row_of(features),
            lacks_quote=lacks_quote,
            exclusion=self._exclusion(mentions, text, vector),
            vector=vector.astype(np.float16),
            encoding=encoding.astype(np.float16),
            words=stems[1:][stems[1:] != stems[:-1]],
            links=place.links,
            kind=document.kind,
            language=language_key(document.language),
        )
        return page_features, relevancy

    def _text_of(self, document: Document, url: list[str]) -> _Text:
        """A page that turns to the topic after another opening, and is mostly on it, is read from there.

        One that uses the topic's word in another sense is read without that word.
        """
        own_name = hostname_of(document.url).removeprefix("www.")  # every page of a site may bear it
        title, *passages = (
            part.replace(own_name, " ") if "." in own_name else part
            for part in (document.title[:200], *passages_of(document.judged_text))
        )
        text = self._numbered(title, passages, opening_of(document.title[:200], document.judged_text), url)
        if self._has_other_sense(text):
            title, opening, *passages = map(self._without_keywords, (title, text.opening, *passages))
            url = list(filter(self._without_keywords, url))
            text = self._numbered(title, passages, opening, url)
        if len(passages) < PASSAGES // 2:
            return text
        nearness = self._nearness(text)
        typical = np.sort(nearness)[len(nearness) // 2]
        if typical - nearness[0] < TURN:
            return text
        later = list(compress(passages, nearness > nearness[0] + TURN / 2))
        return self._numbered("", later, opening_of("", " ".join(later)), url)

    def _has_other_sense(self, text: _Text) -> bool:
        if not (homonym := self.topic.homonym):
            return False
        others = text.numbers[self._lexicon.keywords[text.numbers] == 0]
        return bool(homonym.is_other_sense(unit(self._lexicon.vectors[others].sum(axis=0))))

    def _without_keywords(self, text: str) -> str:
        stems = set(map(self._lexicon.stem, self._lexicon.keyword_words))
        return _WORD.sub(lambda word: "" if self._lexicon.stem(word[0]) in stems else word[0], text)

    def _numbered(self, title: str, passages: Sequence[str], opening: str, url: list[str]) -> _Text:
        name = words_of(_AFTER_NAME.split(title, 1)[0])[:20]
        parts = [words_of(title)[:20], *map(words_of, passages)]
        numbers, lengths = self._lexicon.number([[DEFINED + " ".join(name[:5])], name, url, *parts])
        defined, named, in_url, body = np.split(numbers, np.cumsum(lengths[:3]))
        return _Text(title, passages, opening, list(chain(*parts)), body, lengths[3:], name, named, defined, in_url)

    def _passage_vectors(self, text: _Text) -> Floats:
        ends = np.cumsum(text.lengths)
        return unit(
            np.array([self._lexicon.vectors[part].sum(axis=0) for part in np.split(text.numbers, ends[:-1])[1:]])
        )

    def _nearness(self, text: _Text) -> Floats:
        """Return how near each passage is to the topic, by word vectors or else by keywords."""
        if self._by_words:
            return self._by_words.cosines(self._passage_vectors(text))
        return np.asarray(2 * TURN * self._passage_keywords(text))

    def _passage_keywords(self, text: _Text) -> Floats:
        parts = np.split(self._lexicon.keywords[text.numbers], np.cumsum(text.lengths)[:-1])[1:]
        return np.asarray(self._lexicon.coverage[[np.bitwise_or.reduce(part) for part in parts]])

    def _word_features(self, text: _Text, distinct: Integers, roots: Floats) -> tuple[dict[str, float], float]:
        lexicon, body, size = self._lexicon, text.numbers, len(text.numbers) + FEW_WORDS
        opening, bits = body[:OPENING_WORDS], lexicon.keywords[body]

        def coverage(numbers: Integers) -> float:
            return float(lexicon.coverage[np.bitwise_or.reduce(lexicon.keywords[numbers])])

        density = np.count_nonzero(bits) * coverage(body) ** 2 / size
        uses = (bits[bits > 0, None] >> self._bits & 1).sum(axis=0)
        pairs = int(np.count_nonzero((bits[1:] > 0) & (bits[:-1] > 0) & (bits[1:] != bits[:-1])))
        terms = (float(roots @ lexicon.wordnet[distinct]) + lexicon.pair_weight(body, 0.5)) / size
        features = {
            "keywords": coverage(body),
            "opening_keywords": max(coverage(opening) ** 2, lexicon.best_pair(opening)),
            "title_keywords": coverage(text.named) ** 2,
            "url_keywords": coverage(text.url) ** 2,
            "keyword_density": saturate(density, 0.01),
            "rarest_keyword": saturate(max(uses[group].min() for group in lexicon.group_bits) / size, 0.005),
            "keyword_pairs": saturate(pairs, 1.0),
            "keyword_spread": float(self._passage_keywords(text).mean()),
            "term_density": saturate(terms, 0.01),
            "opening_terms": saturate(float(lexicon.wordnet[opening].sum()) + lexicon.pair_weight(opening, 1), 2.0),
            "title_term": max(lexicon.phrase_weight(text.name), float(lexicon.wordnet[text.named[-1:]].sum())),
            "has_terms": saturate(len(self.topic.terms), 50.0),
            "has_title": bool(text.name),
            "topic_words": log(min(len(words_of(self.topic.wanted)), 8) or 1),
        }
        narrowness = 1 - features["has_terms"]  # with few kinds of it to name, a page on it names the topic itself
        features["narrow_density"] = narrowness * features["keyword_density"]
        features["narrow_title"] = narrowness * features["title_keywords"]
        if self.topic.siblings.contrasts:
            siblings = lexicon.finder(self.topic.siblings).find(text.words, lexicon.stems(body)).contrast
            own = np.count_nonzero(bits) + float(lexicon.wordnet[body].sum())
            is_named = bool(siblings) and siblings[0] < len(text.name) and not features["title_keywords"]
            features |= {"no_sibling_title": -is_named, "no_siblings": -len(siblings) / (len(siblings) + own + 2)}
        return features, saturate(density + terms, 0.03)

    def _quotes_and_qualifiers(
        self, text: _Text, document: Document, features: dict[str, float]
    ) -> tuple[bool, list[Mentions]]:
        """Add the features of the alternative that fits best. Return if a quote is lacking, and the exclusions."""
        topic, finder = self.topic, self._lexicon.finder
        if not topic.exclusions and not any(branch.qualifiers or branch.quotes for branch in topic.branches):
            return False, []
        stems = self._lexicon.stems(text.numbers)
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

    def _exclusion(self, found: Sequence[Mentions], text: _Text, vector: Floats) -> Floats:
        rows = [
            [
                mentions.own[0] < text.lengths[0],
                mentions.own[0] < text.lengths[0] + FIRST_WORDS,
                saturate(len(mentions.own) / (len(text.words) + FEW_WORDS), 0.01),
                mentions.share,
                float(vector @ part.vector),
            ]
            for mentions, part in zip(found, self.topic.exclusions, strict=True)
            if mentions.own
        ]
        return np.array(max(rows, key=sum, default=[]), np.float32)

    def _vector_features(
        self, similarity: WordSimilarity, text: _Text, body: Floats, distinct: Integers, anchors: Floats
    ) -> dict[str, float]:
        lexicon, topic = self._lexicon, self.topic
        parts = (text.numbers[:OPENING_WORDS], text.url, text.named, text.defined)
        opening, url, title, defined = unit(np.array([lexicon.vectors[numbers].sum(axis=0) for numbers in parts]))
        widened = np.array([body, opening, unit(title + defined), url]) @ topic.vector
        near = np.maximum(lexicon.towards[text.numbers] / (lexicon.length[text.numbers] + 1e-6) - NEAR, 0)
        weights = np.linalg.norm(self._keyword_vectors, axis=1) + 1e-3
        cosines = lexicon.vectors.take(distinct, axis=0) @ unit(self._keyword_vectors).T
        soft = (cosines / (lexicon.length[distinct, None] + 1e-6)).max(axis=0, initial=0)
        is_used = np.bitwise_or.reduce(lexicon.keywords[distinct]) >> self._bits & 1
        soft = np.maximum(soft, is_used)
        group = max(lexicon.group_bits, key=lambda bits: np.average(soft[bits], weights=weights[bits]))
        return similarity.features(body, opening, title, self._passage_vectors(text)) | {
            "widened_body": widened[0],
            "widened_opening": widened[1],
            "widened_title": widened[2] if text.name else widened[1],
            "widened_url": widened[3],
            "widened_links": (anchors.sum() + widened[0]) / (len(anchors) + 2),
            "body_lead": widened[0] - (topic.contrasts @ body).max(initial=0),
            "near_words": saturate(near.sum() / (len(near) + FEW_WORDS), 0.015),
            "near_opening": saturate(near[:OPENING_WORDS].sum(), 1.5),
            "weighted_keywords": np.average(is_used[group], weights=weights[group]),
            "soft_keywords": np.average(soft[group], weights=weights[group]),
            "weakest_soft_keyword": soft[group].min(),
            "has_vectors": 1,
        }

    def _is_worth_encoding(self, document: Document, features: dict[str, float]) -> bool:
        """Whether the encoder could change the page's verdict."""
        if self._first_weights is None:
            return document.kind not in (Kind.WALL, Kind.SPAM)
        log_odds = _row_of(features) @ self._first_weights[:-1] + self._first_weights[-1]
        return document.kind == Kind.CONTENT and bool(self._encoded_range[0] < log_odds < self._encoded_range[1])

    def _encoded(self, text: _Text, topic: Floats) -> Floats:
        """Without word vectors, only the encoder can tell what the rest of a long page is about."""
        assert self._encoder
        opening = self._encoder.encode(text.opening)
        if self._by_words or len(text.passages) < PASSAGES // 2:
            return opening
        later = self._encoder.encode(opening_of("", text.passages[len(text.passages) * 2 // 3]))
        return later if (later - opening) @ topic > TURN else unit(2 * opening + later)


def _row_of(features: dict[str, float]) -> Floats:
    return np.array([features.get(name, 0) for name in PAGE_FEATURES], np.float32)


def language_key(code: str | None) -> int:
    return key_of(code) if code else 0
