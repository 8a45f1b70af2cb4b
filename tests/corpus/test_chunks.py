from hypothesis import given
from hypothesis import strategies as st

from focused.corpus.chunks import chunks_of, count_words

CODE = "```\ndef hoot():\n\n    # not a heading\n    return 1\n```"
TABLE = "| Owl | Wing |\n|---|---|\n| Barn | 29 |"
PARTS = [
    "# A",
    "## B c",
    CODE,
    TABLE,
    "One. Two three!",
    "word " * 30,
    "\n",
    "\n\n",
    "猫头鹰在夜里。",
    "```",
    "\r",
    "\x0c",
]


def texts(markdown, words):
    return [chunk.text for chunk in chunks_of(markdown, markdown, words)]


@given(st.lists(st.sampled_from(PARTS) | st.text(max_size=8)), st.integers(1, 40), st.booleans())
def test_chunks_lose_nothing_and_keep_to_their_size(parts, words, is_plain):
    markdown = "\n".join(parts)
    text = markdown.replace("#", "").replace("```", "") if is_plain else markdown
    chunks = [chunk.text for chunk in chunks_of(text, markdown, words)]
    assert "".join("".join(chunks).split()) == "".join(text.split())
    assert all(0 < count_words(chunk) <= words for chunk in chunks)
    if text.isascii():
        assert " ".join(chunks).split() == text.split()


def test_headings_come_before_paragraphs_and_those_before_sentences():
    markdown = "# Owls\n\n## Food\n\nThey eat mice.\n\nAnd voles too."
    markdown += "\n\n## Call\n\nThey hoot at dusk. Some of them screech instead."
    assert [tuple(chunk) for chunk in chunks_of(markdown, markdown, 7)] == [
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
    assert [tuple(chunk) for chunk in chunks_of(text, markdown, 7)] == [
        ("Owls\nThey hunt by night.", ["Owls"]),
        ("if owl:\n\n    hoot(1, 2)", ["Owls"]),
        ("Call\nThey hoot.", ["Owls", "Call"]),
    ]
