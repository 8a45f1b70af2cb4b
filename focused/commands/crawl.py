"""`scrapy crawl`, with plain errors, a true exit status, and `focused` as the spider when none is named."""

import argparse
import logging
from importlib import import_module
from typing import Any

from scrapy import signals
from scrapy.commands import crawl
from scrapy.settings import SETTINGS_PRIORITIES

from focused.base.errors import FocusedError, complain
from focused.console.interrupts import Interrupts
from focused.console.process import collect_less_garbage, use_one_thread
from focused.runtime.wiring import LOG_TO_FOLDER

SPIDER = "focused"


class Command(crawl.Command):
    def syntax(self) -> str:
        return "[options] [spider]"

    def short_desc(self) -> str:
        return "Crawl for a topic: crawl focused -a topic=java"

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        settings = self.settings
        assert settings is not None
        args[:] = args or [SPIDER]
        priorities = [settings.getpriority(name) or 0 for name in ("LOG_LEVEL", "LOG_ENABLED")]
        if args == [SPIDER] and not settings["LOG_FILE"] and max(priorities) < SETTINGS_PRIORITIES["cmdline"]:
            settings.setdict({"LOG_ENABLED": False, LOG_TO_FOLDER: True}, "cmdline")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args != [SPIDER]:
            super().run(args, opts)
            return
        assert self.crawler_process is not None
        use_one_thread()
        import_module("scrapy.core.downloader.contextfactory")  # it inspects all loaded modules: so, before ours
        logging.getLogger("scrapy.crawler").addFilter(_is_unexpected)
        logging.raiseExceptions = False  # a full disk is reported once, by us
        crawler = self.crawler_process.create_crawler(SPIDER)
        crawler.signals.connect(collect_less_garbage, signals.spider_opened)
        task: Any = self.crawler_process.crawl(crawler, **opts.spargs)
        Interrupts(crawler)
        self.crawler_process.start(install_signal_handlers=False)
        error = task.exception() if task.done() and not task.cancelled() else None
        if error is None and crawler.spider is not None:
            error = crawler.spider.job.faults.error  # type: ignore[attr-defined]
            if error is None and any("feedexport/failed" in name for name in crawler.stats.get_stats()):
                error = FocusedError(
                    "A feed could not be stored; the log says why. Run again with this JOBDIR to send it."
                )
        if isinstance(error, FocusedError):
            self.exitcode = complain(error)
        elif error is not None:
            raise error


def _is_unexpected(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], FocusedError))
