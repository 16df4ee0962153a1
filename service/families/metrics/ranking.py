"""The scores of rows in and out of one class, from which every threshold's counts follow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from service.blocks import Floats, Mask

# Past this many rows, scores are pooled on a grid of this step, so that memory stays bounded.
MAX_EXACT_SCORES = 2**21
GRID_STEP = 2.0**-11
GRID_END = 40.0


@dataclass
class Scores:
    """Weighted log-odds, gathered block by block and sorted once."""

    parts: list[tuple[Floats, Floats | None]]
    most: int = MAX_EXACT_SCORES

    def __add__(self, other: Scores) -> Scores:
        both = Scores(self.parts + other.parts, self.most)
        return both._pooled() if sum(len(part) for part, _ in both.parts) > self.most else both

    @property
    def values(self) -> Floats:
        return self._sorted[0]

    @cached_property
    def weights(self) -> Floats:
        return np.diff(self._sorted[1])

    @property
    def total(self) -> float:
        return float(self._sorted[1][-1])

    def below(self, cuts: Floats) -> Floats:
        values, running = self._sorted
        return running[np.searchsorted(values, cuts)]

    def beaten_by(self, scores: Floats) -> Floats:
        """The weight below each score, and half of that level with it."""
        values, running = self._sorted
        places = np.searchsorted(values, scores)
        beaten = running[places]
        tied = np.flatnonzero(values.take(places, mode="clip") == scores)
        beaten[tied] = (beaten[tied] + running[np.searchsorted(values, scores[tied], "right")]) / 2
        return beaten

    def reaching(self, cuts: Floats) -> Floats:
        return self.total - self.below(cuts)

    @cached_property
    def _sorted(self) -> tuple[Floats, Floats]:
        """The scores in order, and the weight before each and after the last."""
        values = np.concatenate([values for values, _ in self.parts])
        if all(weights is None for _, weights in self.parts):
            values.sort()
            return values, np.arange(len(values) + 1.0)
        order = values.argsort()
        return values[order], np.append(0, self._weights()[order].cumsum())

    def _weights(self) -> Floats:
        return np.concatenate([np.ones(len(v)) if w is None else w for v, w in self.parts])

    def _pooled(self) -> Scores:
        values = np.concatenate([values for values, _ in self.parts]).clip(-GRID_END, GRID_END)
        totals = np.bincount(((values + GRID_END) / GRID_STEP).astype(np.intp), self._weights())
        cells = np.flatnonzero(totals)
        return Scores(
            [((cells + 0.5) * GRID_STEP - GRID_END, totals[cells].astype(np.float64))], self.most
        )


@dataclass(frozen=True)
class Ranking:
    members: Scores
    others: Scores

    @staticmethod
    def of(scores: Floats, member: Mask, weights: Floats | None, classes: int = 1) -> Ranking:
        def side(rows: Mask) -> Scores:
            part = scores.compress(rows), None if weights is None else weights.compress(rows)
            return Scores([part], max(MAX_EXACT_SCORES // classes, 2**18))

        return Ranking(side(member), side(~member))

    def __add__(self, other: Ranking) -> Ranking:
        return Ranking(self.members + other.members, self.others + other.others)

    def auc(self) -> float | None:
        """The chance that a member outscores another row; a tie counts as half."""
        members, others = self.members, self.others
        if not (members.total and others.total):
            return None
        return (
            float(others.beaten_by(members.values) @ members.weights) / members.total / others.total
        )

    def confusion(self, threshold: float) -> Floats:
        """Actual by predicted, with the members last."""
        cut = np.array([logit(threshold)])
        sides = (self.others, self.members)
        return np.array([[side.below(cut)[0], side.reaching(cut)[0]] for side in sides])
