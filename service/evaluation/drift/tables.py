"""The tally of a stored table, in flat memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from service import abandonment
from service.blocks import Floats
from service.evaluation.drift.counting import Counter, bounded
from service.evaluation.drift.rows import encode, joined
from service.evaluation.scoring import Labelled
from service.model import Model
from service.model.rows import Weighting, block_sized
from service.table import Chunk, ColumnSpec
from service.table.cells.names import match


def chunks_of(dataset: Labelled, wanted: Sequence[ColumnSpec]) -> Iterator[Chunk]:
    """Every row in order, under the wanted names however the dataset spells them."""
    present = [column.name for column in dataset.description.columns]
    places = match([column.name for column in wanted], present)
    theirs = [replace(c, name=present[at]) for c, at in zip(wanted, places, strict=True)]

    def read(index: int) -> Chunk:
        chunk = dataset.table.read(index, theirs)
        pairs = zip(wanted, theirs, strict=True)
        return Chunk(chunk.rows, {ours.name: chunk.columns[their.name] for ours, their in pairs})

    return map(read, range(len(dataset.table.chunk_rows)))


def own_counts(model: Model, dataset: Labelled) -> str | None:
    """The column that the model was trained with as `counts`, if the table has it."""
    counted = (model.options or {}).get("counts")
    present = [column.name for column in dataset.description.columns]
    return Weighting(counts=counted if isinstance(counted, str) else None).among(present).counts


def tally_of(
    counter: Counter, dataset: Labelled, counted: str | None, exact: bool = True
) -> Floats:
    """`counted` is a column of counts. Without one, a random part may do unless `exact`."""
    model, total = counter.model, np.zeros(counter.layout.size)
    dataset.description.check_readable(model.wanted)
    weighting = Weighting(counts=counted)
    counts = (ColumnSpec(name, "number") for name in weighting.names)
    wanted = [*model.wanted, *(c for c in counts if c.name not in counter.layout.places)]
    width = model.plan.cells_per_row + counter.layout.outputs
    for whole in chunks_of(dataset, wanted):
        weighting.check(whole)
        for chunk in block_sized(width, whole):
            abandonment.check()
            rows = joined(counter.layout, [encode(model, chunk)], exact or bool(counted))
            rows.counts = weighting.counts_in(chunk)
            total += counter.tally(rows)
    return bounded(total)
