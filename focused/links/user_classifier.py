"""A scikit-learn classifier that the user has fitted on the table of links, as a link model."""

import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from focused.base.arrays import Floats, Records
from focused.base.errors import FocusedError
from focused.extraction.document import Link
from focused.extraction.urls import shown
from focused.links.records import ATTRIBUTE_COLUMNS, ATTRIBUTES

TEXT_COLUMNS = ("url", "parent_url", "anchor_text")
MOST_LOG_ODDS = 40.0  # a probability of 0 or 1 has none
_YES = {"true", "1", "1.0", "yes", "y", "relevant", "on topic"}
_NO = {"false", "0", "0.0", "-1", "-1.0", "no", "n", "irrelevant", "not relevant", "off topic"}
_TRIAL_ATTRIBUTES = np.array([[0.0] * 4, [0.5] * 4, [1.0] * 4])
_TRIAL_LINKS = [Link("https://example.org/a", "an anchor")] * len(_TRIAL_ATTRIBUTES)


class UserClassifier:
    """The user's fitted classifier. It is tried at once, so a misfit raises FocusedError before any request."""

    def __init__(self, estimator: Any, name: str) -> None:
        self.estimator = estimator
        self._name = name
        self._check_kind()
        self._positive = self._positive_class()
        self._names = [str(column) for column in getattr(estimator, "feature_names_in_", ())]
        self._check_inputs()
        self._numbers = {name: place for place, name in enumerate(ATTRIBUTE_COLUMNS)}
        try:
            self._log_odds(_TRIAL_ATTRIBUTES, _TRIAL_LINKS)
        except FocusedError:
            if "anchor_text" not in self._names or "anchor_text_relevance" in self._names:
                raise
            self._numbers = {name: place for place, name in enumerate(ATTRIBUTES)}  # as an item names them
            self._log_odds(_TRIAL_ATTRIBUTES, _TRIAL_LINKS)
        self.reads_text = any(name not in self._numbers for name in self._names)

    def read_texts(self, links: Sequence[Link], parent_url: str | None, link_features: Records) -> None:
        """Predict now, if the classifier needs the links' texts: a record has none, and keeps the best prediction."""
        if self.reads_text:
            link_features["carried"] = self._log_odds(link_features["attributes"], links, parent_url)

    def log_odds(self, link_features: Records) -> Floats:
        if self.reads_text:
            return link_features["carried"].astype(float)
        return self.log_odds_of(link_features["attributes"])

    def log_odds_of(self, attributes: Floats) -> Floats:
        return self._log_odds(attributes, ())

    def _log_odds(self, attributes: Floats, links: Sequence[Link], parent_url: str | None = None) -> Floats:
        if not len(attributes):
            return np.zeros(0)
        estimator = self.estimator
        try:
            with warnings.catch_warnings(action="ignore"):
                table = self._table(attributes.astype(float), links, parent_url)
                if hasattr(estimator, "predict_proba"):
                    has_logs = hasattr(estimator, "predict_log_proba")  # they keep the order of Naive Bayes' extremes
                    logs = estimator.predict_log_proba(table) if has_logs else np.log(estimator.predict_proba(table))
                    second = logs[:, 1] - logs[:, 0]
                else:
                    second = estimator.decision_function(table)
                log_odds = np.asarray(second, float).reshape(len(attributes)) * (1 if self._positive else -1)
        except Exception as error:  # an estimator may raise anything
            raise self._misfit(f"fails on a link ({' '.join(str(error).split())[:200]})") from None
        if np.isnan(log_odds).any():
            raise self._misfit("predicts NaN for a link")
        return np.asarray(np.clip(log_odds, -MOST_LOG_ODDS, MOST_LOG_ODDS))

    def _table(self, attributes: Floats, links: Sequence[Link], parent_url: str | None) -> Any:
        if not self._names:
            return attributes
        columns: dict[str, Any] = {
            "url": [shown(link.url, link.address) for link in links],
            "parent_url": [parent_url or ""] * len(links),
            "anchor_text": [link.anchor for link in links],
        }
        columns |= {name: attributes[:, place] for name, place in self._numbers.items()}
        if find_spec("pandas") is None:
            return np.column_stack([columns[name] for name in self._names])
        import pandas

        return pandas.DataFrame({name: columns[name] for name in self._names})

    def _check_kind(self) -> None:
        if not any(hasattr(self.estimator, method) for method in ("predict_proba", "decision_function")):
            raise self._misfit("has neither predict_proba nor decision_function: save a classifier")
        if not hasattr(self.estimator, "classes_"):
            raise self._misfit("has no classes_: fit it as a classifier before you save it")

    def _positive_class(self) -> int:
        """Return the place of the class that means relevant."""
        classes = [str(label).strip().lower() for label in self.estimator.classes_]
        for place in (1, 0) if len(classes) == 2 else ():
            if classes[place] in _YES and classes[1 - place] in _NO:
                return place
        raise self._misfit(
            f"has the classes {', '.join(classes)[:80]}: fit it on two, such as False and True for relevant"
        )

    def _check_inputs(self) -> None:
        if unknown := [name for name in self._names if name not in (*ATTRIBUTE_COLUMNS, *TEXT_COLUMNS)]:
            raise self._misfit(
                f"needs the column {unknown[0][:40]!r}, which is not known before a link is fetched:"
                f" fit it on some of {', '.join((*ATTRIBUTE_COLUMNS, *TEXT_COLUMNS))}"
            )
        if not self._names and (count := getattr(self.estimator, "n_features_in_", 4)) != len(ATTRIBUTES):
            raise self._misfit(f"takes {count} unnamed columns, not the four: {', '.join(ATTRIBUTE_COLUMNS)}")

    def _misfit(self, fault: str) -> FocusedError:
        return FocusedError(f"The {type(self.estimator).__name__} in {self._name} {fault}.")
