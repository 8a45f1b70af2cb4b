"""The service that the arguments and settings ask for."""

import re

from focused.base.errors import FocusedError
from focused.search.brave import Brave
from focused.search.searxng import Searxng
from focused.search.service import Service
from focused.search.wikipedia import Wikipedia

_SERVICES: dict[str, tuple[type[Service], str]] = {
    "wikipedia": (Wikipedia, "https://{}.wikipedia.org/w/api.php"),
    "searxng": (Searxng, ""),
    "brave": (Brave, "https://api.search.brave.com/res/v1/web/search"),
}


def choose_service(name: str, *, url: str, key: str, language: str, user_agent: str, verify: bool) -> Service:
    kind, usual_url = _SERVICES[name]
    url, key = url.strip() or usual_url.format(language), key.strip()
    if not re.match(r"https?://[^/\s\[]|https?://\[[\da-f:]+\]", url, re.IGNORECASE):
        raise FocusedError(
            f"-a search={name} needs its address, as in -s FOCUSED_SEARCH_URL=http://localhost:8888/search"
        )
    if kind.sends_key and not key:
        raise FocusedError(f"-a search={name} needs a key: set FOCUSED_SEARCH_KEY in the environment.")
    return kind(url, key=key, language=language, user_agent=user_agent, verify=verify)
