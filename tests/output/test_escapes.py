from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from focused.output.escapes import escaped
from focused.output.markdown import _converted, _unescaped
from tests.extraction.test_cleaning import in_article

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TEXT = [*"*_[]()\\#&<>`!:;-+=.|1aé ", " ", "a", "amp;", "http://b.test", "](x)"]
TAGS = "<b> </b> <i> </i> <del> </del> <code> </code> </a> <p> <br> <li> <h2> <blockquote> <pre> </pre> <td>".split()


@pytest.mark.parametrize(
    "text",
    [
        "Run pg_waldump on max_wal_size.",
        "_exit takes 2 * 3 seconds",
        "SELECT count(*) FROM owls",
        "Match *.txt and *.md",
        "owls[2] and a[i[0]]",
        r"C:\Users\owl in ~/nest or ~/tree",
        "#include in C#, R&D & more",
        "--verbose if a < b or c > d",
        "1.5 metres",
    ],
)
def test_text_that_cannot_be_taken_for_markup_has_no_escape(text):
    assert in_article(f"<p>{escape(text)}</p>")[1] == escaped(text) == text


@pytest.mark.parametrize("text", ["__init__", "a*b*c", "[a](b)", "[a]: b", "# a", "* a", "***", "<b>a</b>", "&amp;"])
def test_text_that_looks_like_markup_stays_text(text):
    for markdown in (in_article(f"<p>{escape(text)}</p>")[1], escaped(text)):
        assert RENDERER.render(markdown) == f"<p>{escape(text)}</p>\n"


def test_a_name_within_emphasis_or_a_link_has_no_escape():
    markdown = in_article("<p>See <b>pg_dump</b> and <a href=/a_b>pg_restore [1]</a> for more.</p>")[1]
    assert markdown == "See **pg_dump** and [pg_restore [1]](http://a.test/a_b) for more."


@given(st.lists(st.sampled_from([*map(escape, TEXT), "~", "~~~", *TAGS, "<a href=/a_b>", "<table><td>"]), max_size=25))
def test_fewer_escapes_render_the_same(pieces):
    markdown = _converted("".join(pieces))
    assert RENDERER.render(_unescaped(markdown)) == RENDERER.render(markdown)


@given(st.lists(st.sampled_from([*TEXT, "\n", "\n\n"]), max_size=25))
def test_plain_text_never_becomes_a_link_a_tag_or_emphasis(pieces):
    tree = LexborHTMLParser(RENDERER.render(escaped("".join(pieces))))
    assert not tree.css("a, img, em, strong, blockquote, p code")
