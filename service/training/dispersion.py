"""The noise beyond what a family's mean implies: fitted, measured, or warned of."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np
from msgspec import structs
from scipy.optimize import brentq

from service.blocks import Block, Floats
from service.descent import newton
from service.descent.basis import Basis
from service.descent.history import History
from service.descent.loop import Limits, descend
from service.descent.objective import Objective
from service.descent.penalty import Penalty
from service.families import Evaluation
from service.families.links import LOG
from service.families.metrics.regression import RegressionMetrics
from service.families.negative_binomial import NegativeBinomial
from service.fields import LARGEST
from service.notices import Notice
from service.remedies import Remedy, setting
from service.training.options import Options
from service.training.problem import Problem
from service.training.solver import WIDE_TOLERANCE, Solver
from service.training.training_set import TrainingSet

DECADE = math.log(10)
MAX_DISPERSION = 1e10
# Where αμ is below this, the counts cannot be told from Poisson's.
MIN_EXCESS = 1e-5
# Errors would be at least a tenth too small, and the excess this many times its own error.
OVERDISPERSED, SIGNIFICANT = 1.2, 2.0


def with_fitted_dispersion(data: TrainingSet, options: Options) -> TrainingSet:
    """The negative binomial's α by maximum likelihood, with θ at its best for each α tried."""
    if not isinstance(data.target.family, NegativeBinomial):
        return data
    solver = Solver(options, data)
    penalty = Penalty(*(0.0 if isinstance(s, str | None) else s for s in (options.l2, options.l1)))
    if not penalty and not solver.can_hold_back and solver.one_sided(data.problem):
        penalty = solver.light_ridge
    basis, theta = solver.scaling(penalty).basis, None

    @cache
    def slope(log_alpha: float) -> float:
        nonlocal theta
        family = NegativeBinomial(math.exp(log_alpha))
        theta = _optimum(replace(data.problem, family=family), basis, penalty, theta)
        measure = partial(family.dispersion_slope, basis.coefficients(theta))
        return data.problem.source.reduce(measure) / family.dispersion

    mean = data.problem.source.reduce(_total) / data.problem.extent.weight
    at, step = 0.0, DECADE if slope(0.0) < 0 else -DECADE
    while MIN_EXCESS / mean < math.exp(at) < MAX_DISPERSION and slope(at) * slope(at + step) > 0:
        at += step
    alpha = 0.0 if step < 0 else MAX_DISPERSION
    if slope(at) * slope(at + step) <= 0:
        alpha = math.exp(brentq(slope, at, at + step, xtol=1e-10))
    return _with_family(data, NegativeBinomial(alpha), mean)


def _with_family(data: TrainingSet, family: NegativeBinomial, mean: float) -> TrainingSet:
    problem = replace(data.problem, family=family, unit=family.unit(mean, 0, True))
    baseline = data.target.baseline
    if data.target.denominator:
        # The best constant rate depends on α.
        constant = problem.on(problem.source.map(lambda block: block.only(np.arange(1))))
        [score] = _optimum(constant, Basis.plain(1), Penalty(), None)
        problem, baseline = replace(problem, central_score=float(score)), [math.exp(score)]
    target = structs.replace(data.target, family=family, baseline=baseline)
    return replace(data, target=target, problem=problem)


def _optimum(problem: Problem, basis: Basis, penalty: Penalty, start: Floats | None) -> Floats:
    loss = problem.mean_loss(basis)
    limits = Limits(iterations=200, tolerance=1e-10 if loss.exact else WIDE_TOLERANCE)
    return descend(newton.iterates(Objective(loss, penalty), start), limits, History()).last.theta


def _total(block: Block) -> float:
    return float(block.weighted(block.targets).sum())


def pearson_dispersion(data: TrainingSet, trained: Evaluation, rank: int) -> float | None:
    freedom = data.observations - rank
    if not isinstance(trained, RegressionMetrics) or freedom <= 0:
        return None
    return trained.pearson * data.problem.extent.weight / freedom


def reported_dispersion(data: TrainingSet, trained: Evaluation, rank: int) -> float | None:
    family = data.target.family
    if isinstance(family, NegativeBinomial):
        return family.dispersion
    is_estimated = family.has_dispersion or (data.weighting.weights and family.link is LOG)
    found = pearson_dispersion(data, trained, rank) if is_estimated else None
    return found if found is None or found <= LARGEST else None


def overdispersion(data: TrainingSet, trained: Evaluation, rank: int) -> list[Notice]:
    """For a fit whose classical errors take the family's variance on trust."""
    family, name = data.target.family, data.target.column.name
    if family.has_dispersion or family.fitted_parameters or data.weighting.weights:
        return []
    found = pearson_dispersion(data, trained, rank)
    if found is None or not isinstance(trained, RegressionMetrics):
        return []
    # Rare events make Pearson's statistic far noisier than a χ².
    error = math.sqrt((2 + data.observations / trained.actual_total) / (data.observations - rank))
    if found < max(OVERDISPERSED, 1 + SIGNIFICANT * error):
        return []
    fixes = [setting("errors", "robust", "Set")]
    if family.name == "poisson":
        fixes.append(Remedy("family to 'negative_binomial'", "family", ["negative_binomial"]))
    detail = (
        f"{name!r} varies {found:.3g} times as much as the family {family.name!r} assumes, so the "
        f"standard errors are about {math.sqrt(found):.2g} times too small. "
        f"{', or '.join(map(str, fixes))}."
    )
    return [Notice("overdispersed", detail, [name], remedies=fixes)]
