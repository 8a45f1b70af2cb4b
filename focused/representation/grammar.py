"""The small words that give a topic phrase its structure, by language."""

import re
from dataclasses import dataclass
from functools import cache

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
