"""Rows in a text file or a sheet that are no data: empty ones, repeated headers and totals."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.notices import Notice
from service.table.cells.names import SPACES
from service.table.formats.grid.layout import Layout
from service.table.formats.grid.totals import count_footer_rows, subtotals
from service.table.formats.source import Batch, Batches, TableSource

_MAX_EMPTY_ROWS = 10


def grid_source(
    layout: Layout, batches: Callable[[], Batches], reading: dict[str, Any], unit: str
) -> TableSource:
    reading |= {"header": bool(layout.header), "skip": layout.skip}

    def data_rows() -> Batches:
        with closing(batches()) as rows:
            yield from _data_rows(rows, layout.header, source)

    source = TableSource(data_rows, reading, unit)
    source.notices += layout.notices
    source.unnamed = layout.unnamed
    return source


def _data_rows(batches: Batches, header: Sequence[str], source: TableSource) -> Batches:
    held: Batch | None = None
    empty: list[int] = []
    cleared: list[int] = []
    has_subtotals = False
    for batch in batches:
        # In a file of one column, an empty line between rows is a missing cell.
        if len(batch.columns) > 1:
            batch, row_numbers = _without_empty_rows(_without_headers(batch, header, source))
            cleared = [*cleared, *row_numbers][:_MAX_EMPTY_ROWS]
            batch, has_subtotals = _without_subtotals(batch, has_subtotals, source)
        empty = [*empty, *batch.empty_rows][:_MAX_EMPTY_ROWS]
        if len(batch.row_numbers):
            if held:
                yield held
            held = batch
    if held:
        # Blank lines at the end are no rows, but a line of separators may have been one.
        between = [place for place in empty if place < held.row_numbers[-1]]
        source.empty_rows = sorted([*between, *cleared])[:_MAX_EMPTY_ROWS]
        yield _without_footer(held, source)


def _without_headers(batch: Batch, header: Sequence[str], source: TableSource) -> Batch:
    """Files that were joined end to end bring their headers with them."""
    again = np.full(len(batch.row_numbers), bool(header))
    for name, series in zip(header, batch.columns.values(), strict=False):
        if series.dtype != pl.String:
            return batch
        again &= series.str.strip_chars(SPACES).fill_null("").eq(name).to_numpy()
        if not again.any():
            break
    if not again.any():
        return batch
    source.warn(Notice("skipped_lines", "Rows that repeat the header were left out."))
    return _where(batch, ~again)


def _without_empty_rows(batch: Batch) -> tuple[Batch, list[int]]:
    empty = np.ones(len(batch.row_numbers), bool)
    for series in batch.columns.values():
        if series.dtype == pl.String:
            series = series.str.strip_chars().eq("").fill_null(True)
        empty &= (series if series.dtype == pl.Boolean else series.is_null()).to_numpy()
        if not empty.any():
            return batch, []
    return _where(batch, ~empty), batch.row_numbers[empty].tolist()


def _without_subtotals(batch: Batch, seen_before: bool, source: TableSource) -> tuple[Batch, bool]:
    """And whether the file has had any so far."""
    summing = subtotals(list(batch.columns.values()), seen_before)
    if not summing.any():
        return batch, seen_before
    if not seen_before:
        first = f"{source.unit} {batch.row_numbers[summing.argmax()]}"
        source.warn(Notice("skipped_lines", f"Subtotals, as at {first}, were left out."))
    return _where(batch, ~summing), True


def _without_footer(batch: Batch, source: TableSource) -> Batch:
    rows = np.arange(len(batch.row_numbers))
    if len(batch.columns) == 1:
        [series] = batch.columns.values()
        return _where(batch, rows <= rows[series.is_not_null().to_numpy()].max(initial=-1))
    if not (count := count_footer_rows(list(batch.columns.values()))):
        return batch
    detail = (
        f"The totals or averages from {source.unit} {batch.row_numbers[-count]} on were left out."
    )
    source.warn(Notice("skipped_lines", detail))
    return _where(batch, rows < len(rows) - count)


def _where(batch: Batch, keep: NDArray[np.bool_]) -> Batch:
    mask = pl.Series(keep)
    columns = {name: cells.filter(mask) for name, cells in batch.columns.items()}
    return replace(batch, columns=columns, row_numbers=batch.row_numbers[keep])
