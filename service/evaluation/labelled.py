"""The rows of a table that has a model's features and its target."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from service.blocks import Block, Floats, Source
from service.errors import InvalidInputError
from service.features.encoder import Encoder
from service.features.plan import Plan
from service.model.rows import (
    UNWEIGHTED,
    BlockEncoder,
    Weighting,
    usable_chunks,
    with_events_possible,
)
from service.model.target import Target
from service.table import Chunk, ColumnSpec, Description, StoredTable
from service.table.cells.names import match

# No column of a dataset has an empty name.
ROW = ""


class Labelled(NamedTuple):
    table: StoredTable
    description: Description


class NumberedTable(StoredTable):
    """Its chunks hold each row's number too, which stays with it when others are left out."""

    def __init__(self, table: StoredTable) -> None:
        self._table = table
        self.starts = [0, *accumulate(table.chunk_rows)]

    @property
    def chunk_rows(self) -> Sequence[int]:
        return self._table.chunk_rows

    def read(self, index: int, wanted: Sequence[ColumnSpec]) -> Chunk:
        chunk = self._table.read(index, wanted)
        numbers = np.arange(chunk.rows, dtype=np.float64) + self.starts[index]
        return Chunk(chunk.rows, {**chunk.columns, ROW: numbers})


def labelled_chunks(
    dataset: Labelled,
    wanted: Sequence[ColumnSpec],
    required: Sequence[str],
    weighting: Weighting = UNWEIGHTED,
) -> Source[Chunk]:
    """The wanted columns under the model's names for them, however the dataset spells those."""
    dataset.description.check_readable(wanted)
    present = [column.name for column in dataset.description.columns]
    names = [column.name for column in wanted]
    theirs = dict(zip(names, (present[i] for i in match(names, present)), strict=True))
    respelled = [replace(column, name=theirs[column.name]) for column in wanted]
    chunks = usable_chunks(dataset.table, respelled, [theirs[name] for name in required], weighting)
    _require_rows(chunks, repr(required[0]))
    theirs |= {ROW: ROW} if isinstance(dataset.table, NumberedTable) else {}
    return chunks.map(
        lambda c: Chunk(c.rows, {ours: c.columns[name] for ours, name in theirs.items()})
    )


def labelled_blocks(
    dataset: Labelled,
    plan: Plan,
    target: Target,
    complete: bool = False,
    class_factors: Floats | None = None,
    weighting: Weighting = UNWEIGHTED,
) -> Source[Block]:
    """Rows with no target are left out, and if `complete` those that miss a feature too."""
    weighting = weighting.among([column.name for column in dataset.description.columns])
    chunks = scorable_chunks(dataset, plan, target, weighting, complete)
    return BlockEncoder(Encoder(plan), target, weighting, class_factors).blocks(chunks)


def scorable_chunks(
    dataset: Labelled, plan: Plan, target: Target, weighting: Weighting, complete: bool = False
) -> Source[Chunk]:
    wanted = [target.column, *plan.columns]
    required = [column.name for column in (wanted if complete else wanted[:1])]
    wanted += [column for column in target.columns if column not in wanted]
    wanted += [ColumnSpec(name, "number") for name in weighting.names]
    chunks = labelled_chunks(dataset, wanted, required, weighting)
    if per := target.denominator:
        chunks = with_events_possible(chunks, target.column.name, per)
        _require_rows(chunks, f"{per.column.name!r} above 0")
    return chunks


def _require_rows(chunks: Source[Chunk], need: str) -> None:
    if not any(True for _ in chunks.blocks(range(len(chunks.seeds)))):
        raise InvalidInputError("no_rows", f"No row of the dataset has a value of {need}.")
