"""Each formula as its TeX between dollar signs, in place of whatever a library drew for it."""

import re
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.mathml import tex_of
from focused.extraction.nodes import beside, children, element, names_of, replace, select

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


def write_formulas(tree: LexborHTMLParser) -> None:
    """Call it while the tree still has its scripts and drawings."""
    sources = select(tree, _SOURCES)
    for node in sources:
        if node.tag == "img" and (tex := _in_image(node)):
            _from_image(node, tex)
    # Last first: MathJax's script follows what was drawn from it, and an element is met before its wrappers.
    for node in reversed(sources):
        if node.tag == "img" or not _is_in_page(node):
            continue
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
    """It is not, once the formula that it belongs to has been written."""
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
    """An alternative text may as well be words to be spoken."""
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
    """An image may stand in for the MathML beside it."""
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
    most_parts = 3 if _WRAPPER.search(names) else 1 if is_hidden else 0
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
