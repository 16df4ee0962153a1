"""The cost on the rows trained on and on held-out rows, as the training rows double."""

import numpy as np

from service.blocks import Floats
from service.families import Evaluation
from service.training.diagnostics.events import event_share
from service.training.problem import Problem
from service.training.solution import Solution
from service.training.splits.scheme import FOLDS, Split
from service.training.validation.validator import Validator

STRIDES = (16, 8, 4, 2)
MIN_ROWS = 4
# The curve is averaged over several splits up to this much work, and its smaller fits end at
# about this many cells: on a large table they are the telling ones, and the cheap ones.
AVERAGED_WORK = 2**21
MAX_CELLS = 2**22
# A long θ is what takes the time, and half the rows have far fewer of its words.
MAX_ENTRIES = 2**19
# A picture needs few digits, so a wide fit ends after this many updates of an entry, within bounds.
MAX_UPDATES, WIDE_STEPS = 2**23, (15, 60)


def learning_curve(
    validator: Validator, solution: Solution, held_out: Evaluation
) -> dict[str, list[float]]:
    loss = solution.objective.loss
    averaged = loss.extent.cells * loss.size * loss.family.outputs <= AVERAGED_WORK
    fits = validator.fits[-FOLDS if averaged else -1 :]
    sizes = _sizes(validator.problem(fits[-1][0].train), event_share(validator.data), loss.size)
    curves = [_curve(validator, solution, *fit, sizes) for fit in fits]
    weights = [validator.problem(split.test).extent.weight for split, _ in fits]
    rows, train, tested = np.average(curves, axis=0, weights=weights).T
    # Some folds are harder than others. These give the shape, and all held-out rows the level.
    if 0 < tested[-1] < np.inf:
        tested *= held_out.loss / tested[-1]
    tested[-1] = held_out.loss
    return {"rows": list(map(round, rows)), "train": train.tolist(), "validation": tested.tolist()}


def _sizes(problem: Problem, events: float, entries: int) -> list[float]:
    """The shares of the training rows that the smaller fits get. `events` is a share of rows."""
    rows = problem.observations
    cells = problem.extent.cells * rows / problem.extent.rows
    spacing = max(cells // MAX_CELLS, min(entries // MAX_ENTRIES, 2), 1)
    strides = [stride * spacing for stride in STRIDES]
    return [1 / stride for stride in strides if events * rows // stride >= MIN_ROWS]


def _curve(
    validator: Validator, solution: Solution, split: Split, last: Floats, shares: list[float]
) -> list[tuple[float, float, float]]:
    data, whole = validator.data, validator.problem(split.train)

    def point(problem: Problem, coefficients: Floats) -> tuple[float, float, float]:
        train, test = (
            data.target.evaluate(rows.source, coefficients, data.class_factors).loss
            for rows in (problem, validator.problem(split.test))
        )
        return problem.observations, train, test

    points, size = [], solution.objective.loss.size
    steps = int(np.clip(MAX_UPDATES // size, *WIDE_STEPS)) if validator.solver.is_wide else None
    for share in shares:
        problem = whole.of_block(whole.draw(int(share * whole.observations)))
        theta = validator.solver.trial(problem, solution.penalty, steps=steps)
        points.append(point(problem, solution.scaling.basis.coefficients(theta)))
    return [*points, point(whole, last)]
