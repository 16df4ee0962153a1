"""From a stored table to encoded blocks, held in memory or made anew for each pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from service.blocks import Block, Design, Floats, Runner, Source
from service.blocks.spill import Spilling, has_room
from service.descent.mean_loss import Extent
from service.errors import InvalidInputError
from service.families import Label
from service.features.encoder import Encoder
from service.features.plan import Plan
from service.model.model import MAX_THETA
from service.model.rows import BlockEncoder, Weighting
from service.model.target import Target
from service.notices import Notice
from service.table import Chunk, StoredTable
from service.training.options import Options
from service.training.problem import Problem
from service.training.roles import ColumnRoles
from service.training.splits.scheme import Scheme, choose_scheme
from service.training.splits.together import keep_together
from service.training.survey import survey

SAMPLE_ROWS = 4000
# The numbers that a block may hold for each row, beside its design.
ROW_FIELDS = 4


@dataclass(frozen=True)
class TrainingSet:
    plan: Plan
    target: Target
    problem: Problem
    weighting: Weighting
    # How many rows the counts stand for.
    observations: float
    # What `class_weight` multiplied each class's weights by. Metrics undo it.
    class_factors: Floats | None
    scheme: Scheme | None
    notices: Sequence[Notice]
    # The rows as they are stored.
    chunks: Source[Chunk]
    # Whether memory would hold the rows cut up in further ways.
    has_spare_memory: bool
    roles: ColumnRoles
    # What the blocks take of the memory.
    held_bytes: float
    # A text with this many had its rarest words cut.
    max_words: int

    @cached_property
    def sample(self) -> Block:
        """The rows that the diagnosis looks at, in no order that it may count on."""
        if self.observations <= SAMPLE_ROWS and not self.problem.counted:
            return self.problem.as_block()
        return self.problem.draw(SAMPLE_ROWS)


def load(
    table: StoredTable,
    roles: ColumnRoles,
    options: Options,
    previous_classes: Sequence[Label] | None,
    runner: Runner,
    memory_bytes: float,
    spill_to: Path | None = None,
) -> TrainingSet:
    seen = survey(table, roles, options, previous_classes, runner)
    plan, target, rows = seen.plan, seen.target, seen.rows
    _check_size(target.family.outputs * plan.size)

    factors = target.balancing_factors() if options.class_weight else None
    scheme, notices = choose_scheme(
        options, roles, seen.outline, rows, int(seen.observations), plan, target
    )
    placer = scheme.placer if scheme else None
    source = BlockEncoder(Encoder(plan), target, roles.weighting, factors, placer).blocks(
        seen.chunks
    )
    cells = rows * plan.cells_per_row + seen.extra_cells
    # Validation holds a second copy, cut into parts.
    size = (
        8
        * (cells + rows * (plan.cells_per_row - plan.dense_width + ROW_FIELDS))
        * (2 if placer else 1)
    )
    if size <= memory_bytes:
        source = source.map(Block.indexed)
    source, held = _held(source, size, memory_bytes, spill_to)
    central_score = target.family.central_score(target.baseline)
    extent = Extent(rows, seen.weight, cells)
    counted = roles.weighting.counts is not None
    problem = Problem(source, extent, target.family, seen.unit, central_score, held, counted)
    if any(term.needs_means for term in plan.terms):
        plan = plan.with_means(problem.source.reduce(_row_sum) / seen.weight)
    if scheme and scheme.is_random:
        scheme, repeated = keep_together(scheme, options, problem, plan, target)
        notices += repeated
    return TrainingSet(
        plan,
        target,
        problem,
        roles.weighting,
        seen.observations,
        factors,
        scheme,
        [*seen.notices, *notices],
        seen.chunks,
        2 * size <= memory_bytes,
        roles,
        size,
        seen.max_words,
    )


def _held(
    source: Source[Block], size: int, memory_bytes: float, spill_to: Path | None
) -> tuple[Source[Block], bool]:
    """The blocks in memory, or else on disk. With room in neither, every pass makes them anew."""
    if size <= memory_bytes:
        return source.keep(), True
    if spill_to is None or not has_room(spill_to, size):
        return source, False
    runner = Spilling(source.runner.interrupt, directory=spill_to)
    return replace(source, runner=runner).map(_with_matrix).keep(), True


def _with_matrix(block: Block) -> Block:
    """One that was made later would stay in memory."""
    return replace(block, design=Design(block.design.dense, block.design.sparse))


def _row_sum(block: Block) -> Floats:
    return block.design.sums(block.row_weights)


def _check_size(entries: int) -> None:
    if entries > MAX_THETA:
        detail = f"θ would have {entries:,} entries; the limit is {MAX_THETA:,}."
        raise InvalidInputError("too_many_terms", f"{detail} Exclude columns with many levels.")
