"""Static word vectors behind one small interface."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Protocol

import numpy as np

from focused.base.arrays import Floats, sum_runs
from focused.base.errors import FocusedError, need_extra

DIMENSIONS = 256


class Embedder(Protocol):
    def embed(self, words: Sequence[str]) -> Floats:
        """Return one row of DIMENSIONS numbers for each word or phrase. A longer row marks a more telling word."""

    def knows(self, word: str) -> bool:
        """Whether `word` is one entry of the vocabulary, and so a word in its own right."""

    def understands(self, language: str) -> bool:
        """Whether nearness of vectors is nearness of meaning in this language."""


class WordLlama:
    """The vectors in the `wordllama` wheel. Importing that package would add a root log handler, so read its files."""

    def __init__(self) -> None:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        spec = find_spec("wordllama")
        if spec is None or spec.origin is None:
            raise FocusedError("The word vectors are missing: pip install wordllama")
        folder = Path(spec.origin).parent
        tokenizer = Tokenizer.from_file(str(folder / "tokenizers/l2_supercat_tokenizer_config.json"))
        self._tokenizer = tokenizer.model
        self._whole = {piece[1:]: token for piece, token in tokenizer.get_vocab().items() if piece[0] == "\u2581"}
        self._vectors = load_file(folder / "weights/l2_supercat_256.safetensors")["embedding.weight"].astype(np.float32)
        self._tokens = lru_cache(maxsize=50_000)(self._tokenize)  # definitions repeat their words
        self._pieces = lru_cache(maxsize=50_000)(self._split)

    def embed(self, words: Sequence[str]) -> Floats:
        tokens = [
            self._tokenize(phrase) if phrase.isalpha() else [t for word in phrase.split() for t in self._tokens(word)]
            for phrase in words
        ]
        lengths = np.fromiter(map(len, tokens), np.intp, len(tokens))
        return sum_runs(self._vectors, np.fromiter(chain.from_iterable(tokens), np.intp), lengths)

    def _tokenize(self, word: str) -> list[int]:
        """Prefer a spelling that is one token: pieces of a word mean less than the word."""
        for spelling in (word.lower(), word, word.title()):
            if (token := self._whole.get(spelling)) is not None:
                return [token]
        return self._pieces(word.lower())

    def _split(self, word: str) -> list[int]:
        return [token.id for token in self._tokenizer.tokenize(f"\u2581{word}")]

    def knows(self, word: str) -> bool:
        return word in self._whole

    def understands(self, language: str) -> bool:
        return language == "en"  # any two German or Russian texts are about as near as two on one subject


class Model2Vec:
    """A model2vec model, by hub name or folder, cut or padded to DIMENSIONS."""

    def __init__(self, name: str) -> None:
        need_extra("model2vec", "model2vec", "FOCUSED_EMBEDDINGS")
        from model2vec import StaticModel

        try:
            self._model = StaticModel.from_pretrained(name, normalize=False)
        except Exception as error:  # the hub client and the file readers each raise their own kinds
            raise FocusedError(f"Cannot load the model2vec model {name!r}: {error}") from None

    def embed(self, words: Sequence[str]) -> Floats:
        vectors = np.asarray(self._model.encode(list(words)), np.float32)[:, :DIMENSIONS]
        return np.pad(vectors, ((0, 0), (0, DIMENSIONS - vectors.shape[1])))

    def knows(self, word: str) -> bool:
        return len(self._model.tokenize([word])[0]) == 1

    def understands(self, language: str) -> bool:
        return True  # the user chose it


class NoEmbeddings:
    """Zero vectors, for measuring what embeddings earn."""

    def embed(self, words: Sequence[str]) -> Floats:
        return np.zeros((len(words), DIMENSIONS), np.float32)

    def knows(self, word: str) -> bool:
        return False

    def understands(self, language: str) -> bool:
        return True  # or keywords would stand in for it


def load_embedder(name: str = "", *, is_off: bool = False) -> Embedder:
    return NoEmbeddings() if is_off else _load(name)


@cache
def _load(name: str) -> Embedder:
    return Model2Vec(name) if name else WordLlama()
