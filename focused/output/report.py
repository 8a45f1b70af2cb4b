"""report.html: the crawl's page as one file, with the passages that decided each verdict."""

import gzip
import re
from base64 import b64encode
from hashlib import sha256
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from focused.base.arrays import unit
from focused.base.files import replacing
from focused.extraction.urls import normalise
from focused.frontier.base import Ending, Entry
from focused.output.explain import Explainer
from focused.output.html_page import ROWS, as_json, page_of, state_of
from focused.output.snapshot import Snapshot, StoredSnapshot
from focused.output.summary import Summary, Totals
from focused.relevance.features import NEAR, passages_of
from focused.store.folders import is_locked
from focused.store.formats import MetadataKey
from focused.store.mark_log import mark_times, unread_marks
from focused.store.pages import Status
from focused.text.encoders import load_embeddings
from focused.text.tokens import parts_of, stemmer, stop_words, words_of

PASSAGES = 3  # besides the opening
LONGEST_PASSAGE = 320
SHOWN = 0.15  # a word that weighs this much is pointed out

_SENTENCE = re.compile(
    rf"\S.{{0,{LONGEST_PASSAGE}}}?(?:(?<=\w\w)[.!?](?=\s)|[。！？]|$)|\S.{{{LONGEST_PASSAGE}}}", re.MULTILINE
)
_PIECES = re.compile(r"(\w+)")

Passage = list[str]  # plain and telling stretches, in turn

NAME = "report.html"
TEXT_CHARACTERS = 3_000_000  # of all pages together
LEAST_TEXT = 200  # of each
WAITING_LINKS = 20_000  # the best, which can be looked up
WAITING_PER_PAGE = 2  # that may be listed
LISTED_PAGES = 50_000  # the latest
LISTED_IN_HASTE = 2_000  # while the crawl runs, and when it is interrupted


class Highlighter:
    """Weighs words as the scorer does: the topic's own, its WordNet terms, and those near it in meaning."""

    def __init__(self, snapshot: Snapshot) -> None:
        options, reading = snapshot.options, snapshot.record.get_metadata(MetadataKey.READING) or {}
        self._stem, self._empty = stemmer(options.language), stop_words(options.language)
        terms = [term for term in reading.get("terms") or () if " " not in term]
        own = words_of(" ".join([options.topic, *options.exclude]))
        self._known = {self._stem(term): 0.5 for term in terms}
        self._known |= {
            self._stem(part): 1.0 for word in own for part in parts_of(word) if word.lower() not in self._empty
        }
        self._vector = np.array(reading["vector"], np.float32) if reading.get("vector") else None
        self._weights: dict[str, float] = {}

    def passages(self, text: str, count: int = PASSAGES) -> list[Passage]:
        """Return the opening, and the sentences that weigh most among those that the scorer read."""
        sentences = list(dict.fromkeys(_SENTENCE.findall("\n".join(passages_of(text)))))
        self._weigh({word for sentence in sentences for word in _PIECES.findall(sentence)})
        weights = [sum(map(self._weights.__getitem__, set(_PIECES.findall(each)))) for each in sentences]
        opening = next((place for place, sentence in enumerate(sentences) if len(sentence) > 40), 0)
        best = sorted(range(len(sentences)), key=lambda place: -weights[place])[:count]
        chosen = {opening, *(place for place in best if weights[place] > 0)} if sentences else set()
        return [self._marked(sentences[place]) for place in sorted(chosen)]

    def _weigh(self, words: set[str]) -> None:
        new = list(words - self._weights.keys())
        near = np.zeros(len(new))
        if self._vector is not None and new:
            near = np.maximum(unit(load_embeddings().words.embed(new)) @ self._vector - NEAR, 0)
        for word, nearness in zip(new, near.tolist(), strict=True):
            named = max(self._known.get(self._stem(part), 0.0) for part in parts_of(word))
            self._weights[word] = 0.0 if word.lower() in self._empty else max(named, nearness)

    def _marked(self, sentence: str) -> Passage:
        stretches = [""]
        for piece in _PIECES.split(sentence):
            if self._weights.get(piece, 0.0) >= SHOWN:
                stretches += [piece, ""]
            else:
                stretches[-1] += piece
        return stretches


def write_report(
    folder: Path,
    snapshot: StoredSnapshot,
    totals: Totals | None = None,
    *,
    listed: int = LISTED_PAGES,
    again_in: float | None = None,
) -> Path:
    """`totals` are those known so far. `again_in` is the seconds until a running crawl will write it again."""
    summary, links = Summary(snapshot, totals, listed=listed), snapshot.links
    pageless = list(links.pageless(latest=listed))
    ended = [*(e for e in links.find_all(page.url for page in summary.pages) if e.ending == Ending.FETCHED), *pageless]
    most_waiting = min(WAITING_LINKS, WAITING_PER_PAGE * listed)
    waiting = links.best(inf, most_waiting)
    dropped = list(islice((entry for entry in waiting if entry.score <= snapshot.floor), ROWS))
    if len(dropped) < ROWS and len(waiting) == most_waiting:
        dropped = links.best(snapshot.floor, ROWS)
    has_all = len(summary.pages) == summary.totals.pages and len(pageless) < listed and len(waiting) < most_waiting
    times = mark_times(folder)  # first, so that no time is that of a mark which is not shown
    unread = unread_marks(folder, snapshot.record)[0]
    state = state_of(summary, ended, dropped, is_locked=is_locked(folder), unread=unread)
    marks = {**summary.marks, **unread}
    state["file"] = _identity(snapshot) | {
        "marks": {url: (marks.get(url), times.get(url, 0)) for url in sorted({*marks, *times})},
        "again_in": again_in,
    }
    details = {"links": _explained(summary, ended, waiting), "has_all_links": has_all}
    packed = gzip.compress(as_json(details | _contents(snapshot, summary, state["review"])), 1, mtime=0)
    with replacing(folder / NAME, is_contested=True) as file:
        file.write(page_of(summary.options.topic, state, b64encode(packed).decode()))
    return folder / NAME


def _identity(snapshot: StoredSnapshot) -> dict[str, Any]:
    """Return a name for the crawl that is fit for a file and the same wherever its folder is, and when it began."""
    topic, first = snapshot.options.topic, next(snapshot.downloads.pages(whole=False), None)
    began, address = (first.fetched_at, first.fetched_as or first.address or first.url) if first else ("", "")
    digest = sha256(as_json([topic, began, address])).hexdigest()[:8]
    return {"crawl": "-".join([*re.findall("[a-z0-9]+", topic[:30].lower()), digest]), "began": began}


def _explained(summary: Summary, ended: list[Entry], waiting: list[Entry]) -> list[list[Any]]:
    """Return for each link its URL, its parent's, its step of a path, and the lines that `explain` has on it."""
    explainer = Explainer(summary)
    ahead: dict[float, int] = {}
    for rank, entry in enumerate(waiting):
        ahead.setdefault(entry.score, rank)
    parents = {url: normalise(url) for url in {entry.parent_url for entry in chain(ended, waiting)} if url}
    return [
        [e.url, parents.get(e.parent_url or ""), explainer.step(e), *explainer.facts(e, ahead.get(e.score, 0))]
        for e in chain(ended, waiting)
    ]


def _contents(snapshot: StoredSnapshot, summary: Summary, offered: list[int]) -> dict[str, Any]:
    record, highlighter = snapshot.record, Highlighter(snapshot)
    room = max(LEAST_TEXT, TEXT_CHARACTERS // max(len(summary.pages), 1))
    shown = (page.id for page in summary.pages if page.status != Status.OPTED_OUT)
    texts = {str(page_id): [text[:room], len(text) > room] for page_id, text in record.openings(shown, room + 1)}
    return {"texts": texts, "passages": {str(n): highlighter.passages(record.page(n).text) for n in offered}}
