"""Whether one page is a copy of another, by where and how their words differ.

The share of common text cannot tell: sibling pages of a manual can have more in common than two copies of an article.
"""

import calendar
import re
from collections import Counter
from functools import cached_property

import numpy as np

from focused.base.arrays import Flags
from focused.extraction.document import Document
from focused.extraction.passages import SENTENCE_SIZE, size_of
from focused.extraction.sites import site_of
from focused.extraction.urls import host_of
from focused.store.pages import Page

SHINGLE = 5  # words; with three, a table's cells are found again in other rows
COMPARED_CHARACTERS = 500_000  # longer texts are copies only if they are equal
MARGIN = 20  # common words; a difference with fewer before or after it may be the template's
TEMPLATE_WORDS = 20  # that any template may add: a byline, or a note on printing
# The share of words that a template may add to a longer text, and the most. Another site has its own small print.
ADDED_ON_SITE, MOST_ADDED_ON_SITE = 0.05, 50
ADDED_ELSEWHERE, MOST_ADDED_ELSEWHERE = 0.12, 100
MOST_NEW = 0.3  # of a copy's words, whatever they replace
PROSE_EDITS = 2  # places amid one site's article: a corrected word, an advertisement
COUNTERS = 4  # places amid the text where only a number or date differs; more are data

_NAMES = (*calendar.month_name[1:], *calendar.month_abbr[1:], *calendar.day_name, *calendar.day_abbr)
DATE_WORDS = frozenset(name.lower() for name in _NAMES)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Symbols count, as in `operator+` or a table of ticks. Punctuation does not, since templates change it.
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}+<=>%&~^\u2190-\u2bff\U0001f300-\U0001faff]")
_DIGIT = re.compile(r"\d")


class _Text:
    def __init__(self, title: str, text: str) -> None:
        self.title = set(_WORD.findall(title.lower()))
        self.lines = [line for line in text.lower().split("\n") if line.strip()]
        self.by_line = [_WORD.findall(line) for line in self.lines]
        self.words = [word for line in self.by_line for word in line]
        self.line_of = np.repeat(np.arange(len(self.lines)), [len(line) for line in self.by_line])
        self.counts = Counter(self.words)

    @cached_property
    def is_number(self) -> Flags:
        """Dates and ids count as numbers."""
        numbers = {word for word in self.counts if word in DATE_WORDS or _DIGIT.search(word)}
        return np.array([word in numbers for word in self.words], bool)

    @cached_property
    def in_sentence(self) -> Flags:
        return np.asarray(np.array([size_of(line) >= SENTENCE_SIZE for line in self.lines], bool)[self.line_of])

    def in_lines_of(self, part: str) -> Flags:
        lines = {line.strip() for line in part.lower().split("\n")}
        return np.asarray(np.array([line.strip() in lines for line in self.lines], bool)[self.line_of])

    def missing_from(self, other: "_Text") -> Flags:
        """Flag the words, other than numbers, that stand in no shingle of the other text."""
        missing = np.zeros(len(self.words), bool)
        missing[~self.is_number] = _missing(self._without_numbers, other._without_numbers)
        return missing

    @cached_property
    def _without_numbers(self) -> list[str]:
        return [word for word, is_number in zip(self.words, self.is_number.tolist(), strict=True) if not is_number]

    def names_beside(self, other: "_Text") -> set[str]:
        """Return the words that only this title has, and that this text uses more than the other."""
        return {word for word in self.title - other.title if self.counts[word] > other.counts[word]}


def is_copy(document: Document, original: Document | Page) -> bool:
    """Whether nothing is lost if only the original is kept. An excerpt is a copy of its article, not the reverse."""
    if (document.title, document.text) == (original.title, original.text):
        return True
    if max(len(document.text), len(original.text)) > COMPARED_CHARACTERS:
        return False
    new, old = _Text(document.title, document.text), _Text(original.title, original.text)
    is_own = new.in_lines_of(document.judged_text)  # lists of links may differ as they like
    size = int(is_own.sum())
    if not size:
        return False
    is_same_site = site_of(host_of(document.url)) == site_of(host_of(original.url))
    is_prose = not document.is_reference and new.in_sentence[is_own].mean() >= 0.5
    names = new.names_beside(old)
    if names and old.names_beside(new) and (is_same_site or (not is_prose and names & set(new.by_line[0]))):
        return False

    is_missing = _missing(new.words, old.words)
    changed, is_inner = is_missing & is_own, _is_inner(is_own & ~is_missing)
    if changed.sum() > MOST_NEW * size or _places(changed & new.is_number & is_inner) > COUNTERS:
        return False
    if any(new.words[place] in names for place in np.flatnonzero(changed & is_inner).tolist()):
        return False

    added = new.missing_from(old) & is_own
    if is_same_site:
        edits = _places(added & (is_inner | _in_common_line(new, added)))
        room = max(min(ADDED_ON_SITE * size, MOST_ADDED_ON_SITE), TEMPLATE_WORDS)
        return edits <= (PROSE_EDITS if is_prose else 0) and int(added.sum()) <= room
    if not is_prose and (added & is_inner).any():
        return False
    replaced = old.missing_from(new) & old.in_sentence
    return int(added.sum() - replaced.sum()) <= max(min(ADDED_ELSEWHERE * size, MOST_ADDED_ELSEWHERE), TEMPLATE_WORDS)


def share_kept(earlier: str, later: str) -> float:
    """Return the share of a text's words that a later text still has in their context."""
    old, new = (_WORD.findall(text[:COMPARED_CHARACTERS].lower()) for text in (earlier, later))
    return 1 - float(_missing(old, new).mean()) if old else 1.0


def _missing(words: list[str], others: list[str]) -> Flags:
    size = min(SHINGLE, len(words))
    if not size:
        return np.zeros(0, bool)
    known = set(zip(*(others[start:] for start in range(size)), strict=False))
    is_known = [shingle in known for shingle in zip(*(words[start:] for start in range(size)), strict=False)]
    return np.asarray(np.convolve(is_known, np.ones(size, int)) == 0)


def _is_inner(is_common: Flags) -> Flags:
    before = np.cumsum(is_common)
    margin = min(MARGIN, before[-1] / 4)
    return np.asarray((before >= margin) & (before[-1] - before >= margin))


def _in_common_line(text: _Text, added: Flags) -> Flags:
    """Flag the words of lines that are mostly not new."""
    return np.asarray((2 * np.bincount(text.line_of, added) < np.bincount(text.line_of))[text.line_of])


def _places(flags: Flags) -> int:
    """Count the groups of flagged words that are more than a shingle apart."""
    flagged = np.flatnonzero(flags)
    return int(np.count_nonzero(np.diff(flagged) > SHINGLE)) + 1 if len(flagged) else 0
