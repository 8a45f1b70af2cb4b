"""Why a URL was fetched, dropped or never reached."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from focused.core.scope import Scope
from focused.extraction.document import Reply
from focused.extraction.reading import read
from focused.extraction.urls import host_of
from focused.frontier.archive import Archive
from focused.frontier.compression import unpack
from focused.frontier.contract import Ending, Entry, Page, Status
from focused.frontier.evidence import ATTRIBUTES
from focused.results.scores import in_words

LONGEST_PATH = 100


def explain(archive: Archive, url: str) -> Iterator[str]:
    """Yield lines of text, which may hold anything that the web does."""
    pages = {page.url: page for page in archive.pages(whole=False)}
    entry = _entry(archive, url)
    yield url
    if entry is None:
        yield f"Never reached: {_why_unknown(archive, url)}."
        return
    link = entry.evidence[0]
    yield _fate(archive, entry, pages)
    yield f"Score: {in_words(entry, archive.recall('job')['strategy'])}"
    yield "Attributes: " + ", ".join(
        f"{n} {value:.2f}" for n, value in zip(ATTRIBUTES, link["attributes"], strict=True)
    )
    yield f"Parents: {link['parents']:.0f}, the best with relevance {link['best_parent']:.2f}"
    yield "Path from a seed:"
    for step in reversed(list(islice(_ancestry(archive, entry), LONGEST_PATH))):
        how = f'"{step.anchor}" -> ' if step.parent_url else "seed " if step.evidence["is_seed"][0] else ""
        yield f"  {how}{step.url}" + (f" (relevance {pages[step.url].relevance:.2f})" if step.url in pages else "")


def _entry(archive: Archive, url: str | None) -> Entry | None:
    return next(archive.entries("url = ?", url), None)


def _ancestry(archive: Archive, entry: Entry | None) -> Iterator[Entry]:
    while entry:
        yield entry
        entry = _entry(archive, entry.parent_url)


def _fate(archive: Archive, entry: Entry, pages: dict[str, Page]) -> str:
    if page := pages.get(entry.url):
        verdicts = {
            Status.PAGE: "kept" if page.is_kept else "judged irrelevant",
            Status.DUPLICATE: f"a duplicate of {page.duplicate_of}",
            Status.NOINDEX: "not exported, since it says noindex",
        }
        verdict = verdicts.get(page.status, "gone since")
        return (
            f"Fetched at {page.fetched_at}, and {verdict}: predicted {page.predicted:.2f}, judged {page.relevance:.2f}."
        )
    if entry.ending:
        return {
            Ending.REDIRECTED: f"Fetched: it redirects to {entry.detail}",
            Ending.FAILED: f"Fetched, and failed: {entry.detail}.",
            Ending.SKIPPED: f"Never asked for: {entry.detail}.",
        }.get(entry.ending, "Fetched as a sitemap or feed, for its links.")
    if entry.score <= archive.recall("floor"):
        return "Dropped: its score is too low. New parents or a better model can bring it back."
    limit = archive.recall("job")["max_per_host"]
    if limit and sum(host_of(url) == host_of(entry.url) for url in pages) >= limit:
        return "Waiting, but its host has reached max_per_host."
    ahead = archive.link_counts(entry.score)["waiting"]
    return f"Waiting, with {ahead} links ahead of it: the crawl has not got to it."


def _why_unknown(archive: Archive, url: str) -> str:
    job = archive.recall("job")
    scope = Scope(job["allowed_domains"], allow_private=job["allow_private"])
    scope.trust(archive.recall("trusted") or ())
    if objection := scope.objection(url):
        return f"links to it are not followed ({objection})"
    name = url.partition("?")[0].rstrip("/").rpartition("/")[2]
    for page in archive.pages():
        body = unpack(page.body)
        if name.encode() in body or unquote(name).encode() in body:  # saves parsing most pages
            document = read(Reply(url=page.url, headers=page.headers, body=body))
            for link in (link for link in document.links if link.url == url):
                if document.nofollow or link.nofollow:
                    return f"{page.url} links to it, but says nofollow"
                return f"{page.url} links to it, but the frontier was full and shed it"
    return "no downloaded page links to it"
