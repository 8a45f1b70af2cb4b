"""An output folder of `filter`: a shard for each input, so that a run can be stopped and carried on."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from focused.base.errors import FocusedError
from focused.base.files import replacing
from focused.filtering.sources import Input

FORMAT = 1
MANIFEST = ".filter.json"  # hidden, so that readers of the folder see only rows
JOURNAL = ".finished.jsonl"  # a line is added for each shard, since there may be very many
ENDING = ".jsonl.gz"


class Entry(NamedTuple):
    """What a shard was made from."""

    shard: str
    version: Any  # of its input
    marks: str  # the digest of the marks, examples and labels, or nothing if there were none
    damaged: int  # records that it lacks


def arguments_of(folder: Path) -> dict[str, Any] | None:
    """Return the arguments that a folder's shards were judged by, or None if it is no such folder."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        stored = json.loads(path.read_bytes())
        version, arguments = int(stored["format"]), dict(stored["arguments"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise FocusedError(f"{path} is damaged: restore it, or name a new folder.") from None
    if version > FORMAT:
        raise FocusedError(f"{folder} was written by a later release of focused: upgrade, or name a new folder.")
    arguments.pop("model", None)  # earlier releases took it, though it changed no verdict
    return arguments


class Shards:
    """A folder with a shard for each input, and a journal of those that are finished."""

    def __init__(self, folder: Path, arguments: Mapping[str, Any]) -> None:
        """Raise FocusedError if the folder holds other rows, or shards that were judged by other `arguments`."""
        self._folder, self._arguments = folder, dict(arguments)
        self._entries: dict[str, Entry] = {}
        self._marks = ""
        if folder.exists() and not folder.is_dir():
            raise FocusedError(f"The output {folder} is a file: name a folder.")
        if not any(folder.glob("[!.]*")):
            return
        if (earlier := arguments_of(folder)) is None:
            raise FocusedError(f"The output {folder} holds other files than the shards of a filter: name a new folder.")
        for name in dict.fromkeys([*arguments, *earlier]):
            before, now = (given.get(name, "its default") for given in (earlier, arguments))
            if str(before).casefold().split() != str(now).casefold().split():
                raise FocusedError(
                    f"{folder} was filtered with {name} {before!r}, not {now!r}: give the same, or name a new folder."
                )

    def load(self, marks: str) -> None:
        """Read the journal, once the folder is reserved. `marks` is this run's digest."""
        self._marks, path = marks, self._folder / JOURNAL
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            with suppress(ValueError, TypeError):  # a full disk may have cut it
                entry = Entry(**json.loads(line))
                self._entries[entry.shard] = entry

    def claim(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._folder / MANIFEST) as file:
            file.write(json.dumps({"format": FORMAT, "arguments": self._arguments}).encode())
        with replacing(self._folder / JOURNAL) as file:
            file.writelines(map(_line, self._entries.values()))

    def path_of(self, each: Input) -> Path:
        """Return the path of an input's shard. It has a hash of the whole name, as folders often repeat file names."""
        stem = re.sub(r"[^A-Za-z\d]+", "-", Path(each.identity).name.partition(".")[0])
        digest = sha256(each.identity.encode(errors="backslashreplace")).hexdigest()[:12]
        return self._folder / f"{stem.strip('-')[:100] or 'input'}-{digest}{ENDING}"

    def has(self, each: Input) -> bool:
        """Whether the input is finished, and neither it nor the marks have changed since."""
        if not (path := self.path_of(each)).exists():
            return False
        if entry := self._entries.get(path.name):
            return entry.marks == self._marks and not each.has_changed_from(entry.version)
        return not self._marks and path.stat().st_mtime >= each.changed_at()  # a kill came first, or it is older

    def add(self, each: Input, damaged: int) -> None:
        """Record that the input's shard has been written."""
        entry = Entry(self.path_of(each).name, each.version, self._marks, damaged)
        self._entries[entry.shard] = entry
        with (self._folder / JOURNAL).open("ab") as file:
            file.write(_line(entry))

    def damaged_in(self, inputs: Sequence[Input]) -> int:
        """Return how many records the shards of these inputs lack."""
        entries = (self._entries.get(self.path_of(each).name) for each in inputs)
        return sum(entry.damaged for entry in entries if entry)

    def outdated(self) -> list[str]:
        """Return the names of the shards that were judged by other marks than this run's."""
        names = (entry.shard for entry in self._entries.values() if entry.marks != self._marks)
        return [name for name in names if (self._folder / name).exists()]


def _line(entry: Entry) -> bytes:
    return json.dumps(entry._asdict()).encode() + b"\n"
