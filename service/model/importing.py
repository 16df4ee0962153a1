"""A model from outside: the rules that relate its fields to each other.

Each field's own type and range are where the field is defined.
"""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np

from service.descent.hessian import MAX_EXACT
from service.families.family import Deviances
from service.families.links import LOGIT
from service.features.plan import Plan
from service.features.terms.shapes import Shapes
from service.features.terms.term import are_distinct
from service.fields import LARGEST
from service.model.agreement import check_theta
from service.model.document import from_document, require
from service.model.intervals import MAX_COVARIANCE_TERMS, Bounds
from service.model.model import MAX_THETA, Model
from service.model.reports import FIGURES_BY_TASK
from service.model.target import Target
from service.table.code_pages import is_code_page

# The reply names every entry of θ, and each name repeats those of its columns.
MAX_TERM_CHARACTERS = 2**27
MAX_LABEL_CHARACTERS = 2**27
MAX_KNOTS = 100
# How a column of numbers spells labels that were given as strings.
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?")


def read_document(document: Mapping[str, Any]) -> Model:
    model = from_document(document)
    for field, rule in model.plan.faults():
        require(False, f"plan.{field}", rule)
    _check_parts(model)
    if model.target:
        _check_target(model.target, model.plan)
    _check_tables(model)
    _check_names(model.plan)
    if model.importance:
        require(model.target, "importance", "be empty for clustering")
        _check_table(model.importance, "importance", len(model.parts))
    _check_inference(model)
    _check_statistics(model)
    _check_probability_variance(model)
    _check_metrics(model)
    _check_curves(model)
    check_theta(model)
    if model.profile:
        for field, rule in model.layout(model.profile.positions).faults(model.profile):
            require(False, f"profile.{field}", rule)
    return model


def _check_parts(model: Model) -> None:
    """The parts that a task does not have are null."""
    clusters, is_binary = model.clusters, len(model.classes or ()) == 2
    require(bool(clusters) != bool(model.target), "target", "be null for clustering alone")
    for name in ("threshold", "curves"):
        require((getattr(model, name) is not None) == is_binary, name, "come with two classes only")
    require(model.task == "regression" or not model.scatter, "scatter", "come of a regression")
    fits = model.task == "regression" or not model.nonnegative
    require(fits, "nonnegative", "come of a regression")
    fits = model.task == "regression" or model.dispersion is None
    require(fits, "dispersion", "come of a regression")
    require(not model.encoding or is_code_page(model.encoding), "encoding", "name a code page")
    require(model.metrics["validation"] or not model.diagnosis, "diagnosis", "come of a validation")
    fits = (model.fit.solver == "k-means") == bool(clusters)
    require(fits, "fit.solver", "be 'k-means' for clustering alone")
    if clusters:
        is_simple = model.plan.degree == 1 and not model.plan.intercept
        require(is_simple, "plan", "have degree 1 and no intercept, for clustering")
        require(not model.metrics["validation"], "metrics.validation", "be null for clustering")
        indexes = [group["cluster"] for group in clusters.descriptions]
        require(indexes == list(range(len(indexes))), "clusters.descriptions", "count from 0")


def _check_target(target: Target, plan: Plan) -> None:
    column, classes, family = target.column, target.classes, target.family
    is_feature = any(column.name == feature.name for feature in plan.columns)
    require(not is_feature, "target.column.name", "not be that of a feature")
    count = max(family.outputs, 2) if family.task == "classification" else 0
    kinds = {float if type(label) is int else type(label) for label in classes}
    fits = len(classes) == count and len(kinds) <= 1 and are_distinct(classes)
    require(fits, "target.classes", f"be {count} different labels of one type, for its family")
    # A summary names the class beside each term.
    fits = count < 3 or len("".join(map(str, classes))) * plan.width <= MAX_LABEL_CHARACTERS
    require(fits, "target.classes", "have shorter labels, for so many terms")
    types = ["category", "text"] if classes else []
    if kinds <= {float} or all(NUMBER.fullmatch(str(label)) for label in classes):
        types.append("number")
    require(column.type in types, "target.column.type", f"be {' or '.join(types)}")
    _check_table(target.baseline, "target.baseline", max(count, 1))
    if per := target.denominator:
        fits = per.role == family.denominator and per.column.type == "number"
        fits &= per.column.name != column.name
        fits &= all(c == per.column for c in plan.columns if c.name == per.column.name)
        require(fits, "target.denominator", "be a further number, in its family's role")
    require(per or family.denominator != "trials", "target.denominator", "name the trials")
    with np.errstate(all="ignore"):
        is_reached = math.isfinite(family.central_score(target.baseline))
    require(is_reached, "target.baseline", "be a mean that its family can have")
    are_shares = min(target.baseline) > 0 and math.isclose(sum(target.baseline), 1)
    require(are_shares or not classes, "target.baseline", "be shares above 0 that sum to 1")


def _check_tables(model: Model) -> None:
    plan, clusters = model.plan, model.clusters
    outputs = model.target.family.outputs if model.target else 0
    if clusters:
        outputs = len(clusters.descriptions)
        _check_table(clusters.metric, "clusters.metric", plan.width)
    rows = [outputs] if outputs > 1 else []
    _check_table(model.coefficients, "coefficients", *rows, plan.width)
    _check_table(model.theta, "theta", *rows, plan.size)
    require(0 < model.theta.size <= MAX_THETA, "theta", f"have 1 to {MAX_THETA:,} entries")
    if model.scatter and (root := model.scatter.root) is not None:
        _check_table(root, "scatter.root", len(root), plan.width)
    if model.scatter and model.scatter.bounds:
        _check_bounds(model.scatter.bounds)


def _check_bounds(bounds: Bounds) -> None:
    knots, levels = bounds.knots, bounds.levels
    for name, values, least in (("knots", knots, 1), ("levels", levels, 2)):
        _check_table(values, path := f"scatter.bounds.{name}", len(values))
        rises = least <= len(values) <= MAX_KNOTS and (np.diff(values) > 0).all()
        require(rises, path, f"be {least} to {MAX_KNOTS} rising numbers")
    require(levels[0] >= 0 and levels[-1] < 1, "scatter.bounds.levels", "be from 0 to below 1")
    for name in ("lows", "highs"):
        _check_table(getattr(bounds, name), f"scatter.bounds.{name}", len(levels), len(knots))
    require((bounds.lows <= bounds.highs).all(), "scatter.bounds.lows", "not exceed the highs")


def _check_table(table: Any, path: str, *shape: int) -> None:
    rule = f"be {'a list' if len(shape) == 1 else f'{shape[0]} lists'} of {shape[-1]:,} numbers"
    require(np.shape(table) == shape, path, rule)
    _check_range(table, path)


def _check_range(values: Any, path: str) -> None:
    beyond = np.abs(np.asarray(values, np.float64)) > LARGEST
    if beyond.any():
        place = "".join(f"[{index}]" for index in np.unravel_index(beyond.argmax(), beyond.shape))
        require(False, path + place, f"be a number from {-LARGEST:g} to {LARGEST:g}")


def _check_names(plan: Plan) -> None:
    """Before any is listed."""
    size = 0
    for columns, run in groupby(chain.from_iterable(term.owners() for term in plan.terms)):
        size += sum(map(len, columns)) * len(list(run))
        require(size <= MAX_TERM_CHARACTERS, "plan", "have fewer terms, or shorter column names")


def _check_inference(model: Model) -> None:
    if not (target := model.target):
        return
    inference, count = model.inference, model.plan.size * max(target.family.outputs - 1, 1)
    fits = len(inference.std_errors) in (0, count)
    require(fits, "inference.std_errors", f"have 0 or {count:,} entries")
    linear = model.plan.width - sum(term.width for term, _ in model.plan.spans_of(Shapes))
    fits = len(inference.conditional_errors) in (0, linear)
    require(fits, "inference.conditional_errors", f"have 0 or {linear:,} entries")
    is_complete = None not in (inference.std_errors or [None])
    require(
        is_complete or inference.reason, "inference.reason", "say why a standard error is missing"
    )
    known = target.family.figures(Deviances(1, 2, 10, 2, True, target.baseline, saturated=0))
    require(inference.figures.keys() <= known.keys(), "inference.figures", "be its family's")


def _check_statistics(model: Model) -> None:
    if not (found := model.statistics):
        return
    plan, outputs = model.plan, len(np.atleast_2d(model.theta))
    fits = model.target and model.inference.std_errors and model.theta.size <= MAX_EXACT
    require(fits, "statistics", f"come with standard errors, of up to {MAX_EXACT:,} entries")
    fits = {found.cluster is None, found.cluster_count is None} == {found.errors != "clustered"}
    require(fits, "statistics.cluster", "come with its count, for clustered errors alone")
    fits = [test.column for test in found.columns] == [column.name for column in plan.columns]
    require(fits, "statistics.columns", "be the plan's columns")
    for index, test in enumerate(found.columns):
        fits = test.terms <= model.theta.size
        fits &= bool(test.reason if test.chi_squared is None else test.terms)
        require(fits, f"statistics.columns[{index}]", "test some of θ, or say why not")
    positions = [effect.position for effect in found.effects]
    fits = are_distinct(positions) and set(positions) <= set(plan.positions.tolist()) - {0}
    require(fits, "statistics.effects", "each be at a different term's position")
    for index, effect in enumerate(found.effects):
        fits = len(effect.estimates) == len(effect.std_errors) in (0, outputs)
        require(fits, f"statistics.effects[{index}]", f"have 0 or {outputs} of each figure")


def _check_probability_variance(model: Model) -> None:
    if not (found := model.probability_variance):
        return
    fits = model.target and model.target.family.link is LOGIT and not model.scatter
    require(fits, "probability_variance", "come of a model of probabilities, with no scatter")
    contrasts, path = max(len(np.atleast_2d(model.theta)) - 1, 1), "probability_variance.root"
    fits = 0 < len(found.root) <= contrasts * model.plan.size <= MAX_COVARIANCE_TERMS
    require(fits, path, f"have at most a row for each term, of up to {MAX_COVARIANCE_TERMS}")
    _check_table(found.root, path, len(found.root), contrasts * model.plan.width)


def _check_metrics(model: Model) -> None:
    own, classes = FIGURES_BY_TASK[model.task], len(model.classes or ())
    of_any_task = set().union(*FIGURES_BY_TASK.values())
    for part in ("train", "validation", "forward"):
        if (found := model.metrics.get(part)) is None:
            continue
        path, needed = f"metrics.{part}", ["rows", "baseline"] if model.target else []
        if part != "train":
            needed.append("method")
        require(found.keys() >= set(needed), path, f"have {', '.join(needed)}")
        for figures in (found, found.get("baseline", found)):
            require(figures.keys() & of_any_task == own, path, f"have {', '.join(sorted(own))}")
            matrix = figures.get("confusion_matrix", ())
            is_square = list(map(len, matrix)) == [classes] * classes
            require(is_square, f"{path}.confusion_matrix", "have a row and column for each class")
            _check_range(matrix, f"{path}.confusion_matrix")


def _check_curves(model: Model) -> None:
    curves: dict[str, Mapping[str, Sequence[float]]] = {}
    if model.curves:
        curves = {f"curves.{name}": model.curves[name] for name in ("roc", "calibration")}
        is_measured = model.metrics[model.curves["measured_on"]]
        require(is_measured, "curves.measured_on", "name rows that have metrics")
    if model.diagnosis:
        curves["diagnosis.learning_curve"] = model.diagnosis["learning_curve"]
    for path, curve in curves.items():
        require(len(set(map(len, curve.values()))) == 1, path, "hold lists of one length")
        for name, values in curve.items():
            _check_range(values, f"{path}.{name}")
