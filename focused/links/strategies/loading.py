"""Making a strategy by its name: one of ours, or one that the user names in FOCUSED_STRATEGIES."""

from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from traceback import extract_tb
from typing import Any

import numpy as np

from focused.base.arrays import Floats, Records
from focused.base.errors import FocusedError
from focused.extraction.document import Document
from focused.links.examples import TrainingExample
from focused.links.records import LINK_RECORD
from focused.links.strategies import STRATEGIES
from focused.links.strategies.base import Strategy, StrategyContext

MOST_SCORE = 1e8  # the frontier's tiers lie beyond it


def make_strategy(name: str, context: StrategyContext) -> Strategy:
    if context.user_strategy:
        return CheckedStrategy(context, context.user_strategy)
    strategy: Strategy = resolve_name(f"{__package__}.{STRATEGIES[name]}")(context)
    return strategy


def load_strategy(name: str, path: Any) -> type[Strategy]:
    """Return the class that an import path names, or raise FocusedError."""
    try:
        found = resolve_name(path) if isinstance(path, str) else path
    except Exception as error:  # the user's module may raise anything
        raise FocusedError(
            f"Cannot import the strategy {name} from {path} ({type(error).__name__}: {error})."
            " Its module must be installed, or in a folder on PYTHONPATH."
        ) from None
    if not (isinstance(found, type) and issubclass(found, Strategy)) or found.score is Strategy.score:
        raise FocusedError(f"The strategy {name} should be a subclass of focused.Strategy with a method score.")
    return found


class CheckedStrategy(Strategy):
    """Runs a user's strategy, and makes its errors end the crawl with one line."""

    def __init__(self, context: StrategyContext, kind: type[Strategy]) -> None:
        super().__init__(context)
        self._name = kind.__name__
        with self._reporting():
            self._strategy = kind(context)
            self.floor = float(self._strategy.floor)
        self.learns = self._strategy.learns or kind.learn is not Strategy.learn
        self.score(np.zeros(2, LINK_RECORD))

    def annotate(self, parent: TrainingExample, document: Document, link_features: Records) -> None:
        with self._reporting():
            self._strategy.annotate(parent, document, link_features)

    def learn(self, example: TrainingExample) -> None:
        with self._reporting():
            self._strategy.learn(example)

    def refit(self) -> None:
        with self._reporting():
            self._strategy.refit()

    def score(self, link_features: Records) -> Floats:
        with self._reporting():
            scores = np.asarray(self._strategy.score(link_features), float)
        if scores.shape != link_features.shape or np.isnan(scores).any():
            raise FocusedError(f"{self._name}.score should return one number for each link, and no NaN.")
        return np.asarray(np.clip(scores, -MOST_SCORE, MOST_SCORE))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except FocusedError:
            raise
        except Exception as error:
            frames = extract_tb(error.__traceback__)
            frame = frames[min(2, len(frames) - 1)]  # the first two are this method and its caller
            where = f"{frame.filename}, line {frame.lineno}"
            raise FocusedError(f"The strategy {self._name} failed at {where}: {error!r}.") from None
