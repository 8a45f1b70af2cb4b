"""Tells the words of an English sentence that name its topic from those that frame it, such as "I am looking for"."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from focused.base.arrays import Floats, unit
from focused.base.files import shipped
from focused.text.encoders import load_embeddings

FILE_NAME = "framing.npz"
DIMENSIONS = 96  # the leading ones of a word's vector
DOUBT = 1.0  # log-odds; losing a word of the topic is worse than keeping one of the frame

AUXILIARIES = frozenset("do does did is are was were can could will would should has have".split())
PRONOUN = re.compile(r"(?:[Ii]|[Ww]e|[Yy]ou)'[a-z]+|[Ww]e|[Yy]our?|[Mm][ey]|[Oo]ur")

_AUXILIARY = "|".join(sorted(AUXILIARIES))
_PAGES = (
    "pages|articles|documents|docs|documentation|texts|material|information|info|resources|content|sources|papers"
    "|posts|websites|sites|guides?|tutorials?|stories|discussions|details|facts|news|anything|everything|something"
    "|stuff|background|reading|introduction|overview"
)
_ABOUT = "on|that|which|where|related|explaining|describing|covering|discussing|dealing|introducing"
_ASKING = "find|get|show|give|collect|gather|crawl|fetch|download|list|search for|look for"
_DETERMINERS = "an?|the|all|any|some|good|best|recent|useful|reliable|detailed|introductory|in-depth|web"
# Most signs count only at the start of a clause: "World War I", "SQL where clause" and "huge pages on Linux" have none.
_SIGN_OF_SENTENCE = re.compile(
    rf"""(?:^|[,.:;!]\ )(?:
        i\ |(?:how|why|what|please|want|need|looking\ for|interested\ in|thanks)\b
        |(?:where|when|which|who)\ (?:\S+\ ){{0,2}}(?:{_AUXILIARY}|to)\b
        |(?:is|are)\ there\b|(?:explain|describe)\ (?:the|how|why|what)\b|(?:learn|read|all)\ about\b
        |(?:(?:{_ASKING})\ )?(?:(?:{_DETERMINERS})\ )*(?:{_PAGES})\ (?:{_ABOUT})\b
        |(?:(?:{_DETERMINERS})\ )*(?:guide\ to|introduction\ to|overview\ of)\b
    )
    |\b(?:{_PAGES})\ (?:about|regarding|concerning)\b
    |\bi\ (?:{_AUXILIARY}|am|want|need)\b
    |\?""",
    re.IGNORECASE | re.VERBOSE,
)


def is_sentence(text: str) -> bool:
    """Whether the text has a frame: a personal pronoun, a question word, or words that ask for pages."""
    has_pronoun = any(PRONOUN.fullmatch(word) for word in re.findall(r"[\w'-]+", text))
    if has_pronoun and not text.istitle():  # "My Little Pony" is a name
        return True
    return bool(_SIGN_OF_SENTENCE.search(text))


class Network(NamedTuple):
    """The weights of a network with one hidden layer, fitted by fitting/framing.py."""

    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def topic_odds(self, words: Sequence[str]) -> Floats:
        activations = np.maximum(word_features(words) @ self.hidden + self.hidden_bias, 0)
        log_odds = activations @ self.output + self.output_bias + DOUBT
        return np.asarray(np.exp(np.clip(log_odds, -20, 20)))


def topic_odds(words: Sequence[str]) -> Floats:
    """Return for each word the odds that it belongs to the topic, and not to the frame."""
    if not words:
        return np.zeros(0, np.float32)
    return _shipped_network().topic_odds(words)


def word_features(words: Sequence[str]) -> Floats:
    """Return for each word its vector, its neighbours', the means of those before and after it, and its form."""
    vectors = load_embeddings().words.embed([word.replace("'", " ") for word in words])
    forms = [[word == ",", word[0].isupper() and place > 0, not word.isalpha()] for place, word in enumerate(words)]
    own = np.column_stack([unit(vectors[:, :DIMENSIONS]), np.tanh(np.linalg.norm(vectors, axis=1)), forms])
    padded, places = np.pad(own, ((2, 2), (0, 0))), np.arange(len(words))[:, None]
    before, after = np.cumsum(own, axis=0) - own, np.cumsum(own[::-1], axis=0)[::-1] - own
    around = [padded[1:-3], padded[3:-1], padded[:-4], padded[4:], unit(before), unit(after)]
    return np.hstack([own, *around, 1 / (1 + places), 1 / (1 + places[::-1])]).astype(np.float32)


@cache
def _shipped_network() -> Network:
    with shipped(FILE_NAME).open("rb") as file, np.load(file) as stored:
        return Network(*(stored[name].astype(np.float32) for name in Network._fields))
