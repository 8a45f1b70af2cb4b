"""Store what a release leaves behind, for test_releases.py to open.

python -m tests.releases.pin CHECKOUT_OF_THE_RELEASE tests/releases/COMMIT
"""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.programs import RedisServer
from tests.releases.site import API, ARGUMENTS, CHUNKING, PAGES, SEED, build, second_database
from tests.running import environment
from tests.web import Web

SAVE_A_JUDGE = """
import pickle, sys, focused
from pathlib import Path
judge = focused.Judge("birds", exclude="penguin", examples=["Rooks are birds that nest in colonies in tall trees."])
Path(sys.argv[1]).write_bytes(pickle.dumps(judge))
"""


def main(release, out):
    web = Web()
    build(web)
    out.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)

        def run(*words):
            env = environment(web.url) | {"PYTHONPATH": str(release)}
            command = [sys.executable, "-m", "focused", *words, "-s", "DOWNLOAD_DELAY=0"]
            subprocess.run(command, env=env, cwd=scratch, check=True)

        (scratch / "marks.csv").write_text("url,relevant\nhttp://b.test/birds/1,false\n")
        given = ARGUMENTS | {"max_pages": PAGES, "model": "svm", "feedback": "marks.csv"}
        crawl = ["crawl", "-s", f"FOCUSED_SEARCH_URL={API}", *(f"-a{name}={value}" for name, value in given.items())]
        run(*crawl, "-s", "JOBDIR=folder", "-s", "FOCUSED_FORMATS=")
        shutil.move(scratch / "folder/model.joblib", out)

        redis = RedisServer(tempfile.mkdtemp(dir=scratch))
        run(*crawl, "-s", f"REDIS_URL={redis.url}")
        run("gather", "-a", "topic=birds", "-s", f"REDIS_URL={redis.url}", "gathered")
        run(*crawl, "-s", f"REDIS_URL={second_database(redis.url)}", "-s", "FOCUSED_BODIES=bodies")
        redis.client.save()
        shutil.copy(Path(redis.client.config_get("dir")["dir"], "dump.rdb"), out)
        redis.stop()

        example = re.search(r"```python\n(.*?)```", (release / "docs/add-on.md").read_text(), re.DOTALL)[1]
        (scratch / "notes.py").write_text(example.replace("http://example.test/", SEED))
        run("runspider", "notes.py", "-s", "JOBDIR=addon", "-s", 'FOCUSED_ARGUMENTS={"max_pages": 6}', "-L", "ERROR")

        env = environment(web.url) | {"PYTHONPATH": str(release)}
        subprocess.run([sys.executable, "-c", SAVE_A_JUDGE, out / "judge.pickle"], env=env, cwd=scratch, check=True)

        run("export", "folder", "-O", "exports/pages.jsonl")
        run("export", "folder", *CHUNKING, "-O", "exports/chunks.jsonl")
        run("filter", "--topic", "birds", "exports/pages.jsonl", "-O", "shards/")

        with tarfile.open(out / "folders.tar.xz", "w:xz") as tar:
            for name in ("folder", "addon", "gathered/pages.json", "bodies", "exports", "shards"):
                tar.add(scratch / name, name, filter=lambda member: None if member.name.endswith(".log") else member)


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))
