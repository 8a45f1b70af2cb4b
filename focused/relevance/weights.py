"""The scorer's weights: a recipe for each kind of encoder, and backgrounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from focused.base.arrays import Floats, unit
from focused.text.encoders import Embeddings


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
        return np.asarray(unit(vectors - self.mean) * vectors.any(axis=-1, keepdims=True))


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

    def over(self, names: Sequence[str], wanted: Sequence[str]) -> Self:
        """Return this network of the features `names` as one of those `wanted`. New ones count for nothing."""
        placing = np.array([[name == own for own in names] for name in wanted], np.float32)
        return self._replace(linear=placing @ self.linear, hidden=placing @ self.hidden)


@dataclass(frozen=True, kw_only=True, slots=True)
class Weights:
    """All the scorer's fitted networks and backgrounds."""

    alone: Mapping[str, Network]  # by recipe, over PAGE_FEATURES
    context: Mapping[str, Network]  # by recipe, over CONTEXT_FEATURES: what they add to the log-odds
    exclusion: Network  # over EXCLUSION_FEATURES: whether an exclusion that a page mentions applies to it
    backgrounds: Mapping[str, Background]  # by the recipe whose own vectors they are
