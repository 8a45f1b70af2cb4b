"""Where the budget went."""

from focused.core.options import Options
from focused.extraction.document import Kind
from focused.store.pages import Page, Row, Status

KEPT = "kept"
OFF_TOPIC = "off topic"
OPTED_OUT = "opted out"
OTHER_LANGUAGE = "in another language"
SURPLUS = "on topic, past max_relevant"
WAITING = "waiting for the item pipelines"
FAILED = "failed in an item pipeline"
_ROWS = {Row.WAITING: WAITING, Row.DROPPED: "dropped by an item pipeline", Row.FAILED: FAILED}
HELD = frozenset(_ROWS.values())

_KINDS = {Kind.CONTENT: OFF_TOPIC, Kind.LIST: "list", Kind.THIN: "thin", Kind.WALL: "wall", Kind.SPAM: "spam"}
_STATUSES = {
    Status.DUPLICATE: "duplicate",
    Status.NOINDEX: "noindex",
    Status.OPTED_OUT: OPTED_OUT,
    Status.REPLACED: "replaced",
    Status.GONE: "gone",
}


def spent_on(page: Page, options: Options) -> str:
    """Return the one reason that a download is counted under."""
    if page.is_kept and page.is_surplus:
        return SURPLUS
    if page.is_exported(options.keep) and page.row in _ROWS:
        return _ROWS[page.row]
    if page.is_kept:
        return KEPT
    if page.kind == Kind.CONTENT and page.status in _STATUSES:
        return _STATUSES[page.status]
    return OTHER_LANGUAGE if page.kind == Kind.CONTENT and not options.wants(page.language) else _KINDS[page.kind]
