"""A stored model against any table that has its features and its target."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from service import abandonment
from service.blocks import Block, Floats, Source
from service.errors import InvalidInputError, invalid_option
from service.families.metrics import thresholds
from service.families.metrics.classification import ClassificationMetrics, Metrics
from service.families.metrics.ranking import MAX_EXACT_SCORES
from service.features.encoder import Encoder
from service.features.plan import Plan
from service.model.model import Model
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

SCORES_AT_ONCE = 2**19
MAX_RANKED_SCORES = 2**23
# What a ranking holds before it pools its scores, however many classes there are.
POOLED_SCORES = 2**18


class Labelled(NamedTuple):
    table: StoredTable
    description: Description


def score(model: Model, dataset: Labelled, threshold: float | None = None) -> Metrics:
    """The metrics of training and validation, and for two classes the table by threshold."""
    if model.target is None:
        raise invalid_option("A clustering model has no target to be scored against.")
    threshold = model.threshold_for(threshold)
    if model.target.family.outputs > 1:
        return {"metrics": _score_classes(model, model.target, dataset)}
    blocks = labelled_blocks(dataset, model.plan, model.target)
    evaluation = model.target.evaluate(blocks, model.coefficients)
    result = {"metrics": evaluation.metrics(threshold)}
    if evaluation.ranking and threshold is not None:
        table = thresholds.curves(evaluation.ranking, threshold)["thresholds"]
        result |= {"threshold": threshold, "thresholds": table}
    return result


def _score_classes(model: Model, target: Target, dataset: Labelled) -> Metrics:
    """AUC holds a score for each row and class, so many classes are ranked in several passes."""
    blocks, classes = labelled_blocks(dataset, model.plan, target), len(target.classes)
    held = min(sum(dataset.table.chunk_rows), max(MAX_EXACT_SCORES // classes, POOLED_SCORES))
    step, aucs = max(MAX_RANKED_SCORES // held, 1), list[float]()
    for first in range(0, classes, step):
        ranked = slice(first, first + step)
        parts = (
            replace(found, rankings=found.rankings[ranked])
            for block in blocks.blocks(range(len(blocks.seeds)))
            for found in _evaluations(model, target, block)
        )
        total = reduce(operator.add, parts)
        rankings, total = list(total.rankings), replace(total, rankings=())
        while rankings:
            aucs += [] if (auc := rankings.pop(0).auc()) is None else [auc]
    return total.metrics() | {"auc": sum(aucs) / len(aucs) if aucs else None}


def _evaluations(model: Model, target: Target, block: Block) -> Iterator[ClassificationMetrics]:
    step = SCORES_AT_ONCE // len(target.classes)
    for start in range(0, block.rows, step):
        abandonment.check()
        part = block.take(slice(start, start + step))
        found = target.family.evaluate(part, part.scores(model.coefficients), target.baseline)
        assert isinstance(found, ClassificationMetrics)
        yield found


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
    wanted = [target.column, *plan.columns]
    required = [column.name for column in (wanted if complete else wanted[:1])]
    wanted += [column for column in target.columns if column not in wanted]
    weighting = weighting.among([column.name for column in dataset.description.columns])
    wanted += [ColumnSpec(name, "number") for name in weighting.names]
    block_encoder = BlockEncoder(Encoder(plan), target, weighting, class_factors)
    chunks = labelled_chunks(dataset, wanted, required, weighting)
    if per := target.denominator:
        chunks = with_events_possible(chunks, target.column.name, per)
        _require_rows(chunks, f"{per.column.name!r} above 0")
    return block_encoder.blocks(chunks)


def _require_rows(chunks: Source[Chunk], need: str) -> None:
    if not any(True for _ in chunks.blocks(range(len(chunks.seeds)))):
        raise InvalidInputError("no_rows", f"No row of the dataset has a value of {need}.")
