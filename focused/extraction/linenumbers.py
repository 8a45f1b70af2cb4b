"""Code without the line numbers that a highlighter put in it or beside it."""

import re
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.nodes import beside, children, element, names_of, replace, select

_GUTTER = re.compile(
    r"line[-_]?(?:n[our]|index|count)|gutter|numbering|blob-num|select-none|user-select: ?none"
    r"|(?<![a-z])(?:ln[rt]?|nums|lnum)(?![a-z])",
    re.IGNORECASE,
)
_CODE = re.compile(r"code|source|highlight|syntax", re.IGNORECASE)
_LITERAL = re.compile(
    r"\b(?:m[if]?|dv|nu0|pl-c1|lit)\b|number|numeric|literal|constant|color:"
)  # as highlighters name one
_NUMBERS = re.compile(r"(?:\s*+\d{1,6}+[.:|]?)++\s*")
_OUTSIDE_PRE = ".lineno, .line-number, .linenumber, .CodeMirror-linenumber, .cm-lineNumbers"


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
    """The numbers are all in one cell, or each in its own row."""
    first = table.css_first("td, th")
    if first is None:
        return
    is_named = _is_gutter(first) or any(map(_is_gutter, children(first)[:1]))
    if not (is_named or _numbers(first)) or len(table.css("table")) > 1:
        return
    rows = [children(row) for row in table.css("tr")]
    if any(len(row) != 2 or (row[0].text(strip=True) and not _numbers(row[0])) for row in rows):
        return
    numbers, cells = [number for row in rows for number in _numbers(row[0])], [row[1] for row in rows]
    is_in_pre = table.parent is not None and table.parent.tag in ("pre", "code")
    is_code = is_in_pre or cells[0].css_first("pre, code, tt") or _CODE.search(names_of(cells[0]) + names_of(table))
    if len(rows) == 1:
        is_numbered = is_named or _is_run(numbers) or bool(first.css_first("pre"))
    else:
        is_numbered = is_named or (_is_run(numbers) and (is_in_pre or all(map(_is_listed_line, cells))))
    if not (is_code and is_numbered):
        return
    if len(rows) == 1 and len(cells[0].css("pre")) == 1:
        replace(table, cells[0].inner_html or "")
    else:
        code = "\n".join(map(_lines, cells))
        replace(table, element("span" if is_in_pre else "pre", code))


def _is_listed_line(cell: LexborNode) -> bool:
    """A numbered table of commands or constants has them in <code> too, and its numbers mean something."""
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
    """The numbers are in a box before or after the code, or the box around it. Output may follow code, and count."""
    box = pre
    for _ in range(3):
        before, after = beside(box, after=False), beside(box, after=True)
        is_pair = before is not None and after is None and beside(before, after=False) is None
        for other in (before, after):
            if (
                other is None
                or other.tag not in ("div", "pre", "span", "ul", "code")
                or not (numbers := _numbers(other))
            ):
                continue
            lines = pre.text().strip("\n").count("\n") + 1
            is_counted = other is before and is_pair and _is_run(numbers) and numbers[0] > 0 and len(numbers) == lines
            if is_counted or _is_gutter(other):
                other.decompose(recursive=False)
                return
        if before or after or box.parent is None or box.parent.tag != "div":
            return
        box = box.parent
