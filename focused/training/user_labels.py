"""The user's labels for a comparison of crawls: those in a file, and the marks in the crawls' folders."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.files import read_text
from focused.crawler.marks import read_feedback
from focused.output.snapshot import StoredSnapshot
from focused.relevance.labels import verdicts_in
from focused.store.mark_log import unread_marks
from focused.training.labelled_topics import read_topics

_LIST_OF_RELEVANT = re.compile(r'"relevant"\s*:\s*\[')  # a file of marks has one verdict there

Verdicts = Mapping[str, bool]  # by URL


@dataclass(frozen=True, kw_only=True, slots=True)
class UserLabels:
    """Verdicts on URLs, which hold for every crawl on their topic."""

    by_topic: Mapping[str, Verdicts]  # under `topic_key`
    for_any_topic: Verdicts = field(default_factory=dict)  # these outrank the others
    are_complete: bool = False  # a page with no label is irrelevant

    def verdicts(self, topic: str) -> Verdicts:
        """Return the verdicts for a topic. Raise FocusedError if complete labels lack it."""
        if self.are_complete and topic_key(topic) not in self.by_topic:
            raise FocusedError(f"The topics file has no topic {topic!r}: add it, or give other --labels.")
        return {**self.by_topic.get(topic_key(topic), {}), **self.for_any_topic}


def topic_key(topic: str) -> str:
    return " ".join(topic.split()).casefold()


def read_labels(path: Path | None, folders: Sequence[Path]) -> UserLabels:
    """Return the labels of a topics file, or else the folders' marks with those of any file of marks."""
    if path is None:
        return UserLabels(by_topic=_marks_in(folders))
    if _LIST_OF_RELEVANT.search(read_text(path)):
        relevant: dict[str, dict[str, bool]] = defaultdict(dict)
        for topic in read_topics(path):
            relevant[topic_key(topic.topic)] |= dict.fromkeys(topic.relevant, True)
        return UserLabels(by_topic=dict(relevant), are_complete=True)
    given = {url: verdict for url, verdict in read_feedback(path).items() if verdict is not None}
    return UserLabels(by_topic=_marks_in(folders), for_any_topic=given)


def _marks_in(folders: Sequence[Path]) -> dict[str, Verdicts]:
    """Return the marks of all the crawls, by topic. A page that is marked both ways is left to each crawl."""
    found: dict[str, set[tuple[str, bool | None]]] = defaultdict(set)
    for folder in folders:
        with StoredSnapshot.of_folder(folder) as snapshot:
            marks = {**verdicts_in(snapshot.record.labels()), **unread_marks(folder, snapshot.record)[0]}
            found[topic_key(snapshot.options.topic)].update(marks.items())
    return {
        topic: {url: verdict for url, verdict in marks if verdict is not None and (url, not verdict) not in marks}
        for topic, marks in found.items()
    }
