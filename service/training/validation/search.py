"""Chooses a penalty by the loss on held-out rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from service.descent.penalty import Penalty
from service.notices import Notice
from service.remedies import setting
from service.training.options import Options
from service.training.problem import WIDE
from service.training.splits.scheme import Split
from service.training.validation.validator import Validator

# A model that was not asked to be penalised is, only if that saves one of these shares of the
# held-out loss by at least that many standard errors. A few far rows make a vast gain noisy.
CLEAR_GAINS = {0.05: 3.0, 0.1: 2.0, 0.25: 1.0}
# A ridge gains over several decades, so the best power of ten gets well over half of the gain.
PROMISING_GAIN = min(CLEAR_GAINS) / 2
AMPLE_ROWS = 20
LIGHT_SHARES = (1, 0.1)
# Strengths are powers of ten, in steps of these exponents, within these of where a walk starts.
STEPS = (1.0, 0.5, 0.25)
MAX_DOWN, MAX_UP = 4, 12
# A lighter strength must gain this share of the loss.
MIN_GAIN = 1e-4
# Where classes are nearly separable, held-out rows may all be easy by luck, and favour ever lighter
# penalties that one hard row would punish. Each tenfold lightening must save this much log loss.
MIN_GAIN_PER_DECADE = 1.0


@dataclass(frozen=True)
class Search:
    # With 0 for whatever is left to choose.
    given: Penalty
    tunes_l2: bool
    tunes_l1: bool
    # Whether no penalty was asked for, so that one must earn its place.
    optional: bool
    # The l2 that counts as 1 is 10 to this power: 0, unless the rows weigh far more or less than 1.
    unit_exponent: int
    # Whether the data has no finite fit, or no single one, without a penalty.
    needed: bool = False
    # Whether the fit with no penalty has separating terms held back, by an l2 of one unit.
    holds_back: bool = False
    # Whether to do without the finest step.
    is_coarse: bool = False

    @staticmethod
    def of(options: Options, light_ridge: Penalty) -> Search:
        l2, l1 = (0.0 if isinstance(s, str | None) else s for s in (options.l2, options.l1))
        optional = options.l2 is None and not options.l1 and options.chosen_solver == "auto"
        tunes_l2 = options.l2 == "auto" or (optional and options.l1 is None and not options.errors)
        unit_exponent = round(math.log10(light_ridge.l2))
        return Search(Penalty(l2, l1), tunes_l2, options.l1 == "auto", optional, unit_exponent)

    @property
    def open(self) -> bool:
        return self.tunes_l2 or self.tunes_l1

    @property
    def must_pay(self) -> bool:
        return self.optional and not self.needed

    @property
    def fallback(self) -> Penalty:
        """The penalty where no rows are held out to choose one."""
        if self.needed and not self.given and (self.open or self.optional):
            return Penalty(l2=10.0**self.unit_exponent)
        return self.given

    def choose(self, validator: Validator, splits: Sequence[Split]) -> Penalty:
        if not (self.open and splits):
            return self.fallback
        loss = partial(validator.held_out_loss, splits)
        rows = sum(validator.problem(split.test).observations for split in splits)
        if self.must_pay and _no_penalty_can_pay(validator, splits, rows):
            return Penalty()
        min_gain = MIN_GAIN_PER_DECADE / rows if validator.data.target.classes else 0
        walk = partial(self._walk, validator, loss, min_gain)
        # A wide fit with no penalty would cost more than the finer steps do.
        may_give_up = self.must_pay and not validator.solver.is_wide
        if may_give_up and loss(walk(STEPS[:1])) > (1 - PROMISING_GAIN) * loss(Penalty()):
            return Penalty()
        penalty = walk(STEPS[:-1] if self.is_coarse else STEPS)
        # A lighter l2 could win only by letting those terms go further.
        is_moot = self.holds_back and penalty.l2 < 10.0**self.unit_exponent
        if self.must_pay and (is_moot or _beaten(validator, splits, penalty) is None):
            return Penalty()
        return penalty

    def _walk(
        self,
        validator: Validator,
        loss: Callable[[Penalty], float],
        min_gain: float,
        steps: Sequence[float],
    ) -> Penalty:
        penalty = self.given
        if self.tunes_l2:
            unit, first = self.unit_exponent, self.unit_exponent + _decades_of_terms(validator)
            l2 = _downhill(lambda l2: loss(replace(penalty, l2=l2)), unit, first, steps, min_gain)
            penalty = replace(penalty, l2=l2)
        if self.tunes_l1:
            start = _exponent_that_zeroes_all(validator) - 1
            l1 = _downhill(lambda l1: loss(replace(penalty, l1=l1)), start, start, steps, min_gain)
            penalty = replace(penalty, l1=l1)
        return penalty


def penalised(validator: Validator, penalty: Penalty) -> Notice:
    rival = _beaten(validator, validator.tuning, penalty) or Penalty()
    with_it, without = (validator.held_out_loss(validator.tuning, p) for p in (penalty, rival))
    gain = f"{'at least ' if rival else ''}{1 - with_it / without:.0%}"
    fix = setting("l2", 0)
    detail = (
        f"An l2 of {penalty.l2:g} was chosen, since it lowers the loss on held-out rows by "
        f"{gain}. It shrinks θ, and leaves no standard errors or p-values. "
        f"For the textbook fit, {fix}."
    )
    return Notice("penalised", detail, remedies=[fix])


def penalised_for_width(terms: int, rows: float, penalty: Penalty) -> Notice:
    detail = (
        f"An l2 of {penalty.l2:g} was chosen, since {terms:,} numeric terms can separate the "
        f"classes of {rows:,.0f} rows by chance alone. It shrinks θ, and leaves no standard errors "
        "or p-values. For those, train on fewer terms or more rows."
    )
    return Notice("penalised", detail)


def _beaten(validator: Validator, splits: Sequence[Split], penalty: Penalty) -> Penalty | None:
    """No penalty, if this one clearly beats that. A wide fit is far quicker with a light one,
    which it is then enough to beat.
    """
    solver = validator.solver
    lighter = [solver.light_ridge.scaled(share) for share in LIGHT_SHARES if solver.is_wide]
    rivals = [*(each for each in lighter if each.l2 < penalty.l2), Penalty()]
    return next((rival for rival in rivals if _pays(validator, splits, penalty, rival)), None)


def _pays(validator: Validator, splits: Sequence[Split], penalty: Penalty, rival: Penalty) -> bool:
    unpenalised = validator.held_out_loss(splits, rival)
    if not validator.held_out_loss(splits, penalty) < (1 - min(CLEAR_GAINS)) * unpenalised:
        return False
    gain, error = validator.loss_difference(splits, rival, penalty)
    return any(gain > max(share * unpenalised, z * error) for share, z in CLEAR_GAINS.items())


def _no_penalty_can_pay(validator: Validator, splits: Sequence[Split], rows: float) -> bool:
    """With many rows to a term, one fit usually proves it, and spares the search."""
    if rows < AMPLE_ROWS * len(splits) * validator.data.plan.size:
        return False
    unpenalised = validator.held_out_loss(splits, Penalty())
    return validator.least_possible_loss(splits) >= (1 - min(CLEAR_GAINS)) * unpenalised


def _downhill(
    loss: Callable[[float], float],
    start: float,
    first: float,
    steps: Sequence[float],
    min_gain: float,
) -> float:
    """Walks from 10^first in ever shorter steps, until they no longer matter.

    Its range, and the gain that it asks of a lighter strength, are counted from 10^start.
    """

    def at(exponent: float) -> float:
        if not start - MAX_DOWN <= exponent <= start + MAX_UP:
            return math.inf
        return loss(_strength(exponent)) + min_gain * max(start - exponent, 0)

    exponent = first
    for step in steps:
        while at(exponent + step) < at(exponent) * (1 - 1e-7):
            exponent += step
        while at(exponent - step) < at(exponent) * (1 - MIN_GAIN):
            exponent -= step
        if max(at(exponent - step), at(exponent + step)) < at(exponent) * (1 + 20 * MIN_GAIN):
            break
    return _strength(exponent)


def _decades_of_terms(validator: Validator) -> int:
    """Many standardised terms share a score's variance, so each tends to want that much more."""
    basis = validator.solver.scaling(Penalty(l2=1)).basis
    return round(math.log10(basis.dense)) if basis.is_standard and basis.dense > WIDE else 0


def _strength(exponent: float) -> float:
    return float(f"{10.0**exponent:.2g}")


def _exponent_that_zeroes_all(validator: Validator) -> int:
    """That of an l1 at which no term is worth its price."""
    problem = validator.data.problem
    loss = problem.mean_loss(validator.solver.scaling(Penalty(l1=1)).basis).loosened()
    theta, first = np.zeros(loss.size), int(loss.basis.intercept)
    theta[:first] = problem.central_score
    slopes = loss.evaluate(theta)[1].reshape(loss.family.outputs, -1)[:, first:]
    steepest = float(np.abs(slopes).max(initial=0)) * problem.extent.weight
    return math.ceil(math.log10(steepest or 1))
