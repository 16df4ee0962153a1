"""The Open Inference Protocol's tensors, as JSON data or as the bytes that follow the JSON."""

import math
import struct
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.api.schemas.protocols import DATATYPES
from service.errors import InvalidInputError, TooLargeError
from service.table.parsed_columns import Cells
from service.table.rows import Columns

Tensor = Mapping[str, Any]

MAX_VALUES = 5_000_000
# Each becomes an object of Python's, some twenty times the size of a short one.
MAX_STRINGS = 2_000_000
# Comes before each element of a BYTES tensor.
LENGTH = struct.Struct("<I")
JSON_TYPES: dict[str, set[type]] = {
    "O": {str},
    "b": {bool},
    "f": {int, float},
    "i": {int},
    "u": {int},
}


def datatype(dtype: np.dtype[Any]) -> str:
    return next(name for name, known in DATATYPES.items() if known == dtype)


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        detail = f"A request or a reply holds at most {MAX_VALUES:,} values. Send fewer rows."
        raise TooLargeError("too_large", detail)


def to_table(inputs: Sequence[Tensor], binary: bytes, features: Sequence[str]) -> Columns:
    """A table from a tensor for each column, or from one with all the features in order."""
    check_size(sum(math.prod(tensor["shape"]) for tensor in inputs))
    if sum(math.prod(t["shape"]) for t in inputs if t["datatype"] == "BYTES") > MAX_STRINGS:
        detail = f"A request holds at most {MAX_STRINGS:,} BYTES values. Send fewer rows."
        raise TooLargeError("too_large", detail)
    columns, rows = list(_values(inputs, binary)), inputs[0]["shape"][0]
    if len(inputs) == 1 and len(features) > 1 and inputs[0]["shape"] == [rows, len(features)]:
        names, columns = features, [columns[0][i :: len(features)] for i in range(len(features))]
    else:
        names = [tensor["name"] for tensor in inputs]
        for tensor in inputs:
            if tensor["shape"] not in ([rows], [rows, 1]):
                raise _refusal(tensor, f"must be one column of shape [{rows}, 1]")
    return Columns(names, columns)


def to_bytes(values: NDArray[Any]) -> bytes:
    if values.dtype != object:
        return values.tobytes()
    return b"".join(LENGTH.pack(len(text)) + text for text in map(str.encode, values.ravel()))


def to_items(values: NDArray[Any]) -> object:
    return values.ravel().tolist() if values.dtype == object else values.ravel()


def _values(inputs: Sequence[Tensor], binary: bytes) -> Iterator[Cells]:
    start = 0
    for tensor in inputs:
        size = (tensor.get("parameters") or {}).get("binary_data_size")
        if (size is None) == ("data" not in tensor):
            raise _refusal(tensor, "must have either data or a binary_data_size")
        values: Cells
        if size is None:
            values = _from_json(tensor)
        else:
            values, start = _from_bytes(tensor, binary[start : start + size]), start + size
        if len(values) != math.prod(tensor["shape"]):
            raise _misfit(tensor)
        yield values
    if start != len(binary):
        detail = f"The inputs declare {start:,} bytes after the JSON, but {len(binary):,} came."
        raise InvalidInputError("bad_tensor", detail)


def _from_json(tensor: Tensor) -> list[Any]:
    values = tensor["data"]
    if not isinstance(values, list):
        raise _refusal(tensor, "must have a list as its data")
    if set(map(type, values)) == {list}:
        if set(map(len, values)) != {math.prod(tensor["shape"][1:])}:
            raise _misfit(tensor)
        values = list(chain.from_iterable(values))
    if not set(map(type, values)) <= {type(None), *JSON_TYPES[DATATYPES[tensor["datatype"]].kind]}:
        raise _refusal(tensor, f"holds a value that is not {tensor['datatype']}")
    return values


def _from_bytes(tensor: Tensor, raw: bytes) -> Cells:
    dtype, count = DATATYPES[tensor["datatype"]], math.prod(tensor["shape"])
    if dtype.kind != "O":
        if len(raw) != count * dtype.itemsize:
            raise _misfit(tensor)
        return np.frombuffer(raw, dtype)
    texts, end = list[str](), 0
    try:
        for _ in range(count):
            start = end + LENGTH.size
            end = start + LENGTH.unpack_from(raw, end)[0]
            texts.append(raw[start:end].decode())
    except struct.error:
        raise _misfit(tensor) from None
    except UnicodeDecodeError:
        raise _refusal(tensor, f"is not UTF-8 at element {len(texts)}") from None
    if end != len(raw):
        raise _misfit(tensor)
    return texts


def _misfit(tensor: Tensor) -> InvalidInputError:
    return _refusal(tensor, f"has data that does not fit its shape, {tensor['shape']}")


def _refusal(tensor: Tensor, fault: str) -> InvalidInputError:
    return InvalidInputError("bad_tensor", f"The input {tensor['name'][:200]!r} {fault}.")
