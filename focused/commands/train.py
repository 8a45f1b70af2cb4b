"""`scrapy train`: make model files from recorded pages and labels."""

import argparse
from pathlib import Path

from focused.console.command import PlainCommand, add_recording_options
from focused.intelligence.models.variants import ALIASES, VARIANTS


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
        from focused.intelligence.models.files import save_model
        from focused.intelligence.models.fitting import estimator_named
        from focused.study.laboratory import Laboratory
        from focused.study.topics import read_topics

        variants = [ALIASES.get(name, name) for name in opts.model or VARIANTS]
        for name in set(variants) - set(VARIANTS):
            estimator_named(name)
        laboratory = Laboratory(read_topics(opts.topics), opts.warcs, seed=opts.seed, jobs=opts.jobs)
        opts.out.mkdir(parents=True, exist_ok=True)
        for model in laboratory.train(variants):
            path = opts.out / f"{model.variant.rpartition('.')[2]}.joblib"
            save_model(model, path)
            print(f"{path}: {model.note}")
