"""The scorer: the probability that a downloaded page is on topic."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from focused.base.arrays import Floats, sigmoid
from focused.relevance.context import Context
from focused.relevance.correction import Correction, Examples
from focused.relevance.distillation import Distillation
from focused.relevance.features import PAGE_FEATURES, PageFeatures, Sample
from focused.relevance.weights import Recipe, Weights

MOST_LOG_ODDS = 7.0
WITHOUT_QUOTE = 0.02  # what is left of the probability of a page that lacks a quoted phrase
IN_QUOTED_CHAPTER = 0.7  # and of one beside pages that have it: a half-match stays under 0.5
MAX_MARKS = 500
# Added to the log-odds of a page that is scored alone, since fewer of an archive's pages are relevant than of a fit's.
# On topics left out of the fit, it keeps a fifth fewer unrelated pages for 0.004 of F1. Twice as much costs 0.017.
ARCHIVE_PRIOR = -0.25

_HAS_VECTORS, _IS_ENCODED = PAGE_FEATURES.index("has_vectors"), PAGE_FEATURES.index("is_encoded")


class Scorer:
    """Scores a page by itself, and then among the crawl's other pages.

    The context is fed by the pages' own scores only, and those depend on nothing but the topic. So it cannot feed on
    itself and drift from what was asked. A language model's verdicts then correct the result, examples that the topic
    does not explain raise it, exclusions and quotes lower it, and the user's labels have the last word.
    """

    def __init__(
        self,
        weights: Weights,
        recipe: Recipe,
        labels: Mapping[int, bool],
        distillation: Distillation | None = None,
        *,
        is_alone: bool = False,
    ) -> None:
        """Start with no pages. `labels` are the user's verdicts by URL hash.

        A scorer that `is_alone` has no context, and can score any page.
        """
        self._weights = weights
        self._recipe = recipe
        self._labels = labels
        self._is_alone = is_alone
        self._context = Context(by_encoding=recipe in (Recipe.SENTENCE, Recipe.MULTILINGUAL))
        self._distillation = distillation or Distillation()
        self._labelled: dict[int, Sample] = {}
        self._examples: Examples | None = None
        self._correction: Correction | None = None
        self._corrected_at = 0

    def partial_fit(self, sample: Sample) -> None:
        """Add a page to the context in which pages are scored."""
        self._context.add(sample.page, float(self.own_log_odds([sample.page])[0]))
        self._learn_from([sample])

    def relabel(self, labels: Mapping[int, bool], samples: Iterable[Sample]) -> None:
        """Replace the labels, and refit only the correction. `samples` are the fitted pages whose labels are new."""
        self._labels = labels
        self._labelled = {key: sample for key, sample in self._labelled.items() if key in labels}
        self._examples = self._correction = None
        self._learn_from(samples)

    def _learn_from(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            if sample.page.key in self._labels and len(self._labelled) < MAX_MARKS:
                self._labelled[sample.page.key] = sample
                self._correction = None

    def probabilities(self, samples: Sequence[Sample]) -> Floats:
        """Return the probability that each of these pages, all fitted before, is on topic."""
        if self._labelled and (self._correction is None or self._context.count > 1.1 * self._corrected_at):
            self._fit_labels()
        pages, found = _pages_of(samples), self._uncorrected(samples)
        found = self._correction.apply(pages, found) if self._correction else found
        user_labels, llm_labels = self._labels, self._distillation.verdicts
        pairs = zip(pages, found, strict=True)
        return np.array([user_labels.get(page.key, llm_labels.get(page.key, chance)) for page, chance in pairs], float)

    def gains(self, samples: Sequence[Sample]) -> Floats:
        """Return how informative a language model's verdict on each page would be."""
        return self._distillation.gains(samples, self._in_context)

    def own_log_odds(self, pages: Sequence[PageFeatures]) -> Floats:
        """Return the log-odds that each page has by itself, under the recipe for what was read of it."""
        found = []
        for page in pages:
            recipe = Recipe.given(vectors=page.values[_HAS_VECTORS] > 0, encoder=page.values[_IS_ENCODED] > 0)
            found.append(self._weights.alone[recipe].log_odds(page.values))
        return np.asarray(np.clip(found, -MOST_LOG_ODDS, MOST_LOG_ODDS))

    def _fit_labels(self) -> None:
        marked = list(self._labelled.values())
        pages, verdicts = _pages_of(marked), np.array([self._labels[key] for key in self._labelled], float)
        vectors = Recipe.MULTILINGUAL if self._recipe == Recipe.MULTILINGUAL else Recipe.STATIC
        background = self._weights.backgrounds[vectors]
        examples = list(compress(pages, verdicts))
        self._examples = (
            Examples(examples, self.own_log_odds(examples), self._context, background) if examples else None
        )
        self._correction = Correction(pages, self._uncorrected(marked), verdicts, self._context, background)
        self._corrected_at = self._context.count

    def _uncorrected(self, samples: Sequence[Sample]) -> Floats:
        log_odds = self._distillation.log_odds(samples, self._in_context)
        if self._examples:
            log_odds = self._examples.raised(_pages_of(samples), log_odds)
        return np.asarray(sigmoid(log_odds) * self.allowed(_pages_of(samples)))

    def _in_context(self, pages: Sequence[PageFeatures]) -> Floats:
        log_odds = self.own_log_odds(pages)
        if self._is_alone:
            return log_odds + ARCHIVE_PRIOR
        shift = self._weights.context[self._recipe].log_odds(self._context.features(pages, log_odds))
        return log_odds + shift * self._context.weight

    def allowed(self, pages: Sequence[PageFeatures]) -> Floats:
        """Return for each page the chance that nothing which the user spelled out rules it out."""
        exclusion = self._weights.exclusion
        allowed = np.array(
            [sigmoid(-exclusion.log_odds(page.exclusion)) if len(page.exclusion) else 1.0 for page in pages]
        )
        if any(lacks_quote := [page.lacks_quote for page in pages]):
            in_chapter = False if self._is_alone else self._context.in_quoted_chapter(pages)
            allowed = allowed * np.where(lacks_quote, np.where(in_chapter, IN_QUOTED_CHAPTER, WITHOUT_QUOTE), 1)
        return allowed


def _pages_of(samples: Sequence[Sample]) -> list[PageFeatures]:
    return [sample.page for sample in samples]
