import json
import re

from tests.web import Answer, prose

API = "http://search.test/search"
SEARCH = {"search": "searxng", "FOCUSED_SEARCH_URL": API}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_dry_run_shows_the_reading_queries_and_hits_and_leaves_nothing(web, crawl, tmp_path):
    hits = [
        {"url": "http://a.test/birds", "title": "Birds \x1b[2J and owls", "content": prose("birds", 0, 30)},
        {"url": "http://b.test/payroll", "title": "Payroll", "content": prose("tax", 0, 30)},
    ]
    web[f"{API}*"] = json.dumps({"results": hits})
    run = crawl("--dry-run", "-O", "out.csv", JOBDIR=None, contact="ann@birdlab.org", **SEARCH)
    predicted = {url: float(number) for number, url in re.findall(r"(\d\.\d\d)  (\S+)", run.printed)}
    assert predicted["http://a.test/birds"] > predicted["http://b.test/payroll"]
    assert run.printed.startswith('Looking for pages on "birds"')
    assert "Queries:\n  birds\n" in run.printed
    assert "\x1b" not in run.printed
    (visit,) = web.visits
    assert re.fullmatch(r"focused/.*ann@birdlab\.org\)", visit.headers["user-agent"])
    assert [path.name for path in tmp_path.iterdir() if not path.name.startswith("output-")] == []


def test_a_dry_run_whose_search_fails_still_shows_the_queries(web, start):
    web[f"{API}*"] = Answer("", 403)
    run = start(dry_run="true", **SEARCH)
    assert "search.formats" in run.error
    assert "Queries:\n  birds\n" in run.printed
    assert not run.folder.exists()


def test_a_dry_run_of_a_site_names_its_start_and_changes_no_folder(web, crawl):
    (url,) = web.add_site("a.test", 1)
    folder = crawl(site=url, dry_run="false").folder
    before, visits = files_in(folder), len(web.visits)
    printed = crawl(topic=None, dry_run="true").printed
    assert f"It would start at 1 seed:\n  {url}\nIt would make no search." in printed
    assert (files_in(folder), len(web.visits)) == (before, visits)
