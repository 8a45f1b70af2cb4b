"""`focused links`."""

import json

import pandas as pd
import pytest

from tests.running import read_lines
from tests.web import Answer, link, page, prose, redirect

SEED = "http://a.test/"
COLUMNS = (
    "url parent_url anchor_text url_words anchor_text_relevance parent_page surrounding_text predicted state relevant"
)


class Blank:
    def process_item(self, item):
        return item | {"text": item["text"].replace("ann@a.test", "")}


@pytest.fixture
def site(web):
    names = ("kept", "moved", "missing", "barred", "dull")
    good = [link(f"/birds/{name}", "=birds", "birds") for name in names]
    web[SEED] = page("birds", 0, *good, link("/tax", "ann@a.test", "tax"))
    web[f"{SEED}robots.txt"] = "User-agent: *\nDisallow: /birds/barred"
    web[f"{SEED}birds/kept"], web[f"{SEED}birds/target"] = page("birds", 1), page("birds", 2)
    web[f"{SEED}birds/moved"], web[f"{SEED}birds/missing"] = redirect("/birds/target"), Answer(status=404)
    web[f"{SEED}birds/dull"] = page("tax", 3, f"<p>{prose('tax', 4, 600)}", link("/birds/last", "birds"))


def test_each_link_has_a_row_that_says_what_became_of_it(site, crawl, command, tmp_path):
    run = crawl(seeds=SEED, strategy="paper", max_pages=4)
    assert "Wrote 9 links" in command("links", run.folder, "-O", "links.jsonl").wait().said
    rows = {row["url"].removeprefix(SEED): row for row in read_lines(tmp_path / "links.jsonl")}
    assert {name: (row["state"], row["relevant"]) for name, row in rows.items()} == {
        **dict.fromkeys(("", "birds/kept", "birds/moved", "birds/target"), ("fetched", True)),
        "birds/dull": ("fetched", False),
        "birds/missing": ("failed", None),
        "birds/last": ("waiting", None),
        **dict.fromkeys(("birds/barred", "tax"), ("dropped", None)),
    }
    item, row = next(item for item in run.items if item["url"].endswith("kept")), rows["birds/kept"]
    assert list(row) == COLUMNS.split()
    assert list(row.values())[3:8] == pytest.approx([*item["attributes"].values(), item["predicted"]], abs=1e-4)
    assert rows["tax"]["predicted"] < 0.5 < rows["birds/last"]["predicted"]

    for name, read in (("links.csv", pd.read_csv), ("links.parquet", pd.read_parquet)):
        command("links", run.folder, "-O", name).wait()
        assert read(tmp_path / name)["predicted"].tolist() == [row["predicted"] for row in rows.values()]
    assert "'=birds" in (tmp_path / "links.csv").read_text()
    assert "the crawl's own files" in command("links", run.folder, "-O", run.folder / "pages.csv").error
    assert "not a crawl's folder" in command("links", "nowhere", "-O", "links.csv").error


def test_anchors_of_a_page_that_a_pipeline_edited_are_left_out(site, crawl, command):
    run = crawl(seeds=SEED, strategy="bfs", max_pages=2, ITEM_PIPELINES=json.dumps({f"{__name__}.Blank": 1}))
    rows = list(map(json.loads, command("links", run.folder, "-O", "-").wait().printed.splitlines()))
    assert [row["anchor_text"] for row in rows if row["parent_url"]] == [None] * 6
    assert rows[-1]["predicted"] < 0.5 < rows[-2]["predicted"]
