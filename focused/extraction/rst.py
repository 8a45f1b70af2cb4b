"""reStructuredText as HTML. Much of it is written for Sphinx, whose directives and roles docutils does not know."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from threading import Lock
from typing import Any

from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives, roles
from docutils.writers.html5_polyglot import HTMLTranslator, Writer

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,  # a mistake neither shows nor stops the parser
    "halt_level": 5,
    "traceback": True,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "embed_stylesheet": False,
    "syntax_highlight": "none",
    "math_output": "MathJax unused.js",  # which leaves TeX as it is
}
# The directives of docutils that only lay out what the document itself holds.
_STANDARD = frozenset(
    "admonition attention caution compound container csv-table danger epigraph error figure highlights hint image"
    " important list-table math note parsed-literal pull-quote replace rubric sidebar table tip topic unicode"
    " warning".split()
)
_CODE = frozenset("code code-block sourcecode doctest testcode testoutput productionlist".split())
_SILENT = frozenset(
    "contents currentmodule default-domain default-role highlight include index kernel-doc literalinclude meta"
    " moduleauthor raw role sectionauthor rst-class sectnum tabularcolumns testcleanup testsetup".split()
)
_LABELS = {
    "versionadded": "Added in version ",
    "versionchanged": "Changed in version ",
    "versionremoved": "Removed in version ",
    "deprecated": "Deprecated since version ",
}
_STANDARD_ROLES = frozenset("code emphasis literal math pep rfc strong sub subscript sup superscript".split())
_PROSE_ROLES = frozenset(("", *"abbr dfn doc guilabel menuselection ref term".split()))
_OPTION = re.compile(r":[\w-]+:(?:\s|$)")
_TITLED = re.compile(r"(.*\S)\s+<([^<>]+)>", re.DOTALL)
_LOOKUPS = Lock()


def html_of(source: str) -> str | None:
    """Return the body of a page, or None if docutils fails. No file or URL that the source names is read."""
    writer = Writer()
    writer.translator_class = _Translator
    try:
        with _own_lookups():
            return str(publish_parts(source, writer=writer, settings_overrides=_SETTINGS)["body"]) or None
    except Exception:  # odd input can raise nearly anything
        return None


class _Translator(HTMLTranslator):
    def visit_literal(self, node: nodes.literal) -> None:
        """Write <code>, where docutils writes a <span>."""
        self.body.append(f"<code>{escape(node.astext())}</code>")
        raise nodes.SkipNode

    def visit_image(self, node: nodes.image) -> None:
        """Write only its description. With some options, docutils would open its file."""
        self.body.append(f'<img alt="{escape(node.get("alt", ""))}">')
        raise nodes.SkipNode


@contextmanager
def _own_lookups() -> Iterator[None]:
    """Replace the functions by which docutils finds a directive or a role, as Sphinx does. It has no other hook."""
    with _LOOKUPS:
        find_directive, find_role = directives.directive, roles.role

        def directive(name: str, *context: Any) -> Any:
            return find_directive(name, *context) if name.lower() in _STANDARD else (_OtherDirective, [])

        def role(name: str, *context: Any) -> Any:
            return find_role(name, *context) if name.lower() in _STANDARD_ROLES else (_other_role, [])

        directives.directive, roles.role = directive, role  # type: ignore[assignment]
        try:
            yield
        finally:
            directives.directive, roles.role = find_directive, find_role


class _OtherDirective(Directive):
    """Keeps a directive's argument, such as a function's signature, and its content."""

    has_content = True  # with no arguments or options declared, the content has them too

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        if name in _SILENT:
            return []
        argument, start = self._opening()
        content = self.content[start:]
        text = "\n".join(content).strip("\n")
        if name in _CODE:
            return [nodes.literal_block(text, text)]
        if name == "toctree":
            return [nodes.bullet_list("", *(_entry(line) for line in content if line.strip()))]
        box = nodes.container()
        if argument:
            box += nodes.paragraph("", "", *self.state.inline_text(_LABELS.get(name, "") + argument, self.lineno)[0])
        self.state.nested_parse(content, self.content_offset + start, box)
        return [box]

    def _opening(self) -> tuple[str, int]:
        """Return the argument, and the number of lines that it and the options take."""
        has_argument = bool(self.block_text.partition("\n")[0].partition(":: ")[2].strip())
        lines = list(self.content)
        if not lines or not (has_argument or _OPTION.match(lines[0])):
            return "", 0
        end = lines.index("") if "" in lines else len(lines)
        if self.name.lower() in _CODE:  # its code may follow at once
            end = next((place for place in range(1, end) if not _OPTION.match(lines[place])), end)
        return " ".join(line for line in lines[:end] if not _OPTION.match(line)), end


def _entry(line: str) -> nodes.list_item:
    title, target = _title_and_target(line.strip())
    return nodes.list_item("", nodes.paragraph("", "", _link(title, target)))


def _other_role(name: str, source: str, text: str, *_: Any, **__: Any) -> tuple[list[nodes.Node], list[Any]]:
    """Return the words that a reference shows."""
    title, target = _title_and_target(nodes.unescape(text))
    if name == "doc":
        return [_link(title, target)], []
    return [nodes.Text(title) if name in _PROSE_ROLES else nodes.literal(source, title.lstrip("~!"))], []


def _title_and_target(text: str) -> tuple[str, str]:
    titled = _TITLED.fullmatch(text)
    return (titled[1], titled[2]) if titled else (text, text)


def _link(title: str, target: str) -> nodes.Node:
    """Return a link to another source of a manual. Its root is not known, so a path from there gives only the title."""
    if "://" in target:
        return nodes.reference("", title, refuri=target)
    if target.startswith("/") or "*" in target or ":" in target or target == "self":
        return nodes.Text(title)
    return nodes.reference("", title, refuri=f"{target.removesuffix('.rst')}.rst")
