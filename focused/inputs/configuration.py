"""Scrapy's settings as checked values."""

import os
from collections.abc import Mapping
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError

from focused.base.errors import FocusedError
from focused.base.limits import MAX_SHARED_LINKS, MAX_WAITING_LINKS
from focused.core.options import split

Seconds = Annotated[float, Field(ge=0, lt=inf)]

_FROM_ENVIRONMENT = (
    "FOCUSED_SEARCH_KEY",
    "FOCUSED_CONTACT",
    "FOCUSED_REDIS_URL",
    "FOCUSED_BODIES",
    "FOCUSED_TRUST_MODEL",
)


class Configuration(BaseModel):
    """Each field is the setting of the same name in capitals."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    jobdir: Annotated[str, BeforeValidator(str)] = ""
    download_delay: Seconds
    download_timeout: Seconds
    download_maxsize: int
    download_fail_on_dataloss: bool
    download_verify_certificates: bool
    concurrent_requests: int
    concurrent_requests_per_domain: PositiveInt
    robotstxt_obey: bool
    robotstxt_user_agent: str = ""
    user_agent: str = ""
    focused_search_url: str = Field("", repr=False)
    focused_search_key: str = Field("", repr=False)
    focused_contact: str = Field("", pattern=r"^[ -~]*$")
    focused_trust_model: bool = False
    focused_allow_private: bool = False
    focused_obey_link_nofollow: bool = False
    focused_robots_seconds: Seconds = 24 * 3600
    focused_max_links: PositiveInt | None = None
    focused_bodies: str = Field("", repr=False)
    focused_redis_url: str = Field("", repr=False)
    redis_url: str = Field("", repr=False)
    redis_start_urls_key: str = "%(name)s:start_urls"
    redis_items_key: str = "%(spider)s:items"
    focused_remembered: dict[str, Any] = Field({}, repr=False)
    focused_embeddings: str = ""
    focused_formats: Annotated[tuple[Literal["markdown", "warc"], ...], BeforeValidator(split)] = ("markdown", "warc")

    @property
    def shared_url(self) -> str:
        return self.focused_redis_url or self.redis_url

    @property
    def capacity(self) -> int:
        return self.focused_max_links or (MAX_SHARED_LINKS if self.shared_url else MAX_WAITING_LINKS)

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        given = {name: os.environ.get(name) for name in _FROM_ENVIRONMENT}
        given |= {name: settings[name] for name in map(str.upper, cls.model_fields) if settings[name] is not None}
        try:
            return cls.model_validate({name.lower(): value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
        reason = problem["msg"].replace("Input should", "it should")
        raise FocusedError(f"Bad value for -s {str(problem['loc'][0]).upper()}: {reason}.")
