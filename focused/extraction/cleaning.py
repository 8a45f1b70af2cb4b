"""Cleaning a page's tree of panels, line numbers and scripts' markup. Links, text and Markdown all derive from it."""

import re
from collections import Counter
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.dom import INLINE, beside, children, element, names_of, remove_invisible, replace, select
from focused.extraction.icons import write_icons
from focused.extraction.maths import write_formulas

LONGEST_TITLE = 400
FEW = 10  # controls; among more, it saves time to pass over those of menus

_CONTROLS = "button, summary, legend, label, [aria-controls], a[data-toggle], a[data-bs-toggle]"
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6 dt".split())
_TARGETS = ("aria-controls", "data-bs-target", "data-target", "href")
_FOLDING = re.compile(r"accordion|collaps|faq|question|spoiler|disclos|(?<![a-z])tab(?:s|bed|links?)?(?![a-z])", re.I)
_COMMAND = re.compile(  # what a button does, and not what its panel is about
    r"\W*(?:(?:show|hide|read|see|view|load|expand|collapse|toggle|open|close|copy|share|more|less|menu|search|reply)"
    r"(?: (?:more|less|all|full|this|to|sub ?menu|menu|nav\w*|\d+)\b[^?]{0,25})?\W*)?",
    re.IGNORECASE,
)

_GUTTER = re.compile(
    r"line[-_]?(?:n[our]|index|count)|gutter|numbering|blob-num|select-none|user-select: ?none"
    r"|(?<![a-z])(?:ln[rt]?|nums|lnum)(?![a-z])",
    re.IGNORECASE,
)
_CODE = re.compile(r"code|source|highlight|syntax", re.IGNORECASE)
# The classes that highlighters give a literal.
_LITERAL = re.compile(r"\b(?:m[if]?|dv|nu0|pl-c1|lit)\b|number|numeric|literal|constant|color:")
_NUMBERS = re.compile(r"(?:\s*+\d{1,6}+[.:|]?)++\s*")
_OUTSIDE_PRE = ".lineno, .line-number, .linenumber, .CodeMirror-linenumber, .cm-lineNumbers"

LONGEST = 40  # characters; more is small print
CONTEXT = 40  # characters on either side that tell what one means

# Wikipedia's references are removed later.
_SCRIPTS = "sup:not(.reference), sub, span[style*='vertical-align'], span.superscript, span.subscript, .sfrac .sr-only"
_SHIFT = re.compile(r"vertical-align:\s*(sup|sub)|\b(sup|sub)(?:er)?script")
_PLAIN = "0123456789+-−–=()"
_RAISED, _LOWERED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾"), str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
_TRADEMARKS = {"TM": "™", "tm": "™", "(TM)": "™", "SM": "℠", "(R)": "®"}
_NOTE_NAME = re.compile(r"note|\bfn|cit(?:e|ation)|\bref|xref", re.IGNORECASE)
_NOTE_MARK = re.compile(r"\d{1,3}(?: ?[,–-] ?\d{1,3})*|[a-z]")
_ORDINAL = re.compile(r"st|nd|rd|th|[eè]re?s?|res?|i?[eè]mes?|nde|de|ste|\.?[ºª]|\.[oa]|-?(?:й|я|го)", re.IGNORECASE)
_ROMANCE = frozenset("fr es pt it ca gl".split())
_ABBREVIATION = re.compile(r"\b(?:M(?:mes?|lles?|gr|rs?|c)|[DP]re?|Ste?|[Nn]os?|Cie|[IVX]+(?:er?|re|ème))$")
_MEASURE = re.compile(r"(?:met(?:er|re)|mile|yard|second)s?$|^(?:inch|inches|foot|feet|(?:sin|cos|tan)h?|log)$")
_LAST_WORD = re.compile(r"[^\W\d_]+$")
_WIDE = re.compile("[\u2e80-\ud7af]")  # Chinese, Japanese and Korean
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d$")
_PRICE = re.compile(r"[$€£] ?[\d,]+$")
_REMARK = re.compile(r"[^\W\d_]{4}[^()+*/=−]*\)$")  # words in brackets, and not a term
_SENTENCE = re.compile(r"[^\W\d_]{3,} [^\W\d_]{2,}|[^\W\d_]{2,} [^\W\d_]{3,}")

CONTROLS = ("button", "label", "option")  # those that are left title nothing, and are no part of the text

_FIGURE = re.compile(r"<(/?)fig(?:ure|caption)\b")


def open_panels(tree: LexborHTMLParser) -> None:
    """Show the panels of accordions and tabs, and turn their controls into titles."""
    controls = select(tree, _CONTROLS)
    menus = tree.css("nav, footer") if len(controls) > FEW else []
    in_menus = {node.mem_id for menu in menus for node in menu.css("button:not([role=tab]), label")}
    panels = _Panels(tree, controls)
    for control in reversed(controls):
        parent = control.parent
        if parent is None or control.mem_id in in_menus or control.attrs.get("aria-haspopup") not in (None, "false"):
            continue
        if control.tag in ("summary", "legend"):  # each is a line of its own
            control.insert_after(tree.create_node("div"))
        else:
            panels.open(control, parent)


class _Panels:
    """The panels that a page's controls open. Many controls may name one, so each is looked at once."""

    def __init__(self, tree: LexborHTMLParser, controls: list[LexborNode]) -> None:
        self._tree = tree
        self._tabs = Counter(node.attrs.get("aria-controls") for node in controls if node.attrs.get("role") == "tab")
        self._by_id: dict[str | None, LexborNode] = {}
        self._holds_text: dict[int, bool] = {}

    def open(self, control: LexborNode, parent: LexborNode) -> None:
        """Show the control's panel under its title, if it has both."""
        is_tab = control.attrs.get("role") == "tab" or _toggled(control) in ("tab", "pill")
        if is_tab and self._is_filter(control):
            return
        title = " ".join(control.text(separator=" ").split())
        if not title or len(title) > LONGEST_TITLE:
            return
        is_heading = _fills_heading(control, parent)
        if not is_heading and (_COMMAND.fullmatch(title) or not (is_tab or _may_fold(control, parent, title))):
            return
        panel = self._named_by(control)
        if is_tab and self._move_title(control, panel, title):
            return
        is_shown = self._show_if_text(panel or beside(control, after=True) or beside(parent, after=True))
        _keep_title(control, parent, title, is_heading=is_heading, has_panel=is_shown or is_tab)

    def _is_filter(self, tab: LexborNode) -> bool:
        """Whether other tabs name the same panel."""
        name = tab.attrs.get("aria-controls")
        return bool(name) and self._tabs[name] > 1

    def _named_by(self, control: LexborNode) -> LexborNode | None:
        name = next(filter(None, map(control.attributes.get, _TARGETS)), None)
        if not name:
            return None
        if not self._by_id:
            self._by_id = {node.id: node for node in reversed(self._tree.css("div[id], section[id], dd[id], p[id]"))}
        return self._by_id.get(name.removeprefix("#"))

    def _move_title(self, tab: LexborNode, panel: LexborNode | None, title: str) -> bool:
        """Show a tab's panel with the title as its first line. Return whether that could be done."""
        if panel is None or panel.first_child is None or tab.tag not in ("button", "a", "li"):
            return False
        _show(panel)
        heading = self._tree.create_node("p")
        heading.insert_child(title)
        panel.first_child.insert_before(heading)
        tab.decompose(recursive=False)
        return True

    def _show_if_text(self, panel: LexborNode | None) -> bool:
        """Show a panel that holds text, and return whether it does."""
        if panel is None:
            return False
        if panel.mem_id not in self._holds_text:
            self._holds_text[panel.mem_id] = _is_text(panel)
        if self._holds_text[panel.mem_id]:
            _show(panel)
        return self._holds_text[panel.mem_id]


def _fills_heading(control: LexborNode, parent: LexborNode) -> bool:
    is_heading = parent.tag in _HEADINGS or parent.attributes.get("role") == "heading"
    return is_heading and parent.text(strip=True) == control.text(strip=True)


def _keep_title(control: LexborNode, parent: LexborNode, title: str, *, is_heading: bool, has_panel: bool) -> None:
    """Turn a button or label that titles something into text, since those that are left are removed."""
    if control.tag not in ("button", "label"):
        return
    if is_heading:
        control.unwrap()
    elif has_panel or (control.tag == "label" and _FOLDING.search(names_of(parent))):
        has_heading = control.css_first("h2, h3, h4, h5, h6") is not None
        replace(control, control.inner_html or "" if has_heading else element("p", title))


def _toggled(control: LexborNode) -> str | None:
    """Return the kind of thing that it opens, in Bootstrap's terms."""
    return control.attrs.get("data-toggle") or control.attrs.get("data-bs-toggle")


def _may_fold(control: LexborNode, parent: LexborNode, title: str) -> bool:
    given = control.attributes
    if _FOLDING.search(f"{names_of(control)} {names_of(parent)} {_toggled(control)}"):
        return True
    if control.tag == "label":  # of a check box that style sheets use as a switch
        switch, panel = beside(control, after=False), beside(control, after=True)
        return bool(switch and panel and switch.tag == "input" and panel.tag in ("div", "section", "article"))
    return "aria-expanded" in given or "aria-controls" in given or title.endswith(("?", "？"))


def _is_text(panel: LexborNode) -> bool:
    """Whether a panel holds text to read, and is no menu, form or dialog."""
    if panel.tag in ("button", "label", "nav") or panel.css_first("input, button, nav, [role=dialog], [role=menu]"):
        return panel.css_first("p, pre") is not None and panel.css_first("input, nav, [role=dialog]") is None
    return 2 * sum(len(link.text(strip=True)) for link in panel.css("a")) < len(panel.text(strip=True))


def _show(panel: LexborNode) -> None:
    for name in ("hidden", "style"):
        if name in panel.attributes:
            del panel.attrs[name]


def remove_line_numbers(tree: LexborHTMLParser) -> None:
    for node in reversed(select(tree, f"table, pre, pre > ol, pre > code > ol, {_OUTSIDE_PRE}")):
        if node.tag == "table":
            _from_table(node)
        elif node.tag == "pre":
            _from_within(node)
            _from_beside(node)
        elif node.tag == "ol":
            replace(node, element("span", _lines(node)))
        elif node.parent is not None and node.tag != "td" and _numbers(node) and not _is_in_sentence(node):
            node.decompose(recursive=False)


def _numbers(node: LexborNode) -> list[int]:
    """Return the numbers in an element that holds nothing else."""
    text = node.text(separator=" ")
    return list(map(int, re.findall(r"\d+", text))) if _NUMBERS.fullmatch(text) else []


def _is_run(numbers: list[int]) -> bool:
    return len(numbers) > 1 and all(second == first + 1 for first, second in pairwise(numbers))


def _is_gutter(node: LexborNode) -> bool:
    given = node.attributes
    is_marked = given.get("aria-hidden") == "true" or "data-line-number" in given or "unselectable" in given
    return is_marked or bool(_GUTTER.search(f"{names_of(node)} {given.get('style')}"))


def _is_in_sentence(node: LexborNode) -> bool:
    before = node.prev
    return before is not None and before.is_text_node and bool(before.text().rpartition("\n")[2].strip())


def _from_table(table: LexborNode) -> None:
    """Remove the line numbers of code in a table. They are all in one cell, or each in its own row."""
    first = table.css_first("td, th")
    if first is None:
        return
    is_named = _is_gutter(first) or any(map(_is_gutter, children(first)[:1]))
    if not (is_named or _numbers(first)) or len(table.css("table")) > 1:
        return
    rows = [children(row) for row in table.css("tr")]
    if not all(map(_may_be_numbered, rows)):
        return
    cells = [row[1] for row in rows]
    is_in_pre = table.parent is not None and table.parent.tag in ("pre", "code")
    is_code = is_in_pre or cells[0].css_first("pre, code, tt") or _CODE.search(names_of(cells[0]) + names_of(table))
    if is_code and (is_named or _counts_lines(rows, is_in_pre=is_in_pre)):
        replace(table, _listing(cells, is_in_pre=is_in_pre))


def _may_be_numbered(row: list[LexborNode]) -> bool:
    """Whether a row has two cells, and nothing but numbers in the first."""
    return len(row) == 2 and (not row[0].text(strip=True) or bool(_numbers(row[0])))


def _counts_lines(rows: list[list[LexborNode]], *, is_in_pre: bool) -> bool:
    """Whether the first column of a table of code numbers its lines, though no name says so."""
    numbers = [number for row in rows for number in _numbers(row[0])]
    if len(rows) == 1:
        return _is_run(numbers) or rows[0][0].css_first("pre") is not None
    return _is_run(numbers) and (is_in_pre or all(_is_listed_line(row[1]) for row in rows))


def _listing(cells: list[LexborNode], *, is_in_pre: bool) -> str:
    """Return the markup of the code in these cells."""
    if len(cells) == 1 and len(cells[0].css("pre")) == 1:
        return cells[0].inner_html or ""
    return element("span" if is_in_pre else "pre", "\n".join(map(_lines, cells)))


def _is_listed_line(cell: LexborNode) -> bool:
    """Whether a cell holds a listing's line. <code> is not enough: a numbered table of commands has that too."""
    return cell.css_first("pre") is not None or bool(_CODE.search(names_of(cell)))


def _lines(node: LexborNode) -> str:
    """Return the text of code whose lines may be elements."""
    lines = [line for line in node.css("div, li, p, pre") if len(line.css("div, li, p, pre")) == 1]
    for end in node.css("br"):
        end.replace_with("\n")
    return "\n".join(line.text().strip("\n") for line in lines or [node]).replace("\xa0", " ")


def _from_within(pre: LexborNode) -> None:
    text = pre.text().strip()
    if text[:1].isdigit() or text[-1:].isdigit():
        found = [
            (node, numbers) for node in pre.css("span, a, div, ul, i, b, font, code") if (numbers := _numbers(node))
        ]
        unwanted = [node for node, _ in found if _is_gutter(node) and node.text().strip() != text]
        for node in unwanted or _opening_each_line(found, text):
            node.decompose(recursive=False)


def _opening_each_line(found: list[tuple[LexborNode, list[int]]], text: str) -> list[LexborNode]:
    """Return the elements of one kind that count the lines, whatever their name. Data may open with numbers too."""
    if not found or not text.startswith(found[0][0].text().strip()):
        return []
    kinds = [(node.tag, node.attributes.get("class"), node.attributes.get("style")) for node, _ in found]
    alike = [each for each, kind in zip(found, kinds, strict=True) if kind == kinds[0]]
    numbers = [number for _, some in alike for number in some]
    is_counted = _is_run(numbers) and numbers[0] > 0 and len(numbers) >= text.count("\n") // len(alike[0][1]) + 1
    if not is_counted or _LITERAL.search(f"{kinds[0][1]} {kinds[0][2]}") or _NUMBERS.fullmatch(text):
        return []
    return [node for node, _ in alike]


def _from_beside(pre: LexborNode) -> None:
    """Remove the line numbers in a box before or after the code. What follows may be output that counts."""
    box = pre
    for _ in range(3):
        before, after = beside(box, after=False), beside(box, after=True)
        is_pair = before is not None and after is None and beside(before, after=False) is None
        for other, may_be_unnamed in ((before, is_pair), (after, False)):
            if other is not None and _numbers_lines_of(other, pre, may_be_unnamed=may_be_unnamed):
                other.decompose(recursive=False)
                return
        if before or after or box.parent is None or box.parent.tag != "div":
            return
        box = box.parent


def _numbers_lines_of(box: LexborNode, pre: LexborNode, *, may_be_unnamed: bool) -> bool:
    """Whether a box holds the line numbers of this code. If no name says so, it must have one for each line."""
    if box.tag not in ("div", "pre", "span", "ul", "code") or not (numbers := _numbers(box)):
        return False
    lines = pre.text().strip("\n").count("\n") + 1
    is_counted = may_be_unnamed and _is_run(numbers) and numbers[0] > 0 and len(numbers) == lines
    return is_counted or _is_gutter(box)


def write_scripts(tree: LexborHTMLParser) -> None:
    language = ((tree.root and tree.root.attributes.get("lang")) or "")[:2].lower()
    for node in reversed(select(tree, _SCRIPTS)):  # the inner ones first
        if node.tag == "span" and "sr-only" in names_of(node):  # the stroke of a stacked fraction
            node.unwrap()
            continue
        shift = _shift_of(node)
        text = " ".join(node.text().split())
        if not shift or not text or len(text) > LONGEST or text[0] == "[" or _SENTENCE.search(text):
            continue
        written = _lowered(node, text) if shift == "sub" else _raised(node, text, language)
        if written != text:
            _rewrite(node, written)


def _shift_of(node: LexborNode) -> str | None:
    """Return "sup" or "sub" for an element that is raised or lowered."""
    if node.tag != "span":
        return node.tag
    found = _SHIFT.search(f"{names_of(node)} {node.attributes.get('style')}")
    return (found[1] or found[2]) if found else None


def _rewrite(node: LexborNode, written: str) -> None:
    """Put text in a script's place. Only a footnote mark keeps a space before it."""
    opening, closing = (" " if end.isspace() else "" for end in (node.text()[0], node.text()[-1]))
    node.insert_before(written + closing if written[0] != "[" else opening + written + closing)
    node.decompose(recursive=False)


def _lowered(node: LexborNode, text: str) -> str:
    before = _context(node, after=False)
    if before.endswith(("/", "⁄")) or not (any(map(str.isalnum, text)) or text in "+-−"):
        return text
    if not before[-1:].strip() and not text.isdigit():
        return text
    return _shifted(node, text, "_", _LOWERED)


def _raised(node: LexborNode, text: str, language: str) -> str:
    if text in _TRADEMARKS:
        return _TRADEMARKS[text]
    if not any(map(str.isalnum, text)) and text not in ("+", "-", "−", "–", "++"):
        return text
    if _is_linked_note(node):
        return f"[{text}]" if _NOTE_MARK.fullmatch(text) else text
    before, after = _context(node, after=False), _context(node, after=True)
    if number := _as_part_of_number(node, before, text, after):
        return number
    if _is_ending(node, before, text, language):
        return text
    if _is_isotope(before, text, after):
        return text.translate(_RAISED)
    if _NOTE_MARK.fullmatch(text) and not _is_base(node, before, text):
        return f"[{text}]"
    return text if _is_label(before, text) else _shifted(node, text, "^", _RAISED)


def _as_part_of_number(node: LexborNode, before: str, text: str, after: str) -> str | None:
    """Return how a raised numerator, cents or decimals are written, or None for anything else."""
    follows_number = before[-1:].isdigit()
    if text.isdigit() and after.startswith(("/", "⁄")) and not before[-1:].isalpha() and _is_numerator(node):
        return f" {text}" if follows_number else text
    if _PRICE.search(before) and re.fullmatch(r"[.,]?\d\d", text):
        return f".{text}" if text.isdigit() else text
    return text if follows_number and re.fullmatch(r"[.,]\d\d", text) else None


def _is_label(before: str, text: str) -> bool:
    """Whether raised text is a label, such as "new", or the reading of a Chinese character."""
    is_apart = not before[-1:].strip() and not before.rstrip()[-1:].isdigit()
    return bool((is_apart and text.strip(_PLAIN)) or _WIDE.search(before[-1:] + text))


def _shifted(node: LexborNode, text: str, sign: str, characters: dict[int, int]) -> str:
    if not text.strip(_PLAIN):
        return text.translate(characters)
    is_one_term = text.isalnum() and not _context(node, after=True)[:1].isalnum()
    is_bracketed = text[0] == "(" and text.find(")") == len(text) - 1
    return f"{sign}{text}" if is_one_term or is_bracketed else f"{sign}({text})"


def _is_linked_note(node: LexborNode) -> bool:
    parent = node.parent
    if _NOTE_NAME.search(names_of(node)) or node.css_first("a[href]"):
        return True
    return parent is not None and parent.tag == "a" and parent.text(strip=True) == node.text(strip=True)


def _is_numerator(node: LexborNode) -> bool:
    stroke = node.next
    return stroke is not None and stroke.text().strip() in ("/", "⁄") and bool(stroke.next and stroke.next.tag == "sub")


def _is_isotope(before: str, text: str, after: str) -> bool:
    """Whether a superscript is a mass number. A footnote's text opens with a number too, before "A" or "In"."""
    if not text.isdigit() or before[-1:].isalnum():
        return False
    if before.rstrip()[-1:] in (".", ",") and not before[-1].isspace():
        return False
    return bool(re.match(r"(?!(?:A|I|In|As|At|It|If|Of|On|To|We|By|An|No) )[A-Z][a-z]?(?![a-z])", after))


def _is_ending(node: LexborNode, before: str, text: str, language: str) -> bool:
    """Whether it ends an ordinal or an abbreviation. A variable is in italics."""
    if node.css_first("i, var, em") or (node.parent is not None and node.parent.tag in ("code", "var")):
        return False
    if not before[-1:].isdigit():
        return bool(text.isalpha() and _ABBREVIATION.search(before + text)) or (text == "th" and before[-1:].isalpha())
    if text in ("e", "es", "o", "a", "os", "as"):
        return language in _ROMANCE if language else bool(re.match(r" [^\W\d]{4}", _context(node, after=True)))
    return bool(_ORDINAL.fullmatch(text))


def _is_base(node: LexborNode, before: str, text: str) -> bool:
    """Whether what stands before a number or a letter can be raised to it. A word or a sentence has a footnote."""
    if before.rstrip()[-1:].isdigit():
        return not _YEAR.search(before.rstrip()) and not re.search(r",(?!\d{3})", text)
    if word := _LAST_WORD.search(before):
        if _WIDE.match(word[0][-1]):
            return False
        is_variable = node.prev is not None and node.prev.tag in ("var", "code")
        is_usual = (text in ("2", "3", "n") and len(word[0]) == 3) or (text != "1" and _MEASURE.search(word[0]))
        return is_variable or len(word[0]) <= (1 if text == "1" else 2) or bool(is_usual)
    return before.endswith((")", "|", "}", "]", "′", "'")) and not _REMARK.search(before) and before[-2:-1] != "."


def _context(node: LexborNode, *, after: bool) -> str:
    """Return the nearest text on the same line."""
    text = ""
    for _ in range(8):
        other = node.next if after else node.prev
        if other is None:
            if node.parent is None or node.parent.tag not in INLINE:
                break
            node = node.parent
            continue
        if other.is_element_node and other.tag not in INLINE:
            break
        node = other
        if not other.is_comment_node:
            text = text + other.text()[:CONTEXT] if after else other.text()[-CONTEXT:] + text
        if len(text) >= CONTEXT // 4:
            break
    return text


def prepare(tree: LexborHTMLParser) -> None:
    """Leave what a reader sees, and spell out what plain text would lose of it."""
    write_formulas(tree)
    write_icons(tree)
    remove_invisible(tree)
    remove_line_numbers(tree)
    open_panels(tree)
    write_scripts(tree)


def with_figures(markup: str) -> str:
    """Return the markup with each <figure> as a <div>, since Resiliparse would skip its code, tables and quotes."""
    return _FIGURE.sub(r"<\1div", markup)
