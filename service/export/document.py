"""Reads a model's JSON document from outside: only what training could have made gets through."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from service.blocks import Floats
from service.export import layout
from service.export.agreement import check_theta
from service.export.checks import require
from service.features.plan import Plan
from service.features.planning import text_groups
from service.features.terms.category import CYCLES, Factor
from service.features.terms.numbers import MAX_PRODUCTS
from service.features.terms.powers import count_products
from service.features.terms.quantity import Quantity
from service.features.terms.text import Vocabulary
from service.model import Model
from service.model.document import from_document
from service.model.model import FORMAT
from service.model.target import Target
from service.training.training_set import MAX_THETA

# A term repeats its column's name, so a short document could stand for very long terms.
MAX_TERM_CHARACTERS = 2**27
# With room for a time zone.
FIRST_DAY, LAST_DAY = -719_170, 2_932_905
# How a column of numbers spells labels that were given as strings.
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?")


def read_document(document: Any) -> Model:
    require(isinstance(document, dict) and "format" in document, "", "be an object with a 'format'")
    require(document["format"] == FORMAT, "format", f"be {FORMAT}; a later one needs a newer Theta")
    fields = _fields(document)
    _check_plan(Plan.from_json(fields["plan"]), clusters=fields["target"] is None)
    _check_shapes(fields)
    model = from_document(fields)
    if model.target:
        _check_target(model.target, model.plan)
    _check_figures(model)
    check_theta(model)
    return model


def _fields(document: Mapping[str, Any]) -> dict[str, Any]:
    if document.get("target") is None:
        check = layout.CLUSTERING
    else:
        classes = len(layout.TARGET(document["target"], "target")["classes"])
        check = {0: layout.REGRESSION, 2: layout.TWO_CLASSES}.get(classes, layout.MORE_CLASSES)
    return dict(check(document, ""))


def _check_plan(plan: Plan, clusters: bool) -> None:
    require(_distinct([column.name for column in plan.columns]), "plan.columns", "differ in name")
    require(plan.every_level == clusters, "plan.every_level", "be true for clustering alone")
    simple = plan.degree == 1 and not plan.intercept
    require(simple or not clusters, "plan", "have degree 1 and no intercept, for clustering")
    _check_coverage(plan)
    dates = {column.name for column in plan.columns if column.type == "date"}
    for index, quantity in enumerate(plan.quantities):
        _check_quantity(quantity, f"plan.quantities[{index}]", quantity.column in dates)
    for index, factor in enumerate(plan.factors):
        _check_factor(factor, f"plan.factors[{index}]")
    for index, vocabulary in enumerate(plan.vocabularies):
        _check_vocabulary(vocabulary, f"plan.vocabularies[{index}]")
    _check_size(plan)


def _check_coverage(plan: Plan) -> None:
    """Each column is encoded as its type says, once, in the columns' order."""
    types = {column.name: column.type for column in plan.columns}
    numeric = [name for name, kind in types.items() if kind in ("number", "date")]
    found = [quantity.column for quantity in plan.quantities]
    require(found == numeric, "plan.quantities", "have each number and date column in turn")

    given = [(factor.column, factor.cycle) for factor in plan.factors]
    cycles = set() if plan.every_level else set(given)
    possible = ((name, cycle) for name in types for cycle in (None, *CYCLES))
    expected = [
        (name, cycle)
        for name, cycle in possible
        if (
            types[name] == "date" and (name, cycle) in cycles
            if cycle
            else types[name] == "category"
        )
    ]
    require(
        given == expected, "plan.factors", "have each category, and only dates' cycles, in turn"
    )

    groups = text_groups(plan.columns, plan.every_level)
    worded = [vocabulary.columns for vocabulary in plan.vocabularies]
    require(worded == groups, "plan.vocabularies", "cover the text columns as training does")


def _check_quantity(quantity: Quantity, path: str, is_date: bool) -> None:
    dated = all(FIRST_DAY <= x <= LAST_DAY for x in (quantity.low, quantity.mean, quantity.high))
    require(dated or not is_date, path, "hold days since 1970, of the years 1 to 9999")
    require(math.frexp(quantity.scale)[0] == 0.5, f"{path}.scale", "be a power of two")
    require(quantity.low <= quantity.high, f"{path}.low", "not be above its high")
    reach = max(abs(x - quantity.centre) for x in (quantity.low, quantity.mean, quantity.high))
    slack = 1e-9 * abs(quantity.centre)
    fits = reach <= 2 * quantity.scale + slack and quantity.sd <= 4 * quantity.scale + slack
    require(fits, path, "have a low, mean, high and sd within its scale of its centre")


def _check_factor(factor: Factor, path: str) -> None:
    require(_distinct([*factor.levels, *factor.pooled]), f"{path}.levels", "all differ")
    slots = len(factor.levels) + bool(factor.pooled) + factor.has_missing
    fits = len(factor.shares) == slots and math.isclose(sum(factor.shares), 1)
    require(fits, f"{path}.shares", f"be {slots} numbers that sum to 1")
    if factor.cycle:
        known = set(factor.levels) <= set(CYCLES[factor.cycle])
        plain = not factor.pooled and not factor.has_missing
        require(known and plain, path, f"have only the levels of a {factor.cycle}")


def _check_vocabulary(vocabulary: Vocabulary, path: str) -> None:
    require(_distinct(vocabulary.words), f"{path}.words", "all differ")
    aligned = len(vocabulary.words) == len(vocabulary.idf) == len(vocabulary.means)
    require(aligned, path, "have an idf and a mean for each word")


def _check_size(plan: Plan) -> None:
    """Before any product or term is listed."""
    numbers = [column.name for column in plan.columns if column.type == "number"]
    products = count_products(len(numbers), plan.degree) if plan.degree > 1 else 0
    fits = plan.degree == 1 or 0 < products <= MAX_PRODUCTS
    require(fits, "plan.degree", f"make from 1 to {MAX_PRODUCTS:,} products of numbers")
    characters = products * min(plan.degree, len(numbers)) * max(map(len, numbers), default=0)
    characters += sum(len(factor.column) * factor.unknown for factor in plan.factors)
    characters += sum(len("+".join(v.columns)) * len(v.words) for v in plan.vocabularies)
    rule = f"have at most {MAX_TERM_CHARACTERS:,} characters in the names of its terms"
    require(characters <= MAX_TERM_CHARACTERS, "plan", rule)
    require(plan.width <= layout.MAX_WIDTH, "plan", f"make at most {MAX_THETA:,} terms")


def _check_shapes(fields: Mapping[str, Any]) -> None:
    plan, clusters, scatter = Plan.from_json(fields["plan"]), fields["clusters"], fields["scatter"]
    count = len(clusters["descriptions"] if clusters else fields["target"]["classes"])
    rows = count if clusters or count > 2 else None
    _check_table(fields["coefficients"], rows, plan.width, "coefficients")
    _check_table(fields["theta"], rows, len(plan.terms), "theta")
    fits = len(plan.terms) * (rows or 1) <= MAX_THETA
    require(fits, "theta", f"have at most {MAX_THETA:,} entries")
    if clusters:
        _check_table(clusters["metric"], None, plan.width, "clusters.metric")
    if scatter and scatter["root"] is not None:
        _check_table(scatter["root"], len(scatter["root"]), plan.width, "scatter.root")
        # No rows give no leverage, as no root does; but an empty list would lose its width.
        scatter["root"] = scatter["root"] or None


def _check_table(table: list[Any] | Floats, rows: int | None, width: int, path: str) -> None:
    """With `rows` None, it is a plain list."""
    if isinstance(table, np.ndarray):
        fits = table.shape == ((width,) if rows is None else (rows, width))
    elif rows is None:
        fits = len(table) == width and not isinstance(table[0], list)
    else:
        fits = len(table) == rows and all(type(row) is list and len(row) == width for row in table)
    require(fits, path, f"be {'a list' if rows is None else f'{rows} lists'} of {width:,} numbers")


def _check_target(target: Target, plan: Plan) -> None:
    column, classes = target.column, target.classes
    is_feature = any(column.name == feature.name for feature in plan.columns)
    require(not is_feature, "target.column.name", "not be that of a feature")
    kinds = {float if type(label) is int else type(label) for label in classes}
    fits = len(classes) != 1 and len(kinds) <= 1 and _distinct(classes)
    require(fits, "target.classes", "be none, or two or more different labels of one type")
    # A summary names the class beside each term.
    fits = len(classes) < 3 or len("".join(map(str, classes))) * plan.width <= MAX_TERM_CHARACTERS
    require(fits, "target.classes", "have shorter labels, for so many terms")
    numeric = kinds <= {float} or all(_NUMBER.fullmatch(str(label)) for label in classes)
    types = ("number",) * numeric + ("category", "text") * bool(classes)
    require(column.type in types, "target.column.type", f"be {' or '.join(types)}")
    _check_table(list(target.guess), None, max(len(classes), 1), "target.guess")
    shares = min(target.guess) > 0 and math.isclose(sum(target.guess), 1)
    require(shares or not classes, "target.guess", "be shares above 0 that sum to 1")


def _check_figures(model: Model) -> None:
    classes, inference = len(model.classes or ()), model.inference
    errors = 0 if model.clusters else len(model.terms) * max(classes - 1, 1)
    fits = len(inference.std_errors) in (0, errors)
    require(fits, "inference.std_errors", f"have 0 or {errors:,} entries")
    fits = bool(model.clusters or inference.reason) or None not in (inference.std_errors or [None])
    require(fits, "inference.reason", "say why a standard error is missing")
    fits = (model.fit.solver == "k-means") == bool(model.clusters)
    require(fits, "fit.solver", "be 'k-means' for clustering alone")
    require(model.metrics["validation"] or not model.diagnosis, "diagnosis", "come of a validation")
    for name, metrics in model.metrics.items() if classes else ():
        for found in (metrics, metrics["baseline"]) if metrics else ():
            _check_table(found["confusion_matrix"], classes, classes, f"metrics.{name}")
    indexes = [group["cluster"] for group in model.clusters.descriptions] if model.clusters else []
    require(indexes == list(range(len(indexes))), "clusters.descriptions", "count from 0")


def _distinct(values: Collection[Any]) -> bool:
    return len(set(values)) == len(values)
