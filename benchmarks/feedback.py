"""Errors on unmarked pages, before and after ten marks taken from the labels, on the topics with the lowest F1.

python -m benchmarks.feedback FOLDER

FOLDER is what benchmarks.prepare_testbed wrote. Each topic's crawl is replayed.
"""

import argparse
import random
from pathlib import Path

from joblib import Parallel, delayed

from focused.links.model_files import load_model
from focused.training.labelled_topics import read_topics
from focused.training.replay import Replay, index_warcs
from focused.training.runner import recording_of

MARKS, TOPICS = 10, 8
CHOICES = {
    "nearest 0.5": lambda scores, truth: sorted(scores, key=lambda url: abs(scores[url] - 0.5)),
    "at random": lambda scores, truth: random.Random(0).sample(list(scores), len(scores)),
    "errors": lambda scores, truth: random.Random(0).sample(found := errors(scores, truth), len(found)),
}


def errors(scores, truth, marked=()):
    return [url for url, score in scores.items() if (score >= 0.5) != (url in truth) and url not in marked]


def scores_of(index, topic, marked=()):
    replay = Replay(recording_of(index), topic, "near", load_model("nb"))
    list(replay)
    replay.crawl.mark({url: url in topic.relevant for url in marked})
    replay.crawl.learner.review()
    return {p.url: p.relevance for p in replay.store.record.pages(whole=False) if p.url not in topic.unlabelled}


def f1(scores, truth):
    found = sum(score >= 0.5 and url in truth for url, score in scores.items())
    return 2 * found / (2 * found + len(errors(scores, truth)))


def trial(index, topic, before):
    """Return the errors on unmarked pages before and after, for each way of choosing the marks."""
    choices = [choose(before, topic.relevant)[:MARKS] for choose in CHOICES.values()]
    return [
        [len(errors(scores, topic.relevant, marked)) for scores in (before, scores_of(index, topic, marked))]
        for marked in choices
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    index, topics = index_warcs([folder]), read_topics(folder / "topics.json")
    judged = zip(topics, Parallel(-1)(delayed(scores_of)(index, topic) for topic in topics), strict=True)
    worst = sorted(judged, key=lambda pair: f1(pair[1], pair[0].relevant))[:TOPICS]
    rows = Parallel(-1)(delayed(trial)(index, *pair) for pair in worst)
    for (topic, scores), row in zip(worst, rows, strict=True):
        print(f"{topic.topic[:40]:40} F1 {f1(scores, topic.relevant):.2f}", *(f"{a:4} ->{b:3}" for a, b in row))
    for name, column in zip(CHOICES, zip(*rows, strict=True), strict=True):
        before, after = map(sum, zip(*column, strict=True))
        print(f"Marking {name}: {before} errors become {after}, {1 - after / before:.0%} fewer")


if __name__ == "__main__":
    main()
