"""What the study compares."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from focused.base.errors import FocusedError
from focused.links.model_names import ALIASES, NAIVE_BAYES, SVM, VARIANTS
from focused.links.strategies import PROBABILISTIC, STRATEGIES

REFERENCE = "linear-svm"  # where the question is not about the model
ABLATED = ("wordnet", "embeddings", "classifier", "learning", "negatives")
MODEL_QUESTIONS = ("model for paper", "model for adaptive")


@dataclass(frozen=True, slots=True)
class StudyConfiguration:
    """One contestant of the study: a strategy, its model, and any part that is switched off."""

    strategy: str
    model: str = REFERENCE
    without: str = ""

    def __str__(self) -> str:
        name = self.strategy
        if self.strategy in PROBABILISTIC:
            name += f" {self.model}"
        if self.without:
            name += f" without {self.without}"
        return name


def questions(models: Sequence[str] = (), strategies: Collection[str] = ()) -> dict[str, list[StudyConfiguration]]:
    """Return each question with the configurations that answer it. Each is tested against the question's best.

    The user's `strategies` join ours. So do their `models`, unless some of ours are among those.
    """
    compared = models if set(models) & set(VARIANTS) else (*VARIANTS, *models)
    asked = {"strategy": [StudyConfiguration(name) for name in (*STRATEGIES, *strategies)]}
    for strategy in ("paper", "adaptive"):
        for family, variants in (("Naive Bayes", NAIVE_BAYES), ("SVM", SVM), ("model", compared)):
            asked[f"{family} for {strategy}"] = [StudyConfiguration(strategy, variant) for variant in variants]
    for model in ALIASES.values():
        asked[f"attributes for {model}"] = [
            StudyConfiguration("paper", model),
            StudyConfiguration("two-attribute", model),
        ]
        asked[f"WordNet for {model}"] = [
            StudyConfiguration("paper", model),
            StudyConfiguration("paper", model, "wordnet"),
        ]
    asked["parts of adaptive"] = [StudyConfiguration("adaptive", without=part) for part in ("", *ABLATED)]
    return asked


def chosen_questions(
    names: Sequence[str], models: Sequence[str], strategies: Collection[str], only: Sequence[str] = ()
) -> dict[str, list[StudyConfiguration]]:
    """Return the questions with these `names`. With none, return all, or those with the user's own contestants.

    If `only` names some strategies, no other takes part, and the question "strategy" has each with every model.
    """
    known = questions(models, strategies)
    if unknown := set(names) - set(known):
        raise FocusedError(f"No question {unknown.pop()!r}: give one of {', '.join(map(repr, known))}.")
    if only:
        asked = {"strategy": _contestants(only, models, strategies)}
        return asked | {name: _restricted(name, known[name], only) for name in names if name not in asked}
    chosen = list(names)
    if models and not set(names) & set(MODEL_QUESTIONS):
        chosen += MODEL_QUESTIONS
    if strategies and not names:
        chosen.append("strategy")
    return {question: known[question] for question in chosen or known}


def _contestants(only: Sequence[str], models: Sequence[str], strategies: Collection[str]) -> list[StudyConfiguration]:
    """Return a configuration for each of the `only` strategies, and for each model if the strategy takes one."""
    known = [*STRATEGIES, *strategies]
    contestants = []
    for name in dict.fromkeys(only):
        if name in (*ALIASES, *VARIANTS) and name not in known:
            raise FocusedError(f"{name} is a model, and no strategy: give --strategy adaptive --model {name}.")
        if name not in known:
            raise FocusedError(f"No strategy {name!r}: give one of {', '.join(known)}.")
        if models and name in PROBABILISTIC:
            contestants += [StudyConfiguration(name, model) for model in models]
        else:
            contestants.append(StudyConfiguration(name))
    if models and set(only).isdisjoint(PROBABILISTIC):
        raise FocusedError(f"--model needs a --strategy that takes one: add one of {', '.join(PROBABILISTIC)}.")
    return contestants


def _restricted(
    question: str, contestants: Sequence[StudyConfiguration], only: Sequence[str]
) -> list[StudyConfiguration]:
    """Return those of a question's contestants that have one of the `only` strategies."""
    if chosen := [contestant for contestant in contestants if contestant.strategy in only]:
        return chosen
    raise FocusedError(f"The question {question!r} needs --strategy {contestants[0].strategy}: add it.")
