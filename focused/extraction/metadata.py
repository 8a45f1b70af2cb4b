"""What a page says about itself: who wrote it, when, and on what terms."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import orjson
from selectolax.lexbor import LexborHTMLParser, LexborNode

from focused.base.terminal import printable
from focused.extraction.dates import Dates, date_in
from focused.extraction.urls import resolve_url

MAX_META_TAGS = 2_000
MAX_CHARACTERS = 500

_PUBLISHED = (
    "article:published_time datepublished citation_publication_date citation_date dc.date.issued dcterms.issued"
    " dc.date dcterms.date pubdate publish_date date".split()
)
_MODIFIED = "article:modified_time datemodified og:updated_time dcterms.modified dc.date.modified last-modified".split()
_AUTHOR = "citation_author author dc.creator dcterms.creator article:author".split()
_LICENSE = "license dcterms.license dc.rights.license dc.rights dcterms.rights".split()
_JSON_DATE = re.compile(r'"date(Published|Modified)"\s*:\s*"([^"]{8,70})"')  # also where the JSON is not valid
_JSON_RESPONSE = re.compile(r'"(?:Review|Comment|reviewBody)"')
_LICENSE_HEADER = re.compile(r"""<([^<>]+)>[^<]*?;\s*rel\s*=\s*["']?license\b""", re.IGNORECASE)

Tags = Mapping[str, list[str]]


class About(NamedTuple):
    """A page's dates, author and licence."""

    published: str | None = None  # dates are YYYY-MM-DD
    modified: str | None = None
    author: str | None = None
    license: str | None = None

    def completed_by(self, dates: Dates) -> "About":
        """Return a copy that has these dates where it has none of its own."""
        return self._replace(published=self.published or dates.published, modified=self.modified or dates.modified)


def meta_tags(tree: LexborHTMLParser) -> Tags:
    """Return each <meta> name, in lower case, with its contents."""
    tags: dict[str, list[str]] = {}
    for node in tree.css("meta[content]")[:MAX_META_TAGS]:
        given = node.attributes
        name = given.get("name") or given.get("property") or given.get("http-equiv") or given.get("itemprop") or ""
        tags.setdefault(name.strip().lower(), []).append(given["content"] or "")
    return tags


def about(tree: LexborHTMLParser, tags: Tags, base: str, headers: Mapping[str, str]) -> About:
    """Return what the page says of itself in <meta> tags, JSON-LD, marked elements and headers."""
    scripts = [script.text() for script in tree.css("script[type='application/ld+json']")]
    in_json = [found for script in scripts for found in _json_dates(script)]
    things = [thing for script in scripts if '"author"' in script or '"license"' in script for thing in _things(script)]
    marked = tree.css("time[datetime], [rel~=license][href], a[rel~=author], [itemprop=author]")
    times = [node for node in marked if node.tag == "time"]
    published = _first_date(_dates("Published", tags, in_json, times))
    if published is None and times:
        published = _date_of_article(tree)
    return About(
        published=published,
        modified=_first_date(_dates("Modified", tags, in_json, times)),
        author=_first(map(_joined_names, _authors(tags, things, marked))),
        license=_first(_licenses(tags, things, marked, base, headers)),
    )


def _dates(kind: str, tags: Tags, in_json: list[tuple[str, str]], times: list[LexborNode]) -> Iterator[str]:
    """Yield the texts that may be the date of this kind, "Published" or "Modified", the most trusted first."""
    for name in _PUBLISHED if kind == "Published" else _MODIFIED:
        yield from tags.get(name, ())
    yield from (value for name, value in in_json if name == kind)
    for time in times:
        if time.attributes.get("itemprop") == f"date{kind}":
            yield time.attributes.get("datetime") or ""


def _date_of_article(tree: LexborHTMLParser) -> str | None:
    """Return the date of the first <time> that is marked as the publication's, or stands in an <article>."""
    time = tree.css_first("time[pubdate], article time[datetime]")
    if time is None or _is_of_teaser(time):
        return None
    return date_in(time.attributes.get("datetime") or "")


def _authors(tags: Tags, things: list[dict[str, Any]], marked: list[LexborNode]) -> Iterator[list[str]]:
    """Yield each list of authors that the page gives, the most trusted first."""
    yield from (tags[name] for name in _AUTHOR if name in tags)
    by_id = {thing["@id"]: thing for thing in things if isinstance(thing.get("@id"), str)}
    yield from (_names(thing["author"], "name", by_id) for thing in things if "author" in thing)
    for node in marked:
        if "author" in (node.attributes.get("rel") or "").split() or node.attributes.get("itemprop") == "author":
            yield [(node.css_first("[itemprop=name]") or node).text()]


def _joined_names(names: list[str]) -> str:
    return "; ".join(dict.fromkeys(name.strip() for name in names if _is_name(name)))


def _licenses(
    tags: Tags, things: list[dict[str, Any]], marked: list[LexborNode], base: str, headers: Mapping[str, str]
) -> Iterator[str]:
    """Yield each licence that the page gives, the most trusted first."""
    for node in marked:
        if "license" in (node.attributes.get("rel") or "").lower().split():
            yield resolve_url(node.attributes.get("href") or "", base) or ""
    for thing in things:
        yield from _names(thing.get("license"), "url", {})
    for name in _LICENSE:
        yield from tags.get(name, ())
    yield license_in(headers, base) or ""


def license_in(headers: Mapping[str, str], base: str) -> str | None:
    found = _LICENSE_HEADER.search(headers.get("link", "")[:10_000])
    return resolve_url(found[1], base) if found else None


def is_dated(tags: Tags) -> bool:
    """Whether the page as a whole has a date of publication, which a list of dated teasers has not."""
    return any(name in tags for name in _PUBLISHED)


def _json_dates(script: str) -> list[tuple[str, str]]:
    """Return the kind and text of each date, without those of readers' reviews and comments."""
    if not _JSON_RESPONSE.search(script):
        return _JSON_DATE.findall(script)
    things = [thing for thing in _things(script) if thing.get("@type") != "Review" or script.count('"Review"') == 1]
    things += [main for thing in things if isinstance(main := thing.get("mainEntity"), dict)]
    given = ((kind, thing.get(f"date{kind}")) for thing in things for kind in ("Published", "Modified"))
    return [(kind, text) for kind, text in given if isinstance(text, str)]


def _is_of_teaser(time: LexborNode) -> bool:
    """Whether its <article> is one of several, under a headline that leads to another page."""
    article = time.parent
    while article is not None and article.tag != "article":
        article = article.parent
    if article is None or article.css_first("h1") or len(time.parser.css("article")) == 1:
        return False
    return article.css_first(":is(h2, h3) a[href], a[href] :is(h2, h3)") is not None


def _things(script: str) -> list[dict[str, Any]]:
    """Return what a JSON-LD script describes, without the parts of each, such as its comments and pictures."""
    try:
        loaded = orjson.loads(script)
    except orjson.JSONDecodeError:
        return []
    things = [thing for thing in _listed(loaded) if isinstance(thing, dict)]
    things += [part for thing in things for part in _listed(thing.get("@graph")) if isinstance(part, dict)]
    return [thing for thing in things if thing.get("@type") not in ("ImageObject", "Comment")]


def _names(value: Any, field: str, by_id: Mapping[str, Any]) -> list[str]:
    def name_of(each: Any) -> Any:
        if not isinstance(each, dict):
            return each
        key = each["@id"] if isinstance(each.get("@id"), str) else ""
        return each.get(field) or by_id.get(key, {}).get(field) or key or None

    return [name for name in map(name_of, _listed(value)) if isinstance(name, str)]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_name(text: str) -> bool:
    return bool(text.strip()) and not text.lstrip().startswith(("http:", "https:", "#", "/"))


def _first(texts: Iterable[str]) -> str | None:
    return next(filter(None, (" ".join(printable(text).split())[:MAX_CHARACTERS] for text in texts)), None)


def _first_date(texts: Iterable[str]) -> str | None:
    return next(filter(None, map(date_in, texts)), None)
