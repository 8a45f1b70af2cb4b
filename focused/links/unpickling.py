"""Reading a joblib file without running code from it: only plain data, arrays and scikit-learn's estimators.

Arrays and their types are made here from checked parts, since NumPy's own `__setstate__` believes what it is told.
"""

import bz2
import gzip
import lzma
import math
import pickle
import re
from collections.abc import Callable
from importlib import import_module
from typing import IO, Any

import numpy as np

MAX_MODEL_BYTES = 2**30  # decompressed; a shipped model has under 1 MB, and a forest of 100 full trees about 200
MAX_MODEL_STEPS = 2_000_000  # pickle instructions; a tree of a forest takes about 150

# Those with classifiers and the numeric steps of a pipeline. Others can open files.
_ESTIMATOR_MODULES = re.compile(
    r"sklearn\.(?:calibration|cluster|compose|covariance|cross_decomposition|decomposition|discriminant_analysis|dummy"
    r"|ensemble|feature_selection|frozen|gaussian_process|impute|isotonic|kernel_approximation|linear_model|mixture"
    r"|model_selection|multiclass|multioutput|naive_bayes|neighbors|neural_network|pipeline|preprocessing"
    r"|feature_extraction\.text|random_projection|semi_supervised|svm|tree)(?:\.(?!tests)_?[a-z]\w*)*"
)
# What fitted estimators hold, by module.
_PARTS = {
    "builtins": "slice|complex|int|float|bool",
    "collections": "OrderedDict|defaultdict",
    "focused.api.models": "LinkClassifier",
    "numpy": r"bool_?|u?int\d+|float\d+",
    "numpy.random._mt19937": "MT19937",
    "numpy.random._pcg64": "PCG64",
    "numpy.random._pickle": "__(?:generator|bit_generator|randomstate)_ctor",
    "numpy.random.bit_generator": "(?:__pyx_unpickle_)?SeedSequence",
    "scipy.sparse._csr": "csr_(?:matrix|array)",
    "sklearn._loss._loss": r"(?:__pyx_unpickle_)?Cy\w+",
    "sklearn._loss.link": r"\w+Link|\w+Logit|Interval",
    "sklearn._loss.loss": r"\w+(?:Loss|Error)",
    "sklearn.calibration": "_CalibratedClassifier",
    "sklearn.compose._column_transformer": "_RemainderColsList|make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif",
    "sklearn.feature_selection._univariate_selection": "f_classif|chi2",
    "sklearn.gaussian_process.kernels": r"\w*Kernel|RBF|Matern|RationalQuadratic|DotProduct|Sum|Product",
    "sklearn.linear_model._sgd_fast": r"\w*(?:Hinge|Huber|Insensitive)",
    "sklearn.metrics._classification": r"[a-z]\w+_(?:score|loss)",
    "sklearn.metrics._dist_metrics": r"newObj|\w+Distance\d*",
    "sklearn.metrics._ranking": r"[a-z]\w+_score",
    "sklearn.metrics._scorer": r"_\w*Scorer",
    "sklearn.model_selection._split": r"\w*(?:KFold|Split)",
    "sklearn.neighbors._ball_tree": "newObj|BallTree",
    "sklearn.neighbors._kd_tree": "newObj|KDTree",
    "sklearn.neural_network._stochastic_optimizers": r"\w+Optimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils._metadata_requests": "(?:Method)?MetadataRequest",
}
# An estimator calls the methods that the first four name. `memory` and `input` would have it open files.
_METHODS: tuple[str | None, ...] = (
    None,
    "auto",
    "drop",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
)
_SAFE_VALUES = dict.fromkeys(("stack_method", "stack_method_", "response_method", "_response_method"), _METHODS)
_SAFE_VALUES |= {"memory": (None,), "importance_getter": ("auto",), "input": ("content",)}


class UntrustedError(Exception):
    """The file holds something that is not on the list. The message names it."""


class TooLargeError(Exception):
    """The file is past a limit. The message names it."""


def load_untrusted(file: IO[bytes]) -> Any:
    """Return what `joblib.load` would. Damaged bytes may raise any exception."""
    stream = _Limited(_decompressed(file))
    value = _Unpickler(stream).load()
    if stream.read(1):  # this also reaches the checksum
        raise pickle.UnpicklingError("data after the end")
    return value


def _decompressed(file: IO[bytes]) -> Any:
    from joblib.compressor import BinaryZlibFile

    opening = file.read(2)
    file.seek(0)
    openers: dict[bytes, Callable[..., Any]] = {
        b"x": BinaryZlibFile,
        b"\x1f\x8b": gzip.open,
        b"BZ": bz2.open,
        b"\xfd7": lzma.open,
        b"]\0": lzma.open,
    }
    return next((opener(file, "rb") for magic, opener in openers.items() if opening.startswith(magic)), file)


class _Limited:
    """A stream, with what it may still cost. Pickles inside a pickle share it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.bytes_left = MAX_MODEL_BYTES
        self.steps_left = MAX_MODEL_STEPS

    def read(self, size: int) -> bytes:
        if size > self.bytes_left:
            raise TooLargeError(f"{MAX_MODEL_BYTES // 2**20:,} MiB")
        data = self._file.read(size)
        self.bytes_left -= len(data)
        return data

    def readline(self) -> bytes:
        return self._file.readline(1000)  # only a name is written as a line


class _Draft:
    """Stands for a NumPy object until its state has been read."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments


class _TypeDraft(_Draft):
    pass


class _ArrayDraft(_Draft):
    pass


class _MaskedDraft(_Draft):
    pass


class _JoblibDraft(_Draft):
    """Stands for an array whose bytes follow it in the file, outside the pickle."""


def _dtype(code: str, state: tuple[Any, ...]) -> np.dtype[Any]:
    _, order, subarray, names, fields, size = state[:6]
    if subarray or not re.fullmatch(r"[biufcOSUV]\d+", code):
        raise UntrustedError(f"an array of type {code}")
    if names is None:
        return np.dtype(object) if code[0] == "O" else np.dtype(code).newbyteorder(order)
    formats, offsets = zip(*(fields[name][:2] for name in names), strict=True)
    kind = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    if kind.hasobject:
        raise UntrustedError("an array of records with objects")
    return kind


def _array(data: Any, kind: np.dtype[Any], shape: tuple[int, ...], order: Any) -> Any:
    """Return an array of this data. Bytes never become objects, since `frombuffer` refuses that."""
    if isinstance(data, list):
        return np.fromiter(data, object, len(data)).reshape(shape)
    return np.frombuffer(data, kind).reshape(shape, order=order).copy("K")


def _scalar(kind: np.dtype[Any], data: bytes) -> Any:
    return np.frombuffer(data, kind)[0] if kind.itemsize else kind.type()


_SUBSTITUTES: dict[str, Any] = {
    "joblib.numpy_pickle.NumpyArrayWrapper": _JoblibDraft,
    "numpy.dtype": _TypeDraft,
    "numpy.ndarray": None,  # only ever an argument
    "numpy.core.multiarray._reconstruct": _ArrayDraft,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _array,
    "numpy.ma.MaskedArray": None,
    "numpy.ma.core.MaskedArray": None,
    "numpy.ma.core._mareconstruct": _MaskedDraft,
}


def _is_estimator(found: Any) -> bool:
    from sklearn.base import BaseEstimator

    is_class = isinstance(found, type) and issubclass(found, BaseEstimator)
    return is_class and _ESTIMATOR_MODULES.fullmatch(found.__module__) is not None


class _Unpickler(pickle._Unpickler):
    """An unpickler that makes only what is listed. It extends the Python one, as joblib needs a hook on BUILD."""

    stack: list[Any]
    memo: dict[int, Any]
    read: Callable[[int], bytes]

    def __init__(self, stream: _Limited) -> None:
        super().__init__(stream)
        self._stream = stream
        self._found: list[Any] = []
        self._built: list[Any] = []
        self.dispatch = self  # type: ignore[assignment, misc]

    def load(self) -> Any:
        value = super().load()
        for built in self._built:  # only now, since a list can be changed after it has been given away
            _check_attributes(built)
        return value

    def __getitem__(self, opcode: int) -> Callable[[Any], None]:
        self._stream.steps_left -= 1
        if self._stream.steps_left < 0:
            raise TooLargeError(f"{MAX_MODEL_STEPS:,} pickle instructions")
        return _INSTRUCTIONS[opcode]

    def find_class(self, module: str, name: str) -> Any:
        path = f"{module}.{name}"
        if (plain := path.replace("numpy._core.", "numpy.core.")) in _SUBSTITUTES:
            found = _SUBSTITUTES[plain]
        elif module in _PARTS and re.fullmatch(_PARTS[module], name):
            found = getattr(import_module(module), name)
        elif _ESTIMATOR_MODULES.fullmatch(module):
            found = vars(import_module(module)).get(name)
            if not _is_estimator(found):
                raise UntrustedError(path)
        else:
            raise UntrustedError(path)
        if not self._is_found(found):
            self._found.append(found)
        return found

    def _is_found(self, value: Any) -> bool:
        return any(value is found for found in self._found)

    def reduce(self) -> None:
        function, arguments = self.stack[-2:]
        if not self._is_found(function) or (function.__name__.endswith("_ctor") and len(arguments) > 1):
            raise UntrustedError("a call of an object")
        self.stack[-2:] = [function(*arguments)]

    def bytearray8(self) -> None:
        """Read a bytearray within the stream's limit. Python's own allocates whatever length is claimed."""
        self.stack.append(bytearray(self.read(int.from_bytes(self.read(8), "little"))))

    def build(self) -> None:
        target, state = self.stack[-2:]
        if isinstance(target, _Draft):
            self.stack[-2:] = [made := self._finish(target, state)]
            if (key := next((key for key in reversed(self.memo) if self.memo[key] is target), None)) is not None:
                self.memo[key] = made
            return
        is_listed = self._is_found(type(target)) or type(target).__module__.startswith("numpy.random.")
        if not is_listed or isinstance(target, np.generic):
            raise UntrustedError(f"a change to a {type(target).__name__}")
        if not isinstance(state, dict) and not hasattr(target, "__setstate__"):
            raise UntrustedError(f"an unusual state of a {type(target).__name__}")
        if isinstance(state, dict) and any(name.startswith("__") for name in state):
            raise UntrustedError(f"a special attribute of a {type(target).__name__}")
        self._built.append(target)
        super().load_build()  # type: ignore[misc]

    def _finish(self, draft: _Draft, state: Any) -> Any:
        if isinstance(draft, _TypeDraft):
            return _dtype(draft.arguments[0], state)
        if isinstance(draft, _JoblibDraft):
            return self._following_array(state)
        _, shape, kind, is_fortran, data, *masking = state
        order = "F" if is_fortran else "C"
        array = _array(data, kind, shape, order)
        if isinstance(draft, _MaskedDraft):
            return np.ma.MaskedArray(array, _array(masking[0], np.dtype(bool), shape, order))
        return array

    def _following_array(self, state: dict[str, Any]) -> Any:
        kind, shape = state["dtype"], state["shape"]
        if kind.hasobject:
            return _Unpickler(self._stream).load()
        if state.get("numpy_array_alignment_bytes") is not None:
            self._stream.read(self._stream.read(1)[0])
        size = math.prod(map(int, shape)) * kind.itemsize
        return _array(self._stream.read(max(size, 0)), kind, shape, state["order"])


def _check_attributes(built: Any) -> None:
    for name, safe in _SAFE_VALUES.items():
        value = getattr(built, "__dict__", {}).get(name, safe[0])
        if not all(isinstance(part, str | None) and part in safe for part in _listed(value)):
            raise UntrustedError(f"a {type(built).__name__} with its own {name}")


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


_INSTRUCTIONS: dict[int, Callable[[Any], None]] = pickle._Unpickler.dispatch | {
    pickle.REDUCE[0]: _Unpickler.reduce,
    pickle.BUILD[0]: _Unpickler.build,
    pickle.BYTEARRAY8[0]: _Unpickler.bytearray8,
}
for _unused in (pickle.INST, pickle.OBJ, pickle.EXT1, pickle.EXT2, pickle.EXT4):  # other ways to call or import
    del _INSTRUCTIONS[_unused[0]]
