"""Replays in parallel, and training from them."""

import gc
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from focused.errors import FocusedError
from focused.intelligence.models.files import Model
from focused.study.examples import Examples, gather
from focused.study.recording import Index, Recording, index_warcs
from focused.study.topics import LabelledTopic
from focused.study.training import fit_judge, fit_model, untrained_model

Result = TypeVar("Result")
ODD_PAGES = 60  # in each crawl made under unusual conditions
STEERING = "logistic"  # steers the crawls that give the final examples; the control, so that it favours no contestant


class Laboratory:
    def __init__(
        self, topics: Sequence[LabelledTopic], warcs: Sequence[Path], *, seed: int = 0, jobs: int = -1
    ) -> None:
        if seed < 0 or jobs == 0:
            raise FocusedError("--seed may not be negative, nor --jobs 0.")
        self.topics = topics
        self.seed = seed
        self.index = index_warcs(warcs)
        self._jobs = jobs
        for topic in topics:
            for seeds in topic.starts.values():
                if self.index.keys().isdisjoint(seeds):
                    raise FocusedError(f"The WARC files lack the seeds of {topic.topic!r}, such as {seeds[0]}.")

    def each(self, label: str, work: Callable[..., Result], tasks: Sequence[Sequence[Any]]) -> list[Result]:
        """Run `work(*task)` for each task, in parallel, behind a progress bar. Results keep the tasks' order."""
        results = Parallel(self._jobs, return_as="generator")(delayed(_alone)(work, *task) for task in tasks)
        return list(track(results, label, total=len(tasks), console=Console(stderr=True)))

    def examples(self, steering: Sequence[Model], label: str, *, thorough: bool) -> list[Examples]:
        """Gather each topic's examples, steered by its own model."""
        pairs = enumerate(zip(self.topics, steering, strict=True))
        return self.each(label, _examples, [(self.index, *pair, 1000 * self.seed + i, thorough) for i, pair in pairs])

    def first_examples(self) -> list[Examples]:
        return self.examples([untrained_model()] * len(self.topics), "Crawling untrained", thorough=False)

    def train(self, variants: Sequence[str]) -> list[Model]:
        """Crawl, fit, and crawl again with what was fitted: a model must learn on the links that it will meet."""
        steering = _alone(fit_models, [STEERING], self.first_examples())[0]
        examples = self.examples([steering] * len(self.topics), "Crawling for examples", thorough=True)
        note = f"seed {self.seed}; topics: {', '.join(topic.topic for topic in self.topics)}"
        return [models[0] for models in self.each("Fitting", fit_models, [([v], examples, note) for v in variants])]


def fit_models(variants: Sequence[str], examples: Sequence[Examples], note: str = "") -> list[Model]:
    joined = Examples.join(examples)
    judge = fit_judge(joined)
    note = f"{len(joined.links)} links and {len(joined.pages)} pages; {note}"
    return [fit_model(variant, joined, judge, note) for variant in variants]


def recording_of(index: Index) -> Recording:
    """Return this process's recording, whose parsed pages serve one task after another."""
    recording = _shared_recording()
    if recording.index != index:
        recording.index = index
        recording.fetch.cache_clear()
        recording.readings("")
    return recording


@lru_cache(maxsize=1)
def _shared_recording() -> Recording:
    return Recording({})


def _alone(work: Callable[..., Result], *arguments: Any) -> Result:
    gc.set_threshold(50_000)  # the parsed pages are many small objects that never die
    with threadpool_limits(1):  # or sums would depend on the number of threads
        return work(*arguments)


def _examples(index: Index, topic: LabelledTopic, model: Model, seed: int, thorough: bool) -> Examples:
    recording = recording_of(index)
    parts = [gather(recording, topic, start, model, seed) for start in (topic.starts if thorough else ["near"])]
    if thorough:  # many topics are not in WordNet, and many sites have numbers for URLs
        parts += [gather(recording, topic, "near", model, seed, ODD_PAGES, without=p) for p in ("wordnet", "urls")]
        # And the judge must know a crawl that finds next to nothing.
        parts.append(gather(recording, topic, list(topic.starts)[-1], model, seed, ODD_PAGES, strategy="bfs"))
    return Examples.join(parts)
