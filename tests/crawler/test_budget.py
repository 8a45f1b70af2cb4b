from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from focused.crawler.budget import Budget
from focused.crawler.options import Options
from focused.crawler.settings import RateLimit
from focused.extraction.document import Link
from focused.extraction.urls import host_of
from focused.frontier.base import Ending
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.records import LINK_RECORD
from focused.links.strategies.base import Strategy
from focused.store.base import Outcome
from focused.store.formats import MetadataKey
from focused.store.pages import Page
from focused.store.sqlite.store import LocalStore


class Patient(Strategy):
    margin = 1.0


@pytest.mark.parametrize(("chance_elsewhere", "from_large"), [(0.6, 30), (0.3, 40)])
def test_a_site_with_three_quarters_of_the_pages_gives_way_only_to_likely_links(chance_elsewhere, from_large):
    with closing(LocalStore(None)) as store:
        store.record.set_metadata(MetadataKey.SEARCHES, {"birds": 0})
        for pattern, chance in (("http://large.test/{}", 0.9), ("http://small-{}.test/", chance_elsewhere)):
            links = [Link(pattern.format(number)) for number in range(50)]
            store.frontier.offer(links, None, np.zeros(50, LINK_RECORD), lambda _, p=chance: np.log([p] * 50))
        budget, hosts = Budget(Options(topic="birds", max_pages=40), store, RateLimit()), Counter()
        for _ in range(40):
            lease = budget.lease(Patient(None), -10.0)
            hosts[host_of(lease.url)] += 1
            example = TrainingExample(fetch_outcome=FetchOutcome.PAGE, url=lease.url, link_features=lease.link_features)
            store.record.complete(lease, Outcome(ending=Ending.FETCHED, page=Page(url=lease.url), example=example))
    assert hosts["large.test"] == from_large
