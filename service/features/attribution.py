"""How a model's scores divide among the table's columns."""

import numpy as np
from scipy.sparse import csr_array, vstack

from service.blocks import Design, Floats
from service.features.plan import Plan


class Attribution:
    """Made once for a model, since that takes longer than explaining a slice of rows does."""

    def __init__(self, plan: Plan, coefficients: Floats) -> None:
        ownership, average = _ownership(plan), plan.average
        by_output = [ownership.multiply(output).tocsr() for output in np.atleast_2d(coefficients)]
        effects = vstack(by_output, format="csr")
        self.baseline: float | list[float] = (coefficients @ average).tolist()
        self._shape = (*coefficients.shape[:-1], len(plan.columns))
        self._dense, self._sparse = effects[:, : plan.dense_width], effects[:, plan.dense_width :]
        self._of_average = (effects @ average)[:, None]

    def contributions(self, design: Design) -> Floats:
        """(rows, columns), and an axis of classes for softmax."""
        return np.ascontiguousarray(self.by_output(design).reshape(*self._shape, -1).T)

    def by_output(self, design: Design) -> Floats:
        """(outputs × columns, rows)"""
        parts: Floats = self._dense @ design.dense - self._of_average
        if design.sparse is not None:
            parts += (self._sparse @ design.sparse.T).toarray()
        return parts


def _ownership(plan: Plan) -> csr_array:
    """(table's columns, design's columns). The columns in a product share it equally."""
    row_of = {column.name: row for row, column in enumerate(plan.columns)}
    counts = np.fromiter(map(len, plan.owners), np.intp)
    rows = np.fromiter((row_of[name] for names in plan.owners for name in names), np.intp)
    positions = np.arange(plan.width).repeat(counts)
    return csr_array((1 / counts[positions], (rows, positions)), shape=(len(row_of), plan.width))
