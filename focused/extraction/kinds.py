"""Whether a page is worth having, whatever it is about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from focused.extraction.document import Kind, Link
from focused.extraction.passages import SENTENCE_SIZE, Line, Passages, size_of
from focused.extraction.sites import site_of
from focused.extraction.spam import is_link_farm, is_made_up
from focused.extraction.urls import host_of, hostname_of
from focused.extraction.walls import is_about_its_host, is_parked, is_wall

# Sizes are in letters. Set by reading the kinds given to real news, blog, encyclopedia and manual pages.
LEAST_TEXT = 110  # besides its heading: about one sentence
SOME_PROSE = 400
LONG_PASSAGE = 900  # more than a teaser has
LEAST_ENTRIES = 5
TEASER_SHARE = 0.6
ARTICLE_PARAGRAPHS = 3  # in a row

_PERSON = re.compile(r"/(?:u|users?|members?|memberlist|profiles?)[/.?]|/@[^/]+/?$", re.IGNORECASE)
_CUT_SHORT = re.compile(r"(?:\.\.\.|…)\W{0,3}(?:\w+ ?){0,3}\W{0,3}$")


@dataclass(frozen=True, kw_only=True, slots=True)
class Hints:
    """What a page's markup says beyond its text."""

    is_reference: bool  # it shows code; such pages repeat themselves and are full of links by nature
    has_table: bool
    has_password: bool


def kind_of(url: str, title: str, passages: Passages, links: Sequence[Link], hints: Hints) -> Kind:
    own, in_content = passages.own_text, [link for link in links if not link.in_menu]
    if is_link_farm(url, in_content):
        return Kind.SPAM
    if not hints.is_reference:
        is_placeholder = is_about_its_host(hostname_of(url), title, own)
        searches = sum("?" in link.url for link in in_content)
        if is_parked(title, passages.text) or (is_placeholder and searches >= LEAST_ENTRIES):
            return Kind.SPAM
        if is_placeholder or is_wall(title, own, has_password=hints.has_password):
            return Kind.LIST if is_placeholder and len(in_content) >= LEAST_ENTRIES else Kind.WALL
    heading = next((line.size for line in passages.own[:3] if line.text in title), 0)
    if passages.own_size - heading < LEAST_TEXT:
        entries = max(len(in_content), len(passages.lines) - len(passages.own))
        return Kind.LIST if entries >= LEAST_ENTRIES else Kind.THIN
    if _is_mostly_links(passages, is_spared=hints.is_reference or hints.has_table):
        return Kind.LIST
    if hints.is_reference:
        return Kind.CONTENT
    if len(in_content) >= LEAST_ENTRIES and (
        _is_a_view(url, passages, in_content)
        or (not hints.has_table and _is_entries(passages, in_content))
        or _is_teasers(url, passages, in_content)
    ):
        return Kind.LIST
    return Kind.SPAM if is_made_up(passages.prose) else Kind.CONTENT


def _is_mostly_links(passages: Passages, *, is_spared: bool) -> bool:
    linked = [line.size for line in passages.lines if not line.is_own]
    prose = size_of(passages.prose)
    if len(linked) < LEAST_ENTRIES or prose > LONG_PASSAGE:
        return False
    if is_spared:
        return prose < SENTENCE_SIZE and sum(linked) > 3 * passages.own_size
    return sum(linked) > (1 if prose < SOME_PROSE / 2 else 3) * passages.own_size


def _is_teasers(url: str, passages: Passages, links: Sequence[Link]) -> bool:
    """Whether linked headlines take turns with short passages, and nothing longer stands among them."""
    sentences = [line.text for line in passages.own if line.size > SENTENCE_SIZE]
    if sum(not link.in_text for link in links) < LEAST_ENTRIES or max(map(len, sentences), default=0) > LONG_PASSAGE:
        return False
    cut_short = sum(_CUT_SHORT.search(text[-60:]) is not None for text in sentences)
    if cut_short >= LEAST_ENTRIES and 2 * cut_short > len(sentences):
        return True
    runs = _runs(passages.lines, {link.anchor for link in links if _may_be_headline(link, url)})
    teasers = [sum(run) for is_headed, run in runs if is_headed and 0 < len(run) <= 2]
    sizes = [sum(run) for _, run in runs]
    has_article = any(sum(size > LEAST_TEXT for size in run) >= ARTICLE_PARAGRAPHS for _, run in runs)
    is_even = max(sizes) < min(LONG_PASSAGE, 0.4 * sum(sizes))
    return len(teasers) >= LEAST_ENTRIES and sum(teasers) > TEASER_SHARE * sum(sizes) and is_even and not has_article


def _may_be_headline(link: Link, url: str) -> bool:
    """What stands over a thread's posts is their authors, dates and numbers, and over a roundup's items other sites."""
    is_date = 3 * sum(map(str.isdigit, link.anchor)) > len(link.anchor)
    return not (is_date or _PERSON.search(link.url)) and site_of(host_of(link.url)) == site_of(host_of(url))


def _runs(lines: Sequence[Line], anchors: set[str]) -> list[tuple[bool, list[int]]]:
    """Return the sizes of the page's own sentences between lines of links, and whether a headline stood before them."""
    runs: list[tuple[bool, list[int]]] = [(False, [])]
    for line in lines:
        if line.is_own and line.size >= SENTENCE_SIZE / 2:
            runs[-1][1].append(line.size)
        elif not line.is_own:
            was_headed, sizes = runs[-1] if runs[-1][1] else runs.pop()
            runs.append((line.text in anchors or (was_headed and not sizes), []))
    return runs


def _is_entries(passages: Passages, links: Sequence[Link]) -> bool:
    """Whether nearly all is short lines that open with a link, as on a disambiguation page or in a directory."""
    people = {link.anchor for link in links if _PERSON.search(link.url)}
    opened = (line for line in passages.lines if line.opens_with_link and line.anchors[0] not in people)
    entries = [line.size for line in opened if line.size < SOME_PROSE / 2]
    total = sum(line.size for line in passages.lines)
    return len(entries) >= LEAST_ENTRIES and sum(entries) > 0.6 * total and total - sum(entries) < 2 * LONG_PASSAGE


def _is_a_view(url: str, passages: Passages, links: Sequence[Link]) -> bool:
    """Whether it has next to no prose, and leads mostly to itself with other parameters: a filter or a calendar."""
    path = f"{url.partition('?')[0]}?"
    views = sum(link.url.startswith(path) and not link.in_text for link in links)
    is_program = path.endswith(("/?", "index.php?"))  # where every page of a site may have this path
    return (
        not is_program and views >= LEAST_ENTRIES and 3 * views > len(links) and size_of(passages.prose) < LONG_PASSAGE
    )
