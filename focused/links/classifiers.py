"""Naive Bayes, SVM and logistic regression as plain arrays, which need no scikit-learn and outlive its upgrades."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from focused.base.arrays import Floats, logit


def _linear(arrays: Mapping[str, Any], features: Floats) -> Any:
    return features @ arrays["weights"]


def _quadratic(arrays: Mapping[str, Any], features: Floats) -> Any:
    return np.einsum("ij,ij->i", features @ arrays["pairs"] + arrays["weights"], features)


def bins_of(edges: Floats, features: Floats) -> Any:
    """Return the bin of each value. Each feature's edges are evenly spaced."""
    last = edges.shape[1]
    step = (edges[:, -1] - edges[:, 0]) / max(last - 1, 1) + 1e-300
    with np.errstate(over="ignore"):
        return np.minimum(np.maximum(np.ceil((features - edges[:, 0]) / step), 0), last).astype(np.intp)


def _table(arrays: Mapping[str, Any], features: Floats) -> Any:
    """Sum each feature's log-likelihood ratio, looked up by bin: Naive Bayes without a formula."""
    ratios = arrays["ratios"]
    return ratios.take(bins_of(arrays["edges"], features) + np.arange(0, ratios.size, ratios.shape[1])).sum(axis=1)


def _radial(arrays: Mapping[str, Any], features: Floats) -> Any:
    scaled, centres = features * arrays["scale"], arrays["centres"]
    distances = (scaled**2).sum(axis=1)[:, None] - 2 * scaled @ centres.T + (centres**2).sum(axis=1)
    return np.exp(-distances) @ arrays["weights"]


def _estimator(arrays: Mapping[str, Any], features: Floats) -> Any:
    estimator = arrays["estimator"]
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(features)
    if hasattr(estimator, "predict_proba"):
        return logit(estimator.predict_proba(features)[:, 1])
    return 2.0 * estimator.predict(features) - 1


FORMS: Mapping[str, Callable[[Mapping[str, Any], Floats], Any]] = {
    "linear": _linear,
    "quadratic": _quadratic,
    "table": _table,
    "radial": _radial,
    "estimator": _estimator,
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Classifier:
    """A fitted binary classifier: one of FORMS, with its arrays and a linear calibration."""

    form: str
    arrays: Mapping[str, Any]
    slope: float = 1.0
    intercept: float = 0.0
    columns: Sequence[int] | None = None  # of the inputs that it was fitted to, if those are not all of today's
    bayes: Mapping[str, Floats] = field(default_factory=dict)  # the priors and likelihoods that `arrays` came from

    def log_odds(self, features: Floats) -> Floats:
        """Return, for each row, the log-odds that its link is relevant."""
        if not len(features):
            return np.zeros(0)
        if self.columns is not None:
            features = features[:, self.columns]
        return np.asarray(self.slope * FORMS[self.form](self.arrays, features) + self.intercept, np.float64)
