"""Rows that add up the others: at the foot of a table, or under each group."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import polars as pl

from service.blocks import Mask
from service.table.chunk import Numbers
from service.table.formats.batches import numbers
from service.table.formats.source import Batch

_SUM = "totals?|totale|totaal|sum|suma|summa|summe|ergebnis|итого?|合计|合計|总计|総計|汇总|集計"
_TOTAL = rf"(?i)^\s*(?:{_SUM}|gesamt|overall)\b|(?:\b|gesamt|eind)(?:{_SUM}):?\s*$"
BARE_TOTAL = rf"(?i)^\s*(?:grand )?(?:{_SUM}):?\s*$"
_SUBTOTAL = r"(?i)^\s*(?:sub[- ]?total|sous-total|zwischensumme|小计|小計)"
_MEAN = r"(?i)^\s*(?:average|avg|mean|mittelwert|moyenne|promedio):?\s*$"
_MAX_COLUMNS, _MAX_LABEL_COLUMNS, _MAX_GROUPS, _TAIL_ROWS = 100, 3, 256, 200
_MIN_CELLS, _MIN_TERMS = 30, 4


def labelled(batch: Batch, label: str = _TOTAL) -> Mask:
    """A label that comes again is a level, as in "M, F, Total", unless it says "Subtotal"."""
    found = np.zeros(len(batch.row_numbers), bool)
    for cells in list(batch.columns.values())[:_MAX_LABEL_COLUMNS]:
        if cells.dtype == pl.String and cells.str.contains(f"{label}|{_SUBTOTAL}").any():
            own = cells.str.contains(label) & cells.is_unique() | cells.str.contains(_SUBTOTAL)
            found |= own.fill_null(False).to_numpy()
    return found


def may_hold_totals(batch: Batch, is_last: bool) -> bool:
    """A quick look, which spares most files a second reading."""
    ends_in_mean = is_last and labelled(_last_row(batch), _MEAN)[0]
    if labelled(batch).any() or (ends_in_mean and labelled(batch, _MEAN)[-1]):
        return True
    tails = (numbers(cells.tail(_TAIL_ROWS)) for cells in [*batch.columns.values()][:_MAX_COLUMNS])
    positive = (tail for tail in tails if 0 < tail[-1] < np.inf and not np.any(tail < 0))
    exceed = (2.01 * tail[-1] >= tail[tail < np.inf].sum() for tail in positive)
    return is_last and bool(next(exceed, False)) and all(exceed)


def _last_row(batch: Batch) -> Batch:
    first = islice(batch.columns.items(), _MAX_LABEL_COLUMNS)
    return Batch({name: cells.tail(1) for name, cells in first}, batch.row_numbers[-1:])


def find_totals(batches: Iterable[tuple[Batch, bool]]) -> list[int]:
    """The numbers of the rows that add up. Each batch comes with whether it is the last."""
    ledger = _Ledger()
    foot, subtotals, groups, proven = [], [], 0, 0
    for batch, is_last in batches:
        columns = list(batch.columns.values())[:_MAX_COLUMNS]
        figures = np.column_stack([numbers(cells) for cells in columns])
        figures[np.isinf(figures)] = np.nan
        is_total, is_mean = labelled(batch), labelled(batch, _MEAN)
        # Totals and averages may both be at the foot, in either order.
        at_foot = is_last & (np.arange(len(figures)) >= len(figures) - 1 - (is_total | is_mean)[-1])
        start = 0
        for row in np.flatnonzero(is_total | at_foot).tolist():
            ledger.add(figures[start:row])
            own, number = figures[row], int(batch.row_numbers[row])
            has_group = bool(is_total[row]) and ledger.open_rows > 1
            if at_foot[row] and ledger.is_foot(own, is_total[row], is_mean[row], columns[0][row]):
                foot.append(number)
            elif is_total[row] and ledger.is_subtotal(own):
                subtotals.append(number)
                proven += has_group
            else:
                ledger.add(figures[row : row + 1])
                foot.clear()
            groups, start = groups + has_group, row + 1
            ledger.close_group()
        ledger.add(figures[start:])
    return (subtotals if proven + bool(foot) >= max(groups / 2, 2) else []) + foot


class _Ledger:
    """Each column's sum and count over the rows of data so far."""

    def __init__(self) -> None:
        self.open_rows = 0
        self._sums = self._counts = self._terms = np.zeros(1)
        self._signed: Mask = np.zeros(1, bool)
        self._marks: list[Numbers] = []

    def add(self, figures: Numbers) -> None:
        self.open_rows += len(figures)
        self._sums = self._sums + np.nansum(figures, axis=0)
        self._counts = self._counts + np.isfinite(figures).sum(axis=0)
        self._terms = self._terms + (abs(figures) > 0).sum(axis=0)
        self._signed = self._signed | (figures < 0).any(axis=0)

    def close_group(self) -> None:
        self._marks, self.open_rows = [*self._marks[-_MAX_GROUPS:], self._sums], 0

    def is_subtotal(self, own: Numbers) -> bool:
        """Of the last group or, right under another subtotal, of several."""
        marks = [0 * self._sums, *self._marks][-1 if self.open_rows else 0 :]
        return bool(np.any(np.isclose(own, self._sums - np.array(marks), 1e-3, 0) & (own != 0)))

    def is_foot(self, own: Numbers, is_total: bool, is_mean: bool, label: object) -> bool:
        given = np.isfinite(own) & (self._terms > 0)
        own, sums, terms = own[given], self._sums[given], self._terms[given]
        if is_total:
            # Its other figures may be averages or ratios, and all of them rounded.
            return bool(np.any(np.isclose(own, sums, 0.01, 0) & (terms > 1)))
        if is_mean:
            return bool(any(terms >= _MIN_TERMS)) and np.allclose(
                own, sums / self._counts[given], 0.01, 0
            )
        # Among a few rows, or figures of both signs, one may be the others' sum by chance.
        is_unlikely = not label or terms.sum() * len(own) >= _MIN_CELLS
        has_terms = any(terms[~self._signed[given]] >= _MIN_TERMS)
        return bool(is_unlikely and has_terms) and np.allclose(own, sums, 1e-9, 0)
