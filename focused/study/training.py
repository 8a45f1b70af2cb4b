"""Fit the link models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from focused.base.arrays import Flags, Floats
from focused.base.errors import FocusedError
from focused.intelligence import experience
from focused.intelligence.models.classifiers import Classifier
from focused.intelligence.models.files import Model
from focused.intelligence.models.fitting import fit
from focused.intelligence.strategies.context_graph import LAYERS
from focused.relevance.page import SIGNALS
from focused.representation.evidence import ATTRIBUTES
from focused.study.examples import Examples

# Every page has these. The others are too sparse or alike for Gaussian Naive Bayes.
DISTANCE_FEATURES = (
    *("widened_body", "widened_opening", "widened_url", "widened_links", "keyword_density", "opening_keywords"),
    *("url_keywords", "term_density", "opening_terms", "has_terms"),
)
_COLUMNS = list(map(SIGNALS.index, DISTANCE_FEATURES))


def untrained_model() -> Model:
    """Return a model that simply adds up evidence, to steer the crawls that give the first examples."""

    def weights(names: Sequence[str], **chosen: float) -> Floats:
        return np.array([chosen.get(name, 0.0) for name in names])

    link = weights(experience.FEATURES, name_words=2, name_meaning=3, mean_parent=2, place_record=2)
    return Model(
        variant="untrained",
        classifiers={
            "paper": Classifier(form="linear", arrays={"weights": np.ones(len(ATTRIBUTES))}, intercept=-2),
            "adaptive": Classifier(form="linear", arrays={"weights": link}, intercept=-3),
        },
    )


def fit_model(variant: str, examples: Examples, note: str = "") -> Model:
    attributes, labels = examples.attributes[examples.is_random], examples.link_labels[examples.is_random]
    _need_both(labels, "links")
    order = np.random.default_rng(0).permutation(len(examples.links))  # the slower fits take the first rows only
    mixed = np.random.default_rng(0).permutation(len(labels))
    classifiers = {
        "adaptive": fit(variant, examples.links[order], examples.link_labels[order], calibrate=True),
        "paper": fit(variant, attributes[mixed], labels[mixed]),
        "two-attribute": fit(variant, attributes[mixed, :2], labels[mixed]),
    }
    return Model(variant=variant, classifiers=classifiers | _distance_classifiers(examples), note=note)


def _distance_classifiers(examples: Examples) -> dict[str, Classifier]:
    """Fit what the ordinal and context-graph strategies use: a page's link distance, from its own signals."""
    signals, layers = examples.signals[:, _COLUMNS], examples.page_layers
    # Ordinal regression by replication: a copy of the data for each threshold, which share all weights but their own.
    thresholds = np.repeat(np.arange(LAYERS - 1), len(layers))
    copies = np.hstack([np.tile(signals, (LAYERS - 1, 1)), np.eye(LAYERS - 1)[thresholds]])
    ordinal = fit("linear-svm", copies, np.tile(layers, LAYERS - 1) <= thresholds)
    classifiers = {
        "ordinal": replace(ordinal, arrays={"weights": ordinal.arrays["weights"][: len(_COLUMNS)]}),
        "ordinal-baseline": fit("logistic", signals, layers == 0),
    }
    empty = Classifier(form="linear", arrays={"weights": np.zeros(len(_COLUMNS))}, intercept=-1e3)
    for layer in range(LAYERS):
        members = layers == layer
        classifiers[f"layer-{layer}"] = fit("gaussian-nb", signals, members) if members.sum() > 1 else empty
    return {name: replace(one, columns=_COLUMNS) for name, one in classifiers.items()}


def _need_both(labels: Flags, what: str) -> None:
    if labels.all() or not labels.any():
        raise FocusedError(
            f"The crawls met {labels.sum()} relevant {what} among {len(labels)}, and training needs both kinds:"
            " check that the topics' URLs are those of the WARC files."
        )
