import subprocess
import sys

import pytest

from focused.core.reader import Redirect
from focused.extraction.document import Reply
from focused.extraction.reading import read
from focused.study.recording import Recording, index_warcs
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
    web["http://a.test/old"] = redirect("/tax")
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
    assert checked.stdout.count("digest pass") == 4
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
    document = read(Reply(url=SEED, body=f"{markup}<p>{text}".encode()))
    assert (document.language, document.published) == (language, published)
