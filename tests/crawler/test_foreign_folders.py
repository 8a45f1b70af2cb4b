"""A folder that someone else made runs no code, and switches off no protection."""

import io
import json
import os
import pickle
import shutil
import socket
import sys
from dataclasses import dataclass

import joblib
import pytest
from scrapy import Request, Spider

from focused.addon.scheduler import payload_of, request_of
from focused.base import checkpoints
from focused.base.checkpoints import Checkpoint
from focused.base.errors import FocusedError
from focused.crawler.scope import first_private
from focused.links.model_files import load_model, save_model
from focused.output.offline import apply_marks
from tests.probes import Probe, forge
from tests.web import link, page


def test_a_remembered_model_runs_no_code_and_trust_is_not_remembered(web, start, command, tmp_path):
    seed, path, ran = web.add_site("a.test", 9)[0], tmp_path / "m.joblib", tmp_path / "ran"
    save_model(load_model("svm"), path)
    joblib.dump(joblib.load(path) | {"more": Probe(ran)}, path)
    assert "FOCUSED_TRUST_MODEL" in start(seeds=seed, model=path).error
    assert not ran.exists()
    run = start(seeds=seed, model=path, max_pages=3, FOCUSED_TRUST_MODEL="true").wait()
    ran.unlink()
    for checkpoint in (run.folder / "checkpoints").iterdir():
        checkpoint.write_bytes(checkpoint.read_bytes().partition(b"\n")[0] + b"\n" + pickle.dumps(Probe(ran)))
    assert "FOCUSED_TRUST_MODEL" in start(topic=None).error
    command("report", run.folder).wait()
    command("explain", run.folder, seed).wait()
    with pytest.raises(FocusedError, match="FOCUSED_TRUST_MODEL"):
        apply_marks(run.folder)
    assert len(start(model="nb", max_pages=5).wait().items) == 5
    assert not ran.exists()


@dataclass
class Toucher:
    path: str

    def __post_init__(self):
        open(self.path, "w").close()


class Call:
    def __init__(self, *arguments):
        self._arguments = arguments

    def __reduce__(self):
        return Toucher, self._arguments


def test_a_checkpoint_with_a_true_first_line_can_call_nothing(tmp_path):
    checkpoint, ran = Checkpoint(tmp_path / "saved", [Toucher]), tmp_path / "ran"
    checkpoint.save(toucher := Toucher(str(ran)), 0)
    ran.unlink()
    assert checkpoint.load(0) == toucher
    checkpoints._Saver(call := io.BytesIO(), {"Toucher": Toucher}).dump(Call(str(ran)))
    for data in (pickle.dumps(Probe(ran)), call.getvalue()):
        (tmp_path / "saved").write_bytes(checkpoint._head(0, data) + data)
        assert checkpoint.load(0) is None
    assert not ran.exists()


@pytest.mark.parametrize(
    "forged", [{"_class": "tests.probes.Probe"}, {"callback": "__init__"}, {"meta": {"proxy": "http://a.test"}}]
)
def test_a_waiting_link_of_the_add_on_names_no_code(forged):
    spider = Spider("notes")
    payload = payload_of(Request("http://a.test/"), spider)
    assert request_of(payload, spider).url == "http://a.test/"
    with pytest.raises(FocusedError, match="A waiting link"):
        request_of(json.dumps(json.loads(payload) | forged), spider)


@pytest.mark.parametrize(
    "given",
    [{"headers": {"X-Api-Key": "k"}}, {"headers": {"Proxy-Authorization": "k"}}, {"meta": {"http_pass": "k"}}],
)
def test_the_add_on_stores_no_secret(given):
    assert payload_of(Request("http://a.test/", **given), Spider("notes")) is None


@pytest.mark.parametrize(
    ("name", "off"),
    [("ROBOTSTXT_OBEY", "false"), ("FOCUSED_ALLOW_PRIVATE", "true"), ("DOWNLOAD_VERIFY_CERTIFICATES", "false")],
)
def test_a_protection_is_left_off_only_in_the_users_own_folder(web, start, tmp_path, name, off):
    on = {"false": "true", "true": "false"}[off]
    folder = start(seeds=web.add_site("a.test", 9)[0], max_pages=2, **{name: off}).wait().folder
    copy = shutil.copytree(folder, tmp_path / "copy")
    start(topic=None, max_pages=3).wait()
    assert f"-s {name}={off}" in start(topic=None, JOBDIR=copy).error
    assert "DOWNLOAD_DELAY=0" in start(JOBDIR=copy, DOWNLOAD_DELAY=None, **{name: on}).wait().said
    assert "Taking" not in start(JOBDIR=copy, DOWNLOAD_DELAY=None).wait().said


def test_remembered_settings_name_no_code(web, start, tmp_path):
    folder = start(seeds=web.add_site("a.test", 9)[0], max_pages=2).wait().folder
    (tmp_path / "probe.py").write_text("open('ran', 'w').close()")
    settings = {"EXTENSIONS": '{"probe.Probe": 0}', "LOG_FORMATTER": "probe.Probe", "LOG_FILE": "ran"}
    forge(folder, settings=settings | {"FOCUSED_TRUST_MODEL": True})
    assert len(start(max_pages=3, prepare=import_from_here).wait().items) == 3
    assert not (tmp_path / "ran").exists()


def import_from_here():
    sys.path.insert(0, os.getcwd())


def test_the_private_hosts_of_a_copied_folder_need_the_users_word(web, servers, start, tmp_path):
    local = servers()
    given = {"env": {"no_proxy": "127.0.0.1"}, "max_pages": 2}
    for number in range(4):
        local[f"{local.url}/{number}"] = page("birds", number, link(f"/{number + 1}", "birds", "birds"))
    copy = shutil.copytree(start(seeds=f"{local.url}/0", **given).wait().folder, tmp_path / "copy")
    given["max_pages"] = 3
    assert len(start(**given).wait().items) == 3
    local.visits.clear()
    assert f"private address {local.url}" in start(JOBDIR=copy, **given).error
    forge(tmp_path / "job", search="searxng", settings={"FOCUSED_SEARCH_URL": f"{local.url}/search"})
    assert "searches at a private address" in start(**given).error
    assert not local.visits
    assert len(start(JOBDIR=copy, seeds=f"{local.url}/0", **given).wait().items) == 3


def test_a_name_that_resolves_to_a_private_address_counts(monkeypatch):
    addresses = {"a.test": "93.184.216.34", "b.test": "10.0.0.1"}
    monkeypatch.setattr(socket, "getaddrinfo", lambda name, port: [(0, 0, 0, "", (addresses[name], 0))])
    assert first_private(["http://a.test/", "http://b.test/"]) == "http://b.test/"
    assert first_private(["http://a.test/"]) is None


def test_the_log_of_a_copied_folder_leads_nowhere_else(web, start, tmp_path):
    copy = shutil.copytree(start(seeds=web.add_site("a.test", 1)).wait().folder, tmp_path / "copy")
    (copy / "crawl.log").unlink()
    (copy / "crawl.log").symlink_to(tmp_path / "elsewhere")
    assert "crawl.log is a link" in start(JOBDIR=copy).error
    assert not (tmp_path / "elsewhere").exists()


def test_results_and_marks_are_not_written_through_links(web, start, command, tmp_path):
    (seed,), elsewhere = web.add_site("a.test", 1), tmp_path / "elsewhere"
    folder = start(seeds=seed).wait().folder
    shutil.copy(folder / "pages.warc.gz", elsewhere)
    before = elsewhere.read_bytes()
    for name in (".pages.json.partial", "pages.warc.gz", "marks.jsonl"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(elsewhere)
    (tmp_path / "marks.csv").write_text(f"{seed},false")
    assert "is a link" in command("mark", folder, "marks.csv").error
    start(seeds=web.add_site("b.test", 1)).wait()
    assert elsewhere.read_bytes() == before
