"""The `focused` command in a process of its own. It is forked from a warm one, which saves seconds a test."""

import csv
import json
import multiprocessing
import os
import shutil
import signal
import sys
import time
from pathlib import Path

from focused.output.snapshot import StoredSnapshot
from focused.text.encoders import ENGLISH
from focused.text.model_hub import ModelSource

ROOT = Path(__file__).parents[1]
ENGLISH_SAFETENSORS = ModelSource(ENGLISH, ["config.json", "tokenizer.json", "model.safetensors"])
MODELS = ROOT / ".pytest_cache/models"  # the English encoder alone, whatever else this machine has fetched

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preload"])


def environment(proxy):
    """Return an environment in which nothing leaves loopback."""
    kept = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    kept["HF_HUB_CACHE"] = str(MODELS)
    return kept | {"http_proxy": proxy, "https_proxy": proxy, "PYTHONPATH": str(ROOT)}


def _main(words, cwd, env, output, prepare):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number in (1, 2):
        os.dup2(os.open(f"{output}.{number}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for what runs in the background
    if prepare:
        prepare()
    from focused.__main__ import main

    sys.argv = ["focused", *words]
    main()


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Run:
    def __init__(self, words, cwd, env, folder, output, prepare=None):
        self.folder = folder
        self._output = output
        for number in (1, 2):
            Path(f"{output}.{number}").touch()
        self._process = _CONTEXT.Process(target=_main, args=(list(map(str, words)), cwd, env, output, prepare))
        self._process.start()

    def wait(self, status=0):
        self._process.join(150)
        assert self._process.exitcode == status, self.said
        assert "Traceback" not in self.said
        return self

    def signal(self, number):
        os.kill(self._process.pid, number)
        return self

    def kill(self):
        if self.is_running:
            self.signal(signal.SIGKILL)
        self._process.join()

    @property
    def pid(self):
        return self._process.pid

    @property
    def is_running(self):
        return self._process.is_alive()

    @property
    def printed(self):
        return Path(f"{self._output}.1").read_text()

    @property
    def said(self):
        return Path(f"{self._output}.2").read_text()

    @property
    def error(self):
        """The one line of a run that failed."""
        (line,) = self.wait(1).said.splitlines()
        return line

    @property
    def items(self):
        return json.loads((self.folder / "pages.json").read_bytes())

    @property
    def urls(self):
        return [item["url"] for item in self.items]

    @property
    def counters(self):
        with StoredSnapshot.of_folder(self.folder) as snapshot:
            return snapshot.counts()


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def copy_project(folder):
    ignored = (".*", "build", "dist", "crawls", "__pycache__", "*.egg-info", "tests", "docs", "data")
    return shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(*ignored))
