"""The errors that a user can act on."""

from importlib.util import find_spec

from focused.base.terminal import say


class FocusedError(Exception):
    """An error that ends the command. Its message is one plain line with the cause and the way out."""


class ArgumentError(FocusedError, ValueError):
    """An argument is unknown, or has a bad value."""


def need_extra(module: str, extra: str, what: str, *, package: str = "") -> None:
    if find_spec(module) is None:
        raise FocusedError(f"{what} needs the {extra} extra: pip install {package or module}")


def complain(error: FocusedError) -> int:
    """Show the error, and return the exit status for it."""
    say(f"Error: {error}")
    return 1
