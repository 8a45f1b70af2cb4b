"""The default: a link model that takes every verdict as an example, tunnels, and knows when to stop."""

from collections import deque
from dataclasses import replace
from math import log

import numpy as np

from focused.base.arrays import Floats, Records, log_sigmoid, logit, sigmoid
from focused.base.logistic import fit_correction
from focused.intelligence.experience import FEATURES, FOLDER, SITE, SURE, Experience
from focused.intelligence.lesson import RELEVANT, Lesson
from focused.intelligence.models.classifiers import Classifier
from focused.intelligence.models.files import Model
from focused.intelligence.prospects import Prospects
from focused.intelligence.strategies.base import BELOW, FAR_BELOW, Setting, Strategy
from focused.representation.evidence import NAMES_QUALIFIER, as_rows, from_rows

# Set by replaying the training topics, each left out of its model.
EXAMPLES = 1_000  # the latest verdicts, on which the correction is fitted
PRECISION = 2.0  # how firmly the correction is held to the trained model
HOMING = 15.0  # log-odds for each unit of nearness to the topic; halved by each find
CURIOSITY = 0.3  # log-odds granted to a link into a folder never tried, and as much again for a new site
CALM = 3  # pages in a row without a find; from then on hubs gain,
RESTLESS = 8  # fully after this many more,
HUBS = 1.5  # these log-odds, and eight times as much before the first find
QUALIFIER = 0.5  # log-odds for a link that names a qualifier of the topic; one that names a rival loses thrice that
EXCLUSION = 5.0
LEAST_PROBABILITY = 0.02
TUNNEL_LENGTH = 4  # irrelevant pages in a row on one path
TUNNEL_FLOOR = -100.0  # dropped links that may be tunnelled through score above it, the rest below
PATIENCE = 40  # irrelevant pages in a row, after which dropped links are no longer tried
DRY_SPELL = 100  # the topic has run dry when this many pages in a row hold
DRY_FINDS = 3  # fewer relevant ones than this
SEARCH_SPELL = 12  # new seeds are wanted when this many pages in a row hold
SEARCH_HARVEST = 0.4  # a smaller share than this


class Adaptive(Strategy):
    floor = log(LEAST_PROBABILITY)
    margin, margin_if_middling = FAR_BELOW, BELOW
    learns = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.experience = Experience()
        self._prospects = Prospects()
        self._classifier = setting.model.classifiers["adaptive"]
        self._start = setting.model.correction
        if "classifier" in setting.without:
            self._classifier = Classifier(form="linear", arrays={"weights": np.zeros(len(FEATURES))})
            self._start = np.zeros(len(FEATURES) + 1)
        self._correction = self._start
        self._examples = np.ones((EXAMPLES, len(FEATURES) + 1))
        self._verdicts = np.zeros(EXAMPLES)
        self._count = 0
        self._recent: deque[bool] = deque(maxlen=DRY_SPELL)
        self._misses = 0
        self._found = 0
        self._since_find = 0
        self._expected: Records | None = None
        self._last_asked: tuple[bytes, Floats, Floats] = (b"", np.zeros(0), np.zeros(0))

    def learn(self, lesson: Lesson) -> None:
        is_relevant = lesson.relevance >= RELEVANT
        if lesson.impression is not None:
            if is_relevant and lesson.evidence["forced"][0]:
                self.take_heart()  # a good seed, added to a crawl that ran dry
            self._recent.append(is_relevant)
            self._misses = 0 if is_relevant else self._misses + 1
            self._found += is_relevant
            self._since_find = 0 if lesson.topicality > SURE else self._since_find + 1
        if "learning" in self.setting.without or ("negatives" in self.setting.without and not is_relevant):
            return
        self._prospects.learn(lesson)
        if lesson.is_telling and not lesson.evidence["forced"][0]:  # a seed was nobody's prediction
            slot = self._count % EXAMPLES
            self._examples[slot, :-1] = self._predict(lesson.evidence)[0]
            self._verdicts[slot] = lesson.topicality
            self._count += 1
        self.experience.learn(lesson)
        self._last_asked = (b"", *self._last_asked[1:])

    def settle(self) -> None:
        self.experience.settle()
        if self._count and "correction" not in self.setting.without:
            examples, start = self._examples[: self._count], self._start
            offset = self._classifier.log_odds(examples[:, :-1]) + examples @ start
            self._correction = start + fit_correction(examples, self._verdicts[: self._count], offset, PRECISION)

    def score(self, evidence: Records) -> Floats:
        log_odds = self._log_odds_beside_expected(evidence)
        # Until the topic is found, no link is likely to be relevant: head for whatever is nearest to it.
        lostness, restlessness = 0.5**self.experience.finds, min(max(self._since_find - CALM, 0), RESTLESS) / RESTLESS
        log_odds += HOMING * lostness * (evidence["meaning"].sum(axis=1) + evidence["definition"][:, 1])
        if restlessness:  # what the menus of all a site's pages name is at the top of its tree
            everywhere = np.minimum(evidence["parents"] / (self.experience.tries(evidence, SITE) + 1), 1)
            is_hub = np.maximum(evidence["in_menu"] * everywhere**2, 0.5 * evidence["is_index"])
            log_odds += HUBS * restlessness * (1 + 7 * lostness) * is_hub
        for group in (SITE, FOLDER):
            log_odds += CURIOSITY / np.sqrt(1 + self.experience.tries(evidence, group))
        log_odds += QUALIFIER / NAMES_QUALIFIER * evidence["qualified"]
        log_odds[log_odds > 0] /= 1 + 3 * lostness  # or all would round to certainty, and lose their order
        onward = np.flatnonzero(evidence["is_next"] | evidence["is_listing"])
        if len(onward):  # the next page of a listing is as good as the listing has been
            listing = logit(self.experience.sibling_yield(evidence[onward])) - 1
            log_odds[onward] = np.maximum(log_odds[onward], listing)
        scores = log_sigmoid(log_odds - EXCLUSION * evidence["excluded"])
        scores += self._prospects.log_worth(evidence) / (1 + lostness)
        scores = np.maximum(scores, TUNNEL_FLOOR + 1)
        lost = (evidence["distance"] > TUNNEL_LENGTH) | (evidence["excluded"] > 0)
        return np.asarray(scores + TUNNEL_FLOOR * (lost & (scores <= self.floor)))

    def expect(self, evidence: Records) -> None:
        self._expected = evidence

    def probability(self, evidence: Records) -> Floats:
        self._expected = None
        return sigmoid(self._predict(evidence)[1])

    def last_resort(self) -> float:
        return TUNNEL_FLOOR if self._misses < PATIENCE or not self._found else self.floor

    def has_run_dry(self) -> bool:
        return len(self._recent) == DRY_SPELL and sum(self._recent) < DRY_FINDS and self._misses >= PATIENCE / 2

    def take_heart(self) -> None:
        self._recent.clear()
        self._misses = 0

    def wants_seeds(self) -> bool:
        latest = list(self._recent)[-SEARCH_SPELL:]
        return len(latest) == SEARCH_SPELL and sum(latest) < SEARCH_HARVEST * SEARCH_SPELL

    def learned_model(self) -> Model:
        return replace(self.setting.model, correction=self._correction)

    def _predict(self, evidence: Records) -> tuple[Floats, Floats]:
        """Return features and log-odds. A page's lesson comes right after its prediction, so they are often at hand."""
        if self._last_asked[0] != evidence.tobytes():
            features = self.experience.features(evidence)
            self._last_asked = (evidence.tobytes(), features, self._log_odds(features))
        return self._last_asked[1:]

    def _log_odds_beside_expected(self, evidence: Records) -> Floats:
        """One more row costs next to nothing, and one row alone as much as a page's links."""
        expected, self._expected = self._expected, None
        if expected is None:
            return self._log_odds(self.experience.features(evidence))
        features = self.experience.features(from_rows(np.concatenate([as_rows(expected), as_rows(evidence)])))
        log_odds = self._log_odds(features)
        self._last_asked = (expected.tobytes(), features[:1], log_odds[:1])
        return log_odds[1:]

    def _log_odds(self, features: Floats) -> Floats:
        return np.asarray(self._classifier.log_odds(features) + features @ self._correction[:-1] + self._correction[-1])
