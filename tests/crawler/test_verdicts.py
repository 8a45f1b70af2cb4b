"""Only content is kept, each article once, and in the languages asked for."""

import pytest

from tests.extraction.test_language import RUSSIAN
from tests.programs import needs_redis
from tests.texts import ARTICLE, OWL, PAGES, document, entries
from tests.web import Answer, link, page, prose

SEED = "http://a.test/"
ARCHIVE = "http://archive.test/web/20190101000000/"


def good(url):
    return link(url, "birds", "birds")


def test_only_content_is_relevant_and_the_last_lines_and_report_say_where_the_budget_went(web, crawl, tmp_path):
    urls = {f"http://{kind}.test/": kind for kind in PAGES}
    web.update({url: next(iter(PAGES[kind].values())) for url, kind in urls.items()})
    run = crawl(seeds=list(urls), keep="all", max_pages=5)
    assert {item["url"]: item["kind"] for item in run.items} == urls
    assert [item["kind"] for item in run.items if item["relevance"] >= 0.5] == ["content"]
    (line,) = (line for line in run.said.splitlines() if line.startswith("Not kept: "))
    assert sorted(line[10:-1].split(", ")) == ["1 list", "1 spam", "1 thin", "1 wall"]
    assert "<td>spam</td>" in (run.folder / "report.html").read_text()

    (tmp_path / "marks.csv").write_text("http://list.test/,true")
    run = crawl(seeds=list(urls), max_pages=5, keep="relevant", feedback="marks.csv")
    assert {(item["url"], item["kind"]) for item in run.items} == {
        (f"http://{k}.test/", "content") for k in ("content", "list")
    }


def test_a_list_is_followed_and_spam_is_not(web, crawl):
    web[SEED] = PAGES["list"]["links"]
    web["http://b.test/"] = PAGES["spam"]["a template"] + good("/birds")
    web["http://a.test/*"] = web["http://b.test/*"] = lambda visit: page("birds", visit.url)
    assert sorted(crawl(seeds=[SEED, "http://b.test/"]).urls) == [f"{SEED}{n}" for n in range(10)]
    assert "http://b.test/birds" not in web.fetched


def test_a_page_is_judged_by_its_own_text_and_not_by_the_links_around_it(web, crawl):
    urls = web.add_site("a.test", 30)
    related = "".join(f"<li><a href={url}>{prose('birds', url, 5)} birds</a>" for url in urls[:12])
    web[f"{SEED}birds/other"] = f"<title>Other</title><p>{prose('cooking', 0, 60)}<ul>{related}</ul>"
    web[urls[0]] += good("/birds/other")
    assert sorted(crawl(seeds=urls[0], prune="false").urls) == sorted(urls)


def test_a_page_with_nothing_but_its_sites_small_print_is_thin(web, crawl):
    small_print = f"<div>{OWL[0]} {OWL[1]}</div>"
    web[SEED] = page("birds", 0, good("/birds/walks"), small_print)
    web[f"{SEED}birds/walks"] = document("Bird walks", f"<p>None this week.</p>{small_print}")
    assert [item["kind"] for item in crawl(seeds=SEED, keep="all").items] == ["content", "thin"]


def test_it_learns_which_shape_of_url_is_junk_on_any_site(web, crawl):
    def article(visit):
        host, number = visit.url.split("/")[2], int(visit.url.rpartition("/")[2])
        onward = [f"http://h{(3 * number + step) % 60}.test/story/{3 * number + step}" for step in (1, 2, 3)]
        return page("birds", visit.url, *map(good, [f"http://{host}/label/birds-{number}", *onward]))

    web["http://h*"] = lambda visit: article(visit) if "/story/" in visit.url else f"<p>Birds {visit.url}"
    assert len(crawl(seeds="http://h0.test/story/0", max_pages=60, CONCURRENT_REQUESTS=2).items) >= 54


def test_other_languages_are_neither_followed_nor_kept_until_they_are_asked_for(web, crawl, tmp_path):
    foreign = [f"{SEED}ru/birds", f"{SEED}perevod", "http://b.test/birds"]
    marked = good(foreign[1]).replace("<a", "<a hreflang=ru")
    web[SEED] = page("birds", 0, good(foreign[0]), marked, good(foreign[2]))
    for number, url in enumerate([*foreign, "http://b.test/birds/more"]):
        web[url] = f"<title>Birds {number}</title>{RUSSIAN[: 110 + 25 * number]} {url} <a href=/birds/more>birds</a>"
    web["http://a.test/birds/more"] = Answer(status=404)
    run = crawl(seeds=SEED)
    assert (run.urls, web.fetched) == ([SEED], [SEED, foreign[2]])
    assert "1 in another language" in run.said
    assert [item["language"] for item in crawl(seeds=SEED, keep="all").items] == ["en", "ru"]
    crawl(seeds=SEED, languages="en,ru")
    assert {*foreign, "http://b.test/birds/more"} < set(web.fetched)
    assert "languages=en,ru" in crawl(seeds=foreign[2], JOBDIR=tmp_path / "foreign").said


def test_one_article_is_kept_once_whatever_its_title_menu_and_inline_links(web, crawl):
    for number in range(4):
        inline = [
            f"<p>{a} {b} See <a href=/x>{prose('tax', (number, a), 2)}</a>"
            for a, b in zip(OWL[::2], OWL[1::2], strict=True)
        ]
        menu = entries(f"<a href=/m{{n}}>{number} {{word}}</a> ", 4)
        web[f"http://h{number}.test/"] = document(f"Owls {number}", f"<div>{menu}</div>{''.join(inline)}")
    run = crawl(seeds=list(web), max_pages=4, keep="all")
    assert (len(run.items), run.counters["duplicate"]) == (1, 3)


def test_an_archived_copy_is_fetched_only_when_its_original_is_dead(web, start):
    originals = {name: f"http://{name}.test/birds" for name in ("alive", "gone", "silent", "forbidding")}
    web[SEED] = page("birds", 0, *(good(ARCHIVE + url) + good(url) for url in originals.values()))
    web[originals["alive"]] = web[f"{ARCHIVE}*"] = lambda visit: page("birds", visit.url)
    web["http://silent.test/*"] = lambda visit: 1 / 0  # the connection is closed
    web[originals["forbidding"]] = Answer(status=403)
    expected = [SEED, originals["alive"], ARCHIVE + originals["gone"], ARCHIVE + originals["silent"]]
    assert sorted(start(seeds=SEED).wait(1).urls) == sorted(expected)  # silent.test has a link left


def test_an_original_is_not_asked_for_if_only_its_archived_copy_is_linked(web, crawl):
    copy = f"{ARCHIVE}http://taken.test/birds"
    web[SEED] = page("birds", 0, good(copy))
    web["http://taken.test/*"] = web[f"{ARCHIVE}*"] = lambda visit: page("birds", visit.url, good(f"{copy}/more"))
    crawl(seeds=SEED)
    assert web.fetched == [SEED, copy]


def test_a_page_under_another_name_counts_as_redirected_to_its_canonical_url(web, crawl):
    names = [f"{SEED}wiki/{name}" for name in ("Owls", "Strigiformes", "Owl")]
    web.update(dict.fromkeys(names, f"<link rel=canonical href=/wiki/Owl>{document('Owl', ARTICLE)}"))
    run = crawl(seeds=names)
    assert (run.urls, run.counters["pages"], sorted(web.fetched)) == ([names[2]], 1, sorted(names))


@pytest.mark.parametrize("store", ["folder", pytest.param("redis", marks=needs_redis)])
def test_a_canonical_url_that_different_pages_claim_is_nobodys(web, crawl, request, store):
    urls = [f"{SEED}birds/{n}" for n in range(3)] + [f"{SEED}about"]
    web.update({url: page("birds", url, head="<link rel=canonical href=/about>") for url in urls})
    shared = {"REDIS_URL": request.getfixturevalue("redis").url} if store == "redis" else {}
    assert sorted(crawl(seeds=urls, **shared).urls) == sorted(urls)
