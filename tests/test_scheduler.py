"""Order, dropping and budget, as servers see them."""

import pytest

from tests.web import Answer, link, page

SEED = "http://a.test/"
BAD = [link(f"/tax/{n}", f"payroll invoice {n}", "tax") for n in range(50)]


@pytest.mark.parametrize(
    ("strategy", "model"), [("paper", "nb"), ("paper", "svm"), ("adaptive", "nb"), ("adaptive", "svm")]
)
def test_one_good_link_after_fifty_bad_ones_is_next(web, crawl, strategy, model):
    web[SEED] = page("birds", 0, *BAD, link("/birds/owls", "birds of prey", "birds"))
    web["http://a.test/*"] = lambda visit: page("tax", visit.url)
    crawl(seeds=SEED, strategy=strategy, model=model, prune="false", max_pages=3)
    assert web.fetched[1] == "http://a.test/birds/owls"


@pytest.mark.parametrize("strategy", ["paper", "adaptive"])
def test_one_good_host_goes_before_ten_bad_ones_even_while_it_rests(web, crawl, strategy):
    good = [f"http://good.test/birds/{n}" for n in range(4)]
    bad = [link(f"http://bad{n}.test/tax", "payroll invoice", "tax") for n in range(10)]
    web[SEED] = page("birds", 0, *bad, *(link(url, "garden birds", "birds") for url in good))
    web["http://*"] = lambda visit: page("birds" if "good" in visit.url else "tax", visit.url)
    crawl(seeds=SEED, strategy=strategy, prune="false", max_pages=7, DOWNLOAD_DELAY=0.2)
    assert sorted(web.fetched[1:5]) == good


def test_dropped_links_never_reach_the_server(web, crawl):
    web[SEED] = page("birds", 0, *BAD, link("/birds/owls", "birds of prey", "birds"))
    web["http://a.test/birds/owls"] = page("birds", 1)
    run = crawl(seeds=SEED, strategy="paper")
    assert web.fetched == [SEED, "http://a.test/birds/owls"]
    assert "look off topic" in run.said


def test_a_dropped_link_comes_back_with_a_better_parent(web, crawl):
    web[SEED] = page("birds", 0, link("/x", "payroll", "tax"), link("/birds/owls", "birds of prey", "birds"))
    web["http://a.test/birds/owls"] = page("birds", 1, link("/x", "birds", "birds"))
    web["http://a.test/x"] = page("birds", 2)
    assert "http://a.test/x" in crawl(seeds=SEED, strategy="paper").urls


def test_a_budget_of_ten_is_ten_pages_at_concurrency_sixteen(web, crawl):
    web[SEED] = page("birds", 0, *(link(f"http://h{n}.test/birds", "birds", "birds") for n in range(40)))
    web["http://h*"] = lambda visit: Answer(page("birds", visit.url), delay=0.1)
    run = crawl(seeds=SEED, max_pages=10, CONCURRENT_REQUESTS=16)
    assert len(web.fetched) == len(run.items) == 10


def test_failures_and_redirects_cost_no_budget(web, crawl):
    urls = web.add_site("a.test", 30)
    web["http://a.test/moved"] = Answer(status=301, headers={"Location": urls[0]})
    run = crawl(seeds=["http://a.test/missing", "http://a.test/moved"], max_pages=5)
    assert (len(run.items), len(web.fetched)) == (5, 7)
    assert run.items[0]["url"] == urls[0]
    assert run.items[0]["is_seed"]


def test_thirty_hosts_are_fetched_side_by_side_each_at_the_default_delay(web, crawl):
    firsts = [web.add_site(f"h{n}.test", 2)[0] for n in range(30)]
    web[SEED] = page("birds", 0, *(link(url, "birds", "birds") for url in firsts))
    crawl(seeds=SEED, max_pages=61, DOWNLOAD_DELAY=None)
    hosts = [visit.url.split("/")[2] for visit in web.visits[3:]]
    assert len(set(hosts[:45])) == 30  # all were begun before the first ones were finished
    assert len(web.fetched) == 61
    assert min(gap for n in range(30) for gap in web.gaps(f"h{n}.test")) >= 1


def test_breadth_first_takes_links_as_found(web, crawl):
    urls = web.add_site("a.test", 12, "tax", fan=3)
    crawl(seeds=urls[0], strategy="bfs")
    assert web.fetched == urls


def test_max_relevant_stops_at_that_many_kept(web, crawl):
    run = crawl("-O", "out.jsonl", seeds=[web.add_site(f"h{n}.test", 20)[0] for n in range(9)], max_relevant=12)
    assert len(run.items) == len(web.fetched) == 12


def test_allowed_domains_and_max_per_host_hold(web, crawl):
    firsts = [web.add_site(host, 10)[0] for host in ("x.a.test", "b.test", "nota.test")]
    web["http://a.test/birds/away"] = Answer(status=302, headers={"Location": "http://c.test/birds"})
    web[SEED] = page("birds", 0, *(link(url, "birds", "birds") for url in [*firsts, "/birds/away"]))
    run = crawl(seeds=SEED, allowed_domains="a.test,b.test", max_per_host=3)
    assert {visit.url.split("/")[2] for visit in web.visits} == {"a.test", "x.a.test", "b.test"}
    assert len(run.items) == 1 + 3 + 3
