"""The topic parser: from a phrase or sentence to alternatives, each a subject with qualifiers, and exclusions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product
from math import prod

import numpy as np

from focused.text.encoders import load_embeddings
from focused.text.tokens import STOP_WORDS, is_unspaced, stop_words, words_of
from focused.topic.framing import AUXILIARIES, PRONOUN, is_sentence, topic_odds
from focused.topic.names import entry_for, has_instances, is_plural, place_named, thing_named, years_of
from focused.topic.senses import are_alike, is_aspect
from focused.topic.wordnet import may_be_name

# Joiners; words that begin an exclusion; prepositions; words for "pages"; words for "about". "_" is a space.
_WORDS = {
    "en": (
        "and or nor and/or as_well_as",
        "not but_not but_no and_not except except_for excepting excluding exclude without other_than apart_from"
        " aside_from rather_than instead_of but_without but_excluding but_nothing nothing_about nothing_on",
        "of in from for on around near during about with at by within across throughout off under to into between"
        " against using via such_as including especially",
        "",  # see framing.py
        "",
    ),
    "de": (
        "und oder sowie noch",
        "nicht aber_nicht aber_kein aber_keine kein keine außer ausser ohne ausgenommen",
        "in im aus von vom für bei mit über des während",
        "seiten artikel texte informationen alles nachrichten",
        "über zu zum zum_thema",
    ),
    "fr": (
        "et ou ni",
        "pas mais_pas sauf sans hors excepté à_l'exception_de à_l'exception_des",
        "de du des en au aux dans sur pour pendant avec",
        "pages articles textes informations tout",
        "sur à_propos_de concernant",
    ),
    "es": (
        "y e o u ni",
        "pero_no excepto salvo sin menos",
        "de del en para sobre durante con",
        "páginas artículos textos información todo noticias",
        "sobre acerca_de",
    ),
    "it": ("e ed o né", "ma_non tranne eccetto senza escluso", "di del della in nel per con", "pagine articoli", "su"),
    "pt": ("e ou nem", "mas_não exceto excepto sem", "de do da em no na para com", "páginas artigos", "sobre"),
    "nl": ("en of noch", "maar_niet maar_geen behalve zonder", "in uit van voor met", "pagina's artikelen", "over"),
    "sv": ("och eller", "men_inte utom utan", "i från om för med", "sidor artiklar", "om"),
    "pl": ("i lub oraz albo", "ale_nie oprócz bez z_wyjątkiem", "w z dla", "strony artykuły", "o"),
    "ru": ("и или", "но_не кроме без за_исключением", "в из на для с", "страницы статьи всё", "о об про"),
    "uk": ("і й та або", "але_не крім окрім без", "в у з на для", "сторінки статті", "про"),
    "tr": ("ve veya", "", "", "", ""),
    "id": ("dan atau", "kecuali selain tanpa tetapi_bukan", "di dari untuk", "halaman artikel", "tentang"),
    "ar": ("و أو", "باستثناء ما_عدا بدون", "في من", "صفحات مقالات", "عن حول"),
    "zh": ("和 或", "不包括 不含 不要 但不是", "", "", ""),
}
# These begin an exclusion only at the start of a later sentence or clause.
REFUSAL = re.compile(
    r"(?:(?:but|and|please) )*(?:no|nothing(?: about| on)?|skip|ignore|avoid|leave out"
    r"|(?:(?:i|we)(?: am| are|'m|'re)? )?(?:do not|don't|not) (?:want|need|include|keep|interested in)) ",
    re.IGNORECASE,
)

LONGEST_NAME = 5  # words
LEAST_WEIGHT = 0.05  # a word with lower odds of being topic is all but surely frame
MOST_ALTERNATIVES = 24  # from combining lists; a phrase with more is one topic
QUERY_WORDS = 5  # a search that wants all its words finds little with more
_QUOTED = r"""["“„«「][^"“”„«»「」]+["”“»」]|(?<!\S)['‘][^'‘’]+['’](?![^\s,;])"""
_TOKEN = re.compile(rf"{_QUOTED}|[,;，；、]|:(?= )|(?:[^\s,;，；、():]|:(?! ))+")
_LAST_ASIDE = re.compile(r" \(([^()]+)\)$| [-–—] (?=\D)(.+)$")  # read as if it stood after a colon
_REFERS_BACK = {"its", "their", "his", "her", "them", "it", "they", "how", "why", "what"}
_ADDS = {"also", "too"}
_SENTENCE_END = re.compile(r"(?:(?<=[^\W_]{2}[^\WA-Z_]\.)|(?<=[?!。])|(?<=[\"”)]\.)) (?=[^\W\d_])")  # not "U.S. law"
_FULL_STOP = re.compile(r"(?<!\.\w)[.。]$")
_LATER_REFUSAL = re.compile(rf"[,;] {REFUSAL.pattern}", re.IGNORECASE)
_POSSESSIVE = re.compile(r"(?<=\w)'s?$")
_ALSO_NOUNS = {"it", "can", "us", "who", "will", "may"}  # when they open a short phrase
_VAGUE = {"ones", "those", "anything", "please", "etc"}


@dataclass(frozen=True, slots=True)
class Grammar:
    """The small words of one language that give a topic its structure."""

    joiners: frozenset[str]
    negations: frozenset[str]
    prepositions: frozenset[str]
    filler: re.Pattern[str]  # what may stand before a topic without being part of it


@cache
def grammar_of(language: str) -> Grammar:
    """Return a language's grammar. One with no entry has commas, quotes and the minus sign only."""
    joiners, negations, prepositions, pages, about = (
        [word.replace("_", " ") for word in words.split()] for words in _WORDS.get(language, ("",) * 5)
    )
    about.sort(key=len, reverse=True)
    filler = rf"(?:(?:\S+ ){{0,3}}?(?:{'|'.join(pages)}) (?:{'|'.join(about)}) )?" if pages else ""
    return Grammar(frozenset([*joiners, "&"]), frozenset(negations), frozenset(prepositions), re.compile(filler, re.I))


@dataclass(frozen=True, kw_only=True, slots=True)
class Alternative:
    """One of the things that a topic asks for. A page must meet all its parts."""

    typed: str  # with the words that it shares with the other alternatives
    parts: Sequence[str]  # its informative words and fixed phrases, in order
    qualifiers: Sequence[str]  # the parts that are places, times, names or quoted phrases

    @property
    def subjects(self) -> list[str]:
        return [part for part in self.parts if part not in self.qualifiers]


@dataclass(frozen=True, kw_only=True, slots=True)
class ParsedTopic:
    """A topic phrase, split into what it asks for and what it excludes."""

    alternatives: Sequence[Alternative]
    exclusions: Sequence[str]
    wanted: str  # the phrase without its exclusions, and without the words that are more likely frame than topic
    frame: Mapping[str, float]  # the words that are probably frame, each with its weight, which is under 1

    def queries(self, *, apart: bool) -> list[str]:
        """Return what to search for first. `apart` is for a service that wants all the words of a query.

        The first query has all the words. A long one is followed by its most telling words, in case it finds nothing.
        """
        if not apart and len(self.wanted.split()) <= 3 * QUERY_WORDS:
            return [self.wanted]
        typed = [one.typed for one in self.alternatives]
        whole = typed if apart else [self.wanted]
        return list(dict.fromkeys([*whole, *map(_shortened, typed)]))


def is_quoted(part: str) -> bool:
    return part.startswith('"')


class Parser:
    """Splits a topic phrase of one language into alternatives and exclusions."""

    def __init__(self, language: str, *, wordnet: bool) -> None:
        self._grammar = grammar_of(language)
        self._language = language
        self._stop_words = stop_words(language)
        self._wordnet = wordnet

    def parse(self, phrase: str) -> ParsedTopic:
        text = " ".join(phrase.replace("’", "'").split())
        has_frame = self._language == "en" and is_sentence(re.sub(_QUOTED, "quote", text))
        sentences = [self._sentence(sentence, is_first=not n) for n, sentence in enumerate(_SENTENCE_END.split(text))]
        asked = [tokens for tokens, _ in sentences]
        unwanted = self._conjuncts(self._completed([token for _, tokens in sentences for token in (",", *tokens)]))
        frame: dict[str, float] = {}
        topics = asked
        if has_frame:
            unwanted = list(map(self._without_frame, unwanted))
            if any(unframed := list(map(self._without_frame, asked))):
                topics, frame = unframed, self._frame_weights(asked)
        wanted = self._as_one_phrase(topics, asked)
        alternatives = self._alternatives(self._completed(wanted))
        if not alternatives:  # nothing but small words, as in "the who" or "to be or not to be"
            whole = Alternative(typed=text, parts=[f'"{text}"'], qualifiers=[])
            return ParsedTopic(alternatives=[whole], exclusions=[], wanted=text, frame={})
        exclusions = [" ".join(words) for words in map(self._informative, unwanted) if words]
        is_whole = not has_frame and not exclusions and not self._filler(text)
        return ParsedTopic(
            alternatives=alternatives,
            exclusions=exclusions,
            wanted=text if is_whole else _spelled(wanted),
            frame={word: weight for word, weight in frame.items() if word not in wanted},
        )

    def _filler(self, text: str) -> str:
        """Return the opening words that only ask for pages, in a language other than English."""
        filler = self._grammar.filler.match(text)
        return filler[0] if filler and words_of(text[filler.end() :]) else ""

    def _sentence(self, text: str, *, is_first: bool) -> tuple[list[str], list[str]]:
        """Return the tokens of what it asks for, and of what it excludes."""
        text = _FULL_STOP.sub("", text)
        text = _LAST_ASIDE.sub(r": \1\2", text.removeprefix(self._filler(text)))
        if self._language == "en":
            if not is_first and (refusal := REFUSAL.match(text)):
                return [], self._tokens(text[refusal.end() :])
            text = _LATER_REFUSAL.sub(", not ", text)
        return self._without_exclusions(self._tokens(text), is_first=is_first)

    def _weighed(self, tokens: Sequence[str]) -> dict[int, float]:
        """Return the weight of each informative token, by its place: 1 if it is more likely topic than frame."""
        informative = {word.casefold() for word in self._informative(tokens) if not PRONOUN.fullmatch(word)}
        weights = {}
        for place, (token, odds) in enumerate(zip(tokens, topic_odds(tokens), strict=True)):
            if is_quoted(token) or (token.casefold() in informative and not token.isascii()):
                weights[place] = 1.0
            elif token.casefold() in informative and (token.lower() not in STOP_WORDS or odds >= 1):
                weights[place] = min(float(odds), 1.0)
        return weights

    def _frame_weights(self, sentences: Sequence[Sequence[str]]) -> dict[str, float]:
        weighed = ((tokens[place], weight) for tokens in sentences for place, weight in self._weighed(tokens).items())
        return {word: weight for word, weight in weighed if LEAST_WEIGHT <= weight < 1}

    def _without_frame(self, tokens: list[str]) -> list[str]:
        """Return the words that are more likely topic than frame, with the small words that connect them."""
        weights = self._weighed(tokens)
        places = [place for place, weight in weights.items() if weight == 1]
        kept = [tokens[place] for place in places[:1]]
        for last, place in pairwise(places):
            between = [token for token in tokens[last + 1 : place] if token != "I" and not PRONOUN.fullmatch(token)]
            if any(last < other < place for other in weights):
                between = [token for token in between if token.lower() in {*self._grammar.joiners, "its", "their"}]
            kept += [*between, tokens[place]]
        return kept

    def _as_one_phrase(self, topics: Sequence[list[str]], sentences: Sequence[list[str]]) -> list[str]:
        """Join the sentences' topics. A later one says more of the first, unless it is like it or has an "also"."""
        phrase: list[str] = []
        for topic, sentence in zip(topics, sentences, strict=True):
            if not self._informative(topic):
                continue
            words = {token.lower() for token in sentence}
            if phrase:
                is_like = words.isdisjoint({"its", "their"}) and self._are_alike(phrase, topic)
                phrase.append(";" if is_like or words & _ADDS else ":")
            phrase += topic
        return phrase

    def is_name(self, text: str) -> bool:
        return is_quoted(text) or bool(years_of(text) or (self._wordnet and place_named(text)))

    def _is_entry(self, text: str) -> bool:
        return self._wordnet and entry_for(text) is not None

    def _is_unit(self, text: str) -> bool:
        """Whether the words are one thing, as "French horn" is. WordNet's "European country" is only a list."""
        is_list = self.is_name(text.rpartition(" ")[0]) and self._is_entry(text) and has_instances(text)
        return self.is_name(text) or (self._is_entry(text) and not is_list)

    def _tokens(self, text: str) -> list[str]:
        """Split into words, but keep quotes, set phrases and names whole that have a small word inside."""
        grammar, tokens = self._grammar, []
        if is_unspaced(text):
            text = re.sub("|".join(["$", *sorted(grammar.negations)]), r" \g<0> ", text)
        for token in _TOKEN.findall(text):
            is_quote = re.fullmatch(_QUOTED, token) and words_of(token)
            if is_quote:
                tokens.append(f'"{token[1:-1].strip()}"')
            else:
                tokens.append(token if token == ":" else re.sub("[;，；、]", ",", token).strip('"“”«»?!:'))
        small = grammar.joiners | grammar.negations | grammar.prepositions

        def is_one(text: str) -> bool:
            words = text.lower().split()
            has_joint = not small.isdisjoint(words[1:-1])
            return text.lower() in small or bool(years_of(text)) or (has_joint and self._is_entry(text))

        return _joined([token for token in tokens if token in (",", ":", "&") or words_of(token)], is_one)

    def _without_exclusions(self, tokens: list[str], *, is_first: bool) -> tuple[list[str], list[str]]:
        wanted: list[str] = []
        unwanted: list[str] = []
        is_past = False
        for place, token in enumerate(tokens):
            # The "not" of "why does bread not rise" belongs to its verb.
            is_of_verb = token == "not" and wanted[-1:] != [","] and not AUXILIARIES.isdisjoint(map(str.lower, wanted))
            is_negation = _is_word(token, self._grammar.negations) and not is_of_verb and place < len(tokens) - 1
            if is_negation and (self._informative(wanted) or not is_first):
                is_past = True
                unwanted.append(",")
            elif re.match(r"-[^\W\d_]", token) and wanted:
                unwanted += [",", token[1:], ","]
            elif token.lower().startswith("non-") and self.is_name(token[4:]) and not is_past:
                unwanted += [",", token[4:], ","]
            else:
                (unwanted if is_past else wanted).append(token)
        return wanted, unwanted

    def _completed(self, tokens: list[str]) -> list[str]:
        """Spell out "North and South Korea", "18th and 19th centuries" and "hepatitis B and C"."""
        tokens = list(tokens)
        for place in range(1, len(tokens) - 1):
            first, second = tokens[place - 1], " ".join(tokens[place + 1 : place + 3]).split()[:2]
            if not _is_word(tokens[place], self._grammar.joiners):
                continue
            if len(second) == 2 and self.is_name(" ".join(second)) and self.is_name(f"{first} {second[1]}"):
                tokens[place - 1] += f" {second[1]}"
            elif place > 1 and len(first) == 1 == len(second[0]) and self._is_entry(f"{tokens[place - 2]} {first}"):
                tokens[place + 1] = f"{tokens[place - 2]} {tokens[place + 1]}"
        return tokens

    def _conjuncts(self, tokens: Sequence[str]) -> list[list[str]]:
        """Return the parts between commas and joiners."""
        return [part for part in _split(tokens, self._grammar.joiners | {","}) if self._informative(part)]

    def _alternatives(self, tokens: Sequence[str]) -> list[Alternative]:
        phrases = [phrase for sentence in _split(tokens, frozenset(";")) for phrase in self._phrases(sentence)]
        found = {tuple(one.parts): one for one in map(self._alternative, phrases) if one.parts}
        return list(found.values())

    def _phrases(self, tokens: list[str]) -> list[list[str]]:
        """Return a whole phrase for each alternative: "tea and rice from Kenya" gives "tea from Kenya" and another."""
        conjuncts = self._conjuncts(tokens)
        if ":" not in tokens and self._are_parallel(conjuncts):
            return conjuncts
        separators = self._grammar.prepositions | {":"}
        openings = [[], *([token] for token in tokens if _is_word(token, separators))]
        segments = []
        for opening, stretch in zip(openings, _split(tokens, separators), strict=True):
            options = [stretch] if opening == ["between"] else self._options(stretch)
            segments.append([[*opening, *option] for option in options])
        if len(segments) > 1 and prod(map(len, segments)) > MOST_ALTERNATIVES:
            return [tokens]
        return [[token for option in choice for token in option] for choice in product(*segments)]

    def _are_parallel(self, conjuncts: Sequence[list[str]]) -> bool:
        """Whether each is a whole phrase of one form, as in "birds of Kenya and mammals in Peru"."""
        inner = [{token for token in one[1:-1] if _is_word(token, self._grammar.prepositions)} for one in conjuncts]
        if len(conjuncts) < 2 or not all(inner) or any(map(_refers_back, conjuncts[1:])):
            return False
        return bool(set.intersection(*inner)) or all(self.is_name(one[-1]) for one in conjuncts)

    def _options(self, tokens: list[str]) -> list[list[str]]:
        """Return the items of a list, each with the words that they share. What is no list is its only item."""
        items = self._conjuncts(tokens)
        if len(items) < 2 or any(map(_refers_back, items[1:])):
            return [tokens]
        return self._english_options(tokens, items) if self._language == "en" else items

    def _english_options(self, tokens: list[str], items: list[list[str]]) -> list[list[str]]:
        """Return `_options` for English `tokens`, which commas and joiners split into these `items`."""
        joiners = [token.lower() for token in tokens if _is_word(token, self._grammar.joiners)]
        first, *rest = items
        if tokens[len(first)] == "," and "or" not in joiners and self._is_heading(first, rest):
            return [[*first, ",", *option] for option in self._options(tokens[len(first) + 1 :])]
        if len(rest[-1]) > 1 and self._share_noun(first[-1], rest[-1]):
            return [*([*item, rest[-1][-1]] for item in items[:-1]), rest[-1]]
        if self._share_first_word(first, rest):
            return [first, *([first[0], *item] for item in rest)]
        before, items, after = self._shared(items)
        if self._is_list(items, joiners):
            return [[*before, *item, *after] for item in items]
        return [tokens]

    def _is_list(self, items: Sequence[list[str]], joiners: Sequence[str]) -> bool:
        """Whether the items are alternatives: a comma or an "or" joins them, or they are things of one kind."""
        if len(joiners) < len(items) - 1 or not {"or", "nor", "and/or"}.isdisjoint(joiners):
            return True
        return all(self._are_alike(*pair) for pair in pairwise(items))

    def _share_first_word(self, first: list[str], rest: Sequence[list[str]]) -> bool:
        """Whether the first word makes a fixed phrase with the next item too, as in "civil rights and liberties"."""
        return len(first) == 2 and all(len(item) == 1 for item in rest) and self._is_entry(f"{first[0]} {rest[0][0]}")

    def _share_noun(self, word: str, last: list[str]) -> bool:
        """Whether the last item's noun makes a fixed phrase with this word too, as in "board and card games"."""
        return self._is_entry(f"{word} {last[-1]}") and word != last[-1] and not is_plural(word)

    def _is_heading(self, first: list[str], rest: Sequence[list[str]]) -> bool:
        """Whether the rest says more of the first item, as in "Mercury, the planet" or "Rome, causes and effects"."""
        if len(rest) == 1 and rest[0][0].lower() == "the" and first[0].lower() != "the":
            return True
        if all(years_of(item[0]) for item in rest):
            return not years_of(first[-1])
        if all(len(item) == 1 and is_aspect(item[0]) for item in rest):
            return not is_aspect(first[-1])
        is_named = any(map(self._may_be_name, first)) and not any(self._may_be_name(item[0]) for item in rest)
        return is_named and not any(self._are_alike(first, item) for item in rest)

    def _shared(self, items: list[list[str]]) -> tuple[list[str], list[list[str]], list[str]]:
        """Return the words before a list that belong to all its items, the items without them, and those after it."""
        if not self._wordnet:
            return [], items, []
        first, *middle, last = (_joined(_without_article(item), self._is_unit) for item in items)
        before: list[str] = []
        after: list[str] = []
        is_whole = is_plural(first[-1]) or (self._may_be_name(first[-1]) and not self._may_be_name(last[0]))
        if len(last) > 1 and not is_whole and all(len(item) == 1 for item in middle or [first]):
            last, after = last[:1], last[1:]  # "reading and writing zip files"
        if len(first) > 1 and not self._may_be_name(last[0]):
            if len(last) == 1:
                before, first = first[:-1], first[-1:]  # "image input and output"
            elif self._may_be_name(first[0]):
                before, first = first[:1], first[1:]  # "Django models and database migrations"
        return before, [first, *middle, last], after

    def _may_be_name(self, word: str) -> bool:
        return self._wordnet and word.lower() not in STOP_WORDS and (self.is_name(word) or may_be_name(word))

    def _are_alike(self, first: Sequence[str], second: Sequence[str]) -> bool:
        if self._language != "en" or (self.is_name(first[-1]) and self.is_name(second[-1])):
            return True
        return are_alike(" ".join(first), " ".join(second), wordnet=self._wordnet)

    def _alternative(self, tokens: Sequence[str]) -> Alternative:
        grammar = self._grammar
        chunks = _split(tokens, grammar.prepositions | grammar.joiners | {",", ":"})
        units = (unit for chunk in chunks for unit in _joined(self._informative(chunk), self._is_unit))
        parts = list(dict.fromkeys(_POSSESSIVE.sub("", unit) for unit in units))
        names = [part for part in parts if self.is_name(part) or (self._wordnet and thing_named(part))]
        if names == parts:  # where there are only names, the first is the subject
            names = names[1:]
        return Alternative(typed=_spelled(tokens), parts=parts, qualifiers=names)

    def _informative(self, tokens: Sequence[str]) -> list[str]:
        """Return the tokens without the small words, but with the IT of "IT security" and the A of "vitamin A"."""
        kept: list[str] = []
        for place, token in enumerate(tokens):
            word = token.lower()
            if token in (",", ":"):
                continue
            if self._language != "en":  # their lists hold words that can be a subject
                is_small = word in self._stop_words and len(word) < 4 and len(tokens) > 1 and not token.isupper()
                if not is_small:
                    kept.append(re.sub(r"^[ld]'(?=\w)", "", token))
            elif word not in self._stop_words:
                if word not in _VAGUE:
                    kept.append(token)
            elif self._is_noun(tokens, place, kept):
                kept.append(token if word in ("will", "may") else token.upper())
        return kept

    def _is_noun(self, tokens: Sequence[str], place: int, before: Sequence[str]) -> bool:
        """Whether the English stop word at `place` is a noun here. `before` are the informative tokens so far."""
        token = tokens[place]
        word = token.lower()
        if token.isupper() and len(token) > 1 and not "".join(tokens).isupper():  # "IT security"
            return True
        if not before:
            return word in _ALSO_NOUNS and len(tokens) - place < 4 and tokens[0] != "The"
        return len(word) == 1 and (token.isupper() or self._is_entry(f"{before[-1]} {word}"))  # "vitamin A"


def _is_word(token: str, words: frozenset[str]) -> bool:
    """Whether the token is one of these words. A capital letter alone is a name, as in "vitamina E"."""
    return token.lower() in words and not (len(token) == 1 and token.isupper())


def _joined(tokens: Sequence[str], is_one: Callable[[str], bool]) -> list[str]:
    """Join the longest runs of tokens that are one thing, from the end, where a phrase's noun is."""
    units: list[str] = []
    end = len(tokens)
    while end:
        starts = range(max(0, end - LONGEST_NAME), end - 1)
        plain = (start for start in starts if not any(is_quoted(t) or t in (",", ":") for t in tokens[start:end]))
        start = next((start for start in plain if is_one(" ".join(tokens[start:end]))), end - 1)
        units.insert(0, " ".join(tokens[start:end]))
        end = start
    return units


def _split(tokens: Sequence[str], separators: frozenset[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for token in tokens:
        if _is_word(token, separators):
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _without_article(tokens: list[str]) -> list[str]:
    return tokens[1:] if tokens[0] in ("the", "The", "a", "an") and len(tokens) > 1 else tokens


def _refers_back(tokens: Sequence[str]) -> bool:
    return not _REFERS_BACK.isdisjoint(tokens)


def _shortened(query: str) -> str:
    """Return a long query's quoted phrases and most telling words, and a short query as it is."""
    tokens = [token for token in _TOKEN.findall(query) if words_of(token)]
    informative = [token for token in tokens if token.lower() not in STOP_WORDS]
    if len(informative) <= QUERY_WORDS:
        return query
    weights = np.linalg.norm(load_embeddings().words.embed(informative), axis=1)
    ranked = sorted(range(len(informative)), key=lambda place: (not is_quoted(informative[place]), -weights[place]))
    return " ".join(informative[place] for place in sorted(ranked[:QUERY_WORDS]))


def _spelled(tokens: Sequence[str]) -> str:
    return re.sub(r" ([,:;])(?= |$)", r"\1", " ".join(tokens)).strip(",: ")
