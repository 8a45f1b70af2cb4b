"""`scrapy export`: one corpus from any number of crawls."""

import argparse
from pathlib import Path

from focused.base.errors import FocusedError
from focused.base.terminal import counted, say
from focused.console.command import PlainCommand
from focused.console.flags import Once, add_flags, arguments_in
from focused.console.process import ending_tidily, use_one_thread


class Command(PlainCommand):
    """The `export` command."""

    def syntax(self) -> str:
        return "<folder>... -O OUT [options]"

    def short_desc(self) -> str:
        return "Make one corpus from crawls or filter's output: each page once, cut and chunked"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        from focused.corpus.options import ExportOptions

        super().add_options(parser)
        parser.add_argument(
            "inputs", type=Path, nargs="*", metavar="folder", help="crawls' folders, or filter's output"
        )
        parser.add_argument(
            "-O",
            dest="target",
            action=Once,
            metavar="OUT",
            help=".jsonl, .jsonl.gz, .parquet, .json, .csv, -, or DIR/ for a dataset",
        )
        add_flags(parser, ExportOptions.model_fields)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        opts.inputs += [Path(word) for word in args if not word.startswith("-")]  # those after a later option
        super().run([word for word in args if word.startswith("-")], opts)

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.corpus.options import ExportOptions

        if not opts.inputs or not opts.target:
            raise FocusedError("Give crawls' folders and an output, as in: export crawls/birds -O birds.jsonl")
        options = ExportOptions.parse(arguments_in(opts.spargs, ExportOptions.model_fields))
        use_one_thread()
        from focused.corpus.export import export

        assert self.settings is not None
        inputs = [path.expanduser() for path in opts.inputs]
        with ending_tidily():
            exported = export(inputs, opts.target, options, self.settings.get("FOCUSED_EMBEDDINGS", ""))
        for note in exported.notes:
            say(note)
        if exported.removed:
            say(f"Pages left out: {', '.join(f'{count:,} {cause}' for cause, count in exported.removed.items())}.")
        if options.changes_since:
            counts = ", ".join(f"{exported.changes[name]:,} {name}" for name in ("added", "changed", "removed"))
            say(f"Wrote the changes to {opts.target}: {counts}.")
        else:
            chunks = f" in {counted(exported.rows, 'chunk')}" if options.chunk_words else ""
            say(f"Wrote {counted(exported.pages, 'page')}{chunks} to {opts.target}.")
