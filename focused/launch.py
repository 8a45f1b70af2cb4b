"""Launching a run before Scrapy freezes its settings."""

from contextlib import ExitStack

from scrapy import signals
from scrapy.crawler import Crawler

from focused.base.fatal_errors import storage_errors
from focused.crawler.inputs import Inputs
from focused.crawler.options import Configuration, Options, user_strategies
from focused.distributed.worker_job import WorkerJob
from focused.download.rendering import configure_rendering
from focused.llm.client import ChatClient
from focused.runtime.defaults import LOG_TO_FOLDER, install_components, set_user_agent
from focused.runtime.feeds import SCRAPYD_JOB, rewind_feeds
from focused.runtime.folder_job import FolderJob
from focused.runtime.job import Job

LOG_NAME = "crawl.log"


def launch(crawler: Crawler, options: Options, job_id: str) -> Job:
    """Check all inputs, open the crawl, and return a job that is closed when the engine has stopped."""
    settings = crawler.settings
    set_user_agent(settings, Configuration.read(settings).focused_contact)
    configuration = Configuration.read(settings)
    install_components(settings)
    settings.set(SCRAPYD_JOB, job_id, settings.maxpriority())
    if not settings.getpriority("DEFAULT_REQUEST_HEADERS") and options.language != "en":
        settings["DEFAULT_REQUEST_HEADERS"]["Accept-Language"] = f"{options.language}, *;q=0.5"
    if options.render:
        configure_rendering(settings)
    with storage_errors(), ExitStack() as held:
        client = _chat_client(options, configuration)
        inputs = Inputs(options, configuration, user_strategies(settings))
        kind = WorkerJob if configuration.shared_url else FolderJob
        job = kind.open(crawler, inputs, client, held)
        rewind_feeds(settings, job.crawl.store)
        crawler.signals.connect(held.pop_all().close, signals.engine_stopped, weak=False)
    settings.set("DOWNLOAD_DELAY", 0, settings.maxpriority())  # the frontier keeps it; Scrapy would apply it again
    if settings.getbool(LOG_TO_FOLDER):
        settings.set("LOG_FILE", str(job.run.folder / LOG_NAME), "spider")
    return job


def _chat_client(options: Options, configuration: Configuration) -> ChatClient | None:
    if not options.llm:
        return None
    parameters = configuration.focused_llm_parameters
    return ChatClient(options.llm, configuration.focused_llm_url, configuration.focused_llm_key, parameters)
