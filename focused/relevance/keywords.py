"""How well a page meets each of the topic's keywords, and what is left of the topic once its site has met some."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np

from focused.base.arrays import Flags, Floats, Integers, saturate, unit
from focused.relevance.page_text import OPENING_WORDS, PageText
from focused.text.encoders import Embeddings
from focused.text.tokens import stop_words, words_of
from focused.topic.lexicon import Lexicon
from focused.topic.names import is_plural
from focused.topic.topic import Facet, Topic
from focused.topic.wordnet import may_be_name

KEYWORD_FEATURES = (
    *("keywords", "opening_keywords", "title_keywords", "url_keywords", "keyword_density", "rarest_keyword"),
    *("keyword_pairs", "keyword_spread", "title_met", "opening_met", "density_met"),
    *("mean_met", "weakest_met", "telling_met", "name_met", "first_met", "last_met"),
    *("chapter_keywords", "subject_met", "subject_title"),
)
SOFT_KEYWORD_FEATURES = ("soft_keywords", "weakest_soft_keyword", "soft_title", "weakest_soft_title")
KEYWORD_TOPIC_FEATURES = ("topic_words", "is_plural", "has_name")

MET_BY_SITE = 1.0  # a page's own text always meets a keyword less than this
# How far each kind of evidence alone meets a keyword.
IN_TITLE, IN_URL, IN_CHAPTER, IN_OPENING, IN_TEXT = 0.6, 0.4, 0.5, 0.4, 0.9
HALF_DENSITY = 0.006  # uses for each word of the text, at which that evidence counts half
LEAST_IMPORTANCE, MOST_IMPORTANCE = 0.1, 1.2  # a keyword's is the length of its vector: "set" 0.25, "mysql" 1.9
LEAST_PREFIX = 5  # letters; "postgres" is met by the host postgresql.org

LEAST_LIKENESS = 0.2  # cosine of an abbreviation to words with its initials; chance ones seldom reach it

_WORD = re.compile(r"\w+")
_ABBREVIATION = re.compile(r"([A-Z]{2,5}?)(I{2,3}|\d)?s?")
_NUMERALS = {"I": "1", "II": "2", "III": "3"}


class Match(NamedTuple):
    """How well one page meets the topic's keywords."""

    features: dict[str, float]
    strengths: Floats  # how well it meets each keyword, from 0 to MET_BY_SITE
    density: float  # of all the keywords together


class KeywordMatcher:
    """Matches pages against one topic's keywords. Arrays are indexed by a keyword's bit in the lexicon."""

    def __init__(self, lexicon: Lexicon, embeddings: Embeddings) -> None:
        self._lexicon = lexicon
        topic, words = lexicon.topic, lexicon.keyword_words
        self._bits = np.arange(len(words))
        self._stems = list(map(lexicon.stem, words))
        self._vectors = embeddings.words.embed(words) if embeddings.has_word_vectors else None
        lengths = np.ones(len(words)) if self._vectors is None else np.linalg.norm(self._vectors, axis=1)
        self._importance = np.clip(lengths, LEAST_IMPORTANCE, MOST_IMPORTANCE)
        self._is_name = np.array([topic.uses_wordnet and may_be_name(word) for word in words], bool)
        self._is_plural = np.array([topic.uses_wordnet and is_plural(word) for word in words], bool)
        facets = {id(facet): facet for one in topic.branches for facet in (*one.subjects, *one.qualifiers)}
        self._is_subject = np.ones(len(words), bool)
        for qualifier in (facet for branch in topic.branches for facet in branch.qualifiers):
            own = self._keywords_in(qualifier)
            self._is_subject &= ~own
            self._importance[own] /= own.sum()  # "World War II" is one part of a topic, and not three
        self._initials = _initials_of(words)
        self._expanded = [(facet, self._keywords_in(facet)) for facet in facets.values() if len(facet.expansions) > 1]

    def met_by_site(self, text: PageText) -> Flags:
        """Return which keywords the name of the page's site has."""
        words = [word.casefold() for word in text.site]
        stems = set(map(self._lexicon.stem, words))
        keywords = map(str.casefold, self._lexicon.keyword_words)
        return np.array(
            [
                stem in stems or (len(keyword) >= LEAST_PREFIX and any(word.startswith(keyword) for word in words))
                for keyword, stem in zip(keywords, self._stems, strict=True)
            ],
            bool,
        )

    def is_whole_topic(self, met: Flags) -> bool:
        """Whether these keywords are all that one of the topic's alternatives has."""
        return any(met[group].all() for group in self._lexicon.group_bits)

    def remainder(self, met: Flags) -> Topic:
        """Return the topic without these keywords."""
        topic, stem = self._lexicon.topic, self._lexicon.stem
        stems = {self._stems[bit] for bit in np.flatnonzero(met)}
        small = stop_words(topic.language)

        def without(phrase: str) -> str:
            words = _WORD.sub(lambda word: "" if stem(word[0]) in stems else word[0], phrase).split()
            while words and words[-1].lower() in small:  # "replication in"
                words.pop()
            return " ".join(words)

        vector = topic.vector
        if self._vectors is not None:
            removed = unit(self._vectors[met].sum(axis=0))
            vector = unit(vector - (vector @ removed) * removed)
        alternatives = list(map(without, topic.alternatives))
        return replace(topic, wanted=without(topic.wanted), alternatives=alternatives, vector=vector)

    def match(self, text: PageText, by_site: Flags) -> Match:
        """Return the features of the alternative that fits best. Keywords that are met `by_site` are no part of it.

        If the site's name is a whole alternative, it counts like the words of the page's URL.
        """
        bits = self._lexicon.keywords[text.numbers] | self._spelled_out(text)
        places = np.flatnonzero(bits)
        is_used = self._flags(bits[places])  # a row for each place
        in_url = self._used_in(text.url) | by_site
        in_chapters = np.array([np.zeros_like(in_url), *map(self._used_in, text.chapters)])
        if self.is_whole_topic(by_site):
            by_site = np.zeros_like(by_site)
        own = _Uses.at(places, is_used, text)
        met = own.joined(self._uses_of_expansions(text)) if self._expanded else own
        met_density = saturate(met.counts / text.size, HALF_DENSITY)
        unmet = (1 - IN_TITLE * met.in_title) * (1 - IN_URL * in_url) * (1 - IN_OPENING * met.in_opening)
        unmet *= 1 - IN_CHAPTER * in_chapters.any(axis=0)
        strengths = np.where(by_site, MET_BY_SITE, 1 - unmet * (1 - IN_TEXT * met_density))

        groups = [[bit for bit in group if not by_site[bit]] for group in self._lexicon.group_bits]
        group = max(groups, key=lambda group: _mean(strengths[group], self._importance[group]))
        weights = np.zeros(len(strengths))
        weights[group] = self._importance[group] / self._importance[group].sum()
        presence = float(weights @ (own.counts > 0))
        density = int(np.count_nonzero(is_used[:, group].any(axis=1))) * presence**2 / text.size
        passages = np.searchsorted(np.cumsum(text.lengths), places, side="right")
        in_passages = (passages == np.arange(1, len(text.lengths))[:, None]) @ is_used
        lacks = (1 - strengths[group]) * self._importance[group] / self._importance[group].max()
        subject = [bit for bit in group if self._is_subject[bit]] or group
        features = {
            "keywords": presence,
            "opening_keywords": max(
                (weights @ own.in_opening) ** 2, self._lexicon.best_pair(text.stems[:OPENING_WORDS])
            ),
            "title_keywords": (weights @ own.in_title) ** 2,
            "url_keywords": (weights @ in_url) ** 2,
            "keyword_density": saturate(density, 0.01),
            "rarest_keyword": saturate(own.counts[group].min() / text.size, 0.005),
            "keyword_pairs": saturate(_pairs(bits, sum(1 << bit for bit in group)), 1.0),
            "keyword_spread": float((in_passages @ weights).mean()),
            "title_met": weights @ met.in_title,
            "opening_met": weights @ met.in_opening,
            "density_met": weights @ met_density,
            "mean_met": weights @ strengths,
            "weakest_met": strengths[group].min(),
            "telling_met": 1 - lacks.max(),
            "name_met": strengths[group].min(where=self._is_name[group], initial=1),
            "first_met": strengths[group[0]],
            "last_met": strengths[group[-1]],
            "chapter_keywords": (in_chapters @ weights).max() ** 2,
            "subject_met": _mean(strengths[subject], weights[subject]),
            "subject_title": _mean(met.in_title[subject], weights[subject]),
            "topic_words": log(min(len(group), 8)),
            "is_plural": self._is_plural[group].any(),
            "has_name": self._is_name[group].any(),
        }
        if self._vectors is not None:
            features |= self._soft_features(text, unit(self._vectors[group]), weights[group], met, group)
        return Match(features, strengths, density)

    def _soft_features(
        self, text: PageText, keywords: Floats, weights: Floats, met: "_Uses", group: Sequence[int]
    ) -> dict[str, float]:
        """Return features from the cosine of each keyword to the page's nearest word."""

        def nearest(numbers: Integers, is_met: Flags) -> Floats:
            cosines = self._lexicon.vectors.take(numbers, axis=0) @ keywords.T
            cosines /= self._lexicon.length[numbers, None] + 1e-6
            return np.asarray(np.maximum(cosines.max(axis=0, initial=0), is_met))

        in_text = nearest(text.distinct, met.counts[group] > 0)
        in_title = nearest(text.numbers[: text.lengths[0] or OPENING_WORDS // 4], met.in_title[group])
        return {
            "soft_keywords": float(weights @ in_text),
            "weakest_soft_keyword": in_text.min(),
            "soft_title": float(weights @ in_title),
            "weakest_soft_title": in_title.min(),
        }

    def _spelled_out(self, text: PageText) -> Integers:
        """Return for each word the bits of the abbreviations whose long form begins there."""
        bits = np.zeros(len(text.words), np.uint16)
        if not self._initials or self._vectors is None:
            return bits
        initials = "".join(_NUMERALS.get(word) or word[0].lower()[0] for word in text.words)
        for bit, wanted in self._initials.items():
            for found in re.finditer(f"(?={wanted})", initials):
                long_form = self._lexicon.vector_sum(text.numbers[found.start() :][: len(wanted)])
                if unit(long_form) @ unit(self._vectors[bit]) >= LEAST_LIKENESS:
                    bits[found.start()] |= 1 << bit
        return bits

    def _used_in(self, numbers: Integers) -> Flags:
        return np.asarray(self._flags(self._lexicon.keywords[numbers]).any(axis=0))

    def _uses_of_expansions(self, text: PageText) -> "_Uses":
        """Return the uses of what stands for each keyword: an owl for birds, and Kenya for Africa."""
        finder = self._lexicon.finder
        found = [(finder(facet).find(text.words, text.stems).own, flags) for facet, flags in self._expanded]
        places = np.array([place for own, _ in found for place in own], np.intp)
        is_used = np.repeat([flags for _, flags in found], [len(own) for own, _ in found], axis=0)
        return _Uses.at(places, is_used, text)

    def _keywords_in(self, facet: Facet) -> Flags:
        stems = set(map(self._lexicon.stem, words_of(facet.shown)))
        return np.array([stem in stems for stem in self._stems], bool)

    def _flags(self, bits: Integers) -> Flags:
        return np.asarray(bits[:, None] >> self._bits & 1, bool)


class _Uses(NamedTuple):
    """Where and how often a page uses each keyword."""

    counts: Integers
    in_title: Flags
    in_opening: Flags

    @classmethod
    def at(cls, places: Integers, is_used: Flags, text: PageText) -> "_Uses":
        """Count the uses at `places`. `is_used` has a row for each, with the keywords that its word stands for."""
        in_title, in_opening = (is_used[places < end].any(axis=0) for end in (text.lengths[0], OPENING_WORDS))
        return cls(is_used.sum(axis=0), np.asarray(in_title), np.asarray(in_opening))

    def joined(self, other: "_Uses") -> "_Uses":
        counts = np.maximum(self.counts, other.counts)
        return _Uses(counts, self.in_title | other.in_title, self.in_opening | other.in_opening)


def _initials_of(keywords: Sequence[str]) -> dict[int, str]:
    """Return the initials that each abbreviation stands for, by its keyword's bit: "WWII" gives "ww2"."""
    initials = {}
    for bit, word in enumerate(keywords):
        if found := _ABBREVIATION.fullmatch(word):
            letters, number = found.groups("")
            initials[bit] = letters.lower() + _NUMERALS.get(number, number)
    return initials


def _mean(values: Floats | Flags, weights: Floats) -> float:
    """Return the weighted mean. For a few numbers, `np.average` takes several times as long."""
    return float(values @ weights / weights.sum())


def _pairs(bits: Integers, wanted: int) -> int:
    """Count the places where two of the `wanted` keywords stand side by side, or in one word."""
    bits = bits & wanted
    side_by_side = (bits[1:] > 0) & (bits[:-1] > 0) & (bits[1:] != bits[:-1])
    return int(np.count_nonzero(side_by_side) + np.count_nonzero(np.bitwise_count(bits) > 1))
