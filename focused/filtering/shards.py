"""An output folder of `filter`: a shard for each input, so that a run can be stopped and carried on."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from focused.base.errors import FocusedError
from focused.base.files import replacing
from focused.filtering.inputs import Input

FORMAT = 1
MANIFEST = ".filter.json"  # hidden, so that readers of the folder see only rows
ENDING = ".jsonl.gz"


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
    return arguments


class Shards:
    def __init__(self, folder: Path, arguments: Mapping[str, Any]) -> None:
        """Raise FocusedError if the folder holds other rows, or shards that were judged by other `arguments`."""
        self._folder, self._arguments = folder, dict(arguments)
        if folder.exists() and not folder.is_dir():
            raise FocusedError(f"-O {folder} is a file: name a folder.")
        if not any(folder.glob("[!.]*")):
            return
        if (earlier := arguments_of(folder)) is None:
            raise FocusedError(f"-O {folder} holds other files than the shards of a filter: name a new folder.")
        for name in dict.fromkeys([*arguments, *earlier]):
            before, now = (given.get(name, "its default") for given in (earlier, arguments))
            if str(before).casefold().split() != str(now).casefold().split():
                raise FocusedError(
                    f"{folder} was filtered with {name} {before!r}, not {now!r}: give the same, or name a new folder."
                )

    def claim(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._folder / MANIFEST) as file:
            file.write(json.dumps({"format": FORMAT, "arguments": self._arguments}).encode())

    def path_of(self, each: Input) -> Path:
        """Many data sets use the same file names in each of their folders, so a hash of the whole name is added."""
        stem = re.sub(r"[^A-Za-z\d]+", "-", Path(each.identity).name.partition(".")[0])
        digest = sha256(each.identity.encode(errors="backslashreplace")).hexdigest()[:12]
        return self._folder / f"{stem.strip('-')[:100] or 'input'}-{digest}{ENDING}"

    def has(self, each: Input) -> bool:
        """Whether the input is finished, and has not changed since."""
        path = self.path_of(each)
        return path.exists() and path.stat().st_mtime >= each.changed_at()
