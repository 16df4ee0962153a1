"""Cuts across the rows' places, which make the parts that validation trains and tests on."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from service.blocks import Block, Floats
from service.training.splits.placing import KEPT


@dataclass(frozen=True)
class Partition:
    """Part `first` + i has the places from cut i − 1 up to cut i. The last cut is KEPT."""

    cuts: Sequence[float]
    first: int = 0
    # Gives the rows other places than their own.
    place: Callable[[Block], Floats] | None = None
    # With a seed, the observations that a row counts are shared among the parts at random.
    seed: int | None = None

    @property
    def parts(self) -> range:
        return range(self.first, self.first + len(self.cuts) + 1)

    def sizes(self, block: Block) -> tuple[Floats, Floats]:
        """The rows and the weight of each part."""
        shares = self._shares(block)
        rows = np.count_nonzero(shares, axis=1).astype(np.float64)
        if block.weights is None:
            return rows, rows
        return rows, shares @ (block.weights / block.row_counts)

    def within(self, parts: Collection[int], block: Block) -> Iterator[Block]:
        shares = self._shares(block)[[part - self.first for part in parts]]
        rows = np.flatnonzero(shares.any(axis=0))
        if len(rows):
            taken = block.take(rows)
            yield taken if block.counts is None else taken.recounted(shares.sum(axis=0)[rows])

    def _shares(self, block: Block) -> Floats:
        """How many of each row's observations are in each part, as (parts, rows)."""
        places = self.place(block) if self.place else block.places
        assert places is not None
        edges = np.array([0.0, *self.cuts, np.inf])[:, None]
        members: Floats = (places >= edges[:-1]) & (places < edges[1:])  # type: ignore[assignment]
        if block.counts is None:
            return members
        # A row's first observation stays at its place, so that counts of 1 change nothing.
        others = (block.counts - 1) * (places < KEPT) * (self.seed is not None)
        shares = members * (block.counts - others)
        if self.seed is not None:
            random = np.random.default_rng([self.seed, block.rows, int(block.observations)])
            shares[:-1] += random.multinomial(others.astype(np.int64), np.diff(edges[:-1, 0])).T
        return shares

    def after(self, other: Partition) -> Partition:
        """With parts whose numbers follow the other's."""
        return replace(self, first=other.parts.stop)
