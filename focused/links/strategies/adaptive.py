"""The default: a link model that takes every verdict as an example, tunnels, and knows when to stop."""

from collections import deque
from dataclasses import replace
from math import log

import numpy as np

from focused.base.arrays import Floats, Records, log_sigmoid, logit, sigmoid
from focused.base.statistics import fit_correction
from focused.links.classifiers import Classifier
from focused.links.examples import RELEVANT, TrainingExample
from focused.links.model_files import Model
from focused.links.records import NAMES_QUALIFIER, as_rows, from_rows
from focused.links.statistics import FEATURES, FOLDER, SITE, SURE, ContentPrior, LinkStatistics
from focused.links.strategies.base import BELOW, FAR_BELOW, Strategy, StrategyContext

# Set by replaying the training topics, each left out of its model.
EXAMPLES = 1_000  # the latest verdicts, on which the correction is fitted
PRECISION = 2.0  # how firmly the correction is held to the trained model
HOMING = 15.0  # log-odds for each unit of nearness to the topic; halved by each find
CURIOSITY = 0.3  # log-odds granted to a link into a folder never tried, and as much again for a new site
CALM = 3  # pages in a row without a find; from then on hubs gain,
RESTLESS = 8  # fully after this many more,
HUBS = 1.5  # these log-odds, and eight times as much before the first find
QUALIFIER = 0.75  # log-odds for a link that names a qualifier of the topic; a contrast term costs thrice that
EXCLUSION = 5.0
ADVICE = 2.0  # log-odds for a link that a language model has chosen, and against one that it has not, to start from
MOST_OWN_LOG_ODDS = 4.0  # of the user's classifier, so that verdicts can still correct it
LEAST_PROBABILITY = 0.02
TUNNEL_LENGTH = 4  # irrelevant pages in a row on one path
TUNNEL_FLOOR = -100.0  # dropped links that may be tunnelled through score above it, the rest below
PATIENCE = 40  # irrelevant pages in a row, after which dropped links are no longer tried
DRY_SPELL = 100  # the topic has run dry when this many pages in a row hold
DRY_FINDS = 3  # fewer relevant ones than this
# Set by crawls for narrow and harder topics. After GRACE off-topic pages in a row, each further one raises the floor.
NEAR_MISS = 0.25  # a page with this topicality does not count as off topic, and one with half of it counts half
GRACE = 1  # pages
PAGES_PER_RISE, MORE_PER_FIND = 0.6, 0.06  # the floor's logarithm rises by 1 for so many pages
PAGES_PER_RISE_BEFORE_A_FIND = 4.0
SEARCH_SPELL = 12  # new seeds are wanted when this many pages in a row hold
SEARCH_HARVEST = 0.4  # a smaller share than this


class Adaptive(Strategy):
    floor = log(LEAST_PROBABILITY)
    margin, margin_if_middling = FAR_BELOW, BELOW
    learns = True

    def __init__(self, context: StrategyContext) -> None:
        super().__init__(context)
        self.statistics = LinkStatistics()
        self._content_prior = ContentPrior()
        self._classifier = context.model.classifiers["adaptive"]
        self._start = context.model.correction
        if "classifier" in context.without or context.model.own:
            self._classifier = Classifier(form="linear", arrays={"weights": np.zeros(len(FEATURES))})
            self._start = np.zeros(len(FEATURES) + 1)
        self._correction = self._start
        self._examples = np.ones((EXAMPLES, len(FEATURES) + 1))
        self._verdicts, self._own_offsets = np.zeros(EXAMPLES), np.zeros(EXAMPLES)
        self._advice, self._advice_weight = np.zeros(EXAMPLES), ADVICE
        self._count = 0
        self._recent: deque[bool] = deque(maxlen=DRY_SPELL)
        self._misses = 0
        self._off_topic = 0.0  # pages in a row, each by how surely it is so; copies and spam do not count
        self._found = 0
        self._since_find = 0
        self._expected: Records | None = None
        self._last_asked: tuple[bytes, Floats, Floats] = (b"", np.zeros(0), np.zeros(0))

    def learn(self, example: TrainingExample) -> None:
        is_relevant, is_seed = example.relevance >= RELEVANT, example.link_features["forced"][0] > 0
        if example.page_features is not None:
            if is_relevant and is_seed:
                self.reset_patience()  # a good seed, added to a crawl that ran dry
            self._recent.append(is_relevant)
            self._misses = 0 if is_relevant else self._misses + 1
            self._found += is_relevant
            if is_relevant:
                self._off_topic = 0.0
            elif example.is_informative and not (self._found and is_seed):  # the finds' own links are still to be tried
                self._off_topic += max(1 - example.topicality / NEAR_MISS, 0)
            self._since_find = 0 if example.topicality > SURE else self._since_find + 1
        if "learning" in self.context.without or ("negatives" in self.context.without and not is_relevant):
            return
        self._content_prior.learn(example)
        if example.is_informative and not is_seed:  # a seed was nobody's prediction
            slot = self._count % EXAMPLES
            self._examples[slot, :-1] = self._predict(example.link_features)[0]
            self._verdicts[slot] = example.topicality
            self._own_offsets[slot] = self._own_log_odds(example.link_features)[0]
            self._advice[slot] = self._advice_on(example.link_features)[0]
            self._count += 1
        self.statistics.learn(example)
        self._last_asked = (b"", *self._last_asked[1:])

    def refit(self) -> None:
        self.statistics.refit()
        if self._count and "correction" not in self.context.without:
            count = self._count
            examples = np.column_stack([self._examples[:count], self._advice[:count]])
            start = np.append(self._start, ADVICE)
            offset = self._classifier.log_odds(examples[:, :-2]) + examples @ start + self._own_offsets[:count]
            weights = start + fit_correction(examples, self._verdicts[:count], offset, PRECISION)
            self._correction, self._advice_weight = weights[:-1], max(float(weights[-1]), 0.0)

    def score(self, link_features: Records) -> Floats:
        log_odds = self._log_odds_beside_expected(link_features)
        # Until the topic is found, no link is likely to be relevant: head for whatever is nearest to it.
        lostness, restlessness = 0.5**self.statistics.finds, min(max(self._since_find - CALM, 0), RESTLESS) / RESTLESS
        log_odds += HOMING * lostness * (link_features["meaning"].sum(axis=1) + link_features["definition"][:, 1])
        if restlessness:  # what the menus of all a site's pages name is at the top of its tree
            everywhere = np.minimum(link_features["parents"] / (self.statistics.tries(link_features, SITE) + 1), 1)
            is_hub = np.maximum(link_features["in_menu"] * everywhere**2, 0.5 * link_features["is_index"])
            log_odds += HUBS * restlessness * (1 + 7 * lostness) * is_hub
        for group in (SITE, FOLDER):
            log_odds += CURIOSITY / np.sqrt(1 + self.statistics.tries(link_features, group))
        log_odds += QUALIFIER / NAMES_QUALIFIER * link_features["qualified"]
        log_odds[log_odds > 0] /= 1 + 3 * lostness  # or all would round to certainty, and lose their order
        onward = np.flatnonzero(link_features["is_next"] | link_features["is_listing"])
        if len(onward):  # the next page of a listing is as good as the listing has been
            listing = logit(self.statistics.sibling_yield(link_features[onward])) - 1
            log_odds[onward] = np.maximum(log_odds[onward], listing)
        log_odds -= EXCLUSION * link_features["excluded"]
        log_worth = self._content_prior.log_worth(link_features) / (1 + lostness)
        scores = log_sigmoid(log_odds) + log_worth
        if self.context.advice:  # it may send a link to the back, but never drops one
            advised = log_sigmoid(log_odds + self._advice_weight * self._advice_on(link_features)) + log_worth
            scores = np.where(
                scores > self.floor, np.maximum(advised, self.floor + (scores - self.floor) / 100), advised
            )
        scores = np.maximum(scores, TUNNEL_FLOOR + 1)
        lost = (link_features["distance"] > TUNNEL_LENGTH) | (link_features["excluded"] > 0)
        return np.asarray(scores + TUNNEL_FLOOR * (lost & (scores <= self.floor)))

    def expect(self, link_features: Records) -> None:
        self._expected = link_features

    def probability(self, link_features: Records) -> Floats:
        self._expected = None
        return sigmoid(self._predict(link_features)[1] + self._advice_weight * self._advice_on(link_features))

    def last_resort(self) -> float:
        return TUNNEL_FLOOR if self._misses < PATIENCE or not self._found else self.floor

    def has_run_dry(self) -> bool:
        return len(self._recent) == DRY_SPELL and sum(self._recent) < DRY_FINDS and self._misses >= PATIENCE / 2

    def raised_floor(self) -> float:
        pages = PAGES_PER_RISE + MORE_PER_FIND * self._found if self._found else PAGES_PER_RISE_BEFORE_A_FIND
        return self.floor + max(self._off_topic - GRACE, 0) / pages

    def reset_patience(self) -> None:
        self._recent.clear()
        self._misses, self._off_topic = 0, 0.0

    def wants_seeds(self) -> bool:
        latest = list(self._recent)[-SEARCH_SPELL:]
        return len(latest) == SEARCH_SPELL and sum(latest) < SEARCH_HARVEST * SEARCH_SPELL

    def learned_model(self) -> Model:
        return replace(self.context.model, correction=self._correction)

    def _predict(self, link_features: Records) -> tuple[Floats, Floats]:
        """Return features and log-odds. A page's verdict follows its prediction, so they are often at hand."""
        if self._last_asked[0] != link_features.tobytes():
            features = self.statistics.features(link_features)
            self._last_asked = (link_features.tobytes(), features, self._log_odds(features, link_features))
        return self._last_asked[1:]

    def _log_odds_beside_expected(self, link_features: Records) -> Floats:
        """One more row costs next to nothing, and one row alone as much as a page's links."""
        expected, self._expected = self._expected, None
        if expected is None:
            return self._log_odds(self.statistics.features(link_features), link_features)
        both = from_rows(np.concatenate([as_rows(expected), as_rows(link_features)]))
        features = self.statistics.features(both)
        log_odds = self._log_odds(features, both)
        self._last_asked = (expected.tobytes(), features[:1], log_odds[:1])
        return log_odds[1:]

    def _log_odds(self, features: Floats, link_features: Records) -> Floats:
        start = self._classifier.log_odds(features) + self._own_log_odds(link_features)
        return np.asarray(start + features @ self._correction[:-1] + self._correction[-1])

    def _own_log_odds(self, link_features: Records) -> Floats:
        own = self.context.model.own
        if own is None or "classifier" in self.context.without:
            return np.zeros(len(link_features))
        return np.clip(own.log_odds(link_features), -MOST_OWN_LOG_ODDS, MOST_OWN_LOG_ODDS)

    def _advice_on(self, link_features: Records) -> Floats:
        """Return 1 for a link that the language model has chosen, -1 for one that it has passed over, and else 0."""
        if not (advice := self.context.advice):
            return np.zeros(len(link_features))
        return np.array([2.0 * advice[key] - 1 if key in advice else 0.0 for key in link_features["key"].tolist()])
