"""Finding the earlier page that a page repeats. MinHash names the candidates, and their texts decide."""

from zlib import crc32

import numpy as np

from focused.base.arrays import Integers, key_of, with_room
from focused.core.comparison import DATE_WORDS, is_copy
from focused.extraction.document import Document
from focused.extraction.sites import site_of
from focused.extraction.urls import host_of
from focused.store.contract import Archive
from focused.store.pages import Page, Status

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

    def original_of(self, document: Document, sketch: Integers, record: Archive) -> Page | None:
        """Return the page that this one is a copy of, if any. One that is gone or replaced stands for nothing."""
        pages = map(record.page, self._candidates(document.url, sketch))
        standing = (page for page in pages if page.status not in (Status.GONE, Status.REPLACED))
        return next((page for page in standing if page.url != document.url and is_copy(document, page)), None)

    def _candidates(self, url: str, sketch: Integers) -> list[int]:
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
