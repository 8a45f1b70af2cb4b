"""A filter block for datatrove pipelines. It needs the datatrove extra."""

from typing import Any

from focused.api.judging import Judge
from focused.base.errors import need_extra
from focused.extraction.document import UnreadableError
from focused.filtering.documents import in_row
from focused.filtering.writers import set_aside

need_extra("datatrove", "datatrove", "focused.datatrove")

from datatrove.pipeline.filters.base_filter import BaseFilter  # noqa: E402


class TopicFilter(BaseFilter):  # type: ignore[misc]
    """Keeps the documents on a topic, and puts each one's `relevance` in its metadata. `arguments` are a Judge's."""

    name = "Topic"

    def __init__(self, topic: str, *, threshold: float = 0.5, exclusion_writer: Any = None, **arguments: Any) -> None:
        super().__init__(exclusion_writer)
        self._judge = Judge(topic, **arguments)
        self._threshold = threshold
        self.topic = topic  # datatrove records a block's public attributes with the run

    def filter(self, doc: Any) -> bool | tuple[bool, str]:
        """The document is read as `filter` reads a row, with the URL and title in its metadata."""
        try:
            (relevance,) = self._judge._relevances([in_row(doc.metadata | {"text": doc.text}, "text")])
        except UnreadableError:
            relevance = 0.0
        set_aside(doc.metadata, "relevance")
        doc.metadata["relevance"] = relevance
        return relevance >= self._threshold or (False, "off_topic")
