"""Pages a second against stock Scrapy, and the time a page as a crawl grows. The start is left out."""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.testbed import SCRAPY, TESTBED, counts_of, crawl_command, proxy, timed

PAGES = 2_000
SITES = {"articles": "chemistry", "manual": "xml"}
TOPICS = {topic["topic"]: topic for topic in json.loads((TESTBED / "topics.json").read_text())}


def per_page(crawl, environment, topic, seeds, pages):
    """Return the seconds that each page adds to a crawl of one page."""
    first, _ = crawl(environment, topic, seeds, 1)
    seconds, fetched = crawl(environment, topic, seeds, pages)
    return (seconds - first) / (fetched - 1)


def ours(environment, topic, seeds, pages, *settings):
    """Return the seconds of a crawl, and its pages."""
    with tempfile.TemporaryDirectory() as folder:
        command = crawl_command(folder, *settings, topic=topic, seeds=",".join(seeds), max_pages=pages, prune="false")
        seconds, _ = timed([*command, "-O", f"{folder}/out.jsonl"], environment)
        return seconds, counts_of(folder)["pages"]


def static(*job):
    return ours(*job, "FOCUSED_EMBEDDINGS=static")


def stock(environment, topic, seeds, pages):
    with tempfile.TemporaryDirectory() as folder:  # outside the project, or it would take our settings
        Path(folder, "seeds.txt").write_text("\n".join(seeds))
        command = [*SCRAPY, "runspider", TESTBED / "peers/stock_scrapy.py", "-O", "out.jsonl", "-a", f"topic={topic}"]
        return timed([*command, "-a", "seeds=seeds.txt", "-a", f"max_pages={pages}"], environment, folder)[0], pages


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["peer", "growth"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--site", choices=list(SITES), action="append")
    args = parser.parse_args()
    with proxy() as environment:
        if args.measure == "growth":
            seeds = [seed for topic in ("xml", "computing", "networking") for seed in TOPICS[topic]["seeds"]]
            seeds += ["https://httpd.apache.org/docs/2.4/", "https://www.postgresql.org/docs/15/"]
            short, long = (per_page(ours, environment, "xml", seeds, pages) for pages in (PAGES, 10 * PAGES))
            print(f"{short * 1000:.1f} ms a page at 2,000, {long * 1000:.1f} ms at 20,000: {long / short:.2f}x")
            return
        for site in args.site or SITES:
            job = (environment, SITES[site], TOPICS[SITES[site]]["seeds"], PAGES)
            runs = [[per_page(crawl, *job) for crawl in (stock, ours, static)] for _ in range(args.repeats)]
            theirs, *own = (1 / median(seconds) for seconds in zip(*runs, strict=True))
            default, with_static = (f"{rate:.0f}, or {rate / theirs:.2f}x" for rate in own)
            print(
                f"{site}, pages a second: stock Scrapy {theirs:.0f}; focused {default}; static {with_static}",
                flush=True,
            )


if __name__ == "__main__":
    main()
