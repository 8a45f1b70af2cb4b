import re

import pytest

from tests.running import ROOT, read_lines
from tests.web import Answer, in_turn, link, page, redirect

SEED = "http://example.test/"
EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "docs/add-on.md").read_text(), re.DOTALL)[1]
MORE = """
        if via == "start":
            yield scrapy.Request("http://example.test/form", method="POST", callback=self.other)
            yield scrapy.Request("http://example.test/tax/0?kept", callback=self.other, meta={"object": self})

    def other(self, response):
        yield {"url": response.url, "via": "other"}
"""


@pytest.fixture
def run_spider(web, command, tmp_path):
    def run(source, *words):
        (tmp_path / "notes.py").write_text(source)
        quiet = (
            "-s",
            "DOWNLOAD_DELAY=0",
            "-s",
            "ROBOTSTXT_OBEY=0",
            "-s",
            "LOG_FILE=log",
            "-s",
            "FOCUSED_EMBEDDINGS=static",
        )
        command("runspider", "notes.py", "-O", "out.jsonl", *quiet, *words).wait()
        assert "Traceback" not in (tmp_path / "log").read_text()
        return {item["url"].removeprefix(SEED): item["via"] for item in read_lines(tmp_path / "out.jsonl")}

    bad = [link(f"/tax/{n}", f"payroll invoice {n}", "tax") for n in range(80)]
    web[SEED] = page("birds", 0, *bad, *(link(f"/birds/{name}", "birds", "birds") for name in ("a", "b", "c", "d")))
    web[f"{SEED}*"] = lambda visit: page("birds" if "birds" in visit.url else "tax", visit.url)
    return run


def test_the_example_in_the_docs_takes_good_links_first_and_drops_bad_ones(run_spider, web):
    items = run_spider(EXAMPLE)
    assert sorted(web.fetched[1:5]) == [f"{SEED}birds/{name}" for name in "abcd"]
    assert items["birds/a"] == SEED
    assert len(items) == len(web.fetched) < 60


def test_ordinary_requests_redirects_retries_and_failures_work_as_before(run_spider, web):
    web[f"{SEED}birds/a"] = redirect("/birds/moved")
    web[f"{SEED}birds/b"] = in_turn(Answer(status=503), page("birds", 1))
    web[f"{SEED}birds/c"] = Answer(status=404)
    items = run_spider(EXAMPLE + MORE, "-s", 'FOCUSED_ARGUMENTS={"strategy": "paper"}')
    assert items == {"": "start", "form": "other", "tax/0?kept": "other"} | {
        f"birds/{n}": SEED for n in ("moved", "b", "d")
    }


@pytest.mark.parametrize("via", ["response.url", "(response.url, 1)"])
def test_waiting_links_are_kept_in_jobdir(run_spider, via):
    source = EXAMPLE.replace('{"via": response.url}', f'{{"via": {via}}}')
    first, second = (
        run_spider(source, "-s", "JOBDIR=job", "-s", f'FOCUSED_ARGUMENTS={{"max_pages": {pages}}}') for pages in (3, 5)
    )
    assert sorted(path for path in [*first, *second] if path) == [f"birds/{name}" for name in "abcd"]


def test_a_callback_has_its_pages_relevance_and_the_spiders_own_key_is_left_alone(run_spider):
    source = (
        EXAMPLE.split("    def parse")[0]
        + """
    def parse(self, response):
        own = scrapy.Request("http://example.test/own", meta={"relevance": "mine"})
        more = [response.follow("/tax/x", meta=response.meta), own] if response.url.endswith("test/") else []
        return [{"url": response.url, "via": response.meta["relevance"]}, *more]
"""
    )
    seen = run_spider(source.replace('example.test/"]', 'example.test/birds.test/"]'))
    assert seen["birds.test/"] > 0.5 > seen["tax/x"]
    assert seen["own"] == "mine"


@pytest.mark.parametrize(("keywords", "unordered"), [('cb_kwargs={"via": (1, 2)}', 0), ("dont_filter=True", 84)])
def test_the_budget_holds_for_every_link_and_the_log_says_what_was_done(run_spider, web, tmp_path, keywords, unordered):
    source = EXAMPLE.replace('cb_kwargs={"via": response.url}', keywords)
    items = run_spider(source, "-a", "max_pages=5", "-a", "prune=false", "-s", "CONCURRENT_REQUESTS_PER_DOMAIN=8")
    assert len(web.fetched) == len(items) == 5
    assert unordered or items == {"": "start"} | {f"birds/{name}": [1, 2] for name in "abcd"}
    first, *warnings, last = (line for line in (tmp_path / "log").read_text().splitlines() if "[focused.addon]" in line)
    assert "'birds' by the strategy adaptive, with at most 5 pages" in first
    assert [line.count("dont_filter") for line in warnings] == [1] * bool(unordered)
    assert re.search(f"of 5 pages were on topic.* {unordered} requests could not be ordered", last)


def test_a_spider_without_a_topic_runs_as_if_there_were_no_add_on(run_spider, tmp_path):
    assert len(run_spider(EXAMPLE.replace('"FOCUSED_TOPIC": "birds",', ""))) == 85
    assert "focused/pages" not in (tmp_path / "log").read_text()


def test_the_focused_spider_is_left_alone(web, crawl):
    urls = web.add_site("a.test", 3)
    assert sorted(crawl(seeds=urls[0], ADDONS='{"focused.addon.Addon": 0}', FOCUSED_TOPIC="tax").urls) == urls
