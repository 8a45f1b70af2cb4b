"""`focused.crawl`. The crawl gets its own process, since Twisted's reactor starts only once."""

import json
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Never, Self, cast

from focused.api.arguments import Limit, Patterns, Place, Places, Words, given_in, plain, plain_path, refuse_table
from focused.api.item import Item
from focused.base.errors import ArgumentError, FocusedError

POLL_SECONDS = 0.02

logger = logging.getLogger("focused")


def crawl(
    topic: str,
    *,
    folder: Place | None = None,
    settings: Mapping[str, Any] | None = None,
    exclude: Words | None = None,
    language: str | None = None,
    languages: Words | None = None,
    without: Words | None = None,
    examples: Places | None = None,
    counterexamples: Places | None = None,
    feedback: Place | None = None,
    seeds: Places | None = None,
    site: Words | None = None,
    search: Words | None = None,
    contact: str | None = None,
    refresh: bool | Literal["auto"] | None = None,
    max_pages: Limit | None = None,
    max_relevant: Limit | None = None,
    max_per_host: Limit | None = None,
    max_per_site: Limit | None = None,
    allowed_domains: Words | None = None,
    allow: Patterns | None = None,
    deny: Patterns | None = None,
    render: bool | None = None,
    keep: Literal["relevant", "all"] | None = None,
    opted_out: Literal["keep", "drop"] | None = None,
    llm: str | None = None,
    llm_calls: int | None = None,
    strategy: str | None = None,
    model: Place | None = None,
    ontology: Place | None = None,
    prune: bool | None = None,
    **unknown: Never,
) -> "Crawling":
    """Start a crawl, and return an iterator of its items as dicts. Leaving the loop stops it; `folder` resumes it.

    `settings` are those of `-s`, and the other keywords those of `-a`; None leaves one out. A bad one, or a failed
    crawl, raises FocusedError.
    """
    arguments = given_in(locals(), but=("folder", "settings"))
    for name, value in arguments.items():
        refuse_table(value, name)
    given = {name: plain(value) for name, value in arguments.items()}
    if settings is not None and not isinstance(settings, Mapping):
        raise ArgumentError('settings should be a dict, as in {"DOWNLOAD_DELAY": 2}.')
    settings = {name: plain_path(value) for name, value in (settings or {}).items()}
    try:
        order = pickle.dumps((given, settings | ({"JOBDIR": os.fspath(folder)} if folder else {})))
    except Exception as error:  # pickling raises several kinds
        raise ArgumentError(
            f"A value cannot be sent to the crawl's process ({error}): name a class by its path."
        ) from None
    return Crawling(order)


class _Lines:
    """The lines of a file that another process is writing."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._begun = b""
        self.last = ""

    def next(self) -> str | None:
        """Return the next whole line, or None if there is none yet."""
        self._begun += self._file.readline()
        if not self._begun.endswith(b"\n"):
            return None
        self.last, self._begun = self._begun.decode(errors="replace").rstrip(), b""
        return self.last

    def close(self) -> None:
        self._file.close()


class Crawling:
    """The items of a running crawl. They wait in a file, so a slow loop holds up no download. Threads may share it."""

    def __init__(self, order: bytes) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="focused-", ignore_cleanup_errors=True)
        said, messages = Path(scratch.name, "said"), Path(scratch.name, "messages")
        messages.touch()
        path = list(map(str, sys.path))
        program = f"import sys; sys.path[:] = {path!a}; from focused.api.child import main; main({str(messages)!a})"
        with said.open("wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-c", program],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,  # these two keep Ctrl-C for the caller
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self._messages, self._said = _Lines(messages), _Lines(said)
        self._lock = threading.RLock()  # not held while waiting for an item, so that any thread can close the crawl
        self._end = weakref.finalize(self, _end, self._process, os.getpid(), self._messages, self._said, scratch)
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(order)
            self._process.stdin.flush()
        self.folder = Path(self._next()["folder"])

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        if (item := self._next().get("item")) is not None:
            return cast(Item, item)
        self.close()
        raise StopIteration

    def close(self) -> None:
        """Stop the crawl, and wait until its folder has its results."""
        with self._lock:
            self._end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _next(self) -> dict[str, Any]:
        try:
            while (message := self._poll()) is None:
                time.sleep(POLL_SECONDS)
        except BaseException:  # Ctrl-C too
            self.close()
            raise
        return message

    def _poll(self) -> dict[str, Any] | None:
        """Return the next message: None if there is none yet, and an empty one once the crawl is closed."""
        with self._lock:
            if not self._end.alive:
                return {}
            has_ended = self._process.poll() is not None
            _log(self._said)
            if (line := self._messages.next()) is None:
                if has_ended:
                    last = self._said.last or f"exit status {self._process.returncode}"
                    raise FocusedError(
                        f"The crawl's process ended early ({last}). No page is lost: resume with its folder."
                    )
                return None
            message = dict(json.loads(line))
            if "done" in message or "error" in message:
                self.close()  # before another thread takes the end of the process for a crash
            if "error" in message:
                raise (ArgumentError if message["is_argument"] else FocusedError)(message["error"])
            return message


def _log(said: _Lines) -> None:
    while (line := said.next()) is not None:
        logger.log(logging.WARNING if line.startswith("Redis ") else logging.INFO, "%s", line)


def _end(process: "subprocess.Popen[bytes]", owner: int, messages: _Lines, said: _Lines, scratch: Any) -> None:
    if os.getpid() != owner:  # a fork of the caller
        return
    try:
        assert process.stdin
        with suppress(OSError), process.stdin:
            process.stdin.write(b"stop")
        while process.poll() is None:
            _log(said)
            time.sleep(POLL_SECONDS)
        _log(said)
    finally:
        process.kill()  # after a second Ctrl-C; the state outlives that
        process.wait()
        messages.close()
        said.close()
        scratch.cleanup()
