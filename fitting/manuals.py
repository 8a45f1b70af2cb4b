"""Fetch the manuals of manuals.toml from Debian, label them, and write them as the labelled set `manuals`.

It needs apt-get with the package lists of Debian 12, and dpkg. It installs nothing.
"""

import posixpath
import random
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from fitting.command import parser_for, run
from fitting.labelled_sets import FOLDS, Page, Topic, checksum_of, write_pages, write_topics
from fitting.manifest import SEED
from fitting.page_index import REFRESH
from focused.base.errors import FocusedError

MANUALS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
SOURCES = tomllib.loads(Path(__file__).with_name("sets.toml").read_text())["manuals"]["packages"]
EXCLUSION_PAGES = 20  # of each side, for a topic with an exclusion
_UP = re.compile(r'<link (?=[^>]*rel="up")[^>]*href="([^"#]*)')

Manual = dict[str, Any]
Chapters = dict[str, str | None]  # for each page's URL, that of the chapter above it


def pages_of(package: str, chapters: Chapters) -> Iterator[Page]:
    """Download a package, yield its pages, and add them to `chapters`."""
    manual = MANUALS[package]
    with tempfile.TemporaryDirectory() as scratch:
        _call(["apt-get", "download", "-qq", package], scratch)
        (archive,) = Path(scratch).glob("*.deb")
        if checksum_of(archive) != SOURCES[package]["sha256"]:
            listed = SOURCES[package]["version"]
            print(f"{archive.name} is not the version that was labelled, {listed}.", file=sys.stderr)
        _call(["dpkg", "-x", archive.name, "."], scratch)
        root = Path(scratch, "usr/share", manual["folder"])
        if not root.is_dir():
            raise FocusedError(f"{archive.name} lacks the folder {manual['folder']}. Leave it out with --only.")
        for file in sorted(root.rglob("*.html")):
            path = file.relative_to(root).as_posix()
            if file.is_file() and not re.search(manual.get("skip", "$^"), path):
                page = Page(url=manual["url"] + quote(path), html=decoded(file.read_bytes()))
                if not REFRESH.search(page.html):
                    up = _UP.search(page.html)
                    chapters[page.url] = up and posixpath.join(posixpath.dirname(page.url), up[1])
                yield page


def _call(command: list[str], folder: str) -> None:
    try:
        subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise FocusedError(f"{command[0]} is missing. Run this on Debian 12, or in a container of it.") from None
    except subprocess.CalledProcessError as error:
        cause = " ".join(error.stderr.split())
        raise FocusedError(f"`{' '.join(command)}` failed: {cause}. Run `apt-get update`, and try again.") from None


def decoded(body: bytes) -> str:
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body.decode("latin-1")


def topics_of(manual: Manual, chapters: Chapters, fold: int) -> Iterator[Topic]:
    """Yield the manual's narrow topics, its product without some of those, and the topics that no manual has."""
    site = manual["url"]
    places = {url: _place(url, site, chapters) for url in chapters if url.startswith(site)}
    for phrase, patterns in manual["topics"].items():
        on, *others = ({url for url, place in places.items() if re.search(one, place)} for one in patterns)
        either = set().union(*others) - on
        under = "" if re.search(manual["name"], phrase, re.I) else site
        yield Topic(
            topic=phrase, kind="manual", fold=fold, relevant=sorted(on), unlabelled=sorted(either), labelled_under=under
        )
        if parts := re.fullmatch(rf"(?P<product>{manual['name']}) (?P<part>\w+( \w+)?)", phrase, re.I):
            draw = random.Random(SEED)
            kept, excluded = (_sample(urls, draw) for urls in (places.keys() - on - either, on))
            negated = f"{parts['product']} but not {parts['part']}"
            yield Topic(topic=negated, kind="exclusion", fold=fold, pages=kept + excluded, relevant=kept)
    for phrase in manual["absent"]:
        yield Topic(topic=phrase, kind="absent", fold=fold)


def _sample(urls: set[str], draw: random.Random) -> list[str]:
    return draw.sample(sorted(urls), min(len(urls), EXCLUSION_PAGES))


def _place(url: str, site: str, chapters: Chapters) -> str:
    """Return the page's path, followed by those of the chapters above it, but for the manual's front page."""
    chain = [url]
    while (up := chapters.get(chain[-1])) and up not in chain and up != f"{site}index.html":
        chain.append(up)
    return " ".join(unquote(part.removeprefix(site)) for part in chain)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled sets to write to")
    parser.add_argument("--only", nargs="+", choices=list(MANUALS), metavar="PACKAGE", help=", ".join(MANUALS))
    args = parser.parse_args()
    folds = {package: number % FOLDS for number, package in enumerate(MANUALS) if package in (args.only or MANUALS)}
    folder = args.data / "manuals"
    chapters: Chapters = {}
    write_pages(folder, (page for package in folds for page in pages_of(package, chapters)))
    topics = [topic for package, fold in folds.items() for topic in topics_of(MANUALS[package], chapters, fold)]
    write_topics(folder, topics)
    print(f"Wrote {len(chapters):,} pages and {len(topics)} topics to {folder}.")


if __name__ == "__main__":
    run(main)
