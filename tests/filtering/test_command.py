import gzip
import io
import json
import os
import re
import signal
import subprocess
import sys
from datetime import date, datetime
from functools import partial

import pyarrow as pa
import pytest
from pyarrow import parquet
from warcio import StatusAndHeaders, WARCWriter

import focused
from focused.base.files import zstd
from focused.base.limits import MAX_BODY_BYTES
from focused.extraction.document import RawResponse
from focused.filtering import documents
from focused.filtering.judge import PageScorer, options_for
from focused.filtering.pipeline import RecordFilter
from focused.filtering.readers import CrawledPage, InputRecord
from focused.output.summary import KEPT, OFF_TOPIC, OTHER_LANGUAGE
from focused.store.items import FIELDS
from tests.running import environment, read_csv, read_lines, wait_until
from tests.web import page, prose


def write_warc(path):
    with path.open("wb") as file:
        writer = WARCWriter(file)

        def add(name, body, status="200 OK", kind="response", **headers):
            lines = [("Content-Type", "text/html"), *((key.replace("_", "-"), value) for key, value in headers.items())]
            http = StatusAndHeaders(status, lines, "HTTP/1.1") if kind == "response" else None
            writer.write_record(
                writer.create_warc_record(f"http://a.test/{name}", kind, io.BytesIO(body), http_headers=http)
            )

        add("html", gzip.compress(page("birds", 0, "<nav>Shop</nav>").encode()), Content_Encoding="gzip")
        add("tax", page("tax", 0).encode())
        add("gone", page("birds", 1).encode(), "404 Not Found")
        add("noai", page("birds", 2).encode(), X_Robots_Tag="noai")
        add("wet", ("Home\nPayroll\nInvoices\n" * 300 + prose("birds", 3)).encode(), kind="conversion")


def test_a_page_that_is_far_off_topic_is_not_extracted_and_other_languages_are_still_counted(monkeypatch):
    german = "Die Einkommensteuer ist im Mai fällig. Wer zu spät zahlt, muss dem Finanzamt Zinsen überweisen. " * 9
    menu = f"<div>{prose('tax', 'menu', 150)}</div>"
    bodies = [page("tax", 0), page("birds", 1, menu), f"<title>Steuer</title><p>{german}"]
    responses = [RawResponse(url=f"http://a.test/{n}", body=body.encode()) for n, body in enumerate(bodies)]
    records = [InputRecord(each.url, CrawledPage(each.url, "", each), 0) for each in responses]
    extracted, extract = [], documents.extract
    monkeypatch.setattr(documents, "extract", lambda raw, **more: extracted.append(raw.url) or extract(raw, **more))
    options = options_for({"topic": "birds"})
    verdicts = RecordFilter(PageScorer(options, "static"), options, None)(records)
    assert [verdict.reason for verdict in verdicts] == [OFF_TOPIC, KEPT, OTHER_LANGUAGE]
    assert extracted == ["http://a.test/1", "http://a.test/2"]


def birds(count, **fields):
    return "".join(json.dumps({"id": n, "text": prose("birds", n), **fields}) + "\n" for n in range(count)).encode()


def test_a_folder_of_all_formats_keeps_its_own_fields_and_counts_damage(command, tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    write_warc(tmp_path / "in/a.warc.gz")
    rows = [{"url": "own", "content": page("birds", 4), "relevance": 3, "language": "eng", "n": {"a": 1}}]
    rows += [{"url": "off", "text": prose("tax", 1)}, {"url": "textless"}, {"text": prose("birds", 5), "n": "x"}]
    (tmp_path / "in/deep/b.jsonl").write_text("\n".join(map(json.dumps, rows)) + "\n{broken")
    seen = pa.array([datetime(2020, 1, 2)], pa.timestamp("ms"))
    parquet.write_table(pa.table({"text": [prose("birds", 6)], "seen": seen}), tmp_path / "in/deep/c.parquet")
    (tmp_path / "in/README.md").write_text("Notes")

    said = command("filter", "-a", "topic=birds", "in", "-O", "out.parquet").wait().said
    table = parquet.read_table(tmp_path / "out.parquet")
    html, noai, wet, own, _, last = table.to_pylist()
    assert [row["url"] for row in (html, noai, wet)] == [f"http://a.test/{name}" for name in ("html", "noai", "wet")]
    assert (html["text"], noai["opt_outs"]) == (prose("birds", 0), ["noai"])
    assert (own["content"], own["language"], own["source_relevance"]) == (rows[0]["content"], "eng", 3)
    assert (own["text"], own["n"], own["relevance"] > 0.5) == (prose("birds", 4), '{"a": 1}', True)
    assert (last["seen"], table.schema.field("seen").type) == (datetime(2020, 1, 2), seen.type)
    for part in ("Skipped 2 damaged", "b.jsonl, line 5", "Kept 6 of 8 pages", "1 of the kept pages opt out"):
        assert part in said

    arguments = ["topic=birds", "keep=all", "opted_out=drop", "counterexamples=http://a.test/html"]
    command("filter", "in/a.warc.gz", *(f"-a{pair}" for pair in arguments), "in/deep", "-O", "out.csv").wait()
    verdicts = {row["url"]: row["relevant"] for row in read_csv(tmp_path / "out.csv")}
    assert (verdicts["http://a.test/html"], verdicts["off"], "http://a.test/noai" in verdicts) == (
        "False",
        "False",
        False,
    )


def test_many_records_keep_their_order_and_a_file_of_examples_counts(command, tmp_path):
    subjects = ["java coffee", "java island"] * 150
    lines = (json.dumps({"id": n, "words": prose(subject, n)}) + "\n" for n, subject in enumerate(subjects))
    (tmp_path / "in.jsonl").write_text("".join(lines))
    (tmp_path / "example.txt").write_text(prose("java coffee", "example"))
    words = ("filter", "-a", "topic=java", "in.jsonl", "-O", "out.jsonl")
    assert "it has id, words. Name the text's field with --field" in command(*words).wait(1).said
    assert not (tmp_path / "out.jsonl").exists()
    command(*words, "--field", "words", "-a", "examples=example.txt").wait()
    assert [row["id"] for row in read_lines(tmp_path / "out.jsonl")] == list(range(0, 300, 2))


def test_an_output_in_an_input_folder_replaces_only_an_earlier_output(command, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "in/linked").symlink_to(tmp_path / "elsewhere")
    item = dict.fromkeys(FIELDS, "") | {"text": "Owls", "relevant": True, "relevance": 0.9}
    inputs = {"in/a.jsonl": birds(2, relevant=True, relevance=0.9), "elsewhere/b.jsonl": json.dumps(item).encode()}
    for name, data in inputs.items():
        (tmp_path / name).write_bytes(data)
    words = ("filter", "-a", "topic=birds", "-a", "keep=all")
    for name, data in inputs.items():
        assert "also an input" in command(*words, "in", "-O", name).error
        assert (tmp_path / name).read_bytes() == data
    assert "also an input" in command(*words, "elsewhere", "-a", "examples=in/a.jsonl", "-O", "in/a.jsonl").error
    for _ in range(2):
        command(*words, "in", "-O", "in/out.jsonl").wait()
        assert len(read_lines(tmp_path / "in/out.jsonl")) == 3


def test_files_that_are_cut_short_are_named_and_fail_the_run_but_keep_its_results(command, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl.gz").write_bytes(gzip.compress(birds(40))[:-900])
    table = pa.table({"text": [prose("birds", 0)], "score": [float("nan")], "more": [[float("inf"), 0.5]]})
    parquet.write_table(table, tmp_path / "in/b.parquet")
    (tmp_path / "in/c.parquet").write_bytes((tmp_path / "in/b.parquet").read_bytes()[:-20])
    (tmp_path / "in/z.jsonl.gz").write_text("<html>503 Slow Down</html>")
    words = ("filter", "-a", "topic=birds", "in", "-O", "out.jsonl")
    assert "in/z.jsonl.gz is not a WARC" in command(*words).error
    (tmp_path / "in/z.jsonl.gz").unlink()
    assert "in/a.jsonl.gz is cut short. in/c.parquet is cut short." in command(*words).wait(1).said
    *first, last = read_lines(tmp_path / "out.jsonl")
    assert (10 < len(first) < 40, last["score"], last["more"]) == (True, None, [None, 0.5])


def test_parquet_shards_of_different_types_keep_their_values(command, tmp_path):
    shards = {"a": (0.75, datetime(2020, 1, 2, 12, 30)), "b": (3, date(2020, 1, 3))}
    for name, (score, seen) in shards.items():
        columns = {"text": [prose("birds", name)], "score": [score], "seen": [seen], "relevance": [1]}
        parquet.write_table(pa.table(columns), tmp_path / f"{name}.parquet")
    command("filter", "-a", "topic=birds", "a.parquet", "b.parquet", "-O", "o.parquet").wait()
    columns = parquet.read_table(tmp_path / "o.parquet").to_pydict()
    assert (columns["score"], columns["seen"]) == ([0.75, 3], [shards["a"][1], datetime(2020, 1, 3)])
    assert min(columns["relevance"]) > 0.5


def test_a_pipe_is_read_whole_or_refused(command, tmp_path):
    for name in ("pages", "examples", "error"):
        os.mkfifo(tmp_path / name)
    words = ("filter", "-a", "topic=birds", "pages", "-O", "out.jsonl")
    assert "pages is a pipe" in command(*words, "-a", "examples=http://a.test/").error
    run = command(*words, "error", "-a", "counterexamples=examples")
    (tmp_path / "examples").write_text(prose("birds", 0))
    (tmp_path / "pages").write_bytes(birds(100))
    (tmp_path / "error").write_text("<html>Not found</html>")
    assert "error is not a WARC" in run.wait(1).said
    assert "of 100 pages" in run.said
    assert 0 not in [row["id"] for row in read_lines(tmp_path / "out.jsonl")]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_second_run_with_the_same_output_is_refused_and_a_signal_leaves_nothing(command, tmp_path, number):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "in.jsonl").write_bytes(birds(1))
    words = ("filter", "-a", "topic=birds", "-O", "out/o.jsonl")
    first = command(*words, "pipe", prepare=partial(signal.signal, number, signal.SIG_DFL))
    wait_until((tmp_path / "out/.o.jsonl.partial").exists)
    assert "Another run is writing out/o.jsonl" in command(*words, "in.jsonl").error
    first.signal(number).wait(128 + number)
    assert list((tmp_path / "out").iterdir()) == []


def test_a_row_says_why_its_page_is_cut(command, tmp_path):
    html = page("birds", 0).encode()
    bodies = {
        "whole": (zstd.compress(html), {"Content-Encoding": "zstd"}),
        "decoded": (html, {"Content-Encoding": "br", "Transfer-Encoding": "chunked"}),
        "chunked": (b"%x\r\n%s\r\n0\r\n\r\n" % (len(html), html), {"Transfer-Encoding": "chunked"}),
        "marked": (html, {}),
        "half": (gzip.compress(html)[:-30], {"Content-Encoding": "gzip"}),
        "short": (html, {"Content-Length": str(len(html) + 500)}),
        "large": (gzip.compress(html + b"<!--" + b" " * MAX_BODY_BYTES), {"Content-Encoding": "gzip"}),
        "pdf": (b"%PDF-1.4 and no more", {}),
    }
    with (tmp_path / "a.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        for name, (body, headers) in bodies.items():
            http = StatusAndHeaders("200 OK", [("Content-Type", "text/html"), *headers.items()], "HTTP/1.1")
            own = {"WARC-Truncated": "length", "Focused-Opt-Outs": "tdmrep, noai"} if name == "marked" else {}
            writer.write_record(
                writer.create_warc_record(
                    f"http://a.test/{name}", "response", io.BytesIO(body), warc_headers_dict=own, http_headers=http
                )
            )
    rows = [{"text": "Owls are birds. " * 3_000, "cut": ["tags"]}, {"text": "Owls", "cut": "ideal"}]
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run = command("filter", "-a", "topic=birds", "-a", "keep=all", "a.warc.gz", "b.jsonl", "-O", "o.csv").wait()
    assert "record 8: unreadable PDF" in run.said
    found = read_csv(tmp_path / "o.csv")
    assert sorted(json.loads(found[3]["opt_outs"])) == ["noai", "tdmrep"]
    expected = [[]] * 3 + [["incomplete body"]] * 3 + [["body size"], ["tags", "csv"], []]
    assert [json.loads(row["cut"]) for row in found] == expected
    assert ({row["text"] for row in found[:4]}, found[-1]["source_cut"]) == ({prose("birds", 0)}, "ideal")


def test_a_link_model_is_refused_in_filter_and_in_a_judge(command, tmp_path):
    (tmp_path / "in.jsonl").write_bytes(birds(1))
    error = command("filter", "-a", "topic=birds", "-a", "model=svm", "in.jsonl", "-O", "o.jsonl").error
    assert "-a model is for a crawl" in error
    with pytest.raises(focused.FocusedError, match=r"^model is for a crawl"):
        focused.Judge("birds", model="svm")


def test_shards_that_an_earlier_release_made_with_a_model_are_carried_on(command, tmp_path):
    (tmp_path / "one.jsonl").write_bytes(birds(1))
    (tmp_path / "two.jsonl").write_bytes(birds(2))
    command("filter", "--topic", "birds", "one.jsonl", "-O", "out/").wait()
    manifest = json.loads((tmp_path / "out/.filter.json").read_text())
    manifest["arguments"]["model"] = "svm"
    (tmp_path / "out/.filter.json").write_text(json.dumps(manifest))
    command("filter", "--topic", "birds", "one.jsonl", "two.jsonl", "-O", "out/").wait()
    assert len(list(tmp_path.glob("out/*.jsonl.gz"))) == 2


def test_an_encoder_that_cannot_be_had_fails_filter_and_a_judge(command, web, tmp_path):
    (tmp_path / "in.jsonl").write_bytes(birds(1))
    error = command("filter", "-a", "topic=Vögel", "-a", "language=de", "in.jsonl", "-O", "out/o.jsonl").error
    assert ("focused download de" in error, "FOCUSED_EMBEDDINGS" in error) == (True, True)
    assert list((tmp_path / "out").iterdir()) == []
    code = "import focused\nfor e in ('keywords', None): print(focused.Judge('Eulen', language='de', embeddings=e))"
    done = subprocess.run([sys.executable, "-c", code], env=environment(web.url), capture_output=True, text=True)
    assert done.stdout == "Judge('Eulen')\n"
    assert re.search("FocusedError: .*focused download de.*the keyword embeddings", done.stderr)


def test_mistakes_are_one_line(command, start, tmp_path):
    write_warc(tmp_path / "a.warc.gz")
    assert "focused filter --topic TOPIC a.warc.gz" in start(seeds="a.warc.gz").error
    for words, message in [
        (("a.warc.gz", "-O", "x.xlsx"), "end the name in .jsonl"),
        (("b.warc", "-O", "x.jsonl"), "no file b.warc"),
        (("a.warc.gz", "-O", "x.jsonl", "-a", "max_pages=3"), "is for a crawl"),
        (("x.jsonl", "-O", "x.jsonl"), "also an input"),
    ]:
        assert message in command("filter", "-a", "topic=birds", *words).error
