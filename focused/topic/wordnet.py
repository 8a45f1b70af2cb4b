"""A word's senses, and the terms that WordNet's hierarchy puts under a sense."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from math import inf

from focused.text.tokens import STOP_WORDS
from focused.topic.names import entry_for, is_proper, lemma_of
from focused.topic.wordnet_corpus import Synset, open_wordnet

MAX_SYNSETS = 5_000  # takes in all animals; half a second
MAX_SIBLINGS = 40
SIDEWAYS = 0.7  # what is left of a term's weight after a step that is not "is a kind of"
LEAST_WEIGHT = 0.4  # two such steps
LEAST_TERM_WEIGHT = 0.15
OFTEN = 5  # uses in WordNet's tagged texts; "python" has 3 as a snake, and "bird" has 29
CONCRETE = ("animal", "artifact", "body", "food", "location", "object", "person", "plant", "substance")


@dataclass(frozen=True, kw_only=True, slots=True)
class Sense:
    word: str  # as the topic has it
    name: str  # WordNet's, such as java.n.03
    gloss: str
    kind: str  # what it is a kind of; added to the topic, it asks for this sense
    uses: int  # how often the word had this sense in WordNet's tagged texts
    is_name: bool  # it is written with a capital
    is_concrete: bool  # it is a sort of thing or person, and no field or idea
    breadth: int  # how many synsets are right under it
    description: str  # words that tell it from the word's other senses


def senses_of(word: str) -> list[Sense]:
    """Return the noun senses of a word or fixed phrase, commonest first."""
    lemma = lemma_of(word)
    lemma = (entry_for(word) or lemma) if " " in word else lemma
    senses = []
    forms = {lemma, open_wordnet().morphy(lemma, "n") or lemma, lemma.removesuffix("s")}
    for synset in dict.fromkeys(open_wordnet().synsets(lemma)):
        if len(word) == 1 or (lemma in STOP_WORDS and word not in synset.lemma_names()):
            continue  # CAN is no tin, and R no roentgen
        above = synset.parents()
        near = above + synset.related("topic_domains", "part_holonyms") + _kinds(synset)
        names = [*synset.lemma_names(), *(other.lemma_names()[0] for other in near)]
        senses.append(
            Sense(
                word=word,
                name=synset.name(),
                gloss=synset.definition(),
                kind=(above[0] if above else synset).lemma_names()[0].replace("_", " "),
                uses=sum(uses for name, uses in synset.lemma_counts().items() if name.lower() in forms),
                is_name=any(is_proper(synset, form) for form in forms) and not synset.related("instance_hyponyms"),
                is_concrete=synset.lexname().removeprefix("noun.") in CONCRETE,
                breadth=len(synset.related("hyponyms", "instance_hyponyms", "in_topic_domains")),
                description=" ".join([*names, synset.definition()]).replace("_", " "),
            )
        )
    return senses


def definition_of(name: str) -> str:
    """Return what WordNet says of the commonest sense of a noun or name, or nothing."""
    senses = open_wordnet().senses(lemma_of(name)).get("n")
    return senses[0].gloss().partition('; "')[0] if senses else ""


def path_length(phrase: str, senses: Sequence[Sense]) -> float:
    """Return the fewest is-a or topic-domain links between the commonest sense of `phrase` and any of `senses`."""
    wordnet = open_wordnet()
    lengths = [
        steps + length
        for synset in wordnet.synsets(phrase.replace(" ", "_"))[:1]
        for steps, start in [(0, synset), *((1, domain) for domain in synset.related("topic_domains"))]
        for sense in senses
        if (length := start.shortest_path_distance(wordnet.synset(sense.name))) is not None
    ]
    return float(min(lengths, default=inf))


def kinds_above(sense: Sense, steps: int) -> set[str]:
    """Return the names of a sense and of what it is a kind of, up to so many steps above it."""
    level, names = [open_wordnet().synset(sense.name)], set()
    for _ in range(steps + 1):
        names |= {name.lower().replace("_", " ") for synset in level for name in synset.lemma_names()}
        level = [above for synset in level for above in synset.parents()]
    return names


def synsets_above(sense: Sense) -> set[str]:
    return {above.name() for above in open_wordnet().synset(sense.name).ancestors()}


def terms_beside(sense: Sense) -> list[str]:
    """Return the names of the other things of its kind, such as the other board games, where they surely mean those."""
    wordnet = open_wordnet()
    own = wordnet.synset(sense.name)
    others = {other for above in own.related("hypernyms") for other in above.related("hyponyms")}
    others |= {other for above in own.related("instance_hypernyms") for other in above.related("instance_hyponyms")}
    names = ((name, other) for other in sorted(others - {own}) for name in other.lemma_names()[:2])
    sure = (name for name, other in names if wordnet.senses(name.lower())["n"][0] == other and len(name) > 2)
    return [name.replace("_", " ") for name in sure][:MAX_SIBLINGS]


def has_named_members(sense: Sense) -> bool:
    synset = open_wordnet().synset(sense.name)
    children = synset.related("hyponyms")
    below = [synset, *children, *(kind for child in children for kind in child.related("hyponyms"))]
    return sum(len(kind.related("instance_hyponyms")) + kind.lemma_names()[0][0].isupper() for kind in below) > 2


def is_known(word: str) -> bool:
    return open_wordnet().morphy(word.lower()) is not None


def may_be_name(word: str) -> bool:
    """Whether WordNet lacks the word, or has it as a name that is not much rarer than its other senses."""
    senses = senses_of(word)
    has_name = (
        any(sense.is_name for sense in senses) and sum(sense.uses for sense in senses if not sense.is_name) < OFTEN
    )
    return has_name or not (senses or is_known(word))


def category_of(text: str) -> str | None:
    """Return the broad class, such as noun.food, of the commonest sense of a noun or of a phrase's last word."""
    senses = senses_of(text) or senses_of(text.split()[-1])
    return open_wordnet().synset(senses[0].name).lexname() if senses else None


@lru_cache(maxsize=16)
def terms_under(*senses: Sense) -> Mapping[str, float]:
    """Return the terms under `senses`, each weighted by how near it is and how surely it means that."""
    wordnet = open_wordnet()
    reached = _closure([wordnet.synset(sense.name) for sense in senses])
    terms = {}
    for lemma in dict.fromkeys(name.lower() for synset in reached for name in synset.lemma_names()):
        total = inside = 0.0
        for pos, synsets in wordnet.senses(lemma).items():
            for rank, synset in enumerate(synsets, 1):
                share = (1.0 if pos in "na" else 0.5) / rank**1.5  # senses come in order of frequency
                total += share
                inside += share * reached.get(synset, 0.0)
        if len(lemma) > 2 and inside > LEAST_TERM_WEIGHT * total:  # shorter ones are symbols: "in", "at", "he"
            terms[lemma.replace("_", " ")] = inside / total
    return terms


def _kinds(synset: Synset) -> list[Synset]:
    """Return a few of the synset's kinds, from the two levels below it."""
    below = synset.related("hyponyms")[:8]
    return below + [kind for child in below for kind in child.related("hyponyms")[:1]]


def _closure(roots: list[Synset]) -> dict[Synset, float]:
    order = count()
    queue = [(-1.0, next(order), root, True) for root in roots]
    reached: dict[Synset, float] = {}
    while queue and len(reached) < MAX_SYNSETS:
        negated, _, synset, is_part = heapq.heappop(queue)
        if synset not in reached:
            reached[synset] = -negated
            # Europe's parts are Europe; but the parts of Earth, which is a planet, are not planets.
            parts = synset.related("part_meronyms", "member_meronyms") if is_part else []
            for step, neighbour in [*_neighbours(synset, synset in roots), *((SIDEWAYS, part) for part in parts)]:
                if -negated * step >= LEAST_WEIGHT:
                    heapq.heappush(queue, (negated * step, next(order), neighbour, neighbour in parts))
    return reached


def _neighbours(synset: Synset, is_root: bool) -> Iterator[tuple[float, Synset]]:
    for below in synset.related("hyponyms", "instance_hyponyms"):
        yield 1.0, below
    related = synset.related("in_topic_domains")
    if is_root:  # from chemistry to chemist and chemical
        related += synset.related("derivationally_related")
    for other in sorted(related):
        if other.pos() != "v":
            yield SIDEWAYS, other
