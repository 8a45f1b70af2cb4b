"""A harmless stand-in for code in a pickle."""

from pathlib import Path


class Probe:
    """Unpickling it makes an empty file."""

    def __init__(self, path):
        self._path = path

    def __reduce__(self):
        return Path.touch, (self._path,)
