import os
import shutil
import subprocess
import sys
from functools import cache

import pytest
from filelock import FileLock
from hypothesis import settings

from focused.text import model_hub
from focused.text.encoders import ENGLISH, source_of
from tests.programs import RedisServer
from tests.running import ENGLISH_SAFETENSORS, MODELS, Run, environment
from tests.web import Web

QUICK_FOLDERS = {"base", "extraction", "frontier", "links", "politeness", "relevance", "text", "topic"}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")


def pytest_ignore_collect(collection_path, config):
    """Spare a run of the quick tests the imports of all the others."""
    is_quick_run = config.getoption("markexpr") == "quick"
    if is_quick_run and collection_path.match("test_*.py") and collection_path.parent.name not in QUICK_FOLDERS:
        return True
    return None


@pytest.hookimpl(tryfirst=True)  # before -m chooses among the tests
def pytest_collection_modifyitems(items):
    """Mark as quick the tests of QUICK_FOLDERS that start no server and are not marked slow."""
    for item in items:
        has_server = not {"servers", "redis"}.isdisjoint(item.fixturenames)
        if item.path.parent.name in QUICK_FOLDERS and not has_server and not item.get_closest_marker("slow"):
            item.add_marker("quick")


@pytest.hookimpl(tryfirst=True)  # before a fixture sets a proxy
def pytest_runtest_setup(item):
    if not item.get_closest_marker("quick"):
        fetch_english_encoder()


@cache
def fetch_english_encoder():
    """Fetch the English encoder, as a user's first crawl would. Nothing else in the tests leaves loopback."""
    MODELS.mkdir(parents=True, exist_ok=True)
    with FileLock(MODELS.with_suffix(".lock")):
        if not all(map(model_hub.cached, sources := (source_of(ENGLISH), ENGLISH_SAFETENSORS))):
            env = {name: value for name, value in os.environ.items() if name != "RES_OPTIONS"}  # see web.py
            code = f"from focused.text.model_hub import *; list(map(fetch, {sources!r}))"
            subprocess.run([sys.executable, "-c", code], env=env, check=True)
        snapshot = model_hub.cached(source_of(ENGLISH))
        if not (copy := MODELS / snapshot.relative_to(snapshot.parents[2])).exists():
            shutil.copytree(snapshot, copy)


@pytest.fixture
def servers():
    """Start further servers, each closed after the test."""
    started = []

    def start(*args, **kwargs):
        started.append(Web(*args, **kwargs))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def redis(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.stop()


@pytest.fixture
def web(servers, monkeypatch):
    web = servers()
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, web.url)
    monkeypatch.delenv("no_proxy", raising=False)
    return web


@pytest.fixture
def command(web, tmp_path):
    """Start any `focused` command behind the proxy."""
    runs = []

    def start(*words, env=None, folder=None, prepare=None):
        output = tmp_path / f"output-{len(runs)}"
        runs.append(Run(words, tmp_path, environment(web.url) | (env or {}), folder, output, prepare))
        return runs[-1]

    yield start
    for run in runs:
        run.kill()


@pytest.fixture
def embeddings():
    """The built-in vectors halve the time of a test. Modules that test verdicts replace this with the default, None."""
    return "static"


@pytest.fixture
def start(command, embeddings, tmp_path):
    """Start a crawl. Keywords in capitals are settings, the rest arguments; None leaves one out."""

    def start(*words, env=None, prepare=None, **given):
        given = {
            "topic": "birds",
            "DOWNLOAD_DELAY": 0,
            "JOBDIR": tmp_path / "job",
            "FOCUSED_EMBEDDINGS": embeddings,
        } | given
        for name, value in given.items():
            if value is not None:
                value = ",".join(value) if isinstance(value, list) else value
                words += ("-s" if name.isupper() else "-a", f"{name}={value}")
        return command("crawl", "focused", *words, env=env, folder=given["JOBDIR"], prepare=prepare)

    return start


@pytest.fixture
def crawl(start):
    """Run a crawl to its end, which must be a good one."""
    return lambda *words, **given: start(*words, **given).wait()
