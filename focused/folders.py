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


def open_folder(given: str | None, topic: str, job_id: str = "") -> tuple[Path, BaseFileLock]:
    """Return the folder, and the lock on it. If none is given it is a new one, or that of the scrapyd job."""
    try:
        folder = (
            Path(given).expanduser()
            if given
            else Path("crawls", _name(f"{topic[:40]} {job_id}"))
            if job_id
            else new_folder(topic)
        )
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock", timeout=0)
        lock.acquire()
    except Timeout:
        raise FocusedError(f"Another crawl is running in {folder}: wait for it, or give another JOBDIR.") from None
    except OSError as error:
        where = given or "crawls"
        raise FocusedError(f"Cannot use the folder {where}: {error.strerror}. Give another with -s JOBDIR=.") from None
    return folder, lock


def _name(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")


def new_folder(topic: str) -> Path:
    name = _name(topic[:40]) + time.strftime("-%Y%m%d-%H%M%S")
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
                " give the same, or start elsewhere."
            )
    store.remember("job", job)
