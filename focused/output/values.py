"""Any value in the forms that our files can hold."""

import base64
import json
import math
import re
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import orjson

REPLACEMENT = "\ufffd"

_SURROGATE = re.compile("[\ud800-\udfff]")
_LINE_BREAKS = {"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"}


def storable(value: Any) -> Any:
    """Return it in built-in types, with each lone surrogate replaced, since UTF-8 has none."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub(REPLACEMENT, value)
    if isinstance(value, int | float | bytes | Decimal | date | time | timedelta | UUID | None):
        return value
    if isinstance(value, Mapping):
        fields: dict[str, Any] = {}
        for key, inner in value.items():
            name = storable(str(key))
            while name in fields:  # the two differed only in what was replaced
                name += REPLACEMENT
            fields[name] = storable(inner)
        return fields
    if isinstance(value, tuple):  # Arrow wants a map's entries so
        return tuple(map(storable, value))
    if isinstance(value, list | set | frozenset):
        return list(map(storable, value))
    if is_dataclass(value) and not isinstance(value, type):
        return storable(asdict(value))
    return storable(value.tolist() if hasattr(value, "tolist") else str(value))


def jsonable(value: Any) -> Any:
    """Return it in JSON's types. JSON has no NaN or infinity, so they become null."""
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {name: jsonable(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(jsonable, value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def as_json(value: Any) -> str:
    return on_one_line(json.dumps(jsonable(value), ensure_ascii=False))


def on_one_line(encoded: str) -> str:
    """Escape the characters that JSON allows in a string, but at which `str.splitlines` and editors end a line."""
    for character, escape in _LINE_BREAKS.items():
        encoded = encoded.replace(character, escape)
    return encoded


def depth_of(value: Any) -> int:
    """Return how many lists and dicts are nested in each other, without recursion."""
    depth, level = 0, [value]
    while level := [outer for outer in level if isinstance(outer, dict | list | tuple)]:
        depth += 1
        level = [inner for outer in level for inner in (outer.values() if isinstance(outer, dict) else outer)]
    return depth


def as_json_line(item: Mapping[str, Any]) -> bytes:
    try:
        return on_one_line(orjson.dumps(item).decode()).encode()
    except orjson.JSONEncodeError:  # a pipeline left a very large integer, or half a surrogate pair
        return json.dumps(item).encode()
