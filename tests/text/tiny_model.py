"""The files of a very small sentence encoder."""

import json

import numpy as np
from safetensors.numpy import save
from tokenizers import Tokenizer, models, pre_tokenizers


def tiny_encoder():
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0, "Vögel": 1}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    shapes = {f"{name}_embeddings.weight": (128, 8) for name in ("word", "position", "token_type")}
    shapes |= {"LayerNorm.weight": 8, "LayerNorm.bias": 8}
    draw = np.random.default_rng(0)
    weights = {f"embeddings.{name}": draw.random(shape, "f") for name, shape in shapes.items()}
    config = {"model_type": "bert", "num_hidden_layers": 0, "num_attention_heads": 1, "hidden_size": 8}
    files = {"config.json": json.dumps(config).encode(), "tokenizer.json": tokenizer.to_str().encode()}
    return files | {"model.safetensors": save(weights)}
