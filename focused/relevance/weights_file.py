"""scorer.npz, which holds the scorer's weights and the names of their features. fitting/scorer.py makes it."""

from functools import cache
from pathlib import Path
from typing import IO

import numpy as np

from focused.base.files import shipped
from focused.relevance.context import CONTEXT_FEATURES
from focused.relevance.features import EXCLUSION_FEATURES, PAGE_FEATURES
from focused.relevance.weights import Background, Network, Recipe, Weights

FILE_NAME = "scorer.npz"
FEATURES = {"alone": PAGE_FEATURES, "context": CONTEXT_FEATURES, "exclusion": EXCLUSION_FEATURES}  # by kind of network


def save_weights(weights: Weights, path: Path) -> None:
    networks = {f"alone {recipe}": network for recipe, network in weights.alone.items()}
    networks |= {f"context {recipe}": network for recipe, network in weights.context.items()}
    networks["exclusion"] = weights.exclusion
    numbers = {f"{name} {part}": getattr(one, part) for name, one in networks.items() for part in Network._fields}
    for name, background in weights.backgrounds.items():
        numbers |= {f"mean {name}": background.mean, f"covariance {name}": background.covariance}
    arrays = {name: np.asarray(values, np.float32) for name, values in numbers.items()}
    arrays |= {f"features {kind}": np.array(names) for kind, names in FEATURES.items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load_weights(file: IO[bytes]) -> Weights:
    """Return the file's weights. A feature that is newer than the file counts for nothing, so a refit can crawl."""
    with np.load(file) as stored:

        def network(name: str) -> Network:
            kind = name.split()[0]
            fitted = Network(*(stored[f"{name} {part}"] for part in Network._fields))
            return fitted.over(stored[f"features {kind}"].tolist(), FEATURES[kind])

        return Weights(
            alone={recipe: network(f"alone {recipe}") for recipe in Recipe},
            context={recipe: network(f"context {recipe}") for recipe in Recipe},
            exclusion=network("exclusion"),
            backgrounds={
                recipe: Background(stored[f"mean {recipe}"], stored[f"covariance {recipe}"])
                for recipe in Recipe
                if recipe != Recipe.KEYWORDS
            },
        )


@cache
def shipped_weights() -> Weights:
    with shipped(FILE_NAME).open("rb") as file:
        return load_weights(file)
