"""One spelling for each URL, and the parts of a URL that say something about it."""

import re
import string
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from ada_url import join_url

from focused.base.limits import MAX_SEGMENT_REPEATS, MAX_URL_LENGTH

_PARTS = re.compile(r"(https?://)(?:[^/]*@)?([^/]+)([^?#]*)(?:\?([^#]*))?")
_ESCAPE = re.compile("%[0-9A-Fa-f]{2}|%")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid|sessionid|sid)=[^/;]*", re.IGNORECASE)
_TRACKING = re.compile(
    r"(?:utm_\w+|fbclid|gclid|gclsrc|dclid|gbraid|wbraid|msclkid|yclid|twclid|igshid|srsltid|mc_[ce]id|_ga|_gl"
    r"|_hs(?:enc|mi)|mkt_tok|ref_src|phpsessid|jsessionid|aspsessionid\w*|session_?id|sessid|oscsid|cfid|cftoken)(?:=|$)"
    r"|sid=(?=.*[a-z])\w{16,}$",  # a short or numeric sid is often a story's number
    re.IGNORECASE,
)
_NOT_PAGES = frozenset(
    "7z aac apk avi avif bin bmp bz2 css deb dmg doc docx eot eps epub exe flac flv gif gz ico iso jar jpeg jpg m4a m4v"
    " mkv mov mp3 mp4 mpeg mpg msi odp ods odt oga ogg ogv otf png ppt pptx psd rar rpm svg swf tar tgz tif tiff ttf"
    " wasm wav webm webp whl wmv woff woff2 xls xlsx xz zip zst".split()
)
_DIGITS = re.compile(r"\d+")
_QUERY_VALUES = re.compile("=[^&]*")


def normalise(href: str, base: str = "http://invalid/") -> str | None:
    """Return `href` as an absolute http(s) URL in its one spelling, or None if it is none or too long.

    Fragments, credentials, default ports and tracking and session parameters go.
    """
    try:
        parts = _PARTS.match(join_url(base, href))
    except ValueError:
        return None
    if not parts:
        return None
    scheme, host, path, query = parts.groups()
    if "%" in path:
        path = _ESCAPE.sub(_plain_escape, path)
    if ";" in path and _PATH_SESSION.search(path):
        path = _PATH_SESSION.sub("", path)
        if "/." in path:  # what is left may be a dot segment
            return normalise(f"{scheme}{host}{path}?{query or ''}")
    if query:
        pairs = _ESCAPE.sub(_plain_escape, query).split("&")
        query = "&".join(sorted((p for p in pairs if p and not _TRACKING.match(p)), key=lambda p: p.partition("=")[0]))
    url = f"{scheme}{host}{path}?{query}" if query else f"{scheme}{host}{path}"
    return url if len(url) <= MAX_URL_LENGTH else None


def resolver(base: str) -> Callable[[str], str | None]:
    """Return `normalise` for one page's links. A site's pages repeat theirs, so it remembers the answers."""
    origin, folder = f"{origin_of(base)}/", f"{base.partition('?')[0].rpartition('/')[0]}/"

    def resolve(href: str) -> str | None:
        if len(href) < 500 and href.startswith(("/", "https://", "http://")):
            return _remembered(href, origin)
        has_path = (href[:1].isalnum() or href[:1] == ".") and ":" not in href
        return _remembered(href, folder) if has_path and len(href) < 500 else normalise(href, base)

    return resolve


_remembered = lru_cache(maxsize=30_000)(normalise)


def _plain_escape(match: re.Match[str]) -> str:
    if match[0] == "%":
        return "%25"
    character = chr(int(match[0][1:], 16))
    return character if character in _UNRESERVED else match[0].upper()


def host_of(url: str) -> str:
    """Return a normalised URL's host, with its port unless that is the default."""
    return url.split("/", 3)[2]


def hostname_of(url: str) -> str:
    """Return a normalised URL's host without port or brackets."""
    host = host_of(url)
    return host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]


def origin_of(url: str) -> str:
    return url[: url.index("/", len("https://"))]


def folder_of(url: str) -> str:
    """Return host and path up to the last slash; a folder's own URL is in that folder."""
    return url.partition("?")[0].partition("//")[2].rpartition("/")[0]


def template_of(url: str) -> str:
    """Return the URL without its numbers and query values: what a calendar's pages share."""
    path, mark, query = url.partition("?")
    host = host_of(path)
    return host + _DIGITS.sub("0", path.partition(host)[2]) + mark + (query and _QUERY_VALUES.sub("", query))


def extension_of(url: str) -> str:
    _, dot, extension = url.partition("?")[0].rpartition("/")[2].rpartition(".")
    return extension.lower() if dot else ""


def is_media(url: str) -> bool:
    """Whether the file name promises an image, archive, video or the like."""
    return extension_of(url) in _NOT_PAGES and not url.endswith(".xml.gz")  # a sitemap


def repeats_itself(url: str) -> bool:
    """Whether a path segment recurs as it does when a relative link keeps deepening a path."""
    segments = url.partition("?")[0].split("/")[3:]
    if len(segments) - len(set(segments)) < MAX_SEGMENT_REPEATS:
        return False
    return max(Counter(segments).values()) > MAX_SEGMENT_REPEATS
