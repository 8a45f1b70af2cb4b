"""All that a user gives a crawl, read and checked before anything is written or requested."""

from pathlib import Path

from focused.base.errors import FocusedError
from focused.core.encoders import EncoderChoice
from focused.core.options import Options
from focused.extraction.urls import distinct, normalise
from focused.frontier.tiers import Precedence
from focused.inputs.configuration import Configuration
from focused.inputs.feedback import read_feedback
from focused.inputs.private_hosts import refuse_private_hosts
from focused.inputs.remembering import stored_job
from focused.inputs.seedlists import read_urls
from focused.intelligence.models.files import load_model
from focused.intelligence.models.variants import ALIASES, VARIANTS
from focused.representation.skos import read_skos
from focused.search.choice import choose_service
from focused.search.service import Service
from focused.search.wikipedia import Wikipedia
from focused.store.folders import is_made_here
from focused.store.names import Memo
from focused.store.sqlite.database import peek

LISTS = {"examples": Precedence.EXAMPLE, "seeds": Precedence.SEED, "counterexamples": Precedence.COUNTEREXAMPLE}


class Inputs:
    def __init__(self, options: Options, configuration: Configuration) -> None:
        if options.ontology and options.strategy != "ontology":
            raise FocusedError("-a ontology is for -a strategy=ontology: give that too.")
        if options.refresh and configuration.shared_url:
            raise FocusedError(
                "-a refresh=true works on a folder: run `scrapy gather`, and refresh that without Redis."
            )
        self.lists: dict[str, list[str]] = {}
        self.credentials: dict[str, str] = {}
        for name in LISTS:
            value = getattr(options, name)
            self.lists[name], credentials = ([], {}) if value is None else read_urls(value, name)
            self.credentials |= credentials
        self.marks: dict[str, bool | None] = {
            target.url: name == "examples"
            for name in ("examples", "counterexamples")
            for target in distinct(self.lists[name])
        }
        self.marks |= read_feedback(options.feedback) if options.feedback else {}
        self.service: Service | None = None
        if options.seeds is None or options.search:
            self.service = choose_service(
                options.search or "wikipedia",
                url=configuration.focused_search_url,
                key=configuration.focused_search_key,
                language=options.language,
                user_agent=configuration.user_agent,
                verify=configuration.download_verify_certificates,
            )
        self.own_urls = [url for urls in self.lists.values() for url in urls]
        if isinstance(self.service, Wikipedia) and configuration.focused_search_url:
            self.own_urls += filter(None, [normalise(self.service.url)])  # a wiki's hits are on the host so named
        earlier = {} if configuration.shared_url else stored_job(configuration.jobdir)
        folder = Path(configuration.jobdir).expanduser()
        if earlier and not configuration.focused_allow_private and not is_made_here(folder, earlier):
            refuse_private_hosts(folder, peek(folder, Memo.TRUSTED) or (), self.own_urls)
        self.model = load_model(options.model, is_trusted=configuration.focused_trust_model)
        if options.ontology:
            read_skos(options.ontology)
        self.encoder = EncoderChoice(options, configuration.focused_embeddings, earlier.get("encoder"))
        # What is stored of all this. The lists are left out, since their URLs may hold passwords.
        self.description = options.model_dump(mode="json", exclude=set(LISTS)) | {
            "embeddings": configuration.focused_embeddings,
            "encoder": self.encoder.name,
            "allow_private": configuration.focused_allow_private,
            "formats": list(configuration.focused_formats),
            "logins": sorted(self.credentials),  # the origins that have a password
            **configuration.focused_remembered,
        }
        for name, path in (("model", options.model), ("ontology", options.ontology)):
            if path and path not in (*VARIANTS, *ALIASES):  # a resume may be in another directory
                self.description[name] = str(Path(path).expanduser().absolute())
