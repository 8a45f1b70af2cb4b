"""The command line as a member of a pipeline, and under an early Ctrl-C."""

import os
import signal
import subprocess
import sys

import pytest

from tests.running import ROOT, environment, read_lines

INTERRUPTING = """
import os, runpy, signal, sys

class Interrupter:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            sys.meta_path.remove(self)
            os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
sys.meta_path.insert(0, Interrupter())
runpy.run_module({program!r}, run_name="__main__")
"""


def crawl_words(seed, folder):
    return ["crawl", "focused", "-a", "topic=birds", "-a", f"seeds={seed}", "-s", f"JOBDIR={folder}"]


def test_a_crawl_goes_on_and_a_command_ends_quietly_when_nobody_reads_their_output(web, tmp_path):
    urls, (unread, output) = web.add_site("a.test", 5), os.pipe()
    os.close(unread)
    for words in ([*crawl_words(urls[0], tmp_path), "-s", "DOWNLOAD_DELAY=0"], ["explain", tmp_path, urls[1]]):
        command = [sys.executable, "-m", "focused", *words]
        assert subprocess.call(command, env=environment(web.url), stdout=output, stderr=output) == 0
    os.close(output)
    assert len(read_lines(tmp_path / "pages.jsonl")) == 5


@pytest.mark.parametrize(
    ("program", "module"),
    [
        ("focused", "twisted"),
        ("scrapy", "focused.spiders.focused"),
        ("focused", "numpy"),
        ("scrapy", "focused.topic.wordnet"),
    ],
)
def test_ctrl_c_while_it_starts_is_one_line(web, tmp_path, program, module):
    command = [sys.executable, "-c", INTERRUPTING.format(program=program, module=module)]
    command += crawl_words(web.add_site("a.test", 50)[0], tmp_path)
    done = subprocess.run(command, cwd=ROOT, env=environment(web.url), capture_output=True, text=True, timeout=40)
    assert done.stderr == "Interrupted.\n"
    assert done.returncode == -signal.SIGINT
    assert not web.visits
