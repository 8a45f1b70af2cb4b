"""Presentation MathML as TeX. MathJax 3 draws a formula as a tree of the same shape, in HTML or SVG."""

import re
import unicodedata
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from focused.extraction.nodes import children

MAX_DEPTH = 60

_TOKENS = frozenset("mi mn mo ms mtext".split())
_SCRIPTS = {"msub": "_", "msup": "^", "msubsup": "_^", "munder": "_", "mover": "^", "munderover": "_^"}
_KINDS = {*_TOKENS, *_SCRIPTS, *"math mrow mstyle texatom mfrac msqrt mroot mtable mtr mtd mspace mphantom".split()}
_FUNCTIONS = frozenset(
    "arccos arcsin arctan arg cos cosh cot coth csc deg det dim exp gcd inf ker lg lim ln log max min sec sin sinh sup"
    " tan tanh".split()
)
_COMMANDS = (
    "αalpha βbeta γgamma δdelta ϵepsilon εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho σsigma"
    " τtau υupsilon ϕphi φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega ±pm ∓mp"
    " ×times ÷div ⋅cdot ·cdot ∘circ ≤leq ≥geq ≠neq ≈approx ≡equiv ∼sim ∝propto ≪ll ≫gg ∈in ∉notin ⊂subset ⊆subseteq"
    " ∪cup ∩cap ∅emptyset ∀forall ∃exists ¬neg ∧wedge ∨vee →to ←leftarrow ⇒Rightarrow ⇔Leftrightarrow ↦mapsto ∞infty"
    " ∂partial ∇nabla ∑sum ∏prod ∫int ∮oint …ldots ⋯cdots ⟨langle ⟩rangle ⊗otimes ⊕oplus ℏhbar ℓell \\backslash"
)
_SYMBOLS = {entry[0]: f"\\{entry[1:]} " for entry in _COMMANDS.split()} | {sign: f"\\{sign}" for sign in "{}%#&$_"}
_SYMBOLS |= {"−": "-", "′": "'", "∗": "*"} | dict.fromkeys("\u2061\u2062\u2063\u2064\u200b", "")
_SYMBOLS |= {sign: f"\\mathbb{{{letter}}}" for sign, letter in zip("ℂℕℚℝℤ", "CNQRZ", strict=True)}
_ACCENTS = {"^": "hat", "ˆ": "hat", "¯": "overline", "‾": "overline", "―": "overline", "~": "tilde", "˜": "tilde"}
_ACCENTS |= {"→": "vec", "\u20d7": "vec", "˙": "dot", "¨": "ddot", "⏞": "overbrace"}
_FONTS = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
# MathJax draws some operands in another order than MathML has them.
_HTML_ORDER = {"msubsup": (0, 2, 1), "munderover": (1, 2, 0), "mover": (1, 0), "mroot": (1, 0)}
_SVG_ORDER = {"msubsup": (0, 2, 1)}
_LIMITS_BOX = ("mjx-munderover", "mjx-box", "mjx-munder")  # the last is no operand of the first
_GLYPHS = "mjx-c, mjx-stretchy-v, mjx-stretchy-h, [data-c]"
_GLYPH = re.compile(r"(?:^|mjx-c)([0-9A-F]{2,5})\b")
_NEEDLESS_SPACE = re.compile(r"(?<=[a-zA-Z]) (?=[_^}\\])")


def tex_of(math: LexborNode) -> str:
    return _NEEDLESS_SPACE.sub("", _tex(math, 0)).strip()


def _tex(node: LexborNode, depth: int) -> str:
    kind = _kind(node)
    if kind in _TOKENS or depth > MAX_DEPTH:
        return _token(node, kind)
    if kind in ("annotation", "annotation-xml", "mphantom", "none"):
        return ""
    if kind == "mspace":
        return " "
    operands = _operands(node, kind)
    parts = [_tex(operand, depth + 1) for operand in operands]
    match kind, parts:
        case "mfrac", [above, below]:
            if re.fullmatch(r"0[a-z]*", node.attributes.get("linethickness") or ""):
                return f"{{{above} \\atop {below}}}"
            return f"\\frac{{{above}}}{{{below}}}"
        case "msqrt", _:
            return f"\\sqrt{{{''.join(parts)}}}"
        case "mroot", [base, index]:
            return f"\\sqrt[{index}]{{{base}}}"
        case "mover", [base, _] if accent := _ACCENTS.get(_characters(operands[1])):
            return f"\\{accent}{{{base}}}"
        case _, [base, *scripts] if kind in _SCRIPTS:
            base = base if _kind(operands[0]) in _TOKENS and base else f"{{{base}}}"
            return base + _scripts(_SCRIPTS[kind], scripts)
        case "mmultiscripts", [base, *scripts]:
            kinds = [*map(_kind, operands[1:]), "mprescripts"]
            split = kinds.index("mprescripts")
            before = _scripts("_^", scripts[split + 1 :])
            return (f"{{}}{before}" if before else "") + base + _scripts("_^", scripts[:split])
        case "mfenced", _:
            given = {"open": "(", "close": ")", "separators": ","} | node.attributes
            opening, closing, separator = (_symbols(given[name] or "") for name in ("open", "close", "separators"))
            return opening + separator[:1].join(parts) + closing
        case "mtable", _:
            return "\\begin{matrix}" + " \\\\ ".join(parts) + "\\end{matrix}"
        case "mtr" | "mlabeledtr", _:
            return " & ".join(parts)
        case "semantics" | "maction", [shown, *_]:
            return shown
    return "".join(parts) if parts else _symbols(node.text(strip=True))


def _scripts(signs: str, scripts: list[str]) -> str:
    return "".join(f"{sign}{{{script}}}" for sign, script in zip(signs, scripts, strict=False) if script)


def _kind(node: LexborNode) -> str:
    name = node.attributes.get("data-mml-node") or node.tag or ""
    return name.lower().removeprefix("mjx-").rpartition(":")[2]


def _operands(node: LexborNode, kind: str) -> list[LexborNode]:
    is_svg = node.tag == "g"
    if not is_svg and not (node.tag or "").startswith("mjx-"):
        return children(node)
    found = list(_drawn_within(node))
    if kind in ("msqrt", "mroot"):
        found = [operand for operand in found if _characters(operand) != "√"]
    if node.attributes.get("limits") == "false":  # they are drawn beside the sign
        kind = "msubsup"
    order = (_SVG_ORDER if is_svg else _HTML_ORDER).get(kind, ())
    return [found[index] for index in order] if len(order) == len(found) else found


def _drawn_within(node: LexborNode) -> Iterator[LexborNode]:
    """Yield the operands, from within the boxes that lay them out."""
    waiting = children(node)[::-1]
    while waiting:
        child = waiting.pop()
        is_layout = (node.tag, child.parent and child.parent.tag, child.tag) == _LIMITS_BOX
        if _kind(child) in _KINDS and not is_layout:
            yield child
        else:
            waiting += children(child)[::-1]


def _characters(node: LexborNode) -> str:
    if text := node.text().strip():
        return text
    names = (glyph.attributes.get("data-c") or glyph.attributes.get("class") for glyph in node.css(_GLYPHS))
    codes = (int(found[1], 16) for name in names if (found := _GLYPH.search(name or "")))
    return "".join(letter for letter in map(chr, codes) if letter.isprintable())


def _token(node: LexborNode, kind: str) -> str:
    text = _characters(node).replace("\u2061", "")
    if kind in ("mtext", "ms") and text:
        words = re.sub(r"([{}%#&$_])", r"\\\1", (node.text() or text).replace("\\", ""))
        return f"\\text{{{words}}}"
    if text in _FUNCTIONS:
        return f"\\{text} "
    font = _FONTS.get(node.attributes.get("mathvariant") or "", "mathrm" if len(text) > 1 and text.isalpha() else "")
    return f"\\{font}{{{_symbols(text)}}}" if font else _symbols(text)


def _symbols(text: str) -> str:
    # Unicode's mathematical italics are what TeX makes of plain letters.
    plain = (unicodedata.normalize("NFKC", sign) if sign >= "\U0001d400" or sign == "ℎ" else sign for sign in text)
    return "".join(_SYMBOLS.get(sign, sign) for sign in plain)
