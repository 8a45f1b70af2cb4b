"""Inputs at URLs, and output folders that resume."""

import gzip
import io
import json
import random
import re
import subprocess
import sys

import fsspec
import pyarrow as pa
import pytest
from pyarrow import parquet

import focused
from focused.filtering import remote
from tests.download.test_sitemaps_pdfs_and_rendering import pdf
from tests.programs import needs_s3, s3_server
from tests.running import environment, read_lines, wait_until
from tests.web import Answer, in_turn, page, prose

HOST = "http://data.test"
FILTER = ("filter", "--topic", "birds", "-s", "FOCUSED_EMBEDDINGS=static")


def impatient():
    remote.FIRST_PAUSE = remote.LONGEST_PAUSE = 0.01


def wet(shard):
    records = []
    for number in range(30):
        text = prose("birds" if number % 10 == 0 else "tax", (shard, number)).encode()
        head = f"WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: http://a.test/{shard}/{number}\r\n"
        head += f"WARC-Refers-To: <urn:{number}>\r\nContent-Length: {len(text)}\r\n\r\n"
        records.append(gzip.compress(head.encode() + text + b"\r\n\r\n"))
    return b"".join(records)


def served(body, *, is_cut=False, has_ranges=True):
    def answer(visit):
        asked = re.match(r"bytes=(\d+)-(\d*)", visit.headers.get("range", "")) if has_ranges else None
        start, end = (int(asked[1]), int(asked[2] or len(body)) + 1) if asked else (0, len(body))
        rest = body[start:end]
        head = f"HTTP/1.1 {206 if asked else 200} OK\r\nConnection: close\r\nContent-Length: {len(rest)}\r\n"
        head += f"Content-Range: bytes {start}-{start + len(rest) - 1}/{len(body)}\r\n" if asked else ""
        return Answer(rest[: len(rest) // 2] if is_cut else rest, head=f"{head}\r\n".encode())

    return answer


def by_turns(*answers):
    turns = in_turn(*answers)
    return lambda visit: answer(visit) if callable(answer := turns(visit)) else answer


def rows_in(folder):
    return [json.loads(line) for path in sorted(folder.glob("*.gz")) for line in gzip.open(path)]


def test_twenty_shards_give_every_row_once_through_faults_and_five_kills(web, command, tmp_path):
    draw, folder = random.Random(0), tmp_path / "out"
    for shard in range(20):
        body, has_ranges = wet(shard), shard % 2 == 0
        faults = [Answer(status=503), Answer(status=403), Answer(head=b""), served(body, is_cut=True)]
        web[f"{HOST}/crawl-data/{shard}/same.warc.wet.gz"] = by_turns(
            *draw.choices(faults, k=5), served(body, has_ranges=has_ranges)
        )
    names = "".join(f"crawl-data/{shard}/same.warc.wet.gz\n" for shard in range(21))
    web[f"{HOST}/crawl-data/x/wet.paths.gz"] = in_turn(Answer(status=503), gzip.compress(names.encode()))
    words = (*FILTER, f"{HOST}/crawl-data/x/wet.paths.gz", "--max-files", 20, "-O", "out/")
    for finished in (1, 4, 7, 10, 13):
        run = command(*words, prepare=impatient)
        wait_until(lambda least=finished: len(list(folder.glob("*.gz"))) >= least)
        run.kill()
    assert "of 20 inputs are already finished" in command(*words, prepare=impatient).wait().said
    rows = rows_in(folder)
    wanted = [f"http://a.test/{shard}/{number}" for shard in range(20) for number in (0, 10, 20)]
    assert sorted(row["url"] for row in rows) == sorted(wanted)
    assert all(row["refers_to"] == f"<urn:{row['url'].rpartition('/')[2]}>" for row in rows)
    assert len(list(folder.iterdir())) == 22

    web.visits.clear()
    command(*words).wait()
    assert web.fetched == [f"{HOST}/crawl-data/x/wet.paths.gz"]
    assert "with topic 'birds', not 'tax'" in command("filter", "--topic", "tax", *words[3:]).error
    assert "with keep 'its default', not 'all'" in command(*words, "--keep", "all").error


def test_a_failed_input_has_no_shard_until_it_is_whole_and_the_output_seeds_a_crawl(web, command, crawl, tmp_path):
    web.update({f"{HOST}/0.wet.gz": wet(0), f"{HOST}/1.wet.gz*": wet(1)[:-900]})
    words = (*FILTER, f"{HOST}/0.wet.gz", "http://me:hunter2@data.test/1.wet.gz?key=hunter2", f"{HOST}/2.wet.gz")
    said = command(*words, "-O", "out/").wait(1).said
    assert f"{HOST}/1.wet.gz is cut short. {HOST}/2.wet.gz cannot be downloaded (HTTP 404)." in said
    assert ("Kept 3 of 30" in said, "hunter2" in said, len(rows_in(tmp_path / "out"))) == (True, False, 3)
    web.update({f"{HOST}/1.wet.gz*": wet(1), f"{HOST}/2.wet.gz": wet(2)})
    command(*words, "-O", "out").wait()
    urls = [row["url"] for row in rows_in(tmp_path / "out")]
    assert len(urls) == focused.export(tmp_path / "out", tmp_path / "corpus").pages == 9
    assert "# Web pages on birds" in (tmp_path / "corpus/README.md").read_text()
    web["http://a.test/*"] = lambda visit: page("birds", visit.url)
    assert sorted(crawl(seeds="out").urls) == sorted(urls)


def test_parquet_is_read_by_ranges_from_a_glob_on_the_hub(web, command, tmp_path):
    table = pa.table({"text": [prose(subject, n) for n in range(40) for subject in ("birds", "tax")]})
    parquet.write_table(table, file := io.BytesIO(), row_group_size=16)
    files = [{"type": "file", "path": name, "size": file.tell(), "oid": "1"} for name in ("a.parquet", "README.md")]
    web["http://hub.test/api/datasets/o/d*"] = json.dumps({"id": "o/d"})
    web["http://hub.test/api/datasets/o/d/tree*"] = json.dumps(files)
    web["http://hub.test/datasets/o/d/resolve/main/a.parquet"] = served(file.getvalue())
    web[f"{HOST}/a.parquet"] = by_turns(served(file.getvalue(), is_cut=True), served(file.getvalue()))
    words = (*FILTER, "hf://datasets/o/d/*", f"{HOST}/a.parquet", "-O", "out.jsonl")
    code = f"import sys; from focused.__main__ import main; sys.argv[1:] = {words!r}; main()"
    env = environment(web.url) | {"HF_ENDPOINT": "http://hub.test", "HF_HUB_DISABLE_XET": "1"}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "Kept 80 of 160" in done.stderr


def test_a_file_that_changes_or_never_comes_is_an_error(web, monkeypatch):
    monkeypatch.setattr(remote, "FIRST_PAUSE", 0.0)
    web[f"{HOST}/changed"] = by_turns(served(b"old" * 99, is_cut=True), served(b"newer" * 99))
    web[f"{HOST}/busy"], web[f"{HOST}/closed"] = Answer(status=503), Answer(status=403)
    for name, cause, requests in (("changed", "changed while", 2), ("busy", "503", remote.TRIES), ("closed", "403", 4)):
        with pytest.raises(remote.DownloadError, match=cause):
            remote.RemoteFile(f"{HOST}/{name}").read()
        assert web.fetched.count(f"{HOST}/{name}") == requests
    with pytest.raises(focused.FocusedError, match="index"):
        remote.urls_at("https://index.commoncrawl.org/CC-MAIN-2025-33-index?url=*.org")


def test_a_folder_of_documents_is_an_input_and_is_filtered_again_when_it_changes(command, tmp_path):
    (tmp_path / "docs/deep").mkdir(parents=True)
    markdown = f"# Owls\n\n[See](http://a.test/) {prose('birds', 0)}\n"
    files = {"a.md": markdown, "deep/b.HTML": page("birds", 1), "c.txt": prose("tax", 2), "d.pdf": "%PDF-1.4 broken"}
    for name, text in files.items():
        (tmp_path / "docs" / name).write_text(text)
    said = command(*FILTER, "docs", "-O", "docs/out/").wait().said
    assert "Skipped 1 damaged record. docs/d.pdf" in said
    texts = {row["path"]: row["text"] for row in rows_in(tmp_path / "docs/out")}
    assert texts == {"docs/a.md": markdown, "docs/deep/b.HTML": prose("birds", 1)}
    (tmp_path / "docs/d.pdf").write_bytes(pdf(prose("birds", 3), "http://a.test/").body)
    command(*FILTER, "docs", "-O", "docs/out/").wait()
    assert len(rows_in(tmp_path / "docs/out")) == 3

    command(*FILTER, "docs", "-O", "all.jsonl").wait()  # now it has a file of records too
    assert [row.get("source_relevant") for row in read_lines(tmp_path / "all.jsonl")] == [None] * 3 + [True] * 3


@needs_s3
def test_a_glob_and_a_listing_are_read_from_s3(command, tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3"), "crawls") as env:
        keys = {"key": env["AWS_ACCESS_KEY_ID"], "secret": env["AWS_SECRET_ACCESS_KEY"]}
        bucket = fsspec.filesystem("s3", endpoint_url=env["AWS_ENDPOINT_URL"], config_kwargs={"proxies": {}}, **keys)
        files = {"a/0.wet.gz": wet(0), "a/1.wet.gz": wet(1), "b/2.wet.gz": wet(2), "b/wet.paths.gz": b"b/2.wet.gz"}
        for name, content in files.items():
            bucket.pipe_file(f"crawls/{name}", gzip.compress(content) if "paths" in name else content)
        run = command(*FILTER, "s3://crawls/a/*.gz", "s3://crawls/b/wet.paths.gz", "-O", "out/", env=env)
        assert "Kept 9 of 90" in run.wait().said
        assert "There is no file at s3://crawls/c" in command(*FILTER, "s3://crawls/c", "-O", "x.jsonl", env=env).error
