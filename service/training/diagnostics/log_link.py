"""A quick trial of a log link, for a Gaussian fit to counts or to skewed amounts."""

from collections import Counter
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from service.blocks import Block, Floats
from service.descent.basis import Basis
from service.descent.penalty import Penalty
from service.families import Evaluation, Family
from service.families.gamma import Gamma
from service.families.gaussian import Gaussian
from service.families.metrics.regression import RegressionMetrics
from service.families.poisson import Poisson
from service.families.tweedie import Tweedie
from service.training.solution import Solution
from service.training.trial import trial
from service.training.validation.validator import Validator

FOLDS = 3
MIN_POSITIVE_ROWS = 20
MAX_TERMS = 300
MIN_SKEW = 0.5
# Whole numbers are amounts, and not counts, if they are large and vary far more than counts do.
MAX_USUAL_COUNT, MAX_DISPERSION = 100, 30
# A gain must be this share, and this many of its standard errors.
MIN_GAIN, SIGNIFICANT = 0.02, 2
# As a share of the mean: a prediction of 0 or less has no deviance.
FLOOR = 0.05
MAX_SCORE = 50.0


class Finding(NamedTuple):
    family: str
    gain: float
    # What the gain is a share of.
    measure: str


def better_family(validator: Validator, solution: Solution, trained: Evaluation) -> Finding | None:
    data = validator.data
    if not (data.target.family.is_least_squares and data.plan.intercept):
        return None
    assert isinstance(trained, RegressionMetrics)
    sample, lowest = data.sample, trained.targets.low[0]
    positive = sample.targets[sample.targets > 0]
    if lowest < 0 or len(positive) < MIN_POSITIVE_ROWS:
        return None
    # With a mean of 1, every family's curvature is near 1, and one penalty suits them all.
    mean, are_whole = positive.sum() / sample.rows, not (positive % 1).any()
    weights = None if sample.weights is None else sample.weights / sample.weights.mean()
    block = replace(sample, targets=sample.targets / mean, weights=weights)
    if not (are_whole or _is_skewed(block.targets)):
        return None
    if not _is_promising(block, sample.scores(solution.coefficients) / mean):
        return None

    basis, block = _narrowed(validator, block)
    if basis.size < 2:
        return None

    def predicted(family: Family) -> Floats:
        return _held_out(validator, family, basis, block, Penalty(1 + solution.penalty.l2))

    for_amounts: Family = Gamma() if lowest > 0 else Tweedie()
    family = Poisson() if are_whole else for_amounts
    curved = predicted(family)
    dispersion = mean * np.mean((block.targets - curved) ** 2 / curved)
    if are_whole and np.median(positive) > MAX_USUAL_COUNT and dispersion > MAX_DISPERSION:
        family, curved = for_amounts, predicted(for_amounts)
    return _compared(family, block, predicted(Gaussian()), curved)


def _is_skewed(values: Floats) -> bool:
    gaps = values - values.mean()
    return bool((gaps * gaps) @ gaps > MIN_SKEW * len(gaps) * gaps.std() ** 3)


def _is_promising(block: Block, fitted: Floats) -> bool:
    """Spares most jobs the trial: a line through an exponential falls short at both ends."""
    centred = fitted - fitted.mean()
    if not (spread := centred @ centred) > 0:
        return False
    bend = centred**2 - spread / block.rows
    bend -= centred * (bend @ centred) / spread
    pulls = block.weighted(bend * (block.targets - fitted))
    return bool(pulls.sum() > np.linalg.norm(pulls) or (fitted <= 0).mean() > 0.01)


def _narrowed(validator: Validator, block: Block) -> tuple[Basis, Block]:
    """Without the columns that have most terms, where the trial would be dear with them."""
    plan, basis = validator.data.plan, validator.solver.best_scaling.basis
    if plan.size <= MAX_TERMS:
        return basis, block
    widths = Counter(name for owners in plan.owners for name in owners)
    names = sorted(widths, key=widths.__getitem__)
    totals = accumulate(widths[name] for name in names)
    kept = [name for name, total in zip(names, totals, strict=True) if total <= MAX_TERMS]
    basis, columns = basis.only(plan.entries_within(kept))
    return basis, block.only(columns)


def _held_out(
    validator: Validator, family: Family, basis: Basis, block: Block, penalty: Penalty
) -> Floats:
    """Each row's prediction by a fit to the other folds, which are the same for every family."""
    centre = family.central_score([1.0])
    whole = replace(
        validator.data.problem, family=family, unit=1.0, central_score=centre, rough=True
    )
    folds, scores = np.empty(block.rows), np.empty(block.rows)
    order = np.random.default_rng(0).permutation(block.rows)
    folds[order[np.argsort(block.targets[order] > 0, kind="stable")]] = (
        np.arange(block.rows) % FOLDS
    )
    theta = None
    for fold in range(FOLDS):
        problem = whole.of_block(block.take(np.flatnonzero(folds != fold)))
        theta = trial(problem.mean_loss(basis), penalty, theta)
        scores[folds == fold] = block.scores(basis.coefficients(theta))[folds == fold]
    return family.response(scores.clip(-MAX_SCORE, MAX_SCORE))


def _compared(family: Family, block: Block, straight: Floats, curved: Floats) -> Finding | None:
    both = (straight, curved)
    gain, is_clear = _gain(block, *((block.targets - each) ** 2 for each in both))
    if is_clear:
        return Finding(family.name, gain, "squared error")
    if gain < 0:
        return None
    scores = (np.log(each.clip(FLOOR)) for each in both)
    gain, is_clear = _gain(block, *(family.losses_and_slopes(block.targets, z)[0] for z in scores))
    return Finding(family.name, gain, "deviance") if is_clear else None


def _gain(block: Block, before: Floats, after: Floats) -> tuple[float, bool]:
    """The share of the loss that is saved, and whether that is clear, row by row."""
    savings = block.weighted(before - after)
    share = float(savings.sum() / (block.weighted(before).sum() or 1))
    error = savings.std() / np.sqrt(block.rows)
    return share, bool(share >= MIN_GAIN and savings.mean() > SIGNIFICANT * error)
