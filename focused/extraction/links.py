"""A page's links, each with its anchor text and the text around it."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.base.limits import MAX_LINKS_PER_PAGE
from focused.extraction.document import Link, RawResponse
from focused.extraction.language import code_of, is_language_switch, language_in_url
from focused.extraction.urls import Target, locate, normalise, resolver, route_of, with_route

CONTEXT_CHARACTERS = 80  # on each side: about a dozen words
ANCHOR_CHARACTERS = 200
MAX_TRANSLATIONS = 300
MAX_CHAPTERS = 4

_MENUS = (  # grouped, since that is matched more quickly
    "nav, aside, footer, body > header,"
    " [role]:is([role=navigation], [role=banner], [role=contentinfo], [role=complementary]),"
    " [class]:is(.nav, .navbar, .navigation, .menu, .sidebar, .footer, .breadcrumb, .breadcrumbs),"
    " [id]:is(#nav, #navbar, #navigation, #menu, #sidebar, #footer)"
)
_MARK = "\ufdd0"  # a noncharacter, which Unicode sets aside for a program's own use
_LINKS = (
    "a[href], area[href], frame[src], iframe[src], link[rel~=next][href],"
    " link[type='application/rss+xml'][href], link[type='application/atom+xml'][href]"
)
_UP = (
    "link[rel=up], a[rel=up], a[accesskey=u i],"
    " :is([class*=breadcrumb i], [aria-label*=breadcrumb i], [itemtype$=BreadcrumbList]) a:not([rel~=nofollow])"
)
_NEXT = re.compile(
    r"\W*(?:next|older|more results|weiter|nächste|suivante?|siguiente|próxima|successiva|volgende|далее|次へ|下一页)"
    r"(?: (?:page|posts|entries|results|seite))?\W*|[»›→>]{1,2}",
    re.IGNORECASE,
)


def extract_links(
    tree: LexborHTMLParser, base: str, response: RawResponse, encoding: str, *, to_follow: bool = True
) -> tuple[list[Link], bool]:
    """Return the distinct links to other pages, and whether there were too many.

    Unless they are `to_follow`, they have only what bears on their own page's verdict.
    """
    in_menus = {a.mem_id for menu in tree.css(_MENUS) if menu.tag != "body" for a in menu.css("a")}
    addresses: dict[str, str | None] = {}
    own_url, resolve = response.url, _link_resolver(base, response, encoding)
    chosen, too_many = _one_node_per_url(tree, resolve, own_url, in_menus, addresses)
    if not to_follow:
        nodes = ((url, node) for url, (node, _) in chosen.items())
        return [Link(url, _anchor_text(node), in_menu=node.mem_id in in_menus) for url, node in nodes], too_many
    contexts = _contexts(tree, [node for node, _ in chosen.values()])
    translations = _alternates(tree, base)
    links = []
    for url, (node, is_next) in chosen.items():
        attributes = node.attributes
        anchor = _anchor_text(node)
        in_menu = node.mem_id in in_menus
        declared = attributes.get("hreflang") or attributes.get("lang")
        place = _place_of(node)
        links.append(
            Link(
                url=url,
                anchor=anchor,
                context=contexts.get(node.mem_id, ""),
                region=f"menu {place}" if in_menu else place,
                in_menu=in_menu,
                is_next=is_next or bool(_NEXT.fullmatch(anchor)),
                nofollow="nofollow" in (attributes.get("rel") or "").lower(),
                is_listing=node.tag == "link" and not is_next,
                language=code_of(declared) if declared else translations.get(url) or language_in_url(url, own_url),
                address=addresses[url],
            )
        )
    return links, too_many


def _place_of(node: LexborNode) -> str:
    """Return the tag and the first class of the link's parent, such as "li.toc"."""
    parent = node.parent
    if parent is None:
        return ""
    first_class = (parent.attributes.get("class") or "").partition(" ")[0]
    return f"{parent.tag}.{first_class}"


def chapters_of(tree: LexborHTMLParser, base: str, own_url: str) -> tuple[str, ...]:
    """Return the titles of the pages that this one stands under, the widest first."""
    titles: dict[str, str] = {}
    for node in tree.css(_UP)[: 4 * MAX_CHAPTERS]:
        url = normalise(node.attributes.get("href") or "", base)
        title = node.attributes.get("title") or _anchor_text(node)  # the text may say only "Up"
        if url and url != own_url and len(title) > len(titles.get(url, "")):
            titles[url] = title[:ANCHOR_CHARACTERS]
    return tuple(titles.values())[-MAX_CHAPTERS:]


def translations_of(
    tree: LexborHTMLParser, base: str, own_url: str, links: Sequence[Link]
) -> tuple[tuple[str, str], ...]:
    """Return a language and a URL for each other version of the page, by its `hreflang` and its language switch."""
    named = list(_alternates(tree, base).items())
    named += [(link.url, link.language) for link in links if link.language and is_language_switch(link.url, own_url)]
    versions: dict[str, str] = {}
    for url, language in named:
        if language and url != own_url:
            versions.setdefault(language, url)
    return tuple(versions.items())


def _alternates(tree: LexborHTMLParser, base: str) -> dict[str, str | None]:
    """Return the language of each URL that the page's head names as a version of it."""
    return {
        target.url: code_of(node.attributes["hreflang"])
        for node in tree.css("link[hreflang][href]")[:MAX_TRANSLATIONS]
        if (target := locate(node.attributes["href"] or "", base))
    }


def _link_resolver(base: str, response: RawResponse, encoding: str) -> Callable[[str], Target | None]:
    """Return a function from an href to its target, which is None for a place on the same page."""
    resolve = cache(resolver(base, encoding))
    is_docsify = response.follows_routes and b"$docsify" in response.body

    def resolve_link(href: str) -> Target | None:
        path = href.partition("#")[0]
        if not response.follows_routes or not href.startswith(("#/", "#!/"), len(path)):
            return resolve(path) if path else None
        if is_docsify:  # it names a heading so, where other apps name a record
            href = path + route_of(href).partition("?id=")[0]
        target = resolve(path)
        return with_route(target, href) if target else None

    return resolve_link


def _one_node_per_url(
    tree: LexborHTMLParser,
    resolve: Callable[[str], Target | None],
    own_url: str,
    in_menus: set[int],
    addresses: dict[str, str | None],
) -> tuple[dict[str, tuple[LexborNode, bool]], bool]:
    """Pick each URL's most telling link: its first in the content that has text. Note any rel=next, and its address."""
    chosen: dict[str, tuple[LexborNode, bool]] = {}
    decided: set[str] = set()
    for node in tree.css(_LINKS):
        attributes = node.attributes
        target = resolve(attributes.get("href") or attributes.get("src") or "")
        if target is None:
            continue
        url = target.url
        if target.address is None or url not in addresses:  # the plain one, if the page has that too
            addresses[url] = target.address
        if url == own_url or url in decided:
            continue
        if url not in chosen and len(chosen) == MAX_LINKS_PER_PAGE:
            return chosen, True
        is_next = "next" in (attributes.get("rel") or "").lower().split()
        earlier, was_next = chosen.get(url, (node, False))
        if node.mem_id not in in_menus and node.text(strip=True):
            decided.add(url)
            earlier = node
        chosen[url] = (node if earlier.tag == "link" else earlier, is_next or was_next)
    return chosen, False


def _anchor_text(node: LexborNode) -> str:
    text = node.text().strip()
    if not text:
        image = node.css_first("img[alt]")
        labels = node.attributes
        alt = image.attributes["alt"] if image else labels.get("alt")
        text = alt or labels.get("aria-label") or labels.get("title") or ""
    return " ".join(text[: 4 * ANCHOR_CHARACTERS].split())[:ANCHOR_CHARACTERS]


def _contexts(tree: LexborHTMLParser, nodes: list[LexborNode]) -> dict[int, str]:
    """Return the text around each link, by its node's id. All are marked, so that the page's text is read once."""
    if tree.body is None:
        return {}
    marks = []
    for node in nodes:
        node.insert_before(f"{_MARK}{node.mem_id}{_MARK}")
        node.insert_after(f"{_MARK}-{node.mem_id}{_MARK}")
        marks += [node.prev, node.next]
    pieces = tree.body.text(separator=" ").split(_MARK)
    for mark in marks:
        if mark is not None:
            mark.decompose()
    places: dict[str, int] = {}
    texts, length = [], 0
    for piece, name in zip(pieces[::2], [*pieces[1::2], ""], strict=False):
        if len(piece) > 8 * CONTEXT_CHARACTERS:  # only its ends can be near a link
            piece = f"{piece[: 4 * CONTEXT_CHARACTERS]} {piece[-4 * CONTEXT_CHARACTERS :]}"
        if words := piece.split():
            texts.append(" ".join(words))
            length += len(texts[-1]) + 1
        places[name] = length
    text = " ".join(texts)
    contexts = {}
    for node in nodes:
        start, end = places.get(str(node.mem_id)), places.get(f"-{node.mem_id}")
        if start is not None and end is not None:
            before = text[max(0, start - CONTEXT_CHARACTERS) : start]
            after = text[end : end + CONTEXT_CHARACTERS]
            if start > CONTEXT_CHARACTERS:  # a cut word would be another word
                before = before.partition(" ")[2] or before
            if end + CONTEXT_CHARACTERS < len(text):
                after = after.rpartition(" ")[0] or after
            contexts[node.mem_id] = before + after
    return contexts
