"""`scrapy download`: fetch the models that crawls in some languages need."""

import argparse

from focused.base.errors import FocusedError
from focused.console.command import PlainCommand


class Command(PlainCommand):
    """The `download` command."""

    def syntax(self) -> str:
        return "[language]..."

    def short_desc(self) -> str:
        return "Fetch the models that crawls in these languages need (default: en)"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("languages", nargs="*", metavar="language", help="a code such as de")

    def execute(self, opts: argparse.Namespace) -> None:
        from focused.crawler.topic_setup import encoder_for
        from focused.extraction.language import code_of
        from focused.text import model_hub
        from focused.text.encoders import KEYWORDS, STATIC, load_embeddings, source_of

        assert self.settings is not None
        codes = {word: code_of(word) or "" for word in ",".join(opts.languages).split(",") if word}
        if wrong := [word for word, code in codes.items() if not code]:
            raise FocusedError(f"{wrong[0]!r} is no language code: give codes such as de or zh.")
        given = self.settings.get("FOCUSED_EMBEDDINGS")
        if given in (STATIC, KEYWORDS):
            print("Nothing to fetch: what such crawls need is installed with focused.")
            return
        for name in [given] if given else dict.fromkeys(encoder_for([code]) for code in codes.values() or ["en"]):
            load_embeddings(name)
            print(f"{name} is in {model_hub.fetch(source_of(name))}.")
