"""The one page that is both report.html and the live view."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import orjson

from focused.extraction.urls import without_tracking
from focused.frontier.contract import Entry
from focused.results.items import without_controls
from focused.results.outline import Outline
from focused.results.overview import overview_of
from focused.store.names import Memo
from focused.store.pages import Status

if TYPE_CHECKING:
    from jinja2 import Environment

OFFERED = 30  # pages for review: those nearest to the line teach most, as docs/measurements.md shows

_SCRIPTS = ("elements", "shell", "pending", "file", "live", "table", "review", "main")
_URL = re.compile(r"https?://[^/\s]+/\S*")


def state_of(
    outline: Outline,
    troubled: Iterable[Entry],
    dropped: Sequence[Entry],
    *,
    is_locked: bool,
    unread: Mapping[str, bool | None],
) -> dict[str, Any]:
    """Return all that the page shows. `unread` are marks that the crawl has not taken yet."""
    record, marks = outline.snapshot.record, {**outline.marks, **unread}
    stop, totals = record.recall(Memo.STOP), outline.totals
    if stop:
        phase, status = "stopped", _fit_to_share(outline.ending(stop))
    elif record.recall(Memo.GATHERED):
        phase, status = "stopped", "Gathered from a shared crawl that had not ended."
    elif is_locked:
        phase, status = "running", "Running. The verdicts are provisional."
    else:
        phase, status = (
            "killed",
            "Not running: it was killed before it could finish its results. Resume it to get them.",
        )
    advice = list(outline.advice()) + [outline.summary()] * bool(stop and totals.pages and not totals.kept)
    waiting, dropped_count, _ = outline.frontier
    facts = {"options": outline.options, "downloaded": totals.pages, "kept": totals.kept}
    header = {"status": status, "phase": phase, "advice": advice, "waiting": waiting, "dropped": dropped_count}
    pages = [page for page in outline.pages if page.status != Status.REPLACED]
    return {
        "written": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "phase": phase,
        "listed": len(outline.pages),
        "downloaded": totals.pages,
        "header": _render("header.html", facts | header),
        "overview": _render("overview.html", facts | overview_of(outline, troubled, dropped)),
        "rows": [
            (
                p.id,
                p.title,
                p.shown_url,
                round(p.relevance, 3),
                round(p.predicted, 3),
                outline.reason_of(p),
                p.status == Status.PAGE,
                None if p.url == p.shown_url else p.url,
            )
            for p in pages
        ],
        "marks": {str(page.id): marks[page.url] for page in pages if marks.get(page.url) is not None},
        "review": [page.id for page in totals.nearest if marks.get(page.url) is None][:OFFERED],
        "changed": record.recall(Memo.CHANGED) if outline.marks or unread else None,
    }


def page_of(topic: str, state: dict[str, Any], details: str = "") -> bytes:
    """`details` is the packed data of a page that has no server to ask."""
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


def _fit_to_share(message: str) -> str:
    """Return an error's message without the user's home folder, and without session ids in its URLs."""
    home = os.path.expanduser("~")
    for path in sorted({home.rstrip(os.sep), os.path.realpath(home).rstrip(os.sep)} - {""}, key=len, reverse=True):
        message = re.sub(rf"(?<![\w/]){re.escape(path)}(?![\w-])", "~", message)
    return _URL.sub(lambda url: without_tracking(url[0]), message)


def _render(name: str, facts: Mapping[str, Any]) -> str:
    return without_controls(_environment().get_template(name).render(facts))


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    loader = FunctionLoader(_asset)
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


@cache
def _asset(name: str) -> str:
    return (files("focused.results") / "templates" / name).read_text("utf-8")
