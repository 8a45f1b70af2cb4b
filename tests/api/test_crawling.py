import asyncio
import json
import logging
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import focused
from tests.running import ROOT, environment, wait_until

QUICK = {"DOWNLOAD_DELAY": 0}


def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    children = {child.pid for child in psutil.Process().children()}
    return dict(os.environ), os.getcwd(), handlers, list(logging.root.handlers), sys.excepthook, children


def test_leaving_the_loop_stops_a_crawl_and_a_second_one_in_an_event_loop_resumes_it(web, tmp_path):
    urls, first_seen = web.add_site("a.test", 60), threading.Event()
    answer = web.answer
    web.answer = lambda visit: (len(web.fetched) < 6 or first_seen.wait(60), answer(visit))[1]
    web.latency, before = 0.05, state()
    given = {"folder": tmp_path / "job", "seeds": urls[:1], "max_pages": 60, "prune": False, "search": None}
    for item in focused.crawl("birds", settings=QUICK | {"CONCURRENT_REQUESTS": 1}, **given):
        first_seen.set()
        assert item["relevant"]
        break
    assert 0 < len(json.loads((tmp_path / "job/pages.json").read_text())) < 50
    assert state() == before

    async def resume():
        return list(focused.crawl("birds", settings=QUICK, **given))

    assert sorted(item["url"] for item in asyncio.run(resume())) == sorted(urls)
    assert len(web.fetched) <= 62


def test_threads_that_share_a_crawl_get_each_row_once(web, tmp_path):
    urls = web.add_site("a.test", 30)
    crawling = focused.crawl("birds", seeds=urls[:1], prune=False, folder=tmp_path, settings=QUICK)
    with ThreadPoolExecutor(6) as threads:
        shares = list(threads.map(list, [crawling] * 6))
    assert sorted(item["url"] for share in shares for item in share) == sorted(urls)


class Announcing:
    """An extension that speaks as the crawl does."""

    def __init__(self):
        print("Redis is away.\nAll else is well.", file=sys.stderr, flush=True)


def test_lines_are_logged_while_the_crawl_runs_and_any_thread_can_close_it(web, tmp_path, caplog):
    caplog.set_level(logging.INFO, "focused")
    urls = web.add_site("a.test", 60)
    settings = {"DOWNLOAD_DELAY": 2, "EXTENSIONS": {f"{__name__}.Announcing": 0}}
    with (
        ThreadPoolExecutor(2) as threads,
        focused.crawl("birds", seeds=urls[0], folder=tmp_path, settings=settings) as crawling,
    ):
        loops = [threads.submit(list, crawling) for _ in range(2)]
        wait_until(lambda: ("focused", logging.INFO, "All else is well.") in caplog.record_tuples)
        assert ("focused", logging.WARNING, "Redis is away.") in caplog.record_tuples
        assert not any(loop.done() for loop in loops)
    assert sum(len(loop.result()) for loop in loops) < 60


def test_a_bad_argument_and_a_failed_crawl_are_plain_exceptions(web, tmp_path):
    with pytest.raises(ValueError, match=r"^Unknown argument max_page\. Did you mean max_pages\?$"):
        focused.crawl("birds", max_page=3, folder=tmp_path / "none")
    assert not (tmp_path / "none").exists()
    with pytest.raises(focused.FocusedError, match=r"No seed could be downloaded \(HTTP 404\)"):
        list(focused.crawl("birds", seeds="http://a.test/", folder=tmp_path, settings=QUICK))


def test_the_readmes_example_runs_in_a_jupyter_kernel(web, tmp_path):
    from jupyter_client.manager import start_new_kernel

    from tests.sources.test_services import API, wiki

    web[f"{API}*"] = wiki("Bird")
    web["http://search.test/wiki/Bird"] = web[web.add_site("a.test", 1)[0]]
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    settings = QUICK | {"FOCUSED_SEARCH_URL": API, "FOCUSED_CONTACT": "a@b.test"}
    setup = f"import focused, functools\nfocused.crawl = functools.partial(focused.crawl, settings={settings})\n"
    manager, client = start_new_kernel(cwd=tmp_path, env=environment(web.url))
    shown = []
    try:
        reply = client.execute_interactive(
            setup + example, output_hook=lambda m: shown.append(m["content"]), timeout=90
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", shown
    found, scores = "".join(content.get("text", "") for content in shown).splitlines()
    assert "http://search.test/wiki/Bird" in found
    assert [score >= 0.5 for score in json.loads(scores)] == [True, False]


def test_importing_it_loads_nothing_heavy():
    code = "import sys, focused; print([m for m in ('numpy', 'scrapy', 'pydantic', 'nltk') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "[]\n"
