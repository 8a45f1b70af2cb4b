"""Why a URL was fetched, dropped or never reached. The lines may hold anything that the web does."""

import shlex
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from math import exp
from urllib.parse import unquote

from focused.base.terminal import counted
from focused.crawler.lookup import as_crawled, find_link
from focused.crawler.scope import OUTSIDE_SITE, Scope
from focused.extraction.document import Kind
from focused.extraction.responses import extract
from focused.extraction.urls import host_of, normalise, site_of, spellings
from focused.frontier.base import Ending, Entry, Tier
from focused.links.examples import RELEVANT
from focused.links.records import ATTRIBUTES
from focused.links.strategies import PROBABILISTIC
from focused.links.strategies.adaptive import TUNNEL_FLOOR
from focused.output.summary import HELD, SURPLUS, Summary
from focused.relevance.labels import Source, verdicts_in
from focused.store.formats import MetadataKey
from focused.store.pages import Page, Status

LONGEST_PATH = 100


def shown_relevance(relevance: float) -> float:
    """Return the relevance rounded, but not up to the line from which a page is kept."""
    return round(relevance, 3) if relevance >= RELEVANT else min(round(relevance, 3), RELEVANT - 0.01)


def link_state(entry: Entry, floor: float) -> str:
    """Return in a word or two what became of a link, or nothing if it was fetched."""
    if entry.ending:
        return f"{entry.ending}: {entry.detail}" if entry.ending in (Ending.FAILED, Ending.SKIPPED) else ""
    return "waiting" if entry.score > floor else "dropped"


def in_words(entry: Entry, strategy: str) -> str:
    """Return a link's score in words, or why it has a special one."""
    link = entry.link_features[0]
    if link["forced"]:
        return "it is a seed or a revisit, so it is fetched first"
    if link["trap"]:
        return "looks like a trap"
    if link["from_spam"]:
        return "only spam links to it"
    if Tier.of(entry.score) == Tier.AVOIDED:
        return "seems to be in a language that is not wanted"
    if link["excluded"] and strategy == "adaptive":
        return "names an excluded word"
    if Tier.of(entry.score) == Tier.LEFT_OUT:
        return "deeper than DEPTH_LIMIT, or left out of a refresh"
    if strategy not in PROBABILISTIC:
        return f"{entry.score:.3f}"
    if entry.score > TUNNEL_FLOOR:
        return f"{exp(entry.score):.1%} likely"
    return "unlikely, and far from any relevant page"


class Explainer:
    """Says what became of any URL in one crawl, and why."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._snapshot = summary.snapshot
        self._pages = {page.url: page for page in summary.pages}
        self._advice = verdicts_in(summary.snapshot.record.labels(Source.LLM_ON_LINK))
        self._floor = summary.snapshot.floor
        self._trouble = summary.snapshot.record.get_metadata(MetadataKey.TROUBLE) or {}

    def explain(self, url: str) -> Iterator[str]:
        """Yield the URL as the crawl has it, and then what became of it."""
        url = as_crawled(url, renders=self._summary.options.render)
        entry = find_link(self._snapshot.links, url)
        yield entry.url if entry else url
        if entry is None:
            yield from self.refusal(url) or [f"Never reached: {self._why_unknown(url)}."]
            return
        yield from self.facts(entry, 0 if entry.ending else self._snapshot.links.waiting(entry.score))
        yield "Path from a seed:"
        yield from (f"  {self.step(step)}" for step in reversed(list(islice(self._ancestry(entry), LONGEST_PATH))))

    def refusal(self, url: str) -> list[str]:
        """Return the lines that say why links to a URL are not followed, or none if they are."""
        if not (objection := self._scope.objection(url)):
            return []
        is_by_limit = "allow" in objection or "deny" in objection or objection == OUTSIDE_SITE
        return [f"Never reached: links to it are not followed ({objection}).", *(self.limits if is_by_limit else ())]

    @cached_property
    def limits(self) -> list[str]:
        """A line with the options by which the user has limited the crawl's links, if there are any."""
        options = self._summary.options
        domains = self._snapshot.job["allowed_domains"]
        given = {"site": options.site, "allowed-domains": domains, "allow": options.allow, "deny": options.deny}
        flags = [f"--{name} {shlex.quote(value)}" for name, values in given.items() for value in values]
        return [f"The crawl's links are limited by {' '.join(flags)}"] if flags else []

    @cached_property
    def _scope(self) -> Scope:
        job, options = self._snapshot.job, self._summary.options
        scope = Scope(
            job["allowed_domains"],
            allow_private=job["allow_private"],
            allow=options.allow,
            deny=options.deny,
            sites=options.site,
        )
        scope.trust(self._snapshot.record.get_metadata(MetadataKey.TRUSTED) or ())
        return scope

    def facts(self, entry: Entry, ahead: int) -> list[str]:
        """Return the lines on a link's outcome, score and attributes. `ahead` is the number of better waiting links."""
        link = entry.link_features[0]
        attributes = zip(ATTRIBUTES, link["attributes"].tolist(), strict=True)
        return [
            self._outcome(entry, ahead),
            *self._model_said(entry),
            f"Score: {in_words(entry, self._summary.options.strategy)}",
            "Attributes: " + ", ".join(f"{name} {value:.2f}" for name, value in attributes),
            f"Parents: {float(link['parents']):.0f}, the best with relevance {float(link['best_parent']):.2f}",
        ]

    def _model_said(self, entry: Entry) -> Iterator[str]:
        if (page := self._pages.get(entry.url)) and page.reason:
            yield f"The language model's reason: {page.reason}"
        if (is_chosen := self._advice.get(entry.url)) is not None:
            yield f"The language model {'chose' if is_chosen else 'passed over'} this link."

    def step(self, entry: Entry) -> str:
        """Return the link's line in a path from a seed."""
        line = entry.url
        if entry.parent_url:
            line = f'"{entry.anchor}" -> {line}'
        elif entry.link_features["is_seed"][0]:
            line = f"seed {line}"
        if page := self._pages.get(entry.url):
            line += f" (relevance {shown_relevance(page.relevance):.2f})"
        return line

    def _ancestry(self, entry: Entry | None) -> Iterator[Entry]:
        while entry:
            yield entry
            entry = self._snapshot.links.find(normalise(entry.parent_url) or "") if entry.parent_url else None

    def _outcome(self, entry: Entry, ahead: int) -> str:
        if page := self._pages.get(entry.url):
            numbers = f"predicted {page.predicted:.2f}, judged {shown_relevance(page.relevance):.2f}"
            outcome = f"Fetched at {page.fetched_at}, and {self._verdict(page)}: {numbers}."
            if entry.ending == Ending.REDIRECTED:
                return f"{outcome} The latest refresh was redirected to {entry.detail}"
            return f"{outcome} The latest refresh failed: {entry.detail}." if entry.ending == Ending.FAILED else outcome
        if entry.ending:
            return {
                Ending.REDIRECTED: f"Fetched: it redirects to {entry.detail}",
                Ending.FAILED: f"Fetched, and failed: {entry.detail}.",
                Ending.SKIPPED: f"Never asked for: {entry.detail}.",
            }.get(entry.ending, "Fetched as a sitemap or feed, for its links.")
        if entry.score <= self._floor:
            return "Dropped: its score is too low. New parents or a better model can bring it back."
        options, host = self._summary.options, host_of(entry.url)
        if options.max_per_host and self._owners[0][host] >= options.max_per_host:
            return "Waiting, but its host has reached max_per_host."
        if options.max_per_site and self._owners[1][site_of(host)] >= options.max_per_site:
            return "Waiting, but its site has reached max_per_site."
        if host in self._trouble:
            return f"Waiting. Its host was given up for a while: {self._trouble[host]}."
        return f"Waiting, with {counted(ahead, 'link')} ahead of it: the crawl has not got to it."

    @cached_property
    def _owners(self) -> tuple[Counter[str], Counter[str]]:
        return Counter(map(host_of, self._pages)), self._summary.totals.pages_by_site()

    def _verdict(self, page: Page) -> str:
        if page.status != Status.PAGE:
            return {
                Status.DUPLICATE: f"a duplicate of {page.duplicate_of}",
                Status.OPTED_OUT: f"dropped, since it opts out ({', '.join(page.opt_outs)})",
                Status.NOINDEX: "not exported, since it says noindex",
            }.get(page.status, "gone since")
        if (reason := self._summary.reason_of(page)) in (*HELD, SURPLUS):
            return reason
        if page.url in self._summary.marks:
            return "kept, as you marked it" if page.is_kept else "not kept, as you marked it"
        if page.judged_by == Source.LLM:
            return f"{'kept' if page.is_kept else 'not kept'}, as the language model judged it"
        if page.is_kept:
            return "kept"
        if page.kind != Kind.CONTENT:
            return f"not kept, since its kind is {page.kind}"
        is_wanted = self._summary.options.wants(page.language)
        return "judged irrelevant" if is_wanted else f"not kept, since its language is {page.language}"

    def _why_unknown(self, url: str) -> str:
        snapshot = self._snapshot
        name = url.partition("?")[0].rstrip("/").rpartition("/")[2] or host_of(url)
        urls = spellings(url)
        names = {unquote(name), *(known.partition("?")[0].rstrip("/").rpartition("/")[2] or name for known in urls)}
        for page in snapshot.record.pages():
            response = snapshot.response(page)
            if any(name.encode() in response.body for name in names):  # saves parsing most pages
                document = extract(response)
                for link in (link for link in document.links if link.url in urls):
                    if document.nofollow or link.nofollow:
                        return f"{page.url} links to it, but says nofollow"
                    return f"{page.url} links to it, but the frontier was full and shed it"
        return "no downloaded page links to it"
