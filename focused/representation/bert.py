"""A BERT model run by NumPy, for encoders that are published without an ONNX file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from focused.base.arrays import Floats, unit

_WORDS = "embeddings.word_embeddings.weight"


class Bert:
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
