"""Peak memory of a real crawl with a million links waiting, against Scrapy's own queue."""

import random
import tempfile
from pathlib import Path

from benchmarks.testbed import SCRAPY, counts_of, crawl_command, proxied, timed
from tests.web import VOCABULARY, Web, page

LINKS, PER_PAGE = 1_000_000, 2_000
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


def hub(visit):
    draw = random.Random(visit.url)
    names = ["-".join(draw.choices(WORDS, k=3)) for _ in range(PER_PAGE)]
    links = (
        f'<li><a href="http://site{draw.randrange(1000)}.test/a/{name}/{draw.getrandbits(40)}">{name}</a>'
        for name in names
    )
    return "" if visit.url.endswith("robots.txt") else page("birds", visit.url, *links)


def main():
    web = Web()
    web["http://*"] = hub
    with tempfile.TemporaryDirectory() as folder:
        arguments = {"topic": "birds", "seeds": "http://site0.test/", "prune": "false"}
        _, ours = timed(crawl_command(folder, max_pages=LINKS // PER_PAGE + 1, **arguments), proxied(web.url))
        waiting = counts_of(folder)["waiting"]
        state = sum(path.stat().st_size for path in Path(folder).glob("state.*"))
        print(
            f"focused: {ours:.0f} MB with {waiting:,} links waiting; {state / waiting:.0f} bytes a link on disk",
            flush=True,
        )
        Path(folder, "stock.py").write_text(STOCK % LINKS)
        _, theirs = timed([*SCRAPY, "runspider", "stock.py"], proxied(web.url), folder)
        print(f"stock Scrapy: {theirs:.0f} MB; ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
