"""What a crawl tells meaning by: word vectors, a sentence encoder, or keywords alone."""

import json
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from typing import Protocol

import numpy as np

from focused.base.arrays import Floats, unit
from focused.base.errors import FocusedError, need_extra
from focused.representation import hub
from focused.representation.encoder import Encoder
from focused.representation.vectors import DIMENSIONS, WordVectors

BUILT_IN = ""
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
KEYWORDS = "keywords"
REMEMBERED_TEXTS = 20_000


class Basis(StrEnum):
    """Nearness has its own scale under each, so a model file holds a page judge for each. The values are stored."""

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

    def __init__(self, name: str) -> None:
        need_extra("model2vec", "model2vec", "FOCUSED_EMBEDDINGS")
        from model2vec import StaticModel

        self._model = StaticModel.from_pretrained(name, normalize=False, force_download=False)

    def embed(self, words: Sequence[str]) -> Floats:
        return _fitted(np.asarray(self._model.encode(list(words)), np.float32))

    def knows(self, word: str) -> bool:
        return len(self._model.tokenize([word])[0]) == 1


class Sentences:
    basis = Basis.SENTENCES

    def __init__(self, name: str) -> None:
        self._encoder = Encoder(hub.fetch(name))
        self._known: dict[str, Floats] = {}  # a site's pages repeat their links

    def embed(self, words: Sequence[str]) -> Floats:
        known = self._known = self._known if len(self._known) < REMEMBERED_TEXTS else {}
        new = [text for text in dict.fromkeys(words) if text and text not in known]
        known |= zip(new, unit(_fitted(self._encoder.encode(new))), strict=True)
        nothing = np.zeros(DIMENSIONS, np.float32)
        return np.array([known.get(text, nothing) for text in words], np.float32).reshape(-1, DIMENSIONS)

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


def title_of(name: str) -> str:
    """Return what a model file calls the encoder. The built-in vectors get a new number when they are made anew."""
    return name or "focused-words-1"


def load_embedder(name: str = BUILT_IN, *, is_off: bool = False) -> Embedder:
    return NoEmbeddings(Basis.WORDS) if is_off else _load(name)


@cache
def _load(name: str) -> Embedder:
    if name in (BUILT_IN, KEYWORDS):
        return NoEmbeddings(Basis.KEYWORDS) if name else BuiltIn()
    try:
        config = json.loads((hub.fetch(name, ["config.json"]) / "config.json").read_bytes())
        return Sentences(name) if config.get("model_type") == "bert" else Model2Vec(name)
    except FocusedError:
        raise
    except Exception as error:  # the hub's client and the file readers each raise their own kinds
        raise FocusedError(f"Cannot load the model2vec model or BERT sentence encoder {name!r}: {error}") from None


def _fitted(vectors: Floats) -> Floats:
    """Cut or pad rows to DIMENSIONS."""
    return np.pad(vectors[:, :DIMENSIONS], ((0, 0), (0, max(0, DIMENSIONS - vectors.shape[1]))))
