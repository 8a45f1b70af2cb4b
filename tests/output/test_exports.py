"""What a crawl leaves behind, and how it presents itself."""

import json

import psutil
import pytest

from focused.output.csv_rows import cell
from tests.running import read_csv, wait_until
from tests.web import link, page, prose

SEED = "http://a.test/"


def test_an_item_tells_the_page_and_how_it_was_reached(web, crawl, tmp_path):
    web[SEED] = page("birds", 0, link("/birds/owls", "owls", "birds"), link("/tax", "payroll", "tax"))
    web["http://a.test/birds/owls"] = page("birds", 1, "<nav><a href='/'>Shop menu</a></nav>", title="Owls")
    web["http://a.test/tax"] = page("tax", 2)
    run = crawl("-O", "out.json", seeds=SEED, keep="all", prune="false", _job="from-scrapyd")
    seed, owls, tax = run.items
    assert json.loads((tmp_path / "out.json").read_text()) == run.items
    assert (seed["is_seed"], seed["depth"], seed["parent_url"]) == (True, 0, None)
    assert (owls["is_seed"], owls["depth"], owls["parent_url"], owls["anchor_text"]) == (False, 1, SEED, "owls")
    assert (owls["title"], owls["text"], owls["relevant"], tax["relevant"]) == ("Owls", prose("birds", 1), True, False)
    assert list(owls["attributes"]) == ["url_words", "anchor_text", "parent_page", "surrounding_text"]
    assert 0 <= tax["predicted"] < owls["predicted"] <= 1
    assert [row["url"] for row in read_csv(run.folder / "pages.csv")] == run.urls


def test_formulas_stay_text_in_both_csv_files(web, crawl, tmp_path):
    web[SEED] = page("birds", 0, '<p>café, "quoted"</p>', title="=1+1")
    run = crawl("-O", "out.csv", seeds=SEED)
    for path in (run.folder / "pages.csv", tmp_path / "out.csv"):
        (row,) = read_csv(path)
        assert path.read_bytes().startswith(b"\xef\xbb\xbf")
        assert (row["title"], row["text"]) == ("'=1+1", run.items[0]["text"])
        assert json.loads(row["attributes"]) == run.items[0]["attributes"]
    assert run.items[0]["title"] == "=1+1"


@pytest.mark.parametrize("text", ["=A1", "+1", "-2+3", "@SUM(1)", "\tx", "  =1", "\n=1", "\uff1d1"])
def test_each_way_to_begin_a_formula_is_defused(text):
    assert cell(text) == f"'{text}"


def test_a_long_cell_fits_excel():
    assert len(cell("\U0001f426" * 20_000).encode("utf-16-le")) // 2 <= 32_767


def test_a_row_says_that_its_cell_was_cut_in_both_csv_files_and_only_there(web, crawl, tmp_path):
    web[SEED] = page("birds", 0, link("/birds/long", "owls", "birds"))
    web["http://a.test/birds/long"] = page("birds", 1, *(f"<p>{prose('birds', n)}</p>" for n in range(2, 70)))
    run = crawl("-O", "out.csv", seeds=SEED, keep="all")
    assert [(len(item["text"]) > 32_000, item["cut"]) for item in run.items] == [(False, []), (True, [])]
    for path in (run.folder / "pages.csv", tmp_path / "out.csv"):
        assert [json.loads(row["cut"]) for row in read_csv(path)] == [[], ["csv"]]


def test_without_jobdir_each_crawl_gets_a_new_folder(web, crawl, tmp_path):
    web[SEED] = page("birds", 0)
    for _ in range(2):
        crawl(seeds=SEED, JOBDIR=None)
    assert len(list(tmp_path.glob("crawls/birds-*/pages.csv"))) == 2


def is_listening(process):
    return any(connection.status == psutil.CONN_LISTEN for connection in process.net_connections())


def test_it_says_who_it_is_and_listens_on_no_port(web, start):
    run = start(seeds=web.add_site("a.test", 50)[0], FOCUSED_CONTACT="me@example.org", DOWNLOAD_DELAY=0.2)
    wait_until(lambda: web.fetched)
    assert is_listening(psutil.Process())  # the test's own server
    assert not is_listening(psutil.Process(run.pid))
    assert all(v.headers["user-agent"].startswith("focused/") for v in web.visits)
    assert "me@example.org" in web.visits[0].headers["user-agent"]
