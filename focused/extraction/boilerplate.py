"""Boilerplate within one page: what an element's tag, role and names say of it, and the lines at the page's edges."""

import re
from collections.abc import Collection, Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from itertools import compress
from zlib import crc32

from selectolax.lexbor import LexborNode

SMALL_PRINT = 700  # letters of a copyright notice, at most
INDEX_LINKS = 10  # under a headline; more than an article's tags and share buttons

KEY_SIZE = 8
FIRST_LINES, LAST_LINES = 8, 12
TOP, FOOT = 3, 6  # within so many lines of an edge, a repeated sentence goes even if a line of the page's own is nearer
SENTENCE = 25  # letters; a shorter line may be a label, such as "Parameters"
LONGEST = 600
SHORT_HASH = 7  # characters, as styling tools write; a longer run with no digit inside is made of abbreviations

_PROTECTED = "pre, th, aside, [role=note], .admonition, .note, .warning, .caution, .important, .tip, .callout"
_NOT_LETTERS = re.compile(r"[\W_]+")
_ASCII_NOT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_YEARS = re.compile(r"(?:19|20)\d\d")


class Role(Enum):
    """The part that an element plays in its page."""

    AROUND = auto()  # menus, teasers, advertisements, small print
    COMMENTS = auto()
    ABOUT = auto()  # an article's byline, date, tags and picture credits
    ASIDE = auto()  # either a NOTE or AROUND; `part_of` tells which
    NOTE = auto()
    BODY = auto()


NAMED = (
    "aside, nav, footer, header, div, section, article, form, figure,"
    " :is(p, ul, ol, dl, table, td):is([class], [id], [role]), li[id*=comment], li.comment"
)

_TELLING_TAGS = frozenset(("aside", "nav", "header", "footer"))
_BY_ROLE = {
    **dict.fromkeys("navigation banner contentinfo search dialog menu menubar".split(), Role.AROUND),
    "complementary": Role.ASIDE,
    **dict.fromkeys("note doc-tip doc-notice doc-footnote doc-example doc-endnotes".split(), Role.NOTE),
}
# Each is matched against whole words of a name, so "commentary" and "shareholders" are not among them.
_BY_WORD = {
    Role.COMMENTS: r"comments\w*|(?<!\w )comment|comment ?(?:list|form|area|box|body|section|thread|wrap\w*)|disqus"
    r"|respond|replies|kommentare|comentarios|commentaires",
    Role.AROUND: r"\w*nav(?:bar|box|igation|header|footer)?|\w*menu|\w*footer|masthead|breadcrumbs?|toolbar"
    r"|share(?:bar|box|daddy|this|tools)?|sharing|social|addthis|related\w*|recommend(?:ed|ations?)|recirc\w*|trending"
    r"|popular|most (?:read|viewed)|(?:read|see) (?:more|next)|more (?:stories|news|from|articles)|teasers?|outbrain"
    r"|taboola|promo(?:tion)?s?|sponsor(?:ed)?|ads?|advert\w*|adsense|newsletters?|subscri(?:be|ption)|sign ?up|cta"
    r"|cookies? (?:banner|bar|notice|consent|law|policy)|consent|gdpr|popup|modal|widget area|pagination|pager|skip"
    r"|copyright|disclaimer|noprint|ambox|catlinks|(?:top|bottom)lang|languages? (?:list|switcher|selector)"
    r"|site header|feedback",
    Role.ASIDE: r"\w*sidebar\w*",
    Role.NOTE: r"admonition\w*|callout|(?:foot|side)?notes?|warning|caution|important|tip|hint|danger",
    Role.ABOUT: r"byline|authors?|bio|dateline|date|timestamp|meta(?:data)?|tags|\w*caption|credits?|gallery|slideshow",
    Role.BODY: r"(?:article|entry|post|story|blog) ?(?:body|content|text)",
}
_PATTERNS = {part: re.compile(rf"\b(?:{words})\b") for part, words in _BY_WORD.items()}
_SPELT = frozenset(re.findall("[a-z]+", " ".join(_BY_WORD.values())))  # with those that tell only in a pair
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Such a class tells a state or a subject, not what the element is.
_STATE = re.compile(r"(?:^|[-_])(?:has|with|without|no|not|is|and|tag|category|topic|format|language|for)[-_].*")
_CHAPTER = re.compile("(?:sub|ref)*(?:sect|chapter|entry$|appendix)")
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_PLAIN_ID = re.compile(r"[\W_]*(?:[a-zA-Z]+[\W_]*+){1,4}+\d*")  # a longer one is made from a title or a hash
_PARSOID_ID = re.compile(r"mw[A-Za-z0-9][\w-]{1,3}")  # a counter in base 64, which Wikipedia puts on every element
_RUN = re.compile(r"[a-f\d]{8}(?:-[a-f\d]{4}){3}|[A-Za-z\d]{4,}")  # a UUID's groups count as one
_DIMENSIONS = re.compile(r"\d{2,4}x\d{2,4}")  # as in "ad300x250"
_HASH = re.compile(r"\d[A-Za-z]|^(?=.*\d)[a-f\d-]{7,}$")
_SYLLABLE = re.compile(r"(?=..).*[aeiouy]", re.IGNORECASE)
_LONG_WORD = re.compile(r"(?=.*[aeiouy])(?=.*[g-zG-Z])[A-Za-z][a-z]{3}")  # which a hash seldom spells


def part_of(node: LexborNode, attributes: Mapping[str, str | None] | None = None) -> Role | None:
    given, tag = node.attributes if attributes is None else attributes, node.tag
    if not given and tag not in _TELLING_TAGS:
        return None
    if given.get("itemprop") == "articleBody":
        return Role.BODY
    part = _by_attributes(node, given)
    if part == Role.ASIDE or (tag == "aside" and part != Role.NOTE):
        return Role.NOTE if part in (None, Role.ASIDE) and _is_remark(node) else Role.AROUND
    return Role.AROUND if tag in _TELLING_TAGS and _frames_page(node) else part


def _by_attributes(node: LexborNode, given: Mapping[str, str | None]) -> Role | None:
    if part := _BY_ROLE.get(given.get("role") or "") or _by_names(given.get("class") or ""):
        return part
    name = given.get("id")
    if not name or not _PLAIN_ID.fullmatch(name) or _PARSOID_ID.fullmatch(name):
        return None
    part = _by_names(name)
    return None if part and _is_named_after_heading(node, name) else part


def _frames_page(node: LexborNode) -> bool:
    """Whether it is a <nav>, the page's own <header>, or a <footer> other than a quotation's or a figure's."""
    above = node.parent.tag if node.parent else None
    if node.tag == "header":
        return above == "body"
    return node.tag == "nav" or (node.tag == "footer" and above not in ("blockquote", "figure"))


def without_hashes(names: str) -> str:
    """Return classes or an id without their generated parts, which spell words by chance, as "css-1ad3xf" does."""
    return _RUN.sub(lambda run: "" if _is_hash(run[0]) else run[0], names)


def _is_hash(run: str) -> bool:
    words = _WORD.findall(run)
    if any(map(_LONG_WORD.match, words)):
        return False
    is_jumbled = len(run) <= SHORT_HASH and len(words) > 2 and not all(map(_SYLLABLE.match, words))
    return is_jumbled or _HASH.search(_DIMENSIONS.sub("", run)) is not None


@lru_cache(maxsize=20_000)
def _by_names(names: str) -> Role | None:
    found = set(map(_by_name, names[:300].split()))
    return next((part for part in _PATTERNS if part in found), None) if any(found) else None


@lru_cache(maxsize=20_000)
def _by_name(name: str) -> Role | None:
    return _by_words(" ".join(_WORD.findall(without_hashes(_STATE.sub("", name)))).lower())


@lru_cache(maxsize=20_000)
def _by_words(words: str) -> Role | None:
    if not any(map(_may_tell, words.split())):
        return None
    return next((part for part, pattern in _PATTERNS.items() if pattern.search(words)), None)


@lru_cache(maxsize=20_000)
def _may_tell(word: str) -> bool:
    """Whether a word of a name may say something of a role. Words are few, so this saves most of the matching."""
    return word in _SPELT or any(pattern.search(word) for pattern in _PATTERNS.values())


def _is_named_after_heading(node: LexborNode, name: str) -> bool:
    """Whether the name only repeats a heading, as the id of a manual's chapter on comments does."""
    if node.tag == "p":
        return True
    heading = node.css_first(_HEADINGS)
    if heading is None or node.css_first("form, time, div[class*=comment], li[class*=comment]"):
        return False
    if node.tag == "section" and (parent := node.parent):
        chapters = (other for other in parent.iter() if other.tag == "section" and other.id)
        return parent.tag == "section" or any(not _by_names(other.id) for other in chapters)
    return bool(_CHAPTER.match(node.attributes.get("class") or "")) or name.isupper()


def _is_remark(aside: LexborNode) -> bool:
    """Whether it stands amid the text and is prose, where a sidebar stands beside it and leads elsewhere."""
    parent = aside.parent
    if parent is None or aside.css_first("form, article, nav") or 3 * linked_size(aside) >= len(aside.text(strip=True)):
        return False
    if parent.tag == "article" or (parent.tag == "section" and parent.id):
        return True
    places = [node.mem_id == aside.mem_id for node in parent.iter() if node.mem_id == aside.mem_id or _is_text(node)]
    return len(places) > 1 and (parent.tag != "body" or not (places[0] or places[-1]))


def _is_text(node: LexborNode) -> bool:
    return node.tag in ("p", "pre") or node.attributes.get("class") in ("para", "paragraph", "titlepage")


def unnamed_footer(body: LexborNode) -> list[LexborNode]:
    """Return the small print that ends a page made of a menu, a headline over many links, and that."""
    headline = body.css_first("h1")
    for block in reversed(list(ancestors(headline))[:-1] if headline else []):
        level = [node for node in (block.parent or block).iter() if node.is_element_node]
        place = next(index for index, node in enumerate(level) if node.mem_id == block.mem_id)
        sizes = [len(node.text(strip=True)) for node in level[place + 1 :]]
        if after := list(compress(level[place + 1 :], sizes)):
            is_small_print = sum(sizes) < SMALL_PRINT and not any(map(_has_structure, after))
            return after if is_small_print and _is_index_under_menu(block, level[:place]) else []
    return []


def _has_structure(node: LexborNode) -> bool:
    return node.css_first(f"{_HEADINGS}, main, article, pre, table") is not None


def _is_index_under_menu(block: LexborNode, before: list[LexborNode]) -> bool:
    return any(node.css_first("a[href]") for node in before) and len(block.css("a[href]")) >= INDEX_LINKS


def linked_size(node: LexborNode) -> int:
    return sum(len(link.text(strip=True)) for link in node.css("a[href]"))


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    """Yield them up to the body."""
    while node.tag != "body" and (parent := node.parent) is not None:
        yield (node := parent)


def letters_of(line: str) -> str:
    """Return the line's letters and digits. Deleting bytes is many times quicker, and leaves the pattern little."""
    letters = line.encode(errors="ignore").translate(None, _ASCII_NOT_LETTERS).decode()
    return letters if letters.isascii() else _NOT_LETTERS.sub("", letters)


def edges_of(text: str, root: LexborNode | None) -> str:
    """Return their keys, end to end."""
    lines = _lines(text[:5_000], text[-6_000:])
    keys = {_key(line): letters for line in lines if len(line) < LONGEST and (letters := letters_of(line))}
    if root is not None and (nodes := root.css(_PROTECTED)):
        near = nodes if len(nodes) <= LAST_LINES + FIRST_LINES else nodes[:FIRST_LINES] + nodes[-LAST_LINES:]
        protected = letters_of("".join(text[:1_500] + text[1_500:][-1_500:] for text in map(LexborNode.text, near)))
        keys = {key: letters for key, letters in keys.items() if letters not in protected}
    return "".join(keys)


def repeated_lines(text: str, keys: Collection[str], anywhere: Collection[str]) -> set[str]:
    """Return the lines with these keys that stand at an edge, and the sentences among those that may stand anywhere."""
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    found = set(_repeated_at_edge(lines[:FIRST_LINES], TOP, keys, anywhere))
    found.update(_repeated_at_edge(lines[: -LAST_LINES - 1 : -1], FOOT, keys, anywhere))
    has_own = any(line not in found for line in lines)
    labels = {line for line in found if len(line) < SENTENCE and lines.count(line) > 1}  # it has other uses here
    return found - labels if has_own else set()


def _repeated_at_edge(lines: list[str], reach: int, keys: Collection[str], anywhere: Collection[str]) -> Iterator[str]:
    """Yield the repeated ones among lines that run from an edge inwards."""
    is_outermost = True
    for place, line in enumerate(lines):
        key = _key(line) if len(line) < LONGEST else None  # as in `edges_of`
        is_sentence = len(line) >= SENTENCE
        is_outermost = is_outermost and key in keys
        if key in keys and (is_outermost or (is_sentence and (place < reach or key in anywhere))):
            yield line


def _lines(opening: str, ending: str) -> list[str]:
    first, last = ([line for line in map(str.strip, part.split("\n")) if line] for part in (opening, ending))
    return [line for line in first[:FIRST_LINES] + last[-LAST_LINES:] if "\t" not in line]


def _key(line: str) -> str:
    return f"{crc32(_YEARS.sub('', line).encode(errors='replace')):08x}"
