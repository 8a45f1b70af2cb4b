"""All that a user gives a crawl, read and checked before anything is written or requested."""

from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.terminal import flag_names, program
from focused.crawler.marks import read_marks
from focused.crawler.opening import with_strategy_for
from focused.crawler.options import Configuration, Options
from focused.crawler.refresh import is_due
from focused.crawler.resume import stored_job
from focused.crawler.scope import refuse_private_hosts
from focused.crawler.topic_setup import EncoderChoice
from focused.extraction.document import Document
from focused.extraction.urls import distinct
from focused.frontier.base import Precedence
from focused.links.model_files import load_model
from focused.links.model_names import ALIASES, VARIANTS
from focused.sources.documents import read_examples
from focused.sources.merged import MergedSearch
from focused.sources.names import DEFAULT_SERVICES
from focused.sources.seeds import read_urls
from focused.store.folders import is_made_here
from focused.store.formats import MetadataKey
from focused.store.sqlite.database import peek
from focused.topic.skos import read_skos

LISTS = {"examples": Precedence.EXAMPLE, "seeds": Precedence.SEED, "counterexamples": Precedence.COUNTEREXAMPLE}


class Inputs:
    def __init__(self, options: Options, configuration: Configuration) -> None:
        if options.ontology and options.strategy != "ontology":
            raise FocusedError("-a ontology is for -a strategy=ontology: give that too.")
        if options.refresh and configuration.shared_url:
            raise FocusedError(
                f"-a refresh works on a folder: run `{program()} gather`, and refresh that without Redis."
            )
        self.lists: dict[str, list[str]] = {}
        self.documents: dict[bool, list[Document]] = {}  # the user's own, by their verdict
        self.credentials: dict[str, str] = {}
        for name in LISTS:
            self.lists[name] = list(options.site) if name == "seeds" else []
            for place in getattr(options, name) or ():
                if documents := read_examples(place, name) if place and name != "seeds" else []:
                    self.documents.setdefault(name == "examples", []).extend(documents)
                else:
                    urls, credentials = read_urls(place, name)
                    self.lists[name] += urls
                    self.credentials |= credentials
            self.lists[name] = [target.address or target.url for target in distinct(self.lists[name])]
        self.example_verdicts = {
            target.url: name == "examples"
            for name in ("examples", "counterexamples")
            for target in distinct(self.lists[name])
        }
        self.marks = read_marks(options.feedback) if options.feedback else {}
        self.service: MergedSearch | None = None
        if (options.seeds is None and not options.site) or options.search:
            self.service = MergedSearch(
                options.search or DEFAULT_SERVICES,
                url=configuration.focused_search_url,
                key=configuration.focused_search_key,
                language=options.language,
                user_agent=configuration.user_agent,
                verify=configuration.download_verify_certificates,
            )
        self.own_urls = [url for urls in self.lists.values() for url in urls]
        if self.service and self.service.own_wiki:
            self.own_urls.append(self.service.own_wiki)
        earlier = {} if configuration.shared_url else stored_job(configuration.jobdir)
        folder = Path(configuration.jobdir).expanduser()
        if earlier and not configuration.focused_allow_private and not is_made_here(folder, earlier):
            refuse_private_hosts(folder, peek(folder, MetadataKey.TRUSTED) or (), self.own_urls)
        self.model = load_model(options.model, is_trusted=configuration.focused_trust_model)
        names_strategy = "strategy" in options.model_fields_set
        options = with_strategy_for(options, self.model)
        if options.refresh == "auto":
            options = options.model_copy(update={"refresh": bool(earlier) and is_due(folder)})
        self.options = options
        if options.ontology:
            read_skos(options.ontology)
        self.encoder = EncoderChoice(options, configuration.focused_embeddings, earlier.get("encoder"))
        # What is stored of all this. The lists are left out, since their URLs may hold passwords.
        self.description = options.model_dump(mode="json", exclude=set(LISTS)) | {
            "embeddings": configuration.focused_embeddings,
            "encoder": self.encoder.name,
            "names_strategy": names_strategy,
            "has_flags": bool(flag_names),  # so that its pages name the options as its terminal did
            "allow_private": configuration.focused_allow_private,
            "max_depth": configuration.depth_limit,
            "formats": list(configuration.focused_formats),
            "logins": sorted(self.credentials),  # the origins that have a password
            **configuration.focused_remembered,
        }
        for name, path in (("model", options.model), ("ontology", options.ontology)):
            if path and path not in (*VARIANTS, *ALIASES):  # a resume may be in another directory
                self.description[name] = str(Path(path).expanduser().absolute())
        if earlier and self.model.own and self.model.own.reads_text and earlier["model"] != self.description["model"]:
            raise FocusedError(f"{options.model} reads text, so it cannot score the links of a crawl that has begun.")
