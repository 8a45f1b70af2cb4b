"""Bringing a crawl that an earlier release stored up to date, by reading its stored pages again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from focused.base.arrays import Records
from focused.base.files import unpack
from focused.crawler.page_reader import ExtractedPage, PageReader, described
from focused.extraction.document import Document, Link
from focused.links.examples import TrainingExample
from focused.links.records import renew
from focused.store.base import Reread, Store
from focused.store.pages import Page, RowState
from focused.topic.topic import Topic


class Rereading:
    """Nothing is downloaded. A page with no stored body is judged by its stored text."""

    def __init__(self, store: Store, reader: PageReader, topic: Topic) -> None:
        self._store = store
        self._reader = reader
        self._topic = topic

    def run(self) -> None:
        self._store.rewrite(self._relink, self._training_examples())

    def _relink(self, links: Sequence[Link], link_features: Records) -> None:
        listing = Document(url="http://stored/", links=links)
        renew(link_features, self._reader.links_of(listing, self._topic))

    def _training_examples(self) -> Iterator[Reread]:
        record = self._store.record
        for example_id, example in record.training_examples():
            page = record.page(example_id) if example.page_features else None
            self._relink([Link(page.url, page.anchor_text) if page else Link(example.url)], example.link_features)
            yield example_id, *(self._read_again(example, page) if page else (example, None))

    def _read_again(self, example: TrainingExample, page: Page) -> tuple[TrainingExample, Page | None]:
        body = unpack(self._store.bodies.get(page.body_key))
        parsed = body and self._reader.extract(page.response(body))
        if not isinstance(parsed, ExtractedPage):
            document = Document(url=page.url, title=page.title, text=page.text, kind=page.kind, language=page.language)
            return replace(example, page_features=self._reader.parse(document, self._topic).features.page), None
        example = replace(
            example, page_features=self._reader.features(parsed.document, self._topic).page, sketch=parsed.sketch
        )
        cuts = tuple(dict.fromkeys([*page.cuts, *parsed.document.cuts]))  # a stored body doesn't show a cut download
        read = replace(described(page, parsed.document), cuts=cuts)
        if page.row == RowState.SENT and read != page:  # the pipelines have not seen it like this
            read = replace(read, row=RowState.FINAL)
        return example, read
