"""A stored table's rows that can be learned from or scored, in block-sized chunks."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from service.blocks import Block, Floats, Mask, Runner, Source, Threads
from service.errors import invalid_option
from service.features.encoder import Encoder
from service.model.denominator import Denominator
from service.model.target import Target
from service.table import Chunk, ColumnSpec, StoredTable, Words, fold

# Large enough that Python's share of a pass is small, and small enough to stay in the cache
# between the two products of a gradient.
BLOCK_CELLS = 2**19
MIN_BLOCK_ROWS = 2048
# Text fills about one cell a word, and takes far more memory than that while it is cut up.
CHARACTERS_PER_CELL = 8


@dataclass(frozen=True)
class Weighting:
    """The columns that say how much each row weighs, and how many rows it stands for."""

    weights: str | None = None
    counts: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in (self.weights, self.counts) if name is not None]

    def among(self, present: Sequence[str]) -> Weighting:
        """Those of the columns that another table has, as it spells them."""
        spellings = {fold(name): name for name in present}
        found = (
            name if name is None or name in present else spellings.get(fold(name))
            for name in (self.weights, self.counts)
        )
        return Weighting(*found)

    def of(self, chunk: Chunk) -> Floats | None:
        """Their product, as a new array: a view would keep the whole chunk in memory."""
        return np.prod([*map(chunk.numbers, self.names)], axis=0) if self.names else None

    def counts_in(self, chunk: Chunk) -> Floats | None:
        return None if self.counts is None else chunk.numbers(self.counts).copy()

    def check(self, chunk: Chunk) -> None:
        for name in self.names:
            if not (chunk.numbers(name) >= 0).all():
                raise invalid_option(f"Column {name!r} needs a number of 0 or more in every row.")
        if (counts := self.counts_in(chunk)) is not None and (odd := counts[counts % 1 > 0]).size:
            detail = f"The counts {self.counts!r} must be whole numbers, and one is {odd[0]:g}."
            raise invalid_option(f"{detail} Give the column as weights instead.")


UNWEIGHTED = Weighting()


def usable_chunks(
    table: StoredTable,
    wanted: Sequence[ColumnSpec],
    required: Collection[str],
    weighting: Weighting = UNWEIGHTED,
    runner: Runner | None = None,
) -> Source[Chunk]:
    """Leaves out rows that miss a `required` cell or weigh nothing."""
    load = partial(_load, table, wanted, frozenset(required), weighting)
    return Source(range(len(table.chunk_rows)), load, runner or Threads())


def with_events_possible(
    chunks: Source[Chunk], target: str, per: Denominator | None
) -> Source[Chunk]:
    return chunks.derive(partial(per.usable, target)) if per else chunks


def with_trials(weights: Floats | None, per: Denominator | None, chunk: Chunk) -> Floats | None:
    trials = per.trials(chunk) if per else None
    return weights if trials is None else trials if weights is None else trials * weights


def block_sized(width: int, chunk: Chunk) -> Iterator[Chunk]:
    texts = (cells.values for cells in chunk.columns.values() if isinstance(cells, Words))
    width += sum(map(len, chain.from_iterable(texts))) // (CHARACTERS_PER_CELL * chunk.rows or 1)
    pieces = max(chunk.rows // max(BLOCK_CELLS // width, MIN_BLOCK_ROWS), 1)
    for piece in range(pieces):
        start, stop = (chunk.rows * edge // pieces for edge in (piece, piece + 1))
        yield Chunk(
            stop - start, {name: cells[start:stop] for name, cells in chunk.columns.items()}
        )


def _load(
    table: StoredTable,
    wanted: Sequence[ColumnSpec],
    required: Collection[str],
    weighting: Weighting,
    part: int,
) -> Iterator[Chunk]:
    chunk = table.read(part, wanted)
    keep = np.ones(chunk.rows, dtype=bool)
    for column in wanted:
        if column.name in required:
            keep &= ~_missing(chunk, column)
    weighting.check(chunk)
    if (weights := weighting.of(chunk)) is not None:
        keep &= weights > 0
    if keep.any():
        yield chunk if keep.all() else chunk.where(keep)


def _missing(chunk: Chunk, column: ColumnSpec) -> Mask:
    cells, blanks = chunk.columns[column.name], column.spelling.na
    if not (blanks and isinstance(cells, Words)):
        return chunk.missing(column.name)
    return np.array([*(value in blanks for value in cells.values), True]).take(cells.codes)


@dataclass(frozen=True)
class BlockEncoder:
    """Makes a block from a chunk."""

    encoder: Encoder
    target: Target
    weighting: Weighting = UNWEIGHTED
    class_factors: Floats | None = None
    placer: Callable[[Chunk, Block], Floats] | None = None

    def blocks(self, chunks: Source[Chunk]) -> Source[Block]:
        plan = self.encoder.plan
        width = plan.dense_width + (plan.shapes.cells_per_row if plan.shapes else 0)
        return chunks.derive(partial(block_sized, width)).map(self)

    def __call__(self, chunk: Chunk) -> Block:
        targets, weights = self.target.encode(chunk), self.weighting.of(chunk)
        if self.class_factors is not None:
            factors = self.class_factors[targets.astype(np.intp)]
            weights = factors if weights is None else weights * factors
        # A view would keep the whole of its chunk in memory for as long as the block is held.
        design, counts = self.encoder.encode(chunk).design, self.weighting.counts_in(chunk)
        offsets = None
        if per := self.target.denominator:
            offsets, weights = per.offsets(chunk), with_trials(weights, per, chunk)
        block = Block(design, targets.copy(), weights, offsets=offsets, counts=counts)
        return replace(block, places=self.placer(chunk, block)) if self.placer else block
