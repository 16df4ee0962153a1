"""Names the columns that leave θ undetermined: constants, and those that repeat others."""

from dataclasses import replace

import numpy as np

from service.descent.hessian import MAX_EXACT, Hessian
from service.families.family import SquaredLoss
from service.features.plan import Plan
from service.features.scaling import Scaling
from service.notices import Notice, quoted
from service.training.training_set import TrainingSet

# A term with less than this share of a direction takes no part in it.
NULL_SHARE = 1e-6


def constant(plan: Plan, always: bool = False) -> list[Notice]:
    """Without an intercept, a constant column stands in for one."""
    names = _constant_columns(plan) if plan.intercept or always else []
    detail = (
        f"Of no use, for having one value or only levels too rare to learn from: {quoted(names)}."
    )
    return [Notice("constant", detail, names)] if names else []


def collinear(data: TrainingSet, scaling: Scaling, known: Hessian | None) -> list[Notice]:
    """`known` is a Hessian that was measured anyway; if it has full rank, so do the rows."""
    plan, terms, rows = data.plan, len(data.plan.terms), data.problem.extent.rows
    if plan.words:
        return []
    if terms > rows:
        detail = (
            f"There are {terms:,} terms but {rows:,} rows, so many θ fit these rows equally well."
        )
        return [Notice("more_terms_than_rows", detail)]
    if terms > MAX_EXACT or (known and not known.singular):
        return []
    problem = data.problem
    cost = (replace(problem, loss=SquaredLoss()) if data.target.classes else problem).cost(
        scaling.basis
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


def _constant_columns(plan: Plan) -> list[str]:
    names = {quantity.column for quantity in plan.quantities if quantity.constant}
    names |= {f.column for f in plan.factors if f.cycle is None and len(f.shares) == 1}
    names |= {name for v in plan.vocabularies if not v.words for name in v.columns}
    names -= {plan.quantities[index].column for index in plan.flagged}
    return [column.name for column in plan.columns if column.name in names]
