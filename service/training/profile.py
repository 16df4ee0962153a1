"""Learns a model's profile from the sample that its diagnosis has drawn already."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from service.blocks import Floats, Mask
from service.evaluation.drift import counting
from service.evaluation.drift.rows import Rows, encode, joined
from service.features.terms.missing import MissingFlag
from service.model.model import Model
from service.model.profile import QUANTILES, Layout, Profile, Tally
from service.model.rows import Weighting
from service.table import Chunk
from service.table.description import ColumnProfile
from service.training.training_set import SAMPLE_ROWS, TrainingSet

# No mark or level of a profile rests on fewer rows, so that none can give a row away.
MIN_ROWS = 5
# Of each column.
MAX_OWN_LEVELS, MAX_OWN_WORDS = 100, 20
# A wide table is profiled on fewer rows.
MAX_CELLS, MIN_SAMPLE_ROWS = 2**20, 1000
# A date may move on. Only one that lies this far past the last in training is odd.
MAX_DAYS_AHEAD = 36_525
# Fewer consecutive numbers may well be a quantity's.
MIN_RUNNING_ROWS = 100


@np.errstate(all="ignore")
def profile(
    model: Model,
    importance: Sequence[float],
    data: TrainingSet,
    table_rows: int,
    drops_missing: bool,
) -> Profile:
    rows = _sample(model, data)
    filled, scores = counting.rows_at_positions(rows), counting.scores_of(model, rows)
    layout = model.layout(_positions(model, filled, rows.design.rows))
    values = counting.measured(layout, rows, scores, _held_out_words(model, data))
    marks, vector = _marks(layout, values), np.zeros(layout.size)
    counter, tally = counting.Counter(model, layout, marks), layout.view(vector)
    counter.count(tally, rows, values, scores)
    if not _take_importance(model, importance, data, layout, tally):
        counter.add_contributions(tally, rows)
    dropped = np.zeros(len(layout.wanted))
    for column in data.roles.features:
        place, share = layout.places[column.name], column.missing / table_rows
        if drops_missing:
            dropped[place] = share
        elif column.type == "text" and not _is_drawn_anew(model, data):
            tally.missing[place] = share * tally.rows  # The design does not show these.
    return Profile(
        marks.ravel(),
        layout.positions.tolist(),
        counting.bounded(vector),
        dropped,
        _novelty(layout, filled, data),
        _own_words(counter, rows, scores),
        _identifiers(data.roles.features, table_rows),
    )


def _identifiers(features: Sequence[ColumnProfile], rows: int) -> list[str]:
    """A running number is one whatever its name, unless the model has nothing else to go by."""
    may_run = rows >= MIN_RUNNING_ROWS and len(features) > 1
    return [each.name for each in features if each.identifier or (may_run and _runs(each, rows))]


def _runs(column: ColumnProfile, rows: int) -> bool:
    """Whether it has the range and the spread of that many consecutive numbers."""
    low, high = column.min, column.max
    if column.missing or not (
        column.sd and isinstance(low, int | float) and isinstance(high, int | float)
    ):
        return False
    return high - low == rows - 1 and math.isclose(12 * column.sd**2, rows * (rows + 1))


def _is_drawn_anew(model: Model, data: TrainingSet) -> bool:
    """The solver's rows lack the curves, and do not show how many counted texts are missing."""
    return bool(model.plan.shapes or (model.plan.has_text and data.weighting.counts))


def _sample(model: Model, data: TrainingSet) -> Rows:
    """One row for each observation. Weights play no part, since requests have none."""
    plan, layout = model.plan, model.layout(())
    if _is_drawn_anew(model, data):
        draw = partial(_drawn, data.weighting, min(SAMPLE_ROWS / data.observations, 1))
        return joined(layout, [encode(model, chunk) for chunk in data.chunks.map(draw).gather()])
    block, most = data.sample, max(MAX_CELLS // plan.cells_per_row, MIN_SAMPLE_ROWS)
    if block.rows > most:
        block = block.take(np.linspace(0, block.rows - 1, most).astype(np.intp))
    holes = None
    if gapped := [each.column for each in plan.numbers.quantities if each.missing_share]:
        holes = np.zeros((len(layout.wanted), block.rows), dtype=bool)
        holes[[layout.places[name] for name in gapped]] = True  # With no flag, every row is.
        for flag, span in plan.spans_of(MissingFlag):
            holes[layout.places[flag.column]] = block.design.dense[span.start] > 0
    return Rows(block.design, holes, block.offsets)


def _drawn(weighting: Weighting, share: float, chunk: Chunk) -> Chunk:
    counts = weighting.counts_in(chunk)
    trials = np.ones(chunk.rows, np.int64) if counts is None else counts.astype(np.int64)
    drawn = np.random.default_rng(chunk.rows).binomial(trials, share)
    drawn[0] += not drawn.any()
    rows = np.arange(chunk.rows).repeat(drawn)
    return Chunk(len(rows), {name: cells[rows] for name, cells in chunk.columns.items()})


def _marks(layout: Layout, values: Floats) -> Floats:
    """Each is the mean of a run of sorted values. Runs never overlap, or they could be undone."""
    ordered = np.sort(values, axis=1)
    known = np.full((len(ordered), 1), ordered.shape[1])
    gapped = np.isnan(ordered[:, -1])
    known[gapped, 0] -= np.isnan(ordered[gapped]).sum(axis=1)
    runs = np.rint(QUANTILES * np.maximum(known // MIN_ROWS - 1, 0)).astype(np.intp)
    # The upper runs are counted from the top, so that the last has the largest values.
    starts = MIN_ROWS * runs + np.where((QUANTILES > 0.5) & (runs > 0), known % MIN_ROWS, 0)
    starts = np.where(runs == runs[:, [len(QUANTILES) // 2]], MIN_ROWS * runs, starts)
    ranks = np.minimum(starts[:, :, None] + np.arange(MIN_ROWS), ordered.shape[1] - 1)
    marks: Floats = ordered[np.arange(len(ordered))[:, None, None], ranks].mean(axis=2)
    marks[known[:, 0] < MIN_ROWS] = 0
    for measure, each in enumerate(layout.plan.numbers.quantities):
        if each.is_date:
            ends = np.array([each.low - each.margin, each.high + MAX_DAYS_AHEAD])
            marks[measure] = ((ends - each.centre) / each.scale)[(QUANTILES > 0.5).astype(np.intp)]
    return counting.bounded(marks)


def _positions(model: Model, filled: Floats, rows: int) -> Sequence[int]:
    plan, is_chosen = model.plan, filled >= MIN_ROWS
    is_chosen &= ~plan.is_word | (filled <= rows / 2)
    groups = [
        (span, len(term.levels), MAX_OWN_LEVELS) for term, span in model.layout(()).categories
    ]
    groups += [(span, len(text.words), MAX_OWN_WORDS) for text, span in plan.texts]
    is_named = np.zeros(plan.width, dtype=bool)
    for span, count, most in groups:
        is_named[own := slice(span.start, span.start + count)] = True
        if count > most:
            is_named[own][np.argsort(-filled[own] * is_chosen[own], kind="stable")[most:]] = False
    return list(np.flatnonzero(is_chosen & is_named).tolist())


def _held_out_words(model: Model, data: TrainingSet) -> Mask | None:
    """The words that would be known had any one row been left out, as they are for a new row."""
    if not model.plan.has_text:
        return None
    words = model.plan.is_word.copy()
    for text, span in model.plan.texts:
        rows = np.rint((1 + data.problem.extent.rows) / np.exp(np.array(text.idf) - 1) - 1)
        is_cut = len(rows) == data.max_words
        words[span.start : span.stop - 1] = rows > (rows.min() if is_cut else 2)
    return words


def _own_words(counter: counting.Counter, rows: Rows, scores: Floats) -> Floats:
    layout = counter.layout
    if not layout.plan.has_text:
        return np.empty(0)
    texts = slice(layout.first_text, layout.first_text + len(layout.plan.texts))
    known = counting.measured(layout, rows, scores)[texts, None]
    below: Floats = (known < counter.edges[texts, :, None]).sum(axis=2, dtype=np.float64)
    return below.ravel()


def _take_importance(
    model: Model, importance: Sequence[float], data: TrainingSet, layout: Layout, tally: Tally
) -> bool:
    """In a plain model, each column's contributions have a mean of 0, and a size that is known."""
    is_plain = model.plan.degree == 1 and not (model.plan.shapes or model.plan.has_text)
    if not (is_plain and importance) or data.weighting.weights or data.target.denominator:
        return False
    if data.class_factors is not None:
        return False
    places = [layout.places[part.columns[0]] for part in model.parts]
    tally.sizes[places] = np.multiply(importance, tally.rows)
    return True


def _novelty(layout: Layout, filled: Floats, data: TrainingSet) -> Floats:
    """Good and Turing's estimate: the share of rows whose level may have been seen only once."""
    lone = np.append(0, np.cumsum(filled <= 1))
    counts = [
        lone[span.start + len(term.levels)] - lone[span.start] + len(term.pooled)
        for term, span in layout.categories
    ]
    return np.minimum(np.array(counts, dtype=np.float64) / data.observations, 1)
