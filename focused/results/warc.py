"""pages.warc.gz: every download, kept or not, so that the crawl can be replayed; but none past the item pipelines."""

import gzip
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import responses
from io import BytesIO
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from focused.base.checkpoints import Checkpoint
from focused.base.version import __version__
from focused.core.export_buffer import Progress
from focused.extraction.directives import NOARCHIVE
from focused.extraction.document import Cut, Reply
from focused.extraction.urls import host_of, origin_of
from focused.frontier.contract import Ending
from focused.results.growing import NOTHING, Extent, continuing, extent_of, is_intact
from focused.results.sessions import without_sessions
from focused.results.snapshot import StoredSnapshot
from focused.store.folders import CHECKPOINTS
from focused.store.layout import READING_VERSION
from focused.store.names import Memo
from focused.store.pages import Status

NAME = "pages.warc.gz"
PAGES_AT_ONCE = 64
VERSION = "1.1"
CANONICAL = "Focused-Canonical-URI"  # where the crawl counted the page as being
OPT_OUTS = "Focused-Opt-Outs"  # from anywhere: the page, its headers, robots.txt or tdmrep.json
REDACTED = "Focused-Redacted"
RECONSTRUCTED = "Focused-Reconstructed"

Download = tuple[Reply, Mapping[str, str]]  # with its own WARC headers; with the status 0, its body is an edited text


class _Place(NamedTuple):
    """How far the file has got."""

    extent: Extent
    last_id: int
    pageless: int
    altered: int


def write_warc(folder: Path, snapshot: StoredSnapshot, *, is_thorough: bool) -> None:
    """Add what has been downloaded since the last time. Bodies are as decompressed; cookies and passwords are left out.

    If it `is_thorough` and earlier pages have been altered, it begins again.
    """
    record, path, checkpoint = snapshot.record, folder / NAME, Checkpoint(folder / CHECKPOINTS / "archive", ())
    first = next(record.pages(whole=False), None)
    pipelines, progress = snapshot.rows.pipelines, Progress.of(record)
    passed = pipelines.names and (pipelines.names, pipelines.filtered, progress.revision)
    basis = (first and first.fetched_at, record.recall(Memo.DROPS_OPT_OUTS), READING_VERSION, passed)
    last_id = progress.last_id if pipelines.names else record.last_id()
    now = _Place(NOTHING, last_id, snapshot.links.last_pageless(), record.recall(Memo.ALTERED) or 0)
    start = _Place(NOTHING, 0, 0, now.altered)
    then = _Place(*checkpoint.load(basis) or start)
    is_stale = (
        then.last_id > now.last_id or then.pageless > now.pageless or (is_thorough and then.altered != now.altered)
    )
    then = then if is_intact(path, then.extent) and not is_stale else start
    downloads = chain(_redirects(snapshot, then.pageless), _pages(snapshot, then.last_id, last_id))
    with continuing(path, then.extent) as file, ThreadPoolExecutor(3) as threads:  # compressing releases the GIL
        if then.extent == NOTHING:
            writer = WARCWriter(file, warc_version=VERSION)
            about = {"software": f"focused/{__version__}", "format": f"WARC File Format {VERSION}"}
            writer.write_record(writer.create_warcinfo_record(NAME, about))
        while batch := list(islice(downloads, PAGES_AT_ONCE)):
            file.writelines(threads.map(_records, *zip(*batch, strict=True)))
    checkpoint.save(tuple(now._replace(extent=extent_of(path, path.stat().st_size), altered=then.altered)), basis)


def _redirects(snapshot: StoredSnapshot, after: int) -> Iterator[Download]:
    """Of a redirect in format 1, only the target is known."""
    for entry in (entry for entry in snapshot.links.pageless(after) if entry.ending == Ending.REDIRECTED):
        if (exchange := snapshot.exchange(entry.url)) is None:
            yield Reply(url=entry.url, status=302, headers={"location": entry.detail}), {RECONSTRUCTED: "true"}
        elif exchange[1].status:
            reply = replace(exchange[1], body=b"") if snapshot.rows.pipelines.filtered else exchange[1]
            yield reply, _dated(exchange[0])


def _pages(snapshot: StoredSnapshot, after: int, last_id: int) -> Iterator[Download]:
    rows = snapshot.rows
    for page in takewhile(lambda page: page.id <= last_id, snapshot.downloads.pages(after)):
        if page.status not in (Status.PAGE, Status.DUPLICATE) or NOARCHIVE in page.opt_outs or rows.is_withheld(page):
            continue
        about = _dated(page.fetched_at)
        if page.opt_outs:
            about[OPT_OUTS] = ", ".join(page.opt_outs)
        if Cut.INCOMPLETE_BODY in page.cuts:
            about["WARC-Truncated"] = "disconnect"
        if not rows.is_original(page):
            left = rows.shown(page)
            yield Reply(url=left.shown_url, status=0, body=left.text.encode(errors="replace")), about
        elif (reply := snapshot.reply(page)).body:
            if page.fetched_as:
                reply, about[CANONICAL] = replace(reply, address=page.fetched_as), page.url
            yield reply, about


def _dated(moment: str) -> dict[str, str]:
    return {"WARC-Date": moment.replace("+00:00", "Z")}


def _records(reply: Reply, about: Mapping[str, str]) -> bytes:
    """Return the response, and the request if that is known, each compressed by itself."""
    received, reply = reply.body, without_sessions(reply)
    address, body = reply.address or reply.url, reply.body
    if body != received:
        about = {**about, REDACTED: "session ids"}
    plain = BytesIO()
    writer = WARCWriter(plain, gzip=False, warc_version=VERSION)
    if not reply.status:
        kind = "text/plain; charset=utf-8"
        writer.write_record(
            writer.create_warc_record(address, "conversion", BytesIO(body), len(body), kind, dict(about))
        )
        return gzip.compress(plain.getvalue(), 1, mtime=0)
    lines = [(name, value) for name, values in reply.headers.items() for value in values.split("\n")]
    status = f"{reply.status} {responses.get(reply.status, '')}"
    head = StatusAndHeaders(status, [*lines, ("content-length", str(len(body)))], protocol="HTTP/1.1")
    response = writer.create_warc_record(
        address, "response", BytesIO(body), len(body), http_headers=head, warc_headers_dict=dict(about)
    )
    writer.write_record(response)
    end = plain.tell()
    if reply.request:
        sent = [
            ("Host", host_of(address)),
            *(tuple(line.split(": ", 1)) for line in reply.request.split("\n")),
        ]
        head = StatusAndHeaders(f"GET {address.removeprefix(origin_of(address))} HTTP/1.1", sent, is_http_request=True)
        pair = {name: response.rec_headers[name] for name in ("WARC-Date", "WARC-Record-ID")}
        pair["WARC-Concurrent-To"] = pair.pop("WARC-Record-ID")
        writer.write_record(writer.create_warc_record(address, "request", http_headers=head, warc_headers_dict=pair))
    both = plain.getvalue()
    return b"".join(gzip.compress(record, 1, mtime=0) for record in (both[:end], both[end:]) if record)
