"""The senses of a word that search hits show, whether WordNet has them or not."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Floats, unit
from focused.representation.senses import Senses
from focused.representation.wordnet import Sense
from focused.representation.words import words_of

MOST_HITS = 20
TOGETHER = 0.2  # hits this alike on average are on one sense
IS_SENSE = 0.3  # hits that are together this near to a sense in WordNet are on that one
APART = 0.25
LEAST_HITS = 3
EVEN = 0.6  # the second sense has at least this many hits for each of the first


@dataclass(frozen=True, kw_only=True, slots=True)
class Meaning:
    label: str  # added to the word, it asks for this meaning
    sense: Sense | None
    hits: int
    vector: Floats
    is_named: bool  # by a title or by WordNet, and not merely by its hits' commonest words


def meanings_in(samples: Sequence[str], word: str, senses: Sequence[Sense], reader: Senses) -> list[Meaning]:
    """Return the meanings that the samples show, the commonest first."""
    samples = samples[:MOST_HITS]
    vectors = reader.vectors(samples, word)
    signatures = reader.vectors([sense.description for sense in senses], word)
    groups: dict[Sense | int, list[int]] = {}
    for group in _clusters(vectors):
        nearness = signatures @ unit(vectors[group].sum(axis=0))
        is_sense = nearness.max(initial=0) >= IS_SENSE
        groups.setdefault(senses[int(nearness.argmax())] if is_sense else group[0], []).extend(group)
    in_title = re.compile(rf"{re.escape(word)} \(([^()]{{2,40}})\)", re.IGNORECASE)
    meanings = []
    for key, group in groups.items():
        sense, vector = key if isinstance(key, Sense) else None, unit(vectors[group].sum(axis=0))
        named = next((match[1] for n in sorted(group) if (match := in_title.match(samples[n]))), sense and sense.kind)
        if label := named or (len(group) >= LEAST_HITS and _label([samples[n] for n in group], vector, word, reader)):
            meanings.append(Meaning(label=label, sense=sense, hits=len(group), vector=vector, is_named=bool(named)))
    return sorted(meanings, key=lambda meaning: -meaning.hits)


def is_split(meanings: Sequence[Meaning]) -> bool:
    """Whether the two commonest meanings have nothing to do with each other, and about as many hits."""
    if len(meanings) < 2:
        return False
    first, second = meanings[:2]
    is_even = second.hits >= max(LEAST_HITS, EVEN * first.hits)
    return is_even and (first.is_named or second.is_named) and bool(first.vector @ second.vector < APART)


def _clusters(vectors: Floats) -> list[list[int]]:
    groups, alike = [[n] for n in range(len(vectors)) if vectors[n].any()], vectors @ vectors.T
    while len(groups) > 1:
        pairs = ((alike[a][:, b].mean(), i, j) for j, b in enumerate(groups) for i, a in enumerate(groups[:j]))
        best, first, second = max(pairs)
        if best < TOGETHER:
            break
        groups[first] += groups.pop(second)
    return groups


def _label(samples: Sequence[str], vector: Floats, word: str, reader: Senses) -> str:
    counts = Counter(other for text in samples for other in dict.fromkeys(words_of(text.lower())) if other.isalpha())
    words = [other for other, count in counts.most_common(40) if count > 1]
    scores = reader.vectors(words, word) @ vector * np.sqrt([counts[other] for other in words])
    return words[int(scores.argmax())] if words and scores.max() > 0 else ""
