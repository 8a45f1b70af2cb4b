"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, *, is_contested: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only when all went well. `is_contested` if others may write it too."""
    partial = path.with_name(f".{path.name}.{os.getpid() if is_contested else ''}partial")
    try:
        partial.unlink(missing_ok=True)  # in someone else's folder, it could be a link to any file
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def shipped(name: str) -> Traversable:
    """Return a file of the models folder, which is inside the package in a wheel or an egg."""
    packaged = files("focused") / "models" / name
    return packaged if packaged.is_file() else Path(__file__).parents[2] / "models" / name
