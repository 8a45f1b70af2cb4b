"""`scrapy crawl`, with plain errors, a true exit status, and `focused` as the spider when none is named."""

import argparse

from scrapy.commands import crawl
from scrapy.settings import SETTINGS_PRIORITIES

from focused.base.errors import complain
from focused.console.running import SPIDER, run_crawl
from focused.runtime.defaults import LOG_TO_FOLDER, name_feed_formats


class Command(crawl.Command):
    def syntax(self) -> str:
        return "[options] [spider]"

    def short_desc(self) -> str:
        return "Crawl for a topic: crawl focused -a topic=java"

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        settings = self.settings
        assert settings is not None
        compressors = name_feed_formats(settings, opts.output or opts.overwrite_output or [])
        super().process_options(args, opts)
        for target, plugins in compressors.items():
            settings["FEEDS"][target].setdefault("postprocessing", plugins)
        args[:] = args or [SPIDER]
        priorities = [settings.getpriority(name) or 0 for name in ("LOG_LEVEL", "LOG_ENABLED")]
        if args == [SPIDER] and not settings["LOG_FILE"] and max(priorities) < SETTINGS_PRIORITIES["cmdline"]:
            settings.setdict({"LOG_ENABLED": False, LOG_TO_FOLDER: True}, "cmdline")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args != [SPIDER]:
            super().run(args, opts)
            return
        assert self.crawler_process is not None
        if error := run_crawl(self.crawler_process, opts.spargs):
            self.exitcode = complain(error)
