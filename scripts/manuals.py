"""The manuals of manuals.toml as a second snapshot of the test bed's form, and their topics with labels."""

import html
import posixpath
import re
import sqlite3
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MANUALS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
_UP = re.compile(r'<link (?=[^>]*rel="up")[^>]*href="([^"#]*)')
_TITLE = re.compile(r"<title>(.*?)</title>", re.S)
_MARKUP = re.compile(r"(?s)<(script|style|nav)\b.*?</\1>|<[^>]*>")
_REDIRECT = re.compile(r'http-equiv="refresh"', re.I)


@dataclass(frozen=True, kw_only=True)
class CrawlTopic:
    """A topic and its labels. Pages are named by their URL without the scheme."""

    phrase: str
    group: str  # topics of one group are left out of a fit together
    kind: str  # what the figures are reported under
    on: frozenset[str] = frozenset()
    either: frozenset[str] = frozenset()
    labelled: str = ""  # pages whose names begin otherwise count neither way
    searched: str = ""  # the search and the crawl keep to the pages whose names begin so

    def label(self, key: str) -> bool | None:
        if key in self.either or not key.startswith(self.labelled):
            return None
        return key in self.on


def open_manuals(work: Path) -> sqlite3.Connection:
    """Return the snapshot. The first call downloads the packages and builds it."""
    path = work / "manuals.sqlite"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            _build(Path(scratch)).rename(path)
    return sqlite3.connect(f"file:{path}?immutable=1", uri=True)


def _build(scratch: Path) -> Path:
    db = sqlite3.connect(scratch / "pages.sqlite")
    db.execute("CREATE TABLE pages (key TEXT PRIMARY KEY, body BLOB)")
    db.execute("CREATE TABLE chapters (key TEXT PRIMARY KEY, up TEXT)")
    db.execute("CREATE VIRTUAL TABLE words USING fts5(key UNINDEXED, title, text, tokenize=porter)")
    for package, manual in MANUALS.items():
        for key, body in _pages(package, manual, scratch):
            db.execute("INSERT INTO pages VALUES (?, ?)", (key, body))
            markup = body.decode(errors="replace")
            if _REDIRECT.search(markup):
                continue
            up, title = _UP.search(markup), _TITLE.search(markup)
            db.execute(
                "INSERT INTO chapters VALUES (?, ?)", (key, up and posixpath.join(posixpath.dirname(key), up[1]))
            )
            text = html.unescape(" ".join(_MARKUP.sub(" ", markup).split()))[:20_000]
            db.execute("INSERT INTO words VALUES (?, ?, ?)", (key, html.unescape(title[1]) if title else "", text))
    db.commit()
    db.close()
    return scratch / "pages.sqlite"


def _pages(package: str, manual: dict, scratch: Path) -> Iterator[tuple[str, bytes]]:
    subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True, capture_output=True)
    subprocess.run(["dpkg", "-x", *scratch.glob(f"{package}_*.deb"), scratch], check=True)
    root = scratch / "usr/share" / manual["folder"]
    for file in sorted(root.rglob("*.html")):
        path = str(file.relative_to(root))
        if file.is_file() and not re.search(manual.get("skip", "$^"), path):
            yield manual["url"].removeprefix("https://") + path, file.read_bytes()


def manual_topics(db: sqlite3.Connection) -> Iterator[CrawlTopic]:
    chapters = dict(db.execute("SELECT * FROM chapters"))
    for package, manual in MANUALS.items():
        site = manual["url"].removeprefix("https://")
        places = {key: _place(key, site, chapters) for key in chapters if key.startswith(site)}
        for phrase, patterns in manual["topics"].items():
            on, *others = ({key for key, place in places.items() if re.search(one, place)} for one in patterns)
            either = set().union(*others) - on
            labelled = "" if re.search(manual["name"], phrase, re.I) else site
            yield CrawlTopic(
                phrase=phrase,
                group=package,
                kind="manuals",
                on=frozenset(on),
                either=frozenset(either),
                labelled=labelled,
            )
        for phrase in manual["absent"]:
            yield CrawlTopic(phrase=phrase, group=package, kind="absent")


def _place(key: str, site: str, chapters: dict[str, str | None]) -> str:
    """Return the page's path, followed by those of the chapters above it, but for the manual's front page."""
    chain = [key]
    while (up := chapters.get(chain[-1])) and up not in chain and up != f"{site}index.html":
        chain.append(up)
    return " ".join(part.removeprefix(site) for part in chain)
