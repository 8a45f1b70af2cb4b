"""`scrapy report`: write report.html for a running, killed or finished crawl."""

import argparse
from pathlib import Path

from focused.console.command import PlainCommand


class Command(PlainCommand):
    """The `report` command."""

    def syntax(self) -> str:
        return "<folder>"

    def short_desc(self) -> str:
        return "Write report.html in a crawl's folder"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("folder", type=Path)

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.base.fatal_errors import storage_errors
        from focused.output.offline import mend_results
        from focused.output.report import write_report
        from focused.output.snapshot import StoredSnapshot

        with storage_errors():
            mend_results(opts.folder)
        with StoredSnapshot.of_folder(opts.folder) as snapshot:
            print(write_report(opts.folder, snapshot))
