"""Wikimedia's refusal of a robot, which its search and its pages both give as a 403."""

import html
import re
from urllib.parse import urlsplit

from focused.base.errors import FocusedError
from focused.base.spelling import option
from focused.base.terminal import printable
from focused.extraction.directives import has_contact
from focused.extraction.urls import WIKIMEDIA, operator_of

MAX_REPLY_BYTES = 2**14  # its error page has about 2 kB
MAX_QUOTED_CHARACTERS = 200

_MARKUP = re.compile(r"<(style|script|title)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_POLICY = re.compile(r"(?:robot|user.agent).policy", re.IGNORECASE)


class RefusedError(FocusedError):
    """Wikimedia has refused the crawler, so none of its hosts is to be asked again."""


def is_wikimedia(url: str) -> bool:
    return operator_of(urlsplit(url).hostname or "") == WIKIMEDIA


def names_policy(reply: str) -> bool:
    """Whether the body of a 403 says that it is the robot that is refused, and not one page."""
    return _POLICY.search(reply) is not None


def refusal(reply: str, user_agent: str) -> RefusedError:
    """Return the error for a 403 with this body. It quotes the body, and names the way out."""
    text = html.unescape(_MARKUP.sub(" ", reply[:MAX_REPLY_BYTES]))
    text = " ".join(printable(text).split())
    if len(text) > MAX_QUOTED_CHARACTERS:
        policy = _POLICY.search(text)
        start = max(0, policy.start() - MAX_QUOTED_CHARACTERS // 2) if policy else 0
        text = text[start : start + MAX_QUOTED_CHARACTERS] + "..."
    answer = f'HTTP 403: "{text}"' if text else "HTTP 403"
    if has_contact(user_agent):
        way_out = (
            f"Check that the address in {option('contact')} reaches you, try again later, or start from other sites."
        )
    else:
        way_out = f"It wants to know whom to contact: run again with {option('contact', 'YOUR_EMAIL')}"
    return RefusedError(f"Wikimedia refused the crawler ({answer}), so it was asked no more. {way_out}")
