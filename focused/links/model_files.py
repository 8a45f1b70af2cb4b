"""Model files: versioned plain arrays, through joblib. Inputs are matched by name, so a release may add some."""

import os
import sys
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numpy as np

from focused.base.arrays import Floats, Records, by_name
from focused.base.errors import FocusedError
from focused.base.files import replacing, shipped
from focused.base.spelling import option
from focused.base.terminal import program
from focused.links import statistics
from focused.links.classifiers import Classifier
from focused.links.model_names import ALIASES, DEFAULT, VARIANTS
from focused.links.records import ATTRIBUTES
from focused.links.unpickling import TooLargeError, UntrustedError, load_untrusted
from focused.links.user_classifier import UserClassifier
from focused.relevance.features import PAGE_FEATURES

FORMAT_VERSION = 3
INPUTS = {
    "attributes": list(ATTRIBUTES),
    "link": list(statistics.FEATURES),
    "page": list(PAGE_FEATURES),
}
TRUST = "FOCUSED_TRUST_MODEL"

_LINK_CLASSIFIERS = ("adaptive", "paper", "two-attribute")


class _UnknownInputError(Exception):
    pass


@dataclass(frozen=True, kw_only=True, slots=True)
class Model:
    """The link models. No part of them depends on a topic's words."""

    variant: str
    classifiers: Mapping[str, Classifier]  # by the strategy that uses each
    correction: Floats = field(default_factory=lambda: np.zeros(len(statistics.FEATURES) + 1))  # learned in crawls
    note: str = ""  # how it was made
    had_page_weights: bool = False  # its file did, and they are not used
    own: UserClassifier | None = None  # takes the place of the paper's classifier

    def paper_log_odds(self, link_features: Records) -> Floats:
        """Return what the classifier of the four attributes says of each link."""
        if self.own:
            return self.own.log_odds(link_features)
        return self.classifiers["paper"].log_odds(link_features["attributes"])


def save_model(model: Model, path: Path) -> None:
    import joblib

    with replacing(path) as file:
        joblib.dump(model.own.estimator if model.own else _as_arrays(model), file, compress=3)


def _as_arrays(model: Model) -> Any:
    stored = {"format": FORMAT_VERSION, "inputs": INPUTS, **asdict(model)}
    del stored["had_page_weights"], stored["own"]
    for name, classifier in stored["classifiers"].items():
        inputs, columns = _inputs_of(name, INPUTS), classifier.pop("columns")
        classifier["inputs"] = inputs if columns is None else [inputs[column] for column in columns]
    return _canonical(stored)


def _inputs_of(classifier: str, inputs: Mapping[str, list[str]]) -> list[str]:
    """Return the names of the inputs that a classifier's strategy gives it."""
    by_classifier = {
        "adaptive": inputs["link"],
        "paper": inputs["attributes"],
        "two-attribute": inputs["attributes"][:2],
    }
    return by_classifier.get(classifier, inputs.get("page", []))


def _canonical(value: Any) -> Any:
    """Return the value with equal strings and types made one object, so that it pickles alike in any process."""
    if isinstance(value, dict):
        return {sys.intern(name): _canonical(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(_canonical, value))
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value).view(np.dtype(value.dtype.name))
    return sys.intern(value) if isinstance(value, str) else value


def load_model(name: str, *, is_trusted: bool = False) -> Model:
    """Load a shipped model by name, or any by path. It runs no code, unless trusted here or by the environment."""
    is_trusted = is_trusted or os.environ.get(TRUST, "").lower() in ("1", "true", "yes", "on")
    variant = ALIASES.get(name, name)
    source = shipped(f"{variant}.joblib") if variant in VARIANTS else Path(name).expanduser()
    if not source.is_file():
        raise FocusedError(f"No model {name!r}: give nb, svm, {', '.join(VARIANTS)} or the path of a joblib file.")
    stored = _unpickled(source, name, is_trusted=is_trusted)
    if any(hasattr(stored, method) for method in ("fit", "predict_proba", "decision_function")):
        version = f"saved at {os.path.getmtime(str(source)):.3f}"  # tells a checkpoint that the file has changed
        return replace(load_model(DEFAULT), variant=name, note=version, own=UserClassifier(stored, name))
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise _unusable(f"{name} holds neither a scikit-learn classifier nor a model of focused.")
    if stored["format"] > FORMAT_VERSION:
        raise FocusedError(f"{name} has model format {stored['format']}, newer than this release: upgrade focused.")
    try:
        return _checked(stored) if stored["format"] > 2 else _migrated(stored)
    except _UnknownInputError as error:
        raise _unusable(f"The model file {name} needs the input {error}, which this release lacks.") from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError):
        raise _unusable(f"The model file {name} is incomplete.") from None


def _unpickled(source: Traversable, name: str, *, is_trusted: bool) -> Any:
    """Return what the model file holds, or raise FocusedError."""
    import joblib

    try:
        with source.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("error", "Trying to unpickle estimator")
            return joblib.load(file) if is_trusted else load_untrusted(file)
    except UntrustedError as error:
        raise FocusedError(
            f"The model file {name} holds {str(error)[:100]}, and loading that could run code."
            f" If you trust the file, set {TRUST}=true in the environment or in Scrapy's settings."
        ) from None
    except TooLargeError as error:
        raise _unusable(f"The model file {name} is too large: the limit is {error}.") from None
    except Exception as error:  # unpickling damaged bytes can raise anything
        if version := getattr(error, "original_sklearn_version", None):
            raise FocusedError(
                f"The model file {name} was saved by scikit-learn {version}: install that version, or fit it again."
            ) from None
        raise _unusable(f"The model file {name} is damaged or unreadable ({type(error).__name__}).") from None


def _unusable(fault: str) -> FocusedError:
    return FocusedError(f"{fault} Make a new one with `{program()} train`, or leave out {option('model')}.")


def _from_arrays(stored: dict[str, Any]) -> Model:
    """Return the model that a file's arrays describe. An input that the file does not know of gets no weight."""
    inputs = stored["inputs"]

    def classifier(name: str, parts: dict[str, Any]) -> Classifier:
        own, today = parts.pop("inputs", None) or _inputs_of(name, inputs), _inputs_of(name, INPUTS)
        return Classifier(**parts, columns=None if own == today else list(map(today.index, own)))

    model = Model(
        variant=stored["variant"],
        classifiers={name: classifier(name, parts) for name, parts in stored["classifiers"].items()},
        correction=by_name(stored["correction"], [*inputs["link"], "intercept"], [*INPUTS["link"], "intercept"]),
        note=stored["note"],
    )
    model.classifiers["paper"].log_odds(np.zeros((1, len(ATTRIBUTES))))
    model.classifiers["adaptive"].log_odds(np.zeros((1, len(statistics.FEATURES))))
    return model


def _migrated(stored: dict[str, Any]) -> Model:
    """Return the model of a file in format 1 or 2. Its page weights and page classifiers are not used."""
    inputs = {part: stored["inputs"][part] for part in ("attributes", "link")}
    of_links = {name: parts for name, parts in stored["classifiers"].items() if name in _LINK_CLASSIFIERS}
    model = _checked(stored | {"inputs": inputs, "classifiers": of_links})
    return replace(model, classifiers={**load_model(DEFAULT).classifiers, **model.classifiers}, had_page_weights=True)


def _checked(stored: dict[str, Any]) -> Model:
    """Return the model, if this release has its inputs. Of the page features, it needs only those that it uses."""
    of_pages = (parts for name, parts in stored["classifiers"].items() if name not in _LINK_CLASSIFIERS)
    needed = stored["inputs"] | {"page": [name for parts in of_pages for name in parts["inputs"]]}
    if unknown := [each for part, names in needed.items() for each in names if each not in INPUTS[part]]:
        raise _UnknownInputError(unknown[0])
    return _from_arrays(stored)
