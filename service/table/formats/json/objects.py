"""JSON objects like the ones before them, read into columns with no Python value for each cell.

Arrow refuses a new or repeated key, a value of another type and any invalid JSON. Such rows are
left to the scanner, which reads them or names the fault.
"""

from collections.abc import Mapping

import polars as pl
import pyarrow as pa
from pyarrow import json as arrow_json

from service.table.cells.values import NUMBER_TYPES
from service.table.formats.source import EXACT_INTEGERS

_NULL = type(None)
_KINDS = [(NUMBER_TYPES, pa.float64()), ({str, _NULL}, pa.string()), ({bool, _NULL}, pa.bool_())]
_BLOCK_BYTES = 2**19


def schema_of(types: Mapping[str, set[type]]) -> pa.Schema | None:
    """From the Python types seen under each key; None if any key has several kinds."""
    fields = [
        (key, next((kind for fitting, kind in _KINDS if seen <= fitting), None))
        for key, seen in types.items()
    ]
    return pa.schema(fields) if fields and all(kind for _, kind in fields) else None


def read_objects(text: str, gap: str, schema: pa.Schema) -> pl.DataFrame | None:
    """The objects that `gap` separates, or None unless each is sure to be read rightly."""
    # Nearly empty objects would stand for a table far larger than their text.
    if text.count("{") * len(schema) > len(text):
        return None
    # Arrow wants a line for each object. A tab or line break that lands in a string is invalid.
    lines = text.encode().replace(b"\n", b"\t").split(b"},") if gap == "," else [text.encode()]
    try:
        table = arrow_json.read_json(
            pa.BufferReader(b"}\n".join(lines)),
            arrow_json.ReadOptions(block_size=_BLOCK_BYTES),
            arrow_json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
    except pa.ArrowException:
        return None
    if gap == "," and table.num_rows != len(lines):
        return None
    frame = pl.DataFrame(table)
    return None if any(map(_may_have_lost_digits, frame.get_columns())) else frame


def _may_have_lost_digits(cells: pl.Series) -> bool:
    return cells.dtype == pl.Float64 and bool((abs(cells.to_numpy()) >= EXACT_INTEGERS).any())
