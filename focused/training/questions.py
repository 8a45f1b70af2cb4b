"""What the study compares."""

from dataclasses import dataclass

from focused.links.model_names import ALIASES, NAIVE_BAYES, SVM, VARIANTS
from focused.links.strategies import PROBABILISTIC, STRATEGIES

REFERENCE = "linear-svm"  # where the question is not about the model
ABLATED = ("wordnet", "embeddings", "classifier", "learning", "negatives")


@dataclass(frozen=True, slots=True)
class StudyConfiguration:
    strategy: str
    model: str = REFERENCE
    without: str = ""

    def __str__(self) -> str:
        uses_model = self.strategy in PROBABILISTIC
        return self.strategy + f" {self.model}" * uses_model + f" without {self.without}" * bool(self.without)


def questions() -> dict[str, list[StudyConfiguration]]:
    """Return each question with the configurations that answer it. Each is tested against the question's best."""
    asked = {"strategy": [StudyConfiguration(name) for name in STRATEGIES]}
    for strategy in ("paper", "adaptive"):
        for family, variants in (("Naive Bayes", NAIVE_BAYES), ("SVM", SVM), ("model", VARIANTS)):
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
