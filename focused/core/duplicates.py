"""Telling when two pages say the same, by MinHash."""

import calendar
from zlib import crc32

import numpy as np

from focused.base.arrays import Integers, key_of

BINS = 64
SKETCHED_CHARACTERS = 200_000
SHAPE_CHARACTERS = 600
REMEMBERED_PAGES = 250_000
# Shares of three-word runs in common. Sibling classes in an API manual reach 0.9 under different titles.
SAME_TEXT = 0.95
SAME_TEXT_AND_TITLE = 0.75
SAME_CANONICAL = 0.5  # a canonical link alone proves nothing: on some sites every page names the home page

TEXT, SHAPE, TITLE = slice(0, BINS), slice(BINS, 2 * BINS), 2 * BINS

_EMPTY = np.uint32(2**32 - 1)
_SLOTS = 2**22
_NAMES = (*calendar.month_name[1:], *calendar.month_abbr[1:], *calendar.day_name)
_DATES = frozenset(name.lower().encode() for name in _NAMES)
_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))
_PLAIN = bytes(32 if byte < 32 else byte for byte in range(256)).lower()
_WIDE_LEAD = 0xE5  # begins many Chinese characters in UTF-8, and so stands in for the spaces that such text lacks


def sketch_of(title: str, text: str) -> Integers:
    """Sketch the text, its shape (its opening without numbers and dates), and its title."""
    data = text[:SKETCHED_CHARACTERS].encode(errors="replace")
    shape = [word for word in data[:SHAPE_CHARACTERS].lower().translate(_ONLY_LETTERS).split() if word not in _DATES]
    return np.concatenate([_min_hashes(data), _min_hashes(b" ".join(shape)), [np.uint32(key_of(title))]])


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
    """Finds an earlier page with the same text among the latest REMEMBERED_PAGES."""

    def __init__(self) -> None:
        self._slots = np.zeros(_SLOTS, np.uint32)  # a band's hash -> a page's place, plus one
        self._sketches = np.zeros((REMEMBERED_PAGES, BINS + 1), np.uint32)
        self._urls: dict[int, str] = {}
        self._count = 0

    def add(self, url: str, sketch: Integers) -> None:
        place = self._count % REMEMBERED_PAGES
        self._count += 1
        self._sketches[place] = np.append(sketch[TEXT], sketch[TITLE])
        self._urls[place] = url
        self._slots[self._bands(url, sketch)] = place + 1

    def original_of(self, url: str, sketch: Integers) -> str | None:
        """Return the canonical URL of the page that this one repeats, if any. `url` is its own canonical URL."""
        for place in sorted(set(self._slots[self._bands(url, sketch)].tolist()) - {0}):
            earlier, earlier_url = self._sketches[place - 1], self._urls[place - 1]
            same_title = earlier[BINS] == sketch[TITLE]
            needed = SAME_TEXT_AND_TITLE if same_title else SAME_TEXT
            if earlier_url == url and url.split("/", 3)[3]:
                needed = SAME_CANONICAL / 2 if same_title else SAME_CANONICAL
            if similarity(earlier[TEXT], sketch[TEXT]) >= needed:
                return earlier_url
        return None

    def _bands(self, url: str, sketch: Integers) -> list[int]:
        bands = [crc32(band.tobytes(), start) for start, band in enumerate(sketch[TEXT].reshape(-1, 4))]
        return [key % _SLOTS for key in (*bands, key_of(url))]
