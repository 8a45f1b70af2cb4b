import json
import re
import subprocess
import sys
import zipfile

import focused
from tests.running import ROOT, copy_project, environment


def test_a_wheel_crawls_from_any_folder_with_its_own_models(web, tmp_path):
    env = environment(web.url) | {"PYTHONPATH": str(tmp_path / "site")}
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, copy_project(tmp_path / "src")]
    subprocess.run(build, check=True, capture_output=True, env=env)
    with zipfile.ZipFile(next(tmp_path.glob(f"focused-{focused.__version__}-*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert "focused = focused.__main__:main" in next(tmp_path.glob("site/*/entry_points.txt")).read_text()
    assert "Princeton University" in (tmp_path / "site/focused/models/WORDNET-LICENSE.txt").read_text()
    words = ["crawl", "-a", "topic=birds", "-a", f"seeds={web.add_site('a.test', 1)[0]}", "-s", "JOBDIR=job"]
    done = subprocess.run(
        [sys.executable, "-m", "focused", *words], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr + (tmp_path / "job/crawl.log").read_text()
    assert len(json.loads((tmp_path / "job/pages.json").read_text())) == 1


def test_listing_spiders_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "scrapy", "list"], cwd=ROOT, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.split() == ["focused"]
    assert "scrapy" in imported
    assert not imported & {"numpy", "sklearn", "nltk", "joblib", "matplotlib"}


def test_the_command_prints_the_version_that_heads_the_changelog(command):
    newest = re.findall(r"^## ([\d.]+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[0]
    assert command("--version").wait().printed == f"focused {focused.__version__}\n"
    assert focused.__version__.startswith(f"{newest}.")
