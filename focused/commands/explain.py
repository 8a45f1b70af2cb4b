"""`scrapy explain`: what became of one URL."""

import argparse
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.terminal import printable, say
from focused.console.command import PlainCommand


class Command(PlainCommand):
    """The `explain` command."""

    def syntax(self) -> str:
        return "<folder> <url>"

    def short_desc(self) -> str:
        return "Say why a crawl fetched, dropped or never reached a URL"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("folder", type=Path)
        parser.add_argument("url")

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.base.fatal_errors import storage_errors
        from focused.output.explain import Explainer
        from focused.output.offline import mend_results
        from focused.output.snapshot import StoredSnapshot
        from focused.output.summary import Summary
        from focused.sources.seeds import as_url

        if not (url := as_url(opts.url)):
            raise FocusedError(f"{opts.url!r} is not an http or https URL.")
        with StoredSnapshot.of_folder(opts.folder):  # which refuses a folder that holds no crawl
            pass
        try:
            with storage_errors():
                mend_results(opts.folder)
        except FocusedError as error:
            say(printable(f"The results' files lack the latest marks, and cannot be rewritten. {error}"))
        with StoredSnapshot.of_folder(opts.folder) as snapshot:
            for line in Explainer(Summary(snapshot)).explain(url):
                print(printable(line))
