"""Which words of an English sentence name its topic, and which only frame it: "I am looking for", "for a class"."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from focused.base.arrays import Floats, unit
from focused.base.files import shipped
from focused.representation.embeddings import load_embeddings

FILE_NAME = "framing.npz"
DIMENSIONS = 96  # the leading ones of a word's vector
DOUBT = 1.0  # log-odds; losing a word of the topic is worse than keeping one of the frame


def word_features(words: Sequence[str]) -> Floats:
    """Return for each word its vector, its neighbours', the means of those before and after it, and its form."""
    vectors = load_embeddings().words.embed([word.replace("'", " ") for word in words])
    forms = [[word == ",", word[0].isupper() and place > 0, not word.isalpha()] for place, word in enumerate(words)]
    own = np.column_stack([unit(vectors[:, :DIMENSIONS]), np.tanh(np.linalg.norm(vectors, axis=1)), forms])
    padded, places = np.pad(own, ((2, 2), (0, 0))), np.arange(len(words))[:, None]
    before, after = np.cumsum(own, axis=0) - own, np.cumsum(own[::-1], axis=0)[::-1] - own
    around = [padded[1:-3], padded[3:-1], padded[:-4], padded[4:], unit(before), unit(after)]
    return np.hstack([own, *around, 1 / (1 + places), 1 / (1 + places[::-1])]).astype(np.float32)


def topic_span(words: Sequence[str]) -> slice:
    """Return the run of words that names the topic. It is empty if the sentence names none."""
    if not words:
        return slice(0)
    hidden, hidden_bias, output, output_bias = _weights()
    log_odds = np.maximum(word_features(words) @ hidden + hidden_bias, 0) @ output + output_bias + DOUBT
    sums = np.append(0, np.cumsum(np.clip(log_odds, -6, 6)))
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return slice(int(np.argmin(sums[: end + 1])), end)


@cache
def _weights() -> list[Floats]:
    """Those of a network with one hidden layer, by scripts/fit_framing.py."""
    with shipped(FILE_NAME).open("rb") as file, np.load(file) as stored:
        return [stored[name].astype(np.float32) for name in ("hidden", "hidden_bias", "output", "output_bias")]
