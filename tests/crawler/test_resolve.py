from types import SimpleNamespace

import pytest

from focused.crawler.page_reader import Failure, ParsedPage, Redirect, Unchanged
from focused.crawler.refresh import Answer
from focused.crawler.resolve import Decision, Known, resolve
from focused.extraction.document import Document, RawResponse
from focused.extraction.urls import Target
from focused.store.pages import Page

URL = "http://a.test/owl"
OTHER, CANONICAL, PLAIN = Page(url="http://a.test/1"), Target("http://a.test/2"), Target("http://a.test/3")
PAGE, LISTING = (
    ParsedPage(document=Document(url=URL, is_listing=is_listing), sketch=None, features=SimpleNamespace())
    for is_listing in (False, True)
)
NOT_MODIFIED = Unchanged(RawResponse(url=URL))


@pytest.mark.parametrize(
    ("result", "known", "decision"),
    [
        (Failure("HTTP 404"), {}, Decision.FAILURE),
        (Failure("HTTP 404"), {"is_guess": True}, Decision.NO_LISTING),
        (PAGE, {"is_guess": True}, Decision.NO_LISTING),
        (LISTING, {"is_guess": True}, Decision.LISTING),
        (Redirect("http://a.test/map.xml"), {"is_guess": True}, Decision.REDIRECT),
        (Redirect("http://a.test/"), {"is_guess": True}, Decision.NO_LISTING),
        (NOT_MODIFIED, {}, Decision.UNCHANGED),
        (NOT_MODIFIED, {"needs_body": True}, Decision.NEEDS_BODY),
        (PAGE, {"earlier": OTHER, "says_the_same": True}, Decision.UNCHANGED),
        (PAGE, {"earlier": OTHER, "answer": Answer.DOUBTFUL}, Decision.DOUBTFUL),
        (PAGE, {"answer": Answer.PLACEHOLDER}, Decision.PLACEHOLDER),
        (PAGE, {"earlier": OTHER, "canonical": CANONICAL}, Decision.PAGE),
        (PAGE, {"original": OTHER}, Decision.DUPLICATE),
        (PAGE, {"original": OTHER, "canonical": CANONICAL}, Decision.ALIAS),
        (PAGE, {"canonical": CANONICAL, "is_canonical_reliable": True}, Decision.CANONICAL),
        (PAGE, {"canonical": CANONICAL, "without_session": PLAIN}, Decision.UNCHECKED_CANONICAL),
        (PAGE, {"canonical": CANONICAL, "has_room_for_two": False}, Decision.PAGE),
        (PAGE, {"canonical": CANONICAL, "is_marked": True, "without_session": PLAIN}, Decision.VARIANT),
        (PAGE, {"canonical": CANONICAL, "without_session": PLAIN, "has_own_request": True}, Decision.PAGE),
        (PAGE, {}, Decision.PAGE),
    ],
)
def test_a_response_is_resolved_by_what_is_known_of_it(result, known, decision):
    assert resolve(result, Known(**known)) == decision
