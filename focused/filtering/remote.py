"""Files at URLs: finding them, and reading one through broken connections and busy servers."""

import gzip
import io
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import requests
from urllib3.exceptions import MaxRetryError

from focused.base.errors import FocusedError
from focused.base.limits import MAX_URL_LENGTH
from focused.base.spelling import setting
from focused.base.terminal import say
from focused.base.version import __version__
from focused.crawler.scope import first_private
from focused.extraction.urls import host_of, normalise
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
    """A file at a URL cannot be read. The message is written to follow the file's name."""


class _PassingError(Exception):
    def __init__(self, cause: str, tries: int = TRIES, seconds: float = 0.0) -> None:
        super().__init__(cause)
        self.tries, self.seconds = tries, seconds


class Version(NamedTuple):
    """What a server says of a file. It may leave out any part."""

    size: int | None = None
    tag: str | None = None
    modified: str | None = None

    @classmethod
    def in_headers(cls, headers: Mapping[str, str], size: int | None = None) -> "Version":
        return cls(size, headers.get("ETag"), headers.get("Last-Modified"))

    @classmethod
    def in_info(cls, info: Mapping[str, Any]) -> "Version":
        """Return the version in fsspec's facts on a file, which each file system names in its own way."""
        tag, modified = (
            next((str(info[name]) for name in names if info.get(name)), None)
            for names in (("ETag", "etag", "blob_id"), ("mtime", "modify"))
        )
        return cls(info.get("size"), tag, modified)

    def differs_from(self, other: "Version") -> bool:
        """Whether they may be of different contents. A strong tag outranks the date, as in HTTP."""
        if None not in (self.size, other.size) and self.size != other.size:
            return True
        has_tags = bool(self.tag and other.tag)
        if has_tags and (self.tag != other.tag or not str(self.tag).startswith("W/")):
            return self.tag != other.tag
        if self.modified and other.modified:
            return self.modified != other.modified
        return not has_tags and self.size != other.size


def is_url(given: str) -> bool:
    return bool(_URL.match(given))


def shown(url: str) -> str:
    """Return the URL without a password, and without its query, which may be a signature."""
    return re.sub(r"//[^/]*@", "//", url.partition("?")[0], count=1) if _HTTP.match(url) else url


class RemoteFile(io.RawIOBase):
    """A file at a URL, as a stream. It asks once for all that follows, and after a failure resumes where it is.

    HTTP is read with requests, since fsspec's reader reports a busy server as a missing file and cannot resume.
    """

    def __init__(self, url: str, *, is_listed: bool = False, allow_private: bool = False) -> None:
        self._url, self._allow_private = url, allow_private
        self._host = urlsplit(url).hostname or ""
        self._is_common_crawl = is_listed or self._host.endswith(".commoncrawl.org")  # there, 403 means "slow down"
        self._stream: Any = None
        self._read: Callable[[int], bytes] = bytes
        self._position = 0
        self.version: Version | None = None  # from the first answer on

    @property
    def size(self) -> int | None:
        return self.version.size if self.version else None

    def has_changed_from(self, version: Version) -> bool:
        """Whether one request's headers show another version. No tag, no date or no answer counts as no change."""
        if self._is_common_crawl or not (version.tag or version.modified):
            return False
        with suppress(Exception):  # each library of fsspec has its own kinds
            if not _HTTP.match(self._url):
                system, path = _file_system(self._url)
                return version.differs_from(Version.in_info(system.info(path)))
            with self._request("HEAD", {}) as response:
                return response.ok and version.differs_from(Version.in_headers(response.headers, version.size))
        return False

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

    def _request(self, method: str, headers: Mapping[str, str]) -> requests.Response:
        hooks = {} if self._allow_private else {"response": self._check_redirect}
        return _session().request(method, self._url, headers=headers, stream=True, timeout=TIMEOUT, hooks=hooks)

    def _check_redirect(self, response: requests.Response, **_: Any) -> None:
        if location := _session().get_redirect_target(response):
            _refuse_private(self._url, urljoin(response.url, requests.utils.requote_uri(location)))

    def _connect(self) -> None:
        headers = {"Range": f"bytes={self._position}-"} if self._position else {}
        response = self._stream = self._request("GET", headers)
        _ANSWERED.add(self._host)
        status, said = response.status_code, response.headers
        if status in (403, 408, 429) or status >= 500:
            tries = FEW_TRIES if status == 403 and not self._is_common_crawl else TRIES
            raise _PassingError(f"HTTP {status}", tries, retry_after(said.get("Retry-After")) or 0)
        part = _CONTENT_RANGE.match(said.get("Content-Range", "")) if status == 206 else None
        if status != 200 and not (part and int(part[1]) <= self._position):
            raise DownloadError(f"cannot be downloaded (HTTP {status})")
        size = part[2] if part else said.get("Content-Length")
        self._take_version(Version.in_headers(said, int(size) if size else None))
        self._read = response.raw.read1
        unwanted = self._position - (int(part[1]) if part else 0)  # a server may ignore the range
        while unwanted:
            if not (data := self._read(min(unwanted, 2**20))):
                raise _PassingError("it broke off")
            unwanted -= len(data)

    def _open(self) -> None:
        system, path = _file_system(self._url)
        self._stream = system.open(path, "rb", block_size=2**24)
        self._take_version(Version.in_info({**system.info(path), "size": self._stream.seek(0, io.SEEK_END)}))
        self._stream.seek(self._position)
        self._read = self._stream.read

    def _take_version(self, version: Version) -> None:
        earlier = self.version or version
        if earlier.differs_from(version):
            raise DownloadError("changed while it was being read")
        self.version = earlier if version.size is None else earlier._replace(size=version.size)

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


def _refuse_private(given: str, target: str) -> None:
    """Raise DownloadError if a redirect leads to a private address, other than the host and port that were `given`."""
    here, there = (normalise(urljoin(url, "/")) or "" for url in (given, target))  # a signed URL may be too long for it
    if not (here and there and host_of(here) == host_of(there)) and first_private([there or target]):
        raise DownloadError(f"redirects to a private address, which needs {setting('FOCUSED_ALLOW_PRIVATE', 'true')}")


def _file_system(url: str, *, allow_private: bool = False) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    options = {"client_kwargs": _client_options(url, allow_private=allow_private)} if _HTTP.match(url) else {}
    system, path = url_to_fs(url, **options)
    return system, path


def _client_options(url: str, *, allow_private: bool) -> dict[str, Any]:
    """Return those of the aiohttp session in which fsspec lists a server's files."""
    from aiohttp import TraceConfig

    async def check(session: Any, context: Any, step: Any) -> None:
        headers = step.response.headers
        _refuse_private(url, urljoin(str(step.url), headers.get("Location") or headers.get("URI", "")))

    trace = TraceConfig()
    if not allow_private:
        trace.on_request_redirect.append(check)
    return {"trust_env": True, "trace_configs": [trace]}  # the first is for the proxy variables


def urls_at(url: str, *, allow_private: bool = False) -> list[str]:
    """Return the files that a glob or a folder stands for, or the URL itself. Raise FocusedError if there are none."""
    try:
        if urlsplit(url).hostname == "index.commoncrawl.org":
            raise FocusedError(f"That is Common Crawl's index. Give {COMMON_CRAWL}/crawl-data/ID/wet.paths.gz instead.")
        if _HTTP.match(url) and "*" not in shown(url):
            return [url]
        system, path = _file_system(url, allow_private=allow_private)
        found = system.glob(path, detail=True) if re.search(r"[*?\[]", path) else system.find(path, detail=True)
    except DownloadError as error:
        raise FocusedError(f"{shown(url)} {error}.") from None
    except FocusedError:
        raise
    except ImportError as error:
        raise FocusedError(f"{shown(url)} needs another package: {error}.") from None
    except Exception as error:  # each library of fsspec has its own kinds
        raise _listing_error(url, error) from None
    if not (names := sorted(name for name, facts in found.items() if facts["type"] == "file")):
        advice = f" {model_hub.ASK_FOR_TOKEN}." if url.startswith(_HUB) else ""
        raise FocusedError(f"There is no file at {shown(url)}, or it may not be read.{advice}")
    return [name if is_url(name) else f"{url.partition('://')[0]}://{name}" for name in names]


def _listing_error(url: str, error: Exception) -> FocusedError:
    if url.startswith(_HUB):
        cause = model_hub.cause_of(error)
    else:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return FocusedError(f"Cannot list {shown(url)}: {cause.replace(url, shown(url))}")


def is_listing(name: str) -> bool:
    return shown(name).lower().endswith(".paths.gz")


def listed_in(listing: str, *, allow_private: bool = False) -> Iterator[str]:
    """Yield the URLs of a Common Crawl listing's files, as it is read. A saved one names Common Crawl's own files."""
    root = "/".join(listing.split("/")[:3]) if is_url(listing) else COMMON_CRAWL
    is_empty = True
    try:
        with (
            RemoteFile(listing, is_listed=True, allow_private=allow_private)
            if is_url(listing)
            else open(listing, "rb") as file,
            gzip.open(file, "rt", encoding="utf-8-sig", errors="replace") as text,
        ):
            for line in iter(partial(text.readline, MAX_URL_LENGTH), ""):
                if len(line) == MAX_URL_LENGTH:
                    raise ValueError("a line is too long for a file's name")
                for path in line.split():
                    is_empty = False
                    yield f"{root}/{path.lstrip('/')}"
    except DownloadError as error:
        raise FocusedError(f"{shown(listing)} {error}.") from None
    except Exception as error:  # gzip has three kinds
        raise FocusedError(f"{shown(listing)} cannot be read as a listing of files: {error}.") from None
    if is_empty:
        raise FocusedError(f"{shown(listing)} names no files.")
