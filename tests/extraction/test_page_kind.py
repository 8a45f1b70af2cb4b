import pytest

from focused.extraction.site_boilerplate import TemplatePages
from tests.extraction.test_html import document
from tests.texts import ARTICLE, KEYWORDS, OWL, PAGES, entries, manual


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind, pages in PAGES.items() for name in pages])
def test_a_page_is_given_its_kind(kind, name):
    assert document(PAGES[kind][name]).kind == kind


def test_own_text_has_the_links_amid_it_and_not_the_lists_of_them():
    found = document(
        f"<p>{OWL[0]} See <a href=/a> <b>voles</b> </a>.<p><a href=/b><img src=x></a><p><a href=/c>Herons</a>"
    )
    assert found.own_text == f"{OWL[0]} See voles ."
    assert [link.in_text for link in found.links] == [True, False, False]
    assert not set(found.text) & {"\x02", "\x03"}


@pytest.mark.parametrize("wrapper", ["{}", "<div>{}</div>"])
def test_an_unnamed_footer_is_not_the_text_of_an_index_page(wrapper):
    links = "<ul>" + "".join(f"<li><a href=/{n}>Owl {n}</a>" for n in range(12)) + "</ul>"
    menu, index, note = "<div><a href=/>Home</a></div>", f"<div><h1>Owls</h1>{links}</div>", f"<p>{OWL[0]} {OWL[1]}"
    found = document(wrapper.format(f"{menu}{index}<div>{note}</div>"))
    assert (found.kind, OWL[0] in found.text) == ("list", False)
    for short_page in (f"{index}<div>{note}</div>", f"{menu}{index}<div><h2>Barn owls</h2>{note}</div>"):
        found = document(wrapper.format(short_page))
        assert (found.kind, OWL[0] in found.text) == ("content", True)


SPECIES = " * ".join(f"Tyto {word}{end} - {word.title()} Barn Owl" for word in KEYWORDS for end in ("a", "ensis", "ii"))


@pytest.mark.parametrize(
    "markup",
    [
        f"<p>{OWL[0]}<p>{SPECIES}",
        ARTICLE.replace(" the ", " the jazz ").replace(", ", ", jazz, ").replace(" and ", " and jazz and "),
        entries("<div><a href=/members/{n}/>{word}</a></div><p>{sentence}</p>"),
        entries("<div><a href=/posts/{n}/>3 May 202{n}</a></div><p>{sentence}</p>"),
        entries("<h2><a href=//{word}.test/>The {word} of the year</a></h2><p>{sentence}</p>"),
    ],
    ids=["a list of names", "one subject", "posts by members", "dated posts", "a roundup"],
)
def test_a_page_that_only_looks_like_spam_or_a_list_is_content(markup):
    assert document(markup).kind == "content"


def test_one_word_repeated_beyond_reason_is_spam():
    words = " ".join(OWL).split()
    assert (
        document("<p>" + " ".join(f"{word} casino" if n % 2 else word for n, word in enumerate(words))).kind == "spam"
    )


def test_short_pages_of_a_manual_stay_content_when_they_share_a_line():
    pages = TemplatePages()
    for name in KEYWORDS[:3]:
        found = document(
            manual(name, f"<p>New in version 3.<p>The folder in which <code>{name}</code> keeps its nests.")
        )
        assert found.kind == "content"
        assert not pages.is_template_page(found)
