"""A stand-in for Hugging Face that refuses or fails, and a damaged cache."""

import json
import time
from hashlib import sha256
from types import SimpleNamespace

import pytest

from tests.text.tiny_model import tiny_encoder
from tests.web import Answer, in_turn

FILES = "http://hub.test/o/m/resolve/main"
DOWNLOAD = ("download", "-s", "FOCUSED_EMBEDDINGS=o/m")
GATED = Answer("Access is restricted.", 401, {"X-Error-Code": "GatedRepo"})


def without_pauses():
    from huggingface_hub.utils import _http

    _http.time = SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None})


@pytest.fixture
def hub(web, tmp_path):
    """Serve a model, and return the environment that leads to it."""
    for name, body in tiny_encoder().items():
        web[f"{FILES}/{name}"] = Answer(body, headers={"X-Repo-Commit": "a" * 40, "ETag": sha256(body).hexdigest()})
    web[f"{FILES}/*"] = Answer(status=404, headers={"X-Error-Code": "EntryNotFound"})
    home = tmp_path / "hub"
    return {"HF_ENDPOINT": "http://hub.test", "HF_HOME": str(home), "HF_HUB_CACHE": str(home / "cache")}


@pytest.mark.parametrize("gated", ["datasets/o/d/resolve/main/a.jsonl", "api/datasets/o/d*"], ids=["files", "listing"])
def test_a_gated_set_fails_at_once_and_names_the_token(hub, web, command, gated):
    web["http://hub.test/api/datasets/o/d*"] = json.dumps({"id": "o/d"})
    web["http://hub.test/api/datasets/o/d/tree*"] = '[{"type": "file", "path": "a.jsonl", "size": 99, "oid": "1"}]'
    web[f"http://hub.test/{gated}"] = GATED
    words = ("filter", "--topic", "birds", "-s", "FOCUSED_EMBEDDINGS=static", "hf://datasets/o/d/*", "-O", "out.jsonl")
    said = command(*words, env=hub).wait(1).said
    assert "HF_TOKEN" in said
    assert "Trying again" not in said


def test_a_file_that_xet_could_serve_is_fetched_by_plain_http(hub, web, command):
    xet = {"X-Xet-Hash": "b" * 64, "X-Xet-Refresh-Route": "http://hub.test/api/models/o/m/xet-read-token/main"}
    web[f"{FILES}/model.safetensors"].headers.update(xet)
    command(*DOWNLOAD, env=hub | {"HF_HUB_DISABLE_XET": ""}).wait()
    assert web.fetched[-1] == f"{FILES}/model.safetensors"
    assert not [url for url in web.fetched if "xet" in url]


def test_a_gated_model_names_the_token(hub, web, command):
    web.update(dict.fromkeys(web, GATED))
    assert "HF_TOKEN" in command(*DOWNLOAD, env=hub).error


@pytest.mark.parametrize("name", ["model.safetensors", "1_Pooling/config.json"])
def test_a_503_on_a_file_is_a_passing_error_and_not_a_missing_file(hub, web, command, name):
    web[f"{FILES}/{name}"] = Answer(status=503)
    said = command(*DOWNLOAD, env=hub, prepare=without_pauses).wait(1).said
    assert "HTTP 503: the hub is busy or failing for now" in said


def test_a_damaged_file_in_the_cache_is_fetched_again(hub, web, command, tmp_path):
    web[f"{FILES}/config.json"] = in_turn(Answer(status=503), web[f"{FILES}/config.json"])
    command(*DOWNLOAD, env=hub).wait()
    for name, body in tiny_encoder().items():
        next(tmp_path.glob(f"hub/cache/*/snapshots/*/{name}")).write_bytes(body[: len(body) // 2])
    assert "cannot be read" in command(*DOWNLOAD, env=hub | {"HF_HUB_OFFLINE": "1"}).error
    command(*DOWNLOAD, env=hub).wait()
    assert {path.name: path.read_bytes() for path in tmp_path.glob("hub/cache/*/snapshots/*/*")} == tiny_encoder()
