"""A crawl of a recording, through the code that a live crawl runs."""

from collections.abc import Iterator
from typing import Any

from focused.core.crawl import Conduct, Crawl
from focused.core.encoders import wanted_encoder
from focused.core.options import Options
from focused.core.reader import Reading
from focused.extraction.document import Document
from focused.frontier.contract import Entry
from focused.intelligence.models.files import Model
from focused.store.pages import Page
from focused.store.sqlite.store import LocalStore
from focused.study.recording import Recording
from focused.study.topics import LabelledTopic


class Replay:
    """Fetches one link at a time, as a polite crawl of one host does."""

    def __init__(self, recording: Recording, topic: LabelledTopic, start: str, model: Model, **arguments: Any) -> None:
        given = arguments.pop("encoder", "")
        options = Options.parse(
            {"topic": topic.topic, "language": topic.language, "max_pages": topic.pages} | arguments
        )
        self.store = LocalStore(None)
        self.crawl = Crawl(
            options, self.store, model, Conduct(embeddings=wanted_encoder(options, given), allow_private=True)
        )
        self.crawl.seed(topic.starts[start])
        self._recording = recording

    def __iter__(self) -> Iterator[Page]:
        while isinstance(lease := self.crawl.lease(), Entry):
            found = self._recording.fetch(lease.url)
            if page := self.crawl.take(lease, self._read(found) if isinstance(found, Document) else found):
                yield page

    def _read(self, document: Document) -> Reading:
        """A page reads the same in every crawl that takes the topic the same way, so read it once."""
        options, topic = self.crawl.options, self.crawl.understanding.topic
        parts = tuple(part for part in options.without if part not in ("classifier", "learning", "negatives"))
        readings: dict[tuple[str, ...], Reading] = self._recording.readings(options.topic)
        key = (document.url, self.crawl.reader.embeddings, *topic.sense_names, *parts)
        if key not in readings:
            readings[key] = self.crawl.reader.observe(document, topic)
        return readings[key]
