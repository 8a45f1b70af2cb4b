"""A text as lines, each with its section and with how much a cut before it would harm."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from itertools import accumulate, pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from focused.corpus.segments import count_words
from focused.extraction.boilerplate import letters_of
from focused.extraction.landmarks import Landmark
from focused.output.markdown import LINK_TARGET

LABEL_WORDS = 12  # a paragraph of at most so many, with no full stop, titles what follows it
SLACK = 2_000  # letters by which a line of the plain text may be further on than its Markdown suggests

_INLINE = MarkdownIt("commonmark")
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
_EMPHASIS_TAG = re.compile(r"(?<![\\`])</?(?:em|strong|del)>")
_QUOTE = re.compile(r"(?: {0,3}> ?)?")
_BULLET = re.compile(r"(?: {0,3}(?:[-*+]|\d{1,9}[.)])(?: {1,4}(?=\S)|[ \t]|$))?")
_ENDS_IN_COLON = re.compile(r"[:：][\s*_]*$")
_ENDS_SENTENCE = re.compile(r"""[.!?。！？।؟…][\s*_)\]"'”’»\\]*(?:\[\d+\\?\])*$""")


class Cost(IntEnum):
    """The harm of a cut at each kind of place. Only the order and the rough sizes matter."""

    HEADING = -60  # a gain, less one for each level, so that a section is a chunk unless it is too short
    FIXED = -40  # one of a few in a long section that depend on the text alone
    TERM = 1
    PARAGRAPH = 10
    ITEM = 30
    CONTINUATION = 50  # of an item or a definition, or a paragraph that begins in lower case
    LINE = 70
    SENTENCE = 100
    SHORT_CHUNK = 200  # for each
    AFTER_LABEL = 250
    IN_BLOCK = 300  # between the rows of a table, or at a blank line in code
    IN_CODE = 340
    CLAUSE = 400
    IN_STATEMENT = 480  # before a line of code that is indented, or closes a bracket
    WORD = 500
    AFTER_LEAD_IN = 1_000
    AFTER_TERM = 2_000  # or after a heading
    IN_MARKUP = 5_000  # within a link or a span of code, or next to a fence


class Role(Enum):
    PROSE = auto()
    HEADING = auto()
    TERM = auto()
    CODE = auto()
    ROW = auto()


class Section(NamedTuple):
    headings: tuple[str, ...] = ()  # from the highest
    line: int = 0  # of the last of them, since two sections may have the same


class Margin(NamedTuple):
    """What a list item or a quotation puts before one of its lines."""

    first_line: int  # of the item or quotation
    end: int  # its column
    is_quote: bool


@dataclass(slots=True)
class Line:
    text: str
    role: Role = Role.PROSE
    before: int = Cost.LINE  # the cost of a cut
    after: int = Cost.HEADING  # what a cut after it costs at least
    section: Section = Section()  # noqa: RUF009
    anchor: str = ""  # the nearest
    margins: tuple[Margin, ...] = ()
    opening: tuple[str, ...] = ()  # the fence or the table's header, for a chunk that begins here
    closing: str = ""  # the fence, for a chunk that ends before this line

    @property
    def indent(self) -> int:
        return self.margins[-1].end if self.margins else 0

    @property
    def body(self) -> str:
        """Its text without the margins."""
        return self.text[self.indent :]


@dataclass(slots=True)
class _Block:
    """A heading, a paragraph, a table or code."""

    first: int
    end: int
    role: Role
    content: str = ""  # the Markdown of a heading, or what is visible of a paragraph's
    level: int = 0  # of a heading
    anchor: str = ""


class MarkdownPage(NamedTuple):
    """A page as Markdown, and what its markup says besides."""

    text: str
    landmarks: Sequence[Landmark] = ()


def markdown_lines(markdown: str, landmarks: Sequence[Landmark]) -> list[Line]:
    lines = list(map(Line, markdown.split("\n")))
    blocks = _blocks_in(lines, _BLOCKS.parse(markdown.replace("\r", " ")))
    for line in lines:
        if not line.body.strip():  # a chunk does not begin with a quotation's blank line
            line.before = Cost.IN_MARKUP
    _find_landmarks(blocks, landmarks)
    _set_sections(lines, blocks)
    _set_costs(lines, blocks)
    return lines


def plain_lines(text: str, markdown: Sequence[Line]) -> list[Line]:
    """Return the lines of a plain text with what is known of the same lines of its Markdown."""
    lines = list(map(Line, text.split("\n")))
    headers: dict[tuple[str, ...], tuple[str, ...]] = {}
    found = _aligned([letters_of(line.text) for line in lines], list(map(_letters_in, markdown)))
    for number, (first, end) in found.items():
        known = markdown[number]
        for place in range(first, end):
            lines[place] = Line(lines[place].text, known.role, Cost.WORD, Cost.HEADING, known.section, known.anchor)
        lines[first].before, lines[end - 1].after = known.before, known.after
        if known.closing and not markdown[number - 1].closing:
            lines[first].before = markdown[number - 1].before  # that of the fence, which plain text lacks
        if known.role == Role.ROW and known.opening:
            lines[first].opening = headers.get(known.opening, ())
        elif known.role == Role.ROW:
            header = tuple(line.text for line in lines[first:end] if line.text.strip())
            headers[tuple(line.body for line in markdown[number : number + 2])] = header
    placed = {place for first, end in found.values() for place in range(first, end)}
    for place, (previous, line) in enumerate(pairwise(lines), start=1):
        if place not in placed:
            line.section, line.anchor = previous.section, previous.anchor
            if not letters_of(line.text):  # such as a closing bracket, or the line under a heading
                line.role, line.before, line.after = previous.role, Cost.WORD, previous.after
    return lines


def _visible(markdown: str) -> str:
    """Return it without the targets of links, and the tags that stand for emphasis where `*` cannot."""
    return _EMPHASIS_TAG.sub("", LINK_TARGET.sub("]", markdown))


def _letters_in(line: Line) -> str:
    if line.role != Role.CODE:
        return letters_of(_visible(line.body))
    return "" if line.body.startswith("```") else letters_of(line.body)


def _aligned(plain: Sequence[str], markdown: Sequence[str]) -> dict[int, tuple[int, int]]:
    """Take the letters of each line. Return for the lines of Markdown the ranges of plain lines that have the same."""
    joined, starts = "".join(plain), [0, *accumulate(map(len, plain))]
    edges, found = set(starts), {}
    cursor, slack = 0, SLACK + max(len(joined) - sum(map(len, markdown)), 0)
    missed = 0
    for number, wanted in enumerate(markdown):
        if not wanted:
            continue
        limit = cursor + missed + len(wanted) + slack
        place = joined.find(wanted, cursor, limit)
        while place >= 0 and not (place in edges and place + len(wanted) in edges):
            place = joined.find(wanted, starts[bisect_right(starts, place)], limit)
        if place < 0:
            missed += len(wanted)
        else:
            cursor, missed = place + len(wanted), 0
            found[number] = (bisect_right(starts, place) - 1, bisect_left(starts, cursor))
    return found


def _blocks_in(lines: list[Line], tokens: Sequence[Token]) -> list[_Block]:
    """Return the blocks, and give the lines their margins, fences and headers."""
    blocks = []
    for place, token in enumerate(tokens):
        first, end = token.map or (0, 0)
        if token.type in ("list_item_open", "blockquote_open"):
            _add_margins(lines[first:end], first, is_quote=token.type == "blockquote_open")
        elif token.type == "heading_open" and not any(margin.is_quote for margin in lines[first].margins):
            blocks.append(_Block(first, end, Role.HEADING, tokens[place + 1].content, int(token.tag[1])))
        elif token.type in ("heading_open", "paragraph_open"):
            blocks.append(_Block(first, end, Role.PROSE, _visible(tokens[place + 1].content)))
        elif token.type in ("fence", "code_block"):
            blocks.append(_Block(first, end, Role.CODE))
            _mark_code(lines[first:end], token)
        elif token.type == "table_open":
            blocks.append(_Block(first, end, Role.ROW))
            _mark_table(lines[first:end])
    return blocks


def _add_margins(lines: Sequence[Line], first_line: int, *, is_quote: bool) -> None:
    opening = (_QUOTE if is_quote else _BULLET).match(lines[0].body)
    width = opening.end() if opening else 0
    later = _QUOTE if is_quote else re.compile(f" {{0,{width}}}")
    for line in lines:
        found = opening if line is lines[0] else later.match(line.body)
        line.margins += (Margin(first_line, line.indent + (found.end() if found else 0), is_quote),)


def _mark_code(lines: Sequence[Line], token: Token) -> None:
    for previous, line in pairwise(lines):
        line.before = Cost.IN_CODE if previous.body.strip() else Cost.IN_BLOCK
        if line.body[:1] in " \t)]}":
            line.before = Cost.IN_STATEMENT
        if token.type == "fence":
            line.opening, line.closing = (lines[0].body,), token.markup
    if token.type == "fence" and len(lines) > 1:
        lines[0].after = lines[-1].before = Cost.IN_MARKUP


def _mark_table(lines: Sequence[Line]) -> None:
    lines[0].after = lines[1].after = Cost.IN_MARKUP
    for line in lines[2:]:
        line.before, line.opening = Cost.IN_BLOCK, (lines[0].body, lines[1].body)
    if len(lines) == 2:
        lines[1].after = Cost.HEADING


def _find_landmarks(blocks: Sequence[_Block], landmarks: Sequence[Landmark]) -> None:
    """Give the blocks their anchors, and mark the terms. Both are in the same order."""
    places = defaultdict(list)
    for place, block in enumerate(blocks if landmarks else ()):
        places[letters_of(_visible(block.content)), block.role == Role.HEADING].append(place)
    cursor = 0
    for landmark in landmarks:
        alike = places[landmark.letters, landmark.is_heading]
        if landmark.letters and (number := bisect_left(alike, cursor)) < len(alike):
            block, cursor = blocks[alike[number]], alike[number] + 1
            block.anchor = landmark.anchor
            if landmark.is_term:
                block.role = Role.TERM


def _set_sections(lines: Sequence[Line], blocks: Sequence[_Block]) -> None:
    """A paragraph's anchor stands only where no heading has one, since it is less likely to last."""
    above: list[tuple[int, str]] = []
    section, anchor, is_named = Section(), "", False
    for block, end in zip(blocks, [*(block.first for block in blocks[1:]), len(lines)], strict=False):
        if block.role == Role.HEADING:
            above = [*(each for each in above if each[0] < block.level), (block.level, _as_text(block.content))]
            section, is_named = Section(tuple(text for _, text in above if text), block.first), bool(block.anchor)
        if block.anchor and not (block.role == Role.PROSE and is_named):
            anchor = block.anchor
        for line in lines[block.first : end]:
            line.section, line.anchor = section, anchor
        for line in lines[block.first : block.end]:
            line.role = block.role


def _as_text(markdown: str) -> str:
    parts = (part for part in _INLINE.parseInline(markdown)[0].children or () if part.type != "html_inline")
    return "".join(" " if part.type.endswith("break") else part.content for part in parts).strip()


def _set_costs(lines: Sequence[Line], blocks: Sequence[_Block]) -> None:
    is_in_definition = False
    for previous, block in pairwise(blocks):
        if previous.role in (Role.HEADING, Role.TERM):
            is_in_definition = previous.role == Role.TERM
        first = block.first
        while first > previous.end and not lines[first - 1].body.strip() and _opens_item(lines, first - 1):
            first -= 1  # a bullet that has a line to itself
            lines[first].after = Cost.IN_MARKUP
        cost = _cost_before(block, lines, first, is_in_definition=is_in_definition)
        lines[first].before = lines[block.first].before = cost
        lines[previous.end - 1].after = _cost_after(previous, block, is_sibling=_are_siblings(lines, previous, first))
    for block in blocks:
        if block.role in (Role.HEADING, Role.TERM):
            for line in lines[block.first + 1 : block.end]:
                line.before = Cost.AFTER_TERM
        elif block.role == Role.PROSE:
            _join_sentences(lines[block.first : block.end])


def _join_sentences(paragraph: Sequence[Line]) -> None:
    """A cut between two lines of one sentence is a cut between words."""
    for previous, line in pairwise(paragraph):
        if _ENDS_IN_COLON.search(previous.text[-20:]):
            line.before = Cost.AFTER_LEAD_IN
        elif not _ENDS_SENTENCE.search(previous.text.rstrip()[-20:]):
            line.before = Cost.WORD if line.body[:1].islower() else Cost.AFTER_LABEL


def _opens_item(lines: Sequence[Line], number: int) -> bool:
    return any(margin.first_line == number and not margin.is_quote for margin in lines[number].margins)


def _are_siblings(lines: Sequence[Line], previous: _Block, number: int) -> bool:
    """Whether the block is the last of a list item, so that the line is no part of what it may introduce."""
    margins = lines[previous.first].margins
    return bool(margins) and margins[-1].first_line not in [margin.first_line for margin in lines[number].margins]


def _cost_before(block: _Block, lines: Sequence[Line], first: int, *, is_in_definition: bool) -> int:
    if block.role == Role.HEADING:
        return Cost.HEADING + block.level
    if block.role == Role.TERM and not _ENDS_IN_COLON.search(block.content[-20:]):  # "Returns:" is part of an entry
        return Cost.TERM if block.anchor else Cost.PARAGRAPH
    if _opens_item(lines, first):
        return Cost.ITEM if len(lines[first].margins) == 1 and not is_in_definition else Cost.CONTINUATION
    if is_in_definition or lines[first].margins or block.role != Role.PROSE or block.content[:1].islower():
        return Cost.CONTINUATION
    return Cost.PARAGRAPH


def _cost_after(block: _Block, following: _Block, *, is_sibling: bool) -> int:
    """Return what a cut after the block costs at least, which is much if it introduces what follows."""
    if block.role in (Role.HEADING, Role.TERM):
        return Cost.AFTER_TERM
    ending = block.content[-20:]
    if block.role != Role.PROSE or following.role == Role.HEADING or is_sibling:
        return Cost.HEADING
    if _ENDS_IN_COLON.search(ending):
        return Cost.AFTER_LEAD_IN
    if _ENDS_SENTENCE.search(ending):
        return Cost.HEADING
    if following.role == Role.CODE:
        return Cost.AFTER_LEAD_IN
    return Cost.AFTER_LABEL if count_words(block.content) <= LABEL_WORDS else Cost.HEADING
