"""`scrapy compare`: a table of finished crawls, and their harvest curves in one plot."""

import argparse
from pathlib import Path

from focused.base.errors import FocusedError, need_extra
from focused.base.terminal import say
from focused.console.command import PlainCommand
from focused.console.flags import Once
from focused.console.process import use_one_thread

PLOT_FORMATS = (".png", ".svg", ".pdf")


class Command(PlainCommand):
    """The `compare` command."""

    def syntax(self) -> str:
        return "<folder>... [--labels FILE] [-O PLOT]"

    def short_desc(self) -> str:
        return "Print a table of finished crawls, and plot their harvest rates"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("folders", type=Path, nargs="+", metavar="folder", help="a crawl's folder")
        parser.add_argument(
            "--labels",
            action=Once,
            metavar="FILE",
            help="a table with url and relevant, or a topics file (default: your marks, then the crawls' own verdicts)",
        )
        parser.add_argument("-O", dest="target", action=Once, metavar="PLOT", help=", ".join(PLOT_FORMATS))

    def execute(self, opts: argparse.Namespace) -> None:
        plot = None if opts.target is None else _checked_plot(opts.target)
        use_one_thread()
        from focused.training.finished_crawls import judged_by, read_crawl, table, warnings_on
        from focused.training.user_labels import read_labels

        folders = list(dict.fromkeys(folder.expanduser() for folder in opts.folders))
        labels = read_labels(None if opts.labels is None else Path(opts.labels).expanduser(), folders)
        crawls = [read_crawl(folder, labels) for folder in folders]
        if opts.labels and not any(crawl.has_labels for crawl in crawls):
            raise FocusedError(f"{opts.labels} names none of these crawls' pages: check its URLs.")
        print(*table(crawls), sep="\n", flush=True)
        say(judged_by(crawls))
        for line in warnings_on(crawls):
            say(f"Warning: {line}")
        if plot:
            from focused.training.harvest_plot import plot_harvest

            plot.parent.mkdir(parents=True, exist_ok=True)
            plot_harvest(plot, crawls)
            say(f"The plot is in {plot}.")


def _checked_plot(target: str) -> Path:
    """Return the plot's path, or raise FocusedError if no such plot can be drawn."""
    path = Path(target).expanduser()
    if path.suffix.lower() not in PLOT_FORMATS:
        raise FocusedError(f"-O {target} is no plot's name: end it in one of {', '.join(PLOT_FORMATS)}.")
    need_extra("matplotlib", "study", "A plot")
    return path
