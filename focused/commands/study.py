"""`scrapy study`: compare every model and strategy on recorded pages."""

import argparse
import os
from pathlib import Path

from focused.base.errors import need_extra
from focused.console.command import PlainCommand, add_recording_options
from focused.links.model_names import ALIASES, VARIANTS


class Command(PlainCommand):
    """The `study` command."""

    def syntax(self) -> str:
        return "[options] <topics.json> <warc>..."

    def short_desc(self) -> str:
        return "Compare link models and strategies on WARC files and labelled topics"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_recording_options(parser)
        parser.add_argument("--out", type=Path, default=Path("study"), help="the folder to write to (default: study)")
        parser.add_argument("--folds", type=int, default=4, help="groups of topics, each left out in turn (default: 4)")
        parser.add_argument("--question", action="append", help="ask only this, such as strategy; may be repeated")
        parser.add_argument("--strategy", action="append", help="only these take part, such as bfs; may be repeated")
        parser.add_argument(
            "--model",
            action="append",
            help="a model file, a classifier such as 'sklearn.svm.SVC(C=3)', or one of ours; may be repeated",
        )

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.crawler.options import user_strategies
        from focused.training.questions import chosen_questions

        assert self.settings is not None
        named = user_strategies(self.settings)
        names, only = opts.question or (), opts.strategy or ()
        chosen_questions(names, (), named, only)  # a wrong name is refused before the slow imports
        need_extra("matplotlib", "study", "A study")

        from focused.links.model_files import load_model
        from focused.links.strategies.loading import load_strategy
        from focused.training.estimators import checked_name
        from focused.training.labelled_topics import read_topics
        from focused.training.runner import Runner
        from focused.training.study import Comparison
        from focused.training.study_results import conclusions, plot_curves, summary, write_tables

        given = opts.model or ()
        files = {name: load_model(name) for name in given if _is_file(name)}
        models = list(dict.fromkeys(name if name in files else checked_name(name) for name in given))
        strategies = {name: load_strategy(name, path) for name, path in named.items()}
        asked = chosen_questions(names, models, strategies, only)
        runner = Runner(read_topics(opts.topics), opts.warcs, seed=opts.seed, jobs=opts.jobs)
        configurations = list(dict.fromkeys(configuration for group in asked.values() for configuration in group))
        comparison = Comparison(runner, configurations, opts.folds, files, strategies)
        opts.out.mkdir(parents=True, exist_ok=True)
        findings = comparison.run()
        if only:
            findings = findings.restricted_to(configurations)
        rows = list(summary(findings, asked, opts.seed))
        write_tables(opts.out, findings, rows, opts.seed)
        for question, group in asked.items():
            plot_curves(opts.out / f"{question.lower().replace(' ', '-')}.png", findings.trials, group)
        print(*conclusions(findings, asked, rows), sep="\n")
        if files:
            print("Model files were tried as they are. One that was fitted on these topics has an advantage.")
        print(f"Tables and plots are in {opts.out}.")


def _is_file(name: str) -> bool:
    is_path = name.endswith((".joblib", ".pkl", ".pickle")) or os.path.isfile(os.path.expanduser(name))
    return is_path and name not in (*VARIANTS, *ALIASES)
