"""A model as an ONNX graph in double precision, from a table's columns to its predictions."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import orjson

from service.blocks import Floats
from service.export import formula, spellings, tensors
from service.export.graph import ML, Graph, Value
from service.expressions import HOUR_SLACK, Call, Column, Expression, Level, call
from service.model import Model
from service.table import ColumnSpec

INPUTS = {
    "number": (float, "A number. NaN is a missing cell."),
    "date": (float, "Days since 1970-01-01 UTC. NaN is a missing cell."),
    "category": (object, "A level. The empty string is a missing cell."),
}
# ONNX cannot trim, so up to this many levels are also listed with a space at either end.
MAX_PADDED = 1000
DAYS_IN_400_YEARS = 146_097
DAYS_FROM_MARCH_OF_YEAR_0 = 719_468
OPERATORS = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div"},
    **{"least": "Min", "greatest": "Max", "exp": "Exp", "log": "Log", "shared": "Identity"},
    "floor": "Floor",
}


def to_onnx(model: Model) -> bytes:
    scores, length = formula.sums(model, "ONNX")
    outputs, names = tensors.outputs(model), {column.name for column in model.wanted}
    if clashes := names & outputs.keys():
        detail = f"ONNX cannot have both an input and an output named {min(clashes)!r}."
        raise formula.inexpressible(f"{detail} Rename the column, and train again.")
    graph = Graph(names | outputs.keys())
    results = _results(model, _Writer(graph, model.wanted), scores, length)
    for (name, kind), value in zip(outputs.items(), results, strict=True):
        graph.output(name, value, kind)
    about = {"task": model.task, "classes": model.classes, "threshold": model.threshold}
    return graph.serialize({k: orjson.dumps(v).decode() for k, v in about.items() if v is not None})


class _Writer:
    """Like calls at one depth share an operator, so a graph grows with its formulas' depth."""

    def __init__(self, graph: Graph, columns: Sequence[ColumnSpec]) -> None:
        self.graph, self._columns = graph, {column.name: column for column in columns}
        self._cells = {column.name: self._cell(column) for column in columns}
        # Each node's (rows, width) tensor, its column there, and that width.
        self._places: dict[Expression, tuple[Value, int, int]] = {}

    def total(self, terms: formula.Sum) -> Value:
        """(rows, outputs)"""
        summands = [each for each in terms if isinstance(each, formula.Summand)]
        blends = [each for each in terms if isinstance(each, formula.Blend)]
        nodes = [node for each in summands for node in (each.value, each.slot)]
        self._compute([node for node in nodes if isinstance(node, Expression)])
        dense, parts, constant = [], [], np.zeros(summands[0].weights.shape[-1])
        for value, weights, slot in summands:
            if slot is not None:
                found = self.graph.apply("Gather", weights, self.matrix([slot]).columns(0).whole())
                parts.append(found if value == 1 else found * self._operand([value]))
            elif isinstance(value, Expression):
                dense.append((value, weights))
            else:
                constant += value * weights
        if dense:
            values, rows = zip(*dense, strict=True)
            parts.append(self.matrix(values) @ np.array(rows))
        parts += [self._blended(blends)] if blends else []
        return self.graph.apply("Sum", *parts) + constant

    def _blended(self, blends: Sequence[formula.Blend]) -> Value:
        """All of them from one table of weights."""
        starts = accumulate((len(each.weights) for each in blends), initial=0)
        cells = [
            (each.slot, start + step, value)
            for each, start in zip(blends, starts, strict=False)
            for step, value in each.values.items()
        ]
        slots, steps, values = zip(*cells, strict=True)
        table = np.concatenate([each.weights for each in blends])
        found = self.graph.apply("Gather", table, self.matrix(slots).whole() + np.array(steps))
        return (found * self.matrix(values).then("Unsqueeze", [2])).then(
            "ReduceSum", [1], keepdims=0
        )

    def given(self, column: Value) -> Expression:
        self._places[node := Expression()] = column, 0, 1
        return node

    def matrix(self, nodes: Sequence[Expression]) -> Value:
        """It ends in a Gather, or runtimes would fuse a scalar with MatMul, in single precision."""
        self._compute(nodes)
        places = [self._places[node] for node in nodes]
        widths = {tensor: width for tensor, _, width in places}
        starts = dict(zip(widths, accumulate(widths.values(), initial=0), strict=False))
        joined = self.graph.apply("Concat", *widths, axis=1) if len(widths) > 1 else places[0][0]
        return joined.columns([starts[tensor] + column for tensor, column, _ in places])

    def _compute(self, nodes: Sequence[Expression]) -> None:
        depths: dict[Call, int] = {}
        for node in nodes:
            self._visit(node, depths)
        batches = defaultdict(list)
        for each in sorted(depths, key=depths.__getitem__):
            varying = tuple(isinstance(operand, Expression) for operand in each.operands)
            batches[depths[each], each.function, each.table, varying].append(each)
        for (_, function, table, _), calls in batches.items():
            operands = map(self._operand, zip(*(each.operands for each in calls), strict=True))
            tensor = _call(self.graph, function, table, *operands)
            self._places |= {each: (tensor, at, len(calls)) for at, each in enumerate(calls)}

    def _visit(self, node: object, depths: dict[Call, int]) -> int:
        """Places the leaves, and notes the depth of each call that has no place yet."""
        if node in self._places:
            return 0
        if isinstance(node, Call):
            if node not in depths:
                depths[node] = 1 + max(self._visit(operand, depths) for operand in node.operands)
            return depths[node]
        if isinstance(node, Column | Level):
            tensor = self._cells[node.name] if isinstance(node, Column) else self._slots(node)
            self._places[node] = tensor, 0, 1
        return 0

    def _operand(self, each: Sequence[Any]) -> Any:
        return self.matrix(each) if isinstance(each[0], Expression) else np.array(each, float)

    def _cell(self, column: ColumnSpec) -> Value:
        cell = self.graph.input(column.name, *_input(column))
        for number in formula.missing_numbers(column) if column.type != "category" else ():
            cell = cell.then("Equal", number).then("Where", np.nan, cell)
        return cell

    def _slots(self, level: Level) -> Value:
        cell, column = self._cells[level.column], self._columns[level.column]
        slots = spellings.slots_by_text(level, column, padded=len(level.known) <= MAX_PADDED)
        slots[""] = spellings.missing_slot(level, column)
        table = {"keys_strings": list(slots), "values_int64s": list(slots.values())}
        return cell.then("LabelEncoder", domain=ML, default_int64=level.unknown, **table).double()


def _input(column: ColumnSpec) -> tuple[type, str]:
    (kind, about), spelling = INPUTS[column.type], column.spelling
    if column.type == "date" and spelling.local:
        return kind, about.replace("UTC", "by the local clock")
    unit = "hours since midnight" if spelling.clock else spelling.unit
    return kind, about.replace("A number", f"A number of {unit}") if unit else about


def _call(graph: Graph, function: str, table: Sequence[float], first: Any, *others: Any) -> Value:
    match function:
        case "scale":
            return graph.apply("Mul", first, others[0])
        case "coalesce":
            return graph.apply("IsNaN", first).then("Where", others[0], first)
        case "is_missing":
            return graph.apply("IsNaN", first).double()
        case "lookup":
            return graph.apply("Gather", np.array(table, float), first.whole())
        case "place":
            return _place(first, np.array(table, float))
        case "hour":
            hours = graph.apply("Mul", first, 24.0).then("Add", HOUR_SLACK).then("Floor")
            return hours - hours.then("Div", 24.0).then("Floor") * 24.0
        case "month" | "weekday":
            holes = graph.apply("IsNaN", first)
            days = holes.then("Where", 0.0, first).then("Floor").whole()
            # Day 0 was a Thursday.
            phases = _month(days) if function == "month" else (days + 3) % 7
            return holes.then("Where", np.nan, phases.double())
    return graph.apply(OPERATORS[function], first, *others)


def _place(values: Value, knots: Floats) -> Value:
    graph, values = values.graph, values.then("Max", knots[0]).then("Min", knots[-1])
    passed = values.then("Unsqueeze", [2]).then("Greater", knots[:-1]).double()
    index = (passed.then("ReduceSum", [2], keepdims=0) - 1.0).then("Max", 0.0)
    at = index.whole()
    low, gap = (graph.apply("Gather", each, at) for each in (knots, np.diff(knots)))
    return (values - low).then("Div", gap) + index


def _month(days: Value) -> Value:
    """January is 0. Years are counted from March, so that a leap day is the last of its year."""
    day = (days + DAYS_FROM_MARCH_OF_YEAR_0) % DAYS_IN_400_YEARS
    year = (day - day // 1460 + day // 36_524 - day // (DAYS_IN_400_YEARS - 1)) // 365
    day_of_year = day - (year * 365 + year // 4 - year // 100)
    return ((day_of_year * 5 + 2) // 153 + 2) % 12


def _results(
    model: Model, writer: _Writer, summands: formula.Sum, length: formula.Sum
) -> list[Value]:
    """In the order of `tensors.outputs`."""
    scores = writer.total(summands)
    if model.target and model.target.family.outputs == 1:
        score, mean = writer.given(scores), model.target.family.link.formula
        if model.exposure:
            # The logarithm makes 0 of an exposure of 0, and NaN of a negative one.
            score += call("log", Column(model.exposure.column.name))
        if model.threshold is None:
            return [writer.matrix([mean(score)]).columns(0)]
        figures = writer.matrix([mean(score * -1.0), mean(score)])
        chosen = figures.columns(1).then("Less", float(model.threshold)).then("Not").whole()
    elif length:
        gaps = (
            writer.total(length).columns(0) - scores.then("ReduceMax", axes=[1], keepdims=0) * 2.0
        )
        figures, chosen = (
            gaps.then("Max", 0.0).then("Sqrt"),
            scores.then("ArgMax", axis=1, keepdims=0),
        )
    else:
        figures, chosen = scores.then("Softmax", axis=1), scores.then("ArgMax", axis=1, keepdims=0)
    return [scores.graph.apply("Gather", tensors.labels(model), chosen), figures]
