"""Splitting a page into chunks that each make sense alone, at the places where the cuts harm least."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple
from zlib import crc32

from focused.corpus.outline import Cost, Line, MarkdownPage, Role, Section, markdown_lines, plain_lines
from focused.corpus.segments import count_words, sentence_starts, word_starts
from focused.output.markdown import LINK_TARGET

SHORT = 30  # words; a chunk with fewer says too little, unless that is a third of the limit
# A long section has a cut about every so many chunks that its text alone chooses, and not the distance from the top.
# So an edit moves only the cuts near it.
FIXED_CUT_CHUNKS = 2

# Each also matches an escape, to pass over it.
_LINK = re.compile(r"\\.|\[(?:\\.|[^\\\[\]`]|`[^`]*+`){1,500}+" + LINK_TARGET.pattern)
_CODE_SPAN = re.compile(r"\\.|(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`)")
_ABBREVIATION = re.compile(r"(?<!\w)(?:[A-Z][a-z]{0,2}|(?:\w\.)+\w|vs|cf|\d+)\.\s+$")
_ENDS_CLAUSE = re.compile(r"[,;，、；]\s*$")
_ENDS_THAI = re.compile(r"[\u0e00-\u0e7f]\s+$")  # where a space is the full stop
_OPENS_BLOCK = re.compile(r"(?:[-+*]|#+)\s|>|~~~|(?:\d+(?=[.)]\s))")


class Chunk(NamedTuple):
    text: str
    headings: list[str]  # that it stands under, from the highest
    anchor: str = ""  # the nearest that the page has


class _Piece(NamedTuple):
    """A line, or a part of one. A chunk is a run of pieces."""

    line: int
    start: int
    words: int
    cost: int  # of a cut before it
    opening: tuple[str, ...]  # the lines to put before it after such a cut
    closing: str  # the line to put at the end of the chunk before
    ticks: str = ""  # of the span of code in which it begins


def chunks_of(markdown: MarkdownPage, most_words: int, plain_text: str | None = None) -> list[Chunk]:
    """Split the Markdown, or else the plain text of the same content.

    A chunk that begins within code or a table repeats the fence or the header. Nothing else is repeated or lost.
    """
    lines = markdown_lines(markdown.text, markdown.landmarks)
    if plain_text is not None:
        lines = plain_lines(plain_text, lines)
    pieces = list(_pieces_of(lines, most_words, is_markdown=plain_text is None))
    if not pieces:
        return []
    _fix_cuts(lines, pieces, FIXED_CUT_CHUNKS * most_words)
    least_words = min(SHORT, most_words // 3)
    chunks = []
    for first, end in pairwise(_cuts(lines, pieces, least_words, most_words)):
        following = pieces[end] if end < len(pieces) else _Piece(len(lines), 0, 0, 0, (), "")
        text = _text_of(lines, pieces[first], following, is_markdown=plain_text is None)
        chunks.append(Chunk(text, *_place_of(lines, pieces[first:end], least_words)))
    return chunks


def _pieces_of(lines: Sequence[Line], most_words: int, *, is_markdown: bool) -> Iterator[_Piece]:
    least_cost: int = Cost.HEADING
    for number, line in enumerate(lines):
        if not (words := count_words(line.text)):
            continue
        opening = line.opening
        repeated = _count_repeated(line, (*opening, line.closing))
        if line.role == Role.ROW and (2 * repeated > most_words or words <= most_words < words + repeated):
            opening, repeated = (), 0  # a whole row matters more than its header
        room = max(most_words - repeated, 1)
        cuts = {0: (max(least_cost, line.before), "")}
        least_cost = line.after if line.body.strip() else max(least_cost, line.after)
        if words > (room if line.role in (Role.CODE, Role.ROW) else room // 3):
            cuts |= _cuts_within(line, room, is_markdown=is_markdown)
        for start, end in pairwise([*sorted(cuts), len(line.text)]):
            cost, ticks = cuts[start]
            yield _Piece(number, start, count_words(line.text[start:end]), cost, opening, line.closing, ticks)


def _count_repeated(line: Line, added: Sequence[str]) -> int:
    """Return the words that these lines have once they are in the same quotations as `line`."""
    if not any(added):
        return 0
    quotes = sum(margin.is_quote for margin in line.margins)
    return sum(count_words(text) + quotes for text in added if text)


def _cuts_within(line: Line, room: int, *, is_markdown: bool) -> dict[int, tuple[int, str]]:
    """Return where a line may be cut, with the cost and the backticks of any span of code there."""
    text, costs = line.text, dict[int, int]()
    starts = [0, *sentence_starts(text), len(text)]
    for start, end in pairwise(starts):
        costs[start] = Cost.WORD if _ABBREVIATION.search(text[max(start - 12, 0) : start]) else Cost.SENTENCE
        if count_words(text[start:end]) > room // 2:
            for place in word_starts(text[start:end], max(room // 2, 1)):
                costs.setdefault(start + place, _cost_of_word(text, start + place))
    least = {Role.PROSE: 0, Role.HEADING: Cost.AFTER_TERM, Role.TERM: Cost.AFTER_TERM}.get(line.role, Cost.WORD)
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    cuts = {place: (max(cost, least), "") for place, cost in costs.items() if first < place < last}
    if is_markdown:
        _spare_markup(line, cuts)
    return cuts


def _cost_of_word(text: str, place: int) -> int:
    before = text[max(place - 4, 0) : place]
    if _ENDS_THAI.search(before):
        return Cost.SENTENCE
    return Cost.CLAUSE if _ENDS_CLAUSE.search(before) else Cost.WORD


def _spare_markup(line: Line, cuts: dict[int, tuple[int, str]]) -> None:
    """Remove the cuts within the margins, and raise the cost of those within links and spans of code."""
    places = sorted(cuts)
    for place in places[: bisect_right(places, line.indent)]:
        del cuts[place]
    places = sorted(cuts)
    for pattern in (_LINK, _CODE_SPAN) if line.role != Role.CODE else ():
        for span in pattern.finditer(line.text):
            for place in places[bisect_right(places, span.start()) : bisect_left(places, span.end())]:
                cuts[place] = (Cost.IN_MARKUP, span.groupdict().get("ticks") or "")


def _fix_cuts(lines: Sequence[Line], pieces: list[_Piece], distance: int) -> None:
    """Make it a gain to cut before some paragraphs of long sections, about `distance` words apart, by their hashes."""
    sizes = _section_sizes(lines, pieces)
    for place, piece in enumerate(pieces):
        line = lines[piece.line]
        is_candidate = Cost.TERM <= piece.cost <= Cost.ITEM and sizes[line.section] > distance
        if is_candidate and crc32(line.body.encode(errors="replace")) % distance < count_words(line.body):
            pieces[place] = piece._replace(cost=Cost.FIXED)


def _section_sizes(lines: Sequence[Line], pieces: Sequence[_Piece]) -> Counter[Section]:
    sizes = Counter[Section]()
    for piece in pieces:
        sizes[lines[piece.line].section] += piece.words
    return sizes


def _cuts(lines: Sequence[Line], pieces: Sequence[_Piece], least_words: int, most_words: int) -> list[int]:
    """Return the first piece of each chunk, and then the end, such that the sum of the costs is least."""
    count = len(pieces)
    totals = [0, *accumulate(piece.words for piece in pieces)]
    if totals[-1] <= most_words:
        return [0, count]
    closings = [*(_count_repeated(lines[piece.line], [piece.closing]) for piece in pieces), 0]
    reaches = list(accumulate(map(sum, zip(totals, closings, strict=True)), max))
    costs, ends = [0] * (count + 1), [count] * count  # of the best way on from a cut before each piece
    short_cost = int(Cost.SHORT_CHUNK)
    for first in reversed(range(count)):
        piece, line = pieces[first], lines[pieces[first].line]
        room = most_words - _count_repeated(line, piece.opening)
        if piece.start:
            room -= sum(margin.is_quote for margin in line.margins)
        last = max(bisect_right(reaches, totals[first] + room) - 1, first + 1)
        long_enough = min(bisect_left(totals, totals[first] + least_words, first + 1), last + 1)
        choices = [cost + short_cost for cost in costs[first + 1 : long_enough]] + costs[long_enough : last + 1]
        least = min(choices)
        ends[first] = first + 1 + choices.index(least)  # the shortest of equals, so text added above moves few cuts
        costs[first] = least + piece.cost
    cuts = [0]
    while cuts[-1] < count:
        cuts.append(ends[cuts[-1]])
    return cuts


def _text_of(lines: Sequence[Line], first: _Piece, following: _Piece, *, is_markdown: bool) -> str:
    """Return the text from one piece up to another, as a document of its own."""
    begun = first.line + 1 if first.start else first.line  # the items and quotations that open before it are cut
    quotes = "> " * sum(margin.is_quote for margin in lines[first.line].margins)
    parts = [quotes + text for text in first.opening]
    for number in range(first.line, following.line + 1 if following.start else following.line):
        line = lines[number]
        text = line.text
        if number == following.line:
            text = text[: following.start].rstrip() + _spaced(following.ticks)[::-1]
        if number == first.line and first.start:
            text = _spaced(first.ticks) + text[first.start :]
            parts.append(quotes + (_as_prose(text) if is_markdown and line.role != Role.CODE else text))
        else:
            parts.append(_unindented(line, text, begun))
    if following.closing:
        line = lines[following.line]
        parts.append(_unindented(line, line.text[: line.indent] + following.closing, begun))
    return "\n".join(parts).lstrip("\n").rstrip()


def _spaced(ticks: str) -> str:
    """A span with several backticks may have one at its edge."""
    return f"{ticks} " if len(ticks) > 1 else ticks


def _as_prose(text: str) -> str:
    """Escape what would open a list, a heading or a fence, now that it begins a line."""
    if not (found := _OPENS_BLOCK.match(text)):
        return text
    place = found.end() if found[0].isdigit() else 0
    return f"{text[:place]}\\{text[place:]}"


def _unindented(line: Line, text: str, begun: int) -> str:
    """Remove the indent of the list items that began in an earlier chunk, which would now make the text code."""
    kept, start = "", 0
    for margin in takewhile(lambda margin: margin.first_line < begun, line.margins):
        if margin.is_quote:
            kept += text[start : margin.end]
        start = margin.end
    return kept + text[start:]


def _place_of(lines: Sequence[Line], pieces: Sequence[_Piece], least_words: int) -> tuple[list[str], str]:
    """Return the headings that a chunk's sections share, and its anchor. A short section counts only among its like."""
    own = [piece for piece in pieces if lines[piece.line].role != Role.HEADING] or pieces
    sizes = _section_sizes(lines, own)
    main = [piece for piece in own if sizes[lines[piece.line].section] >= least_words] or own
    paths = {lines[piece.line].section.headings for piece in main}
    shared = takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))
    anchor = next((lines[piece.line].anchor for piece in main if lines[piece.line].anchor), "")
    return [level[0] for level in shared], anchor
