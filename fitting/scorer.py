"""Make scorer.npz, or report the F1 on each kind of topic under weights that were fitted without it."""

import random
from collections import defaultdict
from dataclasses import replace

import numpy as np

from fitting.command import parser_for_fit, run
from fitting.labelled_sets import FOLDS, read_sets
from fitting.manifest import SEED, record
from fitting.networks import fit_network, mean_of
from fitting.pools import plans_for
from fitting.scorer_features import BACKGROUND_PAGES, background_of, load_pools
from focused.base.arrays import sigmoid
from focused.base.errors import FocusedError
from focused.relevance import features as named
from focused.relevance.context import CONTEXT_FEATURES, Context
from focused.relevance.features import CLEARLY_OFF_TOPIC, EXCLUSION_FEATURES, PAGE_FEATURES, Sample
from focused.relevance.scorer import Scorer
from focused.relevance.weights import Network, Recipe, Weights
from focused.relevance.weights_file import FILE_NAME, save_weights, shipped_weights

FEATURES = {
    Recipe.KEYWORDS: named.WORD_FEATURES,
    Recipe.STATIC: (*named.WORD_FEATURES, *named.VECTOR_FEATURES),
    Recipe.SENTENCE: (*named.WORD_FEATURES, *named.VECTOR_FEATURES, *named.ENCODER_FEATURES),
    # It is fitted on the English encoder's pools too, and `has_vectors` tells those from its own.
    # Its own encoder finds any two short titles alike.
    Recipe.MULTILINGUAL: (
        *named.WORD_FEATURES,
        *(name for name in named.ENCODER_FEATURES if name != "encoded_title"),
        "has_vectors",
    ),
}
# These draw the line for a topic, a crawl or a kind of page. Every other feature can only speak for a page.
UNBOUND = {
    *("topic_words", "is_plural", "has_name", "has_qualifiers", "has_terms", "has_title", "has_chapter", "length"),
    *("vector_spread", "vector_generality", "encoded_spread", "encoded_generality", "has_vectors", "is_encoded"),
    *("maturity", "top_log_odds", "best_log_odds", "mean_log_odds", "log_odds_spread", "best_likeness"),
    *("own_log_odds", "like_neighbours"),
}
# The rest were set by the report's figures.
NETWORKS, UNITS = 4, 6  # so many networks are averaged, each with so many hidden units
ALONE = {"penalty": 0.02, "hidden_penalty": 0.001}
IN_CONTEXT = {"penalty": 0.022, "hidden_penalty": 0.003}
EXCLUDING = {"penalty": 0.002, "hidden_penalty": 0.0}
# A relevant page counts for this many others, which puts the best F1 at a probability of one half.
RELEVANT_WEIGHT, RELEVANT_WEIGHT_IN_CONTEXT = 2.8, 2.5
STRAY_WEIGHT = 4.0  # unrelated pages are far more common on the web than in a pool
# An error costs more F1 where few pages are relevant. So a page's weight is divided by their number, plus this.
USUAL_RELEVANT, USUAL_RELEVANT_IN_CONTEXT = 80, 6
OTHER_ENCODER_WEIGHT = 0.15  # of the English encoder's pools, in the multilingual recipe
# By a topic's kind. The others count 2.
POOL_WEIGHTS = {
    "category": 5,
    "broad crawl": 3,
    "hard crawl": 3,
    "manual": 1.5,
    "absent": 1,
    "narrow articles": 1,
    "exclusion": 0,
}
POOL_WEIGHTS_IN_CONTEXT = {
    "category": 1.1,
    "articles": 1.5,
    "manual": 3,
    "absent": 5,
    "narrow articles": 3,
    "hard crawl": 16,
    "broad crawl": 12,
    "exclusion": 0,
}
# A pool is also seen as it is when a crawl has just begun, and thinned to a share of relevant pages, at these weights.
FIRST_PAGES, FIRST_WEIGHT = (8, 15, 22, 30), 0.25
FIRST_VIEWS = 2  # of a pool that a crawl has made
FEWEST_PAGES = (1, 2, 4)  # such a pool also gets one view of this size
SHARES, THINNED_WEIGHT, MOSTLY_RELEVANT_WEIGHT = (0.0, 0.08, 0.85, 0.999), 0.05, 0.8

_FLAGS = [PAGE_FEATURES.index(name) for name in ("has_vectors", "is_encoded")]
_ENCODER_COLUMNS = list(map(PAGE_FEATURES.index, named.ENCODER_FEATURES))


def as_read(pool, recipe, weights):
    """Return the pool as a crawl with this recipe reads it. One with word vectors spares the encoder some pages."""
    if recipe == Recipe.MULTILINGUAL:
        return pool

    def page_of(page):
        values, is_encoded = page.values.copy(), recipe == Recipe.SENTENCE and len(page.encoding) > 0
        if is_encoded and weights.alone[Recipe.STATIC].log_odds(values) <= CLEARLY_OFF_TOPIC:
            is_encoded = False
        values[_FLAGS] = recipe != Recipe.KEYWORDS, is_encoded
        if not is_encoded:
            values[_ENCODER_COLUMNS] = 0
        vector = np.zeros_like(page.vector) if recipe == Recipe.KEYWORDS else page.vector
        return replace(page, values=values, vector=vector, encoding=page.encoding if is_encoded else page.encoding[:0])

    return replace(pool, pages=list(map(page_of, pool.pages)))


def part_of(pool, places, weight=1.0):
    pages, labels = ([column[place] for place in places] for column in (pool.pages, pool.labels))
    return replace(pool, pages=pages, labels=labels, strays=0, weight=pool.weight * weight)


def views_of(pool):
    """Yield the pool without its strays, its first pages, and a thinned pool, since crawls come in all those forms."""
    size, draw = len(pool.pages) - pool.strays, random.Random(pool.topic)
    yield part_of(pool, range(size))
    for count in draw.sample(FIRST_PAGES, 1 if pool.senses is None else FIRST_VIEWS):
        yield part_of(pool, range(min(count, size)), FIRST_WEIGHT)
    good, bad = ([place for place in range(size) if pool.labels[place] is side] for side in (True, False))
    share = draw.choice(SHARES)
    most_good = round(len(bad) * share / (1 - share))
    most_bad = round(len(good) * (1 - share) / share) if share else len(bad)
    chosen = draw.sample(good, len(good))[:most_good] + draw.sample(bad, len(bad))[:most_bad]
    if len(chosen) >= 6:
        yield part_of(pool, sorted(chosen), THINNED_WEIGHT if share < 0.5 else MOSTLY_RELEVANT_WEIGHT)
    if pool.senses is not None:
        yield part_of(pool, range(min(draw.choice(FEWEST_PAGES), size)), FIRST_WEIGHT)


def page_weights(pool, by_kind, relevant_weight, usual_relevant):
    """Return each page's weight in a fit. A page that an exclusion may apply to says nothing of the subject."""
    weights = np.array([{True: relevant_weight, False: 1.0, None: 0.0}[label] for label in pool.labels])
    weights[len(weights) - pool.strays :] = STRAY_WEIGHT
    weights[[len(page.exclusion) > 0 for page in pool.pages]] = 0
    return weights * pool.weight * by_kind.get(pool.kind, 2) / (pool.labels.count(True) + usual_relevant)


def fit_ensemble(names, features, pools, weights, offset=None, **penalties):
    labels = np.array([bool(label) for pool in pools for label in pool.labels])
    weights = np.concatenate(weights)
    rows = np.flatnonzero(weights)
    given = {"unbound": UNBOUND, "units": UNITS, "offset": 0.0 if offset is None else offset[rows], **penalties}
    data = features[rows], labels[rows], weights[rows]
    return mean_of([fit_network(names, *data, seed=SEED + number, **given) for number in range(NETWORKS)])


def fit_alone(pools, recipe) -> Network:
    names = FEATURES[recipe]
    features = np.array([page.values for pool in pools for page in pool.pages])[:, [*map(PAGE_FEATURES.index, names)]]
    weights = [page_weights(pool, POOL_WEIGHTS, RELEVANT_WEIGHT, USUAL_RELEVANT) for pool in pools]
    return fit_ensemble(names, features, pools, weights, **ALONE).over(names, PAGE_FEATURES)


def fit_context(pools, recipe, weights) -> Network:
    views = [view for pool in pools for view in views_of(as_read(pool, recipe, weights))]
    if recipe == Recipe.MULTILINGUAL:  # so that the English encoder's pools get its weights
        weights = replace(weights, alone=dict.fromkeys(Recipe, weights.alone[recipe]))
    scorer, rows = Scorer(weights, recipe, {}), []
    for view in views:
        context = Context(by_encoding=recipe in (Recipe.SENTENCE, Recipe.MULTILINGUAL))
        own = scorer.own_log_odds(view.pages)
        for page, log_odds in zip(view.pages, own.tolist(), strict=True):
            context.add(page, log_odds)
        rows.append(context.features(view.pages, own))
    features = np.concatenate(rows)
    given = POOL_WEIGHTS_IN_CONTEXT, RELEVANT_WEIGHT_IN_CONTEXT, USUAL_RELEVANT_IN_CONTEXT
    own = features[:, CONTEXT_FEATURES.index("own_log_odds")]
    return fit_ensemble(CONTEXT_FEATURES, features, views, [page_weights(v, *given) for v in views], own, **IN_CONTEXT)


def fit_exclusion(pools, alone: Network) -> Network:
    """Return the network for the log-odds that an exclusion applies. It is fitted to the opposite, and turned round."""
    rows = [(page, label) for pool in pools for page, label in zip(pool.pages, pool.labels, strict=True)]
    rows = [(page, label) for page, label in rows if len(page.exclusion) and label is not None]
    if not rows:
        raise FocusedError("No page mentions what a topic excludes. Add a topic such as `birds but not owls`.")
    pages, labels = zip(*rows, strict=True)
    features, labels = np.array([page.exclusion for page in pages]), np.array(labels)
    on_subject = sigmoid(alone.log_odds(np.array([page.values for page in pages])))
    weights = np.ones(len(labels))
    allows = fit_network(
        EXCLUSION_FEATURES, -features, labels, weights, unbound=(), units=0, allowed=on_subject, **EXCLUDING
    )
    return allows._replace(bias=-allows.bias)


def fit(english, multilingual, backgrounds, recipes) -> Weights:
    """Return the weights that these recipes need."""
    english = [pool for pool in english if pool.is_fitted]
    borrowed = [replace(pool, weight=OTHER_ENCODER_WEIGHT) for pool in english]
    pools = dict.fromkeys(Recipe, english) | {Recipe.MULTILINGUAL: [*multilingual, *borrowed]}
    alone = {recipe: fit_alone(pools[recipe], recipe) for recipe in Recipe if recipe in (*recipes, Recipe.STATIC)}
    exclusion = fit_exclusion(english, alone.get(Recipe.SENTENCE, alone[Recipe.STATIC]))
    weights = Weights(alone=alone, context={}, exclusion=exclusion, backgrounds=backgrounds)
    return replace(weights, context={recipe: fit_context(pools[recipe], recipe, weights) for recipe in recipes})


def figures_of(pool, weights, recipe):
    """Return the F1 alone and in context, and the share of strays kept. With no relevant page, the counts kept."""
    samples = [Sample("", page) for page in as_read(pool, recipe, weights).pages]
    size, scorer = len(samples) - pool.strays, Scorer(weights, recipe, {})
    for sample in samples[:size]:
        scorer.partial_fit(sample)
    alone = Scorer(weights, recipe, {}, is_alone=True).probabilities(samples) >= 0.5
    is_labelled = np.array([label is not None for label in pool.labels[:size]])
    relevant = np.array(pool.labels[:size], bool)
    figures = []
    for kept in (alone[:size], scorer.probabilities(samples[:size]) >= 0.5):
        count = np.sum(kept & is_labelled)
        figures.append(2 * np.sum(kept & relevant) / (count + relevant.sum()) if relevant.any() else count)
    return *figures, alone[size:].mean() if pool.strays else 0


def report(english, multilingual, backgrounds, recipe):
    rows = defaultdict(list)
    for fold in range(FOLDS):
        weights = fit(*(without_fold(pools, fold) for pools in (english, multilingual)), backgrounds, [recipe])
        for pool in multilingual if recipe == Recipe.MULTILINGUAL else english:
            if pool.fold == fold:
                kind = pool.kind if True in pool.labels else f"{pool.kind}, pages kept of none"
                rows[kind].append(figures_of(pool, weights, recipe))
    for kind, found in sorted(rows.items()):
        alone, in_context, strays = np.mean(found, axis=0)
        print(f"{kind:40} {len(found):3} topics  alone {alone:.3f}  in context {in_context:.3f}  strays {strays:.3f}")


def without_fold(pools, fold):
    return [pool for pool in pools if pool.fold != fold]


def main():
    parser = parser_for_fit(__doc__, has_share=True)
    parser.add_argument("--report", type=Recipe, choices=list(Recipe), help="print this recipe's F1, and write nothing")
    parser.add_argument("--leave-out", type=int, choices=range(FOLDS), metavar="FOLD", help="to measure on its topics")
    args = parser.parse_args()
    plans = plans_for(read_sets(args.data, args.without), args.share)
    fitted = [plan for plan in plans if not plan.topic.held_out]
    if not any(plan.topic.relevant and plan.topic.language == "en" for plan in fitted):
        raise FocusedError(f"No set in {args.data} has an English topic with relevant pages that is not held out.")
    measured = {recipe: background_of(fitted, recipe) for recipe in BACKGROUND_PAGES}
    backgrounds = {recipe: found or shipped_weights().backgrounds[recipe] for recipe, found in measured.items()}
    english, multilingual = load_pools(plans if args.report else fitted, backgrounds)
    if args.report:
        report(english, multilingual, backgrounds, args.report)
        return
    weights = fit(*(without_fold(pools, args.leave_out) for pools in (english, multilingual)), backgrounds, Recipe)
    args.out.mkdir(parents=True, exist_ok=True)
    save_weights(weights, args.out / FILE_NAME)
    note = ""
    if kept := [recipe for recipe, found in measured.items() if found is None]:
        note = f"The sets have too few pages at large, so these backgrounds were kept: {', '.join(kept)}."
    record(args.out / FILE_NAME, dict.fromkeys(plan.labelled for plan in fitted), note=note)


if __name__ == "__main__":
    run(main)
