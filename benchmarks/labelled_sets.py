"""Write the test bed's data as the labelled sets that the commands in fitting/ read.

python -m benchmarks.labelled_sets DATA
"""

import argparse
import json
from pathlib import Path

from benchmarks.listed_topics import MANY, category_topics, verdict_topics
from benchmarks.testbed import TESTBED, import_testbed
from fitting.labelled_sets import FOLDS, Page, Topic, write_pages, write_topics
from fitting.manuals import decoded
from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from focused.extraction.urls import normalise

# No shipped weights are fitted on these, so that a crawl for them shows how new topics fare.
LEFT_OUT = ("dinosaurs", "explorers")
CRAWL_KINDS = {"topics": "broad crawl", "wide": "hard crawl", "narrow": "narrow crawl"}  # by the test bed's file
VERDICT_SETS = ("reuters", "encyclopedia", "reviews", "ebola", "gnad", "masakhanews", "sib200")
MAIN_TEXT_SETS = {"wcxb": "pagetypes", "article-benchmark": "articles"}  # with the test bed's names
IN_ORDER_OF_FOLDS = (*MANY, *VERDICT_SETS)


class Snapshot:
    """The pages that the test bed serves, and its topics for crawls."""

    def __init__(self, testbed):
        from serve import ReplayProxy, url_of

        self._proxy = ReplayProxy()
        self._topics = {name: json.loads((testbed / f"{name}.json").read_text()) for name in CRAWL_KINDS}
        self._spellings = self._linked_spellings()
        self.urls = {key: min(urls, key=len, default=normalise(url_of(key))) for key, urls in self._spellings.items()}

    def _linked_spellings(self):
        """Return the URLs by which links name each page. The proxy answers to any spelling, and a WARC file to one."""
        from serve import url_of
        from snapshot import page_key

        sites = tuple({topic["site"] for name in ("topics", "wide") for topic in self._topics[name]})
        spellings = {key: [] for (key,) in self._proxy.db.execute("SELECT key FROM pages")}
        for key in spellings:
            if key.startswith(sites):
                for link in extract(RawResponse(url=url_of(key), body=self._proxy.page(key))).links:
                    known = spellings.get(page_key(link.url))
                    if known is not None and link.url not in known:
                        known.append(link.url)
        return spellings

    def pages(self):
        for key, url in self.urls.items():
            aliases = sorted(set(self._spellings[key]) - {url})
            yield Page(url=url, aliases=aliases, html=decoded(self._proxy.page(key)))

    def topics(self):
        for name, kind in CRAWL_KINDS.items():
            for number, topic in enumerate(self._topics[name]):
                labels = self._broad_labels(topic) if "seeds" in topic else self._narrow_labels(topic)
                is_held_out = name == "narrow" or topic["topic"] in LEFT_OUT
                yield Topic(topic=topic["topic"], kind=kind, fold=number % FOLDS, held_out=is_held_out, **labels)

    def _broad_labels(self, topic):
        from judge import link_lists, relevant_pages
        from snapshot import page_key

        lists = link_lists({key for key in self.urls if key.startswith(topic["site"])})
        return {
            "seeds": [self.urls[page_key(url)] for url in topic["seeds"]],
            "far_seeds": [self.urls[page_key(topic["far_seed"])]],
            "relevant": sorted(self.urls[key] for key in relevant_pages(self._proxy, topic) & self.urls.keys()),
            "unlabelled": sorted(self.urls[key] for key in lists),
            "crawled_under": f"https://{topic['site']}",
        }

    def _narrow_labels(self, topic):
        from corpus import english, labels

        sides = zip(("relevant", "unlabelled"), labels(self._proxy, topic), strict=True)
        return {side: [url for key, url in self.urls.items() if english(key) in keys] for side, keys in sides}


def main_text_pages(name):
    from verdicts import load

    return [
        Page(
            id=str(n), url=page["url"] or "", html=page["html"], main_text=page["main_text"], type=page.get("type", "")
        )
        for n, page in enumerate(load(name))
    ]


def write_set(name, folder):
    import many
    import verdicts

    if name == "snapshot":
        snapshot = Snapshot(TESTBED)
        write_pages(folder, snapshot.pages())
        write_topics(folder, snapshot.topics())
    elif name in MAIN_TEXT_SETS:
        write_pages(folder, main_text_pages(MAIN_TEXT_SETS[name]))
    elif name in MANY:
        numbered = enumerate(many.load(name))
        write_pages(
            folder, (Page(id=str(n), title=p["title"], text=p["text"], categories=p["labels"]) for n, p in numbered)
        )
        write_topics(folder, category_topics(name, IN_ORDER_OF_FOLDS.index(name) % FOLDS))
    else:
        numbered = enumerate(verdicts.load(name))
        write_pages(folder, (Page(id=str(n), html=verdicts.markup(page).decode()) for n, page in numbered))
        write_topics(folder, verdict_topics(name, IN_ORDER_OF_FOLDS.index(name) % FOLDS))


def main():
    names = [*MANY, *VERDICT_SETS, *MAIN_TEXT_SETS, "snapshot"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="SET")
    args = parser.parse_args()
    import_testbed()
    for name in args.only:
        write_set(name, args.data / name)
        print(f"Wrote {args.data / name}", flush=True)


if __name__ == "__main__":
    main()
