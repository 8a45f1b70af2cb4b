"""The page that is both report.html and the live view: its figures, charts and tables."""

import json
import re
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from heapq import nlargest
from importlib.resources import files
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from focused.base.terminal import counted
from focused.extraction.urls import shown, without_tracking
from focused.frontier.base import Entry
from focused.output.explain import in_words, shown_relevance
from focused.output.snapshot import StoredSnapshot
from focused.output.status import phase_of, status_of
from focused.output.summary import KEPT, Groups, Summary, Totals
from focused.relevance.labels import Description, Source
from focused.store.base import ReadableRecord
from focused.store.formats import Count, MetadataKey
from focused.store.items import without_controls
from focused.store.pages import Status
from focused.store.sqlite.links import StoredLinks

ROWS = 10  # in each short table
EXAMPLES = 3  # of each cause of failure
LEAST_TRIES = 3
RECENT_PAGES = 50
CURVE_POINTS = 300

if TYPE_CHECKING:
    from jinja2 import Environment

_SCRIPTS = ("elements", "shell", "pending", "answers", "file", "live", "table", "links", "review", "main")
_COMMAND = re.compile(r"`((?:focused|scrapy) [a-z]+)`")


class Group(NamedTuple):
    """A row of a short table: the pages of one site, folder, hub or anchor text."""

    name: str
    pages: int
    kept: int
    rest: list[tuple[str, int]]  # what the others were


class Cause(NamedTuple):
    """A row of the table of failures."""

    name: str
    total: int
    examples: list[str]


def causes_of(links: StoredLinks, troubled: Sequence[Entry]) -> list[Cause]:
    """Return why links failed or were skipped at their latest attempt. The examples are taken from `troubled`."""
    causes = []
    for ending, cause, count in links.failures():
        own = (e for e in troubled if e.ending == ending and e.detail.partition(", http")[0] == cause)
        causes.append(Cause(f"{ending}: {cause}", count, [shown(e.url, e.address) for e in islice(own, EXAMPLES)]))
    return causes


def overview_of(summary: Summary, failed: Iterable[Cause], dropped: Sequence[Entry]) -> dict[str, Any]:
    """Return the values for overview.html. `dropped` are the best of the dropped links."""
    totals, strategy = summary.totals, summary.options.strategy
    usual = totals.kept / max(totals.pages, 1)
    avoided = [
        (kind, group)
        for kind, groups in (("Folder", totals.folders), ("Anchor text", totals.anchors))
        for group in _groups(groups)
        if group.pages >= LEAST_TRIES and group.kept < 0.5 * group.pages * usual
    ]
    hubs = nlargest(ROWS, _groups(totals.hubs), key=lambda hub: (hub.kept, hub.pages))
    return {
        "spending": totals.spent.most_common(),
        "sites": _sites(totals),
        "curves": _curves(totals.verdicts),
        "calibration": [(predicted / n, judged / n, round(n)) for predicted, judged, n in totals.bins if n],
        "latest": [(page, summary.reason_of(page)) for page in summary.pages[: -ROWS - 1 : -1]],
        "next": [_link(entry, strategy) for entry in summary.frontier[2]],
        "best": totals.best[:ROWS],
        "hubs": [hub._replace(name=without_tracking(hub.name)) for hub in hubs if hub.kept],
        "avoided": sorted(avoided, key=lambda pair: pair[1].kept - pair[1].pages)[:ROWS],
        "dropped": [_link(entry, strategy) for entry in dropped[:ROWS]],
        "failures": _failures(summary, failed),
    }


def _reading_of(record: ReadableRecord) -> dict[str, Any]:
    known = dict.fromkeys(("lines", "senses", "other_senses", "terms", "other_topics"))
    return {
        "reading": known | (record.get_metadata(MetadataKey.READING) or {}),
        "description": Description(*record.get_metadata(MetadataKey.DESCRIPTION) or ()).text,
        "searches": list(record.get_metadata(MetadataKey.SEARCHES) or ()),
    }


def identity_of(snapshot: StoredSnapshot) -> dict[str, str]:
    """Return a name for the crawl that is fit for a file and the same wherever its folder is, and when it began."""
    topic, first = snapshot.options.topic, next(snapshot.downloads.pages(whole=False), None)
    began, address = (first.fetched_at, first.fetched_as or first.address or first.url) if first else ("", "")
    digest = sha256(as_json([topic, began, address])).hexdigest()[:8]
    return {"crawl": "-".join([*re.findall("[a-z0-9]+", topic[:30].lower()), digest]), "began": began}


def _link(entry: Entry, strategy: str) -> tuple[str, str, str]:
    """Return its URL, its anchor text and its score."""
    return shown(entry.url, entry.address), entry.anchor, in_words(entry, strategy)


def _groups(groups: Groups) -> Iterator[Group]:
    return (Group(name, pages, groups.kept[name], []) for name, pages in groups.pages.items())


def _sites(totals: Totals) -> list[Group]:
    """Return the sites that took most of the budget, and the others as one."""
    pages = totals.pages_by_site()
    named = pages.most_common(ROWS if len(pages) > ROWS + 1 else None)  # one more site is named, and not summed up
    sites: dict[str, Counter[str]] = {site: Counter() for site, _ in named}
    others: Counter[str] = Counter()
    for (site, reason), count in totals.by_site.items():
        sites.get(site, others)[reason] += count
    if others:
        sites[f"{len(pages) - ROWS:,} other sites"] = others
    return [Group(site, own.total(), own.pop(KEPT, 0), own.most_common()) for site, own in sites.items()]


def _failures(summary: Summary, failed: Iterable[Cause]) -> list[Cause]:
    """Return the causes of failed links and of cut pages, the most common first, and then those of other losses."""
    cuts = Counter({name: count for name, count in summary.counts.items() if name.startswith(Count.CUT.by(""))})
    cuts -= Counter(Count.CUT.by(cut) for page in summary.pages if page.status == Status.REPLACED for cut in page.cuts)
    rows = [*failed, *(Cause(name.replace("/", ": ", 1), count, []) for name, count in cuts.items())]
    rows.sort(key=lambda cause: -cause.total)
    hosts = defaultdict(list)
    for host, cause in (summary.snapshot.record.get_metadata(MetadataKey.TROUBLE) or {}).items():
        hosts[cause].append(host)
    rows += [Cause(f"hosts given up for a while: {cause}", len(own), own[:EXAMPLES]) for cause, own in hosts.items()]
    if shed := summary.counts[Count.SHED]:
        rows.append(Cause("links shed from a full frontier", shed, []))
    return rows


def _curves(verdicts: Sequence[int]) -> dict[str, list[tuple[float, float]]]:
    """Return points from 0 to 1 on both axes."""
    found, total = [0, *accumulate(verdicts)], len(verdicts)
    counts = sorted({*range(1, total + 1, total // CURVE_POINTS + 1), total} - {0})
    span = max(RECENT_PAGES, total // 20)
    return {
        "overall": [(n / total, found[n] / n) for n in counts],
        "recent": [(n / total, (found[n] - found[max(0, n - span)]) / min(n, span)) for n in counts],
    }


def state_of(
    summary: Summary,
    failed: Iterable[Cause],
    dropped: Sequence[Entry],
    *,
    is_locked: bool,
    unread: Mapping[str, bool | None],
) -> dict[str, Any]:
    """Return all that the page shows. `unread` are marks that the crawl has not taken yet."""
    record, marks = summary.snapshot.record, {**summary.marks, **unread}
    phase, totals = phase_of(record, is_locked=is_locked), summary.totals
    facts = {"options": summary.options, "downloaded": totals.pages, "kept": totals.kept, "phase": phase}
    pages = [page for page in summary.pages if page.status != Status.REPLACED]
    return {
        "written": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "phase": phase,
        "listed": len(summary.pages),
        "downloaded": totals.pages,
        "header": _render("header.html", facts | status_of(summary, phase) | _reading_of(record)),
        "overview": _render("overview.html", facts | overview_of(summary, failed, dropped)),
        "rows": [
            (
                p.id,
                p.title,
                p.shown_url,
                shown_relevance(p.relevance),
                round(p.predicted, 3),
                summary.reason_of(p),
                p.status == Status.PAGE,
                None if p.url == p.shown_url else p.url,
                (p.reason or "") if p.judged_by == Source.LLM else None,
            )
            for p in pages
        ],
        "marks": {str(page.id): marks[page.url] for page in pages if marks.get(page.url) is not None},
        "review": [page.id for page in summary.review if marks.get(page.url) is None],
        "changed": record.get_metadata(MetadataKey.CHANGED) if summary.marks or unread else None,
    }


def page_of(topic: str, state: dict[str, Any], details: str = "") -> bytes:
    """Return the whole HTML page. `details` is the packed data of a page that has no server to ask."""
    script = '"use strict";\n' + "".join(_asset(f"{name}.js") for name in _SCRIPTS)
    facts = {name: state[name] for name in ("header", "overview", "written", "listed", "downloaded")}
    data = as_json({name: value for name, value in state.items() if name not in ("header", "overview")})
    facts |= {"topic": topic, "script": script, "style": _asset("page.css"), "is_live": not details}
    facts |= {"digest": b64encode(sha256(script.encode()).digest()).decode()}
    before, _, after = _render("page.html", facts).encode(errors="replace").partition(b"<data></data>")
    return (
        b'%s<script id="data" type="application/json">%s</script>\n<script id="details" type="text/plain">%s</script>%s'
        % (
            before,
            data.replace(b"<", b"\\u003c"),
            details.encode(),
            after,
        )
    )


def as_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # half a surrogate pair
        return json.dumps(value).encode()


def _render(name: str, facts: Mapping[str, Any]) -> str:
    return without_controls(_environment().get_template(name).render(facts))


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(_asset), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(counted=counted, around_commands=_COMMAND.split)
    return environment


@cache
def _asset(name: str) -> str:
    return (files("focused.output") / "templates" / name).read_text("utf-8")
