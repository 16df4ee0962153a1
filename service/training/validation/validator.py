"""Fits on some parts of the rows, judged on the others."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial, reduce

import numpy as np

from service.blocks import Block, Floats, Source, add
from service.blocks.aside import Aside, beside
from service.descent import continuation
from service.descent.hessian import MAX_EXACT
from service.descent.history import History, count_step
from service.descent.kernel import RowPath
from service.descent.mean_loss import Extent
from service.descent.penalty import Penalty
from service.families import Evaluation, Family
from service.training.problem import Problem
from service.training.solution import Solution
from service.training.solver import RIDGE_TRIAL_TOLERANCE, Solver, along_ridge
from service.training.splits.partition import Partition
from service.training.splits.scheme import EXTERNAL, Parts, Scheme, Split
from service.training.training_set import TrainingSet

MAX_UNIONS = 32
# Of the design's columns.
MAX_MEASURED_AHEAD = 300
# Past this ratio of the strongest direction to the weakest, a Gram matrix would blur the weakest.
MAX_ROUGH_CONDITION = 1e3
LAST_DIGITS = 1e-10


class Validator:
    """Remembers every fit, since splits share parts and a search returns to its penalties."""

    def __init__(
        self, data: TrainingSet, scheme: Scheme, solver: Solver, external: Source[Block] | None
    ) -> None:
        self.data = data
        self.solver = solver
        self.method = scheme.method
        self._whole = replace(data.problem)
        self._partitions: list[Partition] = []
        self._parts: dict[int, Problem] = {}
        with beside(data.problem.source.runner) as aside:
            may_be_rough = aside.start(self._may_be_rough)
            for partition in scheme.partitions:
                self._cut(partition)
            self._measure_parts()
            self._whole.rough = may_be_rough()
        for part in self._parts.values():
            part.rough = self._whole.rough
        if external is not None:
            self._parts[EXTERNAL] = data.problem.on(external)
        self.problem = lru_cache(MAX_UNIONS)(self._union)
        self._thetas: dict[tuple[Parts, Penalty], Floats] = {}
        self._losses: dict[tuple[Split, Penalty], float] = {}
        # The coefficients that `evaluate` judged each split's test rows with.
        self.fits: list[tuple[Split, Floats]] = []
        self.splits = self._with_rows(scheme.splits)
        self.tuning = self._with_rows(scheme.tuning)

    def _union(self, parts: Parts) -> Problem:
        # Streamed parts each read the whole table, so several are read in one go.
        members = [self._parts[part] for part in sorted(parts)]
        streamed = not members[0].held and EXTERNAL not in parts
        return Problem.union(members, self._rows(parts) if streamed else None)

    def held_out_loss(self, splits: Sequence[Split], penalty: Penalty) -> float:
        """The mean loss over all the splits' test rows."""
        with beside(self.data.problem.source.runner) as aside:
            start = (aside if self._fits_side_by_side(penalty) else Aside()).start
            losses = [start(self._loss, split, penalty) for split in splits]
            # This thread works from the other end.
            total = sum(loss() for loss in reversed(losses))
        return total / sum(self.problem(split.test).extent.weight for split in splits)

    def _fits_side_by_side(self, penalty: Penalty) -> bool:
        """A ridge path makes no pass over blocks, so alone it would leave a core idle."""
        whole = self._whole
        is_path = whole.family.is_least_squares and self.solver.is_wide and not penalty.l1
        return is_path and whole.held and whole.is_short

    def loss_difference(
        self, splits: Sequence[Split], first: Penalty, second: Penalty
    ) -> tuple[float, float]:
        """The held-out loss of `first` less that of `second`, row by row: its mean and error."""
        sums = np.zeros(5)
        for split in splits:
            test, both = (
                self.problem(split.test),
                [self._trained(split, p) for p in (first, second)],
            )
            sums += test.source.reduce(partial(_difference_sums, test.family, both))
        weight, total, *squares = sums
        mean = total / weight
        variance = float(np.polyval(squares, -mean))
        return float(mean), float(math.sqrt(max(variance, 0)) / weight)

    def least_possible_loss(self, splits: Sequence[Split]) -> float:
        """That of fits to the test rows themselves, which no other θ can beat."""
        return self.held_out_loss([Split(split.test, split.test) for split in splits], Penalty())

    def evaluate(self, solution: Solution, penalties: Sequence[Penalty]) -> Evaluation:
        """Pools the test rows of `splits`, each fitted with its own penalty."""
        self.fits = [
            (split, self._coefficients(split, penalty, solution))
            for split, penalty in zip(self.splits, penalties, strict=True)
        ]
        pooled: Evaluation = reduce(add, (self._evaluation(*fit) for fit in self.fits))
        return pooled

    def further_split(self, partition: Partition) -> Split:
        """It trains on the partition's first part, and tests on its second."""
        self._cut(partition := partition.after(self._partitions[-1]))
        return Split(frozenset([partition.first]), frozenset([partition.first + 1]))

    def evaluate_split(self, solution: Solution, split: Split) -> Evaluation:
        """With the solution's penalty."""
        return self._evaluation(split, self._coefficients(split, solution.penalty, solution))

    def _evaluation(self, split: Split, coefficients: Floats) -> Evaluation:
        data, source = self.data, self.problem(split.test).source
        evaluation: Evaluation = data.target.evaluate(source, coefficients, data.class_factors)
        return evaluation

    def _coefficients(self, split: Split, penalty: Penalty, solution: Solution) -> Floats:
        if EXTERNAL in split.test:
            return solution.coefficients
        if solution.stopped_early:
            # θ is wherever the descent stopped, so only the same descent is a fair test.
            repeated = self.solver.repeat(self.problem(split.train), penalty, History())
            # Unless the rate that suited all rows is just too large for these.
            alike = solution.outcome.overshooting or not repeated.outcome.overshooting
            if alike and math.isfinite(repeated.outcome.last.cost):
                return repeated.coefficients
        return self._trained(split, penalty)

    def _trained(self, split: Split, penalty: Penalty) -> Floats:
        return self.solver.scaling(penalty).basis.coefficients(self.theta(split.train, penalty))

    def _loss(self, split: Split, penalty: Penalty) -> float:
        if (split, penalty) not in self._losses:
            self._losses[split, penalty] = self._measured_loss(split, penalty)
        return self._losses[split, penalty]

    def _measured_loss(self, split: Split, penalty: Penalty) -> float:
        test, basis = self.problem(split.test), self.solver.scaling(penalty).basis
        if (loss := self._loss_by_kernel(split, penalty)) is not None:
            return loss
        theta = self.theta(split.train, penalty)
        # A wide factor would cost more than all the passes that it saves.
        if test.family.is_least_squares and not self.solver.is_wide:
            return test.mean_loss(basis).evaluate(theta)[0] * test.extent.weight
        return test.source.reduce(partial(_total_loss, test.family, basis.coefficients(theta)))

    def _loss_by_kernel(self, split: Split, penalty: Penalty) -> float | None:
        """Where terms outnumber rows, forming θ would take as long as the fit does."""
        if not (self.solver.is_crowded and self._whole.is_short) or EXTERNAL in split.test:
            return None
        basis = self.solver.scaling(penalty).basis
        if not isinstance(path := self.problem(split.train).ridge_path(basis, penalty), RowPath):
            return None
        count_step()
        total = 0.0
        for part in (self._parts[each] for each in sorted(split.test)):
            scores = path.scores(penalty.l2, RIDGE_TRIAL_TOLERANCE, part.held_rows(basis))
            if scores is None:
                return None
            total += part.family.total_loss(part.as_block(), scores)
        return total

    def theta(self, parts: Parts, penalty: Penalty) -> Floats:
        if (parts, penalty) not in self._thetas:
            problem = self.problem(parts)
            start = (
                self._nearest(parts, penalty)
                if penalty.l1 or self.solver.is_wide or not problem.family.is_least_squares
                else None
            )
            self._thetas[parts, penalty] = self.solver.trial(problem, penalty, start)
        return self._thetas[parts, penalty]

    def start_for_all(self, penalty: Penalty) -> Floats | None:
        """For the job's own fit, from what the search has left."""
        parts = frozenset(self._parts.keys() & set(self._partitions[0].parts))
        if self.solver.is_crowded:
            basis = self.solver.scaling(penalty).basis
            found = along_ridge(self.problem(parts), basis, penalty, LAST_DIGITS)
            if found is not None:
                return found
        return self._nearest(parts, penalty) if penalty else None

    def _nearest(self, parts: Parts, penalty: Penalty) -> Floats | None:
        """A start, from a fit that saw no other rows: theirs could linger in it."""
        scaling = self.solver.scaling(penalty)
        known = {
            (rows, other): theta
            for (rows, other), theta in self._thetas.copy().items()
            if rows <= parts and self.solver.scaling(other) is scaling
        }
        if continuation.is_faint(self.problem(parts).mean_loss(scaling.basis), penalty):
            # A fit to fewer rows is then a worse start than none.
            path = {p.l2: theta for (rows, p), theta in known.items() if rows == parts and p.l2}
            return continuation.foreseen(path, penalty.l2) if path else None
        nearest = min(known, key=lambda key: (_gap(key[1], penalty), -len(key[0])), default=None)
        return known[nearest] if nearest else None

    def _cut(self, partition: Partition) -> None:
        """Adds the parts that have rows."""
        whole = self._whole
        held = whole.held and (not self._partitions or self.data.has_spare_memory)
        self._partitions.append(partition)
        sizes = zip(partition.parts, *whole.source.reduce(partition.sizes), strict=True)
        for part, rows, weight in sizes:
            if rows:
                cells = whole.extent.cells * int(rows) // whole.extent.rows
                source = self._rows(frozenset([part]))
                extent = Extent(int(rows), float(weight), cells)
                problem = whole.on(self._kept(source) if held else source, extent)
                self._parts[part] = replace(problem, held=held)

    def _kept(self, source: Source[Block]) -> Source[Block]:
        return source.map(Block.indexed).keep()

    def _measure_parts(self) -> None:
        """Their Gram matrices are nearly always needed, and one block leaves a core free."""
        whole, is_narrow = self._whole, self.data.plan.width <= MAX_MEASURED_AHEAD
        if whole.family.is_least_squares and is_narrow and len(whole.source.seeds) == 1:
            for part in self._parts.values():
                _ = part.gram

    def _may_be_rough(self) -> bool:
        problem = self.data.problem
        if not problem.family.is_least_squares or self.data.plan.size > MAX_EXACT:
            return False
        if self.data.plan.size >= problem.extent.rows:
            return True
        hessian = problem.mean_loss(self.solver.best_scaling.basis).bound()
        return hessian.spread < MAX_ROUGH_CONDITION

    def _rows(self, parts: Parts) -> Source[Block]:
        partition = next(each for each in self._partitions if min(parts) in each.parts)
        return self.data.problem.source.derive(partial(partition.within, parts))

    def _with_rows(self, splits: Sequence[Split]) -> tuple[Split, ...]:
        present = frozenset(self._parts)
        kept = (
            Split(s.train & present, s.test & present, self._with_rows(s.inner)) for s in splits
        )
        return tuple(split for split in kept if split.train and split.test)


def _gap(first: Penalty, second: Penalty) -> float:
    pairs = ((first.l2, second.l2), (first.l1, second.l1))
    return sum(abs(math.log((a + 1e-9) / (b + 1e-9))) for a, b in pairs)


def _total_loss(family: Family, coefficients: Floats, block: Block) -> float:
    return family.total_loss(block, block.scores(coefficients))


def _difference_sums(family: Family, both: Sequence[Floats], block: Block) -> Floats:
    """Σw and Σwd, then the coefficients of Σw²(d + x)² over observations, as a polynomial in x."""
    first, second = (family.losses_and_slopes(block.targets, block.scores(c))[0] for c in both)
    # A far row's loss under a log link may be too large to square.
    gaps, weights = (first - second).clip(-1e140, 1e140), block.row_weights
    squared = weights**2 / block.row_counts
    return np.array(
        [weights.sum(), weights @ gaps, squared.sum(), 2 * squared @ gaps, squared @ gaps**2]
    )
