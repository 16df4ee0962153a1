"""Rows in a text file or a sheet that are no data: empty ones, headers again, notes and totals."""

from bisect import bisect
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from service.notices import Notice, quoted
from service.remedies import query
from service.table.cells.names import SPACES
from service.table.formats.batches import Marked, blank, misfits, where, with_empty_rows, with_last
from service.table.formats.format import TableFile
from service.table.formats.grid.layout import Layout
from service.table.formats.grid.notes import without_padded_notes
from service.table.formats.grid.totals import BARE_TOTAL, find_totals, labelled, may_hold_totals
from service.table.formats.source import Batch, Batches, TableSource

_MAX_EMPTY_ROWS = 10


def grid_source(
    file: TableFile, layout: Layout, read: Callable[[], Batches], reading: dict[str, Any], unit: str
) -> TableSource:
    def rows(cleared: list[int]) -> Marked[Batch]:
        return _data_rows(read(), layout.header, file, source, cleared)

    totals = cache(lambda: find_totals(rows([])))
    drops_totals = len(layout.names) > 1 and not file.options.all_rows

    def batches() -> Batches:
        cleared: list[int] = []
        with closing(rows(cleared)) as marked:
            for batch, is_last in marked:
                if drops_totals and may_hold_totals(batch, is_last):
                    batch = _without_totals(batch, is_last, totals(), file, source)
                # An empty row between others is predicted, so that those below keep their places.
                if above := bisect(cleared, batch.row_numbers.max(initial=-1) if cleared else -1):
                    batch = with_empty_rows(batch, cleared[:above])
                    del cleared[:above]
                yield batch
        source.empty_rows = sorted({*source.empty_rows, *cleared})[:_MAX_EMPTY_ROWS]

    reading |= {"header": bool(layout.header), "skip": layout.skip}
    source = TableSource(batches, reading, unit, [*layout.notices], layout.unnamed)
    return source


def _data_rows(
    batches: Batches,
    header: Sequence[str],
    file: TableFile,
    source: TableSource,
    cleared: list[int],
) -> Marked[Batch]:
    """In a file to predict for, `cleared` gets the numbers of the rows whose cells are empty."""
    empty: list[int] = []

    def filled() -> Batches:
        with closing(batches):
            for batch in batches:
                empty.extend(batch.empty_rows[: _MAX_EMPTY_ROWS - len(empty)])
                # In a file of one column, an empty line between rows is a missing cell.
                if len(batch.columns) > 1:
                    is_empty = blank(batch.columns.values())
                    if file.expected:
                        cleared.extend(batch.row_numbers[is_empty].tolist())
                    batch = where(batch, ~is_empty)
                    batch = (
                        batch if file.options.all_rows else _without_headers(batch, header, source)
                    )
                yield batch

    for batch, is_last in with_last(filled()):
        batch = without_padded_notes(batch, file, source) if is_last else batch
        if is_last and len(batch.columns) == 1:
            rows, [series] = np.arange(len(batch.row_numbers)), batch.columns.values()
            batch = where(batch, rows <= rows[series.is_not_null().to_numpy()].max(initial=-1))
        elif is_last:
            # Blank lines at the end are no rows.
            source.empty_rows = [place for place in empty if place < batch.row_numbers[-1]]
        yield batch, is_last


def _without_headers(batch: Batch, header: Sequence[str], source: TableSource) -> Batch:
    """Files that were joined end to end bring their headers with them."""
    named = list(zip(header, batch.columns.values(), strict=False))
    if any(series.dtype != pl.String for _, series in named):
        return batch
    again = np.full(len(batch.row_numbers), bool(header))
    for name, series in named:
        if not again.any():
            return batch
        again &= series.str.strip_chars(SPACES).fill_null("").eq(name).to_numpy()
    if again.any():
        source.warn(Notice("skipped_lines", "Rows that repeat the header were left out."))
    return where(batch, ~again)


def _without_totals(
    batch: Batch, is_last: bool, totals: list[int], file: TableFile, source: TableSource
) -> Batch:
    keep = ~np.isin(batch.row_numbers, totals)
    if file.expected and not keep.all():
        # Total may be a level, so a row to predict for stays unless it cannot be read.
        keep |= ~misfits(batch, file)
    if not keep.all():
        places = quoted(batch.row_numbers[~keep].tolist())
        detail = f"Totals or averages were left out, at {source.unit} {places}."
        fix = query("all_rows", True, words="{} keeps them", action="consider")
        source.warn(Notice("skipped_lines", f"{detail} {fix}.", remedies=[fix]))
    if is_last and keep[-1] and not file.expected and labelled(batch, BARE_TOTAL)[-1]:
        detail = (
            f"The last {source.unit} is labelled like a total but does not add up, so it is data."
        )
        source.warn(Notice("kept_total", f"{detail} If it is a total, remove it."))
    return where(batch, keep)
