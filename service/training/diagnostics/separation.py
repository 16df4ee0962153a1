"""Names the columns that leave θ without a finite best value."""

import numpy as np

from service.blocks import Floats
from service.descent.penalty import Penalty
from service.descent.separation import one_sided_columns, splitting_columns
from service.features.plan import Plan
from service.notices import Notice, quoted
from service.training.solver import Solution
from service.training.training_set import TrainingSet

SEPARATING_SHARE = 0.1


def one_sided(data: TrainingSet) -> list[str]:
    """The columns with a level that never occurs in some class. One cheap pass finds them."""
    plan = data.plan
    if not (data.target.classes and plan.width > plan.dense_width):
        return []
    found = one_sided_columns(data.problem.source, len(data.target.classes))
    return plan.columns_behind(np.setdiff1d(np.flatnonzero(found), plan.unknown_positions))


def separating(data: TrainingSet, solution: Solution, levelled: list[str]) -> list[str]:
    """The columns that separate on their own, or else those along which θ was running away."""
    plan = data.plan
    names = {*levelled}
    if classes := len(data.target.classes):
        splitting = splitting_columns(data.problem.source, classes)
        names.update(plan.columns_behind(np.flatnonzero(splitting)))
    if not names and (step := solution.outcome.last.step) is not None:
        names = {*_along(plan, step)}
    return plan.in_order(names)


def separation(names: list[str], penalty: Penalty) -> Notice:
    remedy = "θ grows without limit as the descent goes on. Set l2 above 0."
    if penalty:
        remedy = (
            f"An {'l2' if penalty.l2 else 'l1'} of {penalty.l2 or penalty.l1:g} keeps θ finite."
        )
    detail = f"Some rows' class follows without error from {quoted(names) or 'the features'}"
    return Notice("separation", f"{detail}, so no unpenalised θ is best. {remedy}", names)


def _along(plan: Plan, step: Floats) -> list[str]:
    sizes = np.abs(step).reshape(-1, plan.size).max(axis=0)
    sizes[: int(plan.intercept)] = 0
    moving = np.flatnonzero(sizes >= SEPARATING_SHARE * sizes.max())
    return plan.columns_behind(plan.positions[moving])
