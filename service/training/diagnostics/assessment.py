"""Whether a fit can be trusted: its held-out metrics, the checks, and the verdict on them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from service.blocks.aside import Aside
from service.families import Evaluation
from service.notices import Notice
from service.training.diagnostics.forward import Forward, forward
from service.training.diagnostics.leakage import leakage
from service.training.diagnostics.outliers import outliers
from service.training.diagnostics.verdict import diagnose, shape_gain
from service.training.options import Options
from service.training.solution import Solution
from service.training.splits.scheme import HOLDOUT
from service.training.training_set import TrainingSet
from service.training.validation.validator import Validator


class Assessment(NamedTuple):
    # Beside those of the training rows.
    metrics: dict[str, Any]
    diagnosis: dict[str, Any] | None
    warnings: list[Notice]


def assess(
    data: TrainingSet,
    validator: Validator | None,
    solution: Solution,
    trained: Evaluation,
    held_out: Evaluation | None,
    threshold: float | None,
    separating: Sequence[str] | None,
    options: Options,
    aside: Aside,
) -> Assessment:
    if not (validator and held_out):
        return Assessment({"validation": None}, None, outliers(data, trained))
    shapes = aside.start(shape_gain, validator, solution, trained, options)
    warnings = outliers(data, trained)
    warnings += leakage(data, solution, held_out, separating or [])
    latest = forward(validator, partial(validator.evaluate_split, solution))
    known = [*data.notices, *warnings]
    diagnosis = diagnose(validator, solution, trained, held_out, latest, known, shapes)
    return Assessment(held_out_metrics(validator, held_out, latest, threshold), diagnosis, warnings)


def held_out_metrics(
    validator: Validator, held_out: Evaluation, latest: Forward | None, threshold: float | None
) -> dict[str, Any]:
    metrics = {"validation": held_out.metrics(threshold) | {"method": validator.method}}
    if latest:
        method = {"holdout": HOLDOUT, "order": latest.column}
        metrics["forward"] = latest.evaluation.metrics(threshold) | {"method": method}
    return metrics
