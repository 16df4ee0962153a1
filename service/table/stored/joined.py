"""Several stored tables read as one, with no copy of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from service.errors import InvalidInputError
from service.remedies import mention
from service.table.cells.values import spell_level
from service.table.chunk import Chunk, Numbers, Words
from service.table.limits import batch_rows
from service.table.options import ColumnSpec, Spelling
from service.table.stored.table import StoredTable


@dataclass(frozen=True)
class Part:
    table: StoredTable
    # From a joined column's name to this table's, unless it has no values there.
    names: Mapping[str, str]


CLASH_REMEDIES = (
    mention("na", "?{}= for words that mean missing"),
    mention("types", "?{}= for a type"),
)


class JoinedTable(StoredTable):
    """The chunks of each part in turn. Like a part, it can be shared and pickled.

    `merges` make one level of spellings that differ between the parts. `clashes` say why a column
    cannot be read.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        merges: Mapping[str, Mapping[str, str]],
        clashes: Mapping[str, str],
    ) -> None:
        self.path = parts[0].table.path
        self.parts, self._merges, self.clashes = parts, merges, clashes

    def __reduce__(self) -> tuple[type[JoinedTable], tuple[object, ...]]:
        return type(self), (self.parts, self._merges, self.clashes)

    @cached_property
    def _groups(self) -> list[list[tuple[Part, int]]]:
        """Small chunks are read together, as one file's would be: folds are drawn by chunk."""
        size = batch_rows(len({name for part in self.parts for name in part.names}))
        groups: list[list[tuple[Part, int]]] = []
        room = 0
        for part in self.parts:
            for at, rows in enumerate(part.table.chunk_rows):
                if rows > room:
                    groups.append([])
                    room = size
                groups[-1].append((part, at))
                room -= rows
        return groups

    @cached_property
    def chunk_rows(self) -> Sequence[int]:
        return [sum(part.table.chunk_rows[at] for part, at in group) for group in self._groups]

    @property
    def has_checksums(self) -> bool:
        return all(part.table.has_checksums for part in self.parts)

    def verify(self) -> None:
        for part in self.parts:
            part.table.verify()

    def check_joined(self, names: Sequence[str]) -> None:
        for name in names:
            if clash := self.clashes.get(name):
                raise InvalidInputError("datasets_differ", clash, CLASH_REMEDIES)

    def read(self, index: int, wanted: Sequence[ColumnSpec]) -> Chunk:
        self.check_joined([column.name for column in wanted])
        pieces = [self._piece(part, at, wanted) for part, at in self._groups[index]]
        columns = {c.name: _stacked([piece[c.name] for piece in pieces]) for c in wanted}
        return Chunk(self.chunk_rows[index], columns)

    def _piece(
        self, part: Part, at: int, wanted: Sequence[ColumnSpec]
    ) -> dict[str, Numbers | Words]:
        own = [replace(c, name=part.names[c.name]) for c in wanted if c.name in part.names]
        chunk = part.table.read(at, own) if own else Chunk(part.table.chunk_rows[at], {})
        columns: dict[str, Numbers | Words] = {}
        for column in wanted:
            if column.name not in part.names:
                columns[column.name] = _missing(column, chunk.rows)
            elif isinstance(cells := chunk.columns[part.names[column.name]], Words):
                columns[column.name] = self._levels(cells, column)
            else:
                columns[column.name] = cells
        return columns

    def _levels(self, cells: Words, column: ColumnSpec) -> Words:
        """One part's upload may not have been told of the words that mean missing in another."""
        codes, values = cells.codes, cells.values
        if column.spelling.na:
            spelling = Spelling(na=column.spelling.na)
            is_missing = np.array([*(not spell_level(value, spelling) for value in values), True])
            codes = np.where(is_missing[codes], np.int32(-1), codes)
        if merges := self._merges.get(column.name):
            values = [merges.get(value, value) for value in values]
        return Words(codes, values)


def _stacked(pieces: Sequence[Numbers | Words]) -> Numbers | Words:
    if len(pieces) == 1:
        return pieces[0]
    words = [piece for piece in pieces if isinstance(piece, Words)]
    if not words:
        return np.concatenate([piece for piece in pieces if not isinstance(piece, Words)])
    places: dict[str, int] = {}
    codes = []
    for piece in words:
        own = [places.setdefault(value, len(places)) for value in piece.values]
        codes.append(np.array([*own, -1], np.int32)[piece.codes])
    return Words(np.concatenate(codes), list(places))


def _missing(column: ColumnSpec, rows: int) -> Numbers | Words:
    if column.type in ("number", "date"):
        return np.full(rows, np.nan)
    return Words(np.full(rows, -1, np.int32), [])
