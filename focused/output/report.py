"""report.html: the crawl's page as one file, with the passages that decided each verdict."""

import gzip
import re
from base64 import b64encode
from itertools import islice
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from focused.base.arrays import unit
from focused.base.files import replacing
from focused.frontier.base import Ending
from focused.output.answers import answers_of
from focused.output.html_page import ROWS, as_json, causes_of, identity_of, page_of, state_of
from focused.output.snapshot import Snapshot, StoredSnapshot
from focused.output.summary import Summary, Totals
from focused.relevance.features import NEAR
from focused.store.folders import is_locked
from focused.store.formats import MetadataKey
from focused.store.mark_log import mark_times, unread_marks
from focused.store.pages import Status
from focused.text.encoders import load_embeddings
from focused.text.tokens import parts_of, stemmer, stop_words, words_of

PASSAGES = 3  # besides the opening
LONGEST_PASSAGE = 320
SEARCHED_CHARACTERS, WEIGHED_SENTENCES = 30_000, 150
SHOWN = 0.15  # a word that weighs this much is pointed out

_SENTENCE = re.compile(
    rf"(\S.{{0,{LONGEST_PASSAGE}}}?(?:(?<=\w\w)[.!?](?=\s)|[。！？]|$))"
    rf"|(\S.{{{LONGEST_PASSAGE // 2},{LONGEST_PASSAGE}}}(?=\s)|\S.{{{LONGEST_PASSAGE}}})",  # the start of a longer one
    re.MULTILINE,
)
_SEPARATOR = re.compile(r"[|·•]| [-–*] ")
_PIECES = re.compile(r"(\w+)")

Passage = list[str]  # plain and telling stretches, in turn

NAME = "report.html"
TEXT_CHARACTERS = 3_000_000  # of all pages together
LEAST_TEXT = 200  # of each
REVIEWED_TEXT = 20_000  # of each page that is offered for review
WAITING_LINKS = 20_000  # the best, which can be looked up
WAITING_PER_PAGE = 2  # that may be listed
SEARCHED_PER_PAGE = 200  # bytes of downloads in which refused links are looked for; 10 MB in a full report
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
        """Return the first sentence, and those that weigh most. Other lines count only where there is no sentence."""
        lines = list(
            dict.fromkeys(whole or f"{start} …" for whole, start in _SENTENCE.findall(text[:SEARCHED_CHARACTERS]))
        )
        sentences = list(filter(self._is_sentence, lines)) or lines
        sentences = sentences[:: len(sentences) // WEIGHED_SENTENCES + 1]
        words = [set(_PIECES.findall(sentence)) for sentence in sentences]
        self._weigh(set().union(*words))
        weights = [sum(map(self._weights.__getitem__, own)) for own in words]
        opening = next((place for place, sentence in enumerate(sentences) if len(sentence) > 40), 0)
        best = sorted(range(len(sentences)), key=lambda place: -weights[place])[:count]
        chosen = {opening, *(place for place in best if weights[place] > 0)} if sentences else set()
        return [self._marked(sentences[place]) for place in sorted(chosen)]

    def _is_sentence(self, line: str) -> bool:
        """Whether the line is prose. A navigation box has the topic's words too, but as a row of names."""
        words = line.split()
        if line.endswith(("。", "！", "？")):
            return True
        if len(words) < 6 or len(_SEPARATOR.findall(line)) > 2 or sum(w[0].isupper() for w in words) > 0.6 * len(words):
            return False
        small = sum(map(self._empty.__contains__, line.lower().split())) / len(words)
        has_list = len(self._empty) > 1  # of this language's stop words
        return small > 0.2 or (line.endswith((".", "!", "?")) and (small > 0 or not has_list))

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
    """Write report.html in the folder, and return its path.

    `totals` are those known so far. `again_in` is the seconds until a running crawl will write it again.
    """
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
    state = state_of(summary, causes_of(links, pageless), dropped, is_locked=is_locked(folder), unread=unread)
    marks = {**summary.marks, **unread}
    state["file"] = identity_of(snapshot) | {
        "marks": {url: (marks.get(url), times.get(url, 0)) for url in sorted({*marks, *times})},
        "again_in": again_in,
    }
    details = answers_of(snapshot, summary, ended, waiting, has_all=has_all, searched_bytes=SEARCHED_PER_PAGE * listed)
    packed = gzip.compress(as_json(details | _contents(snapshot, summary, state["review"])), 1, mtime=0)
    with replacing(folder / NAME, is_contested=True) as file:
        file.write(page_of(summary.options.topic, state, b64encode(packed).decode()))
    return folder / NAME


def _contents(snapshot: StoredSnapshot, summary: Summary, offered: list[int]) -> dict[str, Any]:
    record, highlighter = snapshot.record, Highlighter(snapshot)
    room = max(LEAST_TEXT, TEXT_CHARACTERS // max(len(summary.pages), 1))
    shown = (page.id for page in summary.pages if page.status != Status.OPTED_OUT)
    texts = {str(page_id): [text[:room], len(text) > room] for page_id, text in record.openings(shown, room + 1)}
    passages, room = {}, max(room, REVIEWED_TEXT)
    for page in map(record.page, offered):
        texts[str(page.id)] = [page.text[:room], len(page.text) > room]
        passages[str(page.id)] = highlighter.passages(page.text)
    return {"texts": texts, "passages": passages}
