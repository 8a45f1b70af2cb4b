"""A crawl's folder: made, locked, and checked against the command that resumes it."""

import os
import re
import shlex
import time
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from focused.base.checkpoints import digest_of
from focused.base.errors import FocusedError
from focused.base.spelling import option
from focused.base.terminal import program
from focused.links.model_names import ALIASES
from focused.store.base import Record
from focused.store.formats import MetadataKey

# Stored link features was worked out under these, so a resume may not change them.
FIXED = ("topic", "language", "exclude", "without", "embeddings")
# These say which pages belong to a crawl, and workers apply them apart, so all must agree for as long as it lasts.
SHARED = ("site", "allowed_domains", "allow", "deny", "languages", "opted_out", "keep")
SHARED_WHILE_RUNNING = (
    "strategy model ontology prune render max_per_host max_per_site allow_private ROBOTSTXT_OBEY logins"
    " llm llm_calls".split()
)
GLANCE_SECONDS = 0.5  # someone who only looks whether a crawl runs holds its lock for far less
CHECKPOINTS = "checkpoints"  # a folder of what can be worked out again from the state

_LOCK = ".lock"
_ORIGIN = ".origin"  # an empty file that tells the folder from a copy
_TURN = ".turn"  # held while the lock is taken, or is only borrowed, so that a crawl that starts waits for it


def open_folder(given: str | None, topic: str) -> tuple[Path, BaseFileLock]:
    """Return the folder, and the lock on it. If none is given it is a new one."""
    try:
        folder = Path(given).expanduser() if given else new_folder(topic)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _TURN):
            lock = FileLock(folder / _LOCK, timeout=GLANCE_SECONDS)
            lock.acquire()
    except Timeout:
        raise FocusedError(
            f"Another crawl is running in {folder}: wait for it, or give another with {option('folder')}."
        ) from None
    except OSError as error:
        where = given or "crawls"
        raise FocusedError(
            f"Cannot use the folder {where}: {error.strerror}. Give another with {option('folder')}."
        ) from None
    return folder, lock


@contextmanager
def borrowed(folder: Path) -> Iterator[bool]:
    """Hold a crawl's lock for a while, unless the crawl is running. Yield whether it is held."""
    lock = FileLock(folder / _LOCK)
    with FileLock(folder / _TURN):
        with suppress(Timeout):
            lock.acquire(GLANCE_SECONDS)
        try:
            yield lock.is_locked
        finally:
            lock.release()


def is_locked(folder: Path) -> bool:
    """Whether a crawl is running in it, or it is borrowed."""
    try:
        with FileLock(folder / _LOCK, timeout=0):
            return False
    except OSError as error:
        return isinstance(error, Timeout)


def is_own_file(path: Path) -> bool:
    """Whether a crawl writes it, in its folder."""
    path = path.resolve()
    is_result = re.fullmatch(r"pages\.\w+(?:\.gz)?|marks\.jsonl|changes\.json|markdown|checkpoints", path.name)
    return bool(is_result) and path.with_name("state.sqlite").exists()


def _name(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")


def lasting_folder(topic: str, job_id: str, *, is_recurring: bool) -> Path:
    """Return the folder that a later run must find again with no JOBDIR: a scrapyd job's, or a recurring crawl's."""
    if is_recurring and re.fullmatch(r"[\da-f]{32}", job_id):  # scrapyd made it up, and the next run has another
        job_id = ""
    topic = " ".join(topic.split())
    return Path("crawls", _name(f"{topic[:40]} {job_id}"))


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


def claim(record: Record, job: Mapping[str, Any], where: Path | str | None) -> dict[str, Any]:
    """Record what this crawl is, or refuse if the record holds another. Return what a resume takes over.

    `where` is its folder, the address of a shared crawl, or None for one in memory.
    """
    earlier = record.set_metadata(MetadataKey.JOB, job, replace=False)
    if job["embeddings"] == earlier["encoder"]:  # it names what the crawl began with by default
        earlier["embeddings"] = job["embeddings"]
    advice = "give the same, or start elsewhere"
    if isinstance(where, Path):
        words = ["filter", "-a", f"topic={job['topic']}", str(where), "-O", "pages-on-topic.jsonl"]
        judging = f"To judge its stored pages for the new topic: {program()} {shlex.join(words)}"
        _refuse_changes(["topic"], earlier, job, where, f"{advice}. {judging}", ending="")
    _refuse_changes(FIXED, earlier, job, where, advice)
    if missing := sorted(set(earlier.get("logins", ())) - set(job.get("logins", ()))):
        more = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise FocusedError(
            f"The crawl in {where} had a password for {missing[0]}{more}, and passwords are never stored: give it"
            f" again as before, as in {option('seeds', missing[0].replace('//', '//USER:PASSWORD@'))}/"
        )
    fixed = {name: earlier[name] for name in (*FIXED, "encoder")}
    fixed["languages"] = job["languages"] or earlier["languages"]
    fixed["opted_out"] = job["opted_out"] or earlier.get("opted_out")
    claimed = {**job, **fixed}
    if isinstance(where, str):
        theirs, ours = _as_shared(earlier), _as_shared(claimed)
        _refuse_changes(SHARED, theirs, ours, where, "give the same, or use another database")
        if record.get_metadata(MetadataKey.STOP) is None:
            _refuse_changes(SHARED_WHILE_RUNNING, theirs, ours, where, "give the same until its workers have stopped")
    elif where:
        claimed["origin"] = _new_origin(where, claimed)
    record.set_metadata(MetadataKey.JOB, claimed)
    return fixed


def _refuse_changes(
    names: Iterable[str],
    earlier: Mapping[str, Any],
    job: Mapping[str, Any],
    where: object,
    advice: str,
    ending: str = ".",
) -> None:
    for name in names:
        if name in earlier and name in job and _plain(earlier[name]) != _plain(job[name]):
            raise FocusedError(
                f"{where} holds a crawl with {name} {earlier[name]!r}, not {job[name]!r}: {advice}{ending}"
            )


def _as_shared(job: Mapping[str, Any]) -> dict[str, Any]:
    """Spell out defaults, and drop the folders of files, which differ between machines."""
    shared = dict(job)
    for name, default in (("languages", [job["language"]]), ("opted_out", "keep")):
        if name in job:
            shared[name] = job[name] or default
    for name in ("model", "ontology"):
        if job.get(name):
            shared[name] = re.split(r"[/\\]", ALIASES.get(job[name], job[name]))[-1]
    if "settings" in job:
        shared["ROBOTSTXT_OBEY"] = "ROBOTSTXT_OBEY" not in (*job["settings"], *job["withheld"])
    return shared


def _plain(value: object) -> set[str]:
    """Case, spacing, the encoding of accents and a list's order make no difference."""
    parts = value if isinstance(value, list) else [value]
    return {" ".join(unicodedata.normalize("NFC", str(part)).casefold().split()) for part in parts}


def is_made_here(folder: Path, job: Mapping[str, Any]) -> bool:
    """Whether this user's latest run stored these settings in this very folder, and not in one that it is a copy of."""
    origin = _origin(folder, job)
    return origin is not None and origin == job.get("origin")


def _origin(folder: Path, job: Mapping[str, Any]) -> str | None:
    """No archive or copy can set a file's inode and time of change, and its sender cannot foresee them."""
    try:
        found = (folder / _ORIGIN).lstat()
    except OSError:
        return None
    if hasattr(os, "geteuid") and found.st_uid != os.geteuid():
        return None
    return digest_of(found.st_ino, found.st_ctime_ns, job.get("settings"), job.get("allow_private"))


def _new_origin(folder: Path, job: Mapping[str, Any]) -> str | None:
    if _origin(folder, job) is None:
        (folder / _ORIGIN).unlink(missing_ok=True)
        (folder / _ORIGIN).touch(exist_ok=False)
    return _origin(folder, job)
