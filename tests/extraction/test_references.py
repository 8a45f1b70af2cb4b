import pytest

from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from tests.extraction.test_main_text import BODY, ONE, THREE, TWO, URL, text_of

SOURCE = "Ames, J. (1998). <a href=http://b.test/owls>Owls of the north</a>. Oxford: Hill Press, pp. 3-9."
ITEMS = f"<li>{SOURCE}</li>" * 3
NOTE = "The count was first made in March 1998, and it leaves out the owls that only pass through."


def article(ending, headline="Owls"):
    return f"<main><h1>{headline}</h1>{BODY}{ending}</main>"


@pytest.mark.parametrize("code", ["", "<a class=headerlink href=#top>¶</a>"], ids=["article", "manual"])
@pytest.mark.parametrize(
    "references",
    [
        f"<section><div class=mw-heading><h2>Lähteet</h2><span class=mw-editsection>[edit]</span></div>"
        f"<div><ol class='mw-references references'>{ITEMS}<li>Ibid.</li></ol></div></section>",
        f"<h2>Notes</h2><h3>Books</h3><div class=refbegin><ul>{ITEMS}</ul></div>"
        f"<p><b>Papers</b></p><ul><li><cite class=citation>{SOURCE}</cite></li></ul><div class=navbox>Birds</div>",
        f"<section role=doc-bibliography><h2>Reading</h2><p>{SOURCE}</p></section>",
        f"<section role=doc-endnotes><h2>Notes</h2><ol>{ITEMS}</ol></section>",
        f"<h2>Cited</h2><ul class=ref-list>{ITEMS}</ul>",
        f"<p class=rubric>References</p><div class=citation-list><div>{SOURCE}</div></div>",
        f"<h2>7. References</h2><ol>{ITEMS}</ol>",
    ],
)
def test_references_and_their_headings_are_left_out_but_their_links_are_kept(references, code):
    markup = article(code + references)
    assert text_of(markup) == f"Owls\n\n{ONE}\n\n{TWO}\n\n{THREE}"
    assert [link.url for link in extract(RawResponse(url=URL, body=markup.encode())).links] == ["http://b.test/owls"]


@pytest.mark.parametrize(
    "part",
    [
        f"<section role=doc-endnotes><ol><li><p>{NOTE}</p></li></ol></section>",
        f"<ol class=references data-mw-group=lower-alpha><li>{NOTE}</li></ol>",
        f"<div class=reference><p><a class='reference internal' href=/x>See</a> {NOTE}</p></div>",
        f"<section class=references id=references><h2>References</h2><ul><li>{NOTE}</li></ul></section>",
        f"<ul><li>{NOTE} <cite class=citation>Ames (1998)</cite></li></ul>",
    ],
)
def test_notes_and_chapters_that_only_look_like_references_stay(part):
    assert NOTE in text_of(article(part))


def test_a_heading_stays_over_the_text_that_references_stood_in():
    text = text_of(article(f"<h2>Counts</h2><ol class=references>{ITEMS}</ol><p>{NOTE}</p>"))
    assert text.endswith(f"Counts\n\n{NOTE}")


@pytest.mark.parametrize(
    "markup",
    [
        f"<h1>Owls</h1><p>{NOTE}</p><ol class=references>{ITEMS}</ol>",
        article(f"<ol class=references>{ITEMS}</ol>", headline="A bibliography of owls"),
        article(f"<ol class=references>{ITEMS * 200}</ol>"),
    ],
    ids=["little else", "by its headline", "by its length"],
)
def test_a_page_that_is_a_bibliography_keeps_it(markup):
    assert "Oxford: Hill Press" in text_of(markup)
