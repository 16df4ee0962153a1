"""Names the columns that leave θ undetermined: constants, and those that repeat others."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from service.blocks import Floats
from service.descent.hessian import MAX_EXACT
from service.families.gaussian import Gaussian
from service.features.plan import Plan
from service.features.scaling import Scaling
from service.notices import Notice, quoted
from service.training.training_set import TrainingSet

# A term with less than this share of a direction takes no part in it.
NULL_SHARE = 1e-6


def constant(plan: Plan, always: bool = False) -> list[Notice]:
    """Without an intercept, a constant column stands in for one."""
    names = plan.constant_columns() if plan.intercept or always else []
    detail = (
        f"Of no use, for having one value or only levels too rare to learn from: {quoted(names)}."
    )
    return [Notice("constant", detail, names)] if names else []


def collinear(
    data: TrainingSet, scaling: Callable[[], Scaling], null: Floats | None
) -> list[Notice]:
    """`null` has the directions with no curvature, in that scaling, if the fit has found them."""
    plan, terms, rows = data.plan, data.plan.size, data.problem.extent.rows
    if plan.has_text:
        return []
    if terms > rows:
        detail = (
            f"There are {terms:,} terms but {rows:,} rows, so many θ fit these rows equally well."
        )
        return [Notice("more_terms_than_rows", detail)]
    if terms > MAX_EXACT or (null is not None and not null.size):
        return []
    if null is None:
        problem = data.problem
        if not problem.family.is_least_squares:
            problem = replace(problem, family=Gaussian())
        null = problem.mean_loss(scaling().basis).bound().inverses[0].null
    involved = np.linalg.norm(null, axis=1) > NULL_SHARE
    idle = set(plan.constant_columns() if plan.intercept else ())
    names = plan.columns_behind(
        at for at in plan.positions[involved] if idle.isdisjoint(plan.owners[at])
    )
    detail = (
        f"These columns repeat each other, wholly or in part: {quoted(names)}. Predictions are "
        "right, but the coefficients share one effect and cannot be read one by one."
    )
    return [Notice("collinear", detail, names)] if names else []
