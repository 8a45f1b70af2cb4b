"""Checkpoints, final verdicts and exports that grow. The crawls here count as long from a few dozen pages on."""

import json
import pickle
import shutil
import signal
import threading
import zlib
from contextlib import closing

import numpy as np
import pytest
from warcio.archiveiterator import ArchiveIterator

from focused import pipelines
from focused.base.checkpoints import Checkpoint
from focused.crawler import export_buffer, learner, verdicts
from focused.crawler.crawl import Crawl
from focused.crawler.options import Options
from focused.extraction.document import RawResponse
from focused.links.model_files import load_model
from focused.links.strategies import STRATEGIES
from focused.output import exports, row_files
from focused.runtime import periodic_tasks
from focused.store.sqlite.store import LocalStore
from tests.running import read_csv, read_lines, wait_until
from tests.web import link, page, redirect


def shorten():
    verdicts.OPEN_EXAMPLES, verdicts.FINALISED_AT_ONCE = 10, 5
    export_buffer.CLEAR_DELAY = export_buffer.CLOSE_CALL_DELAY = export_buffer.Delay(5, 30)
    learner.LEAST_SAVED, learner.SAVED_EVERY = 10, 20
    periodic_tasks.LOOK_SECONDS, periodic_tasks.WRITE_SECONDS = 0.1, 0.1
    pipelines.WRITE_SECONDS = 0.1
    exports.LISTED_IN_HASTE = 8


def shorten_and_count():
    """Note each training example that is learned, and each row that is written."""

    def noting(function, word):
        def noted(*given):
            with open("notes", "a") as file:
                print(word, file=file)
            return function(*given)

        return noted

    shorten()
    periodic_tasks.WRITE_SECONDS = pipelines.WRITE_SECONDS = 100
    learner.LearnerState.learn = noting(learner.LearnerState.learn, "lesson")
    row_files.csv_item = noting(row_files.csv_item, "row")
    pipelines.CsvPipeline.formats = (row_files.CSV._replace(row=row_files.csv_item),)


@pytest.fixture
def urls(web):
    urls = web.add_site("a.test", 70)
    for number in (1, 12):
        web[urls[number]] += link(f"/old/{number}", "more birds", "birds")
        web[f"http://a.test/old/{number}"] = redirect(urls[0])
    return urls


def assert_agree(run, expected):
    """Every export holds these pages, once each."""
    assert sorted(run.urls) == sorted(expected)
    assert read_lines(run.folder / "pages.jsonl") == run.items
    assert [row["url"] for row in read_csv(run.folder / "pages.csv")] == run.urls
    named = [
        json.loads(path.read_text().splitlines()[1][5:]) for path in sorted((run.folder / "markdown").glob("*.md"))
    ]
    assert named == run.urls
    assert f"Kept {len(expected)} of" in run.said


def archived(run):
    with (run.folder / "pages.warc.gz").open("rb") as file:
        return sorted(r.rec_headers["WARC-Target-URI"] for r in ArchiveIterator(file) if r.rec_type == "response")


def test_exports_grow_as_the_crawl_goes_and_are_whole_after_a_kill_and_ctrl_c(web, urls, start):
    def has_exports():
        """Each of these is written by a timer of its own."""
        if not all((run.folder / name).exists() for name in ("checkpoints/exports", "pages.warc.gz", "pages.jsonl")):
            return False
        return (run.folder / "pages.jsonl").read_text().startswith(f'{{"url":"{urls[0]}"')

    def answer_until_60(visit):
        """Leave pages for the second run, however long the exports take."""
        if len(web.fetched) > 60:
            killed.wait(100)
        return answer(visit)

    answer, killed = web.answer, threading.Event()
    web.answer = answer_until_60
    run = start(seeds=urls[0], DOWNLOAD_DELAY=0.05, prepare=shorten)
    wait_until(has_exports)
    run.kill()
    killed.set()
    assert read_lines(run.folder / "pages.jsonl")[0]["url"] == urls[0]
    for name in ("pages.json", "pages.csv", "pages.warc.gz"):
        with (run.folder / name).open("ab") as file:
            file.write(b'{"half a ro')
    before = len(web.fetched)
    run = start(DOWNLOAD_DELAY=0.1, prepare=shorten)
    wait_until(lambda: len(web.fetched) > before + 3)
    assert_agree(run.signal(signal.SIGINT).wait(), set(run.urls))
    assert f"<dt>Kept</dt><dd>{len(run.urls)}</dd>" in (run.folder / "report.html").read_text()
    run = start("-O", "feed.jsonl", prepare=shorten).wait()
    assert_agree(run, urls)
    assert archived(run) == sorted([*urls, "http://a.test/old/1", "http://a.test/old/12"])
    assert sorted(item["url"] for item in read_lines(run.folder.parent / "feed.jsonl")) == sorted(urls)


def test_a_resume_neither_learns_nor_writes_again_what_is_final_unless_it_must(urls, crawl, tmp_path):
    def resumed(**given):
        (tmp_path / "notes").write_text("")
        run, notes = crawl(prepare=shorten_and_count, **given), (tmp_path / "notes").read_text().split()
        return run, notes.count("lesson"), notes.count("row")

    first = crawl(seeds=urls[0], max_pages=60, prepare=shorten_and_count)
    final = first.items[:45]
    run, training_examples, rows = resumed(max_pages=70)
    assert (training_examples, rows < 30, run.items[:45]) == (10, True, final)
    assert_agree(run, urls)

    (run.folder / "pages.csv").write_text("url,relevant\n")
    (run.folder / "checkpoints/learned").write_bytes((run.folder / "checkpoints/learned").read_bytes()[:-9])
    run, training_examples, rows = resumed()
    assert (training_examples, rows, run.items[:45]) == (70, 70, final)
    assert_agree(run, urls)

    (tmp_path / "marks.csv").write_text(f"{urls[0]},false")
    run = resumed(feedback="marks.csv")[0]
    assert urls[0] not in run.urls
    assert_agree(run, kept := set(run.urls))
    assert_agree(resumed(max_relevant=5)[0], run.urls[:5])
    assert len(kept) > len(run.urls) == 5


def test_a_refresh_reaches_the_rows_that_were_final(web, urls, crawl):
    crawl(seeds=urls[0], prepare=shorten)
    del web[urls[2]]
    run = crawl(refresh="true", prepare=shorten)
    assert_agree(run, set(urls) - {urls[2]})
    assert urls[2] not in archived(run)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_what_is_taken_from_a_checkpoint_scores_as_it_did(strategy, tmp_path, monkeypatch):
    def opened(folder):
        return Crawl(Options(topic="birds", strategy=strategy), LocalStore(folder), load_model("nb"))

    def scores(crawl):
        link_features = np.concatenate([entry.link_features for entry in crawl.store.frontier.entries()])
        training_examples = [example for _, example in crawl.store.record.training_examples()]
        return [
            *crawl.scheduler.priorities(link_features),
            *(example.relevance for example in crawl.learner.verdicts.of(training_examples)),
        ]

    monkeypatch.setattr(learner, "LEAST_SAVED", 1)
    (tmp_path / "job").mkdir()
    crawl = opened(tmp_path / "job")
    with closing(crawl.store):
        crawl.learner.mark({"http://a.test/1": False})
        for number in range(8):
            if number == 6:
                shutil.copytree(tmp_path / "job", tmp_path / "older")
            url, body = (
                f"http://a.test/{number}",
                page(["birds", "tax"][number % 2], number, link(f"/a/{number}", "owls")),
            )
            document = crawl.reader.extract(RawResponse(url=url, body=body.encode())).document
            crawl.record(crawl.adopt(url), crawl.reader.parse(document))
        crawl.learner.strategy.refit()
        before = scores(crawl)
        crawl.learner.save()
    shutil.copytree(tmp_path / "job/checkpoints", tmp_path / "older/checkpoints")
    with closing((older := opened(tmp_path / "older")).store):
        assert older.learner.count == 6
    monkeypatch.delattr(learner.LearnerState, "learn")
    with closing((crawl := opened(tmp_path / "job")).store):
        assert scores(crawl) == before


def test_a_checkpoint_can_make_only_what_its_reader_lists(tmp_path):
    checkpoint = Checkpoint(tmp_path / "saved", ())
    checkpoint.save([1], "basis")
    assert (checkpoint.load("basis"), checkpoint.load("another")) == ([1], None)
    head, data = (tmp_path / "saved").read_bytes().partition(b"\n")[0], pickle.dumps(shutil.which)
    (tmp_path / "saved").write_bytes(b"%s %d\n%s" % (head.rpartition(b" ")[0], zlib.crc32(data), data))
    assert checkpoint.load("basis") is None
