"""How a model's scores divide among the table's columns."""

import numpy as np
from scipy.sparse import csr_array, vstack

from service.blocks import Design, Floats
from service.features.plan import Plan

# For each row. Up to it, multiplying by the zeros is quicker than a sparse product.
MAX_DENSE_WORK = 1000
MAX_DENSE_CELLS = 2**14


class Effects:
    """Rows of coefficients, each for a few of the design's columns."""

    def __init__(self, plan: Plan, matrix: csr_array) -> None:
        self._of_average = (matrix @ plan.average)[:, None]
        is_small = matrix.shape[0] * plan.cells_per_row <= MAX_DENSE_WORK and not plan.has_text
        is_small &= matrix.shape[0] * plan.width <= MAX_DENSE_CELLS
        self._whole = matrix.toarray() if is_small else None
        if not is_small:
            self._dense, self._rest = matrix[:, : plan.dense_width], matrix[:, plan.dense_width :]

    def on(self, design: Design) -> Floats:
        """(effects, rows): how far each moves a row's score from the average row's."""
        if self._whole is not None:
            parts = design.scores(self._whole)
        else:
            parts = self._dense @ design.dense
            if design.sparse is not None:
                parts += (self._rest @ design.sparse.T).toarray()
        parts -= self._of_average
        return parts


class Attribution:
    """Made once for a model, since that takes longer than explaining a slice of rows does."""

    def __init__(self, plan: Plan, coefficients: Floats) -> None:
        ownership = _ownership(plan)
        by_output = [ownership.multiply(output).tocsr() for output in np.atleast_2d(coefficients)]
        effects = vstack(by_output, format="csr")
        self.baseline: float | list[float] = (coefficients @ plan.average).tolist()
        self._shape = (*coefficients.shape[:-1], len(plan.columns))
        self._effects = Effects(plan, effects)

    def contributions(self, design: Design) -> Floats:
        """(rows, columns), and an axis of classes for softmax."""
        return np.ascontiguousarray(self.by_output(design).reshape(*self._shape, -1).T)

    def by_output(self, design: Design) -> Floats:
        """(outputs × columns, rows)"""
        return self._effects.on(design)


def _ownership(plan: Plan) -> csr_array:
    """(table's columns, design's columns). The columns in a product share it equally."""
    row_of = {column.name: row for row, column in enumerate(plan.columns)}
    counts = np.fromiter(map(len, plan.owners), np.intp)
    rows = np.fromiter((row_of[name] for names in plan.owners for name in names), np.intp)
    positions = np.arange(plan.width).repeat(counts)
    return csr_array((1 / counts[positions], (rows, positions)), shape=(len(row_of), plan.width))
