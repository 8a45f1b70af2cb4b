"""The user's own Scrapy components, beside ours."""

import json
import signal
import subprocess
import sys

import pytest
from scrapy import Request
from scrapy.exceptions import NotConfigured

from tests.crawler.test_scope import fake_resolver
from tests.running import environment, read_lines, wait_until
from tests.web import link, page

SEED = "http://a.test/birds/0"
PRIORITIES = [3, -1_000_000, 9, 0, 5]
SCRIPT = """
from scrapy.crawler import CrawlerProcess
from scrapy.settings import Settings
import multiprocessing

multiprocessing.set_start_method("spawn")
print("begun")
settings = Settings({"JOBDIR": "job", "DOWNLOAD_DELAY": 0, "LOG_LEVEL": "ERROR"})
settings.setmodule("focused.settings")
process = CrawlerProcess(settings)
process.crawl("focused", topic="birds", seeds="%s")
process.start()
import gc
print(gc.get_freeze_count(), gc.get_threshold()[0] < 20_000)
"""


class FilePipeline:
    def open_spider(self):
        self.file = open("own.jsonl", "w")  # noqa: SIM115

    def close_spider(self):
        self.file.close()

    def process_item(self, item):
        self.file.write(json.dumps(item) + "\n")
        return item


class Signing:
    def process_request(self, request):
        request.headers["X-Own"] = "1"


class Absent:
    def __init__(self):
        raise NotConfigured


class Asking:
    async def process_spider_output(self, response, result):
        async for output in result:
            yield output
        if response.url == SEED:
            for priority in PRIORITIES:
                yield Request(f"http://own.test/{priority}", priority=priority, meta=response.meta.copy())


def own(component, place=300):
    return json.dumps({f"{__name__}.{component.__name__}": place})


@pytest.mark.parametrize("place", [300, 2000])
@pytest.mark.parametrize("ending", ["no links left", "Ctrl-C", "CLOSESPIDER_PAGECOUNT"])
def test_the_users_pipeline_gets_every_item_before_it_closes_and_ours_runs_too(web, start, tmp_path, ending, place):
    urls = web.add_site("a.test", 12)
    given = {"DOWNLOAD_DELAY": 0.2} if ending == "Ctrl-C" else {ending: 6} if ending.isupper() else {}
    run = start(seeds=SEED, ITEM_PIPELINES=own(FilePipeline, place), **given)
    if ending == "Ctrl-C":
        wait_until(lambda: len(web.fetched) >= 4)
        run.signal(signal.SIGINT)
    assert run.wait().items == read_lines(tmp_path / "own.jsonl")
    assert len(run.items) == len(urls) if ending == "no links left" else 2 < len(run.items) < len(urls)


def test_no_table_of_components_given_with_s_removes_ours(servers, crawl, tmp_path):
    site, inner = servers(), servers("127.0.0.2")
    inside = link(f"http://inner.test:{inner.url.rpartition(':')[2]}/birds", "birds", "birds")
    site[f"{site.url}/"] = page("birds", 0, inside, title="=1+1")
    run = crawl(
        *("-O", "out.csv"),
        seeds=site.url,
        DOWNLOADER_MIDDLEWARES=own(Signing),
        SPIDER_MIDDLEWARES=own(Absent),
        EXTENSIONS=own(Absent),
        FEED_EXPORTERS='{"lines": "scrapy.exporters.JsonLinesItemExporter"}',
        env={"no_proxy": "*"},
        prepare=fake_resolver,
    )
    assert [visit.headers["x-own"] for visit in site.visits] == ["1"] * 3
    assert (inner.visits, run.counters["skipped/private address"]) == ([], 1)
    assert "Kept 1 of 1" in run.said
    assert "'=1+1" in (tmp_path / "out.csv").read_text()


def test_another_scheduler_is_refused(start):
    assert "its own SCHEDULER" in start(SCHEDULER="scrapy.core.scheduler.Scheduler").error


def test_the_users_requests_go_by_priority_among_the_links_and_their_pages_are_judged(web, crawl):
    urls = web.add_site("a.test", 4)
    web["http://own.test/*"] = lambda visit: page("birds", visit.url)
    run = crawl(seeds=SEED, SPIDER_MIDDLEWARES=own(Asking), CONCURRENT_REQUESTS=1)
    asked = [f"http://own.test/{priority}" for priority in sorted(PRIORITIES, reverse=True)]
    assert [url for url in web.fetched if url in asked] == asked
    assert web.fetched[-1] == asked[-1]
    assert sorted(run.urls) == sorted(urls + asked)


def test_a_script_runs_once_and_its_process_is_left_as_it_was(web, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT % web.add_site("a.test", 2)[0])
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment(web.url), capture_output=True, text=True
    )
    assert done.stdout.split() == ["begun", "0", "True"], done.stderr
    assert len(read_lines(tmp_path / "job/pages.jsonl")) == 2
