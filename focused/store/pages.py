"""A downloaded page as it is recorded, and the exchanges that brought no page, which the WARC file needs."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from enum import StrEnum
from hashlib import blake2b

from focused.base.files import pack, unpack
from focused.extraction.boilerplate import repeated_lines
from focused.extraction.document import Kind, RawResponse
from focused.extraction.site_boilerplate import split_keys
from focused.extraction.urls import shown
from focused.links.examples import RELEVANT
from focused.relevance.labels import Source


class Status(StrEnum):
    """What a downloaded page is. Only a PAGE is exported."""

    PAGE = "page"
    DUPLICATE = "duplicate"
    NOINDEX = "noindex"
    OPTED_OUT = "opted_out"  # while the user has such pages dropped
    REPLACED = "replaced"  # by a later version
    GONE = "gone"


class RowState(StrEnum):
    """How far a page has got on its way into the results."""

    OPEN = "open"  # later pages may still change its verdict and its text
    FINAL = "final"  # they may not, and it has not been exported
    WAITING = "waiting"  # for the item pipelines
    SENT = "sent"
    DROPPED = "dropped"  # by a pipeline
    FAILED = "failed"  # a pipeline raised an error


@dataclass(frozen=True, kw_only=True, slots=True)
class Page:
    """One download. `id` is that of its training example, and is given by the record."""

    id: int = 0
    url: str  # normalised
    address: str | None = None  # as it was asked for, if that is otherwise
    status: Status = Status.PAGE
    title: str = ""
    text: str = ""
    kind: Kind = Kind.CONTENT
    language: str | None = None
    published: str | None = None
    modified: str | None = None
    author: str | None = None
    license: str | None = None
    opt_outs: Sequence[str] = ()
    cuts: Sequence[str] = ()  # the limits at which it was cut
    edges: str = ""  # the keys of lines that may be its site's boilerplate
    relevance: float = 0.0
    predicted: float = 0.0
    attributes: Sequence[float] = ()
    anchor_text: str = ""
    parent_url: str | None = None
    depth: int = 0
    is_seed: bool = False
    fetched_at: str = ""
    fetched_as: str | None = None  # if that was not its canonical URL
    first_id: int = 0  # of its first version, if a refresh has replaced that
    duplicate_of: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    request: str = ""  # the headers that were sent
    body_key: str = ""  # empty if the body is not stored
    judged_by: str = Source.SCORER
    reason: str | None = None  # the language model's
    row: RowState = RowState.OPEN
    is_surplus: bool = False  # a late verdict has put it past max_relevant
    boilerplate: Sequence[str] = ()  # once final: the keys of such lines at its edges, and of those that go anywhere
    edited: Sequence[str] = ()  # the fields of its row that the pipelines changed, added or removed

    @property
    def shown_url(self) -> str:
        return shown(self.url, self.address)

    def response(self, body: bytes) -> RawResponse:
        return RawResponse(
            url=self.url,
            address=self.address,
            headers=self.headers,
            body=body,
            opt_outs=self.opt_outs,
            request=self.request,
        )

    @property
    def is_kept(self) -> bool:
        return self.status == Status.PAGE and self.relevance >= RELEVANT

    def is_exported(self, keep: str) -> bool:
        return self.is_kept or (keep == "all" and self.status == Status.PAGE)

    def has_row(self, keep: str) -> bool:
        """Whether the results hold it."""
        return self.row == RowState.SENT and self.is_exported(keep) and not (self.is_surplus and self.is_kept)


def boilerplate_lines(page: Page) -> set[str]:
    """Return the lines of a whole page's text that were found to be its site's when its row became final."""
    return repeated_lines(page.text, *map(split_keys, page.boilerplate)) if page.boilerplate and page.text else set()


def without_boilerplate(page: Page) -> Page:
    """Return a whole page without those lines."""
    lines = boilerplate_lines(page)
    if not lines:
        return page
    kept = "\n".join(line for line in page.text.split("\n") if line.strip() not in lines)
    return replace(page, text=_BLANK_LINES.sub("\n\n", kept).strip("\n"), boilerplate=())


_BLANK_LINES = re.compile(r"\n{3,}")
_APART = {"id", "url", "status", "relevance", "text", "headers", "request"}
_FACTS = {f.name: f.default for f in fields(Page) if f.name not in _APART}  # one at its default is not stored
_REQUEST = ":request"  # among the stored headers, where no real one can have that name


def facts_of(page: Page) -> str:
    """Return as JSON the fields of a page that are small and seldom change."""
    facts = {name: value for name, default in _FACTS.items() if (value := getattr(page, name)) != default}
    return json.dumps(facts | {"body_key": page.body_key}, separators=(",", ":"))


def headers_of(page: Page) -> dict[str, str]:
    """Return the response's and the request's, as they are stored."""
    return {**page.headers, _REQUEST: page.request}


def page_from(
    page_id: int, url: str, status: str, relevance: float, facts: str, text: str = "", headers: str = "{}"
) -> Page:
    known = {"text": text, "headers": json.loads(headers)} | json.loads(facts)
    known["request"] = known["headers"].pop(_REQUEST, "")
    known |= {name: tuple(known[name]) for name in ("opt_outs", "cuts", "boilerplate", "edited") if name in known}
    known["kind"] = Kind(known.get("kind", Kind.CONTENT))
    known["row"] = RowState(known.get("row", RowState.OPEN))
    return Page(id=page_id, url=url, status=Status(status), relevance=relevance, **known)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def exchange_key(url: str) -> str:
    """Return the key under which it is among the bodies."""
    return "to-" + blake2b(url.encode(), digest_size=16).hexdigest()


def packed_exchange(response: RawResponse | None) -> bytes:
    """Without a response, its status is 0: there is nothing to archive."""
    response = response or RawResponse(url="", status=0)
    head = [now(), response.address or response.url, response.request, response.status, dict(response.headers)]
    return pack(json.dumps(head).encode() + b"\n" + response.body)


def unpacked_exchange(packed: bytes) -> tuple[str, RawResponse]:
    """Return when it was fetched, and the response."""
    head, _, body = unpack(packed).partition(b"\n")
    moment, address, request, status, headers = json.loads(head)
    return moment, RawResponse(url=address, request=request, status=status, headers=headers, body=body)
