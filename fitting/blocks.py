"""Make blocks.npz, which chooses a page's main text, from the pages that have a `main_text`.

Run it again whenever the features in block_features.py change.
"""

import re
import warnings
import zlib
from collections import Counter
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

import numpy as np
from selectolax.lexbor import LexborHTMLParser
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from fitting.command import parser_for_fit, run
from fitting.labelled_sets import read_sets
from fitting.manifest import SEED, record
from focused.base.errors import FocusedError
from focused.extraction.block_features import context_of, features_of
from focused.extraction.blocks import SENTENCE, Layout
from focused.extraction.cleaning import prepare
from focused.extraction.main_text import MODEL_FILE, BlockModel, layout_of, without_menus
from focused.extraction.urls import site_of

NETWORKS, UNITS = 4, 16
LINEAR_SHARE = 0.35  # of the vote; the networks have the rest
FOLDS = 5  # of the sites, for the first scores
NEARBY = 40  # words on each side


@dataclass
class Example:
    site: int
    layout: Layout
    features: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def words_of(text):
    return re.findall(r"\w+", text.lower())


def site_number(page):
    return zlib.crc32(site_of(urlsplit(page.url).hostname or page.html[:2000]).encode())


def prepared(page):
    tree = LexborHTMLParser(page.html)
    prepare(tree)
    return tree


def labels_of(texts, truth):
    """A block is content if it is a line of the true text, or most of its runs of three words are in it.

    Where the page has something more often than the true text, the copies with the most true text nearby count.
    """
    blocks, true = list(map(words_of, texts)), words_of(truth)
    words = [word for block in blocks for word in block] + ["", ""]
    owners = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
    lengths = np.maximum(list(map(len, blocks)), 1)
    unused = Counter(zip(true, true[1:], true[2:], strict=False))
    runs = list(zip(words, words[1:], words[2:], strict=False))
    is_true = np.array([run in unused for run in runs] + [False], dtype=float)
    nearby = np.convolve(is_true, np.ones(2 * NEARBY + 1))[NEARBY : NEARBY + len(runs)]
    support = np.bincount(owners, nearby, len(blocks)) / lengths
    covered = np.zeros(len(runs))
    for place in sorted(np.flatnonzero(is_true), key=lambda place: -support[owners[place]] // 8):
        if unused[runs[place]] > 0:
            unused[runs[place]] -= 1
            covered[place : place + 3] = 1
    labels = np.bincount(owners, covered, len(blocks)) / lengths > 0.5
    lines = Counter(tuple(words_of(line)) for line in truth.split("\n"))
    lines.subtract(tuple(block) for block, label in zip(blocks, labels, strict=True) if label)
    for place in np.argsort(-support, kind="stable"):
        if (line := tuple(blocks[place])) and not labels[place] and lines[line] > 0:
            lines[line] -= 1
            labels[place] = True
    return labels


def example_of(page):
    """Return None for a page that lacks most of its true text."""
    tree = prepared(page)
    if (layout := layout_of(tree, without_menus(tree.body))) is None:
        return None
    rows = layout.blocks.filled
    sizes, paths = layout.blocks.sizes[rows], layout.paths[rows]
    labels = labels_of([layout.blocks.texts[row] for row in rows], page.main_text)
    if sizes[labels].sum() <= 0.4 * len(page.main_text):
        return None
    weights = np.minimum(sizes, 600) + 10
    weights /= max(weights[labels].sum(), 500)  # so that each page counts alike, as it does in the mean F1
    if page.type in ("forum", "documentation"):  # the true text of a long one often stops part of the way
        is_later = np.arange(len(rows)) > np.flatnonzero(labels)[-1]
        weights[is_later & np.isin(paths, paths[labels & (sizes > SENTENCE)])] = 0
    weights[~labels] /= max(weights[~labels].sum() / 3, 1)
    return Example(site_number(page), layout, features_of(layout), labels, weights)


def training_set(features, examples, seed=SEED):
    """Sample the lightest blocks in place of weighting them, and standardise."""
    labels, weights = (np.concatenate([getattr(one, name) for one in examples]) for name in ("labels", "weights"))
    weights = weights / weights.mean()
    drawn = np.random.default_rng(seed).random(len(weights)) < weights
    weights = np.maximum(weights[drawn], 1)
    scaler = StandardScaler().fit(features[drawn])
    return scaler, (scaler.transform(features[drawn]), labels[drawn], weights / weights.mean())


def unscaled(scaler, weights, bias):
    weights = (weights.T / scaler.scale_).T
    return np.concatenate([weights, [bias - scaler.mean_ @ weights]])


def linear(features, examples):
    scaler, data = training_set(features, examples)
    fitted = LogisticRegression(C=0.003, max_iter=200).fit(*data)
    return unscaled(scaler, fitted.coef_[0], fitted.intercept_[0])


def first_weights(examples):
    return linear(np.vstack([one.features for one in examples]), examples)


def fit(examples):
    """The second stage learns from first scores for unseen sites, since those are what it will be given."""
    warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is meant
    firsts = [first_weights([one for one in examples if one.site % FOLDS != fold]) for fold in range(FOLDS)]
    contexts = []
    for one in examples:
        first = firsts[one.site % FOLDS]
        contexts.append(context_of(one.layout, 1 / (1 + np.exp(-one.features @ first[:-1] - first[-1]))))
    own = np.vstack([one.features for one in examples])
    features = np.hstack([own, np.vstack(contexts)])
    hidden, output, bias = [], [], 0
    for seed in range(SEED, SEED + NETWORKS):
        scaler, data = training_set(features, examples, seed)
        network = MLPClassifier(
            (UNITS,), alpha=1.5, batch_size=256, max_iter=15, learning_rate_init=0.002, random_state=seed
        ).fit(*data)
        hidden.append(unscaled(scaler, network.coefs_[0], network.intercepts_[0]))
        output.append(network.coefs_[1][:, 0])
        bias += network.intercepts_[1]
    arrays = {
        "low": own.min(axis=0),
        "high": own.max(axis=0),
        "first": first_weights(examples),
        "direct": LINEAR_SHARE * linear(features, examples),
        "hidden": np.hstack(hidden),
        "output": (1 - LINEAR_SHARE) / NETWORKS * np.concatenate([*output, bias]),
    }
    return BlockModel(**{name: values.astype(np.float32) for name, values in arrays.items()})


def main():
    args = parser_for_fit(__doc__).parse_args()
    sets = read_sets(args.data, args.without)
    pages = {labelled: [page for page in labelled.pages() if page.main_text is not None] for labelled in sets}
    examples = [example for own in pages.values() for page in own if (example := example_of(page))]
    if len({example.site % FOLDS for example in examples}) < 2:
        raise FocusedError(f"The sets in {args.data} have too few sites whose pages have `html` and `main_text`.")
    with threadpool_limits(1):
        model = fit(examples)
    args.out.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(args.out / MODEL_FILE, **asdict(model))
    record(args.out / MODEL_FILE, [labelled for labelled in sets if pages[labelled]])


if __name__ == "__main__":
    run(main)
