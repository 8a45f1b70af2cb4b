"""Make prefilter.npz from the verdicts of the scorer in models/.

It is fitted on the topics that take strays, or on all English ones if none does.
When it writes to models/, it reports on the topics that are held out.
"""

from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression

from fitting.command import MODELS, parser_for_fit, run
from fitting.labelled_sets import read_sets
from fitting.manifest import record
from fitting.page_index import open_index
from fitting.pools import Pool, PoolPlan, plans_for, pool_of
from focused.base.arrays import Flags, Floats
from focused.base.errors import FocusedError
from focused.filtering.judge import PageScorer, options_for
from focused.links.examples import RELEVANT
from focused.relevance.prefilter import FILE_NAME

LOST = 0.005  # the share of the scorer's kept pages that the threshold gives up


def _kept(pool: Pool, without: str) -> Flags:
    scorer = PageScorer(options_for({"topic": pool.topic, "without": without}), "")
    return np.array(scorer.relevances(pool.documents)) >= RELEVANT


def examples_of(plan: PoolPlan) -> tuple[Floats, Flags]:
    """Return the prefilter's features of a pool's pages, and whether the whole scorer keeps each."""
    pool = pool_of(plan)
    static = PageScorer(options_for({"topic": pool.topic}), "static")
    return static._reader.prefilter_for(static._topic).features(pool.documents), _kept(pool, "prefilter")


def still_kept(plan: PoolPlan) -> Flags:
    """Return for each page that the whole scorer keeps whether it is kept with the prefilter in models/ too."""
    pool = pool_of(plan)
    return _kept(pool, "")[_kept(pool, "prefilter")]


def gather(plans: Sequence[PoolPlan]) -> tuple[Floats, Flags]:
    features, kept = zip(*Parallel(-1)(map(delayed(examples_of), plans)), strict=True)
    return np.concatenate(features), np.concatenate(kept)


def fit(features: Floats, kept: Flags) -> tuple[Floats, float]:
    """Return the weights, the last of which is the bias, and the threshold."""
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-6)
    model = LogisticRegression(C=0.1, max_iter=1000).fit((features - mean) / spread, kept)
    weights = model.coef_[0] / spread
    bias = model.intercept_[0] - weights @ mean
    return np.append(weights, bias), np.quantile(features[kept] @ weights + bias, LOST)


def main() -> None:
    args = parser_for_fit(__doc__, has_share=True).parse_args()
    english = [
        plan for plan in plans_for(read_sets(args.data, args.without), args.share) if plan.topic.language == "en"
    ]
    plans = [plan for plan in english if plan.topic.takes_strays] or english
    held_out = [plan for plan in plans if plan.topic.held_out]
    phrases = {plan.topic.topic for plan in held_out}
    fitted = [plan for plan in plans if plan.topic.topic not in phrases]
    if not fitted:
        raise FocusedError(f"No set in {args.data} has an English topic that is not held out.")
    sets = list(dict.fromkeys(plan.labelled for plan in fitted))
    for labelled in sets:
        open_index(labelled)  # so that the processes do not each build it
    weights, threshold = fit(*gather(fitted))
    args.out.mkdir(parents=True, exist_ok=True)
    np.savez(args.out / FILE_NAME, weights=weights, threshold=threshold)
    record(args.out / FILE_NAME, sets)
    if held_out and args.out.resolve() == MODELS.resolve():
        kept = np.concatenate(Parallel(-1)(map(delayed(still_kept), held_out)))
        print(f"Of {len(kept):,} held-out pages that the whole scorer keeps, {kept.mean():.3f} are still kept.")


if __name__ == "__main__":
    run(main)
