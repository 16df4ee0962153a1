"""A small tree of expressions on one row of a table, from which SQL and ONNX are both written.

A node is a column, a category's slot, or a call. Its value is a double, or missing. Nodes are
compared by identity, so one that is used twice is the same object. Slots go by their column.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.table import Chunk

# Postgres raises an error where a product would round to 0.
MIN_PRODUCT = 1e-240

# In hours. As a fraction of a day, 08:00 may fall just short of the hour.
HOUR_SLACK = 1e-7

# `month`, `weekday` and `hour` take days since 1970, and count from January, Monday and midnight
# as 0. Systems differ on a missing operand of `least`, `greatest`, `lookup` and `place`, so
# `coalesce` it first. `floor` takes nothing below 0.
Function = Literal[
    "add", "subtract", "multiply", "divide", "least", "greatest", "exp", "log", "coalesce",
    "is_missing", "month", "weekday", "hour", "scale", "lookup", "place", "floor", "shared",
]  # fmt: skip


class Expression:
    def __add__(self, other: Operand) -> Call:
        return call("add", self, other)

    def __sub__(self, other: Operand) -> Call:
        return call("subtract", self, other)

    def __mul__(self, other: Operand) -> Call:
        return call("multiply", self, other)

    def __truediv__(self, other: Operand) -> Call:
        return call("divide", self, other)


Operand = Expression | float


@dataclass(frozen=True, eq=False)
class Column(Expression):
    """A number, or a date as days since 1970."""

    name: str


@dataclass(frozen=True)
class Level(Expression):
    """The slot that `slots` gives a category's cell: `unknown`, unless it spells one of `known`."""

    column: str
    known: Sequence[str] = field(compare=False)
    slots: Callable[[Chunk], NDArray[np.int32]] = field(compare=False)
    unknown: int


@dataclass(frozen=True, eq=False)
class Call(Expression):
    function: Function
    operands: tuple[Operand, ...]
    table: tuple[float, ...] = ()


class DesignCell(NamedTuple):
    """A term's formula is a list of these. A position that depends on the row is an expression."""

    position: int | Expression
    value: Operand = 1.0


class Patch(NamedTuple):
    """Cells that lie near each other, by their steps from a position that depends on the row."""

    position: Expression
    values: Mapping[int, Expression]
    # The term's positions that `position` counts within.
    within: slice


def call(function: Function, *operands: Operand) -> Call:
    return Call(function, operands)


def shared(value: Expression) -> Call:
    """The same value, worked out once. It takes one of a query's limited number of columns."""
    return call("shared", value)


def scaled(value: Expression, scale: float, power: int) -> Call:
    """value / scale, which may be taken as 0 where this power of it is negligible."""
    return call("scale", value, 1 / scale, scale * MIN_PRODUCT ** (1 / power))


def lookup(index: Expression, table: Sequence[float]) -> Call:
    return Call("lookup", (index,), tuple(table))


def place(value: Expression, knots: Sequence[float]) -> Call:
    """Runs straight from the index of one rising knot to the next, and stops at the ends."""
    return Call("place", (value,), tuple(knots))
