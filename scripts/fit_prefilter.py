"""Make models/prefilter.npz from the whole scorer's verdicts, and report on many.py's topics, which are left out.

python -m scripts.fit_prefilter WORK models/prefilter.npz

The first run takes about ten minutes of processor time. WORK keeps the verdicts: empty it when the scorer changes.
"""

import argparse
import random
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.testbed import import_testbed
from focused.extraction.strings import document_of
from focused.filtering.judge import PageScorer, options_for
from focused.links.examples import RELEVANT
from scripts.scorer_features import kept_in

STRAYS = 40  # pages of other sets, for each topic
LOST = 0.005  # the share of the scorer's kept pages that the threshold gives up


def pools():
    """Return the topics to fit on and those of many.py, each with its texts."""
    import many

    sets = {name: many.load(name) for name in many.TOPICS}
    held_out = [pool for name, count in many.TOPICS.items() for pool in many.pools(name, sets[name], count)]
    more = [pool for name, count in many.TOPICS.items() for pool in many.pools(name, sets[name], 2 * count + 5)]
    fitted = [pool for pool in more if pool["topic"] not in {other["topic"] for other in held_out}]
    return [
        [(pool["topic"], texts_of(number, group)) for number, pool in enumerate(group)] for group in (fitted, held_out)
    ]


def texts_of(number, group):
    others = [page for other in group if other["set"] != group[number]["set"] for page in other["pages"]]
    pages = group[number]["pages"] + random.Random(number).sample(others, STRAYS)
    return [f"{page['title']}\n\n{page['text']}".strip() for page in pages]


def verdicts(pool, without="prefilter"):
    scorer = PageScorer(options_for({"topic": pool[0], "without": without}), "")
    return np.array(scorer.relevances(list(map(document_of, pool[1])))) >= RELEVANT


def features(pool):
    scorer = PageScorer(options_for({"topic": pool[0]}), "static")
    return scorer._reader.prefilter_for(scorer._topic).features(list(map(document_of, pool[1])))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    import_testbed()
    fitted, held_out = pools()
    with ProcessPoolExecutor() as workers:
        kept, wanted = (
            np.concatenate(kept_in(args.work / name, lambda group=group: list(workers.map(verdicts, group))))
            for name, group in (("fitted", fitted), ("held-out", held_out))
        )
        inputs = np.concatenate(list(workers.map(features, fitted)))
        mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
        model = LogisticRegression(C=0.1, max_iter=1000).fit((inputs - mean) / spread, kept)
        weights = model.coef_[0] / spread
        weights = np.append(weights, model.intercept_[0] - weights @ mean)
        threshold = np.quantile(inputs[kept] @ weights[:-1] + weights[-1], LOST)
        np.savez(args.out, weights=weights, threshold=threshold)
        found = np.concatenate(list(workers.map(verdicts, held_out, [""] * len(held_out))))
    print(f"Of {wanted.sum():,} pages that the whole scorer keeps, {found[wanted].mean():.3f} are still kept.")


if __name__ == "__main__":
    main()
