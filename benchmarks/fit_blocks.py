"""Fit the model that chooses a page's main content, and score it on sites that it was not fitted on.

It writes models/blocks.npz. Run it again whenever the features in block_features.py change.
"""

import argparse
import re
import warnings
import zlib
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from statistics import mean
from urllib.parse import urlsplit

import numpy as np
from selectolax.lexbor import LexborHTMLParser
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.testbed import ROOT, import_testbed
from focused.extraction.block_features import context_of, features_of
from focused.extraction.blocks import SENTENCE, Layout
from focused.extraction.cleaning import prepare, with_figures
from focused.extraction.main_text import MODEL_FILE, BlockModel, layout_of, main_content, text_of, without_menus
from focused.extraction.urls import site_of

NETWORKS, UNITS = 4, 16
LINEAR_SHARE = 0.35  # of the vote; the networks have the rest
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
    return zlib.crc32(site_of(urlsplit(page["url"] or "").hostname or page["html"][:2000]).encode())


def prepared(page):
    tree = LexborHTMLParser(page["html"])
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
    labels = labels_of([layout.blocks.texts[row] for row in rows], page["main_text"])
    if sizes[labels].sum() <= 0.4 * len(page["main_text"]):
        return None
    weights = np.minimum(sizes, 600) + 10
    weights /= max(weights[labels].sum(), 500)  # so that each page counts alike, as it does in the mean F1
    if page.get("type") in ("forum", "documentation"):  # the true text of a long one often stops part of the way
        is_later = np.arange(len(rows)) > np.flatnonzero(labels)[-1]
        weights[is_later & np.isin(paths, paths[labels & (sizes > SENTENCE)])] = 0
    weights[~labels] /= max(weights[~labels].sum() / 3, 1)
    return Example(site_number(page), layout, features_of(layout), labels, weights)


def training_set(features, examples, seed=0):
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
    firsts = [first_weights([one for one in examples if one.site % 5 != fold]) for fold in range(5)]
    contexts = []
    for one in examples:
        first = firsts[one.site % 5]
        contexts.append(context_of(one.layout, 1 / (1 + np.exp(-one.features @ first[:-1] - first[-1]))))
    own = np.vstack([one.features for one in examples])
    features = np.hstack([own, np.vstack(contexts)])
    hidden, output, bias = [], [], 0
    for seed in range(NETWORKS):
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


def report(pages, models):
    """Score each page with the model for its fold."""
    from maintext import article_scores
    from pagetypes import word_f1

    scores, articles = defaultdict(list), []
    for page in pages:
        content = main_content(prepared(page), models[site_number(page) % len(models)])
        pair = text_of(with_figures(content.markup)), page["main_text"]
        if "type" in page:
            for group in (page["type"], "all"):
                scores[group].append(word_f1(*pair))
        else:
            articles.append(pair)
    print(*(f"{group} {mean(found):.3f}," for group, found in sorted(scores.items())), end=" ")
    print(f"article benchmark {article_scores(*zip(*articles, strict=True))[0]:.3f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=0, help="leave out so many groups of sites in turn; write nothing")
    folds = parser.parse_args().folds
    import_testbed()
    from verdicts import load

    warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is meant
    pages = load("pagetypes") + load("articles")
    examples = list(filter(None, map(example_of, pages)))
    with threadpool_limits(1):
        if folds:
            report(pages, [fit([one for one in examples if one.site % folds != fold]) for fold in range(folds)])
        else:
            np.savez_compressed(ROOT / "models" / MODEL_FILE, **asdict(fit(examples)))


if __name__ == "__main__":
    main()
