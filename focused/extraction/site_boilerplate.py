"""What a site says on all its pages: a slogan, small print."""

from collections import Counter, OrderedDict

from focused.base.arrays import key_of
from focused.extraction.boilerplate import KEY_SIZE
from focused.extraction.document import Document, Kind
from focused.extraction.page_kind import LEAST_DEFINITION, LEAST_TEXT, LONG_PASSAGE
from focused.extraction.passages import size_of
from focused.extraction.urls import host_of

EDGE_LINES = 4  # a slogan or small print that was taken for main text stands first or last
REMEMBERED_LINES = 200_000
WINDOW = 20  # a host's latest pages, which are compared
REMEMBERED_HOSTS = 20_000
LEAST_PAGES = 3
AT_EDGES = 0.5  # of the window's pages have a line that is boilerplate at the top or foot of a page
ANYWHERE = 0.8  # likewise, for one amid the text; it takes twice the least pages too


class SiteBoilerplate:
    """Takes a crawl's pages in order, and tells which of a page's lines are its host's and not its own."""

    def __init__(self) -> None:
        self._windows: OrderedDict[str, list[str]] = OrderedDict()
        self._shares: dict[str, dict[str, float]] = {}  # of the keys that were common in an earlier, full window
        self._latest: tuple[str, dict[str, float]] = ("", {})

    def add(self, url: str, edges: str) -> None:
        """Take the keys of the lines at the edges of a page that is no duplicate."""
        if not edges:
            return
        host = host_of(url)
        window = self._windows.setdefault(host, [])
        self._windows.move_to_end(host)
        if len(window) == WINDOW:  # a host may have many sections, each with its own
            self._shares[host] = self._shares_at(host)
            del window[: WINDOW // 2]
        window.append(edges)
        self._latest = ("", {})
        if len(self._windows) > REMEMBERED_HOSTS:
            self._windows.popitem(last=False)

    def keys_of(self, url: str, edges: str) -> tuple[str, ...]:
        """Return the value for a page's `boilerplate`."""
        host = host_of(url)
        if self._latest[0] != host:
            self._latest = host, self._shares_at(host)
        shares = {key: share for key in split_keys(edges) if (share := self._latest[1].get(key))}
        anywhere = (key for key, share in shares.items() if share >= ANYWHERE)
        return ("".join(shares), "".join(anywhere)) if shares else ()

    def _shares_at(self, host: str) -> dict[str, float]:
        window, shares = self._windows.get(host, []), dict(self._shares.get(host, {}))
        least = max(LEAST_PAGES, AT_EDGES * len(window), WINDOW / 2 if host in self._shares else 0)
        for key, count in Counter(key for edges in window for key in split_keys(edges)).items():
            if count >= least:
                share = count / len(window) if count >= 2 * LEAST_PAGES else AT_EDGES
                shares[key] = max(shares.get(key, 0.0), share)
        return shares


def split_keys(edges: str) -> list[str]:
    """Return the keys that are joined in a string."""
    return [edges[start : start + KEY_SIZE] for start in range(0, len(edges), KEY_SIZE)]


class TemplatePages:
    """Finds the pages that hold little but their site's template, by the lines at the edges of this run's pages."""

    def __init__(self) -> None:
        self._seen: dict[int, None] = {}

    def is_template_page(self, document: Document) -> bool:
        """Take a page that is no duplicate. Return whether it is thin without the lines that others there have."""
        host, text = host_of(document.url), document.own_text
        lines = text.split("\n", EDGE_LINES)[:EDGE_LINES] + text.rsplit("\n", EDGE_LINES)[-EDGE_LINES:]
        keys = {key_of(f"{host} {line}"): line for line in lines}
        is_short = document.kind == Kind.CONTENT and not document.is_reference and len(text) < 2 * LONG_PASSAGE
        known = [line for key, line in keys.items() if key in self._seen] if is_short else []
        if len(self._seen) > REMEMBERED_LINES:
            self._seen.clear()
        self._seen.update(dict.fromkeys(keys))
        if not known:
            return False
        left = sum(size_of(line) for line in text.split("\n") if line not in known and line not in document.title)
        return left < (LEAST_DEFINITION if document.is_manual else LEAST_TEXT)
