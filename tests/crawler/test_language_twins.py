"""A site that has each page under several languages' URLs, translated or not."""

import json

import pytest

from tests.extraction.test_language import RUSSIAN
from tests.web import link, page, prose

API = "http://search.test/search"
LANGUAGES = ("da", "de", "tr", "ja", "en")
FOLDERS = "http://a.test/docs/{language}/birds-{number}.html"
FORMS = {
    "folder": FOLDERS,
    "subdomain": "http://{language}.a.test/birds-{number}",
    "suffix": "http://a.test/birds-{number}.{language}.html",
    "parameter": "http://a.test/birds-{number}?lang={language}",
}
PAGES = 4


def url(language, number, form=FOLDERS):
    return form.format(language=language, number=number)


def add_site(web, form=FOLDERS, languages=LANGUAGES, switch='<nav><a href="{}">English</a></nav>'):
    """Every language has the same English pages, each with links to the others under that language."""
    for language in languages:
        for number in range(PAGES):
            links = [link(url(language, other, form), "birds") for other in range(PAGES) if other != number]
            web[url(language, number, form)] = page("birds", number, *links, switch.format(url("en", number, form)))


@pytest.fixture
def search(web, crawl):
    """Crawl from a search that gives these hits."""

    def search(*urls):
        hits = [{"url": hit, "title": "Birds", "content": prose("birds", 1, 20)} for hit in urls]
        web[f"{API}*"] = lambda visit: json.dumps({"results": hits if visit.query["pageno"] == "1" else []})
        return crawl(search="searxng", FOCUSED_SEARCH_URL=API, CONCURRENT_REQUESTS=1)

    return search


def downloads(web):
    return [fetched for fetched in web.fetched if not fetched.startswith(API)]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_hits_on_copies_lead_to_the_wanted_languages_urls(web, search, form):
    add_site(web, form)
    run = search(*(url(language, number, form) for number in (0, 1) for language in LANGUAGES[:-1]))
    assert sorted(run.urls) == [url("en", number, form) for number in range(PAGES)]
    assert len(downloads(web)) <= PAGES + 2  # the copies that were under way before the site had shown its languages


def test_no_copy_is_downloaded_when_the_wanted_url_is_a_hit_too(web, search):
    add_site(web, switch="")
    search(*(url(language, 0) for language in LANGUAGES))
    assert sorted(downloads(web)) == [url("en", number) for number in range(PAGES)]


def test_hreflang_names_the_url_of_the_row(web, search):
    head = "<link rel=alternate hreflang=en href=/owls>"
    web["http://a.test/de/eulen"] = web["http://a.test/owls"] = page("birds", 1, head=head)
    assert search("http://a.test/de/eulen").urls == ["http://a.test/owls"]


def test_a_translation_leads_to_the_version_in_the_wanted_language(web, search):
    web["http://a.test/ru/sovy"] = f"<link rel=alternate hreflang=en href=/en/owls>{RUSSIAN}"
    web["http://a.test/en/owls"] = page("birds", 1)
    assert search("http://a.test/ru/sovy").urls == ["http://a.test/en/owls"]


def test_english_pages_are_followed_under_another_languages_folder(web, search):
    add_site(web, languages=["da"], switch="")
    assert sorted(search(url("da", 0)).urls) == [url("da", number) for number in range(PAGES)]


def test_only_one_copy_of_a_page_is_downloaded_on_a_site_with_no_wanted_folder(web, search):
    add_site(web, languages=LANGUAGES[:-1], switch="")
    search(*(url(language, 0) for language in LANGUAGES[:-1]))
    assert len(downloads(web)) == PAGES


def test_a_page_is_fetched_after_all_if_its_twin_is_missing(web, search):
    add_site(web)
    del web[url("en", 1)]
    assert url("da", 1) in search(url("en", 0), url("da", 0), url("da", 1), url("en", 1)).urls


def test_a_seed_is_fetched_in_whatever_language_its_url_names(web, crawl):
    add_site(web)
    crawl(seeds=[url("en", 0), url("da", 0)])
    assert url("da", 0) in web.fetched


@pytest.mark.parametrize("front", [RUSSIAN, "<h1>Ptitsy</h1>"], ids=["another language", "too short to tell"])
def test_a_sites_start_page_leads_to_its_twin(web, crawl, front):
    twins = "<link rel=alternate hreflang=de href=/start><link rel=alternate hreflang=en-GB href=/home>"
    web["http://a.test/"] = twins + front
    web["http://a.test/home"] = page("birds", 1, link("/owls", "birds", "birds"))
    web["http://a.test/owls"] = page("birds", 2)
    assert crawl(site="http://a.test/").urls == ["http://a.test/home", "http://a.test/owls"]
    assert "http://a.test/start" not in web.fetched


def test_a_twin_outside_the_site_is_named_and_not_fetched(web, crawl):
    web["http://a.test/ru/"] = f"<link rel=alternate hreflang=en href=/en/>{RUSSIAN}"
    web["http://a.test/en/"] = page("birds", 1)
    assert "site=http://a.test/en/" in crawl(site="http://a.test/ru/").said
    assert "http://a.test/en/" not in web.fetched
