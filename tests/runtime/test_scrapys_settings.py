"""Each of Scrapy's settings is honoured, or refused by name."""

import pytest

from tests.web import Answer, link, page, redirect

SEED = "http://a.test/"


@pytest.mark.parametrize("prune", ["true", "false"])
def test_depth_limit_holds_and_a_resume_may_raise_it(web, crawl, prune):
    urls = web.add_site("a.test", 15, fan=2)
    assert sorted(crawl(seeds=urls[0], DEPTH_LIMIT=1, prune=prune).urls) == urls[:3]
    assert len(crawl().urls) == len(web.fetched) == 3
    assert max(item["depth"] for item in crawl(DEPTH_LIMIT=2).items) == 2
    assert len(web.fetched) == 7


@pytest.mark.parametrize(
    ("status", "settings", "requests"),
    [
        (503, {"RETRY_TIMES": 1}, 2),
        (503, {"RETRY_ENABLED": "false"}, 1),
        (503, {"RETRY_HTTP_CODES": "403"}, 1),
        (403, {"RETRY_HTTP_CODES": "403,500", "RETRY_TIMES": 1}, 2),
    ],
)
def test_a_page_is_retried_as_the_settings_say(web, crawl, status, settings, requests):
    web[SEED] = page("birds", 0, link("/birds", "birds", "birds"))
    web[f"{SEED}birds"] = Answer(status=status, headers={"Retry-After": "0"})
    crawl(seeds=SEED, **settings)
    assert web.fetched.count(f"{SEED}birds") == requests


@pytest.mark.parametrize(
    ("settings", "reached"),
    [
        ({}, ["end/1", "end/2", "end/meta", "end/with-a-long-name"]),
        ({"REDIRECT_MAX_TIMES": 1}, ["end/1", "end/meta", "end/with-a-long-name"]),
        ({"REDIRECT_ENABLED": "false"}, ["end/meta", "end/with-a-long-name"]),
        ({"METAREFRESH_ENABLED": "false", "URLLENGTH_LIMIT": 25}, ["end/1", "end/2"]),
    ],
)
def test_redirects_and_long_urls_are_followed_as_the_settings_say(web, crawl, settings, reached):
    web[SEED] = page("birds", 0, *(link(to, "birds", "birds") for to in ("one", "two", "meta", "end/with-a-long-name")))
    web.update({f"{SEED}one": redirect("/end/1"), f"{SEED}two": redirect("/on"), f"{SEED}on": redirect("/end/2")})
    web[f"{SEED}meta"] = "<meta http-equiv=refresh content='0;url=/end/meta'>"
    web[f"{SEED}end/*"] = lambda visit: page("birds", visit.url)
    assert sorted(crawl(seeds=SEED, **settings).urls) == [SEED, *(SEED + path for path in reached)]


@pytest.mark.parametrize(
    ("name", "value"),
    [("DEPTH_PRIORITY", 1), ("DUPEFILTER_CLASS", "my.Filter"), ("RANDOMIZE_DOWNLOAD_DELAY", True), ("RETRY_TIMES", -1)],
)
def test_a_setting_that_cannot_be_honoured_is_refused_before_any_request(web, start, name, value):
    assert name in start(seeds=SEED, **{name: value}).error
    assert not web.visits


def test_such_a_setting_may_be_switched_off(web, crawl):
    assert crawl(seeds=web.add_site("a.test", 1), DEPTH_PRIORITY=0, REFERER_ENABLED="false").items
