"""Deploying to a real scrapyd, on loopback."""

import json
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from tests.programs import free_port
from tests.running import copy_project, environment, wait_until

BIN = Path(sys.executable).parent


@pytest.fixture
def api(web, tmp_path):
    """Start scrapyd in an empty folder, deploy from a copy of the checkout, and return a way to call it."""
    port, home, checkout = free_port(), tmp_path / "server", copy_project(tmp_path / "checkout")
    home.mkdir()
    (home / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port={port}\nitems_dir=items\npoll_interval=0.2\nmax_proc=4\n")
    (checkout / "scrapy.cfg").write_text((checkout / "scrapy.cfg").read_text().replace("6800", str(port)))
    env = environment(web.url) | {"no_proxy": "127.0.0.1", "PYTHONPATH": ""}
    client = requests.Session()
    client.trust_env = False

    def call(path, **data):
        return client.request("POST" if data else "GET", f"http://127.0.0.1:{port}/{path.lstrip('/')}", data=data)

    def is_up():
        with suppress(requests.ConnectionError):
            return call("daemonstatus.json").ok

    with subprocess.Popen([BIN / "scrapyd"], cwd=home, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(is_up)
            deployed = subprocess.run([BIN / "scrapyd-deploy"], cwd=checkout, env=env, capture_output=True, text=True)
            assert '"spiders": 1' in deployed.stdout, deployed.stdout + deployed.stderr
            yield call
        finally:
            server.terminate()


def test_two_topics_run_at_once_and_a_cancelled_job_resumes(api, web, tmp_path):
    def schedule(job, delay, **arguments):
        given = {"project": "focused", "spider": "focused", "jobid": job, "setting": f"DOWNLOAD_DELAY={delay}"}
        assert api("schedule.json", **given, **arguments).json()["status"] == "ok"

    def is_idle():
        status = api("daemonstatus.json").json()
        return not status["pending"] + status["running"]

    def items(job):
        return sorted(json.loads(line)["url"] for line in api(f"items/focused/focused/{job}.jl").text.splitlines())

    birds, cooking = web.add_site("a.test", 60), web.add_site("b.test", 9, "cooking")
    schedule("one", 0.5, topic="birds", seeds=birds[0])
    schedule("two", 0, topic="cooking", seeds=cooking[0], max_pages=5, strategy="paper", model="nb", prune="false")
    wait_until(lambda: len(set(web.fetched) & set(birds)) > 2)
    api("cancel.json", project="focused", job="one")
    wait_until(is_idle)
    assert len(items("two")) == 5
    assert set(items("two")) < set(cooking)
    assert 2 < len(items("one")) < 60
    assert "it was interrupted" in api("logs/focused/focused/one.log").text

    schedule("one", 0, topic="birds", seeds=birds[0])
    wait_until(lambda: set(web.fetched) > set(birds))
    wait_until(is_idle)
    assert items("one") == sorted(birds)
    assert len(web.fetched) == 65
    assert sorted(path.parent.name for path in tmp_path.glob("server/crawls/*/report.html")) == [
        "birds-one",
        "cooking-two",
    ]
    with zipfile.ZipFile(next(tmp_path.glob("server/eggs/focused/*.egg"))) as egg:
        assert {"focused/models/linear-svm.joblib", "focused/store/redis/shared.lua"} < set(egg.namelist())
