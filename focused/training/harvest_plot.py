"""The plot of finished crawls' harvest rates against pages."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from focused.base.files import replacing
from focused.base.terminal import printable
from focused.training.finished_crawls import FinishedCrawl, judged_by

LINE_STYLES = ("-", "--", "-.", ":")  # so that curves that coincide can be told apart, also in print


def plot_harvest(path: Path, crawls: Sequence[FinishedCrawl]) -> None:
    """Write a curve for each crawl, in the format that the path's ending names."""
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):  # a folder's name may hold a dollar sign
        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes = figure.subplots()
        for number, crawl in enumerate(crawls):
            color, style = colormaps["tab10"](number % 10), LINE_STYLES[number % len(LINE_STYLES)]
            axes.plot(range(1, len(crawl.finds) + 1), crawl.harvest, color=color, linestyle=style)
        axes.set(xlabel="Pages downloaded", ylabel="Harvest rate", ylim=(0, 1.02))
        figure.suptitle(", ".join(dict.fromkeys(printable(crawl.options.topic) for crawl in crawls)), wrap=True)
        axes.set_title(judged_by(crawls), fontsize="small")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.grid(alpha=0.3)
        axes.legend(axes.get_lines(), list(map(_legend_of, crawls)))
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)


def _legend_of(crawl: FinishedCrawl) -> str:
    """Return the crawl's folder, with its strategy and any model."""
    strategy, model = crawl.options.strategy, crawl.model
    if not model:
        return crawl.name if crawl.name == strategy else f"{crawl.name} (strategy {strategy})"
    return f"{crawl.name} (strategy {strategy}, model {model})"
