"""θ's covariance, of the kind that a job asked for, in the solver's coordinates."""

import math
from dataclasses import dataclass, replace
from functools import partial

from service.blocks import Block, Floats
from service.descent.inverse import Inverse, invert
from service.descent.objective import Objective
from service.families import Evaluation, Family
from service.families.links import LOGIT
from service.model.uncertainty import ErrorKind
from service.training.clustered import Clustering
from service.training.dispersion import pearson_dispersion
from service.training.options import Options
from service.training.sandwich import Sandwich
from service.training.solution import Solution
from service.training.training_set import TrainingSet

ROUNDING = 2.0**-51


@dataclass(frozen=True)
class Covariance:
    """It is root·rootᵀ."""

    kind: ErrorKind
    root: Floats
    # Those of Student's t; None where the normal distribution applies.
    freedom: float | None = None
    clustering: Clustering | None = None


def inverse_curvature(solution: Solution) -> Inverse:
    """That of the mean loss at the unpenalised optimum, as expected of the family's targets."""
    objective, held_back = solution.objective, solution.held_back
    loss, theta = objective.loss, measured_at(solution)
    if not loss.family.is_canonical:
        source = loss.source.map(partial(_expected, loss.family, loss.basis.coefficients(theta)))
        objective = Objective(replace(loss, source=source), objective.penalty)
    if held_back is None:
        return objective.hessian(theta, precise=True).inverses[0]
    if loss.family.is_canonical:
        return held_back.inverse
    root = held_back.inverse.root
    within = invert(root.T @ objective.hessian(theta).cores[0] @ root)
    return Inverse(root @ within.root, held_back.inverse.null)


def _expected(family: Family, coefficients: Floats, block: Block) -> Block:
    """A curvature is linear in the target, so its mean is that at the target's mean."""
    return replace(block, targets=family.response(block.scores(coefficients)))


def measured_at(solution: Solution) -> Floats:
    """Statistics are those of the fit before its separating terms were held back."""
    return solution.held_back.limit if solution.held_back else solution.theta


def parameters(solution: Solution, inverse: Inverse) -> int:
    outputs = solution.objective.loss.family.outputs
    if solution.held_back:
        return inverse.rank + int(solution.held_back.free.shape[1])
    # The shift common to all classes has curvature here, but is no parameter.
    return max(outputs - 1, 1) * round(inverse.rank / outputs)


def error_kind(data: TrainingSet, options: Options) -> ErrorKind:
    if options.cluster:
        return "clustered"
    # Weighted classes have no likelihood whose curvature could give their errors.
    is_weighted = bool(data.weighting.weights or options.class_weight)
    is_forced = is_weighted and data.target.family.link is LOGIT
    return "robust" if options.errors == "robust" or is_forced else "classical"


def estimates_dispersion(data: TrainingSet) -> bool:
    family = data.target.family
    return family.has_dispersion or bool(data.weighting.weights and family.link is not LOGIT)


def dispersion(data: TrainingSet, train: Evaluation, rank: int) -> float:
    return (pearson_dispersion(data, train, rank) or 0.0) if estimates_dispersion(data) else 1.0


def covariance(
    solution: Solution, data: TrainingSet, kind: ErrorKind, inverse: Inverse, train: Evaluation
) -> Covariance | str:
    """Or why there is none."""
    rows, rank = data.observations, parameters(solution, inverse)
    if rows <= rank and (kind != "classical" or estimates_dispersion(data)):
        return "There are no more rows than terms, so the noise cannot be measured."
    is_noisy = not _is_exact(data, train)
    if kind == "classical":
        root = inverse.root * math.sqrt(dispersion(data, train, rank) / data.problem.extent.weight)
        root *= is_noisy
        return Covariance(kind, root, rows - rank if estimates_dispersion(data) else None)

    sandwich = Sandwich(solution.objective.loss, measured_at(solution), inverse.root)
    is_linear = data.target.family.is_least_squares
    if (clustering := Clustering.of(data)) is None:
        meat = is_noisy * sandwich.of_rows() * (rows / (rows - rank) if is_linear else 1)
        return Covariance(kind, sandwich.root(meat), rows - rank if is_linear else None)
    if (count := clustering.count) < 2:
        return f"The rows have one value of {clustering.column!r}, and errors need two clusters."
    meat = clustering.meat(data, sandwich.gradients)
    meat *= is_noisy * count / (count - 1) * (rows - 1) / (rows - rank)
    return Covariance(kind, sandwich.root(meat), count - 1 if is_linear else None, clustering)


def _is_exact(data: TrainingSet, train: Evaluation) -> bool:
    """Whether the residuals are only rounding, against which anything would look significant."""
    if not data.target.family.is_least_squares:
        return False
    size = math.hypot(data.target.baseline[0], math.sqrt(2 * train.baseline_loss))
    return math.sqrt(2 * train.loss) <= ROUNDING * size


def contrasts(solution: Solution, thetas: Floats) -> Floats:
    """Each column is a θ. Gives (contrasts, entries, columns): each later class less the first."""
    loss = solution.objective.loss
    blocks = thetas.reshape(loss.family.outputs, loss.basis.size, thetas.shape[1])
    return blocks if len(blocks) == 1 else blocks[1:] - blocks[0]
