"""The one tree from which a page's links, text and Markdown are all derived."""

import re

from selectolax.lexbor import LexborHTMLParser

from focused.extraction.linenumbers import remove_line_numbers
from focused.extraction.maths import write_formulas
from focused.extraction.panels import open_panels
from focused.extraction.superscripts import write_scripts
from focused.extraction.visible import remove_invisible

CONTROLS = ("button", "label", "option")  # those that are left title nothing, and are no part of the text

_FIGURE = re.compile(r"<(/?)fig(?:ure|caption)\b")


def prepare(tree: LexborHTMLParser) -> None:
    """Leave what a reader sees, and spell out what plain text would lose of it."""
    write_formulas(tree)
    remove_invisible(tree)
    remove_line_numbers(tree)
    open_panels(tree)
    write_scripts(tree)


def with_figures(markup: str) -> str:
    """Resiliparse skips every figure, though those that are left in the content hold code, tables and quotations."""
    return _FIGURE.sub(r"<\1div", markup)
