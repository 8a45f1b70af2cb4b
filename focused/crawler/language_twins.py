"""Twins: the URLs of one page in a site's languages, such as /de/owls and /en/owls.

Many sites serve the untranslated page under every language's URL, and a search returns each of them as a hit.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from focused.base.arrays import Records
from focused.crawler.link_scheduler import LinkScheduler
from focused.crawler.scope import Scope
from focused.extraction.document import Document, Link
from focused.extraction.language import LanguagePlace, language_place
from focused.frontier.base import Ending, Entry, Frontier, Precedence
from focused.links.records import LanguageEvidence

TWIN = "another language's URL for a page"
REMEMBERED = 50_000  # entries in each table; what is forgotten costs a download

_NO_PAGE = (Ending.FAILED, Ending.SKIPPED, Ending.REDIRECTED)


class LanguageTwins:
    """Finds a page's URL in a wanted language. It learns from a site's own links how that site names its languages."""

    def __init__(self, frontier: Frontier, scope: Scope, scheduler: LinkScheduler, wanted: Collection[str]) -> None:
        """No `wanted` languages stands for any."""
        self._frontier = frontier
        self._scope = scope
        self._scheduler = scheduler
        self._wanted = sorted(wanted)
        self._tags: dict[tuple[str, str], str] = {}  # by section and language, as the URLs spell it; empty for none
        self._had: dict[str, str] = {}  # the pages in a wanted language, by their URLs without a language
        self._under_way: dict[str, str] = {}  # likewise, those being fetched whose URLs name an unwanted one
        self._passed_over: dict[str, list[str]] = {}  # by the twin that is fetched instead

    def note_page(self, document: Document) -> None:
        """Learn from a page's language links which URLs the site has for each language."""
        for table in (self._tags, self._had, self._under_way, self._passed_over):
            if len(table) > REMEMBERED:
                table.clear()
        own = language_place(document.url)
        if own and document.language in self._wanted:
            self._had.setdefault(own.bare, document.url)
        versions = dict(document.translations)
        if document.language and (own is None or own.language == document.language):
            versions[document.language] = document.url
        places = [place for url in (document.url, *versions.values()) if (place := language_place(url))]
        for language, url in versions.items():
            named = language_place(url)
            if twin := next((p for p in places if p != named and p.bare == (named.bare if named else url)), None):
                self._tags[twin.section, language] = named.tag if named else ""

    def with_claim(self, document: Document) -> Document:
        """Return the page with its own language's twin as its canonical URL, if its URL names another language."""
        place = language_place(document.url)
        if place is None or document.language in (None, place.language) or not self._is_wanted(document.language):
            return document
        if document.canonical not in (None, document.url):
            return document
        twin = self._twin_of(place, [document.language or ""], document)
        return replace(document, canonical=twin, canonical_address=None) if twin else document

    def translations_of(self, document: Document, *, is_seed: bool) -> list[str]:
        """Return the twins in wanted languages that a page in another language names.

        A seed's count also if its own language is unknown, as that of a front page with little text often is.
        """
        if document.language in self._wanted or not (document.language or is_seed):
            return []
        return [url for language, url in document.translations if language in self._wanted]

    def clear_languages(self, document: Document, link_features: Records) -> None:
        """Take the language off the links that share an unwanted one with the URL of a page in a wanted language."""
        own = language_place(document.url)
        if own is None or self._is_wanted(own.language) or document.language not in self._wanted:
            return
        places = (language_place(link.url) for link in document.links)
        is_alike = [place is not None and (place.section, place.tag) == (own.section, own.tag) for place in places]
        link_features["language"][is_alike] = 0
        link_features["says_language"][is_alike] = LanguageEvidence.NEIGHBOUR

    def preferred(self, hits: Sequence[Link]) -> list[Link]:
        """Return the hits, with each that is in an unwanted language replaced by its twin, if that is not a hit too."""
        urls, links = {hit.url for hit in hits}, []
        for hit in hits:
            place = None if hit.payload or self._is_wanted(hit.language) else language_place(hit.url)
            twin = self._twin_of(place, self._wanted) if place else None
            if twin and twin not in urls:
                urls.add(twin)
                links.append(hit._replace(url=twin, address=None, language=None))
            else:
                links.append(hit)
        return links

    def stand_in_for(self, lease: Entry) -> str | None:
        """Return the twin to have in place of a link whose URL names an unwanted language, unless the user gave it."""
        place, link = language_place(lease.url), lease.link_features[0]
        if place is None or self._is_wanted(place.language) or lease.payload:
            return None
        if link["forced"] >= Precedence.COUNTEREXAMPLE or not link["says_language"]:
            return None
        twin = self._twin_of(place, self._wanted) or self._page_had(place)
        twin = twin or self._under_way.setdefault(place.bare, lease.url)
        if twin == lease.url:
            return None
        if (entry := self._frontier.find(twin)) is None or entry.ending is None:
            self._passed_over.setdefault(twin, []).append(lease.url)
        return twin

    def end(self, url: str, ending: Ending) -> None:
        """If a twin brought no page in a wanted language, the links that were passed over for it get their turn."""
        passed_over, place = self._passed_over.pop(url, []), language_place(url)
        is_missing = ending in _NO_PAGE
        if place and self._under_way.get(place.bare) == url:
            del self._under_way[place.bare]
            is_missing = is_missing or place.bare not in self._had
        if is_missing:
            self._scheduler.reopen_entries(list(filter(None, map(self._frontier.find, passed_over))))

    def _is_wanted(self, language: str | None) -> bool:
        return not language or not self._wanted or language in self._wanted

    def _page_had(self, place: LanguagePlace) -> str | None:
        """Return the URL under which the crawl has recorded this page in a wanted language."""
        entry = self._frontier.find(self._had[place.bare]) if place.bare in self._had else None
        return entry.url if entry and entry.ending == Ending.FETCHED else None

    def _twin_of(self, place: LanguagePlace, languages: Sequence[str], page: Document | None = None) -> str | None:
        """Return a twin in one of these languages that is in scope, and is not known to bring no page."""
        for url in self._candidates(place, languages, dict(page.translations) if page else {}):
            entry = self._frontier.find(url)
            if not self._scope.objection(url) and (entry is None or entry.ending not in _NO_PAGE):
                return url
        return None

    def _candidates(self, place: LanguagePlace, languages: Sequence[str], named: dict[str, str]) -> Iterator[str]:
        """Yield the twins that the page names, that its site's other pages suggest, or that the frontier has."""
        for language in languages:
            if language in named:
                yield named[language]
            if (tag := self._tags.get((place.section, language))) is not None:
                yield place.with_tag(tag)
            if self._frontier.find(place.with_tag(language)):
                yield place.with_tag(language)
