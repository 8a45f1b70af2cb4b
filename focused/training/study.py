"""The study: train in folds, and try every configuration on the topics that its models have not seen."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from focused.base.arrays import Flags, Floats
from focused.base.errors import FocusedError
from focused.links.model_files import Model, load_model
from focused.links.model_names import VARIANTS
from focused.links.strategies import PROBABILISTIC
from focused.links.strategies.base import Strategy
from focused.training.datasets import Examples
from focused.training.fit_links import untrained_model
from focused.training.labelled_topics import LabelledTopic
from focused.training.questions import StudyConfiguration
from focused.training.replay import Index, Recording, Replay
from focused.training.runner import STEERING, Runner, fit_models, recording_of

Models = Mapping[tuple[str, str], Model]  # by variant, and by the part that it was trained without


@dataclass(frozen=True, kw_only=True, slots=True)
class Trial:
    """The result of one replayed crawl: one configuration, on one topic, from one start."""

    configuration: StudyConfiguration
    topic: str
    start: str
    finds: Flags  # for each page of the budget in turn; False for those never fetched
    relevant: int
    kept_f1: float
    not_recorded: float  # the share of the links that it chose
    microseconds_per_link: float

    @property
    def harvest(self) -> float:
        return float(self.finds.mean())


def run_trial(
    recording: Recording,
    topic: LabelledTopic,
    start: str,
    configuration: StudyConfiguration,
    model: Model,
    user_strategy: type[Strategy] | None = None,
) -> Trial:
    """Crawl without dropping links, so that only the order is compared."""
    replay = Replay(
        recording,
        topic,
        start,
        model,
        strategy=configuration.strategy,
        without=configuration.without,
        prune=False,
        user_strategy=user_strategy,
    )
    meter = _Meter()
    fetched = []
    for page in replay:
        meter.attach(replay.crawl.learner.strategy)  # the first page may choose the sense, and so renew the strategy
        fetched.append(page.url)
    replay.crawl.learner.review()
    kept = {page.url for page in replay.store.record.pages(whole=False) if page.is_kept} - topic.unlabelled
    found = topic.relevant.intersection(fetched) - topic.unlabelled
    finds = np.zeros(topic.pages, bool)
    finds[: len(fetched)] = [url in topic.relevant for url in fetched]
    return Trial(
        configuration=configuration,
        topic=topic.topic,
        start=start,
        finds=finds,
        relevant=len(topic.relevant),
        kept_f1=2 * len(kept & found) / (len(kept) + len(found) or 1),
        not_recorded=replay.share_not_recorded,
        microseconds_per_link=1e6 * meter.seconds / max(meter.links, 1),
    )


class _Meter:
    """Times all that a strategy does, and counts the links that it is shown."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.links = 0
        self._strategy: object = None

    def attach(self, strategy: object) -> None:
        if strategy is not self._strategy:
            self._strategy = strategy
            for name in ("annotate", "learn", "refit", "score"):
                setattr(strategy, name, self._timed(getattr(strategy, name), counts=name == "annotate"))

    def _timed(self, method: Callable[..., Any], *, counts: bool) -> Callable[..., Any]:
        def timed(*arguments: Sequence[Any]) -> Any:
            began = time.process_time()
            result = method(*arguments)
            self.seconds += time.process_time() - began
            if counts:
                self.links += len(arguments[-1])
            return result

        return timed


@dataclass(frozen=True, kw_only=True, slots=True)
class Findings:
    """The results of a study."""

    trials: list[Trial]
    predictions: list[dict[str, Any]]  # a row for each topic, model and set of inputs

    def restricted_to(self, configurations: Sequence[StudyConfiguration]) -> "Findings":
        """Return the findings without the predictions of classifiers that none of the configurations uses."""
        used = {(configuration.strategy, configuration.model) for configuration in configurations}
        predictions = [row for row in self.predictions if (row["strategy"], row["model"]) in used]
        return Findings(trials=self.trials, predictions=predictions)


class Comparison:
    """A cross-validated comparison of configurations. Topic i is in fold i modulo `folds`.

    No label of a fold's topics touches the models that they are tried with, not even through the crawls that gave those
    models their examples. Model `files` are tried as they are. With one topic there is nothing to train on, and the
    shipped models are tried.
    """

    def __init__(
        self,
        runner: Runner,
        configurations: Sequence[StudyConfiguration],
        folds: int,
        files: Mapping[str, Model] | None = None,
        strategies: Mapping[str, type[Strategy]] | None = None,
    ) -> None:
        if folds < 2:
            raise FocusedError("A study needs two folds at least, to train on one and try the other.")
        if len({topic.topic for topic in runner.topics if not topic.has_only_seeds}) < len(runner.topics):
            raise FocusedError("A study needs each topic once, with a budget larger than its number of seeds.")
        self._runner = runner
        self._configurations = configurations
        self._folds = min(folds, len(runner.topics))
        self._strategies = strategies or {}
        self._given = {(name, ""): model for name, model in (files or {}).items()}
        self._trained = list(
            dict.fromkeys((c.model, c.without) for c in configurations if c.model not in (files or ()))
        )
        if self._folds == 1:
            if untrained := [name for name, _ in self._trained if name not in VARIANTS]:
                raise FocusedError(f"{untrained[0]} needs a second topic to be trained on: add one, or give a file.")
            self._given |= {(name, part): load_model(name) for name, part in self._trained}
            self._trained = []

    def run(self) -> Findings:
        runner, topics = self._runner, self._runner.topics
        models, held_out = self._train()
        if not held_out:
            held_out = [own for (own,) in runner.examples("Drawing links", [untrained_model()], thorough=False)]
        tasks = [
            (runner.index, topic, self._configurations, models[i % self._folds], self._strategies)
            for i, topic in enumerate(topics)
        ]
        trials = [trial for own in runner.each("Comparing", _topic_trials, tasks) for trial in own]
        rows = [_predictions(topics[i].topic, own, models[i % self._folds]) for i, own in enumerate(held_out)]
        return Findings(trials=trials, predictions=[row for own in rows for row in own])

    def _train(self) -> tuple[Sequence[Models], list[Examples]]:
        """Return each fold's models, and each topic's held-out examples if any crawls had no part switched off."""
        runner = self._runner
        models = [dict(self._given) for _ in range(self._folds)]
        held_out: list[Examples] = []
        for part in dict.fromkeys(without for _, without in self._trained):
            variants = [name for name, without in self._trained if without == part]
            label = f"Training without {part}" if part else "Training"
            first = runner.examples(f"{label}: first crawls", [untrained_model()], thorough=False, without=part)
            steering = [fitted[0] for fitted in self._fit(label, [STEERING], [own * self._folds for own in first])]
            examples = runner.examples(f"{label}: crawls", steering, thorough=not part, without=part)
            if not part:
                held_out = [own[i % self._folds] for i, own in enumerate(examples)]
            for fold, fitted in enumerate(self._fit(label, variants, examples)):
                models[fold] |= {(model.variant, part): model for model in fitted}
        return models, held_out

    def _fit(self, label: str, variants: Sequence[str], examples: Sequence[Sequence[Examples]]) -> list[list[Model]]:
        tasks = [
            (variants, [own[fold] for i, own in enumerate(examples) if i % self._folds != fold])
            for fold in range(self._folds)
        ]
        return self._runner.each(f"{label}: fitting", fit_models, tasks)


def _topic_trials(
    index: Index,
    topic: LabelledTopic,
    configurations: Sequence[StudyConfiguration],
    models: Models,
    strategies: Mapping[str, type[Strategy]],
) -> list[Trial]:
    recording = recording_of(index)
    return [
        run_trial(recording, topic, start, c, models[c.model, c.without], strategies.get(c.strategy))
        for c in configurations
        for start in topic.starts
    ]


def _predictors(model: Model) -> dict[str, Callable[[Floats], Floats]]:
    """Return the model's classifiers by strategy. One that reads text is left out, as the examples have none."""
    if model.own:
        return {} if model.own.reads_text else {"paper": model.own.log_odds_of}
    return {strategy: model.classifiers[strategy].log_odds for strategy in PROBABILISTIC}


def _predictions(topic: str, examples: Examples, models: Models) -> list[dict[str, Any]]:
    """Score each classifier on the same links, drawn at random from the topic's frontiers."""
    labels, attributes = examples.link_labels[examples.is_random], examples.attributes[examples.is_random]
    inputs = {"two-attribute": attributes[:, :2], "paper": attributes, "adaptive": examples.links[examples.is_random]}
    rows = []
    for (variant, part), model in models.items():
        if part or not 0 < labels.sum() < len(labels):
            continue
        for strategy, predict in _predictors(model).items():
            began = time.perf_counter()
            log_odds = predict(inputs[strategy])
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
