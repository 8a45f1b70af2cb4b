"""WordNet 3.0, read from the table that fitting/wordnet.py makes with nltk."""

import io
import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from focused.base.files import shipped, unpack

TABLE = "wordnet.npz.zst"
PARTS_OF_SPEECH = "nvar"  # noun, verb, adjective, adverb
RELATIONS = (
    *("hypernyms", "instance_hypernyms", "hyponyms", "instance_hyponyms"),
    *("part_holonyms", "part_meronyms", "member_meronyms"),
    *("topic_domains", "in_topic_domains", "derivationally_related"),
)
_EXAMPLE = re.compile(r'".*?"')


@cache
def open_wordnet() -> "WordNet":
    """Return the WordNet that comes with the project."""
    with np.load(io.BytesIO(unpack(shipped(TABLE).read_bytes()))) as arrays:
        return WordNet(arrays)


class _Column:
    """A list of numbers, or a text, for each row. They are stored end to end, with their lengths."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], name: str) -> None:
        self._values = arrays[name].data
        self._starts = np.insert(arrays[f"{name}_lengths"].cumsum(dtype=np.int32), 0, 0).data

    def numbers(self, row: int) -> memoryview:
        return self._values[self._starts[row] : self._starts[row + 1]]

    def text(self, row: int) -> str:
        return str(self.numbers(row), "ascii")


class WordNet:
    """Finds the synsets of a word. A lemma is in lower case, with `_` between its words."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        lists = json.loads(arrays["lists"].tobytes())
        self._exceptions: dict[str, dict[str, list[str]]] = lists["exceptions"]
        self._endings: dict[str, list[list[str]]] = lists["endings"]
        self._proper_adjectives: list[tuple[str, int]] = lists["proper_adjectives"]
        self._lemmas = str(arrays["lemmas"].data, "ascii").split()
        self._senses = _Column(arrays, "senses")
        self.lexnames: list[str] = lists["lexnames"]
        # These have a row for each synset.
        self.parts_of_speech = str(arrays["parts_of_speech"].data, "ascii")
        self.lexname_numbers = arrays["lexname_numbers"].data
        self.columns = {name: _Column(arrays, name) for name in ("names", "counts", "glosses", *RELATIONS)}

    def senses(self, lemma: str) -> dict[str, list["Synset"]]:
        """Return the synsets of exactly this lemma for each part of speech that it has, commonest first."""
        row = bisect_left(self._lemmas, lemma)
        senses: dict[str, list[Synset]] = {}
        if row < len(self._lemmas) and self._lemmas[row] == lemma:
            for number in self._senses.numbers(row):
                senses.setdefault(self.parts_of_speech[number], []).append(Synset(number))
        return senses

    def synsets(self, word: str) -> list["Synset"]:
        """Return the noun synsets of a word and of its base forms."""
        return [synset for lemma in self._base_forms(word.lower(), "n") for synset in self.senses(lemma)["n"]]

    def synset(self, name: str) -> "Synset":
        """Return the synset with a name such as java.n.03."""
        lemma, part_of_speech, rank = name.rsplit(".", 2)
        return self.senses(lemma)[part_of_speech][int(rank) - 1]

    def morphy(self, word: str, parts_of_speech: str = PARTS_OF_SPEECH) -> str | None:
        """Return the first lemma that the word is a form of, or None."""
        return next((lemma for part in parts_of_speech for lemma in self._base_forms(word, part)), None)

    def _base_forms(self, word: str, part_of_speech: str) -> list[str]:
        forms = self._exceptions[part_of_speech].get(word)
        if forms is None:
            endings = self._endings[part_of_speech]
            forms = [word.removesuffix(ending) + base for ending, base in endings if word.endswith(ending)]
        return [form for form in dict.fromkeys([word, *forms]) if part_of_speech in self.senses(form)]

    def noun_lemmas(self) -> list[str]:
        """Return every lemma that can be a noun, in alphabetical order."""
        return [lemma for lemma in self._lemmas if "n" in self.senses(lemma)]

    def noun_synsets(self) -> list["Synset"]:
        """Return every noun synset, in WordNet's order."""
        return [Synset(number) for number, part in enumerate(self.parts_of_speech) if part == "n"]

    def proper_adjectives(self) -> list[tuple[str, "Synset"]]:
        """Return each capitalised adjective with a noun that it pertains to, such as French with France."""
        return [(adjective, Synset(number)) for adjective, number in self._proper_adjectives]


@dataclass(frozen=True, order=True, slots=True)
class Synset:
    """One meaning, with the words that have it. Synsets sort, and related ones come, in WordNet's order."""

    number: int

    def name(self) -> str:
        """Return a name such as java.n.03, which stays the same between releases."""
        lemma = self.lemma_names()[0].lower()
        rank = open_wordnet().senses(lemma)[self.pos()].index(self) + 1
        return f"{lemma}.{self.pos()}.{rank:02}"

    def pos(self) -> str:
        return open_wordnet().parts_of_speech[self.number]

    def lexname(self) -> str:
        """Return its broad class, such as noun.food."""
        wordnet = open_wordnet()
        return wordnet.lexnames[wordnet.lexname_numbers[self.number]]

    def lemma_names(self) -> list[str]:
        return open_wordnet().columns["names"].text(self.number).split()

    def lemma_counts(self) -> dict[str, int]:
        """Return how often each of its words had this meaning in WordNet's tagged texts."""
        return dict(zip(self.lemma_names(), open_wordnet().columns["counts"].numbers(self.number), strict=True))

    def gloss(self) -> str:
        """Return a noun's definition with its examples. Other parts of speech have none in the table."""
        return open_wordnet().columns["glosses"].text(self.number)

    def definition(self) -> str:
        return _EXAMPLE.sub("", self.gloss()).strip("; ")

    def related(self, *relations: str) -> list["Synset"]:
        """Return the synsets that it has any of these `RELATIONS` to."""
        columns = open_wordnet().columns
        steps = [step for relation in relations for step in columns[relation].numbers(self.number)]
        return [Synset(self.number + step) for step in sorted(steps)]

    def closure(self, step: Callable[["Synset"], Iterable["Synset"]]) -> dict["Synset", int]:
        """Return the synsets that repeating `step` reaches, each with the fewest steps to it. It is not among them."""
        distances, waiting = {self: 0}, [self]
        for synset in waiting:
            for other in step(synset):
                if other not in distances:
                    distances[other] = distances[synset] + 1
                    waiting.append(other)
        del distances[self]
        return distances

    def parents(self) -> list["Synset"]:
        """Return what it is a kind or an instance of."""
        return self.related("hypernyms", "instance_hypernyms")

    def ancestors(self) -> dict["Synset", int]:
        """Return everything above it, each with the fewest steps to it."""
        return self.closure(Synset.parents)

    def shortest_path_distance(self, other: "Synset") -> int | None:
        """Return the fewest steps to the other synset through a common ancestor, or None if they have none."""
        ours, theirs = {self: 0, **self.ancestors()}, {other: 0, **other.ancestors()}
        return min((ours[common] + theirs[common] for common in ours.keys() & theirs.keys()), default=None)
