"""The crawler's name, and what a page asks of it in <meta> tags and in headers."""

import re
from collections.abc import Collection, Mapping, Sequence

from focused.base.version import __version__
from focused.extraction.document import RawResponse

AGENT = "focused"
PRODUCT_TOKEN = r"[a-z0-9_-]+"  # RFC 9309 has no digits, but MJ12bot and others do

_COMPATIBLE = re.compile(rf"\bcompatible; *(?!msie\b)({PRODUCT_TOKEN})")
_COMMENT = re.compile(r"\([^()]*\)|\S*(?:@|://)\S*")
_PRODUCT = re.compile(rf"(?<![^\s;,])({PRODUCT_TOKEN})")
_BROWSER_WORDS = frozenset("mozilla applewebkit gecko chrome chromium safari firefox version mobile edg opr".split())

_ADDRESS = re.compile(r"(?:([\w.+-]+)@|https?://|\bwww\.)((?:[\w-]+\.)+[^\W\d_][\w-]+)|\buser: ?\w")
_PLACEHOLDER_MAILBOX = re.compile(r"you|your[._-]?(?:name|e?mail|address)|no-?reply")
# Reserved by RFC 2606 and 6761, left in from a template, or the home of a library and not of whoever runs it.
_PLACEHOLDER_DOMAIN = re.compile(
    r"(?:^|\.)(?:example(?:\.\w+)?|test|invalid|localhost|local|(?:your|my)?-?domain\.\w+"
    r"|your-?(?:site|website|company|org)\.\w+|scrapy\.org)$"
)

NOAI, NOARCHIVE, TDMREP = "noai", "noarchive", "tdmrep"
TDMREP_UNKNOWN = "tdmrep:unknown"  # the site's file could not be had

_VALUED = re.compile(r"(?:max-[\w-]+|unavailable_after)\s*:\s*[^\s,;]*")  # its value, such as "none", is no directive
_ADDRESSEE = re.compile(r"\s*([a-z*][\w.-]*)(?:/[\w.]+)?\s*:(?!\d)")
_USER_AGENT = re.compile("^User-Agent: (.*)", re.MULTILINE)
_SEPARATOR = re.compile(r"[,;\s]+")
_USAGE = re.compile(r"(?:^|[,\s])([a-z][\w-]{0,39})[ \t]*=[ \t]*([yn])(?![^\s,;])")


def user_agent_with(contact: str, own: str | None = None) -> str:
    """Return the header to send: the user's `own` if there is one, and in either case with any contact."""
    if own:
        return own if contact in own else f"{own} ({contact})"
    return f"{AGENT}/{__version__} (topic-focused crawler{f'; {contact}' if contact else ''})"


def product_token(user_agent: str) -> str:
    """Return the name by which sites address a crawler, in lower case. It may follow a browser's names."""
    header = user_agent.lower()
    products = _PRODUCT.findall(_COMMENT.sub(" ", header))
    own = [name for name in products if name not in _BROWSER_WORDS]
    if products and products[0] in _BROWSER_WORDS:
        own = _COMPATIBLE.findall(header) + own
    return str([*own, *products, AGENT][0])


def has_contact(user_agent: str) -> bool:
    """Whether it gives an email address, a URL or a wiki's user name that could be real."""
    return any(
        not _PLACEHOLDER_MAILBOX.fullmatch(mailbox) and not _PLACEHOLDER_DOMAIN.search(domain)
        for mailbox, domain in _ADDRESS.findall(user_agent.lower())
    )


def directives_of(response: RawResponse, tags: Mapping[str, Sequence[str]]) -> set[str]:
    """Return those that address every crawler or this one, also by the name it sent, with `none` spelled out."""
    sent = _USER_AGENT.search(response.request)
    names = {"*", "robots", AGENT, product_token(sent[1]) if sent else AGENT}
    in_tags = [content for name in names for content in tags.get(name, ())]
    directives: set[str] = set()
    for line in "\n".join([response.headers.get("x-robots-tag", ""), *in_tags]).lower().splitlines():
        is_ours = True
        for part in _VALUED.sub("", line).split(","):
            if addressee := _ADDRESSEE.match(part):
                is_ours, part = addressee[1] in names, part[addressee.end() :]
            if is_ours:
                directives.update(_SEPARATOR.split(part))
    return directives | {"noindex", "nofollow"} if "none" in directives else directives


def opt_outs_of(
    response: RawResponse, tags: Mapping[str, Sequence[str]], directives: Collection[str]
) -> tuple[str, ...]:
    """Return the site's and the page's own. On TDMRep a meta tag outranks a header, and that the site's file."""
    in_header = _SEPARATOR.split(response.headers.get("tdm-reservation", ""))
    stated = [*in_header, *map(str.strip, tags.get("tdm-reservation", ()))]
    reserved = [value == "1" for value in stated if value in ("0", "1")]
    own = [name for name in (NOAI, NOARCHIVE) if name in directives]
    if reserved and reserved[-1]:
        own.append(TDMREP)
    usage = usage_preferences(response.headers.get("content-usage", ""))
    own += [opt_out for opt_out, is_refused in usage.items() if is_refused]
    outranked = (TDMREP, TDMREP_UNKNOWN) if reserved else ()
    return tuple(dict.fromkeys([*own, *(name for name in response.opt_outs if name not in outranked)]))


def usage_preferences(statement: str) -> dict[str, bool]:
    """Read a Content-Usage value such as `train-ai=n, search=y`. Return each use's opt-out, and whether it holds."""
    return {f"content-usage:{use}=n": answer == "n" for use, answer in _USAGE.findall(statement[:1_000].lower())}
