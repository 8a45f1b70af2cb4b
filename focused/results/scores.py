"""A link's score, in words."""

from math import exp

from focused.frontier.contract import Entry
from focused.frontier.tiers import Tier
from focused.intelligence.strategies import PROBABILISTIC
from focused.intelligence.strategies.adaptive import TUNNEL_FLOOR


def in_words(entry: Entry, strategy: str) -> str:
    link = entry.evidence[0]
    if link["forced"]:
        return "goes first, whatever its evidence"
    if link["trap"]:
        return "looks like a trap"
    if link["from_spam"]:
        return "only spam links to it"
    if Tier.of(entry.score) == Tier.AVOIDED:
        return "seems to be in a language that is not wanted"
    if link["excluded"] and strategy == "adaptive":
        return "names an excluded word"
    if Tier.of(entry.score) == Tier.SHELVED:
        return "left out of the refresh"
    if strategy not in PROBABILISTIC:
        return f"{entry.score:.3f}"
    return (
        f"{exp(entry.score):.1%} likely" if entry.score > TUNNEL_FLOOR else "unlikely, and far from any relevant page"
    )
