"""What SQL and ONNX both need of a model: its sums, and the numbers that mean missing."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from service.blocks import Floats
from service.errors import InvalidInputError
from service.expressions import Expression, Operand, Patch
from service.features.terms.factor import Factor
from service.model import Model
from service.notices import quoted
from service.table import ColumnSpec
from service.table.cells.dates import ORDERS, read_date
from service.table.cells.notation import plain_text

MAX_LISTED = 500_000


class Summand(NamedTuple):
    """value · weights, with a weight for each output. A `slot` picks them from the first axis."""

    value: Operand
    weights: Floats
    slot: Expression | None


class Blend(NamedTuple):
    """The sum of each value times the weights at its step from the `slot`."""

    values: Mapping[int, Expression]
    weights: Floats
    slot: Expression


Sum = list[Summand | Blend]


def inexpressible(detail: str) -> InvalidInputError:
    return InvalidInputError("not_exportable", detail)


def sums(model: Model, form: str) -> tuple[Sum, Sum]:
    """Of the scores; and, for clustering alone, of the row's squared length."""
    plan, weights = model.plan, np.atleast_2d(model.coefficients).T
    formulas = [(term, span, term.formula()) for term, span in plan.spans]
    if refused := [term for term, _, cells in formulas if cells is None]:
        columns = quoted(plan.in_order(name for term in refused for name in term.inputs))
        raise inexpressible(
            f"{form} cannot {refused[0].inexpressible} as the model does for {columns}. "
            "Export it as JSON, or train it with those columns in exclude."
        )
    levels = sum(1 for term, _ in plan.spans_of(Factor) for _ in term.strings())
    if (listed := levels + sum(len(column.spelling.na) for column in model.wanted)) > MAX_LISTED:
        detail = f"{form} would list {listed:,} levels, and the limit is {MAX_LISTED:,}."
        raise inexpressible(f"{detail} Export the model as JSON.")
    scores, length = Sum(), Sum()
    for _, span, cells in formulas:
        own, metric = weights[span], model.metric[span, None]
        for cell in cells or ():
            if isinstance(cell, Patch):
                scores.append(Blend(cell.values, own[cell.within], cell.position))
                continue
            at, value = cell
            scores.append(_summand(value, own, at))
            if model.clusters:
                length.append(_summand(value * value, metric, at))  # type: ignore[operator]
    return scores, length


def _summand(value: Operand, weights: Floats, position: int | Expression) -> Summand:
    if isinstance(position, Expression):
        return Summand(value, weights, position)
    return Summand(value, weights[position], None)


def missing_numbers(column: ColumnSpec) -> list[float]:
    """Those that stood for a missing cell in training, such as -999 or the days to 9999-12-31."""
    if column.type != "date":
        return numbers_among(column.spelling.na)
    order = ORDERS.index(column.spelling.dates or "ymd")
    texts = (plain_text(text, column.spelling) for text in column.spelling.na)
    return list(filter(math.isfinite, (read_date(text)[order] for text in texts)))


def numbers_among(texts: Iterable[str]) -> list[float]:
    numbers = []
    for text in texts:
        with suppress(ValueError):
            numbers.append(float(text))
    return list(filter(math.isfinite, numbers))
