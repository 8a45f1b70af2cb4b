"""The tokeniser: text and URLs as words, their stems, and stop words."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from urllib.parse import unquote

import Stemmer

# Marks are not \w, though they are part of a word in the Indic scripts.
_WORD = re.compile(r"[\w\u0900-\u0dff]+(?:\+\+|#(?!\w))?")
_SHARP = re.compile(r"#(?<=[^\s#]#)(?!\w)")  # as in C#, and not as in a heading or a URL
_WIDE_PUNCTUATION = re.compile(r"[^\x00-\x7f](?<![\w\u0900-\u0dff])")
_SUBSCRIPT = re.compile("[₀-₉]")  # a topic has CO2 where a page has CO₂
_BLANK_PUNCTUATION = bytes(byte if byte > 127 or _WORD.match(chr(byte)) else 32 for byte in range(256))
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_RUN = re.compile(f"([{UNSPACED}]+)")
_JOINTS = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\W\d])(?=\d)")
_PAGE_EXTENSION = re.compile(r"\.(?:s?html?|xhtml|php|aspx?|jsp)\b")

STOP_WORDS = frozenset(
    "a about after all also an and any are as at be been before being between both but by can"
    " could did do does each for from had has have"
    " he her his how i if in into is it its may more most must no not of on one only or other our out"
    " over s she should so some such than that the their them then there these they this those through to under up us"
    " was we were what when where which while who will with would you your www".split()
)


@cache
def stop_words(language: str) -> frozenset[str]:
    """Return the words of a language that say nothing of a subject. English has a shorter list of its own."""
    if language == "en":
        return STOP_WORDS
    from stopwordsiso import stopwords

    return frozenset({"www", *stopwords(language)})


def without_accents(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()


def words_of(text: str) -> list[str]:
    """Split `text` into whole words. `c++`, `c#` and `café` each stay one."""
    if not text.isascii():
        text = _WIDE_PUNCTUATION.sub(" ", unicodedata.normalize("NFC", text))
        text = _SUBSCRIPT.sub(lambda digit: str(unicodedata.digit(digit[0])), text)
    if "++" in text or _SHARP.search(text):
        return _WORD.findall(text)
    return text.encode().translate(_BLANK_PUNCTUATION).decode().split()  # the same, four times as fast


def url_words(url: str) -> list[str]:
    """Split any part of a URL on its punctuation. `parts_of` goes on to split camel case."""
    return words_of(_PAGE_EXTENSION.sub("", unquote(url)).replace("_", " "))


def parts_of(word: str) -> list[str]:
    """Split an identifier at its joints, and a run of a script without spaces into overlapping pairs."""
    if word.isalpha() and word.isascii() and (word.islower() or word.istitle()):
        return [word]
    parts = []
    for index, run in enumerate(_UNSPACED_RUN.split(word)):
        if index % 2:
            parts += [run[start : start + 2] for start in range(max(1, len(run) - 1))]
        else:
            parts += [part for part in _JOINTS.split(run) if part]
    return parts or [word]


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _UNSPACED_RUN.search(word) is not None


def stemmer(language: str) -> Callable[[str], str]:
    """Return a function from a word to its lower-case stem. A language with no Snowball stemmer keeps words whole."""
    try:
        stem = Stemmer.Stemmer(language, 0).stemWord
    except KeyError:
        return str.casefold
    return lambda word: str(stem(word.casefold()))
