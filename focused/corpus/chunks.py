"""Splitting a page's text at headings, then paragraphs, then sentences. Nothing is lost, and nothing repeated."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from focused.extraction.boilerplate import letters_of
from focused.text.tokens import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_PARAGRAPHS, _LINES = re.compile(r"\n\s*\n"), re.compile("\n")
_SENTENCES = re.compile(r"[.!?][\"')\]]*\s+|[。！？]")
_MARKDOWN = MarkdownIt("commonmark").enable("table")

LISTED_CHARACTERS = 2**22  # a list of a text's words takes ten times its memory

Span = tuple[int, int]


class Chunk(NamedTuple):
    text: str
    headings: list[str]  # that it stands under, from the highest


class _Block(NamedTuple):
    """A heading, or code or a table, by its lines."""

    first: int
    end: int
    text: str
    level: int = 0  # of a heading


def count_words(text: str) -> int:
    """In a script without spaces, each character counts as one."""
    if len(text) > LISTED_CHARACTERS:
        return sum(1 for _ in _WORD.finditer(text))
    return len(text.split()) if text.isascii() else len(_WORD.findall(text))


def chunks_of(text: str, markdown: str, most_words: int) -> list[Chunk]:
    """`markdown` tells where the headings, code and tables are. It is the text itself, or the same content."""
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    blocks = list(_blocks_in(markdown) if text == markdown else _aligned(_blocks_in(markdown), lines))
    whole = [(starts[block.first], starts[min(block.end, len(lines))]) for block in blocks if not block.level]
    sections = _sections(text, [block for block in blocks if block.level], starts)
    if count_words(text) <= most_words:
        sections = [((0, len(text)), sections[0][1])]
    splitter = _Splitter(text, whole, most_words)
    spans = ((span, headings) for section, headings in sections for span in splitter.packed(section))
    return [
        Chunk(part, headings) for (start, end), headings in spans if (part := text[start:end].lstrip("\n").rstrip())
    ]


def _blocks_in(markdown: str) -> Iterator[_Block]:
    tokens = _MARKDOWN.parse(markdown)
    for place, token in enumerate(tokens):
        if token.type in ("fence", "code_block") and token.map:
            yield _Block(token.map[0], token.map[1], token.content)
        elif token.type in ("heading_open", "table_open") and token.map:
            end = next(n for n in range(place + 1, len(tokens)) if tokens[n].level == token.level)
            parts = (child.content for inner in tokens[place:end] for child in inner.children or ())
            level = int(token.tag[1]) if token.type == "heading_open" else 0
            yield _Block(token.map[0], token.map[1], "".join(parts).strip(), level)


def _aligned(blocks: Iterator[_Block], lines: Sequence[str]) -> Iterator[_Block]:
    """Find the blocks among the lines of the plain text, in order, by their letters."""
    letters = list(map(letters_of, lines))
    joined, starts, cursor = "".join(letters), [0, *accumulate(map(len, letters))], 0
    edges = set(starts)
    for block in blocks:
        wanted = letters_of(block.text)
        place = joined.find(wanted, cursor) if wanted else -1
        while place >= 0 and not (place in edges and place + len(wanted) in edges):
            place = joined.find(wanted, place + 1)
        if place >= 0:
            cursor = place + len(wanted)
            first, end = bisect_left(starts, place + 1) - 1, bisect_left(starts, cursor)
            while not block.level and end < len(lines) and lines[end].strip() and not letters[end]:
                end += 1  # closing brackets
            yield block._replace(first=first, end=end)


def _sections(text: str, headings: Sequence[_Block], starts: Sequence[int]) -> list[tuple[Span, list[str]]]:
    """A heading with no text of its own stays with the next."""
    sections, above = [], list[_Block]()
    start = body = 0
    for heading in headings:
        if text[body : starts[heading.first]].strip():
            sections.append(((start, starts[heading.first]), [each.text for each in above]))
            start = starts[heading.first]
        above = [*(each for each in above if each.level < heading.level), heading]
        body = starts[heading.end]
    return [*sections, ((start, len(text)), [each.text for each in above])]


class _Splitter:
    def __init__(self, text: str, whole: Sequence[Span], most_words: int) -> None:
        """The spans in `whole` are in order, and are cut only if they do not fit."""
        self._text = text
        self._most = most_words
        self._whole = [span for span in whole if self._size(span) <= most_words]
        self._edges = [edge for span in whole for edge in span]

    def packed(self, section: Span) -> Iterator[Span]:
        start, size = section[0], 0
        for piece, words in self._pieces(section, [_PARAGRAPHS, _LINES, _SENTENCES, _WORD]):
            if size + words > self._most:
                yield start, piece[0]
                start, size = piece[0], 0
            size += words
        yield start, section[1]

    def _pieces(self, span: Span, breaks: Sequence[re.Pattern[str]]) -> Iterator[tuple[Span, int]]:
        """Yield the largest parts that fit, each with its number of words."""
        if (words := self._size(span)) <= self._most or not breaks:
            yield span, words
            return
        cuts = {found.end() for found in breaks[0].finditer(self._text, *span)}
        cuts.update(self._edges[bisect_left(self._edges, span[0]) : bisect_left(self._edges, span[1])])
        for part in pairwise(sorted({*span, *(cut for cut in cuts if not self._is_inside(cut))})):
            yield from self._pieces(part, breaks[1:])

    def _is_inside(self, cut: int) -> bool:
        place = bisect_left(self._whole, (cut, 0))
        return place > 0 and cut < self._whole[place - 1][1]

    def _size(self, span: Span) -> int:
        return count_words(self._text[span[0] : span[1]])
