"""Rows that sum up the others: at the foot of a table, or under each group."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.blocks import Mask
from service.table.cells.column import Cells
from service.table.cells.numerals import MARKS
from service.table.chunk import Numbers
from service.table.formats.grid.header import is_value

_SUM = "totals?|totale|totaal|sum|suma|summa|summe|ergebnis|итого?|合计|合計|总计|総計|汇总|集計"
_TOTAL = re.compile(
    rf"\s*((grand |eind|sub)?({_SUM})( g[eé]n[eé]ral)?|gesamt({_SUM})?|overall):?\s*", re.I
)
_PLAIN_TOTAL = re.compile(r"\s*(grand )?totals?:?\s*", re.I)
_MEAN = re.compile(r"\s*(average|avg|mean|mittelwert|moyenne|promedio):?\s*", re.I)
# Polars runs these two. A bare "Total" that comes again and again is a level, as in "M, F, Total".
_GROUP_TOTAL = rf"(?i)^\s*(?:{_SUM})\b|(?:\b|gesamt)(?:{_SUM}):?\s*$"
_SUBTOTAL = r"(?i)^\s*(?:sub[- ]?total|sous-total|zwischensumme|小计|小計)"
_MAX_COLUMNS, _MAX_LABEL_COLUMNS, _MAX_NOTES = 100, 3, 10
# One row that is as large as this many others together is no ordinary row.
_MANY_TERMS = 100
# Terms times columns, past which exact sums are no chance.
_MIN_SUMMED_CELLS = 30


def count_footer_rows(columns: Sequence[pl.Series]) -> int:
    """Totals and averages may both be there, in either order, and notes under them."""
    rows = end = len(columns[0])
    while end > max(rows - _MAX_NOTES, 0) and all(cells[end - 1] is None for cells in columns[1:]):
        end -= 1
    for last in dict.fromkeys([rows, end]):
        for data in (last - 2, last - 1):
            if data >= 2 and all(_sums_up(columns, data, row) for row in range(data, last)):
                return rows - data
    return 0


def subtotals(columns: Sequence[pl.Series], seen_before: bool) -> Mask:
    """The rows labelled as a group's total, if most of them do sum up the rows above them."""
    labelled = np.zeros(len(columns[0]), bool)
    for cells in columns[:_MAX_LABEL_COLUMNS]:
        if cells.dtype == pl.String and cells.str.contains(f"{_GROUP_TOTAL}|{_SUBTOTAL}").any():
            found = cells.str.contains(_GROUP_TOTAL) & cells.is_unique()
            labelled |= (found | cells.str.contains(_SUBTOTAL)).fill_null(False).to_numpy()
    rows = np.flatnonzero(labelled)
    if len(rows) < (1 if seen_before else 2):
        return np.zeros_like(labelled)
    checks = (_check_groups(_numbers(cells), rows) for cells in columns[:_MAX_COLUMNS])
    fits, exceeds = max(checks, key=lambda check: (check[0].sum(), check[1].sum()))
    terms = np.diff(rows, prepend=-1) - 1
    # A total of totals has no rows of its own, and a batch's first group began in the one before.
    is_open = (terms == 0) | (seen_before & (rows == rows[0]))
    proven = np.count_nonzero(fits & (terms > 1)) >= max(np.count_nonzero(terms > 1) / 2, 2)
    labelled[rows] = (fits | exceeds & is_open) & (seen_before or proven)
    return labelled


def _check_groups(numbers: Numbers, rows: NDArray[np.intp]) -> tuple[Mask, Mask]:
    """Whether each of `rows` is the sum since the one before, and whether it is at least that."""
    terms = np.where(np.isfinite(numbers), numbers, 0)
    own = terms[rows]
    terms[rows] = 0
    sums = np.diff(np.cumsum(terms)[rows], prepend=0)
    least = np.where(np.diff(rows, prepend=-2) == 1, np.roll(own, 1), sums)
    fits, exceeds = np.isclose(own, sums, 1e-3, 0), abs(own) >= 0.999 * abs(least)
    return fits & (own != 0), exceeds & (own != 0)


def _sums_up(columns: Sequence[pl.Series], data: int, row: int) -> bool:
    """Whether a row sums up the first `data` ones. Its label must be new, and its figures fit."""
    if _has_label(columns, data, row, _TOTAL):
        # Earlier batches are out of sight, so a total may exceed this one's sum.
        sums = [(abs(np.nansum(above)), abs(last)) for above, last in _figures(columns, data, row)]
        is_plain = not sums and _has_label(columns, data, row, _PLAIN_TOTAL)
        return is_plain or any(last >= 0.999 * above > 0 for above, last in sums)
    if _has_label(columns, data, row, _MEAN):
        figures = _figures(columns, data, row)
        vary = data >= 4 and any(np.nanmax(above) > np.nanmin(above) for above, _ in figures)
        return vary and all(np.isclose(np.nanmean(above), last, 0.01) for above, last in figures)
    label, labels = columns[0][row], columns[0][:data]
    if label is None:
        return not labels.null_count() and _are_sums(_figures(columns, data, row))
    # Under any other label, as in a language that is not listed, the figures must prove it.
    if not isinstance(label, str) or is_value(label) or labels.eq(label).any():
        return False
    figures = _figures(columns, data, row)
    terms = sum(np.count_nonzero(above > 0) for above, _ in figures)
    return (
        bool(terms * len(figures) >= _MIN_SUMMED_CELLS)
        and _are_exact(figures)
        and _are_sums(figures)
    )


def _are_sums(figures: Sequence[tuple[Numbers, float]]) -> bool:
    """Among a few rows, or figures of both signs, one may be the others' sum by chance."""
    positive = [(above, last) for above, last in figures if not np.any(above < 0)]
    terms = max((np.count_nonzero(above > 0) for above, _ in positive), default=0)
    if terms >= _MANY_TERMS:
        return all(last >= 0.999 * np.nansum(above) for above, last in positive)
    return bool(terms >= 4) and _are_exact(figures)


def _are_exact(figures: Sequence[tuple[Numbers, float]]) -> bool:
    return all(np.isclose(np.nansum(above), last, 1e-9, 0) for above, last in figures)


def _has_label(columns: Sequence[pl.Series], data: int, row: int, label: re.Pattern[str]) -> bool:
    labelled = next((cells for cells in columns if label.fullmatch(str(cells[row]))), None)
    return labelled is not None and not labelled[:data].eq(labelled[row]).any()


def _figures(columns: Sequence[pl.Series], data: int, row: int) -> list[tuple[Numbers, float]]:
    """The row's numbers, each with those above it."""
    return [
        (numbers[:data], float(numbers[row]))
        for numbers in map(_numbers, columns[:_MAX_COLUMNS])
        if np.isfinite(numbers[row]) and np.isfinite(numbers[:data]).any()
    ]


def _numbers(series: pl.Series) -> Numbers:
    return min(map(Cells(series, ()).measures, MARKS), key=lambda read: np.isinf(read).sum())
