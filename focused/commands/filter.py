"""`scrapy filter`: judge pages that are stored already."""

import argparse

from focused.base.errors import FocusedError
from focused.base.spelling import setting
from focused.console.command import PlainCommand
from focused.console.flags import Once, add_flags, arguments_in
from focused.console.process import use_one_thread


class Command(PlainCommand):
    """The `filter` command."""

    def syntax(self) -> str:
        return "--topic TOPIC FILE... -O OUT [options]"

    def short_desc(self) -> str:
        return "Keep the pages on a topic from archives, data sets or documents, here or at URLs"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        from focused.crawler.options import FILTER_ARGUMENTS, JUDGING_ARGUMENTS, JudgingOptions

        super().add_options(parser)
        parser.add_argument("files", nargs="*", metavar="FILE", help="files, folders, URLs, or Common Crawl's listings")
        parser.add_argument(
            "-O",
            dest="target",
            action=Once,
            metavar="OUT",
            help=".jsonl, .jsonl.gz, .parquet, .json, .csv, -, or DIR/ for shards that resume",
        )
        parser.add_argument("--max-files", metavar="N", help="read only the first so many files")
        parser.add_argument(
            "--field", action=Once, help="the field that holds each record's text or HTML (default: text or the like)"
        )
        fields = JudgingOptions.model_fields
        add_flags(parser, {name: fields[name] for name in fields if name in (*JUDGING_ARGUMENTS, *FILTER_ARGUMENTS)})

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        opts.files += [word for word in args if not word.startswith("-")]  # those after a later option
        super().run([word for word in args if word.startswith("-")], opts)

    def execute(self, opts: argparse.Namespace) -> None:
        if not opts.files or not opts.target:
            raise FocusedError("Give a topic, files and an output, as in: filter --topic java a.warc.gz -O java.jsonl")
        if opts.max_files is not None and not (opts.max_files.isdecimal() and int(opts.max_files)):
            raise FocusedError(f"--max-files {opts.max_files}: give a whole number from 1 on.")
        use_one_thread()
        from focused.console.filter_run import run_filter
        from focused.crawler.options import JudgingOptions

        assert self.settings is not None
        try:
            allow_private = self.settings.getbool("FOCUSED_ALLOW_PRIVATE")
        except ValueError:
            raise FocusedError(
                f"Bad value for {setting('FOCUSED_ALLOW_PRIVATE')}: it should be true or false."
            ) from None
        run_filter(
            arguments_in(opts.spargs, JudgingOptions.model_fields),
            opts.files,
            opts.target,
            field=opts.field,
            max_files=opts.max_files and int(opts.max_files),
            embeddings=self.settings.get("FOCUSED_EMBEDDINGS", ""),
            allow_private=allow_private,
        )
