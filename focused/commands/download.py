"""`scrapy download`: fetch the models that crawls in some languages need."""

import argparse

from focused.base.errors import FocusedError
from focused.console.command import PlainCommand


class Command(PlainCommand):
    def syntax(self) -> str:
        return "[language]..."

    def short_desc(self) -> str:
        return "Fetch the models that crawls in these languages need (default: en)"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("languages", nargs="*", metavar="language", help="a code such as de")

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.core.encoders import encoder_for
        from focused.extraction.languages import code_of
        from focused.representation import hub
        from focused.representation.embeddings import BUILT_IN, KEYWORDS, load_embedder

        assert self.settings is not None
        codes = {word: code_of(word) or "" for word in ",".join(opts.languages).split(",") if word}
        if wrong := [word for word, code in codes.items() if not code]:
            raise FocusedError(f"{wrong[0]!r} is no language code: give codes such as de or zh.")
        name = self.settings.get("FOCUSED_EMBEDDINGS") or encoder_for(codes.values())
        if name in (BUILT_IN, KEYWORDS):
            print("Nothing to fetch: what such crawls need is installed with focused.")
            return
        load_embedder(name)
        print(f"{name} is in {hub.fetch(name, ['config.json'])}.")
