"""Sentence encoders: a text as one vector, by ONNX Runtime where the model has a file for it."""

import json
import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from focused.base.arrays import Floats, unit
from focused.representation.bert import Bert
from focused.representation.hub import Source

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TOKENS = 128  # the length of text that these models were trained on
REMEMBERED_TEXTS = 5_000  # a site's pages repeat their links
HAS_RUNTIME = find_spec("onnxruntime") is not None  # it has no wheel for Intel Macs

_FILES = ("config.json", "tokenizer.json")
_ONNX_FILES = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx") if HAS_RUNTIME else ()
_POOLING = "1_Pooling/config.json"
# The same model in 8-bit numbers, which is a quarter of the size. The scorer's weights were fitted to this revision.
_ENGLISH_ONNX = Source(
    "Xenova/all-MiniLM-L6-v2", _FILES, ["onnx/model_quantized.onnx"], (), "751bff37182d3f1213fa05d7196b954e230abad9"
)


def source_of(name: str) -> Source:
    if name == ENGLISH and HAS_RUNTIME:
        return _ENGLISH_ONNX
    if name in (ENGLISH, MULTILINGUAL):
        return Source(name, _FILES, ["model.safetensors"])
    return Source(name, _FILES, [*_ONNX_FILES, "model.safetensors"], [_POOLING])


class Encoder:
    """Encodes one text at a time: with 8-bit numbers, the others in a batch would change its vector."""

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
