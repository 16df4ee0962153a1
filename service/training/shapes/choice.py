"""From some rows alone: whether shapes beat a line, under which link, and their coefficients."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import structs

from service.blocks import Block, Design, Floats, Source
from service.descent.history import History
from service.descent.loop import Limits, Outcome
from service.families import AnyFamily
from service.families.poisson import Poisson
from service.families.tweedie import Tweedie
from service.features.plan import Plan
from service.features.terms.factor import Factor
from service.features.terms.shapes import Shape, Shapes
from service.model.target import Target
from service.training.problem import Problem
from service.training.shapes import monotone
from service.training.shapes.additive import Additive
from service.training.shapes.rows import Rows, expanded
from service.training.shapes.search import ROUND, THOROUGH, Effort, Search
from service.training.wishes import Wishes

MAX_SEARCH_ROWS, MAX_SEARCH_CELLS, MIN_SEARCH_ROWS = 60_000, 2**22, 5000
# Shapes must save this share of a line's expected loss, and this many times the dispersion.
MIN_GAIN, BEYOND_CHANCE = 0.005, 5.0
# A log link must leave no more than this share of the squared error, and have a long tail to tame.
LOG_LINK_SHARE, MIN_SKEW = 0.95, 0.5
LOG_LINK_POWER = 1.3
MAX_COUNT_MEAN = 1000
LAST = Limits(iterations=500, tolerance=3e-4)
BYTES_PER_CELL = 12


@dataclass(frozen=True)
class Choice:
    """`plan` is the linear one, on whose blocks `model` is read."""

    plan: Plan
    target: Target
    model: Additive
    beats_a_line: bool

    @staticmethod
    def on(
        problem: Problem,
        plan: Plan,
        target: Target,
        wishes: Wishes,
        may_relink: bool = False,
        effort: Effort = THOROUGH,
    ) -> "Choice":
        sample = problem.sample(search_rows(problem))
        search = Search(plan, sample, wishes, problem.source, effort)
        family, central = target.family, target.family.central_score(target.baseline)
        model = search.curved(family, central)
        if may_relink and (other := _log_family(sample)):
            relinked = search.curved(other, other.central_score(target.baseline))
            if _squared_error(relinked) < LOG_LINK_SHARE * _squared_error(model):
                model, target = relinked, structs.replace(target, family=other)
        model = search.paired(model)
        if not wishes.allow_a_line:
            return Choice(plan, target, model, True)
        line = search.linear(family, central)
        measure = expected_loss if model.family is family else _squared_error
        saved = 1 - measure(model) / (measure(line) or math.inf)
        luck = BEYOND_CHANCE * line.dispersion / (line.loss or math.inf)
        is_clear = measure(line) > 0 and saved > max(MIN_GAIN, luck)
        return Choice(plan, target, model, is_clear and model.term is not None)

    def completed(
        self, problem: Problem, memory_bytes: float, history: History
    ) -> tuple["Choice", Outcome]:
        """At the optimum on all of these rows, which may be far more than the search saw."""
        model = self.model.copy()
        if problem.observations > model.observations or not model.rows.seeds:
            rows = problem.source.derive(partial(expanded, self.plan, model.term))
            cells = problem.extent.rows * (model.term.cells_per_row if model.term else 0)
            is_held = problem.held and BYTES_PER_CELL * cells <= memory_bytes
            model.rows, model.grams = rows.keep() if is_held else rows, []
            model.weight, model.observations = problem.extent.weight, problem.observations
            model.smooth(2, ROUND)
        model.measure()
        outcome = model.descend(LAST, history)
        for prior in model.priors:
            if any(prior.directions):
                values = model.coefficients[prior.positions]
                model.coefficients[prior.positions] = monotone.enforced(prior, values)
        return replace(self, model=model), outcome

    def without_rows(self) -> "Choice":
        return replace(self, model=replace(self.model, rows=Source.of([]), grams=[]))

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

    def whole_plan(self) -> Plan:
        """With the shapes, on just the axes that they use."""
        model, term = self.model, self.model.term
        if term is None:
            return self.plan
        used = sorted({axis for shape in term.shapes for axis in shape.axes})
        first, shapes = model.linear_groups, []
        for shape, prior, inverse in zip(
            term.shapes, model.priors[first:], model.inverses[first:], strict=True
        ):
            errors = np.sqrt(model.dispersion * inverse.diagonal().clip(0))
            axes = [used.index(axis) for axis in shape.axes]
            shapes.append(
                Shape(axes, shape.sizes, prior.freedom, [float(f"{e:.3g}") for e in errors])
            )
        means = model.rows.reduce(_row_sum)[self.plan.width :] / model.weight
        shaped = Shapes([term.axes[axis] for axis in used], shapes).with_means(means)
        return Plan(self.plan.columns, [*self.plan.terms, shaped])


def search_rows(problem: Problem) -> int:
    affordable = MAX_SEARCH_CELLS * problem.extent.rows // problem.extent.cells
    return max(min(MAX_SEARCH_ROWS, affordable), MIN_SEARCH_ROWS)


def expected_loss(model: Additive) -> float:
    """The mean loss on new rows, by Akaike's rule, and for values generalised cross-validation."""
    optimism = model.freedom * model.dispersion
    if model.family.task == "regression":
        optimism /= max(1 - model.freedom / model.observations, 0.1)
    return (model.loss + optimism) / model.weight


def _squared_error(model: Additive) -> float:
    """As expected on new rows."""

    def total(rows: Rows) -> float:
        errors = model.family.response(rows.scores(model.coefficients)) - rows.block.targets
        return float(rows.block.weighted(errors**2).sum())

    return model.rows.reduce(total) / max(1 - model.freedom / model.observations, 0.1) ** 2


def _log_family(sample: Block) -> AnyFamily | None:
    targets = sample.targets
    if targets.min() < 0 or not (spread := targets.std()):
        return None
    if np.mean(((targets - targets.mean()) / spread) ** 3) < MIN_SKEW:
        return None
    are_counts = not (targets % 1).any() and targets.mean() < MAX_COUNT_MEAN
    return Poisson() if are_counts else Tweedie(LOG_LINK_POWER)


def _scored(coefficients: Floats, rows: Rows) -> Block:
    scores = np.atleast_2d(rows.scores(coefficients))
    return replace(rows.block, design=Design(scores), offsets=None)


def _row_sum(rows: Rows) -> Floats:
    return rows.sums(rows.block.row_weights)
