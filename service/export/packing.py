"""A model's document to and from JSON, with its two large tables kept as arrays.

As Python's floats, beside the parser's own notes, they would take ten times the memory.
"""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from service.blocks import Floats
from service.export.layout import MAX_WIDTH
from service.families.multinomial import MAX_CLASSES
from service.model import Model
from service.model.document import to_document

_ROW = rb"\[[-+.,0-9eE\s]*+\]"
_ROWS = rb"\[\s*+%b(?:\s*+,\s*+%b){0,%d}+\s*+\]" % (_ROW, _ROW, MAX_CLASSES)
# Inside a string, a quote would have a backslash before it.
_TABLE = re.compile(rb'"(?<!\\")(coefficients|theta)"\s*+:\s*+(?:(%b)|(%b))' % (_ROW, _ROWS))
# The lists that grow with a model's levels and words.
_LONG_LIST = re.compile(
    rb'"(?:levels|pooled|words|shares|idf|means|std_errors|metric)"\s*+:\s*+'
    rb'\[(?:\s*+(?:"(?:[^"\\]++|\\.)*+"|[-+.0-9eE]++|null)\s*+,?+){0,%d}+\s*+\]' % MAX_WIDTH
)
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
# Every factor and vocabulary has a few columns of the design that θ has not.
MAX_TABLE_CELLS = 3 * MAX_WIDTH


@dataclass(frozen=True)
class Packed:
    """`rest` is the JSON with a string in the place of each table: its key in `tables`."""

    rest: bytes
    tables: dict[str, Floats]

    def parse(self) -> Any:
        document = orjson.loads(self.rest)
        for name in ("coefficients", "theta") if isinstance(document, dict) else ():
            if isinstance(key := document.get(name), str):
                document[name] = self.tables.get(key, key)
        return document

    def without_long_lists(self) -> bytes:
        """What is left is small in any model that training can make."""
        return _LONG_LIST.sub(b"", self.rest)


def split(text: bytes | bytearray) -> Packed:
    """Whatever is not a plain table of numbers stays in the JSON, for the checks to name."""
    pieces: list[bytes | memoryview] = []
    tables: dict[str, Floats] = {}
    view, done = memoryview(text), 0
    for _, found in zip(range(2), _TABLE.finditer(text), strict=False):
        start, end = found.span(found.lastindex or 0)
        if text.count(b",", start, end) > MAX_TABLE_CELLS:
            continue
        with suppress(ValueError):
            table = np.stack(list(map(_vector, re.compile(_ROW).finditer(text, start, end))))
            tables[key := secrets.token_hex(16)] = table if found.lastindex == 3 else table[0]
            pieces += [view[done:start], orjson.dumps(key)]
            done = end
    return Packed(b"".join([*pieces, view[done:]]) if done else bytes(text), tables)


def _vector(row: re.Match[bytes]) -> Floats:
    if row.string.count(b",", *row.span()) >= MAX_WIDTH:
        raise ValueError("No model has a row so long.")
    return np.array(orjson.loads(memoryview(row.string)[row.start() : row.end()]), np.float64)


def storable(model: Model) -> dict[str, Any]:
    """In ASCII: one emoji would make the text that the database is given four times as large."""
    return {
        name: value if isinstance(value, np.ndarray) else orjson.Fragment(_ascii(value))
        for name, value in to_document(model).items()
    }


def _ascii(value: object) -> bytes:
    text = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    return _NOT_ASCII.sub(lambda run: json.dumps(run[0].decode())[1:-1].encode(), text)
