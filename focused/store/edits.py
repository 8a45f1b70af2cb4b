"""What the user's item pipelines have done to a crawl's rows, as it is stored."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from hashlib import blake2b
from typing import Any, Self

from focused.base.errors import FocusedError
from focused.base.files import pack, unpack
from focused.store.base import Bodies, ReadableRecord, Record
from focused.store.formats import MetadataKey

CONTENT_FIELDS = frozenset({"url", "title", "text", "author"})  # the download would show what these were before


@dataclass(frozen=True, slots=True)
class Edits:
    """The difference between an item and what the pipelines left of it. It is stored among the bodies."""

    changed: Mapping[str, Any] = field(default_factory=dict)  # added fields too
    removed: tuple[str, ...] = ()

    @classmethod
    def between(cls, item: Mapping[str, Any], result: Mapping[str, Any]) -> Self:
        changed = {name: value for name, value in result.items() if name not in item or item[name] != value}
        return cls(changed, tuple(name for name in item if name not in result))

    @classmethod
    def load(cls, bodies: Bodies, key: str) -> Self:
        if not (packed := bodies.get(key)):
            raise FocusedError("The item pipelines' edits to a page are missing: restore the files at FOCUSED_BODIES.")
        changed, removed = json.loads(unpack(packed))
        return cls(changed, tuple(removed))

    def save(self, bodies: Bodies) -> str:
        """Return their key, which is empty if there are none."""
        if not self.changed and not self.removed:
            return ""
        data = json.dumps([self.changed, self.removed]).encode()
        bodies.put(key := f"edits-{blake2b(data, digest_size=16).hexdigest()}", pack(data))
        return key

    def touches(self, name: str) -> bool:
        return name in self.changed or name in self.removed

    @property
    def withholds_reason(self) -> bool:
        """Whether a language model's reason must go, since it may quote the content as it was before."""
        return any(map(self.touches, CONTENT_FIELDS)) and not self.touches("reason")

    def applied_to(self, item: Mapping[str, Any]) -> dict[str, Any]:
        left = {name: value for name, value in {**item, **self.changed}.items() if name not in self.removed}
        return left | {"reason": None} if self.withholds_reason else left


@dataclass(frozen=True, slots=True)
class Pipelines:
    """A crawl's item pipelines. The names are only compared and shown, never imported."""

    names: tuple[str, ...] = ()
    added: tuple[str, ...] = ()  # the fields that they have given some row
    filtered: tuple[str, ...] = ()  # the content fields that they have changed in some row; `text` if they dropped one

    @classmethod
    def of(cls, record: ReadableRecord) -> Self:
        return cls(**{name: tuple(value) for name, value in (record.get_metadata(MetadataKey.PIPELINES) or {}).items()})

    def save(self, record: Record) -> None:
        record.set_metadata(MetadataKey.PIPELINES, asdict(self))

    def having(self, added: Iterable[str], filtered: Iterable[str]) -> Self:
        return replace(
            self, added=tuple(dict.fromkeys([*self.added, *added])), filtered=tuple(sorted({*self.filtered, *filtered}))
        )
