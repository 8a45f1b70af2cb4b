"""What the search services share: one bounded, patient HTTP call."""

import json
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import create_urllib3_context

from focused.base.errors import FocusedError
from focused.base.spelling import option, setting
from focused.base.terminal import printable, program
from focused.politeness.backoff import retry_after

# One call ends within about 20 s, so that a dead service is reported within 30 s.
TIMEOUT = (5, 8)
DEADLINE = 12.0
ATTEMPTS = 3
LONGEST_WAIT = 60.0  # that a Retry-After is sat out; Wikimedia asks for 20 to 40 s
MAX_REPLY_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class Query:
    """One page of a search, counting from 0."""

    text: str
    page: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Hit:
    """One search result."""

    url: str
    title: str = ""
    snippet: str = ""
    is_hub: bool = False  # a disambiguation page: of no sense itself, and leading to all

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.url, self.title, self.snippet)):
            raise TypeError("A hit holds text.")


@dataclass(frozen=True, kw_only=True, slots=True)
class Results:
    """One page of search results."""

    hits: list[Hit]
    has_more: bool
    note: str = ""  # why there may be no hits


class BusyError(Exception):
    """The service asks to be tried again."""


class UnreachableError(FocusedError):
    """The service gave no answer."""


class SystemTrust(HTTPAdapter):
    """Trusts the system's authorities, and so SSL_CERT_FILE, beside those of `requests`."""

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if verify and host["scheme"] == "https":
            pool["ssl_context"] = context = create_urllib3_context()
            context.load_default_certs()
        return host, pool


class Service:
    """The base of the search services. A subclass gives the request's `_parameters`, and reads the `_results`."""

    name: str
    sends_key = False
    wants_all_words = False
    last_page: float = inf  # that it serves, counting from 0
    max_searches: float = inf  # over the whole life of a crawl

    def __init__(self, url: str, *, key: str, language: str, user_agent: str, verify: bool = True) -> None:
        self.url = url
        self._key = key
        self._language = language
        self._user_agent = user_agent
        self._verify = verify
        self._closed = threading.Event()

    def search(
        self,
        query: str,
        page: int,
        tell: Callable[[str], None] = lambda line: None,
        *,
        pause: float = 0.0,
        on_retry_after: Callable[[float], None] = lambda seconds: None,
    ) -> Results:
        """Return a page of results, counting from 0, or raise FocusedError. This blocks, and `tell`s of long waits.

        `pause` is what remains of a Retry-After that the crawl was given, and that binds the service too.
        """
        self._sit_out(pause, "Retry-After", tell)
        for attempt in range(1, ATTEMPTS + 1):
            self._take_turn()
            began = time.monotonic()
            try:
                status, headers, reply = self._get(self._parameters(query, page), began + DEADLINE)
            finally:
                self._end_turn(time.monotonic() - began)
            try:
                self._check_limits(status, reply)
                if status == 429 or status >= 500:
                    raise BusyError(f"HTTP {status}")
                self._check(status, reply)
                if status != 200 or not isinstance(reply, dict):
                    what = f"HTTP {status}" if status != 200 else "something other than JSON results"
                    raise self._error(
                        f"answered with {what}. Check FOCUSED_SEARCH_URL, or use {option('seeds', 'URL,URL')}."
                    )
                results = self._results(reply)
                if advice := self._advice():
                    tell(advice)
                return results
            except BusyError as error:
                cause, asked = str(error), retry_after(headers.get("retry-after"))
            except (LookupError, TypeError, AttributeError, RecursionError):
                raise self._error(
                    f"sent results of an unknown shape. Check FOCUSED_SEARCH_URL and {option('search')}."
                ) from None
            if asked:
                on_retry_after(asked)
            wait = asked or float(attempt)
            if attempt < ATTEMPTS:
                self._sit_out(wait, cause, tell)
        raise self._busy(cause, wait)

    def close(self) -> None:
        """End any wait."""
        self._closed.set()

    def _sit_out(self, seconds: float, cause: str, tell: Callable[[str], None]) -> None:
        if seconds > LONGEST_WAIT:
            raise self._busy(cause, seconds)
        if seconds > ATTEMPTS:
            tell(f"{self.name} asks us to wait {seconds:.0f} s ({cause}). Waiting.")
        if seconds:
            self._wait(seconds)

    def _busy(self, cause: str, seconds: float) -> FocusedError:
        return self._error(
            f"is busy or limiting requests ({cause}). Try again in {seconds:.0f} s or more. {self._when_busy()}"
        )

    def _wait(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise FocusedError("The crawl has ended.")

    def _take_turn(self) -> None:
        """Wait until the service's own rules allow a call."""

    def _end_turn(self, seconds: float) -> None:
        """Note how long a call has lasted."""

    def _advice(self) -> str:
        """Return anything that the user should hear after this search."""
        return ""

    def _check_limits(self, status: int, reply: Any) -> None:
        """Raise for a limit that waiting a minute would not lift."""

    def _parameters(self, query: str, page: int) -> dict[str, Any]:
        raise NotImplementedError

    def _results(self, reply: dict[str, Any]) -> Results:
        raise NotImplementedError

    def _headers(self) -> dict[str, str]:
        return {}

    def _check(self, status: int, reply: Any) -> None:
        """Raise for an error that this service has its own way to report."""

    def _when_busy(self) -> str:
        return f"{seeds_advice()} to do without it."

    def _error(self, what: str, kind: type[FocusedError] = FocusedError) -> FocusedError:
        where = urlsplit(self.url).netloc.rpartition("@")[2]  # the rest of the URL may hold a secret
        return kind(printable(f"{self.name} at {where} {what.replace(self._key or chr(0), '***')}"))

    def _get(self, parameters: dict[str, Any], deadline: float) -> tuple[int, Any, Any]:
        secret = self.sends_key or "@" in urlsplit(self.url).netloc
        headers = {"User-Agent": self._user_agent, "Accept": "application/json", **self._headers()}
        warnings.filterwarnings("ignore", "Unverified HTTPS request")
        session = requests.Session()
        session.mount("https://", SystemTrust())
        try:
            with (
                session,
                session.get(
                    self.url,
                    params=parameters,
                    headers=headers,
                    timeout=TIMEOUT,
                    verify=secret or self._verify,
                    allow_redirects=not secret,
                    stream=True,
                ) as response,
            ):
                body = b""
                while chunk := response.raw.read1(2**16, decode_content=True):
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise self._error(f"sends an endless reply. {seeds_advice()}.")
        except requests.exceptions.SSLError:
            way_out = "" if secret else f", or add {setting('DOWNLOAD_VERIFY_CERTIFICATES', 'false')}"
            raise self._error(
                f"has a certificate that cannot be verified. Name its CA's PEM file in REQUESTS_CA_BUNDLE{way_out}."
            ) from None
        except (requests.RequestException, HTTPError, ValueError):
            raise self._error(
                f"cannot be reached. {seeds_advice()}, or try `{program()} demo`, which needs no internet.",
                UnreachableError,
            ) from None
        except OSError as error:  # the file of authorities is missing
            raise self._error(f"cannot be verified: {error}. Check REQUESTS_CA_BUNDLE.") from None
        try:
            return response.status_code, response.headers, json.loads(body)
        except (ValueError, RecursionError):
            return response.status_code, response.headers, body.decode(errors="replace")


def seeds_advice() -> str:
    """Return the way out of any failed search."""
    return f"Give start pages with {option('seeds', 'URL,URL')}"
