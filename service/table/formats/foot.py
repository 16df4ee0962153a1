"""Rows at the foot of a table that sum up the others."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from service.table.cells import Cells
from service.table.chunk import Numbers
from service.table.numerals import MARKS

_TOTAL = re.compile(
    r"\s*((grand )?totals?|sum|summe|gesamt|totale?|totaal|итого|合计|合計):?\s*", re.I
)
_MEAN = re.compile(r"\s*(average|avg|mean|mittelwert|moyenne|promedio):?\s*", re.I)
_MOST_COLUMNS = 100


def count_summaries(columns: Sequence[pl.Series]) -> int:
    """Totals and averages may both be there, in either order."""
    rows = len(columns[0])
    for count in (2, 1):
        data = rows - count
        if data >= 2 and all(_sums_up(columns, data, row) for row in range(data, rows)):
            return count
    return 0


def _sums_up(columns: Sequence[pl.Series], data: int, row: int) -> bool:
    """Whether a row sums up the first `data` ones. Its label must be new, and its figures fit."""
    if _has_label(columns, data, row, _TOTAL):
        # Earlier batches are out of sight, so a total may exceed this one's sum.
        sums = [(abs(np.nansum(above)), abs(last)) for above, last in _figures(columns, data, row)]
        return not sums or any(last >= 0.999 * above > 0 for above, last in sums)
    if _has_label(columns, data, row, _MEAN):
        fits = [np.isclose(np.nanmean(a), last, 0.01) for a, last in _figures(columns, data, row)]
        return bool(fits) and all(fits)
    unlabelled = columns[0][row] is None and not columns[0][:data].null_count()
    return unlabelled and _are_sums(_figures(columns, data, row))


def _are_sums(figures: Sequence[tuple[Numbers, float]]) -> bool:
    """Among a few rows, or figures of both signs, one may be the others' sum by chance."""
    positive = [(above, last) for above, last in figures if not np.any(above < 0)]
    terms = max((np.count_nonzero(above > 0) for above, _ in positive), default=0)
    if terms >= 100:
        return all(last >= 0.999 * np.nansum(above) for above, last in positive)
    exact = all(np.isclose(np.nansum(above), last, 1e-9, 0) for above, last in figures)
    return exact and bool(terms >= 4)


def _has_label(columns: Sequence[pl.Series], data: int, row: int, label: re.Pattern[str]) -> bool:
    labelled = next((cells for cells in columns if label.fullmatch(str(cells[row]))), None)
    return labelled is not None and not labelled[:data].eq(labelled[row]).any()


def _figures(columns: Sequence[pl.Series], data: int, row: int) -> list[tuple[Numbers, float]]:
    """The row's numbers, each with those above it."""
    figures = []
    for series in columns[:_MOST_COLUMNS]:
        cells = Cells(series, ())
        numbers = min(map(cells.measures, MARKS), key=lambda read: np.isinf(read).sum())
        if np.isfinite(numbers[row]) and np.isfinite(numbers[:data]).any():
            figures.append((numbers[:data], float(numbers[row])))
    return figures
