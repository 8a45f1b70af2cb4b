import numpy as np
from focused.frontier.link_model import LinkModel, LinkRules

from focused.frontier.base import Precedence, Tier
from focused.links.records import LINK_RECORD
from focused.links.strategies.baselines import BestFirst


def test_tiers_outrank_the_strategys_scores():
    links = np.zeros(6, LINK_RECORD)
    links["best_parent"] = [0.2, 0.9, 1, 1, 1, 0]
    links["trap"][2], links["language"][3], links["depth"][4], links["forced"][5] = 1, 8, 3, Precedence.SEED.value
    model = LinkModel(BestFirst(None), LinkRules(languages=[7], max_depth=2))
    priorities = model.priorities(links)
    expected = [Tier.ORDINARY, Tier.ORDINARY, Tier.AVOIDED, Tier.AVOIDED, Tier.LEFT_OUT, Tier.FORCED]
    assert list(map(Tier.of, priorities)) == expected
    assert priorities[1] > priorities[0] > model.drop_threshold > priorities[2]
