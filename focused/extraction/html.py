"""An HTML reply as a document."""

import re

from selectolax.lexbor import LexborHTMLParser

from focused.base.terminal import printable
from focused.extraction import metadata
from focused.extraction.content import all_text, main_markup, main_text
from focused.extraction.document import Document, Link, Reply
from focused.extraction.kinds import Hints, kind_of
from focused.extraction.languages import language_of
from focused.extraction.links import extract_links
from focused.extraction.markup import INVISIBLE, parse
from focused.extraction.passages import Passages, mark_links
from focused.extraction.urls import normalise

SHORT_TEXT = 600  # characters: above an error message or a script's placeholder, below an article
MAX_REFRESH_SECONDS = 10  # a slower meta refresh is a page that means to be read
TITLE_CHARACTERS = 500
TABLE_CELLS = 12
CODE_SPANS = 3

_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_NOT_FOUND = re.compile(
    r"^\W*(?:error\W*)?404\W*(?:$|error|not|page|file)|(?:^|\b(?:page|file|article|404)\W+)not found\b"
    r"|\bpage\b[^.]{0,40}\b(?:(?:not|n.t|cannot) (?:be )?(?:found|exist)|no longer exists)|(?:not|n.t) find th\w+ page"
    r"|seite nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada",
    re.IGNORECASE,
)


def read_html(reply: Reply) -> Document:
    tree, cuts = parse(reply)
    tags = metadata.meta_tags(tree)
    base = _target(tree, "base[href]", reply.url) or reply.url
    canonical = _target(tree, "link[rel~=canonical][href]", base)
    published = metadata.publication_date(tree, tags)
    declared = tree.root and (tree.root.attributes.get("lang") or tree.root.attributes.get("xml:lang"))
    has_script = tree.css_first("script") is not None
    tree.strip_tags(INVISIBLE, recursive=True)
    heading = _text(tree, "h1")
    title = _text(tree, "title") or heading
    links, too_many = extract_links(tree, base, reply.url)
    has_password = tree.css_first("input[type=password]") is not None
    markup = main_markup(tree)
    marked, is_reference = mark_links(markup), _shows_code(markup)
    passages = Passages.of(main_text(marked))
    text, links = passages.text, _placed(links, passages)
    hints = Hints(
        is_reference=is_reference,
        has_table=markup.count("<td") >= TABLE_CELLS,
        has_password=has_password,
        all_lines=lambda: Passages.of(all_text(marked)).lines,
    )
    directives = metadata.meta_directives(tags) | metadata.header_directives(reply.headers.get("x-robots-tag", ""))
    is_short = len(text) < SHORT_TEXT
    return Document(
        url=reply.url,
        title=title,
        text=text,
        own_text=passages.own_text,
        kind=kind_of(reply.url, title, passages, links, hints),
        is_reference=is_reference,
        links=links,
        language=language_of(passages.prose, passages.own_text, declared or reply.headers.get("content-language")),
        published=published,
        canonical=canonical,
        refresh_to=_refresh_target(tags.get("refresh") or reply.headers.get("refresh", ""), base, reply.url),
        noindex=bool(directives & {"noindex", "none"}),
        nofollow=bool(directives & {"nofollow", "none"}),
        is_script_shell=has_script and is_short and (not links or len(text) < SHORT_TEXT / 3),
        is_not_found=is_short and any(_NOT_FOUND.search(part) for part in (title, heading, text[:120])),
        cuts=cuts + ("links",) * (too_many and "links" not in cuts),
    )


def _shows_code(markup: str) -> bool:
    return "<pre" in markup or markup.count("<code") >= CODE_SPANS


def _placed(links: list[Link], passages: Passages) -> list[Link]:
    """Note which links stand amid the page's own text."""
    anchors = {anchor for line in passages.own for anchor in line.anchors}
    return [link._replace(in_text=True) if link.anchor in anchors and not link.in_menu else link for link in links]


def _text(tree: LexborHTMLParser, selector: str) -> str:
    node = tree.css_first(selector)
    return " ".join(printable(node.text()).split())[:TITLE_CHARACTERS] if node else ""


def _target(tree: LexborHTMLParser, selector: str, base: str) -> str | None:
    node = tree.css_first(selector)
    return normalise(node.attributes["href"] or "", base) if node else None


def _refresh_target(instruction: str, base: str, own_url: str) -> str | None:
    match = _REFRESH.match(instruction)
    target = normalise(match[2], base) if match and int(match[1]) <= MAX_REFRESH_SECONDS else None
    return None if target == own_url else target
