"""markdown/: a file for each page, with its headings, lists, code, tables and formulas."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from html import unescape
from importlib.util import find_spec
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser

from focused.base.files import replacing
from focused.extraction.boilerplate import letters_of
from focused.extraction.cleaning import CONTROLS, prepare
from focused.extraction.document import RawResponse, TextFormat
from focused.extraction.dom import parse
from focused.extraction.html import base_of
from focused.extraction.landmarks import demote_box_titles
from focused.extraction.main_text import Content, main_content, whole_content
from focused.extraction.markup import render
from focused.extraction.maths import FORMULA
from focused.extraction.responses import as_html, is_html, rendered
from focused.extraction.strings import NO_ADDRESS
from focused.extraction.urls import locate, resolver, shown
from focused.output.escapes import PLACEHOLDER, escaped, with_fewer_escapes
from focused.output.snapshot import StoredSnapshot
from focused.store.formats import READING_VERSION
from focused.store.items import FIELDS, without_controls
from focused.store.pages import Page, boilerplate_lines, without_boilerplate

_PLACE = re.compile(rf"{PLACEHOLDER}(\d+){PLACEHOLDER}")
_ENVIRONMENT = r"(?:equation|align|alignat|aligned|eqnarray|gather|multline|displaymath|[pbvBV]?matrix|cases|array)\*?"
_PIECE = r"(?:[^\\<`$]|\\[^<`]|\\?<br>)"  # an escape is taken whole. A backtick could pair with one of real code
_TEX = re.compile(
    r"<(?P<code>pre|code)\b.*?</(?P=code)>"
    rf"|<{FORMULA}>(?P<written>[^<`]*)</{FORMULA}>"
    r"""|<(?:[^>"]|"[^"]*")*+>"""
    # Atomic groups stand for `++`, which Python before 3.11.5 gets wrong around a lookahead.
    rf"|(?P<left>\\\((?>(?:(?!\\[()])(?:{_PIECE}|\$))+)\\\)"
    rf"|\\\[(?>(?:(?!\\[\[\]])(?:{_PIECE}|\$))+)\\\]"
    rf"|\$\${_PIECE}++\$\$"
    rf"|\\begin\{{(?P<name>{_ENVIRONMENT})\}}"
    rf"(?>(?:(?!\\(?:begin|end)\{{(?P=name)\}})(?:{_PIECE}|\$))+)\\end\{{(?P=name)\}}"
    # Between two prices there is a space before the second sign, or a digit after it.
    rf"|\$(?:(?!\s){_PIECE}++(?<!\s)|(?=[^$<]*[\\_^]){_PIECE}++)\$(?!\d))",
    re.DOTALL,
)

HAS_CONVERTER = find_spec("turbohtml") is not None

# The front matter has these, and any fields that pipelines add.
_FACTS = ("id", "relevance", "url", "title", "language", "published", "fetched_at", "opt_outs", "cut")
# What would make a tag, a link, an image, code or emphasis, and what YAML does not allow in a line.
_LIVE = re.compile(r"[<\[\]`*\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_OURS = re.compile(r"\d{6,}-[^/\\]*\.md")
_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+\.) +)*(`{3,})[^`]*$")
_LIKE_A_TAG = re.compile(r"(?<!\\)(`++).*?\1|\\<[^<>`]*(?<!\\)>")  # or a span of code, to pass over
_FIXED_SPACE = re.compile("&nbsp;|[\u2000-\u200a\u202f\u205f]")
LINK_TARGET = re.compile(r"\]\((?:<[^<>]*>|(?:\\[^]]|\\?\](?!\()|[^\\)\]\s])*)\)")


def set_aside(markup: str) -> tuple[str, list[str]]:
    """Return serialised HTML with a placeholder for each formula, and the formulas."""
    formulas: list[str] = []

    def placeholder(found: re.Match[str]) -> str:
        if not (tex := found["written"] or found["left"]):
            return found[0]
        formulas.append(" ".join(unescape(tex.replace("<br>", " ")).split()))
        return f"{PLACEHOLDER}{len(formulas) - 1}{PLACEHOLDER}"

    markup = markup.replace(PLACEHOLDER, "")
    return _TEX.sub(placeholder, markup) if "$" in markup or "\\" in markup else markup, formulas


def put_back(markdown: str, formulas: list[str]) -> str:
    """Where a formula would make a tag or a link, it gets a space, which means nothing to TeX."""

    def in_line(line: re.Match[str]) -> str:
        is_row = line[0].lstrip("> ").startswith("|")

        def formula(place: re.Match[str]) -> str:
            tex = formulas[int(place[1])].replace("](", "] (").replace("<", PLACEHOLDER)
            return tex.replace("|", "\\|") if is_row else tex

        return _PLACE.sub(formula, line[0])

    def in_block(block: str) -> str:
        """A `<` can open a tag only if a `>` follows in its paragraph."""
        before, closing, after = re.sub(".+", in_line, block).rpartition(">")
        return (re.sub(rf"{PLACEHOLDER}(?=\S)", "< ", before) + closing + after).replace(PLACEHOLDER, "<")

    return "\n\n".join(map(in_block, markdown.split("\n\n"))) if formulas else markdown


class MarkdownFiles:
    """Writes the files that are missing or outdated, and removes those of pages that are no longer in the results."""

    def __init__(self, folder: Path, known: Iterable[str] | None, snapshot: StoredSnapshot) -> None:
        """`known` are the names of the files that may have to go, unless any may."""
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._snapshot = snapshot
        self._unclaimed = set(filter(_OURS.fullmatch, os.listdir(folder) if known is None else known))

    def name_of(self, page: Page) -> str:
        """Every version of a page has the name of its first."""
        page = self._snapshot.record.page(page.first_id, whole=False) if page.first_id else page
        slug = re.sub(r"\W+", "-", page.title.lower()).strip("-")[:50] or "page"
        return f"{page.id:06}-{slug}.md"

    def write(self, name: str, page: Page, item: Mapping[str, Any]) -> None:
        """Take a whole page as it was downloaded, and its row."""
        left_out, path = boilerplate_lines(page), self._folder / name
        edited_text = item.get("text") if "text" in page.edited else ""
        front = _front_matter(item, (page.fetched_at, page.title, sorted(left_out), edited_text)).encode()
        if not _begins_with(path, front):
            content = _same_content(path, front) or f"\n{content_of(page, self._snapshot)}\n".encode(errors="replace")
            with replacing(path) as file:
                file.write(front + content)
        self._unclaimed.discard(name)

    def sweep(self, spared: Collection[str] = ()) -> None:
        """Remove the files that have not been written again, but for those that may yet be."""
        for name in self._unclaimed.difference(spared):
            (self._folder / name).unlink(missing_ok=True)
        self._unclaimed.intersection_update(spared)


def content_of(page: Page, snapshot: StoredSnapshot) -> str:
    """Return a whole page as Markdown. If the item pipelines have edited its text, that is all there is."""
    if "text" in page.edited:
        return without_controls(escaped(snapshot.rows.shown(page).text))
    return without_controls(markdown_of(page, snapshot.response(page), boilerplate_lines(page)))


def count_files(folder: Path, last_id: int) -> int:
    """Return how many of the pages up to this one have a file."""
    return sum(int(name.partition("-")[0]) <= last_id for name in os.listdir(folder) if _OURS.fullmatch(name))


def _front_matter(item: Mapping[str, Any], revision: object) -> str:
    facts = {name: value for name, value in item.items() if name in _FACTS or name not in FIELDS}
    facts["revision"] = blake2b(repr((READING_VERSION, revision)).encode(), digest_size=4).hexdigest()
    lines = (f"{name if name.isidentifier() else _inert(name)}: {_inert(value)}\n" for name, value in facts.items())
    return f"---\n{''.join(lines)}---\n"


def _inert(value: Any) -> str:
    """Return a value as YAML that stays text in a renderer that knows no front matter, and takes it for Markdown."""
    if isinstance(value, list):
        return f"[{', '.join(map(_inert, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_inert(name)}: {_inert(part)}' for name, part in value.items())}}}"
    return _LIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _same_content(path: Path, front: bytes) -> bytes:
    """Return what follows a file's front matter if that has the same revision, as after a mark. Else return nothing."""
    with suppress(FileNotFoundError):
        return path.read_bytes().partition(front[front.rindex(b"\nrevision: ") :])[2]
    return b""


def _begins_with(path: Path, opening: bytes) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return file.read(len(opening)) == opening
    return False


def markdown_of(page: Page, response: RawResponse, left_out: Collection[str] = ()) -> str:
    """Return the same content as the page's text, without these lines of it."""
    if HAS_CONVERTER and response.body:
        if is_html(response):
            return _from_html(response, main_content, left_out)
        if source := rendered(response):
            return _from_html(as_html(response, source), whole_content)
    return escaped(without_boilerplate(page).text)


def markdown_of_row(row: Mapping[str, Any]) -> str:
    """Return the text of a row that has no download, as those of `filter` have none."""
    text_format = next((each for each in TextFormat if each == row.get("text_format")), None)
    source = render(row["text"], text_format) if text_format and HAS_CONVERTER else None
    if source is None:
        return escaped(row["text"])
    target = locate(url) if isinstance(url := row.get("url"), str) and "//" in url else None
    response = RawResponse(url=target.url, address=target.address) if target else RawResponse(url=NO_ADDRESS)
    return without_controls(_from_html(as_html(response, source), whole_content))


def _from_html(
    response: RawResponse, content_in: Callable[[LexborHTMLParser], Content], left_out: Collection[str] = ()
) -> str:
    tree, encoding, _ = parse(response)
    resolve = resolver(base_of(tree, response), encoding)
    prepare(tree)
    root = content_in(tree).root
    if root is None:
        return ""
    root.strip_tags(list(CONTROLS), recursive=True)
    demote_box_titles(root)
    for link in root.css("a"):
        href = link.attributes.get("href") or "#"
        target = None if href.startswith("#") or not link.text(strip=True) else resolve(href)
        for name in link.attributes:
            del link.attrs[name]
        if target and target.url.startswith(NO_ADDRESS):  # from one file to another
            link.attrs["href"] = quote(href.partition("#")[0], safe="%/") + _fragment(href)
        elif target:
            link.attrs["href"] = shown(*target) + _fragment(href)
    markup, formulas = set_aside(_FIXED_SPACE.sub(" ", root.inner_html or ""))
    markdown = put_back(_unescaped(_converted(markup)), formulas)
    if left_out or "\\<" in markdown:
        markdown = "\n".join(_finished(markdown, set(map(letters_of, left_out))))
    return markdown.strip()


def _fragment(href: str) -> str:
    fragment = href.partition("#")[2].strip()
    return "#" + quote(fragment, safe="%/?:@!$&'()*+,;=", errors="replace") if fragment else ""


def _converted(markup: str) -> str:
    """A table's cell holds one line in Markdown, so a table that holds more is taken apart."""
    from turbohtml import Markdown, parse

    if "<table" in markup:
        own = parse(markup)
        for table in own.select("table:has(table, pre, h1, h2, h3, h4), table[role=presentation]"):
            for part in [table, *table.select(":scope > *, :scope > * > tr, :scope > * > tr > *")]:
                part.tag = "div"
        markup = own.html
    images, links = Markdown.Images(mode="ignore"), Markdown.Links(autolink=False)
    return parse(markup).to_markdown(Markdown(images=images, links=links, tables=Markdown.Tables(cell_blocks="text")))


def _lines(markdown: str) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether it belongs to a block of code."""
    fence = ""
    for line in markdown.split("\n"):
        if (mark := _FENCE.match(line)) and len(mark[1]) >= len(fence):
            fence = "" if fence else mark[1]
        yield line, bool(fence or mark)


def _unescaped(markdown: str) -> str:
    """Remove the needless escapes. The converter writes one wherever a character can have a meaning."""
    if "\\" not in markdown:
        return markdown
    parts = []
    for is_code, lines in groupby(_lines(markdown), key=itemgetter(1)):
        part = "\n".join(line for line, _ in lines)
        parts.append(part if is_code else "\n\n".join(map(with_fewer_escapes, part.split("\n\n"))))
    return "\n".join(parts)


def _finished(markdown: str, unwanted: set[str]) -> Iterator[str]:
    """Yield the lines but for the unwanted, with both ends of anything like a tag escaped. Code stays as it is."""
    is_after_blank = True
    for line, is_code in _lines(markdown):
        if not is_code:
            if (is_after_blank and not line) or (unwanted and letters_of(LINK_TARGET.sub("", line)) in unwanted):
                continue
            line = _LIKE_A_TAG.sub(lambda found: found[0] if found[1] else f"{found[0][:-1]}\\>", line)
        is_after_blank = not line
        yield line
