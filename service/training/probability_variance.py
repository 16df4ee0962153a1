"""The covariance that a model of probabilities keeps, for intervals around them."""

import math

import numpy as np

from service.blocks import Floats
from service.descent.inverse import invert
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
    solution: Solution, data: TrainingSet, kind: ErrorKind, root: Floats | None
) -> ProbabilityVariance | None:
    """`root` is that of the standard errors, if there are any."""
    family, basis = data.target.family, solution.scaling.basis
    entries = basis.size * max(family.outputs - 1, 1)
    if family.link is not LOGIT or entries > MAX_COVARIANCE_TERMS or not solution.converged:
        return None
    if root is None and (root := _biased_root(solution, data, kind)) is None:
        return None
    if held := solution.held_back:
        # Where θ ran away, it is as unsure as the curvature that holds it back allows.
        root = np.hstack([root, held.free @ invert(held.curvature).root / math.sqrt(_worth(data))])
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


def _worth(data: TrainingSet) -> float:
    """The observations behind the mean loss. Weights have no scale of their own."""
    return data.observations if data.weighting.weights else data.problem.extent.weight
