"""A model's score along one or two of its columns, with all others at their average."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Floats
from service.errors import invalid_option
from service.features.terms.quantity import Quantity
from service.model import Model
from service.notices import quoted
from service.table import fold

MARGIN = 0.04


@dataclass(frozen=True)
class Section:
    """`indexes` are those of the plan's quantities that vary."""

    model: Model
    indexes: Sequence[int]

    @staticmethod
    def choose(model: Model, *asked: str | None) -> "Section":
        """The named columns, and for each None the most telling of the rest."""
        names = {i: q.column for i, q in enumerate(model.plan.quantities) if not q.constant}
        ranked = sorted(names, key=lambda index: -Section(model, [index]).reach())
        return Section(model, pick(asked, names, ranked, "number or date columns"))

    @property
    def quantities(self) -> list[Quantity]:
        return [self.model.plan.quantities[index] for index in self.indexes]

    @property
    def names(self) -> list[str]:
        return [quantity.column for quantity in self.quantities]

    @property
    def dated(self) -> list[bool]:
        types = {column.name: column.type for column in self.model.wanted}
        return [types[name] == "date" for name in self.names]

    @property
    def is_whole(self) -> bool:
        """Whether nothing is held at its average."""
        return len(self.model.wanted) == len(self.indexes) and not self.model.plan.factors

    def remark(self, about_rows: str) -> str:
        return about_rows if self.is_whole else f"{about_rows}; other columns at their average"

    def spans(self, steps: int) -> list[Floats]:
        """Evenly spaced values of each column, to a little beyond its training range."""
        shares = np.linspace(-MARGIN, 1 + MARGIN, steps)
        return [q.low + shares * (q.high - q.low) for q in self.quantities]

    def reach(self) -> float:
        """How far the score moves as the first column goes through its usual values."""
        quantity = self.quantities[0]
        if self.model.plan.degree == 1:
            slopes = self.model.coefficients[..., 1 + self.indexes[0]]
            return float(np.abs(slopes).max() * quantity.sd / quantity.scale)
        usual = quantity.mean + quantity.sd * np.linspace(-1.5, 1.5, 7)
        return float(self.scores(usual).std(axis=-1).max())

    def scores(self, *values: Floats) -> Floats:
        """(points,) for one output, or (outputs, points)."""
        scaled = [(v - q.centre) / q.scale for v, q in zip(values, self.quantities, strict=True)]
        total: Any = 0
        for powers, coefficient in self._polynomial().items():
            term = np.prod([v**power for v, power in zip(scaled, powers, strict=True)], axis=0)
            total = total + np.multiply.outer(coefficient, term)
        return np.asarray(total)

    def _polynomial(self) -> dict[tuple[int, ...], Any]:
        """The coefficient of each product of powers of the columns that vary."""
        model, average = self.model, self.model.encoder.average()
        polynomial: dict[tuple[int, ...], Any] = defaultdict(float)
        for position, monomial in enumerate(model.plan.monomials):
            if any(powers := tuple(map(monomial.count, self.indexes))):
                held = np.prod([average[1 + i] for i in monomial if i not in self.indexes])
                polynomial[powers] += held * model.coefficients[..., position]
                average[position] = 0
        return {**polynomial, (0,) * len(self.indexes): model.coefficients @ average}


def pick(
    asked: Sequence[str | None], names: dict[int, str], ranked: Sequence[int], what: str
) -> list[int]:
    """The index of each name asked for. The best-ranked others stand in for each None."""
    given = [None if name is None else _find(name, names, what) for name in asked]
    if len(asked) == 2 and given[0] is not None and given[0] == given[1]:
        raise invalid_option("The options x and y are the same. Choose two different ones.")
    spare = iter(sorted([index for index in ranked if index not in given][: given.count(None)]))
    return [next(spare) if index is None else index for index in given]


def _find(name: str, names: dict[int, str], what: str) -> int:
    exact = [index for index, known in names.items() if known == name]
    if found := exact or [index for index, known in names.items() if fold(known) == fold(name)]:
        return found[0]
    choices = quoted(names.values()) or "there are none"
    raise invalid_option(f"{name!r} is not among the model's {what}: {choices}.")
