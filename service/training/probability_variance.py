"""The covariance that a model of probabilities keeps, for intervals around them."""

import math

import numpy as np

from service.blocks import Floats
from service.descent.inverse import invert
from service.descent.objective import Objective
from service.descent.penalty import Penalty
from service.families.links import LOGIT
from service.model.intervals import MAX_COVARIANCE_TERMS, ProbabilityVariance
from service.model.uncertainty import ErrorKind
from service.training.clustered import Clustering
from service.training.covariance import contrasts, inverse_curvature, measured_at
from service.training.intervals import penalised_root
from service.training.sandwich import Sandwich
from service.training.solution import Solution
from service.training.training_set import TrainingSet


def probability_variance(
    solution: Solution, data: TrainingSet, kind: ErrorKind, root: Floats | None, ridge: Penalty
) -> ProbabilityVariance | None:
    """`root` is that of the standard errors, if there are any. `ridge` is what holds terms back."""
    family, basis = data.target.family, solution.scaling.basis
    entries = basis.size * max(family.outputs - 1, 1)
    if family.link is not LOGIT or entries > MAX_COVARIANCE_TERMS or not solution.converged:
        return None
    if root is None and (root := _biased_root(solution, data, kind)) is None:
        return None
    if solution.held_back:
        root = np.hstack([root, _held_root(solution, data, solution.held_back.free.T, ridge)])
    # A triangle has the fewest rows, and half of it is stored as zeros.
    stacked = np.vstack([*contrasts(solution, root)]).T
    triangle = np.linalg.qr(np.vstack([stacked, np.zeros(entries)]), mode="r")
    parts = np.split(triangle, entries // basis.size, axis=1)
    return ProbabilityVariance(np.hstack([(basis.matrix @ part.T).T for part in parts]).copy("C"))


def _biased_root(solution: Solution, data: TrainingSet, kind: ErrorKind) -> Floats | None:
    """A ridge counts as a prior, so what it holds near 0 is as unsure as that prior."""
    objective, theta = solution.objective, measured_at(solution)
    bread = (
        penalised_root(objective, theta) if solution.penalty else inverse_curvature(solution).root
    )
    if kind == "classical" or not bread.size:
        return bread / math.sqrt(data.problem.extent.weight)
    sandwich = Sandwich(objective.loss, theta, bread)
    if (clustering := Clustering.of(data)) is None:
        meat = sandwich.of_rows()
    elif clustering.count < 2:
        return None
    else:
        meat = clustering.meat(data, sandwich.gradients) * clustering.count / (clustering.count - 1)
    prior = objective.regulariser.gradient(bread.T) @ bread
    return sandwich.root(meat + prior / _worth(data))


def _held_root(solution: Solution, data: TrainingSet, free: Floats, ridge: Penalty) -> Floats:
    """Along the directions in which θ ran away, from the curvature that holds it back."""
    loss = solution.objective.loss
    stiffness = Objective(loss, ridge).regulariser.gradient(free) @ free.T
    curvature = stiffness + loss.along(solution.coefficients, free)[1]
    return np.asarray(free.T @ invert(curvature).root / math.sqrt(_worth(data)))


def _worth(data: TrainingSet) -> float:
    """The observations behind the mean loss. Weights have no scale of their own."""
    return data.observations if data.weighting.weights else data.problem.extent.weight
