"""The chance that a link leads to content, from the fetches so far."""

import numpy as np
import pytest

from focused.extraction.document import Kind
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.records import GROUPS, LINK_RECORD
from focused.links.statistics import ContentPrior
from focused.relevance.features import PageFeatures

NO_HASHES = np.zeros(0, np.uint32)


def link(site, page):
    """Return a link that has only its site in common with any other."""
    features = np.zeros(1, LINK_RECORD)
    keys = np.random.default_rng([site, page]).integers(10_000, 2**31, len(GROUPS) + 1)
    features["groups"], features["shape"] = [site, *keys[2:]], keys[0]
    return features


def fetched(site, page, kind):
    empty = np.zeros(0)
    features = PageFeatures(
        key=1, folders=NO_HASHES, values=empty, vector=empty, words=NO_HASHES, links=NO_HASHES, kind=kind
    )
    return TrainingExample(
        fetch_outcome=FetchOutcome.PAGE,
        url=f"https://site{site}.example/{page}",
        link_features=link(site, page),
        worth=float(kind == Kind.CONTENT),
        page_features=features,
    )


@pytest.mark.parametrize(("walls", "least", "most"), [(0, 0.95, 1.0), (20, 0.5, 0.75)])
def test_an_untried_site_is_worth_what_first_pages_have_been(walls, least, most):
    prior = ContentPrior()
    for site in range(1, 21):
        for page in range(10):
            prior.learn(fetched(site, page, Kind.CONTENT))
    for site in range(100, 100 + walls):
        prior.learn(fetched(site, 0, Kind.WALL))
    untried, known = np.exp(prior.log_worth(np.concatenate([link(999, 0), link(1, 99)])))
    assert least <= untried / known <= most
