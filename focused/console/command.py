"""What our commands share."""

import argparse
import io
import os
import sys
from abc import abstractmethod
from pathlib import Path

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError

from focused.base.errors import FocusedError, complain
from focused.base.spelling import Spelling, set_spelling
from focused.base.terminal import program
from focused.console.flags import unknown_flag
from focused.console.process import stop_collecting_loaded


class PlainCommand(ScrapyCommand):
    """A command that runs no crawler of its own, and whose errors are one line."""

    requires_crawler_process = False

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        name_program(parser)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args and args[0].startswith("-"):
            self.exitcode = complain(unknown_flag(args[0], opts))
            return
        if args:
            raise UsageError(f"unrecognized arguments: {' '.join(args)}")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a title may not fit the terminal's encoding
        assert self.settings is not None
        if (trust := self.settings["FOCUSED_TRUST_MODEL"]) is not None:
            os.environ["FOCUSED_TRUST_MODEL"] = str(trust)  # for whatever loads a model, in any process of the command
        try:
            self.execute(opts)
        except FocusedError as error:
            self.exitcode = complain(error)
        except BrokenPipeError:
            pass  # whoever read the output has seen enough
        except OSError as error:
            self.exitcode = complain(FocusedError(f"{error.filename or 'A file'}: {error.strerror}."))
        stop_collecting_loaded()

    @abstractmethod
    def execute(self, opts: argparse.Namespace) -> None: ...


def name_program(parser: argparse.ArgumentParser) -> None:
    """Make the parser's usage begin with the program that the user ran, and messages name options as its flags."""
    set_spelling(Spelling.FLAGS)
    parser.formatter_class = argparse.HelpFormatter  # Scrapy's takes any line that ends in a colon for a heading
    parser.usage = program() + str(parser.usage).removeprefix("scrapy")


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topics", type=Path, help="a JSON file of labelled topics; see docs/training.md")
    parser.add_argument("warcs", type=Path, nargs="+", metavar="warc", help="WARC files, or folders of them")
    parser.add_argument("--seed", type=int, default=0, help="for everything drawn at random (default: 0)")
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: one a core)")
