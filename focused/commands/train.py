"""`scrapy train`: make model files from recorded pages and labels."""

import argparse
from pathlib import Path

from focused.base.errors import FocusedError
from focused.console.command import PlainCommand, add_recording_options
from focused.links.model_names import VARIANTS


class Command(PlainCommand):
    """The `train` command."""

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
            help=f"one of {', '.join(VARIANTS)}, or a classifier such as 'sklearn.svm.SVC(C=3)'; may be repeated"
            " (default: all the variants)",
        )

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.links.model_files import save_model
        from focused.training.estimators import checked_name, file_stem
        from focused.training.labelled_topics import read_topics
        from focused.training.runner import Runner

        variants = list(dict.fromkeys(map(checked_name, opts.model or VARIANTS)))
        if len(set(map(file_stem, variants))) < len(variants):
            raise FocusedError("Two of the models would get the same file name: train them into different folders.")
        runner = Runner(read_topics(opts.topics), opts.warcs, seed=opts.seed, jobs=opts.jobs)
        opts.out.mkdir(parents=True, exist_ok=True)
        for model in runner.train(variants):
            path = opts.out / f"{file_stem(model.variant)}.joblib"
            save_model(model, path)
            print(f"{path}: {model.note}")
