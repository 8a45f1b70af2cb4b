"""Dates as people and programs write them, and the one that a page shows by its headline."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.extraction.dom import INLINE, names_of

FIRST_YEAR = 1991  # of the web; an earlier date under a headline is the subject's
LONGEST_LINE = 160  # a byline with its date
LINES, CHARACTERS, NODES = 12, 600, 150  # how far below the headline it is looked for

_MONTH_NAMES = (  # English, German, French, Spanish, Portuguese, Italian, Dutch, Swedish, Polish, Russian, Turkish
    "january jan januar jänner janvier janv enero ene janeiro gennaio januari stycznia января ocak",
    "february feb februar février févr febrero fevereiro fev febbraio februari lutego февраля şubat",
    "march mar märz mars marzo março maart marca марта mart maret",
    "april apr avril avr abril abr aprile kwietnia апреля nisan",
    "may mai mayo maio maggio mei maj maja мая mayıs",
    "june jun juni juin junio junho giugno czerwca июня haziran",
    "july jul juli juillet juil julio julho luglio lipca июля temmuz",
    "august aug août agosto augustus augusti sierpnia августа ağustos agustus",
    "september sep sept septembre septiembre setembro settembre września сентября eylül",
    "october oct oktober okt octobre octubre outubro ottobre października октября ekim",
    "november nov novembre noviembre novembro listopada ноября kasım",
    "december dec dezember dez décembre déc diciembre dic dezembro dicembre grudnia декабря aralık desember",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_DAY, _NAME, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?", r"(?P<name>[^\W\d_]{3,12})\.?", r"(?P<year>\d{4})(?!\d)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?<!\d)(?P<year>\d{4})(?:[-/]|\. ?| ?[年년] ?)(?P<month>\d\d?)(?:[-/]|\. ?| ?[月월] ?)(?P<day>\d\d?)[日일]?",
        rf"(?<![\d:]){_DAY}\.?[ -](?:of |de )?{_NAME},?[ -](?:del? )?{_YEAR}",
        rf"\b{_NAME} {_DAY}(?:, ?| )(?:[\d:]{{8}} (?:[A-Z]{{3,4}} |[+-]\d{{4}} )?)?{_YEAR}",
        rf"(?<![\d.])(?P<first>\d\d?)(?P<stroke>[-/.]) ?(?P<second>\d\d?)(?P=stroke) ?{_YEAR}",
        r"^(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:$|T)",
    )
]
_UPDATED = re.compile(
    r"updat|modif|edited|revis|reviewed|aktualis|geändert|mis à jour|actualiz|atualiz|aggiorn"
    r"|bijgewerkt|обновл|更新|수정",
    re.IGNORECASE,
)
_PUBLISHED = re.compile(
    r"\b(?:publi|posted|written|created|asked|submitted|veröffentlicht|pubblicat|gepubliceerd|geplaatst)"
    r"|опубликов|发布|發布|公開|投稿|입력|^\W*(?:by|von|par|por|door|di) ",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|\w+tag|mittwoch|(?:lun|mar|mercre|jeu|vendre"
    r"|same)di|dimanche|on|am|le|el|em|il|op|den|date|datum|fecha)\W*$",
    re.IGNORECASE,
)
_OF_AN_EVENT = re.compile(
    r"\b(?:born|died|deadline|due|effective|expires?|until|till|ends?|starts?|from|since|when|joined|accessed|retrieved"
    r"|released?|event|today|valid|as of)\b",
    re.IGNORECASE,
)
_ANY_YEAR = re.compile(r"199\d|20\d\d")
_UNSET = ("0001-01-01", "1970-01-01")  # what programs write for no date
_SEPARATORS = tuple("|·•—–-/,»(")
_SKIPPED = frozenset("script style svg template noscript nav aside figure figcaption button select table".split())
_ELSEWHERE = re.compile(r"comment(?!ary)|related|teaser|sidebar|event|infobox", re.IGNORECASE)


class Dates(NamedTuple):
    published: str | None = None  # YYYY-MM-DD
    modified: str | None = None


class _Line(NamedTuple):
    text: str
    stamp: str  # the datetime of its first <time>


def date_in(text: str, language: str = "") -> str | None:
    """Return the first date as YYYY-MM-DD. The language tag may tell whether 3/4/2019 is in March or April."""
    found = (day for day, _ in _dates_in(" ".join(text[:200].split()), language))
    return next((day for day in found if day not in _UNSET), None)


def _dates_in(text: str, language: str) -> list[tuple[str, re.Match[str]]]:
    found = []
    for match in (match for form in _FORMS for match in form.finditer(text)):
        parts = match.groupdict()
        if "first" in parts:
            day, month = _day_and_month(int(parts["first"]), int(parts["second"]), parts["stroke"], language.lower())
        else:
            day, month = int(parts["day"]), int(parts.get("month") or _MONTHS.get(parts["name"].lower(), 0))
        with suppress(ValueError):
            found.append((date(int(parts["year"]), month, day).isoformat(), match))
    return sorted(found, key=lambda each: each[1].start())


def _day_and_month(first: int, second: int, stroke: str, language: str) -> tuple[int, int]:
    """Return zeros if it can't be told. Sites all over the world say en or en-US, whatever they write."""
    if second > 12:
        return second, first
    is_day_first = language not in ("", "en", "en-us", "en_us", "en-ca", "en-ph") or (stroke == "." and not language)
    return (first, second) if first > 12 or first == second or is_day_first else (0, 0)


def dates_by_headline(tree: LexborHTMLParser, language: str) -> Dates:
    """Return the dates in the byline. One in a sentence, a table or another article's teaser is not the page's."""
    headline = _headline(tree)
    if headline is None:
        return Dates()
    lines = (*(_lines_below(headline) if _may_have_date(headline) else ()), *_line_above(headline))
    earliest, latest = f"{FIRST_YEAR}", (date.today() + timedelta(days=1)).isoformat()
    stated = [each for line in lines for each in _stated_in(line, language) if earliest < each[0] <= latest]
    published = [day for day, is_update in stated if not is_update]
    if len(set(published)) > 1:  # they are those of a list's entries
        return Dates()
    return Dates(next(iter(published), None), next((day for day, is_update in stated if is_update), None))


def _headline(tree: LexborHTMLParser) -> LexborNode | None:
    """Where there are several, the first is mostly the site's name."""
    found = tree.tags("h1")
    if len(found) > 1:
        return tree.css_first("article h1, main h1") or found[1]
    return next(iter(found or tree.tags("h2")), None)


def _stated_in(line: _Line, language: str) -> Iterator[tuple[str, bool]]:
    """Yield the dates that a line gives as the page's own, and whether each is that of an update."""
    text, start = line.text, 0
    if len(text) > LONGEST_LINE:
        return
    found = _dates_in(text, language) if _ANY_YEAR.search(text) else []
    if not found and (stamped := date_in(line.stamp, language)):
        if not _OF_AN_EVENT.search(text) and not _is_sentence(text):
            yield stamped, bool(_UPDATED.search(text))
        return
    for day, match in found:
        before, after, start = text[start : match.start()].strip(), text[match.end() :], match.end()
        label = _WEEKDAY.sub("", _WEEKDAY.sub("", before).strip()).strip()
        is_update = bool(_UPDATED.search(label[-30:]))
        if not is_update and not _PUBLISHED.search(label):
            is_alone = not label or (label.endswith(_SEPARATORS) and not label[:-1].strip()[-1:].isdigit())
            is_range = len(found) > 1 and not _UPDATED.search(after)
            is_alone = is_alone or (label.istitle() and len(label.split()) in (2, 3) and label[-1] != ":")  # a name
            if not is_alone or is_range or _is_sentence(label) or _is_sentence(after) or _OF_AN_EVENT.search(text):
                continue
        elif _is_sentence(label):
            continue
        yield day, is_update


def _is_sentence(text: str) -> bool:
    words = [word for word in text.split() if word[0].islower()]
    return len(words) > 5 or (len(words) > 1 and text.endswith(".") and not text.endswith(".m."))


def _may_have_date(headline: LexborNode) -> bool:
    """A quick look for a year or a <time>, which saves most pages the walk through their lines."""
    node: LexborNode | None = headline
    room = 3 * CHARACTERS  # the walk passes over menus and captions
    while node is not None and room > 0:
        if node.next is None:
            node = node.parent
            continue
        node = node.next
        text = node.text(strip=True)[:room]
        if _ANY_YEAR.search(text):
            return True
        room -= len(text)
    return bool(headline.parser.tags("time"))


def _lines_below(headline: LexborNode) -> Iterator[_Line]:
    lines = characters = 0
    for line in _lines(headline):
        lines, characters = lines + 1, characters + len(line.text)
        if lines > LINES or characters > CHARACTERS:
            return
        yield line


def _line_above(headline: LexborNode) -> Iterator[_Line]:
    """Only within the article, since a site's own head may show today's date."""
    above, parent = headline.prev, headline.parent
    while above is not None and not above.is_element_node:
        above = above.prev
    if above is None or parent is None or above.tag in _SKIPPED:
        return
    if "article" in (parent.tag, parent.parent and parent.parent.tag):
        time = above.css_first("time[datetime]")
        yield _Line(" ".join(above.text(separator=" ").split()), (time and time.attributes["datetime"]) or "")


def _lines(headline: LexborNode) -> Iterator[_Line]:
    """Yield the lines that follow, up to the headline of something else."""
    node: LexborNode | None = headline
    pieces: list[str] = []
    stamp, label, enters = "", "", False
    for _ in range(NODES):
        assert node is not None
        is_break = False
        if enters and node.first_child is not None:
            node = node.first_child
        else:
            while node is not None and node.next is None:
                node = node.parent
                is_break = is_break or (node is not None and node.tag not in INLINE)
            is_break = is_break or (node is not None and node.is_element_node and node.tag not in INLINE)
            node = node and node.next
        is_break = is_break or node is None or (node.is_element_node and node.tag not in INLINE)
        if is_break and ((text := " ".join(" ".join(pieces).split()).replace(" ,", ",")) or stamp):
            yield _Line(f"{label} {text}".strip(), stamp)
            is_label = len(text) < 25 and not re.search(r"\d", text)  # it may say what the date below it is
            label = text if is_label and any(cue.search(text) for cue in (_UPDATED, _OF_AN_EVENT)) else ""
            pieces, stamp = [], ""
        if node is None or node.tag == "footer" or (node.tag in ("h2", "h3", "h4") and _is_teaser(node)):
            break
        enters = node.is_element_node and node.tag not in _SKIPPED and not _ELSEWHERE.search(names_of(node)[:60])
        if node.is_text_node:
            pieces.append((node.text_content or "")[: 2 * CHARACTERS])
        elif node.tag == "time":
            stamp = stamp or node.attributes.get("datetime") or ""
    if text := " ".join(" ".join(pieces).split()):
        yield _Line(f"{label} {text}".strip(), stamp)


def _is_teaser(heading: LexborNode) -> bool:
    link = heading.css_first("a[href]:not([href^='#'])")
    return link is not None or (heading.parent is not None and heading.parent.tag == "a")
