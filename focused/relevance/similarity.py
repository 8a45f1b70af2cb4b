"""How near a page's vectors are to the topic's, on a scale that holds for any topic."""

from collections.abc import Callable
from functools import cache
from statistics import median

import numpy as np

from focused.base.arrays import Floats, unit
from focused.relevance.weights import Background, Recipe, Weights
from focused.text.encoders import Embeddings, Encoder, load_embeddings
from focused.text.tokens import stop_words
from focused.topic.senses import Senses
from focused.topic.topic import Topic
from focused.topic.wordnet_corpus import open_wordnet

SHOWN_TERMS = 24  # of WordNet's, in the widened topic that the encoder reads
FRAME_WEIGHT = 0.5  # of a frame word's vector, times the chance that it is part of the topic
MOST_SHORTENED = 8  # words; a longer topic is a description, which no page is expected to meet word for word
STAND_IN_PAGES, STAND_IN_DEFINITIONS = 200, 4

Embed = Callable[[str], Floats]


class WordSimilarity:
    """Measures a page's nearness to a topic by word vectors."""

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
            "passage_cosine": median(self.cosines(passages).tolist()),
            "vector_spread": self.spread,
            "vector_generality": self.usual,
        }


class EncoderSimilarity:
    """Measures a page's nearness to a topic by the sentence encoder."""

    def __init__(self, topic: Topic, embeddings: Embeddings, encoder: Encoder, weights: Weights) -> None:
        self._background = _background_of(embeddings, weights, is_encoder=True)
        self.encode, self.encode_start = encoder.encode, encoder.encode_start
        self.vector = _topic_vector(topic, encoder.encode)
        self._parts = np.array(list(map(encoder.encode, _without_each_word(topic))))
        exclusions = [encoder.encode(facet.shown.strip('"')) for facet in topic.exclusions]
        self._exclusions = np.array(exclusions).reshape(-1, encoder.width)
        self._alternatives = np.array([self.vector, *map(encoder.encode, topic.alternatives)])
        self._siblings = np.array([self.vector, *map(encoder.encode, topic.siblings.contrasts)])
        terms = sorted(topic.terms, key=lambda term: -topic.terms[term])
        sample = terms[: 40 * SHOWN_TERMS][:: min(len(terms), 40 * SHOWN_TERMS) // SHOWN_TERMS + 1]
        self._widened = encoder.encode(f"{topic.wanted}: {', '.join(sample)}") if sample else self.vector
        self._spread = self._background.spread(self.vector)

    def exclusion_leads(self, passage: Floats) -> Floats:
        """Return how much nearer the passage is to each of the topic's exclusions than to the topic."""
        return np.asarray(self._exclusions @ passage - self.vector @ passage)

    def centred(self, passage: Floats) -> Floats:
        return self._background.centred(passage)

    def features(self, passage: Floats, title: str) -> dict[str, float]:
        cosine, usual = float(passage @ self.vector), float(self._background.mean @ self.vector)
        centred = self.centred(passage)
        # A page that misses a part of the topic is nearer to the topic without that part.
        weakest_gain = cosine - float((self._parts @ passage).max()) if len(self._parts) else 0.0
        return {
            "encoded_cosine": cosine,
            "encoded_centred": float(centred @ self.vector),
            "encoded_z": (cosine - usual) / self._spread,
            "encoded_title": float(self.encode(title) @ self.vector) if title else cosine,
            "encoded_alternative": float((self._alternatives @ passage).max()) - cosine,
            "encoded_widened": float(centred @ self._widened),
            "encoded_sibling_lead": cosine - float((self._siblings @ passage).max()),
            "weakest_gain": weakest_gain,
            "encoded_spread": self._spread,
            "encoded_generality": usual,
        }


def _topic_vector(topic: Topic, embed: Embed) -> Floats:
    """Return the vector of the words wanted, with their sense if that is known, and a little of the frame's words."""
    vector = embed(topic.wanted)
    if topic.sense_in_words:
        vector = unit(vector + embed(f"{topic.wanted}: {topic.sense_in_words}"))
    for facet in topic.branches[0].subjects:
        if facet.weight < 1:
            vector = vector + FRAME_WEIGHT * facet.weight * embed(facet.shown)
    return unit(vector)


def _without_each_word(topic: Topic) -> list[str]:
    """Return the topic once without each of its words that is no stop word. One with alternatives has none."""
    words, small = topic.wanted.split(), stop_words(topic.language)
    places = [place for place, word in enumerate(words) if word.lower() not in small]
    if topic.alternatives or not 1 < len(places) <= MOST_SHORTENED:
        return []
    return [" ".join(words[:place] + words[place + 1 :]) for place in places]


def _background_of(embeddings: Embeddings, weights: Weights, *, is_encoder: bool) -> Background:
    if embeddings.is_shipped:
        background = weights.backgrounds[Recipe.of(embeddings) if is_encoder else Recipe.STATIC]
        if not is_encoder or (embeddings.encoder and embeddings.encoder.width == len(background.mean)):
            return background  # a mirror of the hub may have another model under the name
    return _background_from_wordnet(embeddings.name)


@cache
def _background_from_wordnet(name: str) -> Background:
    """Return a background for the user's own vectors, with runs of WordNet's definitions in place of pages."""
    embeddings = load_embeddings(name)
    embed = embeddings.encoder.encode if embeddings.encoder else Senses("en", embeddings.words).vector
    definitions = [synset.gloss() for synset in open_wordnet().noun_synsets()]
    starts = range(0, len(definitions), len(definitions) // STAND_IN_PAGES)
    return Background.of(np.array([embed(" ".join(definitions[n : n + STAND_IN_DEFINITIONS])) for n in starts]))
