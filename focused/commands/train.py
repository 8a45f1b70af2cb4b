"""`scrapy train`: make model files from recorded pages and labels."""

import argparse
from pathlib import Path

from focused.console.command import PlainCommand, add_recording_options
from focused.links.model_names import ALIASES, VARIANTS


class Command(PlainCommand):
    def syntax(self) -> str:
        return "[options] <topics.json> <warc>..."

    def short_desc(self) -> str:
        return "Train link models on WARC files and labelled topics"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_recording_options(parser)
        parser.add_argument("--out", type=Path, default=Path("models"), help="the folder to write to (default: models)")
        parser.add_argument(
            "--model",
            action="append",
            help=f"one of {', '.join(VARIANTS)}, or a scikit-learn classifier's import path; may be repeated"
            " (default: all the variants)",
        )

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.links.model_files import save_model
        from focused.training.fit_links import estimator_named
        from focused.training.labelled_topics import read_topics
        from focused.training.runner import Runner

        variants = [ALIASES.get(name, name) for name in opts.model or VARIANTS]
        for name in set(variants) - set(VARIANTS):
            estimator_named(name)
        runner = Runner(read_topics(opts.topics), opts.warcs, seed=opts.seed, jobs=opts.jobs)
        opts.out.mkdir(parents=True, exist_ok=True)
        for model in runner.train(variants):
            path = opts.out / f"{model.variant.rpartition('.')[2]}.joblib"
            save_model(model, path)
            print(f"{path}: {model.note}")
