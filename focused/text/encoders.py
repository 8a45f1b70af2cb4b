"""Text as vectors: the built-in word vectors, model2vec models, and sentence encoders on ONNX Runtime or NumPy."""

import json
import os
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from focused.base.arrays import Floats, sum_runs, unit
from focused.base.errors import FocusedError, need_extra
from focused.base.files import shipped
from focused.text import model_hub
from focused.text.model_hub import ModelSource
from focused.text.tokens import without_accents

DIMENSIONS = 256
_UNKNOWN = "[UNK]"
# The vocabulary lacks these, and their halves mislead.
_NEWER_NAMES = frozenset(
    "javascript typescript coffeescript github wordpress powerpoint powershell stackoverflow".split()
)
_NUMBERS = (np.column_stack(np.divmod(np.arange(256), 16)) - 7.5).astype(np.float32)  # the two that a byte holds

_WORDS = "embeddings.word_embeddings.weight"

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TOKENS = 128  # the length of text that these models were trained on
REMEMBERED_TEXTS = 5_000  # a site's pages repeat their links
HAS_RUNTIME = find_spec("onnxruntime") is not None  # it has no wheel for Intel Macs

_FILES = ("config.json", "tokenizer.json")
_ONNX_FILES = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx") if HAS_RUNTIME else ()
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


class Bert:
    """BERT's forward pass in NumPy, for a model that is not run on ONNX Runtime."""

    def __init__(self, folder: Path) -> None:
        from safetensors import safe_open

        config = json.loads((folder / "config.json").read_bytes())
        if config["model_type"] != "bert":
            raise ValueError(f"a model of the type {config['model_type']} needs an ONNX file")
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._width: int = config["hidden_size"]
        self._file = cast(Any, safe_open(folder / "model.safetensors", "numpy"))
        self._words = self._file.get_slice(_WORDS)  # most of the file, of which a crawl needs a few rows
        names = set(self._file.keys()) - {_WORDS}
        self._weights = {name: self._file.get_tensor(name).astype(np.float32, copy=False) for name in names}

    def __call__(self, tokens: Sequence[int]) -> Floats:
        """Return the last layer's state for each token of one text."""
        states = np.concatenate([self._words[token : token + 1] for token in tokens]).astype(np.float32)
        states += self._weights["embeddings.position_embeddings.weight"][: len(tokens)]
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        states = self._normal(states, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            attended = self._dense(self._attend(states, layer), f"{layer}.attention.output.dense")
            states = self._normal(states + attended, f"{layer}.attention.output")
            inner = _gelu(self._dense(states, f"{layer}.intermediate.dense"))
            states = self._normal(states + self._dense(inner, f"{layer}.output.dense"), f"{layer}.output")
        return states

    def _attend(self, states: Floats, layer: str) -> Floats:
        size = self._width // self._heads
        query, key, value = (
            self._dense(states, f"{layer}.attention.self.{part}").reshape(-1, self._heads, size).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = (query * size**-0.5) @ key.swapaxes(1, 2)
        scores = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = (scores @ value) / scores.sum(axis=-1, keepdims=True)
        return np.asarray(mixed.swapaxes(0, 1).reshape(-1, self._width))

    def _dense(self, states: Floats, name: str) -> Floats:
        product = states @ self._weights[f"{name}.weight"].T
        product += self._weights[f"{name}.bias"]
        return np.asarray(product)

    def _normal(self, states: Floats, name: str) -> Floats:
        scaled = unit(states - states.mean(axis=1, keepdims=True)) * self._width**0.5
        return np.asarray(scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"])


def _gelu(values: Floats) -> Floats:
    gate = values * values
    gate *= 0.0356774
    gate += 0.7978846
    gate *= values
    np.tanh(gate, out=gate)
    gate += 1
    gate *= values
    gate *= 0.5
    return gate


def source_of(name: str) -> ModelSource:
    if name == ENGLISH and HAS_RUNTIME:
        return _ENGLISH_ONNX
    if name == MULTILINGUAL:
        return _MULTILINGUAL
    if name == ENGLISH:
        return ModelSource(name, _FILES, ["model.safetensors"])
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
        graph = next((folder / file for file in _ONNX_FILES if (folder / file).exists()), None)
        self._states = _onnx_model(graph) if graph else Bert(folder)
        self.encode = lru_cache(REMEMBERED_TEXTS)(self._encode)

    def _encode(self, text: str) -> Floats:
        """Return a unit vector for the first TOKENS tokens, or zeros for an empty text."""
        tokens = self.tokenizer.encode(text.encode(errors="replace").decode()).ids if text else []
        return self.encode_tokens(tokens) if tokens else np.zeros(self.width, np.float32)

    def encode_tokens(self, tokens: Sequence[int]) -> Floats:
        states = self._states(tokens)
        return unit(states[0] if self._takes_first else states.mean(axis=0))


def _onnx_model(path: Path) -> Callable[[Sequence[int]], Floats]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports to its makers; it reads this when it is imported
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # there is a process on every core
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [given.name for given in session.get_inputs()]

    def states(tokens: Sequence[int]) -> Floats:
        ids = np.array([tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(session.run(None, {name: inputs[name] for name in names})[0][0])

    return states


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
