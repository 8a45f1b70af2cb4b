import hashlib
import json
import os
import resource
from collections import defaultdict

import duckdb
import pandas as pd
import pytest

import focused
from focused.corpus import dataset, page_rows
from tests.running import read_lines, wait_until
from tests.web import Answer, link, page, prose


def article(seed, *links, day=None):
    head = f'<meta property="article:published_time" content="{day}">' if day else ""
    sections = f"<h2>Nests</h2><p>{prose('birds', f'{seed} nests')}</p><h2>Tax</h2><p>{prose('tax', seed, 60)}</p>"
    return page("birds", seed, sections, *links, head=head)


def write_rows(path, *rows):
    path.write_text("".join(json.dumps({"relevance": 0.9} | row) + "\n" for row in rows))
    return path


def test_overlapping_crawls_give_each_page_once_in_chunks_that_load(web, crawl, command, tmp_path, monkeypatch):
    urls = [f"http://a.test/{number}" for number in range(6)]
    web.update({url: article(url) for url in urls} | {"http://mirror.test/0": article(urls[0])})
    first = crawl(seeds=urls[:4])
    second = crawl(seeds=[*urls[2:], "http://mirror.test/0"], JOBDIR=tmp_path / "second")
    items = {item["id"]: item for item in first.items + second.items}
    assert len(items) == 7
    assert all(item["content_hash"] == hashlib.sha256(item["text"].encode()).hexdigest() for item in items.values())

    said = command("export", first.folder, "--chunk-words", 100, second.folder, "-O", "corpus/").wait().said
    assert "Pages left out: 2 same URL, 1 duplicate." in said
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets

    rows = list(datasets.load_dataset(str(tmp_path / "corpus"), cache_dir=str(tmp_path / "cache"))["train"])
    ids = [row["id"] for row in rows]
    assert len(set(ids)) == len(ids)
    assert list(pd.read_parquet(tmp_path / "corpus/data")["id"]) == ids
    assert duckdb.sql(f"SELECT count(*) FROM '{tmp_path}/corpus/data/*.parquet'").fetchall() == [(len(ids),)]
    words = defaultdict(list)
    for row in rows:
        words[row["page_id"]] += row["text"].split()
        assert len(row["text"].split()) <= 100
        assert row["relevant"] == (row["headings"] != ["Tax"])
    assert len(words) == 6
    assert words == {name: items[name]["text"].split() for name in words}
    card = (tmp_path / "corpus/README.md").read_text()
    assert all(part in card for part in ("# Web pages on birds", "| Pages | 6 |", "| en | 6 |", "| scorer | 6 |"))

    focused.export(first.folder, tmp_path / "corpus", text="markdown")
    assert all("## Nests" in text for text in pd.read_parquet(tmp_path / "corpus/data")["text"])


@pytest.mark.parametrize("options", [{"chunk_words": 60}, {"text": "markdown"}])
def test_many_pages_give_the_same_rows_in_worker_processes_as_in_one(options, command, tmp_path, monkeypatch):
    count = page_rows.LEAST_PAGES_FOR_POOL
    rows = ({"url": f"http://a.test/{n}", "text": prose(("birds", "tax")[n % 2], n)} for n in range(count))
    source = write_rows(tmp_path / "in.jsonl", *rows)
    flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    command("export", source, "--topic", "birds", *flags, "-O", "forked.jsonl").wait()
    focused.export(source, tmp_path / "spawned.jsonl", topic="birds", **options)  # the web's threads rule out a fork
    monkeypatch.setattr(page_rows, "LEAST_PAGES_FOR_POOL", count + 1)
    assert focused.export(source, tmp_path / "one.jsonl", topic="birds", **options).pages == count
    assert read_lines(tmp_path / "forked.jsonl") == read_lines(tmp_path / "one.jsonl")
    assert read_lines(tmp_path / "spawned.jsonl") == read_lines(tmp_path / "one.jsonl")


def test_a_mark_on_a_page_that_the_crawl_lacks_does_not_stop_its_chunks(web, crawl, command, tmp_path):
    folder = crawl(seeds=web.add_site("a.test", 1)).folder
    (tmp_path / "marks.csv").write_text("url,relevant\nhttp://a.test/elsewhere,no\n")
    command("mark", folder, "marks.csv").wait()
    assert focused.export(folder, tmp_path / "out.jsonl", chunk_words=100).pages == 1


def test_after_a_refresh_the_changes_are_exactly_those_of_the_site(web, crawl, command, tmp_path):
    home, same, changed, removed, added = (f"http://a.test/{name}" for name in ("", "same", "chick", "egg", "new"))

    def serve(*urls):
        web[home] = page("birds", "home", "<nav>", *(link(url, "birds") for url in urls), "</nav>")
        web.update({url: page("birds", url) for url in urls})

    serve(same, changed, removed)
    run = crawl(seeds=home, prune="false")
    ids, names = {item["url"]: item["id"] for item in run.items}, {*(run.folder / "markdown").iterdir()}
    for name in ("all.jsonl.gz", "all.csv", "all/"):
        focused.export([run.folder], f"{tmp_path}/{name}")
    serve(same, changed, added)
    web.update({changed: page("birds", "rewritten"), removed: Answer(status=410)})
    assert "Kept 4 of 5 pages" in crawl(refresh="true").said

    table = pd.read_csv(tmp_path / "all.csv", dtype=str).rename(columns=str.upper).to_csv(sep=";", index=False)
    (tmp_path / "saved.csv").write_text(f"My birds;;\n{table};;\n")
    for earlier in ("all.jsonl.gz", "all.csv", "saved.csv", "all"):
        focused.export(run.folder, tmp_path / "changes.jsonl", changes_since=tmp_path / earlier)
        rows = {row["url"]: row for row in read_lines(tmp_path / "changes.jsonl")}
        assert {url: row["change"] for url, row in rows.items()} == {
            added: "added",
            changed: "changed",
            removed: "removed",
        }
        assert [rows[url]["id"] for url in (changed, removed)] == [ids[changed], ids[removed]]
    (file,) = [path for path in (run.folder / "markdown").iterdir() if ids[changed] in path.read_text()]
    assert file in names
    assert "\nrelevance: " in file.read_text()
    assert prose("birds", "rewritten") in file.read_text()
    words = ("export", run.folder, "--chunk-words", 50, "--changes-since", "all.csv", "-O", "x.jsonl")
    assert "another --chunk-words" in command(*words).error


def test_a_new_first_paragraph_changes_only_the_first_chunks(web, crawl, tmp_path):
    paragraphs = [f"<p>{prose('birds', number, 45)}</p>" for number in range(40)]
    web["http://a.test/"] = page("birds", "top", *paragraphs)
    folder = crawl(seeds="http://a.test/").folder
    assert focused.export(folder, tmp_path / "all.jsonl", chunk_words=150).rows > 13
    web["http://a.test/"] = web["http://a.test/"].replace("<p>", f"<p>{prose('birds', 'new', 45)}</p><p>", 1)
    crawl(refresh="true")
    delta = focused.export(folder, tmp_path / "new.jsonl", chunk_words=150, changes_since=tmp_path / "all.jsonl")
    assert 1 <= delta.changes["added"] <= 2
    assert delta.changes["removed"] <= 1
    assert not delta.changes["changed"]


def test_chunks_are_cited_by_their_anchors_and_equal_ones_have_ids_of_their_own(web, crawl, tmp_path):
    section = f"<h2 id='{{}}'>Nests</h2><p>{prose('birds', 'nests', 60)}</p>"
    web["http://a.test/"] = page("birds", "top", section.format("one"), section.format("twö b"))
    focused.export(crawl(seeds="http://a.test/").folder, tmp_path / "out.jsonl", chunk_words=90)
    top, *_, first, second = read_lines(tmp_path / "out.jsonl")
    assert [row["section_url"].removeprefix("http://a.test/") for row in (top, first, second)] == [
        "",
        "#one",
        "#tw%C3%B6%20b",
    ]
    assert (first["text"], f"{first['id']}-2") == (second["text"], second["id"])


def test_a_page_served_as_markdown_is_split_as_markdown_in_either_form(web, crawl, tmp_path):
    source = f"# Owls\n\n{prose('birds', 1)}\n\n## Code\n\n~~~\n" + "hoot at dusk\n" * 60 + "~~~\n"
    web["http://a.test/owls.md"] = Answer(body=source, headers={"Content-Type": "text/markdown"})
    folder = crawl(seeds="http://a.test/owls.md").folder
    for text, fence in (("plain", "~~~"), ("markdown", "```")):
        focused.export(folder, tmp_path / "out.jsonl", text=text, chunk_words=100)
        parts = [row["text"] for row in read_lines(tmp_path / "out.jsonl") if row["headings"] == ["Owls", "Code"]]
        assert [part.count(fence) for part in parts] == [2, 2]


def test_each_row_names_its_topic_and_keeps_it_when_exported_again(web, crawl, tmp_path):
    web.update({f"http://a.test/{topic}": page(topic, topic) for topic in ("birds", "tax")})
    folders = [
        crawl(topic=name, seeds=f"http://a.test/{name}", JOBDIR=tmp_path / name).folder for name in ("birds", "tax")
    ]
    focused.export(folders, tmp_path / "pages.jsonl")
    focused.export(folders, tmp_path / "chunks.jsonl", chunk_words=50)
    focused.export(tmp_path / "pages.jsonl", tmp_path / "again.jsonl")
    for name in ("pages", "chunks", "again"):
        topics = {(row["url"], row["topic"]) for row in read_lines(tmp_path / f"{name}.jsonl")}
        assert topics == {("http://a.test/birds", "birds"), ("http://a.test/tax", "tax")}


def test_a_filtered_rows_own_topic_moves_aside_for_ours(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", {"text": "Owls hoot.", "topic": 7})
    focused.export(source, tmp_path / "out.jsonl", topic="birds")
    (row,) = read_lines(tmp_path / "out.jsonl")
    assert (row["topic"], row["source_topic"]) == ("birds", 7)


def test_a_running_crawl_gives_the_rows_that_its_pipelines_have_left(web, start, tmp_path):
    urls = web.add_site("a.test", 400)
    pipelines = json.dumps({"tests.corpus.test_export.Shouting": 1})
    run = start(seeds=urls[0], max_pages=400, ITEM_PIPELINES=pipelines, DOWNLOAD_DELAY=0.02)
    wait_until(lambda: len(web.fetched) > 40 and focused.export(run.folder, tmp_path / "out.jsonl").pages)
    assert run.is_running
    for row in read_lines(tmp_path / "out.jsonl"):
        assert row["text"].isupper()
        assert row["content_hash"] == hashlib.sha256(row["text"].encode()).hexdigest()


class Shouting:
    def process_item(self, item):
        return item | {"text": item["text"].upper()}


def test_each_cut_is_counted_and_a_filtered_rows_own_id_is_kept(tmp_path):
    facts = [{"relevance": 0.6}, {"text": "Owls hoot."}, {"published": None}, {"published": "2019-12-31"}]
    facts += [{"published": "2021-01-01"}, {"published": "2020-12-31", "id": 7}, {}]
    rows = [{"url": f"http://a.test/{n}", "text": prose("birds", n), "published": "2020-01-01"} for n in range(7)]
    source = write_rows(tmp_path / "in.jsonl", *map(dict.__or__, rows, facts))
    exported = focused.export(source, tmp_path / "out.jsonl", min_relevance=0.7, min_words=9, since=2020, until=2020)
    assert exported.removed == dict.fromkeys(["low relevance", "too short", "undated", "too old", "too new"], 1)
    assert [row.get("source_id") for row in read_lines(tmp_path / "out.jsonl")] == [7, None]


def test_shards_share_a_schema_and_the_card_shows_web_text_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "SHARD_BYTES", 1)
    monkeypatch.setattr("focused.base.files.BATCH_ROWS", 10)
    rows = [{"url": f"http://a.test/{n}", "text": prose("birds", n, 30), "author": None} for n in range(25)]
    rows[-1] |= {"author": "Ann", "license": "<script>|\n# x"}
    exported = focused.export(write_rows(tmp_path / "in.jsonl", *rows), tmp_path / "out")
    assert len(list((tmp_path / "out/data").iterdir())) > 1
    frame = pd.read_parquet(tmp_path / "out/data")
    assert (len(frame), exported.pages, frame["author"].iloc[-1]) == (25, 25, "Ann")
    assert r"| \<script\>\| \# x | 1 |" in (tmp_path / "out/README.md").read_text()


def test_bad_input_is_refused_and_no_file_is_touched(web, crawl, tmp_path):
    folder = crawl(seeds=web.add_site("a.test", 1)).folder
    good = write_rows(tmp_path / "good.jsonl", {"text": "Owls hoot."})
    (tmp_path / "cut.jsonl").write_text(good.read_text() + '{"text": "Ow')
    (tmp_path / "raw.jsonl").write_text('{"text": "Owls hoot."}')
    (tmp_path / "mine").mkdir()
    for name in ("mine/notes.txt", "out.jsonl"):
        (tmp_path / name).write_text("mine")

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and "sqlite" not in path.name}

    before = files()
    for source, target, cause in (
        ("missing", "out.jsonl", "There is no file"),
        ("cut.jsonl", "out.jsonl", "line 2: not JSON"),
        ("raw.jsonl", "out.jsonl", "no relevance"),
        (good, good, "is an input"),
        (folder, folder / "pages.jsonl", "part of a crawl"),
        (folder, folder, "is an input"),
        (folder, "mine", "other things than an export"),
        (folder, "out.xlsx", "end the name in"),
    ):
        with pytest.raises(focused.FocusedError, match=cause):
            focused.export(tmp_path / source, tmp_path / target)
    assert files() == before


def test_a_marked_crawl_can_be_filtered_and_its_own_rows_outrank_the_filtered_ones(web, crawl, command, tmp_path):
    web.update({f"http://a.test/{n}": article(n) for n in range(2)})
    run = crawl(seeds=list(web))
    (tmp_path / "marks.csv").write_text(f"url,relevant\n{run.urls[0]},yes")
    command("mark", run.folder, "marks.csv").wait()
    assert "damaged" not in command("filter", "--topic", "birds", run.folder, "-O", "shards/").wait().said
    exported = focused.export([tmp_path / "shards", run.folder], tmp_path / "out.jsonl", text="markdown")
    assert exported.removed == {"same URL": 2}
    assert all("## Nests" in row["text"] for row in read_lines(tmp_path / "out.jsonl"))


def test_a_file_that_is_written_again_keeps_its_mode(tmp_path):
    source, target = write_rows(tmp_path / "in.jsonl", {"text": "Owls hoot."}), tmp_path / "out.jsonl"
    target.touch(0o600)
    focused.export(source, target)
    assert (len(read_lines(target)), target.stat().st_mode & 0o777) == (1, 0o600)


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize(("target", "rows"), [("out.jsonl", 5), ("out/", 5), ("out.jsonl", 200)])
def test_a_full_disk_is_one_line_and_the_earlier_export_stays(command, tmp_path, target, rows):
    """With more rows, it is the temporary database that cannot be written."""
    focused.export(write_rows(tmp_path / "in.jsonl", {"text": "Owls hoot."}), f"{tmp_path}/{target}")
    write_rows(tmp_path / "in.jsonl", *({"text": os.urandom(20_000).hex()} for _ in range(rows)))
    error = command("export", "in.jsonl", "-O", target, prepare=fill_disk).error
    assert all(part in error for part in ("Cannot write", "out", "free some space"))
    assert focused.export(tmp_path / target, tmp_path / "read.jsonl").rows == 1
    assert not list(tmp_path.glob(".out*"))


def test_a_row_larger_than_filter_reads_is_exported(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", {"text": "Owls hoot.", "html": "x" * 70 * 2**20})
    focused.export(source, tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").stat().st_size > 70 * 2**20


class Separating:
    def process_item(self, item):
        return item | {"text": item["text"] + "\u2028one\u2029two\x85three"}


def test_no_writer_of_json_lines_leaves_a_line_break_in_a_row(web, crawl, command, tmp_path):
    pipelines = json.dumps({f"{__name__}.Separating": 1})
    run = crawl("-O", "feed.jsonl", seeds=web.add_site("a.test", 1), ITEM_PIPELINES=pipelines)
    focused.export(run.folder, tmp_path / "export.jsonl")
    command("filter", "--topic", "birds", "--keep", "all", "export.jsonl", "-O", "filter.jsonl").wait()
    for name in ("job/pages.jsonl", "feed.jsonl", "export.jsonl", "filter.jsonl"):
        (line,) = (tmp_path / name).read_text().splitlines()
        assert "\u2028one\u2029two" in json.loads(line)["text"]
