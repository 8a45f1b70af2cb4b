"""Harmless stand-ins for what someone could put in a file or a folder."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path


class Probe:
    """Unpickling it makes an empty file."""

    def __init__(self, path):
        self._path = path

    def __reduce__(self):
        return Path.touch, (self._path,)


def forge(folder, **changes):
    """Change what a folder says of its job. None removes an entry."""
    with closing(sqlite3.connect(folder / "state.sqlite")) as db, db:
        job = json.loads(db.execute("SELECT value FROM memory WHERE name = 'job'").fetchone()[0]) | changes
        job = {name: value for name, value in job.items() if value is not None or name not in changes}
        db.execute("UPDATE memory SET value = ? WHERE name = 'job'", (json.dumps(job),))
