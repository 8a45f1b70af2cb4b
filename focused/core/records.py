"""A download, as it is stored."""

from datetime import UTC, datetime

from focused.extraction.document import Document, Reply
from focused.frontier.compression import pack
from focused.frontier.contract import Entry, Page, Status


def page_of(
    lease: Entry, reply: Reply, document: Document, *, relevance: float, predicted: float, duplicate_of: str | None
) -> Page:
    link = lease.evidence[0]
    return Page(
        url=document.url,
        status=Status.DUPLICATE if duplicate_of else Status.NOINDEX if document.noindex else Status.PAGE,
        title=document.title,
        text="" if document.noindex else document.text,
        language=document.language,
        published=document.published,
        relevance=relevance,
        predicted=predicted,
        attributes=link["attributes"].tolist(),
        anchor_text=lease.anchor,
        parent_url=lease.parent_url,
        depth=int(link["depth"]),
        is_seed=bool(link["is_seed"]),
        fetched_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
        duplicate_of=duplicate_of,
        headers=reply.headers,
        body=b"" if document.noindex else pack(reply.body),
    )


def counters_for(document: Document, kind: str) -> list[str]:
    """Return the names of the counters that a document raises. `kind` is its status, or "listed"."""
    flags = {kind: kind != Status.PAGE, "script shell": document.is_script_shell, "with links": bool(document.links)}
    return [*(name for name, is_raised in flags.items() if is_raised), *(f"cut/{limit}" for limit in document.cuts)]
