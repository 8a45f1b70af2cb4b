"""What one fetch teaches. Everything that a crawl has learned can be rebuilt from its lessons, in order."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from focused.arrays import Integers, Records
from focused.frontier.evidence import from_bytes
from focused.representation.impression import Impression

_HEAD = struct.Struct("<BffI8I")


class Kind(IntEnum):
    PAGE = 0
    DUPLICATE = 1
    FAILURE = 2


@dataclass(frozen=True, kw_only=True, slots=True)
class Lesson:
    """Its bytes are stored, so a change to them is a new state format."""

    kind: Kind
    url: str  # the canonical one
    evidence: Records  # on the link, when it was handed out
    relevance: float = 0.0  # the verdict of the moment
    impression: Impression | None = None
    sketch: Integers | None = None  # of the text, to tell duplicates

    def to_bytes(self) -> bytes:
        seen = self.impression
        arrays = [seen.folders, seen.signals, seen.vector, seen.words, seen.links] if seen else [None] * 5
        parts = [b"" if array is None else array.tobytes() for array in (*arrays, self.sketch, self.evidence)]
        parts.append(self.url.encode())
        facts = (seen.excluded, seen.key) if seen else (0.0, 0)
        return _HEAD.pack(self.kind, self.relevance, *facts, *map(len, parts)) + b"".join(parts)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        kind, relevance, excluded, key, *sizes = _HEAD.unpack_from(data)
        parts, start = [], _HEAD.size
        for size in sizes:
            parts.append(data[start : start + size])
            start += size
        folders, signals, vector, words, links, sketch, evidence, url = parts
        impression = Impression(
            key=key,
            folders=np.frombuffer(folders, "<u4"),
            signals=np.frombuffer(signals, "<f4"),
            excluded=excluded,
            vector=np.frombuffer(vector, "<f2"),
            words=np.frombuffer(words, "<u4"),
            links=np.frombuffer(links, "<u4"),
        )
        return cls(
            kind=Kind(kind),
            url=url.decode(),
            evidence=from_bytes(evidence),
            relevance=relevance,
            impression=impression if signals else None,
            sketch=np.frombuffer(sketch, "<u4") if sketch else None,
        )
