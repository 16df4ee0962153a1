"""Names the columns that leave θ undetermined or without a finite best value."""

from dataclasses import replace

import numpy as np

from service.blocks import Floats
from service.descent.hessian import MOST_EXACT, Hessian
from service.descent.penalty import Penalty
from service.descent.separation import one_sided_columns, splitting_columns
from service.families.family import SquaredLoss
from service.features.plan import Plan
from service.features.scaling import Units
from service.notices import Notice, quoted
from service.training.solver import Solution
from service.training.training_set import TrainingSet

# A term with less than this share of a direction takes no part in it.
NULL_SHARE = 1e-6
SEPARATING_SHARE = 0.1


def constant(plan: Plan, always: bool = False) -> list[Notice]:
    """Without an intercept, a constant column stands in for one."""
    names = _constant_columns(plan) if plan.intercept or always else []
    detail = (
        f"Of no use, for having one value or only levels too rare to learn from: {quoted(names)}."
    )
    return [Notice("constant", detail, names)] if names else []


def collinear(data: TrainingSet, units: Units, known: Hessian | None) -> list[Notice]:
    """`known` is a Hessian that was measured anyway; if it has full rank, so do the rows."""
    plan, terms, rows = data.plan, len(data.plan.terms), data.problem.extent.rows
    if plan.words:
        return []
    if terms > rows:
        detail = (
            f"There are {terms:,} terms but {rows:,} rows, so many θ fit these rows equally well."
        )
        return [Notice("more_terms_than_rows", detail)]
    if terms > MOST_EXACT or (known and not known.singular):
        return []
    problem = data.problem
    cost = (replace(problem, loss=SquaredLoss()) if data.target.classes else problem).cost(
        units.basis
    )
    involved = np.linalg.norm(cost.bound().inverses[0].null, axis=1) > NULL_SHARE
    idle = set(_constant_columns(plan) if plan.intercept else ())
    tied = [t for t, taking_part in zip(plan.terms, involved, strict=True) if taking_part]
    names = plan.columns_behind([term.position for term in tied if not idle & {*term.columns}])
    detail = (
        f"These columns repeat each other, wholly or in part: {quoted(names)}. Predictions are "
        "right, but the coefficients share one effect and cannot be read one by one."
    )
    return [Notice("collinear", detail, names)] if names else []


def one_sided(data: TrainingSet) -> list[str]:
    """The columns with a level that never occurs in some class. One cheap pass finds them."""
    plan = data.plan
    if not (data.target.classes and (plan.factors or plan.words)):
        return []
    found = one_sided_columns(data.problem.source, len(data.target.classes))
    slots = np.flatnonzero(found) + plan.dense_width
    return plan.columns_behind(np.setdiff1d(slots, plan.unknown_positions).tolist())


def separating(data: TrainingSet, solution: Solution, levelled: list[str]) -> list[str]:
    """The columns that separate on their own, or else those along which θ was running away."""
    plan = data.plan
    alone = np.flatnonzero(splitting_columns(data.problem.source, len(data.target.classes)))
    names = {*levelled, *plan.columns_behind(alone.tolist())}
    if not names and (step := solution.outcome.last.step) is not None:
        names = {*_along(plan, step)}
    return [column.name for column in plan.columns if column.name in names]


def separation(names: list[str], penalty: Penalty) -> Notice:
    remedy = "θ grows without limit as the descent goes on. Set l2 above 0."
    if penalty:
        remedy = (
            f"An {'l2' if penalty.l2 else 'l1'} of {penalty.l2 or penalty.l1:g} keeps θ finite."
        )
    detail = f"Some rows' class follows without error from {quoted(names) or 'the features'}"
    return Notice("separation", f"{detail}, so no unpenalised θ is best. {remedy}", names)


def _along(plan: Plan, step: Floats) -> list[str]:
    sizes = np.abs(step).reshape(-1, len(plan.terms)).max(axis=0)
    sizes[: int(plan.intercept)] = 0
    moving = np.flatnonzero(sizes >= SEPARATING_SHARE * sizes.max())
    return plan.columns_behind([plan.terms[index].position for index in moving])


def _constant_columns(plan: Plan) -> list[str]:
    names = {quantity.column for quantity in plan.quantities if quantity.constant}
    names |= {f.column for f in plan.factors if f.cycle is None and len(f.shares) == 1}
    names |= {name for v in plan.vocabularies if not v.words for name in v.columns}
    names -= {plan.quantities[index].column for index in plan.flagged}
    return [column.name for column in plan.columns if column.name in names]
