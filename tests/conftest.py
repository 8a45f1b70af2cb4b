import pytest
from hypothesis import settings

from tests.programs import RedisServer
from tests.running import Run, environment
from tests.web import Web

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")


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
def start(command, tmp_path):
    """Start a crawl. Keywords in capitals are settings, the rest arguments; None leaves one out."""

    def start(*words, env=None, prepare=None, **given):
        given = {"topic": "birds", "DOWNLOAD_DELAY": 0, "JOBDIR": tmp_path / "job"} | given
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
