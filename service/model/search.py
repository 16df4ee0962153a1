"""Chooses a penalty by the cost on held-out rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from service.descent.penalty import Penalty
from service.model.options import Options
from service.model.splitting import Split
from service.model.validation import Validator

# A model that was not asked to be penalised is, only for a gain in held-out cost above this.
WORTHWHILE = 0.01
AMPLE_ROWS = 100
# Strengths are powers of ten, in steps of these exponents. A lighter one must gain this share.
STEPS = (1.0, 0.5, 0.25)
LEAST_EXPONENT, MOST_EXPONENT = -4, 12
LEAST_GAIN = 1e-4
# Where classes are nearly separable, held-out rows may all be easy by luck, and favour ever lighter
# penalties that one hard row would punish. Each tenfold lightening must save this much log loss.
TOLL = 1.0
# The l2 of data that has no finite fit without one, where no search can choose it.
FALLBACK_L2 = 1.0


@dataclass(frozen=True)
class Search:
    """`needed` says that the data has no finite fit, or no single one, without a penalty."""

    options: Options
    needed: bool = False

    @property
    def open(self) -> bool:
        """Whether the options leave a penalty to be chosen."""
        options = self.options
        by_default = options.l2 is None and options.l1 is None and options.chosen_solver == "auto"
        return by_default or "auto" in (options.l2, options.l1)

    def unsearched(self) -> Penalty:
        l2, l1 = (
            0.0 if isinstance(s, str | None) else s for s in (self.options.l2, self.options.l1)
        )
        free = self.options.l2 in (None, "auto") and self.options.chosen_solver == "auto"
        return Penalty(FALLBACK_L2 if self.needed and free and not l1 else l2, l1)

    def choose(self, validator: Validator, splits: Sequence[Split]) -> Penalty:
        penalty, options = self.unsearched(), self.options
        if not (self.open and splits):
            return penalty

        rows = sum(validator.problem(split.test).extent.rows for split in splits)
        toll = TOLL / rows if validator.data.target.classes else 0.0

        def cost(penalty: Penalty) -> float:
            return validator.held_out_cost(splits, penalty)

        by_default = not (self.needed or "auto" in (options.l2, options.l1))
        if by_default and _no_penalty_can_pay(validator, splits, rows):
            return Penalty()
        if options.l2 == "auto" or options.l1 != "auto":
            penalty = replace(
                penalty, l2=_descend(lambda l2: cost(replace(penalty, l2=l2)), 0, toll)
            )
        elif options.l2 is None:
            penalty = Penalty()
        if options.l1 == "auto":
            start = _exponent_that_zeroes_all(validator) - 1
            penalty = replace(
                penalty, l1=_descend(lambda l1: cost(replace(penalty, l1=l1)), start, toll)
            )
        worthwhile = not by_default or cost(penalty) < (1 - WORTHWHILE) * cost(Penalty())
        return penalty if worthwhile else Penalty()


def _no_penalty_can_pay(validator: Validator, splits: Sequence[Split], rows: int) -> bool:
    """With many rows to a term, one fit usually proves it, and spares the search."""
    if rows < AMPLE_ROWS * len(splits) * len(validator.data.plan.terms):
        return False
    unpenalised = validator.held_out_cost(splits, Penalty())
    return validator.least_possible_cost(splits) >= (1 - WORTHWHILE) * unpenalised


def _descend(cost: Callable[[float], float], exponent: float, toll: float) -> float:
    """Walks downhill from 10^exponent in ever shorter steps, until they no longer matter."""
    start, least = exponent, min(LEAST_EXPONENT, exponent + LEAST_EXPONENT)

    def at(exponent: float) -> float:
        if not least <= exponent <= MOST_EXPONENT:
            return math.inf
        return cost(_strength(exponent)) + toll * max(start - exponent, 0)

    for step in STEPS:
        while at(exponent + step) < at(exponent) * (1 - 1e-7):
            exponent += step
        while at(exponent - step) < at(exponent) * (1 - LEAST_GAIN):
            exponent -= step
        if max(at(exponent - step), at(exponent + step)) < at(exponent) * (1 + 20 * LEAST_GAIN):
            break
    return _strength(exponent)


def _strength(exponent: float) -> float:
    return float(f"{10.0**exponent:.2g}")


def _exponent_that_zeroes_all(validator: Validator) -> int:
    """That of an l1 at which no term is worth its price."""
    problem = validator.data.problem
    cost = problem.cost(validator.solver.units(Penalty(l1=1)).basis)
    theta = np.zeros(cost.size)
    theta[0] = problem.offset * cost.basis.intercept
    slopes = cost.evaluate(theta)[1].reshape(cost.loss.outputs, -1)[:, int(cost.basis.intercept) :]
    steepest = float(np.abs(slopes).max(initial=0)) * problem.extent.weight
    return min(math.ceil(math.log10(steepest or 1)), MOST_EXPONENT)
