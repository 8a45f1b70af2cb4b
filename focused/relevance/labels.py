"""Verdicts on pages that outrank the scorer's, and correct it for pages like them. Its own never become labels."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple


class Source(StrEnum):
    """Who gave a verdict. The values are stored, and but for the last exported."""

    SCORER = "scorer"
    USER = "user"
    LLM = "llm"
    LLM_ON_LINK = "llm on link"  # before the download, so it is never a page's verdict


class Label(NamedTuple):
    """A verdict on a page, with who gave it and why."""

    verdict: bool | None  # None if a language model has been asked, and has given none
    source: Source = Source.USER
    reason: str | None = None


class Description(NamedTuple):
    """What a language model says of the topic. It is stored as a list."""

    text: str = ""
    queries: Sequence[str] = ()
    examples: Sequence[str] = ()
    near_misses: Sequence[str] = ()


def verdicts_in(labels: Mapping[str, Label]) -> dict[str, bool]:
    return {url: label.verdict for url, label in labels.items() if label.verdict is not None}
