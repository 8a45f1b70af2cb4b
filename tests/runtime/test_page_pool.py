"""Pages are read in worker processes, within bounds."""

import multiprocessing
import sys

import psutil
import pytest
from scrapy import Request

from focused.base import pool
from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from focused.runtime import page_pool
from tests.running import wait_until
from tests.web import link, page, prose

SEED = "http://a.test/"
ATTRIBUTES = f"<p {' '.join(f'a{n}=1' for n in range(100_000))}>"


def spawn():
    multiprocessing.set_start_method("spawn", force=True)


def short_deadline():
    page_pool.MAX_READING_SECONDS = 1


def little_memory():
    pool.MAX_READING_BYTES = 2**20


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_page_past_the_deadline_fails_and_holds_up_no_other(web, crawl):
    others = web.add_site("b.test", 12)
    web[SEED] = ATTRIBUTES
    web["http://a.test/next"] = page("birds", 0)
    run = crawl(seeds=[SEED, "http://a.test/next", others[0]], prepare=short_deadline)
    assert sorted(run.urls) == sorted([*others, "http://a.test/next"])
    assert run.counters["failed/too slow to read"] == 1
    assert web.fetched.index("http://a.test/next") > 3  # its host was held until the deadline, and the other was not


def test_a_page_past_the_memory_bound_fails(web, start):
    web[SEED] = "<p>birds and owls " * 400_000
    assert "too much memory to read" in start(seeds=SEED, prepare=little_memory).error


def test_markup_that_was_ruinous_is_read_or_cut(web, crawl):
    web[f"{SEED}licence"] = "<!-- Licensed under some terms. -->\n" * 200 + page("birds", 1)
    web[f"{SEED}comments"] = page("birds", 2, "<div><!--</div>-->" * 60_000)
    web[f"{SEED}scripts"] = page("birds", 3, "<div><script></div></script>" * 60_000)
    web[f"{SEED}links"] = page("birds", 4, *(f"<a href=/{n}>x</a>" for n in range(500_000)))
    web[f"{SEED}tags"] = page("birds", 5, "<wbr>" * 600_000)
    run = crawl(seeds=list(web), max_pages=5, keep="all")
    assert run.urls == list(web)
    assert [run.counters[f"cut/{limit}"] for limit in ("tags", "links")] == [1, 1]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a busy worker lasts until its own timer")
@pytest.mark.parametrize("prepare", [None, spawn])
def test_workers_die_with_a_killed_crawl_even_while_they_are_busy(web, start, prepare):
    web[SEED] = page("birds", 0, link("/birds", "birds", "birds"))
    web[f"{SEED}birds"] = ATTRIBUTES
    run = start(seeds=SEED, prepare=prepare)
    wait_until(lambda: len(web.fetched) >= 2)
    workers = psutil.Process(run.pid).children()
    wait_until(lambda: psutil.STATUS_RUNNING in [worker.status() for worker in workers])
    assert any("focused.base.worker" in " ".join(worker.cmdline()) for worker in workers) == bool(prepare)
    run.kill()
    wait_until(lambda: not any(map(is_alive, workers)), 10)


@pytest.mark.parametrize("prepare", [None, spawn])
def test_a_worker_that_something_else_kills_costs_no_page(web, start, prepare):
    urls = web.add_site("a.test", 12)
    run = start(seeds=urls[0], DOWNLOAD_DELAY=0.2, prepare=prepare)
    wait_until(lambda: len(web.fetched) >= 3)
    for worker in psutil.Process(run.pid).children():
        worker.kill()
    assert sorted(run.wait().urls) == sorted(urls)


def test_a_worker_that_is_killed_as_it_starts_is_started_again(web, start):
    urls = web.add_site("a.test", 3)
    run = start(seeds=urls[0], prepare=spawn)
    wait_until(lambda: len(psutil.Process(run.pid).children()) >= 2)
    for worker in psutil.Process(run.pid).children():
        worker.kill()
    assert sorted(run.wait().urls) == sorted(urls)


@pytest.mark.parametrize("depth", [990, 1_020, 100_000])
@pytest.mark.parametrize("shape", ['{"author": %s}', '{"author": {"@id": %s}}', '{"license": 1, "@graph": %s}'])
def test_deep_json_ld_costs_a_page_nothing(shape, depth):
    script = f"<script type='application/ld+json'>{shape % ('[' * depth + ']' * depth)}</script>"
    document = extract(RawResponse(url="http://a.test/", body=page("birds", 0, head=script).encode()))
    assert (document.text, document.author) == (prose("birds", 0), None)


class OwnRequest:
    async def process_start(self, start):
        yield Request("http://a.test/own")


def failing_on_own():
    extract_page = page_pool.PagePool._extract

    async def failing(self, raw):
        return 1 / 0 if raw.url.endswith("/own") else await extract_page(self, raw)

    page_pool.PagePool._extract = failing


def test_an_error_in_the_page_of_a_users_own_request_costs_only_that_page(web, crawl):
    urls = web.add_site("a.test", 3)
    web["http://a.test/own"] = page("birds", "own")
    run = crawl(seeds=urls[0], SPIDER_MIDDLEWARES=f'{{"{__name__}.OwnRequest": 10}}', prepare=failing_on_own)
    assert (sorted(run.urls), run.counters["failed/could not be processed"]) == (urls, 1)
