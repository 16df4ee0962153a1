"""A dated table's latest rows, predicted from those before them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from service.blocks import Block, Floats
from service.families import Evaluation
from service.training.diagnostics.blanks import Blanks
from service.training.splits.partition import Partition
from service.training.splits.placing import KEPT, ORDER_SAMPLE
from service.training.splits.scheme import HOLDOUT, Split
from service.training.validation.validator import Validator


class Forward(NamedTuple):
    column: str
    evaluation: Evaluation


def forward(validator: Validator, judge: Callable[[Split], Evaluation]) -> Forward | None:
    data, asked = validator.data, validator.method.get("order")
    quantities = enumerate(data.plan.numbers.quantities, 1)
    dates = [(at, each) for at, each in quantities if each.is_date and not each.constant]
    if not dates:
        return None
    # A row's own date is seldom missing, and is later than such dates as a birth's.
    position, date = max(
        dates, key=lambda d: (d[1].column == asked, -round(d[1].missing_share, 1), d[1].mean)
    )
    cells = partial(_cells, position, date.column, Blanks.of(data.plan))
    stride = data.problem.extent.rows // ORDER_SAMPLE + 1
    times, counts = np.hstack(data.problem.source.reduce(partial(_times, cells, stride)))
    start = _start_of_latest(times, counts)
    if start is None:
        return None
    halves = Partition([0.5, KEPT], place=partial(_side, cells, start))
    return Forward(date.column, judge(validator.further_split(halves)))


def _start_of_latest(times: Floats, counts: Floats) -> float | None:
    """The time that has nearest to the wanted share from it on. Equal times stay together."""
    dated = ~np.isnan(times)
    distinct, inverse = np.unique(times[dated], return_inverse=True)
    if len(distinct) < 2:
        return None
    earlier = np.bincount(inverse, counts[dated]).cumsum()
    return float(distinct[1 + np.abs(earlier[:-1] / earlier[-1] - (1 - HOLDOUT)).argmin()])


def _cells(position: int, name: str, blanks: Blanks, block: Block) -> Floats:
    return np.asarray(
        np.where(blanks.rows(block.design, name), np.nan, block.design.dense[position])
    )


def _times(cells: Callable[[Block], Floats], stride: int, block: Block) -> list[Floats]:
    return [np.array([cells(block)[::stride], block.row_counts[::stride]])]


def _side(cells: Callable[[Block], Floats], start: float, block: Block) -> Floats:
    """A row with no date is trained on."""
    return np.where(cells(block) >= start, 0.5, 0.0)
