"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only when all went well."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def shipped(name: str) -> Traversable:
    """Return a file of the models folder, which is inside the package in a wheel or an egg."""
    packaged = files("focused") / "models" / name
    return packaged if packaged.is_file() else Path(__file__).parents[2] / "models" / name
