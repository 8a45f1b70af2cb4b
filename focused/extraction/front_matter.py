"""The YAML or TOML at the head of a Markdown or reStructuredText file."""

import re
import tomllib
from datetime import date
from typing import Any

LONGEST = 20_000  # characters

_BLOCK = re.compile(
    r"\s*(?P<fence>---|\+\+\+)[ \t]*\n(?P<fields>(?:.*\n)*?)(?:(?P=fence)|\.\.\.)[ \t]*(?:\n|\Z)(?:[ \t]*\n)*"
)
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=][ \t]*(.*)", re.MULTILINE)
_PART_OF_FIELD = re.compile(r"[\w-]+[ \t]*[:=]|[\s#\[-]|$")


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Return the fields that hold text, by their names in lower case, and the body."""
    block = _BLOCK.match(text[:LONGEST])
    fields = _parsed(block["fields"], is_toml=block["fence"] == "+++") if block else None
    if block is None or not isinstance(fields, dict):  # the dashes are rules
        return {}, text
    texts = {str(name).lower(): _as_text(value) for name, value in fields.items()}
    return {name: value for name, value in texts.items() if value}, text[block.end() :]


def _parsed(source: str, *, is_toml: bool) -> object:
    import yaml

    if not source.strip():
        return {}
    try:
        return tomllib.loads(source) if is_toml else yaml.load(source, yaml.BaseLoader)  # which makes only text
    except (yaml.YAMLError, ValueError, RecursionError):  # people write "title: Owls: a guide"
        return dict(_FIELD.findall(source)) if all(map(_PART_OF_FIELD.match, source.split("\n"))) else None


def _as_text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    return "; ".join(str(part)[:LONGEST].strip() for part in parts[:20] if isinstance(part, str | date))
