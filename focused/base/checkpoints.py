"""Objects saved to be taken up again by the same code. One that does not fit is simply missing.

It is a pickle that names no module, and can make only plain containers and the classes that its reader lists.
It cannot call those classes, or change them, so one that someone else wrote runs no code.
"""

import io
import pickle
import sys
import zlib
from collections import Counter, OrderedDict, deque
from collections.abc import Collection, Mapping
from enum import Enum
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from focused.base.files import replacing
from focused.base.version import __version__

FORMAT_VERSION = 1
LARGE_BYTES = 2**20  # an array from this size on is stored without its zeros

_CONTAINERS = (Counter, OrderedDict, deque)
_PLAIN = frozenset((str, int, float, bool, bytes, tuple, list, dict))


def digest_of(*values: object) -> str:
    return blake2b(repr(values).encode(errors="replace"), digest_size=16).hexdigest()


class Checkpoint:
    """A file that holds one value, which may be made only of plain containers and the listed classes."""

    def __init__(self, path: Path, classes: Collection[type], given: Mapping[str, object] | None = None) -> None:
        """Name the file and the `classes`. What is `given` is not saved, but referred to by its name."""
        self._path = path
        self._named = {kind.__name__: kind for kind in (*_CONTAINERS, *classes)} | dict(given or {})
        self._code = [_source_of(module) for module in sorted({kind.__module__ for kind in classes})]

    def save(self, value: object, basis: object) -> None:
        """Write the value. `basis` is all else that must be the same for it to hold."""
        data = io.BytesIO()
        _Saver(data, self._named).dump(value)
        self._path.parent.mkdir(exist_ok=True)
        with replacing(self._path) as file:
            file.write(self._head(basis, data.getbuffer()))
            file.write(data.getbuffer())

    def load(self, basis: object) -> Any:
        try:
            with self._path.open("rb") as file:
                head, data = file.readline(200), file.read()
            return _Loader(io.BytesIO(data), self._named).load() if head == self._head(basis, data) else None
        except Exception:  # unpickling what we did not write can raise anything
            return None

    def _head(self, basis: object, data: bytes | memoryview) -> bytes:
        fit = digest_of(__version__, sys.byteorder, self._code, basis)
        return f"focused checkpoint {FORMAT_VERSION} {fit} {zlib.crc32(data)}\n".encode()


@cache
def _source_of(name: str) -> int:
    module: Any = sys.modules[name]
    return zlib.crc32(module.__loader__.get_data(module.__file__))


class _Saver(pickle.Pickler):
    def __init__(self, file: io.BytesIO, named: Mapping[str, object]) -> None:
        super().__init__(file, 5)
        self._names = {id(value): name for name, value in named.items()}

    def reducer_override(self, value: Any) -> Any:
        """Have an instance made by calling what the loader gives for its class."""
        kind = type(value)
        if id(kind) not in self._names or kind in _CONTAINERS:
            return NotImplemented
        _, arguments, *state = value.__reduce_ex__(5)
        if arguments != (kind,):
            raise pickle.PicklingError(f"{kind.__name__} needs arguments to be made")
        return kind, (), *state

    def persistent_id(self, value: Any) -> tuple[Any, ...] | None:
        if type(value) in _PLAIN:
            return None
        if id(value) in self._names:
            return "named", self._names[id(value)]
        if isinstance(value, Enum):
            return "member", self._names[id(type(value))], value.value
        if isinstance(value, np.ndarray | np.generic):
            form = (dtype_to_descr(value.dtype), value.shape, isinstance(value, np.generic))
            if value.nbytes < LARGE_BYTES or value.itemsize not in (4, 8):
                return "array", *form, value.tobytes(), b""
            words = np.ascontiguousarray(value).ravel().view(f"u{value.itemsize}")
            is_used = words != 0
            if 2 * np.count_nonzero(is_used) > len(words):
                return "array", *form, words.tobytes(), b""
            return "array", *form, words.take(np.flatnonzero(is_used)).tobytes(), np.packbits(is_used).tobytes()
        if isinstance(value, type):
            raise pickle.PicklingError(f"{value.__name__} is not listed for the checkpoint")
        return None


def _maker(kind: Any) -> Any:
    """Return a function that makes an instance without running any of our code."""
    return (lambda *parts: kind(*parts)) if kind in _CONTAINERS else lambda: kind.__new__(kind)


class _Loader(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, named: Mapping[str, Any]) -> None:
        super().__init__(file)
        self._named = named

    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(name)

    def persistent_load(self, key: Any) -> Any:
        if key[0] == "member":
            return {member.value: member for member in self._named[key[1]]}[key[2]]
        if key[0] == "named":
            named = self._named[key[1]]
            return _maker(named) if isinstance(named, type) else named
        _, description, shape, is_scalar, data, used = key
        stored = np.frombuffer(data, descr_to_dtype(description))
        if not used:
            return stored[0] if is_scalar else stored.reshape(shape).copy()
        array = np.zeros(shape, stored.dtype)
        array.put(np.flatnonzero(np.unpackbits(np.frombuffer(used, np.uint8)).view(bool)), stored)
        return array
