"""Every command and Python entry point, on a crawl of 200 articles and on one of 2,000, in starts of Scrapy.

A start is the time of `scrapy version` in the same run. Each figure is the least of its repeats, from start to exit.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from benchmarks.speed import TOPICS
from benchmarks.testbed import ROOT, SCRAPY, proxy, timed
from tests.programs import REDIS, RedisServer

TOPIC = "music"  # the speed was not tuned on it
SEEDS = ",".join(TOPICS[TOPIC]["seeds"])
FOCUSED = [sys.executable, "-m", "focused"]
TEXTS = "[row['text'] for row in map(__import__('json').loads, open('crawl/pages.jsonl'))]"


def python(code):
    return [sys.executable, "-c", f"import focused; {code}"]


def crawl(pages, folder, *more):
    options = ["--seeds", SEEDS, "--max-pages", str(pages), "--no-prune", "--keep", "all", "-s", "DOWNLOAD_DELAY=0"]
    return [*FOCUSED, "crawl", TOPIC, *options, "--folder", folder, *more]


# Those that take no input. Each runs in an empty folder.
ALONE = {
    "crawl, one page": crawl(1, "new"),
    "demo": [*FOCUSED, "demo"],
    "download": [*FOCUSED, "download"],
    "crawl --help": [*FOCUSED, "crawl", "--help"],
    "Judge, one text": python("focused.Judge('birds').score(['owl'])"),
    "load_model": python("focused.load_model('nb')"),
}


def on_crawl(pages, url):
    """Return the commands that take an input. Each runs beside a fresh copy of the crawl."""
    arguments = f"seeds={SEEDS!r}, max_pages={pages}, prune=False, folder='new', settings={{'DOWNLOAD_DELAY': 0}}"
    recording = ["topics.json", "crawl", "--model", "nb", "--out", "out"]
    return {
        "crawl": crawl(pages, "new"),
        "crawl, resumed": [*FOCUSED, "crawl", "--folder", "crawl"],
        "export": [*FOCUSED, "export", "crawl", "-O", "out.jsonl"],
        "export, chunks": [*FOCUSED, "export", "crawl", "--text", "markdown", "--chunk-words", "300", "-O", "o.jsonl"],
        "filter": [*FOCUSED, "filter", "--topic", "birds", "crawl/pages.warc.gz", "-O", "out.jsonl"],
        "mark": [*FOCUSED, "mark", "crawl", "marks.csv"],
        "report": [*FOCUSED, "report", "crawl"],
        "explain": [*FOCUSED, "explain", "crawl", url],
        "links": [*FOCUSED, "links", "crawl", "-O", "out.csv"],
        "compare": [*FOCUSED, "compare", "crawl", "-O", "out.png"],
        "watch": [*FOCUSED, "watch", "crawl", "--no-browser"],
        "gather": [*FOCUSED, "gather", "--topic", TOPIC, "new"],
        "train": [*FOCUSED, "train", *recording],
        "study": [*FOCUSED, "study", *recording, "--strategy", "adaptive", "--folds", "2"],
        "focused.crawl": python(f"list(focused.crawl({TOPIC!r}, {arguments}))"),
        "focused.export": python("focused.export('crawl', 'out.jsonl')"),
        "Judge": python(f"focused.Judge({TOPIC!r}).score({TEXTS})"),
    }


def seconds_to_watch(command, environment, folder):
    """Return the seconds until the live page has been served."""
    began = time.monotonic()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, cwd=folder, **pipes) as server:
        address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        build_opener(ProxyHandler({})).open(address).read()
        server.kill()
    return time.monotonic() - began


def seconds_of(name, command, environment, inputs=None):
    with tempfile.TemporaryDirectory() as folder:
        if inputs:
            shutil.copytree(inputs, folder, dirs_exist_ok=True)
        if name == "watch":
            return seconds_to_watch(command, environment, folder)
        return timed(command, environment, folder)[0]


def make_inputs(folder, pages, environment):
    """Crawl, and write a file of marks and one of topics beside the crawl. Return a URL that it has."""
    timed(crawl(pages, "crawl"), environment, folder)
    rows = json.loads((folder / "crawl/pages.json").read_bytes())
    (folder / "marks.csv").write_text(f"url,relevant\n{rows[0]['url']},false\n")
    relevant = [row["url"] for row in rows if row["relevant"]]
    topics = [{"topic": topic, "seeds": SEEDS.split(","), "relevant": relevant} for topic in (TOPIC, "musicians")]
    (folder / "topics.json").write_text(json.dumps(topics))
    return rows[-1]["url"]


def seconds_to_gather(command, pages, environment):
    with tempfile.TemporaryDirectory() as folder:
        redis = RedisServer(Path(folder), durable=False)
        try:
            environment = environment | {"FOCUSED_REDIS_URL": redis.url}
            timed(crawl(pages, "worker"), environment, folder)
            return timed(command, environment, folder)[0]
        finally:
            redis.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression that picks among the names")
    parser.add_argument("--pages", type=int, action="append", help="the size of a crawl (default: 200 and 2000)")
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    with proxy() as environment:
        environment["PYTHONPATH"] = str(ROOT)
        start = min(seconds_of("", [*SCRAPY, "version"], environment) for _ in range(5))
        print(f"One start of Scrapy takes {start:.2f} s.", flush=True)
        for name, command in ALONE.items():
            if re.search(args.only, name):
                seconds = min(seconds_of(name, command, environment) for _ in range(3))
                print(f"{name}: {seconds / start:.1f}", flush=True)
        for pages in args.pages or (200, 2_000):
            with tempfile.TemporaryDirectory() as inputs:
                url = make_inputs(Path(inputs), pages, environment)
                for name, command in on_crawl(pages, url).items():
                    if not re.search(args.only, name) or (name == "gather" and not REDIS):
                        continue
                    if name == "gather":
                        seconds = seconds_to_gather(command, pages, environment)
                    else:
                        seconds = min(seconds_of(name, command, environment, inputs) for _ in range(args.repeats))
                    print(f"{name}, {pages:,} pages: {seconds / start:.1f}", flush=True)


if __name__ == "__main__":
    main()
