"""Keeping session ids out of the archive: whoever has one can act as the crawler, or as the user who gave the seed."""

import re
from dataclasses import replace

from focused.extraction.document import Reply
from focused.extraction.urls import without_tracking

SHORTEST_ID = 6
MOST_IDS = 200  # in one body, that are also looked for outside its links

_HINTS = (b"sid=", b"sessionid", b"session_id=", b"cftoken=")  # a search for these is far quicker than the pattern
_PARAMETER = re.compile(rb"[?&;]((?:\w*sid|\w*session_?id\w*|cftoken)=([\w%.!+-]+))", re.IGNORECASE)
_URL_HEADERS = ("location", "content-location")


def without_sessions(reply: Reply) -> Reply:
    """Remove them from its URLs. In its body and other headers, overwrite them so that nothing else moves."""
    address = reply.address or reply.url
    head = "\n".join([address, *reply.headers.values()]).encode(errors="replace")
    ids = list(dict.fromkeys([*_ids_in(head), *(in_body := _ids_in(reply.body))]))
    body, headers = reply.body, dict(reply.headers)
    if in_body:
        known = set(in_body)
        body = _PARAMETER.sub(lambda found: _overwritten(found[0], found[2]) if found[2] in known else found[0], body)
    for name in headers.keys() & _URL_HEADERS:
        headers[name] = without_tracking(headers[name]) if "://" in headers[name] else headers[name]
    for value in ids[:MOST_IDS]:
        body = _overwritten(body, value)
        headers = {name: text.replace(value.decode(), _filler(value).decode()) for name, text in headers.items()}
    return replace(reply, address=without_tracking(address), headers=headers, body=body)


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
