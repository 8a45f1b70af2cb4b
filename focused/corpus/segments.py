"""A line's words and sentences, in any script."""

import re
from collections.abc import Iterator

from semantic_text_splitter import TextSplitter

from focused.text.tokens import UNSPACED, is_unspaced

LISTED_CHARACTERS = 2**22  # a list of a text's words takes ten times its memory
WINDOW = 2_000  # characters that the splitter gets at once, since its time grows with their square
RUN_PART = 12  # characters at most between two cuts in a script without spaces, which few of its words have

_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_SPACED = re.compile(r"\S+")
_SENTENCES = TextSplitter((1, WINDOW))  # the least capacity makes it end a chunk at each sentence
_CLOSING = re.compile(r"""[*_)\]"'\\]*\s+""")


def count_words(text: str) -> int:
    """In a script without spaces, each character counts as one."""
    if len(text) > LISTED_CHARACTERS:
        return sum(1 for _ in _WORD.finditer(text))
    return len(_WORD.findall(text) if is_unspaced(text) else text.split())


def sentence_starts(line: str) -> Iterator[int]:
    """Yield where each sentence but the first begins, by Unicode's rules. Marks such as `**` stay with their own."""
    for place in _starts(_SENTENCES, line):
        if line[place - 1].isspace() or not line[place - 1].isascii():
            yield place
        elif closing := _CLOSING.match(line, place):
            yield closing.end()


def word_starts(sentence: str, most_words: int) -> Iterator[int]:
    """Yield where it can be cut between words. In a script without spaces, a dictionary says where those end."""
    size = min(most_words, RUN_PART)
    for run in _SPACED.finditer(sentence):
        yield run.start()
        if count_words(run[0]) > size:
            splitter = TextSplitter.from_callback(count_words, size)
            yield from (run.start() + place for place in _starts(splitter, run[0]))


def _starts(splitter: TextSplitter, text: str) -> Iterator[int]:
    """Yield where each of the splitter's chunks but the first begins."""
    start = 0
    while start < len(text):
        window = text[start : start + WINDOW].encode(errors="replace").decode()  # it refuses a lone surrogate
        places = [start + place for place, _ in splitter.chunk_indices(window)[1:]]
        yield from places
        start = places[-1] if places and start + WINDOW < len(text) else start + WINDOW
