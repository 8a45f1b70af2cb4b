"""Fit the page judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from focused.base.arrays import Flags, Floats, sigmoid
from focused.intelligence.judge import FEATURES, Judge, JudgeWeights
from focused.representation.embeddings import BUILT_IN
from focused.representation.impression import MOST_QUALIFIERS, SIGNALS, Impression
from focused.representation.parts import SUPPORT

PENALTY = 25.0
CONDITION_PENALTY = 4.0
NOISE = 0.02  # the share of labels that are taken to be wrong
FULL_WEIGHT = 120  # pages; a larger crawl counts no more, so that each topic counts alike
# These set the bar, or speak against a page. Every other input can only speak for one.
MAY_COUNT_AGAINST = {
    "has_terms",
    "is_class",
    "is_phrase",
    "breadth",
    "has_conditions",
    "named_outsider",
    "defined_outsider",
}
# Where labels follow from URLs, as in manuals, an unbounded fit judges by the URL and not by the text.
MOST_WEIGHT = {"url_keywords": 2.0, "url_meaning": 1.0, "folder": 0.8}
# Each crawl is also seen thinned to these shares of relevant pages, at this weight.
SHARES = (0.05, 0.9)
THINNED = 0.15
# For want of examples with qualifiers or exclusions: one applies to a page that mentions it early or often.
USUAL_CONDITION = np.array([1.0, 0.5, 1.5, 0.5, 2.0, 2.0, 1.0, -3.0])
# Whatever noisy labels say, one that a page never mentions does not apply to it.
UNMENTIONED, MOST_MEANING = -3.0, 2.0


@dataclass(frozen=True, slots=True)
class Pile:
    """The pages of one crawl."""

    pages: Sequence[Impression]
    labels: Flags
    is_labelled: Flags
    weight: float = 1.0
    encoder: str = BUILT_IN


def fit_judge(piles: Sequence[Pile], encoder: str = "") -> JudgeWeights:
    piles = [pile for pile in piles if pile.is_labelled.any()]
    signals = np.array([page.signals for pile in piles for page in pile.pages])
    first, condition = _fit(SIGNALS, signals, piles, USUAL_CONDITION, is_fixed=False)
    weights = JudgeWeights(first=first, second=np.zeros(len(FEATURES) + 1), condition=condition, encoder=encoder)
    piles = [variant for pile in piles for variant in (pile, *_thinned(pile))]
    features = np.concatenate([judge_of(weights, pile.pages).features(pile.pages) for pile in piles])
    return replace(weights, second=_fit(FEATURES, features, piles, condition, is_fixed=True)[0])


def judge_of(weights: JudgeWeights, pages: Sequence[Impression]) -> Judge:
    judge = Judge(weights)
    for page in pages:
        judge.meet(page)
    return judge


def _thinned(pile: Pile) -> Iterator[Pile]:
    """A judge must hold whether few pages are relevant or nearly all."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(pile.is_labelled))
    good, bad = order[pile.labels[order]], order[~pile.labels[order]]
    for share in SHARES:
        kept = [*good[: round(len(bad) * share / (1 - share))], *bad[: round(len(good) * (1 - share) / share)]]
        if 10 <= len(kept) < 0.99 * len(order):
            yield Pile([pile.pages[n] for n in kept], pile.labels[kept], pile.is_labelled[kept], THINNED * pile.weight)


def _fit(
    names: Sequence[str], features: Floats, piles: Sequence[Pile], condition: Floats, *, is_fixed: bool
) -> tuple[Floats, Floats]:
    """Fit subject and conditions as two logistic factors, with signs held, to stay sensible on other kinds of page."""
    labels = np.concatenate([pile.labels for pile in piles])
    weights = np.concatenate([p.is_labelled * p.weight * min(1, FULL_WEIGHT / p.is_labelled.sum()) for p in piles])
    rows = np.zeros((len(labels), MOST_QUALIFIERS + 1, len(SUPPORT) + 1))
    for row, page in zip(rows, (page for pile in piles for page in pile.pages), strict=True):
        row.flat[: len(page.conditions)] = page.conditions
    owners, places = np.nonzero(rows[:, :, 0])
    rows = rows[owners, places]
    signed = rows[:, :1] * np.column_stack([rows[:, 1:], np.ones(len(rows))])
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.05)
    scaled = np.column_stack([(features - mean) / spread, np.ones(len(features))])
    start = np.append(np.zeros(scaled.shape[1]), condition)
    penalty = np.concatenate([np.full(len(names), PENALTY), [0], np.full(len(condition), CONDITION_PENALTY)])

    def loss(both: Floats) -> tuple[float, Floats]:
        subject, met = sigmoid(scaled @ both[: len(names) + 1]), sigmoid(signed @ both[len(names) + 1 :])
        chance = NOISE + (1 - 2 * NOISE) * subject * np.exp(np.bincount(owners, np.log(met + 1e-12), len(labels)))
        pull = weights * (chance - labels) / (chance * (1 - chance)) * (chance - NOISE)
        value = -weights @ np.log(np.where(labels, chance, 1 - chance)) + penalty @ (both - start) ** 2 / 2
        slope = np.append(scaled.T @ (pull * (1 - subject)), signed.T @ (pull[owners] * (1 - met)))
        return float(value), slope + penalty * (both - start)

    bounds: list[tuple[float | None, float | None]] = [
        (None if name in MAY_COUNT_AGAINST else 0, MOST_WEIGHT[name] * scale if name in MOST_WEIGHT else None)
        for name, scale in zip(names, spread, strict=True)
    ]
    free = [(0, None)] * (len(SUPPORT) - 1) + [(0, MOST_MEANING), (None, UNMENTIONED)]
    bounds += [(None, None), *([(weight, weight) for weight in condition] if is_fixed else free)]
    fitted = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    own = fitted[: len(names)] / spread
    return np.append(own, fitted[len(names)] - own @ mean), fitted[len(names) + 1 :]
