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
    names: Sequence[str], models: Sequence[str], strategies: Collection[str]
) -> dict[str, list[StudyConfiguration]]:
    """Return the questions with these `names`. With none, return all, or those with the user's own contestants."""
    known = questions(models, strategies)
    if unknown := set(names) - set(known):
        raise FocusedError(f"No question {unknown.pop()!r}: give one of {', '.join(map(repr, known))}.")
    chosen = list(names)
    if models and not set(names) & set(MODEL_QUESTIONS):
        chosen += MODEL_QUESTIONS
    if strategies and not names:
        chosen.append("strategy")
    return {question: known[question] for question in chosen or known}
