"""Deploying to a real scrapyd, on loopback."""

import json
import re
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests

from tests.programs import free_port
from tests.running import ROOT, copy_project, environment, read_csv, wait_until
from tests.web import Answer, link, page

STATIC = "FOCUSED_EMBEDDINGS=static"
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
            call.server = psutil.Process(server.pid)
            call.shell = lambda line: (
                subprocess.run(
                    line.replace("6800", str(port)), shell=True, cwd=tmp_path, env=env, check=True, capture_output=True
                ).stdout
            )
            yield call
        finally:
            server.terminate()


def wait_until_idle(api):
    def is_idle():
        status = api("daemonstatus.json").json()
        return not status["pending"] + status["running"]

    wait_until(is_idle)


def test_two_topics_run_at_once_and_a_cancelled_job_resumes(api, web, tmp_path):
    def schedule(job, delay, **arguments):
        given = {
            "project": "focused",
            "spider": "focused",
            "jobid": job,
            "setting": [f"DOWNLOAD_DELAY={delay}", STATIC],
        }
        assert api("schedule.json", **given, **arguments).json()["status"] == "ok"

    def items(job):
        return sorted(json.loads(line)["url"] for line in api(f"items/focused/focused/{job}.jl").text.splitlines())

    birds, cooking = web.add_site("a.test", 60), web.add_site("b.test", 9, "cooking")
    schedule("one", 0.5, topic="birds", seeds=birds[0])
    schedule("two", 0, topic="cooking", seeds=cooking[0], max_pages=5, strategy="paper", model="nb", prune="false")
    schedule("bad", 0, topic="birds", max_pages="many")
    wait_until(lambda: len(set(web.fetched) & set(birds)) > 2)
    api("cancel.json", project="focused", job="one")
    wait_until_idle(api)
    assert len(items("two")) == 5
    assert set(items("two")) < set(cooking)
    assert 2 < len(items("one")) < 60
    assert "Bad value -a max_pages='many'" in api("logs/focused/focused/bad.log").text.splitlines()[-1]
    assert "it was interrupted" in api("logs/focused/focused/one.log").text

    schedule("one", 0, topic="birds", seeds=birds[0])
    wait_until(lambda: set(web.fetched) > set(birds))
    wait_until_idle(api)
    assert items("one") == sorted(birds)
    assert len(web.fetched) == 65
    assert sorted(path.parent.name for path in tmp_path.glob("server/crawls/*/report.html")) == [
        "birds-one",
        "cooking-two",
    ]
    with zipfile.ZipFile(next(tmp_path.glob("server/eggs/focused/*.egg"))) as egg:
        assert {"focused/models/linear-svm.joblib", "focused/distributed/shared.lua"} < set(egg.namelist())


def test_the_nightly_job_of_the_docs_crawls_resumes_and_refreshes(api, web, tmp_path):
    how_to = (ROOT / "docs/deployment.md").read_text().split("## Run it every night")[1]
    schedule, collect = re.findall(r"```sh\n(curl .*)\n```", how_to)
    urls = web.add_site("a.test", 12)

    def start(delay):
        more = f" -d seeds={urls[0]} -d setting=DOWNLOAD_DELAY={delay} -d setting={STATIC}"
        return json.loads(api.shell(schedule + more))["jobid"]

    def finish(job):
        wait_until(lambda: job in [each["id"] for each in api("listjobs.json?project=focused").json()["finished"]])
        stats = re.findall(
            r"'focused/(?:run/)?(has_failed|new|changed|gone)': (\d+)", api(f"logs/focused/focused/{job}.log").text
        )
        return {name: int(count) for name, count in stats}

    def collected():
        api.shell(collect)
        return sorted(row["url"] for row in read_csv(tmp_path / "birds.csv"))

    job = start(0.5)
    wait_until(lambda: len(web.fetched) > 3)
    api.server.children()[0].kill()
    assert finish(job) == {}

    stats = finish(start(0))
    assert 0 < stats.pop("new") < 12
    assert stats == {"has_failed": 0, "changed": 0, "gone": 0}
    assert collected() == sorted(urls)
    assert len(web.fetched) <= 13

    web[urls[-1]], web[added := "http://a.test/birds/new"] = Answer(status=404), page("birds", "new")
    web[urls[-2]] = page("birds", urls[-2], link(added, "more birds", "birds"))
    assert finish(start(0)) == {"has_failed": 0, "new": 1, "changed": 1, "gone": 1}
    assert collected() == sorted([*urls[:-1], added])
