"""A string of HTML or of plain text, as a document."""

import re

from focused.base.limits import MAX_BODY_BYTES
from focused.extraction.document import Document, Kind, RawResponse, TextFormat
from focused.extraction.language import language_of
from focused.extraction.markup import looks_like_markdown
from focused.extraction.passages import SENTENCE_SIZE, Passages
from focused.extraction.responses import LONGEST_TITLE, extract
from focused.extraction.urls import Target, locate

BODY_SIZE = "body size"  # a crawl refuses such a page, so only a stored one is cut there
NO_ADDRESS = "http://0.0.0.0/"  # it has no words to judge by
READ_CHARACTERS = 30_000
OPENING = 4_000  # characters in which markup must begin
_HTML = re.compile(r"[\s\ufeff]*<(?:!doctype|\?xml|!--|[a-z][a-z\d]*(?:\s[^<>]*)?/?>)", re.IGNORECASE)
_AFTER_STRAY_TEXT = re.compile(r"<(?:!doctype html|html)[^<>]*>\s*<", re.IGNORECASE)  # such as a server's warning


def within_limit(body: bytes) -> tuple[bytes, tuple[str, ...]]:
    return (body[:MAX_BODY_BYTES], (BODY_SIZE,)) if len(body) > MAX_BODY_BYTES else (body, ())


def document_of(content: str | bytes, url: object = None, title: object = None) -> Document:
    """Return the document of a string of HTML or of plain text."""
    target = (locate(url) if isinstance(url, str) and "//" in url else None) or Target(NO_ADDRESS)
    opening = content[:OPENING] if isinstance(content, str) else content[:OPENING].decode(errors="replace")
    if _HTML.match(opening) or _AFTER_STRAY_TEXT.search(opening):
        body, cuts = within_limit(content.encode(errors="replace") if isinstance(content, str) else content)
        return extract(RawResponse(url=target.url, address=target.address, body=body, cuts=cuts), to_follow=False)
    text = content if isinstance(content, str) else content.decode(errors="replace")
    return _plain(text, target.url, title if isinstance(title, str) else "")


def _plain(text: str, url: str, title: str) -> Document:
    """Return a plain text as content, however short. If it has menus, as in a WET file, its sentences are judged."""
    sample = text[:READ_CHARACTERS].encode(errors="replace").decode().replace("\x02", "").strip()
    first, is_several, _ = sample.partition("\n")
    title = title.encode(errors="replace").decode()
    if not title and is_several and len(first) < LONGEST_TITLE:
        title = first.strip()
    passages = Passages.of(sample)
    sentences = [line.text for line in passages.lines if line.size >= SENTENCE_SIZE]
    has_menus = len(passages.lines) > 2 * len(sentences) + 5 and sum(map(len, sentences)) > 5 * SENTENCE_SIZE
    return Document(
        url=url,
        title=title,
        text=text,
        text_format=TextFormat.MARKDOWN if looks_like_markdown(sample) else None,
        own_text="\n".join(sentences) if has_menus else sample,
        kind=Kind.CONTENT if sample else Kind.THIN,
        language=language_of(passages.prose, sample, None),
    )
