"""`scrapy links`: write the table of a crawl's links."""

import argparse
from collections import Counter
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.terminal import say
from focused.console.command import PlainCommand
from focused.console.process import ending_tidily, use_one_thread


class Command(PlainCommand):
    """The `links` command."""

    def syntax(self) -> str:
        return "<folder> -O OUT"

    def short_desc(self) -> str:
        return "Write a row for each link of a crawl, with its four attributes and what became of it"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("folder", type=Path)
        parser.add_argument("-O", dest="target", metavar="OUT", help=".csv, .parquet, .jsonl, .jsonl.gz, .json, or -")

    def execute(self, opts: argparse.Namespace) -> None:
        if not opts.target:
            raise FocusedError("Name the output, as in: links crawls/birds -O links.csv")
        use_one_thread()
        from focused.filtering.writers import format_of, open_output, reserved
        from focused.output.links import LinkTable
        from focused.output.snapshot import StoredSnapshot
        from focused.store.folders import is_own_file

        folder, states = opts.folder.expanduser(), Counter[str]()
        format_of(opts.target)
        if is_own_file(Path(opts.target)):
            raise FocusedError(f"-O {opts.target} is one of the crawl's own files: name another.")
        with (
            StoredSnapshot.of_folder(folder) as snapshot,
            ending_tidily(),
            reserved(opts.target),
            open_output(opts.target, {}) as rows,
        ):
            for row in LinkTable(snapshot):
                rows.write(row)
                states[row["state"]] += 1
        counts = ", ".join(f"{count:,} {state}" for state, count in states.most_common())
        say(f"Wrote {states.total():,} links to {opts.target}: {counts or 'the crawl has seen none'}.")
