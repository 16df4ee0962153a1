"""Writes expressions as nested SELECTs, each value in the first layer that has what it uses."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from service.export import formula, spellings
from service.export.dialects import Dialect, double
from service.expressions import Call, Column, Expression, Level, Operand
from service.table import ColumnSpec


class Fragment(NamedTuple):
    """Some SQL, and the query's own names in it."""

    text: str
    uses: frozenset[str] = frozenset()

    @staticmethod
    def of(text: str, parts: Iterable[Fragment]) -> Fragment:
        return Fragment(text, frozenset().union(*(part.uses for part in parts)))


class Query:
    """Only the innermost and outermost layers use the user's names, so none can clash."""

    def __init__(self, sql: Dialect, columns: Sequence[ColumnSpec]) -> None:
        self.sql, self._columns = sql, {column.name: column for column in columns}
        self.written: dict[Expression, Fragment] = {}
        self._layers: dict[int, dict[str, str]] = defaultdict(dict)
        self._depths: dict[str, int] = {}
        numeric = [column for column in columns if not _is_spelled(column)]
        self._cells = {c.name: self.define("cell", Fragment(self._cell(c))) for c in numeric}

    def depth(self, value: Fragment) -> int:
        return max((self._depths[name] + 1 for name in value.uses), default=0)

    def define(self, stem: str, value: Fragment) -> Fragment:
        """Selects the value under a new name."""
        name = f"{stem}{len(self._depths)}"
        self._depths[name] = self._select({name: value}, self.depth(value))
        return Fragment(name, frozenset([name]))

    def write(self, node: Operand) -> Fragment:
        if not isinstance(node, Expression):
            return Fragment(double(node))
        if node not in self.written:
            match node:
                case Column():
                    self.written[node] = self._cells[node.name]
                case Level():
                    self.written[node] = self.define("slot", self._slot(node))
                case Call():
                    self.written[node] = self._call(node)
        return self.written[node]

    def text(self, results: Mapping[str, Fragment], source: str) -> str:
        sql = self.sql
        self._select({sql.name(name): value for name, value in results.items()}, len(self._layers))
        if (width := max(map(len, self._layers.values()))) > sql.max_columns:
            detail = (
                f"The query needs {width:,} columns, and {sql.title} allows {sql.max_columns:,}."
            )
            raise formula.inexpressible(f"{detail} Export the model as ONNX.")
        for layer in self._layers.values():
            items = (name if text == name else f"{text} AS {name}" for name, text in layer.items())
            query = "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source} AS t"
            source = f"(\n{query}{sql.fence}\n)"
        return query + "\n"

    def _select(self, values: Mapping[str, Fragment], depth: int) -> int:
        """What they use is carried through the layers in between."""
        for name, value in values.items():
            for used in sorted(value.uses):
                for between in range(self._depths[used] + 1, depth):
                    self._layers[between][used] = used
            self._layers[depth][name] = value.text
        return depth

    def _cell(self, column: ColumnSpec) -> str:
        number = self._number(f"t.{self.sql.name(column.name)}", column)
        if stand_ins := ", ".join(map(self.sql.matches, formula.missing_numbers(column))):
            return f"CASE WHEN {number} NOT IN ({stand_ins}) THEN {number} END"
        return number

    def _number(self, cell: str, column: ColumnSpec) -> str:
        sql, spelling = self.sql, column.spelling
        if column.type == "date":
            local = sql.zoned if sql.zoned and spelling.zoned else sql.local
            return sql.days.format(local.format(cell) if spelling.local else cell)
        if spelling.clock:
            return sql.hours.format(cell)
        if not (spelling.unit or spelling.bounds):
            return sql.number.format(cell)
        text = f"trim(CAST({cell} AS TEXT))"
        if spelling.bounds:
            text = f"ltrim({text}, '<>=≤≥ ')"
        if spelling.unit:
            stem = f"length({text}) - {len(spelling.unit)}"
            has_unit = f"{stem} > 0 AND substr({text}, {stem} + 1) = {sql.literal(spelling.unit)}"
            text = f"CASE WHEN {has_unit} THEN trim(substr({text}, 1, {stem})) ELSE {text} END"
        return sql.number.format(sql.rewritten.format(cell, text))

    def _call(self, node: Call) -> Fragment:
        parts = [self.write(operand) for operand in node.operands]
        first, table = parts[0].text, node.table
        if node.function == "shared":
            return self.define("x", parts[0])
        if node.function == "lookup":
            text = looked_up(first, table)
        elif node.function == "place":
            text = _placed(first, table)
        else:
            text = self.sql.functions[node.function].format(*(part.text for part in parts))
        return Fragment.of(text, parts)

    def _slot(self, level: Level) -> Fragment:
        column = self._columns[level.column]
        slots: Mapping[Any, int]
        if _is_spelled(column):
            (cell, uses), slots = self._key(column, spellings.matching(level, column))
        else:
            (cell, uses), slots = self._cells[column.name], spellings.slots_by_number(level, column)
        members = defaultdict(list)
        for value, slot in slots.items():
            if self.sql.can_hold(value):
                members[slot].append(self.sql.matches(value))
        tests = [f"{cell} IS NULL THEN {spellings.missing_slot(level, column)}"]
        tests += [f"{cell} IN ({', '.join(each)}) THEN {slot}" for slot, each in members.items()]
        return Fragment(case("", tests, str(level.unknown)), uses)

    def _key(
        self, column: ColumnSpec, matching: spellings.Matching
    ) -> tuple[Fragment, dict[str, int]]:
        """What a cell is looked up by, and the slots. A leading space marks an exact spelling."""
        sql = self.sql
        text = sql.trimmed(f"CAST(t.{sql.name(column.name)} AS TEXT)")
        exact = ", ".join(map(sql.literal, filter(sql.can_hold, matching.exact)))
        key = case("", [f"{text} IN ({exact}) THEN ' ' || {text}"] * bool(exact), sql.folded(text))
        marked = {f" {spelling}": slot for spelling, slot in matching.exact.items()}
        return self.define("cell", Fragment(key)), matching.loose | marked


def _is_spelled(column: ColumnSpec) -> bool:
    return column.type == "category" and not column.spelling.decimal


def _placed(x: str, knots: Sequence[float]) -> str:
    """A CASE of CASEs, so that a row takes few tests."""
    steps = [(knots[0], "0e0")]
    for index, (low, high) in enumerate(pairwise(knots)):
        # A share from 1 to 2 cannot underflow, nor leave a place so small that a product would.
        gap = double(high - low)
        steps.append((high, f"({x} - {double(low)} + {gap}) / {gap} + {index - 1}"))

    def below(steps: Sequence[tuple[float, str]], otherwise: str) -> str:
        return case("", [f"{x} < {double(end)} THEN {value}" for end, value in steps], otherwise)

    size = math.isqrt(len(steps))
    groups = (steps[start : start + size] for start in range(0, len(steps), size))
    return below([(g[-1][0], below(g[:-1], g[-1][1])) for g in groups], double(len(knots) - 1))


def looked_up(index: str, table: Iterable[float]) -> str:
    tests = [f"{at} THEN {double(value)}" for at, value in enumerate(table) if value]
    return case(f" {index}", tests, "0")


def case(subject: str, tests: Sequence[str], otherwise: str) -> str:
    branches = "".join(f"\n      WHEN {test}" for test in tests)
    return f"CASE{subject}{branches}\n      ELSE {otherwise} END" if tests else otherwise
