"""The cells of curves and pairs, against SciPy's interpolation."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RegularGridInterpolator

from service.actions.serving import CELLS_AT_ONCE, ServedModel
from service.features.terms.axes import NumberAxis
from service.model import PredictOptions
from service.model.document import from_document, parse
from service.table import Chunk, RowReader
from tests.export.shaped import SEEDS, random_shaped, with_shapes
from tests.export.tables import answer
from tests.fitting import as_json, fit, synthetic


def places_of(axis, chunk):
    if isinstance(axis, NumberAxis):
        return axis.at(np.nan_to_num(chunk.numbers(axis.column), nan=axis.fill))
    return np.take(axis.codes, axis.factor.slots(chunk))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_score_is_the_sum_of_each_grid_at_the_rows_place(seed):
    model, rows = random_shaped(seed)
    term, chunk = model.plan.shapes, RowReader(model.wanted).read(rows * 30)
    places = np.array([places_of(axis, chunk) for axis in term.axes])
    assert_allclose(term.places(chunk), places, atol=1e-13)

    heights, expected = np.random.default_rng(seed).normal(size=term.width), 0
    for shape, span in zip(term.shapes, term.spans, strict=True):
        sides = zip(shape.axes, shape.sizes, strict=True)
        grid = [np.linspace(0, term.axes[at].size - 1, size) for at, size in sides]
        surface = RegularGridInterpolator(grid, heights[span].reshape(shape.sizes))
        expected += surface(places[shape.axes].T)
    assert_allclose(term.scores_at(term.places(chunk), heights), expected, atol=1e-11)
    assert_allclose(term.matrix(chunk, None) @ heights, expected, atol=1e-11)

    encoded = model.encoder.encode(chunk)
    scores = encoded.design.scores(model.coefficients)
    assert_allclose(encoded.scores(model.coefficients), scores, atol=1e-12 * np.abs(scores).max())


@pytest.fixture(scope="module")
def wide():
    table = synthetic(200, 12)
    model = with_shapes(fit(table, l2=1, validation="none"), np.random.default_rng(0), pairs=70)
    yield model, table
    tracemalloc.stop()


@pytest.mark.parametrize("explain", [False, True])
def test_a_slice_of_predictions_stays_within_its_memory(wide, explain):
    model, table = wide
    chunk = Chunk(40_000, {name: np.resize(table[name], 40_000) for name in table})
    batches = ServedModel("m", None, None, model).batches(
        chunk, {}, PredictOptions(explain=explain)
    )
    tracemalloc.start()
    assert sum(batch.rows for batch in batches) == chunk.rows
    assert tracemalloc.get_traced_memory()[1] < 8 * CELLS_AT_ONCE
    tracemalloc.stop()


def test_the_cache_counts_what_a_used_model_holds(wide):
    document, rows = as_json(wide[0]), wide[1][:1].to_dict("records")
    tracemalloc.start()
    model = from_document(parse(document))
    answer(model, rows, explain=True)
    model.describe()
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    assert held < ServedModel("m", None, None, model).bytes < 4 * held
