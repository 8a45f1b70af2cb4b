"""The body of a language model's reply, read into an answer or a complaint. No shape of JSON raises an error."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

MOST_TOKENS = 10**9  # a larger count is no count
SEARCHED_CHARACTERS = 20_000  # of a reply's text, for its JSON object

_THINKING = re.compile(r"^.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL)


@dataclass(frozen=True, kw_only=True, slots=True)
class Choice:
    """The first choice of a chat completion."""

    text: str  # without the thinking
    has_thought: bool
    is_cut: bool  # at the length limit
    fault: str  # why the text may hold no answer, to follow the model's name in a sentence

    @classmethod
    def of(cls, reply: Any) -> Self:
        choice = _at(reply, "choices", 0)
        message, finish = _at(choice, "message"), _at(choice, "finish_reason")
        content = _at(message, "content")
        parts = [_at(part, "text") for part in content] if isinstance(content, list) else [content]
        whole = "".join(part for part in parts if isinstance(part, str))
        text = _THINKING.sub("", whole)
        if finish == "length":
            fault = "reaches its length limit before it has answered. FOCUSED_LLM_PARAMETERS can set max_tokens"
        elif finish == "content_filter" or _at(message, "refusal"):
            fault = "declines to answer"
        else:
            fault = "sends an unreadable reply" if content else "sends an empty reply"
        has_thought = text != whole or bool(_at(message, "reasoning") or _at(message, "reasoning_content"))
        return cls(text=text, has_thought=has_thought, is_cut=finish == "length", fault=fault)


@dataclass(frozen=True, kw_only=True, slots=True)
class Complaint:
    """What an error body says."""

    message: str
    kind: str  # its type and code
    parameter: str
    status: int | None  # its code, if that is a number
    seconds: float | None  # that it asks us to wait
    is_moderation: bool

    @classmethod
    def of(cls, reply: Any) -> Self:
        error = _error_in(reply)
        code, details = _at(error, "code"), _at(error, "details")
        delays = (_at(detail, "retryDelay") for detail in (details if isinstance(details, list) else ()))
        delay = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)s", str(next(filter(None, delays), "")))
        raw, reasons = _at(error, "metadata", "raw"), _at(error, "metadata", "reasons")
        if isinstance(raw, str):  # the reply of the provider behind a router
            raw = json_in(raw) or raw
        message = ": ".join(filter(None, (_message_in(error), _message_in(_error_in(raw)))))
        kind = f"{_at(error, 'type')} {code}"
        return cls(
            message=message,
            kind=kind,
            parameter=str(_at(error, "param") or _at(raw, "error", "param") or ""),
            status=code if isinstance(code, int) else None,
            seconds=float(delay[1]) if delay else None,
            is_moderation=bool(reasons or re.search("moderation|flagged|content.(?:filter|policy)", kind + message)),
        )


def json_in(data: bytes | str) -> Any:
    """Return the value of a JSON text, or None if it is no JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def has_error(reply: Any) -> bool:
    return bool(_at(reply, "error") or _at(reply, 0, "error"))


def is_completion(reply: Any) -> bool:
    return isinstance(reply, dict) and "choices" in reply


def tokens_in(reply: Any, name: str) -> int:
    """Return a count of the reply's `usage`, or 0."""
    count = _at(reply, "usage", name)
    return int(count) if isinstance(count, int | float) and 0 < count < MOST_TOKENS else 0


def object_in(text: str, keys: Sequence[str]) -> Mapping[str, Any]:
    """Return the first JSON object that has one of the keys, whatever stands around it."""
    decoder = json.JSONDecoder(strict=False)
    for start in re.finditer(r'\{\s*"', text[:SEARCHED_CHARACTERS]):
        try:
            found = decoder.raw_decode(text, start.start())[0]
        except (ValueError, RecursionError):
            continue
        if not found.keys().isdisjoint(keys):
            return dict(found)
    return {}


def _error_in(reply: Any) -> Any:
    """Return the reply's error object, or else the reply. Gemini puts its error in an array."""
    reply = _at(reply, 0) if isinstance(reply, list) else reply
    return _at(reply, "error") or reply


def _message_in(error: Any) -> str:
    said = (_at(error, "message") or _at(error, "detail")) if isinstance(error, dict) else error
    return " ".join(str(said or "").split())


def _at(value: Any, *path: str | int) -> Any:
    """Return what is at a path of keys and indices, or None."""
    for step in path:
        if not isinstance(value, dict | list):
            return None
        try:
            value = value[step]  # type: ignore[index]
        except (LookupError, TypeError):
            return None
    return value
