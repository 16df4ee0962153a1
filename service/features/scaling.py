"""Three views of one θ: the solver's, the design's coefficients, and the user's units."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from service.blocks import Block, Floats, Source
from service.blocks.moments import Moments
from service.descent.basis import Basis, Span
from service.features.plan import Plan
from service.features.terms.powers import expand, expansions
from service.features.terms.term import LevelTerm

TERMS_AT_ONCE = 64


@dataclass
class Scaling:
    """How the solver's monomials are centred and scaled, as three maps of their coefficients.

    No other term is ever scaled.
    """

    plan: Plan
    to_design: csr_array
    to_user: csr_array
    from_user: csr_array
    is_standard: bool = False

    @staticmethod
    def of_columns(plan: Plan, centred: bool, scaled: bool) -> Scaling:
        """Columns are standardised first and multiplied after: the best conditioned."""
        quantities = plan.numbers.quantities
        origins = [q.mean if centred else 0.0 for q in quantities]
        sizes = [(q.sd or q.scale) if scaled else 1.0 for q in quantities]
        scaling = Scaling._of_affine_columns(plan, np.array(origins), np.array(sizes))
        return replace(scaling, is_standard=centred and scaled and plan.degree == 1)

    @staticmethod
    def of_monomials(
        plan: Plan, centred: bool, scaled: bool, source: Source[Block], rows: float
    ) -> Scaling:
        """The textbook's order: columns are multiplied first, and each product is standardised."""
        if plan.degree == 1 or not (centred or scaled):
            return Scaling.of_columns(plan, centred, scaled)
        sizes = np.array([q.scale if scaled else 1.0 for q in plan.numbers.quantities])
        raw = Scaling._of_affine_columns(plan, np.zeros_like(sizes), sizes)
        # The constant is kept apart while moments are summed, lest a large offset drown the rest.
        constants, varying = raw.to_design[[0]].toarray()[0], raw.to_design[1:]
        moments = _term_moments(varying.T.tocsr(), source)
        sds = moments.spread * np.sqrt(rows / moments.weight / max(rows - 1, 1))
        muted = sds <= 1e-14 * np.abs(moments.mean)
        fixed = {at for at, quantity in enumerate(plan.numbers.quantities) if quantity.constant}
        muted |= [not fixed.isdisjoint(monomial) for monomial in plan.numbers.monomials]
        sds = np.where(scaled & ~muted, sds, 1)
        shrink = np.where(muted & centred, 0, 1 / sds)
        shrink[0] = 1

        means = (constants + moments.mean) * centred
        top = (-moments.mean if centred else constants) * shrink
        top[0] = 1
        to_design = sparse.vstack([csr_array(top[None]), varying.multiply(shrink)], format="csr")
        to_user = raw.to_user @ _standardising(shrink, -means * shrink)
        from_user = _standardising(sds, means) @ raw.from_user
        return Scaling(plan, to_design, to_user, from_user, centred and scaled)

    @staticmethod
    def as_asked(
        plan: Plan, standardize: bool, may_centre: bool, source: Source[Block], rows: float
    ) -> Scaling:
        """Those in which a job's penalty applies, and its `gd` or `sgd` descends.

        Centring moves only the intercept, which no penalty touches, so solver `auto` always may.
        """
        centred = plan.intercept and (standardize or may_centre)
        return Scaling.of_monomials(plan, centred, standardize, source, rows)

    @staticmethod
    def _of_affine_columns(plan: Plan, origins: Floats, sizes: Floats) -> Scaling:
        """The solver's monomials are those of (x − origin) / size."""
        centres = np.array([quantity.centre for quantity in plan.numbers.quantities])
        scales = np.array([quantity.scale for quantity in plan.numbers.quantities])
        stretches = np.array([scales / sizes, 1 / sizes, sizes])
        shifts = np.array([(centres - origins) / sizes, -origins / sizes, origins])
        to_design, to_user, from_user = expansions(plan.numbers.monomials, stretches, shifts)
        return Scaling(plan, to_design, to_user, from_user)

    @cached_property
    def basis(self) -> Basis:
        plan, positions = self.plan, self.plan.positions
        matrix = (_padded(self.to_design, plan.width) + plan.unknown_as_average)[:, positions]
        dense = int((positions < plan.dense_width).sum())
        ends = ([span.start, span.stop] for _, span in plan.spans_of(LevelTerm))
        factors = [
            Span(np.arange(*positions.searchsorted(each)), np.arange(*each)) for each in ends
        ]
        return Basis(matrix, dense, plan.intercept, plan.penalty, self.is_standard, factors)

    @cached_property
    def reporting(self) -> csr_array:
        """From one output's θ to the user's, in the user's order."""
        return self._over_terms(self.to_user)[self.plan.order]

    def report(self, theta: Floats) -> Floats:
        """θ in the user's units and order: a vector, or a row for each output."""
        by_output = (self.reporting @ theta.reshape(-1, self.basis.size).T).T
        return np.asarray(by_output[0] if len(by_output) == 1 else by_output)

    def accept(self, reported: Floats) -> Floats:
        """The inverse of `report`."""
        matrix = self._over_terms(self.from_user)[:, self.plan.order]
        return np.asarray((matrix @ reported.T).T).ravel()

    def _over_terms(self, matrix: csr_array) -> csr_array:
        first = 0 if self.plan.intercept else 1
        return _padded(matrix[first:, first:], self.plan.size)


def report_exactly(plan: Plan, coefficients: Floats, remainder: Floats) -> Floats:
    """The user's θ from the design's coefficients in two parts, rounded only once, at the end."""
    stretch = [1 / Fraction(quantity.scale) for quantity in plan.numbers.quantities]
    shift = [-Fraction(q.centre) / Fraction(q.scale) for q in plan.numbers.quantities]
    shares, (terms, owners) = expand(plan.numbers.monomials, np.array(stretch), np.array(shift))
    count = plan.numbers.width
    fractions = np.frompyfunc(Fraction, 1, 1)
    whole = fractions(coefficients[:count]) + fractions(remainder[:count])
    exact = np.zeros(count, object)
    np.add.at(exact, terms, shares * whole[owners])
    by_position = coefficients + remainder
    by_position[:count] = exact
    return by_position[plan.shown_positions]


def _term_moments(varying: csr_array, source: Source[Block]) -> Moments:
    """A few terms at a time, so that each is still in the cache while it is summed."""
    starts = range(0, varying.shape[0], TERMS_AT_ONCE)
    groups = [varying[start : start + TERMS_AT_ONCE] for start in starts]

    def measure(block: Block) -> tuple[Moments, ...]:
        dense = block.design.dense[1 : varying.shape[1] + 1]
        each = Source.of(groups).map(lambda terms: Moments.of(terms @ dense, block.weights))
        return tuple(each.gather())

    return Moments.joined(source.reduce(measure))


def _standardising(diagonal: Floats, top: Floats) -> csr_array:
    """The expansion of stretch·term + shift for each term but the constant."""
    rest = sparse.diags_array(diagonal[1:], offsets=1, shape=(len(top) - 1, len(top)))
    return sparse.vstack([csr_array(np.append(1, top[1:])[None]), rest], format="csr")


def _padded(corner: csr_array, size: int) -> csr_array:
    """The identity of this size, but for its top left corner."""
    rest = np.arange(corner.shape[0], size, dtype=corner.indices.dtype)
    starts = np.append(corner.indptr, corner.nnz + 1 + rest - corner.shape[0])
    cells = np.append(corner.data, np.ones(len(rest))), np.append(corner.indices, rest), starts
    return csr_array(cells, (size, size))
