"""A crawl's folder: made, locked, and checked against the command that resumes it."""

import re
import time
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from focused.errors import FocusedError
from focused.frontier.contract import Store

# Stored evidence was worked out under these, so a resume may not change them.
FIXED = ("topic", "language", "exclude", "without", "embeddings")


def open_folder(given: str | None, topic: str) -> tuple[Path, BaseFileLock]:
    """Return the folder, a new one under crawls/ if none is given, and the lock on it."""
    try:
        folder = Path(given).expanduser() if given else new_folder(topic)
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock", timeout=0)
        lock.acquire()
    except Timeout:
        raise FocusedError(f"Another crawl is running in {folder}: wait for it, or give another JOBDIR.") from None
    except OSError as error:
        where = given or "crawls"
        raise FocusedError(f"Cannot use the folder {where}: {error.strerror}. Give another with -s JOBDIR=.") from None
    return folder, lock


def new_folder(topic: str) -> Path:
    name = re.sub(r"\W+", "-", topic.lower()).strip("-")[:40] + time.strftime("-%Y%m%d-%H%M%S")
    for number in count(1):
        folder = Path("crawls", name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def claim(store: Store, job: Mapping[str, Any], where: object) -> None:
    """Record what this crawl is, or refuse if the store holds a different one."""
    earlier = store.remember("job", job, replace=False)
    for name in FIXED:
        if str(earlier[name]).casefold() != str(job[name]).casefold():
            raise FocusedError(
                f"{where} holds a crawl with {name} {earlier[name]!r}, not {job[name]!r}:"
                " give the same, or another JOBDIR."
            )
    store.remember("job", job)
