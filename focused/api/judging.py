"""`focused.Judge`."""

import os
import re
import threading
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Never

from focused.api.arguments import Pages, Place, Words, given_in, is_missing, plain, refuse_table
from focused.base.errors import ArgumentError, FocusedError
from focused.base.spelling import Spelling, spelled

if TYPE_CHECKING:
    from focused.extraction.document import Document
    from focused.filtering.judge import PageScorer

BATCH_PAGES = 64
_MARKED = {"examples": True, "counterexamples": False}

# One for all judges, since they share the encoder's cache.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):  # or a child could inherit it from a thread that the child does not have
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


class Judge:
    """Scores texts or HTML for a topic, with no crawl and no search.

    It takes `exclude`, `language`, `languages` and `without` as a crawl does. `examples` and
    `counterexamples` are texts or HTML too, `labels` is a crawl's folder, and `embeddings` is the setting
    FOCUSED_EMBEDDINGS. A bad argument raises FocusedError. Threads may share it.
    """

    def __init__(
        self,
        topic: str,
        *,
        exclude: Words | None = None,
        language: str | None = None,
        languages: Words | None = None,
        without: Words | None = None,
        examples: Pages | None = None,
        counterexamples: Pages | None = None,
        labels: Place | None = None,
        embeddings: Place | None = None,
        **unknown: Never,
    ) -> None:
        self._arguments = given_in(locals(), but=("self",))
        for name, value in self._arguments.items():
            refuse_table(value, name)
            self._arguments[name] = _texts(value, name) if name in _MARKED else plain(value)
        with _LOCK:
            self._scorer: PageScorer | None = self._open()

    def score(self, pages: Iterable[str]) -> list[float]:
        """Return each page's relevance, from 0 to 1, whatever the others are. From 0.5 on, a page is on topic."""
        if isinstance(pages, str | bytes):
            raise ArgumentError("score takes a list of pages: for one, write score([page])[0].")
        refuse_table(pages, "score")
        documents = (_document(page, f"page {place}") for place, page in enumerate(pages))
        return list(chain.from_iterable(iter(lambda: self._relevances(islice(documents, BATCH_PAGES)), [])))

    def __getstate__(self) -> dict[str, Any]:
        """Return the arguments alone, so that a pickle is small and outlives an upgrade."""
        return {"_arguments": self._arguments}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Earlier releases took `model`, though it changed no score.
        self._arguments = {name: value for name, value in state["_arguments"].items() if name != "model"}
        self._scorer = None

    def __repr__(self) -> str:
        return f"Judge({self._arguments['topic']!r})"

    def _relevances(self, documents: Iterable["Document"]) -> list[float]:
        with _LOCK:
            if not (batch := list(documents)):
                return []
            # If Ctrl-C leaves its table of words half written, it is not put back.
            scorer, self._scorer = self._scorer or self._open(), None
            relevances = scorer.relevances(batch)
            self._scorer = scorer
        return relevances

    def _open(self) -> "PageScorer":
        from focused.filtering.judge import PageScorer, options_for

        given = self._arguments
        marked = [(_document(text, name), mark) for name, mark in _MARKED.items() for text in given.get(name, ())]
        marked = [(document, mark) for document, mark in marked if document.text.strip()]  # or empty cells would match
        others = {name: value for name, value in given.items() if name not in _MARKED}
        embeddings = str(others.pop("embeddings", ""))
        try:
            with spelled(Spelling.PYTHON):
                scorer = PageScorer(options_for(others), embeddings, marked)
        except FocusedError as error:
            if "FOCUSED_EMBEDDINGS" in str(error):
                raise type(error)(f"{error} A Judge takes FOCUSED_EMBEDDINGS as the keyword embeddings.") from None
            raise
        for line in scorer.notices:
            warnings.warn(line, stacklevel=3)
        return scorer


def _texts(value: Any, name: str) -> list[Any]:
    texts = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    if any(isinstance(text, str) and re.fullmatch(r"\s*https?://\S+\s*", text) for text in texts):
        raise ArgumentError(f"A Judge downloads nothing: give {name} as texts or HTML, not URLs.")
    return texts


def _document(page: object, what: str) -> "Document":
    from focused.extraction.document import Kind, UnreadableError
    from focused.extraction.strings import document_of

    if is_missing(page):
        page = ""
    if not isinstance(page, str | bytes):
        raise ArgumentError(f"{what} is a {type(page).__name__}: give a text or an HTML string.")
    try:
        document = document_of(page)
    except UnreadableError:
        document = document_of("")
    return replace(document, kind=Kind.CONTENT) if document.kind == Kind.THIN and document.text else document
