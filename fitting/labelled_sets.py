"""Labelled sets: folders with pages.jsonl and topics.json. README.md gives their form."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import file_digest
from math import ceil
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from focused.base.errors import FocusedError
from focused.base.files import replacing

PAGES, TOPICS = "pages.jsonl", "topics.json"
FOLDS = 4  # into which topics are divided, to leave each out of a fit in turn


class Page(BaseModel):
    """A line of pages.jsonl."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str = ""
    url: str = ""
    aliases: tuple[str, ...] = ()
    html: str = ""
    title: str = ""
    text: str = ""
    categories: tuple[str, ...] = ()
    main_text: str | None = None
    type: str = ""

    @property
    def name(self) -> str:
        """What topics call the page."""
        return self.id or self.url

    @model_validator(mode="after")
    def _has_name(self) -> Self:
        if not self.name:
            raise ValueError("a page needs an id or a url")
        return self


class Topic(BaseModel):
    """An entry of topics.json. One that lists no `pages` is crawled."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    topic: str = Field(min_length=1)
    relevant: tuple[str, ...] = ()
    unlabelled: tuple[str, ...] = ()
    pages: tuple[str, ...] = ()
    takes_strays: bool = False
    labelled_under: str = ""
    crawled_under: str = ""
    seeds: tuple[str, ...] = ()
    far_seeds: tuple[str, ...] = ()
    language: str = "en"
    kind: str = "other"
    fold: int | None = Field(None, ge=0, lt=FOLDS)
    held_out: bool = False

    @property
    def fold_number(self) -> int:
        """Its fold, which follows from its phrase unless it is given."""
        return zlib.crc32(self.topic.encode()) % FOLDS if self.fold is None else self.fold

    def labels_of(self, names: Iterable[str]) -> list[bool | None]:
        """Return whether each page is relevant, or None if it counts neither way."""
        relevant, unlabelled = set(self.relevant), set(self.unlabelled)
        return [
            None if name in unlabelled or not name.startswith(self.labelled_under) else name in relevant
            for name in names
        ]


@dataclass(frozen=True)
class LabelledSet:
    """A set's folder, and the SHA-256 of its pages."""

    folder: Path
    checksum: str

    @property
    def name(self) -> str:
        return self.folder.name

    def pages(self) -> Iterator[Page]:
        with (self.folder / PAGES).open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield _validated(Page.model_validate_json, line, f"{self.folder / PAGES}, line {number}")

    def topics(self, share: float = 1.0) -> list[Topic]:
        """Return this share of the topics of each kind, at even steps."""
        path = self.folder / TOPICS
        try:
            entries = json.loads(path.read_bytes()) if path.exists() else []
        except ValueError as error:
            raise FocusedError(f"{path} is not JSON: {error}.") from None
        if not isinstance(entries, list):
            raise FocusedError(f"{path} should hold a list of topics. See fitting/README.md.")
        by_kind = defaultdict(list)
        for number, entry in enumerate(entries, 1):
            topic = _validated(Topic.model_validate, entry, f"{path}, topic {number}")
            by_kind[topic.kind].append(topic)
        return [topic for topics in by_kind.values() for topic in _spaced(topics, ceil(share * len(topics)))]


def _spaced(topics: Sequence[Topic], count: int) -> list[Topic]:
    return [topics[number * len(topics) // count] for number in range(count)]


def _validated(validate: Any, value: Any, place: str) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ", ".join([place, *map(str, problem["loc"][:1])])
        raise FocusedError(f"{where}: {problem['msg']}. See fitting/README.md.") from None


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def read_sets(data: Path, without: Sequence[str] = ()) -> list[LabelledSet]:
    """Return the sets in a folder, in the order of their names."""
    folders = sorted(path.parent for path in data.glob(f"*/{PAGES}"))
    if unknown := set(without) - {folder.name for folder in folders}:
        raise FocusedError(f"{data} has no set named {min(unknown)!r}.")
    folders = [folder for folder in folders if folder.name not in without]
    if not folders:
        raise FocusedError(f"{data} has no labelled set to fit on. `python -m fitting.manuals {data}` makes one.")
    return [LabelledSet(folder.resolve(), checksum_of(folder / PAGES)) for folder in folders]


def write_pages(folder: Path, pages: Iterable[Page]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / PAGES) as file:
        for page in pages:
            file.write(page.model_dump_json(exclude_defaults=True).encode() + b"\n")


def write_topics(folder: Path, topics: Iterable[Topic]) -> None:
    entries = ",\n".join(topic.model_dump_json(exclude_defaults=True) for topic in topics)
    with replacing(folder / TOPICS) as file:
        file.write(f"[\n{entries}\n]\n".encode())
