"""What the terms that have an entry of θ for each level share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from service.blocks import Floats
from service.features.terms.term import Indexes, LevelTerm, Request, Term, are_distinct
from service.fields import Cell, Name, Share
from service.table import ColumnType

MAX_LEVELS = 10_000


class Factor(LevelTerm, frozen=True):
    """The slots are its `labels`, and last one for whatever else, which counts as their average.

    `shares` has the training rows' share under each label. The `reference` slot has no entry of θ:
    the others are compared with it.
    """

    column: Name
    levels: Annotated[list[Cell], Meta(max_length=MAX_LEVELS)]
    shares: Annotated[list[Share], Meta(min_length=1, max_length=MAX_LEVELS + 2)]
    reference: Annotated[int, Meta(ge=0)] | None

    @property
    def stem(self) -> str:
        return self.column

    @property
    def labels(self) -> list[str]:
        return self.levels

    @property
    def unknown(self) -> int:
        return len(self.shares)

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def width(self) -> int:
        return self.unknown + 1

    @cached_property
    def entries(self) -> Indexes:
        slots = np.arange(self.unknown)
        return slots if self.reference is None else slots[slots != self.reference]

    @property
    def unknown_shares(self) -> Sequence[float]:
        return self.shares

    def names(self) -> list[str]:
        stem, labels = self.stem, self.labels
        return [f"{stem}={labels[slot]}" for slot in self.entries.tolist()]

    def average(self) -> Floats:
        return np.array([*self.shares, 0])

    def metric(self, standardize: bool) -> Floats:
        return np.append(np.ones(self.unknown), np.square(self.shares).sum())

    def strings(self) -> Iterator[str]:
        return iter(self.levels)

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        yield from super().faults(types)
        if not are_distinct([*self.strings()]):
            yield "have levels that all differ"
        if len(self.shares) != len(self.labels) or not math.isclose(sum(self.shares), 1):
            yield f"have {len(self.labels)} shares that sum to 1"
        if (self.reference or 0) >= self.unknown:
            yield "have one of its slots as the reference"


def usual_reference(request: Request, earlier: Sequence[Term]) -> int | None:
    """The first level, unless there is no intercept or earlier factor to stand in for it."""
    is_absorbed = request.intercept or any(isinstance(term, Factor) for term in earlier)
    return 0 if is_absorbed and not request.for_distances else None
