"""Where a shared crawl keeps its bodies and texts: in Redis, in a folder, or at an fsspec URL.

A page's files are written before the step in Redis that completes it. So a kill can leave a spare file, but never a
page without its body.
"""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from urllib.parse import urlsplit

from focused.base.errors import FocusedError, need_extra
from focused.base.files import pack, unpack
from focused.base.spelling import setting
from focused.distributed.connection import Connection
from focused.store.formats import MetadataKey
from focused.store.migration import page_with_body
from focused.store.pages import Page, headers_of

FORMAT_VERSION = 1
ABOUT = "about.json"
REMEMBERED_KEYS = 5_000
MAX_ROW_BYTES = 4_000  # in Redis, if there is a blob store; only a row that pipelines have edited is larger

_IN_BLOB = bytes(4)  # opens contents that are only the key of a file


def place_of(given: str) -> str:
    """Return a location as it is stored and shown: absolute, and without any password."""
    if "://" not in given:
        return str(Path(given).expanduser().absolute())
    parts = urlsplit(given)
    user, _, host = parts.netloc.rpartition("@")
    login = f"{user.partition(':')[0]}@" if user else ""
    return f"{parts.scheme}://{login}{host}{parts.path}"


class BlobStore:
    """`Bodies`, in a folder of the crawl's own `name` there. It may be used from many threads."""

    def __init__(self, given: str, name: str) -> None:
        need_extra("fsspec", "redis", "FOCUSED_BODIES")
        from fsspec.core import url_to_fs
        from fsspec.implementations.local import LocalFileSystem

        self.place = place_of(given)
        if given.startswith(("s3://", "s3a://")):
            need_extra("s3fs", "s3", "FOCUSED_BODIES on S3")
        if given.startswith("memory://"):
            raise FocusedError(f"FOCUSED_BODIES={given} would be lost with this process: give a folder or a store.")
        with self._errors("use"):
            self._files, root = url_to_fs(given if "://" in given else self.place)
        self._is_local = isinstance(self._files, LocalFileSystem)
        self._root = f"{root.rstrip('/')}/{name}"
        self._stored: set[str] = set()
        self._folders: set[str] = set()

    def create(self, topic: str) -> None:
        self._write(f"{self._root}/{ABOUT}", json.dumps({"format": FORMAT_VERSION, "topic": topic}).encode())

    def check(self) -> None:
        """Refuse a place that is not the one where the crawl's other workers write."""
        about = self._read(f"{self._root}/{ABOUT}")
        if not about:
            raise FocusedError(
                f"This crawl's bodies are not at {self.place}:"
                f" give {setting('FOCUSED_BODIES', '')} the place where its workers"
                " put them, as this machine reaches it."
            )
        if json.loads(about)["format"] > FORMAT_VERSION:
            raise FocusedError(f"The bodies at {self.place} have a newer format: upgrade focused.")

    def put(self, key: str, packed: bytes) -> None:
        if key not in self._stored:
            self._write(self._path_of(key), packed)
            if len(self._stored) > REMEMBERED_KEYS:
                self._stored.clear()
            self._stored.add(key)

    def get(self, key: str) -> bytes:
        return self._read(self._path_of(key)) if key.replace("-", "").isalnum() else b""

    def _path_of(self, key: str) -> str:
        return f"{self._root}/{key[-2:]}/{key}"

    def _read(self, path: str) -> bytes:
        with self._errors("read"):
            try:
                return bytes(self._files.cat_file(path))
            except FileNotFoundError:
                return b""

    def _write(self, path: str, data: bytes) -> None:
        """A file appears whole or not at all, as an object does."""
        folder = path.rpartition("/")[0]
        with self._errors("write to"):
            if folder not in self._folders and "s3" not in self._files.protocol:  # that would make a missing bucket
                self._files.makedirs(folder, exist_ok=True)
                self._folders.add(folder)
            if not self._is_local:
                self._files.pipe_file(path, data)
                return
            with open(partial := f"{path}.{secrets.token_hex(4)}", "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            os.replace(partial, path)

    @contextmanager
    def _errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each file system has its own
            cause = " ".join(str(getattr(error, "strerror", None) or error or type(error).__name__).split())
            raise FocusedError(
                f"Cannot {verb} FOCUSED_BODIES at {self.place} ({cause[:200]}): mend that, and start again."
            ) from None


class SharedBodies:
    """`Bodies`. A crawl may take up a blob store at any time; what was stored before stays in Redis."""

    def __init__(self, redis: Connection, given: str) -> None:
        """The place that is `given` outranks the one that the crawl remembers."""
        self._redis = redis
        self._given = given
        self._blobs: BlobStore | None = None
        self.missing = 0  # files that pages name, and that were not found

    @property
    def has_blob_store(self) -> bool:
        return self._blobs is not None

    def open(self, topic: str | None) -> None:
        """Find the crawl's blob store, if it has one. With its `topic`, make one where that is given."""
        if topic and self._given and not self._redis.ask("hexists", "memory", MetadataKey.BODIES):
            BlobStore(self._given, name := f"crawl-{secrets.token_hex(6)}").create(topic)
            self._redis.ask("hsetnx", "memory", MetadataKey.BODIES, json.dumps([place_of(self._given), name]))
        if stored := self._redis.ask("hget", "memory", MetadataKey.BODIES):
            place, name = json.loads(stored)
            (blobs := BlobStore(self._given or place, name)).check()
            self._blobs = blobs

    def put(self, key: str, packed: bytes) -> None:
        if self._blobs:
            self._blobs.put(key, packed)
        else:
            self._redis.ask("hsetnx", "bodies", key, packed)

    def get(self, key: str) -> bytes:
        if page_id := page_with_body(key):
            return _split(self._redis.ask("hget", "contents", page_id))[1]
        return bytes(self._redis.ask("hget", "bodies", key) or self._from_blobs(key)) if key else b""

    def contents_of(self, page: Page, *, may_use_blobs: bool = True) -> bytes:
        """Store a page's text and headers, if there is a blob store, and return what Redis holds for them."""
        packed = pack(json.dumps([page.text, headers_of(page)]).encode())
        if not self._blobs or not may_use_blobs:
            return len(packed).to_bytes(4, "little") + packed
        self._blobs.put(key := f"text-{blake2b(packed, digest_size=16).hexdigest()}", packed)
        return _IN_BLOB + key.encode()

    def put_row(self, row: bytes) -> bytes:
        """Store a large row, if there is a blob store, and return what Redis holds for it."""
        if not self._blobs or len(row) <= MAX_ROW_BYTES:
            return row
        self._blobs.put(key := f"row-{blake2b(row, digest_size=16).hexdigest()}", pack(row))
        return _IN_BLOB + key.encode()

    def read_row(self, stored: bytes) -> bytes:
        """Return the row that `put_row` was given."""
        if not stored.startswith(_IN_BLOB):
            return stored
        if row := unpack(self._from_blobs(stored.removeprefix(_IN_BLOB).decode())):
            return row
        raise FocusedError("A row that the item pipelines have edited is missing: restore the files at FOCUSED_BODIES.")

    def read(self, contents: bytes) -> tuple[str, dict[str, str]]:
        """Return the text and the headers."""
        packed, rest = _split(contents)
        packed = packed or self._from_blobs(rest.decode())
        text, headers = json.loads(unpack(packed)) if packed else ("", {})
        return text, headers

    def _from_blobs(self, key: str) -> bytes:
        if not self._blobs:
            self.open(None)
        packed = self._blobs.get(key) if self._blobs else b""
        if not packed and not key.startswith("to-"):  # not every redirect has a stored response
            self.missing += 1
        return packed


def _split(contents: bytes) -> tuple[bytes, bytes]:
    """Return the packed text and headers, and what follows them."""
    end = 4 + int.from_bytes(contents[:4], "little")
    return contents[4:end], contents[end:]
