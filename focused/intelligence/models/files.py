"""Model files: versioned plain arrays, through joblib."""

import sys
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numpy as np

from focused.arrays import Floats
from focused.errors import FocusedError
from focused.files import replacing
from focused.frontier.evidence import ATTRIBUTES
from focused.intelligence import experience, judge
from focused.intelligence.judge import JudgeWeights
from focused.intelligence.models.classifiers import Classifier
from focused.intelligence.models.variants import ALIASES, VARIANTS

FORMAT_VERSION = 1
INPUTS = {"attributes": list(ATTRIBUTES), "link": list(experience.FEATURES), "page": list(judge.FEATURES)}


@dataclass(frozen=True, kw_only=True, slots=True)
class Model:
    """Everything trained. No part of it depends on a topic's words."""

    variant: str
    classifiers: Mapping[str, Classifier]  # by the strategy that uses each
    judge: JudgeWeights
    correction: Floats = field(default_factory=lambda: np.zeros(len(experience.FEATURES) + 1))  # learned in crawls
    note: str = ""  # how it was made


def save_model(model: Model, path: Path) -> None:
    import joblib

    with replacing(path) as file:
        joblib.dump(_canonical({"format": FORMAT_VERSION, "inputs": INPUTS, **asdict(model)}), file, compress=3)


def _canonical(value: Any) -> Any:
    """Make equal values one object. A pickle records which are, and would differ from process to process."""
    if isinstance(value, dict):
        return {sys.intern(name): _canonical(part) for name, part in value.items()}
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value).view(np.dtype(value.dtype.name))
    return sys.intern(value) if isinstance(value, str) else value


def load_model(name: str) -> Model:
    """Load a shipped model by name, or any by path. A joblib file can run code."""
    import joblib

    variant = ALIASES.get(name, name)
    source = _shipped(variant) if variant in VARIANTS else Path(name).expanduser()
    if not source.is_file():
        raise FocusedError(f"No model {name!r}: give nb, svm, {', '.join(VARIANTS)} or the path of a joblib file.")
    retrain = "Make a new one with `scrapy train`, or leave out -a model."
    try:
        with source.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("error", "Trying to unpickle estimator")
            stored = joblib.load(file)
    except Exception as error:  # unpickling damaged bytes can raise anything
        raise FocusedError(
            f"The model file {name} is damaged or unreadable ({type(error).__name__}). {retrain}"
        ) from None
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise FocusedError(f"{name} is not a model file of focused. {retrain}")
    if stored["format"] > FORMAT_VERSION:
        raise FocusedError(f"{name} has model format {stored['format']}, newer than this release: upgrade focused.")
    if stored.get("inputs") != INPUTS:
        raise FocusedError(f"The model file {name} was trained on other attributes. {retrain}")
    try:
        return _from_arrays(stored)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise FocusedError(f"The model file {name} is incomplete. {retrain}") from None


def _from_arrays(stored: dict[str, Any]) -> Model:
    model = Model(
        variant=stored["variant"],
        classifiers={name: Classifier(**parts) for name, parts in stored["classifiers"].items()},
        judge=JudgeWeights(**stored["judge"]),
        correction=stored["correction"],
        note=stored["note"],
    )
    model.classifiers["paper"].log_odds(np.zeros((1, len(ATTRIBUTES))))
    model.classifiers["adaptive"].log_odds(np.zeros((1, len(experience.FEATURES))))
    return model


def _shipped(variant: str) -> Traversable:
    packaged = files("focused") / "models" / f"{variant}.joblib"  # in a wheel or an egg
    return packaged if packaged.is_file() else Path(__file__).parents[3] / "models" / f"{variant}.joblib"
