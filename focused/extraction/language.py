"""A page's language, and a guess at a link's before it is fetched."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from focused.extraction.passages import size_of
from focused.extraction.urls import WIKIMEDIA, host_of, operator_of

LEAST_SIZE = 30
SAMPLE = 600
# At 0.8 the detector was wrong on 3 of 1,476 passages of 40 characters in 13 languages, and on none of 300 characters.
SURE, SURE_AGAINST_DECLARED = 0.8, 0.95
ENGLISH_SHARE = 0.05  # of words; English prose has about 0.2 of these, and other languages next to none

_ENGLISH = frozenset("the and of that this with for from which are be not or it by have has will you when if".split())
_TAG = re.compile(r"\s*([A-Za-z]{2,3})(?:[-_][A-Za-z\d]+)*\s*$")
_SAME = {"nb": "no", "nn": "no", "iw": "he", "in": "id", "jp": "ja", "wuu": "zh", "yue": "zh"}
_SAME |= {"arz": "ar", "ary": "ar", "pcm": "en"}
_NONE = {"und", "zxx", "mul", "mis"}
_TOO_ALIKE = ({"bs", "hr", "sr", "sh"}, {"id", "ms"}, {"da", "no"})  # for a detector to overrule a page

# In a URL these seldom mean anything else. Others do (cs, id, it, my, no, uk...), and count only in a language switch.
_PLAIN_CODES = frozenset("ar da de en es fa fi fr he hu ja ko nl pt ro ru sv tr vi zh".split())
_CODES = _PLAIN_CODES | frozenset(
    "af am az be bg bn bs ca cs cy el eo et eu ga gl gu hi hr hy id is it jp ka kk km kn lt lv mk ml mn mr ms my nb"
    " ne nn no pa pl si sk sl sq sr sw ta te th tl uk ur uz".split()
)
_CODE = r"([a-z]{2})([-_](?:[A-Za-z]{2}|[Hh]an[st]))?"
_PLACES = re.compile(
    rf"^https?://{_CODE}\.(?=[^/]+\.)|/{_CODE}(?=/|$)|[?&](?:lang|language|locale|hl|lng|uselang)={_CODE}(?=&|$)"
    rf"|\.{_CODE}(?=\.html?$)|(?<=\.html)\.{_CODE}(?=\.|$)"
)


def code_of(tag: str | None) -> str | None:
    """Return the language of a tag such as de-AT, under one name."""
    match = _TAG.match(tag or "")
    if match is None or match[1].lower() in _NONE:
        return None
    code = shortest_code(match[1].lower())
    return _SAME.get(code, code)


@lru_cache(maxsize=1_000)
def shortest_code(code: str) -> str:
    """Return the two letters of ISO 639-1 for a code of three, such as rus, ger or cmn, if the language has them."""
    if len(code) == 2:
        return code
    from langcodes import Language

    short = Language.get(code).prefer_macrolanguage().language or code
    return "tl" if short == "fil" else short


@cache
def load_detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def language_of(prose: str, text: str, declared: str | None) -> str | None:
    """Return the declared language unless the prose is clearly in another, or None if neither tells."""
    code, sample = code_of(declared), (prose or text)[: 3 * SAMPLE]
    if code in (None, "en") and is_plainly_english(sample, ENGLISH_SHARE / (2 if code else 1)):
        return "en"  # most pages end here, and the detector takes a second to load
    middle = len(prose) // 2
    if code == "en" and is_plainly_english(prose[middle : middle + 3 * SAMPLE], 2 * ENGLISH_SHARE):
        return code  # it opens with a box of facts or of foreign names
    size = size_of(sample)
    is_names = not prose and _is_latin(sample)  # headings and identifiers look like any language
    if size < (5 * LEAST_SIZE if code else LEAST_SIZE) or is_names:
        return code
    return _detected(sample, code)


def _detected(sample: str, code: str | None) -> str | None:
    """Return the language that the detector finds, or the declared `code` if it is not sure enough."""
    if len(sample) > SAMPLE:  # a notice at the top may be in the site's language, and not the page's
        sample = sample[: SAMPLE // 2] + sample[-SAMPLE // 2 :]
    found, confidence = load_detector().classify(sample)
    found = code_of(found)
    if confidence < (SURE_AGAINST_DECLARED if code else SURE):
        return code
    if any({found, code} <= group for group in _TOO_ALIKE):
        return code
    return found or code


def _is_latin(text: str) -> bool:
    return text.isascii() or len(text.encode(errors="replace")) < 1.05 * len(text)


def is_plainly_english(sample: str, least_share: float = ENGLISH_SHARE) -> bool:
    """Return whether enough of its words are small English ones, which is quicker than asking the detector."""
    words = sample.lower().split()
    is_typical = _is_latin(sample) and len(words) >= 12 and ("the" in words or "and" in words)
    return is_typical and sum(map(_ENGLISH.__contains__, words)) >= least_share * len(words)


class LanguagePlace(NamedTuple):
    """Where a URL names a language: in its subdomain, a folder, a parameter or a suffix."""

    language: str
    is_sure: bool  # the code can mean little else there
    before: str
    tag: str  # as the URL spells it, such as pt-br
    after: str
    bare: str  # the URL without it
    section: str  # alike for the URLs of a site that name their languages in the same place

    def with_tag(self, tag: str) -> str:
        """Return the URL with another language's tag, or with none if that is empty."""
        return f"{self.before}{tag}{self.after}" if tag else self.bare


@lru_cache(maxsize=30_000)
def language_place(url: str) -> LanguagePlace | None:
    """Return the first place where a URL may name a language. Wikimedia's editions name their pages apart."""
    if operator_of(host_of(url)) == WIKIMEDIA:
        return None
    for found in _PLACES.finditer(url):
        code, *region = filter(None, found.groups())
        if code not in _CODES:
            continue
        tag, mark = code + "".join(region), found[0][0]
        start = found.start(found.groups().index(code) + 1)
        before, after = url[:start], url[start + len(tag) :]
        if found.start() == 0:  # a subdomain
            bare = before + after.removeprefix(".")
        elif mark == "?" and after:
            bare = f"{url[: found.start()]}?{after.removeprefix('&')}"
        else:
            bare = url[: found.start()] + after
        section = before if mark == "/" else f"{host_of(bare)} {mark.replace('&', '?')}"
        is_sure = code in _PLAIN_CODES or bool(region) or mark in "?&"
        return LanguagePlace(code_of(code) or code, is_sure, before, tag, after, bare, section)
    return None


def language_in_url(url: str, parent_url: str) -> str | None:
    """Return the language that a link's URL names, if that is sure enough."""
    place = language_place(url)
    if place is None:
        return _edition_of(host_of(url))
    return place.language if place.is_sure or is_language_switch(url, parent_url) else None


@lru_cache(maxsize=1_000)
def _edition_of(host: str) -> str | None:
    """Return the language of one of Wikimedia's hosts."""
    label = host.partition(".")[0]
    if operator_of(host) != WIKIMEDIA or label in ("www", "api") or host.count(".") < 2:
        return None
    return "en" if label == "simple" else code_of(label)


def is_language_switch(url: str, parent_url: str) -> bool:
    """Whether a URL is its parent's, but for the language. A home page's /it/ may be anything."""
    place, parent = language_place(url), language_place(parent_url)
    bare = place.bare if place else url
    if parent:
        return bare == parent.bare
    return bare == parent_url and not bare.endswith(f"//{host_of(parent_url)}/")
