import pytest

from focused.crawler.options import Options
from focused.extraction.language import language_in_url, language_place
from focused.extraction.urls import original_of, site_of
from tests.extraction.test_html import document
from tests.texts import ARTICLE

RUSSIAN = (
    "<p>Сипуха охотится в сумерках над лугами и находит полёвок на слух. Пара годами занимает одно и то же дупло,"
    " а самка откладывает яйца с промежутком в два дня. Осенью молодые птицы покидают гнездо."
)
NAMES = "<h1>Uses of Class java.rmi.Naming</h1><p>java.rmi<p>static Remote lookup(String name)<p>void unbind(String)"


@pytest.mark.parametrize(
    ("markup", "language"),
    [
        (RUSSIAN, "ru"),
        (f"<html lang=en>{RUSSIAN}", "ru"),
        (f"<html lang=de>{ARTICLE}", "en"),
        (f"<html lang=en>{RUSSIAN * 10}{ARTICLE * 10}", "en"),
        (f"<html lang=en>{RUSSIAN * 30}{ARTICLE}", "ru"),
        (ARTICLE, "en"),
        (NAMES, None),
        (f"<html lang=pt-BR>{NAMES}", "pt"),
        (f"<html lang=ita>{NAMES}", "it"),
        (f"<html lang=GER-CH>{NAMES}", "de"),
        (f"<html lang=cmn-Hans>{NAMES}", "zh"),
        (f"<html lang=nob>{NAMES}", "no"),
        (f"<html lang=haw>{NAMES}", "haw"),
        ("<html lang=und><p>Ja", None),
    ],
)
def test_the_text_overrules_the_declaration_only_when_it_is_clear(markup, language):
    assert document(markup).language == language


@pytest.mark.parametrize(
    ("url", "language"),
    [
        ("https://de.wikipedia.org/wiki/Eulen", "de"),
        ("https://ceb.wikipedia.org/wiki/Aves", "ceb"),
        ("https://zh-min-nan.wikipedia.org/wiki/A", "zh"),
        ("https://commons.wikimedia.org/wiki/Owl", None),
        ("http://fr.b.test/x", "fr"),
        ("http://b.test/docs/pt-br/x", "pt"),
        ("http://b.test/x?hl=cs", "cs"),
        ("http://b.test/x.html.ja", "ja"),
        ("http://a.test/it/owls", "it"),
        ("http://a.test/it/support", None),
        ("http://cs.college.test/x", None),
        ("http://b.test/user/id/7", None),
        ("http://de.test/", None),
    ],
)
def test_a_url_names_a_language_only_where_it_can_mean_little_else(url, language):
    assert language_in_url(url, "http://a.test/en/owls") == language


@pytest.mark.parametrize(
    ("url", "english", "bare"),
    [
        ("http://a.test/docs/pt-br/x", "http://a.test/docs/en/x", "http://a.test/docs/x"),
        ("http://fr.a.test/x", "http://en.a.test/x", "http://a.test/x"),
        ("http://a.test/x?lang=de&y=1", "http://a.test/x?lang=en&y=1", "http://a.test/x?y=1"),
        ("http://a.test/x.de.html", "http://a.test/x.en.html", "http://a.test/x.html"),
        ("http://a.test/x.html.ja", "http://a.test/x.html.en", "http://a.test/x.html"),
    ],
)
def test_a_urls_language_can_be_replaced_or_removed(url, english, bare):
    place = language_place(url)
    assert (place.with_tag("en"), place.with_tag("")) == (english, bare)


def test_a_link_has_the_language_that_the_page_gives_it():
    markup = "<link rel=alternate hreflang=es href=/c>"
    markup += "<a href=/a hreflang=de-AT>a</a><a href=/b lang=fr>b</a><a href=/c>c</a>"
    assert [link.language for link in document(f"{markup}<a href=/d>d</a>").links] == ["de", "fr", "es", None]


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("a.b.example.co.uk:8080", "example.co.uk"),
        ("x.ann.github.io", "ann.github.io"),
        ("x.y.farm.test", "farm.test"),
        ("127.0.0.1:8000", "127.0.0.1:8000"),
        ("[::1]", "[::1]"),
        ("intranet", "intranet"),
    ],
)
def test_a_site_is_a_registrable_domain(host, site):
    assert site_of(host) == site


@pytest.mark.parametrize(
    ("url", "original"),
    [
        ("https://web.archive.org/web/20080101120000/http://a.test/x?y=1", "http://a.test/x?y=1"),
        ("https://archive.today/2013.01.02-120000/https:/a.test/x", "https://a.test/x"),
        ("https://library.test/all/20080101120000id_/a.test/x", "http://a.test/x"),
        ("https://a.test/2008/01/owls", None),
        ("https://a.test/go?to=http://b.test/", None),
    ],
)
def test_an_archived_copy_names_its_original(url, original):
    assert original_of(url) == original


def test_options_take_codes_of_three_letters():
    options = Options.parse({"topic": "совы", "language": "rus"})
    assert options.language == "ru"
    assert options.wants(document(RUSSIAN).language)
    assert Options.parse({"topic": "owls", "languages": "ita,fre,tgl"}).wanted_languages == {"it", "fr", "tl"}
