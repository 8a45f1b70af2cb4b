"""An HTML reply as a document."""

import re

from selectolax.lexbor import LexborHTMLParser

from focused.base.terminal import printable
from focused.extraction import metadata
from focused.extraction.content import main_content, text_of
from focused.extraction.dates import Dates, dates_by_headline
from focused.extraction.directives import directives_of, opt_outs_of
from focused.extraction.document import Cut, Document, Kind, Link, Reply
from focused.extraction.edges import edges_of
from focused.extraction.forwarding import STUB_TEXT, Forwarding
from focused.extraction.kinds import Hints, kind_of
from focused.extraction.languages import language_of
from focused.extraction.links import extract_links
from focused.extraction.markup import parse
from focused.extraction.passages import Passages, mark_links
from focused.extraction.preparation import prepare, with_figures
from focused.extraction.urls import locate, normalise, spell

SHORT_TEXT = 600  # characters: above an error message or a script's placeholder, below an article
TITLE_CHARACTERS = 500
TABLE_CELLS = 12

_NOT_FOUND = re.compile(
    r"^\W*(?:error\W*)?404\W*(?:$|error|not|page|file)|(?:^|\b(?:page|file|article|404)\W+)not found\b"
    r"|\bpage\b[^.]{0,40}\b(?:(?:not|n.t|cannot) (?:be )?(?:found|exist)|no longer exists)|(?:not|n.t) find th\w+ page"
    r"|seite nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada",
    re.IGNORECASE,
)


def read_html(reply: Reply, *, to_follow: bool = True) -> Document:
    tree, encoding, cuts = parse(reply)
    tags = metadata.meta_tags(tree)
    base = base_of(tree, reply)
    own = _href(tree, "link[rel~=canonical][href]")
    canonical = None if own is None else locate(own, base, encoding)
    about = metadata.about(tree, tags, base, reply.headers)
    declared = tree.root and (tree.root.attributes.get("lang") or tree.root.attributes.get("xml:lang"))
    has_script = tree.css_first("script") is not None
    forwarding = Forwarding.of(tree, reply.headers.get("refresh", ""))
    prepare(tree)
    shown = Dates() if about.published else dates_by_headline(tree, declared or "")
    heading = _text(tree, "h1")
    title = _text(tree, "title") or heading
    links, too_many = extract_links(tree, base, reply.url, encoding, to_follow=to_follow)
    has_password = tree.css_first("input[type=password]") is not None
    content = main_content(tree)
    passages = _passages(content.markup)
    text, links = passages.text, _placed(links, passages)
    hints = Hints(
        is_reference=content.is_reference,
        has_table=content.markup.count("<td") >= TABLE_CELLS,
        has_password=has_password,
    )
    kind = kind_of(reply.url, title, passages, links, hints)
    if kind == Kind.CONTENT and content.wider not in ("", content.markup) and not metadata.is_dated(tags):
        wider = _passages(content.wider)
        kind = Kind.LIST if kind_of(reply.url, title, wider, _placed(links, wider), hints) == Kind.LIST else kind
    if kind != Kind.LIST:  # where the date is its first entry's
        about = about._replace(published=about.published or shown.published, modified=about.modified or shown.modified)
    directives = directives_of(reply, tags)
    onward = forwarding.target(text)
    refresh_to = None if onward is None else spell(onward or reply.address or reply.url, base, encoding)
    if refresh_to and normalise(refresh_to) == reply.url and (len(text) >= STUB_TEXT or forwarding.always is None):
        refresh_to = None  # a page that keeps itself up to date
    is_short = len(text) < SHORT_TEXT
    return Document(
        url=reply.url,
        address=reply.address,
        title=title,
        text=text,
        own_text=passages.own_text,
        kind=kind,
        is_reference=content.is_reference,
        links=links,
        language=language_of(passages.prose, passages.own_text, declared or reply.headers.get("content-language")),
        **about._asdict(),
        opt_outs=opt_outs_of(reply, tags, directives),
        canonical=canonical.url if canonical else None,
        canonical_address=canonical.address if canonical else None,
        refresh_to=refresh_to,
        edges=edges_of(text, content.root) if to_follow else "",
        noindex="noindex" in directives,
        nofollow="nofollow" in directives,
        is_script_shell=has_script and is_short and (not links or len(text) < SHORT_TEXT / 3),
        is_not_found=is_short and any(_NOT_FOUND.search(part) for part in (title, heading, text[:120])),
        cuts=(*cuts, Cut.LINKS) if too_many and Cut.LINKS not in cuts else cuts,
    )


def base_of(tree: LexborHTMLParser, reply: Reply) -> str:
    """Return the address against which the page's links are resolved."""
    address = reply.address or reply.url
    return spell(_href(tree, "base[href]") or "", address) or address


def _passages(markup: str) -> Passages:
    return Passages.of(text_of(mark_links(with_figures(markup))).replace("\xa0", " "))


def _placed(links: list[Link], passages: Passages) -> list[Link]:
    """Note which links stand amid the page's own text."""
    anchors = {anchor for line in passages.own for anchor in line.anchors}
    return [link._replace(in_text=True) if link.anchor in anchors and not link.in_menu else link for link in links]


def _text(tree: LexborHTMLParser, selector: str) -> str:
    node = tree.css_first(selector)
    return " ".join(printable(node.text()).split())[:TITLE_CHARACTERS] if node else ""


def _href(tree: LexborHTMLParser, selector: str) -> str | None:
    node = tree.css_first(selector)
    return (node.attributes["href"] or "") if node else None
