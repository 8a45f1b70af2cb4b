"""The labelled topics of a training run or a study. docs/training.md gives the format."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, TypeAdapter, ValidationError

from focused.base.errors import FocusedError
from focused.base.files import read_text, too_deep
from focused.crawler.options import MAX_TOPIC_CHARACTERS
from focused.extraction.urls import normalise

MAX_BUDGET = 300


def _normalised(url: str) -> str:
    if not url.strip().lower().startswith(("http://", "https://")) or not (normal := normalise(url)):
        raise ValueError(f"{url!r} is not an http or https URL")
    return normal


Url = Annotated[str, AfterValidator(_normalised)]


class LabelledTopic(BaseModel):
    """A topic with its seeds, and the URLs of the recorded pages that are relevant to it."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    topic: str = Field(min_length=1, max_length=MAX_TOPIC_CHARACTERS)
    seeds: tuple[Url, ...] = Field(min_length=1)
    far_seeds: tuple[Url, ...] = ()
    relevant: frozenset[Url] = Field(min_length=1)  # every other recorded page is irrelevant
    unlabelled: frozenset[Url] = frozenset()  # but for these, which count neither way
    budget: PositiveInt | None = None
    language: str = "en"

    @property
    def pages(self) -> int:
        return self.budget or min(len(self.relevant), MAX_BUDGET)

    @property
    def has_only_seeds(self) -> bool:
        """Whether the seeds are all there is to fetch, so that it teaches nothing about links."""
        return self.budget is not None and self.budget <= len(self.seeds)

    @property
    def starts(self) -> dict[str, tuple[str, ...]]:
        return {"near": self.seeds} | ({"far": self.far_seeds} if self.far_seeds else {})


def read_topics(path: Path) -> list[LabelledTopic]:
    try:
        topics = TypeAdapter(list[LabelledTopic]).validate_python(json.loads(read_text(path)))
    except json.JSONDecodeError as error:
        raise FocusedError(f"{path}, line {error.lineno}: not JSON ({error.msg}).") from None
    except RecursionError:
        raise too_deep(path) from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = [f"topic {part + 1}" if isinstance(part, int) else part for part in problem["loc"][:2]]
        raise FocusedError(f"{', '.join([str(path), *place])}: {problem['msg']}. See docs/training.md.") from None
    except ValueError:
        raise FocusedError(f"{path} holds a number with too many digits. Remove it.") from None
    if not topics or len({(topic.topic, topic.seeds) for topic in topics}) < len(topics):
        raise FocusedError(f"{path} should list one or more topics, each once. See docs/training.md.")
    return topics
