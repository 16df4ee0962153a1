"""A model's scores for a dataset's rows, a block at a time, and what a prediction would warn of."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from service import abandonment
from service.blocks import Block, Design, Floats
from service.errors import invalid_option
from service.evaluation.labelled import ROW, Labelled, NumberedTable, scorable_chunks
from service.features.encoder import as_notices
from service.features.terms.term import Indexes, Oddity
from service.model import Model, PredictOptions, predict
from service.model.rows import Weighting, block_sized, with_trials
from service.model.target import Target
from service.notices import Notice, quoted
from service.remedies import Remedy
from service.table import Chunk, Description

MAX_LISTED_ROWS = 20


class Scored(NamedTuple):
    """`rows` are numbers in the dataset. The block has no design."""

    rows: Indexes
    block: Block
    scores: Floats

    def take(self, places: Indexes) -> Scored:
        return Scored(self.rows[places], self.block.take(places), self.scores[..., places])


def target_of(model: Model) -> Target:
    if model.target is None:
        raise invalid_option("A clustering model has no target to be scored against.")
    return model.target


def weighting_for(
    models: Sequence[Model], description: Description, asked: Mapping[str, str | None]
) -> Weighting:
    """What is not asked for is as in the models' training, if the dataset has that column."""
    present = [column.name for column in description.columns]
    jobs = [model.options or {} for model in models]
    own = [Weighting(job.get("weights"), job.get("counts")).among(present) for job in jobs]
    chosen: dict[str, str | None] = {}
    for role in ("weights", "counts"):
        names = {asked[role]} if role in asked else {getattr(each, role) for each in own}
        if role not in asked:
            names -= {description.find(name).name for name in asked.values() if name}
        if len(given := sorted(filter(None, names))) > 1:
            detail = f"The models were trained with different {role}: {quoted(given)}."
            fix = Remedy(f"Set {role} to one column, or to null", role, given)
            raise invalid_option(f"{detail} {fix}.", fix)
        column = description.find(given[0]) if given else None
        if column and column.type != "number":
            raise invalid_option(f"The {role} {column.name!r} need a number in every row.")
        if column and column.max == 0:
            raise invalid_option(f"The {role} {column.name!r} are all 0, so no row would count.")
        chosen[role] = column.name if column else None
    weighting = Weighting(**chosen)
    if weighting.weights and weighting.weights == weighting.counts:
        raise invalid_option(f"Give {weighting.counts!r} as weights or as counts, not both.")
    for model in models:
        _check_free(model, description, weighting)
    return weighting


def _check_free(model: Model, description: Description, weighting: Weighting) -> None:
    """A column is read in one way, so weights can also be a feature only as a number."""
    taken = [target_of(model).column, *(each for each in model.wanted if each.type != "number")]
    for column in taken:
        if description.find(column.name).name in weighting.names:
            role = "target" if column is taken[0] else f"{column.type} feature"
            raise invalid_option(f"The {role} {column.name!r} cannot also be weights or counts.")


class Scorer:
    """Rows with no target or no weight are left out. A part is one of the table's chunks."""

    def __init__(self, model: Model, dataset: Labelled, weighting: Weighting) -> None:
        self.model, self.target, self._weighting = model, target_of(model), weighting
        self.table = NumberedTable(dataset.table)
        self.parts = range(len(self.table.chunk_rows))
        numbered = Labelled(self.table, dataset.description)
        chunks = scorable_chunks(numbered, model.plan, self.target, weighting)
        shapes = model.plan.shapes
        width = model.plan.dense_width + (shapes.cells_per_row if shapes else 0)
        self._chunks = chunks.derive(partial(block_sized, width + self.target.family.outputs))
        self._noticed: dict[tuple[str, ...], tuple[Notice, int]] = {}

    def part(self, index: int) -> Iterator[Scored]:
        for chunk in self._chunks.blocks([index]):
            abandonment.check()
            yield self._score(chunk)

    def warnings(self) -> list[Notice]:
        """Of the parts scored so far: one for each code and column, with its first rows."""
        return [
            replace(notice, detail=f"{notice.detail} Rows affected: {count:,}.")
            for notice, count in self._noticed.values()
        ]

    def _score(self, chunk: Chunk) -> Scored:
        model, per, rows = self.model, self.target.denominator, chunk.numbers(ROW).astype(np.intp)
        block = Block(
            Design(np.empty((0, chunk.rows))),
            self.target.encode(chunk).copy(),
            with_trials(self._weighting.of(chunk), per, chunk),
            offsets=per.offsets(chunk) if per else None,
            counts=self._weighting.counts_in(chunk),
        )
        oddities: list[Oddity] = []
        scores = model.encoder.encode(chunk, oddities).scores(model.coefficients)
        scores = scores if block.offsets is None else scores + block.offsets
        # Only a prediction below 0 has a warning that the cells alone do not show.
        if model.nonnegative and self.target.family.is_least_squares and scores.min() < 0:
            self._notice(predict(model, chunk, PredictOptions(), int(rows[0])).warnings, rows)
        else:
            self._notice(as_notices(oddities, int(rows[0])), rows)
        return Scored(rows, block, scores)

    def _notice(self, notices: Sequence[Notice], rows: Indexes) -> None:
        for notice in notices:
            key = (notice.code, *notice.columns)
            first, count = self._noticed.get(key, (replace(notice, rows=[]), 0))
            places = np.array(notice.rows[: MAX_LISTED_ROWS - len(first.rows)], np.intp) - rows[0]
            listed = replace(first, rows=[*first.rows, *rows[places].tolist()])
            self._noticed[key] = listed, count + len(notice.rows)
