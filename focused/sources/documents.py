"""The user's own documents: files of Markdown, text, HTML or PDF, and folders of them."""

import os
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.files import read_text
from focused.base.limits import MAX_BODY_BYTES
from focused.base.spelling import option
from focused.base.terminal import counted, say
from focused.extraction.document import Document, Kind, RawResponse, TextFormat, UnreadableError
from focused.extraction.markup import format_by_name, looks_like_markdown, render
from focused.extraction.responses import extract, read_rendered
from focused.extraction.strings import NO_ADDRESS, document_of
from focused.sources.seeds import as_url, read_urls

MAX_DOCUMENTS = 200  # of each kind; each is read again whenever a crawl is opened
_TEXT, _MARKUP = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst"), (".html", ".htm", ".xhtml", ".pdf")


def is_document(path: Path) -> bool:
    return path.suffix.lower() in (*_TEXT, *_MARKUP) and not path.name.startswith(".")


def read_document(path: Path) -> Document:
    """Return a file's document, or raise FocusedError. Markdown keeps its text, and is judged without its markup."""
    if path.suffix.lower() not in _MARKUP:
        return _text_document(path)
    try:
        if path.stat().st_size > MAX_BODY_BYTES:
            raise FocusedError(f"{path} is too large: the limit is {MAX_BODY_BYTES // 2**20} MiB.")
        return extract(RawResponse(url=NO_ADDRESS, body=path.read_bytes()), to_follow=False)
    except (OSError, UnreadableError) as error:
        raise FocusedError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def _text_document(path: Path) -> Document:
    """Return a file of Markdown, reStructuredText or plain text, which is content however short."""
    text = read_text(path)
    text_format = format_by_name(path.name) or (TextFormat.MARKDOWN if looks_like_markdown(text) else None)
    source = render(text, text_format) if text_format else None
    if source is None:
        return document_of(text)
    document = read_rendered(RawResponse(url=NO_ADDRESS), source, to_follow=False)
    return replace(document, kind=Kind.CONTENT if source.body.strip() else Kind.THIN)


def read_examples(value: str, argument: str) -> list[Document]:
    """Return the documents that an argument names. There are none if it is a list of URLs, or a crawl's folder."""
    path = Path(os.path.expanduser(value))
    if os.path.isdir(path) and not os.path.isfile(path / "pages.json"):
        shown = sorted(file for file in path.rglob("*") if _is_shown(file, path))
        files, others = list(filter(is_document, shown)), list(filterfalse(is_document, shown))
        if not 0 < len(files) <= MAX_DOCUMENTS:
            found = f"{len(files):,} Markdown, text, HTML or PDF files"
            raise FocusedError(f"{option(argument)}: {path} holds {found}. Give 1 to {MAX_DOCUMENTS}.")
        if others:
            say(
                f"{option(argument)}: passed over {counted(len(others), 'file')} of other formats, such as {others[0]}."
            )
    elif os.path.isfile(path) and is_document(path) and not _is_list(path, argument):
        files = [path]
    else:
        return []
    documents = [document for document in map(read_document, files) if document.text.strip()]
    if not documents:
        raise FocusedError(f"{option(argument)}: {path} has no text.")
    return documents


def _is_shown(file: Path, folder: Path) -> bool:
    return file.is_file() and not any(part.startswith(".") for part in file.relative_to(folder).parts)


def _is_list(path: Path, argument: str) -> bool:
    """Whether the file is a list of URLs. One with a mistake in it still is, so that the mistake is named."""
    if path.suffix.lower() in _MARKUP:
        return False
    with suppress(FocusedError):
        return bool(read_urls(str(path), argument))
    lines = [line for line in read_text(path).split("\n") if line.strip()]
    return 2 * sum(as_url(line) is not None and " " not in line.strip() for line in lines) >= len(lines)
