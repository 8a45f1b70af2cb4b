"""Errors on unmarked pages, before and after ten marks taken from the labels, for each way of choosing the marks.

python -m benchmarks.feedback FOLDER

FOLDER is what benchmarks.prepare_testbed wrote. Each topic's crawl is replayed. The sums are over the topics with the
lowest F1, and over all.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from focused.links.model_files import load_model
from focused.output.snapshot import Snapshot
from focused.output.summary import Summary
from focused.store.formats import MetadataKey
from focused.training.labelled_topics import read_topics
from focused.training.replay import Replay, index_warcs
from focused.training.runner import recording_of

MARKS, WORST_TOPICS, DRAWS = 10, 8, 5


def errors(scores, truth, marked=()):
    return [url for url, score in scores.items() if (score >= 0.5) != (url in truth) and url not in marked]


def f1(scores, truth):
    found = sum(score >= 0.5 and url in truth for url, score in scores.items())
    return 2 * found / max(2 * found + len(errors(scores, truth)), 1)


def choices(scores, truth, offered):
    """Return for each way of choosing some lists of URLs, whose results are averaged."""

    def drawn(urls):
        return [random.Random(seed).sample(urls, len(urls)) for seed in range(DRAWS if len(urls) > MARKS else 1)]

    return {
        "what Review offers": [[url for url in offered if url in scores]],
        "nearest 0.5": [sorted(scores, key=lambda url: abs(scores[url] - 0.5))],
        "at random": drawn(list(scores)),
        "errors": drawn(errors(scores, truth)),
        "wrongly kept pages": drawn([url for url in errors(scores, truth) if url not in truth]),
    }


def trial(index, topic):
    """Return the crawl's F1, and for each way of choosing the marks the errors on unmarked pages before and after."""
    replay, truth = Replay(recording_of(index), topic, "near", load_model("nb")), topic.relevant
    list(replay)
    replay.crawl.learner.review()
    replay.store.record.set_metadata(MetadataKey.JOB, {"topic": topic.topic})  # which a summary reads

    def scores():
        return {p.url: p.relevance for p in replay.store.record.pages(whole=False) if p.url not in topic.unlabelled}

    def outcome(marked):
        replay.crawl.learner.mark(dict.fromkeys(replay.crawl.labels.marks) | {url: url in truth for url in marked})
        return [len(errors(each, truth, marked)) for each in (before, scores())]

    before, offered = scores(), [page.url for page in Summary(Snapshot.of(replay.store)).review]
    ways = choices(before, truth, offered).items()
    return f1(before, truth), {name: np.mean([outcome(urls[:MARKS]) for urls in lists], axis=0) for name, lists in ways}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default one for each core")
    args = parser.parse_args()
    index, topics = index_warcs([args.folder]), read_topics(args.folder / "topics.json")
    trials = Parallel(args.jobs)(delayed(trial)(index, topic) for topic in topics)
    rows = sorted(zip(topics, trials, strict=True), key=lambda row: row[1][0])
    for topic, (score, outcomes) in rows:
        print(f"{topic.topic[:40]:40} F1 {score:.2f}", *(f"{a:4.0f} ->{b:3.0f}" for a, b in outcomes.values()))
    for part in (rows[:WORST_TOPICS], rows):
        print(f"On {len(part)} topics:")
        for name in trials[0][1]:
            before, after = sum(outcomes[name] for _, (_, outcomes) in part)
            print(f"  Marking {name}: {before:.0f} errors become {after:.0f}, {1 - after / before:.0%} fewer")


if __name__ == "__main__":
    main()
