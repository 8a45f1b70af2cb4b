"""What the verdicts so far say about a waiting link: the inputs of the adaptive link model."""

import numpy as np

from focused.base.arrays import Floats, Integers, Records, unit
from focused.base.tally import Tally
from focused.intelligence.lesson import Lesson
from focused.representation.evidence import GROUPS, LEAD_SCALE, LINK_DIMENSIONS, VECTOR_SCALE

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
SURE = 0.8  # the relevance of a page that counts as a find


class Experience:
    def __init__(self) -> None:
        self._groups, self._names, self._mentions = Tally(), Tally(), Tally()
        self._count = 0.0
        self._total = 0.0
        self.finds = 0
        self._gram = np.zeros((LINK_DIMENSIONS, LINK_DIMENSIONS), np.float32)
        self._moments = np.zeros((2, LINK_DIMENSIONS), np.float32)
        self._towards_good = np.zeros(LINK_DIMENSIONS, np.float32)  # a ridge regression of verdicts on vectors
        self._page_sum, self._good_pages = np.zeros((2, LINK_DIMENSIONS), np.float32)

    @property
    def harvest(self) -> float:
        return (self._total + 0.5) / (self._count + 1)

    def learn(self, lesson: Lesson) -> None:
        if lesson.impression is None or not lesson.is_telling:
            return
        link, relevance = lesson.evidence[0], lesson.topicality
        self._groups.add(np.concatenate([link["groups"], link["siblings"]]), relevance)
        self._count += 1
        self._total += relevance
        self.finds += relevance > SURE
        self._names.add(link["words"], relevance)
        self._mentions.add(lesson.impression.words, relevance)
        page = unit(lesson.impression.vector[:LINK_DIMENSIONS].astype(np.float32))
        vectors = np.array([link["vector"] / VECTOR_SCALE, page], np.float32)
        self._page_sum += relevance**2 * page
        self._gram += vectors.T @ vectors
        self._moments += np.outer([relevance, 1], vectors.sum(axis=0))

    def settle(self) -> None:
        """Bring up to date what is too slow to update with every lesson."""
        ridge = RIDGE * np.eye(LINK_DIMENSIONS, dtype=np.float32)
        good_links = np.linalg.solve(self._gram + ridge, self._moments[0] - self.harvest * self._moments[1])
        self._towards_good = (good_links / VECTOR_SCALE).astype(np.float32)
        self._good_pages = self._page_sum / (np.linalg.norm(self._page_sum) + 0.5) / VECTOR_SCALE

    def sibling_yield(self, evidence: Records) -> Floats:
        """Return how well the fetched links beside each link turned out, or failing that its best parent."""
        totals, counts = self._groups.read(evidence["siblings"])
        return np.asarray((totals.sum(axis=1) + evidence["best_parent"]) / (counts.sum(axis=1) + 1))

    def word_lifts(self, keys: Integers) -> Floats:
        """Return how relevant the pages that use each word have been, with doubt for words seldom seen."""
        totals, counts = self._mentions.read(keys)
        return np.asarray((totals + PRIOR_PAGES * self.harvest) / (counts + PRIOR_PAGES) - 0.9 * self.harvest)

    def tries(self, evidence: Records, group: int) -> Floats:
        return self._groups.read(evidence["groups"][:, group])[1]

    def features(self, evidence: Records) -> Floats:
        usual = self.harvest
        totals, counts = self._groups.read(np.ascontiguousarray(evidence["groups"].T))

        def record(group: int, prior: Floats | float) -> Floats:
            return np.asarray((totals[group] + PRIOR_PAGES * prior) / (counts[group] + PRIOR_PAGES))

        def lift(tally: Tally, keys: Integers) -> Floats:
            sums, sizes = tally.read(keys)
            lifts = (sums - usual * sizes) / (sizes + PRIOR_PAGES)
            return np.asarray(lifts.sum(axis=0) / np.maximum(1, (keys > 0).sum(axis=0)))

        words = np.ascontiguousarray(evidence["words"].T)
        names, mentions = lift(self._names, words), self._mentions.read(words)[1]
        siblings = lift(self._groups, np.ascontiguousarray(evidence["siblings"].T))
        site = record(SITE, usual)
        folder = record(FOLDER, record(UPPER_FOLDER, record(SECTION, site)))
        parents, attributes, meaning = evidence["parents"], evidence["attributes"].T, evidence["meaning"].T
        vectors = evidence["vector"].astype(np.float32)
        columns = [
            # URL and anchor both name the page. Taken apart, a fit trusts the URL and sets the anchor against it.
            np.maximum(attributes[0], attributes[1]),
            attributes[0],
            *attributes[2:],
            *meaning,
            np.log1p(evidence["parent_relevance"]),
            (evidence["parent_relevance"] + 0.15) / (parents + 0.5),
            np.log(evidence["share"] + 0.002),
            evidence["in_menu"],
            record(TEMPLATE, folder) - usual,
            # Summed, since apart each is so weak that a fit may give it the wrong sign.
            record(REGION, site) - site + record(ANCHOR, usual) - usual + siblings + names,
            (mentions / (mentions + PRIOR_PAGES)).max(axis=0),  # a name that many pages use is seldom the topic's own
            vectors @ self._towards_good,
            *evidence["definition"].T,
            evidence["lead"] / LEAD_SCALE,
            vectors @ self._good_pages,
        ]
        return np.array(columns, np.float32).T
