"""`allow` and `deny` keep their whole meaning, and match in bounded time."""

import re

import pytest
import regex

from focused.crawler.options import Options
from focused.crawler.scope import Scope

SLUG = "http://a.test/" + "a-long-slug-about-birds-and-their-nests-" * 4


@pytest.mark.parametrize("module", [re, regex])
def test_a_compiled_pattern_keeps_its_flags(module):
    deny = {module.compile("/ private /  # of members", module.IGNORECASE | module.VERBOSE), "/logout/"}
    scope = Scope(deny=Options.parse({"topic": "birds", "deny": deny}).deny)
    denied = [bool(scope.objection(f"http://a.test/{name}/")) for name in ("PRIVATE", "logout", "LOGOUT")]
    assert denied == [True, True, False]


def test_nested_repeats_give_the_right_answer_on_a_long_slug():
    scope = Scope(deny=[r"/(\w+-?)+\.pdf$"])
    denied = [bool(scope.objection(SLUG + ending)) for ending in (".pdf", ".html", ".pdf.html", ".v2.pdf")]
    assert denied == [True, False, False, False]


def test_a_match_that_would_not_end_costs_only_its_link():
    scope = Scope(deny=[r"slug(.|.a?)+\d$"])
    assert (scope.objection(SLUG), scope.objection("http://a.test/")) == ("allow or deny takes too long to match", None)
