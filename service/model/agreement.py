"""Users read θ, and predictions come from the coefficients: the two must be one function."""

import numpy as np

from service.blocks import Floats
from service.descent.kmeans import Space
from service.features.distances import Centres
from service.features.terms.category import MAX_POOLED, Category
from service.features.terms.powers import expansions
from service.model.document import require
from service.model.model import Model

# Against the sizes of the numbers that were summed, so that cancellation is allowed for.
TOLERANCE = 1e-9


@np.errstate(all="ignore")
def check_theta(model: Model) -> None:
    require(not (model.clusters and model.plan.shapes), "plan", "have no shapes, for clustering")
    coefficients = np.atleast_2d(model.coefficients)
    averaged = model.plan.with_unknown_as_average(coefficients)
    fits = _near(coefficients, averaged, np.abs(coefficients).max())
    require(fits, "coefficients", "give an unseen level the average of the known ones")
    agrees = _centres_agree(model) if model.clusters else _slopes_agree(model)
    require(agrees, "theta", "agree with its 'coefficients'")


def _slopes_agree(model: Model) -> bool:
    """Where there is no term, as for a reference level, the coefficient must come to 0."""
    plan, found = model.plan, np.atleast_2d(model.coefficients).copy()
    numbers = plan.numbers
    stretch = [1 / quantity.scale for quantity in numbers.quantities]
    shift = [-quantity.centre / quantity.scale for quantity in numbers.quantities]
    [to_user] = expansions(numbers.monomials, np.array([stretch]), np.array([shift]))
    count = len(numbers.monomials)
    sizes = np.abs(found) + np.abs(found).max()
    sizes[:, :count] = (abs(to_user) @ sizes[:, :count].T).T
    found[:, :count] = (to_user @ found[:, :count].T).T
    found[:, plan.unknown_positions] = 0
    stated = np.zeros_like(found)
    stated[:, plan.shown_positions] = model.theta
    return _near(found, stated, sizes)


def _centres_agree(model: Model) -> bool:
    plan, view = model.plan, Centres(model.plan)
    centres = view.accept(model.theta)
    expected = plan.with_unknown_as_average(Space(model.metric).coefficients(centres))
    # θ keeps fewer digits of a centre the farther its column lies from 0.
    blur = 1 + np.abs(centres) + 1e-5 * np.abs(view.accept(np.zeros_like(model.theta)))
    sizes = np.maximum(model.metric, 1) * blur
    sizes[:, 0] = (sizes * blur).sum(axis=1)
    # θ has no term for the rows whose levels were too many even to pool.
    if any(len(term.pooled) == MAX_POOLED for term, _ in plan.spans_of(Category)):
        sizes[:, 0] += 1 / TOLERANCE
    return model.metric[0] == 0 and _near(model.coefficients, expected, sizes)


def _near(first: Floats, second: Floats, sizes: Floats | float) -> bool:
    gaps = np.abs(first - second)
    return bool(np.isfinite(gaps).all() and (gaps <= TOLERANCE * sizes + 1e-300).all())
