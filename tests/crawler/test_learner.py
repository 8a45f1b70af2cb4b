"""The learner and the scheduler of links, in this process."""

import numpy as np
import pytest

from focused.crawler import learner
from focused.crawler.settings import CrawlSettings
from focused.frontier.base import Precedence, Tier
from focused.links.records import LINK_RECORD
from focused.relevance.labels import Label, Source
from tests.crawls import add_page, new_crawl

WAITING = "http://b.test/zorp/99"


def priority(crawl):
    crawl.store.checkpoint()
    return crawl.store.frontier.find(WAITING).score


def fetch_from_its_folder(crawl, subject):
    add_page(crawl, "http://a.test/", links=[(f"http://b.test/zorp/{number}", "zorp") for number in (*range(8), 99)])
    before = priority(crawl)
    for number in range(8):
        add_page(crawl, f"http://b.test/zorp/{number}", subject)
    return priority(crawl) - before


def test_irrelevant_pages_lower_the_priority_of_links_like_theirs_more_than_relevant_ones():
    assert fetch_from_its_folder(new_crawl(), "tax") < min(0, fetch_from_its_folder(new_crawl(), "birds") - 1)


def test_a_crawl_that_is_opened_again_has_learned_the_same():
    crawl = new_crawl()
    fetch_from_its_folder(crawl, "tax")
    features = crawl.store.frontier.find(WAITING).link_features
    again = new_crawl(crawl.store)
    assert again.learner.count == 9
    assert again.scheduler.priorities(features) == pytest.approx(crawl.scheduler.priorities(features), rel=0.1)


@pytest.mark.parametrize("relearned", [0, 100], ids=["long", "short"])
def test_a_mark_turns_a_verdict_and_taking_it_back_restores_that(monkeypatch, relearned):
    monkeypatch.setattr(learner, "RELEARNED_EXAMPLES", relearned)
    crawl = new_crawl()
    page = add_page(crawl, "http://a.test/")
    crawl.learner.mark({page.url: False})
    assert crawl.store.record.page(page.id).relevance == 0
    crawl.learner.mark({page.url: None})
    assert crawl.store.record.page(page.id).is_kept


def test_a_language_models_verdict_on_a_link_changes_its_priority_at_once():
    crawl = new_crawl()
    add_page(crawl, "http://a.test/", links=[(WAITING, "zorp")])
    before = priority(crawl)
    crawl.add_llm_labels({WAITING: Label(True, Source.LLM_ON_LINK)}, Source.LLM_ON_LINK)
    assert priority(crawl) > before


def test_tiers_outrank_the_strategys_scores():
    links = np.zeros(6, LINK_RECORD)
    links["best_parent"] = [0.2, 0.9, 1, 1, 1, 0]
    links["trap"][2], links["language"][3], links["depth"][4], links["forced"][5] = 1, 8, 3, Precedence.SEED.value
    scheduler = new_crawl(settings=CrawlSettings(max_depth=2), strategy="best-first").scheduler
    priorities = scheduler.priorities(links)
    expected = [Tier.ORDINARY, Tier.ORDINARY, Tier.AVOIDED, Tier.AVOIDED, Tier.LEFT_OUT, Tier.FORCED]
    assert list(map(Tier.of, priorities)) == expected
    assert priorities[1] > priorities[0] > scheduler.drop_threshold > priorities[2]
