"""`scrapy explain`: what became of one URL."""

import argparse
from pathlib import Path

from focused.command import PlainCommand
from focused.errors import FocusedError
from focused.terminal import printable


class Command(PlainCommand):
    def syntax(self) -> str:
        return "<folder> <url>"

    def short_desc(self) -> str:
        return "Say why a crawl fetched, dropped or never reached a URL"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("folder", type=Path)
        parser.add_argument("url")

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.frontier.archive import Archive
        from focused.results.explanation import explain
        from focused.seedlists import as_url

        archive = Archive.of_crawl(opts.folder)
        if not (url := as_url(opts.url)):
            raise FocusedError(f"{opts.url!r} is not an http or https URL.")
        for line in explain(archive, url):
            print(printable(line))
