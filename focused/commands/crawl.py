"""`scrapy crawl`, with flags, plain errors and a true exit status. Naming the spider is optional."""

import argparse
import sys
from typing import Any

from scrapy.commands import crawl
from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.spiderloader import get_spider_loader

from focused.base.errors import FocusedError, complain
from focused.console.command import name_program
from focused.console.flags import add_flags, arguments_in, unknown_flag
from focused.console.process import use_one_thread
from focused.console.running import SPIDER, run_crawl
from focused.runtime.defaults import LOG_TO_FOLDER, name_feed_formats


class Command(crawl.Command):
    """The `crawl` command."""

    def syntax(self) -> str:
        return "TOPIC [options]"

    def short_desc(self) -> str:
        return "Crawl for a topic, or resume or refresh a crawl"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        from focused.crawler.options import CommandOptions

        super().add_options(parser)
        name_program(parser)
        parser.add_argument(
            "--folder", metavar="DIR", help="for the results; the same one resumes (default: in crawls/)"
        )
        add_flags(parser, CommandOptions.model_fields)

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        settings = self.settings
        assert settings is not None
        args[:] = [*opts.words, *args]
        spider = args.pop(0) if args and args[0] in get_spider_loader(settings).list() else SPIDER
        arguments = {}
        if spider == SPIDER:
            arguments = _arguments(args, opts)
            args.clear()
        args.insert(0, spider)
        if opts.folder:
            opts.set += [f"JOBDIR={opts.folder}"]
        compressors = name_feed_formats(settings, opts.output or opts.overwrite_output or [])
        super().process_options(args, opts)
        opts.spargs |= arguments  # of a repeated one, Scrapy keeps only the last
        for target, plugins in compressors.items():
            settings["FEEDS"][target].setdefault("postprocessing", plugins)
        priorities = [settings.getpriority(name) or 0 for name in ("LOG_LEVEL", "LOG_ENABLED")]
        if args == [SPIDER] and not settings["LOG_FILE"] and max(priorities) < SETTINGS_PRIORITIES["cmdline"]:
            settings.setdict({"LOG_ENABLED": False, LOG_TO_FOLDER: True}, "cmdline")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args != [SPIDER]:
            super().run(args, opts)
            return
        assert self.crawler_process is not None
        try:
            if _is_dry_run(opts.spargs.pop("dry_run", False)):
                self._dry_run(opts.spargs)
                return
        except FocusedError as problem:
            self.exitcode = complain(problem)
            return
        if error := run_crawl(self.crawler_process, opts.spargs):
            self.exitcode = complain(error)

    def _dry_run(self, arguments: dict[str, Any]) -> None:
        use_one_thread()
        from focused.console.dry_run import dry_run

        assert self.settings is not None
        settings = self.settings.copy()
        get_spider_loader(settings).load(SPIDER).update_settings(settings)
        for line in dry_run(arguments, settings):
            print(line, flush=True)


def _is_dry_run(value: str | bool) -> bool:
    from focused.crawler.options import CommandOptions

    return CommandOptions.parse({"topic": "any", "dry_run": value}).dry_run


def _arguments(words: list[str], opts: argparse.Namespace) -> dict[str, Any]:
    """Return the spider's arguments, or exit with an error. Any word that is no option is the topic."""
    from focused.crawler.options import CommandOptions

    try:
        if flags := [word for word in words if word.startswith("-")]:
            raise unknown_flag(flags[0], opts)
        return arguments_in(opts.spargs, CommandOptions.model_fields, words)
    except FocusedError as error:
        sys.exit(complain(error))
