"""Consecutive rows of a table as typed columns: what every reader gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from service.notices import Notice

ColumnType = Literal["number", "category", "date", "text"]

# A number column, or a date column as days since 1970-01-01 UTC. NaN is a missing cell.
Numbers = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Words:
    """A category or text column. Row i holds `values[codes[i]]`, or is missing if its code is -1.

    The values belong to this chunk alone; they may repeat, and some may be unused.
    """

    codes: NDArray[np.int32]
    values: Sequence[str]

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp] | slice) -> Words:
        return Words(self.codes[rows], self.values)


class Stacked(Mapping[str, Numbers | Words]):
    """Columns of which some are one matrix. For a single row, a view of each would be slow."""

    __slots__ = ("matrix", "others", "places")

    def __init__(
        self,
        places: Mapping[str, int],
        matrix: Numbers,
        others: Mapping[str, Numbers | Words],
    ) -> None:
        """`places` has the matrix's rows in order."""
        self.places, self.matrix, self.others = places, matrix, others

    def __getitem__(self, name: str) -> Numbers | Words:
        return self.matrix[self.places[name]] if name in self.places else self.others[name]

    def __iter__(self) -> Iterator[str]:
        return chain(self.places, self.others)

    def __len__(self) -> int:
        return len(self.places) + len(self.others)


@dataclass(frozen=True, slots=True)
class Chunk:
    rows: int
    columns: Mapping[str, Numbers | Words]
    # What a user must be told about how these rows were read.
    notices: Sequence[Notice] = ()

    def numbers(self, name: str) -> Numbers:
        column = self.columns[name]
        assert not isinstance(column, Words)
        return column

    def copy_numbers(self, names: tuple[str, ...], into: Numbers) -> None:
        """Each of these columns to its row of a contiguous matrix."""
        if type(columns := self.columns) is Stacked and names == (*columns.places,):
            into[:] = columns.matrix
        else:
            np.concatenate([*map(self.numbers, names)], out=into.reshape(-1))

    def words(self, name: str) -> Words:
        column = self.columns[name]
        assert isinstance(column, Words)
        return column

    def missing(self, name: str) -> NDArray[np.bool_]:
        column = self.columns[name]
        return column.codes < 0 if isinstance(column, Words) else np.isnan(column)

    def where(self, keep: NDArray[np.bool_]) -> Chunk:
        return Chunk(int(keep.sum()), {name: cells[keep] for name, cells in self.columns.items()})
