"""How far a new value may lie from its prediction."""

import math

import numpy as np
from msgspec import structs
from scipy.special import betainc, ndtr

from service.blocks import Floats
from service.descent.inverse import invert
from service.descent.objective import Objective
from service.families import Evaluation
from service.families.links import LOGIT
from service.fields import LARGEST
from service.model.intervals import MAX_COVARIANCE_TERMS, PredictionVariance
from service.training.bounds import learn_bounds
from service.training.outcomes import Outcomes
from service.training.solution import Solution
from service.training.training_set import TrainingSet
from service.training.validation.validator import Validator

# Fewer rows than this say too little of their errors.
MIN_ROWS = 30
# With this many rows for each term, training errors can stand in for held-out ones.
AMPLE_ROWS_PER_TERM = 10
# The textbook interval fails on evidence that normal noise gives this seldom, in any one test.
SIGNIFICANCE = 2e-4
TESTED_LEVELS = (0.5, 0.8, 0.95)
NO_TEXTBOOK = PredictionVariance(sd=0.0, degrees_of_freedom=1.0, floor=0.0, root=None)


def prediction_variance(
    solution: Solution, data: TrainingSet, train: Evaluation, validator: Validator | None
) -> PredictionVariance | None:
    """The textbook's, unless the errors show that it fails or the family has none."""
    family = data.target.family
    if family.link is LOGIT:
        return None
    textbook = _textbook(solution, data, train) if family.is_least_squares else None
    rows = data.observations
    terms = rows - textbook.degrees_of_freedom if textbook else data.plan.size
    if not (judged := _judged(solution, data, validator, terms)):
        return textbook
    outcomes, inflation = judged
    # An exact fit's errors are only rounding.
    is_exact = np.abs(outcomes.errors).max() <= 1e-12 * np.abs(outcomes.targets).max()
    if textbook and (is_exact or not _fails(textbook, outcomes, inflation)):
        return textbook
    return bounded(outcomes, textbook)


def bounded(outcomes: Outcomes, textbook: PredictionVariance | None) -> PredictionVariance | None:
    with np.errstate(all="ignore"):
        bounds = learn_bounds(outcomes, nonnegative=bool(outcomes.targets.min() >= 0))
    if not np.abs([*bounds.lows, *bounds.highs, bounds.knots]).max() <= LARGEST:
        return textbook
    return structs.replace(textbook or NO_TEXTBOOK, bounds=bounds)


def _judged(
    solution: Solution, data: TrainingSet, validator: Validator | None, terms: float
) -> tuple[Outcomes, float] | None:
    """Outcomes, and how many times the noise's own size the textbook expects their errors to be."""
    family, rows = data.target.family, data.observations
    if validator and validator.fits:
        fits = [(validator.problem(split.test), fit) for split, fit in validator.fits]
        if (outcomes := Outcomes.of(family, fits)).worth >= MIN_ROWS:
            weights = [validator.problem(split.train).extent.weight for split, _ in validator.fits]
            fitted = rows * np.array(weights) / data.problem.extent.weight
            return outcomes, math.sqrt(np.mean(1 + terms / np.maximum(fitted - terms - 1, 1)))
    if rows < max(AMPLE_ROWS_PER_TERM * terms, MIN_ROWS):
        return None
    outcomes = Outcomes.of(family, [(data.problem, solution.coefficients)], terms / rows)
    if outcomes.worth < MIN_ROWS:
        return None
    return outcomes, math.sqrt(rows / (rows - terms))


def _fails(textbook: PredictionVariance, outcomes: Outcomes, inflation: float) -> bool:
    """Whether too many or too few rows fall on a side of it, in all or in a fifth of the
    predictions, or the errors' size follows the prediction.
    """
    errors = outcomes.errors / inflation
    reaches = {level: textbook.quantile(level) for level in TESTED_LEVELS}
    for part in (errors, *np.array_split(errors, 5)):
        worth = outcomes.worth * len(part) / len(errors)
        for level, reach in reaches.items():
            above, below = (np.count_nonzero(side > reach) / len(part) for side in (part, -part))
            chances = [_chance(side, (1 - level) / 2, worth) for side in (above, below)]
            if min(*chances, _chance(above + below, 1 - level, worth)) < SIGNIFICANCE:
                return True
    # This one test sees the commonest failure soonest, so it gets the allowance of ten.
    ranks = np.empty(len(errors))
    ranks[np.abs(errors).argsort(kind="stable")] = np.arange(len(errors))
    places = outcomes.predictions.searchsorted(outcomes.predictions)
    trend = np.corrcoef(ranks, places)[0, 1] if places[-1] else 0
    return bool(ndtr(-abs(trend) * math.sqrt(outcomes.worth)) / 10 < SIGNIFICANCE)


def _chance(share: float, expected: float, rows: float) -> float:
    """Of a binomial share that lies at least this far to the same side."""
    if share < expected:
        share, expected = 1 - share, 1 - expected
    return float(betainc(share * rows, (1 - share) * rows + 1, expected))


def _textbook(
    solution: Solution, data: TrainingSet, train: Evaluation
) -> PredictionVariance | None:
    """Under a penalty, this uses the penalised curvature and the effective number of terms."""
    objective, rows, theta = solution.objective, data.observations, solution.theta
    spent, root = float(np.count_nonzero((theta != 0) | (objective.lasso == 0))), None
    if objective.loss.exact:
        roots = penalised_root(objective, theta).T
        spent = len(roots) - float((objective.regulariser.gradient(roots) * roots).sum())
        if len(roots) and len(theta) <= MAX_COVARIANCE_TERMS:
            root = np.ascontiguousarray((solution.scaling.basis.matrix @ roots.T).T)
            root /= math.sqrt(rows)
    if rows - spent < 1:
        return None
    sd = math.sqrt(2 * train.loss * rows / (rows - spent))
    return PredictionVariance(sd, rows - spent, spent / rows if root is None else 0.0, root)


def penalised_root(objective: Objective, theta: Floats) -> Floats:
    """Of the cost's inverse curvature, with the entries that the lasso made 0 held there."""
    hessian, active = objective.hessian(theta), (theta != 0) | (objective.lasso == 0)
    if active.all():
        return hessian.inverses[0].root
    inverse = invert(hessian.cores[0][np.ix_(active, active)])
    root = np.zeros((len(theta), inverse.rank))
    root[active] = inverse.root
    return root
