"""The groups of rows that θ can move alone: a level, a flag, or one of a number's two values."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from service.features.plan import Plan
from service.features.terms.factor import Factor
from service.features.terms.missing import MissingFlag
from service.table import spell_number


class _Indicator(NamedTuple):
    name: str
    column: str
    # Of the design's columns whose sum, so weighted, is 1 in the group and 0 elsewhere.
    positions: list[int]
    weights: list[float]


class Indicators:
    """`matrix` is (groups, positions). It uses only the positions that have an entry of θ."""

    def __init__(self, plan: Plan, observations: float) -> None:
        found = [*_two_valued(plan, observations), *_flags(plan), *_levels(plan)]
        found = [each for each in found if plan.intercept or 0 not in each.positions]
        self.names = [each.name for each in found]
        self.columns = [each.column for each in found]
        weights = np.array([weight for each in found for weight in each.weights], np.float64)
        positions = np.array([at for each in found for at in each.positions], np.intp)
        starts = np.cumsum([0, *(len(each.positions) for each in found)])
        self.matrix = csr_array((weights, positions, starts), (len(found), plan.width))


def _two_valued(plan: Plan, rows: float) -> Iterator[_Indicator]:
    """Only such a column has the largest variance that its mean and range allow."""
    for position, each in enumerate(plan.numbers.quantities, 1):
        low, mean, high = ((x - each.centre) / each.scale for x in (each.low, each.mean, each.high))
        variance = (each.sd / each.scale) ** 2 * (rows - 1) / rows
        if low < high and math.isclose(variance, (mean - low) * (high - mean), rel_tol=1e-9):
            for value, own, other in ((each.low, low, high), (each.high, high, low)):
                name, gap = f"{each.column}={spell_number(value)}", own - other
                yield _Indicator(name, each.column, [0, position], [-other / gap, 1 / gap])


def _flags(plan: Plan) -> Iterator[_Indicator]:
    for flag, span in plan.spans_of(MissingFlag):
        yield _Indicator(flag.names()[0], flag.column, [span.start], [1])


def _levels(plan: Plan) -> Iterator[_Indicator]:
    for factor, span in plan.spans_of(Factor):
        others = (factor.entries + span.start).tolist()
        for slot, label in enumerate(factor.labels):
            name = f"{factor.stem}={label}"
            if slot != factor.reference:
                yield _Indicator(name, factor.column, [span.start + slot], [1])
            elif others:
                yield _Indicator(name, factor.column, [0, *others], [1.0] + [-1.0] * len(others))
