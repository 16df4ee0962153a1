"""Each column's part in a row's raw score, measured from the average training row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from service.blocks import Design, Floats
from service.features.plan import Plan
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

    @staticmethod
    def join(parts: Sequence["Explanation"]) -> "Explanation":
        values = np.concatenate([part.values for part in parts])
        return replace(parts[0], values=values, words=[row for part in parts for row in part.words])


def explain(model: Model, design: Design) -> Explanation:
    average = model.encoder.average()
    values = contributions(model.plan, average, model.coefficients, design)
    columns = [column.name for column in model.wanted]
    words = _telling_words(model, design) if model.plan.words else []
    return Explanation(columns, (model.coefficients @ average).tolist(), values, words)


def contributions(plan: Plan, average: Floats, coefficients: Floats, design: Design) -> Floats:
    ownership = _ownership(plan)
    by_output = []
    for output in np.atleast_2d(coefficients):
        effects = ownership.multiply(output).tocsr()
        parts = effects[:, : plan.dense_width] @ design.dense - (effects @ average)[:, None]
        if design.sparse is not None:
            parts += (effects[:, plan.dense_width :] @ design.sparse.T).toarray()
        by_output.append(parts.T)
    return by_output[0] if coefficients.ndim == 1 else np.stack(by_output, axis=-1)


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


def _ownership(plan: Plan) -> csr_array:
    """(table's columns, design's columns). The columns in a product share it equally."""
    row_of = {column.name: row for row, column in enumerate(plan.columns)}
    entries = [
        (1 / len(names), row_of[name], position)
        for position, names in enumerate(plan.owners)
        for name in names
    ]
    shares, rows, positions = np.array(entries).reshape(-1, 3).T
    rows, positions = rows.astype(np.intp), positions.astype(np.intp)
    return csr_array((shares, (rows, positions)), shape=(len(row_of), plan.width))
