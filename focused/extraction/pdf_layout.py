"""From the lines that a PDF draws to paragraphs of whole words, without running headers and footers."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high, median_low
from typing import NamedTuple

from focused.extraction.passages import size_of

# Set by reading manuals that Texinfo and DocBook made.
EDGE_LINES = 3  # at a page's top and at its foot, among which a header or a footer stands
LEAST_REPEATS = 3  # pages with the same header, unless the file has fewer
RUNNING_SHARE = 0.3  # of the pages have a repeated line at the height of a header; odd and even pages may differ
MARGIN_GAP = 1.3  # times the usual distance between lines, which a header keeps from the body
PARAGRAPH_GAP = 1.15  # times the usual distance between lines
OTHER_SIZE = 1.15  # times the size of a font
FULL_LINE = 0.75  # of the usual length; such a line ends because the column does
LAST_LINE = 0.85  # likewise; a shorter line that ends a sentence also ends its paragraph
LEAST_WIDTH = 25  # letters; narrower columns are lists or tables
LETTERS = 0.7  # of a line of prose, at least

_PAGE_NUMBER = re.compile(r"\d+|^[ivxlc]+\b|\b[ivxlc]+$")
_NUMBERED = re.compile(r"^(?:\d+|[ivxlc]+)(?: |$)| \d+$")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HYPHENATED = re.compile(r"([^\W\d_][\w-]{0,60})[-‐\xad]$")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*$")
_ITEM = re.compile(r"[•◦▪‣●■\uf0b7]|(?:[-–*]|\(?\d{1,2}[.)]|\([a-z]\)|\[\d+\])\s")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_CONJUNCTIONS = frozenset(("and", "or", "und", "oder"))  # as in "pre- and post-war"


class Line(NamedTuple):
    """One line of text on a PDF page, with its position."""

    text: str
    x: float
    y: float  # which grows towards the top of the page
    size: float  # of its font


def text_of_pages(pages: Sequence[Sequence[Line]]) -> str:
    """Return the text of a file's pages, whose lines are in the order of reading."""
    pages = _without_running_lines(pages)
    lines = [line for page in pages for line in page]
    if not lines:
        return ""
    layout, words = _Layout(pages), Counter(_WORD.findall(" ".join(line.text for line in lines).lower()))
    pieces = []
    for line, following in pairwise(lines):
        separator = layout.separator(line, following)
        pieces.append(_continued(line.text, following.text, words) if separator == " " else line.text + separator)
    return "".join([*pieces, lines[-1].text]).replace("\xad", "")


def _without_running_lines(pages: Sequence[Sequence[Line]]) -> list[list[Line]]:
    """Leave out the lines that stand alike at the edges of several pages, but for their numbers."""
    edges = list(map(_edge_lines, pages))
    sizes = [line.size for page in pages for line in page]
    largest = OTHER_SIZE * median_high(sizes or [0])  # larger lines are the titles of chapters or slides
    counts = Counter(key for lines in edges for key in {_key(line) for line in lines if line.size <= largest})
    least = max(2, min(LEAST_REPEATS, len(pages) - 1))  # the first page often has none
    repeats = _repeats_by_height(counts, least)

    def is_running(line: Line) -> bool:
        """A short chapter's header repeats too seldom, but has a page's number and stands where the others do."""
        if line.size > largest or repeats[round(line.y)] < RUNNING_SHARE * len(pages):
            return False
        return counts[_key(line)] >= least or _NUMBERED.search(line.text) is not None

    kept = []
    for page, lines in zip(pages, edges, strict=True):
        unwanted = set(filter(is_running, lines))
        kept.append([line for line in page if line not in unwanted])
    return kept if any(kept) else list(map(list, pages))


def _repeats_by_height(counts: Counter[tuple[str, int]], least: int) -> Counter[int]:
    """Return for each height the number of lines there that stand alike on at least `least` pages."""
    repeats: Counter[int] = Counter()
    for (_, height), count in counts.items():
        if count >= least:
            repeats[height] += count
    return repeats


def _edge_lines(page: Sequence[Line]) -> list[Line]:
    """Return the outermost lines that a gap sets apart from the rest, and that are not like the rows of a table."""
    ordered = sorted(page, key=lambda line: line.y)
    shapes = Counter(_key(line)[0] for line in page)
    distances = [upper.y - lower.y for lower, upper in pairwise(ordered)]
    usual = median_low(distances) if len(distances) > EDGE_LINES else 0
    found = list(page) if len(page) == 1 else []
    for inwards in (ordered, ordered[::-1]):
        for place, (outer, inner) in enumerate(pairwise(inwards[: EDGE_LINES + 1]), 1):
            if abs(outer.y - inner.y) > MARGIN_GAP * max(outer.size, min(usual, 2 * outer.size)):
                found += inwards[:place]
    return [line for line in found if shapes[_key(line)[0]] <= 2]


def _key(line: Line) -> tuple[str, int]:
    return _PAGE_NUMBER.sub("0", line.text), round(line.y)


class _Layout:
    """What is usual for a file's lines, by which the ends of its paragraphs show."""

    def __init__(self, pages: Sequence[Sequence[Line]]) -> None:
        lengths = sorted(size_of(line.text) for page in pages for line in page if _is_prose(line.text))
        self._width = max(LEAST_WIDTH, lengths[len(lengths) * 3 // 4] if lengths else 0)
        pairs = (pair for page in pages for pair in pairwise(page) if self._fill(pair[0]) >= FULL_LINE)
        gaps = sorted(first.y - second.y for first, second in pairs if first.y > second.y)
        self._leading = gaps[len(gaps) // 4] if gaps else float("inf")

    def separator(self, line: Line, following: Line) -> str:
        """Return a space if a paragraph goes on, one line break within a list or a listing, and else two."""
        if max(line.size, following.size) > OTHER_SIZE * min(line.size, following.size):
            return "\n\n"
        fill, ends_sentence = self._fill(line), _SENTENCE_END.search(line.text[-8:]) is not None
        is_apart = line.y - following.y > PARAGRAPH_GAP * self._leading
        is_mid_sentence = fill >= LAST_LINE and line.text[-1:].isalpha() and not _ITEM.match(line.text)
        if _ITEM.match(following.text) and (is_apart or not is_mid_sentence):  # a dash or a number may be the text's
            return "\n\n" if is_apart else "\n"
        if following.text[:1].islower() and _HYPHENATED.search(line.text[-64:]):
            return " "
        is_indented = following.x > line.x + line.size / 2 and not _ITEM.match(line.text)
        if is_apart or (ends_sentence and (is_indented or 0 < fill < LAST_LINE)):
            return "\n\n"
        return " " if fill >= FULL_LINE else "\n"

    def _fill(self, line: Line) -> float:
        """Return the share of the column's width that a line of prose takes, or 0 for any other line."""
        return size_of(line.text) / self._width if _is_prose(line.text) else 0


def _is_prose(text: str) -> bool:
    return sum(map(str.isalpha, text)) >= LETTERS * (len(text) - text.count(" ")) and "    " not in text


def _continued(text: str, following: str, words: Counter[str]) -> str:
    """Return a line with the ending that joins it to the next: a space, its hyphen, or neither."""
    broken, rest = _HYPHENATED.search(text[-64:]), _WORD.match(following)
    if broken is None:
        return text if _UNSPACED.match(text[-1:] + following[:1]) else f"{text} "
    if rest is None:
        return text
    if rest[0] in _CONJUNCTIONS and not words[f"{broken[1]}{rest[0]}".lower()]:
        return f"{text} "
    return text if _is_compound(broken[1], rest[0], words) else text[:-1]


def _is_compound(start: str, rest: str, words: Counter[str]) -> bool:
    """Whether the hyphen between two lines belongs to the word, by how the file spells it elsewhere."""
    if rest[0].isupper() and not start.isupper():
        return True
    start, rest = start.lower(), rest.lower()
    if words[f"{start}-{rest}"] or words[start + rest]:
        return words[f"{start}-{rest}"] > words[start + rest]
    return "-" in start + rest
