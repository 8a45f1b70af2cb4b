"""One part of a topic, and how far a text bears it out."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from math import inf

from focused.base.arrays import Floats, saturate
from focused.representation.words import is_unspaced, words_of

SUPPORT = ("title", "opening", "mention", "suffices", "density", "share", "meaning")
FIRST_WORDS = 40  # about a title and a first sentence
FEW_WORDS = 20  # added to every length, since a few words are weak evidence
FEW_MENTIONS = 4
IN_SENSE = 0.35  # a text this near to the word that says which sense is meant is surely on that sense


class Demand(Enum):
    """What a part asks of a page."""

    MENTION = auto()  # a story may be on two countries
    BELONGING = auto()  # but a river or a king belongs to one: its mentions must outweigh those of its rivals
    FOCUS = auto()  # a page on one thing names it again and again
    SENSE = auto()  # it need not be named, but the text must be near to it


@dataclass(frozen=True, kw_only=True, slots=True)
class Part:
    """Its kin and rivals are phrases. One with a capital counts only where the text has one."""

    shown: str
    kin: Sequence[str]  # what stands for it: Kenya for Africa, 1760 for the 18th century, an owl for birds
    rivals: Sequence[str] = ()  # what stands for others of its kind
    vector: Floats
    demand: Demand = Demand.MENTION


@dataclass(frozen=True, slots=True)
class Mentions:
    own: list[int]  # where they are, in words
    rival: list[int]

    def support(self, demand: Demand, title: int, length: int, meaning: float) -> list[float]:
        """Return the numbers named by SUPPORT, given the lengths of title and text, and how near that is."""
        if demand == Demand.SENSE:  # exactly 0 is for want of vectors
            return [0.0, 0.0, *[min(max(meaning / IN_SENSE, 0.0), 1.0) if meaning else 1.0] * 4, meaning]
        first, first_rival = (places[0] if places else inf for places in (self.own, self.rival))
        share = len(self.own) / (len(self.own) + len(self.rival) + (FEW_MENTIONS if demand == Demand.FOCUS else 1))
        is_rivalled = first_rival < title and (title <= first or demand == Demand.BELONGING)
        return [
            -1.0 if is_rivalled else float(first < title),
            float(first < FIRST_WORDS),
            {Demand.MENTION: bool(self.own), Demand.BELONGING: share**0.5}.get(demand, max(share, first < title)),
            demand == Demand.MENTION and bool(self.own),
            saturate(len(self.own) / (length + FEW_WORDS), 0.01),
            share,
            meaning,
        ]


@lru_cache(maxsize=8)
def _stemmed(texts: tuple[str, ...], stem: Callable[[str], str], is_own: bool) -> list[tuple[list[str], str, bool]]:
    """Most exclusions have the same rivals, and there can be thousands of those."""
    return [(list(map(stem, words)), words[0], is_own) for words in map(words_of, texts) if words]


class Finder:
    """Finds a part's kin and rivals. The longest phrase wins, so that South America is not America."""

    def __init__(self, part: Part, stem: Callable[[str], str]) -> None:
        self._unspaced = [phrase for phrase in part.kin if is_unspaced(phrase)]
        self._phrases: dict[str, list[tuple[list[str], str, bool]]] = defaultdict(list)
        for phrase in (*_stemmed(tuple(part.kin), stem, True), *_stemmed(tuple(part.rivals), stem, False)):
            self._phrases[phrase[0][0]].append(phrase)
        for phrases in self._phrases.values():
            phrases.sort(key=lambda phrase: -len(phrase[0]))

    def find(self, words: Sequence[str], stems: list[str]) -> Mentions:
        found, free = Mentions([], []), 0
        for place in [place for place, stem in enumerate(stems) if stem in self._phrases]:
            for phrase, first, is_own in self._phrases[stems[place]] if place >= free else ():
                if stems[place : place + len(phrase)] == phrase and _has_case_of(first, words[place]):
                    (found.own if is_own else found.rival).append(place)
                    free = place + len(phrase)
                    break
        if self._unspaced:
            found.own[:] = [n for n, word in enumerate(words) for text in self._unspaced for _ in word.split(text)[1:]]
        return found


def _has_case_of(name: str, word: str) -> bool:
    return word.isupper() if name.isupper() else word[0].isupper() or not name[0].isupper()
