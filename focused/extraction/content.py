"""A page's main content, without its menus."""

from functools import lru_cache

from resiliparse.extract.html2text import extract_plain_text
from selectolax.lexbor import LexborHTMLParser

from focused.extraction.markup import INVISIBLE, MAIN, MENUS

# Resiliparse takes a table of contents, or a wrapper with an unlucky class name, for boilerplate.
# When it leaves less than this share of the text, it has removed the content.
LEAST_SHARE = 0.25


def main_markup(tree: LexborHTMLParser) -> str:
    """Return the HTML of the main content, as far as the page's own markup tells. This takes `tree` apart."""
    tree.strip_tags(INVISIBLE, recursive=True)
    root = tree.css_first(MAIN)
    if root is None or not root.text(strip=True):
        root = tree.body
    if root is None:
        return ""
    for menu in reversed(root.css(MENUS)):  # inner ones first
        if menu.mem_id != root.mem_id and not menu.css_first("article h1, main"):
            menu.decompose()
    return root.inner_html or ""


def main_text(markup: str) -> str:
    """Return the text of `markup`, less any boilerplate that is left, with paragraphs kept."""
    text = extract_plain_text(markup, main_content=True, list_bullets=False, alt_texts=False)
    if len(text) >= LEAST_SHARE * len(markup):
        return text
    everything = all_text(markup)
    return text if len(text) >= LEAST_SHARE * len(everything) else everything


@lru_cache(maxsize=1)  # a page's kind may need it again
def all_text(markup: str) -> str:
    return extract_plain_text(markup, list_bullets=False, alt_texts=False)
