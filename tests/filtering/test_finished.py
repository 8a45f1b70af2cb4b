"""An input is finished only when it was read whole, as it is now. What is passed over is counted."""

import json

import pytest

import focused
from focused.filtering.inputs import InputFinder
from focused.filtering.readers import BadFile
from focused.filtering.sources import records_of
from tests.filtering.test_remote import FILTER, HOST, rows_in, wet
from tests.running import read_lines
from tests.web import Answer, in_turn, link, page, prose


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def birds(name):
    return {"url": f"http://a.test/{name}", "text": prose("birds", name)}


def test_an_error_with_status_200_fails_the_run_and_is_tried_again(web, command, tmp_path):
    faults = {"a.jsonl": '{"error": "busy"}', "b.jsonl": "<html>Down for maintenance", "c.jsonl": ""}
    web.update({f"{HOST}/{name}": in_turn(fault, lines(birds(name))) for name, fault in faults.items()})
    web[f"{HOST}/0.wet.gz"], web[f"{HOST}/1.wet.gz"] = wet(0), in_turn(faults["a.jsonl"], wet(1))
    words = (*FILTER, *(f"{HOST}/{name}" for name in ("1.wet.gz", "0.wet.gz", *faults)), "-O", "out/")
    last = command(*words).wait(1).said.splitlines()[-1]
    assert all(f"{HOST}/{name} " in last for name in ("1.wet.gz", *faults))
    assert len(list((tmp_path / "out").glob("*.gz"))) == 1
    assert "1 of 5 inputs are already finished" in command(*words).wait().said
    assert len(rows_in(tmp_path / "out")) == 9


def test_an_error_with_status_200_fails_a_run_into_one_file_too(web, command, tmp_path):
    web.update({f"{HOST}/a.jsonl": lines(birds("a")), f"{HOST}/b.jsonl": '{"error": "busy"}'})
    said = command(*FILTER, f"{HOST}/a.jsonl", f"{HOST}/b.jsonl", "-O", "out.jsonl").wait(1).said
    assert ("b.jsonl has no record that can be read" in said, len(read_lines(tmp_path / "out.jsonl"))) == (True, 1)


def test_edited_feedback_is_applied_and_other_shards_of_the_old_are_named(command, tmp_path):
    (tmp_path / "a.jsonl").write_text(lines(birds(1), birds(2)) + "{broken\n")
    (tmp_path / "b.jsonl").write_text(lines({"text": prose("tax", 0)}))
    words = (*FILTER, "--feedback", "marks.csv", "-O", "out/", "a.jsonl")
    (tmp_path / "marks.csv").write_text("url,relevant\nhttp://a.test/1,true\n")
    command(*words, "b.jsonl").wait()
    (tmp_path / "marks.csv").touch()
    said = command(*words, "b.jsonl").wait().said
    assert ("2 of 2 inputs are already finished" in said, "lack 1 damaged record" in said) == (True, True)
    (tmp_path / "marks.csv").write_text("url,relevant\nhttp://a.test/1,false\nhttp://a.test/2,true\n")
    assert "Earlier marks still decide 1 shard, such as b-" in command(*words).wait().said
    assert [row["url"] for row in rows_in(tmp_path / "out")] == ["http://a.test/2"]


def test_an_edited_folder_of_counterexamples_is_applied(command, tmp_path):
    (tmp_path / "not").mkdir()
    (tmp_path / "not/tax.jsonl").write_text(lines({"text": prose("tax", 0)}))
    (tmp_path / "a.jsonl").write_text(lines(birds(1)))
    words = (*FILTER, "--counterexamples", "not", "-O", "out/", "a.jsonl")
    assert "Kept 1 of 1" in command(*words).wait().said
    (tmp_path / "not/bird.txt").write_text(birds(1)["text"])
    assert "Kept 0 of 1" in command(*words).wait().said


def test_a_url_with_a_new_etag_is_read_again(web, command, tmp_path):
    words = (*FILTER, f"{HOST}/a.jsonl", "-O", "out/")
    web[f"{HOST}/a.jsonl"] = Answer(lines(birds(1)), headers={"ETag": '"1"'})
    command(*words).wait()
    assert "already finished" in command(*words).wait().said
    web[f"{HOST}/a.jsonl"] = Answer(lines(birds(2)), headers={"ETag": '"2"'})
    command(*words).wait()
    assert [row["url"] for row in rows_in(tmp_path / "out")] == ["http://a.test/2"]


def test_a_folders_documents_are_read_beside_its_records_and_other_files_are_named(command, tmp_path):
    for name in ("notes", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "notes/linked").symlink_to(tmp_path / "elsewhere")
    for name in ("notes/a.txt", "notes/b.docx", "notes/.c.md", "elsewhere/d.md"):
        (tmp_path / name).write_text(prose("birds", name))
    (tmp_path / "notes/tax.jsonl").write_text(lines({"text": prose("tax", 0)}))
    said = command(*FILTER, "notes", "-O", "out.jsonl").wait().said
    assert [row["path"] for row in read_lines(tmp_path / "out.jsonl")] == ["notes/a.txt", "notes/linked/d.md"]
    for part in ("1 file (not named as a format that filter reads): notes/b.docx", "(hidden): notes/.c.md", "2 of 3"):
        assert part in said


def test_a_file_that_vanishes_costs_only_itself(tmp_path):
    (tmp_path / "a.jsonl").write_text(lines(birds(1)))
    (each,) = InputFinder().at(str(tmp_path))
    each.path.unlink()
    assert list(records_of(each, {})) == [BadFile(each.name, "cannot be read (No such file or directory)")]


@pytest.mark.parametrize("formats", ["warc,markdown", "markdown"])
def test_a_crawl_gives_all_its_pages_once_and_counts_those_it_may_not_keep(web, crawl, command, tmp_path, formats):
    hub, *others = urls = [f"http://a.test/{name}" for name in ("hub", "noarchive", "tax", "noindex")]
    web[hub] = page("birds", hub, *(link(url, "birds", "birds") for url in others))
    web[urls[2]] = page("tax", 0)
    for url in (urls[1], urls[3]):
        web[url] = Answer(page("birds", url), headers={"X-Robots-Tag": url.rpartition("/")[2]})
    crawl(seeds=hub, FOCUSED_FORMATS=formats, prune="false")
    said = command(*FILTER, "job", "--keep", "all", "-O", "out.jsonl").wait().said
    rows = sorted(read_lines(tmp_path / "out.jsonl"), key=lambda row: row["url"])
    assert [(row["url"], row["relevant"]) for row in rows] == list(zip(urls, [True, True, False], strict=False))
    assert (rows[1]["text"], rows[1]["opt_outs"]) == (prose("birds", urls[1]), ["noarchive"])
    assert [line for line in said.splitlines() if "Passed" in line] == ["Passed over 1 crawled page: 1 noindex."]


@pytest.mark.parametrize("field", ["text", "article"])
def test_an_export_has_the_text_that_was_judged(command, tmp_path, field):
    rows = [{"text": "A teaser", field: page("birds", 0)}, {"Text": "Another", field: prose("birds", 1)}]
    (tmp_path / "in.jsonl").write_text(lines(*rows))
    command(*FILTER, "in.jsonl", "--field", field, "-O", "out/").wait()
    focused.export(tmp_path / "out", tmp_path / "corpus.jsonl")
    first, second = read_lines(tmp_path / "corpus.jsonl")
    assert (first["text"], second["text"]) == (prose("birds", 0), prose("birds", 1))
    assert (first["source_text"], second["source_Text"]) == (rows[0]["text"], "Another")
