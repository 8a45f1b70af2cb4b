"""The study's plots."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import colormaps
from matplotlib.figure import Figure

from focused.study.contestants import Contestant
from focused.study.tables import curve, grouped
from focused.study.trials import Trial

_STARTS = {"near": "From the seeds", "far": "From far seeds"}


def plot_curves(path: Path, trials: Sequence[Trial], contestants: Sequence[Contestant]) -> None:
    """Plot harvest and recall against pages fetched, for each kind of start."""
    groups = grouped(trials)
    starts = list(dict.fromkeys(trial.start for trial in trials))
    figure = Figure(figsize=(4 * len(starts) + 2.6, 6.4), layout="constrained")
    axes = figure.subplots(2, len(starts), sharex=True, sharey="row", squeeze=False)
    ranked = sorted(contestants, key=lambda contestant: -curve(groups[contestant, starts[0]])[1][-1])
    for column, start in enumerate(starts):
        for rank, contestant in enumerate(ranked):
            shares, *measures = curve(groups[contestant, start])
            for row, values in enumerate(measures):
                style = {"color": colormaps["tab10"](rank % 10), "linestyle": "-" if rank < 10 else "--"}
                axes[row, column].plot(100 * shares, values, label=str(contestant), linewidth=1.3, **style)
                axes[row, column].grid(alpha=0.3)
        axes[0, column].set_title(_STARTS[start])
        axes[1, column].set_xlabel("Pages fetched, % of the topic's budget")
    axes[0, 0].set(ylabel="Harvest rate", ylim=(0, 1))
    axes[1, 0].set_ylabel("Recall")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right upper", frameon=False, fontsize="small")
    figure.savefig(path, dpi=90)
