"""Write the test bed as WARC files, with topics.json for `scrapy study` and training.json for `scrapy train`.

python -m benchmarks.prepare_testbed ../shared/testbed OUT --manuals WORK

Both have the topics of the test bed's topics.json and wide.json, but training.json lacks two. With --manuals, it also
has narrow topics from the manuals of scripts/manuals.toml, which WORK keeps. broad.json has those of topics.json alone.
"""

import argparse
import json
from io import BytesIO
from pathlib import Path
from urllib.parse import quote

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from benchmarks.testbed import import_testbed
from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from focused.extraction.urls import normalise
from scripts.manuals import manual_topics, open_manuals

# No shipped weights are fitted on these, so that a crawl for them shows how new topics fare.
LEFT_OUT = ("dinosaurs", "explorers")
NARROW, NARROW_STEP = range(4, 60), 3  # pages on a narrow topic; one in so many of those topics is taken
SEEDS = 5


def write_response(writer, url, status, header, body):
    headers = StatusAndHeaders(str(status), [tuple(header.split(": ", 1))], protocol="HTTP/1.1")
    writer.write_record(writer.create_warc_record(url, "response", BytesIO(body), len(body), http_headers=headers))


def write_manuals(work, out):
    """Write the manuals as a WARC file, and return their narrow topics, with search hits as the seeds."""
    from snapshot import search

    db = open_manuals(work)
    with (out / "manuals.warc").open("wb") as file:
        writer = WARCWriter(file, gzip=False)
        for key, body in db.execute("SELECT key, body FROM pages"):
            write_response(writer, f"https://{quote(key)}", 200, "Content-Type: text/html", body)
    return [
        {
            "topic": topic.phrase,
            "seeds": [f"https://{key}" for key, _, _ in search(db, topic.phrase, SEEDS, "", 0)],
            "relevant": sorted(f"https://{key}" for key in topic.on),
            "unlabelled": sorted(f"https://{key}" for key in topic.either),
        }
        for topic in [topic for topic in manual_topics(db) if len(topic.on) in NARROW][::NARROW_STEP]
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("testbed", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--manuals", type=Path, metavar="WORK")
    args = parser.parse_args()
    import_testbed(args.testbed)
    from judge import link_lists, relevant_pages
    from serve import ReplayProxy, url_of
    from snapshot import page_key

    proxy = ReplayProxy()
    args.out.mkdir(parents=True, exist_ok=True)
    keys = [key for (key,) in proxy.db.execute("SELECT key FROM pages")]
    topics = [topic for name in ("topics", "wide") for topic in json.loads((args.testbed / f"{name}.json").read_text())]

    # The proxy answers to any spelling of a page's URL, and a WARC to one. So record each under the spelling that
    # links use, and redirect the proxy's own to it.
    sites = tuple({topic["site"] for topic in topics})
    spellings = {key: [] for key in keys}
    for key in keys:
        if key.startswith(sites):
            for link in extract(RawResponse(url=url_of(key), body=proxy.page(key))).links:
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
    broad = labelled[: len(json.loads((args.testbed / "topics.json").read_text()))]
    (args.out / "broad.json").write_text(json.dumps(broad, indent=1))
    fitted = [topic for topic in labelled if topic["topic"] not in LEFT_OUT]
    if args.manuals:
        fitted += write_manuals(args.manuals, args.out)
    (args.out / "training.json").write_text(json.dumps(fitted, indent=1))
    print(f"Wrote {len(urls)} pages and {len(labelled)} topics to {args.out}")


if __name__ == "__main__":
    main()
