"""What scripts/fit_scorer.py has fitted: one recipe for each kind of encoder, and what unrelated pages look like."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Self

import numpy as np

from focused.base.arrays import Floats, unit
from focused.base.files import shipped
from focused.text.encoders import Embeddings

FILE_NAME = "scorer.npz"


class Recipe(StrEnum):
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


@dataclass(frozen=True, slots=True)
class Background:
    """The vectors of pages at large. How near is near depends on the topic, and this gives the scale."""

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


@dataclass(frozen=True, kw_only=True, slots=True)
class Weights:
    """Each row of weights ends in its intercept."""

    alone: Mapping[str, Floats]  # by recipe, over SIGNALS
    context: Mapping[str, Floats]  # by recipe, over the context's features: what they add to the log-odds
    exclusion: Floats  # over EXCLUSION_FEATURES: whether an exclusion that a page mentions applies to it
    backgrounds: Mapping[str, Background]  # by the recipe whose own vectors they are

    def arrays(self) -> dict[str, Floats]:
        arrays = {f"alone {name}": row for name, row in self.alone.items()}
        arrays |= {f"context {name}": row for name, row in self.context.items()}
        for name, background in self.backgrounds.items():
            arrays |= {f"mean {name}": background.mean, f"covariance {name}": background.covariance}
        return arrays | {"exclusion": self.exclusion}


@cache
def shipped_weights() -> Weights:
    with shipped(FILE_NAME).open("rb") as file, np.load(file) as stored:
        return Weights(
            alone={recipe: stored[f"alone {recipe}"] for recipe in Recipe},
            context={recipe: stored[f"context {recipe}"] for recipe in Recipe},
            exclusion=stored["exclusion"],
            backgrounds={
                recipe: Background(stored[f"mean {recipe}"], stored[f"covariance {recipe}"])
                for recipe in Recipe
                if recipe != Recipe.KEYWORDS
            },
        )
