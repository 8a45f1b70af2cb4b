"""What is known about a link before it is fetched: one fixed-size record, merged over all its parents.

Stored records are read by the names of their fields, so a field may be added, and is zero in an older crawl.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from focused.base.arrays import Records

ATTRIBUTES = ("url_words", "anchor_text", "parent_page", "surrounding_text")
# In the table of links, where `anchor_text` is the text itself.
ATTRIBUTE_COLUMNS = ("url_words", "anchor_text_relevance", "parent_page", "surrounding_text")
PARENT_PAGE = ATTRIBUTES.index("parent_page")
GROUPS = ("site", "folder", "upper_folder", "section", "template", "region", "anchor")
LINK_DIMENSIONS = 128  # the leading half of an embedding; the rest would double the frontier's memory
SIBLING_SETS = 4
LINK_WORDS = 4

# A multiple of 8 bytes, since NumPy is slow on unaligned numbers.
LINK_RECORD = np.dtype(
    [
        ("order", "<f8"),  # rises with the time of discovery
        ("forced", "<f8"),  # above 0 for a seed or revisit: higher goes first, whatever the strategy says
        ("key", "<u4"),  # the URL's hash
        ("attributes", "<f4", len(ATTRIBUTES)),  # by keywords and WordNet
        ("meaning", "<f4", 2),  # by embeddings: the best of URL and anchor, and the mean of the surroundings
        ("definition", "<f4", 3),  # of the page's name in WordNet: whether there is one, its meaning, its keywords
        ("parents", "<f4"),
        ("parent_relevance", "<f4"),  # summed
        ("best_parent", "<f4"),
        ("share", "<f4"),  # parents' relevance, each divided among its links
        ("carried", "<f4"),  # a strategy's own score, handed from parent to child
        ("groups", "<u4", len(GROUPS)),  # hashes: links that share one are expected to turn out alike
        ("siblings", "<u4", SIBLING_SETS),  # a hash for each of the best parents; 0 if unused
        ("words", "<u4", LINK_WORDS),  # hashes of the stems that name the page; 0 if unused
        ("shape", "<u4"),  # a hash of what URLs of its kind share across sites
        ("language", "<u4"),  # a hash of the language that its page is expected in; 0 if unknown
        ("depth", "<u2"),
        ("distance", "u1"),  # irrelevant pages since the last relevant one
        ("hops", "u1"),  # redirects so far
        ("in_menu", "u1"),
        ("is_next", "u1"),
        ("is_listing", "u1"),
        ("is_seed", "u1"),
        ("excluded", "u1"),
        ("trap", "u1"),
        ("says_language", "u1"),  # a LanguageEvidence
        ("doubt", "u1"),  # that it leads to content, by its form, times DOUBT_SCALE
        ("from_spam", "u1"),  # only spam links to it
        ("qualified", "i1"),  # what it says of the topic's qualifiers: 0, or one of the values below
        ("is_index", "u1"),
        ("lead", "i1"),  # how much nearer its name is to the topic than to any contrast term, times LEAD_SCALE
        ("vector", "i1", LINK_DIMENSIONS),  # unit vector of URL and anchor, times VECTOR_SCALE
    ]
)
VECTOR_SCALE = DOUBT_SCALE = 255.0
LEAD_SCALE = 60.0
NAMES_QUALIFIER, NEAR_QUALIFIER, NAMES_CONTRAST = 2, 1, -6

_HIGHEST = ("forced", "best_parent", "carried", "is_next", "says_language", "qualified", "is_index")
_LOWEST = ("depth", "distance", "in_menu", "excluded", "trap", "doubt", "from_spam")
# These follow from a link's URL and anchor alone.
_BY_NAME = ("key", "definition", "words", "vector", "lead", "shape", "doubt")
_SUMMED = ("parents", "parent_relevance", "share")


class LanguageEvidence(IntEnum):
    """What a link's language goes by. A higher one outranks a lower. The values are stored."""

    PARENT = 0  # a guess
    LINK = 1  # its URL or its attributes
    NEIGHBOUR = 2  # a page whose URL names the same language has proved to be in another


def as_rows(link_features: Records) -> np.ndarray[tuple[int, int], np.dtype[np.uint8]]:
    """View records as rows of bytes, which NumPy copies many times faster."""
    # `view` checks types in Python.
    return np.ndarray((len(link_features), LINK_RECORD.itemsize), np.uint8, link_features)


def from_rows(rows: np.ndarray[Any, np.dtype[np.uint8]]) -> Records:
    return np.ndarray(len(rows), LINK_RECORD, rows)


def pick(link_features: Records, which: object) -> Records:
    """Return a copy of `link_features[which]`, for a mask, a slice or a list of positions."""
    return from_rows(as_rows(link_features)[which].copy())  # type: ignore[call-overload]


def renew(stored: Records, seen: Records) -> None:
    """Replace what follows from a link's own URL and anchor with what `seen` says. What its parents said stays."""
    for name in _BY_NAME:
        stored[name] = seen[name]
    stored["groups"][:, : GROUPS.index("region")] = seen["groups"][:, : GROUPS.index("region")]


def merge(known: Records, new: Records) -> None:
    """Add to each record of `known` what one more parent says in `new`."""
    weight = new["parents"] / np.maximum(known["parents"] + new["parents"], 1)
    for name, mean_column in (("attributes", PARENT_PAGE), ("meaning", 1)):
        mean = known[name][:, mean_column] + weight * (new[name][:, mean_column] - known[name][:, mean_column])
        np.maximum(known[name], new[name], out=known[name])
        known[name][:, mean_column] = mean
    siblings = known["siblings"]
    worthy = (new["best_parent"] >= 0.5 * known["best_parent"]) | (siblings[:, -1] == 0)
    siblings[worthy] = np.concatenate([new["siblings"][:, :1], siblings[:, :-1]], axis=1)[worthy]
    out_of_menu = known["in_menu"] > new["in_menu"]
    for name in ("groups", "words", "vector", "lead", "definition") if out_of_menu.any() else ():
        known[name][out_of_menu] = new[name][out_of_menu]
    if (differs := known["language"] != new["language"]).any():
        is_outranked = differs & (known["says_language"] < new["says_language"])
        known["language"][is_outranked] = new["language"][is_outranked]
        are_guesses = np.maximum(known["says_language"], new["says_language"]) == LanguageEvidence.PARENT
        known["language"][differs & are_guesses] = 0
    known["is_seed"] |= (new["forced"] > 0) & new["is_seed"]
    for name in _HIGHEST:
        known[name] = np.maximum(known[name], new[name])
    for name in _LOWEST:
        known[name] = np.minimum(known[name], new[name])
    for name in _SUMMED:
        known[name] += new[name]
