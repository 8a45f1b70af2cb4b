"""Files at URLs: finding them, and reading one through broken connections and busy servers."""

import gzip
import io
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import MaxRetryError

from focused.base.errors import FocusedError
from focused.base.files import MAX_FILE_BYTES
from focused.base.terminal import say
from focused.base.version import __version__
from focused.politeness.backoff import retry_after
from focused.sources.service import SystemTrust
from focused.text import model_hub

TIMEOUT = (15, 60)
TRIES = 12  # in a row with no progress, which is about six minutes
FEW_TRIES = 4  # where the address or the permission is more likely wrong than the server busy
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0  # Common Crawl asks for a second at least
LONGEST_RETRY_AFTER = 900.0
COMMON_CRAWL = "https://data.commoncrawl.org"

_ANSWERED: set[str] = set()  # the hosts that are known to exist
_HUB = "hf://"
_URL = re.compile(r"[a-z][a-z\d+.-]+://", re.IGNORECASE)
_HTTP = re.compile("https?://", re.IGNORECASE)
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)?")


class DownloadError(FocusedError):
    """Its message follows the file's name."""


class _PassingError(Exception):
    def __init__(self, cause: str, tries: int = TRIES, seconds: float = 0.0) -> None:
        super().__init__(cause)
        self.tries, self.seconds = tries, seconds


def is_url(given: str) -> bool:
    return bool(_URL.match(given))


def shown(url: str) -> str:
    """Leave out a password, and a query, which may be a signature."""
    return re.sub(r"//[^/]*@", "//", url.partition("?")[0], count=1) if _HTTP.match(url) else url


class RemoteFile(io.RawIOBase):
    """Asks once for all that follows its position, and after a failure asks again from where it is.

    HTTP is read with requests, since fsspec's reader reports a busy server as a missing file and cannot resume.
    """

    def __init__(self, url: str, *, is_listed: bool = False) -> None:
        self._url = url
        self._host = urlsplit(url).hostname or ""
        self._is_common_crawl = is_listed or self._host.endswith(".commoncrawl.org")  # there, 403 means "slow down"
        self._stream: Any = None
        self._read: Callable[[int], bytes] = bytes
        self._position = 0
        self._version: object = None
        self.size: int | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and self.size is None:
            raise DownloadError("cannot be read from its end, since the server does not give its size")
        position = offset + (0, self._position, self.size or 0)[whence]
        if position != self._position:
            self._disconnect()
            self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        """Fill the buffer, or raise DownloadError."""
        filled = 0
        while filled < len(buffer) and (data := self._next(len(buffer) - filled)):
            buffer[filled : filled + len(data)] = data
            filled, self._position = filled + len(data), self._position + len(data)
        return filled

    def close(self) -> None:
        self._disconnect()
        super().close()

    def _next(self, size: int) -> bytes:
        failures = 0
        while self.size is None or self._position < self.size:
            was_connected = self._stream is not None
            try:
                if not was_connected:
                    self._connect() if _HTTP.match(self._url) else self._open()
                if (data := self._read(size)) or self._position >= (self.size or 0):
                    return data
                raise _PassingError("it broke off")
            except DownloadError:
                raise
            except (FileNotFoundError, PermissionError, ValueError) as error:
                raise DownloadError(f"cannot be downloaded ({type(error).__name__})") from None
            except Exception as error:  # each library of fsspec has its own kinds
                self._disconnect()
                if self._url.startswith(_HUB) and model_hub.status_of(error) in (401, 403, 404):
                    raise DownloadError(f"cannot be downloaded ({model_hub.cause_of(error)})") from None
                if not was_connected:
                    self._pause(self._as_passing(error), failures := failures + 1)
        return b""

    def _as_passing(self, error: Exception) -> _PassingError:
        if isinstance(error, _PassingError):
            return error
        if error.args and isinstance(error.args[0], MaxRetryError):  # no connection was made
            cause = (
                "its certificate was refused" if isinstance(error, requests.exceptions.SSLError) else "no connection"
            )
            return _PassingError(cause, TRIES if self._host in _ANSWERED else FEW_TRIES)
        return _PassingError("the connection was lost")

    def _pause(self, error: _PassingError, failures: int) -> None:
        if failures >= error.tries or error.seconds > LONGEST_RETRY_AFTER:
            raise DownloadError(f"cannot be downloaded ({error})")
        seconds = max(error.seconds, min(FIRST_PAUSE * 2 ** (failures - 1), LONGEST_PAUSE))
        if seconds > 2 * FIRST_PAUSE:
            say(f"{shown(self._url)}: {error}. Trying again in {seconds:.0f} s.")
        time.sleep(seconds)

    def _connect(self) -> None:
        headers = {"Range": f"bytes={self._position}-"} if self._position else {}
        response = self._stream = _session().get(self._url, headers=headers, stream=True, timeout=TIMEOUT)
        _ANSWERED.add(self._host)
        status, said = response.status_code, response.headers
        if status in (403, 408, 429) or status >= 500:
            tries = FEW_TRIES if status == 403 and not self._is_common_crawl else TRIES
            raise _PassingError(f"HTTP {status}", tries, retry_after(said.get("Retry-After")) or 0)
        part = _CONTENT_RANGE.match(said.get("Content-Range", "")) if status == 206 else None
        if status != 200 and not (part and int(part[1]) <= self._position):
            raise DownloadError(f"cannot be downloaded (HTTP {status})")
        size = part[2] if part else said.get("Content-Length")
        self._take_version(int(size) if size else None, said.get("ETag"))
        self._read = response.raw.read1
        unwanted = self._position - (int(part[1]) if part else 0)  # a server may ignore the range
        while unwanted:
            if not (data := self._read(min(unwanted, 2**20))):
                raise _PassingError("it broke off")
            unwanted -= len(data)

    def _open(self) -> None:
        system, path = _file_system(self._url)
        self._stream = system.open(path, "rb", block_size=2**24)
        self._take_version(self._stream.seek(0, io.SEEK_END), None)
        self._stream.seek(self._position)
        self._read = self._stream.read

    def _take_version(self, size: int | None, tag: str | None) -> None:
        if self._version not in (None, (size, tag)):
            raise DownloadError("changed while it was being read")
        self.size, self._version = size, (size, tag)

    def _disconnect(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            with suppress(Exception):
                stream.close()


@cache
def _session() -> requests.Session:
    session = requests.Session()
    session.headers.update({"User-Agent": f"focused/{__version__}", "Accept-Encoding": "identity"})
    session.mount("https://", SystemTrust())
    return session


def _file_system(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    options = {"client_kwargs": {"trust_env": True}} if _HTTP.match(url) else {}  # for the proxy variables
    system, path = url_to_fs(url, **options)
    return system, path


def urls_at(url: str) -> list[str]:
    """Return the files that a glob or a folder stands for, or the URL itself. Raise FocusedError if there are none."""
    try:
        if urlsplit(url).hostname == "index.commoncrawl.org":
            raise FocusedError(f"That is Common Crawl's index. Give {COMMON_CRAWL}/crawl-data/ID/wet.paths.gz instead.")
        if _HTTP.match(url) and "*" not in shown(url):
            return [url]
        system, path = _file_system(url)
        found = system.glob(path, detail=True) if re.search(r"[*?\[]", path) else system.find(path, detail=True)
    except FocusedError:
        raise
    except ImportError as error:
        raise FocusedError(f"{shown(url)} needs another package: {error}.") from None
    except Exception as error:  # each library of fsspec has its own kinds
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        cause = model_hub.cause_of(error) if url.startswith(_HUB) else cause
        raise FocusedError(f"Cannot list {shown(url)}: {cause.replace(url, shown(url))}") from None
    if not (names := sorted(name for name, facts in found.items() if facts["type"] == "file")):
        advice = f" {model_hub.ASK_FOR_TOKEN}." if url.startswith(_HUB) else ""
        raise FocusedError(f"There is no file at {shown(url)}, or it may not be read.{advice}")
    return [name if is_url(name) else f"{url.partition('://')[0]}://{name}" for name in names]


def is_listing(name: str) -> bool:
    return shown(name).lower().endswith(".paths.gz")


def listed_in(listing: str) -> list[str]:
    """A Common Crawl listing names files from its host's root. For a saved one, that is Common Crawl's own host."""
    root = "/".join(listing.split("/")[:3]) if is_url(listing) else COMMON_CRAWL
    try:
        with RemoteFile(listing, is_listed=True) if is_url(listing) else open(listing, "rb") as file:
            text = gzip.GzipFile(fileobj=file).read(MAX_FILE_BYTES + 1)
    except DownloadError as error:
        raise FocusedError(f"{shown(listing)} {error}.") from None
    except Exception as error:  # gzip has three kinds
        raise FocusedError(f"{shown(listing)} cannot be read as a listing of files: {error}.") from None
    if not text.strip() or len(text) > MAX_FILE_BYTES:
        raise FocusedError(f"{shown(listing)} names no files, or is over {MAX_FILE_BYTES // 2**20} MiB.")
    return [f"{root}/{path.lstrip('/')}" for path in text.decode("utf-8-sig", "replace").split()]
