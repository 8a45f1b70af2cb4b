"""What the fetches so far say of a waiting link: the adaptive model's inputs, and its chance of content."""

import numpy as np

from focused.base.arrays import Floats, Integers, Records, unit
from focused.base.statistics import HashedCounter, smoothed
from focused.extraction.document import Kind
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.records import DOUBT_SCALE, GROUPS, LEAD_SCALE, LINK_DIMENSIONS, VECTOR_SCALE

FEATURES = (
    "name_words",
    "url_words",
    "parent_page",
    "surrounding_text",
    "name_meaning",
    "context_meaning",
    "relevant_parents",
    "mean_parent",
    "share",
    "in_menu",
    "place_record",
    "look_record",
    "mentions",
    "like_good_links",
    "is_defined",
    "definition_meaning",
    "definition_keywords",
    "lead",
    "like_good_pages",
)
SITE, FOLDER, UPPER_FOLDER, SECTION, TEMPLATE, REGION, ANCHOR = range(len(GROUPS))
PRIOR_PAGES = 2.0  # a group's record starts from this many pages' worth of the wider average
RIDGE = 3.0
MISLEADING_RIDGE = 1.0  # set by crawls of manuals from their front pages
SURE = 0.8  # the relevance of a page that counts as a find

# How many pages' worth one fetch says about its site. Good sites have lists and dead links too, and no spam.
WEIGHT_FOR_SITE = {Kind.CONTENT: 1.0, Kind.LIST: 0.15, Kind.THIN: 0.4, Kind.WALL: 2.0, Kind.SPAM: 8.0}
FAILURE_WEIGHT = 0.3  # it costs time, but no budget
LIKE_PAGES = 4.0  # the same for a shape of URL or an anchor text, which many sites share
CROWDING = 0.12  # a site with e times the usual number of pages loses this much log-probability
FEW_PAGES = 10


class LinkStatistics:
    """Counts of the verdicts so far by a link's groups, words and vector, which give its FEATURES."""

    def __init__(self) -> None:
        self._groups, self._names, self._mentions = HashedCounter(), HashedCounter(), HashedCounter()
        self._count = 0.0
        self._total = 0.0
        self.finds = 0
        self._gram = np.zeros((LINK_DIMENSIONS, LINK_DIMENSIONS), np.float32)
        self._irrelevant_gram = np.zeros_like(self._gram)
        self._moments = np.zeros((2, LINK_DIMENSIONS), np.float32)
        self._towards_good = np.zeros(LINK_DIMENSIONS, np.float32)  # a ridge regression of verdicts on vectors
        self._page_sum, self._good_pages = np.zeros((2, LINK_DIMENSIONS), np.float32)

    @property
    def harvest(self) -> float:
        return (self._total + 0.5) / (self._count + 1)

    def learn(self, example: TrainingExample) -> None:
        if example.page_features is None or not example.is_informative:
            return
        link, relevance = example.link_features[0], example.topicality
        self._groups.add(np.concatenate([link["groups"], link["siblings"]]), relevance)
        self._count += 1
        self._total += relevance
        if relevance > SURE:
            self.finds += 1
        self._names.add(link["words"], relevance)
        self._mentions.add(example.page_features.words, relevance)
        page = unit(example.page_features.vector[:LINK_DIMENSIONS].astype(np.float32))
        vectors = np.array([link["vector"] / VECTOR_SCALE, page], np.float32)
        self._page_sum += relevance**2 * page
        gram = vectors.T @ vectors
        self._gram += gram
        self._irrelevant_gram += (1 - relevance**2) * gram
        self._moments += np.outer([relevance, 1], vectors.sum(axis=0))

    def refit(self) -> None:
        """Bring up to date what is too slow to update with every training example."""
        ridge = RIDGE * np.eye(LINK_DIMENSIONS, dtype=np.float32)
        good_links = np.linalg.solve(self._gram + ridge, self._moments[0] - self.harvest * self._moments[1])
        self._towards_good = (good_links / VECTOR_SCALE).astype(np.float32)
        self._good_pages = self._page_sum / (np.linalg.norm(self._page_sum) + 0.5) / VECTOR_SCALE

    def misleading_part(self, topic: Floats) -> Floats:
        """Return the part of the topic's vector that irrelevant pages and their links have too, such as a site's name.

        It is scaled for the product with a link's stored vector.
        """
        ridge = MISLEADING_RIDGE * np.eye(LINK_DIMENSIONS, dtype=np.float32)
        explained = np.linalg.solve(
            self._irrelevant_gram + ridge, self._irrelevant_gram @ unit(topic[:LINK_DIMENSIONS])
        )
        return np.asarray(explained / VECTOR_SCALE, np.float32)

    def sibling_yield(self, link_features: Records) -> Floats:
        """Return how well the fetched links beside each link turned out, or failing that its best parent."""
        totals, counts = self._groups.read(link_features["siblings"])
        return np.asarray((totals.sum(axis=1) + link_features["best_parent"]) / (counts.sum(axis=1) + 1))

    def word_lifts(self, keys: Integers) -> Floats:
        """Return how relevant the pages that use each word have been, with doubt for words seldom seen."""
        totals, counts = self._mentions.read(keys)
        return np.asarray(smoothed(totals, counts, self.harvest, PRIOR_PAGES) - 0.9 * self.harvest)

    def tries(self, link_features: Records, group: int) -> Floats:
        return self._groups.read(link_features["groups"][:, group])[1]

    def features(self, link_features: Records) -> Floats:
        usual = self.harvest
        totals, counts = self._groups.read(np.ascontiguousarray(link_features["groups"].T))

        def record(group: int, prior: Floats | float) -> Floats:
            return smoothed(totals[group], counts[group], prior, PRIOR_PAGES)

        def lift(counter: HashedCounter, keys: Integers) -> Floats:
            sums, sizes = counter.read(keys)
            lifts = (sums - usual * sizes) / (sizes + PRIOR_PAGES)
            return np.asarray(lifts.sum(axis=0) / np.maximum(1, (keys > 0).sum(axis=0)))

        words = np.ascontiguousarray(link_features["words"].T)
        names, mentions = lift(self._names, words), self._mentions.read(words)[1]
        siblings = lift(self._groups, np.ascontiguousarray(link_features["siblings"].T))
        site = record(SITE, usual)
        folder = record(FOLDER, record(UPPER_FOLDER, record(SECTION, site)))
        parents, attributes, meaning = (
            link_features["parents"],
            link_features["attributes"].T,
            link_features["meaning"].T,
        )
        vectors = link_features["vector"].astype(np.float32)
        columns = [
            # URL and anchor both name the page. Taken apart, a fit trusts the URL and sets the anchor against it.
            np.maximum(attributes[0], attributes[1]),
            attributes[0],
            *attributes[2:],
            *meaning,
            np.log1p(link_features["parent_relevance"]),
            (link_features["parent_relevance"] + 0.15) / (parents + 0.5),
            np.log(link_features["share"] + 0.002),
            link_features["in_menu"],
            record(TEMPLATE, folder) - usual,
            # Summed, since apart each is so weak that a fit may give it the wrong sign.
            record(REGION, site) - site + record(ANCHOR, usual) - usual + siblings + names,
            (mentions / (mentions + PRIOR_PAGES)).max(axis=0),  # a name that many pages use is seldom the topic's own
            vectors @ self._towards_good,
            *link_features["definition"].T,
            link_features["lead"] / LEAD_SCALE,
            vectors @ self._good_pages,
        ]
        return np.array(columns, np.float32).T


class ContentPrior:
    """The chance that a link leads to content, by its site, folder, URL template, shape of URL and anchor."""

    def __init__(self) -> None:
        self._worth, self._pages = HashedCounter(), HashedCounter()
        self._total = self._count = 10.0  # a crawl begins in good faith
        self._downloads = 0
        self._sites = 0
        self._first_pages_worth = 0.0  # summed over the sites

    def learn(self, example: TrainingExample) -> None:
        groups, page = example.link_features["groups"][0], example.page_features
        if page is None:
            self._worth.add(groups[[SITE, FOLDER, TEMPLATE]], 0.0, FAILURE_WEIGHT)
            return
        weight = WEIGHT_FOR_SITE[Kind(page.kind)]
        if example.fetch_outcome == FetchOutcome.DUPLICATE:
            weight *= 2
        self._worth.add(groups[SITE : SITE + 1], example.worth, weight)
        alike = [groups[ANCHOR], groups[TEMPLATE], example.link_features["shape"][0], groups[FOLDER]]
        if page.kind in (Kind.LIST, Kind.THIN):  # that a folder's index is a list says nothing of the pages in it
            name = example.url.rpartition("/")[2]
            if name.startswith("index.") and "?" not in name:
                alike = alike[:1]
            elif not name:
                alike = alike[:-1]
        self._worth.add(alike, example.worth)
        self._total += example.worth
        self._count += 1
        self._downloads += 1
        if not self._pages.read(groups[SITE : SITE + 1])[1][0]:
            self._sites += 1
            self._first_pages_worth += example.worth
        self._pages.add(groups[SITE : SITE + 1], 1.0)

    def log_worth(self, link_features: Records) -> Floats:
        """Return the log of the expected worth, which is 0 at best, less a little for a site that has had its share."""
        groups, usual = link_features["groups"].T, self._total / self._count
        totals, counts = self._worth.read(np.array([*groups[[SITE, FOLDER, TEMPLATE, ANCHOR]], link_features["shape"]]))
        site_pages = self._pages.read(groups[SITE])[1]
        # Parked domains and login walls show on a site's first page, so first pages are worth less than others.
        first_page = smoothed(np.array(self._first_pages_worth), np.array(self._sites), usual, FEW_PAGES)
        place = np.where(site_pages > 0, usual, np.minimum(first_page, usual))
        for level in range(3):
            place = smoothed(totals[level], counts[level], place, PRIOR_PAGES)
        prior = usual * (1 - link_features["doubt"] / DOUBT_SCALE)
        anchor = smoothed(totals[3], counts[3], usual, LIKE_PAGES)
        shape = smoothed(totals[4], counts[4], prior, PRIOR_PAGES)
        own = np.minimum(shape, 2 * prior) * np.minimum(anchor / usual, 1)
        worth = np.minimum(own * place / usual, 1)
        share = (site_pages + FEW_PAGES) / (self._downloads / max(self._sites, 1) + FEW_PAGES)
        return np.asarray(np.log(worth + 1e-6) - CROWDING * np.log(np.maximum(share, 1)))
