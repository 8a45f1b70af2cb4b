"""Replays in parallel, and training from them."""

import gc
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from focused.base.errors import FocusedError
from focused.links.model_files import Model
from focused.training.datasets import Examples, gather
from focused.training.fit_links import fit_model, untrained_model
from focused.training.labelled_topics import LabelledTopic
from focused.training.replay import Index, Recording, index_warcs

Result = TypeVar("Result")
ODD_PAGES = 60  # in each crawl made under unusual conditions
STEERING = "logistic"  # steers the crawls that give the final examples; the control, so that it favours no other


class Runner:
    """Replays the crawls of labelled topics in parallel, and trains link models on their examples."""

    def __init__(
        self, topics: Sequence[LabelledTopic], warcs: Sequence[Path], *, seed: int = 0, jobs: int = -1
    ) -> None:
        if seed < 0 or jobs == 0:
            raise FocusedError("--seed may not be negative, nor --jobs 0.")
        self.topics = topics
        self.seed = seed
        self.index = index_warcs(warcs)
        self._jobs = jobs
        # joblib replaces a process whose parsed pages have piled up, which does no harm.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        for topic in topics:
            for seeds in topic.starts.values():
                if not any(map(self.index.get, seeds)):
                    raise FocusedError(f"The WARC files lack the seeds of {topic.topic!r}, such as {seeds[0]}.")

    def each(self, label: str, work: Callable[..., Result], tasks: Sequence[Sequence[Any]]) -> list[Result]:
        """Run `work(*task)` for each task, in parallel, behind a progress bar. Results keep the tasks' order."""
        results = Parallel(self._jobs, return_as="generator")(delayed(_on_one_thread)(work, *task) for task in tasks)
        return list(track(results, label, total=len(tasks), console=Console(stderr=True)))

    def examples(
        self, label: str, steering: Sequence[Model], *, thorough: bool, without: str = ""
    ) -> list[list[Examples]]:
        """Return each topic's examples, once under each of the steering models."""
        topics = [topic for topic in self.topics if not topic.has_only_seeds] or self.topics
        tasks = [(self.index, t, steering, 1000 * self.seed + i, thorough, without) for i, t in enumerate(topics)]
        return self.each(label, _topic_examples, tasks)

    def train(self, variants: Sequence[str]) -> list[Model]:
        """Crawl, fit, and crawl again with what was fitted: a model must learn on the links that it will meet."""
        first = self.examples("Crawling untrained", [untrained_model()], thorough=False)
        steering = _on_one_thread(fit_models, [STEERING], [own for (own,) in first])
        examples = [own for (own,) in self.examples("Crawling for examples", steering, thorough=True)]
        note = f"seed {self.seed}; topics: {', '.join(dict.fromkeys(topic.topic for topic in self.topics))}"
        return _on_one_thread(fit_models, variants, examples, note)


def fit_models(variants: Sequence[str], examples: Sequence[Examples], note: str = "") -> list[Model]:
    joined = Examples.join(examples)
    note = f"{len(joined.links)} links and {len(joined.values)} pages; {note}"
    return [fit_model(variant, joined, note) for variant in variants]


def recording_of(index: Index) -> Recording:
    """Return this process's recording, whose parsed pages serve one task after another."""
    recording = _shared_recording()
    if recording.index != index:
        recording.index = index
        recording.fetch.cache_clear()
    # Their last digits depend on what was read before, and so on which process had which task.
    recording.parsed_pages("")
    return recording


@lru_cache(maxsize=1)
def _shared_recording() -> Recording:
    return Recording({})


def _on_one_thread(work: Callable[..., Result], *arguments: Any) -> Result:
    usual = gc.get_threshold()
    gc.set_threshold(50_000)  # the parsed pages are many small objects that never die
    try:
        with threadpool_limits(1):  # or sums would depend on the number of threads
            return work(*arguments)
    finally:
        gc.set_threshold(*usual)


def _topic_examples(
    index: Index, topic: LabelledTopic, steering: Sequence[Model], seed: int, thorough: bool, without: str
) -> list[Examples]:
    crawls: list[tuple[str, int, dict[str, str]]] = [("near", 0, {"without": without})]
    if thorough:
        if topic.far_seeds:
            crawls.append(("far", 0, {}))
        # Many topics are not in WordNet, many sites have numbers for URLs, and some crawls find next to nothing.
        crawls += [("near", ODD_PAGES, {"without": part}) for part in ("wordnet", "urls")]
        crawls += [(start, 0, {"strategy": "bfs"}) for start in list(topic.starts)[-1:]]
    recording = recording_of(index)
    return [
        Examples.join([gather(recording, topic, start, model, seed, pages, **given) for start, pages, given in crawls])
        for model in steering
    ]
