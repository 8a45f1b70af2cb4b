"""Pages that say nothing but what their site says everywhere."""

from focused.base.arrays import key_of
from focused.extraction.document import Document, Kind
from focused.extraction.kinds import LEAST_TEXT, LONG_PASSAGE
from focused.extraction.passages import size_of
from focused.extraction.urls import host_of

EDGE_LINES = 4  # a slogan or small print that was taken for main text stands first or last
REMEMBERED_LINES = 200_000


class Furniture:
    """Remembers the lines at the edges of this run's pages, by host."""

    def __init__(self) -> None:
        self._seen: dict[int, None] = {}

    def is_all_of(self, document: Document) -> bool:
        """Take a page that is no duplicate. Return whether it is thin without the lines that others there have."""
        host, text = host_of(document.url), document.own_text
        lines = text.split("\n", EDGE_LINES)[:EDGE_LINES] + text.rsplit("\n", EDGE_LINES)[-EDGE_LINES:]
        keys = {key_of(f"{host} {line}"): line for line in lines}
        is_short = document.kind == Kind.CONTENT and not document.is_reference and len(text) < 2 * LONG_PASSAGE
        known = [line for key, line in keys.items() if key in self._seen] if is_short else []
        if len(self._seen) > REMEMBERED_LINES:
            self._seen.clear()
        self._seen.update(dict.fromkeys(keys))
        if not known:
            return False
        return (
            sum(size_of(line) for line in text.split("\n") if line not in known and line not in document.title)
            < LEAST_TEXT
        )
