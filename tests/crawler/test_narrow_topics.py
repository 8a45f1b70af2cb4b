"""Crawls for a narrow topic in two made-up manuals, from a search alone."""

import json

import pytest

from tests.web import link

API = "http://search.test/api"
TEXTS = {
    "Backups": "A backup copies the data files to another disk, so that they can be restored after a failure. Take a"
    " full backup each week, and keep the old backups until you have restored the new one as a test.",
    "Choosing a schedule": "Run the job at night, when few clients are connected. A weekly full copy with daily"
    " incremental ones suits most sites, and lets you restore any day of the last month from the archive.",
    "Restoring a backup": "Stop the server, and unpack the backup into an empty data folder. The restore replays the"
    " archived log up to the moment that you name, and the server then accepts connections again.",
    "Fonts": "The console draws text in any font that is installed. Choose a monospaced typeface and a size in the"
    " settings, and set the colours of the background and the cursor to suit the light in your room.",
}
OTHERS = ("Fonts", "Colours", "Windows", "Menus", "Icons", "Sounds", "Printing", "Themes")


@pytest.fixture
def embeddings():
    return None


def manual_page(product, title, text, *links, chapter=""):
    head = f'<link rel="up" href="/chapter" title="{chapter}">' if chapter else ""
    body = f"<h1>{title}</h1><p>{text}</p><pre>{title.lower()} --help</pre>{''.join(links)}"
    return f"<html><head><title>{title} - {product} manual</title>{head}</head><body>{body}"


def filler(number):
    words = TEXTS["Fonts"].split()
    own = " ".join(f"{word} option{number}x{place}" if place % 3 == 0 else word for place, word in enumerate(words))
    return f"{OTHERS[number % len(OTHERS)]} {number}", own


@pytest.fixture
def manuals(web):
    """Return the URLs of Quillbase's pages on backups. Its other pages go on for ever, and Marlindb has backups too."""
    titles = ["Backups", "Choosing a schedule", "Restoring a backup"]
    urls = [f"http://quillbase.test/{name}" for name in ("chapter", "a", "b")]
    onward = link("/other/0", "Fonts")
    web[urls[0]] = manual_page("Quillbase", titles[0], TEXTS[titles[0]], *map(link, urls[1:], titles[1:]), onward)
    for url, title in zip(urls[1:], titles[1:], strict=True):
        web[url] = manual_page("Quillbase", title, TEXTS[title], chapter="Backups")

    def other(visit):
        number = int(visit.url.rpartition("/")[2])
        links = (link(f"/other/{later}", filler(later)[0]) for later in range(3 * number + 1, 3 * number + 4))
        return manual_page("Quillbase", *filler(number), *links, chapter="Appearance")

    web["http://quillbase.test/other/*"] = other
    text = "Marlindb writes a backup of each table to a file. Give the backup a name, and restore it with one command."
    web["http://marlindb.test/backups"] = manual_page("Marlindb", "Backups", f"{text} {filler(0)[1][:120]}")
    hits = {urls[0]: "Backups", "http://marlindb.test/backups": "Backups", "http://quillbase.test/other/1": "Colours"}
    web[f"{API}*"] = json.dumps({"results": [{"url": url, "title": title} for url, title in hits.items()]})
    return urls


@pytest.fixture
def search(crawl, manuals):
    return lambda topic, **given: crawl(topic=topic, search="searxng", FOCUSED_SEARCH_URL=API, **given)


def test_it_keeps_one_products_chapter_and_stops_after_searching_again(web, search, manuals):
    run = search("quillbase backups", max_pages=200)
    assert sorted(run.urls) == sorted(manuals)
    assert "http://marlindb.test/backups" in web.fetched
    assert "look off topic" in run.said
    assert "they range from" in run.said
    assert run.counters["pages"] < 25
    assert len({visit.url for visit in web.visits if visit.url.startswith(API)}) > 1


def test_without_pruning_it_spends_the_budget(search):
    assert search("quillbase backups", max_pages=30, prune="false").counters["pages"] == 30


def test_an_absent_topic_keeps_nothing_and_names_the_missing_word_and_the_nearest_pages(search):
    run = search("postgres backups", max_pages=200)
    assert run.items == []
    assert 'No page mentions "postgres". The nearest are "' in " ".join(run.said.split())
    assert run.counters["pages"] < 30


@pytest.mark.parametrize("pages", [1, 3, 7])
def test_no_half_match_is_kept_however_few_pages_the_crawl_has(crawl, manuals, pages):
    seeds = ["http://marlindb.test/backups", *manuals]
    run = crawl(topic="postgres backups", seeds=seeds[:pages], max_pages=pages, prune="false", keep="all")
    assert [item["relevant"] for item in run.items] == [False] * pages
