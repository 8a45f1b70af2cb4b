import pytest

from tests.extraction.test_html import document
from tests.texts import OWL, PAGES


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
