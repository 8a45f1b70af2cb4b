"""How evidence and lessons are laid out as bytes. A crawl stores its layout, so later releases read it by name."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from focused.base.arrays import Records, by_name
from focused.extraction.document import Kind
from focused.intelligence.lesson import Lesson, Occasion
from focused.relevance.page import SIGNALS, Impression
from focused.representation.evidence import EVIDENCE

# Raise it when the same page would give other text or numbers. Stored crawls then read their pages again.
READING_VERSION = 7

_OF_IMPRESSION = frozenset(field.name for field in fields(Impression))
_VERDICT = frozenset(("relevance", "topicality", "worth", "is_telling"))
_KINDS = list(Kind)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A lesson is its numbers, the sizes of its parts, and the parts: its arrays, its evidence and its URL."""

    evidence: tuple[tuple[Any, ...], ...]  # name, type and any shape
    numbers: tuple[tuple[str, str], ...]  # name and `struct` code
    arrays: tuple[tuple[str, str], ...]  # name and type
    signals: tuple[str, ...]
    reading: int

    @classmethod
    def stored(cls, memo: Mapping[str, Any] | None) -> "Layout":
        return FORMAT_1 if memo is None else cls(**{name: _tuples(value) for name, value in memo.items()})

    @cached_property
    def evidence_type(self) -> np.dtype[np.void]:
        return np.dtype(list(self.evidence))

    @cached_property
    def _has_current_evidence(self) -> bool:
        return self.evidence == CURRENT.evidence

    @cached_property
    def _head(self) -> struct.Struct:
        return struct.Struct(f"<{''.join(code for _, code in self.numbers)}{len(self.arrays) + 2}I")

    def evidence_from(self, data: bytes) -> Records:
        """Return records of today's type. A field that was not stored, or had another shape, is zero."""
        if self._has_current_evidence:
            return np.frombuffer(bytearray(data), EVIDENCE)
        stored = np.frombuffer(data, self.evidence_type)
        evidence = np.zeros(len(stored), EVIDENCE)
        for name, *_ in self.evidence:
            if name in (EVIDENCE.names or ()) and EVIDENCE[name].shape == self.evidence_type[name].shape:
                evidence[name] = stored[name]
        return evidence

    def lesson_from(self, data: bytes) -> Lesson:
        head, start, parts = self._head.unpack_from(data), self._head.size, []
        for size in head[len(self.numbers) :]:
            parts.append(data[start : start + size])
            start += size
        values = {name: value for (name, _), value in zip(self.numbers, head, strict=False)}
        values |= {name: np.frombuffer(part, kind) for (name, kind), part in zip(self.arrays, parts, strict=False)}
        impression = None
        if len(values["signals"]):
            if self.signals != SIGNALS:
                values["signals"] = by_name(values["signals"], self.signals, SIGNALS)
            values["kind"] = _KINDS[values.get("kind", 0)]
            impression = Impression(**{name: values[name] for name in _OF_IMPRESSION & values.keys()})
        return Lesson(
            occasion=Occasion(values["occasion"]),
            url=parts[-1].decode(),
            evidence=self.evidence_from(parts[-2]),
            **{name: values[name] for name in _VERDICT & values.keys()},
            impression=impression,
            sketch=values["sketch"] if len(values["sketch"]) else None,
        )

    def bytes_of(self, lesson: Lesson) -> bytes:
        def value(name: str) -> Any:
            found = getattr(lesson.impression, name, None) if name in _OF_IMPRESSION else getattr(lesson, name)
            return _KINDS.index(found) if isinstance(found, Kind) else found

        parts = [b"" if value(name) is None else np.asarray(value(name), kind).tobytes() for name, kind in self.arrays]
        parts += [lesson.evidence.tobytes(), lesson.url.encode()]
        return self._head.pack(*(value(name) or 0 for name, _ in self.numbers), *map(len, parts)) + b"".join(parts)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


CURRENT = Layout(
    evidence=tuple(EVIDENCE.descr),
    numbers=(
        *(("occasion", "B"), ("relevance", "f"), ("topicality", "f"), ("worth", "f"), ("is_telling", "?")),
        *(("key", "I"), ("kind", "B"), ("language", "I"), ("lacks_quote", "?")),
    ),
    arrays=(
        *(("folders", "<u4"), ("signals", "<f4"), ("vector", "<f2")),
        *(("words", "<u4"), ("links", "<u4"), ("sketch", "<u4"), ("exclusion", "<f4"), ("encoding", "<f2")),
    ),
    signals=SIGNALS,
    reading=READING_VERSION,
)

# Format 1 did not store its layout, so this must never change.
FORMAT_1 = Layout(
    evidence=(
        *(("order", "<f8"), ("forced", "<f8"), ("key", "<u4")),
        *(("attributes", "<f4", (4,)), ("meaning", "<f4", (2,)), ("definition", "<f4", (3,))),
        *((name, "<f4") for name in "parents parent_relevance best_parent share carried".split()),
        *(("groups", "<u4", (7,)), ("siblings", "<u4", (4,)), ("words", "<u4", (4,)), ("depth", "<u2")),
        *((name, "|u1") for name in "distance hops in_menu is_next is_listing is_seed excluded trap".split()),
        ("vector", "|i1", (128,)),
    ),
    numbers=(("occasion", "B"), ("relevance", "f"), ("excluded", "f"), ("key", "I")),
    arrays=(
        *(("folders", "<u4"), ("signals", "<f4"), ("vector", "<f2")),
        *(("words", "<u4"), ("links", "<u4"), ("sketch", "<u4")),
    ),
    signals=tuple(
        "body_meaning opening_meaning url_meaning links_meaning keyword_density opening_keywords url_keywords"
        " term_density opening_terms has_terms".split()
    ),
    reading=1,
)
