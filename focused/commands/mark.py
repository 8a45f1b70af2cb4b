"""`scrapy mark`: apply a file of marks to a crawl."""

import argparse
from pathlib import Path

from focused.base.spelling import spelled
from focused.base.terminal import say
from focused.console.command import PlainCommand
from focused.console.process import use_one_thread


class Command(PlainCommand):
    """The `mark` command."""

    def syntax(self) -> str:
        return "<folder> <file>"

    def short_desc(self) -> str:
        return "Apply a file of marks to a crawl, with no download"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("folder", type=Path)
        parser.add_argument("file", type=Path, help="saved from the report, or a table with url and relevant")

    def execute(self, opts: argparse.Namespace) -> None:
        use_one_thread()
        from focused.base.fatal_errors import storage_errors
        from focused.console.messages import marked_lines
        from focused.crawler.marks import give_marks, read_marks
        from focused.output.offline import apply_marks
        from focused.output.snapshot import StoredSnapshot
        from focused.output.status import spelling_of

        folder = opts.folder.expanduser()
        with StoredSnapshot.of_folder(folder) as snapshot:
            marks = read_marks(opts.file)
            with storage_errors():
                logged, lines = give_marks(folder, snapshot.record, snapshot.links, marks)
        with storage_errors():
            is_applied = apply_marks(folder)
        if is_applied:
            with StoredSnapshot.of_folder(folder) as snapshot, spelled(spelling_of(snapshot.job)):
                lines += marked_lines(snapshot, folder, logged)
        else:
            lines.append(f"The crawl in {folder} is running, and takes the marks within seconds.")
        for line in lines:
            say(line)
