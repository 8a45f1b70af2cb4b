"""The topic parser: from a phrase or sentence to alternatives, each a subject with qualifiers, and exclusions."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, product

import numpy as np

from focused.base.arrays import Floats, unit
from focused.base.files import shipped
from focused.text.encoders import load_embeddings
from focused.text.tokens import STOP_WORDS, is_unspaced, stop_words, words_of
from focused.topic.names import entry_for, has_instances, place_named, thing_named, years_of

# Joiners; words that begin an exclusion; prepositions; words for "pages"; words for "about". "_" is a space.
_WORDS = {
    "en": (
        "and or nor and/or as_well_as",
        "not but_not but_no and_not except except_for excepting excluding exclude without other_than apart_from"
        " aside_from rather_than instead_of but_without but_excluding but_nothing nothing_about nothing_on",
        "of in from for on around near during about with at by within across throughout off under",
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
# In English, a "not" after one of these belongs to its verb: "why does bread not rise".
AUXILIARIES = frozenset("do does did is are was were can could will would should has have".split())
# These begin an exclusion only at the start of a later sentence or clause.
REFUSAL = re.compile(
    r"(?:(?:but|and|please) )*(?:no|nothing(?: about| on)?|skip|ignore|avoid|leave out"
    r"|(?:(?:i|we)(?: am| are|'m|'re)? )?(?:do not|don't|not) (?:want|need|include|keep|interested in)) ",
    re.IGNORECASE,
)

FILE_NAME = "framing.npz"
DIMENSIONS = 96  # the leading ones of a word's vector
DOUBT = 1.0  # log-odds; losing a word of the topic is worse than keeping one of the frame

LONGEST_NAME = 5  # words
LEAST_FRAMED = 3  # words; fewer are all topic
QUERY_WORDS = 5  # a search that wants all its words finds little with more
_QUOTED = r"""["“„«「][^"“”„«»「」]+["”“»」]|(?<!\S)['‘][^'‘’]+['’](?![^\s,;])"""
_TOKEN = re.compile(rf"{_QUOTED}|[,;，；、]|[^\s,;，；、()]+")
_SENTENCE_END = re.compile(r"(?:(?<=[^\W_]{2}[^\WA-Z_]\.)|(?<=[?!。])|(?<=[\"”)]\.)) (?=[^\W\d_])")  # not "U.S. law"
_FULL_STOP = re.compile(r"(?<!\.\w)[.。]$")
_LATER_REFUSAL = re.compile(rf"[,;] {REFUSAL.pattern}", re.IGNORECASE)
_POSSESSIVE = re.compile(r"(?<=\w)'s?$")
_ALSO_NOUNS = {"it", "can", "us", "who", "will", "may"}  # when they open a short phrase
_VAGUE = {"ones", "those", "anything", "please", "etc"}


@dataclass(frozen=True, slots=True)
class Grammar:
    joiners: frozenset[str]
    negations: frozenset[str]
    prepositions: frozenset[str]
    filler: re.Pattern[str]  # what may stand before a topic without being part of it


@cache
def grammar_of(language: str) -> Grammar:
    """A language with no entry has commas, quotes and the minus sign only."""
    joiners, negations, prepositions, pages, about = (
        [word.replace("_", " ") for word in words.split()] for words in _WORDS.get(language, ("",) * 5)
    )
    about.sort(key=len, reverse=True)
    filler = rf"(?:(?:\S+ ){{0,3}}?(?:{'|'.join(pages)}) (?:{'|'.join(about)}) )?" if pages else ""
    return Grammar(frozenset([*joiners, "&"]), frozenset(negations), frozenset(prepositions), re.compile(filler, re.I))


def word_features(words: Sequence[str]) -> Floats:
    """Return for each word its vector, its neighbours', the means of those before and after it, and its form."""
    vectors = load_embeddings().words.embed([word.replace("'", " ") for word in words])
    forms = [[word == ",", word[0].isupper() and place > 0, not word.isalpha()] for place, word in enumerate(words)]
    own = np.column_stack([unit(vectors[:, :DIMENSIONS]), np.tanh(np.linalg.norm(vectors, axis=1)), forms])
    padded, places = np.pad(own, ((2, 2), (0, 0))), np.arange(len(words))[:, None]
    before, after = np.cumsum(own, axis=0) - own, np.cumsum(own[::-1], axis=0)[::-1] - own
    around = [padded[1:-3], padded[3:-1], padded[:-4], padded[4:], unit(before), unit(after)]
    return np.hstack([own, *around, 1 / (1 + places), 1 / (1 + places[::-1])]).astype(np.float32)


def topic_span(words: Sequence[str]) -> slice:
    """Return the run of words that names the topic. It is empty if the sentence names none."""
    if not words:
        return slice(0)
    hidden, hidden_bias, output, output_bias = _weights()
    log_odds = np.maximum(word_features(words) @ hidden + hidden_bias, 0) @ output + output_bias + DOUBT
    sums = np.append(0, np.cumsum(np.clip(log_odds, -6, 6)))
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return slice(int(np.argmin(sums[: end + 1])), end)


@cache
def _weights() -> list[Floats]:
    """Those of a network with one hidden layer, by scripts/fit_framing.py."""
    with shipped(FILE_NAME).open("rb") as file, np.load(file) as stored:
        return [stored[name].astype(np.float32) for name in ("hidden", "hidden_bias", "output", "output_bias")]


@dataclass(kw_only=True, slots=True)
class Alternative:
    """A page must be about all its subjects, and mention one option of each qualifier."""

    subjects: list[str] = field(default_factory=list)  # nouns, fixed phrases and the adjectives between them
    qualifiers: list[list[str]] = field(default_factory=list)  # places, times, names and quoted phrases
    typed: str = ""
    _attached: int = 0  # how many of the qualifiers come before any preposition
    _stem: list[str] | None = None  # the subjects before the first preposition; None if there is none

    @property
    def queries(self) -> list[str]:
        """Return what to ask a search that wants all the words: as typed, with what it shares with its neighbours."""
        typed = {word.casefold() for word in words_of(self.typed)}
        if all(len(options) == 1 for options in self.qualifiers):
            parts = [*self.subjects, *(options[0] for options in self.qualifiers)]
            return [_shortened([*(p for p in parts if typed.isdisjoint(words_of(p.casefold()))), self.typed])]
        return [_shortened([*self.subjects, *options]) for options in islice(product(*self.qualifiers), 6)]


@dataclass(frozen=True, kw_only=True, slots=True)
class ParsedTopic:
    alternatives: Sequence[Alternative]
    exclusions: Sequence[str]
    wanted: str  # the phrase without its frame and exclusions

    def queries(self, *, apart: bool) -> list[str]:
        """Return what to search for first. `apart` is for a service that wants all the words of a query."""
        if not apart and len(self.wanted.split()) <= 3 * QUERY_WORDS:
            return [self.wanted]
        return list(dict.fromkeys(query for one in self.alternatives for query in one.queries))


def is_quoted(part: str) -> bool:
    return part.startswith('"')


class Parser:
    def __init__(self, language: str, *, wordnet: bool) -> None:
        self._grammar = grammar_of(language)
        self._language = language
        self._stop_words = stop_words(language)
        self._wordnet = wordnet

    def parse(self, phrase: str) -> ParsedTopic:
        text = " ".join(phrase.replace("’", "'").split())
        sentences = [self._sentence(sentence, is_first=not n) for n, sentence in enumerate(_SENTENCE_END.split(text))]
        spans = (self._topic_in(tokens, is_alone=len(sentences) == 1) for tokens, _ in sentences)
        named = list(filter(self._informative, spans))
        wanted = _with_commas(list(map(self._without_apposition, named or [tokens for tokens, _ in sentences])))
        alternatives = self._alternatives(self._completed(wanted))
        if not alternatives:  # nothing but small words, as in "the who" or "to be or not to be"
            return ParsedTopic(
                alternatives=[Alternative(subjects=[f'"{text}"'], typed=text)], exclusions=[], wanted=text
            )
        unwanted = self._conjuncts(self._completed(_with_commas([tokens for _, tokens in sentences])))
        exclusions = (" ".join(self._informative(self._topic_in(part))) for part, _ in unwanted)
        return ParsedTopic(
            alternatives=alternatives, exclusions=list(filter(None, exclusions)), wanted=_spelled(wanted)
        )

    def _sentence(self, text: str, *, is_first: bool) -> tuple[list[str], list[str]]:
        """Return the tokens of what it asks for, and of what it excludes."""
        text = _FULL_STOP.sub("", text)
        filler = self._grammar.filler.match(text)
        if filler and words_of(text[filler.end() :]):
            text = text[filler.end() :]
        if self._language == "en":
            if not is_first and (refusal := REFUSAL.match(text)):
                return [], self._tokens(text[refusal.end() :])
            text = _LATER_REFUSAL.sub(", not ", text)
        return self._without_exclusions(self._tokens(text), is_first=is_first)

    def _topic_in(self, tokens: list[str], *, is_alone: bool = True) -> list[str]:
        """Leave out the words that only frame the topic. What the user has put in quotes always stays."""
        is_english = self._language == "en" and all(re.search("[A-Za-z0-9,&]", token) for token in tokens)
        if not is_english or (is_alone and len(tokens) < LEAST_FRAMED):
            return tokens
        kept = {*range(len(tokens))[topic_span(tokens)], *(n for n, token in enumerate(tokens) if is_quoted(token))}
        return tokens[min(kept) : max(kept) + 1] if kept else []

    def is_name(self, text: str) -> bool:
        return is_quoted(text) or bool(years_of(text) or (self._wordnet and place_named(text)))

    def _is_entry(self, text: str) -> bool:
        return self._wordnet and entry_for(text) is not None

    def _is_unit(self, text: str) -> bool:
        """WordNet's "French horn" is one thing. Its "European country" is a list, and not a whole one."""
        is_list = self.is_name(text.rpartition(" ")[0]) and self._is_entry(text) and has_instances(text)
        return self.is_name(text) or (self._is_entry(text) and not is_list)

    def _tokens(self, text: str) -> list[str]:
        """Split into words, but keep quotes, set phrases and names whole that have a small word inside."""
        grammar, tokens = self._grammar, []
        if is_unspaced(text):
            text = re.sub("|".join(["$", *sorted(grammar.negations)]), r" \g<0> ", text)
        for token in _TOKEN.findall(text):
            is_quote = re.fullmatch(_QUOTED, token) and words_of(token)
            tokens.append(f'"{token[1:-1].strip()}"' if is_quote else re.sub("[;，；、]", ",", token).strip('"“”«»?!:'))
        small = grammar.joiners | grammar.negations | grammar.prepositions

        def is_one(text: str) -> bool:
            words = text.lower().split()
            has_joint = not small.isdisjoint(words[1:-1])
            return text.lower() in small or bool(years_of(text)) or (has_joint and self._is_entry(text))

        return _joined([token for token in tokens if token == "," or token == "&" or words_of(token)], is_one)

    def _without_exclusions(self, tokens: list[str], *, is_first: bool) -> tuple[list[str], list[str]]:
        wanted: list[str] = []
        unwanted: list[str] = []
        is_past = False
        for place, token in enumerate(tokens):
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

    def _without_apposition(self, tokens: list[str]) -> list[str]:
        """Read "Mercury, the planet" as one thing, and not as a list of two."""
        parts = list(self._conjuncts(tokens))
        if len(parts) != 2 or parts[1][1] or [part[0].lower() == "the" for part, _ in parts] != [False, True]:
            return tokens
        return [*parts[0][0], *parts[1][0][1:]]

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

    def _conjuncts(self, tokens: Sequence[str]) -> Iterator[tuple[list[str], bool]]:
        """Yield the parts between joiners, and for each whether a word joins it to the last, and not a comma."""
        part: list[str] = []
        by_word = False
        for token in [*tokens, ","]:
            if token != "," and not _is_word(token, self._grammar.joiners):
                part.append(token)
                continue
            if part:
                yield part, by_word
            part, by_word = [], token != ","

    def _alternatives(self, tokens: Sequence[str]) -> list[Alternative]:
        found: list[Alternative] = []
        for part, by_word in self._conjuncts(tokens):
            new = self._alternative(part)
            last = found[-1] if found else None
            if not new.subjects and not new.qualifiers:
                continue
            if (
                last
                and last.subjects
                and last._stem is not None
                and last.qualifiers[last._attached :]
                and not new.subjects
            ):
                # As in "of Peru and Chile".
                last.qualifiers[-1] += [option for options in new.qualifiers for option in options]
                continue
            if last and last.subjects and not new.subjects and all(years_of(one[0]) for one in new.qualifiers):
                last.qualifiers += new.qualifiers  # "the Thirty Years' War, 1618-1648"
                continue
            if last and by_word and new._stem is None and new.subjects and not new.qualifiers:
                new.subjects = (last._stem if last._stem not in (None, last.subjects) else []) + new.subjects
                new.qualifiers = last.qualifiers[: last._attached] if last.subjects else []  # "Swiss cheese and wine"
            while found and not found[-1].subjects and new.subjects and new._attached:  # "French and German wine"
                new.qualifiers[0] = [*found.pop().qualifiers[0], *new.qualifiers[0]]
            found.append(new)
        if found and (trailing := found[-1].qualifiers[found[-1]._attached :]):  # "tea and coffee from Kenya"
            for other in found[:-1]:
                other.qualifiers = other.qualifiers or (trailing if other._stem is None else [])
        for one in found:
            if not one.subjects:  # a name alone is the subject
                one.subjects = [one.qualifiers.pop(0)[0]]
        return list({(*one.subjects, str(one.qualifiers)): one for one in found}.values())

    def _alternative(self, tokens: Sequence[str]) -> Alternative:
        found = Alternative(typed=_spelled(tokens))
        chunks: list[list[str]] = [[]]
        for token in tokens:
            if _is_word(token, self._grammar.prepositions) and self._informative(chunks[0]):
                chunks.append([])
            else:
                chunks[-1].append(token)
        for place, chunk in enumerate(chunks):
            units = _joined(self._informative(chunk), self._is_unit)
            for phrase in units:
                name = _POSSESSIVE.sub("", phrase)
                is_thing = (place or len(units) > 1) and self._wordnet and thing_named(name)
                if self.is_name(name) or is_thing:
                    found.qualifiers.append([name])
                else:
                    found.subjects.append(name)
            if not place:
                found._attached = len(found.qualifiers)
                found._stem = list(found.subjects) if len(chunks) > 1 else None
        return found

    def _informative(self, tokens: Sequence[str]) -> list[str]:
        """Drop the small words, but not the IT of "IT security" or the A of "vitamin A"."""
        kept: list[str] = []
        for place, token in enumerate(tokens):
            word = token.lower()
            if self._language != "en":  # their lists hold words that can be a subject
                is_small = word in self._stop_words and len(word) < 4 and len(tokens) > 1 and not token.isupper()
                kept += [re.sub(r"^[ld]'(?=\w)", "", token)] * (not is_small and token != ",")
            elif word not in self._stop_words:
                kept += [token] * (token != "," and word not in _VAGUE)
            elif (token.isupper() and len(token) > 1 and not "".join(tokens).isupper()) or (
                (word in _ALSO_NOUNS and not kept and len(tokens) - place < 4 and tokens[0] != "The")
                or (len(word) == 1 and kept and (token.isupper() or self._is_entry(f"{kept[-1]} {word}")))
            ):
                kept.append(token if word in ("will", "may") else token.upper())
        return kept


def _is_word(token: str, words: frozenset[str]) -> bool:
    """A capital letter alone is a name, as in "vitamina E" and "cromosoma Y"."""
    return token.lower() in words and not (len(token) == 1 and token.isupper())


def _joined(tokens: Sequence[str], is_one: Callable[[str], bool]) -> list[str]:
    """Join the longest runs of tokens that are one thing, from the end, where a phrase's noun is."""
    units: list[str] = []
    end = len(tokens)
    while end:
        starts = range(max(0, end - LONGEST_NAME), end - 1)
        plain = (start for start in starts if not any(is_quoted(t) or t == "," for t in tokens[start:end]))
        start = next((start for start in plain if is_one(" ".join(tokens[start:end]))), end - 1)
        units.insert(0, " ".join(tokens[start:end]))
        end = start
    return units


def _with_commas(parts: Sequence[list[str]]) -> list[str]:
    return [token for part in parts if part for token in (",", *part)][1:]


def _shortened(parts: Sequence[str]) -> str:
    """Join them. Of a long query, keep what is in quotes and the most telling words."""
    tokens = _TOKEN.findall(query := " ".join(parts))
    informative = [token for token in tokens if token.lower() not in STOP_WORDS]
    if len(informative) <= QUERY_WORDS:
        return query
    weights = np.linalg.norm(load_embeddings().words.embed(informative), axis=1)
    ranked = sorted(range(len(informative)), key=lambda place: (not is_quoted(informative[place]), -weights[place]))
    return " ".join(informative[place] for place in sorted(ranked[:QUERY_WORDS]))


def _spelled(tokens: Sequence[str]) -> str:
    return " ".join(tokens).replace(" ,", ",").strip(", ")
