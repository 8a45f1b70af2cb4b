"""The options and the error handling that the fitting commands share."""

import argparse
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

from focused.base.errors import FocusedError

MODELS = Path(__file__).parents[1] / "models"


def parser_for(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def parser_for_fit(description: str | None, *, has_share: bool = False) -> argparse.ArgumentParser:
    """Return the parser of a command that fits a model on labelled sets."""
    parser = parser_for(description)
    parser.add_argument("data", type=Path, help="a folder of labelled sets")
    parser.add_argument("--without", nargs="+", default=[], metavar="SET", help="sets to leave out")
    parser.add_argument("--out", type=Path, default=MODELS, help="the folder to write to (default: models)")
    if has_share:
        parser.add_argument("--share", type=_share, default=1.0, help="the share of the topics to use (default: 1)")
    return parser


def _share(text: str) -> float:
    try:
        if 0 < (share := float(text)) <= 1:
            return share
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("give a number above 0 and up to 1")


def run(main: Callable[[], None]) -> None:
    """Run a command, and end it with one line if its input is bad."""
    # joblib replaces a process whose parsed pages have piled up, which does no harm.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    try:
        main()
    except FocusedError as error:
        sys.exit(str(error))
