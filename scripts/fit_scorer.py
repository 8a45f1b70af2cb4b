"""Make models/scorer.npz, and report the F1 on each group of pools under weights that were fitted without it.

python -m benchmarks.prepare_testbed ../shared/testbed WORK
python -m scripts.fit_scorer WORK models/scorer.npz

The first run takes about half an hour of processor time, mostly to encode pages. WORK keeps the vectors and the
features: delete WORK/features when the features change.
"""

import argparse
import pickle
import random
import sqlite3
from collections import defaultdict
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from focused.base.arrays import sigmoid
from focused.links.attributes import FeatureExtractor, LinkFeatureExtractor
from focused.relevance import context
from focused.relevance import features as named
from focused.relevance.context import CONTEXT
from focused.relevance.features import CLEARLY_OFF_TOPIC, Sample, opening_of
from focused.relevance.scorer import Scorer, shift_of
from focused.relevance.weights import Background, Recipe, Weights
from focused.text.encoders import DIMENSIONS, ENGLISH, MULTILINGUAL, load_embeddings
from focused.topic.builder import TopicBuilder
from scripts.scorer_pools import MANY, many_pools, sources

FEATURES = {
    Recipe.KEYWORDS: named.WORD_FEATURES,
    Recipe.STATIC: (*named.WORD_FEATURES, *named.VECTOR_FEATURES),
    Recipe.SENTENCE: (*named.WORD_FEATURES, *named.VECTOR_FEATURES, *named.ENCODER_FEATURES),
    Recipe.MULTILINGUAL: (*named.WORD_FEATURES, *named.ENCODER_FEATURES),
}
# These set the bar, or are weighed against one another. Every other feature can only speak for a page.
SET_THE_BAR = {
    *("has_qualifiers", "has_terms", "has_title", "topic_words", "length", "vector_spread", "vector_generality"),
    *("encoded_spread", "encoded_generality", "own_log_odds", *context.NEIGHBOUR_FEATURES),
}
# Where labels follow from URLs, as in manuals, an unbounded fit goes by the URL and not by the text.
MOST_WEIGHT = {"url_keywords": 1.5, "widened_url": 1.0, "folder": 0.8}
# A relevant page counts for this many others, which puts the best F1 at a probability of one half.
RELEVANT_WEIGHT, RELEVANT_WEIGHT_IN_CONTEXT = 2.6, 1.9
MULTILINGUAL_WEIGHT = 1.8  # in place of the first, with which that recipe keeps 4% of unrelated pages
POOL_WEIGHTS = {"adaptive crawls": 3.0, "bfs crawls": 1.5, "many": 2.0}  # by kind; the others count 2
STRAY_WEIGHT = 3.0  # unrelated pages are far more common on the web than in a pool
POOL_WEIGHTS_IN_CONTEXT = {"adaptive crawls": 6.0, "bfs crawls": 3.0, "many": 0.3, "articles": 1.0}
PENALTY = 0.02  # of the mean loss, on standardised features
QUALIFIER_PENALTY = 0.001  # few topics have a qualifier, so the usual one would outweigh them
NOISE = 0.01  # the share of labels that are taken to be wrong
# Each pool is also seen thinned to these shares of relevant pages, at this weight.
SHARES, THINNED = (0.0, 0.08, 0.85, 0.999), 0.1
FIRST_PAGES = (5, 12, 25)  # and as it is when a crawl has just begun
USUAL_EXCLUSION = np.array([1.0, 0.5, 2.0, 2.0, 1.0, -0.5])  # what the fit is held to
BACKGROUND_PAGES = 1_200


def remember_encodings(name, work):
    """Keep what an encoder makes of each text in a file, for later runs."""
    encoder, db = load_embeddings(name).encoder, sqlite3.connect(work / "encodings.sqlite", 60, isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
    db.execute("CREATE TABLE IF NOT EXISTS known (name, text, vector, PRIMARY KEY (name, text))")
    encode = encoder.encode

    def remembered(text):
        if row := db.execute("SELECT vector FROM known WHERE name = ? AND text = ?", (name, text)).fetchone():
            return np.frombuffer(row[0], np.float32)
        db.execute("INSERT OR IGNORE INTO known VALUES (?, ?, ?)", (name, text, (vector := encode(text)).tobytes()))
        return vector

    encoder.encode = remembered


def kept_in(path, make):
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def reader_for(pool, name, backgrounds):
    embeddings = load_embeddings(name)
    topics = TopicBuilder(pool.topic, pool.language, embeddings.words)
    topic = topics.topic(topics.choose_senses([]) if pool.senses is None else pool.senses)
    weights = Weights(alone={}, context={}, exclusion=USUAL_EXCLUSION, backgrounds=backgrounds)
    return FeatureExtractor(
        LinkFeatureExtractor(topic, embeddings.words, words=30_000), embeddings, weights, encoded=named.ALL_PAGES
    )


def background_of(recipe):
    pools = list(many_pools(dict.fromkeys(MANY, 5) if recipe == Recipe.MULTILINGUAL else MANY))
    documents = list({id(document): document for pool in pools for document in pool.documents}.values())
    documents = random.Random(0).sample(documents, BACKGROUND_PAGES * (1 if recipe == Recipe.MULTILINGUAL else 3))
    if recipe == Recipe.STATIC:
        nothing = Background(np.zeros(DIMENSIONS), np.eye(DIMENSIONS))
        reader = reader_for(pools[1], recipe, {recipe: nothing})
        return Background.of(np.array([reader.extract(document)[0].vector for document in documents], np.float32))
    encode = load_embeddings(ENGLISH if recipe == Recipe.SENTENCE else MULTILINGUAL).encoder.encode
    return Background.of(np.array([encode(opening_of(page.title, page.judged_text)) for page in documents]))


def with_pages(pool, name, backgrounds):
    """Pages with no URL of their own each get a key and a folder."""
    reader = reader_for(pool, name, backgrounds)
    pages = [reader.extract(document)[0] for document in pool.documents]
    if pool.senses is None:
        pages = [replace(page, key=number) for number, page in enumerate(pages, 1)]
    return replace(pool, pages=pages, documents=[document.title for document in pool.documents])


def as_read(pool, recipe, static=None):
    """Return the pool as a crawl with this recipe reads it. `static` are the weights that spare the encoder."""
    flags = [named.PAGE_FEATURES.index(name) for name in ("has_vectors", "is_encoded")]

    def page_of(page):
        values = page.values.copy()
        is_spared = static is not None and values @ static[:-1] + static[-1] <= CLEARLY_OFF_TOPIC
        is_encoded = recipe in (Recipe.MULTILINGUAL, Recipe.SENTENCE) and len(page.encoding) > 0 and not is_spared
        values[flags] = recipe in (Recipe.SENTENCE, Recipe.STATIC), is_encoded
        vector = page.vector * (recipe != Recipe.KEYWORDS)
        return replace(page, values=values, vector=vector, encoding=page.encoding[: None if is_encoded else 0])

    return replace(pool, pages=list(map(page_of, pool.pages)))


def fit_logistic(names, features, labels, weights, *, offset=0.0, allowed=1.0):
    """Return weights for the named columns and a last one, the constant. `allowed` multiplies each probability."""
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.02)
    mean[-1], spread[-1] = 0, 1
    mean *= np.ptp(features[:, -1]) == 0  # otherwise no constant can take it up
    scaled, weights = (features - mean) / spread, weights / weights.sum()
    penalty = np.array([*(QUALIFIER_PENALTY if "qualifier" in name else PENALTY for name in names), 0])

    def loss(fitted):
        own = sigmoid(offset + scaled @ fitted)
        chance = NOISE + (1 - 2 * NOISE) * own * allowed
        pull = weights * (chance - labels) / (chance * (1 - chance)) * (chance - NOISE) * (1 - own)
        value = -weights @ np.log(np.where(labels, chance, 1 - chance)) + penalty @ fitted**2 / 2
        return value, scaled.T @ pull + penalty * fitted

    most = [
        MOST_WEIGHT[name] * scale if name in MOST_WEIGHT else None
        for name, scale in zip(names, spread[:-1], strict=True)
    ]
    bounds = [
        *((None if name in SET_THE_BAR else 0, high) for name, high in zip(names, most, strict=True)),
        (None, None),
    ]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B").x / spread
    fitted[-1] -= fitted @ mean
    return fitted.astype(np.float32)


def labels_and_weights(pools, by_kind, relevant_weight, counts=None):
    labels = np.array([bool(label) for pool in pools for label in pool.labels])
    weights = [
        (label is not None) * count * by_kind.get(pool.kind, 2.0) / max(len(pool.labels), 70)
        for pool, count in zip(pools, counts or [1] * len(pools), strict=True)
        for label in pool.labels
    ]
    is_stray = [n >= len(pool.labels) - pool.strays for pool in pools for n in range(len(pool.labels))]
    return labels, np.array(weights) * np.where(labels, relevant_weight, np.where(is_stray, STRAY_WEIGHT, 1))


def fit_alone(pools, recipe):
    """Pages that mention an exclusion are left out, since their labels say nothing of the subject."""
    pages, names = [page for pool in pools for page in pool.pages], FEATURES[recipe]
    columns = list(map(named.PAGE_FEATURES.index, names))
    features = np.column_stack([np.array([page.values for page in pages])[:, columns], np.ones(len(pages))])
    labels, weights = labels_and_weights(
        pools, POOL_WEIGHTS, MULTILINGUAL_WEIGHT if recipe == Recipe.MULTILINGUAL else RELEVANT_WEIGHT
    )
    fitted = np.zeros(len(named.PAGE_FEATURES) + 1, np.float32)
    fitted[[*columns, -1]] = fit_logistic(names, features, labels, weights * [not len(p.exclusion) for p in pages])
    return fitted


def fit_exclusion(pools, alone):
    rows = [(page, label) for pool in pools for page, label in zip(pool.pages, pool.labels, strict=True)]
    rows = [(page, label) for page, label in rows if len(page.exclusion) and label is not None]
    if not rows:
        return USUAL_EXCLUSION
    features, labels = np.array([[*page.exclusion, 1] for page, _ in rows]), np.array([label for _, label in rows])
    on_subject = sigmoid(np.array([page.values for page, _ in rows]) @ alone[:-1] + alone[-1])

    def loss(weights):
        chance = NOISE + (1 - 2 * NOISE) * on_subject * sigmoid(-features @ weights)
        return -np.log(np.where(labels, chance, 1 - chance)).sum() + 2 * np.sum((weights - USUAL_EXCLUSION) ** 2)

    return minimize(loss, USUAL_EXCLUSION, bounds=[(0, None)] * len(named.EXCLUSION_FEATURES) + [(None, None)]).x


def in_context(pool):
    """Yield the pool without its strays, and thinned: the context must hold whether few pages are relevant or most."""
    size = len(pool.pages) - pool.strays
    pool = replace(pool, pages=pool.pages[:size], labels=pool.labels[:size], strays=0)
    yield pool
    good, bad = ([n for n in range(size) if pool.labels[n] is side] for side in (True, False))
    draw = random.Random(pool.topic)
    share, first = draw.choice(SHARES), draw.choice(FIRST_PAGES)
    yield replace(pool, pages=pool.pages[:first], labels=pool.labels[:first])
    most_bad = round(len(good) * (1 - share) / share) if share else len(bad)
    chosen = {
        *draw.sample(good, len(good))[: round(len(bad) * share / (1 - share))],
        *draw.sample(bad, len(bad))[:most_bad],
    }
    if len(chosen) >= 6:
        is_chosen = [n in chosen for n in range(size)]
        yield replace(pool, pages=list(compress(pool.pages, is_chosen)), labels=list(compress(pool.labels, is_chosen)))


def context_of(pool, weights, recipe):
    """Return the pages' own log-odds, their features in context, and the chance that no exclusion applies."""
    scorer = Scorer(weights, recipe, {})
    for page in pool.pages:
        scorer.partial_fit(Sample("", page))
    own = scorer.own_log_odds(pool.pages)
    return own, scorer.context_features(pool.pages, own), np.array(list(map(scorer.allowed, pool.pages)))


def fit_context(seen):
    pools, counts, parts = zip(*seen, strict=True)
    own, features, allowed = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    labels, weights = labels_and_weights(pools, POOL_WEIGHTS_IN_CONTEXT, RELEVANT_WEIGHT_IN_CONTEXT, counts)
    return fit_logistic(CONTEXT, features, labels, weights, offset=own, allowed=allowed)


def f1_of(pool, kept):
    pairs = [(bool(k), label) for k, label in zip(kept, pool.labels, strict=False) if label is not None]
    return 2 * sum(k and label for k, label in pairs) / (sum(k + label for k, label in pairs) or 1)


def fit_recipe(recipe, pools, weights, report):
    """Fit both stages. For a report, each pool's context is that of the weights fitted without its group."""
    fitted = [pool for pool in pools if pool.is_fitted]
    alone, seen, checked = fit_alone(fitted, recipe), [], []
    for group in dict.fromkeys(pool.group for pool in pools) if report else [None]:
        own = fit_alone([pool for pool in fitted if pool.group != group], recipe) if report else alone
        held_out = replace(weights, alone={**weights.alone, recipe: own})
        static = weights.alone[Recipe.STATIC] if recipe == Recipe.SENTENCE else None
        for pool in (as_read(pool, recipe, static) for pool in pools if group in (None, pool.group)):
            variants = [(variant, context_of(variant, held_out, recipe)) for variant in in_context(pool)]
            counts = (1, THINNED, THINNED)
            seen += [(v, count, parts) for (v, parts), count in zip(variants, counts, strict=False) if pool.is_fitted]
            checked.append(
                (
                    pool,
                    Scorer(held_out, recipe, {}, is_alone=True).probabilities(
                        [Sample("", page) for page in pool.pages]
                    ),
                    variants[0][1],
                )
            )
    if report:
        _report(recipe, seen, checked, is_detailed=report > 1)
    return alone, fit_context(seen)


def _report(recipe, seen, checked, *, is_detailed):
    groups = dict.fromkeys(pool.group for pool, _, _ in checked)
    contexts = {group: fit_context([one for one in seen if one[0].group != group]) for group in groups}
    rows = defaultdict(list)
    for pool, alone, (own, features, allowed) in checked:
        among = sigmoid(own + shift_of(features, contexts[pool.group])) * allowed
        strays = np.mean(alone[len(among) :] >= 0.5) if pool.strays else 0
        row = f1_of(pool, alone[: len(among)] >= 0.5), f1_of(pool, among >= 0.5), strays
        rows[pool.kind].append(row)
        if pool.kind == "many.py":
            rows[f"many.py {pool.group}"].append(row)
        if is_detailed and not pool.kind.startswith(("many", "articles")):
            print(f"  {pool.kind:16} {row[0]:.2f} {row[1]:.2f} {pool.topic}")
    for kind, found in sorted(rows.items()):
        print(
            "{:12} {:22} {:3} topics  F1 alone {:.3f}  in context {:.3f}  strays {:.3f}".format(
                recipe, kind, len(found), *np.mean(found, axis=0)
            )
        )


def load_pools(work, parts):
    for name in (ENGLISH, MULTILINGUAL) if any(part.startswith("multilingual") for part in parts) else (ENGLISH,):
        remember_encodings(name, work)
    made, found, backgrounds = sources(work), {}, {}
    for part in parts:
        name = MULTILINGUAL if part.startswith("multilingual") else ENGLISH
        for recipe in [Recipe.MULTILINGUAL] if name == MULTILINGUAL else [Recipe.STATIC, Recipe.SENTENCE]:
            backgrounds[recipe] = kept_in(work / f"background-{recipe}", lambda r=recipe: background_of(r))
        found[part] = kept_in(
            work / "features" / part, lambda p=part, n=name: [with_pages(pool, n, backgrounds) for pool in made[p]()]
        )
    return found, backgrounds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--report", action="count", default=0, help="twice for each topic's figures")
    parser.add_argument("--leave-out", nargs="*", default=[], metavar="TOPIC")
    args = parser.parse_args()
    found, backgrounds = load_pools(args.work, list(sources(args.work)))
    found = {part: [pool for pool in pools if pool.topic not in args.leave_out] for part, pools in found.items()}
    english = [pool for part, pools in found.items() if not part.startswith("multilingual") for pool in pools]
    others = [pool for part, pools in found.items() if part.startswith("multilingual") for pool in pools]
    exclusion = fit_exclusion(english, fit_alone([pool for pool in english if pool.is_fitted], Recipe.SENTENCE))
    weights = Weights(alone={}, context={}, exclusion=exclusion, backgrounds=backgrounds)
    for recipe, pools in {**dict.fromkeys(FEATURES, english), Recipe.MULTILINGUAL: others}.items():
        weights.alone[recipe], weights.context[recipe] = fit_recipe(recipe, pools, weights, args.report)
    np.savez_compressed(args.out, **{name: np.asarray(row, np.float32) for name, row in weights.arrays().items()})


if __name__ == "__main__":
    main()
