"""Copies are dropped, and no different page is taken for one, by its text or by its URL."""

import itertools
import random
import uuid
from contextlib import closing

import pytest

from focused.crawler.crawl import Crawl
from focused.crawler.dedup import is_copy
from focused.crawler.options import Options
from focused.extraction.document import Document, RawResponse
from focused.extraction.responses import extract
from focused.links.model_files import load_model
from focused.store.sqlite.store import LocalStore
from tests.programs import needs_redis
from tests.texts import document
from tests.web import Answer, link, page, prose, redirect

SEED = "http://a.test/"
PARAGRAPHS = [f"<p>{prose('birds', number, 50)}</p>" for number in range(10)]
STORY = "".join(PARAGRAPHS)


def good(url):
    return link(url, "birds", "birds")


def canonical(url):
    return f"<link rel=canonical href='{url}'>"


def table(title, cell):
    return document(title, "<table>" + "".join(f"<tr><td>{prose('birds', n, 6)}<td>{cell(n)}" for n in range(40)))


def reference(name):
    methods = (f"<pre>{name} get{n}()</pre>{text}" for n, text in enumerate(PARAGRAPHS[:3]))
    return f"<title>Manual</title>{''.join(methods)}{''.join(PARAGRAPHS[3:])}"


def dated(date, views):
    return document("Owls", f"<p>Updated on {date}</p>{STORY}<p>Read {views} times</p>")


def small_print(seed):
    return f"<p>{prose('tax', seed, 40)}</p>"


def stub(name, words):
    return f"<p>The {name} is a species of moth in the family Erebidae. {prose('birds', 'stub', words)}"


def quoting(seed):
    rows = "".join(f"<tr><td>{prose('birds', n, 16)}<td>{n}" for n in range(60))
    return document("Counts", f"<p>{prose('birds', seed, 115)}<table>{rows}</table>")


OWLS = document("Owls", STORY)
COUNTS = table("Counts", lambda n: n)
COPIES = {
    "a mirror": (OWLS, OWLS, "b.test"),
    "a mirror of a table": (COUNTS, COUNTS.replace("</title>", " | Mirror</title>") + "</table>Hosted by B", "b.test"),
    "a print version": (
        OWLS,
        OWLS.replace("<title>", "<title>Print: ") + "<p>Printed from our site on 3 May.",
        "a.test",
    ),
    "another template": (OWLS + small_print(1), document("All about them", STORY + small_print(2)), "b.test"),
    "another date and counter": (dated("Monday 3 May 2021", 17), dated("Friday 11 June 2022", "1,204"), "a.test"),
    "an untitled stub with a note": (stub("ash tiger", 50), stub("ash tiger", 50) + "<p>Printed today.", "b.test"),
    "an excerpt": (OWLS, document("Owls", "".join(PARAGRAPHS[:7])), "a.test"),
}
DIFFERENT = {
    "the whole article": (document("Owls", "".join(PARAGRAPHS[:9])), OWLS, "a.test"),
    "the whole article elsewhere": (document("Owls", "".join(PARAGRAPHS[:8])), OWLS, "b.test"),
    "an equal table on something else": (table("Counts in Kent", str), table("Counts in Fife", str), "a.test"),
    "the same elsewhere": (table("Counts in Kent", str), table("Counts in Fife", str), "b.test"),
    "one other cell": (
        table("Status", lambda n: "yes"),
        table("Status", lambda n: "no" if n == 9 else "yes"),
        "a.test",
    ),
    "other figures": (COUNTS, table("Counts", lambda n: n + 100), "a.test"),
    "one table amid other words": (quoting("one"), quoting("other"), "b.test"),
    "one article amid other words": (
        OWLS + f"<p>{prose('birds', 'one', 115)}",
        OWLS + f"<p>{prose('birds', 'other', 115)}",
        "b.test",
    ),
    "a stub under the same title": (*(document("Moths", stub(name, 50)) for name in ("ash", "elm")), "a.test"),
    "a long untitled stub": (stub("ash tiger", 200), stub("elm footman", 200), "a.test"),
    "a long stub elsewhere": (*(document(name, stub(name, 200)) for name in ("Ash tiger", "Elm footman")), "b.test"),
    "a sibling class": (reference("Nest"), reference("Perch"), "a.test"),
}


@pytest.mark.parametrize("case", [*COPIES, *DIFFERENT])
def test_a_later_page_is_a_copy_only_if_it_adds_nothing(case):
    earlier, later, host = (COPIES | DIFFERENT)[case]
    original = extract(RawResponse(url=f"{SEED}first", body=earlier.encode()))
    assert is_copy(extract(RawResponse(url=f"http://{host}/second", body=later.encode())), original) == (case in COPIES)


def test_siblings_and_the_fuller_page_are_kept_and_their_copies_are_not(web, crawl):
    kept = {f"{SEED}{name}": table(f"Counts in {name}", str) for name in "Kent Fife Devon Essex Powys Down".split()}
    kept |= {f"{SEED}excerpt": document("Owls", "".join(PARAGRAPHS[:8])), f"{SEED}article": OWLS}
    web.update(kept | {f"{url}/copy": markup for url, markup in kept.items()})
    assert crawl(seeds=list(web), keep="all", CONCURRENT_REQUESTS=1).urls == list(kept)


@pytest.mark.parametrize("store", ["folder", pytest.param("redis", marks=needs_redis)])
def test_a_page_that_names_a_different_page_as_canonical_keeps_its_own_url(web, crawl, request, store):
    stored = {"REDIS_URL": request.getfixturevalue("redis").url} if store == "redis" else {}
    targets = {
        "other": page("birds", "other"),
        "dead": Answer(status=404),
        "back": redirect("/first"),
        "fuller": page("birds", "fuller.test", f"<p>{prose('birds', 'more')}"),
        "closed": page("birds", "closed"),
    }
    for name, answer in targets.items():
        web[f"http://{name}.test/first"] = page("birds", f"{name}.test", head=canonical("/second"))
        web[f"http://{name}.test/second"] = answer
    web["http://closed.test/robots.txt"] = "User-agent: *\nDisallow: /second"
    firsts = [f"http://{name}.test/first" for name in targets]
    texts = {item["url"]: item["text"] for item in crawl(seeds=firsts, **stored).items}
    firsts.remove("http://fuller.test/first")  # an excerpt of its canonical page
    assert texts.keys() == {*firsts, "http://other.test/second", "http://fuller.test/second"}
    assert all(text[-100:] in web[url] for url, text in texts.items())


def test_two_sites_that_quote_one_table_are_both_kept(web, crawl):
    web.update({url: quoting(url) for url in (SEED, "http://b.test/")})
    assert len(crawl(seeds=list(web), keep="all").items) == 2


def test_the_last_page_of_the_budget_is_not_given_up_for_its_canonical_url(web, crawl):
    web[f"{SEED}first"], web[f"{SEED}second"] = page("birds", 1, head=canonical("/second")), page("birds", 2)
    assert crawl(seeds=f"{SEED}first", max_pages=1).urls == [f"{SEED}first"]


def test_a_host_whose_canonical_links_prove_right_is_spared_the_check(web, crawl):
    names = ["Owl", "Heron", "Finch", "Eagle", "Parrot", "Barn_swallow"]
    for name in names:
        markup = page("birds", name, title=f"{name.replace('_', ' ')} - Wiki", head=canonical(f"/wiki/{name}"))
        web[f"{SEED}wiki/{name}"] = web[f"{SEED}wiki/{name}s"] = markup
    run = crawl(seeds=[f"{SEED}wiki/{name}s" for name in names], CONCURRENT_REQUESTS=1, DOWNLOAD_DELAY=0.05)
    assert sorted(run.urls) == sorted(f"{SEED}wiki/{name}" for name in names)
    assert f"{SEED}wiki/Barn_swallow" not in web.fetched


def test_sessions_of_a_conference_are_pages_and_a_visitors_is_not_exported(web, crawl):
    talks = [f"{SEED}talk?session_id={number}" for number in range(1, 6)]
    web[SEED] = page("birds", 0, *map(good, [*talks, "/owl?session_id=9f86d081884c7d659a2feaa0c55ad015"]))
    web[f"{SEED}talk*"] = web[f"{SEED}owl*"] = lambda visit: page("birds", visit.url)
    assert sorted(crawl(seeds=SEED).urls) == [SEED, f"{SEED}owl", *talks]


def test_escaped_punctuation_makes_no_other_page(web, crawl, command, tmp_path):
    macaw, rook, wren = f"{SEED}Spix's_Macaw", f"{SEED}Rook_(bird)", f"{SEED}Wren%2C_winter"
    web[SEED] = page("birds", 0, *map(good, [macaw, "/Spix%27s_Macaw", rook, wren]))
    web[macaw] = web[f"{SEED}Spix%27s_Macaw"] = page("birds", 1)
    web[rook], web[wren], web[f"{SEED}Wren,_winter"] = page("birds", 2), redirect("/Wren,_winter"), page("birds", 3)
    run = crawl(seeds=SEED)
    assert (len(run.urls), sum("Spix" in url for url in web.fetched)) == (4, 1)
    for url in (macaw, f"{SEED}Spix%27s_Macaw", f"{SEED}Rook_%28bird%29"):
        assert "and kept" in command("explain", run.folder, url).wait().printed

    web.visits.clear()
    (tmp_path / "marks.csv").write_text(f"{SEED}Rook_%28bird%29,false")
    assert rook not in crawl(seeds=f"{SEED}Rook_%28bird%29", feedback="marks.csv").urls
    assert web.fetched == []


@pytest.mark.parametrize("kind", ["random", "counted"])
def test_a_session_id_under_any_name_is_learned_from_duplicates(web, crawl, kind):
    def answer(visit):
        session = uuid.UUID(int=draw.getrandbits(128)).hex if kind == "random" else next(counter)
        links = (f"<li><a href='/birds/{number}?visit={session}'>birds</a>" for number in range(6))
        return page("birds", visit.url.partition("?")[0], *links)

    draw, counter = random.Random(0), itertools.count(100_000)
    web[f"{SEED}birds/*"] = answer
    run = crawl(seeds=f"{SEED}birds/0", max_pages=70, CONCURRENT_REQUESTS=1)
    assert len(run.items) == 6
    assert len(web.fetched) <= 14


@pytest.mark.parametrize("redirects", [False, True])
def test_a_learned_session_id_is_remembered_and_left_out_of_later_rows(web, crawl, command, redirects):
    def answer(visit):
        path, session = visit.url.partition("?")[0], uuid.UUID(int=draw.getrandbits(128)).hex
        if redirects and "visit" not in visit.query:
            return redirect(f"{path}?visit={session}")
        links = (f"<li><a href='{target}?visit={session}'>birds</a>" for target in targets.get(path, ()))
        return page("birds", path + edition, *links)

    draw, edition, first = random.Random(0), "", [f"{SEED}birds/{number}" for number in range(3)]
    later = [f"{SEED}birds/{name}" for name in ("owl", "wren")]
    targets = dict.fromkeys(first, first) | {later[0]: [*first, *later], later[1]: later}
    web[f"{SEED}birds/*"] = answer
    assert len(crawl(seeds=first[0], CONCURRENT_REQUESTS=1).items) == 3
    web.visits.clear()
    run = crawl(seeds=later[0], CONCURRENT_REQUESTS=1)
    assert [(item["url"], item["parent_url"]) for item in run.items[3:]] == [(later[0], None), (later[1], later[0])]
    assert sum(url.startswith(later[1]) for url in web.fetched) == 1
    assert "and kept" in command("explain", run.folder, later[1]).wait().printed
    edition = "second"
    assert sorted(url for url in crawl(refresh="true").urls if url.startswith(tuple(later))) == later


def test_a_parameter_that_tells_pages_apart_is_not_ignored_for_a_few_duplicates(web, crawl):
    same = [f"{SEED}{path}?id={number}" for path in ("a", "b") for number in (10001, 10002)]
    stories = [f"{SEED}story?id={number}" for number in range(10001, 10006)]
    web.update({url: page("birds", url.partition("?")[0]) for url in same} | {u: page("birds", u) for u in stories})
    assert crawl(seeds=[*same, *stories], CONCURRENT_REQUESTS=1).urls == [same[0], same[2], *stories]


def test_the_index_finds_the_earlier_page_that_a_page_repeats():
    options, texts = Options(topic="birds", prune=False), [prose("birds", n, 300) for n in (0, 1, 0)]
    crawl = Crawl(options, LocalStore(None), load_model("nb"))
    crawl.seed([f"http://site{n}.test/" for n in range(3)])
    pages = []
    for text in texts:
        document = Document(url=(lease := crawl.lease()).url, text=text)
        pages.append(crawl.record(lease, crawl.reader.parse(document)))
    assert [page.duplicate_of for page in pages] == [None, None, "http://site0.test/"]


def test_a_duplicates_links_count_as_those_of_its_original(web, crawl):
    original, copy, onward = (f"http://a.test/{name}" for name in ("original", "copy", "onward"))
    web[original] = page("birds", 1)
    web[copy] = page("birds", 1, f"<nav><a href={onward}>More</a></nav>")
    run = crawl(seeds=[original, copy], max_pages=2, CONCURRENT_REQUESTS=1)
    with closing(LocalStore(run.folder)) as store:
        assert store.record.page(2).duplicate_of == original
        assert store.frontier.find(onward).link_features["best_parent"][0] >= 0.5


def test_a_copy_on_another_site_passes_its_originals_value_only_to_links_amid_its_text(web, crawl):
    original, copy = "http://a.test/original", "http://b.test/copy"
    text = page("birds", 1, link("/cited", "birds", "birds"))
    web[original], web[copy] = text, f"{text}<nav><a href=/menu>More</a></nav>"
    crawl(seeds=original, max_pages=1)
    run = crawl(seeds=copy, max_pages=2)
    with closing(LocalStore(run.folder)) as store:
        cited, menu = (store.frontier.find(f"http://b.test/{name}").link_features[0] for name in ("cited", "menu"))
    assert cited["best_parent"] >= 0.5 > menu["best_parent"]
