"""Our components and defaults in Scrapy's settings, beside the user's own however those were given."""

import re
from collections.abc import Mapping
from typing import Any

from itemadapter import ItemAdapter, is_item
from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.corestats import CoreStats
from scrapy.logformatter import LogFormatter, LogFormatterResult
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from focused.base.errors import FocusedError
from focused.base.limits import MAX_BODY_BYTES, MAX_DOWNLOAD_SECONDS, MAX_REDIRECTS
from focused.extraction.directives import user_agent_with

LOG_TO_FOLDER = "FOCUSED_LOG_TO_FOLDER"  # set by the crawl command when the user has not asked for a log
VERIFYING_HANDLER = "focused-verifying"  # the name of a download handler
LAST = 10**9  # the order of a component that comes after all of the user's
# For each of up to three handlers. Together they stay below the 256 open files that macOS allows a process.
MAX_CONNECTIONS = 72

DEFAULTS: dict[Any, Any] = {
    "SCHEDULER": "focused.scheduler.FocusedScheduler",
    "ITEM_PROCESSOR": "focused.pipelines.ItemProcessor",
    "CONCURRENT_ITEMS": 1,  # Scrapy starts this many tasks for every response
}
# These replace only Scrapy's own defaults, so that a project's settings.py can set them.
DOWNLOAD_DEFAULTS: dict[Any, Any] = {
    "DOWNLOAD_MAXSIZE": MAX_BODY_BYTES,
    "DOWNLOAD_TIMEOUT": MAX_DOWNLOAD_SECONDS,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "REDIRECT_MAX_TIMES": MAX_REDIRECTS,
    "RETRY_HTTP_CODES": [408, 429, *range(500, 1000)],
}

# None switches off one of Scrapy's, unless the user names it.
COMPONENTS: Mapping[str, Mapping[str, int | str | None]] = {
    "ITEM_PIPELINES": {
        "focused.pipelines.RowPipeline": LAST,
        "focused.pipelines.JsonPipeline": LAST + 1,
        "focused.pipelines.CsvPipeline": LAST + 2,
    },
    "EXTENSIONS": {"focused.console.progress.Progress": 0, "scrapy.extensions.spiderstate.SpiderState": None},
    "SPIDER_MIDDLEWARES": {
        "focused.middlewares.attributes.AttributesMiddleware": 1100,
        "focused.middlewares.record.RecordMiddleware": 1099,
        # These work on yielded requests, and links travel in batches.
        "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        "scrapy.spidermiddlewares.start.StartSpiderMiddleware": None,
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
    },
    "DOWNLOADER_MIDDLEWARES": {
        "focused.middlewares.compression.CompressionMiddleware": 595,
        "focused.middlewares.private_addresses.PrivateAddressMiddleware": 800,
        "focused.middlewares.passwords.PasswordMiddleware": LAST,
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
    },
    "DOWNLOAD_HANDLERS": {
        **dict.fromkeys(("http", "https"), "focused.download.handler.DownloadHandler"),
        **dict.fromkeys(("file", "ftp", "s3", "data")),
    },
    "DOWNLOAD_HANDLERS_BY_NAME": {VERIFYING_HANDLER: "focused.download.handler.VerifyingHandler"},
    "FEED_EXPORTERS": {
        "csv": "focused.runtime.feeds.SafeCsvExporter",
        "parquet": "focused.runtime.feeds.ParquetExporter",
        **dict.fromkeys(("jsonlines", "jsonl", "jl"), "focused.runtime.feeds.SafeJsonLinesExporter"),
    },
}
# The frontier does these three for links. Set to true, each also switches on Scrapy's own, for the user's requests.
_DONE_BY_THE_FRONTIER = {
    "REDIRECT_ENABLED": "scrapy.downloadermiddlewares.redirect.RedirectMiddleware",
    "METAREFRESH_ENABLED": "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware",
    "RETRY_ENABLED": "scrapy.downloadermiddlewares.retry.RetryMiddleware",
}
# Settings that would have no effect, by the reason. Each is refused unless it is off or has Scrapy's default.
_REFUSED = {
    "the strategy orders the links; for breadth-first, choose the strategy bfs": (
        "DEPTH_PRIORITY REDIRECT_PRIORITY_ADJUST RETRY_PRIORITY_ADJUST SCHEDULER_DISK_QUEUE SCHEDULER_MEMORY_QUEUE"
        " SCHEDULER_PRIORITY_QUEUE SCHEDULER_START_DISK_QUEUE SCHEDULER_START_MEMORY_QUEUE"
    ),
    "the frontier sees to it that each URL is fetched once": "DUPEFILTER_CLASS",
    "it keeps one fixed delay, and one count of requests, for each host": (
        "CONCURRENT_REQUESTS_PER_IP DOWNLOAD_DELAY_JITTER RANDOMIZE_DOWNLOAD_DELAY"
    ),
    "only a response with the status 200 or 203 can be a page": "HTTPERROR_ALLOWED_CODES HTTPERROR_ALLOW_ALL",
    "it sends no Referer header": "REFERER_ENABLED REFERRER_POLICY REFERRER_POLICIES",
    "it has its own rules for that": "METAREFRESH_IGNORE_TAGS METAREFRESH_MAXDELAY RETRY_EXCEPTIONS ROBOTSTXT_PARSER",
}
# These are on by default in Scrapy, so even that value is refused when a user gives it.
_ON_IN_SCRAPY = (
    "DOWNLOAD_DELAY_JITTER",
    "RANDOMIZE_DOWNLOAD_DELAY",
    "REFERER_ENABLED",
)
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


def _refuse_what_has_no_effect(settings: BaseSettings) -> None:
    for reason, names in _REFUSED.items():
        for name in names.split():
            if _is_asked_for(settings, name):
                raise FocusedError(f"The focused spider cannot honour {name}, since {reason}. Leave that setting out.")


def _is_asked_for(settings: BaseSettings, name: str) -> bool:
    if not settings.getpriority(name) or str(settings[name]).lower() in ("", "0", "0.0", "false", "none", "[]", "{}"):
        return False
    return name in _ON_IN_SCRAPY or str(settings[name]) != str(getattr(default_settings, name, None))


def install_components(settings: BaseSettings) -> None:
    _refuse_what_has_no_effect(settings)
    for name in ("SCHEDULER", "ITEM_PROCESSOR"):
        if settings[name] != DEFAULTS[name]:
            raise FocusedError(f"The focused spider needs its own {name}: leave that setting out.")
    settings.set("LOG_FORMATTER", "focused.runtime.defaults.UrlLogFormatter", "default")
    connections = max(MAX_CONNECTIONS, settings.getint("CONCURRENT_REQUESTS"))
    settings.set("CONCURRENT_CONNECTIONS_PER_HANDLER", connections, "default")
    for switch, extension in _SLOW_TO_IMPORT.items():
        if not settings.getbool(switch):
            settings["EXTENSIONS_BASE"].pop(extension, None)
    for switch, middleware in _DONE_BY_THE_FRONTIER.items():
        if not settings.getpriority(switch):
            settings["DOWNLOADER_MIDDLEWARES_BASE"].pop(middleware, None)
    for name, components in COMPONENTS.items():
        add_components(settings, name, components)


def set_user_agent(settings: BaseSettings, contact: str) -> None:
    """Make USER_AGENT the header that is sent. One among the default headers outranks it."""
    own = settings["USER_AGENT"] if settings.getpriority("USER_AGENT") else None
    headers = settings.getdict("DEFAULT_REQUEST_HEADERS")
    for name in [name for name in headers if name.lower() == "user-agent"]:
        own = headers.pop(name) or own
        settings.set("DEFAULT_REQUEST_HEADERS", headers, settings.getpriority("DEFAULT_REQUEST_HEADERS") or 0)
    settings.set("USER_AGENT", user_agent_with(contact, own), settings.maxpriority())


class UrlLogFormatter(LogFormatter):
    """Names such an item by its URL. Scrapy would put its whole text in the log, which lies among the results."""

    def dropped(self, item: Any, *arguments: Any, **options: Any) -> LogFormatterResult:
        return super().dropped(_url_of(item), *arguments, **options)

    def item_error(self, item: Any, *arguments: Any, **options: Any) -> LogFormatterResult:
        return super().item_error(_url_of(item), *arguments, **options)


def _url_of(item: Any) -> Any:
    return ItemAdapter(item).get("url", "an item") if is_item(item) else item
