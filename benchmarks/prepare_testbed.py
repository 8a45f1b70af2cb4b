"""Write the test bed as a WARC file, with topics for `focused study` and `focused train`.

python -m benchmarks.prepare_testbed ../shared/testbed OUT

topics.json has the topics of the test bed's topics.json and wide.json, and broad.json those of the first alone.
"""

import argparse
import json
from pathlib import Path

from benchmarks.labelled_sets import Snapshot
from benchmarks.testbed import import_testbed
from fitting.link_models import write_warc

KEYS = {"topic", "seeds", "far_seeds", "relevant", "unlabelled"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("testbed", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    import_testbed(args.testbed)
    snapshot = Snapshot(args.testbed)
    args.out.mkdir(parents=True, exist_ok=True)
    write_warc(snapshot.pages(), args.out / "testbed.warc.gz")
    topics = [topic for topic in snapshot.topics() if topic.seeds]
    files = {
        "topics.json": topics,
        "broad.json": [topic for topic in topics if topic.kind == "broad crawl"],
    }
    for name, chosen in files.items():
        (args.out / name).write_text(json.dumps([topic.model_dump(include=KEYS) for topic in chosen], indent=1))
    print(f"Wrote {len(snapshot.urls)} pages and {len(topics)} topics to {args.out}")


if __name__ == "__main__":
    main()
