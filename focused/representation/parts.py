"""A qualifier, an exclusion or a quoted phrase, and where a text mentions it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf

from focused.base.arrays import Floats
from focused.representation.words import is_unspaced, words_of


@dataclass(frozen=True, kw_only=True, slots=True)
class Part:
    """Its kin and rivals are phrases. One with a capital counts only where the text has one."""

    shown: str
    kin: Sequence[str]  # what stands for it: Kenya for Africa, 1760 for the 18th century, an owl for birds
    rivals: Sequence[str] = ()  # what stands for others of its kind
    vector: Floats


@dataclass(frozen=True, slots=True)
class Mentions:
    own: list[int]  # where they are, in words
    rival: list[int]

    @property
    def share(self) -> float:
        return len(self.own) / (len(self.own) + len(self.rival) + 1)

    def leads(self, words: int) -> float:
        """Return 1 if the part comes first among so many words, -1 if a rival does, and else 0."""
        first, first_rival = (places[0] if places else inf for places in (self.own, self.rival))
        if min(first, first_rival) >= words:
            return 0.0
        return 1.0 if first < first_rival else -1.0


@lru_cache(maxsize=8)
def _stemmed(texts: tuple[str, ...], stem: Callable[[str], str], is_own: bool) -> list[tuple[list[str], str, bool]]:
    """Most exclusions have the same rivals, and there can be thousands of those."""
    return [(list(map(stem, words)), words[0], is_own) for words in map(words_of, texts) if words]


class Finder:
    """Finds a part's kin and rivals. The longest phrase wins, so that South America is not America."""

    def __init__(self, part: Part, stem: Callable[[str], str]) -> None:
        self._unspaced = [phrase for phrase in part.kin if is_unspaced(phrase)]
        self._spelled = [" ".join(words_of(phrase)).casefold() for phrase in part.kin]
        self._phrases: dict[str, list[tuple[list[str], str, bool]]] = defaultdict(list)
        for phrase in (*_stemmed(tuple(part.kin), stem, True), *_stemmed(tuple(part.rivals), stem, False)):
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
