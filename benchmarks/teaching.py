"""Crawls with the test bed's stand-in language model: a criterion that only it knows, and what slow replies cost."""

import argparse
import json
import random
import re
import tempfile
import time
from pathlib import Path

from benchmarks.testbed import crawl_command, import_testbed, proxied, timed

import_testbed()
from judge import link_lists, linked_from, relevant_pages  # noqa: E402
from llm import StandIn  # noqa: E402
from serve import ReplayProxy, url_of  # noqa: E402
from snapshot import page_key  # noqa: E402

PAGES = 500
ARTICLES, JAVA = "en.wikipedia.org/wiki/", "docs.oracle.com/en/java/javase/17/docs/api/"
# The topic as typed, its pages, and the half of them that is wanted. All are parts of the training topics.
CRITERIA = [
    ("xml", {"site": JAVA, "paths": "xml"}, {"site": JAVA, "paths": "/org/"}),
    ("security", {"site": JAVA, "paths": "crypto|security|/ssl/"}, {"site": JAVA, "paths": "/javax/"}),
    (
        "science",
        {"site": ARTICLES, "subjects": "Chemistry|Mathematic|Space_Astronomy|The_Planets|Health_and_medicine"},
        {"site": ARTICLES, "subjects": "Chemistry|Mathematic"},
    ),
    (
        "culture",
        {"site": ARTICLES, "subjects": r"^Music|Performers_and_composers|Television|Writers|Sports|\.Games"},
        {"site": ARTICLES, "subjects": "Performers_and_composers|Writers|Sports_and_games_people"},
    ),
]


def criterion(proxy, model, run):
    for topic, rule, wanted_rule in CRITERIA:
        pages = relevant_pages(proxy, rule)
        pages = sorted(pages - link_lists(pages))
        pages = random.Random(0).sample(pages, min(PAGES, len(pages)))
        wanted = relevant_pages(proxy, wanted_rule).intersection(pages)
        model.topic, model.relevant, model.near, model.requests = topic, wanted, set(pages), []
        _, rows = run(topic, map(url_of, pages), 0, max_pages=len(pages), llm="stand-in", llm_calls=len(pages) // 5)
        asked = {page_key(re.search(r"http\S+|$", each["messages"][-1]["content"])[0]) for each in model.requests}
        kept, wanted = {page_key(row["url"]) for row in rows} - asked, wanted - asked
        f1 = 2 * len(kept & wanted) / (len(kept) + len(wanted))
        print(
            f"{topic}: F1 {f1:.3f} on pages not asked about; {len(pages)} pages, {len(model.requests)} calls",
            flush=True,
        )


def delay(proxy, model, run):
    model.topic, model.relevant = "birds", relevant_pages(proxy, {"site": ARTICLES, "subjects": r"Biology\.Birds"})
    model.near, model.interrupt = linked_from(proxy, model.relevant), lambda request: time.sleep(2)
    seeds = list(map(url_of, sorted(model.relevant)[:5]))
    without, with_model = (run("birds", seeds, 1, prune=False, llm=name)[0] for name in ("none", "stand-in"))
    print(f"{without:.0f} s without, {with_model:.0f} s with {len(model.requests)} calls: {with_model / without:.2f}x")


def main():
    measures = {measure.__name__: measure for measure in (criterion, delay)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=list(measures))
    measure, proxy, model = measures[parser.parse_args().measure], ReplayProxy(), StandIn()
    environment = proxied(proxy.start()) | {"FOCUSED_LLM_URL": model.start()}

    def run(topic, seeds, pause, **arguments):
        with tempfile.TemporaryDirectory() as folder:
            (listed := Path(folder, "seeds.txt")).write_text("\n".join(seeds))
            command = crawl_command(f"{folder}/job", f"DOWNLOAD_DELAY={pause}", topic=topic, seeds=listed, **arguments)
            return timed(command, environment)[0], json.loads(Path(folder, "job/pages.json").read_bytes())

    measure(proxy, model, run)


if __name__ == "__main__":
    main()
