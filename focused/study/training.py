"""Fit the page judge and the link models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from focused.base.arrays import Flags, Floats
from focused.base.errors import FocusedError
from focused.intelligence import experience, judge
from focused.intelligence.judge import JudgeWeights
from focused.intelligence.models.classifiers import Classifier
from focused.intelligence.models.files import Model
from focused.intelligence.models.fitting import fit
from focused.intelligence.strategies.context_graph import LAYERS
from focused.representation.embeddings import BUILT_IN, KEYWORDS, MULTILINGUAL, Basis, title_of
from focused.representation.evidence import ATTRIBUTES
from focused.representation.impression import SIGNALS
from focused.study.examples import Examples
from focused.study.judging import USUAL_CONDITION, fit_judge

DISTANCE_SIGNALS = SIGNALS.index("title_meaning")  # the later ones are too sparse or alike for Gaussian Naive Bayes
_BASES = {BUILT_IN: Basis.WORDS, MULTILINGUAL: Basis.SENTENCES, KEYWORDS: Basis.KEYWORDS}


def untrained_model() -> Model:
    """Return a model that simply adds up evidence, to steer the crawls that give the first examples."""

    def weights(names: Sequence[str], **chosen: float) -> Floats:
        return np.array([chosen.get(name, 0.0) for name in names])

    first = np.append(weights(SIGNALS, body_meaning=10, keyword_density=2, term_density=2), -4.5)
    second = np.append(weights(judge.FEATURES, first_look=1), 0)
    link = weights(experience.FEATURES, name_words=2, name_meaning=3, mean_parent=2, place_record=2)
    return Model(
        variant="untrained",
        classifiers={
            "paper": Classifier(form="linear", arrays={"weights": np.ones(len(ATTRIBUTES))}, intercept=-2),
            "adaptive": Classifier(form="linear", arrays={"weights": link}, intercept=-3),
        },
        judges=dict.fromkeys(Basis, JudgeWeights(first=first, second=second, condition=USUAL_CONDITION)),
    )


def fit_judges(examples: Examples) -> dict[str, JudgeWeights]:
    """Return a judge for each basis that the examples show both kinds of page under."""
    _need_both(np.concatenate([pile.labels[pile.is_labelled] for pile in examples.piles]), "pages")
    judges = {}
    for encoder in dict.fromkeys(pile.encoder for pile in examples.piles):
        piles = [pile for pile in examples.piles if pile.encoder == encoder]
        if len({label for pile in piles for label in pile.labels[pile.is_labelled]}) == 2:
            judges[_BASES[encoder].value] = fit_judge(piles, title_of(encoder))
    return judges


def fit_model(variant: str, examples: Examples, judges: Mapping[str, JudgeWeights], note: str = "") -> Model:
    attributes, labels = examples.attributes[examples.is_random], examples.link_labels[examples.is_random]
    _need_both(labels, "links")
    order = np.random.default_rng(0).permutation(len(examples.links))  # the slower fits take the first rows only
    mixed = np.random.default_rng(0).permutation(len(labels))
    classifiers = {
        "adaptive": fit(variant, examples.links[order], examples.link_labels[order], calibrate=True),
        "paper": fit(variant, attributes[mixed], labels[mixed]),
        "two-attribute": fit(variant, attributes[mixed, :2], labels[mixed]),
    }
    return Model(variant=variant, classifiers=classifiers | _distance_classifiers(examples), judges=judges, note=note)


def _distance_classifiers(examples: Examples) -> dict[str, Classifier]:
    """Fit what the ordinal and context-graph strategies use: a page's link distance, from its own signals."""
    signals, layers = examples.signals[:, :DISTANCE_SIGNALS], examples.page_layers
    # Ordinal regression by replication: a copy of the data for each threshold, which share all weights but their own.
    thresholds = np.repeat(np.arange(LAYERS - 1), len(layers))
    copies = np.hstack([np.tile(signals, (LAYERS - 1, 1)), np.eye(LAYERS - 1)[thresholds]])
    ordinal = fit("linear-svm", copies, np.tile(layers, LAYERS - 1) <= thresholds)
    classifiers = {
        "ordinal": replace(ordinal, arrays={"weights": ordinal.arrays["weights"][:DISTANCE_SIGNALS]}),
        "ordinal-baseline": fit("logistic", signals, layers == 0),
    }
    empty = Classifier(form="linear", arrays={"weights": np.zeros(DISTANCE_SIGNALS)}, intercept=-1e3)
    for layer in range(LAYERS):
        members = layers == layer
        classifiers[f"layer-{layer}"] = fit("gaussian-nb", signals, members) if members.sum() > 1 else empty
    return {name: replace(one, columns=list(range(DISTANCE_SIGNALS))) for name, one in classifiers.items()}


def _need_both(labels: Flags, what: str) -> None:
    if labels.all() or not labels.any():
        raise FocusedError(
            f"The crawls met {labels.sum()} relevant {what} among {len(labels)}, and training needs both kinds:"
            " check that the topics' URLs are those of the WARC files."
        )
