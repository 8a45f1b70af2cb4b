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
    """When a page was published, and when it was last changed."""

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
    """Return the day and the month, or zeros if unsure. Sites everywhere say en or en-US, whatever they write."""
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
    """Return the page's headline. Of several <h1>, the first is mostly the site's name."""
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
        if _is_sentence(label):
            continue
        is_labelled = is_update or _PUBLISHED.search(label)
        if is_labelled or _is_bare_date(text, label, after, is_one_of_several=len(found) > 1):
            yield day, is_update


def _is_bare_date(line: str, before: str, after: str, *, is_one_of_several: bool) -> bool:
    """Whether a date stands by itself in its line, or after only a separator or an author's name."""
    follows_separator = before.endswith(_SEPARATORS) and not before[:-1].strip()[-1:].isdigit()
    follows_name = before.istitle() and len(before.split()) in (2, 3) and before[-1] != ":"
    if before and not follows_separator and not follows_name:
        return False
    is_range = is_one_of_several and not _UPDATED.search(after)
    return not (is_range or _is_sentence(after) or _OF_AN_EVENT.search(line))


def _is_sentence(text: str) -> bool:
    words = [word for word in text.split() if word[0].islower()]
    return len(words) > 5 or (len(words) > 1 and text.endswith(".") and not text.endswith(".m."))


def _may_have_date(headline: LexborNode) -> bool:
    """Whether a year follows the headline, or there is a <time>. This saves most pages a walk through their lines."""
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
    """Yield the line above the headline, but only within an article: a site's own head may show today's date."""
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
    pieces: list[str] = []
    stamp = label = ""
    for node, is_break in _nodes_after(headline):
        if is_break:
            text = " ".join(" ".join(pieces).split()).replace(" ,", ",")
            if text or stamp:
                yield _Line(f"{label} {text}".strip(), stamp)
                label = text if _is_label(text) else ""
                pieces, stamp = [], ""
        if node is None or _ends_article(node):
            break
        if node.is_text_node:
            pieces.append((node.text_content or "")[: 2 * CHARACTERS])
        elif node.tag == "time" and not stamp:
            stamp = node.attributes.get("datetime") or ""
    if text := " ".join(" ".join(pieces).split()):
        yield _Line(f"{label} {text}".strip(), stamp)


def _nodes_after(headline: LexborNode) -> Iterator[tuple[LexborNode | None, bool]]:
    """Yield up to NODES nodes in reading order, each with whether a line ends before it. None is the page's end."""
    node, enters = headline, False
    for _ in range(NODES):
        following, is_break = node.first_child if enters else None, False
        if following is None:
            following, is_break = _next_outside(node)
        if following is None:
            yield None, True
            return
        node = following
        yield node, is_break or _is_block(node)
        enters = node.is_element_node and node.tag not in _SKIPPED and not _ELSEWHERE.search(names_of(node)[:60])


def _next_outside(node: LexborNode) -> tuple[LexborNode | None, bool]:
    """Return the first node after this one's end, and whether a block ends on the way there."""
    ends_block = False
    while node.next is None:
        if node.parent is None:
            return None, True
        node = node.parent
        if node.tag not in INLINE:
            ends_block = True
    return node.next, ends_block or _is_block(node)


def _is_block(node: LexborNode) -> bool:
    return node.is_element_node and node.tag not in INLINE


def _is_label(text: str) -> bool:
    """Whether a line only says what the date below it is."""
    return len(text) < 25 and not re.search(r"\d", text) and bool(_UPDATED.search(text) or _OF_AN_EVENT.search(text))


def _ends_article(node: LexborNode) -> bool:
    return node.tag == "footer" or (node.tag in ("h2", "h3", "h4") and _is_teaser(node))


def _is_teaser(heading: LexborNode) -> bool:
    link = heading.css_first("a[href]:not([href^='#'])")
    return link is not None or (heading.parent is not None and heading.parent.tag == "a")
