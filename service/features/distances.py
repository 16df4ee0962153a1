"""Distances between rows of a design, and centres in the user's units."""

import numpy as np

from service.blocks import Design, Floats
from service.features.plan import Plan


def distance_metric(plan: Plan, standardize: bool) -> Floats:
    """A squared distance is Σ metricⱼ·(xⱼ − cⱼ)², over the positions."""
    return np.concatenate([term.metric(standardize) for term in plan.terms])


class Remoteness:
    """How far each row is from the average one, whatever the columns' units and order."""

    def __init__(self, plan: Plan) -> None:
        own = self._own = slice(1 + len(plan.numbers.quantities))
        self._average = plan.average[own, None]
        levels = np.sqrt(np.abs(plan.average[plan.dense_width :]))
        self._weights = np.append(plan.numbers.metric(standardize=True)[own], levels)

    def __call__(self, design: Design) -> Floats:
        squares = (design.dense[self._own] - self._average) ** 2
        return Design(squares, design.sparse).scores(self._weights)


class Centres:
    """Between rows of the design and rows of entries in the user's units."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._positions, numbers = plan, plan.shown_positions, plan.numbers
        self._origins, self._scales = np.zeros(plan.width), np.ones(plan.width)
        numbers.of_quantities(self._origins)[:] = [each.centre for each in numbers.quantities]
        numbers.of_quantities(self._scales)[:] = [each.scale for each in numbers.quantities]

    def report(self, centres: Floats) -> Floats:
        return np.ascontiguousarray((centres * self._scales + self._origins)[..., self._positions])

    def accept(self, reported: Floats) -> Floats:
        centres = np.zeros((len(reported), self.plan.width))
        centres[:, 0], centres[:, self._positions] = 1, reported
        return (centres - self._origins) / self._scales

    def standing_out(self, gaps: Floats) -> Floats:
        """By entry, from gaps by position. A number stands out either way, a level by excess."""
        is_dense = np.arange(self.plan.width) < self.plan.dense_width
        return (np.where(is_dense, np.abs(gaps), gaps) * ~self.plan.is_word)[self._positions]
