"""Means over rows that lie near each other, which show what single rows hide."""

from collections.abc import Sequence

import numpy as np

from service.blocks import Block, Floats

MAX_BINS = 12
MIN_BINS = 3
MIN_BIN_ROWS = 10


def pooled(block: Block, order: Floats, columns: Sequence[Floats]) -> Floats:
    """(columns, bins) of weighted means. Rows with no `order` are left out. Ties share a bin."""
    rows = np.flatnonzero(np.isfinite(order))
    count = min(len(rows) // MIN_BIN_ROWS, MAX_BINS)
    if count < MIN_BINS:
        return np.empty((len(columns), 0))
    edges = np.quantile(order[rows], np.arange(1, count) / count, method="lower")
    bins, weights = np.searchsorted(edges, order[rows]), block.row_weights[rows]
    totals = np.bincount(bins, weights)
    sums = np.array([np.bincount(bins, weights * column[rows]) for column in columns])
    return np.asarray(sums[:, totals > 0] / totals[totals > 0])
