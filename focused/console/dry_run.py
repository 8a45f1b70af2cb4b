"""`--dry-run`: how a crawl would begin. It searches, but downloads no page and keeps its state in memory."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from math import inf
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings

from focused.base.errors import FocusedError
from focused.base.terminal import counted, printable, say
from focused.console.contact import settle_contact
from focused.console.messages import reading_lines
from focused.crawler.crawl import Crawl
from focused.crawler.inputs import Inputs
from focused.crawler.options import Configuration, Options, user_strategies
from focused.crawler.resume import name_folder, stored_job, with_remembered
from focused.crawler.search import SearchPlan
from focused.runtime.defaults import set_user_agent
from focused.sources.merged import MergedSearch
from focused.sources.service import Query, Results, Service
from focused.store.formats import MetadataKey
from focused.store.sqlite.database import peek
from focused.store.sqlite.store import LocalStore

SHOWN_URLS = 20  # of each kind, so that the whole fits a screen or two


def dry_run(arguments: Mapping[str, Any], settings: BaseSettings) -> Iterator[str]:
    """Yield the lines to print, given the spider's arguments and settings. Raise FocusedError where the crawl would."""
    name_folder(arguments, "", settings)
    strategies = user_strategies(settings)
    options = Options.parse(with_remembered(arguments, settings), user_strategies=strategies)
    settle_contact(options, settings)
    set_user_agent(settings, Configuration.read(settings).focused_contact)
    configuration = Configuration.read(settings)
    inputs = Inputs(options, configuration, strategies)
    search = inputs.service
    if not configuration.shared_url and stored_job(configuration.jobdir):
        say(f"{configuration.jobdir} holds a crawl, which is left as it is. This is how a new one would begin.")
        if not options.search and peek(Path(configuration.jobdir).expanduser(), MetadataKey.HAS_SEEDS):
            search = None
    if options.llm:
        say("A dry run does not ask the language model, which may add queries.")
    with closing(LocalStore(None)) as store:
        crawl = inputs.open_crawl(store, None)
        crawl.reader.trust(inputs.own_urls)
        crawl.learner.replace_documents(inputs.documents)
        yield from map(printable, _lines(crawl, inputs.lists, search))


def _lines(crawl: Crawl, lists: Mapping[str, list[str]], search: MergedSearch | None) -> Iterator[str]:
    """The search comes first, since its hits choose the topic's sense. The reading is shown even if it fails."""
    queries: list[str] = []
    failure = None
    if search:
        plan = SearchPlan(crawl, apart=search.wants_all_words)
        queries = plan.first_queries
        try:
            _search(plan, search)
        except FocusedError as error:
            failure = error
    is_guess = not crawl.reader.topic_setup.has_final_senses
    crawl.choose_senses([])
    yield from reading_lines(crawl.store.record.get_metadata(MetadataKey.READING) or {})
    if lists["examples"] or (is_guess and lists["seeds"]):
        yield "The first pages of the crawl may change this reading."
    for name, urls in lists.items():
        if urls:
            yield f"It would start at {counted(len(urls), name.removesuffix('s'))}:"
            yield from _listed(urls[:SHOWN_URLS], len(urls))
    yield "Queries:" if queries else "It would make no search."
    yield from _listed(queries, len(queries))
    if failure:
        raise failure
    if search:
        yield from _hit_lines(crawl)
    yield "No page was downloaded, and nothing was stored."


def _search(plan: SearchPlan, search: MergedSearch) -> None:
    for text in plan.first_queries:
        query = Query(text, 0)
        answers: dict[Service, Results | FocusedError] = {}
        for service in search.due(query):
            try:
                plan.charge(service)
                answers[service] = service.search(query.text, query.page, say)
            except FocusedError as error:
                answers[service] = error
        if results := search.merge(query, answers, say, has_begun=plan.has_begun):
            plan.take(query, results)


def _hit_lines(crawl: Crawl) -> Iterator[str]:
    frontier, strategy = crawl.store.frontier, crawl.learner.strategy
    rows = [
        f"{strategy.probability(hit.link_features)[0]:.2f}  {hit.address or hit.url}  {hit.anchor}".rstrip()
        for hit in frontier.best(inf, SHOWN_URLS)
    ]
    yield "The first hits, with their predicted relevance:"
    yield from _listed(rows, frontier.waiting())


def _listed(rows: list[str], total: int) -> Iterator[str]:
    yield from (f"  {row}" for row in rows)
    if total > len(rows):
        yield f"  and {total - len(rows):,} more"
