"""The code in docs/classifiers.md, as it stands there."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import ROOT, environment, read_csv, read_lines
from tests.web import link, page, prose

SCRIPT, INSIDE, STRATEGY = re.findall(r"```python\n(.*?)```", (ROOT / "docs/classifiers.md").read_text(), re.DOTALL)
SEED = "http://example.test/"


@pytest.fixture
def birds(web):
    """A site whose every page links to two on birds and two on tax. Returns the URLs of those on birds."""
    for subject in ("birds", "tax"):
        for number in range(15):
            targets = [(other, (2 * number + step) % 15) for other in ("tax", "birds") for step in (0, 1)]
            links = [link(f"/{to}/{n}", f"{prose(to, n, 3)} {to}", to) for to, n in targets]
            web[f"{SEED}{subject}/{number}"] = page(subject, number, *links, link("/gone", "gone"))
    web[SEED] = page("birds", "home", link("/tax/0", "tax", "tax"), link("/birds/0", "birds", "birds"))
    return [SEED, *(f"{SEED}birds/{number}" for number in range(15))]


def test_the_script_fits_a_forest_crawls_with_it_and_compares_it(birds, web, tmp_path):
    assert len(SCRIPT.splitlines()) < 30
    env = environment(web.url) | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = SCRIPT.replace('"DOWNLOAD_DELAY": 1', '"DOWNLOAD_DELAY": 0')
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert sorted(web.fetched[32:]) == sorted(birds)  # the forest drops every link on tax
    assert sorted(row["url"] for row in read_lines(tmp_path / "forest/pages.jsonl")) == sorted(birds)
    rows = {row["contestant"]: row for row in read_csv(tmp_path / "study/summary.csv")}
    assert float(rows["paper forest.joblib"]["harvest"]) > 0.9
    assert float(rows["paper kde-nb"]["not_recorded"]) == 0
    assert "Best model for paper" in done.stdout


def test_the_papers_rule_by_hand_gives_the_models_probability():
    names = {}
    exec(INSIDE, names)
    assert names["yes"] / (names["yes"] + names["no"]) == pytest.approx(
        names["bayes"].predict_proba(names["link"])[0, 1]
    )


def test_the_strategy_runs_in_a_crawl_and_a_study_and_its_folder_opens_without_it(birds, web, start, command, tmp_path):
    (tmp_path / "shallow.py").write_text(STRATEGY)
    named = json.dumps({"shallow": "shallow.Shallow"})
    given = {"FOCUSED_STRATEGIES": named, "prepare": _import_from_here}
    run = start(seeds=SEED, strategy="shallow", max_pages=16, **given).wait()
    assert sorted(web.fetched) == sorted(birds)

    assert "or be named in FOCUSED_STRATEGIES" in start(max_pages=99).error
    waiting = run.counters["waiting"]
    (tmp_path / "marks.csv").write_text(f"url,relevant\n{birds[3]},false\n")
    command("mark", run.folder, "marks.csv").wait()
    assert birds[3] not in run.urls
    assert run.counters["waiting"] == waiting > 0
    start(max_pages=99, **given).wait()

    (tmp_path / "topics.json").write_text(json.dumps([{"topic": "birds", "seeds": [SEED], "relevant": birds}]))
    words = ("study", "topics.json", run.folder, "-s", f"FOCUSED_STRATEGIES={named}", "--jobs", 1)
    command(*words, prepare=_import_from_here).wait()
    harvests = {row["contestant"]: float(row["harvest"]) for row in read_csv(tmp_path / "study/summary.csv")}
    assert harvests["shallow"] == 1 > harvests["bfs"]


def _import_from_here():
    sys.path.insert(0, os.getcwd())
