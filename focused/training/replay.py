"""Crawling WARC files again, through the code that a live crawl runs."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from warcio.archiveiterator import ArchiveIterator

from focused.base.errors import FocusedError
from focused.crawler.crawl import CrawlSettings
from focused.crawler.opening import open_crawl
from focused.crawler.options import Options
from focused.crawler.page_reader import Failure, ParsedPage, Redirect
from focused.crawler.topic_setup import wanted_encoder
from focused.extraction.document import Document, RawResponse, UnreadableError
from focused.extraction.responses import extract
from focused.extraction.urls import normalise, resolve_url
from focused.frontier.base import Entry
from focused.links.model_files import Model
from focused.output.warc import CANONICAL
from focused.store.pages import Page
from focused.store.sqlite.store import LocalStore
from focused.training.labelled_topics import LabelledTopic

PARSED_PAGES = 6_000

Index = dict[str, tuple[Path, int]]


def index_warcs(paths: Sequence[Path]) -> Index:
    """Return where each URL's last response is. A folder stands for the WARC files in it."""
    index: Index = {}
    for given in paths:
        for path in sorted([*given.glob("*.warc"), *given.glob("*.warc.gz")]) if given.is_dir() else [given]:
            try:
                with path.open("rb") as file:
                    records = ArchiveIterator(file)
                    for record in records:
                        url = normalise(record.rec_headers.get_header("WARC-Target-URI", "").strip("<>"))
                        if record.rec_type == "response" and record.http_headers and url:
                            index[url] = (path, records.get_record_offset())
                            if canonical := record.rec_headers.get_header(CANONICAL):
                                index.setdefault(canonical, index[url])
            except OSError as error:
                raise FocusedError(f"Cannot read {path}: {error.strerror or error}.") from None
            except Exception as error:  # warcio raises several kinds for a damaged file
                reason = " ".join(str(error).split())[:200]
                raise FocusedError(f"{path} is not a readable WARC file: {reason}") from None
    if not index:
        raise FocusedError(f"No WARC responses in {', '.join(map(str, paths))}: give WARC files, or a folder of them.")
    return index


class Recording:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.fetch = lru_cache(maxsize=PARSED_PAGES)(self._fetch)
        # Only the latest topic's are kept.
        self.parsed_pages: Callable[[str], dict[Any, Any]] = lru_cache(maxsize=1)(lambda topic: {})

    def _fetch(self, url: str) -> Document | Redirect | Failure:
        if url not in self.index:
            return Failure("not recorded")
        path, offset = self.index[url]
        with path.open("rb") as file:
            file.seek(offset)
            record = next(iter(ArchiveIterator(file)))
            status = record.http_headers.get_statuscode()
            headers = {name.lower(): value for name, value in record.http_headers.headers}
            if status.startswith("3") and "location" in headers:
                target = resolve_url(headers["location"], url)
                return Redirect(target) if target else Failure("redirect: no usable target")
            body = record.content_stream().read()
        try:
            return (
                extract(RawResponse(url=url, headers=headers, body=body))
                if status == "200"
                else Failure(f"HTTP {status}")
            )
        except UnreadableError as error:
            return Failure(str(error))


class Replay:
    """Fetches one link at a time, as a polite crawl of one host does."""

    def __init__(self, recording: Recording, topic: LabelledTopic, start: str, model: Model, **arguments: Any) -> None:
        given = arguments.pop("encoder", "")
        options = Options.parse(
            {"topic": topic.topic, "language": topic.language, "max_pages": topic.pages} | arguments
        )
        self.store = LocalStore(None)
        self.crawl = open_crawl(
            options, self.store, model, CrawlSettings(embeddings=wanted_encoder(options, given), allow_private=True)
        )
        self.crawl.seed(topic.starts[start])
        self._recording = recording

    def __iter__(self) -> Iterator[Page]:
        while isinstance(lease := self.crawl.lease(), Entry):
            found = self._recording.fetch(lease.url)
            if page := self.crawl.take(lease, self._read(found) if isinstance(found, Document) else found):
                yield page

    def _read(self, document: Document) -> ParsedPage:
        """A page reads the same in every crawl that takes the topic the same way, so read it once."""
        options, topic = self.crawl.options, self.crawl.topic_setup.topic
        parts = tuple(part for part in options.without if part not in ("classifier", "learning", "negatives"))
        parsed_pages: dict[tuple[str, ...], ParsedPage] = self._recording.parsed_pages(options.topic)
        key = (document.url, self.crawl.reader.embeddings, *topic.sense_names, *parts)
        if key not in parsed_pages:
            parsed_pages[key] = self.crawl.reader.parse(document, topic)
        return parsed_pages[key]
