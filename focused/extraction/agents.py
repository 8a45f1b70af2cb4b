"""The User-Agent header: the crawler's name, and how to reach whoever runs it."""

import re

from focused.base.version import __version__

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
