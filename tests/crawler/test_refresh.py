"""A refresh keeps a page until it is known to be gone, and finds it again when it comes back."""

import json
import time

from tests.running import wait_until
from tests.web import Answer, in_turn, link, page, prose, redirect

NO_CHANGES = {"new": [], "changed": [], "gone": []}
NOTICE = "<title>Sorry</title><p>This site is down for maintenance while we move it to a new server. Thank you."
UNWORDED = "<title>Club</title><p>Our volunteers are moving the shelves this weekend, and the doors open on Monday. {}"


def next_day():
    now = time.time
    time.time = lambda: now() + 24 * 3600


def rows(run):
    return {item["url"]: item["text"] for item in run.items}


def changes(run):
    return json.loads((run.folder / "changes.json").read_text())


def test_a_passing_redirect_error_or_placeholder_keeps_the_rows(web, crawl):
    def sent_on(status):
        return lambda visit: NOTICE if visit.url.endswith("/down") else redirect("/down", status)

    outages = {
        "found": sent_on(302),
        "temporary": sent_on(307),
        "permanent": sent_on(301),
        "meta": lambda visit: NOTICE if "down" in visit.url else "<meta http-equiv=refresh content='0;url=/down'>",
        "loop": lambda visit: redirect(visit.url),
        "forbidden": Answer(status=403),
        "notice": NOTICE,
        "unworded": lambda visit: UNWORDED.format(visit.url),
        "long": page("tax", "for sale", f"<p>{prose('tax', 1, 300)}"),
    }
    sites = {name: web.add_site(f"{name}.test", 1 if name == "notice" else 4) for name in outages}
    before, served = rows(crawl(seeds=[site[0] for site in sites.values()], keep="all", prune="false")), dict(web)
    assert len(before) == sum(map(len, sites.values()))
    web.clear()
    for name, answer in outages.items():
        web[f"http://{name}.test/*"], web[f"http://{name}.test/robots.txt"] = answer, ""
        web[f"http://{name}.test/.well-known/tdmrep.json"] = Answer(status=404)
    for _ in range(2):
        run = crawl(refresh="true")
        assert (rows(run), changes(run)) == (before, NO_CHANGES)

    web.update(served)
    edited = sites["found"][2]
    web[edited] += "<p>The herons have come back to the old nest by the mill."
    run = crawl(refresh="true")
    assert (rows(run).keys(), changes(run)) == (before.keys(), NO_CHANGES | {"changed": [edited]})


def test_pages_that_move_go_come_back_or_leave_the_topic(web, crawl, command):
    hub, moved, gone, original, rewritten = urls = web.add_site("a.test", 5)
    twin, new = "http://a.test/birds/twin", "http://a.test/birds/new"
    web[original] += link(twin, "birds", "birds")
    web[twin] = web[original]
    assert sorted(crawl(seeds=hub).urls) == urls
    served = dict(web)
    web[new], web[moved], web[rewritten] = web[moved], redirect(new, 301), page("tax", 0)
    del web[gone], web[original]
    run = crawl(refresh="true")
    assert sorted(run.urls) == [hub, new, twin]
    assert sorted(changes(run)["gone"]) == [moved, gone, original]
    assert "The latest refresh failed: HTTP 404" in command("explain", run.folder, gone).wait().printed

    web[gone], web[rewritten] = served[gone], served[rewritten]
    run = crawl(refresh="true")
    assert sorted(run.urls) == [hub, gone, rewritten, new, twin]
    assert changes(run) == {"new": [gone], "changed": [rewritten], "gone": []}
    del web[gone]
    assert changes(crawl(refresh="true")) == NO_CHANGES | {"gone": [gone]}


def test_links_that_failed_for_a_while_are_tried_again_and_missing_ones_are_not(web, crawl):
    hub, broken, slow, missing = web.add_site("a.test", 4)
    served = dict(web)
    web.update({broken: Answer(status=500), slow: Answer(delay=5), missing: Answer(status=404)})
    validators = {"ETag": '"1"', "etag": '"1"'}
    web[hub] = in_turn(Answer(served[hub], headers=validators), Answer(status=304))
    assert crawl(seeds=hub, DOWNLOAD_TIMEOUT=2).urls == [hub]
    web.update({url: served[url] for url in (broken, slow, missing)})
    web.visits.clear()
    assert sorted(changes(crawl(refresh="true"))["new"]) == [broken, slow]
    assert [visit.headers["if-none-match"] for visit in web.visits if visit.url == hub] == ['"1"']


def test_auto_carries_on_a_refresh_that_was_killed(web, start, crawl):
    urls = web.add_site("a.test", 8)
    crawl(seeds=urls[0], refresh="auto")
    web[urls[0]] = page("birds", urls[0], "<p>Owls too.", *(link(url, "birds", "birds") for url in urls[1:5]))
    run = start(refresh="Auto", DOWNLOAD_DELAY=0.3)
    wait_until(lambda: len(web.fetched) > 10)
    run.kill()
    assert changes(crawl(refresh="auto")) == NO_CHANGES | {"changed": [urls[0]]}
    assert 16 <= len(web.fetched) <= 17


def test_auto_refreshes_while_a_linked_host_is_down_and_fetches_its_links_when_it_is_back(web, start):
    (hub,), (other,) = web.add_site("a.test", 1), web.add_site("b.test", 1)
    web[hub] += link(other, "birds", "birds")
    web["http://b.test/robots.txt"] = Answer(status=503, headers={"Retry-After": "3600"})
    assert "hosts_unavailable" in start(seeds=hub, refresh="auto").wait(1).said
    web[hub] += "<p>The herons have come back to the old nest by the mill."
    assert changes(start(refresh="auto").wait(1)) == NO_CHANGES | {"changed": [hub]}
    del web["http://b.test/robots.txt"]
    assert changes(start(refresh="auto", prepare=next_day).wait()) == NO_CHANGES | {"new": [other]}
