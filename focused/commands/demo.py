"""`scrapy demo`: a real crawl that needs no internet."""

import argparse

from focused.console.command import PlainCommand
from focused.console.flags import arguments_in


class Command(PlainCommand):
    """The `demo` command."""

    def syntax(self) -> str:
        return "[options] [topic]"

    def short_desc(self) -> str:
        return "Find a topic inside a made-up site on this machine, with no internet"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("topic", nargs="*", help="default: beekeeping; try pottery or astronomy")
        parser.add_argument(
            "-a", dest="arguments", action="append", default=[], metavar="NAME=VALUE", help="as for crawl"
        )

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.console.demo import run_demo

        given = arguments_in(opts.arguments, {}, [" ".join(opts.topic)] if opts.topic else [])
        topic = given.get("topic", "beekeeping")
        self.exitcode = run_demo(topic, opts.arguments, opts.set)
