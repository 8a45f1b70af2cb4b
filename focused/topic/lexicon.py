"""The lexicon: each word's keyword bits, WordNet weight and vector, computed once a word."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import chain, pairwise, repeat
from operator import or_

import numpy as np

from focused.base.arrays import Floats, Integers, key_of
from focused.text.encoders import DIMENSIONS, Embedder, EncoderKind
from focused.text.tokens import is_unspaced, parts_of, stemmer, stop_words, words_of
from focused.topic.topic import Facet, Finder, Topic
from focused.topic.wordnet import definition_of

DEFINED = "="  # before a name, makes one word that stands for WordNet's definition of the name
LEAST_COMPOUND_PART = 4  # letters
MAX_WORDS = 100_000  # 100 MB of vectors; then it starts afresh
MAX_KEYWORDS = 16  # a bit for each

_Entry = tuple[str, int, float, int]  # a word's text to embed, keyword bits, WordNet weight and stem's hash


def keywords_of(topic: Topic) -> list[list[str]]:
    """Return the words that pages are matched against, for each of the topic's alternatives."""
    groups, room = [], MAX_KEYWORDS
    for group in topic.keyword_groups:
        words = [part for word in group for part in (parts_of(word) if is_unspaced(word) else [word])]
        groups.append(words[:room])
        room -= len(groups[-1])
    return groups


class Lexicon:
    """Numbers words, and keeps arrays indexed by those numbers. A number holds until the next `number` call."""

    def __init__(self, topic: Topic, embedder: Embedder, size: int = MAX_WORDS) -> None:
        self._size = size
        self.topic = topic
        self._embedder = embedder
        self.stem = stemmer(topic.language)
        self._stop_words = stop_words(topic.language)
        # IT is a keyword where "it" is none.
        self._capitals = {
            w for group in topic.keyword_groups for w in group if w.isupper() and w.lower() in self._stop_words
        }
        self._finders: dict[int, Finder] = {}
        self._numbers: dict[str, int] = {}
        self.keyword_words: list[str] = []  # by bit
        self.group_bits: list[list[int]] = []
        self._keyword_bits, self.coverage = self._keywords()
        stems = self._keyword_bits if topic.encoder_kind == EncoderKind.WORDS else ()  # others have no vocabulary
        self._compound_parts = tuple(stem for stem in stems if len(stem) >= LEAST_COMPOUND_PART)
        self._terms: dict[str, float] = {}
        for term, weight in topic.terms.items():
            key = self._phrase_key(words_of(term))
            self._terms[key] = max(weight, self._terms.get(key, 0.0))
        # The terms of a phrase are nearly all phrases too, so its text must be read in pairs of words.
        is_phrase = any(len(group) > 1 for group in topic.keyword_groups)
        self._pairs = {tuple(key.split()): w for key, w in self._terms.items() if is_phrase and key.count(" ") == 1}
        self._stems: list[str] = []
        self._allocate(size)

    def _allocate(self, size: int) -> None:
        self._numbers.clear()
        self._stems.clear()
        self.vectors = np.zeros((size, DIMENSIONS), np.float32)
        self.keywords = np.zeros(size, np.uint16)  # a bit for each of the topic's words
        self.wordnet = np.zeros(size, np.float32)
        self.length = np.zeros(size, np.float32)  # of the vector
        self.towards = np.zeros(size, np.float32)  # the vector's component along the topic
        self.keys = np.zeros(size, np.uint32)  # the stem's hash; 0 for a stop word or number

    def number(self, texts: Sequence[Sequence[str]]) -> tuple[Integers, Integers]:
        """Return the numbers of all the words of `texts`, end to end, and each text's length."""
        words = list(chain.from_iterable(texts))
        numbers = np.fromiter(map(self._numbers.get, words, repeat(-1)), np.intp, len(words))
        if unknown := np.flatnonzero(numbers < 0).tolist():
            new = [words[index] for index in unknown]
            distinct = list(dict.fromkeys(new))
            if len(self._numbers) + len(distinct) > len(self.keys):
                self._allocate(max(self._size, len(words)))
                return self.number(texts)
            self._add(distinct)
            numbers[unknown] = [self._numbers[word] for word in new]
        return numbers, np.fromiter(map(len, texts), np.intp, len(texts))

    def finder(self, facet: Facet) -> Finder:
        if id(facet) not in self._finders:
            self._finders[id(facet)] = Finder(facet, self.stem)
        return self._finders[id(facet)]

    def phrase_weight(self, words: Sequence[str]) -> float:
        """Return the weight of numbered `words` as one WordNet term."""
        return self._terms.get(self._joined_stems(words), 0.0) if len(words) <= 5 else 0.0

    def pair_weight(self, stems: Sequence[str], power: float) -> float:
        """Add up the weights of the two-word terms in a text, each by this power of its repeats."""
        return float(sum(self._pairs[pair] * count**power for pair, count in self._pairs_in(stems).items()))

    def best_pair(self, stems: Sequence[str]) -> float:
        """Return the weight of the best two-word term in a text: "stock exchange" says all of "stock market"."""
        return max(map(self._pairs.__getitem__, self._pairs_in(stems)), default=0.0)

    def _pairs_in(self, stems: Sequence[str]) -> Counter[tuple[str, ...]]:
        return Counter(filter(self._pairs.__contains__, pairwise(stems if self._pairs else ())))

    def vector_sum(self, numbers: Integers) -> Floats:
        return np.asarray(np.add.reduce(self.vectors.take(numbers, axis=0)))

    def stems(self, numbers: Integers) -> list[str]:
        return list(map(self._stems.__getitem__, numbers.tolist()))

    def _joined_stems(self, words: Sequence[str]) -> str:
        return " ".join([self._stems[self._numbers[word]] for word in words])

    def _phrase_key(self, words: Sequence[str]) -> str:
        return " ".join(map(self.stem, words))

    def _keywords(self) -> tuple[dict[str, int], Floats]:
        """Return the keyword bits of each stem, and for each set of bits the most of an alternative that it covers."""
        bits: dict[str, int] = {}
        masks = []
        position = 0
        for group, words in zip(self.topic.keyword_groups, keywords_of(self.topic), strict=True):
            mask = 0
            for word in words:
                key = word if word in self._capitals else self.stem(word)
                bits[key] = bits.get(key, 0) | 1 << position
                mask |= 1 << position
                position += 1
                self.keyword_words.append(word)
            joined = self.stem("".join(group))  # "filesystems" says "file systems"
            bits[joined] = bits.get(joined, 0) | mask
            if mask:
                masks.append(mask)
                self.group_bits.append([bit for bit in range(position) if mask >> bit & 1])
        present = np.arange(1 << position)
        shares = [np.bitwise_count(present & mask) / mask.bit_count() for mask in masks]
        return bits, np.max(shares, axis=0).astype(np.float32)

    def _entry_of_name(self, name: str) -> _Entry:
        """Return the entry that stands for WordNet's definition of a name."""
        definition = definition_of(name) if self.topic.uses_wordnet else ""
        words = self._informative(words_of(definition)[:24])
        stems = list(map(self.stem, words))
        bits = reduce(or_, (self._keyword_bits.get(stem, 0) for stem in stems), 0)
        return " ".join(words), bits, sum(self._terms.get(stem, 0.0) for stem in stems), 0

    def _entry_of_parts(self, word: str, stem: str, parts: Sequence[str]) -> _Entry:
        """Return the entry of a word that is not plain: a compound, a stop word, or one with other characters."""
        if len(parts) > 1 and self._embedder.knows(word):  # JavaScript is not Java and Script
            parts = [word]
        bits = self._keyword_bits.get(word if word in self._capitals else stem, 0)
        weight = self._terms.get(stem, 0.0)
        if len(parts) > 1:
            for part in map(self.stem, parts):
                bits |= self._keyword_bits.get(part, 0)
                weight = max(weight, 0.5 * self._terms.get(part, 0.0))
        informative = self._informative(parts)
        spoken = word[:64] if is_unspaced(word) else " ".join(informative)
        if not informative:
            return spoken, bits, 0.0, 0
        return spoken, bits, weight, key_of(stem)

    def _informative(self, words: Sequence[str]) -> list[str]:
        return [word for word in words if word.lower() not in self._stop_words and not word.isdigit()]

    def _bits_of_compound(self, word: str) -> int:
        """Return the keywords that begin or end a word which is not in the vocabulary, as in "livepatch"."""
        word, bits = word.lower(), 0
        if word.startswith(self._compound_parts) or word.removesuffix("s").endswith(self._compound_parts):
            for part in self._compound_parts:
                if word.startswith(part) or word.removesuffix("s").endswith(part):
                    bits |= self._keyword_bits[part]
        return bits if bits and not self._embedder.knows(word) else 0

    def _add(self, words: list[str]) -> None:
        rows = slice(len(self._numbers), len(self._numbers) + len(words))
        entries: list[_Entry] = []
        bits_of, weight_of = self._keyword_bits.get, self._terms.get
        for word in words:
            self._numbers[word] = len(self._numbers)
            stem = self.stem(word)
            self._stems.append(stem)
            if word.startswith(DEFINED):
                entries.append(self._entry_of_name(word.removeprefix(DEFINED)))
                continue
            parts = parts_of(word[:64])
            # Most words are plain ones.
            if parts[0] is word and word.isascii() and word.isalpha() and word.lower() not in self._stop_words:
                bits = bits_of(stem) or self._bits_of_compound(word)
                entries.append((word, bits, weight_of(stem, 0.0), key_of(stem)))
            else:
                entries.append(self._entry_of_parts(word, stem, parts))
        spoken, self.keywords[rows], self.wordnet[rows], self.keys[rows] = zip(*entries, strict=True)
        if self.topic.encoder_kind == EncoderKind.WORDS:
            vectors = self.vectors[rows] = self._embedder.embed(list(spoken))
            self.length[rows] = np.sqrt(np.vecdot(vectors, vectors))
            self.towards[rows] = vectors @ self.topic.vector
