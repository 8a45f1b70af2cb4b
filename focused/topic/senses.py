"""Which of a word's senses a topic means, by its other words or by search hits."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from focused.base.arrays import Floats, unit
from focused.text.encoders import DIMENSIONS, Embedder, EncoderKind, load_embeddings
from focused.text.tokens import stemmer, stop_words, words_of
from focused.topic.names import is_plural
from focused.topic.wordnet import (
    OFTEN,
    Sense,
    category_of,
    has_named_members,
    is_known,
    kinds_above,
    senses_of,
    synsets_above,
)

# These were set by reading the senses chosen for the training topics and for a list of common homonyms.
COMMONNESS = 0.2  # similarity granted to a sense that nearly all of a word's many tagged uses have
SAME_FIELD = 0.38  # senses at least this alike are used together
UNKNOWN_SENSE = 0.15  # samples that are together no nearer than this to any sense mean one that WordNet lacks
LEAST_VOTES = 5
VOTE = 0.08  # so that a few samples do not outweigh a far commoner sense, and many do
BREADTH = 0.02  # a sense with much under it is more likely to be a topic

# These were set by reading some 150 model-written topics, a third of them on software.
FITS = 0.18  # a sense this near to the topic's other words fits them
USUAL_SHARE = 0.8  # of a word's tagged uses
USUAL_USES = 3  # fewer say nothing of how a word is used
STILL_USED = 0.35  # a word's vector is this near to a sense that the web still uses; python's is not near the snake
ALIKE = 0.2  # phrases this near to each other are things of one kind
IS_ASPECT = 0.5  # a word this near to one of ASPECTS names a side of some subject, and no subject of its own
ASPECTS = (
    "causes effects consequences impact origins types uses benefits risks pros cons advantages symptoms diagnosis"
    " treatment prevention solutions"
).split()

MOST_HITS = 20
TOGETHER = 0.2  # hits this alike on average are on one sense
IS_SENSE = 0.3  # hits that are together this near to a sense in WordNet are on that one
APART = 0.25
LEAST_HITS = 3
EVEN = 0.6  # the second sense has at least this many hits for each of the first


class Senses:
    """Embeds short texts, and chooses among a word's senses by those vectors."""

    def __init__(self, language: str, embedder: Embedder) -> None:
        self._embedder = embedder
        self._stem = stemmer(language)
        self._stop_words = stop_words(language)

    def vector(self, text: str, without: str = "") -> Floats:
        """Return the text's unit vector, leaving out the words of `without`."""
        skipped = set(map(self._stem, words_of(without)))
        words = [word for word in words_of(text) if self._stem(word) not in skipped]
        if self._embedder.encoder_kind == EncoderKind.SENTENCES:
            return np.asarray(self._embedder.embed([" ".join(words) if without else text])[0])
        words = [word for word in words if word.lower() not in self._stop_words]
        return unit(self._embedder.embed(words).sum(axis=0)) if words else np.zeros(DIMENSIONS, np.float32)

    def vectors(self, texts: Sequence[str], without: str = "") -> Floats:
        return np.array([self.vector(text, without) for text in texts]).reshape(-1, DIMENSIONS)

    def choose(
        self, word: str, senses: Sequence[Sense], context: str, samples: Sequence[str], excluded: Sequence[str] = ()
    ) -> list[Sense]:
        """Return the senses meant, best first, by the topic's other words, the samples' votes and what is excluded."""
        signatures, vectors = self.vectors([sense.description for sense in senses], word), self.vectors(samples, word)
        uses = np.array([sense.uses + 1 / rank for rank, sense in enumerate(senses, 1)])
        prior = COMMONNESS * uses / (uses.sum() + 20) + BREADTH * np.log1p([sense.breadth for sense in senses])
        support = prior + signatures @ (self.vector(context, word) + 0.5 * self.vector(word))
        if samples:
            if len(samples) >= LEAST_VOTES and (signatures @ unit(vectors.sum(axis=0))).max() < UNKNOWN_SENSE:
                return []  # WordNet's python is no language
            support += VOTE * np.bincount((vectors @ signatures.T + prior / 2).argmax(axis=1), minlength=len(senses))
        unwanted = np.array([any(self._describes(other, sense) for other in excluded) for sense in senses])
        if excluded:  # "grain except wheat" asks for the sense that wheat is a kind of
            above = _synsets_above_words(excluded)
            holds = np.array([sense.name in above for sense in senses])
            support, unwanted = support + holds, unwanted & ~holds
        best = int(np.where(unwanted & ~unwanted.all(), -1, support).argmax())
        meant = (signatures @ signatures[best] >= SAME_FIELD) & (~unwanted | unwanted.all())
        meant &= np.array([sense.is_name for sense in senses]) == senses[best].is_name
        return [senses[best], *(senses[index] for index in np.argsort(-support) if meant[index] and index != best)]

    def is_supported(self, sense: Sense, senses: Sequence[Sense], context: str) -> bool:
        """Whether a sense fits the topic's other words, or is so usual that it needs no support.

        The name of a product passes neither test, as the "apache" of "apache virtual hosts" does not.
        """
        signature = self.vector(sense.description, sense.word)
        if signature @ self.vector(context, sense.word) >= FITS:
            return True
        if sense.uses < USUAL_SHARE * sum(other.uses for other in senses):
            return False
        if " " in sense.word or (is_plural(sense.word) and (sense.uses > 0 or len(senses) == 1)):
            return True
        return sense.uses >= USUAL_USES and bool(signature @ self.vector(sense.word) >= STILL_USED)

    def _describes(self, word: str, sense: Sense) -> bool:
        return self._stem(word) in map(self._stem, words_of(sense.description))


def _synsets_above_words(words: Sequence[str]) -> set[str]:
    """Return the hypernyms of each word's two commonest senses."""
    return {kind for word in words for sense in senses_of(word)[:2] for kind in synsets_above(sense)}


def senses_of_kind(word: str, kind: str) -> list[Sense] | None:
    """Return the sense of a word that `kind` names, as in "mercury planet". Return None if it names none.

    The list is empty for a named thing that WordNet lacks, as in "python programming language".
    """
    senses = senses_of(word)
    for rank, sense in enumerate(senses):
        names = kinds_above(sense, 20 if sense.is_name or not rank else 2)
        if kind.lower() in names or (sense.is_name and kind.lower() in " ".join(kinds_above(sense, 2)).split()):
            return [sense]
    is_class = " " in kind and not is_plural(kind) and any(map(has_named_members, senses_of(kind)[:1]))
    return [] if senses and is_class else None


def rivals_of(chosen: Sequence[Sense], others: Sequence[Sense]) -> list[Sense]:
    """Return the other senses that a user may well have meant: things and names that are not much rarer."""
    uses = max((sense.uses for sense in chosen), default=0)
    return [sense for sense in others if (sense.is_name or sense.is_concrete) and uses < OFTEN * (sense.uses + 1)]


def is_aspect(word: str) -> bool:
    """Whether an English noun needs a subject to be of, as "consequences" does."""
    reader = Senses("en", load_embeddings().words)
    return bool((reader.vectors(ASPECTS) @ reader.vector(word)).max() >= IS_ASPECT)


def are_alike(first: str, second: str, *, wordnet: bool) -> bool:
    """Whether two English phrases name things of one kind, as "bees" and "wasps" do."""
    if wordnet and is_known(first.split()[-1]) != is_known(second.split()[-1]):
        return False  # a product and one of its features are near each other, but not of one kind
    reader = Senses("en", load_embeddings().words)
    if reader.vector(first) @ reader.vector(second) >= ALIKE:
        return True
    if not wordnet:
        return False
    category = category_of(first)
    return (is_plural(first) and is_plural(second)) or (category is not None and category == category_of(second))


@dataclass(frozen=True, kw_only=True, slots=True)
class Meaning:
    """One meaning of a word, as a cluster of search hits shows it."""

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
    """Return the indexes of the vectors in each cluster, by average linkage."""
    groups, alike = [[n] for n in range(len(vectors)) if vectors[n].any()], vectors @ vectors.T
    while len(groups) > 1:
        pairs = ((alike[a][:, b].mean(), i, j) for j, b in enumerate(groups) for i, a in enumerate(groups[:j]))
        best, first, second = max(pairs)
        if best < TOGETHER:
            break
        groups[first] += groups.pop(second)
    return groups


def _label(samples: Sequence[str], vector: Floats, word: str, reader: Senses) -> str:
    """Return the word that best names a cluster of samples, or an empty string."""
    counts = Counter(other for text in samples for other in dict.fromkeys(words_of(text.lower())) if other.isalpha())
    words = [other for other, count in counts.most_common(40) if count > 1]
    scores = reader.vectors(words, word) @ vector * np.sqrt([counts[other] for other in words])
    return words[int(scores.argmax())] if words and scores.max() > 0 else ""
