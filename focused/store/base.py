"""The interfaces of a crawl's record and bodies, and the store that holds them beside the frontier."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from focused.base.arrays import Records
from focused.base.errors import FocusedError
from focused.extraction.document import Link
from focused.frontier.base import Ending, Entry, Frontier
from focused.links.examples import TrainingExample
from focused.relevance.labels import Label, Source
from focused.store.formats import Layout, MetadataKey
from focused.store.pages import Page, Status

FORMAT_VERSION = 4

Relinker = Callable[[Sequence[Link], Records], None]  # changes the link features in place
Reread = tuple[int, TrainingExample, Page | None]


@dataclass(frozen=True, kw_only=True, slots=True)
class Outcome:
    """All that is recorded when a lease ends."""

    ending: Ending
    detail: str = ""
    page: Page | None = None
    example: TrainingExample | None = None  # there is one with every page
    pause: float = 0.0  # seconds until the host may be asked again
    counts: Sequence[str] = ()  # to raise, besides pages and kept
    supersedes: tuple[int, Status] | None = None  # an earlier download of the URL, and what it is now


class ReadableRecord(Protocol):
    """What can be read of a record."""

    def counts(self) -> Counter[str]:
        """Return every count, by the names in `Count`."""

    def training_examples(self, after: int = 0) -> Iterator[tuple[int, TrainingExample]]:
        """Yield training examples and their ids, which rise, in the order of completion."""

    def last_id(self) -> int:
        """Return that of the latest training example, which is also their number."""

    def pages(self, after: int = 0, *, whole: bool = True) -> Iterator[Page]:
        """Yield pages in order. Unless `whole`, they may lack text and headers."""

    def page(self, page_id: int, *, whole: bool = True) -> Page: ...

    def some(self, ids: Iterable[int], *, whole: bool = True) -> Iterator[Page]:
        """Yield the pages that have these ids."""

    def verdicts(self, after: int = 0) -> Iterator[tuple[int, str, str, float]]:
        """Yield each page's id, URL, status and relevance, which is quicker than `pages`."""

    def stored_row(self, page_id: int) -> bytes:
        """Return what the table of rows has for a page, or nothing."""

    def labels(self, source: Source = Source.USER) -> dict[str, Label]:
        """Return one source's labels, by URL."""

    def get_metadata(self, name: str) -> Any:
        """Return the JSON value of a `MetadataKey`, or None."""


class Record(ReadableRecord, Protocol):
    """What came of each link, and the crawl's metadata."""

    def complete(self, lease: Entry, outcome: Outcome) -> int | None:
        """End a lease and record its outcome, all or nothing. A page's body must be stored first.

        Return the example's id, 0 if there is none, or None if the lease had lapsed and nothing was recorded.
        """

    def amend(self, page: Page) -> None:
        """Replace a recorded page's URL, facts and text."""

    def restate(self, statuses: Mapping[int, Status]) -> None:
        """Replace the status of the pages with these ids."""

    def revise(self, relevance: Mapping[int, float], *, final_too: bool = False) -> None:
        """Replace the relevance of the pages with these ids, but for those whose rows are final."""

    def update_rows(self, pages: Sequence[Page], metadata: Mapping[str, Any]) -> None:
        """Store how far these pages' rows have got, and the metadata with them.

        In a shared crawl, the first worker to make a row final wins, and only `store_row` changes it afterwards.
        """

    def store_row(self, page: Page, row: bytes, metadata: Mapping[str, Any]) -> None:
        """Put a page's row in the table, with its state and the metadata, all or nothing. An empty one is none."""

    def label(self, labels: Mapping[str, Label | None], source: Source = Source.USER) -> None:
        """Store these labels in place of any that the source has on the same URLs. None removes one."""

    def claim_labels(self, urls: Sequence[str], source: Source) -> list[str]:
        """Give a label with no verdict to each URL that has none from the source. Return those URLs."""

    def increment(self, name: str, amount: int = 1) -> int:
        """Raise a count durably, and return it."""

    def set_metadata(self, name: str, value: Any, *, replace: bool = True) -> Any:
        """Store a JSON value durably, along with all offers so far. Return the value that now stands."""


class Bodies(Protocol):
    """Compressed bodies, by their hashes. One whose page was never completed does no harm."""

    def put(self, key: str, packed: bytes) -> None: ...

    def get(self, key: str) -> bytes:
        """Return the body, or nothing if it is not stored."""


class Store(Protocol):
    """One crawl's state. Unless its layout is the current one, it may only be read and rewritten."""

    @property
    def frontier(self) -> Frontier: ...

    @property
    def record(self) -> Record: ...

    @property
    def bodies(self) -> Bodies: ...

    @property
    def layout(self) -> Layout: ...

    @property
    def checkpoints(self) -> Path | None:
        """The folder for what takes long to work out again, if there is one."""

    def rewrite(self, relink: Relinker, training_examples: Iterable[Reread]) -> None:
        """Store all links and examples anew in the current layout, all or nothing. Frontier and record are new then."""

    def take_task(self, name: MetadataKey) -> bool:
        """Return whether this process is to do something that only one should. Clear that metadata to give it up."""

    def checkpoint(self) -> None:
        """Save what is otherwise worked out again, for those who only read. Offers not yet stored are lost."""

    def close(self) -> None: ...


def bare_pages(record: ReadableRecord, after: int = 0) -> Iterator[Page]:
    """Yield pages that have only their verdicts."""
    for page_id, url, status, relevance in record.verdicts(after):
        yield Page(id=page_id, url=url, status=Status(status), relevance=relevance)


def check_version(version: int, where: object) -> None:
    if version > FORMAT_VERSION:
        raise FocusedError(
            f"{where} has state format {version}, and this release reads up to {FORMAT_VERSION}: upgrade focused."
        )
