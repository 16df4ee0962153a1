"""The kinds of plot, and what each needs. Nothing here loads matplotlib until it draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any

import numpy as np

from service import abandonment, lazy
from service.errors import NotFoundError, invalid_option
from service.notices import quoted
from service.plots.subject import Choices, Costs, Format, Subject


@dataclass(frozen=True)
class Need:
    """`what` may hold {absence}."""

    what: str
    is_met: Callable[[Subject], object]
    code: str = "plot_not_applicable"


@dataclass(frozen=True)
class Kind:
    painter: str
    needs: Sequence[Need]
    choices: Sequence[str] = ()


TARGET = Need("a model with a target; try 'clusters'", lambda s: s.model.target)
REGRESSION = Need("a regression model", lambda s: s.model.task == "regression")
CLASSES = Need("a classification model", lambda s: s.model.classes)
TWO_CLASSES = Need("a model of two classes", lambda s: s.model.curves)
CLUSTERS = Need("a clustering model", lambda s: s.model.clusters)
NUMBERS = Need("a number or date column that varies", lambda s: s.model.plan.numbers.varying)
TWO_TERMS = Need("a model with two terms or more", lambda s: len(s.model.terms) > 1)
NO_SHAPES = Need(
    "a model without curves or pairs, which have too many θs; try 'effect'",
    lambda s: not s.model.grids,
)
VALIDATION = Need(
    "validation, and this model's job had validation 'none' or too few rows",
    lambda s: s.model.diagnosis,
    "not_validated",
)
DESCENT = Need("the job's history, but the model was imported", lambda s: s.costs, "no_history")
ROWS = Need("the training rows, but {absence}", lambda s: s.table, "no_training_rows")

KINDS = {
    "cost": Kind("curves.model_cost", [DESCENT]),
    "surface": Kind("surface.contours", [TARGET, NO_SHAPES, TWO_TERMS, ROWS], ["x", "y", "label"]),
    "surface-3d": Kind("surface.relief", [TARGET, NO_SHAPES, TWO_TERMS, ROWS], ["x", "y", "label"]),
    "fit": Kind("fit.fit", [TARGET, NUMBERS], ["x", "threshold"]),
    "boundary": Kind("boundary.boundary", [CLASSES, NUMBERS], ["x", "y", "threshold"]),
    "importance": Kind("effects.importance", [TARGET]),
    "effect": Kind("effects.effect", [TARGET], ["x", "y", "label"]),
    "residuals": Kind("residuals.residuals", [REGRESSION, ROWS]),
    "roc": Kind("curves.roc", [TWO_CLASSES], ["threshold"]),
    "calibration": Kind("curves.calibration", [TWO_CLASSES]),
    "learning-curve": Kind("curves.learning_curve", [TARGET, VALIDATION]),
    "clusters": Kind("clusters.clusters", [CLUSTERS, ROWS], ["x", "y"]),
}


def obstacle(subject: Subject, kind: str) -> NotFoundError | None:
    """Why this plot cannot be drawn, if it cannot."""
    if kind not in KINDS:
        kinds = [*KINDS, "scores"]
        detail = f"There is no plot {kind!r}. The kinds are {quoted(kinds, len(kinds))}."
        return NotFoundError("not_found", detail)
    for need in KINDS[kind].needs:
        if not need.is_met(subject):
            what = need.what.format(absence=subject.absence)
            return NotFoundError(need.code, f"The plot {kind!r} needs {what}.")
    return None


@np.errstate(all="ignore")
def draw(subject: Subject, kind: str, format: Format, choices: Choices) -> bytes:
    if error := obstacle(subject, kind):
        raise error
    for name, value in asdict(choices).items():
        if value is not None and name not in KINDS[kind].choices:
            raise invalid_option(
                f"The option {name} does not apply to the plot {kind!r}. Leave it out."
            )
    return bytes(_painter(KINDS[kind].painter)(subject, choices).save(format))


@np.errstate(all="ignore")
def draw_cost(costs: Costs, remark: str, format: Format) -> bytes:
    """For a job, which may have no model."""
    return bytes(_painter("curves.cost")(costs, remark).save(format))


@np.errstate(all="ignore")
def draw_scores(scores: Sequence[Mapping[str, Any]], metric: str | None, format: Format) -> bytes:
    """Of kept scores, oldest first, which may be those of several models."""
    if not scores:
        detail = "The plot 'scores' needs a kept score. POST a dataset's id to /score first."
        raise NotFoundError("no_scores", detail)
    return bytes(_painter("scores.over_time")(scores, metric).save(format))


def _painter(name: str) -> Any:
    abandonment.check()  # A page that was left may have had several plots waiting.
    module, _, function = name.partition(".")
    with lazy.importing:
        return getattr(import_module(f"service.plots.{module}"), function)
