"""Fits an additive model, and sets each term's smoothness from the data.

The descent is L-BFGS, preconditioned by each term's own Hessian. The same blocks give the
Fellner-Schall update (Wood and Fasiolo, 2017), which needs no held-out rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from service.blocks import Floats, Source
from service.descent.curvature import QuasiNewton
from service.descent.history import History
from service.descent.loop import Iterate, Limits, Outcome, Stop, descend
from service.families import Family
from service.features.terms.shapes import Shapes
from service.training.shapes import curvature, monotone
from service.training.shapes.blockwise import Blockwise, times
from service.training.shapes.curvature import Grid, Noise
from service.training.shapes.inverses import Separable, Spectrum, Whole, inverted
from service.training.shapes.priors import Prior
from service.training.shapes.rows import Rows

MAX_CHANGE = 30.0
# A term's own block counts freedom that it shares with others, and so would smooth too much.
OWN_FREEDOM = 0.7
# As multiples of the rows' total curvature.
MIN_STRENGTH, MAX_STRENGTH, MONOTONE_STRENGTH = 1e-9, 1e4, 0.3
TRUSTED_MOVE = 3.0
MAX_BACKTRACKS = 30


@dataclass(frozen=True)
class _OwnHessians:
    inverses: Blockwise
    width: int
    exact = False

    def solve(self, gradient: Floats) -> Floats:
        return self.inverses(gradient.reshape(-1, self.width)).ravel()


@dataclass
class Additive:
    """Sums are over the rows, not means. `priors` end with one for each shape of `term`."""

    rows: Source[Rows]
    family: Family
    weight: float
    observations: float
    priors: list[Prior]
    term: Shapes | None
    # (width,), or (outputs, width).
    coefficients: Floats
    noise: Noise = field(default=Noise(1, 1, 1))
    loss: float = math.inf
    # Of the linear groups, and of the shapes and their sides.
    linear_grams: list[Floats] = field(default_factory=list)
    grams: dict[Grid, Floats] = field(default_factory=dict)
    inverses: list[Whole | Separable] = field(default_factory=list)

    @property
    def linear_groups(self) -> int:
        return len(self.priors) - (len(self.term.shapes) if self.term else 0)

    @property
    def freedom(self) -> float:
        return sum(prior.freedom for prior in self.priors)

    @property
    def dispersion(self) -> float:
        """The variance of a slope for each unit of curvature."""
        noise = self.noise
        if self.family.task == "classification":
            return noise.expected / noise.curvature
        left = max(1 - self.freedom / self.observations, 0.1)
        return max(noise.found / noise.curvature / left, 1e-300)

    @property
    def grids(self) -> list[Grid]:
        shapes = self.term.shapes if self.term else ()
        return [tuple(zip(shape.axes, shape.sizes, strict=True)) for shape in shapes]

    def copy(self) -> Additive:
        return replace(self, priors=[replace(prior) for prior in self.priors])

    def smooth(self, rounds: int, limits: Limits) -> None:
        for _ in range(rounds):
            self.measure()
            self.descend(limits, History())
            self._update_strengths()

    def measure(self, roughly: bool = True) -> None:
        """`roughly` measures only the sides of a pair, unless it is monotone."""
        linear, shaped = self.priors[: self.linear_groups], self.priors[self.linear_groups :]
        needs = [
            [(side,) for side in grid] if roughly and not any(prior.directions) else [grid]
            for grid, prior in zip(self.grids, shaped, strict=True)
        ]
        # Only least squares has the same curvature everywhere.
        known = self.grams if self.family.is_least_squares else {}
        new = sorted({grid for grids in needs for grid in grids} - known.keys())
        axes = self.term.axes if self.term else []
        task = partial(curvature.measure, self.family, axes, new, self.coefficients)
        noise, dense, diagonal, bands = self.rows.reduce(task)
        self.noise = Noise(*noise.tolist())
        self.linear_grams = curvature.linear_grams(linear, dense, diagonal)
        self.grams = known | dict(
            zip(new, map(curvature.gram_of, bands, new, strict=True), strict=True)
        )
        self.inverses = [*map(self._whole, linear, self.linear_grams, strict=True)]
        spectra: dict[Grid, Spectrum] = {}
        for prior, grids in zip(shaped, needs, strict=True):
            if len(grids) == 1:
                self.inverses.append(self._whole(prior, self.grams[grids[0]]))
                continue
            for side, margin in zip(grids, prior.margins, strict=True):
                spectra[side] = spectra.get(side) or Spectrum.of(self.grams[side], margin)
            sides = spectra[grids[0]], spectra[grids[1]]
            self.inverses.append(Separable.of(*sides, self.noise.curvature, prior.strengths[0]))
        for prior, inverse in zip(self.priors, self.inverses, strict=True):
            prior.freedom = self._free_outputs * inverse.freedom

    def _whole(self, prior: Prior, gram: Floats) -> Whole:
        self.rows.runner.interrupt()
        penalty = prior.total()
        if any(prior.directions):
            rises = monotone.rises(prior)
            held = rises[np.flatnonzero(rises @ self.coefficients[prior.positions] < 0)]
            penalty += self._monotone_strength * (held.T @ held).toarray()
        return Whole.of(gram, penalty)

    def descend(self, limits: Limits, history: History) -> Outcome:
        outcome = descend(self._iterates(), limits, history)
        self.coefficients = outcome.last.theta.reshape(self.coefficients.shape)
        return outcome

    @property
    def _free_outputs(self) -> int:
        return max(self.family.outputs - 1, 1)

    @property
    def _monotone_strength(self) -> float:
        return MONOTONE_STRENGTH * self.noise.curvature

    def _iterates(self) -> Iterator[Iterate]:
        width, places = self.coefficients.shape[-1], [prior.positions for prior in self.priors]
        pull = Blockwise(width, zip(places, (prior.factor for prior in self.priors), strict=True))
        solve = Blockwise(width, zip(places, (each.factor for each in self.inverses), strict=True))
        ordered = [(p.positions, monotone.rises(p)) for p in self.priors if any(p.directions)]

        def at(theta: Floats) -> tuple[float, Floats]:
            coefficients = theta.reshape(self.coefficients.shape)
            self.loss, found, gradient = self.rows.reduce(partial(_loss, self.family, coefficients))
            self.noise = self.noise._replace(found=found)
            pulls = pull(coefficients)
            for positions, rises in ordered:
                wrong = np.minimum(rises @ coefficients[positions], 0)
                pulls[positions] += self._monotone_strength * (wrong @ rises)
            return self.loss + float(np.vdot(pulls, coefficients)) / 2, (gradient + pulls).ravel()

        theta, model = self.coefficients.ravel(), QuasiNewton(_OwnHessians(solve, width))
        cost, gradient = at(theta)
        while True:
            step = model.step(gradient)
            slope = float(step @ gradient)
            decrement = math.sqrt(abs(slope) / (2 * cost or 1))
            yield Iterate(theta, cost / self.weight, decrement)
            length = 1.0
            if not self.family.is_least_squares:
                length = TRUSTED_MOVE / max(float(np.abs(step).max()), TRUSTED_MOVE)
            for _ in range(MAX_BACKTRACKS):
                reached, slopes = at(theta + length * step)
                if reached <= cost + 1e-4 * length * slope:
                    break
                length /= 3
            else:
                yield Iterate(theta, cost / self.weight, decrement, Stop.STALLED)
            model.learn(length * step, slopes - gradient)
            theta, cost, gradient = theta + length * step, reached, slopes

    def _update_strengths(self) -> None:
        scale, total = OWN_FREEDOM * self.dispersion, self.noise.curvature
        for prior, inverse in zip(self.priors, self.inverses, strict=True):
            values = self.coefficients[..., prior.positions]
            # Each penalty's share of the term's freedom, and of its roughness.
            if isinstance(inverse, Separable) or len(prior.strengths) == 1:
                shares = [(prior.freedom, np.vdot(times(prior.factor, values), values))]
            else:
                settled = (inverted(prior.total()) - inverse.matrix) * self._free_outputs
                shares = [
                    (float(np.vdot(settled, s)), np.vdot(times(s, values), values))
                    for s in prior.penalties
                ]
            changes = [scale * freedom / (roughness + 1e-300) for freedom, roughness in shares]
            strengths = prior.strengths * np.clip(changes, 1 / MAX_CHANGE, MAX_CHANGE)
            prior.strengths = strengths.clip(MIN_STRENGTH * total, MAX_STRENGTH * total)


def _loss(family: Family, coefficients: Floats, rows: Rows) -> tuple[float, float, Floats]:
    block = rows.block
    loss, slopes = family.total_loss_and_slopes(block, rows.scores(coefficients))
    squares = np.vdot(slopes, slopes if block.counts is None else slopes / block.counts)
    return loss, float(squares), rows.sums(slopes)
