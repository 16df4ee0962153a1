"""A stored model against any table that has its features and its target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from service.blocks import Block, Floats, Source
from service.errors import InvalidInputError
from service.features.encoder import Encoder
from service.features.plan import Plan
from service.model import thresholds
from service.model.metrics import Metrics, Verdicts, evaluate
from service.model.model import Model
from service.model.options import conflict
from service.model.rows import usable_chunks
from service.model.target import Target
from service.model.training_set import Labeller
from service.table import Chunk, Description, StoredTable, Wanted
from service.table.names import match


class Labelled(NamedTuple):
    table: StoredTable
    description: Description


def score(model: Model, dataset: Labelled, threshold: float | None = None) -> Metrics:
    """The metrics of training and validation, and for two classes the table by threshold."""
    if model.target is None:
        raise conflict("A clustering model has no target to be scored against.")
    threshold = model.threshold_for(threshold)
    blocks = labelled_blocks(dataset, model.plan, model.target)
    evaluation = evaluate(blocks, model.coefficients, model.target)
    result = {"metrics": evaluation.metrics(threshold)}
    if isinstance(evaluation, Verdicts) and threshold is not None:
        table = thresholds.curves(evaluation.rankings[0], threshold)["thresholds"]
        result |= {"threshold": threshold, "thresholds": table}
    return result


def labelled_chunks(
    dataset: Labelled, wanted: Sequence[Wanted], required: Sequence[str]
) -> Source[Chunk]:
    """The wanted columns under the model's names for them, however the dataset spells those."""
    present = [column.name for column in dataset.description.columns]
    names = [column.name for column in wanted]
    theirs = dict(zip(names, (present[i] for i in match(names, present)), strict=True))
    respelled = [replace(column, name=theirs[column.name]) for column in wanted]
    chunks = usable_chunks(dataset.table, respelled, [theirs[name] for name in required])
    if not any(True for _ in chunks.blocks(range(len(chunks.seeds)))):
        raise InvalidInputError("no_rows", f"No row of the dataset has a value of {required[0]!r}.")
    return chunks.map(
        lambda c: Chunk(c.rows, {ours: c.columns[name] for ours, name in theirs.items()})
    )


def labelled_blocks(
    dataset: Labelled,
    plan: Plan,
    target: Target,
    complete: bool = False,
    class_factors: Floats | None = None,
) -> Source[Block]:
    """Rows with no target are left out, and if `complete` those that miss a feature too."""
    wanted = [target.column, *plan.columns]
    required = [column.name for column in (wanted if complete else wanted[:1])]
    labeller = Labeller(Encoder(plan), target, class_factors=class_factors)
    return labeller.blocks(labelled_chunks(dataset, wanted, required))
