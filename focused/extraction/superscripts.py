"""Superscripts and subscripts in plain text: 10⁴, H₂O, 2^(n-1), x_i, a footnote's [1], and 1st."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.nodes import INLINE, names_of, select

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


def write_scripts(tree: LexborHTMLParser) -> None:
    language = ((tree.root and tree.root.attributes.get("lang")) or "")[:2].lower()
    for node in reversed(select(tree, _SCRIPTS)):  # the inner ones first
        shift = node.tag
        if shift == "span":
            if "sr-only" in (names := names_of(node)):  # the stroke of a stacked fraction
                node.unwrap()
                continue
            found = _SHIFT.search(f"{names} {node.attributes.get('style')}")
            shift = found and (found[1] or found[2])
        text = " ".join(node.text().split())
        if not shift or not text or len(text) > LONGEST or text[0] == "[" or _SENTENCE.search(text):
            continue
        written = _lowered(node, text) if shift == "sub" else _raised(node, text, language)
        if written != text:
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
    follows_number = before[-1:].isdigit()
    if text.isdigit() and after.startswith(("/", "⁄")) and not before[-1:].isalpha() and _is_numerator(node):
        return f" {text}" if follows_number else text
    if _PRICE.search(before) and re.fullmatch(r"[.,]?\d\d", text):
        return f".{text}" if text.isdigit() else text
    if (follows_number and re.fullmatch(r"[.,]\d\d", text)) or _is_ending(node, before, text, language):
        return text
    if text.isdigit() and not before[-1:].isalnum() and _is_isotope(before, after):
        return text.translate(_RAISED)
    if _NOTE_MARK.fullmatch(text) and not _is_base(node, before, text):
        return f"[{text}]"
    is_apart = not before[-1:].strip() and not before.rstrip()[-1:].isdigit()
    if (is_apart and text.strip(_PLAIN)) or _WIDE.search(before[-1:] + text):
        return text  # a label, such as "new", or a reading
    return _shifted(node, text, "^", _RAISED)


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


def _is_isotope(before: str, after: str) -> bool:
    """A footnote's own text opens with its mark too, and may go on with "A" or "In"."""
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
