"""The scorer's weights, fitted by scripts/fit_scorer.py: a recipe for each kind of encoder, and backgrounds."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from focused.base.arrays import Floats, unit
from focused.base.files import shipped
from focused.text.encoders import Embeddings

FILE_NAME = "scorer.npz"


class Recipe(StrEnum):
    """The kind of embeddings that a set of weights was fitted for."""

    SENTENCE = "sentence"  # an encoder, and word vectors
    MULTILINGUAL = "multilingual"  # an encoder alone
    STATIC = "static"
    KEYWORDS = "keywords"

    @classmethod
    def given(cls, *, vectors: bool, encoder: bool) -> "Recipe":
        if encoder:
            return cls.SENTENCE if vectors else cls.MULTILINGUAL
        return cls.STATIC if vectors else cls.KEYWORDS

    @classmethod
    def of(cls, embeddings: Embeddings) -> "Recipe":
        return cls.given(vectors=embeddings.has_word_vectors, encoder=embeddings.encoder is not None)


@dataclass(frozen=True, slots=True, eq=False)  # hashed by identity, so that a cache can take it as a key
class Background:
    """The mean and covariance of the vectors of pages at large. They give the scale of nearness to a topic."""

    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        return cls(vectors.mean(axis=0), np.cov(vectors.T).astype(np.float32))

    def spread(self, topic: Floats) -> float:
        """Return the standard deviation of their cosines to a vector."""
        return float(np.sqrt(max(float(topic @ self.covariance @ topic), 1e-4)))

    def centred(self, vectors: Floats) -> Floats:
        return np.asarray(unit(vectors - self.mean) * np.any(vectors, axis=-1, keepdims=True))


class Network(NamedTuple):
    """A logistic regression, with one small hidden layer beside it for the features that depend on one another."""

    linear: Floats  # by feature
    bias: Floats
    hidden: Floats  # by feature and unit
    hidden_bias: Floats
    output: Floats  # by unit

    def log_odds(self, features: Floats) -> Floats:
        """Return the log-odds for one row of features, or for each."""
        hidden = np.tanh(features @ self.hidden + self.hidden_bias)
        return np.asarray(features @ self.linear + self.bias + hidden @ self.output)


@dataclass(frozen=True, kw_only=True, slots=True)
class Weights:
    """All the scorer's fitted networks and backgrounds."""

    alone: Mapping[str, Network]  # by recipe, over PAGE_FEATURES
    context: Mapping[str, Network]  # by recipe, over CONTEXT_FEATURES: what they add to the log-odds
    exclusion: Network  # over EXCLUSION_FEATURES: whether an exclusion that a page mentions applies to it
    backgrounds: Mapping[str, Background]  # by the recipe whose own vectors they are

    def arrays(self) -> dict[str, Floats]:
        """Return all the numbers, by the names that they have in the file."""
        networks = {f"alone {recipe}": network for recipe, network in self.alone.items()}
        networks |= {f"context {recipe}": network for recipe, network in self.context.items()}
        networks["exclusion"] = self.exclusion
        arrays = {f"{name} {part}": getattr(one, part) for name, one in networks.items() for part in Network._fields}
        for name, background in self.backgrounds.items():
            arrays |= {f"mean {name}": background.mean, f"covariance {name}": background.covariance}
        return arrays


@cache
def shipped_weights() -> Weights:
    with shipped(FILE_NAME).open("rb") as file, np.load(file) as stored:

        def network(name: str) -> Network:
            return Network(*(stored[f"{name} {part}"] for part in Network._fields))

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
