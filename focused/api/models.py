"""`focused.load_model`: the paper's classifier of a link model, with scikit-learn's interface."""

import os
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from focused.base.arrays import Floats, log_sigmoid, sigmoid
from focused.base.errors import ArgumentError, FocusedError
from focused.base.spelling import Spelling, spelled
from focused.links import model_files
from focused.links.classifiers import Classifier, bins_of
from focused.links.model_names import ALIASES, DEFAULT
from focused.links.records import ATTRIBUTE_COLUMNS


def load_model(name: str | os.PathLike[str] = DEFAULT) -> Any:
    """Return the classifier of the four attributes that `-a model=` names. A file of your own gives your own."""
    with spelled(Spelling.PYTHON):
        model = model_files.load_model(os.fspath(name))
    if model.own:
        return model.own.estimator
    classifier = LinkClassifier(model.variant)
    classifier._take(model.classifiers["paper"], np.array([False, True]))
    classifier.feature_names_in_ = np.array(ATTRIBUTE_COLUMNS, object)
    classifier.n_features_in_ = len(ATTRIBUTE_COLUMNS)
    return classifier


class LinkClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One of our variants of Naive Bayes or SVM. docs/classifiers.md lists its attributes.

    Model files may hold it, so its module's name is stored.
    """

    def __init__(self, variant: str = DEFAULT) -> None:
        self.variant = variant

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the same variant afresh, on your own links."""
        from focused.training.fit_links import fit

        features, labels = validate_data(self, X, y)
        if len(classes := np.unique(labels)) != 2:
            raise ArgumentError(f"A link model needs two classes, and these labels have {len(classes)}.")
        order = np.random.default_rng(0).permutation(len(labels))  # the slower fits take the first rows only
        self._take(fit(ALIASES.get(self.variant, self.variant), features[order], labels[order] == classes[1]), classes)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds that each link is relevant."""
        features = self._features(X)
        return Classifier(**self._parts).log_odds(features)

    def predict(self, X: Any) -> Any:
        is_relevant = self.decision_function(X) > 0
        return self.classes_[is_relevant.astype(int)]

    def predict_proba(self, X: Any) -> Floats:
        log_odds = self.decision_function(X)
        return np.column_stack([sigmoid(-log_odds), sigmoid(log_odds)])

    def predict_log_proba(self, X: Any) -> Floats:
        log_odds = self.decision_function(X)
        return np.column_stack([log_sigmoid(-log_odds), log_sigmoid(log_odds)])

    def conditional_probabilities(self, X: Any) -> Floats:
        """Return Naive Bayes' P(attribute | class), by link, class and attribute."""
        features = self._features(X)
        if hasattr(self, "theta_"):
            deviations = features[:, None, :] - self.theta_
            return np.asarray(np.exp(-(deviations**2) / (2 * self.var_)) / np.sqrt(2 * np.pi * self.var_))
        if not hasattr(self, "feature_log_prob_"):
            raise FocusedError("Only Naive Bayes has these, and a file of an earlier release must be trained again.")
        by_attribute = zip(self.feature_log_prob_, bins_of(self.bin_edges_, features).T, strict=True)
        return np.asarray(np.exp([table[:, bins] for table, bins in by_attribute]).T)

    def _features(self, X: Any) -> Floats:
        """Return the inputs as an array: by name from a table that has the columns, and otherwise in order."""
        check_is_fitted(self)
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            if missing := [name for name in self.feature_names_in_ if name not in X.columns]:
                raise ArgumentError(f"The table lacks the column {missing[0]}.")
            X = X[list(self.feature_names_in_)]
        features = np.asarray(X, float)
        if features.ndim != 2 or features.shape[1] != self.n_features_in_ or not np.isfinite(features).all():
            raise ArgumentError(f"Give a row of {self.n_features_in_} numbers for each link.")
        return features

    def _take(self, classifier: Classifier, classes: Any) -> None:
        self._parts, self.classes_ = asdict(classifier), classes
        bayes, arrays = classifier.bayes, classifier.arrays
        if bayes or classifier.form == "table":  # an earlier release stored only the prior odds
            self.class_prior_ = bayes.get("priors", sigmoid([-classifier.intercept, classifier.intercept]))
        if "means" in bayes:
            self.theta_, self.var_ = bayes["means"], bayes["variances"]
        if "log_likelihoods" in bayes:
            self.bin_edges_, self.feature_log_prob_ = arrays["edges"], bayes["log_likelihoods"]
        if classifier.form == "linear":
            self.coef_, self.intercept_ = classifier.slope * arrays["weights"][None], np.array([classifier.intercept])
