"""A bounded sample of the training rows, the same each time, from across the whole table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from service.blocks import Block, Floats
from service.errors import NotFoundError
from service.model.rows import BlockEncoder, usable_chunks, with_events_possible
from service.model.target import NO_TARGET
from service.plots.subject import Subject
from service.table import Chunk, ColumnSpec, Numbers, StoredTable, Words

MAX_ROWS = 5000
MAX_CELLS = 2**22
MAX_CHUNKS = 32


@dataclass(frozen=True)
class Sample:
    """`block` is weighted as in training. `population` counts all the training rows."""

    block: Block
    chunks: list[Chunk]
    population: int

    @property
    def rows(self) -> int:
        return self.block.rows

    @property
    def is_whole(self) -> bool:
        return self.rows == self.population

    @property
    def remark(self) -> str:
        share = "" if self.is_whole else f"{self.rows:,} of "
        return f"{share}{self.population:,} training rows"

    def numbers(self, column: str) -> Floats:
        return np.concatenate([chunk.numbers(column) for chunk in self.chunks])


def take_sample(subject: Subject) -> Sample:
    model, options = subject.model, subject.options
    target = model.target or NO_TARGET
    if not (chunks := list(_thinned_chunks(subject))):
        detail = "The dataset has too few usable rows, too far apart, to be sampled for a plot."
        raise NotFoundError("no_training_rows", detail)
    factors = target.balancing_factors() if options.class_weight else None
    block_encoder = BlockEncoder(model.encoder, target, subject.weighting, factors)
    return Sample(Block.join([block_encoder(chunk) for chunk in chunks]), chunks, model.fit.rows)


def sample_if_any(subject: Subject) -> tuple[Sample | None, str]:
    """For plots that mean something without rows too: the sample, and a remark on it."""
    if subject.table is None:
        return None, f"No rows are shown, since {subject.absence}"
    sample = take_sample(subject)
    return sample, sample.remark


def _thinned_chunks(subject: Subject) -> Iterator[Chunk]:
    model, options, table = subject.model, subject.options, subject.table
    assert table is not None
    target = model.target.columns if model.target else []
    required = [*target, *(model.wanted if options.missing == "drop" else ())]
    weights = [ColumnSpec(name, "number") for name in subject.weighting.names]
    wanted = list({c.name: c for c in (*weights, *target, *model.wanted)}.values())
    chunks = usable_chunks(table, wanted, [column.name for column in required], subject.weighting)
    if model.target:
        chunks = with_events_possible(chunks, model.target.column.name, model.target.denominator)
    most = min(MAX_ROWS, MAX_CELLS // model.plan.dense_width)
    parts, share = _spread(table, most / model.fit.rows)
    random = np.random.default_rng(0)
    for chunk in chunks.blocks(parts):
        count = min(int(share * chunk.rows + 0.5), chunk.rows)
        rows = np.sort(random.choice(chunk.rows, count, replace=False))
        if count:
            yield Chunk(count, {name: _used(cells[rows]) for name, cells in chunk.columns.items()})


def _spread(table: StoredTable, share: float) -> tuple[list[int], float]:
    """Chunks from first to last, and the share of their rows that makes up `share` of all."""
    sizes = np.array(table.chunk_rows)
    count = min(max(MAX_CHUNKS, int(np.ceil(share * len(sizes)))), len(sizes))
    parts = np.linspace(0, len(sizes) - 1, count).round().astype(np.intp)
    return parts.tolist(), share * sizes.sum() / sizes[parts].sum()


def _used(cells: Numbers | Words) -> Numbers | Words:
    """Without the values of the rows left behind, which would all be split into words."""
    if not isinstance(cells, Words):
        return cells
    used = np.unique(cells.codes[cells.codes >= 0])
    codes = np.where(cells.codes < 0, -1, np.searchsorted(used, cells.codes))
    return Words(codes.astype(np.int32), [cells.values[code] for code in used.tolist()])
