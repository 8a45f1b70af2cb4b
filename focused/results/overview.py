"""The figures, charts and short tables of a crawl's page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import accumulate
from typing import Any, NamedTuple

from focused.extraction.urls import shown, without_tracking
from focused.frontier.contract import Entry
from focused.results.outline import Outline
from focused.results.scores import in_words
from focused.results.spending import KEPT
from focused.results.totals import Groups, Totals
from focused.store.names import Count, Memo

ROWS = 10  # in each short table
EXAMPLES = 3  # of each cause of failure
LEAST_TRIES = 3
RECENT_PAGES = 50
CURVE_POINTS = 300


class Group(NamedTuple):
    name: str
    pages: int
    kept: int
    rest: list[tuple[str, int]]  # what the others were


def overview_of(outline: Outline, troubled: Iterable[Entry], dropped: Sequence[Entry]) -> dict[str, Any]:
    """`troubled` are links that failed or were skipped, and `dropped` the best of those dropped."""
    record, totals, strategy = outline.snapshot.record, outline.totals, outline.options.strategy
    usual = totals.kept / max(totals.pages, 1)
    avoided = [
        (kind, group)
        for kind, groups in (("Folder", totals.folders), ("Anchor text", totals.anchors))
        for group in _groups(groups)
        if group.pages >= LEAST_TRIES and group.kept < 0.5 * group.pages * usual
    ]
    hubs = nlargest(ROWS, _groups(totals.hubs), key=lambda hub: (hub.kept, hub.pages))
    known = dict.fromkeys(("lines", "senses", "other_senses", "terms", "other_topics"))
    return {
        "reading": known | (record.recall(Memo.READING) or {}),
        "searches": list(record.recall(Memo.SEARCHES) or ()),
        "spending": totals.spent.most_common(),
        "sites": _sites(totals),
        "curves": _curves(totals.verdicts),
        "calibration": [(predicted / n, judged / n, round(n)) for predicted, judged, n in totals.bins if n],
        "latest": [(page, outline.reason_of(page)) for page in outline.pages[: -ROWS - 1 : -1]],
        "next": [_link(entry, strategy) for entry in outline.frontier[2]],
        "best": totals.best[:ROWS],
        "hubs": [hub._replace(name=without_tracking(hub.name)) for hub in hubs if hub.kept],
        "avoided": sorted(avoided, key=lambda pair: pair[1].kept - pair[1].pages)[:ROWS],
        "dropped": [_link(entry, strategy) for entry in dropped[:ROWS]],
        "failures": _failures(outline, troubled),
    }


def _link(entry: Entry, strategy: str) -> tuple[str, str, str]:
    """Return its URL, its anchor text and its score."""
    return shown(entry.url, entry.address), entry.anchor, in_words(entry, strategy)


def _groups(groups: Groups) -> Iterator[Group]:
    return (Group(name, pages, groups.kept[name], []) for name, pages in groups.pages.items())


def _sites(totals: Totals) -> list[Group]:
    """Return the sites that took most of the budget, and the others as one."""
    pages = totals.pages_by_site()
    named = pages.most_common(ROWS + (len(pages) == ROWS + 1))
    sites: dict[str, Counter[str]] = {site: Counter() for site, _ in named}
    others: Counter[str] = Counter()
    for (site, reason), count in totals.by_site.items():
        sites.get(site, others)[reason] += count
    sites |= {f"{len(pages) - ROWS:,} other sites": others} if others else {}
    return [Group(site, own.total(), own.pop(KEPT, 0), own.most_common()) for site, own in sites.items()]


def _failures(outline: Outline, troubled: Iterable[Entry]) -> list[tuple[str, int | None, list[str]]]:
    """Return each cause with its count and a few addresses."""
    examples = defaultdict(list)
    for entry in troubled:
        examples[f"{entry.ending}/{entry.detail}"].append(shown(entry.url, entry.address))
    counted = Counter({name: count for name, count in outline.counts.items() if "/" in name and count})
    rows: list[tuple[str, int | None, list[str]]] = [
        (name.replace("/", ": ", 1), count, examples[name][:EXAMPLES]) for name, count in counted.most_common()
    ]
    hosts = defaultdict(list)
    for host, cause in (outline.snapshot.record.recall(Memo.TROUBLE) or {}).items():
        hosts[cause].append(host)
    rows += [(f"hosts given up for a while: {cause}", len(own), own[:EXAMPLES]) for cause, own in hosts.items()]
    return rows + [("links shed from a full frontier", outline.counts[Count.SHED], [])] * bool(
        outline.counts[Count.SHED]
    )


def _curves(verdicts: Sequence[int]) -> dict[str, list[tuple[float, float]]]:
    """Return points from 0 to 1 on both axes."""
    found, total = [0, *accumulate(verdicts)], len(verdicts)
    counts = sorted({*range(1, total + 1, total // CURVE_POINTS + 1), total} - {0})
    span = max(RECENT_PAGES, total // 20)
    return {
        "overall": [(n / total, found[n] / n) for n in counts],
        "recent": [(n / total, (found[n] - found[max(0, n - span)]) / min(n, span)) for n in counts],
    }
