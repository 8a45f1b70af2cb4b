"""Verdicts on pages that outrank the scorer's, and correct it for pages like them. Its own never become labels."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple


class Source(StrEnum):
    """Who gave a verdict. The values are stored and exported."""

    SCORER = "scorer"
    USER = "user"


class Label(NamedTuple):
    verdict: bool
    source: Source = Source.USER
    reason: str | None = None


def verdicts_in(labels: Mapping[str, Label]) -> dict[str, bool]:
    return {url: label.verdict for url, label in labels.items()}
