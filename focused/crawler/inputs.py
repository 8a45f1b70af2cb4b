"""All that a user gives a crawl, read and checked before anything is written or requested."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from focused.base.errors import FocusedError
from focused.base.spelling import Spelling, option, spelling
from focused.base.terminal import program
from focused.crawler.crawl import Crawl
from focused.crawler.marks import read_marks
from focused.crawler.opening import NewRun, open_crawl, user_strategy, with_strategy_for
from focused.crawler.options import Configuration, Options
from focused.crawler.refresh import is_due
from focused.crawler.resume import stored_job
from focused.crawler.scope import refuse_private_hosts
from focused.crawler.settings import CrawlSettings, RateLimit
from focused.crawler.topic_setup import EncoderChoice
from focused.extraction.document import Document
from focused.extraction.urls import distinct
from focused.frontier.base import Precedence
from focused.links.model_files import load_model
from focused.links.model_names import ALIASES, VARIANTS
from focused.links.strategies.base import Strategy
from focused.sources.documents import read_examples
from focused.sources.merged import MergedSearch
from focused.sources.names import DEFAULT_SERVICES
from focused.sources.seeds import read_urls
from focused.store.base import Store
from focused.store.folders import is_made_here
from focused.store.formats import MetadataKey
from focused.store.sqlite.database import peek
from focused.topic.skos import read_skos

LISTS = {"examples": Precedence.EXAMPLE, "seeds": Precedence.SEED, "counterexamples": Precedence.COUNTEREXAMPLE}


class Inputs:
    """A run's options, lists of URLs, marks, search services, model and encoder. Making it raises any FocusedError."""

    def __init__(self, options: Options, configuration: Configuration, strategies: Mapping[str, Any]) -> None:
        """`strategies` are the user's own, by name."""
        _refuse_conflicts(options, configuration)
        self.configuration = configuration
        self.lists: dict[str, list[str]] = {}
        self.documents: dict[bool, list[Document]] = {}  # the user's own, by their verdict
        self.credentials: dict[str, str] = {}
        for name in LISTS:
            self._read_list(name, options)
        self.example_verdicts = {
            target.url: name == "examples"
            for name in ("examples", "counterexamples")
            for target in distinct(self.lists[name])
        }
        self.marks = read_marks(options.feedback) if options.feedback else {}
        self.service = _search_service(options, configuration)
        self.own_urls = [url for urls in self.lists.values() for url in urls]
        if self.service and self.service.own_wiki:
            self.own_urls.append(self.service.own_wiki)

        earlier = {} if configuration.shared_url else stored_job(configuration.jobdir)
        folder = Path(configuration.jobdir).expanduser()
        if earlier and not configuration.focused_allow_private and not is_made_here(folder, earlier):
            refuse_private_hosts(folder, peek(folder, MetadataKey.TRUSTED) or (), self.own_urls)
        self.model = load_model(options.model, is_trusted=configuration.focused_trust_model)
        self.options = with_strategy_for(options, self.model)
        if options.refresh == "auto":
            self.options = self.options.model_copy(update={"refresh": bool(earlier) and is_due(folder)})
        if options.ontology:
            read_skos(options.ontology)
        self.encoder = EncoderChoice(self.options, configuration.focused_embeddings, earlier.get("encoder"))
        self._description = self._described(names_strategy="strategy" in options.model_fields_set)
        self._refuse_late_text_model(earlier)
        self.settings = _crawl_settings(configuration, user_strategy(self.options, strategies))

    def open_crawl(self, store: Store, where: Path | str | None) -> Crawl:
        """Open the crawl in a store, which is in this folder, at this address, or in memory."""
        return open_crawl(
            self.options, store, self.model, self.settings, NewRun(self._description, where, self.encoder)
        )

    def _read_list(self, name: str, options: Options) -> None:
        urls = list(options.site) if name == "seeds" else []
        for place in getattr(options, name) or ():
            documents = read_examples(place, name) if place and name != "seeds" else []
            if documents:
                self.documents.setdefault(name == "examples", []).extend(documents)
            else:
                listed, credentials = read_urls(place, name)
                urls += listed
                self.credentials |= credentials
        self.lists[name] = [target.address or target.url for target in distinct(urls)]

    def _described(self, *, names_strategy: bool) -> dict[str, Any]:
        """Return what is stored of the inputs. The lists are left out, since their URLs may hold passwords."""
        options, configuration = self.options, self.configuration
        description = options.model_dump(mode="json", exclude=set(LISTS)) | {
            "embeddings": configuration.focused_embeddings,
            "encoder": self.encoder.name,
            "names_strategy": names_strategy,
            "has_flags": spelling() == Spelling.FLAGS,  # so that its pages name the options as its terminal did
            "allow_private": configuration.focused_allow_private,
            "max_depth": configuration.depth_limit,
            "formats": list(configuration.focused_formats),
            "logins": sorted(self.credentials),  # the origins that have a password
            **configuration.focused_remembered,
        }
        for name, path in (("model", options.model), ("ontology", options.ontology)):
            if path and path not in (*VARIANTS, *ALIASES):  # a resume may be in another directory
                description[name] = str(Path(path).expanduser().absolute())
        return description

    def _refuse_late_text_model(self, earlier: Mapping[str, Any]) -> None:
        own = self.model.own
        if earlier and own and own.reads_text and earlier["model"] != self._description["model"]:
            raise FocusedError(
                f"{self.options.model} reads text, so it cannot score the links of a crawl that has begun."
            )


def _refuse_conflicts(options: Options, configuration: Configuration) -> None:
    if options.ontology and options.strategy != "ontology":
        raise FocusedError(f"{option('ontology')} is for {option('strategy', 'ontology')}: give that too.")
    if options.refresh and configuration.shared_url:
        raise FocusedError(
            f"{option('refresh')} works on a folder: run `{program()} gather`, and refresh that without Redis."
        )


def _search_service(options: Options, configuration: Configuration) -> MergedSearch | None:
    """Return the services to search, or None if the user has given seeds or a site, and named none."""
    if (options.seeds is not None or options.site) and not options.search:
        return None
    return MergedSearch(
        options.search or DEFAULT_SERVICES,
        url=configuration.focused_search_url,
        key=configuration.focused_search_key,
        language=options.language,
        user_agent=configuration.user_agent,
        verify=configuration.download_verify_certificates,
    )


def _crawl_settings(configuration: Configuration, strategy: type[Strategy] | None) -> CrawlSettings:
    delay = configuration.download_delay
    return CrawlSettings(
        allow_private=configuration.focused_allow_private,
        obey_link_nofollow=configuration.focused_obey_link_nofollow,
        max_depth=configuration.depth_limit,
        max_redirects=configuration.redirect_max_times,
        max_url_length=configuration.urllength_limit,
        follows_meta_refresh=configuration.metarefresh_enabled,
        rate_limit=RateLimit(per_host=1 if delay else configuration.concurrent_requests_per_domain, delay=delay),
        user_strategy=strategy,
    )
