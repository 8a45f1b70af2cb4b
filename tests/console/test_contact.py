"""The contact address, as an argument and as a question."""

import os
import pty
import sys

import pytest
from scrapy.settings import Settings

from focused.base.errors import ArgumentError
from focused.console.contact import settle_contact
from focused.crawler.options import Options
from focused.crawler.resume import stored_job, with_remembered

ADDRESS = "ann@birdlab.org"


def test_the_flag_is_sent_and_remembered_as_the_setting_and_is_in_no_export(web, crawl):
    run = crawl("--contact", ADDRESS, seeds=web.add_site("a.test", 3)[0], max_pages=1, env={"FOCUSED_CONTACT": "bo"})
    assert len(crawl(max_pages=2).urls) == 2
    assert all(visit.headers["user-agent"].endswith(f"; {ADDRESS})") for visit in web.visits)
    assert "contact" not in stored_job(str(run.folder))
    for name in ("pages.json", "pages.jsonl", "pages.csv", "report.html"):
        assert ADDRESS not in (run.folder / name).read_text()


def test_a_contact_that_no_header_can_hold_is_refused():
    with pytest.raises(ArgumentError, match="an email address or a URL"):
        Options.parse({"topic": "birds", "contact": "ann\r\nCookie: a"})


@pytest.fixture
def contact_after(monkeypatch):
    """Return a function that types into a terminal, and returns the contact of a crawl that is started there."""
    monkeypatch.delenv("FOCUSED_CONTACT", raising=False)

    def settle(typed, streams=("stdin", "stderr"), **given):
        settings = Settings({name: value for name, value in given.items() if name.isupper()})
        arguments = {name: value for name, value in given.items() if name.islower()}
        options = Options.parse(with_remembered({"topic": "birds", **arguments}, settings))
        ours, theirs = pty.openpty()
        with open(theirs) as stdin, open(os.dup(theirs), "w") as stderr, monkeypatch.context() as patch:
            for name in streams:
                patch.setattr(sys, name, stdin if name == "stdin" else stderr)
            os.write(ours, typed.encode())
            settle_contact(options, settings)
        os.close(ours)
        return settings["FOCUSED_CONTACT"]

    return settle


@pytest.mark.parametrize(
    "given", [{}, {"seeds": "a.test,de.wikipedia.org/wiki/Amsel"}, {"site": "https://en.wikibooks.org/wiki/"}]
)
def test_a_terminal_is_asked_before_wikimedia_until_it_gives_an_address(contact_after, given):
    assert contact_after(f"yes\n{ADDRESS}\n", **given) == ADDRESS


def test_with_no_answer_the_crawl_goes_on_without(contact_after):
    assert contact_after(f"\n{ADDRESS}\n") is None


@pytest.mark.parametrize(
    "given",
    [
        {"streams": ["stdin"]},
        {"streams": ["stderr"]},
        {"seeds": "a.test"},
        {"search": "brave"},
        {"FOCUSED_SEARCH_URL": "http://wiki.test/api.php"},
        {"FOCUSED_CONTACT": ""},
        {"USER_AGENT": "OwlBot (bo@birdlab.org)"},
    ],
)
def test_otherwise_nobody_is_asked(contact_after, given):
    assert not contact_after(f"{ADDRESS}\n", **given)
