"""Results that later fits can use again. They are kept in .cache, beside the labelled sets."""

import pickle
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import focused
from fitting.labelled_sets import LabelledSet
from focused.base.files import replacing, shipped

Result = TypeVar("Result")


def cache_folder(labelled: LabelledSet) -> Path:
    folder = labelled.folder.parent / ".cache"
    folder.mkdir(exist_ok=True)
    return folder


def cached(folder: Path, key: object, make: Callable[[], Result]) -> Result:
    """Return what `make` returns. It is called once for each `repr` of a key."""
    path = folder / sha256(repr(key).encode()).hexdigest()
    if not path.exists():
        folder.mkdir(exist_ok=True)
        result = make()
        with replacing(path) as file:
            pickle.dump(result, file)
    return pickle.loads(path.read_bytes())


@cache
def code_checksum() -> str:
    """Return a checksum of the code and the models that a page's features depend on."""
    sources = sorted(Path(focused.__file__).parent.rglob("*.py"))
    sources += map(Path(__file__).with_name, ("frames.py", "page_index.py", "pools.py", "scorer_features.py"))
    models = map(shipped, ("words.npz", "framing.npz", "wordnet.npz.zst", "blocks.npz"))
    return sha256(b"".join(path.read_bytes() for path in (*sources, *models))).hexdigest()
