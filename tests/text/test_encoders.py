"""The sentence encoder: its fetching against a stand-in hub, and the real one if `focused download de` has run."""

import os
import sys
from hashlib import sha256

import numpy as np
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from focused import FocusedError, Judge
from focused.text import model_hub
from focused.text.encoders import ENGLISH, MULTILINGUAL, Encoder, load_embeddings, source_of
from tests.probes import forge
from tests.programs import certified
from tests.running import ENGLISH_SAFETENSORS
from tests.text.tiny_model import tiny_encoder
from tests.web import Answer

REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
PAGES = {
    "Die Amsel": "Die Amsel brütet in Hecken und singt am Morgen. Ihre Küken verlassen das Nest nach zwei Wochen.",
    "Der Kranich": "Kraniche ziehen im Herbst in großen Schwärmen nach Süden und rasten mit müden Flügeln am See.",
    "Die Steuer": "Die Einkommensteuer ist im Mai fällig. Wer zu spät zahlt, muss dem Finanzamt Zinsen überweisen.",
    "Der Eintopf": "Zwiebeln und Kartoffeln werden gewürfelt und eine Stunde lang mit Brühe im Topf gekocht.",
}


@pytest.fixture
def embeddings():
    return None


@pytest.fixture
def german(web):
    for number, (title, text) in enumerate(PAGES.items()):
        web[f"http://a.test/{number}"] = (
            f"<html lang=de><title>{title}</title><p>{text}<p>Mehr dazu steht in der nächsten Ausgabe, Heft {number}."
        )
    return {"topic": "Vögel", "language": "de", "seeds": list(web)}


@pytest.fixture
def stand_in(web, tmp_path):
    for name, body in tiny_encoder().items():
        headers = {"X-Repo-Commit": REVISION, "ETag": sha256(body).hexdigest()}
        web[f"http://hub.test/{MULTILINGUAL}/resolve/{REVISION}/{name}"] = Answer(body, headers=headers)
    return {"HF_ENDPOINT": "http://hub.test", "HF_HUB_CACHE": str(tmp_path / "cache")}


def test_once_downloaded_no_network_is_asked(german, stand_in, web, command, crawl):
    assert "Nothing to fetch" in command("download", "-s", "FOCUSED_EMBEDDINGS=static", env=stand_in).wait().printed
    assert "no language code" in command("download", "de", "german!", env=stand_in).error
    assert not web.visits
    assert MULTILINGUAL in command("download", "de", "zh", env=stand_in).wait().printed
    web.visits.clear()
    assert "Judging by" not in crawl(**german, env=stand_in).said
    assert web.fetched == german["seeds"]


def test_a_crawl_fetches_it_itself_and_cannot_go_on_without_it(german, stand_in, start, crawl):
    assert "Judging by" not in crawl(**german, env=stand_in).said
    assert "needs it to go on" in start(**german).error


def test_without_it_a_crawl_fails_and_leaves_nothing_that_stops_another_choice(german, web, command, start, tmp_path):
    assert "cannot be fetched from Hugging Face" in command("download", "de").error
    for given in (german, german | {"topic": "birds", "language": "en", "languages": "en,de"}):
        error = start(**given).error
        assert "`focused download de`" in error
        assert "FOCUSED_EMBEDDINGS" in error
    assert not (tmp_path / "job").exists()
    assert not set(web.fetched) & set(german["seeds"])
    start(**german, FOCUSED_EMBEDDINGS="keywords").wait()


def test_a_crawl_that_an_earlier_release_began_on_keywords_goes_on_so(german, crawl):
    run = crawl(**german, FOCUSED_EMBEDDINGS="keywords")
    forge(run.folder, embeddings="")
    assert "keywords alone, as this crawl began" in crawl(**german).said
    crawl(**german, FOCUSED_EMBEDDINGS="keywords")


def test_an_encoder_in_a_folder_is_used_and_is_not_the_one_that_the_judge_knows(german, web, crawl, tmp_path):
    (tmp_path / "encoder").mkdir()
    for name, body in tiny_encoder().items():
        (tmp_path / "encoder" / name).write_bytes(body)
    assert "fitted to other vectors" in crawl(**german, FOCUSED_EMBEDDINGS=tmp_path / "encoder").said
    assert web.fetched == german["seeds"]


def test_without_the_english_encoder_one_line_names_both_ways_out(web, start, tmp_path):
    seed, env = web.add_site("a.test", 1)[0], {"HF_HUB_CACHE": str(tmp_path / "empty")}
    error = start(seeds=seed, env=env).error
    assert ("`focused download`" in error, "FOCUSED_EMBEDDINGS=static" in error) == (True, True)
    assert start(seeds=seed, env=env, FOCUSED_EMBEDDINGS="static").wait().urls == [seed]


def test_the_download_trusts_the_authority_in_requests_ca_bundle(servers, command, tmp_path):
    context, authority = certified(tmp_path)
    secure = servers(tls=context)
    for name, body in tiny_encoder().items():
        headers = {"X-Repo-Commit": REVISION, "ETag": sha256(body).hexdigest()}
        secure[f"{secure.url}/{MULTILINGUAL}/resolve/{REVISION}/{name}"] = Answer(body, headers=headers)
    env = {"HF_ENDPOINT": secure.url, "HF_HUB_CACHE": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
    assert "CERTIFICATE" in command("download", "de", env=env).error
    command("download", "de", env=env | {"REQUESTS_CA_BUNDLE": str(authority)}).wait()


def test_an_encoder_pools_as_its_own_files_say(tmp_path):
    for name, body in tiny_encoder().items():
        (tmp_path / name).write_bytes(body)
    assert not np.allclose(*map(Encoder(tmp_path).encode, ["Vögel", "Vögel singen"]))
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert np.allclose(*map(Encoder(tmp_path).encode, ["Vögel", "Vögel singen"]))


@pytest.mark.slow
def test_a_graph_built_from_safetensors_gives_the_vectors_of_the_published_one():
    texts = ["Owls hunt at night.", " ".join(PAGES.values()), "x"]
    ours, theirs = Encoder(model_hub.cached(ENGLISH_SAFETENSORS)), load_embeddings(ENGLISH).encoder
    assert min(ours.encode(text) @ theirs.encode(text) for text in texts) > 0.97


@pytest.mark.slow
def test_onnx_runtime_reports_to_nobody():
    load_embeddings(ENGLISH)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.slow
def test_without_onnx_runtime_the_error_names_the_python_that_has_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(FocusedError, match=r"Python 3\.13"):
        Encoder(model_hub.cached(source_of(ENGLISH)))


needs_real = pytest.mark.skipif(not model_hub.cached(source_of(MULTILINGUAL)), reason="run `focused download de` first")


@needs_real
def test_the_real_one_keeps_pages_that_never_use_the_topics_word(german, crawl):
    run = crawl(**german, env={"HF_HUB_CACHE": os.fspath(HF_HUB_CACHE)})
    assert {item["title"] for item in run.items} == {"Die Amsel", "Der Kranich"}


@needs_real
@pytest.mark.slow
def test_the_real_one_judges_pages_alone_that_never_use_the_topics_word():
    scores = Judge("Vögel", language="de").score([f"{title}\n\n{text} {text}" for title, text in PAGES.items()])
    assert [score >= 0.5 for score in scores] == [True, True, False, False]


@needs_real
@pytest.mark.slow
def test_the_real_one_puts_a_sentence_near_its_translation():
    texts = ["The cat sleeps on the sofa.", "猫がソファで寝ている。", "Interest rates rose in May."]
    english, japanese, other = load_embeddings(MULTILINGUAL).words.embed(texts)
    assert english @ japanese > 0.9
    assert english @ other < 0.2


@needs_real
def test_the_real_one_in_8_bits_gives_the_cosines_that_it_gives_in_32():
    encode = load_embeddings(MULTILINGUAL).encoder.encode
    cosines = [encode("Vögel") @ encode(text) for text in PAGES.values()]
    assert cosines == pytest.approx([0.484, 0.592, 0.013, 0.119], abs=0.02)
