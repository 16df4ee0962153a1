"""Whether a share of the rows has shifted both surely and far."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, xlogy

from service.blocks import Floats, Mask

# The chance of a false alarm that a whole check is allowed. Half of the 1% promised is left for
# the approximations.
FALSE_ALARMS = 0.005
# A shift is large from this value of Cohen's h, as from 50% to 60% or from 5% to 10.2%, if it
# also moves this share of the rows.
MIN_DISTANCE, MIN_SHARE = 0.2, 0.02


@dataclass(frozen=True)
class Shares:
    """Kinds of row, such as those under an edge, as counted in training and now."""

    before: Floats
    rows_before: float
    now: Floats
    rows_now: float
    # Training may have counted this many too few or too many, since it also chose the kinds.
    slack: Floats | float = 1.0
    rises_only: bool = False

    def discounted(self, worth: float) -> Shares:
        return replace(self, now=self.now * worth, rows_now=self.rows_now * worth)

    @property
    def changes(self) -> Floats:
        return _share(self.now, self.rows_now) - _share(self.before, self.rows_before)

    @np.errstate(all="ignore")
    def test(self) -> tuple[Floats, Floats, Mask]:
        """For each kind: a one-sided p-value, Cohen's h, and whether the shift is large.

        The test is the likelihood ratio's for a 2×2 table, with Yates's correction.
        """
        old_rows, new_rows, side = self.rows_before, self.rows_now, np.sign(self.changes)
        old = (self.before + side * self.slack).clip(0, old_rows)
        new = (self.now - side / 2).clip(0, new_rows)
        pooled = (old + new) / (old_rows + new_rows)
        deviance = _deviance(old, old_rows, pooled) + _deviance(new, new_rows, pooled)
        counts = side * (_share(new, new_rows) - _share(old, old_rows)) > 0
        counts &= (min(old_rows, new_rows) > 0) & ((side > 0) | (not self.rises_only))
        p_values = np.where(counts, ndtr(-np.sqrt(np.fmax(deviance, 0))), 1)
        shares = _share(self.before, old_rows), _share(self.now, new_rows)
        distances = 2 * np.abs(np.subtract(*np.arcsin(np.sqrt(shares))))
        is_large = (distances >= MIN_DISTANCE) & (np.abs(self.changes) >= MIN_SHARE)
        return p_values, distances * counts, is_large


def _share(counts: Floats, rows: float) -> Floats:
    return (counts / rows).clip(0, 1) if rows > 0 else np.zeros(len(counts))


def _deviance(hits: Floats, rows: float, share: Floats) -> Floats:
    misses = rows - hits
    fitted = xlogy(hits, hits / rows) + xlogy(misses, misses / rows)
    deviance: Floats = 2 * (fitted - xlogy(hits, share) - xlogy(misses, 1 - share))
    return deviance
