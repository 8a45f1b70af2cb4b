"""One request to an OpenAI-compatible chat endpoint, and what its failures mean."""

import json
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
from focused.base.terminal import printable
from focused.base.version import __version__
from focused.llm.prompts import Prompt
from focused.politeness.backoff import retry_after
from focused.sources.service import SystemTrust

CONNECT_SECONDS = 5.0
REPLY_SECONDS = 120.0  # a local model may have to be loaded first
MAX_REPLY_BYTES = 2**20
THINKING_TOKENS = 4_000  # added to each limit once the model has been seen to think
_SPENT = re.compile(r"insufficient.(?:quota|credit|balance)|credit.balance|spend.limit|usage.limits", re.IGNORECASE)
_THINKING = re.compile(r"^.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL)


class Trouble(Enum):
    ADJUSTED = auto()  # the server refused a parameter, and the next request goes without it
    BUSY = auto()  # a rate limit
    AWAY = auto()  # an error of the server, which may pass
    UNREACHABLE = auto()
    SLOW = auto()  # the request may have been paid for
    SPENT = auto()  # no credit is left
    REFUSED = auto()  # this request, for instance as too long
    MISCONFIGURED = auto()  # a wrong key, model or URL


class CallError(Exception):
    """The message is a plain sentence without the key."""

    def __init__(self, trouble: Trouble, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.trouble = trouble
        self.seconds = seconds  # that the server asks us to wait


@dataclass(frozen=True, slots=True)
class Completion:
    fields: Mapping[str, Any]  # empty if the reply is unreadable
    prompt_tokens: int
    completion_tokens: int


class ChatClient:
    """It never retries by itself, since every request counts against `llm_calls`. Threads may share it."""

    def __init__(self, model: str, url: str, key: str) -> None:
        self.url, self._model, self._key = url.strip(), model, key.strip()
        if not self.url:
            raise FocusedError(
                "-a llm needs the model's address, as in -s FOCUSED_LLM_URL=http://localhost:11434/v1."
                " To go on without a language model, give -a llm=none."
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
        self._refused: set[str] = set()
        self._thinks = False

    def complete(self, prompt: Prompt) -> Completion:
        """Make one request, or raise CallError. This blocks."""
        body = self._body(prompt)
        status, headers, reply = self._post(body)
        if status != 200 or (isinstance(reply, dict) and reply.get("error")):
            raise self._refusal(status, headers, reply, body)
        try:
            choice = reply["choices"][0]
            message, usage = choice["message"], reply.get("usage") or {}
            content = _text_of(message.get("content"))
            tokens = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
        except (LookupError, TypeError, AttributeError, ValueError):
            raise self._error(Trouble.MISCONFIGURED, "sends no chat completions. Check FOCUSED_LLM_URL") from None
        said = _THINKING.sub("", content)
        has_thought = said != content or message.get("reasoning") or message.get("reasoning_content")
        self._thinks |= bool(has_thought) or (choice.get("finish_reason") == "length" and not said.strip())
        return Completion(_object_in(self._without_secrets(said), prompt.schema["required"]), *tokens)

    def _body(self, prompt: Prompt) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        schema = {"name": "answer", "strict": True, "schema": prompt.schema}
        optional = {
            limit: prompt.reply_tokens + THINKING_TOKENS * self._thinks,
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        messages = [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.data}]
        accepted = {name: value for name, value in optional.items() if name not in self._refused}
        return {"model": self._model, "messages": messages, **accepted}

    def _post(self, body: Mapping[str, Any]) -> tuple[int, Mapping[str, str], Any]:
        """It follows no redirect, and asks no proxy for this machine, so that the key goes nowhere else."""
        deadline, data = time.monotonic() + REPLY_SECONDS, b""
        try:
            with requests.Session() as session:
                session.mount("https://", SystemTrust())
                response = session.post(
                    self._endpoint,
                    json=body,
                    headers={"User-Agent": f"focused/{__version__}"},
                    auth=self._authorise if self._key else None,
                    proxies=dict.fromkeys(("http", "https", "all"), "") if self._is_loopback else None,
                    timeout=(CONNECT_SECONDS, REPLY_SECONDS),
                    allow_redirects=False,
                    stream=True,
                )
                with response:
                    while chunk := response.raw.read1(2**16, decode_content=True):
                        if len(data := data + chunk) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                            raise self._error(Trouble.SLOW, "sends an endless reply")
        except (requests.ReadTimeout, ReadTimeoutError):
            raise self._error(Trouble.SLOW, f"gave no reply in {REPLY_SECONDS:.0f} s") from None
        except requests.exceptions.SSLError:
            fault = "has no certificate that can be verified. Check FOCUSED_LLM_URL, or set REQUESTS_CA_BUNDLE"
            raise self._error(Trouble.MISCONFIGURED, fault) from None
        except (OSError, HTTPError, ValueError):
            fault = "cannot be reached. Check that it runs, and FOCUSED_LLM_URL"
            raise self._error(Trouble.UNREACHABLE, fault) from None
        try:
            return response.status_code, response.headers, json.loads(data)
        except (ValueError, RecursionError):
            return response.status_code, response.headers, None

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As a plain header, it would give way to an entry in .netrc."""
        request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _refusal(self, status: int, headers: Mapping[str, str], reply: Any, body: Mapping[str, Any]) -> CallError:
        error = reply.get("error", reply) if isinstance(reply, dict) else {}
        error = error if isinstance(error, dict) else {"message": error}
        if status == 200:
            status = error["code"] if isinstance(error.get("code"), int) else 500
        said = " ".join(self._without_secrets(str(error.get("message") or error.get("detail") or "")).split())
        cause = f"HTTP {status}: {said[:200].rstrip('.')}" if said else f"HTTP {status}"
        if status == 402 or _SPENT.search(f"{error.get('type')} {error.get('code')} {said}"):
            return self._error(Trouble.SPENT, f"has no credit left ({cause})")
        if status in (400, 422) and (name := _refused_parameter(f"{error.get('param')} {said}", body)):
            self._refused.add(name)
            return self._error(Trouble.ADJUSTED, f"refuses {name} ({cause})")
        if status == 429:
            return self._error(Trouble.BUSY, f"is limiting requests ({cause})", _seconds_in(headers))
        if status >= 500 or status in (408, 409):
            return self._error(Trouble.AWAY, f"is failing ({cause})", _seconds_in(headers))
        if status in (401, 403):
            return self._error(Trouble.MISCONFIGURED, f"refuses the key ({cause}). Check FOCUSED_LLM_KEY")
        if status in (400, 413, 422):
            return self._error(Trouble.REFUSED, f"refuses the request ({cause}). Check -a llm={self._model}")
        fault = f"was not found ({cause}). Check -a llm={self._model} and FOCUSED_LLM_URL, which usually ends in /v1"
        return self._error(Trouble.MISCONFIGURED, fault)

    def _error(self, trouble: Trouble, what: str, seconds: float | None = None) -> CallError:
        return CallError(trouble, printable(f"The language model at {self._where} {what}."), seconds)

    def _without_secrets(self, text: str) -> str:
        """A key of a few letters is a placeholder for a local server, and may be part of any word."""
        for secret in self._secrets:
            text = text.replace(secret, "***") if len(secret) > 7 else text
        return text


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return f".{name}".endswith(".localhost")


def _refused_parameter(complaint: str, body: Mapping[str, Any]) -> str | None:
    complaint = re.sub("json_schema|structured output", "response_format", complaint, flags=re.IGNORECASE)
    names = [name for name in body if name not in ("model", "messages") and name in complaint]
    return min(names, key=complaint.index, default=None)


def _seconds_in(headers: Mapping[str, str]) -> float | None:
    milliseconds = headers.get("retry-after-ms", "")
    return (
        int(milliseconds) / 1000
        if re.fullmatch(r"[0-9]{1,9}", milliseconds)
        else retry_after(headers.get("retry-after"))
    )


def _text_of(content: Any) -> str:
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""


def _object_in(text: str, keys: list[str]) -> Mapping[str, Any]:
    """Return the first JSON object that has one of the keys, whatever stands around it."""
    decoder = json.JSONDecoder(strict=False)
    for start in re.finditer(r'\{\s*"', text[:20_000]):
        try:
            found = decoder.raw_decode(text, start.start())[0]
        except (ValueError, RecursionError):
            continue
        if not found.keys().isdisjoint(keys):
            return dict(found)
    return {}
