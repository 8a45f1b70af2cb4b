"""What a link's form says of the kind of page behind it, on any site and for any topic."""

import re

from focused.extraction.document import Link
from focused.extraction.sites import WIKIMEDIA, operator_of, site_of
from focused.extraction.spam import is_generated
from focused.extraction.urls import host_of

# The share of such links that is expected to lead to content. These are only where a crawl starts from.
TOOL = 0.05  # it carries another page's URL: to log in, share, print or translate
HOUSEKEEPING = 0.1  # a search, or a wiki's talk, history or file page
UNLIKELY = 0.4  # a home page, another view of the same page, a citation by number, a sister project, a made-up host

_DIGITS = re.compile(r"\d+")
_NAMESPACE = re.compile(r"/wiki/([^/:?]+):(?!_)")  # a title's own colon has a space after it
_CARRIES_URL = re.compile(r"=(?:https?(?::|%3A|%253A)|%2F)")
_ACTION = re.compile(r"[?&](?:action=(?:edit|history|info)|(?:oldid|diff|redlink|q|query|search)=)")
_INDEX = re.compile(
    r"\b(?:index|overview|contents?|toc|site ?map|all|topics|categor(?:y|ies)|sections|browse|directory|guides?)\b",
    re.I,
)


def is_index(link: Link) -> bool:
    """Whether a link looks like that of a folder's index or a table of contents."""
    name = link.url.rpartition("/")[2]
    return bool(
        (link.in_menu and not name) or _INDEX.match(name) or (len(link.anchor) < 25 and _INDEX.search(link.anchor))
    )


def shape_of(url: str) -> str:
    """Return what the URLs of one kind of page share across sites: first folder, depth and parameters' names."""
    path, _, query = url.partition("?")
    segments = path.split("/")[3:]
    namespace = _NAMESPACE.search(path)
    names = "&".join(pair.partition("=")[0] for pair in query.split("&"))
    return f"/{_DIGITS.sub('0', segments[0])}/{len(segments)}{namespace[1] if namespace else ''}?{names}"


def promise_of_url(url: str) -> float:
    if "?" in url and _CARRIES_URL.search(url):
        return TOOL
    if _NAMESPACE.search(url) or _ACTION.search(url):
        return HOUSEKEEPING
    host = host_of(url)
    return UNLIKELY if url.endswith(f"//{host}/") or is_generated(host) else 1.0


def promise_on_page(link: Link, page_url: str) -> float:
    host, own_host = host_of(link.url), host_of(page_url)
    if host == own_host:
        is_view = "?" in link.url and link.url.partition("?")[0] == page_url.partition("?")[0]
        return UNLIKELY if is_view and not link.is_next and not link.in_text else 1.0
    is_sister = operator_of(host) == WIKIMEDIA == operator_of(own_host) and site_of(host) != site_of(own_host)
    is_number = 3 * sum(map(str.isdigit, link.anchor)) > len(link.anchor)
    return UNLIKELY if is_sister or is_number else 1.0
