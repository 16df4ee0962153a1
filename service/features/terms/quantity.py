"""A column that enters the model as a number: a numeric one, or a date's trend in days."""

import math
from dataclasses import dataclass

from service.blocks.moments import Moments
from service.errors import InvalidInputError


@dataclass(frozen=True)
class Quantity:
    """The design holds (x − centre) / scale.

    The scale is a power of two and the centre has few digits, so that the change seldom rounds
    and can be undone exactly. `mean` fills missing cells, and `sd` is that of the filled column.
    """

    column: str
    mean: float
    sd: float
    low: float
    high: float
    missing_share: float
    centre: float
    scale: float

    @staticmethod
    def learn(column: str, moments: Moments, index: int, rows: float, centred: bool) -> "Quantity":
        """`rows` is how many observations the weights stand for."""
        missing, mean = float(moments.missing[index]), float(moments.mean[index])
        weight = float(moments.weight[index]) + missing
        low, high = float(moments.low[index]), float(moments.high[index])
        if math.isnan(low):
            low = high = 0.0
        sd = float(moments.spread[index]) * math.sqrt(rows / weight / max(rows - 1, 1))
        if not abs(mean) + sd + (high - low) < 1e305:
            detail = f"Column {column!r} holds numbers too large to compute with. Rescale it."
            raise InvalidInputError("overflow", detail)
        centre = _with_few_digits(mean, sd) if centred else 0.0
        scale = _power_of_two_above(max(high - centre, centre - low))
        return Quantity(column, mean, sd, low, high, missing / weight, centre, scale)

    @property
    def constant(self) -> bool:
        return self.low == self.high


def _with_few_digits(mean: float, sd: float) -> float:
    grid = _power_of_two_above(sd) / 16
    return round(mean / grid) * grid if sd else mean


def _power_of_two_above(value: float) -> float:
    return math.ldexp(1, max(math.frexp(value)[1], -1000))
