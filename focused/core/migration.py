"""Bringing a crawl that an earlier release stored up to date, by reading its stored pages again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from focused.base.arrays import Records
from focused.base.compression import unpack
from focused.core.reader import Reader, Reading
from focused.core.records import described
from focused.extraction.document import Document, Link
from focused.intelligence.lesson import Lesson
from focused.representation.evidence import renew
from focused.representation.topic import Topic
from focused.store.contract import Reread, Store
from focused.store.pages import Page, Row


class Migration:
    """Nothing is downloaded. A page with no stored body is judged by its stored text."""

    def __init__(self, store: Store, reader: Reader, topic: Topic) -> None:
        self._store = store
        self._reader = reader
        self._topic = topic

    def run(self) -> None:
        self._store.rewrite(self._relink, self._lessons())

    def _relink(self, links: Sequence[Link], evidence: Records) -> None:
        listing = Document(url="http://stored/", links=links)
        renew(evidence, self._reader.links_of(listing, self._topic))

    def _lessons(self) -> Iterator[Reread]:
        record = self._store.record
        for lesson_id, lesson in record.lessons():
            page = record.page(lesson_id) if lesson.impression else None
            self._relink([Link(page.url, page.anchor_text) if page else Link(lesson.url)], lesson.evidence)
            yield lesson_id, *(self._read_again(lesson, page) if page else (lesson, None))

    def _read_again(self, lesson: Lesson, page: Page) -> tuple[Lesson, Page | None]:
        body = unpack(self._store.bodies.get(page.body_key))
        reading = body and self._reader.read(page.reply(body), self._topic)
        if not isinstance(reading, Reading):
            document = Document(url=page.url, title=page.title, text=page.text, kind=page.kind, language=page.language)
            return replace(lesson, impression=self._reader.observe(document, self._topic).observation.impression), None
        lesson = replace(lesson, impression=reading.observation.impression, sketch=reading.sketch)
        cuts = tuple(dict.fromkeys([*page.cuts, *reading.document.cuts]))  # a stored body doesn't show a cut download
        read = replace(described(page, reading.document), cuts=cuts)
        if page.row == Row.SENT and read != page:  # the pipelines have not seen it like this
            read = replace(read, row=Row.FINAL)
        return lesson, read
