"""Descent at a fixed rate α: the textbook's batch algorithm, and its mini-batch form."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from service.blocks import Block, Floats
from service.descent.loop import Iterate
from service.descent.mean_loss import curvature_bounds
from service.descent.objective import Objective, Point

# The most cells that are shuffled together.
ROUND_CELLS = 2**23
ROWS_AT_ONCE = 2**12
# A row's round is drawn by its position in its block, for this many positions.
TURNS = 2**16
# A long table's chunks are dealt into hands, each of at least this many rounds and chunks.
MIN_HAND_ROUNDS, MIN_HAND_CHUNKS = 2, 16


class BatchDescent:
    """θ ← θ − α·∇J(θ)"""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._bound = objective.bound()

    def safe_rate(self) -> float:
        """An α at which the cost falls from any θ."""
        return _round_down(1 / (self._bound.largest() or 1))

    def iterates(self, theta: Floats, rate: float) -> Iterator[Iterate]:
        while True:
            point = self._objective.at(theta)
            yield Iterate(theta, point.cost, self._newton_decrement(point.gradient))
            theta = self._step(point, rate)

    def _step(self, point: Point, rate: float) -> Floats:
        return point.theta - rate * point.gradient

    def _newton_decrement(self, gradient: Floats) -> float:
        by_output = gradient.reshape(self._objective.loss.family.outputs, -1)
        squared = sum(float(part @ self._bound.solve(part)) for part in by_output)
        return math.sqrt(abs(squared)) / self._objective.loss.unit


class MiniBatchDescent(BatchDescent):
    """An iteration is one shuffled walk through the rows, with a step for each batch.

    The true cost is recorded before each walk, and that pass also gives the true gradient. Each
    batch only estimates how the gradient has changed since (SVRG), so the noise dies away and a
    fixed α reaches the optimum.
    """

    def __init__(self, objective: Objective, batch_size: int, seed: int) -> None:
        super().__init__(objective)
        self._batch_size = min(batch_size, objective.loss.extent.rows)
        self._random = np.random.default_rng(seed)

    def safe_rate(self) -> float:
        loss = self._objective.loss
        dense = loss.basis.matrix[:, : loss.basis.dense]
        bounds = partial(curvature_bounds, loss.family, loss.central_score)
        heaviest = loss.source.reduce(partial(_heaviest_row, dense, bounds), max)
        heaviest *= loss.extent.rows / loss.extent.weight
        return _round_down(1 / (self._bound.largest() + 2 * heaviest / self._batch_size or 1))

    def _step(self, point: Point, rate: float) -> Floats:
        loss, regulariser = self._objective.loss, self._objective.regulariser
        anchor = loss.basis.coefficients(point.theta)
        batch_weight = self._batch_size * loss.extent.weight / loss.extent.rows
        theta = point.theta
        for batch, earlier in self._batches(anchor):
            slopes = self._slopes(batch, loss.basis.coefficients(theta))
            change = batch.design.sums(batch.weighted(slopes - earlier))
            shared = point.gradient + regulariser.gradient(theta - point.theta)
            # A short last batch takes a step as much shorter.
            step = loss.basis.pull(change).ravel() / batch_weight
            theta = theta - rate * (step + shared * (batch.rows / self._batch_size))
        return theta

    def _slopes(self, rows: Block, coefficients: Floats) -> Floats:
        family = self._objective.loss.family
        return family.losses_and_slopes(rows.targets, rows.scores(coefficients))[1]

    def _batches(self, anchor: Floats) -> Iterator[tuple[Block, Floats]]:
        """Each with its slopes at the anchor. Those are found for several batches at once."""
        size = self._batch_size
        at_once = size * max(ROWS_AT_ONCE // size, 1)
        for rows in self._rounds():
            order = self._random.permutation(rows.rows)
            for first in range(0, rows.rows, at_once):
                several = rows.take(order[first : first + at_once])
                slopes = self._slopes(several, anchor)
                for start in range(0, several.rows, size):
                    self._objective.loss.source.runner.interrupt()
                    own = slice(start, start + size)
                    yield several.take(own), slopes[..., own]

    def _rounds(self) -> Iterator[Block]:
        """Each has a random share of a hand of chunks, which are spread over the whole table.

        One chunk of a sorted file would lead θ astray. A share of all would read the table anew
        for each round.
        """
        loss = self._objective.loss
        count, chunks = math.ceil(loss.extent.cells / ROUND_CELLS), len(loss.source.seeds)
        hands = max(min(count // MIN_HAND_ROUNDS, chunks // MIN_HAND_CHUNKS), 1)
        rounds = math.ceil(count / hands)
        turns = self._random.integers(rounds, size=TURNS)
        for turn, hand in product(range(rounds), range(hands)):
            blocks = loss.source.blocks(range(hand, chunks, hands))
            shares = [b.take(np.flatnonzero(np.resize(turns == turn, b.rows))) for b in blocks]
            if shares:
                yield Block.join(shares)


def _heaviest_row(dense_basis: Floats, bounds: Callable[[Block], Floats], block: Block) -> float:
    """The largest curvature of one row, in θ's coordinates."""
    dense, squares = block.design.dense, block.design.squared().sparse
    norms = ((dense_basis[: len(dense)].T @ dense) ** 2).sum(axis=0)
    if squares is not None:
        norms += squares.sum(axis=1)
    return float(block.weighted(norms * bounds(block)).max())


def _round_down(rate: float) -> float:
    """To two digits, so that a message can name the very rate that was used."""
    exponent = math.floor(math.log10(rate)) - 1
    return float(f"{math.floor(rate / 10.0**exponent)}e{exponent}")
