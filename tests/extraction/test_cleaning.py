"""What plain text would lose or garble is right in the text and in the Markdown alike."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from focused.output.markdown import markdown_of
from focused.store.pages import Page
from tests.web import prose

URL = "http://a.test/dir/page"
BODY = "".join(f"<p>{prose('birds', n, 60)}</p>" for n in range(3))
RENDERER = MarkdownIt("commonmark").enable("table")


def both(markup):
    reply = RawResponse(url=URL, body=markup.encode(), headers={"content-type": "text/html; charset=utf-8"})
    return extract(reply).text, markdown_of(Page(url=URL), reply)


def in_article(markup):
    """Return what the text and the Markdown have of this part of an article."""
    found = both(f"<html lang=en><article><h1>Owls</h1>{BODY}<p>START</p>{markup}<p>END</p></article>")
    return [each.partition("START")[2].rpartition("END")[0].strip() for each in found]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("10<sup>4</sup> nests in 2 km<sup>2</sup>", "10⁴ nests in 2 km²"),
        ("(2-2<sup>-52</sup>)·2<sup>1023</sup>", "(2-2⁻⁵²)·2¹⁰²³"),
        ("2<sup><i>e</i></sup>, 2<sup>n - 1</sup> and 2<sup>2<sup>n</sup></sup>", "2^e, 2^(n - 1) and 2^(2^n)"),
        ("(a+b)<sup>2</sup> in mol<sup>−1</sup>, 10<sup>0.5</sup>", "(a+b)² in mol⁻¹, 10^(0.5)"),
        ("H<sub>2</sub>O, SO<sub>4</sub><sup>2−</sup> and <sup>14</sup>C", "H₂O, SO₄²⁻ and ¹⁴C"),
        ("V<sub>max</sub> and x<sub>i+1</sub>", "V_max and x_(i+1)"),
        ("10<span style='vertical-align: super'>4</span>", "10⁴"),
        ("in 1990<sup>3</sup> owls<sup>2</sup> bred.<sup>4,5</sup> A few", "in 1990[3] owls[2] bred.[4,5] A few"),
        ("some 40<sup><a href=#fn1>1</a></sup> or 50<a href=#fn2><sup>2</sup></a>", "some 40[1] or 50[2]"),
        ("40<sup>[1]</sup> or 50<sup>†</sup> or 60<sup class=reference>[2]</sup>", "40[1] or 50† or 60"),
        ("the 21<sup>st</sup>, 1<sup>er</sup>, XIX<sup>e</sup>, M<sup>me</sup>", "the 21st, 1er, XIXe, Mme"),
        ("Java<sup>TM</sup> and Owl<sup>®</sup>", "Java™ and Owl®"),
        ("$19<sup>99</sup> for 1<sup>1</sup>/<sub>2</sub>", "$19.99 for 1 1/2"),
        ("Owls <sub>while stocks last</sub>", "Owls while stocks last"),
    ],
)
def test_exponents_and_indices_are_told_from_footnotes_and_ordinals(markup, expected):
    text, markdown = in_article(f"<p>{markup}</p>")
    assert text == markdown.replace("\\", "") == expected


TEX = r"\frac{Q_{1}}{Z}"
MATHML = "<mfrac><msub><mi>Q</mi><mn>1</mn></msub><mi>Z</mi></mfrac>"
ANNOTATED = f"<math><semantics>{MATHML}<annotation encoding=application/x-tex>{TEX}</annotation></semantics></math>"
KATEX = f"<span class=katex><span class=katex-mathml>{ANNOTATED}</span><span class=katex-html>ZQ1</span></span>"
DRAWN = (
    "<mjx-math><mjx-mfrac><mjx-frac><mjx-num><mjx-msub><mjx-mi><mjx-c class='mjx-c1D444 TEX-I'></mjx-c></mjx-mi>"
    "<mjx-script><mjx-mn><mjx-c class=mjx-c31></mjx-c></mjx-mn></mjx-script></mjx-msub></mjx-num>"
    "<mjx-den><mjx-mi><mjx-c class=mjx-c1D44D></mjx-c></mjx-mi></mjx-den></mjx-frac></mjx-mfrac></mjx-math>"
)
FORMULAS = {
    "Wikipedia": "<span class=mwe-math-element><span class=mwe-math-mathml-inline style='display: none;'>"
    f"<math alttext='{{\\displaystyle {TEX}}}'>{MATHML}</math></span><img alt='{{\\displaystyle {TEX}}}'></span>",
    "hidden beside an image": f"<span style=display:none><math alttext='{TEX}'></math></span><img alt='{TEX}'>",
    "hidden after an image": f"<img alt='{TEX}'><span hidden>{ANNOTATED}</span>",
    "MathML": f"<math>{MATHML}</math>",
    "MathML with words to speak": f"<math alttext='Q one over Z'>{MATHML}</math>",
    "MathML with a prefix": re.sub("<(/?)", r"<\1mml:", f"<math>{MATHML}</math>"),
    "annotated MathML": ANNOTATED,
    "KaTeX": KATEX,
    "MathJax 2's source": f"<script type=math/tex>{TEX}</script>",
    "MathJax 2": "<span class=MathJax_Preview>Q1/Z</span><span class=MathJax><nobr><span class=math>Q1Z</span></nobr>"
    f"<span class=MJX_Assistive_MathML><math>{MATHML}</math></span></span><script type=math/tex>{TEX}</script>",
    "MathJax 2 without scripts": f"<span class=MathJax data-mathml='<math>{MATHML}</math>'><nobr>Q1Z</nobr></span>",
    "MathJax 3": f"<mjx-container>{DRAWN}<mjx-assistive-mml><math>{MATHML}</math></mjx-assistive-mml></mjx-container>",
    "MathJax 3 without MathML": f"<mjx-container>{DRAWN}</mjx-container>",
    "MathJax 3 in SVG": "<mjx-container><svg><g data-mml-node=math><g data-mml-node=mfrac><g data-mml-node=msub>"
    "<g data-mml-node=mi><use data-c=1D444 /></g><g data-mml-node=mn><use data-c=31 /></g></g>"
    "<g data-mml-node=mi><use data-c=1D44D /></g></g></g></svg></mjx-container>",
    "an image": f"<img src=f.png alt='{TEX}'>",
    "an image with marks": f"<img class=latex alt='${TEX}$'>",
    "Sphinx's image": f"<img class=math alt='{TEX}'>",
    "bare TeX": f"<span class='math inline'>{TEX}</span>",
}


@pytest.mark.parametrize("library", FORMULAS)
def test_a_formula_is_its_tex_once(library):
    formula = FORMULAS[library]
    assert in_article(f"<p>It is {formula}, or {formula} {formula}.</p>") == [f"It is ${TEX}$, or ${TEX}$ ${TEX}$."] * 2


@pytest.mark.parametrize(
    "markup",
    [
        f"<math display=block>{MATHML}</math>",
        f"<span class=katex-display>{KATEX}</span>",
        f"<div class=MathJax_Display>Q1Z</div><script type='math/tex; mode=display'>% <![CDATA[\n{TEX} %]]></script>",
        f"<mjx-container display=true>{DRAWN}</mjx-container>",
        f"<div class=math><p><img alt='{TEX}'></p></div>",
        f"<figure><math display=block>{MATHML}</math></figure>",
    ],
)
def test_a_displayed_formula_has_its_own_line(markup):
    assert in_article(markup) == [f"$${TEX}$$"] * 2


@pytest.mark.parametrize(
    ("mathml", "tex"),
    [
        ("<mi>sin</mi><mo>&#x2061;</mo><mi>α</mi><mo>≤</mo><msqrt><mi>x</mi></msqrt>", r"\sin\alpha\leq\sqrt{x}"),
        (
            "<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><mover><mi>x</mi><mo>^</mo></mover>",
            r"\sum_{i}^{n}\hat{x}",
        ),
        (
            "<msup><mfenced><mi>a</mi><mi>b</mi></mfenced><mn>2</mn></msup><mtext>if 5%</mtext>",
            r"{(a,b)}^{2}\text{if 5\%}",
        ),
        ("<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable>", r"\begin{matrix}1 & 2\end{matrix}"),
        ("<mfrac><mi>x</mi></mfrac>", "x"),
    ],
)
def test_mathml_without_tex_is_translated(mathml, tex):
    assert in_article(f"<p><math>{mathml}</math></p>") == [f"${tex}$"] * 2


def test_limits_that_mathjax_drew_are_put_in_order():
    upper, sign, lower = (f"<mjx-mi><mjx-c class=mjx-c{code}></mjx-c></mjx-mi>" for code in ("6E", "2211", "69"))
    box = f"<mjx-box><mjx-munder><mjx-base>{sign}</mjx-base><mjx-under>{lower}</mjx-under></mjx-munder></mjx-box>"
    drawn = f"<mjx-math><mjx-munderover><mjx-over>{upper}</mjx-over>{box}</mjx-munderover></mjx-math>"
    assert in_article(f"<p><mjx-container>{drawn}</mjx-container></p>") == [r"$\sum_{i}^{n}$"] * 2


@pytest.mark.parametrize("alt", ["Children doing math", r"C:\Users\owl.png", "Only $5", "x"])
def test_other_pictures_are_no_formulas(alt):
    assert in_article(f"<p>An <img src=a.png alt='{alt}'> owl</p>") == ["An owl"] * 2


@pytest.mark.parametrize(
    "tex",
    [
        r"\(m_1 < \alpha\)",
        r"\(a<b\)",
        r"\(a>b\) or \(a<b\)",
        r"\[x_i * y_j \\[2pt] [a]\]",
        r"$$\sum_{i} a_i$$",
        r"$a_1 * b_2$",
        r"\begin{align*} a_1 &= b \\ c &= d_2 \end{align*}",
    ],
)
def test_tex_left_for_mathjax_is_untouched(tex):
    assert in_article(f"<p>So {tex.replace('<', '&lt;')} holds</p>") == [f"So {tex} holds"] * 2


def test_prices_and_code_are_not_taken_for_tex():
    _, markdown = in_article("<p>From $5 *each* to $6</p><pre>$a  =\n$b_1 \\(  \\)</pre>")
    assert markdown == "From $5 \\*each\\* to $6\n\n```\n$a  =\n$b_1 \\(  \\)\n```"


PIECES = (
    *r"$ $$ \( \) \[ \] \ [ ] ( ) ! ` > x |".split(),
    *("&lt;img src=x ", "&lt;b>", "&lt;http://e.test>", "](http://e.test)", "<br>", " ", "<code>&lt;b></code>"),
    *("<script type=math/tex><b>[x](y)</script>", "<script type=math/tex>`<b </script>", "<table><tr><td>", "<li>"),
)


@given(st.lists(st.sampled_from(PIECES), max_size=10))
def test_a_formula_makes_no_tag_or_link(pieces):
    _, markdown = both(f"<p>So \\({''.join(pieces)}\\) and {''.join(pieces)}")
    assert not LexborHTMLParser(RENDERER.render(markdown)).css("a, img, b")


CODE = "if owl:\n    hoot(1)\nfly()"
LINES = list(enumerate(CODE.split("\n"), 1))


def each_line(form, between=""):
    return between.join(form.format(n=n, line=line) for n, line in LINES)


LISTINGS = {
    "Pygments": f"<table><tr><td class=linenos><div><pre>1\n2\n3</pre></div><td class=code><pre>{CODE}</pre></table>",
    "a nameless cell": f"<table><tr><td>1<br>2<br>3<td><pre>{CODE}</pre></table>",
    "Rouge": f"<figure><pre><code><table><tr><td class=gutter><pre>1\n2\n3</pre><td><pre>{CODE}</pre>"
    "</table></code></pre></figure>",
    "Hexo": f"<figure><table><tr><td class=gutter><pre>{each_line('<span>{n}</span><br>')}</pre>"
    f"<td class=code><pre>{each_line('<span class=line>{line}</span>', '<br>')}</pre></table></figure>",
    "SyntaxHighlighter": f"<table><tr><td class=gutter>{each_line('<div>{n}</div>')}"
    f"<td class=code><div>{each_line('<div><code>{line}</code></div>')}</div></table>",
    "GitHub": f"<table>{each_line('<tr><td data-line-number={n}><td class=blob-code>{line}')}</table>",
    "nameless rows": f"<table>{each_line('<tr><td>{n}<td><pre>{line}</pre>')}</table>",
    "spans": "<pre>" + each_line("<span class=linenos>{n}</span>{line}", "\n") + "</pre>",
    "nameless spans": "<pre>" + each_line("<span class=x7>{n} </span>{line}", "\n") + "</pre>",
    "links": "<pre>" + each_line("<a href=#L{n}>{n}</a>{line}", "\n") + "</pre>",
    "a box before": f"<div><div><pre>1\n2\n3</pre></div><div><pre>{CODE}</pre></div></div>",
    "a box after": f"<div><pre>{CODE}</pre><div class=line-numbers-wrapper>{each_line('<b>{n}</b><br>')}</div></div>",
    "a list after": f"<pre><code>{CODE}</code><ul class=pre-numbering>{each_line('<li>{n}')}</ul></pre>",
    "a list of lines": f"<pre><ol class=linenums>{each_line('<li>{line}</li>')}</ol></pre>",
}


@pytest.mark.parametrize("highlighter", LISTINGS)
def test_code_has_no_line_numbers(highlighter):
    assert in_article(LISTINGS[highlighter]) == [CODE, f"```\n{CODE}\n```"]


@pytest.mark.parametrize(
    "markup",
    [
        "<pre><span class=mi>1</span> owl\n<span class=mi>2</span> tit\n<span class=mi>3</span> jay</pre>",
        "<pre>a\nb\nc</pre><pre>1\n2\n3</pre>",
        "<pre>1\n2\n3</pre><pre>a\nb\nc</pre>",
        f"<table>{each_line('<tr><td>{n}<td><code>SIG</code>')}</table>",
        f"<table>{each_line('<tr><td class=nums>{n}<td>Owl')}</table>",
    ],
)
def test_numbers_that_are_data_stay(markup):
    assert [re.findall(r"\d", each) for each in in_article(markup)] == [["1", "2", "3"]] * 2


@pytest.mark.parametrize(
    "form",
    [
        "<h2><button>{title}</button></h2><div class=collapse>{panel}</div>",
        "<h3><button aria-controls=p{n}><span>{title}</span></button></h3><div id=p{n} hidden>{panel}</div>",
        "<button class=accordion>{title}</button><div class=panel style='display:none'><p>{panel}</p></div>",
        "<div><button aria-expanded=false><h3>{title}</h3></button></div><div hidden><p>{panel}</p></div>",
        "<dl><dt><button>{title}</button></dt><dd hidden>{panel}</dd></dl>",
        "<h4><a data-toggle=collapse href=#p{n}>{title}</a></h4><div id=p{n} style='display: none'>{panel}</div>",
        "<input type=checkbox id=c{n}><label for=c{n}>{title}</label><div>{panel}</div>",
        "<details><summary>{title}</summary>{panel}</details>",
    ],
)
def test_an_accordion_has_its_titles_and_its_panels(form):
    parts = [("Food", "They eat mice."), ("Open nests", "They use holes.")]
    markup = "".join(form.format(n=n, title=title, panel=panel) for n, (title, panel) in enumerate(parts))
    for each in in_article(f"<div>{markup}</div>"):
        assert re.findall(r"\w[\w .]+", each) == ["Food", "They eat mice.", "Open nests", "They use holes."]


def test_each_tab_is_titled_and_other_buttons_are_in_neither():
    tabs = "".join(f"<li><button role=tab aria-controls={name}>{name}</button>" for name in ("Pip", "Conda"))
    panels = "<div id=Pip><pre>one</pre><button>Copy</button></div><div id=Conda hidden><pre>two</pre></div>"
    menu = "<button aria-expanded=false>Products</button><ul hidden><li><a href=/x>Seed</a></ul><label>Name</label>"
    for each in in_article(f"<ul class='nav nav-tabs'>{tabs}</ul>{panels}{menu}"):
        assert re.findall(r"\w+", each) == ["Pip", "one", "Conda", "two"]


def test_tabs_that_filter_one_panel_are_not_its_titles():
    tabs = "".join(f"<button role=tab aria-controls=t>{name}</button>" for name in ("All", "Static"))
    assert in_article(f"<div>{tabs}</div><div id=t><p>Methods</p></div>") == ["Methods"] * 2


def test_a_table_in_a_figure_is_in_both():
    for each in in_article("<figure><table><tr><th>Owl<td>Barn</table><figcaption>Kinds</figcaption></figure>"):
        assert re.findall(r"\w+", each) == ["Owl", "Barn", "Kinds"]


def test_fixed_spaces_are_spaces_and_links_keep_their_fragments():
    text, markdown = in_article("<h2>Barn&nbsp;owl</h2><p>See how they <a href='other?utm_source=x#a b'>nest</a>.</p>")
    assert text == "Barn owl\n\nSee how they nest."
    assert markdown == "## Barn owl\n\nSee how they [nest](http://a.test/dir/other#a%20b)."


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<img src=tick.png alt=Yes>", "Yes"),
        ("<span><img alt=Yes></span><sup class=reference>[1]</sup>", "Yes"),
        ("<svg><title>Yes</title></svg>", "Yes"),
        ("<i role=img aria-label=Yes></i><span class=sr-only>Yes</span>", "Yes"),
        ("<img alt='Flag of Peru'>Peru", "Peru"),
        ("<img alt=tick.png>", ""),
        ("<img alt='[Hoots]'>", ""),
    ],
)
def test_an_icon_that_is_a_cells_value_gives_its_name(cell, expected):
    text, markdown = in_article(f"<table><tr><th>Trait<th>Owl<tr><th>Hoots<td>{cell}</table>")
    assert text.partition("Hoots")[2].strip() == markdown.partition("Hoots")[2].strip(" |") == expected
