"""`focused filter`: its verdicts, its speed beside trafilatura and by language, and its memory as the input grows."""

import argparse
import io
import json
import random
import re
import sys
import tempfile
from collections import defaultdict
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import mean

from warcio import StatusAndHeaders, WARCWriter

from benchmarks.testbed import SCRAPY, TESTBED, import_testbed, proxied, timed

NO_NETWORK = proxied("http://127.0.0.1:9")
UNRELATED = 100
NEWS_PAGES = 200
HOBBIES = {site: site.lower() for site in ("Beer", "Firearms", "Cooking", "Robotics", "Cryptography")}
SPARSE_LINE = "{:13} {:.0f} rows/s, precision {:.2f}, recall {:.2f}"
JUDGE = """
import json, sys, focused
focused.Judge(sys.argv[1], language=sys.argv[2]).score(json.load(open(sys.argv[3])))
"""
PEER = """
import sys, trafilatura, warcio
for record in warcio.ArchiveIterator(open(sys.argv[1], "rb")):
    trafilatura.extract(record.content_stream().read())
"""


def write_warc(path, bodies):
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=path.suffix == ".gz")
        for number, body in enumerate(bodies):
            head = StatusAndHeaders("200 OK", [("Content-Type", "text/html; charset=utf-8")], "HTTP/1.1")
            url = f"http://shelf.test/{number}"
            writer.write_record(writer.create_warc_record(url, "response", io.BytesIO(body), http_headers=head))
    return path


def run(source, folder, *arguments):
    """Return the numbers of the kept records, the seconds, and the peak memory of the largest process."""
    output = folder / "out.jsonl"
    command = [*SCRAPY, "filter", *(f"-a{pair}" for pair in arguments), source, "-O", output]
    seconds, memory = timed(command, NO_NETWORK)
    with output.open("rb") as lines:
        return {int(json.loads(line)["url"].rpartition("/")[2]) for line in lines}, seconds, memory


def verdicts(folder):
    """A page's score does not depend on the others, so the unrelated ones can follow the topic's own in one file."""
    from verdicts import load, markup, sample

    scores, strays = defaultdict(list), []
    for topic in json.loads((TESTBED / "verdicts.json").read_text()):
        pages, truth = zip(*sample(topic), strict=True)
        language, related = topic.get("language", "en"), "|".join([*topic["all"], topic.get("near", "$^")])
        others = [p for p in load(topic["set"]) if p["language"] == language]
        others = [p for p in others if not any(re.search(related, label) for label in p["labels"])]
        others = random.Random(0).sample(others, min(UNRELATED, len(others)))
        source = write_warc(folder / "in.warc", map(markup, [*pages, *others]))
        kept = run(source, folder, f"topic={topic['topic']}", f"language={language}")[0]
        own = [number for number in kept if number < len(pages)]
        scores[topic["kind"]].append(2 * sum(truth[number] for number in own) / (len(own) + sum(truth)))
        strays.append((len(kept) - len(own), len(others)))
        print(
            f"F1 {scores[topic['kind']][-1]:.2f}, {strays[-1][0]} of {len(others)} unrelated  {topic['topic']}",
            flush=True,
        )
    print(*(f"{kind} {mean(own):.3f}" for kind, own in scores.items()), f"all {mean(chain(*scores.values())):.3f}")
    print(f"unrelated pages kept: {sum(kept for kept, _ in strays) / sum(count for _, count in strays):.2%}")


def speed(folder):
    from verdicts import load, markup

    pages = load("articles") + load("ebola")
    source = write_warc(folder / "in.warc.gz", map(markup, pages * 2))
    count, theirs = 2 * len(pages), timed([sys.executable, "-c", PEER, source], NO_NETWORK)[0]
    print(f"warcio with trafilatura: {count / theirs:.0f} pages/s")
    for topic in ("basketball", "ebola"):  # few of the pages are near the first, and most near the second
        kept, ours, _ = run(source, folder, f"topic={topic}")
        print(f"{topic}: {len(kept) / count:.0%} kept, {count / ours:.0f} pages/s, {theirs / ours:.2f}x")


def languages(folder):
    """`Judge` on German news against English news, in a new process each."""
    from verdicts import load

    seconds = {}
    for name, topic, language in (("masakhanews", "football", "en"), ("gnad", "Fußball", "de")):
        pages = random.Random(0).sample([page for page in load(name) if page["language"] == language], NEWS_PAGES)
        (folder / "texts.json").write_text(json.dumps([f"{page['title']}\n\n{page['text']}" for page in pages]))
        seconds[language] = timed([sys.executable, "-c", JUDGE, topic, language, folder / "texts.json"], NO_NETWORK)[0]
    english, german = seconds.values()
    print(f"{NEWS_PAGES} pages: English {english:.1f} s, German {german:.1f} s: {german / english:.1f}x")


def forum(site, path):
    """Write the questions of the other Stack Exchange sites with 1% from this one, and return those and the total."""
    from many import load

    draw, own, others = random.Random(0), [], []
    for page in load("stackexchange"):
        (own if page["labels"][0].startswith(f"{site}/") else others).append(page)
    own = draw.sample(own, len(others) // 99)
    rows = draw.sample(own + others, len(own) + len(others))
    with path.open("w") as file:
        for number, page in enumerate(rows):
            text = f"{page['title']}\n\n{page['text']}"
            print(json.dumps({"url": f"http://shelf.test/{number}", "text": text}), file=file)
    return {number for number, page in enumerate(rows) if page["labels"][0].startswith(f"{site}/")}, len(rows)


def sparse(folder):
    """Speed and verdicts where 1% of the rows are on topic."""
    source, rows = folder / "in.jsonl", []
    for site, topic in HOBBIES.items():
        wanted, count = forum(site, source)
        kept, seconds, _ = run(source, folder, f"topic={topic}")
        rows.append([count / seconds, len(kept & wanted) / max(len(kept), 1), len(kept & wanted) / len(wanted)])
        print(SPARSE_LINE.format(topic, *rows[-1]), flush=True)
    print(SPARSE_LINE.format("mean", *map(mean, zip(*rows, strict=True))))


def memory(folder):
    """Each record has a word of its own, so that the vocabulary grows as it does in real text."""
    from verdicts import load

    peaks = []
    for count in (100_000, 1_000_000):
        with (folder / "in.jsonl").open("w") as file:
            for number, page in enumerate(islice(cycle(load("reuters")), count)):
                word = "".join(random.Random(number).choices("abcdefghijklmnopqrstuvwxyz", k=9))
                print(
                    json.dumps({"url": f"http://shelf.test/{number}", "text": f"{word} {page['text'][:400]}"}),
                    file=file,
                )
        _, seconds, peak = run(folder / "in.jsonl", folder, "topic=coffee")
        peaks.append(peak)
        print(f"{count:,} records: {peak:.0f} MB, {seconds:.0f} s", flush=True)
    print(f"{peaks[1] / peaks[0]:.2f}x")


def main():
    measures = {measure.__name__: measure for measure in (verdicts, speed, languages, sparse, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=list(measures))
    measure = measures[parser.parse_args().measure]
    import_testbed()
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder))


if __name__ == "__main__":
    main()
