"""Understanding and correcting a crawl from the terminal."""

import base64
import gzip
import html
import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from focused.base.errors import FocusedError
from focused.crawler.marks import read_feedback
from focused.crawler.stops import Stop
from focused.store.formats import MetadataKey
from focused.store.sqlite.store import LocalStore
from tests.running import environment, wait_until
from tests.web import Answer, link, page, redirect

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


def test_a_running_or_killed_crawl_has_a_report(web, start, command, tmp_path):
    run = start(seeds=web.add_site("a.test", 200)[0], DOWNLOAD_DELAY=0.2)
    wait_until(lambda: len(web.fetched) > 2)
    assert "Running." in (run.folder / "report.html").read_text()  # the crawl has written it by itself
    for _ in range(2):
        command("report", run.folder).wait()
        report = (run.folder / "report.html").read_text()
        assert "a.test/birds/0" in report
        assert ("Running." if run.is_running else "it was killed") in report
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
    for part in ("/5", "left", "of the latest", "links waiting", "dropped", "onerror=alert(1)>[red]", "Stopped:"):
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


def test_a_resume_remembers_the_arguments_and_marks_alone_download_nothing(web, crawl, command, tmp_path):
    urls = web.add_site("a.test", 40)
    web[urls[1]] = page("tax", 1)
    first = crawl(seeds=urls[:2], max_relevant=5, exclude="volcanoes", allowed_domains="a.test", FOCUSED_FORMATS="")
    kept, fetched = first.urls, len(web.fetched)
    (tmp_path / "marks.csv").write_text(f"url,relevant\n{kept[-1]},false\n{kept[-2]},false")
    run = command("mark", first.folder, "marks.csv", folder=first.folder).wait()
    assert not set(kept[-2:]) & set(run.urls)
    assert "Resume it to get the rest" in run.said
    assert (len(web.fetched), (run.folder / "markdown").exists()) == (fetched, False)
    (tmp_path / "marks.csv").write_text(f"url,relevant\n{kept[-1]},true\n{kept[-2]},unmarked\n{urls[1]},true")
    run = crawl(feedback="marks.csv", topic=None)
    assert set(run.urls) >= {urls[1], kept[-1], *kept[:3]}
    assert f"Kept {len(run.urls)} of" in run.said
    assert f"<dt>Kept</dt><dd>{len(run.urls)} <small>of 5<" in (run.folder / "report.html").read_text()
    assert len(web.fetched) == fetched
    assert len(crawl(max_pages=12).urls) > 6


def test_the_report_of_a_failed_crawl_says_what_the_terminal_does(start):
    run = start(seeds="http://a.test/gone")
    error = run.error.removeprefix("Error: ")
    assert "HTTP 404" in error
    assert "http://a.test/gone" in error
    assert f"Failed: {error}" in html.unescape(re.sub("</?code>", "`", (run.folder / "report.html").read_text()))


def test_the_failures_table_counts_each_link_by_its_latest_attempt(web, crawl):
    def failures(run):
        table = re.search('<section id="failures">.*?</section>', (run.folder / "report.html").read_text(), re.DOTALL)
        return dict(re.findall(r'<td>([^<]+).*?"number">(\d+)', table[0], re.DOTALL))

    urls = web.add_site("a.test", 3)
    kept, web[urls[1]], web[urls[2]] = web[urls[1]], Answer(status=500), Answer(status=500)
    assert failures(crawl(seeds=urls[0], RETRY_TIMES=0)) == {"failed: HTTP 500": "2"}
    web[urls[1]] = kept
    assert failures(crawl(refresh="true", RETRY_TIMES=0)) == {"failed: HTTP 500": "1"}


def test_the_report_shows_the_sense_of_the_topic_and_names_options_as_flags(web, command, tmp_path):
    seed = web.add_site("a.test", 3, "java island")[0]
    command(
        "crawl", "java", "--seeds", seed, "--max-pages", "1", "--folder", "job", "-s", "FOCUSED_EMBEDDINGS=static"
    ).wait()
    command("report", "job").wait()
    report = html.unescape((tmp_path / "job/report.html").read_text())
    for part in ("an island in Indonesia", "a larger --max-pages extends"):
        assert part in report
    assert "-a max_pages" not in report


def test_the_report_holds_no_path_and_no_session_id(web, crawl, command, tmp_path):
    def unpacked():
        report = (folder / "report.html").read_text()
        return report + gzip.decompress(base64.b64decode(re.search('"text/plain">(.*?)<', report)[1])).decode()

    secret, home = "0f3a9c77d1e24b6b8a55c0de9b1f7e42", {"HOME": str(tmp_path)}
    links = [link(f"/birds/{n};jsessionid={secret}", "birds", "birds") for n in range(6)]
    web["http://a.test/*"] = lambda visit: page("birds", visit.url, *links, link(f"/tax?sid={secret}", "tax", "tax"))
    seeds = [f"http://b.test/missing?PHPSESSID={secret}", f"{SEED}?PHPSESSID={secret}"]
    folder = crawl(seeds=seeds, strategy="paper", max_pages=3, env=home).folder
    report = unpacked()
    for part in ("b.test/missing", "a.test/tax", "a.test/birds/5"):
        assert part in report
    for private in (secret, str(tmp_path), sys.prefix):
        assert private not in report

    with closing(LocalStore(folder)) as store:
        store.record.set_metadata(MetadataKey.STOP, Stop.ERROR)
        store.record.set_metadata(MetadataKey.ERROR, f"Cannot write {folder}/pages.csv for {seeds[1]}")
    command("report", folder, env=home).wait()
    assert f"Failed: Cannot write ~/job/pages.csv for {SEED}<" in unpacked()
