import subprocess
import sys

import pytest
from warcio import ArchiveIterator

from focused.crawler.page_reader import Redirect
from focused.extraction.document import RawResponse
from focused.extraction.responses import extract
from focused.training.replay import Recording, index_warcs
from tests.running import read_lines
from tests.web import Answer, link, page, prose, redirect

SEED = "http://a.test/"
ARTICLE = """<nav>Shop</nav><h2>Owls</h2><ul><li>Barn<li>Tawny</ul><pre><code>if a &lt; b: hoot()</code></pre>
<table><tr><th>Owl<th>Span<tr><td>Barn<td>90</table>
<p>&lt;script&gt;go()&lt;/script&gt; <a href="javascript:go()">bad</a>"""


def test_json_lines_markdown_and_a_warc_that_replays(web, crawl):
    web[SEED] = Answer(
        page("birds", 0, ARTICLE, link("/old", "birds"), title="Owls"),
        headers={"Set-Cookie": "id=secret", "X-Name": "é"},
    )
    web["http://a.test/old"] = redirect("/tax", 301)
    web["http://a.test/tax"] = page("tax", 0)
    run = crawl(seeds=SEED)
    assert read_lines(run.folder / "pages.jsonl") == run.items

    (file,) = (run.folder / "markdown").iterdir()
    markdown = file.read_text()
    for part in ('url: "http://a.test/"', "## Owls", "- Barn\n- Tawny", "```\nif a < b: hoot()\n```", "| Barn | 90 |"):
        assert part in markdown
    assert "[birds](http://a.test/old)" in markdown
    assert not [part for part in ("Shop", "javascript:", "<script>") if part in markdown]

    warc = run.folder / "pages.warc.gz"
    checked = subprocess.run(
        [sys.executable, "-m", "warcio.cli", "check", "-v", warc], capture_output=True, text=True, check=True
    )
    assert checked.stdout.count("digest pass") == 7
    with warc.open("rb") as file:
        records = [(r.rec_headers, r.http_headers) for r in ArchiveIterator(file)][1:]
    assert [(own.protocol, own["WARC-Type"]) for own, _ in records] == [
        ("WARC/1.1", kind) for kind in ("response", "request") * 3
    ]
    (answer, moved), (question, sent) = records[:2]
    assert (moved.get_statuscode(), moved["Location"], sent.statusline) == ("301", "/tax", "/old HTTP/1.1")
    assert question["WARC-Concurrent-To"] == answer["WARC-Record-ID"]
    assert sent["User-Agent"] == web.visits[0].headers["user-agent"]
    recording = Recording(index_warcs([run.folder]))
    assert recording.fetch("http://a.test/old") == Redirect("http://a.test/tax")
    assert recording.fetch("http://a.test/tax").text == prose("tax", 0)
    assert recording.fetch(SEED).text == run.items[0]["text"]
    assert b"id=secret" not in (run.folder / "state.sqlite").read_bytes()


@pytest.mark.parametrize(
    ("markup", "language", "published"),
    [
        ("<html lang=de-AT><meta property=article:published_time content=2024-03-09T10:00Z>", "de", "2024-03-09"),
        ('<script type=application/ld+json>{"datePublished": "2021-1-5"}</script>', "fr", "2021-01-05"),
        (
            "<meta name=date content=2024-13-45><article><time datetime=2020-02-29>x</time></article>",
            "fr",
            "2020-02-29",
        ),
        ("", "fr", None),
    ],
)
def test_language_and_publication_date(markup, language, published):
    text = "Les oiseaux construisent leurs nids dans les arbres et partent vers le sud quand il fait froid."
    document = extract(RawResponse(url=SEED, body=f"{markup}<p>{text}".encode()))
    assert (document.language, document.published) == (language, published)


GRAPH = (
    '{"@graph": [{"@type": "Person", "@id": "#ann", "name": "Ann Lee"},'
    ' {"@type": "Article", "author": {"@id": "#ann"}, "dateModified": "2024-05-01", "license": "https://l.test/by"}]}'
)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"<script type=application/ld+json>{GRAPH}</script>", ("Ann Lee", "2024-05-01", "https://l.test/by")),
        (
            "<meta name=citation_author content='Lee, Ann'><meta name=citation_author content='Roy, Bo'>"
            "<meta property=article:modified_time content=2024-03-09T10:00Z><a rel=license href=/terms>x</a>",
            ("Lee, Ann; Roy, Bo", "2024-03-09", "http://a.test/terms"),
        ),
        (
            "<meta property=article:author content=https://f.test/ann><a rel=author href=/ann> Ann\nLee </a>"
            "<meta name=DC.rights content='CC BY 4.0'>",
            ("Ann Lee", None, "CC BY 4.0"),
        ),
        ('<script type=application/ld+json>[1, {"author": [null, {"name": 5}], "license": 7}]</script>', (None,) * 3),
    ],
)
def test_author_modification_and_license(markup, expected):
    document = extract(RawResponse(url=SEED, body=f"{markup}<p>Owls".encode()))
    assert (document.author, document.modified, document.license) == expected


def test_pandas_and_datasets_load_parquet_and_gzipped_feeds(web, crawl, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets
    import pandas

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    run = crawl("-O", "x.parquet", "-O", "x.jsonl.gz", seeds=web.add_site("a.test", 3)[0])
    frames = [pandas.read_parquet(tmp_path / "x.parquet"), pandas.read_json(tmp_path / "x.jsonl.gz", lines=True)]
    table, lines = (
        datasets.load_dataset(kind, data_files=str(tmp_path / name), cache_dir=str(tmp_path / "cache"), split="train")
        for kind, name in (("parquet", "x.parquet"), ("json", "x.jsonl.gz"))
    )
    for loaded in (*frames, table, lines):
        assert list(loaded["text"]) == [item["text"] for item in run.items]
    assert table.to_list() == run.items
    assert (table.features["author"].dtype, table.features["opt_outs"].feature.dtype) == ("string", "string")


def test_a_crawl_and_filter_keep_exponents_formulas_and_dates(web, crawl, command, tmp_path):
    formula = r"<span hidden><math alttext='\frac{Q_1}{Z}'></math></span><img alt='\frac{Q_1}{Z}'>"
    web[SEED] = f"<h1>Owls</h1><p>23 April 2019<p>{prose('birds', 0)}<p>There are 10<sup>4</sup> nests, or {formula}."
    run = crawl(seeds=SEED, language="eng")
    command("filter", str(run.folder / "pages.warc.gz"), "-a", "topic=birds", "-O", "rows.jsonl").wait()
    (item,), (row,), (file,) = run.items, read_lines(tmp_path / "rows.jsonl"), (run.folder / "markdown").iterdir()
    assert item["published"] == row["published"] == "2019-04-23"
    for text in (item["text"], row["text"], file.read_text()):
        assert r"There are 10⁴ nests, or $\frac{Q_1}{Z}$." in text
