"""Small operations on an HTML tree that selectolax lacks."""

from html import escape

from selectolax.lexbor import LexborHTMLParser, LexborNode

INLINE = frozenset("a abbr b big cite code em font i mark nobr s small span strong sub sup time tt u var".split())


def select(tree: LexborHTMLParser, selectors: str) -> list[LexborNode]:
    """Return each element once. `css` returns it once for each selector that it matches."""
    return list({node.mem_id: node for node in tree.css(selectors)}.values())


def beside(node: LexborNode, *, after: bool) -> LexborNode | None:
    """Return the element next to this one, unless text stands between them."""
    other = node.next if after else node.prev
    while other is not None and not other.is_element_node:
        if other.is_text_node and (other.text_content or "").strip():
            return None
        other = other.next if after else other.prev
    return other


def children(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node]


def names_of(node: LexborNode) -> str:
    """Return an element's classes and id."""
    given = node.attributes
    return f"{given.get('class') or ''} {given.get('id') or ''}"


def replace(node: LexborNode, markup: str) -> None:
    """Put markup in an element's place. The element is only unlinked, so nodes within it stay valid."""
    holder = node.parser.create_node("div")
    holder.inner_html = markup
    for child in list(holder.iter(include_text=True)):
        node.insert_before(child)
    node.decompose(recursive=False)


def element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text, quote=False)}</{tag}>"
