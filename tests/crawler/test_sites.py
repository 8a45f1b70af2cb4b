"""Crawls for one topic inside one site, and the share of one site in a crawl that may go anywhere."""

import json

from focused.links.attributes import CATALOGUE, prior_of_url
from tests.web import Answer, link, page, redirect

DOCS = "http://manual.test/docs/"
TEXT = {"Content-Type": "text/plain"}


def chapter(web, subject, count):
    urls = [f"{DOCS}{subject}/{number}" for number in range(count)]
    for url in urls:
        web[url] = page(subject, url)
    return urls


def test_a_site_crawl_finds_its_topic_through_the_tables_of_contents_and_stays_under_the_address(web, crawl):
    birds, taxes = chapter(web, "birds", 5), chapter(web, "tax", 60)
    web[f"{DOCS}animals"] = page("cooking", 1, *(link(url, "Owl and sparrow") for url in birds))
    web[f"{DOCS}money"] = page("tax", 1, *(link(url, "Payroll audit") for url in taxes))
    elsewhere = [link("/blog/birds", "Birds"), link("http://other.test/docs/birds", "Birds")]
    web[DOCS] = page("cooking", 0, link("money", "Money"), link("animals", "Animals"), *elsewhere)
    run = crawl(site=DOCS, max_pages=60)
    assert sorted(run.urls) == birds
    assert {url for url in web.fetched if not url.startswith(DOCS)} == {
        "http://manual.test/llms.txt",
        "http://manual.test/sitemap.xml",
    }
    assert run.counters["pages"] < 30
    assert not run.counters["failed"]


def test_pages_that_only_llms_txt_or_the_sitemap_names_are_found(web, crawl):
    first, second = chapter(web, "birds", 2)
    web[DOCS] = page("cooking", 0)
    contents = "# Manual\n\n> All of it.\n\n## Docs\n\n- [Owls](birds/0): Birds that hunt\n- [Shop](/shop/birds)\n"
    web[f"{DOCS}llms.txt"] = Answer(contents, headers={"Content-Type": "text/markdown"})
    web["http://manual.test/sitemap.xml"] = redirect("/sitemap-1.xml")
    web["http://manual.test/sitemap-1.xml"] = Answer(f"<urlset><url><loc>{second}</loc></url></urlset>", headers=TEXT)
    assert sorted(crawl(site=DOCS).urls) == [first, second]
    assert "http://manual.test/shop/birds" not in web.fetched


def test_a_page_that_answers_in_place_of_a_sitemap_is_not_kept(web, crawl):
    web["http://manual.test/*"] = lambda visit: page("birds", visit.url)
    assert crawl(site=DOCS).urls == [DOCS]


def test_a_site_that_has_moved_is_named_in_the_error(web, start):
    web[DOCS] = redirect("/v2/")
    web["http://manual.test/v2/"] = page("birds", 0)
    said = start(site=DOCS).wait(1).said
    assert "redirect to http://manual.test/v2/" in said
    assert "give that address" in said


def search_for(web, urls):
    hits = [{"url": url, "title": "Birds", "content": "The owl and the sparrow are birds."} for url in urls]
    web["http://search.test/*"] = Answer(json.dumps({"results": hits}), headers={"Content-Type": "application/json"})
    return {"search": "searxng", "FOCUSED_SEARCH_URL": "http://search.test/search"}


def test_the_last_lines_say_when_one_site_has_all_the_pages(web, crawl):
    run = crawl(max_pages=25, **search_for(web, web.add_site("large.test", 30)[:1]))
    assert "25 of the kept pages are from large.test" in run.said


def test_library_records_and_resolvers_start_as_unlikely():
    records = ["https://doi.org/10.1000/1", "https://books.google.de/books?id=a", "https://opac.town.test/record/1"]
    assert set(map(prior_of_url, records)) == {CATALOGUE}
    assert prior_of_url("https://blog.test/books/doi.html") == 1
