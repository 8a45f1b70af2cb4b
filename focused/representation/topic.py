"""What a topic phrase is taken to mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Flags, Floats
from focused.representation.embeddings import Basis
from focused.representation.parts import Part
from focused.representation.wordnet import Sense

CLEAR_LEAD = 0.04  # a text belongs to a sense that it is nearer to by this much
UNKNOWN_NEARNESS = 0.3  # stands for the nearness to a sense that nothing describes


@dataclass(frozen=True, kw_only=True, slots=True)
class Branch:
    """One of a topic's alternatives."""

    subjects: Sequence[Part]
    qualifiers: Sequence[Part]  # they inform the scorer
    quotes: Sequence[Part]  # a page must contain them


@dataclass(frozen=True, slots=True)
class Homonym:
    """A topic's only word, once its sense is known. The vectors describe senses without that word."""

    word: str
    meant: Floats
    others: Floats

    def is_other_sense(self, vectors: Floats) -> Flags:
        """Return for each text, whose vector is also without the word, whether another sense is clearly nearer."""
        nearness = (vectors @ self.meant.T).max(axis=-1) if len(self.meant) else UNKNOWN_NEARNESS
        return np.asarray((vectors @ self.others.T).max(axis=-1) >= nearness + CLEAR_LEAD)


@dataclass(frozen=True, kw_only=True, slots=True)
class Topic:
    phrase: str
    wanted: str  # the phrase without its frame and exclusions
    alternatives: Sequence[str]  # if it has several
    language: str
    basis: Basis
    branches: Sequence[Branch]
    exclusions: Sequence[Part]
    facets: Sequence[Sequence[str]]  # the words of each branch's subjects
    sense_names: tuple[str, ...]  # all that was chosen in reading it: WordNet's senses, and any hint
    senses: Sequence[Sense]
    glossed: Sequence[Sense]  # those that surely fit
    other_senses: Sequence[Sense]
    hint: str  # says which sense of a word is meant, where WordNet lacks it
    sense_in_words: str  # which sense is meant, where the hits or the first page have shown that
    homonym: Homonym | None  # only where the phrase, the hits or the examples have shown the sense
    terms: Mapping[str, float]
    siblings: Part  # its rivals are the other things of the subjects' kinds
    vector: Floats
    rivals: Floats  # broad subjects and the other senses of its word, each less what it shares with the topic
    uses_wordnet: bool
