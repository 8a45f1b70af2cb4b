import pytest

from focused.base.errors import FocusedError
from focused.sources.documents import MAX_DOCUMENTS, read_examples
from tests.download.test_sitemaps_pdfs_and_rendering import pdf
from tests.web import page, prose


def test_own_documents_outweigh_the_dictionary_and_stay_out_of_the_results(web, crawl, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.md").write_text(f"# Notes\n\n{prose('java coffee', 'mine')}")
    subjects = ("java coffee", "java island", "java programming")
    pages = {f"http://a.test/{place}/{n}": page(about, n) for place, about in enumerate(subjects) for n in range(4)}
    web.update(pages)
    run = crawl(topic="java", seeds=list(pages), examples="mine")
    assert sorted(run.urls) == list(pages)[:4]
    (tmp_path / "mine/notes.md").unlink()
    assert sorted(crawl(topic="java", max_pages=300).urls) == list(pages)[:4]


def test_a_folder_gives_its_markdown_text_html_and_pdf(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "a.MD").write_text("---\nx: 1\n---\n# Owls\n\nThey [hoot](http://a.test/).")
    (tmp_path / "deep/b.txt").write_text("Grüße from the heron.", encoding="utf-16")
    (tmp_path / "c.html").write_text(page("birds", 1))
    (tmp_path / "d.pdf").write_bytes(pdf("Eagles soar", "http://a.test/").body)
    (tmp_path / "picture.png").write_bytes(b"\x89PNG")
    texts = [document.judged_text.strip() for document in read_examples(str(tmp_path), "examples")]
    assert texts == ["Owls\nThey hoot.", prose("birds", 1), "Eagles soar", "Grüße from the heron."]


@pytest.mark.parametrize("text", ["http://a.test/\n\nhttp://b.test/\n", "a.test/owls\nhttp://b.test/\nnot one"])
def test_a_text_file_of_urls_is_still_a_list(tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    assert read_examples(str(tmp_path / "list.txt"), "examples") == []


def test_too_many_documents_are_refused(tmp_path):
    for number in range(MAX_DOCUMENTS + 1):
        (tmp_path / f"{number}.txt").touch()
    with pytest.raises(FocusedError, match="holds 201 Markdown"):
        read_examples(str(tmp_path), "examples")


def test_files_of_other_formats_among_the_examples_are_named(tmp_path, capsys):
    for name in ("a.txt", "b.docx"):
        (tmp_path / name).write_text("Owls are birds.")
    assert len(read_examples(str(tmp_path), "examples")) == 1
    assert f"passed over 1 file of other formats, such as {tmp_path / 'b.docx'}" in capsys.readouterr().err
