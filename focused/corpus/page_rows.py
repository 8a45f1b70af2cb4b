"""The rows that one page gives in an export: itself, its Markdown, or its chunks with their own relevance."""

from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from focused.base.pool import AbandonedError, Pool, cores
from focused.corpus.chunks import Chunk, chunks_of
from focused.corpus.options import ExportOptions
from focused.corpus.outline import MarkdownPage
from focused.corpus.selection import document_in, text_in
from focused.corpus.sources import AnySource, SourceRow
from focused.filtering.judge import PageScorer
from focused.filtering.writers import set_aside
from focused.links.examples import RELEVANT
from focused.output.values import as_json
from focused.store.items import content_hash, real_url

Row = dict[str, Any]
ChosenPage = tuple[int, SourceRow]  # with the place of its source

CHUNK_ID_DIGITS = 16  # after its page's id
LEAST_PAGES_FOR_POOL = 50  # fewer are done sooner than a process starts
PAGES_A_WORKER = 8  # under way

_SAFE_IN_FRAGMENT = "/?:@!$&'()*+,;="


class RowMaker:
    """Makes a page's rows. It is picklable, so that it can run in a worker process."""

    def __init__(self, sources: Sequence[AnySource], options: ExportOptions, embeddings: str) -> None:
        self._sources = sources
        self._chunk_words = options.chunk_words
        self._as_markdown = options.text == "markdown"
        self._scorers = [source.scorer(embeddings) for source in sources] if options.chunk_words else []

    def __call__(self, place: int, found: SourceRow) -> list[Row]:
        source = self._sources[place]
        if self._chunk_words:
            chunks = _chunks(source, found, self._chunk_words, as_markdown=self._as_markdown)
            return list(_chunk_rows(found.row, chunks, self._scorers[place]))
        if self._as_markdown:
            markdown = source.markdown(found, with_landmarks=False).text
            return [found.row | {"text": markdown, "content_hash": content_hash(markdown)}]
        return [found.row]

    def rows_of(self, pages: Iterable[ChosenPage], count: int) -> Generator[Row, None, None]:
        """Yield the rows of these `count` pages, in order. The Markdown and chunks of many are made on all cores."""
        if count < LEAST_PAGES_FOR_POOL or not (self._chunk_words or self._as_markdown):
            for page in pages:
                yield from self(*page)
            return
        with closing(Pool(tuple, cores())) as pool:
            under_way: deque[tuple[ChosenPage, Future[list[Row]]]] = deque()
            for page in pages:
                under_way.append((page, pool.submit_unbounded(self, *page)))
                if len(under_way) > PAGES_A_WORKER * pool.size:
                    yield from self._result(*under_way.popleft())
            for page, future in under_way:
                yield from self._result(page, future)

    def _result(self, page: ChosenPage, future: Future[list[Row]]) -> list[Row]:
        try:
            return future.result()
        except AbandonedError:  # a worker's memory is bounded, and an export must lose no page
            return self(*page)


def _chunks(source: AnySource, found: SourceRow, most_words: int, *, as_markdown: bool) -> list[Chunk]:
    if not as_markdown and source.has_markdown_text(found):
        return chunks_of(MarkdownPage(text_in(found.row)), most_words)
    plain_text = None if as_markdown else text_in(found.row)
    return chunks_of(source.markdown(found, with_landmarks=True), most_words, plain_text)


def _chunk_rows(page: Row, chunks: Sequence[Chunk], scorer: PageScorer | None) -> Iterator[Row]:
    page, document, repeats = dict(page), document_in(page), Counter[str]()
    for name in ("page_id", "headings", "section_url"):
        set_aside(page, name)
    parts = [replace(document, title=" ".join(chunk.headings[-1:]), text=chunk.text) for chunk in chunks]
    relevances = scorer.relevances(parts) if scorer else []
    for number, chunk in enumerate(chunks):
        name = f"{page.get('id')}-{content_hash(as_json([chunk.headings, chunk.text]))[:CHUNK_ID_DIGITS]}"
        repeats[name] += 1
        row = page | {"id": name if repeats[name] == 1 else f"{name}-{repeats[name]}", "page_id": page.get("id")}
        row |= {"headings": chunk.headings, "section_url": _section_url(page.get("url"), chunk.anchor)}
        row |= {"text": chunk.text, "content_hash": content_hash(chunk.text)}
        if scorer:
            row |= {"relevance": relevances[number], "relevant": relevances[number] >= RELEVANT}
        yield row


def _section_url(url: Any, anchor: str) -> str | None:
    """A URL that has a fragment, such as the route of an app, needs it to reach the page."""
    if not isinstance(url, str) or not real_url(url):
        return None
    return url if "#" in url or not anchor else f"{url}#{quote(anchor, safe=_SAFE_IN_FRAGMENT, errors='replace')}"
