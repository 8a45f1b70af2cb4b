"""One plain line, a non-zero exit, and no request for a mistake that can be seen beforehand."""

import socket

import pytest

import focused
from focused.crawler import page_reader
from focused.output import row_files
from focused.runtime import request_source
from tests.web import Answer, link, page


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"topic": None}, "No topic"),
        ({"topic": " ?! "}, "a phrase or a paragraph"),
        ({"max_page": 5}, "Did you mean max_pages?"),
        ({"max_pages": "ten"}, "max_pages='ten'"),
        ({"max_pages": 0}, "greater than 0"),
        ({"strategy": "dfs"}, "adaptive, paper, bfs"),
        ({"prune": "perhaps"}, "prune"),
        ({"model": "forest"}, "No model 'forest'"),
        ({"language": "German"}, "language code"),
        ({"languages": "en,German"}, "any, or language codes"),
        ({"seeds": "seeds.txt"}, "no file 'seeds.txt'"),
        ({"search": "brave"}, "FOCUSED_SEARCH_KEY"),
        ({"search": "searxng"}, "FOCUSED_SEARCH_URL"),
        ({"DOWNLOAD_DELAY": "slow"}, "DOWNLOAD_DELAY"),
        ({"exclude": ",".join(map(str, range(1001)))}, "the limit is 300 "),
        ({"exclude": "tax " * 51}, "200 characters"),
        ({"seeds": "/dev/zero"}, "the limit is 256 MiB"),
        ({"JOBDIR": "/dev/null/job"}, "Cannot use the folder"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(web, start, tmp_path, given, told):
    assert told in start(**given).error
    assert not web.visits
    assert not (tmp_path / "job").exists()


def test_without_internet_the_line_points_to_seeds_and_the_demo(start):
    error = start().error
    assert "-a seeds=" in error
    assert "focused demo" in error


@pytest.mark.parametrize(("answer", "cause"), [(Answer(status=404), "HTTP 404"), (Answer(status=500), "HTTP 500")])
def test_dead_seeds_fail_the_crawl_and_are_tried_again_on_resume(web, start, crawl, answer, cause):
    web["http://a.test/birds/0"] = answer
    assert f"No seed could be downloaded ({cause}" in start(seeds="http://a.test/birds/0").error
    web.add_site("a.test", 1)
    assert len(crawl(seeds="http://a.test/birds/0").items) == 1


def test_a_closed_port_fails_the_crawl(start):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = start(seeds=f"127.0.0.1:{closed.getsockname()[1]}", env={"no_proxy": "127.0.0.1"})
        assert "connection refused" in run.error


def few_failures():
    request_source.FREE_FAILURES = 2


def test_too_many_failures_fail_the_crawl_and_its_pages_are_saved(web, start):
    web["http://a.test/"] = page("birds", 0, *(link(f"/birds/{n}", "birds", "birds") for n in range(20)))
    run = start(seeds="http://a.test/", prune="false", keep="all", prepare=few_failures).wait(1)
    assert "too_many_failures" in run.said.splitlines()[-1]
    assert run.urls == ["http://a.test/"]


def test_python_gets_the_pages_and_then_the_error_when_hosts_are_unavailable(web, tmp_path):
    seeds, urls = [web.add_site(host, 1)[0] for host in ("a.test", "b.test")], []
    web["http://b.test/robots.txt"] = Answer(status=503)
    with pytest.raises(focused.FocusedError, match="hosts_unavailable"):
        urls.extend(item["url"] for item in focused.crawl("birds", seeds=seeds, folder=tmp_path / "job"))
    assert urls == seeds[:1]


def break_the_tables():
    row_files.as_json_line = lambda *given: 1 / 0


def test_an_unexpected_error_in_writing_the_results_fails_the_run(web, start):
    run = start(seeds=web.add_site("a.test", 2), prepare=break_the_tables).wait(1)
    assert "ZeroDivisionError" in run.said
    assert "Kept" not in run.said


def break_one_page():
    extract = page_reader.extract
    page_reader.extract = lambda response: 1 / 0 if response.url.endswith("/1") else extract(response)


def test_an_unexpected_error_in_one_page_costs_that_page(web, crawl):
    urls = web.add_site("a.test", 3)
    run = crawl(seeds=urls[0], prepare=break_one_page)
    assert (sorted(run.urls), run.counters["failed/could not be processed"]) == ([urls[0], urls[2]], 1)


def test_the_stats_and_the_logs_last_line_say_that_a_run_failed(web, start):
    run = start(seeds="http://a.test/missing").wait(1)
    log = (run.folder / "crawl.log").read_text()
    assert "'focused/has_failed': 1" in log
    assert "No seed could be downloaded" in log.splitlines()[-1]
