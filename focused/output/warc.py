"""pages.warc.gz: every download, kept or not, so that the crawl can be replayed.

It holds no session id, and nothing that the item pipelines have dropped or edited.
"""

import gzip
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import responses
from io import BytesIO
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from warcio.recordbuilder import RecordBuilder
from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from focused.base.checkpoints import Checkpoint
from focused.base.files import NOTHING, Extent, continuing, extent_of, is_intact
from focused.base.version import __version__
from focused.crawler.export_buffer import RowProgress
from focused.extraction.directives import NOARCHIVE
from focused.extraction.document import Cut, RawResponse
from focused.extraction.urls import host_of, origin_of, without_route, without_tracking
from focused.frontier.base import Ending
from focused.output.snapshot import StoredSnapshot
from focused.store.folders import CHECKPOINTS
from focused.store.formats import READING_VERSION, MetadataKey
from focused.store.pages import Status

SHORTEST_ID = 6
MOST_IDS = 200  # in one body, that are also looked for outside its links

_HINTS = (b"sid=", b"sessionid", b"session_id=", b"cftoken=")  # a search for these is far quicker than the pattern
_PARAMETER = re.compile(rb"[?&;]((?:\w*sid|\w*session_?id\w*|cftoken)=([\w%.!+-]+))", re.IGNORECASE)
_URL_HEADERS = ("location", "content-location")

NAME = "pages.warc.gz"
PAGES_AT_ONCE = 64
VERSION = "1.1"
CANONICAL = "Focused-Canonical-URI"  # where the crawl counted the page as being
OPT_OUTS = "Focused-Opt-Outs"  # from anywhere: the page, its headers, robots.txt or tdmrep.json
REDACTED = "Focused-Redacted"
RECONSTRUCTED = "Focused-Reconstructed"

# A response with its own WARC headers. With the status 0, its body is an edited text.
Download = tuple[RawResponse, Mapping[str, str]]


def without_sessions(response: RawResponse) -> RawResponse:
    """Remove them from its URLs. In its body and other headers, overwrite them so that nothing else moves."""
    address = response.address or response.url
    head = "\n".join([address, *response.headers.values()]).encode(errors="replace")
    ids = list(dict.fromkeys([*_ids_in(head), *(in_body := _ids_in(response.body))]))
    body, headers = response.body, dict(response.headers)
    if in_body:
        known = set(in_body)
        body = _PARAMETER.sub(lambda found: _overwritten(found[0], found[2]) if found[2] in known else found[0], body)
    for name in headers.keys() & _URL_HEADERS:
        headers[name] = without_tracking(headers[name]) if "://" in headers[name] else headers[name]
    for value in ids[:MOST_IDS]:
        body = _overwritten(body, value)
        headers = {name: text.replace(value.decode(), _filler(value).decode()) for name, text in headers.items()}
    return replace(response, address=without_tracking(address), headers=headers, body=body)


def _ids_in(data: bytes) -> list[bytes]:
    lowered = data.lower()
    if not any(hint in lowered for hint in _HINTS):
        return []
    pairs = dict.fromkeys(_PARAMETER.findall(data))
    return [value for pair, value in pairs if len(value) >= SHORTEST_ID and _is_session(pair.decode())]


def _is_session(pair: str) -> bool:
    return "?" not in without_tracking(f"http://host/?{pair}")


def _overwritten(data: bytes, value: bytes) -> bytes:
    return data.replace(value, _filler(value))


def _filler(value: bytes) -> bytes:
    """It still looks like an id, so that a replay counts the links that have it as the crawl did."""
    return (b"0x" * len(value))[: len(value)]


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
    pipelines, progress = snapshot.rows.pipelines, RowProgress.of(record)
    passed = pipelines.names and (pipelines.names, pipelines.filtered, progress.revision)
    basis = (first and first.fetched_at, record.get_metadata(MetadataKey.DROPS_OPT_OUTS), READING_VERSION, passed)
    last_id = progress.last_id if pipelines.names else record.last_id()
    now = _Place(NOTHING, last_id, snapshot.links.last_pageless(), record.get_metadata(MetadataKey.ALTERED) or 0)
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
            yield RawResponse(url=entry.url, status=302, headers={"location": entry.detail}), {RECONSTRUCTED: "true"}
        elif exchange[1].status:
            response = replace(exchange[1], body=b"") if snapshot.rows.pipelines.filtered else exchange[1]
            yield response, _dated(exchange[0])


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
            yield RawResponse(url=left.shown_url, status=0, body=left.text.encode(errors="replace")), about
        elif (response := snapshot.response(page)).body:
            if page.fetched_as:
                response, about[CANONICAL] = replace(response, address=page.fetched_as), page.url
            yield response, about


def _dated(moment: str) -> dict[str, str]:
    return {"WARC-Date": moment.replace("+00:00", "Z")}


def _records(response: RawResponse, about: Mapping[str, str]) -> bytes:
    """Return the response, and the request if that is known, each compressed by itself."""
    received, response = response.body, without_sessions(response)
    address, body = response.address or response.url, response.body
    if body != received:
        about = {**about, REDACTED: "session ids"}
    builder = RecordBuilder(VERSION)
    if not response.status:
        kind = "text/plain; charset=utf-8"
        return _member(builder.create_warc_record(address, "conversion", BytesIO(body), len(body), kind, dict(about)))
    lines = [(name, value) for name, values in response.headers.items() for value in values.split("\n")]
    status = f"{response.status} {responses.get(response.status, '')}"
    head = StatusAndHeaders(status, [*lines, ("content-length", str(len(body)))], protocol="HTTP/1.1")
    record = builder.create_warc_record(
        address, "response", BytesIO(body), len(body), http_headers=head, warc_headers_dict=dict(about)
    )
    if not response.request:
        return _member(record)
    sent = [("Host", host_of(address)), *(tuple(line.split(": ", 1)) for line in response.request.split("\n"))]
    path = without_route(address).removeprefix(origin_of(address))
    head = StatusAndHeaders(f"GET {path} HTTP/1.1", sent, is_http_request=True)
    pair = {"WARC-Date": record.rec_headers["WARC-Date"], "WARC-Concurrent-To": record.rec_headers["WARC-Record-ID"]}
    request = builder.create_warc_record(address, "request", http_headers=head, warc_headers_dict=pair)
    return _member(record) + _member(request)


def _member(record: ArcWarcRecord) -> bytes:
    """Return the record as a gzip member. warcio's own is always of level 9, which takes eight times as long."""
    plain = BytesIO()
    WARCWriter(plain, gzip=False, warc_version=VERSION).write_record(record)
    return gzip.compress(plain.getvalue(), 1, mtime=0)
