"""URLs: as they are asked for, their one spelling as a key, their parts, their sites, and archives' copies."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from ada_url import join_url

from focused.base.limits import MAX_SEGMENT_REPEATS, MAX_URL_LENGTH

_PARTS = re.compile(r"(https?://)(?:[^/]*@)?([^/]+)([^?#]*)(\?[^#]*)?")
_ROUTE = re.compile(r"[^#]*(#!?/[^#]*)")  # a second # names a place on the route's page
_NOWHERE = "http://invalid/"
_PLAIN_IN_ROUTE = "#%!$&'()*+,/:;=?@[]^{|}"
_NOT_ASCII = re.compile("[^\0-\x7f]+")
_VARIABLE = re.compile("[%;?]")
_ESCAPE = re.compile("%[0-9A-Fa-f]{2}|%")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid|sessionid|sid)=[^/;]*", re.IGNORECASE)
TRACKING = re.compile(
    r"(?:utm_\w+|fbclid|gclid|gclsrc|dclid|gbraid|wbraid|msclkid|yclid|twclid|igshid|srsltid|mc_[ce]id|_ga|_gl"
    r"|_hs(?:enc|mi)|mkt_tok|ref_src|phpsessid|jsessionid|aspsessionid\w*|oscsid|cftoken)(?:=|$)"
    r"|sid=(?=.*[a-z])\w{16,}$",  # a short or numeric sid is often a story's number
    re.IGNORECASE,
)
_MAYBE_SESSION = re.compile(r"(?:session_?id|sessid)(?:=|$)", re.IGNORECASE)  # a conference has sessions too
_TOKEN = re.compile(
    r"(?<![a-z0-9])(?:(?=[a-z]*\d)[a-z0-9]{16}|[a-z]{24})"
    r"|(?<![a-z0-9])(?=[a-z0-9]{10})[a-z]*(?:\d+[a-z]+){2}"
    r"|(?<![a-z0-9])(?=[a-z0-9]{10})\d*(?:[a-z]+\d+){2}"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    re.IGNORECASE,
)
_SPELLED_BOTH_WAYS = ("'", "()", ",", ":", "+", "&", "!", "@", "*", "$", "=", "[]")  # in a path, they delimit nothing
_SPELLED_BOTH_WAYS_IN_QUERY = ("()", ",", ":", "/", "!", "@", "*", "$", "[]")
_MOST_MIXED = 3  # kinds of character whose spellings are tried in every combination
_NOT_PAGES = frozenset(
    "7z aac apk avi avif bin bmp bz2 css deb dmg doc docx eot eps epub exe flac flv gif gz ico iso jar jpeg jpg m4a m4v"
    " mkv mov mp3 mp4 mpeg mpg msi odp ods odt oga ogg ogv otf png ppt pptx psd rar rpm svg swf tar tgz tif tiff ttf"
    " wasm wav webm webp whl wmv woff woff2 xls xlsx xz zip zst".split()
)
_COMPRESSED_LISTING = re.compile(r"(?:\.(?:xml|txt|rss|atom)|sitemap[^/]{0,80}(?<!\.tar))\.gz$", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_QUERY_VALUES = re.compile("=[^&]*")

WIKIMEDIA = "wikimedia"
_WIKIMEDIA_SITES = frozenset(
    f"{name}.org"
    for name in "wikipedia wikimedia wikidata wikibooks wikinews wikiquote wikisource wikiversity wikivoyage wiktionary"
    " wikifunctions mediawiki wikimediafoundation".split()
) | {"w.wiki"}

# The Memento convention, which the Wayback Machine, archive.today and national archives share: a time, then the URL.
_COPY = re.compile(r"https?://[^/]+/(?:[\w-]+/){0,3}\d{4}[\d.-]{0,16}(?:[a-z]{2}_)?/(https?(?::|%3A).+)")
_WITHOUT_SCHEME = re.compile(r"https?://[^/]+/(?:[\w-]+/){1,3}\d{14}(?:[a-z]{2}_)?/([\w-]+(?:\.[\w-]+)+/.*)")


class Target(NamedTuple):
    """Where a link leads."""

    url: str  # normalised
    address: str | None = None  # as a browser asks for it, if that is otherwise


def resolve_url(href: str, base: str = _NOWHERE, encoding: str = "utf-8") -> str | None:
    """Return `href` as a browser asks for it from a page in this encoding. None if not http(s), or too long."""
    if not href.isascii() and not encoding.startswith("utf"):  # a path is always in UTF-8
        path, mark, query = href.partition("#")[0].partition("?")
        href = path + mark + _NOT_ASCII.sub(partial(_escaped, encoding), query)
    try:
        parts = _PARTS.match(join_url(base, href))
    except ValueError:
        return None
    address = "".join(parts.groups("")) if parts else ""
    return address if 0 < len(address) <= MAX_URL_LENGTH else None


def normalise(href: str, base: str = _NOWHERE) -> str | None:
    """Return the one spelling by which all of a URL's are told to be the same. It is a key, and may not be served.

    Parameters are sorted. Credentials, default ports, tracking and session parameters, and any fragment but a route go.
    """
    target = locate(href, base)
    return with_route(target, href).url if target else None


def locate(href: str, base: str = _NOWHERE, encoding: str = "utf-8") -> Target | None:
    """Return what a server is asked for when `href` is followed. That has no route."""
    address = resolve_url(href, base, encoding)
    if address is None:
        return None
    if not _VARIABLE.search(address):
        return Target(address)
    path, _, query = without_tracking(_ESCAPE.sub(_plain_escape, address)).partition("?")
    query = "&".join(sorted(filter(None, query.split("&")), key=lambda pair: pair.partition("=")[0]))
    url = f"{path}?{query}" if query else path
    if len(url) > MAX_URL_LENGTH:
        return None
    return Target(url, None if url == address else address)


def route_of(href: str) -> str:
    """Return the fragment by which a single-page app names a page, as in `#/guide` or `#!/guide`, or else "".

    The route `#/` is the page that the app shows without one.
    """
    found = _ROUTE.match(href.strip())
    if found is None or len(href) > MAX_URL_LENGTH:
        return ""
    route = quote(found[1], safe=_PLAIN_IN_ROUTE, errors="replace")
    return "" if route in ("#/", "#!/") else route


def with_route(target: Target, href: str) -> Target:
    """Return the target with the route of `href`, if that has one."""
    route = route_of(href)
    if not route or len(target.url) + len(route) > MAX_URL_LENGTH:
        return target
    return Target(target.url + route, target.address and target.address + route)


def without_route(url: str) -> str:
    return url.partition("#")[0]


def distinct(addresses: Iterable[str]) -> list[Target]:
    """Return each URL once, in its first spelling and with any route."""
    targets: dict[str, Target] = {}
    for address in addresses:
        if target := locate(address):
            target = with_route(target, address)
            targets.setdefault(target.url, target)
    return list(targets.values())


def shown(url: str, address: str | None) -> str:
    """Return the URL to give the user: one that works, and tells nobody's session."""
    return without_tracking(address) if address else url


def without_tracking(address: str) -> str:
    """Remove tracking and session parameters, and leave the rest as it is."""
    address, hash_mark, fragment = address.partition("#")
    path, mark, query = address.partition("?")
    if ";" in path and PATH_SESSION.search(path, start := path.index("/", len("https://"))):
        path = join_url(path, path[:start] + PATH_SESSION.sub("", path[start:]))  # a dot segment may be left
    query = "&".join(pair for pair in query.split("&") if not _is_tracking(pair, query))
    return (path + mark + query if query else path) + hash_mark + fragment


def _is_tracking(pair: str, query: str) -> bool:
    name, _, value = pair.partition("=")
    if _MAYBE_SESSION.match(pair):
        return not value or is_token(value)
    return TRACKING.match(pair) is not None or (name.lower() == "cfid" and "cftoken=" in query.lower())


def is_token(value: str) -> bool:
    """Whether a parameter's value looks drawn at random, unlike a number, a date or a name."""
    return _TOKEN.search(value) is not None


def spellings(url: str) -> list[str]:
    """Return a normalised URL with its punctuation escaped or not, as in `Rook_(bird)` and `Rook_%28bird%29`.

    The first has none escaped, and is the same for all of them. Keys are stored as they were met, so they may differ.
    """
    origin = origin_of(url)
    path, mark, query = url[len(origin) :].partition("?")
    paths, queries = _respelled(path, _SPELLED_BOTH_WAYS), _respelled(query, _SPELLED_BOTH_WAYS_IN_QUERY)
    return list(dict.fromkeys([*(origin + path + mark + query for path in paths for query in queries), url]))


def _respelled(part: str, kinds: Sequence[str]) -> list[str]:
    if "%" in part:
        for character in "".join(kinds):
            part = part.replace(f"%{ord(character):X}", character)
    present = [kind for kind in kinds if kind[0] in part or kind[-1] in part]
    groups = [*present[: _MOST_MIXED - 1], "".join(present[_MOST_MIXED - 1 :])]
    found = [part]
    for group in filter(None, groups):
        escapes = {ord(character): f"%{ord(character):X}" for character in group}
        found += [spelling.translate(escapes) for spelling in found]
    return found


def resolver(base: str, encoding: str = "utf-8") -> Callable[[str], Target | None]:
    """Return `locate` for one page's links. A site's pages repeat theirs, so it remembers the answers."""
    origin, folder = f"{origin_of(base)}/", f"{base.partition('?')[0].rpartition('/')[0]}/"

    def resolve(href: str) -> Target | None:
        if len(href) < 500 and href.startswith(("/", "https://", "http://")):
            return _remembered(href, origin, encoding)
        has_path = (href[:1].isalnum() or href[:1] == ".") and ":" not in href
        return _remembered(href, folder, encoding) if has_path and len(href) < 500 else locate(href, base, encoding)

    return resolve


_remembered = lru_cache(maxsize=30_000)(locate)


def _escaped(encoding: str, text: re.Match[str]) -> str:
    return quote(text[0].encode(encoding, "xmlcharrefreplace"), safe="")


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
    _, dot, extension = without_route(url).partition("?")[0].rpartition("/")[2].rpartition(".")
    return extension.lower() if dot else ""


def is_media(url: str) -> bool:
    """Whether the file name promises an image, archive, video or the like."""
    return extension_of(url) in _NOT_PAGES and not _COMPRESSED_LISTING.search(url.partition("?")[0])


def repeats_itself(url: str) -> bool:
    """Whether a path segment recurs as it does when a relative link keeps deepening a path."""
    segments = url.partition("?")[0].split("/")[3:]
    if len(segments) - len(set(segments)) < MAX_SEGMENT_REPEATS:
        return False
    return max(Counter(segments).values()) > MAX_SEGMENT_REPEATS


@cache
def _suffix_list() -> Any:
    from tldextract import TLDExtract  # Scrapy's own choice; with these arguments it uses only its bundled list

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


@lru_cache(maxsize=50_000)
def site_of(host: str) -> str:
    """Return a host's registrable domain. An unknown ending is a suffix; an address or a bare name is its own site."""
    name = host.partition(":")[0].rstrip(".")
    if host.startswith("[") or "." not in name or name.rpartition(".")[2].isdigit():
        return host
    suffix = _suffix_list()(name).suffix
    return ".".join(name.split(".")[-suffix.count(".") - 2 :])


def operator_of(host: str) -> str:
    """Return who bears the load of a request to a host: its site, or for Wikimedia's many sites WIKIMEDIA."""
    site = site_of(host)
    return WIKIMEDIA if site in _WIKIMEDIA_SITES else site


@lru_cache(maxsize=30_000)
def original_of(url: str) -> str | None:
    """Return the URL of the page that `url` is an archived copy of, if it is one."""
    if copy := _COPY.match(url):
        address = unquote(copy[1]) if "%3A" in copy[1][:8] else copy[1]
        return normalise(re.sub(":/*", "://", address, count=1))
    copy = _WITHOUT_SCHEME.match(url)
    return normalise(f"http://{copy[1]}") if copy else None
