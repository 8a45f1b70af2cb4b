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
from focused.links.records import LINK_DIMENSIONS, NAMES_QUALIFIER, as_rows, from_rows
from focused.links.statistics import FEATURES, FOLDER, SITE, SURE, ContentPrior, LinkStatistics
from focused.links.strategies.base import BELOW, FAR_BELOW, Strategy, StrategyContext

# Set by replaying the training topics, each left out of its model.
EXAMPLES = 1_000  # the latest verdicts, on which the correction is fitted
PRECISION = 2.0  # how firmly the correction is held to the trained model
SIMILARITY_WEIGHT = 15.0  # log-odds for each unit of similarity to the topic; halved by each relevant page
EXPLORATION_BONUS = 0.3  # log-odds for a link into a folder never tried, and as much again for a new site
HUB_BONUS = 1.5  # log-odds, and eight times as much before the first relevant page
HUB_BONUS_AFTER_MISSES = 3  # it begins after so many pages in a row that are not surely relevant,
HUB_BONUS_RAMP = 8  # and is whole after this many more
# Set by crawls of manuals from their front pages. They are halved by each relevant page too.
SITE_WIDE_BONUS = 3.0  # log-odds for a link that every page of the site has, as its main tables of contents do
DEPTH_PENALTY = 1.0  # log-odds for each link away from the front page
DEFINITION_SHARE = 0.5
QUALIFIER = 0.75  # log-odds for a link that names a qualifier of the topic; a contrast term costs thrice that
EXCLUSION = 5.0
ADVICE = 2.0  # log-odds for a link that a language model has chosen, and against one that it has not, to start from
MOST_OWN_LOG_ODDS = 4.0  # of the user's classifier, so that verdicts can still correct it
LEAST_PROBABILITY = 0.02
TUNNEL_LENGTH = 4  # irrelevant pages in a row on one path
TUNNEL_FLOOR = -100.0  # dropped links that may be tunnelled through score above it, the rest below
PATIENCE = 40  # irrelevant pages in a row, after which dropped links are no longer tried
EXHAUSTION_PAGES = 100  # the topic is exhausted when this many pages in a row hold
EXHAUSTION_FINDS = 3  # fewer relevant ones than this
# Set by crawls for narrow and harder topics. After GRACE off-topic pages in a row, each further one raises the floor.
NEAR_MISS = 0.25  # a page with this topicality does not count as off topic, and one with half of it counts half
GRACE = 1  # pages
PAGES_PER_RISE, MORE_PER_FIND = 0.6, 0.06  # the floor's logarithm rises by 1 for so many pages
PAGES_PER_RISE_BEFORE_A_FIND = 4.0
SITE_GRACE = 10  # pages, in place of GRACE where the crawl has no search to fall back on
SEARCH_SPELL = 12  # new seeds are wanted when this many pages in a row hold
SEARCH_HARVEST = 0.4  # a smaller share than this


class Adaptive(Strategy):
    """The default strategy: the trained link model, corrected by this crawl's verdicts, with bonuses for exploring."""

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
        self._recent: deque[bool] = deque(maxlen=EXHAUSTION_PAGES)
        self._misses = 0
        self._off_topic = 0.0  # pages in a row, each by how surely it is so; copies and spam do not count
        self._found = 0
        self._since_find = 0
        self._misleading = np.zeros(LINK_DIMENSIONS, np.float32)
        self._expected: Records | None = None
        self._last_asked: tuple[bytes, Floats, Floats] = (b"", np.zeros(0), np.zeros(0))

    def learn(self, example: TrainingExample) -> None:
        is_relevant, is_seed = example.relevance >= RELEVANT, example.link_features["forced"][0] > 0
        if example.page_features is not None:
            self._count_page(example, is_relevant=is_relevant, is_seed=is_seed)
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

    def _count_page(self, example: TrainingExample, *, is_relevant: bool, is_seed: bool) -> None:
        """Update the counts of finds and misses, which say when to tunnel, to search again and to stop."""
        if is_relevant and is_seed:
            self.reset_patience()  # a good seed, added to a crawl that had exhausted its topic
        self._recent.append(is_relevant)
        if is_relevant:
            self._found += 1
            self._misses, self._off_topic = 0, 0.0
        else:
            self._misses += 1
            if example.is_informative and not (self._found and is_seed):  # the finds' own links are still to be tried
                self._off_topic += max(1 - example.topicality / NEAR_MISS, 0)
        self._since_find = 0 if example.topicality > SURE else self._since_find + 1

    def refit(self) -> None:
        self.statistics.refit()
        if self.context.is_within_site:
            self._misleading = self.statistics.misleading_part(self.context.topic.vector)
        if self._count and "correction" not in self.context.without:
            count = self._count
            examples = np.column_stack([self._examples[:count], self._advice[:count]])
            start = np.append(self._start, ADVICE)
            offset = self._classifier.log_odds(examples[:, :-2]) + examples @ start + self._own_offsets[:count]
            weights = start + fit_correction(examples, self._verdicts[:count], offset, PRECISION)
            self._correction, self._advice_weight = weights[:-1], max(float(weights[-1]), 0.0)

    def score(self, link_features: Records) -> Floats:
        """Return the log of the chance that each link leads to relevant content, with bonuses for exploring."""
        exploration = 0.5**self.statistics.finds  # 1 until the topic is found, and soon 0 after that
        log_odds = self._log_odds_beside_expected(link_features)
        log_odds += exploration * self._approach_bonus(link_features)
        log_odds += self._hub_bonus(link_features, exploration)
        for group in (SITE, FOLDER):
            log_odds += EXPLORATION_BONUS / np.sqrt(1 + self.statistics.tries(link_features, group))
        log_odds += QUALIFIER / NAMES_QUALIFIER * link_features["qualified"]
        log_odds[log_odds > 0] /= 1 + 3 * exploration  # or all would round to certainty, and lose their order
        onward = np.flatnonzero(link_features["is_next"] | link_features["is_listing"])
        if len(onward):  # the next page of a listing is as good as the listing has been
            listing = logit(self.statistics.sibling_yield(link_features[onward])) - 1
            log_odds[onward] = np.maximum(log_odds[onward], listing)
        log_odds -= EXCLUSION * link_features["excluded"]
        log_worth = self._content_prior.log_worth(link_features) / (1 + exploration)
        scores = log_sigmoid(log_odds) + log_worth
        if self.context.advice:  # it may send a link to the back, but never drops one
            advised = log_sigmoid(log_odds + self._advice_weight * self._advice_on(link_features)) + log_worth
            least = self.floor + (scores - self.floor) / 100
            scores = np.where(scores > self.floor, np.maximum(advised, least), advised)
        scores = np.maximum(scores, TUNNEL_FLOOR + 1)
        is_past_tunnel = (link_features["distance"] > TUNNEL_LENGTH) | (link_features["excluded"] > 0)
        scores[is_past_tunnel & (scores <= self.floor)] += TUNNEL_FLOOR
        return np.asarray(scores)

    def _approach_bonus(self, link_features: Records) -> Floats:
        """Return log-odds for the links that may lead towards the topic, for as long as none is likely to be on it."""
        name, surroundings = link_features["meaning"].T
        definition = link_features["definition"][:, 1]
        if not self.context.is_within_site:
            return np.asarray(SIMILARITY_WEIGHT * (name + surroundings + definition))
        # In a table of contents, the text around a link is other links.
        similarity = name - link_features["vector"] @ self._misleading + DEFINITION_SHARE * definition
        bonus = SIMILARITY_WEIGHT * similarity + SITE_WIDE_BONUS * self._share_of_site(link_features) ** 2
        return np.asarray(bonus - DEPTH_PENALTY * (link_features["depth"] - 1.0))

    def _hub_bonus(self, link_features: Records, exploration: float) -> Floats | float:
        """Return log-odds for the links to indexes and to the top of a site's menus, after a run of misses."""
        misses = self._since_find - HUB_BONUS_AFTER_MISSES
        if misses <= 0:
            return 0.0
        in_every_menu = link_features["in_menu"] * self._share_of_site(link_features) ** 2
        hub_scores = np.maximum(in_every_menu, 0.5 * link_features["is_index"])
        return np.asarray(HUB_BONUS * min(misses / HUB_BONUS_RAMP, 1) * (1 + 7 * exploration) * hub_scores)

    def _share_of_site(self, link_features: Records) -> Floats:
        """Return the share of its site's fetched pages that have each link."""
        return np.asarray(np.minimum(link_features["parents"] / (self.statistics.tries(link_features, SITE) + 1), 1))

    def expect(self, link_features: Records) -> None:
        self._expected = link_features

    def probability(self, link_features: Records) -> Floats:
        self._expected = None
        return sigmoid(self._predict(link_features)[1] + self._advice_weight * self._advice_on(link_features))

    def last_resort(self) -> float:
        return TUNNEL_FLOOR if self._misses < PATIENCE or not self._found else self.floor

    def is_topic_exhausted(self) -> bool:
        return (
            len(self._recent) == EXHAUSTION_PAGES
            and sum(self._recent) < EXHAUSTION_FINDS
            and self._misses >= PATIENCE / 2
        )

    def raised_floor(self) -> float:
        pages = PAGES_PER_RISE + MORE_PER_FIND * self._found if self._found else PAGES_PER_RISE_BEFORE_A_FIND
        if not self.context.is_within_site:
            return self.floor + max(self._off_topic - GRACE, 0) / pages
        if not self._found:  # the topic may still be behind any table of contents
            return self.floor
        return self.floor + max(self._off_topic - SITE_GRACE, 0) / pages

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
        """Return the links' log-odds, and keep those of the expected link. One more row costs next to nothing."""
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
