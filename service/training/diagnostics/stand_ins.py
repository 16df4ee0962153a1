"""Which of a column's lowest and highest values do not belong with the rest."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np

from service.blocks import Floats

# At each end.
MAX_STAND_INS = 4
MIN_VALUES = 10
# How many times the range of the other values a value must lie beyond them: any value, one that
# recurs, one that is spelled like a code, and such a code beside only a few other values.
FAR, FAR_IF_RECURRING, FAR_IF_CODE, FAR_FROM_FEW = 30, 3, 1, 5
MIN_RECURRENCES = 3
# Such as 9, 998, 999.9 and 888888, and the limits of binary integers.
CODE = re.compile(r"9|9+[5-9]|9{2,}\.9+|9\.99+|([1678])\1{2,}|77|88|3276[78]|65535|214748364[78]")
# A negative code this large has no place among values of 0 or more, however they spread.
CLEARLY_NEGATIVE = -99


@dataclass(frozen=True)
class Ends:
    """A column's lowest and highest distinct values in order, and how often each occurs."""

    values: Floats
    counts: Floats

    @staticmethod
    def of(values: Floats, counts: Floats | None = None) -> "Ends":
        given = ~np.isnan(values)
        distinct, inverse = np.unique(values[given], return_inverse=True)
        totals = np.bincount(inverse, None if counts is None else counts[given])
        middle = slice(MAX_STAND_INS + MIN_VALUES, -MAX_STAND_INS - MIN_VALUES)
        return Ends(np.delete(distinct, middle), np.delete(totals, middle).astype(np.float64))

    def __add__(self, other: "Ends") -> "Ends":
        return Ends.of(np.append(self.values, other.values), np.append(self.counts, other.counts))

    def usual(self, may_be_codes: bool) -> slice:
        """What is left without the most values that each stand apart from it."""
        values, counts = self.values.tolist(), self.counts.tolist()
        best = slice(0, len(values))
        for start, cut in product(range(MAX_STAND_INS + 1), repeat=2):
            stop = len(values) - cut
            if 2 <= stop - start < best.stop - best.start and all(
                _stands_apart(values[at], counts[at], values[start:stop], may_be_codes)
                for at in (*reversed(range(start)), *range(stop, len(values)))
            ):
                best = slice(start, stop)
        return best


def _stands_apart(value: float, count: float, others: list[float], may_be_code: bool) -> bool:
    gap, span = max(others[0] - value, value - others[-1]), others[-1] - others[0]
    recurs = count >= MIN_RECURRENCES
    is_code = may_be_code and (value == -1 or bool(CODE.fullmatch(f"{abs(value):.12g}")))
    if len(others) < MIN_VALUES:
        return is_code and gap > FAR_FROM_FEW * span
    if is_code and value < 0 <= others[0]:
        is_isolated = recurs and gap > others[MIN_VALUES - 1] - others[0] and others[0] >= 1
        if value <= CLEARLY_NEGATIVE or is_isolated:
            return True
    return gap > span * (FAR_IF_CODE if is_code else FAR_IF_RECURRING if recurs else FAR)
