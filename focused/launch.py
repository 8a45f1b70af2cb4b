"""Open the focused spider's job, and set what depends on it before Scrapy freezes its settings."""

from scrapy.crawler import Crawler

from focused.configuration import Configuration
from focused.core.options import Options
from focused.feeds import rewind_feeds
from focused.job import Job, storage_errors
from focused.rendering import configure_rendering

LOG_NAME = "crawl.log"
LOG_TO_FOLDER = "FOCUSED_LOG_TO_FOLDER"  # set by the crawl command when the user has not asked for a log


def launch(crawler: Crawler, options: Options, job_id: str) -> Job:
    settings = crawler.settings
    configuration = Configuration.read(settings)
    if not settings.getpriority("USER_AGENT"):
        settings.set("USER_AGENT", configuration.user_agent, "spider")
    if not settings.getpriority("DEFAULT_REQUEST_HEADERS") and options.language != "en":
        settings["DEFAULT_REQUEST_HEADERS"]["Accept-Language"] = f"{options.language}, *;q=0.5"
    if options.render:
        configure_rendering(settings)
    with storage_errors():
        job = Job(crawler, options, configuration, job_id)
        rewind_feeds(settings, job.store)
    settings.set("DOWNLOAD_DELAY", 0, settings.maxpriority())  # the frontier keeps it; Scrapy would apply it again
    if settings.getbool(LOG_TO_FOLDER):
        settings.set("LOG_FILE", str(job.folder / LOG_NAME), "spider")
    return job
