"""Dates that a JSON table holds as milliseconds since 1970, as pandas writes them."""

import math

import numpy as np

from service.table.cells.dates import DAY_MICROSECONDS, read_date
from service.table.cells.names import spell_number
from service.table.chunk import Numbers

DAY_MILLISECONDS = DAY_MICROSECONDS // 1000
# The years 1677 to 2262, which pandas' timestamps span.
_MAX_MILLISECONDS = 9.2e12
# As seconds, these are the years 2001 to 2286.
_MIN_SECONDS, _MAX_SECONDS = 1e9, 1e10


def can_be_milliseconds(numbers: Numbers) -> bool:
    return bool(np.all(abs(numbers) < _MAX_MILLISECONDS) and not np.any(numbers % 1))


def are_milliseconds(numbers: Numbers) -> bool:
    """Whether numbers known to be dates are these, and not years, 202312312359 or seconds."""
    if not (numbers.any() and can_be_milliseconds(numbers)):
        return False
    if not np.any(numbers % DAY_MILLISECONDS):
        return not np.all((numbers >= _MIN_SECONDS) & (numbers < _MAX_SECONDS))
    large = numbers[abs(numbers) >= _MAX_SECONDS]
    return any(math.isnan(read_date(spell_number(number))[0]) for number in large)
