"""Kept F1 on the unmarked pages, before and after ten marks taken from the labels.

The marks go to the ten pages whose relevance is nearest to 0.5, as the report advises, or with --random to any ten.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from benchmarks.testbed import TESTBED, crawl_command, import_testbed, proxied, timed

MARKS = 10


def f1(items, labels, marked):
    kept = {item["url"] for item in items if item["relevant"]} - marked
    relevant = {url for url, label in labels.items() if label} - marked
    return 2 * len(kept & relevant) / (len(kept) + len(relevant))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="+")
    parser.add_argument("--random", action="store_true")
    args = parser.parse_args()
    import_testbed()
    from judge import MAX_BUDGET, relevant_pages
    from serve import ReplayProxy
    from snapshot import page_key

    proxy = ReplayProxy()
    environment = proxied(proxy.start())
    topics = {topic["topic"]: topic for topic in json.loads((TESTBED / "topics.json").read_text())}
    for name in args.topics:
        relevant = relevant_pages(proxy, topics[name])
        with tempfile.TemporaryDirectory() as folder:
            seeds, budget = ",".join(topics[name]["seeds"]), min(len(relevant), MAX_BUDGET)
            command = crawl_command(folder, topic=name, seeds=seeds, max_pages=budget, keep="all")
            timed(command, environment)
            before = json.loads(Path(folder, "pages.json").read_bytes())
            labels = {item["url"]: page_key(item["url"]) in relevant for item in before}
            doubtful = sorted(before, key=lambda item: abs(item["relevance"] - 0.5))[:MARKS]
            marked = {item["url"] for item in (random.Random(0).sample(before, MARKS) if args.random else doubtful)}
            Path(folder, "marks.json").write_text(json.dumps({url: labels[url] for url in marked}))
            timed([*command, "-a", f"feedback={folder}/marks.json"], environment)
            after = json.loads(Path(folder, "pages.json").read_bytes())
        print(f"{name:28} {f1(before, labels, marked):.3f} -> {f1(after, labels, marked):.3f}", flush=True)


if __name__ == "__main__":
    main()
