"""What a topic phrase is taken to mean: its facets, where a text mentions them, and the same in words."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, count
from math import inf

import numpy as np

from focused.base.arrays import Flags, Floats
from focused.text.encoders import EncoderKind
from focused.text.tokens import is_unspaced, words_of
from focused.topic.wordnet import Sense

CLEAR_LEAD = 0.04  # a text belongs to a sense that it is nearer to by this much
UNKNOWN_NEARNESS = 0.3  # stands for the nearness to a sense that nothing describes

EXAMPLES = 2


@dataclass(frozen=True, kw_only=True, slots=True)
class Facet:
    """One part of a topic, such as a subject, place or time, with the terms that count for and against it.

    The terms are phrases. One with a capital counts only where the text has one.
    """

    shown: str
    expansions: Sequence[str]  # what stands for it: Kenya for Africa, 1760 for the 18th century, an owl for birds
    contrasts: Sequence[str] = ()  # what stands for others of its kind
    vector: Floats
    weight: float = 1.0  # under 1 for a word of a sentence that probably only frames the topic


@dataclass(frozen=True, slots=True)
class Mentions:
    """The places where a text has a facet's expansion terms, and its contrast terms."""

    own: list[int]  # where they are, in words
    contrast: list[int]

    @property
    def share(self) -> float:
        return len(self.own) / (len(self.own) + len(self.contrast) + 1)

    def leads(self, words: int) -> float:
        """Return 1 if the part comes first among so many words, -1 if a contrast term does, and else 0."""
        first, first_contrast = (places[0] if places else inf for places in (self.own, self.contrast))
        if min(first, first_contrast) >= words:
            return 0.0
        return 1.0 if first < first_contrast else -1.0


@lru_cache(maxsize=8)
def _stemmed(texts: tuple[str, ...], stem: Callable[[str], str], is_own: bool) -> list[tuple[list[str], str, bool]]:
    """Return each phrase's stems, its first word and `is_own`. Cached, as exclusions share thousands of terms."""
    return [(list(map(stem, words)), words[0], is_own) for words in map(words_of, texts) if words]


class Finder:
    """Finds a part's expansion and contrast terms. The longest phrase wins, so that South America is not America."""

    def __init__(self, part: Facet, stem: Callable[[str], str]) -> None:
        self._unspaced = [phrase for phrase in part.expansions if is_unspaced(phrase)]
        self._spelled = [" ".join(words_of(phrase)).casefold() for phrase in part.expansions]
        self._phrases: dict[str, list[tuple[list[str], str, bool]]] = defaultdict(list)
        for phrase in (*_stemmed(tuple(part.expansions), stem, True), *_stemmed(tuple(part.contrasts), stem, False)):
            self._phrases[phrase[0][0]].append(phrase)
        for phrases in self._phrases.values():
            phrases.sort(key=lambda phrase: -len(phrase[0]))

    def is_in(self, words: str) -> bool:
        """Whether it stands among these words, which are in lower case and set off by spaces."""
        return any(
            phrase in words if is_unspaced(phrase) else f" {phrase} " in f" {words} " for phrase in self._spelled
        )

    def find(self, words: Sequence[str], stems: list[str]) -> Mentions:
        found, free = Mentions([], []), 0
        for place in compress(count(), map(self._phrases.__contains__, stems)):
            for phrase, first, is_own in self._phrases[stems[place]] if place >= free else ():
                if stems[place : place + len(phrase)] == phrase and _has_case_of(first, words[place]):
                    (found.own if is_own else found.contrast).append(place)
                    free = place + len(phrase)
                    break
        if self._unspaced:
            found.own[:] = [n for n, word in enumerate(words) for text in self._unspaced for _ in word.split(text)[1:]]
        return found


def _has_case_of(name: str, word: str) -> bool:
    return word.isupper() if name.isupper() else word[0].isupper() or not name[0].isupper()


@dataclass(frozen=True, kw_only=True, slots=True)
class Branch:
    """One of a topic's alternatives. Each of its informative words is in one subject or one qualifier."""

    subjects: Sequence[Facet]
    qualifiers: Sequence[Facet]  # they inform the scorer
    quotes: Sequence[Facet]  # a page must contain them


@dataclass(frozen=True, slots=True)
class Homonym:
    """A topic's main word, once its sense is known. The vectors describe senses without that word."""

    word: str
    meant: Floats
    others: Floats

    def is_other_sense(self, vectors: Floats) -> Flags:
        """Return for each text, whose vector is also without the word, whether another sense is clearly nearer."""
        nearness = (vectors @ self.meant.T).max(axis=-1) if len(self.meant) else UNKNOWN_NEARNESS
        return np.asarray((vectors @ self.others.T).max(axis=-1) >= nearness + CLEAR_LEAD)


@dataclass(frozen=True, kw_only=True, slots=True)
class Topic:
    """A topic as it was read from the user's phrase: all that the scorer and the link model know of it."""

    phrase: str
    wanted: str  # the phrase without its exclusions, and without the words that are more likely frame than topic
    alternatives: Sequence[str]  # if it has several
    language: str
    encoder_kind: EncoderKind
    branches: Sequence[Branch]
    exclusions: Sequence[Facet]
    keyword_groups: Sequence[Sequence[str]]  # the words of each branch's subjects and qualifiers, but for the frame's
    sense_names: tuple[str, ...]  # all that was chosen in reading it: WordNet's senses, and any hint
    senses: Sequence[Sense]
    glossed: Sequence[Sense]  # those that were chosen among a homonym's senses
    other_senses: Sequence[Sense]
    hint: str  # says which sense of a word is meant, where WordNet lacks it
    sense_in_words: str  # which sense is meant, where the hits or the first page have shown that
    homonym: Homonym | None  # only where the phrase, the hits or the examples have shown the sense
    terms: Mapping[str, float]
    siblings: Facet  # its contrast terms are the other things of the subjects' kinds
    vector: Floats
    contrasts: Floats  # broad subjects and the other senses of its word, each less what it shares with the topic
    uses_wordnet: bool


def paraphrase(topic: Topic) -> Iterator[str]:
    """Yield the lines that tell the user how the topic was read."""
    wanted = ", or on ".join(map(_quoted, topic.alternatives or [topic.wanted]))
    unwanted = f"; but not on {' or '.join(map(_with_examples, topic.exclusions))}" if topic.exclusions else ""
    yield f"Looking for pages on {wanted}{unwanted}."
    for sense in topic.glossed:
        yield f"Reading {_quoted(sense.word)} as: {sense.gloss}."
    if topic.homonym and topic.hint and not topic.glossed:
        yield f"Reading {_quoted(topic.homonym.word)} in the sense of: {topic.hint}."


def _with_examples(part: Facet) -> str:
    """Return the facet in quotes, with a few of the other words that count for it."""
    own = set(words_of(part.shown.lower()))
    expansions: Sequence[str] = [
        name for name in part.expansions if own.isdisjoint(words_of(name.lower())) and " " not in name
    ]
    examples = expansions[len(expansions) // 4 :: len(expansions) // EXAMPLES + 1][:EXAMPLES]
    return _quoted(part.shown) + (f" (or {', '.join(examples)} and the like)" if len(expansions) > EXAMPLES else "")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', "") + '"'
