import pytest

from fitting.labelled_sets import Page, Topic, read_sets, write_pages, write_topics
from fitting.manuals import topics_of
from focused.base.errors import FocusedError


@pytest.fixture
def data(tmp_path):
    for name in ("news", "blogs"):
        write_pages(tmp_path / name, [Page(id="1", text="Owls hunt at night.")])
    return tmp_path


def test_a_set_can_be_left_out(data):
    assert [labelled.name for labelled in read_sets(data, ["news"])] == ["blogs"]


def test_leaving_out_a_misspelt_set_is_refused(data):
    with pytest.raises(FocusedError, match="no set named 'new'"):
        read_sets(data, ["new"])


def test_an_empty_folder_is_refused_with_the_command_that_fills_it(tmp_path):
    with pytest.raises(FocusedError, match=r"fitting\.manuals"):
        read_sets(tmp_path)


def test_a_bad_page_is_named_by_its_line(data):
    (data / "blogs/pages.jsonl").write_text('{"id": "1"}\n{"text": "Owls"}\n')
    with pytest.raises(FocusedError, match=r"line 2: .*needs an id or a url"):
        list(read_sets(data)[0].pages())


def test_a_share_keeps_some_topics_of_each_kind(data):
    write_topics(data / "blogs", [*(Topic(topic=name) for name in "abcd"), Topic(topic="e", kind="absent")])
    assert [topic.topic for topic in read_sets(data)[0].topics(0.5)] == ["a", "c", "e"]


def test_a_manuals_page_is_labelled_by_the_chapter_above_it():
    site = "https://a.test/"
    manual = {"url": site, "name": "kit", "absent": [], "topics": {"hooks in kit": ["hooks", "faq"]}}
    chapters = {f"{site}hooks.html": None, f"{site}2.html": f"{site}hooks.html", f"{site}faq.html": None, site: None}
    (topic,) = topics_of(manual, chapters, 0)
    assert topic.labels_of(chapters) == [True, True, None, False]
