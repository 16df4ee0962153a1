"""Each column's part in a row's raw score, measured from the average training row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Design, Floats
from service.model.model import Model

TELLING_WORDS = 5
# JSON has no infinity. With this added, e to the power of any score that has a prediction is 0.
LOG_OF_ZERO = -1500.0


@dataclass(frozen=True)
class Explanation:
    """`values` is (rows, columns). Softmax adds an axis of classes to it and `baseline`."""

    columns: Sequence[str]
    baseline: float | list[float]
    values: Floats
    # For each row, the words that moved its score most; empty for a model with no text.
    words: list[list[dict[str, Any]]]

    def by_row(self) -> list[dict[str, Any]]:
        """The largest first; with three or more classes, by the largest over them."""
        sizes = np.abs(self.values)
        order = np.argsort(-(sizes.max(axis=2) if sizes.ndim == 3 else sizes), kind="stable")
        names = np.array(self.columns, dtype=object)[order].tolist()
        values = self.values[np.arange(len(order))[:, None], order].tolist()
        return [dict(zip(*row, strict=True)) for row in zip(names, values, strict=True)]


def explain(model: Model, design: Design, offsets: Floats | None = None) -> Explanation:
    values = model.attribution.contributions(design)
    columns = [column.name for column in model.wanted]
    if model.exposure and offsets is not None:
        values = np.pad(values, [(0, 0), (0, len(columns) - values.shape[1])])
        values[:, columns.index(model.exposure.column.name)] += np.maximum(offsets, LOG_OF_ZERO)
    words = _telling_words(model, design) if model.plan.has_text else []
    return Explanation(columns, model.attribution.baseline, values, words)


def _telling_words(model: Model, design: Design) -> list[list[dict[str, Any]]]:
    """With three or more classes, by their effect on the score of the predicted one."""
    plan, coefficients = model.plan, np.atleast_2d(model.coefficients)
    outputs, by_row = design.scores(coefficients).argmax(axis=0), []
    for output, (positions, cells) in zip(outputs, design.sparse_rows(), strict=True):
        effects = coefficients[output, positions] * cells * plan.is_word[positions]
        best = [index for index in np.argsort(-np.abs(effects))[:TELLING_WORDS] if effects[index]]
        found = ((*plan.word_at(positions[index]), float(effects[index])) for index in best)
        by_row.append([{"column": c, "word": word, "effect": effect} for c, word, effect in found])
    return by_row
