"""Deciding what a response is. `resolve` takes plain values and changes nothing."""

from dataclasses import dataclass
from enum import Enum, auto

from focused.crawler.page_reader import Failure, ParsedPage, Redirect, Result, Unchanged, response_to_archive
from focused.crawler.refresh import Answer
from focused.extraction.urls import Target, extension_of
from focused.store.pages import Page


class Decision(Enum):
    """What a response is, and so how it is recorded."""

    FAILURE = auto()
    REDIRECT = auto()
    LISTING = auto()  # a sitemap or feed
    NO_LISTING = auto()  # at an address where one was only guessed to be, so it is no failure
    UNCHANGED = auto()  # since the download that a refresh revisits
    NEEDS_BODY = auto()  # unchanged, but its headers state a new opt-out
    DOUBTFUL = auto()  # perhaps a placeholder
    PLACEHOLDER = auto()  # such as a maintenance page
    PAGE = auto()
    DUPLICATE = auto()
    ALIAS = auto()  # a duplicate with a canonical link, which counts as a redirect to its original
    CANONICAL = auto()  # a page that is recorded under its canonical URL
    UNCHECKED_CANONICAL = auto()  # a page that waits while its canonical URL is fetched
    VARIANT = auto()  # a page that is recorded under its URL without a session id


@dataclass(frozen=True, kw_only=True, slots=True)
class Known:
    """What a crawl knows of a response's URL and content."""

    is_guess: bool = False  # no link has promised a sitemap at the URL
    needs_body: bool = False
    earlier: Page | None = None  # the download that a refresh revisits
    says_the_same: bool = False  # as that
    answer: Answer = Answer.PAGE  # what a refresh takes it for
    original: Page | None = None  # an earlier page with the same content
    canonical: Target | None = None
    is_canonical_reliable: bool = False
    has_room_for_two: bool = True  # in the budget
    without_session: Target | None = None  # if the URL has a session id
    is_marked: bool = False
    has_own_request: bool = False  # the add-on's spider made the request, so the URL stays as it is


def as_meant(result: Result, *, follows_meta_refresh: bool, drops_opt_outs: bool) -> Result:
    """Return a meta refresh as a redirect, a page that says "not found" as a failure, and anything else as it is."""
    if not isinstance(result, ParsedPage) or result.document.is_listing:
        return result
    if result.document.refresh_to and follows_meta_refresh:
        return Redirect(result.document.refresh_to, response=response_to_archive(result, drops_opt_outs=drops_opt_outs))
    if result.document.is_not_found:
        return Failure("soft 404", is_gone=True)
    return result


def resolve(result: Result, known: Known) -> Decision:
    """Return what a response is."""
    if known.is_guess and not _leads_to_listing(result):
        return Decision.NO_LISTING
    match result:
        case Failure():
            return Decision.FAILURE
        case Redirect():
            return Decision.REDIRECT
        case Unchanged():
            return Decision.NEEDS_BODY if known.needs_body else Decision.UNCHANGED
    if result.document.is_listing:
        return Decision.LISTING
    return _resolve_revisit(known) or _resolve_new_page(known)


def _resolve_revisit(known: Known) -> Decision | None:
    """Return what a refresh makes of a page, or None if it is a new one."""
    if known.says_the_same:
        return Decision.UNCHANGED
    if known.answer == Answer.DOUBTFUL:
        return Decision.DOUBTFUL
    if known.answer == Answer.PLACEHOLDER:
        return Decision.PLACEHOLDER
    if known.earlier:
        return Decision.DUPLICATE if known.original else Decision.PAGE
    return None


def _resolve_new_page(known: Known) -> Decision:
    if known.original:
        return Decision.ALIAS if known.canonical else Decision.DUPLICATE
    if known.has_own_request:
        return Decision.PAGE
    if known.canonical and not known.is_marked:
        if known.is_canonical_reliable:
            return Decision.CANONICAL
        if known.has_room_for_two:
            return Decision.UNCHECKED_CANONICAL
    return Decision.VARIANT if known.without_session else Decision.PAGE


def _leads_to_listing(result: Result) -> bool:
    if isinstance(result, Redirect):
        return extension_of(result.target) in ("xml", "txt", "gz")
    return isinstance(result, ParsedPage) and result.document.is_listing
