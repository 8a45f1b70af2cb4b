"""Array types, and the few operations that NumPy lacks."""

from collections.abc import Sequence
from typing import Any, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]

Amount = TypeVar("Amount", float, Floats)


def key_of(text: str) -> int:
    """Hash `text` to 32 bits, alike in every process."""
    return crc32(text.encode(errors="replace"))


def sigmoid(log_odds: ArrayLike) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * np.asarray(log_odds)))


def log_sigmoid(log_odds: Floats) -> Floats:
    """Return log-probabilities, which keep the order of `log_odds` where probabilities would round to 0 or 1."""
    return np.asarray(-np.logaddexp(0.0, -log_odds.astype(np.float64)))


def logit(probability: ArrayLike) -> Floats:
    clipped = np.minimum(np.maximum(probability, 1e-3), 1 - 1e-3)
    return np.asarray(np.log(clipped / (1 - clipped)))


def saturate(amount: Amount, half: float) -> Amount:
    """Map an amount to the range from 0 to 1, where `half` gives one half."""
    return amount / (amount + half)


def unit(vectors: Floats) -> Floats:
    """Scale a vector, or each row, to length 1. Zero stays zero."""
    return np.asarray(vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-9))


def reduce_runs(operation: np.ufunc, values: NDArray[Any], lengths: Integers) -> NDArray[Any]:
    """Reduce consecutive runs of `values` that have these lengths. An empty run gives zero."""
    filled = lengths > 0
    starts = np.cumsum(lengths) - lengths
    reduced = np.zeros((len(lengths), *values.shape[1:]), values.dtype)
    if len(values):
        reduced[filled] = operation.reduceat(values, starts[filled])
    return reduced


def sum_runs(table: Floats, rows: Integers, lengths: Integers) -> Floats:
    """Return `reduce_runs(np.add, table[rows], lengths)`, several times faster for short runs of wide rows."""
    order = np.argsort(-lengths, kind="stable")
    starts = (np.cumsum(lengths) - lengths)[order]
    sums = np.zeros((len(lengths), table.shape[1]), table.dtype)
    for step, running in enumerate((len(lengths) - np.cumsum(np.bincount(lengths))[:-1]).tolist()):
        sums[:running] += table.take(rows[starts[:running] + step], axis=0)
    return sums.take(np.argsort(order), axis=0)


def by_name(values: Floats, names: Sequence[str], wanted: Sequence[str]) -> Floats:
    """Return the values for the `wanted` names, with zero for any that has none."""
    known = dict(zip(names, values, strict=True))
    return np.array([known.get(name, 0) for name in wanted], values.dtype)


def with_room(values: NDArray[Any], size: int) -> NDArray[Any]:
    """Return `values`, or a zero-padded copy, with at least `size` rows."""
    if len(values) >= size:
        return values
    grown = np.zeros((2 * size, *values.shape[1:]), values.dtype)
    grown[: len(values)] = values
    return grown
