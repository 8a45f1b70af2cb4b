"""A page's own text: its main text without the lines that are little but links."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

OPEN, CLOSE = "\x02", "\x03"  # around each link's text; one byte each, since the extractor weighs links by their bytes
SENTENCE_SIZE = 60  # a line with this much outside links is the page's own, however many links it has
NOTATION_SHARE = 0.35  # of a line's words; signatures and formulas have more, and sentences about code fewer
OPENING = 4_000  # characters of a page's prose that are looked at
SAMPLE = 300  # characters that tell a text's script, or whether it is notation
WIDE = 2.5  # a Chinese, Japanese or Korean character says about as much as this many letters

_LINK = re.compile(r'(<a [^>]*?href="(?!#)[^>]*>)(.*?)</a>', re.DOTALL)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_FIRST_TO_LAST = re.compile(r"((?:\s|<[^>]*>)*+)(.+)", re.DOTALL)
_WIDE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_NOTATION = re.compile(r"(?:[_=<>{}\[\]\\&*^]|:(?=:)|[.(](?<=\w.)[A-Za-z]|[A-Z](?<=[a-z].))\S*")  # once a word
_ANCHOR = re.compile(f"{OPEN}([^{CLOSE}]*)")


def size_of(text: str) -> int:
    """Return the length of a text, alike for all scripts."""
    if text.isascii():
        return len(text)
    sample = text[:SAMPLE]
    return round(len(text) * (1 + (WIDE - 1) * len(_WIDE.findall(sample)) / len(sample)))


def mark_links(markup: str) -> str:
    """Put marks around the text of each link to another page, in serialised HTML, where they move no white space."""
    markup = _COMMENT.sub("", markup)  # one may hold half a link
    return _LINK.sub(_marked, markup.replace(OPEN, "").replace(CLOSE, ""))


def _marked(link: re.Match[str]) -> str:
    parts = _FIRST_TO_LAST.match(link[2])
    if parts is None:
        return link[0]
    before, rest = parts.groups()
    end = len(rest.rstrip())
    while rest[end - 1] == ">" and (tag := rest.rfind("<", 0, end)) > 0:
        end = tag
        while rest[end - 1].isspace():
            end -= 1
    return f"{link[1]}{before}{OPEN}{rest[:end]}{CLOSE}{rest[end:]}</a>"


class Line(NamedTuple):
    """One line of a page's text, with the anchors of its links."""

    text: str
    size: int
    anchors: tuple[str, ...] = ()
    is_own: bool = True
    opens_with_link: bool = False

    @property
    def is_sentence(self) -> bool:
        """Whether it is running text of the page's own."""
        return self.is_own and self.size >= SENTENCE_SIZE and not self.is_notation

    @property
    def is_notation(self) -> bool:
        """Whether it is a signature, a formula or a list of identifiers."""
        sample = self.text[:SAMPLE]
        return len(_NOTATION.findall(sample)) >= NOTATION_SHARE * len(sample.split())


@dataclass(frozen=True)
class Passages:
    """A page's text in lines, each of which is the page's own or little but links."""

    text: str
    lines: list[Line]

    @classmethod
    def of(cls, marked: str) -> "Passages":
        """Return the passages of a plain text, or of one in which `mark_links` has left its marks."""
        lines, is_open = [], False
        for line in filter(None, map(str.strip, marked.split("\n"))):
            if is_open:  # a link around several blocks
                line = OPEN + line
            if OPEN not in line:
                lines.append(Line(line, size_of(line)))
                continue
            is_open = line.rfind(OPEN) > line.rfind(CLOSE)
            text, anchors = _unmarked(line), tuple(_ANCHOR.findall(line))
            size = size_of(text)
            linked = sum(map(len, anchors)) / max(len(text), 1)
            is_own = linked < 0.5 or (size * (1 - linked) > SENTENCE_SIZE and linked < 0.75)
            lines.append(Line(text, size, anchors, is_own, line[0] == OPEN))
        return cls(_unmarked(marked), lines)

    @cached_property
    def own(self) -> list[Line]:
        return [line for line in self.lines if line.is_own]

    @cached_property
    def own_text(self) -> str:
        return "\n".join(line.text for line in self.own)

    @cached_property
    def own_size(self) -> int:
        return sum(line.size for line in self.own)

    @cached_property
    def prose(self) -> str:
        """The opening of the lines that are long enough to be sentences."""
        return _opening(line for line in self.own if line.size >= SENTENCE_SIZE)

    @cached_property
    def sentences(self) -> str:
        """The opening of the prose, without signatures, formulas and lists of identifiers."""
        return _opening(line for line in self.own if line.is_sentence)


def _opening(lines: Iterable[Line]) -> str:
    chosen, room = [], OPENING
    for line in lines:
        chosen.append(line.text[:room])
        room -= len(line.text)
        if room <= 0:
            break
    return "\n".join(chosen)


def _unmarked(text: str) -> str:
    return text.replace(OPEN, "").replace(CLOSE, "")
