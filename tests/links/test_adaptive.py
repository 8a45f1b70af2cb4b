"""What the default strategy understands and learns, on sites made for each point."""

import json

import numpy as np
import pytest

from focused.links.model_files import load_model
from tests.web import link, page, prose

SEED = "http://a.test/"
API = "http://search.test/search"
JAVAS = ["java programming", "java island", "java coffee"]


@pytest.fixture
def embeddings():
    return None


def results(subject, urls):
    return [{"url": url, "title": prose(subject, url, 4), "content": prose(subject, f"{url}!", 25)} for url in urls]


def search_with(web, answer):
    web[f"{API}*"] = lambda visit: json.dumps({"results": answer(visit.query["q"], int(visit.query["pageno"]))})
    return {"search": "searxng", "FOCUSED_SEARCH_URL": API}


def javas(web):
    """Set up three sites, and a search whose hits are mostly about the island."""
    sites = {subject: web.add_site(f"{subject.split()[1]}.test", 8, subject) for subject in JAVAS}
    hits = [
        hit for subject, count in zip(JAVAS, (2, 5, 2), strict=True) for hit in results(subject, sites[subject][:count])
    ]
    return sites, search_with(web, lambda query, number: hits if number == 1 else [])


@pytest.mark.parametrize(("topic", "subject"), [*zip(JAVAS, JAVAS, strict=True), ("java", "java island")])
def test_a_homonym_is_crawled_in_one_sense(web, crawl, topic, subject):
    sites, search = javas(web)
    run = crawl(topic=topic, **search)
    assert sorted(run.urls) == sorted(url for url in web.fetched if API not in url) == sites[subject]
    if topic == "java":
        assert "an island in Indonesia" in run.said
        assert '-a topic="java beverage"' in run.said


def test_an_example_chooses_the_sense(web, crawl):
    sites, search = javas(web)
    assert sorted(crawl(topic="java", examples=sites["java coffee"][7], **search).urls) == sites["java coffee"]


def mixed_site(web):
    owls = "Owls hunt mice at night: the barn owl, the tawny owl and the snowy owl roost by day. " * 4
    urls = {kind: [f"http://a.test/{kind}/{n}" for n in range(5)] for kind in ("x", "y")}
    for url in urls["x"] + urls["y"]:
        web[url] = page("birds", url, owls * ("/x/" in url), title="Birds").replace(
            "owl ", "owl " if "/x/" in url else ""
        )
    web[SEED] = page("tax", 0, *(link(url, "more") for url in urls["x"] + urls["y"]))
    return urls


def test_excluded_words_keep_pages_out(web, crawl):
    urls = mixed_site(web)
    assert sorted(crawl(seeds=SEED, exclude="owls").urls) == urls["y"]


def test_counterexamples_keep_their_like_out(web, crawl):
    urls = mixed_site(web)
    assert sorted(crawl(seeds=SEED, examples=urls["y"][0], counterexamples=urls["x"][:2]).urls) == urls["y"]


def test_menus_make_no_page_relevant_and_it_says_that_nothing_was(web, crawl):
    menu = f"<nav>{prose('birds', 'menu', 400)}</nav>"
    for url in web.add_site("a.test", 9, "tax"):
        web[url] = web[url].replace("<body>", f"<body>{menu}")
    run = crawl(seeds="http://a.test/tax/0")
    assert (run.items, run.counters["pages"]) == ([], 9)
    assert "Nothing downloaded is on topic" in run.said


@pytest.mark.parametrize(
    ("topic", "language", "on", "off"),
    [
        (
            "kubernetes operators",
            "en",
            "A Kubernetes operator reconciles custom resources in a cluster.",
            "Simmer the sauce.",
        ),
        (
            "Vögel",
            "de",
            "Die meisten Vögel bauen Nester, und viele ziehen nach Süden.",
            "Die Steuer ist im Mai fällig.",
        ),
        ("鸟类", "zh", "鸟类是有羽毛的动物，许多鸟类会迁徙。", "今天的股票市场下跌了，银行调整了利率。"),
    ],
)
def test_topics_that_wordnet_lacks(web, crawl, topic, language, on, off):
    web[SEED], web[f"{SEED}other"] = (f"<title>{text}</title><p>{text * 3}" for text in (on, off))
    vectors = None if language == "en" else "keywords"
    assert crawl(topic=topic, language=language, seeds=[SEED, f"{SEED}other"], FOCUSED_EMBEDDINGS=vectors).urls == [
        SEED
    ]


def test_it_learns_to_avoid_a_folder_whose_links_mislead_and_saves_what_it_learned(web, crawl, tmp_path):
    links = [link(f"/{folder}/{n}", "birds", "birds") for n in range(40) for folder in ("one", "two")]
    web[SEED] = page("birds", 0, *links)
    web["http://a.test/one/*"] = lambda visit: page("tax", visit.url)
    web["http://a.test/two/*"] = lambda visit: page("birds", visit.url)
    run = crawl(seeds=SEED, max_pages=35)
    assert len(run.items) >= 31
    assert len(crawl(seeds=SEED, max_pages=35, without="learning", JOBDIR=tmp_path / "blind").items) < 27
    learned = run.folder / "model.joblib"
    assert np.any(load_model(str(learned)).correction)
    assert len(crawl(seeds=SEED, max_pages=35, model=learned, JOBDIR=tmp_path / "again").items) >= 31


def test_it_tunnels_through_a_few_pages_but_not_through_many(web, crawl):
    near, far = web.add_site("near.test", 3), web.add_site("far.test", 3)
    for name, length, goal in (("short", 3, near[0]), ("long", 30, far[0])):
        for step in range(length):
            onward = goal if step == length - 1 else f"/{name}/{step + 1}"
            web[f"http://a.test/{name}/{step}"] = page("tax", (name, step), link(onward, "details", "tax"))
    web[SEED] = page("birds", 0, link("/short/0", "details", "tax"), link("/long/0", "details", "tax"))
    assert sorted(crawl(seeds=SEED).urls) == [SEED, *near]


def test_it_follows_next_through_a_listing(web, crawl):
    for number in range(10):
        entries = [link(f"/entry/{number}-{n}", prose("birds", (number, n), 3) + " birds") for n in range(3)]
        noise = [link(f"/other{number}/{n}", prose("tax", (number, n), 2)) for n in range(20)]
        web[f"http://a.test/list?page={number}"] = page(
            "tax", number, *entries, *noise, f"<a href='?page={number + 1}'>Next »</a>"
        )
    web["http://a.test/entry/*"] = lambda visit: page("birds", visit.url)
    web["http://a.test/other*"] = lambda visit: page("tax", visit.url)
    assert len(crawl(seeds="http://a.test/list?page=0", max_pages=45).items) == 30


def test_a_huge_site_starves_no_other_as_good(web, crawl):
    small = web.add_site("small.test", 12)
    crawl(seeds=[web.add_site("huge.test", 600, fan=100)[0], small[0]], max_pages=50)
    assert set(small) <= set(web.fetched)


def test_it_stops_when_the_topic_is_exhausted_unless_told_not_to(web, crawl):
    waste = web.add_site("b.test", 400, "tax", fan=20)
    web[SEED] = page("birds", 0, link(waste[0], "more"))
    assert "look off topic" in crawl(seeds=SEED, max_pages=1000).said
    assert len(web.fetched) < 60
    crawl(seeds=SEED, max_pages=150, prune="false")
    assert len(web.fetched) == 150


def test_it_searches_again_with_further_pages_and_learned_words(web, crawl):
    def answer(query, number):
        found = [f"http://a.test/{query.replace(' ', '-')}/{number}-{n}" for n in range(5)]
        return results("birds", found) if number <= 3 else []

    web["http://a.test/birds*"] = lambda visit: page("birds", visit.url)
    run = crawl(max_relevant=40, **search_with(web, answer))
    asked = [(visit.query["q"], visit.query["pageno"]) for visit in web.visits if API in visit.url]
    assert len(run.items) == 40
    assert ("birds", "3") in asked
    assert len({query for query, _ in asked}) > 2
    assert len(set(asked)) == len(asked)


@pytest.mark.parametrize("privacy", ["password", "cookie", "address"])
def test_no_word_of_a_private_page_is_searched_for(privacy, web, servers, crawl):
    host = servers() if privacy == "address" else web
    origin = host.url if privacy == "address" else "http://own.test"
    urls = [f"{origin}/birds/{number}" for number in range(12)]
    host.update({url: page("birds", url, "<p>Zorblatt zorblatt zorblatt.</p>") for url in urls})
    web["http://a.test/tax"] = page("tax", 0)
    given = search_with(web, lambda query, number: results("birds", ["http://a.test/tax"] if number == 1 else []))
    if privacy == "cookie":
        given["DEFAULT_REQUEST_HEADERS"] = '{"Cookie": "login=1"}'
    seeds = [url.replace("://", "://me:hunter2@") for url in urls] if privacy == "password" else urls
    run = crawl(seeds=seeds, env={"no_proxy": "127.0.0.1"}, **given)
    assert len(run.items) == 12
    assert {visit.query["q"] for visit in web.visits if API in visit.url} == {"birds"}
