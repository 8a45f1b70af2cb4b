"""Whether a page is worth having, whatever it is about."""

import re
from collections.abc import Sequence

from focused.extraction.document import Kind, Link
from focused.extraction.passages import SENTENCE_SIZE, Line, Passages, size_of
from focused.extraction.spam import is_link_farm, is_made_up
from focused.extraction.walls import is_parked, is_wall

# Sizes are in letters. Set by reading the kinds given to real news, blog, encyclopedia and manual pages.
LEAST_TEXT = 110  # besides its heading: about one sentence
SOME_PROSE = 400
LONG_PASSAGE = 900  # more than a teaser has
LEAST_ENTRIES = 5
HEADLINE_SIZE = 20
ARTICLE_PARAGRAPHS = 3  # in a row

_CUT_SHORT = re.compile(r"(?:\.\.\.|…)\W{0,3}(?:\w+ ?){0,3}\W{0,3}$")


def kind_of(
    url: str,
    title: str,
    passages: Passages,
    links: Sequence[Link] = (),
    *,
    is_reference: bool = False,
    has_table: bool = False,
    has_password: bool = False,
) -> Kind:
    """`is_reference` says that the page shows code. Such pages repeat themselves and are full of links by nature."""
    own, in_content = passages.own_text, [link for link in links if not link.in_menu]
    if is_parked(title, own):
        return Kind.SPAM
    if not is_reference and is_wall(title, own, has_password=has_password):
        return Kind.WALL
    if is_link_farm(url, in_content) or (not is_reference and is_made_up(passages.prose)):
        return Kind.SPAM
    heading = next((line.size for line in passages.own[:3] if line.text in title), 0)
    if passages.own_size - heading < LEAST_TEXT:
        entries = max(len(in_content), len(passages.lines) - len(passages.own))
        return Kind.LIST if entries >= LEAST_ENTRIES else Kind.THIN
    is_list = _is_mostly_links(passages, is_spared=is_reference or has_table) or (
        not is_reference and (_is_teasers(passages.lines) or _is_a_view(url, passages, in_content))
    )
    is_list = is_list or (not is_reference and not has_table and _is_entries(passages))
    return Kind.LIST if is_list else Kind.CONTENT


def _is_mostly_links(passages: Passages, *, is_spared: bool) -> bool:
    linked = [line.size for line in passages.lines if not line.is_own]
    prose = size_of(passages.prose)
    if len(linked) < LEAST_ENTRIES or prose > LONG_PASSAGE:
        return False
    if is_spared:
        return prose < SENTENCE_SIZE and sum(linked) > 3 * passages.own_size
    return sum(linked) > (1 if prose < SOME_PROSE / 2 else 3) * passages.own_size


def _is_teasers(lines: Sequence[Line]) -> bool:
    """Whether linked headlines take turns with short passages, and nothing longer stands among them."""
    passages, cut_short, paragraphs, most_paragraphs = [0], 0, 0, 0
    for line in lines:
        if line.is_own:
            passages[-1] += line.size
            is_cut = line.size > SENTENCE_SIZE and _CUT_SHORT.search(line.text[-60:]) is not None
            cut_short += is_cut
            paragraphs += line.size > LEAST_TEXT and not is_cut
            most_paragraphs = max(most_paragraphs, paragraphs)
        elif passages[-1] and line.size >= HEADLINE_SIZE:
            passages.append(0)
            paragraphs = 0
    teasers = [size for size in passages[1:] if size >= SENTENCE_SIZE / 2]
    if cut_short >= LEAST_ENTRIES and 2 * cut_short > sum(line.size > SENTENCE_SIZE for line in lines):
        return True
    return len(teasers) >= LEAST_ENTRIES and max(passages) < LONG_PASSAGE and most_paragraphs < ARTICLE_PARAGRAPHS


def _is_entries(passages: Passages) -> bool:
    """Whether nearly all is short lines that open with a link, as on a disambiguation page or in a directory."""
    entries = [line.size for line in passages.lines if line.opens_with_link and line.size < SOME_PROSE / 2]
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
