"""The time and memory of `focused links` on 100,000 links and on 1,000,000. Most are put into the frontier directly."""

import tempfile
from pathlib import Path

from benchmarks.memory import FIRST_PAGES, PER_PAGE, fill, hub
from benchmarks.testbed import SCRAPY, crawl_command, proxied, timed
from tests.web import Web


def main():
    web = Web()
    web["http://*"], environment, results = hub, proxied(web.url), {}
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            timed(crawl_command(folder, topic="birds", seeds="http://site0.test/", max_pages=FIRST_PAGES), environment)
            fill(folder, count - FIRST_PAGES * PER_PAGE)
            for form in ("jsonl", "csv", "parquet"):
                seconds, memory = timed([*SCRAPY, "links", folder, "-O", Path(folder, f"links.{form}")], environment)
                ratio = seconds / results.setdefault(form, seconds)
                print(f"{count:,} links as {form}: {seconds:.1f} s ({ratio:.1f}x), {memory:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
