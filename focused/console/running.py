"""Running one crawl in a process that is all its own."""

import logging
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler, CrawlerProcessBase

from focused.base.errors import FocusedError
from focused.console.interrupts import Interrupts
from focused.console.process import collect_less_garbage, use_one_thread

SPIDER = "focused"


def run_crawl(
    process: CrawlerProcessBase, arguments: Mapping[str, Any], connect: Callable[[Crawler], object] = id
) -> FocusedError | None:
    """Return why it failed, if it did. `connect` is given the crawler before that starts."""
    use_one_thread()
    import_module("scrapy.core.downloader.contextfactory")  # it inspects all loaded modules: so, before ours
    logging.getLogger("scrapy.crawler").addFilter(_is_unexpected)
    logging.raiseExceptions = False  # a full disk is reported once, by us
    crawler = process.create_crawler(SPIDER)
    crawler.signals.connect(collect_less_garbage, signals.spider_opened)
    connect(crawler)
    task: Any = process.crawl(crawler, **arguments)
    Interrupts(crawler)
    process.start(install_signal_handlers=False)
    error = task.exception() if task.done() and not task.cancelled() else None
    if error is None and crawler.spider is not None:
        from focused.core.stopping import failure_of

        error = crawler.spider.job.faults.error  # type: ignore[attr-defined]
        if error is None and any("feedexport/failed" in name for name in crawler.stats.get_stats()):
            error = FocusedError("A feed could not be stored; the log says why. Run again with this JOBDIR to send it.")
        error = error or failure_of(crawler.stats.get_value("finish_reason"))
    if error is None or isinstance(error, FocusedError):
        return error
    raise error


def _is_unexpected(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], FocusedError))
