"""What the search services share: one bounded, patient HTTP call."""

import json
import time
import warnings
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import HTTPError

from focused.base.errors import FocusedError
from focused.base.terminal import printable
from focused.politeness.hosts import retry_after

# A search and its retries end within about 20 s, so that a dead service is reported within 30 s.
TIMEOUT = (5, 8)
DEADLINE = 12.0
ATTEMPTS = 3
MAX_REPLY_BYTES = 8 * 2**20
WAY_OUT = "Give start pages with -a seeds=URL,URL"


@dataclass(frozen=True, kw_only=True, slots=True)
class Hit:
    url: str
    title: str = ""
    snippet: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class Results:
    hits: list[Hit]
    has_more: bool
    note: str = ""  # why there may be no hits


class BusyError(Exception):
    """The service asks to be tried again."""


class Service:
    name: str
    sends_key = False

    def __init__(self, url: str, *, key: str, language: str, user_agent: str, verify: bool = False) -> None:
        self.url = url
        self._key = key
        self._language = language
        self._user_agent = user_agent
        self._verify = verify

    def search(self, query: str, page: int) -> Results:
        """Return a page of results, counting from 0, or raise FocusedError. This blocks."""
        deadline = time.monotonic() + DEADLINE
        for attempt in range(1, ATTEMPTS + 1):
            status, headers, reply = self._get(self._parameters(query, page), deadline)
            try:
                if status == 429 or status >= 500:
                    raise BusyError(f"HTTP {status}")
                self._check(status, reply)
                if status != 200 or not isinstance(reply, dict):
                    what = f"HTTP {status}" if status != 200 else "something other than JSON results"
                    raise self._error(f"answered with {what}. Check FOCUSED_SEARCH_URL, or use -a seeds=URL,URL.")
                return self._results(reply)
            except BusyError as error:
                cause, wait = str(error), retry_after(headers.get("retry-after")) or float(attempt)
            except (KeyError, TypeError, AttributeError):
                raise self._error("sent results of an unknown shape. Check FOCUSED_SEARCH_URL and -a search.") from None
            if attempt == ATTEMPTS or time.monotonic() + wait > deadline:
                break
            time.sleep(wait)
        raise self._error(
            f"is busy or limiting requests ({cause}). Try again in {wait:.0f} s or more. {self._when_busy()}"
        )

    def _parameters(self, query: str, page: int) -> dict[str, Any]:
        raise NotImplementedError

    def _results(self, reply: dict[str, Any]) -> Results:
        raise NotImplementedError

    def _headers(self) -> dict[str, str]:
        return {}

    def _check(self, status: int, reply: Any) -> None:
        """Raise for an error that this service has its own way to report."""

    def _when_busy(self) -> str:
        return f"{WAY_OUT} to do without it."

    def _error(self, what: str) -> FocusedError:
        where = urlsplit(self.url).netloc.rpartition("@")[2]  # the rest of the URL may hold a secret
        return FocusedError(printable(f"{self.name} at {where} {what.replace(self._key or chr(0), '***')}"))

    def _get(self, parameters: dict[str, Any], deadline: float) -> tuple[int, Any, Any]:
        secret = self.sends_key or "@" in urlsplit(self.url).netloc
        headers = {"User-Agent": self._user_agent, "Accept": "application/json", **self._headers()}
        warnings.filterwarnings("ignore", "Unverified HTTPS request")
        try:
            with requests.get(
                self.url,
                params=parameters,
                headers=headers,
                timeout=TIMEOUT,
                verify=secret or self._verify,
                allow_redirects=not secret,
                stream=True,
            ) as response:
                body = b""
                while chunk := response.raw.read1(2**16, decode_content=True):
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise self._error(f"sends an endless reply. {WAY_OUT}.")
        except requests.exceptions.SSLError:
            raise self._error("has a certificate that cannot be verified. Name its CA in REQUESTS_CA_BUNDLE.") from None
        except (requests.RequestException, HTTPError, ValueError):
            raise self._error(f"cannot be reached. {WAY_OUT}, or try `scrapy demo`, which needs no internet.") from None
        try:
            return response.status_code, response.headers, json.loads(body)
        except ValueError:
            return response.status_code, response.headers, None
