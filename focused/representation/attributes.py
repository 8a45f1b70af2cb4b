"""The four attributes of a page's links, and the further evidence on them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from focused.base.arrays import Floats, Integers, Records, key_of, reduce_runs, sum_runs, unit
from focused.extraction.document import Document, Kind, Link
from focused.extraction.sites import site_of
from focused.extraction.urls import folder_of, host_of, template_of
from focused.representation.embeddings import Basis, Embedder
from focused.representation.evidence import (
    DOUBT_SCALE,
    EVIDENCE,
    LEAD_SCALE,
    LINK_DIMENSIONS,
    LINK_WORDS,
    NAMES_QUALIFIER,
    NAMES_RIVAL,
    NEAR_QUALIFIER,
    VECTOR_SCALE,
    language_key,
)
from focused.representation.lexicon import DEFINED, MAX_WORDS, Lexicon
from focused.representation.looks import is_index, promise_of_url, promise_on_page, shape_of
from focused.representation.parts import Finder, Part
from focused.representation.topic import Topic
from focused.representation.wordnet import definition_of
from focused.representation.words import url_words, words_of

PART_OF_PHRASE = 0.7  # a term inside a longer text, against a text that is the term
DEFINITION_WEIGHT = 1.5  # in a link's vector, where its name and its anchor weigh 1 each
STAND_IN = 0.45  # where vectors say nothing, keywords count as this near: usual for an English page on its topic
ENCODED_LINKS = 100
LINKS_AT_ONCE = 1_000  # bounds the memory that a huge index page takes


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
    return " ".join(name if is_wordy else anchor[:5])


def _describe_forms(document: Document, links: Sequence[Link], evidence: Records) -> None:
    """Note what can be told of the kind and language of the links' pages."""
    evidence["shape"], promises = zip(*(_url_form(link.url) for link in links), strict=True)
    promise = np.minimum(promises, [promise_on_page(link, document.url) for link in links])
    evidence["doubt"] = (1 - promise) * DOUBT_SCALE
    evidence["is_index"] = list(map(is_index, links))
    evidence["says_language"] = [link.language is not None for link in links]
    is_same_site = evidence["groups"][:, 0] == key_of(site_of(host_of(document.url)))
    guesses = is_same_site * language_key(document.language)
    evidence["language"] = np.where(evidence["says_language"], [language_key(link.language) for link in links], guesses)
    evidence["from_spam"] = document.kind == Kind.SPAM


def own_links(document: Document) -> list[bool]:
    """Return for each link whether it says something of the page itself. Menus and "related" links do not."""
    if document.kind == Kind.CONTENT and document.own_text and not document.is_reference:
        return [link.in_text and not link.in_menu for link in document.links]
    return [not link.in_menu for link in document.links]


class LinkReader:
    """Turns a document's links into records, for one topic."""

    def __init__(self, topic: Topic, embedder: Embedder, *, reads_urls: bool = True, words: int = MAX_WORDS) -> None:
        self.topic = topic
        self.facts = _url_facts if reads_urls else _wordless_facts
        self.lexicon = Lexicon(topic, embedder, words)
        self._embedder = embedder
        self._finders: dict[int, Finder] = {}
        self._stem = lru_cache(maxsize=50_000)(self.lexicon.stem)

    def finder(self, part: Part) -> Finder:
        if id(part) not in self._finders:
            self._finders[id(part)] = Finder(part, self.lexicon.stem)
        return self._finders[id(part)]

    def read(self, document: Document) -> Records:
        """Return a record for each link, less what needs the page's own text and its verdict."""
        evidence = np.zeros(len(document.links), EVIDENCE)
        for start in range(0, len(evidence), LINKS_AT_ONCE):
            self._describe_links(document, start, evidence[start : start + LINKS_AT_ONCE])
        return evidence

    def _describe_links(self, document: Document, start: int, evidence: Records) -> None:
        lexicon, count = self.lexicon, len(evidence)
        links = document.links[start : start + count]
        names, places, keys, url_groups = zip(*(self.facts(link.url) for link in links), strict=True)
        anchors = [words_of(link.anchor)[:16] for link in links]
        contexts = [words_of(link.context) for link in links]
        titles = [DEFINED + title for title in map(_title, names, anchors)]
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
        if self.topic.basis != Basis.WORDS:
            evidence["meaning"] = STAND_IN * np.column_stack([attributes[:, :2].max(axis=1), attributes[:, 3] / 2])
        size = lexicon.length[defined]
        keywords = lexicon.wordnet[defined] + lexicon.coverage[lexicon.keywords[defined]]
        evidence["definition"] = np.column_stack(
            [size > 0, lexicon.towards[defined] / (size + 1e-6), keywords / (keywords + 1)]
        )
        definitions = lexicon.vectors[defined] * (DEFINITION_WEIGHT / (size[:, None] + 1e-6))
        self._note_vectors(unit(vectors[name] + vectors[anchor] + definitions), evidence, slice(None))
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
        if self.topic.basis == Basis.SENTENCES and not start:
            self._encode_names(links, names, evidence)
        if self.topic.exclusions or any(branch.qualifiers for branch in self.topic.branches):
            self._note_conditions(list(zip(names, anchors, places, contexts, strict=True)), evidence)

    def _naming_words(self, numbers: Integers, lengths: Integers, count: int) -> Integers:
        """Return the last words of each link's name and the first of its anchor, half and half."""
        half = LINK_WORDS // 2
        keys = np.append(self.lexicon.keys[numbers], np.uint32(0))
        ends, steps = np.cumsum(lengths)[:, None], np.arange(half)
        places = np.vstack([ends[:count] - 1 - steps, ends[count:] - lengths[count:, None] + steps])
        chosen = keys[np.where(steps < lengths[:, None], places, -1)]
        return np.hstack([chosen[:count], chosen[count:]])

    def _encode_names(self, links: Sequence[Link], names: Sequence[Sequence[str]], evidence: Records) -> None:
        """An encoder is too slow for every link of a large page, so those outside menus go first."""
        chosen = np.argsort([link.in_menu for link in links], kind="stable")[:ENCODED_LINKS]
        texts = [" ".join(links[n].anchor.split()[:10])[:80] or " ".join(names[n][:10]) for n in chosen]
        vectors = self._embedder.embed(texts)
        evidence["meaning"][chosen, 0] = np.maximum(evidence["meaning"][chosen, 0], vectors @ self.topic.vector)
        self._note_vectors(vectors, evidence, chosen)

    def _note_vectors(self, vectors: Floats, evidence: Records, rows: slice | Integers) -> None:
        evidence["vector"][rows] = np.clip(np.rint(unit(vectors[:, :LINK_DIMENSIONS]) * VECTOR_SCALE), -127, 127)
        leads = vectors @ self.topic.vector - (vectors @ self.topic.rivals.T).max(axis=1)
        evidence["lead"][rows] = np.rint(leads * LEAD_SCALE)

    def _note_conditions(
        self, texts: Sequence[tuple[list[str], list[str], list[str], list[str]]], evidence: Records
    ) -> None:
        """Note what each link's name, anchor, place and context say of the topic's qualifiers and exclusions."""
        finder_of, stem = self.finder, self._stem
        qualifiers = [finder_of(part) for branch in self.topic.branches for part in branch.qualifiers if part.kin]
        exclusions = list(map(finder_of, self.topic.exclusions))
        for row, (name, anchor, place, context) in enumerate(texts):
            named = [
                *anchor,
                "",
                *(word.title() if word.islower() and len(word) > 2 else word for word in name + place),
            ]
            stems = list(map(stem, named))
            evidence["excluded"][row] = any(finder.find(named, stems).own for finder in exclusions)
            if not qualifiers:
                continue
            named += ["", *words_of(definition_of(_title(name, anchor)) if self.topic.uses_wordnet else "")]
            stems, around = list(map(stem, named)), list(map(stem, context))
            found = [finder.find(named, stems) for finder in qualifiers]
            if any(mentions.own or mentions.rival for mentions in found):
                evidence["qualified"][row] = NAMES_QUALIFIER if any(m.own for m in found) else NAMES_RIVAL
            elif any(finder.find(context, around).own for finder in qualifiers):
                evidence["qualified"][row] = NEAR_QUALIFIER
