"""manifest.json, which says how each model file beside it was made."""

import json
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from fitting.labelled_sets import LabelledSet, checksum_of

FILE_NAME = "manifest.json"
SEED = 0  # of everything that a fit draws at random


def record(path: Path, sets: Iterable[LabelledSet] = (), *, seed: int | None = SEED, note: str = "") -> None:
    """Record that the running command has made this file."""
    manifest = path.with_name(FILE_NAME)
    entries = json.loads(manifest.read_text()) if manifest.exists() else {}
    entry = {
        "sha256": checksum_of(path),
        "command": shlex.join(["python", "-m", f"fitting.{Path(sys.argv[0]).stem}", *sys.argv[1:]]),
        "sets": [labelled.name for labelled in sets],
        "seed": seed,
    }
    if note:
        entry["note"] = note
    entries[path.name] = entry
    manifest.write_text(json.dumps(dict(sorted(entries.items())), indent=1) + "\n")
    print(f"Wrote {path}. {note}".strip())
