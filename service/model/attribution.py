"""How a model's scores divide among the table's columns."""

import numpy as np
from scipy.sparse import csr_array, vstack

from service.blocks import Design, Floats
from service.features.plan import Plan


class Attribution:
    """Made once for a model, since that takes longer than explaining a slice of rows does."""

    def __init__(self, plan: Plan, average: Floats, coefficients: Floats) -> None:
        ownership = _ownership(plan)
        by_output = [ownership.multiply(output).tocsr() for output in np.atleast_2d(coefficients)]
        effects = vstack(by_output, format="csr")
        self.baseline: float | list[float] = (coefficients @ average).tolist()
        self._shape = (*coefficients.shape[:-1], len(plan.columns))
        self._dense, self._sparse = effects[:, : plan.dense_width], effects[:, plan.dense_width :]
        self._of_average = (effects @ average)[:, None]

    def contributions(self, design: Design) -> Floats:
        """(rows, columns), and an axis of classes for softmax."""
        parts: Floats = self._dense @ design.dense - self._of_average
        if design.sparse is not None:
            parts += (self._sparse @ design.sparse.T).toarray()
        return np.ascontiguousarray(parts.reshape(*self._shape, -1).T)


def _ownership(plan: Plan) -> csr_array:
    """(table's columns, design's columns). The columns in a product share it equally."""
    row_of = {column.name: row for row, column in enumerate(plan.columns)}
    entries = [
        (1 / len(names), row_of[name], position)
        for position, names in enumerate(plan.owners)
        for name in names
    ]
    shares, rows, positions = np.array(entries).reshape(-1, 3).T
    rows, positions = rows.astype(np.intp), positions.astype(np.intp)
    return csr_array((shares, (rows, positions)), shape=(len(row_of), plan.width))
