"""The labels that a crawl has from its user and from a language model, for judging other pages by them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.spelling import option
from focused.extraction.document import Document
from focused.output.snapshot import StoredSnapshot
from focused.relevance.labels import Description, Label, Source
from focused.store.formats import MetadataKey
from focused.store.pages import Status, without_boilerplate


@dataclass(frozen=True, kw_only=True, slots=True)
class CrawlLabels:
    """A crawl's labelled pages, and how it read its topic."""

    pages: list[tuple[Document, Label]]  # in the order of their download
    description: Description
    senses: list[str] | None  # of the topic's words


def labelled_pages(snapshot: StoredSnapshot) -> Iterator[tuple[Document, Label]]:
    """Yield the crawl's labelled pages that have text. A mark may also be on a URL that it never downloaded."""
    record = snapshot.downloads
    labels = {**record.labels(Source.LLM), **record.labels(Source.USER)}
    labels = {url: label for url, label in labels.items() if label.verdict is not None}
    if not labels:
        return
    ids = [n for n, url, status, _ in record.verdicts() if url in labels and status != Status.REPLACED]
    for page in record.some(ids):
        document = Document(url=page.url, title=page.title, text=without_boilerplate(page).text)
        if document.text.strip():
            yield document, labels[page.url]._replace(reason=snapshot.rows.shown(page).reason)


def read_crawl_labels(folder: Path, topic: str) -> CrawlLabels:
    """Return a crawl's labels with the pages' stored texts, or raise FocusedError."""
    with StoredSnapshot.of_folder(folder.expanduser()) as snapshot:
        record = snapshot.downloads
        if (own := snapshot.options.topic).casefold() != topic.casefold():
            raise FocusedError(f"The labels in {folder} are for the topic {own!r}, not {topic!r}: give the same.")
        pages = list(labelled_pages(snapshot))
        description = Description(*record.get_metadata(MetadataKey.DESCRIPTION) or ())
        if not pages and not description.near_misses:
            raise FocusedError(
                f"The crawl in {folder} has no labels: mark some of its pages, or crawl with {option('llm')}."
            )
        return CrawlLabels(pages=pages, description=description, senses=record.get_metadata(MetadataKey.SENSES))
