"""Wald tests that several entries of θ are all 0."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from service.blocks import Floats
from service.descent.inverse import Inverse, invert
from service.features.plan import Plan
from service.fields import LARGEST
from service.model.uncertainty import ColumnTest
from service.training.covariance import Covariance, contrasts, measured_at
from service.training.diagnostics.collinearity import NULL_SHARE
from service.training.diagnostics.separation import FREE_SHARE
from service.training.solution import Solution

UNDETERMINED = "Its terms are constant, collinear with others or held back, so none can be tested."
IN_PART = "Some of its terms are collinear with others or held back. The test is of the rest."
SINGULAR = "There are too few clusters, or too little noise, to test so many terms at once."


class Wald:
    """It works in the solver's coordinates, which are the best conditioned. That a column has no
    say in the score means the same there as in the user's.
    """

    def __init__(self, solution: Solution, inverse: Inverse, covariance: Covariance) -> None:
        self._theta = contrasts(solution, measured_at(solution)[:, None])
        self._root = contrasts(solution, covariance.root)
        # The directions that the rows leave open, scaled so that a part in one counts from 1 up.
        loose = [inverse.null / NULL_SHARE]
        loose += [solution.held_back.free / FREE_SHARE] if solution.held_back else []
        self._loose = contrasts(solution, np.hstack(loose))
        self._max_terms = covariance.clustering.count - 1 if covariance.clustering else np.inf

    def of_columns(self, plan: Plan) -> Iterator[ColumnTest]:
        """A product belongs to each of its columns."""
        entries = defaultdict(list)
        for entry, position in enumerate(plan.positions.tolist()):
            for name in plan.owners[position]:
                entries[name].append(entry)
        return (self.test(column.name, entries[column.name]) for column in plan.columns)

    def test(self, name: str, entries: Sequence[int]) -> ColumnTest:
        theta, root, loose = (
            _rows(each, entries) for each in (self._theta, self._root, self._loose)
        )
        reason = None
        if np.abs(loose).max(initial=0) >= 1:
            vectors, values, _ = np.linalg.svd(loose)
            testable = vectors[:, np.count_nonzero(values >= 1) :].T
            theta, root, reason = testable @ theta, testable @ root, IN_PART
        if not (terms := len(theta)):
            return ColumnTest(name, 0, None, UNDETERMINED)
        if terms > min(self._max_terms, root.shape[1]):
            return ColumnTest(name, terms, None, SINGULAR)
        if not (chi_squared := _chi_squared(theta, root)) < LARGEST:
            return ColumnTest(name, terms, None, SINGULAR)
        return ColumnTest(name, terms, chi_squared, reason)


@np.errstate(all="ignore")
def _chi_squared(theta: Floats, root: Floats) -> float:
    """Not finite where the covariance, root·rootᵀ, is singular."""
    root, theta = (each / (np.abs(root).max() or 1) for each in (root, theta))
    if len(theta) == 1:
        return float(theta[0, 0] ** 2 / np.vdot(root, root))
    precision = invert(root @ root.T, root.T)
    is_regular = precision.rank == len(theta)
    return float(np.square(theta.T @ precision.root).sum()) if is_regular else np.inf


def _rows(by_contrast: Floats, entries: Sequence[int]) -> Floats:
    own = by_contrast.take(entries, axis=1)
    return own.reshape(len(own) * len(entries), own.shape[2])
