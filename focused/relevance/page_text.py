"""The part of a page that the scorer reads: its title, its opening, and passages from the rest."""

import re
from collections.abc import Sequence
from itertools import chain, compress, pairwise
from typing import NamedTuple

import numpy as np

from focused.base.arrays import Floats, Integers, unit
from focused.extraction.document import Document
from focused.extraction.urls import hostname_of
from focused.relevance.similarity import WordSimilarity
from focused.text.tokens import words_of
from focused.topic.lexicon import DEFINED, Lexicon

OPENING, PASSAGE, PASSAGES = 900, 550, 8  # characters, and how many passages are read at most
ENCODED = 800  # characters: more than the encoder has tokens for
OPENING_WORDS = 80
FEW_WORDS = 20  # added to every length, since a few words are weak evidence
# A page has turned to the topic if its median passage is this much nearer than its opening: about the gap between
# an unrelated passage and one on the topic.
TURN = 0.25

_AFTER_NAME = re.compile(r" [-–—|·:] | \(")  # the site's name, or which of several so named
# What follows a title's last separator, or closing brackets with a version in them.
_SITE_NAME = re.compile(r" [-–—|·] (?!.* [-–—|·] ).*$| \(\D+\d.*\)$")
_WORD = re.compile(r"\w+")


class PageText(NamedTuple):
    """The text that the scorer reads of a page, with its words numbered by a `Lexicon`."""

    title: str  # without the site's name
    passages: Sequence[str]
    opening: str  # what the encoder reads
    words: list[str]  # of the title and the passages
    numbers: Integers  # of those words
    stems: list[str]  # likewise
    lengths: Integers  # of the title and each passage, in words
    distinct: Integers  # the numbers, each once, in the text's order
    repeats: Integers  # of each of those
    passage_vectors: Floats
    name: list[str]  # the title's words before any separator or bracket
    named: Integers
    defined: Integers  # one word that stands for WordNet's definition of the name
    url: Integers  # the words of its path
    chapters: list[Integers]  # the words of each title above it
    site: list[str]  # the words of its host, and of the site's name in its title

    @property
    def size(self) -> int:
        return len(self.numbers) + FEW_WORDS


class _Around(NamedTuple):
    """The words that say where a page stands."""

    path: list[str]
    chapters: list[list[str]]
    site: list[str]


def passages_of(text: str) -> list[str]:
    """Return the opening, and the rest; of a long text, passages at even steps through all of it."""
    step = max(PASSAGE, (len(text) - OPENING) // (PASSAGES - 1))
    starts = list(range(OPENING + step - PASSAGE, len(text), step))[: PASSAGES - 1]
    if step > PASSAGE:
        return [text[:OPENING], *(text[start : start + PASSAGE] for start in starts)]
    spaces = [max(start, text.find(" ", start, start + 30)) for start in starts]  # so that no word is cut in two
    return [text[start:end] for start, end in zip([0, *spaces], [*spaces, OPENING + PASSAGES * PASSAGE], strict=True)]


def opening_of(title: str, text: str) -> str:
    """Return what the encoder reads of a page."""
    whole = text[: 2 * ENCODED + 400] if text.startswith(title) else f"{title}\n{text[: 2 * ENCODED + 400]}"
    return " ".join(whole.split())[:ENCODED]


def split_title(title: str, text: str) -> tuple[str, str]:
    """Return the page's own title, and the site's name that follows it. A text's heading has no such name."""
    found = _SITE_NAME.search(title)
    if not found or text.startswith(title):
        return title, ""
    return title[: found.start()], found[0]


def _runs(numbers: Integers, lengths: Integers) -> list[Integers]:
    """Return consecutive runs of these lengths."""
    return [numbers[start:end] for start, end in pairwise([0, *np.cumsum(lengths).tolist()])]


def _counted(numbers: Integers) -> tuple[Integers, Integers]:
    """Return the distinct numbers in order of first use, and their counts.

    A word's number depends on the pages read before. In the order of the numbers, so would the last digit of a sum.
    """
    distinct, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
    order = np.argsort(firsts)
    return distinct[order], counts[order]


class TextReader:
    """Chooses what is read of each page, for one topic."""

    def __init__(self, lexicon: Lexicon, similarity: WordSimilarity | None) -> None:
        self._lexicon = lexicon
        self._similarity = similarity

    def read(self, document: Document, host_words: list[str], path: list[str]) -> PageText:
        """Return the text, with these words of its URL.

        A page that turns to the topic after another opening, and is mostly on it, is read from there. One that uses
        the topic's word in another sense is read without that word.
        """
        host = hostname_of(document.url).removeprefix("www.")
        title, site_name = split_title(document.title[:200], document.judged_text)
        site = [*host_words, *words_of(site_name)]
        opening, passages = opening_of(title, document.judged_text), passages_of(document.judged_text)
        if "." in host:  # every page of a site may bear its name
            title, *passages = (part.replace(host, " ") for part in (title, *passages))
        around = _Around(path, [words_of(chapter)[:20] for chapter in document.chapters], site)
        text = self._numbered(title, passages, opening, around)
        if self._has_other_sense(text):
            title, opening, *passages = map(self._without_keywords, (title, opening, *passages))
            path, site = (list(filter(self._without_keywords, words)) for words in (path, site))
            around = _Around(path, [], site)
            text = self._numbered(title, passages, opening, around)
        if len(passages) < PASSAGES // 2:
            return text
        nearness = self._nearness(text)
        typical = np.sort(nearness)[len(nearness) // 2]
        if typical - nearness[0] < TURN:
            return text
        later = list(compress(passages, nearness > nearness[0] + TURN / 2))
        return self._numbered("", later, opening_of("", " ".join(later)), around)

    def _has_other_sense(self, text: PageText) -> bool:
        lexicon = self._lexicon
        if not (homonym := lexicon.topic.homonym):
            return False
        others = text.numbers[lexicon.keywords[text.numbers] == 0]
        return bool(homonym.is_other_sense(unit(lexicon.vector_sum(others))))

    def _without_keywords(self, text: str) -> str:
        stems = set(map(self._lexicon.stem, self._lexicon.keyword_words))
        return _WORD.sub(lambda word: "" if self._lexicon.stem(word[0]) in stems else word[0], text)

    def _numbered(self, title: str, passages: Sequence[str], opening: str, around: _Around) -> PageText:
        name = words_of(_AFTER_NAME.split(title, 1)[0])[:20]
        parts = [words_of(title)[:20], *map(words_of, passages)]
        labels = [[DEFINED + " ".join(name[:5])], name, around.path, *around.chapters]
        lexicon = self._lexicon
        numbers, lengths = lexicon.number([*labels, *parts])
        runs = _runs(numbers, lengths)
        defined, named, url, *chapters = runs[: len(labels)]
        body = np.concatenate(runs[len(labels) :])
        distinct, repeats = _counted(body)
        return PageText(
            title=title,
            passages=passages,
            opening=opening,
            words=list(chain(*parts)),
            numbers=body,
            stems=lexicon.stems(body),
            lengths=lengths[len(labels) :],
            distinct=distinct,
            repeats=repeats,
            passage_vectors=unit(np.array(list(map(lexicon.vector_sum, runs[len(labels) + 1 :])))),
            name=name,
            named=named,
            defined=defined,
            url=url,
            chapters=chapters,
            site=around.site,
        )

    def _nearness(self, text: PageText) -> Floats:
        """Return how near each passage is to the topic, by word vectors or else by keywords."""
        lexicon = self._lexicon
        if self._similarity:
            return self._similarity.cosines(text.passage_vectors)
        used = [np.bitwise_or.reduce(lexicon.keywords[part]) for part in _runs(text.numbers, text.lengths)[1:]]
        return np.asarray(2 * TURN * lexicon.coverage[used])
