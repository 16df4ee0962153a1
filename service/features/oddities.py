"""Cells that a model can predict from, but that are unlike those it was trained on."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from service.blocks import Mask
from service.features.encoder import Encoded, Encoder
from service.notices import Notice, quoted
from service.table import Chunk

MISSING = "missing_value"
UNSEEN = "unseen_level"
FAR = "out_of_range"

Rows = NDArray[np.intp]
# A code, a column, its rows, and the detail.
Finding = tuple[str, str, Rows, str]


class Inspector:
    def __init__(self, encoder: Encoder) -> None:
        plan = self._plan = encoder.plan
        self._texts = [column.name for column in plan.columns if column.type == "text"]
        ranges = np.array([(q.low, q.high) for q in plan.quantities]).reshape(-1, 2)
        # Far is beyond the training range by more than its own width. A constant has no say.
        widths = np.diff(ranges)
        bounds = encoder.scaled(ranges + np.where(widths > 0, widths, np.inf) * [-1, 1])
        self._lowest, self._highest = bounds[:, :1], bounds[:, 1:]
        # A factor's slots for missing and unknown cells are its last.
        odd = [start + factor.unknown - factor.has_missing for factor, start in plan.factor_spans]
        self._first_odd = np.array(odd, dtype=np.int32)[:, None]

    def notices(self, chunk: Chunk, encoded: Encoded, first_row: int) -> list[Notice]:
        return [
            Notice(code, detail, [name], (rows + first_row).tolist())
            for code, name, rows, detail in self._findings(chunk, encoded)
            if len(rows)
        ]

    def _findings(self, chunk: Chunk, encoded: Encoded) -> Iterator[Finding]:
        plan = self._plan
        if encoded.holes is not None:
            for index, rows in _by_line(encoded.holes):
                yield _missing(plan.quantities[index].column, rows)
        if plan.factors:
            for index, rows in _by_line(encoded.slots >= self._first_odd):
                if (factor := plan.factors[index]).cycle is None:
                    yield from _odd_levels(chunk, factor.column, rows)
        for name in self._texts:
            yield _missing(name, np.flatnonzero(chunk.missing(name)))
        values = encoded.dense[1 : len(plan.quantities) + 1]
        for index, rows in _by_line((values < self._lowest) | (values > self._highest)):
            name = plan.quantities[index].column
            detail = f"{name!r} is far outside its range in training, so the prediction may be too."
            yield FAR, name, rows, detail


def _by_line(marks: Mask) -> list[tuple[int, Rows]]:
    """Each line that has marks, and where they are. Most requests have none."""
    if not np.count_nonzero(marks):
        return []
    lines = np.logical_or.reduce(marks, axis=1).nonzero()[0].tolist()
    return [(line, marks[line].nonzero()[0]) for line in lines]


def _missing(name: str, rows: Rows) -> Finding:
    return MISSING, name, rows, f"{name!r} is missing, and was filled in as in training."


def _odd_levels(chunk: Chunk, name: str, rows: Rows) -> Iterator[Finding]:
    words = chunk.words(name)
    codes = words.codes[rows]
    yield _missing(name, rows[codes < 0])
    levels = quoted(words.values[code][:50] for code in sorted(set(codes.tolist()) - {-1}))
    detail = f"{name!r} has levels not seen in training, which count as average: {levels}."
    yield UNSEEN, name, rows[codes >= 0], detail
