"""What every term has, and the three ways in which a term can put its cells into the design."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.sparse import csr_array

from service.blocks import Floats
from service.blocks.moments import Moments
from service.expressions import DesignCell, Patch
from service.table import Chunk, ColumnSpec, ColumnType

Indexes = NDArray[np.intp]

MISSING = "missing_value"
UNSEEN = "unseen_level"
OUT_OF_RANGE = "out_of_range"


@dataclass(frozen=True)
class Request:
    """What a job asks of its terms. It holds nothing of the target."""

    columns: Sequence[ColumnSpec]
    degree: int = 1
    intercept: bool = True
    # Distances want every level, no calendar, and a row's texts as one.
    for_distances: bool = False
    # Those of the number and date columns, where they need no pass.
    known_moments: Moments | None = None
    # By category, the level that its others are compared with.
    references: Mapping[str, str] = field(default_factory=dict)
    # Of each text, where θ has no room for the usual number.
    max_words: int | None = None

    def named(self, *types: ColumnType) -> list[str]:
        return [column.name for column in self.columns if column.type in types]


class Oddity(NamedTuple):
    """Cells that a model can predict from, but that are unlike those it was trained on."""

    code: str
    column: str
    rows: Indexes
    detail: str


def missing_cells(column: str, rows: Indexes) -> Oddity:
    return Oddity(
        MISSING, column, rows, f"{column!r} is missing, and was filled in as in training."
    )


class Term(Struct, frozen=True, dict=True, tag_field="kind", forbid_unknown_fields=True):
    """Its fields are its part of the model document. Positions count from its own first column.

    Subclass `DenseTerm`, `LevelTerm` or `SparseTerm`. When encoding, a term that is given a list
    of oddities appends its own.
    """

    # Of the table's columns that it can read.
    types: ClassVar[tuple[ColumnType, ...]]
    # Whether `with_means` must be called, since its average is only known once rows are encoded.
    needs_means: ClassVar[bool] = False
    # Whether its cells change smoothly with its numbers, so that a plot's curve follows it.
    is_continuous: ClassVar[bool] = False
    # For a term with no formula: what SQL and ONNX cannot do.
    inexpressible: ClassVar[str] = "encode cells"

    @classmethod
    def survey(cls, request: Request, chunk: Chunk, weights: Floats | None) -> Any:
        """What `learn` needs to know of these rows. The results of different rows must add up."""
        return ()

    @classmethod
    def learn(
        cls, request: Request, seen: Any, rows: float, earlier: Sequence[Term]
    ) -> Sequence[Term]:
        """`rows` is how many observations the weights stand for."""
        raise NotImplementedError

    @classmethod
    def surveyed_cells(cls, seen: Any) -> int:
        """The design's cells that its terms will fill, beyond each one's `cells_per_row`."""
        return 0

    @property
    def inputs(self) -> tuple[str, ...]:
        """The table's columns that it reads."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        raise NotImplementedError

    @property
    def cells_per_row(self) -> int:
        return 0

    @property
    def entries(self) -> Indexes:
        """The positions that have an entry of θ."""
        return np.arange(self.width)

    @property
    def unknown_shares(self) -> Sequence[float] | None:
        """If its last position is for unknown cells: the mix of the others that they count as."""
        return None

    @property
    def is_constant(self) -> bool:
        return False

    def names(self) -> list[str]:
        """Of its entries."""
        raise NotImplementedError

    def owners(self) -> list[tuple[str, ...]]:
        """The table's columns behind each position."""
        return [self.inputs] * self.width

    def ranks(self, places: Mapping[str, int]) -> Indexes:
        """Users see the entries of θ in this order. `places` is that of the table's columns."""
        return np.full(len(self.entries), places[self.inputs[0]])

    def average(self) -> Floats:
        """Its cells in the average training row."""
        raise NotImplementedError

    def with_means(self, means: Floats) -> Term:
        return self

    def penalty(self) -> Floats:
        """Its block of the penalty's matrix, over its entries: the diagonal, or R for RᵀR."""
        return np.ones(len(self.entries))

    def metric(self, standardize: bool) -> Floats:
        """What a squared difference at each position adds to a squared distance."""
        return np.ones(self.width)

    def formula(self) -> Sequence[DesignCell | Patch] | None:
        """The cells that a row fills, each at a different position. Exports are written from it."""
        return None

    def strings(self) -> Iterator[str]:
        """The levels or words that it holds, which are most of its memory."""
        return iter(())

    def faults(self, types: Mapping[str, ColumnType]) -> Iterator[str]:
        """For an imported term: each rule that it breaks, worded to follow "must"."""
        if not all(types.get(name) in self.types for name in self.inputs):
            yield f"read only the plan's {' and '.join(self.types)} columns"


class DenseTerm(Term, frozen=True):
    @property
    def cells_per_row(self) -> int:
        return self.width

    def fill(self, chunk: Chunk, cells: Floats, oddities: list[Oddity] | None) -> None:
        """Writes its (width, rows) cells, each within [-1, 1] for a training row."""
        raise NotImplementedError


class LevelTerm(Term, frozen=True):
    """Each row has a 1 at one position, its slot."""

    @property
    def cells_per_row(self) -> int:
        return 1

    def slots(self, chunk: Chunk, oddities: list[Oddity] | None = None) -> NDArray[np.int32]:
        raise NotImplementedError


class SparseTerm(Term, frozen=True):
    def matrix(self, chunk: Chunk, oddities: list[Oddity] | None) -> csr_array:
        """(rows, width)"""
        raise NotImplementedError


def are_distinct(values: Sequence[object]) -> bool:
    return len(set(values)) == len(values)
