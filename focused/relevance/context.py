"""How a page stands among the other pages of a crawl: against the best ones, and by its section, links and words."""

from collections.abc import Sequence

import numpy as np

from focused.base.arrays import Flags, Floats, Integers, logit, reduce_runs, saturate, sigmoid
from focused.base.statistics import HashedCounter, smoothed
from focused.relevance.features import PAGE_FEATURES, PREFIXES, PageFeatures
from focused.relevance.keywords import MET_BY_SITE
from focused.text.encoders import DIMENSIONS

OWN_FEATURES = (
    *("weakest_met", "telling_met", "name_met", "title_met", "url_keywords", "keyword_pairs"),
    *("term_density", "title_term", "qualifier_share", "encoded_cosine", "encoded_title", "weakest_gain"),
    *("chapter_keywords", "chapter_cosine", "has_chapter", "subject_met", "subject_title", "last_met"),
    *("length", "topic_words", "is_plural", "has_name", "has_terms", "has_qualifiers", "has_vectors", "is_encoded"),
)
CRAWL_FEATURES = (
    *("maturity", "top_log_odds", "best_log_odds", "mean_log_odds", "log_odds_spread", "best_likeness"),
    *("topic_found", "topic_met"),
)
NEIGHBOUR_FEATURES = ("like_best", "like_best_share", "contrast", "neighbours_log_odds", "like_neighbours")
GROUP_FEATURES = ("section_log_odds", "section", "linked_from", "listed_by", "links_to", "words")
KEYWORD_FEATURES = ("rare_keywords", "weakest_against_best", "site_keywords")
CONTEXT_FEATURES = (
    *("own_log_odds", *OWN_FEATURES, *CRAWL_FEATURES),
    *(*NEIGHBOUR_FEATURES, *GROUP_FEATURES, *KEYWORD_FEATURES),
)

TOP, BEST, NEAREST = 3, 9, 5  # pages
LATEST = 400
FEW_LINKS = 10  # a page with this many links gives each of them half its odds
YOUNG = 10  # with this many pages, a crawl's maturity is one half
FULL_CONTEXT = 12  # other pages
PRIOR_PAGES = 2.0  # a group's mean starts from this many pages' worth of the wider one
# What puts a page in the chapter of a quoted phrase. Both were set on 20 quoted topics of the training manuals.
QUOTING_SHARE = 0.15  # of a section's pages, times the share of the crawl that is outside the section
QUOTING_LINKS = 0.5  # pages, in each direction

_OWN_COLUMNS = list(map(PAGE_FEATURES.index, OWN_FEATURES))


class Pages:
    """Some pages' keys, vectors, own log-odds, and how well they meet each keyword."""

    def __init__(self, size: int, keywords: int) -> None:
        self.keys = np.zeros(size, np.uint32)
        self.vectors = np.zeros((size, DIMENSIONS), np.float32)
        self.log_odds = np.zeros(size, np.float32)
        self.strengths = np.zeros((size, keywords), np.float32)

    def put(self, slot: int, page: PageFeatures, vector: Floats, log_odds: float) -> None:
        self.keys[slot], self.vectors[slot], self.log_odds[slot] = page.key, vector, log_odds
        self.strengths[slot] = page.strengths

    def first(self, count: int) -> "Pages":
        part = Pages(0, 0)
        part.keys, part.vectors = self.keys[:count], self.vectors[:count]
        part.log_odds, part.strengths = self.log_odds[:count], self.strengths[:count]
        return part

    def likeness(self, keys: Integers, vectors: Floats, weights: Floats | None = None) -> Floats:
        """Return each vector's mean cosine to these pages, other than itself."""
        weights = np.ones(len(self.keys), np.float32) if weights is None else weights
        places = (keys[:, None] == self.keys).argmax(axis=1)
        own = np.where(self.keys[places] == keys, weights[places], 0)
        sums = vectors @ (weights @ self.vectors) - own * vectors.any(axis=1)
        return np.asarray(sums / (weights.sum() - own + 0.5))

    def contrast(self, keys: Integers, vectors: Floats) -> Floats:
        """Return how much more like the relevant pages each vector is than like the others (Rocchio's score)."""
        belief = sigmoid(self.log_odds)
        return self.likeness(keys, vectors, belief) - self.likeness(keys, vectors, 1 - belief)


class Context:
    """The pages of a crawl, with their own log-odds. A page's own part is left out of what its groups say of it."""

    def __init__(self, *, by_encoding: bool) -> None:
        self._by_encoding = by_encoding
        self.count = 0
        self._latest, self._best = Pages(0, 0), Pages(0, 0)
        self._latest_vectors = np.zeros((LATEST, DIMENSIONS), np.float16)  # `_latest` may hold encodings
        self._sum = np.zeros(DIMENSIONS, np.float32)
        self._encoding_sum, self._encoded = np.zeros(DIMENSIONS, np.float32), 0
        self._total = 0.0
        self._is_site_keyword = np.zeros(0, bool)
        # Beliefs by the hash of a section, a word, a page that is linked to, and a page.
        self._sections, self._words, self._linked, self._pages = (HashedCounter() for _ in range(4))
        self._section_log_odds = HashedCounter()
        self._listed = HashedCounter()  # the odds of the pages that link to a page, each shared among its links
        # The part of those beliefs that comes from pages which lack a quoted phrase.
        self._unquoted_sections, self._unquoted_linked, self._unquoted_pages = (HashedCounter() for _ in range(3))

    @property
    def centre(self) -> Floats:
        return self._sum / (self.count + 2)

    @property
    def encoding_centre(self) -> Floats:
        return self._encoding_sum / (self._encoded + 2)

    @property
    def weight(self) -> float:
        """How far the context counts, from 0 to 1.

        A few pages say little of where a topic ends, so they count in proportion. But if they have some of its
        keywords and all lack another, they are half-matches, however few they are.
        """
        is_found = self._best.strengths.any(axis=0)
        if is_found.any() and not is_found.all():
            return 1.0
        return min((self.count - 1) / FULL_CONTEXT, 1.0)

    def latest(self) -> tuple[Integers, Floats, Floats]:
        """Return the keys, the vectors and the own log-odds of the latest pages."""
        latest = self._latest.first(self.count)
        return latest.keys, self._latest_vectors[: self.count].astype(np.float32), latest.log_odds

    def section_shares(self, sections: Integers) -> Floats:
        return np.asarray(np.minimum(self._sections.read(sections)[1] / max(self.count, 1), 1))

    def add(self, page: PageFeatures, log_odds: float) -> None:
        if not self.count:
            keywords = len(page.strengths)
            self._latest, self._best = Pages(LATEST, keywords), Pages(BEST, keywords)
            self._is_site_keyword = np.zeros(keywords, bool)
        belief, vector = float(sigmoid(log_odds)), self._vectors_of([page])[0]
        self._latest.put(self.count % LATEST, page, vector, log_odds)
        self._latest_vectors[self.count % LATEST] = page.vector
        worst = self.count if self.count < BEST else int(self._best.log_odds.argmin())
        if self.count < BEST or log_odds > self._best.log_odds[worst]:
            self._best.put(worst, page, vector, log_odds)
        self.count += 1
        self._sum += page.vector
        self._encoding_sum[: len(page.encoding)] += page.encoding
        if len(page.encoding):
            self._encoded += 1
        self._total += belief
        self._is_site_keyword |= page.strengths == MET_BY_SITE
        sections = sections_of([page])[0]
        self._sections.add(sections, belief)
        self._section_log_odds.add(sections, log_odds)
        self._words.add(page.words, belief)
        self._linked.add(page.links, belief)
        self._listed.add(page.links, np.exp(log_odds) * FEW_LINKS / (len(page.links) + FEW_LINKS))
        self._pages.add([page.key], belief)
        if page.lacks_quote:
            self._unquoted_sections.add(sections, belief)
            self._unquoted_linked.add(page.links, belief)
            self._unquoted_pages.add([page.key], belief)

    def in_quoted_chapter(self, pages: Sequence[PageFeatures]) -> Flags:
        """Return which pages share a section with relevant ones that have the quoted phrase, or link to and from such.

        Those count by their beliefs. A section counts the less, the more of the crawl it holds.
        """

        def quoting(everyone: HashedCounter, unquoted: HashedCounter, keys: Integers) -> Floats:
            return np.asarray(everyone.read(keys)[0] - unquoted.read(keys)[0])

        sections, keys = sections_of(pages), keys_of(pages)
        shares = quoting(self._sections, self._unquoted_sections, sections) / self._sections.read(sections)[1].clip(1)
        by_section = (shares * (1 - self.section_shares(sections))).max(axis=1)
        linked_from = quoting(self._linked, self._unquoted_linked, keys)
        links_to = [quoting(self._pages, self._unquoted_pages, page.links).sum() for page in pages]
        return np.asarray((by_section >= QUOTING_SHARE) | (np.minimum(linked_from, links_to) >= QUOTING_LINKS))

    def features(self, pages: Sequence[PageFeatures], log_odds: Floats) -> Floats:
        """Return the columns named by CONTEXT_FEATURES, for pages that have been added and have these own log-odds."""
        latest, best = self._latest.first(self.count), self._best.first(self.count)
        top = np.argsort(-best.log_odds)[:TOP]
        best_likeness = best.likeness(best.keys, best.vectors).mean()
        of_crawl = [
            saturate(float(min(self.count, LATEST)), YOUNG),
            best.log_odds[top].mean(),
            best.log_odds.mean(),
            latest.log_odds.mean(),
            latest.log_odds.std(),
            best_likeness,
            best.strengths.max(axis=0).min(),
            best.strengths.mean(axis=0).min(),
        ]
        return np.column_stack(
            [
                log_odds,
                np.array([page.values for page in pages])[:, _OWN_COLUMNS],
                np.tile(of_crawl, (len(pages), 1)),
                *self._neighbour_features(pages, log_odds, latest, best, float(best_likeness)),
                *self._group_features(pages, log_odds, float(latest.log_odds.mean())),
                *self._keyword_features(pages, latest, best),
            ]
        )

    def _neighbour_features(
        self, pages: Sequence[PageFeatures], log_odds: Floats, latest: Pages, best: Pages, best_likeness: float
    ) -> list[Floats]:
        """Return the columns named by NEIGHBOUR_FEATURES, which come from the pages nearest in meaning."""
        keys, vectors = keys_of(pages), self._vectors_of(pages)
        like_best = best.likeness(keys, vectors)
        alike = np.where(keys[:, None] == latest.keys, -np.inf, vectors @ latest.vectors.T)
        count = max(min(NEAREST, len(latest.keys) - 1), 1)
        nearest = np.argpartition(-alike, count - 1, axis=1)[:, :count]
        theirs = np.where(vectors.any(axis=1, keepdims=True), latest.log_odds[nearest], log_odds[:, None])
        return [
            like_best,
            like_best / (max(best_likeness, 0) + 0.1),
            latest.contrast(keys, vectors),
            theirs.mean(axis=1),
            np.maximum(np.take_along_axis(alike, nearest, axis=1), 0).mean(axis=1),
        ]

    def _group_features(self, pages: Sequence[PageFeatures], log_odds: Floats, mean_log_odds: float) -> list[Floats]:
        """Return the columns named by GROUP_FEATURES: how much better than usual the pages of each group are."""
        belief, usual = sigmoid(log_odds), (self._total + 0.5) / (self.count + 1)

        def lift(totals: Floats, counts: Floats) -> Floats:
            return np.asarray(logit(smoothed(totals, counts, usual, PRIOR_PAGES)) - logit(usual))

        sections = sections_of(pages)
        section_log_odds = _innermost_mean(self._section_log_odds, sections, log_odds, mean_log_odds)
        section = logit(_innermost_mean(self._sections, sections, belief, usual)) - logit(usual)
        keys = keys_of(pages)
        linked_from, listed_by = lift(*self._linked.read(keys)), np.log1p(self._listed.read(keys)[0] * FEW_LINKS)
        lengths = np.array([len(page.links) for page in pages])
        targets = self._pages.read(np.concatenate([page.links for page in pages]))
        links_to = lift(*(reduce_runs(np.add, part, lengths) for part in targets))
        lengths = np.array([len(page.words) for page in pages])
        totals, counts = self._words.read(np.concatenate([page.words for page in pages]))
        words = reduce_runs(np.add, lift(totals - np.repeat(belief, lengths), counts - 1), lengths) / (lengths + 10)
        return [section_log_odds - mean_log_odds, section, linked_from, listed_by, links_to, words]

    def _keyword_features(self, pages: Sequence[PageFeatures], latest: Pages, best: Pages) -> list[Floats]:
        """Return the columns named by KEYWORD_FEATURES. A keyword counts by its rarity among this crawl's pages."""
        strengths = np.array([page.strengths for page in pages], np.float32)
        rarity = -np.log((latest.strengths.sum(axis=0) + 0.5) / (len(latest.keys) + 1))
        return [
            strengths @ rarity / rarity.sum(),
            np.minimum(strengths - best.strengths.mean(axis=0), 0).min(axis=1),
            strengths.min(axis=1, where=self._is_site_keyword, initial=MET_BY_SITE),
        ]

    def _vectors_of(self, pages: Sequence[PageFeatures]) -> Floats:
        """Return a row for each page. One that the encoder was spared has zeros."""
        return encodings_of(pages) if self._by_encoding else vectors_of(pages)


def keys_of(pages: Sequence[PageFeatures]) -> Integers:
    return np.array([page.key for page in pages], np.uint32)


def vectors_of(pages: Sequence[PageFeatures]) -> Floats:
    return np.array([page.vector for page in pages], np.float32)


def encodings_of(pages: Sequence[PageFeatures]) -> Floats:
    """Return a row for each page. One that the encoder was spared has zeros."""
    encodings = np.zeros((len(pages), DIMENSIONS), np.float32)
    for row, page in zip(encodings, pages, strict=True):
        row[: len(page.encoding)] = page.encoding
    return encodings


def sections_of(pages: Sequence[PageFeatures]) -> Integers:
    """Return for each page the hashes of its folders, its name's prefixes and its chapter. 0 stands for none."""
    sections = np.zeros((len(pages), len(pages[0].folders) + PREFIXES + 1), np.uint32)
    for row, page in zip(sections, pages, strict=True):
        own = np.concatenate([page.folders[::-1], page.prefixes])
        row[: len(own)] = own
    return sections


def _innermost_mean(counter: HashedCounter, sections: Integers, own: Floats, usual: float) -> Floats:
    """Return the mean of the other pages in each page's narrowest section, drawn towards those of the wider ones."""
    totals, counts = counter.read(sections)
    mean = np.full(len(sections), usual)
    for level, is_known in enumerate(counts.T > 0):
        mean = smoothed(totals[:, level] - own * is_known, counts[:, level] - is_known, mean, PRIOR_PAGES)
    return mean
