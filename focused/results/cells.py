"""Values as spreadsheet cells."""

import json
from typing import Any

MAX_CELL_UNITS = 32_000  # Excel holds 32,767 UTF-16 units, and spills a longer cell over the next rows


def cell(value: Any) -> Any:
    """Return `value` so that a spreadsheet shows it in one cell and as text, never as a formula."""
    value = _as_text(value)
    if not isinstance(value, str):
        return value
    if is_too_long(value):
        value = _units_of(value)[: 2 * MAX_CELL_UNITS].decode("utf-16-le", "ignore")
    is_formula = value[:1] in ("\t", "\r") or value.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    return f"'{value}" if is_formula else value


def is_too_long(value: Any) -> bool:
    """Whether `cell` cuts it."""
    text = _as_text(value)
    return isinstance(text, str) and len(text) > MAX_CELL_UNITS // 2 and len(_units_of(text)) > 2 * MAX_CELL_UNITS


def _as_text(value: Any) -> Any:
    return json.dumps(value, default=str) if isinstance(value, dict | list) else value


def _units_of(text: str) -> bytes:
    return text[: MAX_CELL_UNITS + 1].encode("utf-16-le", "replace")
