"""What a page asks of robots, in <meta> tags and in headers."""

import re
from collections.abc import Collection, Mapping, Sequence

from focused.extraction.agents import AGENT, product_token
from focused.extraction.document import Reply

NOAI, NOARCHIVE, TDMREP = "noai", "noarchive", "tdmrep"
TDMREP_UNKNOWN = "tdmrep:unknown"  # the site's file could not be had

_VALUED = re.compile(r"(?:max-[\w-]+|unavailable_after)\s*:\s*[^\s,;]*")  # its value, such as "none", is no directive
_ADDRESSEE = re.compile(r"\s*([a-z*][\w.-]*)(?:/[\w.]+)?\s*:(?!\d)")
_USER_AGENT = re.compile("^User-Agent: (.*)", re.MULTILINE)
_SEPARATOR = re.compile(r"[,;\s]+")
_USAGE = re.compile(r"(?:^|[,\s])([a-z][\w-]{0,39})[ \t]*=[ \t]*([yn])(?![^\s,;])")


def directives_of(reply: Reply, tags: Mapping[str, Sequence[str]]) -> set[str]:
    """Return those that address every crawler or this one, also by the name it sent, with `none` spelled out."""
    sent = _USER_AGENT.search(reply.request)
    names = {"*", "robots", AGENT, product_token(sent[1]) if sent else AGENT}
    in_tags = [content for name in names for content in tags.get(name, ())]
    directives: set[str] = set()
    for line in "\n".join([reply.headers.get("x-robots-tag", ""), *in_tags]).lower().splitlines():
        is_ours = True
        for part in _VALUED.sub("", line).split(","):
            if addressee := _ADDRESSEE.match(part):
                is_ours, part = addressee[1] in names, part[addressee.end() :]
            if is_ours:
                directives.update(_SEPARATOR.split(part))
    return directives | {"noindex", "nofollow"} if "none" in directives else directives


def opt_outs_of(reply: Reply, tags: Mapping[str, Sequence[str]], directives: Collection[str]) -> tuple[str, ...]:
    """Return the site's and the page's own. On TDMRep a meta tag outranks a header, and that the site's file."""
    in_header = _SEPARATOR.split(reply.headers.get("tdm-reservation", ""))
    stated = [*in_header, *map(str.strip, tags.get("tdm-reservation", ()))]
    reserved = [value == "1" for value in stated if value in ("0", "1")]
    own = [name for name in (NOAI, NOARCHIVE) if name in directives]
    if reserved and reserved[-1]:
        own.append(TDMREP)
    usage = usage_preferences(reply.headers.get("content-usage", ""))
    own += [opt_out for opt_out, is_refused in usage.items() if is_refused]
    outranked = (TDMREP, TDMREP_UNKNOWN) if reserved else ()
    return tuple(dict.fromkeys([*own, *(name for name in reply.opt_outs if name not in outranked)]))


def usage_preferences(statement: str) -> dict[str, bool]:
    """Read a Content-Usage value such as `train-ai=n, search=y`. Return each use's opt-out, and whether it holds."""
    return {f"content-usage:{use}=n": answer == "n" for use, answer in _USAGE.findall(statement[:1_000].lower())}
