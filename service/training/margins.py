"""Average marginal effects: how the mean prediction moves with a number, or with a level.

Their errors come by the delta method, so each comes with its gradient in the coefficients.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from service.blocks import Block, Design, Floats, Mask, Source
from service.descent.inverse import row_lengths
from service.families import Family
from service.families.links import IDENTITY, LOG, LOGIT, quick_exp
from service.features.plan import Plan
from service.features.terms.factor import Factor
from service.fields import LARGEST
from service.model.uncertainty import MarginalEffect
from service.training.training_set import TrainingSet

# A sweep is one weighted sum of the design. This many are always made over all the rows.
FREE_SWEEPS = 12
# Past them, rows are sampled to stay within this many cells, where a row costs some of its own.
MAX_CELLS, CELLS_PER_ROW = 2**26, 10
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 2000, 2**14
MAX_PIECE_CELLS, CACHED_CELLS = 2**20, 2**16
# With smaller coefficients, odds and their factors stay within a double's range.
MAX_SHIFT = 200


def marginal_effects(
    data: TrainingSet, coefficients: Floats, root: Floats, is_faulty: Mask
) -> tuple[list[MarginalEffect], int]:
    """With the rows that they average over: 0 for a fit that is too wide.

    `root` is that of the coefficients' covariance, and `is_faulty` is by position.
    """
    plan, family = data.plan, data.target.family
    coefficients = np.array(coefficients, ndmin=2)
    if family.link is IDENTITY:
        coefficients[:, 0] = 0  # It cancels in every effect, and would take digits with it.
    numbers = _Numbers(plan, coefficients)
    factors = [_Levels(*each, family, coefficients) for each in plan.spans_of(Factor)]
    sweeps = (1 + len(numbers.directions) + sum(len(f.tried) for f in factors)) * family.outputs**2
    source, rows = _rows(data, sweeps)
    if source is None:
        return [], 0
    pieces = source.derive(partial(_cut, MAX_PIECE_CELLS // family.outputs**2))
    weight, jacobian, bends, levels = pieces.reduce(partial(_measure, family, numbers, factors))
    found = [*numbers.effects(jacobian, bends)]
    for factor, sums in zip(factors, levels, strict=True):
        found += factor.effects(*sums)
    if not found:
        return [], rows
    gradients = np.array([gradient for *_, gradient in found]) / weight
    errors = row_lengths(gradients.reshape(-1, len(root)) @ root).reshape(len(found), -1)
    figures = np.stack([np.array([estimates for _, estimates, _ in found]) / weight, errors], 1)
    faulty, are_finite = set(np.flatnonzero(is_faulty)), (np.abs(figures) < LARGEST).all((1, 2))
    effects = [
        MarginalEffect(own[0], *(each if is_finite and faulty.isdisjoint(own) else ([], [])))
        for (own, *_), each, is_finite in zip(found, figures.tolist(), are_finite, strict=True)
    ]
    order = {position: place for place, position in enumerate(plan.shown_positions.tolist())}
    return sorted(effects, key=lambda effect: order[effect.position]), rows


def _rows(data: TrainingSet, sweeps: int) -> tuple[Source[Block] | None, int]:
    problem, extent = data.problem, data.problem.extent
    if data.target.family.link is IDENTITY:
        # The effects are linear in a row, so their average is that of the average row.
        mean = data.plan.average
        if data.plan.degree > 1:
            mean = problem.source.reduce(lambda b: b.design.sums(b.row_weights)) / extent.weight
        return problem.source.here([Block(Design(mean[:, None]), np.zeros(1))]), extent.rows
    affordable = MAX_CELLS // (extent.cells // extent.rows + CELLS_PER_ROW)
    rows = max(FREE_SWEEPS * extent.rows, affordable) // sweeps
    if rows >= extent.rows:
        return problem.source, extent.rows
    if rows < MIN_SAMPLE_ROWS:
        return None, 0
    sample = problem.sample(
        int(np.clip(affordable // sweeps // 4, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS))
    )
    return problem.source.here([sample]), sample.rows


# The positions behind an effect, its own first; then its sums over the rows, by class: the effect
# as (outputs,), and its gradient as (outputs, outputs, width).
Summed = tuple[list[int], Floats, Floats]


class _Numbers:
    """The score's derivative in a number is itself linear in the design's lower powers."""

    def __init__(self, plan: Plan, coefficients: Floats) -> None:
        self.coefficients, term = coefficients, plan.numbers
        at = {monomial: position for position, monomial in enumerate(term.monomials)}
        # For each number: the positions that hold it, what each becomes, and by what factor.
        steps: list[list[tuple[int, int, float]]] = [[] for _ in term.quantities]
        for monomial, position in at.items():
            for index in set(monomial):
                first = monomial.index(index)
                factor = monomial.count(index) / term.quantities[index].scale
                steps[index].append(
                    (position, at[monomial[:first] + monomial[first + 1 :]], factor)
                )
        self.steps = [tuple(map(list, zip(*each, strict=True))) for each in steps]
        self.slopes = np.zeros((len(steps), *coefficients.shape))
        for slopes, (own, lower, factors) in zip(self.slopes, self.steps, strict=True):
            slopes[:, lower] = coefficients[:, own] * factors
        # With one score and no products each derivative is a constant, and one sweep serves all.
        self.is_shared = term.degree == 1 and len(coefficients) == 1
        self.directions = np.eye(1, plan.width)[None] if self.is_shared else self.slopes

    def effects(self, jacobian: Floats, bends: Floats) -> Iterator[Summed]:
        for index, (own, lower, factors) in enumerate(self.steps):
            slopes = self.slopes[index]
            gradient = bends[0] * slopes[0, 0] if self.is_shared else bends[index].copy()
            gradient[..., own] += jacobian[..., lower] * factors
            yield own, (jacobian * slopes).sum(axis=(1, 2)), gradient


class _Levels:
    """Every row is given each level in turn."""

    def __init__(self, factor: Factor, span: slice, family: Family, coefficients: Floats) -> None:
        self.span, self.coefficients = span, coefficients
        self.reference = span.start + (factor.reference or 0)
        self.others = [at for at in (factor.entries + span.start).tolist() if at != self.reference]
        self.tried = [self.reference, *self.others]
        # Under a log link one level's means are a multiple of another's.
        self.is_multiple = family.link is LOG
        if self.is_multiple:
            self.tried = [max(self.tried, key=lambda position: coefficients[0, position])]

    @property
    def own(self) -> Floats:
        """The coefficients, with 0 for all but its levels."""
        own = np.zeros_like(self.coefficients)
        own[:, self.span] = self.coefficients[:, self.span]
        return own

    def measure(self, family: Family, block: Block, scores: Floats) -> tuple[Floats, Floats]:
        rest, totals, sums = scores - block.design.scores(self.own), [], []
        outputs = len(scores)
        step = max(CACHED_CELLS // (block.rows * outputs**2), 1)
        for start in range(0, len(self.tried), step):
            moved = rest[:, None] + self.coefficients[:, self.tried[start : start + step], None]
            response = _Response.at(family, moved.reshape(outputs, -1))
            totals.append(block.weighted(response.means.reshape(moved.shape)).sum(axis=-1))
            sums.append(_swept(block, response.jacobian.reshape(outputs, *moved.shape)))
        return np.hstack(totals).T, np.moveaxis(np.concatenate(sums, axis=2), 2, 0)

    def effects(self, totals: Floats, sums: Floats) -> Iterator[Summed]:
        positions = [self.reference, *self.others]
        factors = np.ones(len(positions))
        if self.is_multiple:
            factors = np.exp(self.coefficients[0, positions] - self.coefficients[0, self.tried])
        totals, gradients = totals * factors[:, None], sums * factors[:, None, None, None]
        gradients[..., self.span] = 0
        gradients[np.arange(len(positions)), :, :, positions] = gradients[..., 0]
        alone = ([position] for position in self.others)
        return zip(alone, totals[1:] - totals[0], gradients[1:] - gradients[0], strict=True)


@dataclass(frozen=True)
class _Response:
    """The means as (outputs, rows), and their derivatives in the scores on a further axis."""

    family: Family
    means: Floats
    jacobian: Floats

    @staticmethod
    def at(family: Family, scores: Floats) -> _Response:
        if len(scores) > 1:
            means = family.response(scores)
            return _Response(
                family, means, means[:, None] * (np.eye(len(means))[..., None] - means)
            )
        means = family.link.mean(scores)
        if family.link is IDENTITY:
            return _Response(family, means, np.ones((1, *means.shape)))
        return _Response(
            family, means, (means if family.link is LOG else means * (1 - means))[None]
        )

    def bend(self, changes: Floats) -> Floats:
        """How jacobian·changes itself changes with the scores."""
        means, link = self.means, self.family.link
        if len(means) > 1:
            changes = changes - (means * changes).sum(axis=0)
            return np.asarray(self.jacobian * changes[:, None] - means[:, None] * (means * changes))
        ratio = 0 if link is IDENTITY else 1 if link is LOG else 1 - 2 * means
        return self.jacobian * (ratio * changes)


@np.errstate(over="ignore", invalid="ignore")
def _measure(
    family: Family, numbers: _Numbers, factors: list[_Levels], block: Block
) -> tuple[float, Floats, Floats, tuple[tuple[Floats, Floats], ...]]:
    scores = block.scores(numbers.coefficients)
    response = _Response.at(family, scores)
    jacobian = _swept(block, response.jacobian)
    if numbers.is_shared and family.link is LOG:
        bends = [jacobian]
    else:
        changes = map(block.design.scores, numbers.directions)
        bends = [_swept(block, response.bend(each)) for each in changes]
    if factors and _odds_multiply(family, numbers.coefficients):
        levels = _logistic_levels(factors, block, scores)
    else:
        levels = tuple(factor.measure(family, block, scores) for factor in factors)
    return block.total_weight, jacobian, np.array(bends), levels


def _odds_multiply(family: Family, coefficients: Floats) -> bool:
    is_logistic = family.link is LOGIT and family.outputs == 1
    return is_logistic and bool(np.abs(coefficients).max() < MAX_SHIFT)


def _logistic_levels(
    factors: list[_Levels], block: Block, scores: Floats
) -> tuple[tuple[Floats, Floats], ...]:
    """`_Levels.measure` for all at once. A level multiplies a row's odds, so it takes no exp."""
    rests = block.design.scores(np.vstack([factor.own for factor in factors])) - scores
    by_factor = quick_exp(rests.clip(-2 * MAX_SHIFT, 2 * MAX_SHIFT)).T.copy()
    counts = [len(factor.tried) for factor in factors]
    owners = np.arange(len(factors)).repeat(counts)
    shifts = np.exp(-factors[0].coefficients[0, [at for each in factors for at in each.tried]])
    weights, totals, sums = block.row_weights, [], []
    step = max(4 * CACHED_CELLS // block.rows, 1)
    for start in range(0, len(owners), step):
        odds_against = by_factor.take(owners[start : start + step], axis=1, mode="clip")
        odds_against *= shifts[start : start + step]
        chances = odds_against + 1
        totals.append(np.dot(weights, np.reciprocal(chances, out=chances)))
        odds_against *= chances
        sums.append(_swept(block, np.multiply(odds_against, chances, out=chances).T))
    ends = np.cumsum(counts[:-1])
    parts = np.concatenate(totals)[:, None], np.vstack(sums)[:, None, None]
    return tuple(zip(*(np.split(each, ends) for each in parts), strict=True))


def _swept(block: Block, values: Floats) -> Floats:
    flat = block.weighted(values.reshape(-1, block.rows))
    return block.design.sums(flat).reshape(*values.shape[:-1], -1)


def _cut(rows: int, block: Block) -> Iterator[Block]:
    pieces = (block.take(slice(at, at + rows)) for at in range(0, block.rows, rows))
    return iter([block]) if block.rows <= rows else pieces
