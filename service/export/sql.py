"""A model as one SELECT, in layers: cells, terms, scores, and what follows from the scores.

Only the innermost and outermost layers use names that came from the user, so none can clash.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from service.blocks import Floats
from service.export import formula
from service.export.dialects import DIALECTS, Dialect, double, total
from service.export.sql_names import check_distinct, probability_names
from service.features.terms.category import Factor
from service.features.terms.quantity import Quantity
from service.model import Model
from service.table import ColumnSpec

# Expressions by the name that each is selected as.
Layer = dict[str, str]

MAX_WEIGHTS = 250_000
# Postgres raises an error where exp() or a product would round to 0.
MIN_EXPONENT = -700.0
MIN_PRODUCT = 1e-240


def to_sql(
    model: Model, dialect: str, table: str, schema: str | None = None, keep: Sequence[str] = ()
) -> str:
    """`keep` names the table's columns to select beside the prediction."""
    formula.check_expressible(model, "SQL")
    if (size := model.coefficients.size) > MAX_WEIGHTS:
        detail = f"The model has {size:,} coefficients, and a query may have {MAX_WEIGHTS:,}."
        raise formula.inexpressible(f"{detail} Export it as ONNX.")
    sql = DIALECTS[dialect]
    cells, *middle, results = *_Scores(model, sql).layers(), *_results(model, sql)
    if clashes := results.keys() & set(keep):
        raise formula.inexpressible(f"keep names {min(clashes)!r}, which the query itself selects.")
    check_distinct([*results, *keep], sql, "Leave one out of keep.")
    check_distinct([column.name for column in model.wanted], sql, "Rename one, and train again.")
    kept = {f"kept{index}": name for index, name in enumerate(keep)}
    shown = {name: alias for alias, name in kept.items()} | results
    layers = [
        {alias: f"t.{sql.name(name)}" for alias, name in kept.items()} | cells,
        *(_passed(list(kept)) | layer for layer in middle),
        {sql.name(name): value for name, value in shown.items()},
    ]
    return _nested(layers, ".".join(map(sql.name, filter(None, (schema, table)))), sql)


def _nested(layers: Sequence[Layer], source: str, sql: Dialect) -> str:
    if (width := max(map(len, layers))) > sql.most_columns:
        detail = f"The query needs {width:,} columns, and {sql.title} allows {sql.most_columns:,}."
        raise formula.inexpressible(f"{detail} Export the model as ONNX.")
    for layer in layers:
        items = (name if value == name else f"{value} AS {name}" for name, value in layer.items())
        query = "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source} AS t"
        source = f"(\n{query}{sql.fence}\n)"
    return query + "\n"


class _Scores:
    """The layers from a table's cells to each row of `formula.weights`' score."""

    def __init__(self, model: Model, sql: Dialect) -> None:
        self.plan, self.sql = model.plan, sql
        self.weights, self.measures = formula.weights(model), model.clusters is not None
        self.columns = {column.name: column for column in model.wanted}
        self.cells = {name: f"cell{index}" for index, name in enumerate(self.columns)}

    def layers(self) -> list[Layer]:
        plan, rows = self.plan, list(enumerate(self.weights))
        cells = {self.cells[name]: self._cell(column) for name, column in self.columns.items()}
        terms = {f"x{i}": self._scaled(quantity) for i, quantity in enumerate(plan.quantities)}
        terms |= {f"slot{i}": self._slot(factor) for i, factor in enumerate(plan.factors)}
        # Summed here: a column for each flag could be more than the database allows.
        terms |= {f"missing{k}": total(list(self._flags(row))) for k, row in rows if plan.flagged}
        return [cells, terms, {f"score{k}": total(list(self._terms(k, row))) for k, row in rows}]

    def _cell(self, column: ColumnSpec) -> str:
        cell = f"t.{self.sql.name(column.name)}"
        if column.type == "category" and not column.spelling.decimal:
            return f"trim(CAST({cell} AS TEXT))"
        number = (self.sql.days if column.type == "date" else self.sql.number).format(cell)
        if stand_ins := ", ".join(map(self.sql.matches, formula.missing_numbers(column))):
            return f"CASE WHEN {number} NOT IN ({stand_ins}) THEN {number} END"
        return number

    def _scaled(self, quantity: Quantity) -> str:
        filled = f"coalesce({self.cells[quantity.column]}, {double(quantity.mean)})"
        centred = f"({filled} - {double(quantity.centre)})"
        scaled = f"{centred} * {double(1 / quantity.scale)}"
        if not self.sql.underflows:
            return scaled
        least = quantity.scale * MIN_PRODUCT ** (1 / max(self.plan.degree, 2))
        return f"CASE WHEN abs{centred} < {double(least)} THEN 0 ELSE {scaled} END"

    def _slot(self, factor: Factor) -> str:
        cell, column = self.cells[factor.column], self.columns[factor.column]
        slots: Mapping[Any, int]
        if factor.cycle:
            cell = self.sql.calendar[factor.cycle].format(cell)
            found = formula.slots_by_calendar(factor)
            slots = dict(enumerate(found, 1)) | (
                {0: found[-1]} if factor.cycle == "weekday" else {}
            )
        elif column.spelling.decimal:
            slots = formula.slots_by_number(factor, column)
        else:
            slots = formula.slots_by_text(factor, column)
        members = defaultdict(list)
        for value, slot in slots.items():
            if self.sql.can_hold(value):
                members[slot].append(self.sql.matches(value))
        tests = [f"{cell} IS NULL THEN {formula.missing_slot(factor)}"]
        tests += [
            f"{cell} IN ({', '.join(values)}) THEN {slot}" for slot, values in members.items()
        ]
        return _case("", tests, str(factor.unknown))

    def _flags(self, weights: Floats) -> Iterator[str]:
        plan = self.plan
        for index, weight in zip(plan.flagged, weights[len(plan.monomials) :], strict=False):
            cell = self.cells[plan.quantities[index].column]
            yield f"CASE WHEN {cell} IS NULL THEN {double(weight)} ELSE 0 END"

    def _terms(self, score: int, weights: Floats) -> Iterator[str]:
        plan = self.plan
        power = 2 if self.measures and score == len(self.weights) - 1 else 1
        yield f"CAST({double(weights[0])} AS DOUBLE PRECISION)"
        for monomial, weight in zip(plan.monomials[1:], weights[1:], strict=False):
            if weight:
                yield " * ".join([double(weight), *(f"x{index}" for index in monomial * power)])
        if plan.flagged:
            yield f"missing{score}"
        for index, (factor, start) in enumerate(plan.factor_spans):
            by_slot = enumerate(weights[start : start + factor.unknown + 1])
            if tests := [f"{slot} THEN {double(weight)}" for slot, weight in by_slot if weight]:
                yield _case(f" slot{index}", tests, "0")


def _results(model: Model, sql: Dialect) -> list[Layer]:
    """The layers after the scores. The last has the names that users see."""
    if model.task == "regression":
        return [{"prediction": "score0"}]
    labels = [sql.literal(label) for label in model.classes or range(len(model.coefficients))]
    names = probability_names(model.classes or (), sql)
    if model.threshold is not None:
        return _logistic(labels, names, model.threshold, sql)
    scores = [f"score{index}" for index in range(len(labels))]
    best = _case(
        " top", [f"{s} THEN {label}" for s, label in zip(scores, labels, strict=True)], "NULL"
    )
    if model.clusters:
        length = f"score{len(scores)}"
        distance = f"sqrt({sql.greatest}({length} - 2 * top, 0))"
        top = _passed([*scores, length]) | {"top": sql.highest(scores)}
        return [top, {"prediction": best, "distance": distance}]
    odds = {f"odds{index}": _exp(f"{score} - top", sql) for index, score in enumerate(scores)}
    return [
        _passed(scores) | {"top": sql.highest(scores)},
        {"label": best} | odds,
        _passed(["label", *odds]) | {"whole": total(list(odds))},
        {"prediction": "label"} | {n: f"{o} / whole" for n, o in zip(names, odds, strict=True)},
    ]


def _logistic(labels: list[str], names: list[str], threshold: float, sql: Dialect) -> list[Layer]:
    signed = (f"{sql.least}({sign}score0, {double(formula.CERTAIN)})" for sign in ("-", ""))
    odds = {f"odds{index}": _exp(score, sql) for index, score in enumerate(signed)}
    shares = [f"{name} / (1 + {name})" for name in odds]
    label = f"CASE WHEN {shares[1]} >= {double(threshold)} THEN {labels[1]} ELSE {labels[0]} END"
    return [odds, {"prediction": label} | dict(zip(names, shares, strict=True))]


def _exp(exponent: str, sql: Dialect) -> str:
    return f"exp({sql.greatest}({exponent}, {double(MIN_EXPONENT)}))"


def _case(subject: str, tests: Sequence[str], otherwise: str) -> str:
    branches = "".join(f"\n      WHEN {test}" for test in tests)
    return f"CASE{subject}{branches}\n      ELSE {otherwise} END"


def _passed(names: Sequence[str]) -> Layer:
    return {name: name for name in names}
