"""Names values that stand in for "unknown", such as -999, or are far enough to sway the fit."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched

import numpy as np

from service.blocks import Block, Floats
from service.families import Evaluation
from service.families.metrics.regression import RegressionMetrics
from service.model.rows import Weighting
from service.notices import Notice
from service.remedies import query
from service.table import Chunk
from service.training.diagnostics.blanks import Blanks
from service.training.diagnostics.stand_ins import (
    CODE,
    FAR_IF_RECURRING,
    MIN_VALUES,
    Ends,
    are_compact,
)
from service.training.training_set import TrainingSet

MAX_NOTICES = 10
# As a share of a column's range, what the design's cells may be off by.
ROUNDING = 1e-14
CELLS_AT_ONCE = 2**17

# A numeric column's name, its values in the sample, and its lowest and highest in all rows.
Sampled = tuple[str, Floats, float, float]


def outliers(data: TrainingSet, trained: Evaluation | None = None) -> list[Notice]:
    """A sample picks the columns that are worth a look at every row."""
    dates = {each.column for each in data.plan.numbers.quantities if each.is_date}
    target = data.target.column.name
    at_once = max(CELLS_AT_ONCE // data.sample.rows, 1)
    names = [
        name
        for columns in batched(_sampled(data, trained), at_once, strict=False)
        for name, values, rounding in _not_compact(columns)
        if _is_doubtful(Ends.of(values), rounding, name not in dates, name == target)
    ]
    if not names:
        return []
    found = data.chunks.reduce(partial(_ends, names, data.weighting))
    notices = (
        _notice(name, ends, _usual(data, name, ends, name in dates), name in dates)
        for name, ends in zip(names, found, strict=True)
    )
    return [notice for notice in notices if notice][:MAX_NOTICES]


def _sampled(data: TrainingSet, trained: Evaluation | None) -> Iterator[Sampled]:
    sample, numbers, blanks = data.sample, data.plan.numbers, Blanks.of(data.plan)
    # Successes are bounded by their trials.
    if isinstance(trained, RegressionMetrics) and data.target.family.denominator != "trials":
        ends = float(trained.targets.low[0]), float(trained.targets.high[0])
        yield data.target.column.name, sample.targets, *ends
    if (per := data.target.exposure) and per.column.name not in numbers.inputs:
        assert sample.offsets is not None
        sizes, high = np.exp(sample.offsets), data.problem.source.reduce(_highest_offset, max)
        yield per.column.name, sizes, sizes.min(), float(np.exp(high))
    columns = numbers.of_quantities(sample.design.dense)
    for each, cells in zip(numbers.quantities, columns, strict=True):
        values = cells * each.scale + each.centre
        if each.column in blanks.positions:
            values[blanks.rows(sample.design, each.column)] = np.nan
        yield each.column, values, each.low, each.high


def _highest_offset(block: Block) -> float:
    assert block.offsets is not None
    return float(block.offsets.max())


def _not_compact(columns: Sequence[Sampled]) -> Iterator[tuple[str, Floats, float]]:
    """With their values, ends included, and what those may be off by."""
    names, cells, lows, highs = zip(*columns, strict=True)
    values = np.column_stack([cells, lows, highs])
    low, high = values[:, [-2]], values[:, [-1]]
    rounding = ROUNDING * (high - low)
    for exact in (0, low, high):
        np.copyto(values, exact, where=np.abs(values - exact) <= rounding)
    for at in np.flatnonzero(~are_compact(values)):
        yield names[at], values[at], rounding[at, 0]


def _is_doubtful(ends: Ends, rounding: float, may_be_codes: bool, is_target: bool) -> bool:
    # Beside a value such as 1e30, the design rounds all others to one.
    if len(ends.values) < MIN_VALUES and rounding > 1e-3:
        return True
    # A sample has too little of a tail to excuse a value by it.
    kept = (ends.values[ends.usual(may_be_codes, has_tail)] for has_tail in {False, is_target})
    return min(map(len, kept)) < len(ends.values)


def _ends(names: list[str], weighting: Weighting, chunk: Chunk) -> tuple[Ends, ...]:
    return tuple(Ends.of(chunk.numbers(name), weighting.counts_in(chunk)) for name in names)


def _usual(data: TrainingSet, name: str, ends: Ends, is_date: bool) -> slice:
    is_target = name == data.target.column.name
    usual = ends.usual(may_be_codes=not is_date, has_tail=is_target)
    per = data.target.exposure
    if per and name == per.column.name and name not in data.plan.numbers.inputs:
        # An exposure of any size is modelled as it should be, so only a code is out of place.
        are_codes = all(CODE.fullmatch(f"{value:.12g}") for value in ends.values[usual.stop :])
        return slice(0, usual.stop if are_codes else len(ends.values))
    if is_target and per and usual.stop < len(ends.values):
        rates = partial(_highest_rates, ends.values[usual.stop])
        far, others = data.problem.source.reduce(rates, lambda a, b: np.maximum(a, b))
        if far <= FAR_IF_RECURRING * others:
            return slice(usual.start, len(ends.values))
    return usual


def _highest_rates(edge: float, block: Block) -> Floats:
    """Of the targets from the edge on, and of the rest. A large exposure explains a large count."""
    assert block.offsets is not None
    rates, is_far = block.targets / np.exp(block.offsets), block.targets >= edge
    return np.array([rates[rows].max(initial=0) for rows in (is_far, ~is_far)])


def _notice(name: str, ends: Ends, usual: slice, is_date: bool) -> Notice | None:
    if not (rows := int(np.delete(ends.counts, usual).sum())):
        return None
    spell = _date if is_date else "{:.15g}".format
    far, others = list(map(spell, np.delete(ends.values, usual))), ends.values[usual]
    spelling = ", spelled as in the file" if is_date else ""
    fix = query("na", *far, words="upload the file with {}")
    detail = (
        f"Column {name!r} holds {' and '.join(far)} in {rows:,} row{'s' * (rows > 1)}, while its "
        f"other values run from {spell(others[0])} to {spell(others[-1])}. That sways the fit. "
        f"Correct it or, if it means missing, {fix}{spelling}."
    )
    return Notice("outlier", detail, [name], remedies=[fix])


def _date(days: float) -> str:
    return str(np.datetime64(int(days // 1), "D"))
