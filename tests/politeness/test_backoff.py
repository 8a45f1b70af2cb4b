"""The name that a crawl goes by, and the pauses that reach beyond one host."""

import pytest

from focused.politeness.backoff import Backoff, retry_after
from tests.programs import needs_browser, needs_redis
from tests.web import Answer, link, page, redirect

NAMES = ("focused", "OwlBot2", "Other", "*")
CONTACT = "ann@birdlab.org"


@pytest.mark.parametrize(
    ("settings", "sent", "name"),
    [
        ({"USER_AGENT": "Mozilla/5.0 (compatible; OwlBot2/1.0)"}, "Mozilla/5.0 (compatible; OwlBot2/1.0)", "OwlBot2"),
        ({"USER_AGENT": "OwlBot2", "ROBOTSTXT_USER_AGENT": "Other"}, "OwlBot2", "Other"),
        ({"DEFAULT_REQUEST_HEADERS": '{"user-agent": "otherbot/1"}'}, "otherbot/1", "*"),
    ],
)
def test_robots_txt_is_matched_for_the_name_that_is_sent_with_the_contact(web, crawl, settings, sent, name):
    urls = web.add_site("a.test", len(NAMES))
    groups = (f"User-agent: {agent}\nDisallow: /birds/{number}\n" for number, agent in enumerate(NAMES))
    web["http://a.test/robots.txt"] = "".join(groups)
    crawl(seeds=urls, FOCUSED_CONTACT=CONTACT, **settings)
    assert set(urls) - set(web.fetched) == {urls[NAMES.index(name)]}
    assert {visit.headers["user-agent"] for visit in web.visits} == {f"{sent} ({CONTACT})"}


def test_a_robots_txt_is_followed_to_any_public_host_and_to_no_private_one(web, servers, crawl):
    inner = servers()
    targets = {
        "a": "http://cdn.test/rules.bin",
        "b": f"{inner.url}/robots.txt",
        "c": "http://files.internal/robots.txt",
    }
    for host, target in targets.items():
        web[f"http://{host}.test/robots.txt"], web[target] = redirect(target, 301), "User-agent: *\nDisallow: /birds/1"
    seeds = [url for host in targets for url in web.add_site(f"{host}.test", 2)]
    run = crawl(seeds=seeds, allowed_domains=[f"{host}.test" for host in targets])
    assert set(seeds) - set(run.urls) == {"http://a.test/birds/1"}
    assert [target for target in targets.values() if target in (visit.url for visit in web.visits)] == [targets["a"]]


@pytest.mark.parametrize("header", ["7\n7", "7, 7", "3\nsoon\n7", "Wed, 21 Oct 2015 07:28:00 GMT, 7"])
def test_the_longest_of_several_retry_afters_counts(header):
    assert retry_after(header) == 7


@pytest.mark.parametrize("store", ["folder", pytest.param("redis", marks=needs_redis)])
def test_a_retry_after_from_one_wikimedia_host_pauses_all_for_the_next_run_too(web, start, request, tmp_path, store):
    busy, others = (
        "http://en.wikipedia.org/wiki/Bird",
        [web.add_site(host, 1)[0] for host in ("de.wikibooks.org", "b.test")],
    )
    web[busy] = Answer(status=429, headers={"Retry-After": "3600", "retry-after": "3600"})
    web["http://a.test/"] = page("birds", 0, link(busy, "birds", "birds"))
    given = {"FOCUSED_REDIS_URL": request.getfixturevalue("redis").url} if store == "redis" else {}
    assert "long wait" in start(seeds="http://a.test/", **given).wait(1).said
    assert web.fetched == ["http://a.test/", busy]
    web.visits.clear()
    start(seeds=others, **given, JOBDIR=tmp_path / ("another worker" if given else "job")).wait(1)
    assert {visit.url.split("/")[2] for visit in web.visits} == {"b.test"}


@needs_browser
def test_a_retry_after_binds_what_a_rendered_page_loads(web, crawl):
    busy, other = (f"http://{language}.wikipedia.org/data" for language in ("en", "de"))
    web[busy] = Answer(status=429, headers={"Retry-After": "3600"})
    script = f"fetch('{busy}').finally(() => fetch('{other}').finally(() => fetch('/last')))"
    web["http://a.test/"] = f"<div id=root></div><script>{script}</script>"
    crawl(seeds="http://a.test/", render="true", FOCUSED_RENDER_SANDBOX=False)
    assert web.fetched == ["http://a.test/", busy, "http://a.test/last"]


def test_a_page_can_address_the_crawler_by_the_name_that_is_sent(web, crawl):
    web["http://a.test/meta"] = page("birds", 0, head="<meta name=OwlBot content=noindex>")
    web["http://a.test/header"] = Answer(page("birds", 1), headers={"X-Robots-Tag": "owlbot: noindex"})
    web["http://a.test/other"] = Answer(page("birds", 2), headers={"X-Robots-Tag": "otherbot: noindex"})
    assert crawl(seeds=list(web), USER_AGENT="OwlBot/1.0").urls == ["http://a.test/other"]


def test_the_pause_doubles_until_the_host_is_given_up_and_a_success_resets_it():
    backoff = Backoff()
    assert [backoff.failed("a.test", 4) for _ in range(4)] == [1, 2, 4, None]
    assert backoff.failed("b.test") == 1
    backoff.succeeded("a.test")
    assert backoff.failed("a.test") == 1
