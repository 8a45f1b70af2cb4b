"""Messages name options as the user gives them."""

import ast
import re

import pytest

import focused
from focused.base.spelling import Spelling, option, setting, spelled, spelling
from tests.running import ROOT


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        (Spelling.FLAGS, ["--max-pages", "--max-pages 9", "--folder job", "-s DOWNLOAD_DELAY=2"]),
        (Spelling.SCRAPY, ["-a max_pages", "-a max_pages=9", "-s JOBDIR=job", "-s DOWNLOAD_DELAY=2"]),
        (Spelling.PYTHON, ["max_pages", "max_pages=9", "folder=job", "the setting DOWNLOAD_DELAY=2"]),
    ],
)
def test_each_interface_has_its_own_spelling(chosen, expected):
    with spelled(chosen):
        named = [option("max_pages"), option("max_pages", 9), option("folder", "job"), setting("DOWNLOAD_DELAY", 2)]
    assert named == expected


def test_a_value_that_looks_like_an_option_is_shown_as_given(command):
    assert "Bad value --max-pages 'x -a seeds=1'" in command("crawl", "birds", "--max-pages", "x -a seeds=1").error
    with pytest.raises(focused.FocusedError, match="Bad value without='x -a seeds'"):
        focused.Judge("birds", without="x -a seeds")


def test_a_call_from_python_leaves_the_spelling_as_it_was():
    before = spelling()
    with pytest.raises(focused.FocusedError):
        focused.Judge("birds", max_pages=1)
    assert spelling() == before


def test_no_message_spells_an_option_by_itself():
    found = set()
    for path in (ROOT / "focused").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        if any(re.search(r"(?<![^\s(])-a |-s JOBDIR", text) for text in texts):
            found.add(path.name)
    assert found == {"spelling.py", "flags.py"}  # the latter describes -a itself
