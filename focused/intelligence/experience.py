"""What the verdicts so far say about a waiting link: the inputs of the adaptive link model."""

import numpy as np

from focused.arrays import Floats, Integers, Records, unit
from focused.frontier.evidence import GROUPS, LINK_DIMENSIONS, VECTOR_SCALE
from focused.intelligence.lesson import Lesson
from focused.intelligence.tally import Tally

FEATURES = (
    "name_words",
    "url_words",
    "parent_page",
    "surrounding_text",
    "name_meaning",
    "context_meaning",
    "parents",
    "relevant_parents",
    "mean_parent",
    "share",
    "distance",
    "in_menu",
    "place_record",
    "template_record",
    "region_record",
    "anchor_record",
    "siblings_record",
    "name_record",
    "mention_record",
    "mentions",
    "like_good_links",
    "is_defined",
    "definition_meaning",
    "definition_keywords",
)
HOST, FOLDER, UPPER_FOLDER, SECTION, TEMPLATE, REGION, ANCHOR = range(len(GROUPS))
PRIOR_PAGES = 2.0  # a group's record starts from this many pages' worth of the wider average
RIDGE = 1.0


class Experience:
    def __init__(self) -> None:
        self._groups, self._names, self._mentions = Tally(), Tally(), Tally()
        self._count = 0.0
        self._total = 0.0
        self._gram = np.zeros((LINK_DIMENSIONS, LINK_DIMENSIONS), np.float32)
        self._moments = np.zeros((2, LINK_DIMENSIONS), np.float32)
        self._towards_good = np.zeros(LINK_DIMENSIONS, np.float32)  # a ridge regression of verdicts on vectors

    @property
    def harvest(self) -> float:
        return (self._total + 0.5) / (self._count + 1)

    def learn(self, lesson: Lesson) -> None:
        link, relevance = lesson.evidence[0], lesson.relevance
        self._groups.add(np.concatenate([link["groups"], link["siblings"]]), relevance)
        if lesson.impression is None:  # a dead link says much about its place and nothing about its words
            return
        self._count += 1
        self._total += relevance
        self._names.add(link["words"], relevance)
        self._mentions.add(lesson.impression.words, relevance)
        page = unit(lesson.impression.vector[:LINK_DIMENSIONS].astype(np.float32))
        vectors = np.array([link["vector"] / VECTOR_SCALE, page], np.float32)
        self._gram += vectors.T @ vectors
        self._moments += np.outer([relevance, 1], vectors.sum(axis=0))

    def settle(self) -> None:
        """Bring up to date what is too slow to update with every lesson."""
        ridge = RIDGE * np.eye(LINK_DIMENSIONS, dtype=np.float32)
        good_links = np.linalg.solve(self._gram + ridge, self._moments[0] - self.harvest * self._moments[1])
        self._towards_good = (good_links / VECTOR_SCALE).astype(np.float32)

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

        def pooled(tally: Tally, field: str) -> tuple[Floats, Floats]:
            sums, sizes = tally.read(np.ascontiguousarray(evidence[field].T))
            weights = sizes / (sizes + PRIOR_PAGES)
            lifts = (sums - usual * sizes) / (sizes + PRIOR_PAGES)
            return lifts.sum(axis=0) / np.maximum(1, (evidence[field] > 0).sum(axis=1)), weights.max(axis=0)

        host = record(HOST, usual)
        folder = record(FOLDER, record(UPPER_FOLDER, record(SECTION, host)))
        parents, attributes, meaning = evidence["parents"], evidence["attributes"].T, evidence["meaning"].T
        columns = [
            # URL and anchor both name the page. Taken apart, a fit trusts the URL and sets the anchor against it.
            np.maximum(attributes[0], attributes[1]),
            attributes[0],
            *attributes[2:],
            *meaning,
            np.log1p(parents),
            np.log1p(evidence["parent_relevance"]),
            (evidence["parent_relevance"] + 0.15) / (parents + 0.5),
            np.log(evidence["share"] + 0.002),
            np.minimum(evidence["distance"], 3),
            evidence["in_menu"],
            folder - usual,
            record(TEMPLATE, folder) - folder,
            record(REGION, host) - host,
            record(ANCHOR, usual) - usual,
            pooled(self._groups, "siblings")[0],
            pooled(self._names, "words")[0],
            *pooled(self._mentions, "words"),
            evidence["vector"].astype(np.float32) @ self._towards_good,
            *evidence["definition"].T,
        ]
        return np.array(columns, np.float32).T
