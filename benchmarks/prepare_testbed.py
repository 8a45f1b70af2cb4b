"""Write the test bed as WARC files, with topics.json for `scrapy study` and training.json for `scrapy train`.

python -m benchmarks.prepare_testbed ../shared/testbed OUT

training.json adds the topics of verdicts.json, and some topics again in other words.
"""

import argparse
import json
import random
from io import BytesIO
from pathlib import Path

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from benchmarks.testbed import import_testbed
from focused.extraction.document import Reply
from focused.extraction.reading import read
from focused.extraction.urls import normalise

# Model-written. People seldom name a subject as its pages do.
OTHER_WORDS = {
    "networking": "how computers send packets to each other",
    "file systems": "how data is laid out on disks",
    "cryptography and security": "keeping data secret and proving identity",
    "xml": "parsing markup documents",
    "railways": "trains and rail travel",
    "health and medicine": "diseases and their treatment",
    "computing": "computer technology",
    "religion": "world faiths",
    "unemployment": "jobless figures",
    "spaceflight": "space missions",
}


def write_response(writer, url, status, header, body):
    headers = StatusAndHeaders(str(status), [tuple(header.split(": ", 1))], protocol="HTTP/1.1")
    writer.write_record(writer.create_warc_record(url, "response", BytesIO(body), len(body), http_headers=headers))


def write_shelves(topics, path):
    """Record the pages that verdicts.py serves for each topic, and return them as topics that are all seeds."""
    from verdicts import markup, sample

    shelves = []
    with path.open("wb") as file:
        writer = WARCWriter(file)
        for number, topic in enumerate(topics):
            pages = {f"http://shelf.test/{1000 * number + n}": pair for n, pair in enumerate(sample(topic))}
            for url, (page, _) in pages.items():
                write_response(writer, url, 200, "Content-Type: text/html; charset=utf-8", markup(page))
            relevant = [url for url, (_, is_relevant) in pages.items() if is_relevant]
            shelf = {"topic": topic["topic"], "language": topic.get("language", "en"), "relevant": relevant}
            shelves.append(shelf | {"seeds": list(pages), "budget": len(pages)})
    return shelves


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("testbed", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    import_testbed(args.testbed)
    from judge import link_lists, relevant_pages
    from serve import ReplayProxy, url_of
    from snapshot import page_key

    proxy = ReplayProxy()
    args.out.mkdir(parents=True, exist_ok=True)
    keys = [key for (key,) in proxy.db.execute("SELECT key FROM pages")]
    topics = json.loads((args.testbed / "topics.json").read_text())

    # The proxy answers to any spelling of a page's URL, and a WARC to one. So record each under the spelling that
    # links use, and redirect the proxy's own to it.
    sites = tuple({topic["site"] for topic in topics})
    spellings = {key: [] for key in keys}
    for key in keys:
        if key.startswith(sites):
            for link in read(Reply(url=url_of(key), body=proxy.page(key))).links:
                known = spellings.get(page_key(link.url))
                if known is not None and link.url not in known:
                    known.append(link.url)
    urls = {key: min(known, key=len, default=normalise(url_of(key))) for key, known in spellings.items()}
    with (args.out / "testbed.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        for key, url in urls.items():
            write_response(writer, url, 200, "Content-Type: text/html", proxy.page(key))
            for other in sorted(set(spellings[key]) - {url}):
                write_response(writer, other, 301, f"Location: {url}", b"")

    labelled = []
    for topic in topics:
        relevant = relevant_pages(proxy, topic) & urls.keys()
        lists = link_lists({key for key in keys if key.startswith(topic["site"])})
        labelled.append(
            {
                "topic": topic["topic"],
                "seeds": [urls[page_key(url)] for url in topic["seeds"]],
                "far_seeds": [urls[page_key(topic["far_seed"])]],
                "relevant": sorted(urls[key] for key in relevant),
                "unlabelled": sorted(urls[key] for key in lists),
            }
        )
    (args.out / "topics.json").write_text(json.dumps(labelled, indent=1))

    narrow = json.loads((args.testbed / "verdicts.json").read_text())
    for topic in narrow:
        if topic["set"] == "encyclopedia" and topic["kind"] != "negated":
            relevant = sorted(urls[key] for key in relevant_pages(proxy, {"subjects": topic["all"][0]}) & urls.keys())
            seeds = random.Random(0).sample(relevant, 3)
            labelled.append({"topic": topic["topic"], "seeds": seeds, "relevant": relevant})
    labelled += write_shelves(narrow, args.out / "shelves.warc.gz")
    reworded = {OTHER_WORDS[topic["topic"]]: topic for topic in labelled if topic["topic"] in OTHER_WORDS}
    labelled += [topic | {"topic": words} for words, topic in reworded.items()]
    (args.out / "training.json").write_text(json.dumps(labelled, indent=1))
    print(f"Wrote {len(urls)} pages and {len(labelled)} topics to {args.out}")


if __name__ == "__main__":
    main()
