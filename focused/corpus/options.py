"""The options of an export, checked before any work."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError, field_validator

from focused.base.errors import ArgumentError
from focused.base.spelling import option

_YEAR_AND_MONTH = re.compile(r"\s*(?:(\d{4})\W+(\d\d?)|(\d\d?)\W+(\d{4}))\W*")
_YEAR_FIRST = re.compile(r"\s*\d{4}")


def day_of(given: Any, *, is_end: bool) -> Any:
    """Read a date in any usual spelling. A year or a month stands for its first day, or for its last."""
    from dateutil.parser import parse

    if isinstance(given, date | None):
        return given.date() if isinstance(given, datetime) else given
    if isinstance(given, float):
        raise ValueError("it should be text, since as a number 2024.10 is 2024.1")
    text = str(given)
    if not re.search(r"(?<!\d)\d{4}(?:\d{4})?(?!\d)", text):
        raise ValueError("it should be a date with a year of four digits, such as 2024-03-01")
    default = datetime(1, 12, 31) if is_end else datetime(1, 1, 1)
    try:
        if numbers := _YEAR_AND_MONTH.fullmatch(text):  # dateutil takes 2024.03 for one number, and 2024-13 for a day
            text = f"{date(int(numbers[1] or numbers[4]), int(numbers[2] or numbers[3]), 1):%Y-%m}"
        first = second = parse(text, default=default, dayfirst=False, ignoretz=True).date()
        if not _YEAR_FIRST.match(text):
            second = parse(text, default=default, dayfirst=True, ignoretz=True).date()
    except (ValueError, OverflowError):
        raise ValueError("it should be a date such as 2024-03-01 or '1 March 2024'") from None
    if first != second:
        raise ValueError(f"it could be {first} or {second}, so write it as one of those")
    return first


class ExportOptions(BaseModel):
    """The options of `export`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    min_relevance: Annotated[float, Field(ge=0, le=1)] | None = Field(None, description="leave out pages below this")
    min_words: NonNegativeInt | None = Field(None, description="leave out shorter pages")
    since: date | None = Field(None, description="leave out pages published before this date, and undated ones")
    until: date | None = Field(None, description="leave out pages published after this date, and undated ones")
    text: Literal["plain", "markdown"] = Field("plain", description="plain, or markdown with headings, code and tables")
    chunk_words: PositiveInt | None = Field(None, description="split pages into chunks of at most so many words")
    changes_since: Path | None = Field(None, description="an earlier export: write only what differs from it")
    topic: str | None = Field(None, min_length=1, description="the topic of filter's output, to score its chunks by")

    @field_validator("since", "until", mode="before")
    @classmethod
    def _is_date(cls, given: Any, info: Any) -> Any:
        return day_of(given, is_end=info.field_name == "until")

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Raise ArgumentError with the first that is wrong."""
        try:
            options = cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise ArgumentError(f"An export takes {', '.join(cls.model_fields)}, and no {name}.") from None
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            raise ArgumentError(f"Bad value {option(name, repr(str(given[name])[:80]))}: {reason}.") from None
        if options.since and options.until and options.since > options.until:
            raise ArgumentError(f"No page can be from {options.since} on and until {options.until}: swap the dates.")
        return options
