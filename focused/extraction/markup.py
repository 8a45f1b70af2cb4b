"""Markdown and reStructuredText: telling them from plain text, and rendering them as HTML, to be read as that is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

from focused.extraction.document import TextFormat
from focused.extraction.dom import INLINE, element
from focused.extraction.front_matter import split_front_matter
from focused.extraction.maths import FORMULA

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Characters that are rendered and read within half of the time that a page may take. A longer text counts as plain.
LONGEST = {TextFormat.MARKDOWN: 1_000_000, TextFormat.RST: 250_000}
SAMPLE = 30_000  # characters in which Markdown must show itself

_SUFFIXES = {
    "md": TextFormat.MARKDOWN,
    "markdown": TextFormat.MARKDOWN,
    "mdx": TextFormat.MARKDOWN,
    "rst": TextFormat.RST,
}
_SUFFIX = re.compile(r"\.([a-z]+)(?:\.txt)?$")  # Sphinx publishes its sources as NAME.rst.txt
_HEADING = re.compile(r"\n\n#{1,6} +\S.*(?=\n(\n)?)")
_LINK_OR_FENCE = re.compile(r"\]\((?:https?:|[./#]|[\w/-]+\.[a-z]+[)#])|\n```")
_META_NAMES = {"author": "author", "authors": "author", "date": "date", "published": "date", "license": "license"}
_INLINE_TAGS = INLINE | set("br del details div img ins kbd li ol p picture q samp source summary ul wbr".split())
_TAG_NAME = re.compile(r"</?([a-zA-Z][\w-]*)")


@dataclass(frozen=True, slots=True)
class Rendered:
    """A Markdown or reStructuredText source, and its HTML."""

    body: str  # the source without its front matter
    html: str
    text_format: TextFormat


def format_by_name(name: str) -> TextFormat | None:
    """Return the format that a file's name says."""
    found = _SUFFIX.search(name.lower())
    return _SUFFIXES.get(found[1]) if found else None


def looks_like_markdown(text: str) -> bool:
    """Whether it has a heading, and a link or a fence. Headings alone count if none may be a script's comment."""
    sample = "\n\n" + text[:SAMPLE].replace("\r\n", "\n").replace("\n---\n#", "\n\n#", 1)
    blank_lines = _HEADING.findall(sample)
    if not blank_lines:
        return False
    return _LINK_OR_FENCE.search(sample) is not None or sum(map(bool, blank_lines)) == sample.count("\n#")


def render(text: str, text_format: TextFormat) -> Rendered | None:
    """Return a page with the front matter in its head, or None if the text is too long or cannot be parsed."""
    if len(text) > LONGEST[text_format]:
        return None
    fields, body = split_front_matter(text.replace("\r\n", "\n"))
    if text_format == TextFormat.RST:
        from focused.extraction.rst import html_of

        content = html_of(body)
    else:
        content = _markdown().render(body)
    return None if content is None else Rendered(body, f"{_head(fields)}<body>{content}", text_format)


def _head(fields: Mapping[str, str]) -> str:
    language = fields.get("lang") or fields.get("language") or ""
    title = element("title", fields.get("title", ""))
    tags = (f'<meta name={name} content="{escape(fields[key])}">' for key, name in _META_NAMES.items() if key in fields)
    return f'<!doctype html><html lang="{escape(language)}">{title}{"".join(tags)}'


@cache
def _markdown() -> "MarkdownIt":
    """Return a parser of CommonMark with GitHub's tables and formulas, and MkDocs's boxes."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.admon import admon_plugin
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("js-default", {"html": True}).use(admon_plugin)
    parser.use(dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, allow_blank_lines=False)
    parser.add_render_rule("html_inline", _inline_html)
    parser.add_render_rule("math_inline", _formula)
    parser.add_render_rule("math_block", _formula)
    return parser


def _inline_html(_: Any, tokens: Sequence["Token"], place: int, *__: Any) -> str:
    """Return a tag as text unless it formats some. In a sentence, <path> and List<String> are meant to be read."""
    tag = tokens[place].content
    name = _TAG_NAME.match(tag)
    return tag if name is None or name[1].lower() in _INLINE_TAGS else escape(tag)


def _formula(_: Any, tokens: Sequence["Token"], place: int, *__: Any) -> str:
    token = tokens[place]
    tex = " ".join(token.content.split())
    return f"<div>{element(FORMULA, f'$${tex}$$')}</div>" if token.block else element(FORMULA, f"${tex}$")
