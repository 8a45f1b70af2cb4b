"""The errors that a user can act on."""

import sys

from focused.terminal import printable


class FocusedError(Exception):
    """Stop, and show this message: one plain line with the cause and the way out."""


def complain(error: FocusedError) -> int:
    """Show the error, and return the exit status for it."""
    print(f"Error: {printable(str(error))}", file=sys.stderr)
    return 1
