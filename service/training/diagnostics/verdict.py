"""Whether a model is too simple, too flexible or about right, and what to try next."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from service.families import Evaluation
from service.notices import quoted
from service.training.diagnostics.flexibility import gain_from_curves
from service.training.solution import Solution
from service.training.splits.scheme import Split
from service.training.validation.validator import Validator

# Overfit: the cost on new rows is this many times that on the training rows.
OVERFIT_RATIO = 1.3
# Underfit: a more flexible model saves this share of the cost.
UNDERFIT_GAIN = 0.1
# Differences in cost, as shares of what a guess costs.
CLEAR_GAP, NOTICEABLE_GAP = 0.05, 0.002
LITTLE_SKILL, USEFUL_AUC = 0.02, 0.6

CURVE_STRIDES = (16, 8, 4, 2, 1)
MIN_CURVE_ROWS = 4
# The curve is averaged over all splits up to this much work, and ends at about this many cells.
AVERAGED_CURVE_WORK = 2**21
MAX_CURVE_CELLS = 2**22


def diagnose(
    validator: Validator,
    solution: Solution,
    trained: Evaluation,
    held_out: Evaluation,
    outlying: Sequence[str],
) -> dict[str, Any]:
    """`outlying` names the columns that hold a value far from all others."""
    verdict, advice = _verdict(validator, solution, trained, held_out)
    if outlying:
        advice = f"First see to the far value in {quoted(outlying)}, which can sway this. {advice}"
    return {
        "verdict": verdict,
        "advice": advice,
        "cost": {
            "train": trained.loss,
            "validation": held_out.loss,
            "baseline": held_out.baseline_loss,
        },
        "learning_curve": _learning_curve(validator, solution),
    }


def _verdict(
    validator: Validator, solution: Solution, trained: Evaluation, held_out: Evaluation
) -> tuple[str, str]:
    baseline, degree = trained.baseline_loss, validator.data.plan.degree
    gap = held_out.loss - trained.loss
    overfit = held_out.loss > OVERFIT_RATIO * trained.loss and gap > CLEAR_GAP * baseline > 0
    if trained.loss > NOTICEABLE_GAP * baseline > 0:
        gain = gain_from_curves(validator.data, solution)
        # Refitting a penalised model's own scores gains a little even where the penalty is right.
        least = NOTICEABLE_GAP if gain.needs_curves else math.inf if overfit else CLEAR_GAP
        if gain.share > UNDERFIT_GAIN and gain.share * trained.loss > least * baseline:
            return "underfit", (
                "The model misses a pattern in its own training rows (high bias): a more flexible "
                f"one has a {gain.share:.0%} lower cost on rows that it has not seen. "
                + _loosening(solution, gain.needs_curves, degree)
            )
    if overfit:
        changes = ["add rows", "raise l2" if solution.penalty else "set l2 to 'auto'"]
        changes.append(f"lower degree from {degree}" if degree > 1 else "use fewer features")
        return "overfit", (
            "The model is clearly worse on new rows than on those it learned from (high variance). "
            f"Try to {', '.join(changes[:-1])} or {changes[-1]}."
        )
    # Weighted classes make the probabilities poor on purpose, however well the rows are ranked.
    weighted = validator.data.class_factors is not None
    ranks_well = weighted and (held_out.auc or 0) > USEFUL_AUC
    if held_out.loss > (1 - LITTLE_SKILL) * held_out.baseline_loss and not ranks_well:
        return "good", (
            "The model is neither too simple nor too flexible, but it is hardly better than a "
            "guess: these columns say little about the target. Look for ones that say more."
        )
    return "good", (
        "The model does about as well on new rows as on its training rows, and a more flexible "
        "one is not clearly better. To improve on it, add columns that say something new."
    )


def _loosening(solution: Solution, needs_curves: bool, degree: int) -> str:
    if needs_curves:
        return f"Try degree {degree + 1}."
    if not solution.converged and solution.outcome.overshooting and solution.learning_rate:
        return "The descent keeps overshooting: lower learning_rate, or use solver 'auto'."
    if not solution.converged:
        return "The descent stopped early: raise iterations, or use solver 'auto'."
    if solution.stopped_early:
        return "The descent stopped early: lower tolerance."
    if solution.penalty:
        return "The penalty is too strong: lower it, or set it to 'auto'."
    if not solution.scaling.plan.intercept:
        return "Try it with an intercept."
    return "A few far values pull the fit away from the rest: look for outliers in the features."


def _learning_curve(validator: Validator, solution: Solution) -> dict[str, list[float]]:
    """The cost on the rows trained on and on held-out rows, as the training rows double."""
    loss = solution.objective.loss
    averaged = loss.extent.cells * loss.size * loss.family.outputs <= AVERAGED_CURVE_WORK
    splits: Sequence[Split] = validator.splits[-5 if averaged else -1 :]
    extent = validator.problem(splits[-1].train).extent
    points = [
        np.mean([_curve_point(validator, solution, split, stride) for split in splits], axis=0)
        for stride in _strides(extent.rows, extent.cells)
    ]
    rows, train, held_out = np.array(points).T.tolist()
    return {"rows": [round(count) for count in rows], "train": train, "validation": held_out}


def _strides(rows: int, cells: int) -> list[int]:
    """On a large table the smaller points are the telling ones, and the cheap ones."""
    spacing = max(cells // MAX_CURVE_CELLS, 1)
    strides = [stride * spacing for stride in CURVE_STRIDES[:-1]]
    return [stride for stride in strides if rows // stride >= MIN_CURVE_ROWS] + [1]


def _curve_point(
    validator: Validator, solution: Solution, split: Split, stride: int
) -> tuple[int, float, float]:
    basis, penalty = solution.scaling.basis, solution.penalty
    problem = validator.problem(split.train)
    if stride == 1:
        theta = validator.theta(split.train, penalty)
    else:
        problem = problem.of_block(problem.sample(problem.extent.rows // stride))
        theta = validator.solver.trial(problem, penalty)
    held_out = validator.problem(split.test).mean_loss(basis).evaluate(theta)[0]
    return problem.extent.rows, problem.mean_loss(basis).evaluate(theta)[0], held_out
