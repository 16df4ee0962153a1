"""A model as an ONNX graph in double precision, from a table's columns to its predictions."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import orjson

from service.export import formula, tensors
from service.export.graph import ML, Graph, Value
from service.features.terms.category import Factor
from service.features.terms.powers import Monomial
from service.model import Model
from service.table import ColumnSpec

INPUTS = {
    "number": (float, "A number. NaN is a missing cell."),
    "date": (float, "Days since 1970-01-01 UTC. NaN is a missing cell."),
    "category": (object, "A level. The empty string is a missing cell."),
}
DAYS_IN_400_YEARS = 146_097
DAYS_FROM_MARCH_OF_YEAR_0 = 719_468


def to_onnx(model: Model) -> bytes:
    formula.check_expressible(model, "ONNX")
    outputs, names = tensors.outputs(model), {column.name for column in model.wanted}
    if clashes := names & outputs.keys():
        detail = f"ONNX cannot have both an input and an output named {min(clashes)!r}."
        raise formula.inexpressible(f"{detail} Rename the column, and train again.")
    graph = Graph(names | outputs.keys())
    results = _results(model, _Scores(model, graph).total())
    for (name, kind), value in zip(outputs.items(), results, strict=True):
        graph.output(name, value, kind)
    about = {"task": model.task, "classes": model.classes, "threshold": model.threshold}
    return graph.serialize({k: orjson.dumps(v).decode() for k, v in about.items() if v is not None})


class _Scores:
    def __init__(self, model: Model, graph: Graph) -> None:
        self.plan, self.graph = model.plan, graph
        self.weights, self.measures = formula.weights(model).T, model.clusters is not None
        self.columns = {column.name: column for column in model.wanted}
        self.cells = {name: self._cell(column) for name, column in self.columns.items()}

    def total(self) -> Value:
        """(rows, scores), with a score for each row of `formula.weights`."""
        plan = self.plan
        parts = list(self._dense()) if plan.quantities else []
        for factor, start in plan.factor_spans:
            by_slot = self.weights[start : start + factor.unknown + 1]
            parts.append(self.graph.apply("Gather", by_slot, self._slots(factor).columns(0)))
        return self.graph.apply("Sum", *parts).then("Add", self.weights[0])

    def _cell(self, column: ColumnSpec) -> Value:
        cell = self.graph.input(column.name, *INPUTS[column.type])
        for number in formula.missing_numbers(column) if column.type != "category" else ():
            cell = cell.then("Equal", number).then("Where", np.nan, cell)
        return cell

    def _dense(self) -> Iterator[Value]:
        plan, quantities = self.plan, self.plan.quantities
        cells = self.graph.apply("Concat", *(self.cells[q.column] for q in quantities), axis=1)
        holes = cells.then("IsNaN")
        means, centres, scales = np.array(
            [(q.mean, q.centre, q.scale) for q in quantities], float
        ).T
        # Scaled before it is filled: runtimes fuse a scalar with MatMul, in single precision.
        values = holes.then("Where", (means - centres) / scales, (cells - centres) / scales)
        weights = self.weights[1 : len(plan.monomials)]
        if self.measures:
            is_metric = np.arange(weights.shape[1]) == weights.shape[1] - 1
            yield (values * values) @ (weights * is_metric)
            weights = weights * ~is_metric
        yield self.graph.apply("Concat", values, *self._products(values), axis=1) @ weights
        if plan.flagged:
            flags = holes.columns(plan.flagged).then("Where", 1.0, 0.0)
            yield flags @ self.weights[len(plan.monomials) : plan.dense_width]

    def _products(self, values: Value) -> Iterator[Value]:
        """Those of each degree in turn, from those of the degree before."""
        lower = values
        places: dict[Monomial, int] = {(i,): i for i in range(len(self.plan.quantities))}
        for _, group in groupby((m for m in self.plan.monomials if m[1:]), key=len):
            monomials = list(group)
            left = lower.columns([places[monomial[:-1]] for monomial in monomials])
            yield (lower := left * values.columns([monomial[-1] for monomial in monomials]))
            places = {monomial: place for place, monomial in enumerate(monomials)}

    def _slots(self, factor: Factor) -> Value:
        cell = self.cells[factor.column]
        if factor.cycle is None:
            slots = formula.slots_by_text(factor, self.columns[factor.column])
            slots[""] = formula.missing_slot(factor)
            table = {"keys_strings": list(slots), "values_int64s": list(slots.values())}
            return cell.then("LabelEncoder", domain=ML, default_int64=factor.unknown, **table)
        holes = cell.then("IsNaN")
        days = holes.then("Where", 0.0, cell).then("Floor").whole()
        # Day 0 was a Thursday.
        code = _month(days) if factor.cycle == "month" else (days + 3) % 7
        found = self.graph.apply("Gather", formula.slots_by_calendar(factor), code)
        return holes.then("Where", formula.missing_slot(factor), found)


def _month(days: Value) -> Value:
    """January is 0. Years are counted from March, so that a leap day is the last of its year."""
    day = (days + DAYS_FROM_MARCH_OF_YEAR_0) % DAYS_IN_400_YEARS
    year = (day - day // 1460 + day // 36_524 - day // (DAYS_IN_400_YEARS - 1)) // 365
    day_of_year = day - (year * 365 + year // 4 - year // 100)
    return ((day_of_year * 5 + 2) // 153 + 2) % 12


def _results(model: Model, scores: Value) -> list[Value]:
    """In the order of `tensors.outputs`."""
    if model.task == "regression":
        return [scores.columns(0)]
    labels = tensors.labels(model)
    if model.threshold is not None:
        odds = (scores * [-1.0, 1.0]).then("Min", formula.CERTAIN).then("Exp")
        figures = odds / (odds + 1.0)
        chosen = figures.columns(1).then("Less", float(model.threshold)).then("Not").whole()
    elif model.classes:
        figures, chosen = scores.then("Softmax", axis=1), scores.then("ArgMax", axis=1, keepdims=0)
    else:
        lengths, scores = scores.columns(len(labels)), scores.columns(labels)
        top = scores.then("ReduceMax", axes=[1], keepdims=0)
        figures = (lengths - top * 2.0).then("Max", 0.0).then("Sqrt")
        chosen = scores.then("ArgMax", axis=1, keepdims=0)
    return [scores.graph.apply("Gather", labels, chosen), figures]
