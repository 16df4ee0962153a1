"""A job's first pass: which rows count, the plan for their features, and their target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from service.blocks import NoBlocksError, Runner, Source
from service.errors import InvalidInputError
from service.features.plan import Plan
from service.features.planning import Planner, Survey
from service.features.survey import Moments, Tally
from service.model.rows import block_sized, row_weights, usable_chunks
from service.model.target import NO_TARGET, Target, learn_classes
from service.notices import Notice
from service.table import Chunk, StoredTable, Wanted
from service.training.options import Label, Options
from service.training.roles import Recipe, want

LARGEST_TARGET = 1e150


@dataclass(frozen=True)
class Surveyed:
    chunks: Source[Chunk]
    # The same rows, with only the columns that a survey or a split looks at.
    outline: Source[Chunk]
    rows: int
    weight: float
    # Whether every weight is a count of rows.
    counted: bool
    # The cells that words will fill, at most.
    words: int
    plan: Plan
    target: Target
    # The size of an ordinary score.
    unit: float
    notices: Sequence[Notice]


def survey(
    table: StoredTable,
    recipe: Recipe,
    options: Options,
    previous_classes: Sequence[Label] | None,
    runner: Runner,
) -> Surveyed:
    required = [recipe.target] if recipe.target else []
    required += recipe.features if options.missing == "drop" else []
    names = [column.name for column in required]
    every_row = recipe.weights is None and not any(column.missing for column in required)
    known = Moments.profiled(recipe.features, sum(table.chunk_rows)) if every_row else None
    planner = Planner(
        [want(c) for c in recipe.features],
        options.degree,
        options.intercept,
        recipe.target is None,
        known,
    )

    chunks = usable_chunks(table, recipe.wanted, names, recipe.weights_name, runner)
    outline, width = chunks, len(recipe.features)
    if known is not None:
        outline, width = usable_chunks(table, _unprofiled(recipe), [], runner=runner), 1
    pieces = outline.derive(partial(block_sized, width))
    try:
        rows, weight, fractional, targets, found = pieces.reduce(partial(_survey, recipe, planner))
    except NoBlocksError:
        detail = f"No row is left to learn from. {_needs(options)}"
        raise InvalidInputError("no_rows", detail) from None

    notices = []
    if left_out := sum(table.chunk_rows) - rows:
        detail = f"{left_out:,} of {rows + left_out:,} rows were left out. {_needs(options)}"
        notices.append(Notice("rows_left_out", detail, names[:1]))
    observations = rows if fractional else weight
    plan, words = planner.freeze(found, observations), sum(s.counts.total() for s in found[2])
    target, unit = _learn_target(recipe, options, targets, previous_classes)
    return Surveyed(
        chunks, outline, rows, weight, not fractional, words, plan, target, unit, notices
    )


def _unprofiled(recipe: Recipe) -> list[Wanted]:
    """Leaving out the numeric features saves reading most of a table from a bucket."""
    return replace(recipe, features=[c for c in recipe.features if c.type != "number"]).wanted


def _survey(
    recipe: Recipe, planner: Planner, chunk: Chunk
) -> tuple[int, float, int, Moments | Tally, Survey]:
    weights = row_weights(chunk, recipe.weights_name)
    weight = float(chunk.rows if weights is None else weights.sum())
    fractional = 0 if weights is None else int(np.count_nonzero(weights % 1))
    targets: Moments | Tally = Tally()
    if recipe.target and recipe.task == "regression":
        targets = Moments.of([chunk.numbers(recipe.target.name)], weights)
    elif recipe.target:
        targets = Tally.of(chunk.columns[recipe.target.name], weights)
    return chunk.rows, weight, fractional, targets, planner.survey(chunk, weights)


def _learn_target(
    recipe: Recipe, options: Options, seen: Moments | Tally, previous: Sequence[Label] | None
) -> tuple[Target, float]:
    """The target, and the size of an ordinary score."""
    column = recipe.target
    if column is None:
        return NO_TARGET, 1.0
    if isinstance(seen, Tally):
        classes, weights = learn_classes(column, seen, options.positive, previous)
        return Target(want(column), classes, [weight / seen.total() for weight in weights]), 1.0
    largest = max(-seen.low[0], seen.high[0])
    if largest and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
        detail = (
            f"The squares of the target {column.name!r} are out of a double's range. Rescale it."
        )
        raise InvalidInputError("overflow", detail)
    mean, sd = float(seen.mean[0]), float(seen.spread[0]) / math.sqrt(seen.weight[0])
    # A score near a large mean is itself rounded, and no descent can get below that.
    unit = math.hypot(sd, mean * (1e-5 if options.intercept else 1))
    return Target(want(column), [], [mean]), unit or 1.0


def _needs(options: Options) -> str:
    needs = ["a target"] * (options.target is not None)
    needs += ["a value for every feature, since missing is 'drop'"] * (options.missing == "drop")
    needs += ["a weight above 0"] * (options.weights is not None)
    return f"A row needs {' and '.join(needs)}."
