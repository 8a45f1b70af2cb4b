"""One contestant on one topic, measured by the labels."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from focused.base.arrays import Flags
from focused.intelligence.models.files import Model
from focused.study.contestants import Contestant
from focused.study.recording import Recording
from focused.study.replay import Replay
from focused.study.topics import LabelledTopic


@dataclass(frozen=True, kw_only=True, slots=True)
class Trial:
    contestant: Contestant
    topic: str
    start: str
    finds: Flags  # for each page of the budget in turn; False for those never fetched
    relevant: int
    kept_f1: float
    microseconds_per_link: float

    @property
    def harvest(self) -> float:
        return float(self.finds.mean())


def run_trial(recording: Recording, topic: LabelledTopic, start: str, contestant: Contestant, model: Model) -> Trial:
    """Crawl without dropping links, so that only the order is compared."""
    replay = Replay(
        recording, topic, start, model, strategy=contestant.strategy, without=contestant.without, prune=False
    )
    meter = _Meter()
    fetched = []
    for page in replay:
        meter.attach(replay.crawl.learner.strategy)  # the first page may settle the sense, and so renew the strategy
        fetched.append(page.url)
    replay.crawl.learner.review()
    kept = {page.url for page in replay.store.record.pages(whole=False) if page.is_kept} - topic.unlabelled
    found = topic.relevant.intersection(fetched) - topic.unlabelled
    finds = np.zeros(topic.pages, bool)
    finds[: len(fetched)] = [url in topic.relevant for url in fetched]
    return Trial(
        contestant=contestant,
        topic=topic.topic,
        start=start,
        finds=finds,
        relevant=len(topic.relevant),
        kept_f1=2 * len(kept & found) / (len(kept) + len(found) or 1),
        microseconds_per_link=1e6 * meter.seconds / max(meter.links, 1),
    )


class _Meter:
    """Times all that a strategy does, and counts the links that it is shown."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.links = 0
        self._strategy: object = None

    def attach(self, strategy: object) -> None:
        if strategy is not self._strategy:
            self._strategy = strategy
            for name in ("annotate", "learn", "settle", "score"):
                setattr(strategy, name, self._timed(getattr(strategy, name), counts=name == "annotate"))

    def _timed(self, method: Callable[..., Any], *, counts: bool) -> Callable[..., Any]:
        def timed(*arguments: Sequence[Any]) -> Any:
            began = time.process_time()
            result = method(*arguments)
            self.seconds += time.process_time() - began
            self.links += len(arguments[-1]) if counts else 0
            return result

        return timed
