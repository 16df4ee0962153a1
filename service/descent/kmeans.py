"""k-means as passes over blocks. Centres are rows of the design: (clusters, width)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from service.blocks import Block, Design, Floats, Source
from service.descent.loop import Iterate

# A cost below this share of the rows' squares has lost four digits when taken as a difference.
TIGHT = 1e-4
# From this many clusters on, each row is added to its own, and not with a 0 or a 1 to all of them.
MANY_CLUSTERS = 32
# So many scores stay in the processor's cache.
TILE_CELLS = 2**17


@dataclass(frozen=True)
class Space:
    """A squared distance is Σ metricⱼ·(xⱼ − cⱼ)². On a sphere, centres are kept at length 1."""

    metric: Floats
    spherical: bool = False

    def coefficients(self, centres: Floats) -> Floats:
        """Linear scores that are highest for the nearest centre: |x − c|² = |x|² − 2·score."""
        coefficients = centres * self.metric
        coefficients[:, 0] = -np.einsum("kj,kj->k", coefficients, centres) / 2
        return coefficients

    def to_nearest(self, design: Design, centres: Floats) -> Floats:
        """Each row's squared distance to its nearest centre."""
        coefficients = self.coefficients(centres)
        return self.squared_distances(design, centres, coefficients, _nearest(design, coefficients))

    def squared_distances(
        self, design: Design, centres: Floats, coefficients: Floats, nearest: NDArray[np.intp]
    ) -> Floats:
        """To each row's centre in `nearest`. Numbers are subtracted first, so nothing cancels."""
        split = len(design.dense)
        gaps = design.dense - centres.T[:split].take(nearest, axis=1)
        distances: Floats = np.dot(self.metric[:split], np.square(gaps, out=gaps))
        if design.sparse is not None:
            rest, metric = Design(design.dense[:0], design.sparse), self.metric[split:]
            shared = rest.scores(coefficients[:, split:])[nearest, np.arange(design.rows)]
            lengths = rest.squared().scores(metric) + (centres[:, split:] ** 2 @ metric)[nearest]
            distances += np.maximum(lengths - 2 * shared, 0)
        return distances

    def centres(self, sums: Floats) -> Floats:
        """From each cluster's sum of rows, whose first entry is its weight."""
        means: Floats = sums / np.where(sums[:, :1] > 0, sums[:, :1], 1)
        if self.spherical:
            lengths = np.sqrt(means**2 @ self.metric)[:, None]
            means[:, 1:] /= np.where(lengths > 0, lengths, 1)
        return means


@dataclass
class KMeans:
    source: Source[Block]
    space: Space

    def iterates(self, centres: Floats) -> Iterator[Iterate]:
        """Lloyd's algorithm. Progress is the centres' next move, against the rows' distances."""
        while True:
            sums, cost = self.assign(centres)
            moved = self.space.centres(sums)
            shift = float(
                sums[:, 0] @ ((moved - centres) ** 2 @ self.space.metric) / sums[:, 0].sum()
            )
            if not sums[:, 0].all() and cost > self._rounding:
                moved, shift = self._reseeded(moved, sums[:, 0] > 0), math.inf
            yield Iterate(centres.ravel(), cost, math.sqrt(shift / (cost + self._rounding)))
            centres = moved

    def assign(self, centres: Floats) -> tuple[Floats, float]:
        """Each cluster's sum of rows, and the mean squared distance."""
        coefficients = self.space.coefficients(centres)
        sums = self.source.reduce(partial(_cluster_sums, coefficients))
        cost = self._total - 2 * float((sums * coefficients).sum())
        if cost < TIGHT * self._total:
            cost = self.source.reduce(partial(_summed_distances, self.space, centres))
        return sums, cost / float(sums[:, 0].sum())

    def telling_sample(self, centres: Floats, cost: float, share: float) -> Block:
        """About this share of the rows, far ones more often, weighted to stand for them all."""
        drawn = self.source.map(partial(_drawn_by_distance, self.space, centres, cost, share))
        return Block.join(drawn.gather())

    @cached_property
    def _squares(self) -> Floats:
        return self.source.reduce(lambda block: block.design.squares(block.row_weights))

    @cached_property
    def _total(self) -> float:
        return float(self._squares @ self.space.metric)

    @cached_property
    def _rounding(self) -> float:
        return 1e-15 * self._total / float(self._squares[0]) or 1e-300

    def _reseeded(self, centres: Floats, alive: np.ndarray) -> Floats:
        """An empty cluster moves to the row that is farthest from every other centre."""
        for empty in np.flatnonzero(~alive):
            measure = partial(_farthest, self.space, centres[alive])
            row = self.source.reduce(measure, lambda a, b: a if a[0] >= b[0] else b)[1]
            centres[empty], alive[empty] = self.space.centres(row)[0], True
        return centres


def spread_start(sample: Block, space: Space, clusters: int, random: np.random.Generator) -> Floats:
    """k-means++: each centre is the best of a few rows, drawn by their squared distance."""
    weights, design = sample.row_weights, sample.design
    lengths = design.squared().scores(space.metric)
    centres: list[Floats] = []
    nearest = np.full(sample.rows, np.inf)
    for _ in range(clusters):
        chances = np.cumsum(weights * nearest if centres else weights)
        draws = random.random(2 + int(math.log(clusters)) if centres else 1) * chances[-1]
        rows = design.take(np.searchsorted(chances, draws).clip(max=sample.rows - 1)).to_rows()
        trials = np.clip(lengths - 2 * design.scores(space.coefficients(rows)), 0, nearest)
        best = (trials @ weights).argmin()
        centres.append(rows[best])
        nearest = trials[best]
    return np.array(centres)


def random_start(sample: Block, space: Space, clusters: int, random: np.random.Generator) -> Floats:
    """The means of a random partition. One text shares too few words with others to be a centre."""
    members = random.permutation(sample.rows) % clusters == np.arange(clusters)[:, None]
    return space.centres(sample.design.sums(sample.weighted(members.astype(np.float64))))


def _nearest(design: Design, coefficients: Floats) -> NDArray[np.intp]:
    """A tile of rows at a time, with each row's scores side by side."""
    split, step = len(design.dense), max(TILE_CELLS // len(coefficients), 64)
    by_term, nearest = np.ascontiguousarray(coefficients.T), np.empty(design.rows, np.intp)
    for start in range(0, design.rows, step):
        tile = design.take(rows := slice(start, start + step))
        scores = np.matmul(tile.dense.T, by_term[:split])
        if tile.sparse is not None:
            scores += tile.sparse @ by_term[split:]
        scores.argmax(axis=1, out=nearest[rows])
    return nearest


def _sums_of_many(coefficients: Floats, block: Block) -> Floats:
    design, clusters = block.design, len(coefficients)
    nearest = _nearest(design, coefficients)
    sums = [np.bincount(nearest, term, clusters) for term in block.weighted(design.dense)]
    if design.sparse is None:
        return np.column_stack(sums)
    members = csr_array(
        (block.row_weights, (nearest, np.arange(block.rows))), (clusters, block.rows)
    )
    return np.column_stack([*sums, (members @ design.sparse).toarray()])


def _cluster_sums(coefficients: Floats, block: Block) -> Floats:
    if len(coefficients) >= MANY_CLUSTERS:
        return _sums_of_many(coefficients, block)
    scores = np.ascontiguousarray(block.design.scores(coefficients))
    members = scores == scores.max(axis=0)
    # argmax is several times slower along this axis, so it only settles ties.
    if np.count_nonzero(members) > block.rows:
        members = scores.argmax(axis=0) == np.arange(len(scores))[:, None]
    np.copyto(scores, members)
    return block.design.sums(block.weighted(scores))


def _summed_distances(space: Space, centres: Floats, block: Block) -> float:
    distances = space.to_nearest(block.design, centres)
    return float(block.weighted(distances).sum())


def _drawn_by_distance(
    space: Space, centres: Floats, cost: float, share: float, block: Block
) -> Block:
    distances = space.to_nearest(block.design, centres)
    chances = np.minimum(share * (1 + distances / cost) / 2, 1)
    rows = np.flatnonzero(np.random.default_rng(block.rows).random(block.rows) < chances)
    return replace(block.take(rows), weights=block.row_weights[rows] / chances[rows])


def _farthest(space: Space, centres: Floats, block: Block) -> tuple[float, Floats]:
    distances = space.to_nearest(block.design, centres)
    return float(distances.max()), block.design.take(distances.argmax(0, keepdims=True)).to_rows()
