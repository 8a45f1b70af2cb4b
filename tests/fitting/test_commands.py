"""The fitting commands, on a small made-up set, in a copy of the repository with nothing beside it."""

import json
import shutil
import subprocess
import sys

import pytest

from fitting.labelled_sets import Page, Topic, write_pages, write_topics
from focused.links.model_files import load_model
from tests.running import copy_project, environment
from tests.web import link, page

SUBJECTS = ("birds", "tax", "cooking")
PAGES = 14  # of each subject


def url(subject, number):
    return f"http://a.test/p{SUBJECTS.index(subject)}-{number % PAGES}"


def pages():
    for subject in SUBJECTS:
        for number in range(PAGES):
            links = [link(url(other, number + step), other) for other in SUBJECTS for step in (1, 2)]
            yield Page(url=url(subject, number), html=page(subject, number, *links))


def topics():
    urls = {subject: [url(subject, number) for number in range(PAGES)] for subject in SUBJECTS}
    for subject, own in urls.items():
        yield Topic(topic=subject, relevant=own, seeds=own[:1])
    yield Topic(topic="birds but not tax", pages=urls["birds"] + urls["tax"], relevant=urls["birds"])


@pytest.fixture
def clone(tmp_path):
    clone = copy_project(tmp_path / "clone")
    shutil.rmtree(clone / "benchmarks")
    write_pages(clone / "data/site", pages())
    write_topics(clone / "data/site", topics())
    return clone


@pytest.fixture
def python(clone, web):
    def run(*words):
        env = environment(web.url) | {"PYTHONPATH": str(clone), "LOKY_MAX_CPU_COUNT": "1"}
        return subprocess.run([sys.executable, *words], cwd=clone, env=env, capture_output=True, text=True)

    return run


def test_a_new_page_feature_gets_a_weight_from_a_refit(clone, python):
    source = clone / "focused/relevance/features.py"
    code = source.read_text().replace("WORD_FEATURES = (\n", 'WORD_FEATURES = (\n    "new",\n')
    known = '            "term_density": saturate(density, 0.01),\n'
    source.write_text(code.replace(known, known + known.replace("term_density", "new")))
    weight = "from focused.relevance.weights_file import *; print(shipped_weights().alone['keywords'].linear[0])"
    assert float(python("-c", weight).stdout) == 0
    done = python("-m", "fitting.scorer", "data")
    assert done.returncode == 0, done.stderr
    assert float(python("-c", weight).stdout) > 0


def test_link_models_are_written_with_their_command_sets_and_seed(clone, python):
    done = python("-m", "fitting.link_models", "data", "--out", "mine")
    assert done.returncode == 0, done.stderr
    assert load_model(str(clone / "mine/kde-nb.joblib")).note.endswith("topics: birds, tax, cooking")
    entry = json.loads((clone / "mine/manifest.json").read_text())["kde-nb.joblib"]
    del entry["sha256"]
    assert entry == {"command": "python -m fitting.link_models data --out mine", "sets": ["site"], "seed": 0}


@pytest.mark.parametrize(("model", "lacking"), [("blocks", "`main_text`"), ("framing", "`categories`")])
def test_a_command_says_what_the_sets_lack(python, model, lacking):
    (line,) = python("-m", f"fitting.{model}", "data").stderr.splitlines()
    assert lacking in line
