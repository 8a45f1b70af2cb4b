"""Open the focused spider's job, and set what depends on it before Scrapy freezes its settings."""

from contextlib import ExitStack

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from focused.core.options import Options
from focused.extraction.agents import user_agent_with
from focused.inputs.configuration import Configuration
from focused.runtime.faults import storage_errors
from focused.runtime.feeds import rewind_feeds
from focused.runtime.job import Job
from focused.runtime.rendering import configure_rendering
from focused.runtime.wiring import LOG_TO_FOLDER, wire

LOG_NAME = "crawl.log"


def launch(crawler: Crawler, options: Options, job_id: str) -> Job:
    """Return a job that is closed when the engine has stopped."""
    settings = crawler.settings
    _set_user_agent(settings, Configuration.read(settings).focused_contact)
    configuration = Configuration.read(settings)
    wire(settings)
    if not settings.getpriority("DEFAULT_REQUEST_HEADERS") and options.language != "en":
        settings["DEFAULT_REQUEST_HEADERS"]["Accept-Language"] = f"{options.language}, *;q=0.5"
    if options.render:
        configure_rendering(settings)
    with storage_errors(), ExitStack() as held:
        job = Job(crawler, options, configuration, job_id, held)
        rewind_feeds(settings, job.crawl.store)
        crawler.signals.connect(held.pop_all().close, signals.engine_stopped, weak=False)
    settings.set("DOWNLOAD_DELAY", 0, settings.maxpriority())  # the frontier keeps it; Scrapy would apply it again
    if settings.getbool(LOG_TO_FOLDER):
        settings.set("LOG_FILE", str(job.run.folder / LOG_NAME), "spider")
    return job


def _set_user_agent(settings: BaseSettings, contact: str) -> None:
    """Make USER_AGENT the header that is sent. One among the default headers outranks it."""
    own = settings["USER_AGENT"] if settings.getpriority("USER_AGENT") else None
    headers = settings.getdict("DEFAULT_REQUEST_HEADERS")
    for name in [name for name in headers if name.lower() == "user-agent"]:
        own = headers.pop(name) or own
        settings.set("DEFAULT_REQUEST_HEADERS", headers, settings.getpriority("DEFAULT_REQUEST_HEADERS") or 0)
    settings.set("USER_AGENT", user_agent_with(contact, own), settings.maxpriority())
