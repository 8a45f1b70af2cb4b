"""Kill a crawl of 5,000 test-bed pages 20 times, and check that every page is exported exactly once."""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.testbed import ROOT, crawl_command, import_testbed, proxied
from focused.output.snapshot import StoredSnapshot

PAGES, KILLS = 5_000, 20


def main():
    import_testbed()
    from serve import ReplayProxy
    from snapshot import page_key

    proxy, draw = ReplayProxy(), random.Random(0)
    environment = proxied(proxy.start())
    seeds = "https://en.wikipedia.org/wiki/Computer,https://docs.kernel.org/networking/index.html"
    with tempfile.TemporaryDirectory() as scratch:
        folder, feed = Path(scratch, "job"), Path(scratch, "feed.jsonl")
        command = crawl_command(folder, topic="computing", seeds=seeds, max_pages=PAGES, prune="false", keep="all")
        command += ["-o", str(feed)]
        for number, served in enumerate(sorted(draw.sample(range(PAGES), KILLS))):
            with subprocess.Popen(command, env=environment, cwd=ROOT, stderr=subprocess.DEVNULL) as crawl:
                while number % 5 != 4 and len(proxy.served) < served and crawl.poll() is None:
                    time.sleep(0.01)
                time.sleep(draw.uniform(0, 4 if number % 5 == 4 else 0.05))  # every fifth dies while it resumes
                crawl.kill()
        subprocess.run(command, env=environment, cwd=ROOT, check=True)

        with StoredSnapshot.of_folder(folder) as snapshot:
            pages = list(snapshot.record.pages(whole=False))
        expected = Counter(page.url for page in pages if page.status == "page")
        csv.field_size_limit(2**20)
        with (folder / "pages.csv").open(encoding="utf-8-sig", newline="") as table:
            exports = {
                "pages.json": json.loads((folder / "pages.json").read_bytes()),
                "pages.csv": list(csv.DictReader(table)),
            }
        exports["feed"] = [json.loads(line) for line in feed.read_bytes().splitlines()]
    lost = set(proxy.served) - {page_key(page.url) for page in pages}
    print(f"{len(pages)} pages ({len(pages) - len(expected)} duplicates or noindex), {len(proxy.served)} downloads")
    print(f"served but not recorded: {len(lost)} {sorted(lost)[:5]}")
    wrong = [name for name, items in exports.items() if Counter(item["url"] for item in items) != expected]
    if wrong or len(pages) != PAGES or max(expected.values()) > 1:
        sys.exit(f"Not exactly once: {wrong}")
    print("Every page is exported exactly once in pages.json, pages.csv and the feed.")


if __name__ == "__main__":
    main()
