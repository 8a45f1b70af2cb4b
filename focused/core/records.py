"""A download, as it is stored."""

from dataclasses import replace

from focused.base.compression import unpack
from focused.core.reader import Reading
from focused.extraction.directives import NOARCHIVE
from focused.extraction.document import Document, Reply
from focused.frontier.contract import Entry
from focused.store.contract import Record
from focused.store.exchanges import now
from focused.store.names import Count, Memo
from focused.store.pages import Page, Status

_DESCRIBED = "title kind language published modified author license opt_outs cuts edges".split()


def page_of(lease: Entry, reading: Reading, *, relevance: float, predicted: float, duplicate_of: str | None) -> Page:
    link, document = lease.evidence[0], reading.document
    page = Page(
        url=document.url,
        address=document.address,
        status=Status.DUPLICATE if duplicate_of else Status.NOINDEX if document.noindex else Status.PAGE,
        relevance=relevance,
        predicted=predicted,
        attributes=link["attributes"].tolist(),
        anchor_text=lease.anchor,
        parent_url=lease.parent_url,
        depth=int(link["depth"]),
        is_seed=bool(link["is_seed"]),
        fetched_at=now(),
        duplicate_of=duplicate_of,
        headers=reading.download.headers,
        request=reading.download.request,
        body_key=reading.download.key,
    )
    return described(page, document)


def described(page: Page, document: Document) -> Page:
    """Return the page with what its document says."""
    text = "" if document.noindex else document.text
    return replace(page, text=text, **{name: getattr(document, name) for name in _DESCRIBED})


def status_of(page: Page, *, drops_opt_outs: bool) -> Status:
    if page.status not in (Status.PAGE, Status.OPTED_OUT):
        return page.status
    return Status.OPTED_OUT if drops_opt_outs and page.opt_outs else Status.PAGE


def reply_to_archive(reading: Reading, *, drops_opt_outs: bool) -> Reply | None:
    """Return what was downloaded, unless it asks not to be kept."""
    document, download = reading.document, reading.download
    if not download.packed or NOARCHIVE in document.opt_outs or (drops_opt_outs and document.opt_outs):
        return None
    body = unpack(download.packed)
    return Reply(
        url=document.url, address=document.address, headers=download.headers, request=download.request, body=body
    )


def counts_for(document: Document) -> list[str]:
    """Return the names of the counts that a document raises."""
    flags = {Count.SCRIPT_SHELLS: document.is_script_shell, Count.WITH_LINKS: bool(document.links)}
    return [*(name for name, is_raised in flags.items() if is_raised), *map(Count.CUT.by, document.cuts)]


def note_alteration(record: Record) -> None:
    """Say that recorded pages are about to change, so that what has been exported of them is written again."""
    record.remember(Memo.ALTERED, (record.recall(Memo.ALTERED) or 0) + 1)
