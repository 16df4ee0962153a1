"""Solver `auto`: descent preconditioned by the curvature, so that it needs no rate and no scaling.

On a small table this is Newton's method. On a large one it starts from a fit to a sample, keeps
that sample's Hessian, and measures the Hessian on all rows only when progress slows.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from service.blocks import Floats
from service.descent import continuation
from service.descent.curvature import Curvature
from service.descent.gauge import Gauge
from service.descent.hessian import Hessian
from service.descent.history import History
from service.descent.lasso import lasso_step
from service.descent.line_search import Line
from service.descent.loop import Iterate, Limits, Stop, descend
from service.descent.mean_loss import MeanLoss
from service.descent.objective import Objective, Point
from service.descent.separation import runs_away

SAMPLE_STEPS = 30
# A sample's fit stops at this share of its own error, within these tolerances.
SAMPLE_ERROR_SHARE, SAMPLE_TOLERANCES = 0.2, (2e-3, 3e-2)
# A sample has missed something if its fit costs this many times as much on all rows.
MISLEADING = 1.5
MAX_IDLE_STEPS = 50
# In a coefficient. One that is already larger may double.
TRUSTED_MOVE = 5.0
# Progress is slow when a step leaves more than this share of the decrement.
SLOW = 0.3
# Within this decrement, a direction that seems to have no curvature gets a closer look.
NEAR = 3e-3
# Within this one, a Hessian that is due in any case is not damped.
DAMPED_UNTIL = 1e-2
# Within this one, a step that leaves much of its slope is one that saturates rows.
TAIL = 1e-2
# Within this decrement, a true Newton step that gains nothing has met rounding error.
ROUNDING_DECREMENT = 1e-5
# Only a job's own fit goes on from the first of these decrements, as a rule to the second.
FINISHING, LAST_DIGIT = 2e-4, 1e-10
STEPS_AFTER_HESSIAN = 3
# A Hessian with fewer multiplications than this costs less than deciding whether to measure it.
TRIVIAL_WORK = 2**21
# In evaluations of the cost.
DEAR_PRICE = 20


def iterates(
    objective: Objective, start: Floats | None = None, push: Floats | float = 0.0
) -> Iterator[Iterate]:
    """With no `start` it finds its own, and adds `push` to that."""
    if start is None and (descent := _from_sample(objective, push)):
        return descent.iterates()
    if start is None:
        start = _through_stages(objective, objective.loss.origin() + push)
        if objective.pins is not None and objective.loss.starts_at_bound:
            # The pins have had it measured already.
            return _Descent(objective, objective.at(start), objective.loss.bound()).iterates()
    return _Descent(objective, objective.at(start)).iterates()


def _through_stages(objective: Objective, origin: Floats) -> Floats:
    path: dict[float, Floats] = {}
    for stage in continuation.stages(objective):
        start = continuation.foreseen(path, stage.penalty.l2) if path else origin
        reached = descend(iterates(stage, start), continuation.STAGE, History()).last.theta
        # The first stage is strong enough for the origin to stand for the one before it.
        earlier = dict(sorted(path.items())[:2]) or {10 * stage.penalty.l2: origin}
        path = earlier | {stage.penalty.l2: reached}
    return continuation.foreseen(path, objective.penalty.l2) if path else origin


def thrifty_iterates(objective: Objective, start: Floats | None = None) -> Iterator[Iterate]:
    """Goes without a dear Hessian until the steps have cost as much as two would.

    Only a penalty bounds how far a rough Hessian can mislead.
    """
    price = objective.loss.hessian_price
    if objective.penalty and price > DEAR_PRICE:
        loose = Objective(objective.loss.loosened(), objective.penalty)
        for iterate in islice(iterates(loose, start), round(2 * price)):
            start = iterate.theta
            if iterate.stop:
                break
            yield iterate
    elif start is not None and objective.penalty and (known := objective.loss.latest_hessian):
        yield from _Descent(objective, objective.at(start), objective.curvature(known)).iterates()
    yield from iterates(objective, start)


def _from_sample(objective: Objective, push: Floats | float) -> _Descent | None:
    sample = objective.sample()
    if sample is None:
        return None
    outcome = descend(iterates(sample.with_levels_held()), _sample_limits(sample.loss), History())
    if outcome.stop is not Stop.CONVERGED:
        return None
    point = objective.at(outcome.last.theta + push)
    if not point.cost < MISLEADING * outcome.last.cost:
        return None
    hessian = sample.hessian(point.theta)
    if objective.penalty.l1 or not objective.loss.family.can_separate:
        # A direction that the sample cannot see would pass for converged.
        return _Descent(objective, point, None if hessian.singular else hessian)
    if hessian.own().min() > sample.damping and hessian.is_regular:
        return _Descent(objective, point, hessian)
    return _Descent(objective, point, sample.damped(hessian), is_damped=True)


def _sample_limits(loss: MeanLoss) -> Limits:
    error = 0 if loss.family.has_dispersion else math.sqrt(loss.size / loss.extent.rows)
    return Limits(SAMPLE_STEPS, float(np.clip(SAMPLE_ERROR_SHARE * error, *SAMPLE_TOLERANCES)))


class _Descent:
    def __init__(
        self,
        objective: Objective,
        start: Point,
        hint: Hessian | None = None,
        is_damped: bool = False,
    ) -> None:
        self._objective = objective
        self._point = start
        self._steps = 0
        self._gauge = Gauge(objective, is_damped)
        self._curvature = Curvature(hint or self._hessian())
        # Steps since the Hessian was measured on all rows at the current point.
        self._age = 0 if hint is None else 1
        self._patience = self._hessian_price()
        self._recent: deque[tuple[float, float]] = deque(maxlen=MAX_IDLE_STEPS)

    def iterates(self) -> Iterator[Iterate]:
        previous, shortened, gauge = math.inf, False, self._gauge
        while True:
            trivial = self._patience == 0
            if trivial and self._age:
                self._remeasure()
            step, newton_decrement = self._newton_step()
            slow = shortened or newton_decrement > SLOW * previous
            is_due = slow and self._age >= max(self._patience, 1)
            if gauge.dampings_left and newton_decrement < (DAMPED_UNTIL if is_due else NEAR):
                gauge.dampings_left, is_due = 0, True
            if is_due or self._last_digits_are_far(newton_decrement, previous):
                self._remeasure()
                step, newton_decrement = self._newton_step()
            if newton_decrement < NEAR and gauge.is_blind and not gauge.is_precise:
                gauge.is_precise = True
                self._remeasure()
                step, newton_decrement = self._newton_step()
            point = self._point
            iterate = Iterate(
                point.theta,
                point.cost,
                newton_decrement,
                self._stop(step, newton_decrement, previous),
                step,
                point.gradient,
            )
            yield iterate
            length = self._advance(step)
            if not length and self._age:
                self._remeasure(forget=True)
                step, newton_decrement = self._newton_step()
                length = self._advance(step)
            if not length:
                yield replace(iterate, newton_decrement=newton_decrement, stop=Stop.STALLED)
            previous, shortened = newton_decrement, length < 1
            self._steps += 1

    def _last_digits_are_far(self, newton_decrement: float, previous: float) -> bool:
        """Whether the steps left at this pace cost more than a Hessian and the few after it."""
        if not (self._age > 1 and self._objective.loss.exact):
            return False
        if not LAST_DIGIT < newton_decrement < min(FINISHING, previous):
            return False
        steps = math.log(LAST_DIGIT / newton_decrement) / math.log(newton_decrement / previous)
        return steps > 2 * self._hessian_price() + STEPS_AFTER_HESSIAN

    def _stop(self, step: Floats, newton_decrement: float, previous: float) -> Stop | None:
        if runs_away(self._objective, self._point, step, newton_decrement):
            return Stop.SEPARATED
        stalled = self._creeping(newton_decrement) or self._at_rounding(
            step, newton_decrement, previous
        )
        return Stop.STALLED if stalled else None

    def _at_rounding(self, step: Floats, newton_decrement: float, previous: float) -> bool:
        """Whether a true Newton step gained nothing, and the next would leave θ as it is."""
        true_newton = self._age == 0 and self._curvature.hessian.exact
        if not (true_newton and 0.9 * previous < newton_decrement < ROUNDING_DECREMENT):
            return False
        return bool(np.abs(step).max() <= 1e-3 * np.abs(self._point.theta).max())

    def _creeping(self, newton_decrement: float) -> bool:
        """As a descent does along a curvature that is too slight for a double to hold."""
        self._recent.append((self._point.cost, newton_decrement))
        cost, earlier = self._recent[0]
        idle = self._point.cost > 0.99 * cost and newton_decrement > earlier / 2
        return idle and len(self._recent) == MAX_IDLE_STEPS and self._objective.loss.exact

    def _newton_step(self) -> tuple[Floats, float]:
        point = self._point
        if self._objective.penalty.l1:
            step, squared = lasso_step(self._objective, point, self._curvature)
        else:
            step = self._curvature.step(point.gradient)
            squared = -float(step @ point.gradient)
        return step, math.sqrt(abs(squared)) / self._objective.loss.unit

    def _advance(self, step: Floats) -> float:
        """Moves as far along `step` as lowers the cost enough, and returns that share of it."""
        start, length = self._point, self._trusted_share(step)
        slope, scores = float(start.gradient @ step), (unit := self._objective.loss.unit)
        if self._objective.penalty.l1:
            sizes = np.abs(start.theta + step) - np.abs(start.theta)
            slope += float(self._objective.lasso @ sizes)
        if self._gauge.is_precise:
            scores += float(np.abs(start.theta).sum()) / 50
        rounding = 1e-14 * (start.cost + scores * math.sqrt(start.cost))
        line = Line(self._objective.at, start, step, slope, rounding)
        if (reached := line.search(length)) is None:
            return 0.0
        is_smooth, loss = not self._objective.penalty.l1, self._objective.loss
        # No rough Hessian would see a bend, so the model learns of it from the point beyond.
        learns_beyond = is_smooth and not loss.exact and math.isfinite(loss.family.max_curvature)
        if is_smooth and not learns_beyond:
            reached = line.up_to_bend(reached)
        # With pins, the caller will look for saturated rows, so the descent may leap to them.
        is_on_tail = not self._age and reached.length == 1 and -slope < (TAIL * unit) ** 2
        if is_on_tail and self._objective.pins is not None:
            reached = line.along_tail(reached)
        seen = reached.past_bend if learns_beyond and reached.past_bend else reached
        self._curvature.learn(line.part(seen.length), seen.point.gradient - start.gradient)
        self._point, self._age = reached.point, self._age + 1
        return reached.length

    def _trusted_share(self, step: Floats) -> float:
        """Under a log link a loss is nearly straight on one side, where Newton's step is wild."""
        loss = self._objective.loss
        if math.isfinite(loss.family.max_curvature):
            return 1.0
        slopes = np.abs(loss.basis.coefficients(self._point.theta)[1:])
        reach = max(TRUSTED_MOVE, float(slopes.max(initial=0)))
        return reach / max(float(np.abs(loss.basis.coefficients(step)).max()), reach)

    def _remeasure(self, forget: bool = False) -> None:
        hessian = self._hessian()
        if hessian.exact or forget:
            self._curvature = Curvature(hessian)
        else:
            # Progress on an inexact Hessian stays slow, so it is measured ever less often.
            self._curvature = Curvature(hessian, self._curvature.secants)
            self._patience *= 2
        self._age = 0

    def _hessian(self) -> Hessian:
        hessian = self._gauge.measure(self._point.theta, self._steps)
        self._point = replace(self._point, theta=self._gauge.smallest(self._point.theta))
        return hessian

    def _hessian_price(self) -> int:
        """In evaluations of the cost."""
        loss = self._objective.loss
        if not loss.exact:
            return 2
        if loss.work * loss.size < TRIVIAL_WORK:
            return 0
        side = loss.basis.size if loss.is_by_pairs else loss.size
        return max(1 + side // 60, round(loss.hessian_price / 3))
