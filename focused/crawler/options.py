"""The spider's arguments and Scrapy's settings as values, checked before the first request."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import regex
from ada_url import idna
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from focused.base.errors import ArgumentError, FocusedError
from focused.base.limits import MAX_SHARED_LINKS, MAX_WAITING_LINKS
from focused.base.spelling import option, setting
from focused.extraction.language import code_of, shortest_code
from focused.extraction.urls import resolve_url, route_of
from focused.links.model_names import DEFAULT
from focused.links.strategies import STRATEGIES
from focused.sources.names import ServiceName

ANY = "any"
DEFAULT_PAGES = 200
DEFAULT_LLM_CALLS = 1_000
MAX_TOPIC_CHARACTERS = 1_000  # a paragraph
MAX_EXCLUSIONS = 300  # each adds a few ms to the time for reading a crawl's first page, which has a limit
MAX_EXCLUSION_CHARACTERS = 200
MOST_HOPS = 250  # a link record counts them in a byte
PARTS = ("wordnet", "embeddings", "urls", "classifier", "learning", "negatives", "prefilter")

JUDGING_ARGUMENTS = (
    "topic",
    "exclude",
    "language",
    "languages",
    "without",
    "examples",
    "counterexamples",
    "labels",
)
FILTER_ARGUMENTS = ("keep", "opted_out", "feedback")  # besides those
Seconds = Annotated[float, Field(ge=0, lt=inf)]

_FROM_ENVIRONMENT = (
    "FOCUSED_SEARCH_KEY",
    "FOCUSED_LLM_URL",
    "FOCUSED_LLM_KEY",
    "FOCUSED_LLM_PARAMETERS",
    "FOCUSED_CONTACT",
    "FOCUSED_REDIS_URL",
    "FOCUSED_BODIES",
    "FOCUSED_TRUST_MODEL",
)


def split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _numbers(value: Any) -> Any:
    return re.findall(r"[^\s,\[\]]+", value) if isinstance(value, str) else value


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def _patterns(value: Any) -> tuple[str, ...]:
    """Return each regular expression as text. A text is one, since it may hold commas."""
    patterns = list(map(_with_flags, _several(value)))
    for pattern in patterns:
        try:
            regex.compile(pattern)
        except (regex.error, TypeError, RecursionError, OverflowError) as error:
            raise ValueError(f"it is no regular expression ({error})") from None
    return tuple(filter(None, patterns))


def _with_flags(pattern: Any) -> Any:
    """Return a compiled pattern as text that begins with its flags, and anything else as it is."""
    if not isinstance(pattern, re.Pattern | regex.Pattern):
        return pattern
    module = re if isinstance(pattern, re.Pattern) else regex
    letters = "".join(letter for letter in "aimsx" if pattern.flags & getattr(module, letter.upper()))
    return f"(?{letters}){pattern.pattern}" if letters else pattern.pattern


def _places(value: Any) -> tuple[str, ...]:
    """Return each path or list of URLs as text. If all are blank, one stays, for its reader to refuse."""
    return tuple(place for place in map(str, _several(value)) if place.strip()) or ("",)


def _sites(value: Any) -> tuple[str, ...]:
    """Return each address as a browser would ask for it. One with no scheme is taken as https."""
    sites = []
    for given in _several(value):
        for typed in re.split(r",\s*(?=https?://)|\s+", str(given).strip(), flags=re.IGNORECASE):
            address = typed if "://" in typed else f"https://{typed}"
            if "@" in address.split("/")[2]:
                raise ValueError(f"it would store a password: give the URL with the password to {option('seeds')}")
            if not typed or not (site := resolve_url(address)):
                raise ValueError("it should be an address such as https://example.org/docs/")
            sites.append(site + route_of(address))
    return tuple(dict.fromkeys(sites))


COMMA_SEPARATED = BeforeValidator(split)
Words = Annotated[tuple[str, ...], COMMA_SEPARATED]
Urls = Annotated[tuple[str, ...], BeforeValidator(_places)]
Patterns = Annotated[tuple[str, ...], BeforeValidator(_patterns)]
_TOPIC, _START, _BUDGET, _SCOPE = "The topic", "Where to start", "When to stop", "Where to go"
_RESULTS, _LLM, _METHOD = "What to keep", "A language model", "For experiments"


class Options(BaseModel):
    """The command line makes its flags from these. A field's title is its group there."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    topic: str = Field(title=_TOPIC, description="a word, a phrase or a few sentences")
    examples: Urls | None = Field(
        default=None,
        title=_TOPIC,
        description="pages that you want: URLs, a file of URLs, or a file or folder of documents",
    )
    counterexamples: Urls | None = Field(
        default=None, title=_TOPIC, description="pages that you do not want, in the same forms"
    )
    exclude: Words = Field(
        default=(), title=_TOPIC, description="words or phrases whose pages are left out, separated by commas"
    )
    language: str = Field(default="en", title=_TOPIC, description="the topic's language")
    languages: Words = Field(
        default=(), title=_TOPIC, description="the page languages to keep, such as en,de or any (default: the topic's)"
    )
    seeds: Urls | None = Field(
        default=None, title=_START, description="URLs to start from, or a file of them (default: found by search)"
    )
    site: Annotated[tuple[str, ...], BeforeValidator(_sites)] = Field(
        default=(), title=_START, description="an address to start at and stay under, with no search"
    )
    search: Annotated[tuple[ServiceName, ...], COMMA_SEPARATED] = Field(
        default=(), title=_START, description="the search services, separated by commas (default: wikipedia)"
    )
    contact: str | None = Field(
        default=None,
        title=_START,
        description="your email address or URL, for the User-Agent; Wikimedia wants one",
        pattern=r"^[ -~]*$",
        exclude=True,  # it becomes FOCUSED_CONTACT
    )
    refresh: bool | Literal["auto"] = Field(
        default=False, title=_START, description="revisit a finished crawl; auto starts, resumes or refreshes"
    )
    feedback: Path | None = Field(default=None, title=_TOPIC, description="a file of marks to apply first")
    max_pages: PositiveInt | None = Field(default=None, title=_BUDGET, description="pages to download (default: 200)")
    max_relevant: PositiveInt | None = Field(
        default=None, title=_BUDGET, description="stop when so many pages are kept"
    )
    max_per_host: PositiveInt | None = Field(default=None, title=_BUDGET, description="most pages from one host")
    max_per_site: PositiveInt | None = Field(
        default=None, title=_BUDGET, description="most pages from one site, with its subdomains"
    )
    allowed_domains: Words = Field(
        default=(), title=_SCOPE, description="domains that links may lead to, separated by commas"
    )
    allow: Patterns = Field(default=(), title=_SCOPE, description="a regular expression that a link's URL must match")
    deny: Patterns = Field(
        default=(), title=_SCOPE, description="a regular expression that a link's URL must not match"
    )
    render: bool = Field(default=False, title=_SCOPE, description="run pages that need JavaScript in a browser")
    keep: Literal["relevant", "all"] = Field(
        default="relevant", title=_RESULTS, description="write the relevant pages, or all"
    )
    opted_out: Literal["keep", "drop"] | None = Field(
        default=None, title=_RESULTS, description="drop leaves out pages that opt out of text mining"
    )
    llm: str | None = Field(default=None, title=_LLM, description="its name, at the address in FOCUSED_LLM_URL")
    llm_calls: PositiveInt = Field(
        default=DEFAULT_LLM_CALLS, title=_LLM, description="most requests to it, over the crawl's whole life"
    )
    strategy: str = Field(default="adaptive", title=_METHOD, description="how links are ordered, such as paper or bfs")
    model: str = Field(default=DEFAULT, title=_METHOD, description="the link model: nb, svm, a variant or a file")
    ontology: Path | None = Field(default=None, title=_METHOD, description="a SKOS file, for the strategy ontology")
    without: Words = Field(default=(), title=_METHOD, description="parts to switch off, such as wordnet or learning")
    prune: bool = Field(
        default=True, title=_METHOD, description="drop unlikely links, and stop when no likely ones are left"
    )

    @property
    def page_budget(self) -> float:
        return self.max_pages or (inf if self.max_relevant else DEFAULT_PAGES)

    @property
    def is_in_latin_script(self) -> bool:
        return re.search("[A-Za-z]", self.topic) is not None

    @property
    def wanted_languages(self) -> frozenset[str]:
        """Empty for any. A topic in another script is not English, whatever `language` is by default."""
        is_foreign = self.language == "en" and not self.is_in_latin_script
        if ANY in self.languages or (is_foreign and not self.languages):
            return frozenset()
        return frozenset(code_of(code) or code for code in self.languages or (self.language,))

    def wants(self, language: str | None) -> bool:
        return not language or not self.wanted_languages or language in self.wanted_languages

    @classmethod
    def stored(cls, job: Mapping[str, Any]) -> Self:
        """Return the options of a stored crawl."""
        known = {name: value for name, value in job.items() if name in cls.model_fields}
        options = cls.parse(known | {"exclude": ()}, user_strategies=[job.get("strategy", "")])
        return options.model_copy(update={"exclude": tuple(map(str, job.get("exclude", ())))})  # it had no limit

    def resuming(self, kept: Mapping[str, Any]) -> Self:
        """Return the options with what a resumed crawl keeps of its earlier ones."""
        words = {name: tuple(kept[name]) for name in ("exclude", "languages")}
        return self.model_copy(update={"topic": kept["topic"], "opted_out": kept["opted_out"], **words})

    @classmethod
    def parse(cls, arguments: Mapping[str, Any], *, user_strategies: Collection[str] = ()) -> Self:
        """Check `-a` arguments, or raise ArgumentError with the first that is wrong."""
        try:
            return cls.model_validate(dict(arguments), context=user_strategies)
        except ValidationError as error:
            problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            close = get_close_matches(name, cls.model_fields, 1)
            advice = f"Did you mean {close[0]}?" if close else f"The arguments are {', '.join(cls.model_fields)}."
            raise ArgumentError(f"Unknown argument {option(name)}. {advice}")
        if problem["type"] == "missing":
            examples = option("topic", "java"), option("topic", '"stock market"')
            raise ArgumentError(f"No topic: give one, as in {' or '.join(examples)}.")
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should be", "it should be")
        if name == "refresh":
            reason = "it should be true, false or auto"
        if name == "contact":
            reason = "it should be an email address or a URL, in ASCII"
        shown = re.sub(r"(?<=://)[^/\s]*@", "", str(arguments[name]))  # without a URL's password
        raise ArgumentError(f"Bad value {option(name, repr(shown[:80]))}: {reason}.")

    @field_validator("max_pages", "max_relevant", "max_per_host", "max_per_site", "llm", mode="before")
    @classmethod
    def _may_be_lifted(cls, limit: Any) -> Any:
        return None if limit == "none" else limit

    @field_validator("search", mode="before")
    @classmethod
    def _may_be_null(cls, names: Any) -> Any:
        return () if names is None else names

    @field_validator("search")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    @field_validator("refresh", mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("topic")
    @classmethod
    def _has_words(cls, topic: str) -> str:
        if not re.search(r"[^\W_]", topic) or len(topic) > MAX_TOPIC_CHARACTERS:
            raise ValueError(
                f"it should be a word, a phrase or a paragraph of at most {MAX_TOPIC_CHARACTERS:,} characters"
            )
        return " ".join(topic.split())

    @field_validator("exclude")
    @classmethod
    def _are_few_phrases(cls, phrases: tuple[str, ...]) -> tuple[str, ...]:
        if len(phrases) > MAX_EXCLUSIONS or any(len(phrase) > MAX_EXCLUSION_CHARACTERS for phrase in phrases):
            raise ValueError(f"the limit is {MAX_EXCLUSIONS:,} phrases of {MAX_EXCLUSION_CHARACTERS} characters each")
        return phrases

    @field_validator("language")
    @classmethod
    def _is_code(cls, language: str) -> str:
        if not (code := re.fullmatch(r"([a-z]{2,3})(?:[-_][a-z]+)?", language.lower())):
            raise ValueError("it should be a language code such as en or de")
        return shortest_code(code[1])

    @field_validator("languages")
    @classmethod
    def _are_codes(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        codes = tuple(ANY if word.lower() in (ANY, "all", "*") else code_of(word) or "" for word in given)
        if not all(codes):
            raise ValueError("it should be any, or language codes such as en,de")
        return codes

    @field_validator("strategy")
    @classmethod
    def _is_strategy(cls, name: str, info: ValidationInfo) -> str:
        if name not in (known := [*STRATEGIES, *(info.context or ())]):
            raise ValueError(f"it should be one of {', '.join(known)}, or be named in FOCUSED_STRATEGIES")
        return name

    @field_validator("without")
    @classmethod
    def _are_parts(cls, parts: tuple[str, ...]) -> tuple[str, ...]:
        if not set(parts) <= set(PARTS):
            raise ValueError(f"it should name some of {', '.join(PARTS)}")
        return parts

    @field_validator("allowed_domains")
    @classmethod
    def _are_domains(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        domains = tuple(re.sub(r"^https?://|^\*?\.|/$", "", domain.lower()) for domain in given)
        if not all(re.fullmatch(r"(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?", domain) for domain in domains):
            raise ValueError("it should be host names such as example.org, separated by commas")
        return tuple(domain if domain.isascii() else idna.encode(domain).decode() for domain in domains)


class CommandOptions(Options):
    """With what the crawl command does itself. The spider refuses that, so it never crawls in place of a dry run."""

    dry_run: bool = Field(
        default=False, title=_START, description="show the topic's reading, the queries and the first hits, and stop"
    )


class JudgingOptions(Options):
    """The options of judging stored pages, as `filter` and `Judge` do."""

    labels: Path | None = Field(None, title=_TOPIC, description="a crawl's folder, whose labels are applied")


def user_strategies(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return FOCUSED_STRATEGIES: the user's strategies, by name, as import paths or classes."""
    given = settings.get("FOCUSED_STRATEGIES") or {}
    try:
        strategies = dict(json.loads(given) if isinstance(given, str) else given)
    except (ValueError, TypeError):
        example = '-s \'FOCUSED_STRATEGIES={"mine": "module.Class"}\''
        raise FocusedError(f"FOCUSED_STRATEGIES should be a JSON object, as in {example}.") from None
    if taken := strategies.keys() & STRATEGIES.keys():
        raise FocusedError(f"FOCUSED_STRATEGIES names {min(taken)}, which is one of ours: choose another name.")
    return strategies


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
    depth_limit: NonNegativeInt
    redirect_enabled: bool
    redirect_max_times: Annotated[int, Field(ge=0, le=MOST_HOPS)]
    metarefresh_enabled: bool
    retry_enabled: bool
    retry_times: NonNegativeInt
    retry_http_codes: Annotated[frozenset[int], BeforeValidator(_numbers)]
    urllength_limit: Annotated[int, Field(ge=1, le=2_083)]  # Scrapy's default; no URL past MAX_URL_LENGTH is read
    robotstxt_obey: bool
    robotstxt_user_agent: str = ""
    user_agent: str = ""
    focused_search_url: str = Field("", repr=False)
    focused_search_key: str = Field("", repr=False)
    focused_llm_url: str = Field("", repr=False)
    focused_llm_key: str = Field("", repr=False)
    focused_llm_parameters: Any = Field(None, repr=False)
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
        raise FocusedError(f"Bad value for {setting(str(problem['loc'][0]).upper())}: {reason}.")
