"""Fits on some parts of the rows, judged on the others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from service.blocks import Block, Floats, Source, add
from service.descent.history import History
from service.descent.loop import Stop
from service.descent.penalty import Penalty
from service.model.metrics import Evaluation, evaluate
from service.model.problem import Problem
from service.model.solving import Solution, Solver, trial
from service.model.splitting import EXTERNAL, Parts, Scheme, Split
from service.model.training_set import TrainingSet


class Validator:
    """Remembers every fit, since splits share parts and a search returns to its penalties."""

    def __init__(
        self, data: TrainingSet, scheme: Scheme, solver: Solver, external: Source[Block] | None
    ) -> None:
        self.data = data
        self.solver = solver
        self._parts = _cut(data.problem, scheme.cuts)
        if external is not None:
            self._parts[EXTERNAL] = replace(data.problem, in_memory=False).on(external)
        self._unions: dict[Parts, Problem] = {}
        self._thetas: dict[tuple[Parts, Penalty], Floats] = {}
        self._losses: dict[tuple[Split, Penalty], float] = {}
        self.splits = self._with_rows(scheme.splits)
        self.tuning = self._with_rows(scheme.tuning)

    def problem(self, parts: Parts) -> Problem:
        if parts not in self._unions:
            self._unions[parts] = Problem.union([self._parts[part] for part in sorted(parts)])
        return self._unions[parts]

    def held_out_cost(self, splits: Sequence[Split], penalty: Penalty) -> float:
        """The mean loss over all the splits' test rows."""
        total = sum(self._loss(split, penalty) for split in splits)
        return total / sum(self.problem(split.test).extent.weight for split in splits)

    def evaluate(self, solution: Solution, penalties: Sequence[Penalty]) -> Evaluation:
        """Pools the test rows of `splits`, each fitted with its own penalty."""
        data, evaluations = self.data, []
        for split, penalty in zip(self.splits, penalties, strict=True):
            coefficients = self._coefficients(split, penalty, solution)
            source = self.problem(split.test).source
            evaluations.append(evaluate(source, coefficients, data.target, data.class_factors))
        pooled: Evaluation = reduce(add, evaluations)
        return pooled

    def _coefficients(self, split: Split, penalty: Penalty, solution: Solution) -> Floats:
        if EXTERNAL in split.test:
            return solution.coefficients
        if solution.outcome.stop is Stop.ITERATIONS:
            # θ is wherever the descent stopped, so only the same descent is a fair test.
            return self.solver.repeat(self.problem(split.train), penalty, History()).coefficients
        return self.solver.units(penalty).basis.coefficients(self.theta(split.train, penalty))

    def _loss(self, split: Split, penalty: Penalty) -> float:
        if (split, penalty) not in self._losses:
            test = self.problem(split.test)
            cost = test.cost(self.solver.units(penalty).basis)
            mean = cost.evaluate(self.theta(split.train, penalty))[0]
            self._losses[split, penalty] = mean * test.extent.weight
        return self._losses[split, penalty]

    def theta(self, parts: Parts, penalty: Penalty) -> Floats:
        if (parts, penalty) not in self._thetas:
            cost = self.problem(parts).cost(self.solver.units(penalty).basis)
            start = self._nearest(parts, penalty) if cost.classifies or penalty.l1 else None
            self._thetas[parts, penalty] = trial(cost, penalty, start)
        return self._thetas[parts, penalty]

    def _nearest(self, parts: Parts, penalty: Penalty) -> Floats | None:
        """A start, from a fit that saw no other rows: theirs could linger in it."""
        units = self.solver.units(penalty)
        known = [
            key for key in self._thetas if key[0] <= parts and self.solver.units(key[1]) is units
        ]
        if not known:
            return None
        return self._thetas[min(known, key=lambda key: (_gap(key[1], penalty), -len(key[0])))]

    def _with_rows(self, splits: Sequence[Split]) -> tuple[Split, ...]:
        present = frozenset(self._parts)
        kept = (
            Split(s.train & present, s.test & present, self._with_rows(s.inner)) for s in splits
        )
        return tuple(split for split in kept if split.train and split.test)


def _gap(first: Penalty, second: Penalty) -> float:
    pairs = ((first.l2, second.l2), (first.l1, second.l1))
    return sum(abs(math.log((a + 1e-9) / (b + 1e-9))) for a, b in pairs)


def _cut(problem: Problem, cuts: Sequence[float]) -> dict[int, Problem]:
    """The parts that have rows."""
    edges = [0.0, *cuts, math.inf]
    counts = problem.source.reduce(partial(_count_between, edges))
    return {
        part: problem.on(problem.source.derive(partial(_between, edges[part], edges[part + 1])))
        for part in np.flatnonzero(counts).tolist()
    }


def _count_between(edges: list[float], block: Block) -> np.ndarray:
    assert block.places is not None
    return -np.diff([np.count_nonzero(block.places >= edge) for edge in edges])


def _between(low: float, high: float, block: Block) -> Iterator[Block]:
    assert block.places is not None
    rows = np.flatnonzero((block.places >= low) & (block.places < high))
    if len(rows):
        yield block.take(rows)
