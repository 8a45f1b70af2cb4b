"""Text as vectors: the built-in word vectors, model2vec models, and sentence encoders on ONNX Runtime."""

import json
import os
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from focused.base.arrays import Floats, sum_runs, unit
from focused.base.errors import FocusedError, need_extra
from focused.base.files import shipped
from focused.text import model_hub
from focused.text.bert import Bert
from focused.text.model_hub import ModelSource
from focused.text.tokens import without_accents

DIMENSIONS = 256
_UNKNOWN = "[UNK]"
# The vocabulary lacks these, and their halves mislead.
_NEWER_NAMES = frozenset(
    "javascript typescript coffeescript github wordpress powerpoint powershell stackoverflow".split()
)
_NUMBERS = (np.column_stack(np.divmod(np.arange(256), 16)) - 7.5).astype(np.float32)  # the two that a byte holds

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TOKENS = 128  # the length of text that these models were trained on
REMEMBERED_TEXTS = 5_000  # a site's pages repeat their links

_FILES = ("config.json", "tokenizer.json")
_ONNX_FILES = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx")
_POOLING = "1_Pooling/config.json"
# The same model in 8-bit numbers, which is a quarter of the size. The scorer's weights were fitted to this revision.
_ENGLISH_ONNX = ModelSource(
    "Xenova/all-MiniLM-L6-v2", _FILES, ["onnx/model_quantized.onnx"], (), "751bff37182d3f1213fa05d7196b954e230abad9"
)
_MULTILINGUAL = ModelSource(MULTILINGUAL, _FILES, ["model.safetensors"], (), "e8f8c211226b894fcb81acc59f3b34ba3efd5f42")

STATIC = "static"
KEYWORDS = "keywords"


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
    """Write word vectors at four bits a number, which loses nothing that shows in a verdict."""
    scales = np.abs(vectors).max(axis=1, keepdims=True) / 7.5 + 1e-9
    levels = (np.clip(np.floor(vectors / scales), -8, 7) + 8).astype(np.uint8)
    words = np.frombuffer("\n".join(vocabulary).encode(), np.uint8)
    np.savez(path, words=words, scales=scales.astype(np.float32), levels=levels[:, ::2] * 16 + levels[:, 1::2])


class WordVectors:
    """The word vectors that ship with the package, at four bits a number."""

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
        return word.lower() in _NEWER_NAMES or len(self._split(word.lower())) == 1


def source_of(name: str) -> ModelSource:
    if name == ENGLISH:
        return _ENGLISH_ONNX
    if name == MULTILINGUAL:
        return _MULTILINGUAL
    return ModelSource(name, _FILES, [*_ONNX_FILES, "model.safetensors"], [_POOLING])


class Encoder:
    """A sentence encoder. It takes one text at a time: with 8-bit numbers, a batch would change the vector."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(TOKENS)
        self.width: int = json.loads((folder / "config.json").read_bytes())["hidden_size"]
        pooling = json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
        self._takes_first = bool(pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls")
        self._states = _runner(folder)
        self.encode = lru_cache(REMEMBERED_TEXTS)(self._encode)

    def _encode(self, text: str) -> Floats:
        """Return a unit vector for the first TOKENS tokens, or zeros for an empty text."""
        tokens = self._tokenised(text).ids if text else []
        return self.encode_tokens(tokens) if tokens else np.zeros(self.width, np.float32)

    def encode_start(self, text: str, tokens: int) -> Floats:
        """Return a unit vector for so many of the first tokens, two of which mark the ends."""
        offsets = self._tokenised(text).offsets
        return self.encode(text if len(offsets) <= tokens else text[: offsets[tokens - 2][1]])

    def _tokenised(self, text: str) -> Any:
        return self.tokenizer.encode(text.encode(errors="replace").decode())

    def encode_tokens(self, tokens: Sequence[int]) -> Floats:
        states = self._states(tokens)
        return unit(states[0] if self._takes_first else states.mean(axis=0))


def _runner(folder: Path) -> Callable[[Sequence[int]], Floats]:
    """Return a function from one text's tokens to the last layer's state for each."""
    if path := next((folder / file for file in _ONNX_FILES if (folder / file).exists()), None):
        session = _session(path)
        inputs = partial(_token_inputs, [given.name for given in session.get_inputs()])
        return lambda tokens: np.asarray(session.run(None, inputs(tokens))[0][0])
    model = Bert(folder)
    session = _session(model.graph())
    return lambda tokens: np.asarray(session.run(None, model.inputs(tokens))[0][0])


def _token_inputs(names: Sequence[str], tokens: Sequence[int]) -> dict[str, Any]:
    ids = np.array([tokens], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return {name: inputs[name] for name in names}


def _session(graph: Path | bytes) -> Any:
    if not find_spec("onnxruntime"):
        raise FocusedError("A sentence encoder needs onnxruntime, which on an Intel Mac needs Python 3.13 or earlier.")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports to its makers; it reads this when it is imported
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # there is a process on every core
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class EncoderKind(StrEnum):
    """What a link's words are compared with the topic by."""

    WORDS = "words"
    SENTENCES = "sentences"
    KEYWORDS = "keywords"


class Embedder(Protocol):
    """The interface of all that gives vectors for words and short phrases."""

    encoder_kind: EncoderKind

    def embed(self, words: Sequence[str]) -> Floats:
        """Return one row of DIMENSIONS numbers for each word or phrase. A longer row marks a more telling word."""

    def knows(self, word: str) -> bool:
        """Whether `word` is one entry of the vocabulary, and so a word in its own right."""


class BuiltIn(WordVectors):
    """The `Embedder` of the shipped word vectors."""

    encoder_kind = EncoderKind.WORDS


class Model2Vec:
    """The `Embedder` of a model2vec model."""

    encoder_kind = EncoderKind.WORDS

    def __init__(self, folder: Path) -> None:
        need_extra("model2vec", "model2vec", "FOCUSED_EMBEDDINGS")
        from model2vec import StaticModel

        self._model = StaticModel.from_pretrained(str(folder), normalize=False)

    def embed(self, words: Sequence[str]) -> Floats:
        return fitted(np.asarray(self._model.encode(list(words)), np.float32))

    def knows(self, word: str) -> bool:
        return len(self._model.tokenize([word])[0]) == 1


class Sentences:
    """The `Embedder` of a sentence encoder."""

    encoder_kind = EncoderKind.SENTENCES

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def embed(self, words: Sequence[str]) -> Floats:
        return unit(fitted(np.array(list(map(self._encoder.encode, words))).reshape(-1, self._encoder.width)))

    def knows(self, word: str) -> bool:
        return False


class NoEmbeddings:
    """An `Embedder` of zero vectors. With the kind WORDS no keywords stand in, which shows what embeddings earn."""

    def __init__(self, encoder_kind: EncoderKind) -> None:
        self.encoder_kind = encoder_kind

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
        return self.words.encoder_kind == EncoderKind.WORDS and self.name != KEYWORDS

    @property
    def is_shipped(self) -> bool:
        """Whether the scorer was fitted to them."""
        return self.name in (ENGLISH, MULTILINGUAL, STATIC, KEYWORDS)


def load_embeddings(name: str = STATIC, *, is_off: bool = False) -> Embeddings:
    return Embeddings(KEYWORDS, NoEmbeddings(EncoderKind.WORDS)) if is_off else _load(name)


@cache
def _load(name: str) -> Embeddings:
    if name in (STATIC, KEYWORDS):
        return Embeddings(name, BuiltIn() if name == STATIC else NoEmbeddings(EncoderKind.KEYWORDS))
    try:
        return model_hub.load(source_of(name), partial(_read, name))
    except FocusedError:
        raise
    except Exception as error:  # the file readers each raise their own kinds
        raise FocusedError(f"Cannot load the model2vec model or sentence encoder {name!r}: {error}.") from None


def _read(name: str, folder: Path) -> Embeddings:
    if "num_hidden_layers" not in json.loads((folder / "config.json").read_bytes()):
        return Embeddings(name, Model2Vec(folder))
    encoder = Encoder(folder)
    return Embeddings(name, _load(STATIC).words if name == ENGLISH else Sentences(encoder), encoder)


def fitted(vectors: Floats) -> Floats:
    """Cut or pad a vector, or each row, to DIMENSIONS."""
    return np.concatenate([vectors, np.zeros((*vectors.shape[:-1], DIMENSIONS), vectors.dtype)], -1)[..., :DIMENSIONS]
