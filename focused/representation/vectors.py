"""The built-in English word vectors. scripts/distil_vectors.py makes them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np

from focused.base.arrays import Floats, sum_runs
from focused.base.files import shipped
from focused.representation.words import without_accents

DIMENSIONS = 256
_UNKNOWN = "[UNK]"
# The vocabulary lacks these, and their halves mislead.
_NEWER_NAMES = frozenset(
    "JavaScript TypeScript CoffeeScript GitHub WordPress PowerPoint PowerShell StackOverflow".split()
)
_NUMBERS = (np.column_stack(np.divmod(np.arange(256), 16)) - 7.5).astype(np.float32)  # the two that a byte holds


def splitter(vocabulary: Sequence[str]) -> Callable[[str], list[int]]:
    """Return a function from a lower-case word to the numbers of its longest known pieces."""
    from tokenizers.models import WordPiece

    numbers = {token: number for number, token in enumerate(vocabulary)}
    pieces = WordPiece(numbers | {_UNKNOWN: len(numbers)}, unk_token=_UNKNOWN)

    @lru_cache(maxsize=50_000)
    def in_pieces(word: str) -> list[int]:
        return [token.id for token in pieces.tokenize(without_accents(word).rstrip("+#")) if token.id < len(numbers)]

    return lambda word: [numbers[word]] if word in numbers else in_pieces(word)


def save_vectors(path: Path, vocabulary: Sequence[str], vectors: Floats) -> None:
    """Store four bits a number, which loses nothing that shows in a verdict."""
    scales = np.abs(vectors).max(axis=1, keepdims=True) / 7.5 + 1e-9
    levels = (np.clip(np.floor(vectors / scales), -8, 7) + 8).astype(np.uint8)
    words = np.frombuffer("\n".join(vocabulary).encode(), np.uint8)
    np.savez(path, words=words, scales=scales.astype(np.float32), levels=levels[:, ::2] * 16 + levels[:, 1::2])


class WordVectors:
    def __init__(self) -> None:
        with shipped("words.npz").open("rb") as file, np.load(file) as stored:
            self._split = splitter(stored["words"].tobytes().decode().split("\n"))
            self._levels, self._scales = stored["levels"], stored["scales"]

    def embed(self, words: Sequence[str]) -> Floats:
        tokens = [[token for word in phrase.lower().split() for token in self._split(word)] for phrase in words]
        lengths = np.fromiter(map(len, tokens), np.intp, len(tokens))
        rows = np.fromiter(chain.from_iterable(tokens), np.intp)
        vectors = _NUMBERS.take(self._levels.take(rows, axis=0), axis=0).reshape(-1, DIMENSIONS)
        vectors *= self._scales[rows]
        return sum_runs(vectors, np.arange(len(rows)), lengths)

    def knows(self, word: str) -> bool:
        return word in _NEWER_NAMES or len(self._split(word.lower())) == 1
