"""Picking rows from batches, by their place or by what they hold."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl

from service.blocks import Mask
from service.table.cells.column import Cells
from service.table.cells.dates import ORDERS
from service.table.cells.names import fold
from service.table.cells.numerals import MARKS
from service.table.chunk import Numbers
from service.table.formats.format import TableFile
from service.table.formats.source import Batch

# Batches, each with whether it is the last.
type Marked[B: Batch] = Generator[tuple[B, bool]]


def with_last[B: Batch](batches: Generator[B]) -> Marked[B]:
    """Batches with no rows are passed over."""
    held = None
    with closing(batches):
        for batch in (batch for batch in batches if len(batch.row_numbers)):
            if held:
                yield held, False
            held = batch
    if held:
        yield held, True


def where[B: Batch](batch: B, keep: Mask) -> B:
    if keep.all():
        return batch
    mask = pl.Series(keep)
    columns = {name: cells.filter(mask) for name, cells in batch.columns.items()}
    return replace(batch, columns=columns, row_numbers=batch.row_numbers[keep])


def with_empty_rows(batch: Batch, places: Sequence[int]) -> Batch:
    """With a row of nulls at each of these row numbers."""
    numbers = np.concatenate([batch.row_numbers, np.array(places, np.intp)])
    order = np.argsort(numbers)
    columns = {
        name: cells.extend_constant(None, len(places)).gather(order)
        for name, cells in batch.columns.items()
    }
    return Batch(columns, numbers[order])


def misfits(batch: Batch, file: TableFile) -> Mask:
    """The rows with a word where a model needs a number or a date."""
    found = np.zeros(len(batch.row_numbers), bool)
    for name, series in batch.columns.items():
        column = file.needed.get(fold(name))
        if column and column.type in ("number", "date") and series.dtype == pl.String:
            cells = Cells(series, column.spelling.na).without_notation(column.spelling)
            readings = np.array([cells.measures(way) for way in (*MARKS, *ORDERS)])
            found |= np.isinf(readings).all(axis=0)
    return found


def blank(columns: Iterable[pl.Series]) -> Mask:
    """The rows that hold nothing in any of these columns."""
    empty = np.ones(1, bool)
    # Numbers are the quickest to rule rows out.
    for cells in sorted(columns, key=lambda cells: cells.dtype == pl.String):
        is_text = cells.dtype == pl.String
        found = cells.str.strip_chars().eq("").fill_null(True) if is_text else cells.is_null()
        if not (empty := empty & found.to_numpy()).any():
            break
    return empty


def numbers(series: pl.Series) -> Numbers:
    """NaN for a missing cell, and infinity for a word."""
    cells = Cells(series, ())
    if not np.isinf(with_point := cells.measures(".")).any():
        return with_point
    return min(with_point, cells.measures(","), key=lambda read: np.isinf(read).sum())
