import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from focused.corpus.chunks import chunks_of
from focused.corpus.outline import MarkdownPage
from focused.corpus.segments import count_words
from focused.extraction.document import RawResponse
from focused.extraction.landmarks import landmarks_of
from focused.extraction.responses import extract
from focused.output.markdown import markdown_of
from focused.store.pages import Page
from tests.web import prose

MARKDOWN = MarkdownIt("commonmark").enable("table")
TAG = "&lt;img src=x onerror=alert(1)&gt;"
CODE = "```\ndef hoot():\n\n    # not a heading\n    return 1\n```"
TABLE = "| Owl | Wing |\n|---|---|\n| Barn | 29 |"
PIECES = ["# A", "## B c", CODE, TABLE, "One. Two three!", "word " * 30, "\n", "猫头鹰在夜里。", "```", "\r", "\x0c"]
PIECES += ["> ", "- ", "> - ```", "    a b", "`a b c d e f g h`"]
ELEMENTS = [
    "<h2>Owls at night</h2>",
    f"<p>They hoot. See {TAG} and <code>one two {TAG} ` three four five six seven</code> ~~~ too.</p>",
    f"<p>Read <a href='/a'>the long. Story <code>of {TAG} here</code> and there</a>:</p>",
    "<pre>" + f"a {TAG}\n\n```\n  b\n" * 4 + "</pre>",
    "<table><tr><th>Owl<th>Call" + f"<tr><td>Barn<td><code>a b {TAG} c d</code>" * 4 + "</table>",
    "<dl><dt>Barn owl<dd>It screeches.</dl>",
    *("<ul><li>", "<li>", "</ul>", "<ol start=99><li>", "</ol>", "<blockquote>", "</blockquote>"),
]

both_forms = pytest.mark.parametrize("is_plain", [False, True], ids=["markdown", "plain"])


def texts(markdown, words):
    return [chunk.text for chunk in chunks_of(MarkdownPage(markdown), words)]


def response_of(markup):
    body = f"<title>Owls</title><main><div class=titlepage></div>{markup}</main>".encode()
    return RawResponse(url="http://a.test/", headers={"content-type": "text/html; charset=utf-8"}, body=body)


def split(markup, words, is_plain=False):
    response = response_of(markup)
    content = MarkdownPage(markdown_of(Page(url=response.url), response), landmarks_of(response))
    return chunks_of(content, words, extract(response).text if is_plain else None)


def paragraph(seed, words):
    return f"<p>{prose('birds', seed, words)}</p>"


def letters(text):
    return Counter(re.findall(r"\w", text))


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8)), st.integers(1, 40), st.booleans())
def test_chunks_of_any_text_lose_nothing(pieces, words, is_plain):
    markdown = "\n".join(pieces)
    text = markdown.replace("#", "").replace("```", "") if is_plain else markdown
    chunks = [chunk.text for chunk in chunks_of(MarkdownPage(markdown), words, text if is_plain else None)]
    assert letters("".join(chunks)) >= letters(text)
    assert all(map(count_words, chunks))
    if is_plain:
        assert all(count_words(chunk) <= words for chunk in chunks)


@given(st.lists(st.sampled_from(ELEMENTS), max_size=9), st.integers(30, 60) | st.integers(1, 30))
def test_no_cut_leaves_a_fence_open_or_makes_a_tag_live(elements, words):
    chunks = [chunk.text for chunk in split("".join(elements), words)]
    for chunk in chunks:
        assert "<img" not in MARKDOWN.render(chunk)
        assert count_words(chunk) <= words or words < 30  # fences within quotations count too
        for fence in (token for token in MARKDOWN.parse(chunk) if token.type == "fence"):
            assert fence.map[1] - fence.map[0] == fence.content.count("\n") + 2
    assert "".join(chunks).count("onerror") == "".join(elements).count("onerror")


def test_headings_come_before_paragraphs_and_those_before_sentences():
    markdown = "# Owls\n\n## Food\n\nThey eat mice.\n\nAnd voles too."
    markdown += "\n\n## Call\n\nThey hoot at dusk. Some of them screech instead."
    assert [chunk[:2] for chunk in chunks_of(MarkdownPage(markdown), 7)] == [
        ("# Owls\n\n## Food\n\nThey eat mice.", ["Owls", "Food"]),
        ("And voles too.", ["Owls", "Food"]),
        ("## Call\n\nThey hoot at dusk.", ["Owls", "Call"]),
        ("Some of them screech instead.", ["Owls", "Call"]),
    ]


def test_code_and_tables_stay_whole_where_they_fit():
    markdown = f"Here is some code.\n\n{CODE}\n\nAnd here is a table.\n\n{TABLE}"
    assert texts(markdown, 12) == ["Here is some code.", CODE, "And here is a table.", TABLE]


def test_plain_text_is_split_where_its_markdown_has_headings_and_code():
    text = "Owls\nThey hunt by night.\nif owl:\n\n    hoot(1, 2)\nCall\nThey hoot."
    markdown = "# Owls\n\nThey **hunt** by night.\n\n```\nif owl:\n\n    hoot(1, 2)\n```\n\n## Call\n\nThey hoot."
    assert [chunk[:2] for chunk in chunks_of(MarkdownPage(markdown), 7, text)] == [
        ("Owls\nThey hunt by night.", ["Owls"]),
        ("if owl:\n\n    hoot(1, 2)", ["Owls"]),
        ("Call\nThey hoot.", ["Owls", "Call"]),
    ]


@both_forms
def test_a_term_stays_with_its_description_and_is_its_anchor(is_plain):
    term = "option{} (a, b, c, d, e, f, g, h, i, j, k, l, ...)"
    entries = (f"<dt id=o{n}>{term.format(n)}<dd>{paragraph(n, 30 + 7 * n)}" for n in range(9))
    chunks = split(f"<h2>Options</h2><dl>{''.join(entries)}</dl>", 110, is_plain)
    assert len(chunks) > 5
    for chunk in chunks[1:]:
        assert chunk.text.startswith(term.format(chunk.anchor[1:]))
        assert chunk.headings == ["Options"]


@both_forms
@pytest.mark.parametrize("lead_in", ["<h3>Here it is</h3>", "<p>It goes like this:</p>", "<p><b>Its call</b></p>"])
def test_a_lead_in_stays_with_a_paragraph_that_would_just_fit_alone(lead_in, is_plain):
    chunks = split(f"{paragraph(1, 50)}{lead_in}<p>{'Owls hoot at every dusk. ' * 20}</p>", 100, is_plain)
    (with_lead_in,) = (chunk.text for chunk in chunks if re.sub("<.*?>", "", lead_in) in chunk.text)
    assert with_lead_in.endswith("Owls hoot at every dusk.")


@both_forms
@pytest.mark.parametrize("box", ["div class=note", "div class='x admonition-tip'", "div role=note"])
def test_a_box_heads_nothing(box, is_plain):
    markup = f"<h2>Nests</h2>{paragraph(1, 60)}<{box}><h3>Note</h3>{paragraph(2, 60)}</div>{paragraph(3, 60)}"
    chunks = split(markup, 80, is_plain)
    assert [chunk.headings for chunk in chunks] == [["Nests"]] * 3
    assert chunks[1].text.strip("*").startswith("Note")


def test_a_section_that_is_called_notes_keeps_its_heading():
    markup = f"<h2>Nests</h2>{paragraph(1, 60)}<div id=note class=release-note><h2>Note</h2>{paragraph(2, 60)}</div>"
    assert [chunk.headings for chunk in split(markup, 80)] == [["Nests"], ["Note"]]


@both_forms
def test_a_short_section_joins_a_neighbour_under_that_ones_heading(is_plain):
    markup = f"<h1>Owls</h1><p>On owls.</p><h2 id=n>Nests</h2>{paragraph(1, 80)}<h2 id=e>Eggs</h2>{paragraph(2, 80)}"
    first, second = split(f"{markup}<h2 id=s>See Also</h2><p>Hawks</p>", 120, is_plain)
    assert (first[1:], second[1:]) == ((["Owls", "Nests"], "n"), (["Owls", "Eggs"], "e"))
    assert second.text.endswith("Hawks")


@both_forms
@pytest.mark.parametrize(
    "opening",
    [
        "<h2 id=eggs>Eggs</h2>",
        "<h2><a name=eggs></a>Eggs</h2>",
        "<h2><a id=eggs href=#eggs>#</a>Eggs</h2>",
        "<a name=eggs></a> <h2>Eggs</h2>",
        "<section id=eggs> <span id=label></span><div><h2>Eggs</h2></div>",
        "<section id=eggs><h2 id=nests>Eggs</h2>",
        "<h2>Eggs</h2><a name=eggs></a>",
    ],
)
def test_a_chunk_has_the_nearest_anchor(opening, is_plain):
    markup = f"<h2 id=nests>Nests</h2>{paragraph(1, 60)}{opening}{paragraph(2, 60)}<h3>Size</h3>{paragraph(3, 60)}"
    assert [chunk.anchor for chunk in split(markup, 80, is_plain)] == ["nests", "eggs", "eggs"]


@pytest.mark.parametrize("around", ["", "<ol><li>Do<ul><li>This", "<blockquote>"])
def test_each_part_of_a_listing_is_code_in_its_language(around):
    listing = "".join(f"if owl{n}:\n    hoot({n}, 1)\n" for n in range(30))
    chunks = split(f"{around}<pre><code class=language-py>{listing}</code></pre>", 50)
    fences = [token for chunk in chunks for token in MARKDOWN.parse(chunk.text) if token.type == "fence"]
    assert len(fences) == len(chunks) > 2
    assert "".join(fence.content for fence in fences) == listing
    assert all(fence.info == "py" for fence in fences)


@both_forms
def test_each_part_of_a_table_has_the_header_and_whole_rows(is_plain):
    rows = "".join(f"<tr><td>Owl{n}<td>It hoots. It has {n} eggs." for n in range(60))
    chunks = split(f"<table><tr><th>Name<th>Habits{rows}</table>", 100, is_plain)
    tables = [[" ".join(re.findall(r"[\w.]+", line)) for line in chunk.text.split("\n")] for chunk in chunks]
    assert [table[0] for table in tables] == ["Name Habits"] * len(chunks)
    assert [row for table in tables for row in table[1:] if row] == [
        f"Owl{n} It hoots. It has {n} eggs." for n in range(60)
    ]
    assert all(count_words(chunk.text) <= 100 for chunk in chunks)


@pytest.mark.parametrize(
    "sentence",
    [
        "उल्लू रात में चूहों का शिकार करता है। ",
        "นกฮูกเป็นนกที่ออกหากินในเวลากลางคืน ",
        "猫头鹰在夜里捕食老鼠，也吃昆虫。",
        "هل تصطاد البومة الفئران في الليل دائما؟ ",
        "Dr. Owl of the U.S. Army **hunts mice.** ",
    ],
)
def test_a_paragraph_is_cut_between_sentences_in_any_script(sentence):
    chunks = texts(sentence * 300, 100)
    assert sum(chunk.count(sentence.strip()) for chunk in chunks) == 300
    assert all(count_words(chunk) <= 100 for chunk in chunks)


def test_thai_without_spaces_is_cut_between_words():
    words = ["โรงเรียน", "ประเทศ", "อาหาร", "หนังสือ"]
    chunks = texts("".join(words) * 20, 50)
    assert len(chunks) > 10
    assert all(re.fullmatch(f"(?:{'|'.join(words)})+", chunk) for chunk in chunks)


def test_a_sentence_that_begins_a_chunk_does_not_become_a_list():
    assert texts("They lay eggs. - Or they do not.", 5) == ["They lay eggs.", "\\- Or they do not."]


def test_a_paragraph_added_at_the_end_of_a_long_section_leaves_most_chunks_as_they_were():
    paragraphs = [prose("birds", number, 45).capitalize() for number in range(81)]
    before, after = (set(texts("\n\n".join(some), 200)) for some in (paragraphs[:-1], paragraphs))
    assert len(before - after) < len(before) / 3


@both_forms
def test_emphasis_that_markdown_writes_as_tags_is_no_part_of_a_heading(is_plain):
    markup = f"{paragraph(1, 60)}<h2 id=e>Their<b>(eggs)</b>now</h2>{paragraph(2, 60)}"
    assert "<strong>" in split(markup, 80)[1].text
    assert split(markup, 80, is_plain)[1][1:] == (["Their(eggs)now"], "e")
