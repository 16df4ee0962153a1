"""Chooses curves and pairs on rows in memory. It sees no other rows, so any can judge it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from service.blocks import Block, Floats, Source
from service.descent.history import History
from service.descent.loop import Limits
from service.families import Family
from service.features.plan import Plan
from service.features.terms.axes import NumberAxis
from service.features.terms.shapes import Shape, Shapes
from service.training.shapes import pairs
from service.training.shapes.additive import Additive
from service.training.shapes.curvature import slopes_and_curvatures
from service.training.shapes.pairs import Candidate
from service.training.shapes.priors import linear_priors, shape_prior
from service.training.shapes.rows import Rows, learn_axes
from service.training.wishes import Wishes

ROUND = Limits(iterations=9, tolerance=5e-3)
MIN_EVIDENCE = 1.5
# As a share of the loss.
MIN_PAIR_GAIN = 3e-4
MAX_CURVES, MAX_PAIRED_AXES = 200, 24
MIN_FREEDOM = 0.3
# A first strength, in mean curvatures: a term starts with about a tenth of the noise's variance.
START = 10.0
# A smaller table's searches run side by side instead.
MIN_ROWS_TO_SHARE = 12_000
# Of all terms' own Hessians, each of which is held four times.
MAX_GRAM_CELLS = 2**23
NAMED_GAIN = 200.0
# With more rows, what one round leaves unfitted stands out from the noise and passes for new pairs.
AMPLE_ROWS = 25_000


class Effort(NamedTuple):
    # Of smoothing: for the curves, after each stage of pairs, and at the end.
    curve_rounds: int
    pair_rounds: int
    last_rounds: int
    # The most pairs that each stage adds.
    stages: Sequence[int]
    settling_steps: int
    # Of a curve. With None, they go by the rows.
    knots: int | None = None


THOROUGH = Effort(4, 1, 3, (8, 16, 24), 14)
QUICK = Effort(3, 1, 0, (8,), 8, knots=32)


class Search:
    def __init__(
        self,
        plan: Plan,
        sample: Block,
        wishes: Wishes,
        like: Source[Block],
        effort: Effort = THOROUGH,
    ) -> None:
        """Its passes are interrupted when those of `like` are."""
        self.plan, self.sample, self.wishes, self.effort = plan, sample, wishes, effort
        self.axes = learn_axes(plan, sample, effort.knots)
        self.places = Rows.of(plan, self.axes, sample).places
        halves = [slice(None)]
        if sample.rows >= MIN_ROWS_TO_SHARE:
            halves = [slice(sample.rows // 2), slice(sample.rows // 2, None)]
        parts = (Rows(sample.take(rows), self.places[:, rows]) for rows in halves)
        self._rows = like.here(parts)

    def linear(self, family: Family, central_score: float) -> Additive:
        """With no shape, and a ridge on each group of terms."""
        model = self._started(family, central_score, set())
        model.smooth(self.effort.curve_rounds - 1, ROUND)
        return self._settled(model)

    def curved(self, family: Family, central_score: float) -> Additive:
        chosen = self._curved_axes()
        model = self._started(family, central_score, {self.axes[at].column for at in chosen})
        self._add(model, [Shape([at], [self.axes[at].size]) for at in chosen])
        model.smooth(self.effort.curve_rounds, ROUND)
        return model

    def paired(self, model: Additive) -> Additive:
        stages = self.effort.stages
        if self.wishes.pairs is not None:
            found = [Candidate(NAMED_GAIN, 0, axes) for axes in self._named_pairs()]
            self._add(model, [pairs.grid(self.axes, each) for each in found])
            model.smooth(self.effort.pair_rounds, ROUND)
            stages = ()
        left = set(pairs.all_pairs(self._strongest(model) if stages else ()))
        for most in stages:
            if not (chosen := self._candidates(model, left)[:most]):
                break
            left -= {each.axes for each in chosen}
            shapes = [pairs.grid(self.axes, each) for each in chosen]
            spent = np.cumsum([shape.width**2 for shape in shapes])
            spent += sum(shape.width**2 for shape in (model.term.shapes if model.term else ()))
            self._add(model, shapes[: spent.searchsorted(MAX_GRAM_CELLS)])
            model.smooth(self.effort.pair_rounds + (self.sample.rows > AMPLE_ROWS), ROUND)
        model.smooth(self.effort.last_rounds, ROUND)
        self._prune(model)
        return self._settled(model)

    def _started(self, family: Family, central_score: float, curved: set[str]) -> Additive:
        sample = self.sample
        coefficients: Floats = np.zeros((family.outputs, self.plan.width))
        coefficients[:, 0] = central_score
        if family.task == "classification":
            totals = np.log(family.outcomes(sample.targets) @ sample.row_weights + 0.5)
            coefficients[:, 0] = totals - totals.mean() if family.outputs > 1 else np.diff(totals)
        coefficients = coefficients if family.outputs > 1 else coefficients[0]
        whole = Rows(sample, self.places)
        start = START * float(slopes_and_curvatures(family, coefficients, whole)[1].mean())
        start *= sample.rows / sample.observations
        priors = list(linear_priors(self.plan, curved, sample.design.dense, start))
        sizes = sample.total_weight, sample.observations
        model = Additive(self._rows, family, *sizes, priors, None, coefficients)
        model.measure()
        return model

    def _settled(self, model: Additive) -> Additive:
        model.measure()
        model.descend(replace(ROUND, iterations=self.effort.settling_steps), History())
        return model

    def _curved_axes(self) -> list[int]:
        wanted, monotone = self.wishes.curves, self.wishes.monotone
        numbers = [(at, a) for at, a in enumerate(self.axes) if isinstance(a, NumberAxis)]
        named = [at for at, a in numbers if a.column in monotone or a.column in (wanted or ())]
        free = [at for at, a in numbers if wanted is None and a.size > 2 and at not in named]
        if len(free) > MAX_CURVES:
            links = np.abs(np.corrcoef(self.places[free], self.sample.targets)[-1, :-1])
            free = [free[index] for index in np.argsort(-np.nan_to_num(links))[:MAX_CURVES]]
        return sorted(named + free)

    def _named_pairs(self) -> list[tuple[int, int]]:
        """Those whose sides both vary in these rows."""
        at = {axis.label: index for index, axis in enumerate(self.axes)}
        return [(at[a], at[b]) for a, b in self.wishes.pairs or () if a in at and b in at]

    def _add(self, model: Additive, shapes: list[Shape]) -> None:
        if not shapes:
            return
        first = model.coefficients.shape[-1]
        start = START * model.noise.curvature / model.observations
        for shape in shapes:
            strength = start * len(shape.axes) ** 2
            prior = shape_prior(
                shape, self.axes, self.places, first, strength, self.wishes.monotone
            )
            model.priors.append(prior)
            first += shape.width
        padding = [(0, 0)] * (model.coefficients.ndim - 1)
        added = first - model.coefficients.shape[-1]
        model.coefficients = np.pad(model.coefficients, [*padding, (0, added)])
        self._reshape(model, [*(model.term.shapes if model.term else ()), *shapes])

    def _reshape(self, model: Additive, shapes: list[Shape]) -> None:
        term = model.term = Shapes(self.axes, shapes) if shapes else None
        model.rows = self._rows.map(lambda rows: rows.shaped(term)).keep()

    def _prune(self, model: Additive) -> None:
        """Drops the shapes that have been smoothed to nothing, unless they were asked for."""
        if model.term is None:
            return
        count, first = model.linear_groups, self.plan.width
        asked = {1: self.wishes.curves is not None, 2: self.wishes.pairs is not None}
        kept = [
            index
            for index, (shape, prior) in enumerate(
                zip(model.term.shapes, model.priors[count:], strict=True)
            )
            if prior.freedom >= MIN_FREEDOM or asked[len(shape.axes)] or any(prior.directions)
        ]
        priors, columns = model.priors[:count], [np.arange(first)]
        for prior in (model.priors[count + index] for index in kept):
            columns.append(prior.positions)
            priors.append(replace(prior, positions=np.arange(len(prior.positions)) + first))
            first += len(prior.positions)
        model.priors, model.coefficients = priors, model.coefficients[..., np.concatenate(columns)]
        self._reshape(model, [model.term.shapes[index] for index in kept])

    def _strongest(self, model: Additive) -> list[int]:
        """The axes whose columns move the scores most."""
        if len(self.axes) <= MAX_PAIRED_AXES:
            return list(range(len(self.axes)))
        owners = self.plan.owners + (model.term.owners() if model.term else [])
        sizes: dict[str, float] = {}
        grams = model.linear_grams + [model.grams[grid] for grid in model.grids]
        for prior, gram in zip(model.priors, grams, strict=True):
            values = np.atleast_2d(model.coefficients)[:, prior.positions]
            spreads = (values**2).sum(axis=0) * (gram if gram.ndim == 1 else gram.diagonal())
            for position, spread in zip(prior.positions, spreads, strict=True):
                for name in owners[position]:
                    sizes[name] = sizes.get(name, 0) + spread
        order = sorted(range(len(self.axes)), key=lambda at: -sizes.get(self.axes[at].column, 0))
        return order[:MAX_PAIRED_AXES]

    def _candidates(self, model: Additive, left: set[tuple[int, int]]) -> list[Candidate]:
        if not left:
            return []
        parts = model.rows.map(
            lambda rows: slopes_and_curvatures(model.family, model.coefficients, rows)
        ).gather()
        slopes, curvatures = (np.hstack(each) for each in zip(*parts, strict=True))
        dispersion = model.dispersion
        found = pairs.ranked(self.axes, sorted(left), self.places, slopes, curvatures, dispersion)
        # Among many pairs the best looks good by luck, so it must stand out before any is taken.
        luck = 0.5 + math.sqrt(2 * math.log(len(left) + 1))
        if max(each.evidence for each in found) < luck:
            return []
        least = MIN_PAIR_GAIN * 2 * model.loss / dispersion
        return [each for each in found if each.evidence > MIN_EVIDENCE and each.gain > least]
