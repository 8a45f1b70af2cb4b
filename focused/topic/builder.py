"""Builds a topic from a parsed phrase: its senses, its terms from WordNet and its vector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from focused.base.arrays import Floats, unit
from focused.text.encoders import Embedder, EncoderKind, load_embeddings
from focused.text.tokens import STOP_WORDS, stemmer, stop_words, words_of
from focused.topic.lexicon import MAX_KEYWORDS
from focused.topic.names import (
    entry_for,
    expansions_of,
    expansions_of_years,
    is_adjective,
    place_named,
    thing_named,
    title_of,
    years_of,
)
from focused.topic.parser import Alternative, Parser, is_quoted
from focused.topic.senses import LEAST_VOTES, Meaning, Senses, meanings_in, rivals_of, senses_of_kind
from focused.topic.topic import Branch, Facet, Homonym, Topic
from focused.topic.wordnet import Sense, is_known, senses_of, terms_beside, terms_under

BROAD_SUBJECTS = (
    "art and painting; literature and books; film and television; theatre and dance; songs and concerts; architecture;"
    " crime and courts; accidents and disasters; war and the military; government and elections; diplomacy;"
    " companies and industry; banks and finance; trade and prices; work and jobs; farming; energy and fuel;"
    " schools and education; weather and climate; nature and the environment; animals; plants; the human body and"
    " disease; physics; chemical substances; rocks and the earth; stars and planets; numbers and geometry;"
    " scientific research; engineering and machines; software and the internet; computer hardware; cars and roads;"
    " ships and aircraft; tourism and holidays; countries and regions; towns and cities; rivers and mountains;"
    " ancient history; kings and empires; a person's biography; gods and churches; philosophy; language and grammar;"
    " society and family; food and drink; fashion and celebrities; games and hobbies; athletes and matches;"
    " newspapers and media"
).split("; ")

HINT = "hint:"  # before a label, among the stored names of senses
VOTED = "voted"  # among them, says that samples chose the sense of a word that has several
QUALIFIED_WORD = 0.5  # weight of the terms under one word of a longer phrase
SURE_TERM = 0.4

# In the topic's vector, where its own words weigh 1:
SENSE_WEIGHT = 0.3
TERMS_WEIGHT = 0.5


@dataclass(frozen=True, slots=True)
class _Clause:
    """One alternative of the phrase, with its subjects sorted into things and their kind."""

    alternative: Alternative
    things: list[str]  # its subjects, but for one that says which sense of the other is meant
    kind: str  # that subject


@dataclass(frozen=True, kw_only=True, slots=True)
class _Choice:
    """The senses that were chosen for a phrase's words, and those that were not."""

    senses: list[Sense]
    others: list[Sense]
    of_word: dict[str, list[Sense]]  # the chosen ones, for each word that has any senses
    alone: set[str]  # the words that are the only thing of a clause
    hints: list[str]  # labels of meanings that WordNet lacks
    hint: str  # those, and the clauses' kinds

    @classmethod
    def of(cls, names: Sequence[str], candidates: dict[str, list[Sense]], clauses: Sequence[_Clause]) -> "_Choice":
        by_name = {sense.name: sense for sense in chain(*reversed(candidates.values()))}
        senses = [by_name[name] for name in names if name in by_name]
        hints = [name.removeprefix(HINT) for name in names if name.startswith(HINT)]
        kinds = [clause.kind for clause in clauses if clause.kind]
        return cls(
            senses=senses,
            others=[sense for sense in by_name.values() if sense not in senses],
            of_word={word: [sense for sense in senses if sense.word == word] for word in candidates},
            alone={clause.things[0] for clause in clauses if len(clause.things) == 1},
            hints=hints,
            hint=" ".join(hints + kinds),
        )

    @property
    def firsts(self) -> list[Sense]:
        """The best sense of each word that stands alone."""
        return [senses[0] for word, senses in self.of_word.items() if senses and word in self.alone]

    def terms(self) -> dict[str, float]:
        """Return WordNet's terms under the chosen senses, with their weights."""
        terms: dict[str, float] = {}
        for word, senses in self.of_word.items():
            weight = 1.0 if word in self.alone else QUALIFIED_WORD
            for term, share in terms_under(*senses).items():
                terms[term] = max(terms.get(term, 0.0), share * weight)
        return terms

    def siblings(self, terms: dict[str, float]) -> list[str]:
        """Return the terms for other things of the subjects' kinds, without the topic's own `terms` and words."""
        own = {*terms, *(word.lower() for word in self.of_word)}
        return [term for sense in self.firsts for term in terms_beside(sense) if term.lower() not in own]


class TopicBuilder:
    """Reads one phrase: first chooses its senses, then builds the topic for them."""

    def __init__(
        self, phrase: str, language: str, embedder: Embedder, *, exclude: Sequence[str] = (), wordnet: bool = True
    ) -> None:
        self._phrase = phrase
        self._language = language
        self._embedder = embedder
        self._uses_wordnet = wordnet and language == "en"
        self.parsed_topic = Parser(language, wordnet=self._uses_wordnet).parse(phrase)
        self._exclusions = list(dict.fromkeys([*self.parsed_topic.exclusions, *exclude]))
        self._texts = Senses(language, embedder)
        has_words = embedder.encoder_kind == EncoderKind.WORDS or not self._uses_wordnet
        self._senses = self._texts if has_words else Senses(language, load_embeddings().words)
        self._candidates: dict[str, list[Sense]] = {}
        self._decided: dict[str, list[Sense]] = {}
        self._clauses = [self._clause(alternative) for alternative in self.parsed_topic.alternatives]
        first = self._clauses[0]
        is_alone = len(self._clauses) == 1 == len(first.alternative.subjects) and not first.alternative.qualifiers
        self.only_word = first.things[0] if is_alone else None  # nothing else in the phrase says which sense

    def _clause(self, alternative: Alternative) -> _Clause:
        """Return the alternative's clause, and note the senses that its words may have."""
        subjects = alternative.subjects
        if not self._uses_wordnet:
            return _Clause(alternative, subjects, "")
        if found := _thing_and_kind(subjects):
            thing, kind, senses = found
            self._candidates[thing] = senses_of(thing)
            self._decided[thing] = senses
            return _Clause(alternative, [thing], kind)
        # Beside jargon, as in "kubernetes operators", a word is jargon too.
        if all(is_known(word) or entry_for(word) for word in subjects):
            nouns = [word for word in subjects if word == subjects[-1] or not is_adjective(word)]
            self._candidates |= {word: senses for word in nouns if (senses := senses_of(word))}
        return _Clause(alternative, subjects, "")

    def choose_senses(self, samples: Sequence[str]) -> list[str]:
        """Return the names of the senses meant. The topic's other words decide if it has any; else the samples vote."""
        context = " ".join(self._spoken(part) for clause in self._clauses for part in clause.alternative.parts)
        votes = samples if self.only_word else ()
        names = [name for word in self._candidates for name in self._sense_names(word, context, votes)]
        if self._candidates and (meanings := self.meanings(samples)):
            most = meanings[0]
            has_majority = 2 * most.hits > len(samples) > 4
            if not most.sense and most.is_named and (not names or has_majority):
                return self.names_for(most)
        return names

    def _sense_names(self, word: str, context: str, votes: Sequence[str]) -> list[str]:
        """Return the names of the senses meant by one word, followed by VOTED if the votes ruled out a name."""
        senses = self._candidates[word]
        chosen = self._decided.get(word)
        if chosen is None:
            excluded = self._exclusions if votes else ()  # elsewhere an exclusion must only lower scores
            chosen = self._senses.choose(word, senses, context, votes, excluded)
            if chosen and not self._is_supported(chosen[0], senses):
                chosen = []
        names = [sense.name for sense in chosen]
        if votes and chosen and any(sense.is_name for sense in senses if sense not in chosen):
            names.append(VOTED)
        return names

    def _is_supported(self, sense: Sense, senses: Sequence[Sense]) -> bool:
        """Whether the topic's other words allow a sense. Places and times say nothing against any."""
        beside = (clause.alternative.parts for clause in self._clauses if sense.word in clause.alternative.parts)
        others = [part for parts in beside for part in parts if part != sense.word]
        if all(years_of(part) or place_named(part) for part in others):
            return True
        return self._senses.is_supported(sense, senses, " ".join(map(self._spoken, others)))

    def meanings(self, samples: Sequence[str]) -> list[Meaning]:
        """Return the meanings of a one-word topic that the samples show."""
        word = self.only_word
        return meanings_in(samples, word, self._candidates.get(word, ()), self._senses) if word else []

    def names_for(self, meaning: Meaning) -> list[str]:
        return [meaning.sense.name, VOTED] if meaning.sense else [HINT + meaning.label]

    def fits(self, topic: Topic, samples: Sequence[str]) -> list[bool]:
        """Return False for each sample that is about another sense of the topic's word."""
        if not (homonym := self._homonym(topic.senses, topic.hint, topic.other_senses)):
            return [True] * len(samples)
        return [not is_other for is_other in homonym.is_other_sense(self._senses.vectors(samples, homonym.word))]

    def _homonym(self, senses: Sequence[Sense], hint: str, others: Sequence[Sense]) -> Homonym | None:
        word, *more = (word for clause in self._clauses for word in clause.things)
        if more or not others:
            return None
        meant = [sense.description for sense in senses]
        if hint:
            meant.append(hint)
        described = [sense.description for sense in others]
        return Homonym(word, self._senses.vectors(meant, word), self._senses.vectors(described, word))

    def mentions(self, text: str) -> list[str]:
        """Return the passages of `text` that use the topic's words, as samples for `choose_senses`."""
        stem, words = stemmer(self._language), words_of(text[:20_000])
        stems = {stem(word) for group in self._keyword_groups() for word in group}
        passages = (words[start : start + 40] for start in range(0, len(words), 40))
        return [" ".join(passage) for passage in passages if not stems.isdisjoint(map(stem, passage))][:8]

    def samples_of(self, examples: Sequence[str]) -> list[str]:
        """Return enough passages of the user's examples to outvote WordNet, even if they lack the topic's words."""
        samples = [sample for text in examples for sample in self.mentions(text) or [text[:400]]]
        return samples * math.ceil(LEAST_VOTES / len(samples)) if samples else []

    def topic(self, names: Sequence[str]) -> Topic:
        """Return the topic for the senses with these names.

        A name that is no sense of its words is passed over: an earlier release may have split them otherwise.
        """
        choice = _Choice.of(names, self._candidates, self._clauses)
        senses, others, hint = choice.senses, choice.others, choice.hint
        is_voted = VOTED in names
        terms = choice.terms()
        branches = self._branches(choice.of_word)
        exclusions = [self._exclusion(text, branches) for text in self._exclusions]
        vector = self._vector(senses, terms, choice.hints)
        glosses = [sense.gloss for sense in others if sense.word in choice.alone]
        contrasts = self._texts.vectors([*BROAD_SUBJECTS, *glosses])
        glossed = [sense for sense in choice.firsts if self._is_homonym(sense.word, choice.of_word[sense.word], names)]
        typed = [clause.alternative.typed for clause in self._clauses]
        return Topic(
            phrase=self._phrase,
            wanted=self.parsed_topic.wanted.replace('"', ""),
            alternatives=typed if len(typed) > 1 else (),
            language=self._language,
            encoder_kind=self._embedder.encoder_kind,
            branches=branches,
            exclusions=exclusions,
            keyword_groups=self._keyword_groups(),
            sense_names=tuple(names),
            senses=senses,
            glossed=glossed,
            other_senses=others,
            hint=hint,
            sense_in_words=senses[0].description if senses and is_voted else " ".join(choice.hints),
            homonym=self._homonym(senses, hint, others) if hint or is_voted else None,
            terms=terms,
            siblings=Facet(shown="", expansions=(), contrasts=choice.siblings(terms), vector=vector),
            vector=vector,
            contrasts=contrasts - np.outer(contrasts @ vector, vector),
            uses_wordnet=self._uses_wordnet,
        )

    def _is_homonym(self, word: str, chosen: Sequence[Sense], names: Sequence[str]) -> bool:
        """Whether the phrase or the samples chose among senses that a user may well have meant."""
        others = [sense for sense in self._candidates[word] if sense not in chosen]
        if word in self._decided or VOTED in names:
            return bool(others)
        return word == self.only_word and bool(rivals_of(chosen, others))

    def _keyword_groups(self) -> list[list[str]]:
        """Return the words of each alternative that there is room for. Only the first is ever cut short."""
        keyword_groups: list[list[str]] = []
        room, small = MAX_KEYWORDS, stop_words(self._language)
        for clause in self._clauses:
            group = []
            for words in map(words_of, clause.alternative.parts):
                group += [word for word in words if word.lower() not in small or word.isupper()] or words
            if len(group) <= room or not keyword_groups:
                keyword_groups.append(group[:room])
                room -= len(keyword_groups[-1])
        return keyword_groups

    def _branches(self, of_word: dict[str, list[Sense]]) -> list[Branch]:
        alternatives = self.parsed_topic.alternatives
        named = {name: self._named(name) for one in alternatives for name in one.qualifiers}
        wanted = {term for facet in named.values() for term in facet.expansions}
        for name, facet in named.items():  # in "French and German wine", Germany does not count against French wine
            named[name] = replace(facet, contrasts=[term for term in facet.contrasts if term not in wanted])
        frame = [replace(self._subject(word, []), weight=weight) for word, weight in self.parsed_topic.frame.items()]
        return [
            Branch(
                subjects=[*(self._subject(word, of_word.get(word, [])) for word in one.subjects), *frame],
                qualifiers=[named[name] for name in one.qualifiers],
                quotes=[self._named(part) for part in one.parts if is_quoted(part)],
            )
            for one in alternatives
        ]

    def _subject(self, word: str, senses: Sequence[Sense]) -> Facet:
        expansions = [term for term, weight in terms_under(*senses).items() if weight >= SURE_TERM] if senses else []
        return Facet(shown=word, expansions=[_typed(word), *expansions], vector=self._texts.vector(self._spoken(word)))

    def _named(self, shown: str) -> Facet:
        """Return the facet of a place, time, name or quoted phrase."""
        expansions: list[str] = []
        contrasts: list[str] = []
        is_latin = shown.lower().startswith("latin america")  # WordNet's is Central America
        for text in [shown, "South America", "Mexico"] if is_latin else [shown]:
            own, others = self._expansions(text)
            expansions += own
            contrasts += others
            if not any(term.lower() == text.lower() for term in own):
                expansions.append(_typed(text))
        vector = self._texts.vector(self._spoken(shown))
        return Facet(
            shown=shown,
            expansions=expansions,
            contrasts=sorted(set(contrasts) - set(expansions)),
            vector=vector,
        )

    def _expansions(self, text: str) -> tuple[list[str], list[str]]:
        """Return the terms that stand for a time or a name, and those that stand for others of its kind."""
        if years := years_of(text):
            return expansions_of_years(years)
        if name := self._synset(text):
            return expansions_of(name)
        return [], []

    def _exclusion(self, text: str, branches: Sequence[Branch]) -> Facet:
        if is_quoted(text) or years_of(text) or self._synset(text):
            return self._named(text)
        senses = senses_of(text) if self._uses_wordnet else []
        if senses:
            senses = Senses(self._language, load_embeddings().words).choose(text, senses, self._phrase, ())
        part = self._subject(text, senses)
        wanted = {phrase for branch in branches for subject in branch.subjects for phrase in subject.expansions}
        is_wider = any(subject.expansions[0] in part.expansions for branch in branches for subject in branch.subjects)
        expansions = [text.lower()] if is_wider else part.expansions  # "java but not coffee" does not leave out java
        return Facet(shown=text, expansions=expansions, contrasts=sorted(wanted - set(expansions)), vector=part.vector)

    def _synset(self, text: str) -> str | None:
        """Return the place that the text names, or the person or thing if the topic's other words allow it."""
        if not self._uses_wordnet:
            return None
        if place := place_named(text):
            return place
        name, senses = thing_named(text), senses_of(text)
        return name if name and senses and self._is_supported(senses[0], senses) else None

    def _spoken(self, word: str) -> str:
        """Return the word as it is embedded. IT and US are spelled out, or the vectors take them for small words."""
        senses = senses_of(word) if self._uses_wordnet and word.lower() in STOP_WORDS else []
        return title_of(senses[0].name) if senses else word.strip('"')

    def _vector(self, senses: Sequence[Sense], terms: dict[str, float], hints: Sequence[str]) -> Floats:
        said = [" ".join([*map(self._spoken, clause.alternative.subjects), *hints]) for clause in self._clauses]
        if self._language != "en" and len(said) == 1:
            said = [" ".join([self.parsed_topic.wanted, *hints])]
        vector = unit(self._texts.vectors(said).sum(axis=0))
        vector = vector + SENSE_WEIGHT * self._texts.vector(" ".join(sense.description for sense in senses))
        if terms and self._embedder.encoder_kind == EncoderKind.WORDS:
            sample = list(terms)[:: len(terms) // 1000 + 1]
            weights = np.array([terms[term] for term in sample], np.float32)
            strength = float(weights.max()) * len(sample) / (len(sample) + 10)  # a few terms say little
            vector = vector + TERMS_WEIGHT * strength * unit(weights @ unit(self._embedder.embed(sample)))
        return unit(vector).astype(np.float32)


def _thing_and_kind(subjects: Sequence[str]) -> tuple[str, str, list[Sense]] | None:
    """Return a thing, its kind and the senses so chosen, if one of two subjects says what kind the other is."""
    if len(subjects) != 2:
        return None
    for thing, kind in (subjects, subjects[::-1]):
        senses = senses_of_kind(thing, kind)
        # Only a name stands after its kind: "planet Mercury" is a planet, but "database indexes" no database.
        if senses is not None and (thing == subjects[0] or any(sense.is_name for sense in senses)):
            return thing, kind, senses
    return None


def _typed(text: str) -> str:
    """Return the phrase to look for. Only where it would be a small word do its capitals count."""
    text = text.strip('"')
    return text if len(text) == 1 or (text.isupper() and text.lower() in STOP_WORDS) else text.lower()
