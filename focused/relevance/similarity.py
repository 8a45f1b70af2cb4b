"""How near a page's vectors are to the topic's, on a scale that holds for any topic."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from focused.base.arrays import Floats, unit
from focused.relevance.weights import Background, Recipe, Weights
from focused.text.encoders import Embeddings, Encoder, load_embeddings
from focused.topic.senses import Senses
from focused.topic.topic import Topic
from focused.topic.wordnet_corpus import open_wordnet

SHOWN_TERMS = 24  # of WordNet's, in the widened topic that the encoder reads
STAND_IN_PAGES, STAND_IN_DEFINITIONS = 200, 4

Embed = Callable[[str], Floats]


class WordSimilarity:
    def __init__(self, topic: Topic, embeddings: Embeddings, weights: Weights) -> None:
        embed = Senses(topic.language, embeddings.words).vector
        self._background = _background_of(embeddings, weights, is_encoder=False)
        self.vector = _topic_vector(topic, embed)
        self.spread = self._background.spread(self.vector)
        self.usual = float(self._background.mean @ self.vector)

    def cosines(self, vectors: Floats) -> Floats:
        return np.asarray(self._background.centred(vectors) @ self.vector)

    def features(self, body: Floats, opening: Floats, title: Floats, passages: Floats) -> dict[str, float]:
        return {
            "body_cosine": float(self.cosines(body)),
            "body_z": (float(body @ self.vector) - self.usual) / self.spread,
            "opening_cosine": float(self.cosines(opening)),
            "title_cosine": float((title if title.any() else opening) @ self.vector),
            "passage_cosine": float(np.median(self.cosines(passages))),
            "vector_spread": self.spread,
            "vector_generality": self.usual,
        }


class EncoderSimilarity:
    def __init__(self, topic: Topic, embeddings: Embeddings, encoder: Encoder, weights: Weights) -> None:
        self._background = _background_of(embeddings, weights, is_encoder=True)
        self.vector = _topic_vector(topic, encoder.encode)
        self._alternatives = np.array([self.vector, *map(encoder.encode, topic.alternatives)])
        self._siblings = np.array([self.vector, *map(encoder.encode, topic.siblings.contrasts)])
        terms = sorted(topic.terms, key=lambda term: -topic.terms[term])
        sample = terms[: 40 * SHOWN_TERMS][:: min(len(terms), 40 * SHOWN_TERMS) // SHOWN_TERMS + 1]
        self._widened = encoder.encode(f"{topic.wanted}: {', '.join(sample)}") if sample else self.vector
        self._spread = self._background.spread(self.vector)

    def centred(self, passage: Floats) -> Floats:
        return self._background.centred(passage)

    def features(self, passage: Floats, title: Floats) -> dict[str, float]:
        cosine, usual = float(passage @ self.vector), float(self._background.mean @ self.vector)
        centred = self.centred(passage)
        return {
            "encoded_cosine": cosine,
            "encoded_centred": float(centred @ self.vector),
            "encoded_z": (cosine - usual) / self._spread,
            "encoded_title": float(title @ self.vector) if title.any() else cosine,
            "encoded_alternative": float((self._alternatives @ passage).max()) - cosine,
            "encoded_widened": float(centred @ self._widened),
            "encoded_sibling_lead": cosine - float((self._siblings @ passage).max()),
            "encoded_spread": self._spread,
            "encoded_generality": usual,
        }


def _topic_vector(topic: Topic, embed: Embed) -> Floats:
    vector = embed(topic.wanted)
    return unit(vector + embed(f"{topic.wanted}: {topic.sense_in_words}")) if topic.sense_in_words else vector


def _background_of(embeddings: Embeddings, weights: Weights, *, is_encoder: bool) -> Background:
    if embeddings.is_shipped:
        background = weights.backgrounds[Recipe.of(embeddings) if is_encoder else Recipe.STATIC]
        if not is_encoder or (embeddings.encoder and embeddings.encoder.width == len(background.mean)):
            return background  # a mirror of the hub may have another model under the name
    return _background_from_wordnet(embeddings.name)


@cache
def _background_from_wordnet(name: str) -> Background:
    """For the user's own vectors, runs of definitions stand in for pages."""
    embeddings = load_embeddings(name)
    embed = embeddings.encoder.encode if embeddings.encoder else Senses("en", embeddings.words).vector
    lines = open_wordnet().open("data.noun").read().split("\n")
    definitions: Sequence[str] = [line.partition("| ")[2] for line in lines if line[:1].isdigit()]
    starts = range(0, len(definitions), len(definitions) // STAND_IN_PAGES)
    return Background.of(np.array([embed(" ".join(definitions[n : n + STAND_IN_DEFINITIONS])) for n in starts]))
