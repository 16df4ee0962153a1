"""A job's first pass: which rows count, the plan for their features, and their target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from service.blocks import NoBlocksError, Runner, Source
from service.blocks.moments import Moments
from service.errors import InvalidInputError
from service.families import Label, usual_family
from service.features import planning
from service.features.plan import Plan
from service.features.survey import Tally, profiled_moments
from service.features.terms.term import Request
from service.features.terms.text import MAX_WORDS
from service.model.model import MAX_THETA
from service.model.rows import block_sized, usable_chunks, with_events_possible, with_trials
from service.model.target import NO_TARGET, Target, learn_classes
from service.notices import Notice
from service.table import Chunk, ColumnSpec, StoredTable
from service.training.family_choice import check_values, value_family
from service.training.options import Options
from service.training.roles import ColumnRoles, want

LARGEST_TARGET = 1e150
# A text is not cut down to a smaller vocabulary.
MIN_WORDS = 1000


@dataclass(frozen=True)
class Surveyed:
    chunks: Source[Chunk]
    # The same rows, with only the columns that a survey or a split looks at.
    outline: Source[Chunk]
    rows: int
    weight: float
    observations: float
    # Those beyond the plan's `cells_per_row`, at most.
    extra_cells: int
    plan: Plan
    target: Target
    # The size of an ordinary score.
    unit: float
    notices: Sequence[Notice]
    # The most that any text was allowed.
    max_words: int


def survey(
    table: StoredTable,
    roles: ColumnRoles,
    options: Options,
    previous_classes: Sequence[Label] | None,
    runner: Runner,
) -> Surveyed:
    required = [roles.target] if roles.target else []
    required += roles.features if options.missing == "drop" else []
    names = [column.name for column in required]
    every_row = not roles.weighting.names and not any(column.missing for column in required)
    every_row &= roles.denominator is None or roles.is_always_exposed
    known = profiled_moments(roles.features, sum(table.chunk_rows)) if every_row else None
    request = Request(
        [want(c) for c in roles.features],
        options.degree,
        options.intercept,
        roles.target is None,
        known,
        roles.references,
    )

    chunks = usable_chunks(table, roles.wanted, names, roles.weighting, runner)
    outline, width = chunks, len(roles.features)
    if known is not None:
        outline, width = usable_chunks(table, _unprofiled(roles), [], runner=runner), 1
    if roles.target:
        chunks, outline = (
            with_events_possible(rows, roles.target.name, roles.denominator)
            for rows in (chunks, outline)
        )
    measure = partial(_survey, roles, options, request)
    pieces = outline.derive(partial(block_sized, width))
    try:
        rows, weight, observations, targets, found = pieces.reduce(measure)
    except NoBlocksError:
        detail = f"No row is left to learn from. {_needs(options)}"
        raise InvalidInputError("no_rows", detail) from None

    notices = []
    if left_out := sum(table.chunk_rows) - rows:
        detail = f"{left_out:,} of {rows + left_out:,} rows were left out. {_needs(options)}"
        notices.append(Notice("rows_left_out", detail, names[:1]))
    plan, cells = planning.freeze(request, found, observations)
    target, unit = _learn_target(roles, options, targets, previous_classes)
    if max_words := _words_that_fit(plan, target.family.outputs):
        plan, cells = planning.freeze(replace(request, max_words=max_words), found, observations)
    sizes = rows, weight, observations, cells
    return Surveyed(chunks, outline, *sizes, plan, target, unit, notices, max_words or MAX_WORDS)


def _words_that_fit(plan: Plan, outputs: int) -> int | None:
    """For each text, if θ is too long as it is, and would not be without the rarest words."""
    if not plan.has_text or (excess := plan.size - MAX_THETA // outputs) <= 0:
        return None
    words = (int(plan.is_word.sum()) - excess) // len(plan.texts)
    return words if words >= MIN_WORDS else None


def _unprofiled(roles: ColumnRoles) -> list[ColumnSpec]:
    """Leaving out the numeric features saves reading most of a table from a bucket."""
    return replace(roles, features=[c for c in roles.features if c.type != "number"]).wanted


def _survey(
    roles: ColumnRoles, options: Options, request: Request, chunk: Chunk
) -> tuple[int, float, float, Sequence[Moments] | Tally, Any]:
    given = roles.weighting.of(chunk)
    weights = with_trials(given, roles.denominator, chunk)
    weight = float(chunk.rows if weights is None else weights.sum())
    counts = roles.weighting.counts_in(chunk)
    observations = float(chunk.rows if counts is None else counts.sum())
    targets: Sequence[Moments] | Tally = Tally()
    if roles.target and roles.task == "regression":
        values = chunk.numbers(roles.target.name)
        targets = (Moments.of([values], given),)
        if roles.denominator:
            rates, factors = value_family(options).rates(values, roles.denominator.sizes(chunk))
            targets += (Moments.of([rates], factors if given is None else factors * given),)
    elif roles.target:
        targets = Tally.of(chunk.columns[roles.target.name], weights)
    return chunk.rows, weight, observations, targets, planning.survey(request, chunk, weights)


def _learn_target(
    roles: ColumnRoles,
    options: Options,
    seen: Sequence[Moments] | Tally,
    previous: Sequence[Label] | None,
) -> tuple[Target, float]:
    """The target, and the size of an ordinary score. Moments are of values, and then of rates."""
    column = roles.target
    if column is None:
        return NO_TARGET, 1.0
    if isinstance(seen, Tally):
        classes, weights = learn_classes(column, seen, options.positive, previous)
        shares = [weight / seen.total() for weight in weights]
        return Target(want(column), usual_family(len(classes)), classes, shares), 1.0
    values, rates = seen[0], seen[-1]
    largest = max(-values.low[0], values.high[0])
    if largest and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
        detail = (
            f"The squares of the target {column.name!r} are out of a double's range. Rescale it."
        )
        raise InvalidInputError("overflow", detail)
    mean, sd = float(values.mean[0]), float(values.spread[0]) / math.sqrt(values.weight[0])
    family = value_family(options)
    check_values(family, column.name, float(values.low[0]), float(values.high[0]))
    if options.trials and rates.low[0] == 1:
        detail = f"Every trial is a success in {column.name!r}, so there is nothing to learn."
        raise InvalidInputError("target_out_of_range", detail)
    target = Target(want(column), family, [], [float(rates.mean[0])], roles.denominator)
    return target, family.unit(mean, sd, options.intercept) or 1.0


def _needs(options: Options) -> str:
    needs = {
        "a target": options.target is not None,
        "a value for every feature, since missing is 'drop'": options.missing == "drop",
        "an exposure above 0": options.exposure is not None,
        "at least one trial": options.trials is not None,
        "a weight above 0": options.weights is not None,
        "a count above 0": options.counts is not None,
    }
    return f"A row needs {' and '.join(filter(needs.get, needs))}."
