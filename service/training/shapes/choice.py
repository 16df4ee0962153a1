"""The shapes that some rows chose: fitted to more rows, scored on others, and made into a plan."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from service.blocks import Block, Design, Floats, Source
from service.descent.history import History
from service.descent.loop import Limits, Outcome
from service.features.plan import Plan
from service.features.terms.factor import Factor
from service.features.terms.shapes import Shape, Shapes
from service.model.target import Target
from service.training.problem import Problem
from service.training.shapes import monotone
from service.training.shapes.additive import Additive
from service.training.shapes.inverses import Whole
from service.training.shapes.rows import Rows, expanded
from service.training.shapes.search import ROUND, THOROUGH, Effort, Search
from service.training.wishes import Wishes

MAX_SEARCH_ROWS, MAX_SEARCH_CELLS, MIN_SEARCH_ROWS = 60_000, 2**22, 5000
LAST = Limits(iterations=3000, tolerance=3e-3)
TRIAL = replace(LAST, iterations=100)
BYTES_PER_CELL = 12


@dataclass(frozen=True)
class Choice:
    """`plan` is the linear one, on whose blocks `model` is read."""

    plan: Plan
    target: Target
    model: Additive

    @staticmethod
    def on(
        problem: Problem, plan: Plan, target: Target, wishes: Wishes, effort: Effort = THOROUGH
    ) -> Choice:
        sample = problem.sample(search_rows(problem))
        search, family = Search(plan, sample, wishes, problem.source, effort), target.family
        model = search.paired(search.curved(family, family.central_score(target.baseline)))
        return Choice(plan, target, model)

    def completed(
        self, problem: Problem, memory_bytes: float, history: History, limits: Limits = LAST
    ) -> tuple[Choice, Outcome]:
        """At the optimum on all of these rows, which may be far more than the search saw."""
        model = self.model.copy()
        if problem.observations > model.observations or not model.rows.seeds:
            rows = problem.source.derive(partial(expanded, self.plan, model.term))
            cells = problem.extent.rows * (model.term.cells_per_row if model.term else 0)
            is_held = problem.held and BYTES_PER_CELL * cells <= memory_bytes
            model.rows, model.grams = rows.keep() if is_held else rows, {}
            model.weight, model.observations = problem.extent.weight, problem.observations
            model.smooth(1, ROUND)
        model.measure(roughly=False)
        outcome = model.descend(limits, history)
        for prior in model.priors:
            if any(prior.directions):
                values = model.coefficients[prior.positions]
                model.coefficients[prior.positions] = monotone.enforced(prior, values)
        return replace(self, model=model), outcome

    def without_rows(self) -> Choice:
        """And without what was measured on them."""
        return replace(self, model=replace(self.model, rows=Source.of([]), grams={}, inverses=[]))

    def without_priors(self) -> Choice:
        """It can then only be scored."""
        return replace(self, model=replace(self.without_rows().model, priors=[]))

    def scored(self, problem: Problem) -> tuple[Problem, Floats]:
        """The rows with their scores as the design, and the coefficients that give those back."""
        outputs, model = self.target.family.outputs, self.model
        rows = problem.source.derive(partial(expanded, self.plan, model.term))
        source = rows.map(partial(_scored, self.coefficients()))
        identity = np.eye(outputs) if outputs > 1 else np.ones(1)
        return replace(problem, source=source, family=self.target.family, parts=[]), identity

    def coefficients(self) -> Floats:
        """As a model has them: each reference level at 0, and each unknown one at the average."""
        found, plan = np.array(self.model.coefficients, ndmin=2), self.plan
        for factor, span in plan.spans_of(Factor):
            if factor.reference is not None:
                shift = found[:, [span.start + factor.reference]]
                found[:, span] -= shift
                found[:, :1] += shift
        found[:, : plan.width] = plan.with_unknown_as_average(found[:, : plan.width])
        return found.reshape(self.model.coefficients.shape)

    @cached_property
    def errors(self) -> list[float]:
        """Of a `completed` choice, at each position, given the other terms."""
        model = self.model
        variances = np.zeros(model.coefficients.shape[-1])
        for prior, inverse in zip(model.priors, model.inverses, strict=True):
            assert isinstance(inverse, Whole)
            matrix = inverse.matrix
            variances[prior.positions] = matrix if prior.is_diagonal else matrix.diagonal()
        return [float(f"{e:.3g}") for e in np.sqrt(model.dispersion * variances.clip(0))]

    def whole_plan(self) -> Plan:
        """With the shapes, on just the axes that they use."""
        model, term = self.model, self.model.term
        if term is None:
            return self.plan
        used = sorted({axis for shape in term.shapes for axis in shape.axes})
        errors = self.errors[self.plan.width :]
        priors = model.priors[model.linear_groups :]
        shapes = [
            Shape([*map(used.index, shape.axes)], shape.sizes, prior.freedom, errors[span])
            for shape, prior, span in zip(term.shapes, priors, term.spans, strict=True)
        ]
        means = model.rows.reduce(_row_sum)[self.plan.width :] / model.weight
        shaped = Shapes([term.axes[axis] for axis in used], shapes).with_means(means)
        return Plan(self.plan.columns, [*self.plan.terms, shaped])


def search_rows(problem: Problem) -> int:
    affordable = MAX_SEARCH_CELLS * problem.extent.rows // problem.extent.cells
    return max(min(MAX_SEARCH_ROWS, affordable), MIN_SEARCH_ROWS)


def _scored(coefficients: Floats, rows: Rows) -> Block:
    bare = replace(rows, block=replace(rows.block, offsets=None))
    return replace(rows.block, design=Design(np.atleast_2d(bare.scores(coefficients))))


def _row_sum(rows: Rows) -> Floats:
    return rows.sums(rows.block.row_weights)
