"""Sites, and how the budget and the time are spent among them."""

import threading

import pytest

from tests.crawler.test_sites import search_for
from tests.programs import needs_redis
from tests.running import wait_until
from tests.web import Answer, link, page

SEED = "http://a.test/"


@pytest.fixture(params=["folder", pytest.param("redis", marks=needs_redis)])
def stored(request):
    return {"REDIS_URL": request.getfixturevalue("redis").url} if request.param == "redis" else {}


def good(url):
    return link(url, "birds", "birds")


def endless(visit):
    """A page of a site with a subdomain for every page."""
    name, _, site = visit.url.split("/")[2].partition(".")
    return page("birds", visit.url, *(good(f"http://{name}{letter}.{site}/birds") for letter in "abcd"))


def most_within(seconds, visits):
    return max(sum(0 <= other.began - visit.began < seconds for other in visits) for visit in visits)


def test_a_site_gets_four_requests_a_delay_and_no_more_pages_than_max_per_site(web, crawl, stored):
    web["http://x*"] = lambda visit: "" if visit.url.endswith(".txt") else endless(visit)
    run = crawl(seeds="http://x.big.test/birds", max_per_site=14, DOWNLOAD_DELAY=0.3, **stored)
    assert len(run.items) == len(web.fetched) == 14
    assert most_within(0.3, web.visits) == 4


def test_a_site_with_endless_subdomains_does_not_take_over_from_others_as_good(web, crawl):
    firsts = [web.add_site(f"h{n}.test", 40)[0] for n in range(4)]
    web["http://x*"] = lambda visit: "" if visit.url.endswith(".txt") else endless(visit)
    run = crawl(seeds=["http://x.big.test/birds", *firsts], max_pages=120, DOWNLOAD_DELAY=0.1)
    assert sum("big.test" in url for url in run.urls) < 45


def test_wikimedia_has_few_requests_open_over_all_its_hosts_and_none_for_a_sitemap(web, crawl, stored):
    hosts = [
        f"{language}.{project}.org"
        for language in ("en", "simple")
        for project in ("wikipedia", "wikibooks", "wikinews")
    ]
    web.update({f"http://{host}/robots.txt": f"Sitemap: http://{host}/map.xml" for host in hosts})
    web.latency = 0.2
    run = crawl(seeds=[web.add_site(host, 3)[0] for host in hosts], CONCURRENT_REQUESTS_PER_DOMAIN=8, **stored)
    assert len(run.items) == len(web.fetched) == 18
    assert most_within(0.2, web.visits) == 3


def test_every_seed_is_fetched_however_good_the_links_on_other_hosts(web, crawl, stored):
    seeds = [f"{SEED}birds/{n}" for n in range(5)]
    web["http://*"] = lambda visit: page(
        "birds", visit.url, *(link(f"http://h{n}.test/birds", "birds") for n in range(20))
    )
    web[f"{SEED}robots.txt"] = ""
    assert set(seeds) < set(crawl(seeds=seeds, max_pages=12, DOWNLOAD_DELAY=0.3, **stored).urls)


def test_a_hanging_download_gives_up_the_last_page_of_the_budget(web, start):
    released = threading.Event()
    web[SEED] = page("birds", 0, good("http://slow.test/birds"), link("http://b.test/x", "more", "birds"))
    web["http://slow.test/birds"] = lambda visit: released.wait(200) and ""
    web["http://b.test/x"] = page("birds", 1)
    run = start(seeds=SEED, max_pages=2, prune="false", DOWNLOAD_TIMEOUT=200).wait()
    released.set()
    assert (run.urls, web.fetched[1]) == ([SEED, "http://b.test/x"], "http://slow.test/birds")


@pytest.mark.parametrize(("hosts", "answer"), [(1, None), (6, None), (6, Answer(status=502))])
def test_an_outage_is_waited_out_and_costs_no_link(web, start, hosts, answer):
    sites = [web.add_site(f"h{n}.test", 12) for n in range(hosts)]
    run = start(seeds=[site[0] for site in sites], DOWNLOAD_DELAY=0.1)
    wait_until(lambda: len(web.fetched) > 3 * hosts)
    web.answer = lambda visit: answer or 1 / 0
    wait_until(lambda: "seems to be down" in run.said)
    probes = len(web.visits)
    wait_until(lambda: len(web.visits) > probes + 1)
    del web.answer
    assert sorted(run.wait().urls) == sorted(url for site in sites for url in site)
    assert "The network is back" in run.said
    assert run.counters["failed"] == 0
    assert "setbacks" not in (run.folder / "crawl.log").read_text()


def test_a_dead_link_at_the_end_is_no_outage(web, start):
    web[SEED] = page("birds", 0, good("/birds/broken"), good("http://dead.test/birds"))
    web[f"{SEED}birds/broken"] = web["http://dead.test/*"] = lambda visit: 1 / 0
    run = start(seeds=SEED).wait(1)  # dead.test has a link left
    assert run.counters["failed/connection closed without an answer"] == 1
    assert "seems to be down" not in run.said


def test_a_site_that_has_given_way_to_others_is_taken_up_again(web, crawl, stored):
    urls = web.add_site("large.test", 30)
    assert sorted(crawl(**search_for(web, urls[:1]), **stored).urls) == sorted(urls)
