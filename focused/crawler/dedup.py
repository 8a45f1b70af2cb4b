"""Near-duplicates. MinHash names the earlier pages that a page may repeat, and a comparison of their words decides.

The share of common text cannot tell: sibling pages of a manual can have more in common than two copies of an article.
"""

import calendar
import re
from collections import Counter
from functools import cached_property
from zlib import crc32

import numpy as np

from focused.base.arrays import Flags, Integers, key_of, with_room
from focused.extraction.document import Document
from focused.extraction.passages import SENTENCE_SIZE, size_of
from focused.extraction.urls import host_of, site_of
from focused.store.base import ReadableRecord
from focused.store.pages import Page, Status

SHINGLE = 5  # words; with three, a table's cells are found again in other rows
COMPARED_CHARACTERS = 500_000  # longer texts are copies only if they are equal
MARGIN = 20  # common words; a difference with fewer before or after it may be the template's
TEMPLATE_WORDS = 20  # that any template may add: a byline, or a note on printing
# The share of words that a template may add to a longer text, and the most. Another site has its own small print.
ADDED_ON_SITE, MOST_ADDED_ON_SITE = 0.05, 50
ADDED_ELSEWHERE, MOST_ADDED_ELSEWHERE = 0.12, 100
SHORT = 120  # words; in a shorter text, those that take the place of others are what it says
OPENING = 20  # words of its first line, which stand in for the title of a text that has none
MOST_NEW = 0.3  # of a copy's words, whatever they replace
PROSE_EDITS = 2  # places amid one site's article: a corrected word, an advertisement
COUNTERS = 4  # places amid the text where only a number or date differs; more are data

_NAMES = (*calendar.month_name[1:], *calendar.month_abbr[1:], *calendar.day_name, *calendar.day_abbr)
DATE_WORDS = frozenset(name.lower() for name in _NAMES)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Symbols count, as in `operator+` or a table of ticks. Punctuation does not, since templates change it.
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}+<=>%&~^\u2190-\u2bff\U0001f300-\U0001faff]")
_DIGIT = re.compile(r"\d")

BINS = 64
SKETCHED_CHARACTERS = 200_000
SHAPE_CHARACTERS = 600
REMEMBERED_PAGES = 250_000
# Shares of three-word runs in common, from which two texts are worth comparing.
CANDIDATE = 0.35
CANDIDATE_SIBLING = 0.65  # on one site under another title, where most pages of a manual reach the lower share
MOST_CANDIDATES = 3

TEXT, SHAPE, TITLE = slice(0, BINS), slice(BINS, 2 * BINS), 2 * BINS  # stored; some releases stored more after these
BAND = 3  # bins; two texts with half their runs in common share one of the 21 bands 94 times in 100
TITLED_BANDS = 3

_EMPTY = np.uint32(2**32 - 1)
_SLOTS = 2**22
_DATES = frozenset(word.encode() for word in DATE_WORDS)
_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))
_PLAIN = bytes(32 if byte < 32 else byte for byte in range(256)).lower()
_WIDE_LEAD = 0xE5  # begins many Chinese characters in UTF-8, and so stands in for the spaces that such text lacks


class _Text:
    def __init__(self, title: str, text: str) -> None:
        self.lines = [line for line in text.lower().split("\n") if line.strip()]
        self.by_line = [_WORD.findall(line) for line in self.lines]
        self.words = [word for line in self.by_line for word in line]
        self.line_of = np.repeat(np.arange(len(self.lines)), [len(line) for line in self.by_line])
        self.counts = Counter(self.words)
        opening = next(filter(None, self.by_line), [])[:OPENING]
        self.title = set(_WORD.findall(title.lower())) or {word for word in opening if not _is_number(word)}

    @cached_property
    def is_number(self) -> Flags:
        numbers = set(filter(_is_number, self.counts))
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

    def among(self, flags: Flags) -> set[str]:
        """Return the flagged words."""
        return {self.words[place] for place in np.flatnonzero(flags).tolist()}

    def names_beside(self, other: "_Text") -> set[str]:
        """Return the words that only this title has, and that this text uses more than the other."""
        return {word for word in self.title - other.title if self.counts[word] > other.counts[word]}


def _is_number(word: str) -> bool:
    """Dates and ids count as numbers."""
    return word in DATE_WORDS or _DIGIT.search(word) is not None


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
    is_missing = _missing(new.words, old.words)
    changed, is_inner = is_missing & is_own, _is_inner(is_own & ~is_missing)
    names = new.names_beside(old)
    if names and old.names_beside(new):
        is_named = (not is_prose and names & set(new.by_line[0])) or names & new.among(_in_common_line(new, changed))
        if is_same_site or is_named:
            return False
    if changed.sum() > MOST_NEW * size or _places(changed & new.is_number & is_inner) > COUNTERS:
        return False
    if names & new.among(changed & is_inner):
        return False
    return _adds_little(new, old, is_own, is_inner, is_same_site=is_same_site, is_prose=bool(is_prose))


def _adds_little(new: _Text, old: _Text, is_own: Flags, is_inner: Flags, *, is_same_site: bool, is_prose: bool) -> bool:
    """Return whether the new text adds no more to the old than a template or a few edits would."""
    added, size = new.missing_from(old) & is_own, int(is_own.sum())
    if not added.any():
        return True
    if size < SHORT and old.missing_from(new).any():
        return False
    if is_same_site or not is_prose:
        is_edit = (is_inner | _in_common_line(new, added)) if is_same_site else is_inner
        room = max(min(ADDED_ON_SITE * size, MOST_ADDED_ON_SITE), TEMPLATE_WORDS)
        return _places(added & is_edit) <= (PROSE_EDITS if is_prose else 0) and int(added.sum()) <= room
    lost = old.missing_from(new)
    reworded = _in_common_line(old, lost) & old.in_sentence  # the original's own paragraphs make up for nothing
    return int(added.sum() - reworded.sum()) <= max(min(ADDED_ELSEWHERE * size, MOST_ADDED_ELSEWHERE), TEMPLATE_WORDS)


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
    """Flag the added words that stand in lines which are mostly not new."""
    return np.asarray(added & (2 * np.bincount(text.line_of, added) < np.bincount(text.line_of))[text.line_of])


def _places(flags: Flags) -> int:
    """Count the groups of flagged words that are more than a shingle apart."""
    flagged = np.flatnonzero(flags)
    return int(np.count_nonzero(np.diff(flagged) > SHINGLE)) + 1 if len(flagged) else 0


def sketch_of(document: Document) -> Integers:
    """Sketch the text, its shape (its opening without numbers and dates), and its title."""
    data = document.judged_text[:SKETCHED_CHARACTERS].encode(errors="replace")
    shape = [word for word in data[:SHAPE_CHARACTERS].lower().translate(_ONLY_LETTERS).split() if word not in _DATES]
    title = np.array([key_of(document.title)], np.uint32)
    return np.concatenate([_min_hashes(data), _min_hashes(b" ".join(shape)), title])


def _min_hashes(data: bytes) -> Integers:
    """Hash the 16 bytes that begin at each word, about three words, and keep the least hash in each bin."""
    padded = b" " + data.translate(_PLAIN) + b" " * 16
    octets = np.frombuffer(padded, np.uint8)
    is_break = (octets == ord(" ")) | (octets == _WIDE_LEAD)
    starts = np.flatnonzero(is_break[:-1] & (octets[1:] != ord(" "))) + 1
    windows = np.ndarray((len(padded) - 7,), "<u8", padded, strides=(1,))
    mixed = windows[starts] * np.uint64(0x9E3779B97F4A7C15)
    mixed = ((mixed ^ (mixed >> 29)) + windows[starts + 8]) * np.uint64(0xBF58476D1CE4E5B9)
    hashes = (((mixed ^ (mixed >> 31)) * np.uint64(0x94D049BB133111EB)) >> 32).astype(np.uint32)
    least = np.full(BINS, _EMPTY)
    np.minimum.at(least, hashes % BINS, hashes)
    return least


def similarity(one: Integers, other: Integers) -> float:
    """Estimate the share of runs that two texts have in common; 0 if both are empty."""
    used = (one != _EMPTY) | (other != _EMPTY)
    return int(np.count_nonzero(used & (one == other))) / max(1, int(np.count_nonzero(used)))


class Duplicates:
    """An index of the latest REMEMBERED_PAGES."""

    def __init__(self) -> None:
        self._slots = np.zeros(_SLOTS, np.uint32)  # a band's hash -> a page's place, plus one
        self._sketches = np.zeros((0, BINS), np.uint32)
        self._facts = np.zeros((0, 3), np.uint32)  # a page's id, and the keys of its title and site
        self._count = 0

    def add(self, page_id: int, url: str, sketch: Integers) -> None:
        place = self._count % REMEMBERED_PAGES
        self._count += 1
        self._sketches, self._facts = with_room(self._sketches, place + 1), with_room(self._facts, place + 1)
        self._sketches[place], self._facts[place] = sketch[TEXT], (page_id, sketch[TITLE], _site_key(url))
        self._slots[_bands(sketch)] = place + 1

    def original_of(self, document: Document, sketch: Integers, record: ReadableRecord) -> Page | None:
        """Return the page that this one is a copy of, if any. One that is gone or replaced stands for nothing."""
        pages = map(record.page, self.candidates(document.url, sketch))
        standing = (page for page in pages if page.status not in (Status.GONE, Status.REPLACED))
        return next((page for page in standing if page.url != document.url and is_copy(document, page)), None)

    def candidates(self, url: str, sketch: Integers) -> list[int]:
        """Return the ids of the likeliest pages."""
        ranked = []
        for place in set(self._slots[_bands(sketch)].tolist()) - {0}:
            page_id, title, site = self._facts[place - 1].tolist()
            share, has_same_title = similarity(self._sketches[place - 1], sketch[TEXT]), title == int(sketch[TITLE])
            if share >= (CANDIDATE_SIBLING if not has_same_title and site == _site_key(url) else CANDIDATE):
                ranked.append((has_same_title and share >= CANDIDATE_SIBLING, share, page_id))
        return [page_id for *_, page_id in sorted(ranked, reverse=True)[:MOST_CANDIDATES]]


def _site_key(url: str) -> int:
    return key_of(site_of(host_of(url)))


def _bands(sketch: Integers) -> list[int]:
    """A slot holds only the latest page, and siblings share most bands. So the title and the whole count too."""
    data, size = sketch[TEXT].tobytes(), 4 * BAND
    bands = [crc32(data[start : start + size], start) for start in range(0, BINS // BAND * size, size)]
    titled = [band ^ int(sketch[TITLE]) for band in bands[:TITLED_BANDS]]
    return [key % _SLOTS for key in (*bands, *titled, crc32(data))]
