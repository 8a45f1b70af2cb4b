"""The interface of a strategy."""

from dataclasses import dataclass, field
from math import inf, log
from pathlib import Path

import numpy as np

from focused.base.arrays import Floats, Records, sigmoid
from focused.extraction.document import Document
from focused.links.examples import TrainingExample
from focused.links.model_files import Model
from focused.relevance.weights import Recipe
from focused.topic.topic import Topic

FAR_BELOW = log(2)  # a link half as likely as another is not worth fetching while that one's host rests
BELOW = log(1.25)  # nor is one this much less likely, if there are plenty of better ones


@dataclass(frozen=True, kw_only=True, slots=True)
class StrategyContext:
    """What a strategy may draw on."""

    model: Model
    topic: Topic
    recipe: Recipe = Recipe.STATIC  # the scorer's
    ontology: Path | None = None
    is_within_site: bool = False  # the crawl starts at a site's front page, and has to find the topic from there
    without: frozenset[str] = frozenset()  # parts switched off, to measure what they earn
    user_strategy: "type[Strategy] | None" = None  # if the crawl's is not one of ours
    advice: dict[int, bool] = field(default_factory=dict)  # a language model's verdicts on links so far, by their keys


class Strategy:
    """Scores links; higher is fetched sooner. All its state comes from `learn`, so training examples restore it.

    A subclass needs only `score`. That, `floor`, `annotate`, `learn` and `refit` are public; see docs/classifiers.md.
    """

    floor = -inf  # links at or below it are dropped
    margin = margin_if_middling = inf  # finite only where scores are log-probabilities
    learns = False  # whether training examples change the scores of waiting links

    def __init__(self, context: StrategyContext) -> None:
        self.context = context

    def annotate(self, parent: TrainingExample, document: Document, link_features: Records) -> None:
        """Set the `carried` link features of the links of a page just fetched."""

    def learn(self, example: TrainingExample) -> None:
        """Learn from one fetch and its verdict."""

    def refit(self) -> None:
        """Do the costlier part of learning. The frontier is scored again next."""

    def score(self, link_features: Records) -> Floats:
        """Return a number for each link."""
        raise NotImplementedError

    def expect(self, link_features: Records) -> None:
        """Say that this link's probability is wanted after the next scoring, which may work it out on the way."""

    def probability(self, link_features: Records) -> Floats:
        """Return how likely each link is to be relevant. A strategy with no such notion asks the paper's model."""
        return sigmoid(self.context.model.paper_log_odds(link_features))

    def last_resort(self) -> float:
        """Return the floor that holds when no link is above the usual one."""
        return self.floor

    def is_topic_exhausted(self) -> bool:
        """Whether so few of the latest pages were relevant that the crawl should stop."""
        return False

    def raised_floor(self) -> float:
        """Return the floor for a crawl that need not try every link before it ends, as one from seeds must."""
        return self.floor

    def reset_patience(self) -> None:
        """Forget the run of irrelevant pages, since there are new seeds to try."""

    def wants_seeds(self) -> bool:
        """Whether the harvest rate is low enough to search for more seeds."""
        return False

    def learned_model(self) -> Model:
        return self.context.model


def oldest_first(scores: Floats, link_features: Records) -> Floats:
    """Break ties between `scores` by the order of discovery."""
    return np.asarray(scores - 1e-12 * link_features["order"])
