"""All stored names, and how records are laid out as bytes. A crawl stores its layout, to be read by name."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from focused.base.arrays import Records, by_name
from focused.extraction.document import Kind
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.records import LINK_RECORD
from focused.relevance.features import PAGE_FEATURES, PageFeatures

# Raise it when the same page would give other text or numbers. Stored crawls then read their pages again.
READING_VERSION = 9

# Other stored names are those of the attributes, so renaming one needs an entry here, or it would read as zero.
_NAMES_IN_CODE = {"occasion": "fetch_outcome", "is_telling": "is_informative", "signals": "values"}
_OF_PAGE = frozenset(field.name for field in fields(PageFeatures))
_VERDICT = frozenset(("relevance", "topicality", "worth", "is_informative"))
_KINDS = list(Kind)


class MetadataKey(StrEnum):
    """The names in a crawl's metadata."""

    FORMAT = "format"  # of a crawl in Redis
    LAYOUT = "layout"  # of its link features and training examples
    JOB = "job"  # the arguments of the latest run
    FLOOR = "floor"  # the score at which a link is dropped
    SCORING = "scoring"  # how the waiting links were last scored
    STOP = "stop"  # why the latest run ended
    ERROR = "error"  # what it said, if it failed
    GATHERED = "gathered"  # the topic, in a copy of a shared crawl
    HAS_SEEDS = "has seeds"  # the user gave some, so there is no search unless asked for
    SEEDED = "seeded"  # there were some from anywhere
    TRUSTED = "trusted"  # the origins of the user's own URLs
    DROPS_OPT_OUTS = "drops opt-outs"  # as the pages' statuses stand
    FINALISED = "sealed"  # how far the verdicts are final
    JUDGED = "judged"  # a digest of the scorer and the marks by which all pages were last judged
    ROWS = "rows"  # how far the rows are final and sent
    FILE = "file"  # of pages.json, pages.jsonl or pages.csv: how far it is final
    PIPELINES = "pipelines"  # the user's item pipelines, and what they have done
    BEHIND = "behind"  # the results' files lack a change to the state
    ALTERED = "altered"  # how often recorded pages have been given another URL or status
    BODIES = "bodies"  # where those of a shared crawl are, if not in Redis
    MARKS_READ = "marks read"  # bytes of the live page's file of marks
    CHANGED = "changed"  # the pages that the latest marks added and removed, and those that all marks have changed
    NEXT = "next"  # a running crawl's best links, and how many wait
    RUN = "run"  # when the latest run began and was last alive, and the counts that it began with
    SENSES = "senses"
    READING = "reading"  # how the topic was read, for showing
    SEARCHES = "searches"  # each query with its next page, or 0 if it has no more
    REFRESH = "refresh"  # where an unfinished refresh began
    FOUND_AFTER = "found_after"  # the latest refresh left out the links found before so many fetches
    GONE = "gone"  # the URLs that a refresh has reported as gone
    FEEDS = "feeds"  # where this crawl's rows begin in each
    COPIES = "copies"  # of a host: the archived copies that wait for its pages to prove dead
    TROUBLE = "trouble"  # why each of the latest hosts to be given up was
    OUTSIDE_TWIN = "outside twin"  # the URL of a start page in a wanted language, which is outside the site
    SESSION_PARAMETERS = "session parameters"  # of a host: each with the URLs that have shown it not to matter
    WIKIMEDIA_PAUSE = "wikimedia paused until"  # in seconds since the epoch
    DOCUMENTS = "documents"  # the title, text and verdict of each of the user's own; they are in no result
    PRIVATE = "private"  # of a host: a page of it was at a private address, or behind a login
    DESCRIPTION = "description"  # of the topic, by a language model
    DESCRIBER = "describer"  # the worker that asks for it
    CLAIMANT = "claimant"  # of a URL: the first page that named it as canonical before it was fetched

    def of(self, subject: str) -> str:
        return f"{self} {subject}"


class Count(StrEnum):
    """The names of a crawl's counts."""

    PAGES = "pages"
    KEPT = "kept"
    LEASED = "leased"
    SHED = "shed"
    LISTED = "listed"
    UNCHANGED = "unchanged"
    SCRIPT_SHELLS = "script shell"
    WITH_LINKS = "with links"
    FAILED = "failed"
    SKIPPED = "skipped"
    CUT = "cut"
    SEARCH_CALLS = "search calls"  # only by service, of those with a limit
    LLM_CALLS = "llm calls"
    LLM_PROMPT_TOKENS = "llm prompt tokens"
    LLM_COMPLETION_TOKENS = "llm completion tokens"
    LLM_ANSWERS = "llm answers"  # that gave labels
    LLM_UNREADABLE = "llm unreadable"
    LLM_SAMPLED = "llm sampled"  # its verdicts on pages drawn at random
    LLM_AGREED = "llm agreed"  # those with which the scorer agreed

    def by(self, cause: str) -> str:
        """Return the name of this count's part that has one cause."""
        return f"{self}/{cause}"


@dataclass(frozen=True, kw_only=True)
class Layout:
    """An example is its numbers, the sizes of its parts, and the parts: its arrays, its link record and its URL.

    Its own fields, and the names in `numbers` and `arrays`, are stored as they are.
    """

    evidence: tuple[tuple[Any, ...], ...]  # a link record's fields: name, type and any shape
    numbers: tuple[tuple[str, str], ...]  # name and `struct` code
    arrays: tuple[tuple[str, str], ...]  # name and type
    signals: tuple[str, ...]  # the page features
    reading: int  # READING_VERSION

    @classmethod
    def stored(cls, fields: Mapping[str, Any]) -> "Layout":
        return cls(**{name: _tuples(value) for name, value in fields.items()})

    @cached_property
    def record_type(self) -> np.dtype[np.void]:
        return np.dtype(list(self.evidence))

    @cached_property
    def _has_current_records(self) -> bool:
        return self.evidence == CURRENT.evidence

    @cached_property
    def _head(self) -> struct.Struct:
        return struct.Struct(f"<{''.join(code for _, code in self.numbers)}{len(self.arrays) + 2}I")

    def records_from(self, data: bytes) -> Records:
        """Return records of today's type. A field that was not stored, or had another shape, is zero."""
        if self._has_current_records:
            return np.frombuffer(bytearray(data), LINK_RECORD)
        stored = np.frombuffer(data, self.record_type)
        link_features = np.zeros(len(stored), LINK_RECORD)
        for name, *_ in self.evidence:
            if name in (LINK_RECORD.names or ()) and LINK_RECORD[name].shape == self.record_type[name].shape:
                link_features[name] = stored[name]
        return link_features

    def example_from(self, data: bytes) -> TrainingExample:
        head, start, parts = self._head.unpack_from(data), self._head.size, []
        for size in head[len(self.numbers) :]:
            parts.append(data[start : start + size])
            start += size
        values = {_in_code(name): value for (name, _), value in zip(self.numbers, head, strict=False)}
        values |= {
            _in_code(name): np.frombuffer(part, kind) for (name, kind), part in zip(self.arrays, parts, strict=False)
        }
        page_features = None
        if len(values["values"]):
            if self.signals != PAGE_FEATURES:
                values["values"] = by_name(values["values"], self.signals, PAGE_FEATURES)
            values["kind"] = _KINDS[values.get("kind", 0)]
            page_features = PageFeatures(**{name: values[name] for name in _OF_PAGE & values.keys()})
        return TrainingExample(
            fetch_outcome=FetchOutcome(values["fetch_outcome"]),
            url=parts[-1].decode(),
            link_features=self.records_from(parts[-2]),
            **{name: values[name] for name in _VERDICT & values.keys()},
            page_features=page_features,
            sketch=values["sketch"] if len(values["sketch"]) else None,
        )

    def bytes_of(self, example: TrainingExample) -> bytes:
        def value(stored: str) -> Any:
            name = _in_code(stored)
            found = getattr(example.page_features, name, None) if name in _OF_PAGE else getattr(example, name)
            return _KINDS.index(found) if isinstance(found, Kind) else found

        parts = [b"" if value(name) is None else np.asarray(value(name), kind).tobytes() for name, kind in self.arrays]
        parts += [example.link_features.tobytes(), example.url.encode()]
        return self._head.pack(*(value(name) or 0 for name, _ in self.numbers), *map(len, parts)) + b"".join(parts)


def _in_code(stored: str) -> str:
    return _NAMES_IN_CODE.get(stored, stored)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


CURRENT = Layout(
    evidence=tuple(LINK_RECORD.descr),
    numbers=(
        *(("occasion", "B"), ("relevance", "f"), ("topicality", "f"), ("worth", "f"), ("is_telling", "?")),
        *(("key", "I"), ("kind", "B"), ("language", "I"), ("lacks_quote", "?")),
    ),
    arrays=(
        *(("folders", "<u4"), ("signals", "<f4"), ("vector", "<f2")),
        *(("words", "<u4"), ("links", "<u4"), ("sketch", "<u4"), ("exclusion", "<f4"), ("encoding", "<f2")),
        *(("prefixes", "<u4"), ("strengths", "<f2")),
    ),
    signals=PAGE_FEATURES,
    reading=READING_VERSION,
)
