"""The study: train in folds, and try every contestant on the topics that its models have not seen."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from focused.base.errors import FocusedError
from focused.intelligence.models.files import Model
from focused.study.contestants import Contestant
from focused.study.examples import Examples
from focused.study.laboratory import STEERING, Laboratory, fit_models, recording_of
from focused.study.recording import Index
from focused.study.topics import LabelledTopic
from focused.study.training import untrained_model
from focused.study.trials import Trial, run_trial

Models = Mapping[tuple[str, str], Model]  # by variant, and by the part that it was trained without


@dataclass(frozen=True, kw_only=True, slots=True)
class Findings:
    trials: list[Trial]
    predictions: list[dict[str, Any]]  # a row for each topic, model and set of inputs


class Comparison:
    """Topic i is in fold i modulo `folds`. No label of a fold's topics touches the models that they are tried with,
    not even through the crawls that gave those models their examples.
    """

    def __init__(self, laboratory: Laboratory, contestants: Sequence[Contestant], folds: int) -> None:
        if min(len(laboratory.topics), folds) < 2:
            raise FocusedError("A study needs two topics and two folds at least, to train on one and try the other.")
        if len({topic.topic for topic in laboratory.topics if not topic.is_shelf}) < len(laboratory.topics):
            raise FocusedError("A study needs each topic once, with a budget larger than its number of seeds.")
        self._laboratory = laboratory
        self._contestants = contestants
        self._folds = min(folds, len(laboratory.topics))

    def run(self) -> Findings:
        laboratory, topics = self._laboratory, self._laboratory.topics
        models: list[dict[tuple[str, str], Model]] = [{} for _ in range(self._folds)]
        held_out: list[Examples] = []
        for part in dict.fromkeys(contestant.without for contestant in self._contestants):
            variants = list(dict.fromkeys(c.model for c in self._contestants if c.without == part))
            label = f"Training without {part}" if part else "Training"
            first = laboratory.examples(f"{label}: first crawls", [untrained_model()], thorough=False, without=part)
            steering = [fitted[0] for fitted in self._fit(label, [STEERING], [own * self._folds for own in first])]
            examples = laboratory.examples(f"{label}: crawls", steering, thorough=not part, without=part)
            held_out = held_out if part else [own[i % self._folds] for i, own in enumerate(examples)]
            for fold, fitted in enumerate(self._fit(label, variants, examples)):
                models[fold] |= {(model.variant, part): model for model in fitted}
        tasks = [(laboratory.index, t, self._contestants, models[i % self._folds]) for i, t in enumerate(topics)]
        trials = [trial for own in laboratory.each("Comparing", _topic_trials, tasks) for trial in own]
        rows = [_predictions(topics[i].topic, own, models[i % self._folds]) for i, own in enumerate(held_out)]
        return Findings(trials=trials, predictions=[row for own in rows for row in own])

    def _fit(self, label: str, variants: Sequence[str], examples: Sequence[Sequence[Examples]]) -> list[list[Model]]:
        tasks = [
            (variants, [own[fold] for i, own in enumerate(examples) if i % self._folds != fold])
            for fold in range(self._folds)
        ]
        return self._laboratory.each(f"{label}: fitting", fit_models, tasks)


def _topic_trials(index: Index, topic: LabelledTopic, contestants: Sequence[Contestant], models: Models) -> list[Trial]:
    recording = recording_of(index)
    return [
        run_trial(recording, topic, start, c, models[c.model, c.without]) for c in contestants for start in topic.starts
    ]


def _predictions(topic: str, examples: Examples, models: Models) -> list[dict[str, Any]]:
    """Score each classifier on the same links, drawn at random from the topic's frontiers."""
    labels, attributes = examples.link_labels[examples.is_random], examples.attributes[examples.is_random]
    inputs = {"two-attribute": attributes[:, :2], "paper": attributes, "adaptive": examples.links[examples.is_random]}
    rows = []
    for (variant, part), model in models.items():
        for strategy, features in inputs.items() if not part and 0 < labels.sum() < len(labels) else ():
            began = time.perf_counter()
            log_odds = model.classifiers[strategy].log_odds(features)
            seconds = time.perf_counter() - began
            rows.append(
                {
                    "strategy": strategy,
                    "model": variant,
                    "topic": topic,
                    "precision": precision_score(labels, log_odds > 0, zero_division=np.nan),
                    "recall": recall_score(labels, log_odds > 0),
                    "roc_area": roc_auc_score(labels, log_odds),
                    "microseconds_per_link": 1e6 * seconds / len(labels),
                }
            )
    return rows
