"""Counts rows into a profile's bins, all columns at once."""

import numpy as np
from scipy.sparse import csr_array

from service.blocks import Floats, Mask
from service.evaluation.drift.rows import Rows
from service.features.terms.term import Indexes
from service.model.model import Model
from service.model.profile import QUANTILES, Layout, Tally

# A value counts as its mark within float32's rounding, which tensors have been through.
SINGLE_PRECISION, DOUBLE_PRECISION = 2e-7, 1e-14
MAX_MARGIN_IN_SDS = 1e-3
MAX_CELLS_AT_ONCE = 2**19
# Leaves room to add up any number of rows.
MAX_SUM = 1e200


class Counter:
    def __init__(self, model: Model, layout: Layout, marks: Floats) -> None:
        self.model, self.layout = model, layout
        self.marks = marks.reshape(layout.measures, len(QUANTILES))
        self.edges = _edges(layout, self.marks)
        categories = layout.categories
        self._categories = _indexes([layout.places[term.column] for term, _ in categories])
        self._has_missing = np.array([term.has_missing for term, _ in categories], dtype=bool)
        self._unknown = _indexes([span.stop - 1 for _, span in categories])

    @staticmethod
    def of(model: Model) -> Counter:
        assert model.profile
        return Counter(model, model.layout(model.profile.positions), model.profile.marks)

    @np.errstate(all="ignore")
    def tally(self, rows: Rows) -> Floats:
        vector = np.zeros(self.layout.size)
        tally = self.layout.view(vector)
        scores = scores_of(self.model, rows)
        self.count(tally, rows, measured(self.layout, rows, scores), scores)
        self.add_contributions(tally, rows)
        vector *= rows.weight
        tally.totals[1] *= rows.weight
        return bounded(vector)

    def count(self, tally: Tally, rows: Rows, values: Floats, scores: Floats) -> None:
        """All but the contributions."""
        counts = rows.counts
        weights = np.ones(rows.design.rows) if counts is None else counts
        tally.totals[:2] = weights.sum()
        if rows.holes is not None:
            tally.missing[:] = _marked(rows.holes, counts)
        step = max(MAX_CELLS_AT_ONCE // (4 * rows.design.rows), 1)
        for some in (slice(start, start + step) for start in range(0, len(values), step)):
            under = values[some, None, :] < self.edges[some, :, None]
            tally.below[some] = _marked(under, counts)
        if rows.design.sparse is not None:
            filled = rows_at_positions(rows)
            tally.hits[:] = filled[self.layout.positions]
            # A missing cell has a slot of its own, or else shares that of the unseen levels.
            known, places = self._has_missing, self._categories
            tally.missing[places[known]] = filled[self._unknown[known] - 1]
            tally.unseen[:] = filled[self._unknown] - np.where(known, 0, tally.missing[places])
        if self.layout.outputs > 1:
            tally.predicted[:] = np.bincount(scores.argmax(axis=0), weights, self.layout.outputs)
        elif self.model.target:
            tally.totals[2] = np.nan_to_num(self.model.target.family.link.mean(scores)) @ weights

    def add_contributions(self, tally: Tally, rows: Rows) -> None:
        model, design, outputs = self.model, rows.design, self.layout.outputs
        weights = np.ones(design.rows) if rows.counts is None else rows.counts
        columns = len(model.plan.columns)
        step = max(MAX_CELLS_AT_ONCE // (columns * outputs), 1)
        for some in (slice(start, start + step) for start in range(0, design.rows, step)):
            part = design if step >= design.rows else design.take(some)
            values = model.attribution.by_output(part).reshape(outputs, columns, -1)
            if model.clusters:  # What all clusters' scores share moves no row between them.
                values -= values.mean(axis=0)
            tally.signed[:columns] += (values[: tally.signed.shape[1]] @ weights[some]).T
            tally.sizes[:columns] += (np.abs(values, out=values) @ weights[some]).mean(axis=0)
        if model.exposure and rows.offsets is not None:
            logs = np.where(np.isfinite(rows.offsets), rows.offsets, np.nan)
            place = self.layout.places[model.exposure.column.name]
            tally.signed[place] += np.nan_to_num(np.nanmean(logs)) * weights.sum()


def scores_of(model: Model, rows: Rows) -> Floats:
    scores = rows.design.scores(model.coefficients)
    return scores if rows.offsets is None else scores + rows.offsets


def measured(layout: Layout, rows: Rows, scores: Floats, words: Mask | None = None) -> Floats:
    """(measures, rows), with NaN for a missing value. `words` marks the positions that count."""
    plan, design = layout.plan, rows.design
    values, quantities = np.empty((layout.measures, design.rows)), len(plan.numbers.quantities)
    values[:quantities] = plan.numbers.of_quantities(design.dense)
    if layout.has_own_exposure:
        values[quantities] = rows.offsets
    if rows.holes is not None:
        places = _indexes([layout.places[name] for name in plan.numbers.inputs])
        np.copyto(values[:quantities], np.nan, where=rows.holes[places])
    for measure, (_, span) in enumerate(plan.texts, layout.first_text):
        chosen = np.zeros(plan.width)
        chosen[span] = (plan.is_word if words is None else words)[span]
        values[measure] = _pattern(rows) @ chosen[plan.dense_width :]
    if layout.outputs == 1:
        values[-1] = scores
    return values


def rows_at_positions(rows: Rows) -> Floats:
    """By position: how many rows fill it, for the sparse ones."""
    sparse, start = rows.design.sparse, len(rows.design.dense)
    if sparse is None:
        return np.zeros(start)
    weights = None if rows.counts is None else rows.counts.repeat(np.diff(sparse.indptr))
    filled = np.bincount(sparse.indices, weights, sparse.shape[1])
    return np.concatenate([np.zeros(start), filled])


def bounded(vector: Floats) -> Floats:
    """So that one absurd value cannot make a sum that JSON has no number for."""
    vector[np.isnan(vector)] = 0
    return vector.clip(-MAX_SUM, MAX_SUM, out=vector)


def _pattern(rows: Rows) -> csr_array:
    sparse = rows.design.sparse
    assert sparse is not None
    return csr_array((np.ones(sparse.nnz), sparse.indices, sparse.indptr), sparse.shape)


def _marked(marks: Mask, counts: Floats | None) -> Floats:
    """Sums along the last axis. Packed bits are counted several times faster than bytes."""
    sums: Floats = (
        np.bitwise_count(np.packbits(marks, axis=-1)).sum(axis=-1, dtype=np.uint32)
        if counts is None
        else np.einsum("...r,r->...", marks, counts)
    )
    return sums


@np.errstate(all="ignore")
def _edges(layout: Layout, marks: Floats) -> Floats:
    """A value that many rows share lies between its mark's two edges, in a bin of its own."""
    margins, quantities = SINGLE_PRECISION * np.abs(marks), layout.plan.numbers.quantities
    if quantities:
        figures = np.array([(q.centre, q.sd or abs(q.centre), q.scale) for q in quantities]).T
        centres, sds = (figures[:2] / figures[2])[:, :, None]
        own = marks[: len(quantities)]
        rounding = np.fmin(SINGLE_PRECISION * np.abs(own + centres), MAX_MARGIN_IN_SDS * sds)
        margins[: len(quantities)] = rounding + DOUBLE_PRECISION * np.abs(own)
    sides = marks - margins, np.nextafter(marks + margins, np.inf)
    return np.stack(sides, axis=-1).reshape(len(marks), 2 * len(QUANTILES))


def _indexes(values: list[int]) -> Indexes:
    return np.array(values, dtype=np.intp)
