"""What a downloaded page itself says of the topic."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Floats, Integers, saturate, unit
from focused.extraction.document import Document
from focused.extraction.urls import hostname_of
from focused.representation.embeddings import Basis, Embedder
from focused.representation.impression import MOST_QUALIFIERS, SIGNALS
from focused.representation.lexicon import DEFINED, Lexicon
from focused.representation.parts import FEW_WORDS, SUPPORT, Finder, Part
from focused.representation.topic import Topic
from focused.representation.words import words_of

READ_CHARACTERS = 4_000  # of a page's text; reading twice as much took a tenth longer and did no better
OPENING_WORDS = 80
PASSAGE = 600  # characters: about as much as a sentence encoder reads at once
NEAR = 0.25  # a word nearer to the topic than this speaks for it
STAND_IN = 0.45  # where vectors say nothing, keywords count as this near: usual for an English page on its topic

_AFTER_NAME = re.compile(r" [-–—|·:] | \(")  # the site's name, or which of several so named
_IS_A = re.compile(r" (?:is|was|are|were) (?:an?|the|one of the|any of) (?:\w+ of )?([^.;:]{3,100})")
_AFTER_KIND = re.compile(r" (?:of|in|that|which|who|with|for|from|on|by|to|used|located|known|whose|where|\w+ed by) ")


def _kind_in(name: Sequence[str], text: str) -> list[str]:
    """Return what an English text says that the thing in its title is: "a German mathematician"."""
    found = _IS_A.search(text)
    before = text[max(0, found.start() - 200) : found.start()].lower() if found else ""
    is_named = found and 0 < len(name) < 6 and any(word.lower() in before for word in name if len(word) > 2)
    return words_of(_AFTER_KIND.split(found[1], 1)[0]) if found and is_named else []


@dataclass(frozen=True, kw_only=True, slots=True)
class PageSignals:
    signals: Floats
    conditions: Floats
    vector: Floats
    words: Integers
    relevancy: float  # to the keywords, which is its links' third attribute


class SignalReader:
    def __init__(self, topic: Topic, lexicon: Lexicon, embedder: Embedder) -> None:
        self._topic = topic
        self._lexicon = lexicon
        self._embedder = embedder
        self._finders: dict[int, Finder] = {}

    def finder(self, part: Part) -> Finder:
        if id(part) not in self._finders:
            self._finders[id(part)] = Finder(part, self._lexicon.stem)
        return self._finders[id(part)]

    def read(self, document: Document, url_words: Sequence[str], anchors: Floats) -> PageSignals:
        """`anchors` says how near to the topic the links in its text are."""
        lexicon, topic = self._lexicon, self._topic
        own_name = hostname_of(document.url).removeprefix("www.")  # every page of a site may bear it
        title, text = (
            part.replace(own_name, " ") if "." in own_name else part
            for part in (document.title, document.judged_text[:READ_CHARACTERS])
        )
        name = words_of(_AFTER_NAME.split(title, 1)[0])[:20]
        words = [*words_of(title)[:20], *words_of(text)]
        numbers, _ = lexicon.number([[DEFINED + " ".join(name[:5])], name, url_words, words])
        defined, named, url, body = np.split(numbers, np.cumsum([1, len(name), len(url_words)]))
        opening = body[:OPENING_WORDS]
        distinct, counts = np.unique(body, return_counts=True)
        roots = np.sqrt(counts, dtype=np.float32)  # a word counts by the root of its repeats

        def coverage(words: Integers) -> float:
            return float(lexicon.coverage[np.bitwise_or.reduce(lexicon.keywords[words])])

        def density(words: Integers) -> float:
            return int(np.count_nonzero(lexicon.keywords[words])) * coverage(words) ** 2 / (len(words) + FEW_WORDS)

        if topic.basis == Basis.SENTENCES:
            vectors = self._encoded(title, text, url_words)
        else:
            sums = [lexicon.vectors[some].sum(axis=0) for some in (opening, url, named, defined)]
            vectors = unit(np.array([roots @ lexicon.vectors.take(distinct, axis=0), *sums]))
            vectors[3] = unit(vectors[3] + vectors[4])
        meanings = vectors[:4] @ topic.vector
        if topic.basis == Basis.KEYWORDS:
            meanings = np.array([STAND_IN * saturate(density(some), 0.005) for some in (body, opening, url, named)])
        leads = meanings[:2] - (vectors[:2] @ topic.rivals.T).max(axis=1, initial=0)
        keyword_density = density(body)
        term_density = float(roots @ lexicon.wordnet[distinct]) + lexicon.pair_weight(body, 0.5)
        term_density /= len(body) + FEW_WORDS
        noun = named[: name.index("of") if "of" in name else None][-1:]
        member = max(lexicon.phrase_weight(name), float(lexicon.wordnet[noun].sum()), coverage(named) == 1)
        is_defined = lexicon.length[defined[0]] > 0
        subjects, conditions = self._parts(words, lexicon.stems(body), len(name), vectors[0])
        cosines = lexicon.towards[body] / (lexicon.length[body] + 1e-6)
        near = np.maximum(cosines - NEAR, 0)
        kind = _kind_in(name, text) if topic.is_class else []
        is_narrowed = len(conditions) > 0 and not topic.is_class
        is_one = self._is_subject(kind)
        signals = {
            "body_meaning": meanings[0],
            "opening_meaning": meanings[1],
            "url_meaning": meanings[2],
            "links_meaning": (anchors.sum() + meanings[0]) / (len(anchors) + 2),
            "keyword_density": saturate(keyword_density, 0.005),
            "opening_keywords": max(coverage(opening) ** 2, lexicon.best_pair(opening)),
            "url_keywords": coverage(url) ** 2,
            "term_density": saturate(term_density, 0.01),
            "opening_terms": saturate(float(lexicon.wordnet[opening].sum()) + lexicon.pair_weight(opening, 1), 2.0),
            "has_terms": saturate(len(topic.terms), 50.0),
            "title_meaning": meanings[3],
            "body_lead": leads[0],
            "opening_lead": leads[1],
            "near_words": saturate(near.sum() / (len(body) + FEW_WORDS), 0.015),
            "near_opening": saturate(near[:OPENING_WORDS].sum(), 1.5),
            "nearest_word": cosines.max(initial=0),
            "weakest_subject": subjects[:, SUPPORT.index("density")].min(),
            "weakest_meaning": subjects[:, SUPPORT.index("meaning")].min(),
            "narrowed_mention": is_narrowed * subjects[:, SUPPORT.index("mention")].mean(),
            "narrowed_word": is_narrowed * saturate(np.maximum(cosines - 2 * NEAR, 0).sum(), 0.3),
            "named_member": topic.is_class * member,
            "named_outsider": topic.is_class and is_defined and not member,
            "defined_member": is_one,
            "defined_outsider": bool(kind) and not is_one,
            "is_class": topic.is_class,
            "is_phrase": 1 - 1 / len(subjects),
            "has_conditions": len(conditions) > 0,
            "breadth": topic.breadth,
        }
        stems = np.sort(np.append(lexicon.keys[distinct], np.uint32(0)))
        return PageSignals(
            signals=np.array([signals[name] for name in SIGNALS], np.float32),
            conditions=conditions,
            vector=vectors[0].astype(np.float16),
            words=stems[1:][stems[1:] != stems[:-1]],
            relevancy=saturate(keyword_density + term_density, 0.03),
        )

    def _is_subject(self, words: Sequence[str]) -> bool:
        stems = list(map(self._lexicon.stem, words))
        finders = (self.finder(part) for branch in self._topic.branches for part in branch.subjects)
        return any(finder.find(words, stems).own for finder in finders)

    def _encoded(self, title: str, text: str, url_words: Sequence[str]) -> Floats:
        """Return vectors of the body, the opening, the URL and the title. Two passages stand for the body."""
        text = text if text.startswith(title) else f"{title}\n{text}"
        later = text[max(PASSAGE, (len(text) - PASSAGE) // 2) :][:PASSAGE] if len(text) > 1.3 * PASSAGE else ""
        vectors = self._embedder.embed([later, text[: 2 * PASSAGE], " ".join(url_words[:12]), title[:200]])
        vectors[0] = unit(vectors[0] + vectors[1])
        return vectors

    def _parts(self, words: Sequence[str], stems: list[str], title: int, vector: Floats) -> tuple[Floats, Floats]:
        """Return the support for the subjects of the branch that fits best, and the page's conditions."""

        def support(parts: Sequence[Part]) -> list[list[float]]:
            return [
                self.finder(part)
                .find(words, stems)
                .support(part.demand, title, len(words), float(vector @ part.vector))
                for part in parts
            ]

        branches = [(support(branch.subjects), support(branch.qualifiers)) for branch in self._topic.branches]
        subjects, qualifiers = max(branches, key=lambda rows: min(map(sum, rows[0] + rows[1])))
        conditions = [[1.0, *row] for row in sorted(qualifiers, key=sum)[:MOST_QUALIFIERS]]
        conditions += [[-1.0, *row] for row in sorted(support(self._topic.exclusions), key=sum)[-1:]]
        return np.array(subjects), np.array(conditions, np.float32).ravel()
