"""Marks from a file or the command line: each lands on its page, and the latest wins."""

import json

import pytest

from focused.base.errors import FocusedError
from focused.crawler.marks import read_marks
from focused.store.mark_log import Mark
from tests.running import read_lines
from tests.web import page, prose, redirect

OLD, NEW = "2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"
ROOK, OWL, HERON = "http://en.wiki.test/Rook_(bird)", "http://en.wiki.test/Owl", "http://en.wiki.test/Heron"
MOVED = "http://en.wiki.test/Ardea"


@pytest.fixture
def seeds(web):
    web.update({url: page("birds", url) for url in (ROOK, OWL, HERON)})
    web[MOVED] = redirect(HERON, 301)
    return [ROOK, OWL, MOVED]


def test_a_resume_with_old_marks_and_the_same_examples_leaves_newer_marks(seeds, crawl, command, tmp_path):
    run = crawl(seeds=seeds[:2], examples=MOVED)
    (tmp_path / "new.csv").write_text(f"url,relevant\n{ROOK},true\n{HERON},false")
    command("mark", run.folder, "new.csv").wait()
    rows = f"http://en.wiki.test/Rook_%28bird%29,false,{OLD}\n{OWL},false,{OLD}"
    (tmp_path / "old.csv").write_text(f"url,relevant,marked_at\n{rows}")
    run = crawl(feedback="old.csv", examples=MOVED)
    assert run.urls == [ROOK]
    assert "Left out 2 of the marks" in run.said


def test_a_mark_finds_its_page_by_a_mobile_or_redirecting_url(seeds, command, tmp_path):
    words = ("birds", "--seeds", ",".join(seeds), "--folder", "job", "-s", "DOWNLOAD_DELAY=0")
    run = command("crawl", *words, "-s", "FOCUSED_EMBEDDINGS=static", folder=tmp_path / "job").wait()
    rows = f"https://en.m.wiki.test/Owl/,false\n{MOVED},false\n{ROOK},false\nhttp://de.wiki.test/Owl,false"
    (tmp_path / "marks.csv").write_text(rows)
    said = command("mark", run.folder, "marks.csv").wait().said
    assert "1 of 4 marks are on URLs that this crawl does not have, such as http://de.wiki.test/Owl" in said
    marked = [json.loads(line)["url"] for line in (run.folder / "marks.jsonl").read_text().split("\n") if line]
    assert (marked[:3], run.urls) == ([OWL, HERON, ROOK], [])
    assert "--examples URL" in said


def test_filter_finds_a_marked_page_in_another_spelling(command, tmp_path):
    rows = [json.dumps({"url": url, "text": prose("birds", url)}) for url in (ROOK, OWL)]
    (tmp_path / "in.jsonl").write_text("\n".join(rows))
    (tmp_path / "marks.csv").write_text(f"http://en.wiki.test/Rook_%28bird%29,false\n{OWL},true")
    words = ("--topic", "birds", "-s", "FOCUSED_EMBEDDINGS=static", "--feedback", "marks.csv")
    command("filter", *words, "in.jsonl", "-O", "out.jsonl").wait()
    assert [row["url"] for row in read_lines(tmp_path / "out.jsonl")] == [OWL]


@pytest.mark.parametrize(
    "text",
    [
        f"url,relevant,marked_at\n{OWL},true,{NEW}\nurl,relevant,marked_at\n{OWL},false,{OLD}",
        json.dumps([{"url": OWL, "relevant": is_on, "marked_at": at} for is_on, at in ((False, OLD), (True, NEW))]),
    ],
)
def test_the_later_of_two_marks_in_one_file_wins(tmp_path, text):
    (tmp_path / "marks").write_text(text)
    assert read_marks(tmp_path / "marks") == {OWL: Mark(True, 1_609_459_200_000)}


def test_a_marks_time_is_read_under_any_spelling_of_its_column_and_never_guessed(tmp_path):
    path = tmp_path / "marks.csv"
    path.write_text(f"URL,Relevant,Marked At\n{OWL},true,{OLD}\n{ROOK},false,")
    assert read_marks(path) == {OWL: Mark(True, 1_577_836_800_000), ROOK: Mark(False, 0)}
    path.write_text(f"url,relevant,marked_at\n{OWL},true,1/2/2020 0:00")
    with pytest.raises(FocusedError, match="line 2: '1/2/2020 0:00' is no time"):
        read_marks(path)
