"""Each column's part in a row's raw score, measured from the average training row."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from service.blocks import Design, Floats
from service.features.plan import Plan
from service.model.attribution import Attribution
from service.model.model import Model

TELLING_WORDS = 5


@dataclass(frozen=True)
class Explanation:
    """`values` is (rows, columns). Softmax adds an axis of classes to it and `baseline`."""

    columns: Sequence[str]
    baseline: float | list[float]
    values: Floats
    # For each row, the words that moved its score most; empty for a model with no text.
    words: list[list[dict[str, Any]]]

    def by_row(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.values.tolist()]


def explain(model: Model, design: Design) -> Explanation:
    values = model.attribution.contributions(design)
    columns = [column.name for column in model.wanted]
    words = _telling_words(model, design) if model.plan.words else []
    return Explanation(columns, model.attribution.baseline, values, words)


def contributions(plan: Plan, average: Floats, coefficients: Floats, design: Design) -> Floats:
    return Attribution(plan, average, coefficients).contributions(design)


def _telling_words(model: Model, design: Design) -> list[list[dict[str, Any]]]:
    """With three or more classes, by their effect on the score of the predicted one."""
    assert design.sparse is not None
    plan, first = model.plan, model.plan.vocabulary_starts[0]
    cells = design.sparse[:, first - plan.dense_width :]
    coefficients = np.atleast_2d(model.coefficients)
    by_row = []
    for output, (start, stop) in zip(
        design.scores(coefficients).argmax(axis=0), pairwise(cells.indptr), strict=True
    ):
        indexes = cells.indices[start:stop]
        effects = coefficients[output, first + indexes] * cells.data[start:stop]
        best = np.argsort(-np.abs(effects))[:TELLING_WORDS]
        by_row.append(
            [
                {
                    "column": "+".join(plan.owners[first + index]),
                    "word": plan.words[index],
                    "effect": effect,
                }
                for index, effect in zip(
                    indexes[best].tolist(), effects[best].tolist(), strict=True
                )
                if effect and plan.words[index]
            ]
        )
    return by_row
