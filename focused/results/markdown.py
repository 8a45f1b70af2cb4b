"""markdown/: a file for each page, with its headings, lists, code and tables."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from html_to_markdown import ConversionOptions, convert

from focused.base.files import replacing
from focused.extraction.content import main_markup
from focused.extraction.document import Reply
from focused.extraction.markup import parse
from focused.extraction.reading import is_html
from focused.extraction.urls import normalise
from focused.results.items import without_controls
from focused.store.pages import Page

_OPTIONS = ConversionOptions(
    extract_metadata=False, skip_images=True, escape_misc=True, autolinks=False, compact_tables=True
)
_OURS = re.compile(r"\d{6,}-.*\.md")


def write_markdown(folder: Path, pages: Iterable[Page], reply_of: Callable[[Page], Reply]) -> None:
    """Add the pages that have no file yet, and remove the files of pages that are no longer in the results."""
    folder.mkdir(exist_ok=True)
    stale = {path.name for path in folder.iterdir() if _OURS.fullmatch(path.name)}
    for page in pages:
        slug = re.sub(r"\W+", "-", page.title.lower()).strip("-")[:50] or "page"
        name = f"{page.id:06}-{slug}.md"
        if name in stale:
            stale.remove(name)
        else:
            with replacing(folder / name) as file:
                file.write(markdown_of(page, reply_of(page)).encode())
    for name in stale:
        (folder / name).unlink()


def markdown_of(page: Page, reply: Reply) -> str:
    facts = {name: getattr(page, name) for name in ("url", "title", "language", "published", "fetched_at")}
    front = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in facts.items())
    front = front.replace("<", "\\u003c")  # a renderer that knows no front matter would take a title's tags for HTML
    return without_controls(f"---\n{front}---\n\n{_content(page, reply).strip()}\n")


def _content(page: Page, reply: Reply) -> str:
    if is_html(reply):
        tree, _ = parse(reply)
        node = tree.css_first("base[href]")
        base = (node and normalise(node.attributes["href"] or "", page.url)) or page.url
        tree.strip_tags(["iframe", "video", "audio", "object", "embed"], recursive=True)
        for link in tree.css("a[href]"):
            href = link.attributes["href"] or "#"
            if href.startswith("#") or not (url := normalise(href, base)):
                link.unwrap()
            else:
                link.attrs["href"] = url
        try:
            return convert(main_markup(tree), _OPTIONS).content or ""
        except Exception:  # the converter refuses some markup, and the text is better than nothing
            pass
    return re.sub(r"([\\<>\[\]`*_#&])", r"\\\1", page.text)
