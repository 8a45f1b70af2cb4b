"""Text from the web, made safe to print."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")


def printable(text: str) -> str:
    """Return `text` on one line, without control characters that a terminal would act on."""
    return _CONTROLS.sub(" ", text)
