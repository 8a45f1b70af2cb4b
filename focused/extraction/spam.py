"""Text that no person wrote for reading, and the links of a link farm.

The measures follow the repetition and stop-word filters of Gopher (Rae et al. 2021). Each bound lies beyond nearly
all of the real pages that docs/measurements.md counts.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from focused.extraction.document import Link
from focused.extraction.sites import site_of
from focused.extraction.urls import host_of

LEAST_WORDS = 80
SAMPLE_WORDS = 400
LEAST_USED_ONCE = 0.15  # of its distinct words; usual is 0.7
LEAST_VARIETY = 0.85  # usual is 2.3
MOST_KEYWORDS, KEYWORD_ALLOWANCE = 0.14, 16  # the share of its three commonest long words, and a few more
MOST_DISORDER = 0.12  # of its articles, followed by a word that cannot follow one; usual is 0
FIGURES = 0.03  # with more of its characters digits, a text repeats its units, as in results and statistics
NAMES = 0.35  # of a line's words begin with a capital, in a list of names
FARM_HOSTS = 6
FARM_SHARE = 0.7

_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|(?:[^\W\d_]|[\u0900-\u0dff])+")
_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))
_GENERATED = re.compile(r"\d{4}|(?:[a-z]\d+){3}|(?:-[^.-]+){3}")
_ARTICLES = frozenset(("the", "an", "its", "their"))
_NEVER_AFTER_ARTICLE = frozenset("the of and is was are were with to that by for from which it as at has or".split())


def is_made_up(prose: str) -> bool:
    """Whether a text is stuffed with keywords, filled in from a template, or (told in English only) shuffled."""
    words = _sample(prose)
    if len(words) < LEAST_WORDS:
        return False
    counts = Counter(words)
    used_once = list(counts.values()).count(1) / len(counts)
    variety = len(counts) / len(words) ** 0.75  # by Heaps' law, about alike for short and long texts
    if used_once < LEAST_USED_ONCE or (variety < LEAST_VARIETY and used_once < 3 * LEAST_USED_ONCE):
        return True
    if (
        _is_stuffed(words)
        and sum(map(str.isdigit, prose)) < FIGURES * len(prose)
        and _is_stuffed(_sample(_unlisted(prose)))
    ):
        return True
    after = [second for first, second in pairwise(words) if first in _ARTICLES]
    return sum(map(_NEVER_AFTER_ARTICLE.__contains__, after)) > MOST_DISORDER * (len(after) + 8)


def _sample(prose: str) -> list[str]:
    sentences = dict.fromkeys(prose[: 7 * SAMPLE_WORDS].lower().replace("\n", " ").replace("。", ". ").split(". "))
    return _words(" ".join(sentences))[:SAMPLE_WORDS]


def _is_stuffed(words: list[str]) -> bool:
    """An honest text may name its one subject very often. A stuffed one repeats several words, or one beyond reason."""
    counts = (count for word, count in Counter(words).items() if count > 4 and (len(word) > 3 or word > "\u0e00"))
    first, second, third, *_ = *sorted(counts, reverse=True), 0, 0, 0
    return max(first, min(first, 1.5 * second) + second + third) > MOST_KEYWORDS * len(words) + KEYWORD_ALLOWANCE


def _unlisted(prose: str) -> str:
    """Leave out lists of names, such as a genus's species or a country's lakes, which repeat words by nature."""
    lines = prose.split("\n")
    return "\n".join(
        line for line in lines if sum(word[0].isupper() for word in line.split()) < NAMES * line.count(" ") + 1
    )


def _words(text: str) -> list[str]:
    data = text.encode(errors="replace")
    if len(data) > 1.05 * len(text):
        return _WORD.findall(text)
    return data.translate(_ONLY_LETTERS).decode().split()  # nearly the same for the Latin script, and far quicker


def is_generated(host: str) -> bool:
    """Whether a subdomain looks made by a program."""
    return host.count(".") > 1 and _GENERATED.search(host.removesuffix(site_of(host))) is not None


def is_link_farm(url: str, links: Sequence[Link]) -> bool:
    """Whether most links lead out, each to another host: made-up ones, a ring of sites, or under one keyword."""
    own = host_of(url)
    anchors = {host: link for link in links if (host := host_of(link.url)) != own}
    if len(anchors) < FARM_HOSTS or 2 * len(anchors) <= len(links):
        return False
    if 2 * sum(map(is_generated, anchors)) > len(links):
        return True
    in_text = {host: link.anchor.lower() for host, link in anchors.items() if link.in_text}
    if len(in_text) < FARM_HOSTS or 2 * len(in_text) <= len(links):
        return False
    ring = [count for count in Counter(map(site_of, in_text)).values() if count > 1]
    phrases = {anchor for anchor in in_text.values() if 0 < anchor.count(" ") < 4}
    keywords = Counter(word for phrase in phrases for word in set(phrase.split()) if len(word) > 3)
    return (len(ring) > 1 and sum(ring) > FARM_SHARE * len(in_text)) or any(
        count >= FARM_HOSTS and count > FARM_SHARE * len(phrases) for count in keywords.values()
    )
