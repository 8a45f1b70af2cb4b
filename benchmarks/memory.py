"""Peak memory of a crawl with ten million links waiting, and of Scrapy's own queue with a tenth of a million.

A crawl finds the first links and the last. Those between are offered to its frontier directly, to save half an hour.
"""

import random
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.testbed import ROOT, SCRAPY, counts_of, crawl_command, proxied
from focused.crawler.opening import reopen
from focused.extraction.document import Link
from focused.store.sqlite.store import LocalStore
from tests.web import VOCABULARY, Answer, Web, page

LINKS, PER_PAGE, HOSTS = 10_000_000, 2_000, 1_000
FIRST_PAGES, LAST_PAGES, STOCK_LINKS = 5, 100, 100_000
WORDS = " ".join(VOCABULARY.values()).split()
STOCK = """
import scrapy

class Stock(scrapy.Spider):
    name = "stock"
    start_urls = ["http://site0.test/"]
    custom_settings = {"LOG_LEVEL": "ERROR", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}

    def parse(self, response):
        if len(self.crawler.engine.scheduler) >= %d:
            raise scrapy.exceptions.CloseSpider
        yield from response.follow_all(css="a")
"""


def links_for(seed):
    draw = random.Random(seed)
    names = ["-".join(draw.choices(WORDS, k=3)) for _ in range(PER_PAGE)]
    return [Link(f"http://site{draw.randrange(HOSTS)}.test/a/{name}/{draw.getrandbits(40)}", name) for name in names]


def hub(visit):
    if visit.url.endswith((".txt", ".json")):
        return Answer(status=404)
    return page("birds", visit.url, *(f'<li><a href="{to.url}">{to.anchor}</a>' for to in links_for(visit.url)))


def peak_of(command, web, cwd=ROOT):
    """Return the MB of a command and its child processes together, with what they share counted once."""
    peak = 0
    with psutil.Popen(command, env=proxied(web.url), cwd=cwd, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in [process, *process.children()]))
            time.sleep(0.2)
    assert process.returncode == 0
    return peak / 2**20


def fill(folder, count):
    with closing(LocalStore(Path(folder))) as store:
        score, waiting = (
            reopen(store).scheduler.priorities,
            [e.link_features for e in store.frontier.entries() if not e.ending],
        )
        link_features = np.concatenate(waiting[:PER_PAGE])
        while (number := store.frontier.waiting()) < count:
            store.frontier.offer(links_for(number), "http://site0.test/", link_features.copy(), score)
            if number % (50 * PER_PAGE) < PER_PAGE:
                store.record.set_metadata("filled", number)
        store.record.set_metadata("filled", number)
        print(f"Filled, in a process of {psutil.Process().memory_info().rss / 2**20:.0f} MB", flush=True)


def main():
    web = Web()
    web["http://*"] = hub
    with tempfile.TemporaryDirectory() as folder:
        arguments = {"topic": "birds", "seeds": "http://site0.test/", "prune": "false"}
        peak_of(crawl_command(folder, max_pages=FIRST_PAGES, **arguments), web)
        fill(folder, LINKS - (LAST_PAGES - 1) * PER_PAGE)
        began = time.monotonic()
        ours = peak_of(crawl_command(folder, max_pages=FIRST_PAGES + LAST_PAGES, **arguments), web)
        waiting = counts_of(folder)["waiting"]
        state = sum(path.stat().st_size for path in Path(folder).glob("state.*"))
        print(f"focused: {ours:.0f} MB with {waiting:,} links waiting; {state / waiting:.0f} bytes a link on disk")
        print(f"its last {LAST_PAGES} pages took {time.monotonic() - began:.0f} s", flush=True)
        Path(folder, "stock.py").write_text(STOCK % STOCK_LINKS)
        theirs = peak_of([*SCRAPY, "runspider", "stock.py"], web, folder)
        print(f"stock Scrapy: {theirs:.0f} MB with {STOCK_LINKS:,} links waiting")


if __name__ == "__main__":
    main()
