"""`scrapy study`: compare every model and strategy on recorded pages."""

import argparse
from pathlib import Path

from focused.base.errors import FocusedError, need_extra
from focused.console.command import PlainCommand, add_recording_options


class Command(PlainCommand):
    def syntax(self) -> str:
        return "[options] <topics.json> <warc>..."

    def short_desc(self) -> str:
        return "Compare all link models and strategies on WARC files and labelled topics"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_recording_options(parser)
        parser.add_argument("--out", type=Path, default=Path("study"), help="the folder to write to (default: study)")
        parser.add_argument("--folds", type=int, default=4, help="groups of topics, each left out in turn (default: 4)")
        parser.add_argument("--question", action="append", help="ask only this, such as strategy; may be repeated")

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.training.questions import questions

        known = questions()
        if unknown := set(opts.question or ()) - set(known):
            raise FocusedError(f"No question {unknown.pop()!r}: give one of {', '.join(map(repr, known))}.")
        need_extra("matplotlib", "study", "scrapy study")
        asked = {question: known[question] for question in opts.question or known}

        from focused.training.labelled_topics import read_topics
        from focused.training.runner import Runner
        from focused.training.study import Comparison
        from focused.training.study_results import plot_curves, summary, write_tables

        runner = Runner(read_topics(opts.topics), opts.warcs, seed=opts.seed, jobs=opts.jobs)
        configurations = list(dict.fromkeys(configuration for group in asked.values() for configuration in group))
        comparison = Comparison(runner, configurations, opts.folds)
        opts.out.mkdir(parents=True, exist_ok=True)
        findings = comparison.run()
        rows = list(summary(findings, asked, opts.seed))
        write_tables(opts.out, findings, rows, opts.seed)
        for question, group in asked.items():
            plot_curves(opts.out / f"{question.lower().replace(' ', '-')}.png", findings.trials, group)
            best = next(row for row in rows if row["question"] == question)
            print(f"Best {question}: {best['contestant']}, harvest {best['harvest']:.3f}")
        print(f"Tables and plots are in {opts.out}.")
