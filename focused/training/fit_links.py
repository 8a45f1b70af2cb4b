"""Fitting the link models with scikit-learn, and keeping their arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures
from sklearn.svm import LinearSVC

from focused.base.arrays import Flags, Floats
from focused.base.errors import FocusedError
from focused.links import statistics
from focused.links.classifiers import Classifier
from focused.links.model_files import Model
from focused.links.model_names import NAIVE_BAYES
from focused.links.records import ATTRIBUTES
from focused.links.strategies.distance import LAYERS
from focused.relevance.features import PAGE_FEATURES
from focused.training.datasets import Examples
from focused.training.estimators import estimator_named, failures_of

BINS = 8
DENSITY_POINTS = 48
RADIAL_CENTRES = 128  # an exact RBF machine keeps thousands of support vectors, too slow for a frontier
KERNEL_ROWS = 30_000
ESTIMATOR_ROWS = 10_000  # for the user's classifier, which may be an exact kernel machine

# Every page has these. The others are too sparse or alike for Gaussian Naive Bayes.
DISTANCE_FEATURES = (
    *("widened_body", "widened_opening", "widened_url", "widened_links", "keyword_density", "opening_keywords"),
    *("url_keywords", "term_density", "opening_terms", "has_terms"),
)
_COLUMNS = list(map(PAGE_FEATURES.index, DISTANCE_FEATURES))


def fit(variant: str, features: Floats, relevant: Flags, *, calibrate: bool = False) -> Classifier:
    """Fit a variant, or a scikit-learn classifier as `--model` names it.

    Naive Bayes gives the paper's own odds unless `calibrate`, which weighs its inputs. Other probabilities stay as
    they are, and a decision function gets Platt's scaling.
    """
    features = features.astype(np.float64)
    fitter = _FITTERS.get(variant)
    classifier = fitter(features, relevant) if fitter else _any_estimator(variant, features, relevant)
    if variant in NAIVE_BAYES:
        return _weighted(classifier, features, relevant) if calibrate else classifier
    if _gives_only_probabilities(classifier.arrays.get("estimator")):
        return classifier
    platt = LogisticRegression().fit(classifier.log_odds(features)[:, None], relevant)
    slope, intercept = float(platt.coef_[0, 0]), float(platt.intercept_[0])
    return replace(classifier, slope=slope * classifier.slope, intercept=slope * classifier.intercept + intercept)


def _weighted(bayes: Classifier, features: Floats, relevant: Flags) -> Classifier:
    """Give each input's likelihood ratio a fitted exponent, so that inputs that say the same do not count twice."""

    def scaled(weights: Floats) -> Classifier:
        arrays = {name: (part.T * weights).T for name, part in bayes.arrays.items() if name != "edges"}
        return replace(bayes, arrays={**bayes.arrays, **arrays}, intercept=0.0, bayes={})

    ratios = np.column_stack([scaled(one).log_odds(features) for one in np.eye(features.shape[1])])
    used = np.ones(features.shape[1], bool)
    while ((fitted := LogisticRegression(C=0.01, max_iter=500).fit(ratios * used, relevant)).coef_ < 0).any():
        used &= fitted.coef_[0] >= 0  # an input may count for nothing, but not for its opposite
    return replace(scaled(fitted.coef_[0]), intercept=float(fitted.intercept_[0]))


def _prior(relevant: Flags) -> float:
    return float(np.log(relevant.sum() / (~relevant).sum()))


def _spread(features: Floats) -> Floats:
    return np.asarray(np.maximum(features.std(axis=0), 0.05))


def _gaussian(features: Floats, relevant: Flags) -> Classifier:
    fitted = GaussianNB(var_smoothing=1e-3).fit(features, relevant)
    (mean_no, mean_yes), (no, yes) = fitted.theta_, fitted.var_
    constant = 0.5 * np.sum(np.log(no / yes) + mean_no**2 / no - mean_yes**2 / yes)
    arrays = {"pairs": np.diag(0.5 / no - 0.5 / yes), "weights": mean_yes / yes - mean_no / no}
    bayes = {"priors": fitted.class_prior_, "means": fitted.theta_, "variances": fitted.var_}
    return Classifier(form="quadratic", arrays=arrays, intercept=_prior(relevant) + float(constant), bayes=bayes)


def _table(edges: Floats, log_likelihoods: Any, relevant: Flags) -> Classifier:
    """Return a Naive Bayes classifier that looks up `log_likelihoods`, which are by feature, class and bin."""
    table, share = np.array(log_likelihoods), relevant.mean()
    return Classifier(
        form="table",
        arrays={"edges": edges, "ratios": table[:, 1] - table[:, 0]},
        intercept=_prior(relevant),
        bayes={"priors": np.array([1 - share, share]), "log_likelihoods": table},
    )


def _bernoulli(features: Floats, relevant: Flags) -> Classifier:
    cuts = features.mean(axis=0)
    above = np.exp(BernoulliNB().fit(features > cuts, relevant).feature_log_prob_)
    return _table(cuts[:, None], np.log([1 - above, above]).T, relevant)


def _even_edges(features: Floats, bins: int) -> Floats:
    low, high = np.quantile(features, [0.001, 0.999], axis=0)
    return np.asarray(np.linspace(low, high, bins + 1).T[:, 1:-1])


def _binned(features: Floats, relevant: Flags) -> Classifier:
    edges = _even_edges(features, BINS)
    binned = np.column_stack([cuts.searchsorted(values) for cuts, values in zip(edges, features.T, strict=True)])
    fitted = CategoricalNB(min_categories=BINS).fit(binned, relevant)
    return _table(edges, fitted.feature_log_prob_, relevant)


def _kernel_density(features: Floats, relevant: Flags) -> Classifier:
    points = _even_edges(features, DENSITY_POINTS + 1)
    table = []
    for grid, values, spread in zip(points, features.T, _spread(features), strict=True):
        width = max(0.25 * spread, (grid[-1] - grid[0]) / 12)
        densities = [KernelDensity(bandwidth=width).fit(values[rows][:5_000, None]) for rows in (~relevant, relevant)]
        table.append([np.logaddexp(density.score_samples(grid[:, None]), -8) for density in densities])
    return _table((points[:, 1:] + points[:, :-1]) / 2, table, relevant)


def _machine(strength: float) -> LinearSVC:
    return LinearSVC(C=strength, dual=False, random_state=0)


def _linear(features: Floats, relevant: Flags, estimator: Any) -> Classifier:
    mean, spread = features.mean(axis=0), _spread(features)
    weights = estimator.fit((features - mean) / spread, relevant).coef_[0] / spread
    return Classifier(
        form="linear", arrays={"weights": weights}, intercept=float(estimator.intercept_[0] - weights @ mean)
    )


def _polynomial(features: Floats, relevant: Flags) -> Classifier:
    """Fit the machine with a kernel of degree two, in the kernel's own feature space."""
    mean, spread = features.mean(axis=0), _spread(features)
    expansion = PolynomialFeatures(2, include_bias=False)
    expanded = expansion.fit_transform(((features - mean) / spread)[:KERNEL_ROWS])
    size = len(mean)
    gamma = 0.5 / np.sqrt(size)
    expanded[:, size:] *= gamma
    machine = _machine(0.002).fit(expanded, relevant[:KERNEL_ROWS])
    pairs = np.zeros((size, size))
    pairs[np.triu_indices(size)] = gamma * machine.coef_[0, size:]
    pairs = (pairs + pairs.T) / 2 / np.outer(spread, spread)
    weights = machine.coef_[0, :size] / spread
    intercept = machine.intercept_[0] - weights @ mean + mean @ pairs @ mean
    arrays = {"pairs": pairs, "weights": weights - 2 * pairs @ mean}
    return Classifier(form="quadratic", arrays=arrays, intercept=float(intercept))


def _radial(features: Floats, relevant: Flags) -> Classifier:
    """Fit the machine with a radial kernel, by Nystroem's approximation."""
    scale = 0.35 / np.sqrt(features.shape[1]) / _spread(features)
    scaled = (features * scale)[:KERNEL_ROWS]
    basis = Nystroem(gamma=1.0, n_components=min(RADIAL_CENTRES, len(scaled)), random_state=0).fit(scaled)
    machine = _machine(0.3).fit(basis.transform(scaled), relevant[:KERNEL_ROWS])
    arrays = {"scale": scale, "centres": basis.components_, "weights": basis.normalization_.T @ machine.coef_[0]}
    return Classifier(form="radial", arrays=arrays, intercept=float(machine.intercept_[0]))


def _any_estimator(call: str, features: Floats, relevant: Flags) -> Classifier:
    """Fit the user's classifier. Inputs are scaled to between 0 and 1, since some classifiers take no others."""
    estimator = estimator_named(call)
    if features.min() < 0 or features.max() > 1:
        estimator = make_pipeline(MinMaxScaler(clip=True), estimator)
    with failures_of(call):
        estimator.fit(features[:ESTIMATOR_ROWS], relevant[:ESTIMATOR_ROWS])
        classifier = Classifier(form="estimator", arrays={"estimator": estimator})
        classifier.log_odds(np.array([features.min(axis=0), features.max(axis=0)]))
    return classifier


def _gives_only_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function")


_FITTERS: dict[str, Any] = {
    "gaussian-nb": _gaussian,
    "bernoulli-nb": _bernoulli,
    "binned-nb": _binned,
    "kde-nb": _kernel_density,
    "linear-svm": lambda features, relevant: _linear(features, relevant, _machine(0.01)),
    "poly-svm": _polynomial,
    "rbf-svm": _radial,
    "logistic": lambda features, relevant: _linear(features, relevant, LogisticRegression(C=0.05, max_iter=500)),
}


def untrained_model() -> Model:
    """Return a model that simply adds up evidence, to steer the crawls that give the first examples."""

    def weights(names: Sequence[str], **chosen: float) -> Floats:
        return np.array([chosen.get(name, 0.0) for name in names])

    link = weights(statistics.FEATURES, name_words=2, name_meaning=3, mean_parent=2, place_record=2)
    return Model(
        variant="untrained",
        classifiers={
            "paper": Classifier(form="linear", arrays={"weights": np.ones(len(ATTRIBUTES))}, intercept=-2),
            "adaptive": Classifier(form="linear", arrays={"weights": link}, intercept=-3),
        },
    )


def fit_model(variant: str, examples: Examples, note: str = "") -> Model:
    attributes, labels = examples.attributes[examples.is_random], examples.link_labels[examples.is_random]
    _need_both(labels, "links")
    order = np.random.default_rng(0).permutation(len(examples.links))  # the slower fits take the first rows only
    mixed = np.random.default_rng(0).permutation(len(labels))
    classifiers = {
        "adaptive": fit(variant, examples.links[order], examples.link_labels[order], calibrate=True),
        "paper": fit(variant, attributes[mixed], labels[mixed]),
        "two-attribute": fit(variant, attributes[mixed, :2], labels[mixed]),
    }
    return Model(variant=variant, classifiers=classifiers | _distance_classifiers(examples), note=note)


def _distance_classifiers(examples: Examples) -> dict[str, Classifier]:
    """Fit what the ordinal and context-graph strategies use: a page's link distance, from its own features."""
    values, layers = examples.values[:, _COLUMNS], examples.page_layers
    # Ordinal regression by replication: a copy of the data for each threshold, which share all weights but their own.
    thresholds = np.repeat(np.arange(LAYERS - 1), len(layers))
    copies = np.hstack([np.tile(values, (LAYERS - 1, 1)), np.eye(LAYERS - 1)[thresholds]])
    ordinal = fit("linear-svm", copies, np.tile(layers, LAYERS - 1) <= thresholds)
    classifiers = {
        "ordinal": replace(ordinal, arrays={"weights": ordinal.arrays["weights"][: len(_COLUMNS)]}),
        "ordinal-baseline": fit("logistic", values, layers == 0),
    }
    empty = Classifier(form="linear", arrays={"weights": np.zeros(len(_COLUMNS))}, intercept=-1e3)
    for layer in range(LAYERS):
        members = layers == layer
        classifiers[f"layer-{layer}"] = fit("gaussian-nb", values, members) if members.sum() > 1 else empty
    return {name: replace(one, columns=_COLUMNS) for name, one in classifiers.items()}


def _need_both(labels: Flags, what: str) -> None:
    if labels.all() or not labels.any():
        raise FocusedError(
            f"The crawls met {labels.sum()} relevant {what} among {len(labels)}, and training needs both kinds:"
            " check that the topics' URLs are those of the WARC files, and that dozens of their pages are relevant."
        )
