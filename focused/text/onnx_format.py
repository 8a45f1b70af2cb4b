"""The few messages of onnx.proto that a graph needs, as bytes. The onnx package would add 16 MB to every install."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

Attribute = int | float | list[int]

_IR_VERSION = 8
_ELEMENT_TYPES = {"float32": 1, "int8": 3}
_FLOAT, _INT, _INTS = 1, 2, 7  # the types of an attribute
_VARINT, _WITH_LENGTH, _FOUR_BYTES = 0, 2, 5  # the wire types of Protocol Buffers


def model(
    nodes: Sequence[bytes], constants: Sequence[bytes], ends: tuple[str, str], opsets: Mapping[str, int]
) -> bytes:
    """Return a ModelProto. `ends` names its input and its output, both of floats, and `opsets` is by domain."""
    of_floats = _field(1, _field(1, _ELEMENT_TYPES["float32"]))
    given, returned = (_field(1, name) + _field(2, of_floats) for name in ends)
    graph = _field(1, *nodes) + _field(2, "graph") + _field(5, *constants) + _field(11, given) + _field(12, returned)
    imports = [_field(1, domain) + _field(2, version) for domain, version in opsets.items()]
    return _field(1, _IR_VERSION) + _field(7, graph) + _field(8, *imports)


def node(operator: str, domain: str, inputs: Sequence[str], output: str, attributes: Mapping[str, Attribute]) -> bytes:
    """Return a NodeProto."""
    packed = [_attribute(name, value) for name, value in attributes.items()]
    return _field(1, *inputs) + _field(2, output) + _field(4, operator) + _field(5, *packed) + _field(7, domain)


def tensor(name: str, values: NDArray[Any]) -> bytes:
    """Return a TensorProto."""
    element_type = _ELEMENT_TYPES[values.dtype.name]
    return _field(1, *values.shape) + _field(2, element_type) + _field(8, name) + _field(9, values.tobytes())


def _attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, float):
        return _field(1, name) + _field(2, value) + _field(20, _FLOAT)
    if isinstance(value, int):
        return _field(1, name) + _field(3, value) + _field(20, _INT)
    return _field(1, name) + _field(8, *value) + _field(20, _INTS)


def _field(number: int, *values: int | float | str | bytes) -> bytes:
    """Return the field of this number, once for each value. No integer may be negative."""
    parts = []
    for value in values:
        if isinstance(value, int):
            parts += [_varint(number << 3 | _VARINT), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | _FOUR_BYTES), struct.pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | _WITH_LENGTH), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    higher, lowest = divmod(number, 128)
    return bytes([128 + lowest]) + _varint(higher) if higher else bytes([lowest])
