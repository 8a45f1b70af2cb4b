"""The optional fields of a request to a language model: ours, which adapt to the server, and the user's."""

import json
import re
from collections.abc import Mapping
from typing import Any

from focused.base.errors import FocusedError
from focused.llm.prompts import Prompt

SETTING = "FOCUSED_LLM_PARAMETERS"
THINKING_TOKENS = (0, 4_000, 16_000)  # added to the length limit: the next one after each reply that was cut

_LIMITS = ("max_tokens", "max_completion_tokens")  # the second is sent once the first has been refused
_FIXED = ("model", "messages", "stream")
_EFFORT = "reasoning_effort"
_ON_SCHEMA = re.compile("json_schema|structured output", re.IGNORECASE)
_ON_THINKING = re.compile(r"\breasoning|\bthink", re.IGNORECASE)
_ON_LENGTH = re.compile("context|tokens|too long", re.IGNORECASE)


class Parameters:
    """The optional fields of each request.

    The user's replace ours of the same name, and are never changed. One that is null is not sent.
    """

    def __init__(self, given: object = None) -> None:
        """Parse the value of FOCUSED_LLM_PARAMETERS, or raise FocusedError."""
        self._users = _parsed(given)
        self._left_out = set(self._users)  # of ours
        if any(self._users.get(name) is not None for name in _LIMITS):
            self._left_out.update(_LIMITS)
        self._thinking_tokens = 0

    def fields(self, prompt: Prompt) -> dict[str, Any]:
        """Return the optional fields of the next request."""
        schema = {"name": "answer", "strict": True, "schema": prompt.schema}
        ours = {
            self._limit: prompt.reply_tokens + self._thinking_tokens,
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": schema},
            _EFFORT: "none",
        }
        accepted = {name: value for name, value in ours.items() if name not in self._left_out}
        return accepted | {name: value for name, value in self._users.items() if value is not None}

    def note_thinking(self) -> None:
        """Leave room for thinking from now on."""
        self._thinking_tokens = max(self._thinking_tokens, THINKING_TOKENS[1])

    def lengthen(self, prompt: Prompt, sent: Mapping[str, Any]) -> bool:
        """Raise the length limit after a reply was cut. Return whether the next request has a higher one."""
        if self._limit in self._left_out:
            return False
        had = self._thinking_tokens_in(prompt, sent)
        self._thinking_tokens = max(self._thinking_tokens, next((n for n in THINKING_TOKENS if n > had), had))
        return self._thinking_tokens > had

    def leave_out(self, complaint: str, prompt: Prompt, sent: Mapping[str, Any], *, has_worked: bool) -> str | None:
        """Stop sending the field of ours that a server's complaint is about, and return its name, if there is one.

        Until a request `has_worked`, a complaint that names nothing is taken to be about the least known field.
        """
        complaint = _ON_SCHEMA.sub("response_format", complaint)
        refused: tuple[str, ...] = ()
        if named := [name for name in sent if re.search(rf"(?<![a-z_]){re.escape(name)}(?![a-z_])", complaint)]:
            refused = (min(named, key=complaint.index),)
        elif _ON_THINKING.search(complaint):
            refused = (_EFFORT,)
        elif _ON_LENGTH.search(complaint):
            if self._thinking_tokens_in(prompt, sent):  # they do not fit the context; with no limit, vLLM uses it all
                refused = _LIMITS
        elif not has_worked:
            refused = (_EFFORT,)
        name = next((name for name in refused if name in sent and name not in self._users), None)
        if name:
            self._left_out.update(refused)
        return name

    @property
    def has_users(self) -> bool:
        return bool(self._users)

    @property
    def _limit(self) -> str:
        return _LIMITS[1] if _LIMITS[0] in self._left_out else _LIMITS[0]

    def _thinking_tokens_in(self, prompt: Prompt, sent: Mapping[str, Any]) -> int:
        limits = (sent[name] for name in _LIMITS if name in sent and name not in self._users)
        return int(next(limits, prompt.reply_tokens)) - prompt.reply_tokens


def _parsed(given: object) -> dict[str, Any]:
    """Return the setting's fields, or raise FocusedError. No message shows the value, which may hold a secret."""
    if given is None:
        return {}
    try:
        fields = json.loads(given.strip() or "{}") if isinstance(given, str) else given
        fields = json.loads(json.dumps(fields, allow_nan=False))
    except (ValueError, TypeError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise FocusedError(f'{SETTING} should be a JSON object, such as {{"reasoning_effort": "low"}}.')
    if fixed := [name for name in _FIXED if name in fields]:
        raise FocusedError(f"{SETTING} cannot set {fixed[0]}: leave that field out.")
    return fields
