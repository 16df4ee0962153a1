"""Some training rows: their design, and all else that has a value for each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from service.blocks.design import Design, Floats, Selection


@dataclass(frozen=True)
class Block:
    """Training rows. A target is a value, or the index of a class. No weights means all ones.

    `places` spread the rows over [0, 1], and validation holds out a range of them at a time.
    `offsets` are added to the scores. `counts` say how many observations each row stands for, and
    are a factor of its weight.
    """

    design: Design
    targets: Floats
    weights: Floats | None = None
    places: Floats | None = None
    offsets: Floats | None = None
    counts: Floats | None = None

    @staticmethod
    def join(blocks: Sequence[Block]) -> Block:
        if len(blocks) == 1:
            return blocks[0]
        each = [block.by_row() for block in blocks]
        joined = {name: np.concatenate([fields[name] for fields in each]) for name in each[0]}
        return Block(Design.join([block.design for block in blocks]), **joined)

    def by_row(self) -> dict[str, Floats]:
        """Every field that has a value for each row, so that none can be left behind."""
        return {name: field for name, field in vars(self).items() if isinstance(field, np.ndarray)}

    def scores(self, coefficients: Floats) -> Floats:
        scores = self.design.scores(coefficients)
        return scores if self.offsets is None else scores + self.offsets

    @property
    def targets_less_offsets(self) -> Floats:
        """What least squares fits the design to."""
        return self.targets if self.offsets is None else self.targets - self.offsets

    @property
    def rows(self) -> int:
        return len(self.targets)

    @property
    def total_weight(self) -> float:
        return float(self.rows if self.weights is None else self.weights.sum())

    @property
    def observations(self) -> float:
        return float(self.rows if self.counts is None else self.counts.sum())

    def __sizeof__(self) -> int:
        """Lets a cluster know when to spill."""
        return 8 * (self.design.cells + len(self.by_row()) * self.rows)

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def row_counts(self) -> Floats:
        return np.ones(self.rows) if self.counts is None else self.counts

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def recounted(self, counts: Floats) -> Block:
        """The same rows, standing for other numbers of observations."""
        return replace(self, weights=self.row_weights / self.row_counts * counts, counts=counts)

    def indexed(self) -> Block:
        return replace(self, design=self.design.indexed())

    def only(self, columns: NDArray[np.intp]) -> Block:
        return replace(self, design=self.design.only(columns))

    def take(self, rows: Selection) -> Block:
        taken = {name: field[rows] for name, field in self.by_row().items()}
        return Block(self.design.take(rows), **taken)
