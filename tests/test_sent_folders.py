"""A folder that someone else made runs no code, and switches off no protection."""

import io
import json
import pickle
from dataclasses import dataclass

import joblib
import pytest
from scrapy import Request, Spider

from focused.addon.payloads import payload_of, request_of
from focused.base import checkpoints
from focused.base.checkpoints import Checkpoint
from focused.base.errors import FocusedError
from focused.intelligence.models.files import load_model, save_model
from focused.watch.applying import apply_marks
from tests.probes import Probe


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
    with pytest.raises(FocusedError, match="FOCUSED_TRUST_MODEL"):
        apply_marks(run.folder)
    command("report", run.folder).wait()
    command("explain", run.folder, seed).wait()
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
