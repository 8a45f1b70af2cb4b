"""What a topic phrase is taken to mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from focused.base.arrays import Floats
from focused.representation.embeddings import Basis
from focused.representation.parts import Part
from focused.representation.wordnet import Sense


@dataclass(frozen=True, kw_only=True, slots=True)
class Branch:
    """One of a topic's alternatives. A page needs all its parts."""

    subjects: Sequence[Part]
    qualifiers: Sequence[Part]


@dataclass(frozen=True, kw_only=True, slots=True)
class Topic:
    phrase: str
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
    terms: Mapping[str, float]
    vector: Floats
    rivals: Floats  # broad subjects and the other senses of its word, each less what it shares with the topic
    breadth: float  # how near it is to being one of the broad subjects
    is_class: bool  # it asks for things of a kind, such as planets, and not for a field
    uses_wordnet: bool
