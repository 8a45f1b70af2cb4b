"""A BERT model as an ONNX graph in 8-bit numbers, built from its safetensors file in a tenth of a second."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from focused.base.arrays import Floats
from focused.text import onnx_format

_INPUT = "embeddings"
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_OPSETS = {"": 17, _RUNTIME: 1}  # 17 is the oldest with LayerNormalization
_LARGEST_WEIGHT = 63  # with 127, the sums overflow on a processor without VNNI
_EPSILON = 1e-12


class Bert:
    """A BERT model's file. The embeddings are most of it and a crawl needs few, so they stay outside the graph."""

    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        if self.config["model_type"] != "bert":
            raise ValueError(f"a model of the type {self.config['model_type']} needs an ONNX file")
        self._file = cast(Any, safe_open(folder / "model.safetensors", "numpy"))
        self._words = self._file.get_slice("embeddings.word_embeddings.weight")
        self._positions = self.weights("embeddings.position_embeddings.weight")
        self._positions += self.weights("embeddings.token_type_embeddings.weight")[0]

    def weights(self, name: str) -> Floats:
        return np.asarray(self._file.get_tensor(name), np.float32)

    def graph(self) -> bytes:
        """Return the ONNX model, whose output is the last layer's state for each token."""
        return _GraphBuilder(self).build()

    def inputs(self, tokens: Sequence[int]) -> dict[str, Floats]:
        """Return the graph's inputs for one text."""
        words = np.concatenate([self._words[token : token + 1] for token in tokens])
        return {_INPUT: np.array([words + self._positions[: len(tokens)]], np.float32)}


class _GraphBuilder:
    """Collects nodes and constants. Each private method adds some, and returns the name of their output."""

    def __init__(self, model: Bert) -> None:
        self._model = model
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def build(self) -> bytes:
        states = self._normalised(_INPUT, "embeddings")
        for number in range(self._model.config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{number}")
        return onnx_format.model(self._nodes, self._constants, (_INPUT, states), _OPSETS)

    def _layer(self, states: str, name: str) -> str:
        parts = [self._dense(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = self._model.config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
        states = self._residual(states, attended, f"{name}.attention.output")
        inner = self._node("Gelu", self._dense(states, f"{name}.intermediate.dense"), domain=_RUNTIME)
        return self._residual(states, inner, f"{name}.output")

    def _residual(self, states: str, update: str, name: str) -> str:
        return self._normalised(self._node("Add", states, self._dense(update, f"{name}.dense")), name)

    def _normalised(self, states: str, name: str) -> str:
        scale, bias = (self._constant(self._model.weights(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))
        return self._node("LayerNormalization", states, scale, bias, epsilon=_EPSILON)

    def _dense(self, states: str, name: str) -> str:
        """Each token is scaled by itself. With one scale for a text, a few large values would blur all the others."""
        matrix = self._model.weights(f"{name}.weight").T
        scales = np.abs(matrix).max(axis=0) / _LARGEST_WEIGHT + _EPSILON
        levels = self._constant(np.rint(matrix / scales).astype(np.int8))
        largest = self._node("ReduceMax", self._node("Abs", states), axes=[2])
        scaled = self._node("Div", states, largest)
        product = self._node("DynamicQuantizeMatMul", scaled, levels, self._constant(scales), domain=_RUNTIME)
        bias = self._constant(self._model.weights(f"{name}.bias"))
        return self._node("Add", self._node("Mul", product, largest), bias)

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(onnx_format.tensor(name, values))
        return name

    def _node(self, operator: str, *inputs: str, domain: str = "", **attributes: onnx_format.Attribute) -> str:
        name = f"node{len(self._nodes)}"
        self._nodes.append(onnx_format.node(operator, domain, inputs, name, attributes))
        return name
