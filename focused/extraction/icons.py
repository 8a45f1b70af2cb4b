"""Icons that are the values of a table's cells, as text."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.boilerplate import ancestors, letters_of
from focused.extraction.dom import beside, children, select

LONGEST_ICON_NAME = 60  # characters; a longer one describes a picture
_ICONS = "td img[alt], td svg, td [role=img][aria-label]"
_NAMES_NOTHING = re.compile(r"spacer|blank|pixel|image|img|icon|.*\.(?:gif|png|jpe?g|svg|webp)", re.IGNORECASE)


def write_icons(tree: LexborHTMLParser) -> None:
    """Put an icon's name in its place where it is the value of a table's cell, as a tick is."""
    rows: dict[int, _Row] = {}
    named = []
    for icon in select(tree, _ICONS):
        name = _name_of_icon(icon)
        cell = next(node for node in ancestors(icon) if node.tag == "td")
        if not name or (parent := cell.parent) is None:
            continue
        if parent.mem_id not in rows:
            rows[parent.mem_id] = _Row(parent)
        if rows[parent.mem_id].lacks(cell, name):
            named.append((icon, name))
    for icon, name in named:
        icon.insert_before(f"{name} " if beside(icon, after=True) else name)


class _Row:
    """A table's row. One without any text only lays out pictures."""

    def __init__(self, row: LexborNode) -> None:
        cells = children(row)
        self._empty = {cell.mem_id for cell in cells if not _has_text(cell)}
        self._has_text = len(self._empty) < len(cells)
        self._headers = {letters_of(cell.text()) for cell in cells if cell.tag == "th"}

    def lacks(self, cell: LexborNode, name: str) -> bool:
        """Whether the cell is empty without this name, and the row's header does not say it, as a note's does."""
        return self._has_text and cell.mem_id in self._empty and letters_of(name) not in self._headers - {""}


def _has_text(cell: LexborNode) -> bool:
    """Whether a cell has text besides its icons and footnote marks."""
    return len(cell.text(strip=True)) > sum(len(node.text(strip=True)) for node in cell.css("svg, sup, .sr-only"))


def _name_of_icon(icon: LexborNode) -> str:
    title = icon.css_first("title")
    name = icon.attributes.get("alt") or icon.attributes.get("aria-label") or (title.text() if title else "")
    name = " ".join(name.split())
    return "" if len(name) > LONGEST_ICON_NAME or _NAMES_NOTHING.fullmatch(name) else name
