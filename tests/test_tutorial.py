"""The commands of docs/tutorial.md, as they stand there, against a small encyclopedia."""

import json
import re
import shlex
import subprocess

import pandas as pd

from tests.running import ROOT
from tests.web import page, prose

TUTORIAL = (ROOT / "docs/tutorial.md").read_text().replace("https://", "http://")
SITE = "http://en.wikipedia.org"
TITLES = {f"Java_{n}": "java programming" for n in range(8)} | dict.fromkeys(("Java", "Bali", "Jakarta"), "java island")


def test_the_tutorial_leads_to_a_corpus_and_mends_it(web, command, tmp_path, monkeypatch):
    hits = [{"title": title, "snippet": subject} for title, subject in TITLES.items()]
    web[f"{SITE}/w/api.php*"] = json.dumps({"query": {"search": hits}})
    web.update({f"{SITE}/wiki/{title}": page(subject, title, title=title) for title, subject in TITLES.items()})
    web[f"{SITE}/wiki/Bali"] = f"<title>Bali</title><p>{prose('java island', 0, 60)} {prose('cooking', 0, 80)}"
    local = ("-s", f"FOCUSED_SEARCH_URL={SITE}/w/api.php", "-s", "DOWNLOAD_DELAY=0", "-s", "FOCUSED_CONTACT=me@a.test")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", TUTORIAL, re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line)
            if program == "focused":
                command(*words, *local).wait()
            else:
                subprocess.run(line, shell=True, check=True)
    assert set(names["chunks"]["title"]) == {f"Java_{n}" for n in range(8)}
    assert "as you marked it" in command("explain", "island", f"{SITE}/wiki/Bali").wait().printed
    assert set(pd.read_parquet("corpus/data")["title"]) == {"Java", "Jakarta"}
