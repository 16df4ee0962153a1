"""Predictions as CSV that is safe to open in a spreadsheet."""

import os
from collections.abc import Iterable
from itertools import chain, islice
from typing import IO

import numpy as np
import orjson
import polars as pl

from service.actions.predictions import Batch
from service.api.reply_columns import column_names, numbers, row_warnings

# What a spreadsheet would take for a formula.
FORMULA = r"^(\s*[=+\-@]|[\t\r])"
NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
# An id such as -A7 or @bob can call no function and name no other file. A mark would break joins.
WORD = r"^[-+@][\w.\-]*$"
NEEDS_QUOTES = r'^$|[",\r\n]'
NAMES_AT_ONCE = 2**8


def write(batches: Iterable[Batch], file: IO[bytes]) -> None:
    for batch in batches:
        if batch.first_row == 0:
            _write_header(batch, file)
        _write_rows(batch, file)


def _write_header(batch: Batch, file: IO[bytes]) -> None:
    names = column_names(batch)
    while some := list(islice(names, NAMES_AT_ONCE)):
        file.write(",".join(_as_fields(pl.Series(some))).encode() + b",")
    file.seek(-1, os.SEEK_CUR)
    file.write(b"\n")


def _write_rows(batch: Batch, file: IO[bytes]) -> None:
    """Kept cells, and all the numbers, are each one column here: Polars pays for every column."""
    kept = _as_fields(pl.Series(list(chain.from_iterable(batch.kept.values())), dtype=pl.String))
    columns = [kept.slice(start, batch.rows) for start in range(0, len(kept), batch.rows)]
    labels = pl.Series(batch.prediction.predictions, strict=False)
    columns.append(_as_fields(labels) if labels.dtype == pl.String else labels)
    if blocks := [values.reshape(batch.rows, -1) for _, _, values in numbers(batch)]:
        matrix = np.ascontiguousarray(np.hstack(blocks))
        text = orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        columns.append(pl.Series(text[2:-2].split("],[")))
    columns.append(_as_fields(pl.Series(row_warnings(batch), dtype=pl.String)))
    frame = pl.DataFrame({str(position): cells for position, cells in enumerate(columns)})
    file.write(frame.write_csv(include_header=False, quote_style="never").encode())


def _as_fields(cells: pl.Series) -> pl.Series:
    if cells.null_count() == len(cells):
        return cells
    is_formula = cells.str.contains(FORMULA) & ~cells.str.contains(f"{NUMBER}|{WORD}")
    cells = ("'" + cells).zip_with(is_formula, cells)
    quoted = '"' + cells.str.replace_all('"', '""', literal=True) + '"'
    return quoted.zip_with(cells.str.contains(NEEDS_QUOTES), cells)
