"""What a topic phrase is taken to mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Floats, unit
from focused.representation.embeddings import DIMENSIONS, Embedder
from focused.representation.wordnet import Sense, is_known, senses_of, terms_under
from focused.representation.words import STOP_WORDS, stemmer, words_of

MAX_KEYWORDS = 12
# These were set by reading the senses chosen for the training topics and for a list of common homonyms.
COMMONNESS = 0.2  # similarity granted to a sense that nearly all of a word's many tagged uses have
SAME_FIELD = 0.33  # senses at least this alike are used together
CLEAR_LEAD = 0.04  # a sample belongs to a sense that it is nearer to by this much
UNKNOWN_SENSE = 0.1  # samples that are together no nearer than this to any sense mean one that WordNet lacks
LEAST_VOTES = 5
VOTE = 0.08  # so that a few samples do not outweigh a far commoner sense, and many do
BREADTH = 0.02  # a sense with much under it is more likely to be a topic
QUALIFIED_WORD = 0.5  # weight of the terms under one word of a longer phrase

SENSE_WEIGHT = 0.3  # of the senses' descriptions in the topic's vector
TERMS_WEIGHT = 0.5  # of the terms under them
EXCLUDE_WEIGHT = 0.3

_ALTERNATIVES = re.compile(r"\s+(?:and|or|&|und|et|y)\s+|[,;]", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True, slots=True)
class Topic:
    phrase: str
    language: str
    facets: Sequence[Sequence[str]]  # "health and medicine" has two; a text needs all the words of one
    excluded: Sequence[str]
    senses: Sequence[Sense]
    other_senses: Sequence[Sense]
    terms: Mapping[str, float]
    vector: Floats
    uses_wordnet: bool
    has_meaning: bool  # whether `vector` says what the topic is about, and not merely its language

    @property
    def sense_names(self) -> tuple[str, ...]:
        return tuple(sense.name for sense in self.senses)


def alternatives_of(phrase: str) -> list[str]:
    """Return the parts of a phrase as typed, of which a page needs only one."""
    return list(dict.fromkeys(part.strip() for part in _ALTERNATIVES.split(phrase) if words_of(part)))


def facets_of(phrase: str) -> list[list[str]]:
    facets, room = [], MAX_KEYWORDS
    for part in alternatives_of(phrase):
        words = words_of(part)
        if telling := ([word for word in words if word.lower() not in STOP_WORDS] or words)[:room]:
            facets.append(telling)
            room -= len(telling)
    return facets


class TopicReader:
    """Reads one phrase: first chooses its senses, then builds the topic for them."""

    def __init__(
        self, phrase: str, language: str, embedder: Embedder, *, exclude: Sequence[str] = (), wordnet: bool = True
    ) -> None:
        self._exclude = exclude
        self._phrase = phrase
        self._language = language
        self._embedder = embedder
        self._stem = stemmer(language)
        self._facets = facets_of(phrase)
        self._keywords = [word for facet in self._facets for word in facet]
        self._candidates: dict[str, list[Sense]] = {}
        self._qualified: set[str] = set()
        self._uses_wordnet = wordnet and language == "en"
        for facet in self._facets if self._uses_wordnet else ():
            if whole := senses_of(" ".join(facet)):
                self._candidates[" ".join(facet)] = whole
            elif all(map(is_known, facet)):  # beside jargon, as in "kubernetes operators", a word is jargon too
                self._candidates |= {word: senses for word in facet if (senses := senses_of(word))}
                self._qualified.update(facet)

    def choose_senses(self, samples: Sequence[str]) -> list[str]:
        """Return the names of the senses meant. The topic's other words decide if it has any; else the samples vote."""
        chosen: dict[str, list[Sense]] = {}
        for word, senses in self._candidates.items():
            if word in self._qualified and any(self._describes(word, s[0]) for s in chosen.values() if s):
                continue  # "island" in "java island" only says which Java
            chosen[word] = self._choose(word, senses, samples)
        return [sense.name for senses in chosen.values() for sense in senses]

    def fits(self, sense_names: Sequence[str], samples: Sequence[str]) -> list[bool]:
        """Return False for each sample that is about another sense of the topic's first word."""
        if len(self._facets) > 1 or not self._candidates:  # with several facets, it may be about another one
            return [True] * len(samples)
        word, senses = next(iter(self._candidates.items()))
        signatures, vectors = self._compare(word, senses, samples)
        nearness, meant = vectors @ signatures.T, np.array([sense.name in sense_names for sense in senses])
        ours = nearness[:, meant].max(axis=1) if meant.any() else 2 * UNKNOWN_SENSE
        return list(map(bool, nearness[:, ~meant].max(axis=1, initial=-1) < ours + CLEAR_LEAD))

    def _compare(self, word: str, senses: list[Sense], samples: Sequence[str]) -> tuple[Floats, Floats]:
        signatures = np.array([self._vector(sense.description, without=word) for sense in senses])
        return signatures, np.array([self._vector(text, without=word) for text in samples]).reshape(-1, DIMENSIONS)

    def _choose(self, word: str, senses: list[Sense], samples: Sequence[str]) -> list[Sense]:
        signatures, vectors = self._compare(word, senses, samples)
        uses = np.array([sense.uses + 1 / rank for rank, sense in enumerate(senses, 1)])
        prior = COMMONNESS * uses / (uses.sum() + 20)
        prior += BREADTH * np.log1p([sense.breadth for sense in senses])
        support = prior + signatures @ self._vector(self._phrase, without=word)
        if word in self._qualified:
            others = [other for other in self._keywords if other != word]
            support += [any(self._describes(other, sense) for other in others) for sense in senses]
        else:
            support += 0.5 * signatures @ self._vector(word)
        if len(self._keywords) == 1 and samples:
            if len(samples) >= LEAST_VOTES and (signatures @ unit(vectors.sum(axis=0))).max() < UNKNOWN_SENSE:
                return []  # WordNet's python is no language
            support += VOTE * np.bincount((vectors @ signatures.T + prior / 2).argmax(axis=1), minlength=len(senses))
        unwanted = np.array([any(self._describes(other, sense) for other in self._exclude) for sense in senses])
        best = int(np.where(unwanted & ~unwanted.all(), -1, support).argmax())
        meant = signatures @ signatures[best] >= SAME_FIELD
        meant[best] = True
        return [senses[index] for index in np.argsort(-support) if meant[index]]

    def _describes(self, word: str, sense: Sense) -> bool:
        return self._stem(word) in map(self._stem, words_of(sense.description))

    def topic(self, sense_names: Sequence[str]) -> Topic:
        everything = {sense.name: sense for senses in reversed(self._candidates.values()) for sense in senses}
        senses = [everything[name] for name in sense_names]
        terms: dict[str, float] = {}
        for word in self._candidates:
            weight = QUALIFIED_WORD if word in self._qualified else 1.0
            for term, share in terms_under(*(sense for sense in senses if sense.word == word)).items():
                terms[term] = max(terms.get(term, 0.0), weight * share)
        vector = unit(np.sum([self._vector(" ".join(facet)) for facet in self._facets], axis=0))
        vector = vector + SENSE_WEIGHT * self._vector(" ".join(sense.description for sense in senses))
        if terms:
            sample = list(terms)[:: len(terms) // 1000 + 1]
            weights = np.array([terms[term] for term in sample], np.float32)
            strength = float(weights.max()) * len(sample) / (len(sample) + 10)  # a few terms say little
            vector = vector + TERMS_WEIGHT * strength * unit(weights @ unit(self._embedder.embed(sample)))
        return Topic(
            phrase=self._phrase,
            language=self._language,
            facets=self._facets,
            excluded=self._exclude,
            senses=senses,
            other_senses=[sense for name, sense in everything.items() if name not in sense_names],
            terms=terms,
            uses_wordnet=self._uses_wordnet,
            has_meaning=self._embedder.understands(self._language if re.search("[A-Za-z]", self._phrase) else ""),
            vector=unit(unit(vector) - EXCLUDE_WEIGHT * self._vector(" ".join(self._exclude))).astype(np.float32),
        )

    def mentions(self, text: str) -> list[str]:
        """Return the passages of `text` that use the topic's words, as samples for `choose_senses`."""
        stems, words = set(map(self._stem, self._keywords)), words_of(text[:20_000])
        passages = (words[start : start + 40] for start in range(0, len(words), 40))
        return [" ".join(passage) for passage in passages if not stems.isdisjoint(map(self._stem, passage))][:8]

    def _vector(self, text: str, without: str = "") -> Floats:
        skipped = set(map(self._stem, words_of(without)))
        words = [w.lower() for w in words_of(text) if w.lower() not in STOP_WORDS and self._stem(w) not in skipped]
        return unit(self._embedder.embed(words).sum(axis=0)) if words else np.zeros(DIMENSIONS, np.float32)
