"""What each release stored opens whole. pin.py made the files, from the site in site.py."""

import gzip
import json
import os
import pickle
import re
import shutil
import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path

import joblib
import numpy as np
import pytest
from warcio.archiveiterator import ArchiveIterator

import focused
from focused.base.files import pack
from focused.crawler.crawl import Crawl
from focused.crawler.options import Options
from focused.crawler.rereading import Rereading
from focused.filtering.documents import page_in, stored_in
from focused.filtering.inputs import InputFinder
from focused.filtering.readers import InputRecord
from focused.filtering.shards import Shards
from focused.filtering.sources import LocalFile
from focused.links import model_files, statistics
from focused.links.model_files import load_model, save_model
from focused.output.snapshot import StoredSnapshot
from focused.relevance.features import PAGE_FEATURES
from focused.store.formats import CURRENT
from focused.store.sqlite.store import LocalStore
from tests.programs import RedisServer, needs_redis
from tests.releases import site
from tests.running import ROOT, read_lines
from tests.web import prose

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/dump.rdb"))
FIRST = Path(__file__).with_name("b0e3414")
THIRD = Path(__file__).with_name("dea2c0b")
REDIS_FORMATS = {"b0e3414": b"1", "29672e9": b"2", "dea2c0b": b"3"}
MARKED = "http://b.test/birds/1"
LASTING = "url title text predicted attributes anchor_text parent_url depth is_seed fetched_at published".split()
GIVEN = site.ARGUMENTS | {"FOCUSED_SEARCH_URL": site.API}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path):
    with tarfile.open(request.param / "folders.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    return request.param


only_first = pytest.mark.parametrize("release", [FIRST], indirect=True, ids=[FIRST.name])
but_first = pytest.mark.parametrize(
    "release", [path for path in RELEASES if path != FIRST], indirect=True, ids=lambda path: path.name
)
with_exports = pytest.mark.parametrize("release", [THIRD], indirect=True, ids=[THIRD.name])


@pytest.fixture
def embeddings():
    return None


@pytest.fixture
def birds(web):
    return site.build(web)


def assert_holds(run, earlier, web):
    """The earlier items come first, with their facts and their bodies, and none was fetched again."""
    assert len(earlier) == site.PAGES - 2  # a duplicate and a noindex page
    for old, new in zip(earlier, run.items[: len(earlier)], strict=True):
        assert [new[name] for name in LASTING] == [old[name] for name in LASTING]
        assert (
            new["relevant"] == ("tax" not in new["url"] and new["url"] != MARKED) or abs(new["relevance"] - 0.5) < 0.2
        )
    with (run.folder / "pages.warc.gz").open("rb") as file:
        responses = (record for record in ArchiveIterator(file) if record.rec_type == "response")
        bodies = {r.rec_headers["WARC-Target-URI"]: r.content_stream().read() for r in responses}
    assert [bodies[item["url"]].decode() for item in earlier] == [web[item["url"]] for item in earlier]
    assert not {item["url"] for item in earlier} & set(web.fetched)
    assert {item["url"]: item["relevance"] for item in run.items}[MARKED] == 0


def test_a_folder_is_shown_without_being_changed(release, command, tmp_path):
    state = tmp_path / "folder/state.sqlite"
    before = state.read_bytes()
    assert "a duplicate of http://a.test/" in command("explain", "folder", "http://a.test/birds/twin").wait().printed
    waiting = "http://b.test/birds/14" if release == THIRD else "http://b.test/birds/9"
    assert "Waiting" in command("explain", "folder", waiting).wait().printed
    (tmp_path / "folder/report.html").unlink()
    command("report", "folder").wait()
    assert command("compare", "folder").wait().printed.splitlines()[1].split()[:3] == ["folder", "adaptive", "svm"]
    assert "http://b.test/birds/19" in (tmp_path / "folder/report.html").read_text()
    assert state.read_bytes() == before


def test_a_folder_is_read_again_once_and_its_crawl_goes_on(release, birds, web, crawl, tmp_path):
    folder = tmp_path / "folder"
    earlier = json.loads((folder / "pages.json").read_text())
    run = crawl(**GIVEN, max_pages=site.PAGES, JOBDIR=folder)
    assert "Reading its pages again" in run.said
    assert (len(run.items), web.visits) == (len(earlier), [])
    assert [item["url"] for item in run.items if item["judged_by"] == "user"] == [MARKED]
    run = crawl(**GIVEN, max_pages=200, JOBDIR=folder, FOCUSED_FORMATS="warc")
    assert "Reading its pages again" not in run.said
    assert_holds(run, earlier, web)
    assert set(birds) <= set(run.urls)


@only_first
def test_reading_again_renews_the_numbers_and_is_all_or_nothing(release, tmp_path, monkeypatch):
    def signals():
        with closing(LocalStore(tmp_path / "folder")) as store:
            return store.layout, np.array(
                [seen.values for _, x in store.record.training_examples() if (seen := x.page_features)]
            )

    def migrate():
        with closing(LocalStore(tmp_path / "folder")) as store:
            Crawl(Options(topic="birds"), store, load_model("nb"))

    layout, before = signals()
    with monkeypatch.context() as patch:
        patch.setattr(Rereading, "_read_again", lambda self, example, page: (example, page) if page.id < 9 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            migrate()
    assert signals()[0] == layout != CURRENT
    assert np.array_equal(signals()[1], before)
    migrate()
    layout, after = signals()
    meaning = PAGE_FEATURES.index("body_cosine")
    assert layout == CURRENT
    assert (np.count_nonzero(before[:, meaning]), np.count_nonzero(after[:, meaning])) == (0, site.PAGES)
    with closing(sqlite3.connect(tmp_path / "folder/state.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (4,)


@needs_redis
def test_a_crawl_in_redis_is_gathered_and_two_workers_carry_it_on(release, birds, web, start, command, tmp_path):
    def gather(name):
        return command(
            "gather", "-s", f"REDIS_URL={redis.url}", "-a", "topic=birds", name, folder=tmp_path / name
        ).wait()

    earlier = json.loads((tmp_path / "gathered/pages.json").read_text())
    shutil.copy(release / "dump.rdb", tmp_path)
    redis = RedisServer(tmp_path, durable=False)
    try:
        assert_holds(gather("before"), earlier, web)
        assert redis.client.hget("focused:birds:memory", "format") == REDIS_FORMATS[release.name]
        for worker in [start(**GIVEN, REDIS_URL=redis.url, JOBDIR=None) for _ in range(2)]:
            worker.wait()
        assert_holds(whole := gather("after"), earlier, web)
        listed = [json.loads(item)["url"] for item in redis.client.lrange("focused:items", 0, -1)]
        assert set(birds) <= set(whole.urls)
        assert sorted(listed) == sorted(whole.urls)
        assert not redis.client.keys("*draft*")
    finally:
        redis.stop()


def test_the_add_ons_waiting_links_come_back_with_their_callbacks(release, birds, command, tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/add-on.md").read_text(), re.DOTALL)[1]
    (tmp_path / "notes.py").write_text(example.replace('["http://example.test/"]', "[]"))
    command(
        "runspider", "notes.py", "-s", "JOBDIR=addon", "-s", "DOWNLOAD_DELAY=0", "-O", "out.jsonl", "-L", "ERROR"
    ).wait()
    found = {item["url"]: item["via"] for item in read_lines(tmp_path / "out.jsonl")}
    assert found["http://b.test/birds/20"] == "http://b.test/birds/4"
    assert site.SEED not in found


def test_a_model_file_steers_a_crawl(release, birds, crawl):
    run = crawl(seeds=birds[1], model=release / "model.joblib", max_pages=10)
    assert set() < set(run.urls) < set(birds)
    if release != THIRD:  # whose model files hold no page weights
        assert "Its link models are used, with the shipped page scorer" in run.said


@but_first
def test_a_saved_judge_keeps_its_topic_and_what_it_excludes(release):
    judge = pickle.loads((release / "judge.pickle").read_bytes())
    birds, tax = prose("birds", 1), prose("tax", 1)
    scores = judge.score([birds, tax, f"Penguin. {birds.replace('bird', 'penguin')}"])
    assert [score >= 0.5 for score in scores] == [True, False, False]


@needs_redis
@but_first
def test_bodies_outside_redis_are_gathered(release, birds, web, command, tmp_path):
    shutil.copy(release / "dump.rdb", tmp_path)
    redis = RedisServer(tmp_path, durable=False)
    try:
        settings = ("-s", f"REDIS_URL={site.second_database(redis.url)}", "-s", "FOCUSED_BODIES=bodies")
        run = command("gather", *settings, "-a", "topic=birds", "whole", folder=tmp_path / "whole").wait()
    finally:
        redis.stop()
    assert all(item["text"] for item in run.items)
    assert_holds(run, run.items, web)


def test_a_model_keeps_its_link_models_also_when_inputs_have_been_added(release, tmp_path, monkeypatch):
    stored, shipped = joblib.load(release / "model.joblib"), load_model("nb")
    names = ["new", *model_files.INPUTS["link"]]
    monkeypatch.setattr(statistics, "FEATURES", names)
    monkeypatch.setattr(model_files, "INPUTS", model_files.INPUTS | {"link": names})
    save_model(load_model(str(release / "model.joblib")), tmp_path / "again.joblib")
    model, draw = load_model(str(tmp_path / "again.joblib")), np.random.default_rng(0)
    links, pages = draw.random((5, len(names))), draw.random((5, len(PAGE_FEATURES)))
    old_links = links[:, [names.index(name) for name in stored["inputs"]["link"]]]

    linear = stored["classifiers"]["adaptive"]
    expected = linear["slope"] * old_links @ linear["arrays"]["weights"] + linear["intercept"]
    assert model.classifiers["adaptive"].log_odds(links) == pytest.approx(expected)
    assert links @ model.correction[:-1] == pytest.approx(old_links @ stored["correction"][:-1])
    expected = shipped.classifiers["ordinal"].log_odds(pages)
    if stored["format"] >= 3:  # it has its own
        own = stored["classifiers"]["ordinal"]
        old_pages = pages[:, [PAGE_FEATURES.index(name) for name in own["inputs"]]]
        expected = own["slope"] * old_pages @ own["arrays"]["weights"] + own["intercept"]
    assert model.classifiers["ordinal"].log_odds(pages) == pytest.approx(expected)


def test_a_stored_crawl_exports_whole_with_no_upgrade(release, tmp_path):
    folder = tmp_path / "folder"
    before = (folder / "state.sqlite").read_bytes()
    focused.export(folder, tmp_path / "out.jsonl")
    rows, items = read_lines(tmp_path / "out.jsonl"), json.loads((folder / "pages.json").read_bytes())
    assert [(row["url"], row["text"]) for row in rows] == [(item["url"], item["text"]) for item in items]
    assert focused.export(folder, tmp_path / "out", text="markdown").pages == len(items)
    assert (folder / "state.sqlite").read_bytes() == before


@with_exports
@pytest.mark.parametrize("is_upgraded", [False, True])
def test_what_pipelines_did_to_a_row_of_format_3_still_holds(release, tmp_path, is_upgraded):
    edits = [{"text": "Blanked.", "words": 1}, ["author"]]
    facts = {"edits_key": "edits-1", "edited": ["text", "author"], "reason": "It quotes the text."}
    with closing(sqlite3.connect(tmp_path / "folder/state.sqlite")) as db, db:
        db.execute("INSERT INTO bodies VALUES ('edits-1', ?)", (pack(json.dumps(edits).encode()),))
        db.execute("UPDATE pages SET facts = json_patch(facts, ?) WHERE id = 1", (json.dumps(facts),))
    if is_upgraded:
        LocalStore(tmp_path / "folder").close()
    with StoredSnapshot.of_folder(tmp_path / "folder") as snapshot:
        edited, *others = (snapshot.rows.row(page) for page in snapshot.downloads.pages() if page.has_row("all"))
    assert (edited["text"], edited["words"], edited["reason"], "author" in edited) == ("Blanked.", 1, None, False)
    assert others == json.loads((tmp_path / "folder/pages.json").read_bytes())[1:]


@with_exports
def test_no_page_has_changed_since_an_export_of_the_same_crawl(release, command, tmp_path):
    command("export", "folder", "--changes-since", "exports/pages.jsonl", "-O", "changes.jsonl").wait()
    assert read_lines(tmp_path / "changes.jsonl") == []


@with_exports
def test_the_changes_since_an_export_of_chunks_turn_it_into_todays(release, command, tmp_path):
    command("export", "folder", *site.CHUNKING, "-O", "today.jsonl").wait()
    command("export", "folder", *site.CHUNKING, "--changes-since", "exports/chunks.jsonl", "-O", "changes.jsonl").wait()
    index = {row["id"]: row for row in read_lines(tmp_path / "exports/chunks.jsonl")}
    for row in read_lines(tmp_path / "changes.jsonl"):
        if row.pop("change") == "removed":
            del index[row["id"]]
        else:
            index[row["id"]] = row
    assert len(index) > site.PAGES
    assert index == {row["id"]: row for row in read_lines(tmp_path / "today.jsonl")}


@with_exports
def test_an_export_is_filtered_into_the_folder_of_earlier_shards(release, command, tmp_path):
    (shard,) = (tmp_path / "shards").glob("*.jsonl.gz")
    before = shard.read_bytes()
    command("filter", "--topic", "birds", "exports/pages.jsonl", "-O", "shards/").wait()
    assert len(list((tmp_path / "shards").glob("*.jsonl.gz"))) == 2  # an input that has moved counts as a new one
    assert shard.read_bytes() == before


@with_exports
def test_an_earlier_shard_is_finished_until_its_input_changes(release, tmp_path):
    shards, (shard,) = Shards(tmp_path / "shards", {"topic": "birds"}), (tmp_path / "shards").glob("*.jsonl.gz")
    shards.load("")
    each = LocalFile(path := tmp_path / "exports/pages.jsonl")
    shard.rename(shards.path_of(each)).touch()
    assert shards.has(each)
    os.utime(path, (time.time() + 9,) * 2)
    assert not shards.has(LocalFile(path))


def test_a_folder_is_an_input_of_filter(release, tmp_path):
    (each,) = InputFinder().at(str(tmp_path / "folder"))
    read = [stored_in(record, None) for record in each.records({}) if isinstance(record, InputRecord)]
    items = json.loads((tmp_path / "folder/pages.json").read_bytes())
    assert {(item["url"], item["title"]) for item in items} <= {(own["url"], page_in(page).title) for page, own in read}


@with_exports
def test_shards_export_whole(release, tmp_path):
    (shard,) = (tmp_path / "shards").glob("*.jsonl.gz")
    earlier = [json.loads(line) for line in gzip.decompress(shard.read_bytes()).splitlines()]
    focused.export(tmp_path / "shards", tmp_path / "out.jsonl")
    rows = read_lines(tmp_path / "out.jsonl")
    assert [(row["url"], row["text"]) for row in rows] == [(row["url"], row["text"]) for row in earlier]
