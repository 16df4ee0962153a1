"""Which of a column's lowest and highest values do not belong with the rest."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from service.blocks import Floats, Mask

# At each end.
MAX_STAND_INS = 4
MIN_VALUES = 10
END_PLACES = np.r_[: MAX_STAND_INS + MIN_VALUES, -MAX_STAND_INS - MIN_VALUES : 0]
# How many times the range of the other values a value must lie beyond them: any value, one that
# recurs, one that is spelled like a code, and such a code beside only a few other values.
FAR, FAR_IF_RECURRING, FAR_IF_CODE, FAR_FROM_FEW = 30, 3, 1, 5
MIN_RECURRENCES = 3
# Such as 9, 998, 999.9 and 888888, and the limits of binary integers.
CODE = re.compile(r"9|9+[5-9]|9{2,}\.9+|9\.99+|([1678])\1{2,}|77|88|3276[78]|65535|214748364[78]")
# A negative code this large has no place among values of 0 or more, however they spread.
CLEARLY_NEGATIVE = -99
# A tail goes on in steps of ratio, so this many times its last ten values' is still within it.
TAIL_REACH = 2.5
# A count may well be a shorter code, once. Hardly any amount is this by chance.
MIN_TELLING_CODE = 1000
NINES = re.compile(r"9{6,}(\.9+)?")


@dataclass(frozen=True)
class Ends:
    """A column's lowest and highest distinct values in order, and how often each occurs."""

    values: Floats
    counts: Floats

    @staticmethod
    def of(values: Floats, counts: Floats | None = None) -> Ends:
        given = ~np.isnan(values)
        totals: np.ndarray
        if counts is None:
            distinct, totals = np.unique(values[given], return_counts=True)
        else:
            distinct, inverse = np.unique(values[given], return_inverse=True)
            totals = np.bincount(inverse, counts[given])
        kept = slice(None) if len(distinct) <= len(END_PLACES) else END_PLACES
        return Ends(distinct[kept], totals[kept].astype(np.float64))

    def __add__(self, other: Ends) -> Ends:
        return Ends.of(np.append(self.values, other.values), np.append(self.counts, other.counts))

    def usual(self, may_be_codes: bool, has_tail: bool = False) -> slice:
        """What is left without the most values that each stand apart from it."""
        values, counts = self.values.tolist(), self.counts.tolist()
        best = slice(0, len(values))
        is_apart = _is_beyond_tail if has_tail else _stands_apart
        for start, cut in product(range(MAX_STAND_INS + 1), repeat=2):
            stop = len(values) - cut
            if 2 <= stop - start < best.stop - best.start and all(
                is_apart(values[at], counts[at], values[start:stop], may_be_codes)
                for at in (*reversed(range(start)), *range(stop, len(values)))
            ):
                best = slice(start, stop)
        return best


def are_compact(columns: Floats) -> Mask:
    """Which need no search: no end is a code, or lies farther out than the middle is wide."""
    ordered = np.sort(columns, axis=1)
    is_new = np.ones(ordered.shape, dtype=bool)
    np.greater(ordered[:, 1:], ordered[:, :-1], out=is_new[:, 1:])
    distinct, counts = ordered[is_new], is_new.sum(axis=1)
    stops, inwards = counts.cumsum(), np.arange(MAX_STAND_INS + 1)[:, None]
    lows = distinct.take(stops - counts + inwards, mode="clip")
    highs = distinct.take(stops - 1 - inwards, mode="clip")
    compact = np.maximum(lows[-1] - lows[0], highs[0] - highs[-1]) <= highs[-1] - lows[-1]
    compact &= counts >= MIN_VALUES + 2 * MAX_STAND_INS
    ends = np.vstack([lows[:-1], highs[:-1]])
    # Codes are whole or all nines, and spelling all the rest would take most of the time.
    sizes = np.abs(ends)
    are_round = (np.abs(sizes - sizes.round()) < 1e-6) | (sizes > 1e6)
    are_round |= sizes % 10 > 9.89
    for place, column in np.argwhere(are_round & compact).tolist():
        if _is_code(value := float(ends[place, column])) or NINES.fullmatch(f"{value:.12g}"):
            compact[column] = False
    return np.asarray(compact)


@lru_cache(256)
def _is_code(value: float) -> bool:
    return value == -1 or bool(CODE.fullmatch(f"{abs(value):.12g}"))


def _is_beyond_tail(value: float, count: float, others: list[float], may_be_code: bool) -> bool:
    """For counts and costs, whose largest values lie far apart by nature."""
    tail, text = [each for each in others[-MIN_VALUES:] if each > 0], f"{value:.12g}"
    if value < others[0] or others[0] < 0 or not tail:
        return _stands_apart(value, count, others, may_be_code)
    # Unless they are prices, many of which end so.
    if NINES.fullmatch(text) and not any(int(each) % 100 == 99 for each in tail[-3:]):
        return True
    if not _stands_apart(value, count, others, may_be_code):
        return False
    if CODE.fullmatch(text) and (value >= MIN_TELLING_CODE or count >= MIN_RECURRENCES):
        return True
    return math.log(value / tail[-1]) > TAIL_REACH * max(math.log(tail[-1] / tail[0]), 1)


def _stands_apart(value: float, count: float, others: list[float], may_be_code: bool) -> bool:
    gap, span = max(others[0] - value, value - others[-1]), others[-1] - others[0]
    recurs = count >= MIN_RECURRENCES
    is_code = may_be_code and _is_code(value)
    if len(others) < MIN_VALUES:
        return is_code and gap > FAR_FROM_FEW * span
    if is_code and value < 0 <= others[0]:
        is_isolated = recurs and gap > others[MIN_VALUES - 1] - others[0] and others[0] >= 1
        if value <= CLEARLY_NEGATIVE or is_isolated:
            return True
    return gap > span * (FAR_IF_CODE if is_code else FAR_IF_RECURRING if recurs else FAR)
