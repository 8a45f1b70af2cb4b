"""Each formula as its TeX between dollar signs, from MathML or whatever a library drew for it.

The sources are, in order: a TeX annotation or script, `alttext`, the MathML, and the HTML or SVG that MathJax drew.
KaTeX that was set to write HTML alone holds no source, and gives only its characters.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.dom import beside, children, element, names_of, replace, select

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

FORMULA = "tex-formula"  # the tag of the element that holds one afterwards

_SOURCES = "math, mml\\:math, m\\:math, mjx-container, script[type^='math/'], [data-mathml], .math, img[alt]"
_WRAPPER = re.compile(r"\b(?:katex|mwe-math-element|MathJax|MJX_Assistive|mjx-chtml)")
_HIDDEN = re.compile(r"display: ?none|hidden|sr-only")
_DISPLAY = re.compile(r"katex-display|(?:MathJax\w*_|MJXc-)[Dd]isplay|math-display|mwe-math-\S*-(?:block|display)")
_MATHS_NAME = re.compile(r"(?<![a-z])(?:(?:la)?tex|math|equation|formula(?:inl|dsp)?)(?![a-z])", re.IGNORECASE)
_RENDERER = re.compile(r"latex|codecogs|m(?:ime|ath)tex|/math/|cht=tx|/equation\?|/tex/")
_COMMAND = re.compile(r"(?<![\w:.\\])\\[a-zA-Z]{2,}(?![\w.]*[.\\]\w{3})|\\[a-zA-Z]+\{|[_^]\{")  # not a Windows path
_WORDS = re.compile(r"[^\W\d_]{4,}")
_MARKED = re.compile(r"\$\$(.+)\$\$|\\\[(.+)\\\]|\$(.+)\$|\\\((.+)\\\)", re.DOTALL)
_STYLE = re.compile(r"\{\\(?:display|text|script)style\b(.*)\}", re.DOTALL)  # Wikipedia's, around every formula
_COMMENT = re.compile(r"(\\.)|% ?<!\[CDATA\[|%\]\]>|%[^\n]*\n")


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
    tex = _fraction_or_script(node, kind, operands, parts)
    return _group(node, kind, parts) if tex is None else tex


def _fraction_or_script(node: LexborNode, kind: str, operands: list[LexborNode], parts: list[str]) -> str | None:
    """Return the TeX of a fraction, a root, an accent or a script, or else None. `parts` are the operands' TeX."""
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
    return None


def _group(node: LexborNode, kind: str, parts: list[str]) -> str:
    """Return the TeX of brackets, a table, or any other row of `parts`."""
    match kind, parts:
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


def write_formulas(tree: LexborHTMLParser) -> None:
    """Replace each formula in the tree with its TeX. The tree must still have its scripts and drawings."""
    sources = select(tree, _SOURCES)
    for node in sources:
        if node.tag == "img" and (tex := _in_image(node)):
            _from_image(node, tex)
    # Last first: MathJax's script follows what was drawn from it, and an element is fitted before its wrappers.
    for node in reversed(sources):
        if node.tag != "img" and _is_in_page(node):
            _from_element(node)


def _from_element(node: LexborNode) -> None:
    """Write the formula that an element other than an image holds, if it holds one."""
    if node.tag == "script":
        _from_script(node)
    elif (node.tag or "").endswith("math"):
        _write(_outermost(node), _in_mathml(node), is_display=node.attributes.get("display") == "block")
    elif node.tag == "mjx-container":
        if drawn := node.css_first("mjx-math, [data-mml-node=math]"):
            _write(node, drawn.attributes.get("data-latex") or tex_of(drawn))
    elif mathml := node.attributes.get("data-mathml"):
        _write(_outermost(node), _in_markup(mathml))
    elif not children(node) and _is_bare_tex(text := node.text().strip()):
        _write(node, text, is_display=node.tag == "div" or "display" in names_of(node))


def _is_in_page(node: LexborNode) -> bool:
    """Whether the node is still in the tree. It is not, once its formula has been written."""
    while (parent := node.parent) is not None:
        node = parent
    return node.is_document_node


def _from_script(script: LexborNode) -> None:
    kind = script.attributes.get("type") or ""
    tex = _in_markup(script.text()) if "mml" in kind else script.text()
    while (drawn := beside(script, after=False)) and drawn.tag != "script" and _WRAPPER.search(names_of(drawn)):
        drawn.decompose(recursive=False)
    _write(script, tex, is_display="display" in kind)


def _in_markup(mathml: str) -> str:
    math = LexborHTMLParser(mathml).css_first("math")
    return _in_mathml(math) if math else ""


def _in_mathml(math: LexborNode) -> str:
    for note in math.css("annotation[encoding]"):
        if re.search(r"tex\b", note.attributes["encoding"] or "", re.IGNORECASE) and note.text().strip():
            return note.text()
    given = math.attributes.get("data-latex") or math.attributes.get("alttext") or ""
    return given if _may_be_tex(given) else tex_of(math)


def _may_be_tex(text: str) -> bool:
    """Whether an alternative text may be TeX, and not words to be spoken."""
    return bool(text.strip()) and (not _WORDS.search(text) or any(sign in text for sign in "\\^={"))


def _is_bare_tex(text: str) -> bool:
    return any(sign in text for sign in "\\^_") and not re.search(r"\$|\\[(\[]|^\\begin", text)


def _in_image(image: LexborNode) -> str:
    given = image.attributes
    alt = (given["alt"] or "").strip()
    if not _may_be_tex(alt):
        return ""
    is_named = _MATHS_NAME.search(given.get("class") or "") or _RENDERER.search(given.get("src") or "")
    return alt if is_named or _COMMAND.search(alt) or _MARKED.fullmatch(alt) or _is_in_maths_block(image) else ""


def _is_in_maths_block(image: LexborNode) -> bool:
    block = image.parent
    if block is not None and block.tag == "p":
        block = block.parent
    return block is not None and block.tag == "div" and "math" in names_of(block).split()


def _from_image(image: LexborNode, tex: str) -> None:
    """Write an image's formula, or remove the image if it only stands in for the MathML beside it."""
    others = filter(None, (beside(image, after=False), beside(image, after=True)))
    twins = [_plain(_in_mathml(math))[0] for other in others if (math := other.css_first("math"))]
    if _plain(tex)[0] in twins or (twins and "mwe-math" in names_of(image)):
        image.decompose(recursive=False)
    else:
        _write(image, tex, is_display=_is_in_maths_block(image))


def _outermost(node: LexborNode) -> LexborNode:
    """Return the element that holds this formula, in all its forms, and nothing else."""
    while (parent := node.parent) is not None:
        is_own = parent.tag in ("mjx-container", "mjx-assistive-mml") or (
            parent.tag in ("span", "div") and _is_wrapper(parent)
        )
        if not is_own:
            break
        node = parent
    return node


def _is_wrapper(parent: LexborNode) -> bool:
    names, given = names_of(parent), parent.attributes
    is_hidden = "hidden" in given or _HIDDEN.search(f"{names} {given.get('style')}")
    if _WRAPPER.search(names):
        most_parts = 3
    elif is_hidden:
        most_parts = 1
    else:
        most_parts = 0
    parts = (child for child in parent.iter() if child.is_element_node)
    if len(list(islice(parts, most_parts + 1))) > most_parts:
        return False
    return (
        not parent.text(deep=False, strip=True)
        and len(parent.css("math")) <= 1
        and not parent.css_first(f"p, {FORMULA}")
    )


def _plain(tex: str) -> tuple[str, bool]:
    """Return TeX on one line and without marks, and whether they set it on a line of its own."""
    tex, is_display = _COMMENT.sub(lambda found: found[1] or " ", tex).strip(), False
    if marked := _MARKED.fullmatch(tex):
        tex, is_display = marked[marked.lastindex or 0], marked.lastindex in (1, 2)
    if styled := _STYLE.fullmatch(tex):
        tex = styled[1]
    tex = " ".join(tex.split())
    is_dangling = (len(tex) - len(tex.rstrip("\\"))) % 2  # it ended in an escaped space
    return tex[:-1] if is_dangling else tex, is_display


def _write(node: LexborNode, source: str, *, is_display: bool = False) -> None:
    tex, is_marked_display = _plain(source)
    if not tex:
        return
    if (parent := node.parent) is not None and parent.tag == "figure":  # or it would go as a picture
        parent.unwrap()
    if is_display or is_marked_display or node.attributes.get("display") == "true" or _DISPLAY.search(names_of(node)):
        replace(node, f"<div>{element(FORMULA, f'$${tex}$$')}</div>")
    else:
        replace(node, element(FORMULA, f"${tex}$"))
