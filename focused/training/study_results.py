"""The study's CSV files and plots."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.stats import permutation_test

from focused.base.arrays import Floats
from focused.base.spelling import option
from focused.output.csv_rows import csv_row
from focused.training.questions import StudyConfiguration
from focused.training.study import Findings, Trial

RESAMPLES = 10_000
CURVE_POINTS = 50
MOST_NOT_RECORDED = 0.1  # of a contestant's links; passing over so many for free can lift its harvest by a ninth

CsvRow = dict[str, Any]

_STARTS = {"near": "From the seeds", "far": "From far seeds"}


def grouped(trials: Iterable[Trial]) -> dict[tuple[StudyConfiguration, str], list[Trial]]:
    """Return each configuration's trials from each kind of start, in the topics' order."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.configuration, trial.start].append(trial)
    return groups


def curve(trials: Sequence[Trial]) -> tuple[Floats, Floats, Floats]:
    """Return shares of the budget, and the mean harvest and recall at each. Budgets differ between topics."""
    shares = np.arange(1, CURVE_POINTS + 1) / CURVE_POINTS
    pages = [np.ceil(shares * len(trial.finds) - 1e-9).astype(int) for trial in trials]
    found = np.array([trial.finds.cumsum()[at - 1] for trial, at in zip(trials, pages, strict=True)])
    return shares, (found / pages).mean(axis=0), (found / [[trial.relevant] for trial in trials]).mean(axis=0)


def least_covered(trials: Iterable[Trial], configurations: Collection[StudyConfiguration]) -> tuple[float, str]:
    """Return the highest mean share of links that were not recorded, and whose it is."""
    groups = grouped(trial for trial in trials if trial.configuration in configurations)
    return max((float(np.mean([trial.not_recorded for trial in own])), str(c)) for (c, _), own in groups.items())


def is_fair(trials: Iterable[Trial], configurations: Collection[StudyConfiguration]) -> bool:
    return least_covered(trials, configurations)[0] <= MOST_NOT_RECORDED


def summary(findings: Findings, asked: Mapping[str, Sequence[StudyConfiguration]], seed: int) -> Iterator[CsvRow]:
    """Yield each question's contestants, best first. Where the recording is unfair, none is ranked or tested."""
    groups = grouped(findings.trials)
    for question, configurations in asked.items():
        is_ranked = is_fair(findings.trials, configurations)
        for start in dict.fromkeys(trial.start for trial in findings.trials):
            harvests = {c: np.array([trial.harvest for trial in groups[c, start]]) for c in configurations}
            ranked = sorted(configurations, key=lambda c: -harvests[c].mean()) if is_ranked else configurations
            for configuration in ranked:
                own, trials = harvests[configuration], groups[configuration, start]
                low, high = _interval(own, seed)
                yield {
                    "question": question,
                    "start": start,
                    "contestant": str(configuration),
                    "harvest": own.mean(),
                    "low": low,
                    "high": high,
                    "p_against_best": _paired_test(own - harvests[ranked[0]], seed) if is_ranked else "",
                    "recall": curve(trials)[2][-1],
                    "kept_f1": np.mean([trial.kept_f1 for trial in trials]),
                    "microseconds_per_link": np.mean([trial.microseconds_per_link for trial in trials]),
                    "not_recorded": np.mean([trial.not_recorded for trial in trials]),
                }


def conclusions(
    findings: Findings, asked: Mapping[str, Sequence[StudyConfiguration]], rows: Sequence[CsvRow]
) -> Iterator[str]:
    """Yield a line for each question, and how to record again if that is needed."""
    for question, configurations in asked.items():
        share, contestant = least_covered(findings.trials, configurations)
        own = [row for row in rows if row["question"] == question]
        if not is_fair(findings.trials, configurations):
            yield f"No ranking for {question}: {share:.0%} of the links that {contestant} chose were not recorded."
        elif not any(row["harvest"] for row in own):
            yield f"No ranking for {question}: none found a relevant page. Give the topics a larger `budget`."
        else:
            best = own[0]
            covered = f"at most {share:.0%} of a contestant's links were not recorded"
            yield f"Best {question}: {best['contestant']}, harvest {best['harvest']:.3f} ({covered})"
    if not all(is_fair(findings.trials, configurations) for configurations in asked.values()):
        yield (
            "A link that was not recorded costs nothing, so every contestant inherits the skill of the recording crawl."
            " For a fair recording, crawl the seeds' sites until no link is left,"
            f" with {option('strategy', 'bfs')} {option('prune', False)}"
            f" {option('allowed_domains', 'HOSTS')} and a large {option('max_pages')}, and label those pages."
        )


def write_tables(folder: Path, findings: Findings, summary_rows: Sequence[CsvRow], seed: int) -> None:
    _write(folder / "summary.csv", summary_rows)
    _write(folder / "predictions.csv", findings.predictions)
    _write(folder / "predictions-summary.csv", _prediction_means(findings.predictions, seed))
    measures = ("harvest", "kept_f1", "microseconds_per_link", "not_recorded")
    _write(folder / "crawls.csv", (_named(t) | {name: getattr(t, name) for name in measures} for t in findings.trials))
    _write(
        folder / "curves.csv",
        (
            _named(trial) | {"pages": pages, "harvest": found / pages, "recall": found / trial.relevant}
            for trial in findings.trials
            for pages, found in enumerate(trial.finds.cumsum().tolist(), 1)
        ),
    )


def _named(trial: Trial) -> CsvRow:
    return {"contestant": str(trial.configuration), "topic": trial.topic, "start": trial.start}


def _prediction_means(predictions: Sequence[CsvRow], seed: int) -> Iterator[CsvRow]:
    for strategy, model in sorted({(row["strategy"], row["model"]) for row in predictions}):
        rows = [row for row in predictions if (row["strategy"], row["model"]) == (strategy, model)]
        means = {"strategy": strategy, "model": model}
        for name in ("precision", "recall", "roc_area", "microseconds_per_link"):
            values = [row[name] for row in rows if not np.isnan(row[name])]
            means[name] = np.mean(values) if values else ""
        low, high = _interval(np.array([row["roc_area"] for row in rows]), seed)
        yield means | {"roc_area_low": low, "roc_area_high": high}


def _interval(values: Floats, seed: int) -> Floats:
    """Return the 95% percentile bootstrap interval of the mean, over topics."""
    means = np.random.default_rng(seed).choice(values, (RESAMPLES, len(values))).mean(axis=1)
    return np.asarray(np.quantile(means, [0.025, 0.975]))


def _paired_test(differences: Floats, seed: int) -> float:
    """Return the two-sided p-value of a paired permutation test, over topics."""
    if len(differences) < 2 or not differences.any():
        return 1.0
    options = {"permutation_type": "samples", "n_resamples": RESAMPLES, "random_state": seed}
    return float(permutation_test((differences,), np.mean, **options).pvalue)


def _write(path: Path, rows: Iterable[CsvRow]) -> None:
    with path.open("wb") as file:
        for number, row in enumerate(rows):
            if not number:
                file.write(csv_row(row))
            file.write(csv_row(round(value, 4) if isinstance(value, float) else value for value in row.values()))


def plot_curves(path: Path, trials: Sequence[Trial], configurations: Sequence[StudyConfiguration]) -> None:
    """Plot harvest and recall against pages fetched, for each kind of start."""
    groups = grouped(trials)
    starts = list(dict.fromkeys(trial.start for trial in trials))
    figure = Figure(figsize=(4 * len(starts) + 2.6, 6.4), layout="constrained")
    axes = figure.subplots(2, len(starts), sharex=True, sharey="row", squeeze=False)
    ranked = list(configurations)
    if is_fair(trials, configurations):
        ranked.sort(key=lambda configuration: -curve(groups[configuration, starts[0]])[1][-1])
    else:
        figure.suptitle("Not a fair comparison: too many links were not recorded")
    for column, start in enumerate(starts):
        for rank, configuration in enumerate(ranked):
            shares, *measures = curve(groups[configuration, start])
            for row, values in enumerate(measures):
                style = {"color": colormaps["tab10"](rank % 10), "linestyle": "-" if rank < 10 else "--"}
                axes[row, column].plot(100 * shares, values, label=str(configuration), linewidth=1.3, **style)
                axes[row, column].grid(alpha=0.3)
        axes[0, column].set_title(_STARTS[start])
        axes[1, column].set_xlabel("Pages fetched, % of the topic's budget")
    axes[0, 0].set(ylabel="Harvest rate", ylim=(0, 1))
    axes[1, 0].set_ylabel("Recall")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right upper", frameon=False, fontsize="small")
    figure.savefig(path, dpi=90)
