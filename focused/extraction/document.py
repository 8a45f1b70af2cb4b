"""The values that extraction takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

from focused.extraction.urls import Target


@dataclass(frozen=True, kw_only=True, slots=True)
class RawResponse:
    """An HTTP response, decompressed. Header names are in lower case."""

    url: str  # normalised
    address: str | None = None  # as it was asked for, if that is otherwise
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    sitemaps: Sequence[str] = ()  # those that its site's robots.txt names
    opt_outs: Sequence[str] = ()  # those that its site declares for it
    request: str = ""  # the headers that were sent, one a line, but for cookies and passwords
    cuts: tuple[str, ...] = ()  # why the body is not the whole page
    follows_routes: bool = False  # its links to a single-page app's routes lead to pages of their own


class Cut:
    """Why a page is not whole. The values are stored and exported."""

    INCOMPLETE_BODY = "incomplete body"
    TAGS = "tags"
    LINKS = "links"
    STREAMED_PARTS = "streamed parts"
    PDF_PAGES = "PDF pages"
    PDF_TIME = "PDF time"
    SITEMAP_SIZE = "sitemap size"
    NOT_RENDERED = "not rendered"
    RENDER_REQUESTS = "render requests"
    RENDER_TIME = "render time"
    RENDER_SIZE = "render size"


class Kind(StrEnum):
    """The kind of a page. Only content is worth keeping. The values are exported, and their order is stored."""

    CONTENT = "content"
    LIST = "list"
    THIN = "thin"
    WALL = "wall"
    SPAM = "spam"


class TextFormat(StrEnum):
    """The markup of a text that is a document's source. `filter` writes the values."""

    MARKDOWN = "markdown"
    RST = "rst"


class Link(NamedTuple):
    """One link as one page shows it."""

    url: str
    anchor: str = ""
    context: str = ""
    region: str = ""  # names the kind of place on the page, alike across a site's pages
    in_menu: bool = False
    is_next: bool = False
    nofollow: bool = False
    is_listing: bool = False  # a sitemap or feed
    payload: str | None = None  # opaque; another spider's callback and meta
    in_text: bool = False  # amid the page's own text, and not in a list of links
    language: str | None = None  # of its target, as the link or its URL says
    address: str | None = None  # to ask for, if that is not `url`

    @classmethod
    def to(cls, target: Target, anchor: str = "", **facts: Any) -> "Link":
        return cls(target.url, anchor, address=target.address, **facts)


@dataclass(frozen=True, kw_only=True, slots=True)
class Document:
    """What a response says. Its links are absolute, normalised and distinct."""

    url: str
    address: str | None = None
    title: str = ""
    text: str = ""
    text_format: TextFormat | None = None  # None if the text is plain
    own_text: str = ""  # without the lines that are little but links
    kind: Kind = Kind.CONTENT
    is_reference: bool = False  # it shows code
    is_manual: bool = False  # it is a page of documentation, with or without code
    chapters: tuple[str, ...] = ()  # the titles of the pages above it, by its breadcrumbs or its link "up"
    links: Sequence[Link] = ()
    language: str | None = None
    translations: tuple[tuple[str, str], ...] = ()  # the language and URL of each other version that it names
    published: str | None = None
    modified: str | None = None
    author: str | None = None
    license: str | None = None
    opt_outs: tuple[str, ...] = ()
    canonical: str | None = None
    canonical_address: str | None = None
    refresh_to: str | None = None  # an address
    edges: str = ""  # the keys of lines that may be its site's boilerplate
    noindex: bool = False
    nofollow: bool = False
    is_listing: bool = False
    is_script_shell: bool = False
    is_not_found: bool = False
    cuts: tuple[str, ...] = ()  # why it is not the whole page; see Cut

    @property
    def judged_text(self) -> str:
        """The text that is scored: its own text for content, and all of it for anything else."""
        return (self.kind == Kind.CONTENT and self.own_text) or self.text

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the links as plain tuples, which is several times faster than named ones."""
        facts = {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "links"}
        return _unpickled, (facts, list(map(tuple, self.links)))


def _unpickled(facts: dict[str, Any], links: list[tuple[Any, ...]]) -> Document:
    return Document(**facts, links=list(map(partial(tuple.__new__, Link), links)))


class UnreadableError(Exception):
    """A response cannot be read. It is skipped, and counted under the message as its cause."""
