"""The user's classifiers as `--model` names them: an import path with any parameters, as in sklearn.svm.SVC(C=3)."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from focused.base.errors import FocusedError
from focused.links.model_names import ALIASES, VARIANTS

_TRIAL_ROWS = 400


def estimator_named(call: str) -> Any:
    """Return the classifier, unfitted, or raise FocusedError. Nothing is evaluated but literals."""
    path, parameters = _parsed(call)
    try:
        kind = resolve_name(path)
    except (ImportError, AttributeError, ValueError):
        kind = None
    if not (isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "get_params")):
        raise _no_model(call)
    with failures_of(call):
        estimator = kind(**parameters)
        if not is_classifier(estimator):
            raise _no_model(call)
    if "random_state" in estimator.get_params() and "random_state" not in parameters:
        estimator.set_params(random_state=0)
    return estimator


def checked_name(given: str) -> str:
    """Return a variant's own name, or a classifier's once it has been tried, so that a bad one fails early."""
    if (name := ALIASES.get(given, given.strip())) not in VARIANTS:
        estimator, random = estimator_named(name), np.random.default_rng(0)
        with failures_of(name), warnings.catch_warnings(action="ignore"):
            estimator.fit(random.random((_TRIAL_ROWS, 4)), np.arange(_TRIAL_ROWS) % 2 > 0)
    return name


def file_stem(name: str) -> str:
    """Return the class and its parameters in a form that any file system takes."""
    path, _, parameters = name.partition("(")
    return re.sub(r"[^\w.-]+", "-", f"{path.rpartition('.')[2]} {parameters}").strip("-")


@contextmanager
def failures_of(call: str) -> Iterator[None]:
    try:
        yield
    except FocusedError:
        raise
    except Exception as error:  # an estimator may raise anything
        raise FocusedError(f"--model {call}: {' '.join(str(error).split())[:300]}") from None


def _parsed(call: str) -> tuple[str, dict[str, Any]]:
    try:
        node = ast.parse(call, mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise _no_model(call) from None
    if not isinstance(node, ast.Call):
        return call, {}
    try:
        parameters = {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords if keyword.arg}
    except (ValueError, TypeError):
        parameters = {}
    if node.args or len(parameters) < len(node.keywords):
        raise FocusedError(f"--model {call}: give each parameter by name, as a literal, as in SVC(C=3, kernel='rbf').")
    return ast.unparse(node.func), parameters


def _no_model(call: str) -> FocusedError:
    return FocusedError(
        f"{call!r} is no model: give one of {', '.join(VARIANTS)}, or a scikit-learn classifier,"
        " as in 'sklearn.svm.SVC(C=3)'."
    )
