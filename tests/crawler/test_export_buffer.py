"""The export buffer, in this process."""

import pytest

from focused.crawler import export_buffer
from focused.crawler.export_buffer import Delay, ExportBuffer, Receivers, RowProgress
from focused.store.items import item_of
from focused.store.pages import RowState
from focused.store.rows import Pipelines, RowTable
from tests.crawls import add_page, new_crawl

URLS = [f"http://a.test/{number}" for number in range(4)]


@pytest.fixture
def crawl(monkeypatch):
    monkeypatch.setattr(export_buffer, "CLEAR_DELAY", Delay(2, 1000))
    monkeypatch.setattr(export_buffer, "CLOSE_CALL_DELAY", Delay(2, 1000))
    return new_crawl()


def filled(crawl, subjects=("birds", "tax", "birds", "birds"), receivers=None):
    buffer = ExportBuffer(crawl, receivers or Receivers())
    for url, subject in zip(URLS, subjects, strict=True):
        buffer.add(add_page(crawl, url, subject))
    return buffer


def store_due(buffer):
    pages = buffer.take_due(100)
    for page in pages:
        buffer.store_row(page, item_of(page))
    buffer.save()
    return [page.url for page in pages]


def test_a_kept_page_is_due_once_enough_later_pages_have_come(crawl):
    buffer = filled(crawl)
    buffer.release()
    assert (store_due(buffer), buffer.open_ids()) == (URLS[:1], {3, 4})


def test_closing_makes_every_kept_page_due_once(crawl):
    buffer = filled(crawl)
    buffer.close()
    assert store_due(buffer) == [URLS[0], *URLS[2:]]
    buffer.close()
    assert store_due(buffer) == []


def test_a_row_that_was_taken_and_never_stored_is_due_in_the_next_run(crawl):
    buffer = filled(crawl)
    buffer.close()
    first, *_ = buffer.take_due(100)
    buffer.store_row(first, item_of(first))
    buffer.save()
    assert RowProgress.of(crawl.store.record).last_id == 2
    resumed = ExportBuffer(crawl)
    resumed.close()
    assert store_due(resumed) == URLS[2:]


def test_a_page_that_a_mark_adds_is_due_even_if_that_run_is_killed(crawl):
    buffer = filled(crawl)
    buffer.close()
    store_due(buffer)
    crawl.learner.mark({URLS[1]: True})
    ExportBuffer(crawl).close()
    resumed = ExportBuffer(crawl)
    resumed.close()
    assert store_due(resumed) == [URLS[1]]


def test_a_mark_changes_the_verdict_in_a_stored_row_and_leaves_the_pipelines_edits(crawl):
    Pipelines(("blanking",)).save(crawl.store.record)
    buffer = filled(crawl, receivers=Receivers(pipelines=("blanking",)))
    buffer.close()
    for page in buffer.take_due(100):
        buffer.store_row(page, item_of(page) | {"text": "Blanked."}, ["text"])
    crawl.learner.mark({URLS[0]: True})
    ExportBuffer(crawl).close()
    row = RowTable(crawl.store.record).row(crawl.store.record.page(1))
    assert (row["text"], row["relevance"], row["judged_by"]) == ("Blanked.", 1, "user")


def test_the_table_does_not_store_an_unedited_text_again(crawl):
    buffer = filled(crawl)
    buffer.close()
    store_due(buffer)
    page = crawl.store.record.page(1)
    assert page.text[:40].encode() not in crawl.store.record.stored_row(1)
    assert RowTable(crawl.store.record).row(page) == item_of(page)


def test_a_dropped_row_comes_back_when_the_pipelines_are_given_up(crawl):
    Pipelines(("dropping",)).save(crawl.store.record)
    buffer = filled(crawl, receivers=Receivers(pipelines=("dropping",)))
    buffer.close()
    for page in buffer.take_due(100):
        buffer.reject(page, RowState.DROPPED)
    buffer.save()
    Pipelines().save(crawl.store.record)
    resumed = ExportBuffer(crawl)
    resumed.close()
    assert store_due(resumed) == [URLS[0], *URLS[2:]]
