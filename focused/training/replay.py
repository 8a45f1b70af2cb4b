"""Crawling WARC files again, through the code that a live crawl runs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from warcio.archiveiterator import ArchiveIterator

from focused.base.errors import FocusedError
from focused.crawler.opening import open_crawl
from focused.crawler.options import Options
from focused.crawler.page_reader import Failure, ParsedPage, Redirect
from focused.crawler.settings import CrawlSettings
from focused.crawler.topic_setup import wanted_encoder
from focused.extraction.document import Document, RawResponse, UnreadableError
from focused.extraction.responses import extract
from focused.extraction.urls import host_of, normalise, resolve_url
from focused.frontier.base import Ending, Entry
from focused.links.model_files import Model
from focused.links.strategies.base import Strategy
from focused.output.snapshot import StoredSnapshot
from focused.output.warc import CANONICAL
from focused.store.pages import Page
from focused.store.sqlite.database import FILE_NAME
from focused.store.sqlite.store import LocalStore
from focused.training.labelled_topics import LabelledTopic

PARSED_PAGES = 6_000

Index = dict[str, tuple[Path, int] | None]  # None for a link that was tried, and has no page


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
    for folder in (given for given in paths if (given / FILE_NAME).is_file()):  # a crawl's WARC lacks its dead links
        with StoredSnapshot.of_folder(folder) as snapshot:
            for entry in chain(*map(snapshot.links.entries, (Ending.FAILED, Ending.SKIPPED, Ending.LISTED))):
                index.setdefault(entry.url, None)
    return index


class Recording:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.fetch = lru_cache(maxsize=PARSED_PAGES)(self._fetch)
        # Only the latest topic's are kept.
        self.parsed_pages: Callable[[str], dict[Any, Any]] = lru_cache(maxsize=1)(lambda topic: {})

    def _fetch(self, url: str) -> Document | Redirect | Failure:
        if (place := self.index.get(url)) is None:
            return Failure("no page" if url in self.index else "not recorded")
        path, offset = place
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

    def __init__(
        self,
        recording: Recording,
        topic: LabelledTopic,
        start: str,
        model: Model,
        *,
        encoder: str = "",
        user_strategy: type[Strategy] | None = None,
        **arguments: Any,
    ) -> None:
        given = {"topic": topic.topic, "language": topic.language, "max_pages": topic.pages} | arguments
        options = Options.parse(given, user_strategies=[arguments["strategy"]] if user_strategy else ())
        embeddings = wanted_encoder(options, encoder)
        settings = CrawlSettings(embeddings=embeddings, allow_private=True, user_strategy=user_strategy)
        self.store = LocalStore(None)
        self.crawl = open_crawl(options, self.store, model, settings)
        self.crawl.seed(topic.starts[start])
        self._recording = recording
        self._seed_hosts = set(map(host_of, topic.starts[start]))
        self._chosen = Counter[tuple[bool, bool]]()  # by whether on a seed's host, and whether recorded

    @property
    def share_not_recorded(self) -> float:
        """Of the links chosen so far. If none to another host was recorded, the recording is of the seeds' hosts."""
        chosen = self._chosen
        missing = chosen[True, False] + (chosen[False, False] if chosen[False, True] else 0)
        return missing / max(missing + chosen[True, True] + chosen[False, True], 1)

    def __iter__(self) -> Iterator[Page]:
        while isinstance(lease := self.crawl.lease(), Entry):
            found = self._recording.fetch(lease.url)
            self._chosen[host_of(lease.url) in self._seed_hosts, lease.url in self._recording.index] += 1
            if page := self.crawl.record(lease, self._read(found) if isinstance(found, Document) else found):
                yield page

    def _read(self, document: Document) -> ParsedPage:
        """A page reads the same in every crawl that takes the topic the same way, so read it once."""
        options, reader = self.crawl.options, self.crawl.reader
        parts = tuple(part for part in options.without if part not in ("classifier", "learning", "negatives"))
        parsed_pages: dict[tuple[str, ...], ParsedPage] = self._recording.parsed_pages(options.topic)
        key = (document.url, reader.page_reader.embeddings, reader.encoder_use.name, *reader.topic.sense_names, *parts)
        if key not in parsed_pages:
            parsed_pages[key] = reader.parse(document)
        return parsed_pages[key]
