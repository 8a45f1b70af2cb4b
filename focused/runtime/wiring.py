"""Our components in Scrapy's settings, beside the user's own however those were given."""

import re
from collections.abc import Mapping
from typing import Any

from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.corestats import CoreStats
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from focused.base.errors import FocusedError
from focused.base.limits import MAX_BODY_BYTES, MAX_DOWNLOAD_SECONDS

LOG_TO_FOLDER = "FOCUSED_LOG_TO_FOLDER"  # set by the crawl command when the user has not asked for a log

DEFAULTS: dict[Any, Any] = {
    "SCHEDULER": "focused.scheduler.FocusedScheduler",
    "DOWNLOADER": "focused.runtime.downloading.Downloader",
    "ITEM_PROCESSOR": "focused.pipelines.ItemProcessor",
    # The frontier does these three, within each host's delay.
    "REDIRECT_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "RETRY_ENABLED": False,
    "CONCURRENT_ITEMS": 1,  # Scrapy starts this many tasks for every response
}
# These replace only Scrapy's own defaults, so that a project's settings.py can set them.
DOWNLOAD_DEFAULTS: dict[Any, Any] = {
    "DOWNLOAD_MAXSIZE": MAX_BODY_BYTES,
    "DOWNLOAD_TIMEOUT": MAX_DOWNLOAD_SECONDS,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
}

# None switches off one of Scrapy's, unless the user names it.
COMPONENTS: Mapping[str, Mapping[str, int | str | None]] = {
    "ITEM_PIPELINES": {"focused.pipelines.ResultsPipeline": 1000},
    "EXTENSIONS": {"focused.console.progress.Progress": 0, "scrapy.extensions.spiderstate.SpiderState": None},
    "SPIDER_MIDDLEWARES": {
        "focused.middlewares.attributes.AttributesMiddleware": 1100,
        # These work on yielded requests, and links travel in batches.
        "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        "scrapy.spidermiddlewares.start.StartSpiderMiddleware": None,
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
    },
    "DOWNLOADER_MIDDLEWARES": {
        "focused.middlewares.encodings.EncodingsMiddleware": 595,
        "focused.middlewares.guard.GuardMiddleware": 800,
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
    },
    "DOWNLOAD_HANDLERS": dict.fromkeys(("file", "ftp", "s3", "data")),
    "FEED_EXPORTERS": {
        "csv": "focused.runtime.feeds.SafeCsvExporter",
        "parquet": "focused.runtime.feeds.ParquetExporter",
    },
}
_COMPRESSORS = {"gz": "GzipPlugin", "bz2": "Bz2Plugin", "xz": "LZMAPlugin"}
_SLOW_TO_IMPORT = {
    "REMOTE_CONTROL_ENABLED": "scrapy.extensions.remote_control.RemoteControl",
    "TELNETCONSOLE_ENABLED": "scrapy.extensions.telnet.TelnetConsole",
}


def add_components(settings: BaseSettings, name: str, components: Mapping[str, int | str | None]) -> None:
    """Add to a setting that is a table. Scrapy lets `-s` replace the whole table, so this comes after that."""
    try:
        given = settings.getdict(name)
    except (ValueError, TypeError):
        raise FocusedError(f"{name} should be a JSON object, as in -s '{name}={{\"my.Component\": 300}}'.") from None
    for path, place in components.items():
        if path not in given or (given[path] is None and path.startswith("focused.")):
            given[path] = place
    settings.set(name, given, max(settings.getpriority(name) or 0, SETTINGS_PRIORITIES["spider"]))


def has_audience(crawler: Crawler) -> bool:
    """Whether anything would get an item: a feed, or code of the user's own."""
    tables = ("ITEM_PIPELINES", "SPIDER_MIDDLEWARES")
    if any(crawler.settings.getdict(name).keys() - COMPONENTS[name].keys() for name in tables):
        return True
    receivers = liveReceivers(getAllReceivers(crawler, signals.item_scraped))
    return any(not isinstance(getattr(receiver, "__self__", None), CoreStats) for receiver in receivers)


def name_feed_formats(settings: BaseSettings, targets: list[str]) -> dict[str, list[str]]:
    """Make -o and -O understand x.parquet and x.jsonl.gz. Return the compressors that each file is due."""
    settings["FEED_EXPORTERS_BASE"]["parquet"] = COMPONENTS["FEED_EXPORTERS"]["parquet"]  # -s replaces the other
    compressors = {}
    for place, target in enumerate(targets):
        if found := re.search(r"\.(\w+)\.(gz|bz2|xz)$", target):
            targets[place] = f"{target}:{found[1]}"
            compressors[target] = [f"scrapy.extensions.postprocessing.{_COMPRESSORS[found[2]]}"]
    return compressors


def wire(settings: BaseSettings) -> None:
    if settings["SCHEDULER"] != DEFAULTS["SCHEDULER"]:
        raise FocusedError("The focused spider needs its own SCHEDULER: leave that setting, and the add-on, out.")
    settings.set("LOG_FORMATTER", "focused.runtime.logformatter.UrlLogFormatter", "default")
    for switch, extension in _SLOW_TO_IMPORT.items():
        if not settings.getbool(switch):
            settings["EXTENSIONS_BASE"].pop(extension, None)
    for name, components in COMPONENTS.items():
        add_components(settings, name, components)
