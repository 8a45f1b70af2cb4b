"""robots.txt, delays and a page's directives, as servers see them."""

import gzip
import itertools
import threading
import time
from email.utils import formatdate

import pytest

from focused.politeness.backoff import retry_after
from focused.politeness.robots import Robots
from tests.running import wait_until
from tests.web import Answer, in_turn, link, page, redirect

SEED, ROBOTS = "http://a.test/birds/0", "http://a.test/robots.txt"


def test_no_disallowed_url_slips_through_while_robots_txt_is_on_its_way(web, crawl):
    urls = web.add_site("a.test", 9)
    web[ROBOTS] = Answer(
        "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: Focused\nDisallow: /birds/\nAllow: /birds*8$", delay=0.5
    )
    run = crawl(seeds=urls, CONCURRENT_REQUESTS_PER_DOMAIN=8)
    assert web.fetched == [urls[8]]
    assert run.counters["skipped/robots.txt"] == 8


def test_a_4xx_allows_and_a_5xx_disallows_for_now(web, start, crawl):
    seeds = [web.add_site(host, 1)[0] for host in ("forbidden.test", "broken.test", "mending.test")]
    web["http://forbidden.test/robots.txt"] = Answer("Disallow: /", 403)
    web["http://broken.test/robots.txt"] = Answer(status=503)
    web["http://mending.test/robots.txt"] = in_turn(Answer(status=500), "")
    run = start(seeds=seeds).wait(1)
    assert web.fetched == [seeds[0], seeds[2]]
    assert "do not answer" in run.said
    web["http://broken.test/robots.txt"] = ""
    assert len(crawl(seeds=seeds).items) == 3


def test_rules_expire(web, crawl):
    web.add_site("a.test", 5)
    web[ROBOTS] = in_turn("", "User-agent: *\nDisallow: /")
    crawl(seeds=SEED, FOCUSED_ROBOTS_SECONDS=0)
    assert web.fetched == [SEED]


def test_redirects_of_robots_txt_are_followed_and_those_of_pages_are_checked(web, crawl):
    web[SEED] = page("birds", 0, link("/birds/moved", "birds", "birds"))
    web["http://a.test/birds/moved"] = redirect("http://b.test/private")
    web["http://b.test/robots.txt"] = redirect("http://c.test/rules", 301)
    web["http://c.test/rules"] = "User-agent: *\nDisallow: /private"
    crawl(seeds=SEED)
    assert web.fetched == [SEED, "http://a.test/birds/moved", "http://c.test/rules"]


def test_a_hanging_robots_txt_holds_up_no_other_host(web, start):
    released = threading.Event()
    web["http://slow.test/robots.txt"] = lambda visit: released.wait(30) and ""
    seeds = [*web.add_site("slow.test", 2), web.add_site("a.test", 8)[0]]
    run = start(seeds=seeds)
    wait_until(lambda: len(web.fetched) >= 8)
    assert "slow.test" not in "".join(web.fetched)
    released.set()
    assert len(run.wait().items) == 10


def test_a_longer_crawl_delay_wins_also_across_redirects(web, crawl):
    web.add_site("a.test", 2)
    web[ROBOTS] = "User-agent: *\nCrawl-delay: 0.6"
    web["http://a.test/old"] = redirect(SEED)
    crawl(seeds="http://a.test/old", DOWNLOAD_DELAY=0.1)
    assert len(web.gaps("a.test")) == 4
    assert min(web.gaps("a.test")) >= 0.6


@pytest.mark.parametrize(
    ("status", "header"), [(429, lambda: "2"), (503, lambda: formatdate(time.time() + 3, usegmt=True))]
)
def test_retry_after_is_obeyed(web, crawl, status, header):
    refused = []

    def answer(visit):
        refused.append(visit)
        return Answer(status=status, headers={"Retry-After": header()}) if len(refused) == 1 else page("birds", 0)

    web[SEED] = answer
    assert crawl(seeds=SEED).urls == [SEED]
    assert web.gaps("a.test")[-1] >= 2


def test_a_long_retry_after_outlasts_a_restart(web, start):
    urls = web.add_site("a.test", 2)
    web[urls[1]] = Answer(status=429, headers={"Retry-After": "3600"})
    for _ in range(2):
        assert "long wait" in start(seeds=SEED).wait(1).said
    assert web.fetched == urls


@pytest.mark.parametrize("header", [None, "", "soon", "-5", "nan", "²"])
def test_a_senseless_retry_after_is_ignored(header):
    assert retry_after(header) is None


def test_a_failing_host_gets_growing_pauses(web, crawl):
    web[SEED] = page("birds", 0, link("/birds/1", "birds", "birds"))
    web["http://a.test/birds/1"] = Answer(status=500)
    crawl(seeds=SEED)
    first, second = web.gaps("a.test")[3:]
    assert first >= 1
    assert second >= 2


@pytest.mark.parametrize("obey", [False, True])
def test_directives_of_a_page_bind_and_those_of_a_link_only_by_setting(web, crawl, obey):
    def onward(name):
        return link(f"/birds/beyond-{name}", "birds", "birds")

    web["http://a.test/*"] = lambda visit: "" if visit.url == ROBOTS else page("birds", visit.url)
    web["http://a.test/hidden"] = page("birds", 1, onward("hidden"), head="<meta name=robots content=noindex>")
    web["http://a.test/closed"] = Answer(page("birds", 2, onward("closed")), headers={"X-Robots-Tag": "nofollow"})
    web["http://a.test/open"] = page("birds", 3, onward("open").replace("<a", "<a rel='ugc nofollow'"))
    run = crawl(
        seeds=[f"http://a.test/{n}" for n in ("hidden", "closed", "open")], keep="all", FOCUSED_OBEY_LINK_NOFOLLOW=obey
    )
    assert {url.rpartition("/")[2] for url in run.urls} == {"closed", "open", "beyond-hidden"} | (
        set() if obey else {"beyond-open"}
    )


def test_the_start_of_a_huge_robots_txt_is_obeyed(web, crawl):
    start = b"User-agent: *\rDisallow: /secret\r"
    start += b"#" * (2**19 - len(start) - len("\rDisallow: /")) + b"\rDisallow: /"  # the limit falls inside this rule
    body = start + b"other\r" + b"# more\r" * 2_500_000
    forms = {
        "long": Answer(body),
        "gzip": Answer(gzip.compress(body, 1), headers={"Content-Encoding": "gzip"}),
        "endless": Answer(itertools.chain([start], itertools.repeat(b"x" * 2**16))),
    }
    for host, answer in forms.items():
        web[f"http://{host}.test/robots.txt"] = answer
        web[f"http://{host}.test/birds"] = page("birds", host, link("/secret", "birds", "birds"))
    seeds = [f"http://{host}.test/birds" for host in forms]
    assert sorted(crawl(seeds=seeds).urls) == sorted(web.fetched) == sorted(seeds)


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("User-agent: *\nDisallow: /a", ["/b"]),
        ("User-agent: *\nDisallow: /\n\nUser-agent: Focused/2\nDisallow: /b", ["/a"]),
        ("User-agent: focus\nDisallow: /", ["/a", "/b"]),
        ("\ufeffUser-agent: *\rDisallow: /\rAllow: /b", ["/b"]),
    ],
)
def test_the_group_for_our_whole_name_outranks_the_one_for_all(text, allowed):
    robots = Robots(60, "focused/1.0")
    assert robots.missing("http://a.test/a") == "http://a.test/robots.txt"
    robots.learn("http://a.test/a", text.encode())
    assert robots.missing("http://a.test/a") is None
    assert [path for path in ("/a", "/b") if robots.allows(f"http://a.test{path}")] == allowed
