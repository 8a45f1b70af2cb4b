"""A sentence encoder of the BERT family, run by NumPy from its published weights.

onnxruntime would need a second copy of the weights in its own format, and torch is ten times the size of all the rest.
"""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import numpy as np

from focused.base.arrays import Floats, unit

FILES = ("config.json", "tokenizer.json", "model.safetensors")
TOKENS = 128  # the length of text that these models were trained on
TOKENS_AT_ONCE = 1_024
_WORDS = "embeddings.word_embeddings.weight"


class Encoder:
    def __init__(self, folder: Path) -> None:
        from safetensors import safe_open
        from tokenizers import Tokenizer

        config = json.loads((folder / "config.json").read_bytes())
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self.width: int = config["hidden_size"]
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(TOKENS)
        self._file = cast(Any, safe_open(folder / "model.safetensors", "numpy"))
        self._words = self._file.get_slice(_WORDS)  # most of the file, of which a crawl needs a few rows
        names = set(self._file.keys()) - {_WORDS}
        self._weights = {name: self._file.get_tensor(name).astype(np.float32, copy=False) for name in names}

    def encode(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each text, of which only the first TOKENS tokens are read."""
        return self.encode_tokens([self.tokenizer.encode(text).ids for text in texts])

    def encode_tokens(self, tokens: Sequence[Sequence[int]]) -> Floats:
        vectors = np.zeros((len(tokens), self.width), np.float32)
        by_length = sorted(range(len(tokens)), key=lambda index: len(tokens[index]))
        for length, group in groupby(by_length, lambda index: len(tokens[index])):  # so that none needs padding
            alike, step = list(group), TOKENS_AT_ONCE // length
            for start in range(0, len(alike), step):
                batch = alike[start : start + step]
                vectors[batch] = self._forward([token for index in batch for token in tokens[index]], length)
        return unit(vectors)

    def _forward(self, tokens: list[int], length: int) -> Floats:
        rows = [self._words[token : token + 1] for token in tokens]
        states = np.array(rows, np.float32).reshape(-1, length, self.width)
        states += self._weights["embeddings.position_embeddings.weight"][:length]
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        states = self._normal(states.reshape(-1, self.width), "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            attended = self._dense(self._attend(states, layer, length), f"{layer}.attention.output.dense")
            states = self._normal(states + attended, f"{layer}.attention.output")
            inner = _gelu(self._dense(states, f"{layer}.intermediate.dense"))
            states = self._normal(states + self._dense(inner, f"{layer}.output.dense"), f"{layer}.output")
        return np.asarray(states.reshape(-1, length, self.width).mean(axis=1))

    def _attend(self, states: Floats, layer: str, length: int) -> Floats:
        size = self.width // self._heads
        query, key, value = (
            self._dense(states, f"{layer}.attention.self.{part}").reshape(-1, length, self._heads, size).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = (query * size**-0.5) @ key.swapaxes(2, 3)
        scores = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = (scores @ value) / scores.sum(axis=-1, keepdims=True)
        return np.asarray(mixed.swapaxes(1, 2).reshape(-1, self.width))

    def _dense(self, states: Floats, name: str) -> Floats:
        product = states @ self._weights[f"{name}.weight"].T
        product += self._weights[f"{name}.bias"]
        return np.asarray(product)

    def _normal(self, states: Floats, name: str) -> Floats:
        scaled = unit(states - states.mean(axis=1, keepdims=True)) * self.width**0.5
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
