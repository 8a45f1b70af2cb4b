"""The four attributes of a page's links, the further evidence on them, and the page's own signals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from focused.base.arrays import Integers, Records, key_of, reduce_runs, sum_runs, unit
from focused.extraction.document import Document, Kind, Link
from focused.extraction.sites import site_of
from focused.extraction.urls import folder_of, host_of, hostname_of, template_of
from focused.representation.embeddings import Embedder
from focused.representation.evidence import (
    DOUBT_SCALE,
    EVIDENCE,
    LINK_DIMENSIONS,
    LINK_WORDS,
    VECTOR_SCALE,
    as_rows,
    from_rows,
    language_key,
)
from focused.representation.impression import Impression
from focused.representation.lexicon import DEFINED, Lexicon
from focused.representation.looks import promise_of_url, promise_on_page, shape_of
from focused.representation.topic import Topic
from focused.representation.words import url_words, words_of

READ_CHARACTERS = 4_000  # of a page's text; reading twice as much took a tenth longer and did no better
OPENING_WORDS = 80
PART_OF_PHRASE = 0.7  # a term inside a longer text, against a text that is the term
DEFINITION_WEIGHT = 1.5  # in a link's vector, where its name and its anchor weigh 1 each
FEW_WORDS = 20  # added to every length, since a few words are weak evidence
STAND_IN = 0.45  # where vectors say nothing, keywords count as this near: usual for an English page on its topic
LINKS_AT_ONCE = 1_000  # bounds the memory that a huge index page takes


@dataclass(frozen=True, kw_only=True, slots=True)
class Observation:
    impression: Impression
    evidence: Records  # a record for each link, less what needs the page's verdict

    def __reduce__(self) -> tuple[Any, ...]:
        """The records' type would take longer to pickle than the records."""
        return _unpickled, (self.impression, as_rows(self.evidence))


def _unpickled(impression: Impression, rows: Any) -> Observation:
    return Observation(impression=impression, evidence=from_rows(rows))


@lru_cache(maxsize=20_000)
def _url_form(url: str) -> tuple[int, float]:
    return key_of(shape_of(url)), promise_of_url(url)


@lru_cache(maxsize=20_000)
def _url_facts(url: str) -> tuple[list[str], list[str], int, list[int]]:
    """Return the words of the URL's name and of the rest, its hash, and the hashes of its groups."""
    host, folder = host_of(url), folder_of(url)
    above, _, name = url.partition(host)[2].removesuffix("index.html").rstrip("/").rpartition("/")
    upper = folder.rpartition("/")[0] or host
    groups = (site_of(host), f"{folder}/", f"{upper}/", f"{upper.rpartition('/')[0] or host}/", f"={template_of(url)}")
    place = url_words(host.rpartition(".")[0]) + url_words(above)[-12:]
    return url_words(name)[:16], place, key_of(url), list(map(key_of, groups))


def _wordless_facts(url: str) -> tuple[list[str], list[str], int, list[int]]:
    return [], [], *_url_facts(url)[2:]


def _title(name: list[str], anchor: list[str]) -> str:
    """Return what to look up in WordNet: the URL's name if it looks like words, else the anchor."""
    is_wordy = 0 < len(name) < 5 and name[0].isalpha()
    return DEFINED + " ".join(name if is_wordy else anchor[:5])


def _describe_forms(document: Document, links: Sequence[Link], evidence: Records) -> None:
    """Note what can be told of the kind and language of the links' pages."""
    evidence["shape"], promises = zip(*(_url_form(link.url) for link in links), strict=True)
    promise = np.minimum(promises, [promise_on_page(link, document.url) for link in links])
    evidence["doubt"] = (1 - promise) * DOUBT_SCALE
    evidence["says_language"] = [link.language is not None for link in links]
    is_same_site = evidence["groups"][:, 0] == key_of(site_of(host_of(document.url)))
    guesses = is_same_site * language_key(document.language)
    evidence["language"] = np.where(evidence["says_language"], [language_key(link.language) for link in links], guesses)
    evidence["from_spam"] = document.kind == Kind.SPAM


def _saturate(density: float, half: float) -> float:
    return density / (density + half)


class Observer:
    """Turns documents into numbers, for one topic."""

    def __init__(self, topic: Topic, embedder: Embedder, *, reads_urls: bool = True) -> None:
        self.topic = topic
        self._facts = _url_facts if reads_urls else _wordless_facts
        self._lexicon = Lexicon(topic, embedder)

    def observe(self, document: Document) -> Observation:
        evidence = np.zeros(len(document.links), EVIDENCE)
        for start in range(0, len(evidence), LINKS_AT_ONCE):
            self._describe_links(document, start, evidence[start : start + LINKS_AT_ONCE])
        impression, relevancy = self._read_page(document, evidence)
        evidence["attributes"][:, 2] = relevancy
        return Observation(impression=impression, evidence=evidence)

    def _describe_links(self, document: Document, start: int, evidence: Records) -> None:
        lexicon, count = self._lexicon, len(evidence)
        links = document.links[start : start + count]
        names, places, keys, url_groups = zip(*(self._facts(link.url) for link in links), strict=True)
        anchors = [words_of(link.anchor)[:16] for link in links]
        contexts = [words_of(link.context) for link in links]
        titles = list(map(_title, names, anchors))
        numbers, lengths = lexicon.number([*names, *anchors, *places, *contexts, titles])
        defined = numbers[-count:]
        name, anchor, place, context = (slice(i * count, (i + 1) * count) for i in range(4))

        bits = reduce_runs(np.bitwise_or, lexicon.keywords[numbers], lengths)
        best_term = reduce_runs(np.maximum, lexicon.wordnet[numbers], lengths)
        terms = PART_OF_PHRASE * best_term
        terms[: 2 * count] = np.maximum(terms[: 2 * count], [lexicon.phrase_weight(w) for w in (*names, *anchors)])
        around = reduce_runs(np.add, lexicon.wordnet[numbers], lengths)[context]
        attributes = evidence["attributes"]
        attributes[:, 0] = np.maximum(lexicon.coverage[bits[name] | bits[place]], np.maximum(terms[name], terms[place]))
        attributes[:, 1] = np.maximum(lexicon.coverage[bits[anchor]], terms[anchor])
        around = around + lexicon.coverage[bits[context]]
        attributes[:, 3] = around / (around + 1)

        named = numbers[: lengths[: 2 * count].sum()]
        vectors = unit(sum_runs(lexicon.vectors, named, lengths[: 2 * count]))
        towards = reduce_runs(np.add, lexicon.towards[numbers], lengths)
        alignment = towards / (reduce_runs(np.add, lexicon.length[numbers], lengths) + 1e-6)
        cosines = vectors @ self.topic.vector
        evidence["meaning"][:, 0] = np.maximum(np.maximum(cosines[name], cosines[anchor]), alignment[place])
        evidence["meaning"][:, 1] = alignment[context]
        if not self.topic.has_meaning:
            evidence["meaning"] = STAND_IN * np.column_stack([attributes[:, :2].max(axis=1), attributes[:, 3] / 2])
        size = lexicon.length[defined]
        keywords = lexicon.wordnet[defined] + lexicon.coverage[lexicon.keywords[defined]]
        evidence["definition"] = np.column_stack(
            [size > 0, lexicon.towards[defined] / (size + 1e-6), keywords / (keywords + 1)]
        )
        definitions = lexicon.vectors[defined, :LINK_DIMENSIONS] / (size[:, None] + 1e-6)
        joint = unit((vectors[name] + vectors[anchor])[:, :LINK_DIMENSIONS] + DEFINITION_WEIGHT * definitions)
        evidence["vector"] = np.clip(np.rint(joint * VECTOR_SCALE), -127, 127)
        evidence["words"] = self._naming_words(named, lengths[: 2 * count], count)

        host = host_of(document.url)
        evidence["key"] = keys
        evidence["groups"][:, :5] = url_groups
        evidence["groups"][:, 5] = [key_of(f"{host} {link.region}") for link in links]
        evidence["groups"][:, 6] = [key_of(f"> {link.anchor.lower()}") for link in links]
        evidence["in_menu"] = [link.in_menu for link in links]
        evidence["is_next"] = [link.is_next for link in links]
        is_apart = evidence["in_menu"] > evidence["is_next"]  # a menu says nothing about the page's own links
        evidence["siblings"][:, 0] = np.where(is_apart, key_of(f"menu {document.url}"), key_of(f"in {document.url}"))
        evidence["is_listing"] = [link.is_listing for link in links]
        _describe_forms(document, links, evidence)
        if self.topic.excluded:
            by_word = reduce_runs(np.maximum, lexicon.excluded[numbers], lengths)[: 3 * count].reshape(3, count)
            by_phrase = [lexicon.has_excluded_phrase([*a, *b]) for a, b in zip(names, anchors, strict=True)]
            evidence["excluded"] = by_word.any(axis=0) | np.array(by_phrase)

    def _naming_words(self, numbers: Integers, lengths: Integers, count: int) -> Integers:
        """Return the last words of each link's name and the first of its anchor, half and half."""
        half = LINK_WORDS // 2
        keys = np.append(self._lexicon.keys[numbers], np.uint32(0))
        ends, steps = np.cumsum(lengths)[:, None], np.arange(half)
        places = np.vstack([ends[:count] - 1 - steps, ends[count:] - lengths[count:, None] + steps])
        chosen = keys[np.where(steps < lengths[:, None], places, -1)]
        return np.hstack([chosen[:count], chosen[count:]])

    def _read_page(self, document: Document, evidence: Records) -> tuple[Impression, float]:
        """Return the page's impression and its relevancy to the keywords, which is its links' third attribute."""
        lexicon, along = self._lexicon, self.topic.vector
        name, place, key, groups = self._facts(document.url)
        own_name = hostname_of(document.url).removeprefix("www.")  # every page of a site may bear it
        title, text = (
            part.replace(own_name, " ") if "." in own_name else part
            for part in (document.title, document.judged_text[:READ_CHARACTERS])
        )
        title_words, body_words = words_of(title)[:20], words_of(text)
        numbers, _ = lexicon.number([name, place, title_words, body_words])
        url, body = numbers[: len(name) + len(place)], numbers[len(name) + len(place) :]
        opening = body[:OPENING_WORDS]
        distinct, counts = np.unique(body, return_counts=True)
        roots = np.sqrt(counts, dtype=np.float32)  # a word counts by the root of its repeats
        vector = unit(roots @ lexicon.vectors.take(distinct, axis=0))

        def meaning(words: Integers) -> float:
            if not self.topic.has_meaning:
                return STAND_IN * _saturate(density(words), 0.005)
            return float(unit(lexicon.vectors[words].sum(axis=0)) @ along)

        def coverage(words: Integers) -> float:
            return float(lexicon.coverage[np.bitwise_or.reduce(lexicon.keywords[words])])

        def density(words: Integers) -> float:
            return int(np.count_nonzero(lexicon.keywords[words])) * coverage(words) ** 2 / (len(words) + FEW_WORDS)

        size, keyword_density = len(body) + FEW_WORDS, density(body)
        whole = float(vector @ along) if self.topic.has_meaning else meaning(body)
        term_density = (float(roots @ lexicon.wordnet[distinct]) + lexicon.pair_weight(body, 0.5)) / size
        in_content = evidence["in_menu"] == 0
        is_own = in_content.copy()
        if document.kind == Kind.CONTENT and document.own_text and not document.is_reference:
            is_own &= np.array([link.in_text for link in document.links], bool)  # "related" links say nothing of it
        anchors = evidence["meaning"][is_own, 0]
        signals = [
            whole,
            meaning(opening),
            meaning(url),
            (anchors.sum() + whole) / (len(anchors) + 2),
            _saturate(keyword_density, 0.005),
            max(coverage(opening) ** 2, lexicon.best_pair(opening)),
            coverage(url) ** 2,
            _saturate(term_density, 0.01),
            _saturate(float(lexicon.wordnet[opening].sum()) + lexicon.pair_weight(opening, 1), 2.0),
            _saturate(len(self.topic.terms), 50.0),
        ]
        excluded = _saturate(float(lexicon.excluded[body].sum()) / size, 0.01)
        if lexicon.has_excluded_phrase([*title_words, *name, *body_words[:20]]):
            excluded = 1.0
        stems = np.sort(np.append(lexicon.keys[distinct], np.uint32(0)))
        impression = Impression(
            key=key,
            folders=np.array(groups[1:4], np.uint32),
            signals=np.array(signals, np.float32),
            excluded=excluded,
            vector=vector.astype(np.float16),
            words=stems[1:][stems[1:] != stems[:-1]],
            links=evidence["key"][in_content],
            kind=document.kind,
            language=language_key(document.language),
        )
        return impression, _saturate(keyword_density + term_density, 0.03)
