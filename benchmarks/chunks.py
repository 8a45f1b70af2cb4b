"""How fit the chunks of the test bed's pages are to embed, and how long they take.

`shape` splits ten random pages of each host at 200 words. `speed` exports 200 articles at 300 words, and gives the
processor time in starts of Scrapy.
"""

import argparse
import json
import random
import re
import resource
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from urllib.parse import quote, unquote, urlsplit

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

import focused
from benchmarks.testbed import SCRAPY, crawl_command, import_testbed, proxy, timed
from focused.corpus.segments import count_words

import_testbed()

import snapshot  # noqa: E402

SHORT = 25  # words
WORD = re.compile(r"[A-Za-z0-9]+|\w")  # other scripts go by the letter, since some have no spaces
MARKDOWN = MarkdownIt("commonmark").enable("table")


def crawl(folder, **arguments):
    with proxy() as environment:
        timed(crawl_command(folder, keep="all", **arguments), environment)


def random_pages(count, seed):
    db = snapshot.open_snapshot()
    for _, root in snapshot.MANUALS.values():
        keys = [key for (key,) in db.execute("SELECT key FROM pages WHERE key GLOB ? ORDER BY key", (f"{root}/*",))]
        yield from (f"https://{quote(key)}" for key in random.Random(seed).sample(keys, count))


def exported(folder, **options):
    focused.export(folder, target := folder.with_suffix(".jsonl"), **options)
    return list(map(json.loads, target.read_text().splitlines()))


def visible(node):
    return "".join(node.text().split()).strip("¶#")


def has_open_fence(markdown):
    fences = (token for token in MARKDOWN.parse(markdown) if token.type == "fence")
    return any(token.map[1] - token.map[0] != token.content.count("\n") + 2 for token in fences)


def faults_of(chunk, tree, *, is_last):
    """The page's own markup says what a term is, and which anchors there are."""
    terms = {visible(node) for node in tree.css("h1, h2, h3, h4, h5, h6, dt:has(+ dd)")} - {""}
    last_line = LexborHTMLParser(MARKDOWN.render(chunk["text"].splitlines()[-1].strip())).body
    anchors = {quote(node.id or node.attributes.get("name") or "", safe="") for node in tree.css("[id], a[name]")}
    fragment = quote(unquote(urlsplit(chunk.get("section_url", "")).fragment), safe="")
    return {
        "chunks": 1,
        f"under {SHORT} words": count_words(chunk["text"]) < SHORT,
        "open fence": has_open_fence(chunk["text"]),
        "bare term": not is_last and visible(last_line) in terms,
        "anchor": bool(fragment) and fragment in anchors,
    }


def shape(folder, seed):
    urls = list(random_pages(10, seed))
    crawl(folder, topic="software", seeds=",".join(urls), max_pages=len(urls), languages="any")
    db = snapshot.open_snapshot()
    for text in ("markdown", "plain"):
        counts, chunks = defaultdict(Counter), defaultdict(list)
        for chunk in exported(folder, text=text, chunk_words=200):
            chunks[chunk["url"]].append(chunk)
        for page in exported(folder, text=text):
            key, own = snapshot.page_key(page["url"]), chunks[page["url"]]
            tree = LexborHTMLParser(db.execute("SELECT body FROM pages WHERE key = ?", (key,)).fetchone()[0])
            lost = Counter(WORD.findall(page["text"])) - Counter(WORD.findall(" ".join(chunk["text"] for chunk in own)))
            for name in (key.partition("/")[0], "all"):
                counts[name].update({"pages": 1, "pages that lose text": int(bool(lost))})
                for chunk in own:
                    faults = faults_of(chunk, tree, is_last=chunk is own[-1])
                    counts[name].update({fault: int(is_found) for fault, is_found in faults.items()})
        for name in sorted(counts, key=lambda name: (name == "all", name)):
            print(f"{text:9}{name:20}", ", ".join(f"{what} {count}" for what, count in counts[name].items()))


def processor_time(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timed(command, None)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(folder):
    crawl(folder, topic="history", max_pages=200)
    target = folder.with_suffix(".jsonl")
    export = [*SCRAPY, "export", folder, "--text", "markdown", "--chunk-words", "300", "-O", target]
    for _ in range(3):
        start = median(processor_time([*SCRAPY, "version"]) for _ in range(3))
        seconds, rows = processor_time(export), len(target.read_text().splitlines())
        print(f"{rows:,} chunks in {seconds:.1f} s, or {seconds / start:.1f} starts of {start:.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["shape", "speed"])
    parser.add_argument("--seed", type=int, default=1, help="chooses the pages for `shape`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.measure == "shape":
            shape(Path(scratch, "crawl"), arguments.seed)
        else:
            speed(Path(scratch, "crawl"))


if __name__ == "__main__":
    main()
