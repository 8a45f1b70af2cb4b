"""Stopping in every way, carrying on, and refreshing."""

import json
import random
import resource
import signal
import sqlite3
import threading
import time
from collections import Counter

from focused.runtime import job
from focused.runtime.ahead import PAGES_PER_STEP
from tests.running import read_csv, read_lines, wait_until
from tests.test_adaptive import results, search_with
from tests.web import Answer, link, page

FEEDS = ("-o", "out.jsonl", "-o", "out.csv", "-o", "out.json")


def assert_each_once(run, tmp_path, urls):
    for items in (
        run.items,
        read_csv(run.folder / "pages.csv"),
        read_lines(tmp_path / "out.jsonl"),
        read_csv(tmp_path / "out.csv"),
        json.loads((tmp_path / "out.json").read_text()),
    ):
        assert sorted(item["url"] for item in items) == sorted(urls)


def test_kills_at_random_moments_lose_nothing_and_repeat_only_what_was_in_flight(web, start, tmp_path):
    sites = [web.add_site(host, 100) for host in ("a.test", "b.test")]
    given = {"seeds": [site[0] for site in sites], "max_pages": 500}
    moments = sorted(random.Random(1).sample(range(1, 200), 6))
    for moment in moments:
        run = start(*FEEDS, **given)
        wait_until(lambda moment=moment: len(set(web.fetched)) >= moment)
        run.kill()
    assert_each_once(start(*FEEDS, **given).wait(), tmp_path, sites[0] + sites[1])
    assert len(web.fetched) <= 200 + sum(len(sites) + 1 + moment // PAGES_PER_STEP for moment in moments)


def test_ctrl_c_leaves_whole_results_and_the_budget_is_the_jobs_total(web, start, tmp_path):
    given = {"seeds": web.add_site("a.test", 60)[0], "max_pages": 30}
    run = start(*FEEDS, **given, DOWNLOAD_DELAY=0.2)
    wait_until(lambda: len(web.fetched) >= 4)
    assert "interrupted" in run.signal(signal.SIGINT).wait().said
    assert_each_once(run, tmp_path, web.fetched)
    assert_each_once(start(*FEEDS, **given).wait(), tmp_path, web.fetched)
    assert len(web.fetched) == 30
    assert "already finished" in start(*FEEDS, **given).wait().said
    assert_each_once(start(*FEEDS, **given | {"max_pages": 45}).wait(), tmp_path, web.fetched)
    assert len(set(web.fetched)) == len(web.fetched) == 45


def small_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))


def test_a_full_disk_stops_the_crawl_plainly_and_it_carries_on(web, start, tmp_path):
    urls = web.add_site("a.test", 80)
    run = start(*FEEDS, seeds=urls[0], prepare=small_disk).wait(1)
    assert "Free some disk space" in run.said.splitlines()[-1]
    assert 0 < len(web.fetched) < 80
    assert_each_once(start(*FEEDS, seeds=urls[0]).wait(), tmp_path, urls)
    assert len(web.fetched) <= 81


def test_a_feed_keeps_what_others_wrote_to_it(web, start, tmp_path):
    seed, feed = web.add_site("a.test", 3)[0], tmp_path / "out.jsonl"
    feed.write_text('{"url": "earlier"}\n')
    for _ in range(2):
        start("-o", feed, seeds=seed).wait()
    assert len(read_lines(feed)) == 4
    with feed.open("a") as file:
        file.write('{"url": "later"}\n')
    assert "resume with -O" in start("-o", feed, seeds=seed).error
    assert len(read_lines(feed)) == 5
    (tmp_path / "old.json").write_text("[]")
    assert "spoil" in start("-o", "old.json", seeds=seed).error


def test_another_process_topic_or_format_is_refused(web, start):
    seed = web.add_site("a.test", 200)[0]
    first = start(seeds=seed, DOWNLOAD_DELAY=0.5)
    wait_until(lambda: web.fetched)
    assert "Another crawl is running" in start(seeds=seed).error
    first.kill()
    assert "topic 'birds', not 'tax'" in start(seeds=seed, topic="tax").error
    state = sqlite3.connect(first.folder / "state.sqlite")
    state.execute("PRAGMA user_version = 99")
    state.close()
    assert "format 99" in start(seeds=seed).error


def test_a_refresh_asks_conditionally_reports_changes_and_follows_only_new_links(web, start, crawl):
    def tagged(markup):
        tag = f'"{len(markup)}"'
        return lambda visit: (
            Answer("", 304) if visit.headers.get("if-none-match") == tag else Answer(markup, headers={"ETag": tag})
        )

    def url(name):
        return f"http://a.test/birds/{name}"

    names = ["same", "untagged", "changed", "gone"]
    listing = [*(link(url(name), "birds", "birds") for name in names), link("/tax", "payroll", "tax")]
    web[url("hub")] = tagged(page("birds", "hub", *listing))
    web.update(
        {url(name): tagged(page("birds", name)) for name in [*names, "new"]} | {url("untagged"): page("birds", 9)}
    )
    assert "needs an earlier crawl" in start(seeds=url("hub"), refresh="true").error
    crawl(seeds=url("hub"), max_pages=5)
    web.visits.clear()
    web[url("changed")] = tagged(page("birds", "rewritten", link(url("new"), "birds", "birds"), title="Rewritten"))
    del web[url("gone")]
    run = crawl(seeds=url("hub"), max_pages=5, refresh="true")
    changes = json.loads((run.folder / "changes.json").read_text())
    assert changes == {"new": [url("new")], "changed": [url("changed")], "gone": [url("gone")]}
    assert "1 new, 1 changed, 1 gone, 3 unchanged" in run.said
    assert web.fetched[0] == url("hub")
    assert Counter(web.fetched) == Counter(map(url, ["hub", *names, "new"]))
    assert sorted(run.urls) == sorted(map(url, ["hub", "same", "untagged", "changed", "new"]))
    assert "Rewritten" in [item["title"] for item in run.items]
    assert "0 new, 0 changed, 0 gone, 5 unchanged" in crawl(seeds=url("hub"), max_pages=5, refresh="true").said


def test_a_crawl_goes_on_under_another_spelling_of_its_topic_and_exclusions(web, crawl):
    def answer(query, number):
        return results("birds", [f"http://a.test/{query.replace(' ', '-')}/{number}-{n}" for n in range(5)])

    web["http://a.test/*"] = lambda visit: page("birds", visit.url)
    search = search_with(web, answer)
    crawl(topic="birds", exclude="café,tax", max_pages=5, **search)
    run = crawl(topic=" BIRDS", exclude="Tax, cafe\u0301", max_pages=15, **search)
    assert len(run.items) == 15
    assert "ERROR" not in (run.folder / "crawl.log").read_text()


def test_ctrl_c_does_not_wait_for_a_hanging_download_which_is_made_again_on_resume(web, start):
    urls, released = web.add_site("a.test", 4), threading.Event()
    web[urls[3]] = lambda visit: released.wait(120) and page("birds", 3)
    run = start(seeds=urls)
    wait_until(lambda: urls[3] in web.fetched)
    assert run.signal(signal.SIGINT).wait().urls == urls[:3]
    assert "Stopping, and writing the results" in run.said
    released.set()
    assert start(seeds=urls).wait().urls == urls


def slow_results():
    job.write_results = lambda *given: time.sleep(100)


def test_a_second_ctrl_c_says_how_to_get_the_results(web, start):
    urls = web.add_site("a.test", 9)
    run = start(seeds=urls[0], DOWNLOAD_DELAY=0.3, prepare=slow_results)
    wait_until(lambda: len(web.fetched) >= 3)
    run.signal(signal.SIGINT)
    wait_until(lambda: "Stopping" in run.said)
    assert run.signal(signal.SIGINT).wait(-signal.SIGINT).said.endswith(f"again with -s JOBDIR={run.folder}\n")
    assert sorted(start(seeds=urls[0]).wait().urls) == urls
