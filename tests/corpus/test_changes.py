import pytest

import focused
from tests.corpus.test_export import write_rows
from tests.running import read_lines
from tests.web import Answer, page, prose

LICENCE = "https://creativecommons.org/licenses/by-nc/4.0/"


def test_a_page_whose_terms_change_is_changed_after_a_refresh(web, crawl, tmp_path):
    heads = {"same": "", "noai": "<meta name=robots content=noai>", "licence": f"<link rel=license href={LICENCE}>"}
    web.update({f"http://a.test/{name}": page("birds", name) for name in heads})
    folder = crawl(seeds=list(web)).folder
    focused.export(folder, tmp_path / "all.jsonl")
    web.update({f"http://a.test/{name}": page("birds", name, head=head) for name, head in heads.items()})
    crawl(refresh="true")
    focused.export(folder, tmp_path / "changes.jsonl", changes_since=tmp_path / "all.jsonl")
    changes = {row["url"]: row["change"] for row in read_lines(tmp_path / "changes.jsonl")}
    assert changes == {"http://a.test/noai": "changed", "http://a.test/licence": "changed"}


def test_an_opt_out_in_the_headers_of_a_304_is_a_change(web, crawl, tmp_path):
    def answer(visit):
        if "if-none-match" in visit.headers:
            return Answer(status=304, headers=headers)
        return Answer(page("birds", 1), headers=headers)

    web["http://a.test/owl"], headers = answer, {"ETag": '"1"'}
    folder = crawl(seeds=list(web)).folder
    focused.export(folder, tmp_path / "all.jsonl")
    headers["X-Robots-Tag"] = "noai"
    crawl(refresh="true")
    focused.export(folder, tmp_path / "changes.jsonl", changes_since=tmp_path / "all.jsonl")
    assert [(row["change"], row["opt_outs"]) for row in read_lines(tmp_path / "changes.jsonl")] == [
        ("changed", ["noai"])
    ]


@pytest.mark.parametrize("name", ["all.csv", "all.csv.gz", "all.CSV.zst", "all.json.xz", "all.parquet", "all/"])
def test_an_export_in_any_format_shows_just_the_changes_to_what_pages_say(tmp_path, name):
    facts = {"title": '=Owls, "é"', "author": None, "opt_outs": ["noai"], "license": None, "relevant": True}
    edits = [{}, {"relevance": 0.8}, {"title": "Owls"}, {"opt_outs": []}, {"license": LICENCE}, {"relevant": False}]
    rows = [{"url": f"http://a.test/{n}", "text": prose("birds", n)} | facts for n in range(len(edits))]
    focused.export(write_rows(tmp_path / "in.jsonl", *rows), f"{tmp_path}/{name}")
    edited = write_rows(tmp_path / "in.jsonl", *map(dict.__or__, rows, edits))
    focused.export(edited, tmp_path / "changes.jsonl", changes_since=tmp_path / name)
    changes = [(row["url"], row["change"]) for row in read_lines(tmp_path / "changes.jsonl")]
    assert changes == [(row["url"], "changed") for row in rows[2:]]


def test_an_earlier_export_that_is_cut_short_is_refused(tmp_path):
    source, earlier = write_rows(tmp_path / "in.jsonl", {"text": prose("birds", 1)}), tmp_path / "all.csv.gz"
    focused.export(source, earlier)
    earlier.write_bytes(earlier.read_bytes()[:-40])
    with pytest.raises(focused.FocusedError, match="is cut short"):
        focused.export(source, tmp_path / "changes.jsonl", changes_since=earlier)
