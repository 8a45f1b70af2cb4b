"""A link's score, in words."""

from math import exp

from focused.frontier.contract import Entry
from focused.intelligence.strategies import PROBABILISTIC


def in_words(entry: Entry, strategy: str) -> str:
    link = entry.evidence[0]
    if link["forced"]:
        return "goes first, whatever its evidence"
    if link["trap"]:
        return "looks like a trap"
    if link["excluded"] and strategy == "adaptive":
        return "names an excluded word"
    if entry.score < -1e12:
        return "left out of the refresh"
    if strategy not in PROBABILISTIC:
        return f"{entry.score:.3f}"
    return f"{exp(entry.score):.1%} likely" if entry.score > -100 else "unlikely, and far from any relevant page"
