"""An HTML response as a document. That may be a meta refresh, which only sends the browser on."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from focused.base.terminal import printable
from focused.extraction import metadata
from focused.extraction.boilerplate import edges_of
from focused.extraction.cleaning import prepare, with_figures
from focused.extraction.dates import Dates, dates_by_headline
from focused.extraction.directives import directives_of, opt_outs_of
from focused.extraction.document import Cut, Document, Kind, Link, RawResponse
from focused.extraction.dom import parse, remove_invisible
from focused.extraction.language import is_plainly_english, language_of
from focused.extraction.links import chapters_of, extract_links, translations_of
from focused.extraction.main_text import Content, main_content, text_of, whole_content
from focused.extraction.page_kind import Hints, kind_of
from focused.extraction.passages import Passages, mark_links
from focused.extraction.urls import Target, locate, normalise, resolve_url, route_of, without_route

MAX_REFRESH_SECONDS = 10  # a slower one is a page that means to be read
STUB_TEXT = 200  # letters: "You are being redirected. If nothing happens, click here."
STUB_SCRIPTS = 2_000

_REFRESH = re.compile(
    r"""\s*(?=[\d.])(\d{0,9})[\d.]*\s*(?:[;,]\s*)?(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL,
)
_SETS_LOCATION = re.compile(
    r"""\blocation(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()\s*(["'`])([^"'`\s$]+)\1"""
    r"""(?!\s*\+(?!\s*(?:window\.)?location\.(?:hash|search)))"""
)
_CONDITIONAL = re.compile(r"\bif\b|\bfunction\s+\w|click|submit|&&|\|\|")

SHORT_TEXT = 600  # characters: above an error message or a script's placeholder, below an article
TITLE_CHARACTERS = 500
TABLE_CELLS = 12
ENGLISH_SAMPLE = 4_000  # characters

_IN_BOOK = "[rel=up], [rel=contents], a[accesskey=u]"  # how a page of a manual points to its chapter
_CODE = re.compile(r"<(?:code|pre|tt|var|samp|dt)\b")
_NOT_FOUND = re.compile(
    r"^\W*(?:error\W*)?404\W*(?:$|error|not|page|file)|(?:^|\b(?:page|file|article|404)\W+)not found\b"
    r"|\bpage\b[^.]{0,40}\b(?:(?:not|n.t|cannot) (?:be )?(?:found|exist)|no longer exists)|(?:not|n.t) find th\w+ page"
    r"|seite nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Forwarding:
    """Where a page sends the browser, by a refresh or a script. An empty target is the page itself."""

    always: str | None
    if_stub: str | None  # a page with text of its own has these for browsers without scripts, or for its buttons

    @classmethod
    def of(cls, tree: LexborHTMLParser, header: str) -> "Forwarding":
        tags = tree.css("meta[http-equiv=refresh i][content]")
        hidden = {tag.mem_id for tag in tree.css("noscript meta")} if tags else set()
        shown, for_no_script = (
            next((tag.attributes["content"] or "" for tag in tags if (tag.mem_id in hidden) == wanted), "")
            for wanted in (False, True)
        )
        return cls(_refresh_target(shown or header), _script_target(tree) or _refresh_target(for_no_script))

    def target(self, text: str) -> str | None:
        return self.if_stub if self.always is None and len(text) < STUB_TEXT else self.always


def _refresh_target(instruction: str) -> str | None:
    match = _REFRESH.match(instruction.partition("\n")[0] or instruction)
    if match is None or int(match[1] or 0) > MAX_REFRESH_SECONDS:
        return None
    return (match[2] or match[3] or match[4] or "").strip()


def _script_target(tree: LexborHTMLParser) -> str | None:
    """Return the target of a short script that always goes there. Any other would have to be run."""
    scripts = (script.text() for script in tree.css("script:not([src])")[:5])
    code = "\n".join(script for script in scripts if len(script) < STUB_SCRIPTS and "location" in script)
    code += (tree.body and tree.body.attributes.get("onload")) or ""
    targets = {match[2].replace("\\/", "/") for match in _SETS_LOCATION.finditer(code)}
    return targets.pop() if len(targets) == 1 and not _CONDITIONAL.search(code) else None


def read_html(response: RawResponse, *, to_follow: bool = True, is_whole: bool = False) -> Document:
    """Return the page's main text, or all of it if it `is_whole`, with its links and what it says of itself."""
    tree, encoding, cuts = parse(response)
    tags = metadata.meta_tags(tree)
    base = base_of(tree, response)
    canonical = _canonical(tree, response.url, base, encoding)
    about = metadata.about(tree, tags, base, response.headers)
    declared = _declared_language(tree)
    has_script = tree.css_first("script") is not None
    forwarding = Forwarding.of(tree, response.headers.get("refresh", ""))
    is_in_book = tree.css_first(_IN_BOOK) is not None
    chapters = chapters_of(tree, base, response.url)
    prepare(tree)
    shown = Dates() if about.published else dates_by_headline(tree, declared)
    heading = _text(tree, "h1")
    title = _text(tree, "title") or heading
    links, too_many = extract_links(tree, base, response, encoding, to_follow=to_follow)
    translations = translations_of(tree, base, response.url, links) if to_follow else ()
    has_password = tree.css_first("input[type=password]") is not None
    content = whole_content(tree) if is_whole else main_content(tree)
    passages = _passages(content.markup)
    text, links = passages.text, _placed(links, passages)
    hints = Hints(
        is_reference=content.is_reference,
        is_manual=is_in_book or content.is_manual,
        names_code=_CODE.search(content.markup) is not None,
        list_items=content.markup.count("<li"),
        has_table=content.markup.count("<td") >= TABLE_CELLS,
        has_password=has_password,
    )
    kind = kind_of(response.url, title, passages, links, hints)
    may_be_list = kind == Kind.CONTENT and not metadata.is_dated(tags)
    if may_be_list and _is_within_list(content, response.url, title, links, hints):
        kind = Kind.LIST
    if kind != Kind.LIST:  # where the date is its first entry's
        about = about.completed_by(shown)
    directives = directives_of(response, tags)
    return Document(
        url=response.url,
        address=response.address,
        title=title,
        text=text,
        own_text=passages.own_text,
        kind=kind,
        is_reference=content.is_reference,
        is_manual=hints.is_manual,
        chapters=chapters,
        links=links,
        language=language_of(passages.prose, passages.own_text, declared or response.headers.get("content-language")),
        translations=translations,
        **about._asdict(),
        opt_outs=opt_outs_of(response, tags, directives),
        canonical=canonical.url if canonical else None,
        canonical_address=canonical.address if canonical else None,
        refresh_to=_refresh_to(forwarding, text, response, base, encoding),
        edges=edges_of(text, content.root) if to_follow else "",
        noindex="noindex" in directives,
        nofollow="nofollow" in directives,
        is_script_shell=has_script and _is_nearly_empty(text, links, response.url),
        is_not_found=_says_not_found(title, heading, text),
        cuts=_with_link_cut(cuts) if too_many else cuts,
    )


def rough_document(response: RawResponse) -> Document | None:
    """Return the page's title and all its text outside menus, in a tenth of the time that `read_html` takes.

    Return None if that text is short or is not plainly English.
    """
    tree = parse(response).tree
    remove_invisible(tree)
    tree.strip_tags(["nav", "footer", "noscript"], recursive=True)
    text = " ".join(tree.body.text(separator=" ").split()) if tree.body else ""
    if len(text) < SHORT_TEXT or not is_plainly_english(text[len(text) // 3 :][:ENGLISH_SAMPLE]):
        return None
    return Document(url=response.url, title=_text(tree, "title"), text=text)


def _is_within_list(content: Content, url: str, title: str, links: list[Link], hints: Hints) -> bool:
    """Whether the main content is only a part of the page's text, and all of that together is a list."""
    if content.wider in ("", content.markup):
        return False
    wider = _passages(content.wider)
    return kind_of(url, title, wider, _placed(links, wider), hints) == Kind.LIST


def _canonical(tree: LexborHTMLParser, url: str, base: str, encoding: str) -> Target | None:
    """Return the target of the page's canonical link. A route has none: its head is the whole app's."""
    href = _href(tree, "link[rel~=canonical][href]")
    if href is None or route_of(url):
        return None
    return locate(href, base, encoding)


def _declared_language(tree: LexborHTMLParser) -> str:
    attributes = tree.root.attributes if tree.root else {}
    return attributes.get("lang") or attributes.get("xml:lang") or ""


def _refresh_to(forwarding: Forwarding, text: str, response: RawResponse, base: str, encoding: str) -> str | None:
    """Return the address to which a page with this text sends the browser, if it does."""
    onward = forwarding.target(text)
    if onward is None:
        return None
    address = resolve_url(onward or response.address or response.url, base, encoding)
    is_reload = address is not None and normalise(address) == without_route(response.url)
    if is_reload and (len(text) >= STUB_TEXT or forwarding.always is None):
        return None  # a page that keeps itself up to date
    return address


def _is_nearly_empty(text: str, links: list[Link], url: str) -> bool:
    """Whether a page has next to no text, or little text and no link but to its own routes."""
    if len(text) < SHORT_TEXT / 3:
        return True
    return len(text) < SHORT_TEXT and all(without_route(link.url) == without_route(url) for link in links)


def _says_not_found(title: str, heading: str, text: str) -> bool:
    return len(text) < SHORT_TEXT and any(_NOT_FOUND.search(part) for part in (title, heading, text[:120]))


def _with_link_cut(cuts: tuple[str, ...]) -> tuple[str, ...]:
    return cuts if Cut.LINKS in cuts else (*cuts, Cut.LINKS)


def base_of(tree: LexborHTMLParser, response: RawResponse) -> str:
    """Return the address against which the page's links are resolved."""
    address = response.address or response.url
    return resolve_url(_href(tree, "base[href]") or "", address) or address


def _passages(markup: str) -> Passages:
    return Passages.of(text_of(mark_links(with_figures(markup))).replace("\xa0", " "))


def _placed(links: list[Link], passages: Passages) -> list[Link]:
    """Return the links, with `in_text` set for those that stand amid the page's own text."""
    anchors = {anchor for line in passages.own for anchor in line.anchors}
    return [link._replace(in_text=True) if link.anchor in anchors and not link.in_menu else link for link in links]


def _text(tree: LexborHTMLParser, selector: str) -> str:
    node = tree.css_first(selector)
    return " ".join(printable(node.text()).split())[:TITLE_CHARACTERS] if node else ""


def _href(tree: LexborHTMLParser, selector: str) -> str | None:
    node = tree.css_first(selector)
    return (node.attributes["href"] or "") if node else None
