"""Fit the page judge and the link models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from focused.base.arrays import Flags, Floats, sigmoid
from focused.base.errors import FocusedError
from focused.intelligence import experience, judge
from focused.intelligence.judge import JudgeWeights
from focused.intelligence.models.classifiers import Classifier
from focused.intelligence.models.files import Model
from focused.intelligence.models.fitting import fit
from focused.intelligence.strategies.context_graph import LAYERS
from focused.representation.evidence import ATTRIBUTES
from focused.representation.impression import SIGNALS
from focused.study.examples import Examples

JUDGE_PENALTY = 5.0
MAY_COUNT_AGAINST = {"has_terms"}  # it sets the bar; every other input can only speak for a page
# Where labels follow from URLs, as in manuals, an unbounded fit judges by the URL and not by the text.
MOST_WEIGHT = {"url_keywords": 2.0, "url_meaning": 1.0, "folder": 0.8}


def untrained_model() -> Model:
    """Return a model that simply adds up evidence, to steer the crawls that give the first examples."""

    def weights(names: Sequence[str], **chosen: float) -> Floats:
        return np.array([chosen.get(name, 0.0) for name in names])

    first = np.append(weights(SIGNALS, body_meaning=10, keyword_density=2, term_density=2), -4.5)
    link = weights(experience.FEATURES, name_words=2, name_meaning=3, mean_parent=2, place_record=2)
    return Model(
        variant="untrained",
        classifiers={
            "paper": Classifier(form="linear", arrays={"weights": np.ones(len(ATTRIBUTES))}, intercept=-2),
            "adaptive": Classifier(form="linear", arrays={"weights": link}, intercept=-3),
        },
        judge=JudgeWeights(first=first, second=np.append(weights(judge.FEATURES, first_look=1), 0)),
    )


def fit_judge(examples: Examples) -> JudgeWeights:
    _need_both(examples.page_labels, "pages")
    signals = examples.pages[:, : len(SIGNALS)]
    return JudgeWeights(
        first=_monotone_logistic(SIGNALS, signals, examples.page_labels, examples.page_weights),
        second=_monotone_logistic(judge.FEATURES, examples.pages, examples.page_labels, examples.page_weights),
    )


def fit_model(variant: str, examples: Examples, judge_weights: JudgeWeights, note: str = "") -> Model:
    attributes, labels = examples.attributes[examples.is_random], examples.link_labels[examples.is_random]
    _need_both(labels, "links")
    order = np.random.default_rng(0).permutation(len(examples.links))  # the slower fits take the first rows only
    mixed = np.random.default_rng(0).permutation(len(labels))
    classifiers = {
        "adaptive": fit(variant, examples.links[order], examples.link_labels[order], calibrate=True),
        "paper": fit(variant, attributes[mixed], labels[mixed]),
        "two-attribute": fit(variant, attributes[mixed, :2], labels[mixed]),
    }
    return Model(
        variant=variant, classifiers=classifiers | _distance_classifiers(examples), judge=judge_weights, note=note
    )


def _distance_classifiers(examples: Examples) -> dict[str, Classifier]:
    """Fit what the ordinal and context-graph strategies use: a page's link distance, from its own signals."""
    signals, layers = examples.pages[:, : len(SIGNALS)], examples.page_layers
    # Ordinal regression by replication: a copy of the data for each threshold, which share all weights but their own.
    thresholds = np.repeat(np.arange(LAYERS - 1), len(layers))
    copies = np.hstack([np.tile(signals, (LAYERS - 1, 1)), np.eye(LAYERS - 1)[thresholds]])
    ordinal = fit("linear-svm", copies, np.tile(layers, LAYERS - 1) <= thresholds)
    classifiers = {
        "ordinal": replace(ordinal, arrays={"weights": ordinal.arrays["weights"][: len(SIGNALS)]}),
        "ordinal-baseline": fit("logistic", signals, layers == 0),
    }
    empty = Classifier(form="linear", arrays={"weights": np.zeros(len(SIGNALS))}, intercept=-1e3)
    for layer in range(LAYERS):
        members = layers == layer
        classifiers[f"layer-{layer}"] = fit("gaussian-nb", signals, members) if members.sum() > 1 else empty
    return classifiers


def _need_both(labels: Flags, what: str) -> None:
    if labels.all() or not labels.any():
        raise FocusedError(
            f"The crawls met {labels.sum()} relevant {what} among {len(labels)}, and training needs both kinds:"
            " check that the topics' URLs are those of the WARC files."
        )


def _monotone_logistic(names: Sequence[str], features: Floats, labels: Flags, weights: Floats) -> Floats:
    """Fit a logistic regression with signs held, so that it stays sensible on pages unlike the training pages."""
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.05)
    scaled = np.column_stack([(features - mean) / spread, np.ones(len(features))])
    penalty = np.append(np.full(len(names), JUDGE_PENALTY), 0)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = scaled @ coefficients
        value = weights @ (np.logaddexp(0, log_odds) - labels * log_odds) + penalty @ coefficients**2 / 2
        return float(value), scaled.T @ (weights * (sigmoid(log_odds) - labels)) + penalty * coefficients

    bounds = [
        (None if name in MAY_COUNT_AGAINST else 0, MOST_WEIGHT[name] * scale if name in MOST_WEIGHT else None)
        for name, scale in zip(names, spread, strict=True)
    ] + [(None, None)]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B").x
    return np.append(fitted[:-1] / spread, fitted[-1] - fitted[:-1] @ (mean / spread))
