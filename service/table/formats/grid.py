"""Rows in a text file or a sheet that are no data: empty ones, and totals at the foot."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.notices import Notice
from service.table.cells import Cells
from service.table.formats.layout import Layout
from service.table.formats.source import Batch, Source
from service.table.numerals import MARKS

_TOTAL = re.compile(
    r"\s*((grand )?totals?|sum|summe|gesamt|totale?|totaal|итого|合计|合計):?\s*", re.I
)
_MOST_EMPTY_PLACES = 10


def grid_source(
    layout: Layout, batches: Callable[[], Iterator[Batch]], reading: dict[str, Any], unit: str
) -> Source:
    reading |= {"header": layout.header, "skip": layout.skip}
    source = Source(lambda: _data_rows(batches(), source), reading, unit, list(layout.notices))
    source.unnamed = layout.unnamed
    return source


def _data_rows(batches: Iterator[Batch], source: Source) -> Iterator[Batch]:
    held: Batch | None = None
    empty: list[int] = []
    for batch in batches:
        # In a file of one column, an empty line between rows is a missing cell.
        if len(batch.columns) > 1:
            batch = _without_empty_rows(batch)
        empty = [*empty, *batch.empty_places][:_MOST_EMPTY_PLACES]
        if len(batch.places):
            if held:
                yield held
            held = batch
    if held:
        source.empty_places = [place for place in empty if place < held.places[-1]]
        yield _without_foot(held, source)


def _without_empty_rows(batch: Batch) -> Batch:
    empty = np.ones(len(batch.places), bool)
    for series in batch.columns.values():
        if series.dtype == pl.String:
            series = series.str.strip_chars().eq("").fill_null(True)
        empty &= (series if series.dtype == pl.Boolean else series.is_null()).to_numpy()
        if not empty.any():
            return batch
    places = sorted([*batch.empty_places, *batch.places[empty].tolist()])
    return replace(_where(batch, ~empty), empty_places=places)


def _without_foot(batch: Batch, source: Source) -> Batch:
    rows = np.arange(len(batch.places))
    if len(batch.columns) == 1:
        [series] = batch.columns.values()
        return _where(batch, rows <= rows[series.is_not_null().to_numpy()].max(initial=-1))
    if not _ends_with_totals(batch):
        return batch
    detail = f"The totals at {source.unit} {batch.places[-1]} were left out."
    source.warn(Notice("skipped_lines", detail))
    return _where(batch, rows < rows[-1])


def _ends_with_totals(batch: Batch) -> bool:
    """A label such as Total, found nowhere above, beside no figure or one that could be a sum."""
    labels = [series for series in batch.columns.values() if _TOTAL.fullmatch(str(series[-1]))]
    if not labels or len(batch.places) < 3 or labels[0].eq(labels[0][-1]).sum() > 1:
        return False
    columns = [
        Cells(series, ()).measures(mark) for series in batch.columns.values() for mark in MARKS
    ]
    sums = [(np.nansum(cells[:-1]), cells[-1]) for cells in columns if np.isfinite(cells[-1])]
    return not sums or any(abs(last) >= 0.999 * abs(above) > 0 for above, last in sums)


def _where(batch: Batch, keep: NDArray[np.bool_]) -> Batch:
    mask = pl.Series(keep)
    return Batch(
        {name: cells.filter(mask) for name, cells in batch.columns.items()}, batch.places[keep]
    )
