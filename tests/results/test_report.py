"""Watching, understanding and correcting a crawl."""

import os
import pty
import re
import shutil
import sqlite3
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

from focused.base.errors import FocusedError
from focused.inputs.feedback import read_feedback
from tests.programs import CHROMIUM, needs_browser
from tests.running import environment, wait_until
from tests.web import link, page, redirect

SEED = "http://a.test/"
HOSTILE = "</script><img src=x onerror=alert(1)>[red]\x1b]0;x\x07{{7*7}} birds"


@pytest.fixture
def site(web):
    links = [link(f"/birds/{n}?<b>", HOSTILE, "birds") for n in range(3)] + [link("/tax", f"<i>{HOSTILE[:-6]}", "tax")]
    links += [link(path, "birds") for path in ("/birds/missing", "/birds/moved", "javascript:alert(1)")]
    web[SEED] = page("birds", 0, *links, title="Home")
    web["http://a.test/birds/*"] = lambda visit: page("birds", visit.url, title=HOSTILE)
    web["http://a.test/birds/missing"] = "<title>Page not found</title>"
    web["http://a.test/birds/moved"] = redirect("/birds/closed")
    web["http://a.test/birds/closed"] = page(
        "birds", 9, link("/behind", "birds"), head="<meta name=robots content=nofollow>"
    )
    return {"seeds": SEED, "strategy": "paper"}


@pytest.fixture
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        tab = browser.new_page(offline=True)
        trouble = []
        tab.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
        tab.on("pageerror", trouble.append)
        tab.on("console", lambda message: trouble.append(message.text))
        tab.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
        yield tab
        browser.close()
    assert not trouble


@needs_browser
def test_the_report_keeps_text_as_text_and_its_marks_correct_the_crawl(site, crawl, tab, web, tmp_path):
    run = crawl(**site)
    tab.goto((run.folder / "report.html").as_uri())
    assert "egg-laying" in tab.inner_text("#topic")
    assert "soft 404" in tab.inner_text("#failures")
    for section in ("#best", "#dropped", "#rows"):
        assert "<img src=x onerror=alert(1)>" in tab.inner_text(section)
    assert tab.locator("img, a:not([href^='http://a.test/'])").count() == 0
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360

    tab.fill("#search", "BIRDS/1")
    assert tab.locator("#rows tr").count() == 1
    tab.click("#rows .wrong")
    with tab.expect_download() as download:
        tab.click("text=Save 1 mark")
    download.value.save_as(tmp_path / "feedback.csv")
    before, fetched = run.urls, len(web.fetched)
    after = crawl(**site, feedback=tmp_path / "feedback.csv", max_pages=5).urls
    assert "http://a.test/birds/1?%3Cb%3E" in set(before) - set(after)
    assert len(web.fetched) == fetched
    assert len(list((run.folder / "markdown").iterdir())) == len(after)


@needs_browser
def test_twenty_thousand_rows_are_searched_and_sorted_with_few_on_show(site, crawl, command, tab):
    run = crawl(**site)
    with sqlite3.connect(run.folder / "state.sqlite") as state:
        copy = "INSERT INTO pages SELECT ?1, 'http://b.test/' || ?1, status, ?1 / 1e5, facts FROM pages WHERE id = 1"
        state.executemany(copy, [(number,) for number in range(100, 20_095)])
    command("report", run.folder).wait()
    tab.goto((run.folder / "report.html").as_uri())
    assert (tab.locator("#rows tr").count(), tab.inner_text("#place")) == (50, "1–50 of 20000")
    tab.fill("#search", "b.test/19")
    tab.click("button:text('Relevance')")
    assert "b.test/199" in tab.inner_text("#rows tr:first-child")
    tab.click("#next")
    assert tab.inner_text("#place") == "51–100 of 1110"


def test_a_running_or_killed_crawl_has_a_report(web, start, command, tmp_path):
    run = start(seeds=web.add_site("a.test", 200)[0], DOWNLOAD_DELAY=0.2)
    wait_until(lambda: len(web.fetched) > 2)
    for _ in range(2):
        command("report", run.folder).wait()
        assert "a.test/birds/0" in (run.folder / "report.html").read_text()
        (run.folder / "report.html").unlink()
        run.kill()
    assert "not a crawl's folder" in command("report", tmp_path).error


def test_explain_tells_each_fate(site, crawl, command):
    folder = crawl(**site).folder
    fates = {
        "/birds/closed": r"and kept.*Attributes: url_words 1.00.*seed http://a.test/ .*-> http://a.test/birds/closed",
        "/tax": r"Dropped.*% likely.*<img src=x",
        "/birds/missing": "failed: soft 404",
        "/birds/moved": "redirects to http://a.test/birds/closed",
        "/behind": "Never reached.*says nofollow",
        "/photo.jpg": "Never reached.*not a page",
        "/unknown": "Never reached: no downloaded page links to it",
    }
    for path, told in fates.items():
        printed = command("explain", folder, f"http://a.test{path}").wait().printed
        assert re.search(told, printed, re.DOTALL)
        assert "\x1b" not in printed


def test_on_a_terminal_there_is_a_bar_and_titles_cannot_steer_it(site, web, tmp_path):
    ours, theirs = pty.openpty()
    words = ["-a", "topic=birds", "-a", f"seeds={SEED}", "-a", "max_pages=5", "-s", "DOWNLOAD_DELAY=0.5"]
    env = environment(web.url) | {"TERM": "xterm", "COLUMNS": "200"}
    with subprocess.Popen([sys.executable, "-m", "focused", "crawl", *words], cwd=tmp_path, env=env, stderr=theirs):
        os.close(theirs)
        with (
            open(ours, "rb", buffering=0) as terminal,
            (tmp_path / "screen").open("wb") as screen,
            pytest.raises(OSError),
        ):
            shutil.copyfileobj(terminal, screen)  # a closed terminal reads as an error
    shown = (tmp_path / "screen").read_text()
    for part in ("/5", "left", "recent harvest", "links waiting", "dropped", "onerror=alert(1)>[red]", "Stopped:"):
        assert part in shown
    assert "\x1b]" not in shown


def test_scrapys_chatter_goes_to_the_folder_unless_asked_for(site, crawl):
    run = crawl(**site)
    assert "scrapy.core.engine" not in run.said
    assert "'focused/kept': 5" in (run.folder / "crawl.log").read_text()
    assert "[scrapy.core.engine]" in crawl("-L", "DEBUG", **site).said


@pytest.mark.parametrize(
    "text",
    [
        'url,relevant\r\n"http://a.test/",true\r\nhttp://b.test/,false\r\nhttp://c.test/,',
        "Marks;;\ntitle;URL;Relevant\nx;http://a.test/;WAHR\ny;http://b.test/;FALSCH",
        "http://a.test/\tright\nhttp://b.test/\twrong",
        '[{"url": "http://a.test/", "relevant": true}, {"url": "http://b.test", "relevant": false}]',
    ],
)
def test_feedback_as_people_save_it(tmp_path, text):
    (tmp_path / "marks").write_text(text, encoding="utf-16")
    assert read_feedback(tmp_path / "marks") == {"http://a.test/": True, "http://b.test/": False}


@pytest.mark.parametrize(
    ("rows", "told"),
    [("http://a.test/,maybe", "line 2: 'maybe'"), ("a.test,1\na.test,0", "line 3.*both"), ("", "no marks")],
)
def test_bad_feedback_is_named(tmp_path, rows, told):
    (tmp_path / "marks").write_text(f"url,relevant\n{rows}")
    with pytest.raises(FocusedError, match=told):
        read_feedback(tmp_path / "marks")
