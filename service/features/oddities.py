"""Cells that a model can predict from, but that are unlike those it was trained on."""

from collections.abc import Iterator

import numpy as np

from service.blocks import Mask
from service.features.encoder import Encoded, Encoder
from service.notices import Notice, quoted
from service.table import Chunk

MISSING = "missing_value"
UNSEEN = "unseen_level"
FAR = "out_of_range"


class Inspector:
    def __init__(self, encoder: Encoder) -> None:
        plan = self._plan = encoder.plan
        ranges = np.array([(q.low, q.high) for q in plan.quantities]).reshape(-1, 2)
        # Far is beyond the training range by more than its own width. A constant has no say.
        widths = np.diff(ranges)
        bounds = encoder.scaled(ranges + np.where(widths > 0, widths, np.inf) * [-1, 1])
        self._lowest, self._highest = bounds[:, :1], bounds[:, 1:]
        # A factor's slots for missing and unknown cells are its last.
        ends = np.array(plan.factor_starts[1:], dtype=np.int32) - plan.dense_width - 1
        self._first_odd = ends - [factor.has_missing for factor in plan.factors]

    def notices(self, chunk: Chunk, encoded: Encoded, first_row: int) -> list[Notice]:
        return [
            Notice(code, detail, [name], (np.flatnonzero(rows) + first_row).tolist())
            for code, name, rows, detail in self._findings(chunk, encoded)
            if rows.any()
        ]

    def _findings(self, chunk: Chunk, encoded: Encoded) -> Iterator[tuple[str, str, Mask, str]]:
        quantities = self._plan.quantities
        if encoded.holes is not None:
            for index in np.flatnonzero(encoded.holes.any(axis=1)).tolist():
                yield _missing(quantities[index].column, encoded.holes[index])
        if self._plan.factors and (odd := encoded.slots >= self._first_odd).any():
            for index in np.flatnonzero(odd.any(axis=0)).tolist():
                if (factor := self._plan.factors[index]).cycle is None:
                    yield from _odd_levels(chunk, factor.column, odd[:, index])
        for vocabulary in self._plan.vocabularies:
            yield from (_missing(name, chunk.missing(name)) for name in vocabulary.columns)
        values = encoded.design.dense[1 : len(quantities) + 1]
        if (far := (values < self._lowest) | (values > self._highest)).any():
            for index in np.flatnonzero(far.any(axis=1)).tolist():
                name = quantities[index].column
                detail = (
                    f"{name!r} is far outside its range in training, so the prediction may be too."
                )
                yield FAR, name, far[index], detail


def _missing(name: str, rows: Mask) -> tuple[str, str, Mask, str]:
    return MISSING, name, rows, f"{name!r} is missing, and was filled in as in training."


def _odd_levels(chunk: Chunk, name: str, odd: Mask) -> Iterator[tuple[str, str, Mask, str]]:
    words = chunk.words(name)
    yield _missing(name, words.codes < 0)
    unseen = odd & (words.codes >= 0)
    levels = quoted(words.values[code][:50] for code in np.unique(words.codes[unseen]).tolist())
    yield (
        UNSEEN,
        name,
        unseen,
        f"{name!r} has levels not seen in training, which count as average: {levels}.",
    )
