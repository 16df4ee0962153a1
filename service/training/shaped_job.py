"""A job with curves and pairs: each split makes its own choice, and then all the rows do."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from msgspec import structs

from service.blocks import Floats, add
from service.blocks.aside import Aside, beside
from service.descent.history import History
from service.descent.loop import Stop
from service.families import Evaluation
from service.families.links import LOGIT
from service.features.plan import Plan
from service.features.scaling import report_exactly
from service.model.intervals import PredictionVariance
from service.model.model import Model
from service.model.target import Target
from service.model.uncertainty import Inference
from service.notices import Notice
from service.training.diagnostics.assessment import held_out_metrics
from service.training.diagnostics.forward import forward
from service.training.diagnostics.verdict import concluded, of_shapes
from service.training.dispersion import reported_dispersion
from service.training.intervals import MIN_ROWS, bounded
from service.training.options import Options
from service.training.outcomes import Outcomes
from service.training.problem import Problem
from service.training.report import chosen_threshold
from service.training.shapes.choice import TRIAL, Choice, search_rows
from service.training.shapes.rivals import beats, with_best_link
from service.training.shapes.search import QUICK
from service.training.splits.scheme import Split
from service.training.training_set import TrainingSet
from service.training.validation.validator import Validator
from service.training.wishes import Wishes

NO_ERRORS = "Curves and pairs are smoothed by a penalty, so single entries of θ have no tests."
# The linear fit's warnings that are about the table, and not about its own θ.
OF_THE_TABLE = ("constant", "leakage", "outlier")
CURVE_SHARES, MIN_CURVE_ROWS, MAX_CURVE_ROWS = (1 / 16, 1 / 4), 20, 8000
# Of a learning curve: the rows, and the loss on them and on held-out ones.
Point = tuple[float, float, float]


@dataclass
class ShapedJob:
    data: TrainingSet
    options: Options
    wishes: Wishes
    history: History
    # What is left for rows once the linear design is held.
    memory_bytes: float

    def run(self, linear: Model, validator: Validator | None) -> Model:
        """`linear` is the plain fit, which stands unless shapes clearly beat it."""
        with beside(self.data.problem.source.runner) as aside:
            return self._run(linear, validator, aside)

    def _run(self, linear: Model, validator: Validator | None, aside: Aside) -> Model:
        whole, splits = self.data.problem, validator.splits if validator else ()
        self.history.begin("searching")
        trains = [validator.problem(split.train) for split in splits] if validator else []
        plan, target = self.data.plan, self.data.target
        if self.options.may_choose_link and target.family.is_least_squares:
            target = with_best_link(trains or [whole], plan, target, self.wishes)
        # A large table's search sees only a sample anyway, so that of its one split will do.
        is_shared = len(trains) == 1 and search_rows(trains[0]) < trains[0].extent.rows
        pending = [aside.start(self._fitted, target, each) for each in trains if not is_shared]
        smaller = aside.start(self._smaller_fits, validator, target) if validator else list
        choice = Choice.on(trains[0] if is_shared else whole, plan, target, self.wishes)
        if self.wishes.allow_a_line and not beats(choice, linear, whole):
            self.history.begin("fitting")
            return linear
        if is_shared:
            choice = self._completed(choice, trains[0]).without_rows()
        fits = [choice] if is_shared else []
        self.history.begin("fitting")
        self.history.restart(keeps_path=False)
        choice, outcome = choice.completed(whole, self.memory_bytes, self.history)
        self.history.begin("validating" if validator else "fitting")
        # This thread takes the work from the end that the other has not reached.
        points = smaller()
        fits += [fit() for fit in pending[::-1]][::-1]
        converged = outcome.stop is Stop.CONVERGED
        fit = structs.replace(
            linear.fit, iterations=outcome.iterations, converged=converged, l2=0.0,
            cost=outcome.last.cost,
        )  # fmt: skip
        warnings = [each for each in linear.warnings if each.code in OF_THE_TABLE]
        if not converged:
            detail = f"After {outcome.iterations:,} steps, the curves and pairs were still moving."
            warnings.append(Notice("not_converged", detail))
        model = replace(linear, fit=fit, warnings=warnings)
        return self._report(model, choice, validator, fits, points)

    def _fitted(self, target: Target, problem: Problem) -> Choice:
        choice = Choice.on(problem, self.data.plan, target, self.wishes)
        if search_rows(problem) < problem.extent.rows or self.wishes.monotone:
            choice = self._completed(choice, problem)
        return choice.without_priors()

    def _completed(self, choice: Choice, problem: Problem) -> Choice:
        return choice.completed(problem, self.memory_bytes, History(), TRIAL)[0]

    def _evaluation(self, choice: Choice, problem: Problem) -> Evaluation:
        scored, identity = choice.scored(problem)
        found: Evaluation = choice.target.evaluate(scored.source, identity, self.data.class_factors)
        return found

    def _report(
        self,
        model: Model,
        choice: Choice,
        validator: Validator | None,
        fits: list[Choice],
        points: list[Point],
    ) -> Model:
        data, plan, coefficients = self.data, choice.whole_plan(), choice.coefficients()
        trained, tests, held_out = self._evaluation(choice, data.problem), [], None
        if validator:
            tests = list(
                zip(fits, (validator.problem(s.test) for s in validator.splits), strict=True)
            )
            held_out = reduce(add, (self._evaluation(*test) for test in tests))
        threshold, curves = chosen_threshold(self.options, trained, held_out)
        metrics: dict[str, Any] = {"train": trained.metrics(threshold), "validation": None}
        diagnosis = None
        if validator and held_out:
            latest = forward(validator, partial(self._judged, validator, choice.target))
            metrics |= held_out_metrics(validator, held_out, latest, threshold)
            verdict = of_shapes(
                validator, held_out, model.metrics["validation"], metrics["validation"]
            )
            known = [*data.notices, *model.warnings]
            diagnosis = concluded(validator, *verdict, trained, held_out, latest, known)
            last = self._point(validator, fits[0], validator.problem(validator.splits[0].train))
            diagnosis["learning_curve"] = _learning_curve([*points, last], held_out)
        relinked = replace(data, target=choice.target)
        return Model(
            plan=plan,
            target=choice.target,
            coefficients=coefficients,
            theta=_theta(plan, coefficients),
            fit=model.fit,
            threshold=threshold,
            metrics=metrics,
            warnings=model.warnings,
            inference=Inference(
                reason=NO_ERRORS, conditional_errors=choice.errors[: data.plan.width]
            ),
            scatter=_scatter(choice, tests or [(choice, data.problem)], is_held_out=bool(tests)),
            dispersion=reported_dispersion(relinked, trained, round(choice.model.freedom)),
            curves=curves,
            diagnosis=diagnosis,
        )

    def _judged(self, validator: Validator, target: Target, split: Split) -> Evaluation:
        choice = self._fitted(target, validator.problem(split.train))
        return self._evaluation(choice, validator.problem(split.test))

    def _smaller_fits(self, validator: Validator, target: Target) -> list[Point]:
        whole = validator.problem(validator.splits[0].train)
        sizes = sorted({min(int(s * whole.observations), MAX_CURVE_ROWS) for s in CURVE_SHARES})
        problems = (whole.of_block(whole.draw(n)) for n in sizes if n >= MIN_CURVE_ROWS)
        return [
            self._point(
                validator, Choice.on(each, self.data.plan, target, self.wishes, QUICK), each
            )
            for each in problems
        ]

    def _point(self, validator: Validator, fit: Choice, problem: Problem) -> Point:
        test = validator.problem(validator.splits[0].test)
        test = test.of_block(test.sample(MAX_CURVE_ROWS))
        train, tested = (self._evaluation(fit, rows).loss for rows in (problem, test))
        return problem.observations, train, tested


def _learning_curve(points: list[Point], held_out: Evaluation) -> dict[str, list[float]]:
    rows, train, tested = np.array(points).T
    # One split gives the shape, and all held-out rows the level.
    tested = tested * (held_out.loss / tested[-1] if tested[-1] else 1)
    return {"rows": list(map(round, rows)), "train": train.tolist(), "validation": tested.tolist()}


def _theta(plan: Plan, coefficients: Floats) -> Floats:
    each = [report_exactly(plan, row, np.zeros_like(row)) for row in np.atleast_2d(coefficients)]
    return np.array(each) if coefficients.ndim == 2 else each[0]


def _scatter(
    choice: Choice, tests: list[tuple[Choice, Problem]], is_held_out: bool
) -> PredictionVariance | None:
    family, model = choice.target.family, choice.model
    if family.link is LOGIT:
        return None
    leverage = 0.0 if is_held_out else min(model.freedom / model.observations, 0.9)
    outcomes = Outcomes.of(family, [fit.scored(problem) for fit, problem in tests], leverage)
    return bounded(outcomes, None) if outcomes.worth >= MIN_ROWS else None
