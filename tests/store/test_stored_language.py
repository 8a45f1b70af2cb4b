import json
import sqlite3

from tests.web import page

SEED = "http://a.test/"


def test_a_crawl_that_stored_a_code_of_three_letters_resumes(web, crawl):
    web[SEED] = page("birds", 0)
    run = crawl(seeds=SEED)
    with sqlite3.connect(run.folder / "state.sqlite") as state:
        (job,) = state.execute("SELECT value FROM memory WHERE name = 'job'").fetchone()
        state.execute(
            "UPDATE memory SET value = ? WHERE name = 'job'", (json.dumps(json.loads(job) | {"language": "eng"}),)
        )
    state.close()
    assert crawl(seeds=SEED, language="eng").urls == [SEED]
