"""A flag for the rows in which a number or a date is missing."""

from collections.abc import Sequence

import numpy as np

from service.blocks import Floats
from service.expressions import Column, DesignCell, call
from service.features.terms.numbers import numbers_term
from service.features.terms.term import DenseTerm, Oddity, Request, Term
from service.fields import Name, Share
from service.table import Chunk


class MissingFlag(DenseTerm, frozen=True, tag="missing"):
    column: Name
    share: Share

    types = ("number", "date")

    @classmethod
    def learn(
        cls, request: Request, seen: object, rows: float, earlier: Sequence[Term]
    ) -> list[MissingFlag]:
        quantities = numbers_term(earlier).quantities
        return [cls(q.column, q.missing_share) for q in quantities if 0 < q.missing_share < 1]

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def width(self) -> int:
        return 1

    def names(self) -> list[str]:
        return [f"{self.column}=(missing)"]

    def average(self) -> Floats:
        return np.array([self.share])

    def formula(self) -> list[DesignCell]:
        return [DesignCell(0, call("is_missing", Column(self.column)))]

    def fill(self, chunk: Chunk, cells: Floats, oddities: list[Oddity] | None) -> None:
        cells[0] = np.isnan(chunk.numbers(self.column))
