"""Places, periods and other named things: the terms that stand for them, and for others of their kind."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from functools import cache

from focused.text.tokens import STOP_WORDS
from focused.topic.wordnet_corpus import Synset, open_wordnet

FIRST_YEAR, LAST_YEAR = 1000, 2099  # a smaller number is seldom a year
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth"
    " fifteenth sixteenth seventeenth eighteenth nineteenth twentieth twenty-first"
).split()
_YEAR = r"(1\d{3}|20\d\d)"
_CENTURY = re.compile(rf"(\d\d?(?:st|nd|rd|th)|{'|'.join(_ORDINALS)})[ -]centur(?:y|ies)")
_DECADE = re.compile(rf"(?=\d{{3}}0){_YEAR}'?s")
_RANGE = re.compile(rf"(?:between |from )?{_YEAR}(?: ?[-–] ?| to | and | until ){_YEAR}")
_BOUND = re.compile(rf"(before|until|after|since) {_YEAR}")

_LANDS = ("country.n.02", "continent.n.01")
_PLACES = {*_LANDS, "region.n.03", "region.n.01", "land.n.04", "archipelago.n.01", "body_of_water.n.01", "range.n.04"}
_COMPASS = re.compile(r"(?:(?:north|south)-?(?:east|west)?|east|west)(?:ern)?|central", re.IGNORECASE)
_HAPPENINGS = ("noun.act", "noun.event", "noun.time")


def years_of(text: str) -> range | None:
    """Return the years of a century, decade, span or single year; None for any other text."""
    text = text.lower()
    if century := _CENTURY.fullmatch(text):
        number = int(century[1][:-2]) if century[1][0].isdigit() else _ORDINALS.index(century[1]) + 1
        return range(100 * number - 100, 100 * number) if 0 < number <= len(_ORDINALS) else None
    if decade := _DECADE.fullmatch(text):
        return range(int(decade[1]), int(decade[1]) + (100 if decade[1][1:] in ("500", "600", "700", "800") else 10))
    if span := _RANGE.fullmatch(text):
        return range(int(span[1]), int(span[2]) + 1) or None
    if bound := _BOUND.fullmatch(text):
        year = int(bound[2])
        return range(FIRST_YEAR, year) if bound[1] in ("before", "until") else range(year, LAST_YEAR + 1)
    return range(int(text), int(text) + 1) if re.fullmatch(_YEAR, text) else None


def expansions_of_years(years: range) -> tuple[list[str], list[str]]:
    """Return the words for times within these years, and those for times outside them."""
    spans = {str(year): (year, year) for year in range(FIRST_YEAR, LAST_YEAR + 1)}
    spans |= {f"{year}s": (year, year + 9) for year in range(FIRST_YEAR, LAST_YEAR, 10)}
    for number, word in enumerate(_ORDINALS, 1):
        ending = {1: "st", 2: "nd", 3: "rd", 21: "st"}.get(number, "th")
        for name in (word, f"{number}{ending}"):
            spans |= dict.fromkeys([f"{name} century", f"{name} centuries"], (100 * number - 100, 100 * number - 1))
    return (
        [word for word, (first, last) in spans.items() if first in years and last in years],
        [word for word, (first, last) in spans.items() if last < years.start or first >= years.stop],
    )


def lemma_of(text: str) -> str:
    """Return the words as WordNet's index spells them."""
    return "_".join(text.lower().split())


def entry_for(text: str) -> str | None:
    """Return WordNet's noun for these words or their singular, if it has one."""
    wordnet, words = open_wordnet(), text.lower().split()
    forms = [words, *([*words[:-1], last] for last in _singular(words[-1]))]
    forms += [[first, *words[1:]] for first in _singular(words[0])]
    forms += [[*words[:-1], last] for last in _other_spellings(words[-1])] if len(words) > 1 else []
    spellings = (joint.join(form) for form in forms for joint in "_-")
    return next((lemma for lemma in spellings if "n" in wordnet.senses(lemma)), None)


def _singular(word: str) -> list[str]:
    return [open_wordnet().morphy(word, "n") or word, word.removesuffix("s") if len(word) > 3 else word]


def is_plural(text: str) -> bool:
    word = text.split()[-1].lower()
    forms = (open_wordnet().morphy(word, "n"), word.removesuffix("s"))
    return not word.endswith("ss") and any(
        form and form != word and "n" in open_wordnet().senses(form) for form in forms
    )


def _other_spellings(word: str) -> list[str]:
    """Return the word's near spellings. WordNet has "programme" and "program", but only one in its longer names."""
    names = (name for synset in open_wordnet().synsets(word)[:2] for name in synset.lemma_names())
    return [name for name in names if SequenceMatcher(None, word, name).ratio() > 0.8]


def has_instances(text: str) -> bool:
    """Whether the commonest sense of a noun has named instances, as "river" has the Nile."""
    senses = open_wordnet().synsets(entry_for(text) or "")
    return bool(senses and senses[0].related("instance_hyponyms"))


def is_adjective(word: str) -> bool:
    """Whether the word has at least as many senses as an adjective as it has as a noun."""
    senses = open_wordnet().senses(word.lower())
    return len(senses.get("a", ())) >= max(1, len(senses.get("n", ())))


def place_named(text: str) -> str | None:
    """Return the synset of the place that a name or its adjective surely stands for. "turkey" and "java" may not.

    A quarter of a place whose own parts WordNet does not know, such as southern France, is taken for the whole.
    """
    own = _exact_place(text) or (_exact_place(text[:-1]) if " " in text and text.lower().endswith("an") else None)
    side, _, rest = text.partition(" ")
    if not _COMPASS.fullmatch(side) or not (whole := _exact_place(rest)):
        return own
    own = own or _exact_place(f"{side} {title_of(whole)}")
    return own if own and _parts(open_wordnet().synset(own)) else whole


def _exact_place(text: str) -> str | None:
    wordnet, lemma = open_wordnet(), lemma_of(text)
    if not lemma or (lemma in STOP_WORDS and lemma != "us"):
        return None
    senses = wordnet.senses(lemma).get("n", [])
    proper = [sense for sense in senses if is_proper(sense, lemma)]
    lands = [sense for sense in proper if sense in _lands()]
    is_common_word = not text[0].isupper() and senses and senses[0] not in proper  # "polish"
    if lands and not is_common_word:
        return lands[0].name()
    if proper and _is_place(proper[0]) and proper == senses:
        return proper[0].name()
    return None if is_common_word else _place_of_adjective(lemma)


def _place_of_adjective(lemma: str) -> str | None:
    """Return the synset with most parts among the places that an adjective pertains to."""
    nouns = _adjectives()[0].get(lemma, [])
    places = sorted(filter(_is_place, nouns), key=lambda place: -len(_parts(place)))
    return places[0].name() if places else None


def thing_named(text: str) -> str | None:
    """Return the synset of the one person, event or thing that a name surely stands for."""
    lemma = lemma_of(text)
    senses = open_wordnet().synsets(lemma) if "n" in open_wordnet().senses(lemma) else []
    is_sure = senses and senses[0].related("instance_hypernyms") and all(is_proper(sense, lemma) for sense in senses)
    return senses[0].name() if is_sure else None


def is_proper(synset: Synset, lemma: str) -> bool:
    return any(name.lower() == lemma and not name.islower() for name in synset.lemma_names())


def title_of(name: str) -> str:
    return open_wordnet().synset(name).lemma_names()[0].replace("_", " ")


@cache
def expansions_of(name: str) -> tuple[list[str], list[str]]:
    """Return the names that stand for a synset or a part of it, and those that stand for others of its kind."""
    root = open_wordnet().synset(name)
    same = _namesakes(root)
    inside = _with_all_parts(same)
    around = set(root.closure(lambda synset: synset.related("part_holonyms")))
    others = {other for kind in root.related("instance_hypernyms") for other in kind.related("instance_hyponyms")}
    others |= {other for kind in root.related("hypernyms") for other in kind.related("hyponyms")}
    if _is_place(root):  # of a region with no parts, WordNet cannot say which countries are outside it
        others = others | _all_places() if inside - same or same & _lands() else set()
    expansions, contrasts = _names(inside, same), _names(others - inside - around, set())
    years = [int(year) for year in re.findall(r"\b1\d{3}\b", root.definition())]
    if root.lexname() in _HAPPENINGS and len(years) > 1:
        within, outside = expansions_of_years(range(min(years), max(years) + 1))
        return expansions + within, contrasts + outside
    return expansions, contrasts


def _with_all_parts(synsets: set[Synset]) -> set[Synset]:
    """Return the synsets, their parts with those parts' namesakes, and the parts of all these."""
    parts = {part for synset in synsets for part in _parts(synset)}
    inside = synsets | {twin for part in parts if part in _lands() or len(parts) < 10 for twin in _namesakes(part)}
    return inside | {part for synset in inside for part in synset.closure(_parts)}


def _namesakes(synset: Synset) -> set[Synset]:
    """Return the synset, and if it is a place, the other places of its name.

    WordNet has Japan both as a state and as islands, and hangs cities and adjectives on either.
    """
    if not _is_place(synset):
        return {synset}
    names = synset.lemma_names()[: 1 if len(_parts(synset)) > 5 else 2]
    return {synset, *filter(_is_place, (other for name in names for other in open_wordnet().synsets(name)))}


def _parts(synset: Synset) -> list[Synset]:
    return [*synset.related("part_meronyms"), *filter(_is_place, synset.related("member_meronyms"))]


def _names(synsets: set[Synset], sure: set[Synset]) -> list[str]:
    """Return the synsets' names and adjectives, but for those that more often mean something else, such as Reading."""
    wordnet = open_wordnet()
    names = set()
    for synset in synsets:
        names |= set(_adjectives()[1].get(synset, ()))
        for rank, name in enumerate(synset.lemma_names()):
            senses = wordnet.senses(name.lower())
            is_main = senses["n"][0] in synsets and senses.keys() == {"n"} and len(name) > 2
            if (not name.islower() or not synset.related("instance_hypernyms")) and (
                is_main or synset in sure or (synset in _lands() and rank == 0)
            ):
                names.add(name)
    return sorted(name.replace("_", " ") for name in names)


def _is_place(synset: Synset) -> bool:
    return any(_is_kind_of_place(kind) for kind in synset.related("instance_hypernyms"))


@cache
def _is_kind_of_place(kind: Synset) -> bool:
    return any(above.name() in _PLACES for above in [kind, *kind.ancestors()])


@cache
def _lands() -> set[Synset]:
    """Return all countries and continents."""
    roots = [open_wordnet().synset(name) for name in _LANDS]
    kinds = (kind for root in roots for kind in [root, *root.closure(lambda s: s.related("hyponyms"))])
    return {land for kind in kinds for land in kind.related("instance_hyponyms")}


@cache
def _all_places() -> set[Synset]:
    return _lands() | {part for land in _lands() for part in _parts(land)}


@cache
def _adjectives() -> tuple[dict[str, list[Synset]], dict[Synset, list[str]]]:
    """Return the nouns that each capitalised adjective pertains to, and the reverse."""
    nouns, adjectives = defaultdict(list), defaultdict(list)
    for adjective, noun in open_wordnet().proper_adjectives():
        nouns[adjective.lower()].append(noun)
        adjectives[noun].append(adjective)
    return nouns, adjectives
