"""One request to an OpenAI-compatible chat endpoint, and what its failures mean."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import HTTPError, ReadTimeoutError

from focused.base.errors import FocusedError
from focused.base.spelling import option, setting
from focused.base.terminal import printable
from focused.base.version import __version__
from focused.llm.parameters import SETTING, Parameters
from focused.llm.prompts import Prompt
from focused.llm.replies import Choice, Complaint, has_error, is_completion, json_in, object_in, tokens_in
from focused.politeness.backoff import retry_after
from focused.sources.service import SystemTrust

CONNECT_SECONDS = 5.0
REPLY_SECONDS = 120.0  # a local model may have to be loaded first
MAX_REPLY_BYTES = 2**20
LONGEST_CAUSE = 300  # characters of a server's own message
CHARACTERS_PER_TOKEN = 8  # at most; a cut text that is longer than that allows is a model repeating itself
_SPENT = re.compile(r"insufficient.(?:quota|credit|balance)|credit.balance|spend.limit|usage.limits", re.IGNORECASE)


class Trouble(Enum):
    """The kind of a failed request, which decides whether it is tried again."""

    ADJUSTED = auto()  # the server refused a parameter, and the next request goes without it
    BUSY = auto()  # a rate limit
    AWAY = auto()  # an error of the server, which may pass
    UNREACHABLE = auto()
    SLOW = auto()  # the request may have been paid for
    SPENT = auto()  # no credit is left
    REFUSED = auto()  # this request, for instance as too long
    MISCONFIGURED = auto()  # a wrong key, model or URL; not once the server has answered with them


class CallError(Exception):
    """A failed request. The message is a plain sentence without the key."""

    def __init__(self, trouble: Trouble, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.trouble = trouble
        self.seconds = seconds  # that the server asks us to wait


@dataclass(frozen=True, kw_only=True, slots=True)
class Completion:
    """A model's answer to one prompt, and its cost."""

    fields: Mapping[str, Any]  # empty if the reply is unreadable
    fault: str  # a sentence for the user, should the fields hold no answer
    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_worth_repeating: bool = False  # it was cut, and the next request has more room


class ChatClient:
    """A client of an OpenAI-compatible chat endpoint, which threads may share.

    It never retries by itself, since every request counts against `llm_calls`.
    """

    def __init__(self, model: str, url: str, key: str, parameters: object = None) -> None:
        self.url, self._model, self._key = url.strip(), model, key.strip()
        if not self.url:
            raise FocusedError(
                f"{option('llm')} needs the model's address,"
                f" as in {setting('FOCUSED_LLM_URL', 'http://localhost:11434/v1')}."
                f" To go on without a language model, give {option('llm', 'none')}."
            )
        try:
            parts = urlsplit(requests.Request("POST", self.url).prepare().url or "")
        except (requests.RequestException, ValueError):
            parts = urlsplit("")
        if parts.scheme not in ("http", "https"):
            raise FocusedError("FOCUSED_LLM_URL should be an http or https URL, such as http://localhost:11434/v1.")
        if not re.fullmatch("[!-~]*", self._key):
            raise FocusedError("FOCUSED_LLM_KEY has a space or an unusual character: copy the key again.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self._endpoint = parts._replace(path=f"{path}/chat/completions").geturl()
        self._where = parts.netloc.rpartition("@")[2]  # the rest of the URL may hold a secret
        self._secrets = [secret for secret in (self._key, parts.password, parts.query) if secret]
        self._is_loopback = _is_loopback(parts.hostname or "")
        self._parameters = Parameters(parameters)
        self._has_answered = False
        self.reply_seconds = REPLY_SECONDS  # after which a request is given up
        self.latest_seconds = 0.0  # that a reply took

    def complete(self, prompt: Prompt) -> Completion:
        """Make one request, or raise CallError. This blocks."""
        messages = [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.data}]
        sent, began = self._parameters.fields(prompt), time.monotonic()
        status, headers, reply = self._post({"model": self._model, "messages": messages, **sent})
        if status != 200 or has_error(reply):
            complaint = Complaint.of(reply)
            if status == 200:
                status = complaint.status or 500
            if status in (400, 403) and complaint.is_moderation:
                fault = f"declines to answer ({self._cause(status, complaint)})"
                return Completion(fields={}, fault=self._sentence(fault))
            raise self._refusal(status, _seconds_in(headers), complaint, prompt, sent)
        if not is_completion(reply):
            raise self._error(Trouble.MISCONFIGURED, "sends no chat completions. Check FOCUSED_LLM_URL")
        self._has_answered, self.latest_seconds = True, time.monotonic() - began
        choice = Choice.of(reply)
        if choice.has_thought:
            self._parameters.note_thinking()
        fields = object_in(self._without_secrets(choice.text), prompt.schema["required"])
        lacks_room = choice.is_cut and not fields and len(choice.text) < CHARACTERS_PER_TOKEN * prompt.reply_tokens
        return Completion(
            fields=fields,
            fault=self._sentence(choice.fault),
            prompt_tokens=tokens_in(reply, "prompt_tokens"),
            completion_tokens=tokens_in(reply, "completion_tokens"),
            is_worth_repeating=lacks_room and self._parameters.lengthen(prompt, sent),
        )

    def _post(self, body: Mapping[str, Any]) -> tuple[int, Mapping[str, str], Any]:
        """Send the request, and return the reply's status, headers and body.

        It follows no redirect, and asks no proxy for this machine, so that the key goes nowhere else.
        """
        deadline, data = time.monotonic() + self.reply_seconds, b""
        try:
            with requests.Session() as session:
                session.mount("https://", SystemTrust())
                response = session.post(
                    self._endpoint,
                    json=body,
                    headers={"User-Agent": f"focused/{__version__}"},
                    auth=self._authorise if self._key else None,
                    proxies=dict.fromkeys(("http", "https", "all"), "") if self._is_loopback else None,
                    timeout=(CONNECT_SECONDS, self.reply_seconds),
                    allow_redirects=False,
                    stream=True,
                )
                with response:
                    while chunk := response.raw.read1(2**16, decode_content=True):
                        data += chunk
                        if len(data) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                            raise self._error(Trouble.SLOW, "sends an endless reply")
        except (requests.ReadTimeout, ReadTimeoutError):
            raise self._error(Trouble.SLOW, f"gave no reply in {self.reply_seconds:.0f} s") from None
        except requests.exceptions.SSLError:
            fault = "has no certificate that can be verified. Check FOCUSED_LLM_URL, or set REQUESTS_CA_BUNDLE"
            raise self._error(Trouble.MISCONFIGURED, fault) from None
        except (OSError, HTTPError, ValueError):
            fault = "cannot be reached. Check that it runs, and FOCUSED_LLM_URL"
            raise self._error(Trouble.UNREACHABLE, fault) from None
        reply = json_in(data)
        if reply is None and response.status_code != 200 and not data.lstrip().startswith(b"<"):
            reply = data.decode(errors="replace")  # an error in plain text
        return response.status_code, response.headers, reply

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Add the key to the request. As a plain header, it would give way to an entry in .netrc."""
        request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _refusal(
        self, status: int, seconds: float | None, complaint: Complaint, prompt: Prompt, sent: Mapping[str, Any]
    ) -> CallError:
        cause, seconds = self._cause(status, complaint), complaint.seconds if seconds is None else seconds
        if status == 402 or _SPENT.search(f"{complaint.kind} {complaint.message}"):
            return self._error(Trouble.SPENT, f"has no credit left ({cause})")
        if status in (400, 422):
            said = f"{complaint.parameter} {complaint.message}"
            if name := self._parameters.leave_out(said, prompt, sent, has_worked=self._has_answered):
                return self._error(Trouble.ADJUSTED, f"refuses {name} ({cause})")
        if status == 429:
            return self._error(Trouble.BUSY, f"is limiting requests ({cause})", seconds)
        if status >= 500 or status in (408, 409):
            return self._error(Trouble.AWAY, f"is failing ({cause})", seconds)
        if status == 401:
            return self._error(Trouble.MISCONFIGURED, f"refuses the key ({cause}). Check FOCUSED_LLM_KEY")
        if status == 403:  # which may be about the key, or about this one input
            return self._error(Trouble.REFUSED, f"refuses the key or the request ({cause}). Check FOCUSED_LLM_KEY")
        if status in (400, 413, 422):
            others = f" and {SETTING}" if self._parameters.has_users else ""
            return self._error(
                Trouble.REFUSED, f"refuses the request ({cause}). Check {option('llm', self._model)}{others}"
            )
        fault = (
            f"was not found ({cause}). Check {option('llm', self._model)} and FOCUSED_LLM_URL,"
            " which usually ends in /v1"
        )
        return self._error(Trouble.MISCONFIGURED, fault)

    def _cause(self, status: int, complaint: Complaint) -> str:
        said = self._without_secrets(complaint.message)[:LONGEST_CAUSE].rstrip(".")
        return f"HTTP {status}: {said}" if said else f"HTTP {status}"

    def _error(self, trouble: Trouble, what: str, seconds: float | None = None) -> CallError:
        if trouble == Trouble.MISCONFIGURED and self._has_answered:
            trouble = Trouble.REFUSED
        return CallError(trouble, self._sentence(what), seconds)

    def _sentence(self, what: str) -> str:
        return printable(f"The language model at {self._where} {what}.")

    def _without_secrets(self, text: str) -> str:
        """Return the text with secrets starred. A short key is a local server's placeholder, and is left alone."""
        for secret in self._secrets:
            if len(secret) > 7:
                text = text.replace(secret, "***")
        return text


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return f".{name}".endswith(".localhost")


def _seconds_in(headers: Mapping[str, str]) -> float | None:
    milliseconds = headers.get("retry-after-ms", "")
    if re.fullmatch(r"[0-9]{1,9}", milliseconds):
        return int(milliseconds) / 1000
    return retry_after(headers.get("retry-after"))
