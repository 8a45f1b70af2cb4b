"""What the trained classifier adds to `adaptive`, on topics left out of its fit.

python -m benchmarks.classifier /tmp/testbed

It is quicker than the study, since all folds share one set of training crawls.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
from scipy.stats import permutation_test

from focused.links.model_names import ALIASES, DEFAULT
from focused.links.strategies import adaptive
from focused.training.fit_links import untrained_model
from focused.training.labelled_topics import read_topics
from focused.training.questions import StudyConfiguration
from focused.training.runner import STEERING, Runner, fit_models, recording_of
from focused.training.study import run_trial

FOLDS, FIRST_PAGES = 4, 20
CASES = [
    ("near", adaptive.SIMILARITY_WEIGHT),
    ("far", adaptive.SIMILARITY_WEIGHT),
    ("near", 0.0),
]  # the start, and the pull to the topic


def gathered(runner):
    first = runner.examples("Crawling untrained", [untrained_model()], thorough=False)
    steering = fit_models([STEERING], [own for (own,) in first])
    examples = runner.examples("Crawling for examples", steering, thorough=True)
    return {topic.topic: own for topic, (own,) in zip(runner.topics, examples, strict=True)}


def finds(index, topic, model):
    """Return for each case the finds with the classifier and without."""
    recording, found = recording_of(index), []
    for start, weight in CASES:
        adaptive.SIMILARITY_WEIGHT = weight
        configurations = (StudyConfiguration("adaptive", without=part) for part in ("", "classifier"))
        found.append([run_trial(recording, topic, start, each, model).finds for each in configurations])
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("testbed", type=Path, help="as benchmarks.prepare_testbed writes it")
    folder = parser.parse_args().testbed
    runner, cache = Runner(read_topics(folder / "training.json"), [folder]), folder / "examples.pickle"
    if not cache.exists():
        cache.write_bytes(pickle.dumps(gathered(runner)))
    examples = list(pickle.loads(cache.read_bytes()).values())
    others = ([own for place, own in enumerate(examples) if place % FOLDS != fold] for fold in range(FOLDS))
    models = runner.each("Fitting", fit_models, [([ALIASES[DEFAULT]], each) for each in others])
    tasks = [(runner.index, topic, models[place % FOLDS][0]) for place, topic in enumerate(runner.topics)]
    results = runner.each("Crawling", finds, tasks)
    for case, (start, weight) in enumerate(CASES):
        for name, pages in (("all pages", slice(None)), (f"first {FIRST_PAGES}", slice(FIRST_PAGES))):
            on, off = np.array([[each[pages].mean() for each in result[case]] for result in results]).T
            p = permutation_test((on - off,), np.mean, permutation_type="samples", random_state=0).pvalue
            print(
                f"{start}, pull {weight:g}, {name}: {on.mean():.3f} with, {off.mean():.3f} without, p {p:.3f};"
                f" better on {(on > off).sum()} topics, worse on {(on < off).sum()}"
            )


if __name__ == "__main__":
    main()
