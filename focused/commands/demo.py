"""`scrapy demo`: a real crawl that needs no internet."""

import argparse

from focused.console.command import PlainCommand
from focused.console.flags import arguments_in


class Command(PlainCommand):
    def syntax(self) -> str:
        return "[options] [topic]"

    def short_desc(self) -> str:
        return "Crawl Python's own documentation on this machine, with no internet"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("topic", nargs="*", help="default: email; try xml or compression")
        parser.add_argument(
            "-a", dest="arguments", action="append", default=[], metavar="NAME=VALUE", help="as for crawl"
        )

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.console.demo import run_demo

        topic = arguments_in(opts.arguments, {}, [" ".join(opts.topic)] if opts.topic else []).get("topic", "email")
        self.exitcode = run_demo(topic, opts.arguments, opts.set)
