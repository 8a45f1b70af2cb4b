"""Stopping in every way, carrying on, and refreshing."""

import ctypes
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import threading
import time
from collections import Counter

import pytest

from focused.download.leases import PAGES_PER_STEP
from focused.runtime import folder_job
from tests.links.test_adaptive import results, search_with
from tests.probes import forge
from tests.programs import needs_redis
from tests.running import read_csv, read_lines, wait_until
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
    folder_job.write_results = lambda *given: time.sleep(100)


def test_a_second_ctrl_c_says_how_to_get_the_results(web, start):
    urls = web.add_site("a.test", 9)
    run = start(seeds=urls[0], DOWNLOAD_DELAY=0.3, prepare=slow_results)
    wait_until(lambda: len(web.fetched) >= 3)
    run.signal(signal.SIGINT)
    wait_until(lambda: "Stopping" in run.said)
    assert run.signal(signal.SIGINT).wait(-signal.SIGINT).said.endswith(f"again with -s JOBDIR={run.folder}\n")
    assert sorted(start(seeds=urls[0]).wait().urls) == urls


def stored_bytes(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_resume_without_the_seeds_password_asks_for_it(web, start):
    urls = web.add_site("a.test", 6)
    for url, markup in list(web.items()):
        web[url] = lambda visit, markup=markup: markup if "authorization" in visit.headers else Answer(status=401)
    seed = urls[0].replace("//", "//ann:hunter2@")
    run = start(seeds=seed, max_pages=2).wait()
    assert not any(b"hunter2" in data for data in stored_bytes(run.folder).values())
    web.visits.clear()
    for seeds in (None, urls[0]):
        assert "had a password for http://a.test" in start(seeds=seeds, max_pages=6).error
    assert not web.visits
    assert sorted(start(seeds=seed, max_pages=6).wait().urls) == urls


ALONE = {"topic": None, "DOWNLOAD_DELAY": None}


def endless_search(web, api="http://search.test/search"):
    def answer(visit):
        hits = results("birds", [f"http://a.test/{len(web.visits)}-{n}" for n in range(3)])
        return json.dumps({"results": hits, "web": {"results": hits}, "query": {"more_results_available": True}})

    web["http://a.test/*"] = lambda visit: page("birds", visit.url)
    web["http://a.test/robots.txt"] = "User-agent: *\nDisallow: /"
    web[f"{api}*"] = answer
    return {"FOCUSED_SEARCH_URL": api, "ROBOTSTXT_OBEY": "false", "max_pages": 2}


def test_the_folder_alone_brings_back_the_settings_and_the_search_service(web, crawl, tmp_path):
    given = endless_search(web) | {"search": "searxng", "DOWNLOAD_DELAY": 0.2}
    crawl(**given, env={"FOCUSED_CONTACT": "ann@example.org"})
    moved = (tmp_path / "job").rename(tmp_path / "moved")
    for pages in (4, 8):  # the second has them from the first
        web.visits.clear()
        assert len(crawl(**ALONE, JOBDIR=moved, max_pages=pages).items) == pages
        assert all("ann@example.org" in visit.headers["user-agent"] for visit in web.visits)
        assert min(web.gaps("a.test")) >= 0.2
    assert {visit.url.split("/")[2] for visit in web.visits} == {"a.test", "search.test"}
    web.visits.clear()
    crawl(**ALONE, JOBDIR=moved, max_pages=9, FOCUSED_CONTACT="bo@example.org")
    assert "bo@example.org" in web.visits[-1].headers["user-agent"]


@pytest.mark.parametrize(
    ("given", "forged"),
    [
        ({"search": "searxng", "FOCUSED_SEARCH_URL": "http://ann:hunter2@search.test/search"}, {}),
        ({"search": "searxng", "FOCUSED_SEARCH_URL": "http://search.test/search?token=hunter2"}, {}),
        ({"search": "searxng"}, {"settings": None, "withheld": None}),  # as earlier releases stored it
        ({"search": "brave"}, {}),
        ({"search": "brave"}, {"settings": {"FOCUSED_SEARCH_URL": "http://search.test/search"}, "withheld": []}),
    ],
)
def test_a_search_address_that_cannot_be_stored_is_asked_for(web, start, given, forged):
    key = {"FOCUSED_SEARCH_KEY": "hunter2"}
    run = start(**endless_search(web) | given, env=key).wait()
    assert not any(b"hunter2" in data for data in stored_bytes(run.folder).values())
    forge(run.folder, **forged)
    web.visits.clear()
    assert "FOCUSED_SEARCH_URL" in start(**ALONE, max_pages=9, env=key).error
    if given["search"] == "brave":
        assert "FOCUSED_SEARCH_KEY" in start(**ALONE, **endless_search(web)).error
    assert not web.visits


def test_headers_are_not_stored_and_are_asked_for(web, start):
    seed = web.add_site("a.test", 3)[0]
    run = start(seeds=seed, DEFAULT_REQUEST_HEADERS='{"X-Key": "hunter2"}').wait()
    assert b"hunter2" not in (run.folder / "state.sqlite").read_bytes()
    assert "DEFAULT_REQUEST_HEADERS" in start().error
    start(DEFAULT_REQUEST_HEADERS="{}").wait()
    start().wait()


def test_a_state_that_is_emptied_cut_or_gone_is_refused_and_the_results_stay(web, start, command):
    seed = web.add_site("a.test", 3)[0]
    folder = start(seeds=seed).wait().folder
    state = folder / "state.sqlite"
    whole = state.read_bytes()
    for size in (0, 50, 4096, len(whole) - 4096, len(whole) - 1, None):
        state.write_bytes(whole[:size])
        if size is None:
            state.unlink()
        before = stored_bytes(folder)
        for run in (start(seeds=seed), start(**ALONE), command("report", folder)):
            assert "state.sqlite" in run.error
        assert stored_bytes(folder) == before


def without_privileges():
    """Root may write anywhere, until it gives up Linux's capabilities."""
    if os.geteuid() == 0:
        version_3, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, nothing) == 0
    assert not os.access("read only?", os.W_OK)


@pytest.mark.parametrize("beside", [(), ("-wal",), ("-wal", "-shm")])
def test_a_read_only_folder_is_read_with_its_log(web, crawl, command, tmp_path, beside):
    seed = web.add_site("a.test", 3)[0]
    folder, copy = crawl(seeds=seed).folder, tmp_path / "read only?"
    db = sqlite3.connect(folder / "state.sqlite")
    with db:
        db.execute("UPDATE links SET anchor = 'only in the log'")
    copy.mkdir()
    for ending in ("", *beside):
        shutil.copy(f"{folder}/state.sqlite{ending}", copy)
    db.close()
    for path in (*copy.iterdir(), copy):
        path.chmod(0o555)
    before = stored_bytes(copy)
    printed = command("explain", copy.name, seed[:-1] + "1", prepare=without_privileges).wait().printed
    assert ("only in the log" in printed) == bool(beside)
    assert stored_bytes(copy) == before


@needs_redis
def test_a_worker_that_would_make_it_another_crawl_is_refused(web, start, redis):
    given = {"seeds": web.add_site("a.test", 99)[0], "REDIS_URL": redis.url, "JOBDIR": None, "DOWNLOAD_DELAY": 1}
    first = start(**given)
    wait_until(lambda: web.fetched)
    others = {"exclude": "tax", "allowed_domains": "a.test", "keep": "all", "opted_out": "drop", "languages": "any"}
    others |= {"max_per_host": 5, "strategy": "bfs", "model": "svm", "ROBOTSTXT_OBEY": "false"}
    for name, value in others.items():
        assert f"holds a crawl with {name} " in start(**given, **{name: value}).error
    first.signal(signal.SIGINT).wait()
    assert "allowed_domains" in start(**given, allowed_domains="b.test").error
    start(**given, languages="en", opted_out="keep", strategy="bfs", max_pages=1).wait()
