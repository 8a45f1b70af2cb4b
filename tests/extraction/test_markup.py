"""Markdown and reStructuredText, from a response or a file to its row and its chunks."""

import json

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from focused.extraction import markup
from focused.extraction.document import RawResponse, TextFormat
from focused.extraction.responses import extract
from focused.output.markdown import markdown_of, markdown_of_row
from focused.sources.documents import read_document
from focused.store.pages import Page
from tests.running import read_lines
from tests.web import Answer, page, prose

CODE = "```sh\n# count them\nowl_count --all\n```"
FIRST, SECOND = prose("birds", 1, 60), prose("birds", 2, 60)
MARKDOWN = f"# Owls\n\n{FIRST}\n\n## Setting up\n\n{SECOND} See [birds](http://a.test/next).\n\n{CODE}"
RST = f"Owls\n====\n\n{FIRST}\n\nSetting up\n----------\n\n{SECOND} See `birds <next>`_."


def read(text, name="owls.md", kind="text/plain"):
    """Return the document and its Markdown."""
    response = RawResponse(url=f"http://a.test/{name}", body=text.encode(), headers={"content-type": kind})
    document = extract(response)
    return document, markdown_of(Page(url=response.url, text=document.text), response)


def chunks_of(command, source, tmp_path):
    command("export", source, "--text", "markdown", "--chunk-words", 100, "-O", "chunks.jsonl").wait()
    return read_lines(tmp_path / "chunks.jsonl")


@pytest.mark.parametrize(
    ("name", "kind", "text"),
    [("owls", "text/markdown", MARKDOWN), ("owls", "text/x-rst", RST), ("llms-full.txt", "text/plain", MARKDOWN)],
    ids=["markdown", "rst", "plain"],
)
def test_a_source_is_crawled_with_its_links_and_chunked_by_headings(web, crawl, command, tmp_path, name, kind, text):
    url = f"http://a.test/{name}"
    web.update({url: Answer(text, headers={"Content-Type": kind}), "http://a.test/next": page("birds", 3)})
    run = crawl(seeds=url)
    assert [item["url"] for item in run.items] == [url, "http://a.test/next"]
    assert (run.items[0]["title"], run.items[0]["text"]) == ("Owls", text)
    chunks = [chunk for chunk in chunks_of(command, run.folder, tmp_path) if chunk["url"] == url]
    assert [chunk["headings"] for chunk in chunks] == [["Owls"], ["Owls", "Setting up"]]
    assert chunks[1]["text"].startswith(f"## Setting up\n\n{SECOND} See [birds](http://a.test/next).")


@pytest.mark.parametrize("name", ["owls.md", "notes", "rows.jsonl"])
def test_filtered_markdown_stays_markdown_and_is_chunked_by_its_headings(command, tmp_path, name):
    (tmp_path / "notes").mkdir()
    for file in ("owls.md", "notes/owls.txt"):
        (tmp_path / file).write_text(f"---\ntitle: All about owls\n---\n\n{MARKDOWN}")
    (tmp_path / "rows.jsonl").write_text(json.dumps({"title": "All about owls", "text": MARKDOWN}))
    command("filter", "-a", "topic=birds", name, "-O", "out.jsonl").wait()
    (row,) = read_lines(tmp_path / "out.jsonl")
    assert (row["title"], row["text"], row["text_format"]) == ("All about owls", MARKDOWN, "markdown")
    chunks = chunks_of(command, "out.jsonl", tmp_path)
    assert [chunk["headings"] for chunk in chunks] == [["Owls"], ["Owls", "Setting up"]]
    assert "\n\n".join(chunk["text"] for chunk in chunks) == MARKDOWN


@pytest.mark.parametrize(
    ("text", "name", "kind", "expected"),
    [
        ("Owls *hoot*.", "README.MD?raw=1", "application/octet-stream", "markdown"),
        ("Owls *hoot*.", "owls.rst.txt", "text/plain", "rst"),
        ("```\n<html>\n```", "owls.md", "text/plain", "markdown"),
        ("# Owls\r\n\r\nThey hoot.", "owls", "text/plain", "markdown"),
        ("# Owls\nSee [more](more.md).", "owls", "text/plain", "markdown"),
        ("#!/bin/sh\n\n# Count\n\n# the owls\nwc -l *", "count", "text/plain", None),
        ("Owls\n\nThey *hoot* at #1.", "owls.txt", "text/plain", None),
    ],
)
def test_the_format_is_known_by_type_name_or_look(text, name, kind, expected):
    assert read(text, name, kind)[0].text_format == expected


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: 'Owls: a guide'\nauthor: [Ann, Bo]\ndate: 2020-03-04\ntags: {a: 1}\n---\n",
        "\ufeff--- \r\nTitle: Owls: a guide\r\nauthors: Ann; Bo\r\ndate: 2020-03-04\r\n...\r\n\r\n",
        "+++\ntitle = 'Owls: a guide'\nauthors = ['Ann', 'Bo']\ndate = 2020-03-04T10:00:00Z\n+++\n",
    ],
    ids=["YAML", "YAML as people type it", "TOML"],
)
def test_front_matter_describes_the_page_and_is_no_part_of_its_text(front, tmp_path):
    (path := tmp_path / "owls.md").write_bytes((front + MARKDOWN).encode())
    sent, markdown = read(front + MARKDOWN)
    for document in (sent, read_document(path)):
        assert (document.title, document.author, document.published) == ("Owls: a guide", "Ann; Bo", "2020-03-04")
        assert document.text == markdown == MARKDOWN


@pytest.mark.parametrize("part", ["Owls hoot.", "# Owls", "Note: owls: two\nof them hoot."])
def test_text_between_two_rules_is_no_front_matter(part):
    assert part in read(f"---\n{part}\n\n---\n\n{FIRST}")[0].text


@pytest.mark.parametrize(
    "part",
    [
        "| Owl | Wing |\n| --- | --- |\n| Barn | 29 |",
        "- [x] Count\n- [ ] Ring",
        r"It is $a_i * b_j \{x\}$, from $5 to $6.",
        "## References\n\n- Ames, J. (1998). Owls. Oxford, pp. 3-9.",
        "See [the nests](../nests.md#size).",
    ],
)
def test_a_files_markdown_comes_out_as_it_went_in(part):
    text = f"{FIRST}\n\n{SECOND}\n\n{part}"
    assert markdown_of_row({"text": text, "text_format": "markdown"}) == text


def test_a_placeholder_in_angle_brackets_stays_and_no_markup_comes_alive():
    text = "Use a <select> with <path>. [Go](javascript:x) <a href=javascript:x>on</a>\n\n<img src=x onerror=x>\n\nEnd"
    shown = LexborHTMLParser(MarkdownIt().render(read(text)[1]))
    assert not shown.css("a, img, select")
    assert shown.text().split() == "Use a <select> with <path>. [Go](javascript:x) on End".split()


def test_sphinxs_directives_and_roles_keep_their_words_and_links():
    text = (
        ".. class:: Owl(name)\n   :noindex:\n\n   Calls :func:`hoot` as in :ref:`the guide <guide>`.\n\n"
        "   .. versionadded:: 2.1\n\n.. code-block:: python\n   :linenos:\n\n   Owl('barn')\n\n"
        ".. toctree::\n   :maxdepth: 1\n\n   Nests <nests>\n"
    )
    document, markdown = read(text, "owls.rst")
    assert markdown.split("\n\n") == [
        "Owl(name)",
        "Calls `hoot` as in the guide.",
        "Added in version 2.1",
        "```\nOwl('barn')\n```",
        "- [Nests](http://a.test/nests.rst)",
    ]
    assert [link.url for link in document.links] == ["http://a.test/nests.rst"]


@pytest.mark.parametrize(
    "directive",
    ["include:: {}", "raw:: html\n   :file: {}", "csv-table::\n   :file: {}", "image:: {}\n   :loading: embed"],
)
def test_restructured_text_cannot_read_a_file(directive, tmp_path):
    (path := tmp_path / "private.svg").write_text("<svg><text>unlisted</text></svg>")
    html = markup.render(f"Owls hoot.\n\n.. {directive.format(path)}\n", TextFormat.RST).html
    assert ("Owls hoot." in html, "unlisted" in html) == (True, False)


def test_a_source_that_is_too_long_to_render_is_read_as_plain_text(monkeypatch):
    monkeypatch.setitem(markup.LONGEST, TextFormat.MARKDOWN, 100)
    document, _ = read(MARKDOWN)
    assert (document.text, document.text_format) == (MARKDOWN, None)
