"""What a page says about itself: robots directives and date."""

import re
from datetime import date

from selectolax.lexbor import LexborHTMLParser

AGENT = "focused"
MAX_META_TAGS = 2_000

_VALUED_DIRECTIVES = {"unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"}
_DATE_NAMES = (
    "article:published_time datepublished citation_publication_date citation_date dc.date.issued dcterms.issued"
    " dc.date dcterms.date pubdate publish_date date".split()
)
_JSON_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{8,40})"')
_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)")


def header_directives(header: str) -> set[str]:
    """Return the X-Robots-Tag directives that address every crawler or this one. Each header is on its own line."""
    directives: set[str] = set()
    for line in header.lower().splitlines():
        ours = True
        for part in line.split(","):
            name, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and name not in _VALUED_DIRECTIVES:
                ours, name = name == AGENT, rest
            if ours:
                directives.update(name.split())
    return directives


def meta_tags(tree: LexborHTMLParser) -> dict[str, str]:
    """Return each <meta> name, in lower case, with its content. Repeated names are joined by commas."""
    tags: dict[str, str] = {}
    for node in tree.css("meta[content]")[:MAX_META_TAGS]:
        given = node.attributes
        name = given.get("name") or given.get("property") or given.get("http-equiv") or given.get("itemprop") or ""
        name, content = name.strip().lower(), given["content"] or ""
        if name == "refresh" and node.parent and node.parent.tag == "noscript":
            continue
        tags[name] = f"{tags[name]},{content}" if name in tags and name != "refresh" else content
    return tags


def meta_directives(tags: dict[str, str]) -> set[str]:
    return set(re.split(r"[,;\s]+", f"{tags.get('robots', '')},{tags.get(AGENT, '')}".lower()))


def publication_date(tree: LexborHTMLParser, tags: dict[str, str]) -> str | None:
    """Return the date that the page gives for its publication, as YYYY-MM-DD."""
    stated = [tags[name] for name in _DATE_NAMES if name in tags]
    for script in tree.css("script[type='application/ld+json']"):
        stated += _JSON_DATE.findall(script.text())
    if time := tree.css_first("time[itemprop=datePublished], time[pubdate], article time[datetime]"):
        stated.append(time.attributes.get("datetime") or "")
    for text in stated:
        if parts := _DATE.search(text):
            try:
                return date(*map(int, parts.groups())).isoformat()
            except ValueError:
                continue
    return None
