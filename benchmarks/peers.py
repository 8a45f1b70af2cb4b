"""Score one of the test bed's peers on the narrow topics, with the budget, F1 and harvest of its corpus.py.

A peer cannot search, so its seeds are the first page of the search's hits for the topic.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.testbed import TESTBED, budget_for, corpus_f1, import_testbed, proxied

import_testbed()

import corpus  # noqa: E402
import snapshot  # noqa: E402
from serve import ReplayProxy, url_of  # noqa: E402

HITS = 20
STOCK = f"scrapy runspider {TESTBED}/peers/stock_scrapy.py"


def kept_pages(command, topic, seeds, budget, environment):
    with tempfile.TemporaryDirectory() as folder:  # outside the project, or Scrapy would take our settings
        Path(folder, "seeds.txt").write_text("\n".join(seeds))
        arguments = ["-a", f"topic={topic}", "-a", "seeds=seeds.txt", "-a", f"max_pages={budget}", "-O", "out.jsonl"]
        subprocess.run([*command, *arguments], env=environment, cwd=folder, capture_output=True, check=True)
        with Path(folder, "out.jsonl").open() as lines:
            return {corpus.english(snapshot.page_key(json.loads(line)["url"])) for line in lines}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", default=STOCK, help="its command, with absolute paths (default: stock Scrapy)")
    command = shlex.split(parser.parse_args().peer)
    proxy = ReplayProxy()
    environment = proxied(proxy.start())
    scores, harvests = [], []
    for topic in json.loads((TESTBED / "narrow.json").read_text()):
        on, either = corpus.labels(proxy, topic)
        if not on:
            continue
        budget = budget_for(on)
        seeds = [url_of(key) for key, _, _ in snapshot.search(proxy.db, topic["topic"], HITS)]
        proxy.served.clear()
        kept = kept_pages(command, topic["topic"], seeds, budget, environment) - either
        served = [key for key in map(corpus.english, proxy.served) if key not in either]
        scores.append(corpus_f1(kept, on))
        harvests.append(len(on.intersection(served)) / max(len(served), 1))
        print(f"{topic['topic'][:52]:52} F1 {scores[-1]:.2f}, {len(proxy.served)} downloads", flush=True)
    print(f"mean F1 {mean(scores):.3f} harvest {mean(harvests):.3f}")


if __name__ == "__main__":
    main()
