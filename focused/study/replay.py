"""A crawl of a recording, through the code that a live crawl runs."""

from collections.abc import Iterator
from typing import Any

from focused.core.crawl import Crawl
from focused.core.options import Options
from focused.core.scope import Scope
from focused.core.understanding import Reading
from focused.extraction.document import Document, Reply
from focused.frontier.contract import Entry, Page
from focused.frontier.local import LocalStore
from focused.intelligence.models.files import Model
from focused.representation.embeddings import load_embedder
from focused.study.recording import Recording
from focused.study.topics import LabelledTopic


class Replay:
    """Fetches one link at a time, as a polite crawl of one host does."""

    def __init__(self, recording: Recording, topic: LabelledTopic, start: str, model: Model, **arguments: Any) -> None:
        options = Options.parse(
            {"topic": topic.topic, "language": topic.language, "max_pages": topic.pages} | arguments
        )
        self.store = LocalStore(None)
        self.crawl = Crawl(options, self.store, model, load_embedder(), Scope(allow_private=True))
        self.crawl.seed(topic.starts[start])
        self._recording = recording

    def __iter__(self) -> Iterator[Page]:
        crawl = self.crawl
        while isinstance(lease := crawl.lease(), Entry):
            found = self._recording.fetch(lease.url)
            if found is None:
                crawl.fail(lease, "not recorded")
            elif isinstance(found, str):
                crawl.redirect(lease, found)
            elif page := crawl.absorb(lease, Reply(url=lease.url), self._observe(found)):
                yield page

    def _observe(self, document: Document) -> Reading:
        """A page reads the same in every crawl that takes the topic the same way, so read it once."""
        crawl, options = self.crawl, self.crawl.options
        if not crawl.understanding.is_settled:
            return crawl.observe(document)
        parts = tuple(part for part in options.without if part not in ("learning", "negatives"))
        readings: dict[tuple[str, ...], Reading] = self._recording.readings(options.topic)
        key = (document.url, *crawl.understanding.sense_names, *parts)
        if key not in readings:
            readings[key] = crawl.observe(document, reusable=True)
        return readings[key]
