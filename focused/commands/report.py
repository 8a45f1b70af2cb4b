"""`scrapy report`: write report.html for a running, killed or finished crawl."""

import argparse
from pathlib import Path

from focused.command import PlainCommand


class Command(PlainCommand):
    def syntax(self) -> str:
        return "<folder>"

    def short_desc(self) -> str:
        return "Write report.html in a crawl's folder"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("folder", type=Path)

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.frontier.archive import Archive
        from focused.results.report import write_report

        print(write_report(opts.folder, Archive.of_crawl(opts.folder)))
