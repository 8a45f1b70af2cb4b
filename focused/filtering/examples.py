"""The pages that `filter` is given as examples, counterexamples and feedback."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path

from focused.base.errors import FocusedError
from focused.crawler.marks import read_feedback
from focused.crawler.options import JudgingOptions, Options
from focused.extraction.document import Document, UnreadableError
from focused.extraction.urls import distinct, normalise, spellings
from focused.filtering.crawl_labels import read_crawl_labels
from focused.filtering.documents import NoPageError, read_record, url_in
from focused.filtering.inputs import InputFinder, check_formats, is_single_document
from focused.filtering.readers import BadFile, InputRecord
from focused.filtering.sources import Input, Local, records_of
from focused.relevance.scorer import MAX_MARKS
from focused.sources.documents import read_document, read_examples
from focused.sources.seeds import read_urls


def marked_pages(
    options: Options, inputs: Sequence[Input], field: str | None, finder: InputFinder
) -> list[tuple[Document, bool]]:
    """Return the marked pages with their verdicts. A file gives its own, and URLs are looked for in the input."""
    marked: list[tuple[Document, bool]] = []
    given = read_feedback(options.feedback) if options.feedback else {}
    wanted = {url: verdict for url, verdict in given.items() if verdict is not None}
    for name, verdict in (("examples", True), ("counterexamples", False)):
        for place in getattr(options, name) or ():
            with _rereadable(place) as source:
                if pages := _pages_in(Path(source).expanduser(), field, finder):
                    marked += [(page, verdict) for page in pages]
                else:
                    wanted |= {target.url: verdict for target in distinct(read_urls(source, name)[0])}
    if wanted:
        marked += _pages_at(wanted, inputs, field)
    return marked


def _pages_at(verdicts: dict[str, bool], inputs: Sequence[Input], field: str | None) -> list[tuple[Document, bool]]:
    """Return the input's page and the verdict for each URL, or raise FocusedError. It costs a pass over the input."""
    if others := [each.name for each in inputs if not isinstance(each, Local) or each.is_pipe]:
        raise FocusedError(
            f"{others[0]} is a pipe or a URL, and marked URLs are looked for in local files only:"
            " save it as a file, or give the examples as a file of pages."
        )
    wanted = {spellings(url)[0]: verdict for url, verdict in verdicts.items()}
    found = []
    for record in _records(inputs):
        if isinstance(record, BadFile):
            continue  # the run itself reports it
        url = normalise(url_in(record.content))
        if url and (key := spellings(url)[0]) in wanted:
            with suppress(NoPageError, UnreadableError):
                found.append((read_record(record, field), wanted.pop(key)))
        if not wanted:
            return found
    raise FocusedError(f"The input has no page at {next(iter(wanted))}. Nothing is downloaded: give it as a file.")


def digest_of_marks(options: JudgingOptions, marked: Sequence[tuple[Document, bool]]) -> str:
    """Return a digest of the marked pages, and of the labels that `options` name, or "" for none."""
    parts: list[object] = [(page.url, page.title, page.text, verdict) for page, verdict in marked]
    if options.labels:
        crawl_labels = read_crawl_labels(options.labels, options.topic)
        parts += [(page.url, page.title, page.text, label) for page, label in crawl_labels.pages]
        parts += [crawl_labels.description, crawl_labels.senses]
    return sha256(json.dumps(parts).encode()).hexdigest()[:16] if parts else ""


@contextmanager
def _rereadable(value: str) -> Iterator[str]:
    """Copy a pipe to a file, since telling pages from a list of URLs takes several readings."""
    if not os.path.exists(value) or os.path.isfile(value) or os.path.isdir(value):
        yield value
        return
    with tempfile.TemporaryDirectory(prefix="focused-") as folder:
        copy = Path(folder, Path(value).name)
        with open(value, "rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield str(copy)


def _pages_in(path: Path, field: str | None, finder: InputFinder) -> list[Document]:
    """Return the pages in a file or a folder. There are none if it is missing, or is a list of URLs."""
    if not os.path.exists(path):  # unlike Path.exists, it takes a long list of URLs for no name
        return []
    if is_single_document(path):
        return read_examples(str(path), "examples")
    try:
        files = list(finder.at(str(path)))
        check_formats(files)
    except FocusedError:
        with suppress(FocusedError):
            read_urls(str(path), "examples")
            return []
        if path.is_dir():
            raise
        return [read_document(path)]
    pages = []
    for record in islice(_records(files), MAX_MARKS):
        if isinstance(record, BadFile):
            raise FocusedError(f"{record.path} {record.fault}.")
        if isinstance(record.content, Path):  # one that cannot be read is an error
            pages.append(read_document(record.content))
            continue
        with suppress(NoPageError, UnreadableError):
            pages.append(read_record(record, field))
    return pages


def _records(inputs: Sequence[Input]) -> Iterator[InputRecord | BadFile]:
    return (record for each in inputs for record in records_of(each, {}) if isinstance(record, InputRecord | BadFile))
