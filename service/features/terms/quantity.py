"""A column that enters the model as a number: a numeric one, or a date's trend in days."""

import math
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from service.blocks.moments import Moments
from service.errors import InvalidInputError
from service.fields import LARGEST, Amount, Name, Real, Share
from service.table import ColumnSpec

# The years 1 to 9999, with room for a time zone.
FIRST_DAY, LAST_DAY = -719_170, 2_932_905
MIN_DATE_MARGIN_DAYS = 7


class Quantity(Struct, frozen=True, forbid_unknown_fields=True):
    """The design holds (x − centre) / scale.

    The scale is a power of two and the centre has few digits, so that the change seldom rounds
    and can be undone exactly. `mean` fills missing cells, and `sd` is that of the filled column.
    """

    column: Name
    mean: Real
    sd: Amount
    low: Real
    high: Real
    missing_share: Share
    centre: Real
    scale: Annotated[float, Meta(ge=2.0**-1000, le=2.0**1016)]
    is_date: bool = False

    @staticmethod
    def learn(
        column: ColumnSpec, moments: Moments, index: int, rows: float, centred: bool
    ) -> Quantity:
        missing, mean = float(moments.missing[index]), float(moments.mean[index])
        weight = float(moments.weight[index]) + missing
        low, high = float(moments.low[index]), float(moments.high[index])
        if math.isnan(low):
            low = high = 0.0
        sd = float(moments.spread[index]) * math.sqrt(rows / weight / max(rows - 1, 1))
        if not abs(mean) + sd + (high - low) < LARGEST:
            detail = f"Column {column.name!r} holds numbers too large to compute with. Rescale it."
            raise InvalidInputError("overflow", detail)
        centre = _with_few_digits(mean, sd) if centred else 0.0
        scale = _power_of_two_above(max(high - centre, centre - low))
        figures = mean, sd, low, high, missing / weight, centre, scale
        return Quantity(column.name, *figures, is_date=column.type == "date")

    @property
    def constant(self) -> bool:
        return self.low == self.high

    @property
    def margin(self) -> float:
        """How far outside its range in training a new value may lie and still be ordinary."""
        width = self.high - self.low
        if self.constant:
            return math.inf  # It has no say in a prediction.
        # New dates are expected to lie ahead.
        return max(width, MIN_DATE_MARGIN_DAYS) if self.is_date else width / 2

    def faults(self) -> Iterator[str]:
        values, name = (self.low, self.mean, self.high), repr(self.column)
        if self.is_date and not all(FIRST_DAY <= value <= LAST_DAY for value in values):
            yield f"hold {name} as days since 1970, of the years 1 to 9999"
        if math.frexp(self.scale)[0] != 0.5:
            yield f"scale {name} by a power of two"
        reach = max(*(abs(value - self.centre) for value in values), self.sd / 2)
        if self.low > self.high or reach > 2 * self.scale + 1e-9 * abs(self.centre):
            yield f"give {name} a low, mean, high and sd within its scale of its centre"


def _with_few_digits(mean: float, sd: float) -> float:
    grid = _power_of_two_above(sd) / 16
    return round(mean / grid) * grid if sd else mean


def _power_of_two_above(value: float) -> float:
    return math.ldexp(1, max(math.frexp(value)[1], -1000))
