"""The time and memory of `focused export` on 10,000 pages and on 100,000, from two crawls that overlap.

The pages are put into the crawls' folders directly, as copies of a crawled one with other URLs and texts.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks.testbed import SCRAPY, crawl_command, proxied, timed
from focused.output.snapshot import StoredSnapshot
from focused.store.items import item_of
from focused.store.sqlite.database import FILE_NAME
from focused.store.sqlite.record import insert_page
from tests.web import Web, prose


def fill(folder, numbers):
    with StoredSnapshot.of_folder(folder) as snapshot:
        first = snapshot.downloads.page(1)
    with closing(sqlite3.connect(folder / FILE_NAME)) as db, db:
        for number in numbers:
            page = replace(first, url=f"http://site{number % 500}.test/{number}", text=prose("birds", number, 600))
            insert_page(db, number + 2, page)
            db.execute("INSERT INTO rows VALUES (?, ?)", (number + 2, json.dumps(item_of(page)).encode()))


def main():
    web, first_seconds = Web(), {}
    seed, environment = web.add_site("a.test", 1)[0], proxied(web.url)
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            folders = {Path(scratch, "a"): range(count * 3 // 5), Path(scratch, "b"): range(count // 2, count)}
            for folder, numbers in folders.items():
                timed(crawl_command(folder, topic="birds", seeds=seed), environment)
                fill(folder, numbers)
            for target in ("out.jsonl", "out/"):
                seconds, memory = timed([*SCRAPY, "export", *folders, "-O", f"{scratch}/{target}"], environment)
                ratio = seconds / first_seconds.setdefault(target, seconds)
                print(f"{count:,} pages to {target}: {seconds:.1f} s ({ratio:.1f}x), {memory:.0f} MB", flush=True)
            assert f"| Pages | {count + 1:,} |" in Path(scratch, "out/README.md").read_text()


if __name__ == "__main__":
    main()
