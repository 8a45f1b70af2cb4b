"""`scrapy mark`: apply a file of marks to a crawl."""

import argparse
from pathlib import Path

from focused.base.terminal import printable, say
from focused.console.command import PlainCommand
from focused.console.process import use_one_thread


class Command(PlainCommand):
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
        from focused.console.messages import marked_lines
        from focused.crawler.marks import read_timed_feedback, unknown_marks_lines
        from focused.output.offline import apply_marks
        from focused.output.snapshot import StoredSnapshot
        from focused.runtime.run import storage_errors
        from focused.store.mark_log import post_marks

        folder = opts.folder.expanduser()
        with StoredSnapshot.of_folder(folder) as snapshot:
            marks, made_at = read_timed_feedback(opts.file)
            lines = list(unknown_marks_lines(snapshot.links, marks))
        with storage_errors():
            if outdated := len(marks) - len(post_marks(folder, marks, made_at)):
                lines.append(f"Left out {outdated:,} of the marks, since the crawl has later ones on the same pages.")
            is_applied = apply_marks(folder)
        if is_applied:
            with StoredSnapshot.of_folder(folder) as snapshot:
                lines += marked_lines(snapshot, folder, len(marks) - outdated)
        else:
            lines.append(f"The crawl in {folder} is running, and takes the marks within seconds.")
        for line in lines:
            say(printable(line))
