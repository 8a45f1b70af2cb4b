"""Labelled examples, gathered by replaying crawls."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from focused.base.arrays import Flags, Floats, Integers, key_of
from focused.extraction.document import Kind
from focused.links.model_files import Model
from focused.links.records import ATTRIBUTES, pick
from focused.links.statistics import FEATURES
from focused.links.strategies.adaptive import Adaptive
from focused.links.strategies.distance import LAYERS
from focused.relevance.features import PAGE_FEATURES, PageFeatures
from focused.training.labelled_topics import LabelledTopic
from focused.training.replay import Recording, Replay

SNAPSHOTS = 14  # of the frontier, in each crawl
LEADERS = 80  # in a snapshot: the best links, since only the top of the order is ever fetched
OTHERS = 60  # and links drawn at random
LEAST_PAGES = 120  # so that a small topic is also seen after its last relevant page


@dataclass(frozen=True, kw_only=True, slots=True)
class Examples:
    """Labelled links and pages as arrays, with a row for each."""

    attributes: Floats
    links: Floats  # the adaptive model's inputs
    link_labels: Flags
    is_random: Flags  # these alone show the true share of relevant links
    values: Floats  # of the pages that a crawl chose
    page_layers: Integers  # link distance to a relevant page, up to LAYERS - 1

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(**{f.name: np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)})


def gather(
    recording: Recording, topic: LabelledTopic, start: str, model: Model, seed: int, pages: int = 0, **arguments: Any
) -> Examples:
    """Crawl with `model`, and label what waits in the frontier now and then, and the pages at the end."""
    random = np.random.default_rng(seed)
    budget = pages or (LEAST_PAGES if "strategy" in arguments else max(topic.pages, LEAST_PAGES))
    replay = Replay(recording, topic, start, model, max_pages=budget, prune=False, **arguments)
    moments = set(np.rint(1 + (budget - 1) * random.random(SNAPSHOTS) ** 1.5).astype(int).tolist()) | {1}
    attributes, links, urls, is_random = [], [], [], []
    for count, _ in enumerate(replay, 1):
        strategy = replay.crawl.learner.strategy
        if count in moments and isinstance(strategy, Adaptive):
            ranked, records = replay.store.frontier.in_order()
            waiting = [place for place, url in enumerate(ranked) if recording.index.get(url)]
            others = random.permutation(len(waiting))[:OTHERS].tolist()
            chosen = [waiting[index] for index in [*range(min(LEADERS, len(waiting))), *others]]
            link_features = pick(records, chosen)
            attributes.append(link_features["attributes"])
            links.append(strategy.statistics.features(link_features))
            urls += [ranked[place] for place in chosen]
            is_random += [False] * (len(chosen) - len(others)) + [True] * len(others)
    chosen_pages = _labelled_pages(replay, topic)
    return Examples(
        attributes=np.concatenate([np.zeros((0, len(ATTRIBUTES))), *attributes]),
        links=np.concatenate([np.zeros((0, len(FEATURES))), *links]),
        link_labels=np.array([url in topic.relevant for url in urls], bool),
        is_random=np.array(is_random, bool),
        values=np.array([page.values for page in chosen_pages]).reshape(-1, len(PAGE_FEATURES)),
        page_layers=_layers(chosen_pages, topic),
    )


def _labelled_pages(replay: Replay, topic: LabelledTopic) -> list[PageFeatures]:
    """Return the features of the replay's content pages that the topic labels."""
    training_examples = dict(replay.store.record.training_examples())
    content = (page for page in replay.store.record.pages(whole=False) if page.kind == Kind.CONTENT)
    labelled = (training_examples[page.id] for page in content if page.url not in topic.unlabelled)
    return [example.page_features for example in labelled if example.is_informative and example.page_features]


def _layers(pages: Sequence[PageFeatures], topic: LabelledTopic) -> Integers:
    """Return each page's link distance to a relevant one, along the links that this crawl saw."""
    layers = dict.fromkeys(map(key_of, topic.relevant), 0)
    for layer in range(1, LAYERS - 1):
        layers = {page.key: layer for page in pages if not layers.keys().isdisjoint(page.links.tolist())} | layers
    return np.array([layers.get(page.key, LAYERS - 1) for page in pages], int)
