"""Picking rows from batches."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from service.blocks import Mask
from service.table.formats.source import Batch

B = TypeVar("B", bound=Batch)
# Batches, each with whether it is the last.
Marked = Generator[tuple[B, bool], None, None]


def with_last(batches: Generator[B, None, None]) -> Marked[B]:
    """Batches with no rows are passed over."""
    held = None
    with closing(batches):
        for batch in (batch for batch in batches if len(batch.row_numbers)):
            if held:
                yield held, False
            held = batch
    if held:
        yield held, True


def where(batch: B, keep: Mask) -> B:
    if keep.all():
        return batch
    mask = pl.Series(keep)
    columns = {name: cells.filter(mask) for name, cells in batch.columns.items()}
    return replace(batch, columns=columns, row_numbers=batch.row_numbers[keep])


def blank(columns: Iterable[pl.Series]) -> Mask:
    """The rows that hold nothing in any of these columns."""
    empty = np.ones(1, bool)
    for cells in columns:
        is_text = cells.dtype == pl.String
        found = cells.str.strip_chars().eq("").fill_null(True) if is_text else cells.is_null()
        if not (empty := empty & found.to_numpy()).any():
            break
    return empty
