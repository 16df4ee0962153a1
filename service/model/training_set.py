"""From a stored table to encoded blocks: one pass to survey the rows, and one to encode them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from service.blocks import Block, Floats, NoBlocksError, Runner, Source
from service.descent.cost import Extent
from service.descent.losses import loss_for
from service.errors import InvalidInputError
from service.features.encoder import Encoder
from service.features.plan import Plan
from service.features.planning import Planner, Survey, with_word_means
from service.features.survey import Moments, Tally
from service.model.options import Label, Options
from service.model.placing import Placer
from service.model.problem import Problem
from service.model.recipe import Recipe, want
from service.model.rows import block_sized, row_weights, usable_chunks
from service.model.splitting import Scheme, choose_scheme
from service.model.target import NO_TARGET, Target, learn_classes
from service.notices import Notice
from service.table import Chunk, StoredTable

MOST_THETA = 2_000_000
LARGEST_TARGET = 1e150


@dataclass(frozen=True)
class TrainingSet:
    plan: Plan
    target: Target
    problem: Problem
    # How many rows the weights stand for: their sum if they are counts, else the rows themselves.
    observations: float
    # What `class_weight` multiplied each class's weights by. Metrics undo it.
    class_factors: Floats | None
    scheme: Scheme | Notice | None
    notices: Sequence[Notice]


@dataclass(frozen=True)
class Labeller:
    """Makes a block from a chunk."""

    encoder: Encoder
    target: Target
    weights: str | None = None
    class_factors: Floats | None = None
    placer: Placer | None = None

    def blocks(self, chunks: Source[Chunk]) -> Source[Block]:
        return chunks.derive(partial(block_sized, self.encoder.plan.dense_width)).map(self)

    def __call__(self, chunk: Chunk) -> Block:
        targets, weights = self.target.encode(chunk), row_weights(chunk, self.weights)
        if self.class_factors is not None:
            factors = self.class_factors[targets.astype(np.intp)]
            weights = factors if weights is None else weights * factors
        # A view would keep the whole of its chunk in memory for as long as the block is held.
        targets, weights = targets.copy(), None if weights is None else weights.copy()
        block = Block(self.encoder.encode(chunk).design, targets, weights)
        return replace(block, places=self.placer(chunk, block)) if self.placer else block


def load(
    table: StoredTable,
    recipe: Recipe,
    options: Options,
    previous_classes: Sequence[Label] | None,
    runner: Runner,
    memory_bytes: float,
) -> TrainingSet:
    weights = recipe.weights.name if recipe.weights else None
    required = [recipe.target.name] if recipe.target else []
    required += [column.name for column in recipe.features] if options.missing == "drop" else []
    chunks = usable_chunks(table, recipe.wanted, required, weights, runner)

    planner = Planner(recipe.features, options.degree, options.intercept, recipe.target is None)
    pieces = chunks.derive(partial(block_sized, len(recipe.features)))
    try:
        rows, weight, fractional, targets, survey = pieces.reduce(partial(_survey, recipe, planner))
    except NoBlocksError:
        raise InvalidInputError(
            "no_rows", f"No row is left to learn from. {_left_out(options)}"
        ) from None
    observations = rows if fractional else weight
    plan = planner.freeze(survey, observations)
    target, unit = _learn_target(recipe, options, targets, previous_classes)
    loss = loss_for(len(target.classes))
    _check_size(loss.outputs * len(plan.terms))

    factors = 1 / (np.array(target.guess) * len(target.guess)) if options.class_weight else None
    scheme = choose_scheme(options, recipe, chunks, rows, plan, target)
    placer = scheme.placer if isinstance(scheme, Scheme) else None
    source = Labeller(Encoder(plan), target, weights, factors, placer).blocks(chunks)
    cells = rows * (plan.dense_width + len(plan.factors)) + sum(s.counts.total() for s in survey[2])
    # Validation holds a second copy, cut into parts.
    held = 8 * (cells + rows * (len(plan.factors) + 2)) * (2 if placer else 1) <= memory_bytes
    offset = 0.0 if target.classes else target.guess[0]
    extent = Extent(rows, weight, cells)
    problem = Problem(source.keep() if held else source, extent, loss, unit, offset, held)
    if plan.vocabularies:
        plan = with_word_means(plan, problem.source.reduce(_row_sum) / weight)

    notices = []
    if left_out := sum(table.chunk_rows) - rows:
        detail = f"{left_out:,} of {rows + left_out:,} rows were left out. {_left_out(options)}"
        notices.append(Notice("rows_left_out", detail, required[:1]))
    return TrainingSet(plan, target, problem, observations, factors, scheme, notices)


def _survey(
    recipe: Recipe, planner: Planner, chunk: Chunk
) -> tuple[int, float, int, Moments | Tally, Survey]:
    weights = row_weights(chunk, recipe.weights.name if recipe.weights else None)
    weight = float(chunk.rows if weights is None else weights.sum())
    fractional = 0 if weights is None else int(np.count_nonzero(weights % 1))
    targets: Moments | Tally = Tally()
    if recipe.target and recipe.task == "regression":
        targets = Moments.of([chunk.numbers(recipe.target.name)], weights)
    elif recipe.target:
        targets = Tally.of(chunk.columns[recipe.target.name], weights)
    return chunk.rows, weight, fractional, targets, planner.survey(chunk, weights)


def _row_sum(block: Block) -> Floats:
    return block.design.sums(block.weighted(np.ones(block.rows)))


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


def _check_size(entries: int) -> None:
    if entries > MOST_THETA:
        detail = f"θ would have {entries:,} entries; the limit is {MOST_THETA:,}."
        raise InvalidInputError("too_many_terms", f"{detail} Exclude columns with many levels.")


def _left_out(options: Options) -> str:
    needs = ["a target"] * (options.target is not None)
    needs += ["a value for every feature, since missing is 'drop'"] * (options.missing == "drop")
    needs += ["a weight above 0"] * (options.weights is not None)
    return f"A row needs {' and '.join(needs)}."
