"""Keep TeX out of the way while HTML becomes Markdown, whose escapes would spoil it."""

import re
from html import unescape

from focused.extraction.maths import FORMULA

_MARK = "\ufdd0"  # a noncharacter, which Unicode sets aside for a program's own use
_PLACE = re.compile(rf"{_MARK}(\d+){_MARK}")
_ENVIRONMENT = r"(?:equation|align|alignat|aligned|eqnarray|gather|multline|displaymath|[pbvBV]?matrix|cases|array)\*?"
_PIECE = r"(?:[^\\<`$]|\\[^<`]|\\?<br>)"  # an escape is taken whole. A backtick could pair with one of real code
_TEX = re.compile(
    r"<(?P<code>pre|code)\b.*?</(?P=code)>"
    rf"|<{FORMULA}>(?P<written>[^<`]*)</{FORMULA}>"
    r"""|<(?:[^>"]|"[^"]*")*+>"""
    rf"|(?P<left>\\\((?:(?!\\[()])(?:{_PIECE}|\$))++\\\)"
    rf"|\\\[(?:(?!\\[\[\]])(?:{_PIECE}|\$))++\\\]"
    rf"|\$\${_PIECE}++\$\$"
    rf"|\\begin\{{(?P<name>{_ENVIRONMENT})\}}(?:(?!\\(?:begin|end)\{{(?P=name)\}})(?:{_PIECE}|\$))++\\end\{{(?P=name)\}}"
    # Between two prices there is a space before the second sign, or a digit after it.
    rf"|\$(?:(?!\s){_PIECE}++(?<!\s)|(?=[^$<]*[\\_^]){_PIECE}++)\$(?!\d))",
    re.DOTALL,
)


def set_aside(markup: str) -> tuple[str, list[str]]:
    """Return serialised HTML with a placeholder for each formula, and the formulas."""
    formulas: list[str] = []

    def placeholder(found: re.Match[str]) -> str:
        if not (tex := found["written"] or found["left"]):
            return found[0]
        formulas.append(" ".join(unescape(tex.replace("<br>", " ")).split()))
        return f"{_MARK}{len(formulas) - 1}{_MARK}"

    markup = markup.replace(_MARK, "")
    return _TEX.sub(placeholder, markup) if "$" in markup or "\\" in markup else markup, formulas


def put_back(markdown: str, formulas: list[str]) -> str:
    """Where a formula would make a tag or a link, it gets a space, which means nothing to TeX."""

    def in_line(line: re.Match[str]) -> str:
        is_row = line[0].lstrip("> ").startswith("|")

        def formula(place: re.Match[str]) -> str:
            tex = formulas[int(place[1])].replace("](", "] (").replace("<", _MARK)
            return tex.replace("|", "\\|") if is_row else tex

        return _PLACE.sub(formula, line[0])

    def in_block(block: str) -> str:
        """A `<` can open a tag only if a `>` follows in its paragraph."""
        before, closing, after = re.sub(".+", in_line, block).rpartition(">")
        return (re.sub(rf"{_MARK}(?=\S)", "< ", before) + closing + after).replace(_MARK, "<")

    return "\n\n".join(map(in_block, markdown.split("\n\n"))) if formulas else markdown
