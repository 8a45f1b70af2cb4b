"""What a crawl tells meaning by: word vectors, a sentence encoder, both, or keywords alone."""

import json
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from focused.base.arrays import Floats, unit
from focused.base.errors import FocusedError, need_extra
from focused.representation import hub
from focused.representation.encoder import ENGLISH, MULTILINGUAL, Encoder, source_of
from focused.representation.vectors import DIMENSIONS, WordVectors

STATIC = "static"
KEYWORDS = "keywords"


class Basis(StrEnum):
    """What a link's words are compared with the topic by."""

    WORDS = "words"
    SENTENCES = "sentences"
    KEYWORDS = "keywords"


class Embedder(Protocol):
    basis: Basis

    def embed(self, words: Sequence[str]) -> Floats:
        """Return one row of DIMENSIONS numbers for each word or phrase. A longer row marks a more telling word."""

    def knows(self, word: str) -> bool:
        """Whether `word` is one entry of the vocabulary, and so a word in its own right."""


class BuiltIn(WordVectors):
    basis = Basis.WORDS


class Model2Vec:
    basis = Basis.WORDS

    def __init__(self, folder: Path) -> None:
        need_extra("model2vec", "model2vec", "FOCUSED_EMBEDDINGS")
        from model2vec import StaticModel

        self._model = StaticModel.from_pretrained(str(folder), normalize=False)

    def embed(self, words: Sequence[str]) -> Floats:
        return fitted(np.asarray(self._model.encode(list(words)), np.float32))

    def knows(self, word: str) -> bool:
        return len(self._model.tokenize([word])[0]) == 1


class Sentences:
    basis = Basis.SENTENCES

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def embed(self, words: Sequence[str]) -> Floats:
        return unit(fitted(np.array(list(map(self._encoder.encode, words))).reshape(-1, self._encoder.width)))

    def knows(self, word: str) -> bool:
        return False


class NoEmbeddings:
    """Zero vectors. With the basis WORDS no keywords stand in for them, which measures what embeddings earn."""

    def __init__(self, basis: Basis) -> None:
        self.basis = basis

    def embed(self, words: Sequence[str]) -> Floats:
        return np.zeros((len(words), DIMENSIONS), np.float32)

    def knows(self, word: str) -> bool:
        return False


class Embeddings(NamedTuple):
    """All that one value of FOCUSED_EMBEDDINGS stands for."""

    name: str
    words: Embedder  # for links, and for a page's words
    encoder: Encoder | None = None  # for a page's passages

    @property
    def has_word_vectors(self) -> bool:
        return self.words.basis == Basis.WORDS and self.name != KEYWORDS

    @property
    def is_shipped(self) -> bool:
        """Whether the scorer was fitted to them."""
        return self.name in (ENGLISH, MULTILINGUAL, STATIC, KEYWORDS)


def load_embeddings(name: str = STATIC, *, is_off: bool = False) -> Embeddings:
    """Earlier releases stored the built-in vectors as an empty name."""
    return Embeddings(KEYWORDS, NoEmbeddings(Basis.WORDS)) if is_off else _load(name or STATIC)


@cache
def _load(name: str) -> Embeddings:
    if name in (STATIC, KEYWORDS):
        return Embeddings(name, BuiltIn() if name == STATIC else NoEmbeddings(Basis.KEYWORDS))
    try:
        folder = hub.fetch(source_of(name))
        if "num_hidden_layers" not in json.loads((folder / "config.json").read_bytes()):
            return Embeddings(name, Model2Vec(folder))
        encoder = Encoder(folder)
        return Embeddings(name, _load(STATIC).words if name == ENGLISH else Sentences(encoder), encoder)
    except FocusedError:
        raise
    except Exception as error:  # the file readers each raise their own kinds
        raise FocusedError(f"Cannot load the model2vec model or sentence encoder {name!r}: {error}.") from None


def fitted(vectors: Floats) -> Floats:
    """Cut or pad a vector, or each row, to DIMENSIONS."""
    return np.concatenate([vectors, np.zeros((*vectors.shape[:-1], DIMENSIONS), vectors.dtype)], -1)[..., :DIMENSIONS]
