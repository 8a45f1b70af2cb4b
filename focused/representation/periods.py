"""Times that a topic names, and the years in them."""

import re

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


def kin_of_years(years: range) -> tuple[list[str], list[str]]:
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
