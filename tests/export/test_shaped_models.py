"""Curves and pairs leave Theta, and come back, with the same predictions."""

import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import pytest

from service.errors import InvalidInputError
from service.export import DIALECTS, to_onnx, to_sql
from tests.claims import JOBS
from tests.export.documents import changed, imported, trained
from tests.export.runtimes import TABLE, load
from tests.export.shaped import SEEDS, random_shaped, with_shapes
from tests.export.tables import answer, assert_same
from tests.fitting import as_json, exported, fit, synthetic


@cache
def large(classes):
    table = synthetic(300, 50, classes)
    model = fit(table, l2=1, validation="none")
    shaped = with_shapes(model, np.random.default_rng(0), pairs=60, knots=[192], sides=[32])
    return shaped, table[:5].to_dict("records")


@pytest.mark.parametrize("seed", SEEDS)
def test_any_shapes_export_as_they_predict(agrees, seed):
    agrees(*random_shaped(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_any_shapes_import_and_predict_the_same(seed):
    model, rows = random_shaped(seed)
    copy = imported(exported(model))
    assert as_json(copy) == as_json(model)
    assert list(answer(copy, rows).predictions) == list(answer(model, rows).predictions)


@pytest.mark.parametrize("kind", JOBS)
def test_shapes_export_with_an_exposure_or_trials(agrees, kind):
    model, table = trained(kind)
    agrees(with_shapes(model, np.random.default_rng(0)), table[:20].to_dict("records"))


def test_the_largest_shapes_export_as_they_predict(agrees):
    agrees(*large(3))


def test_an_export_lists_each_coefficient_once():
    model, _ = large(0)
    assert len(to_onnx(model)) < 2 * model.coefficients.nbytes
    for dialect in DIALECTS:
        assert len(to_sql(model, dialect, "t")) < 45 * model.plan.width


def test_too_many_coefficients_for_sql_are_refused():
    with pytest.raises(InvalidInputError, match="Export it as ONNX"):
        to_sql(large(4)[0], "sqlite", "t")


def test_values_at_and_next_to_the_knots_export_as_they_predict(agrees):
    document = exported(fit(synthetic(200, 2), pairs=[["x0", "x1"]], validation="none"))
    for axis in document["plan"]["terms"][-1]["axes"]:
        axis["knots"] = [10.0 * index for index in range(len(axis["knots"]))]
    values = [0.0, 5e-324, 1e-200, -1e-200, 10.0, 9.999999999999998, 230.0, 1e6, -1e6, None]
    agrees(imported(document), [{"x0": x, "x1": x} for x in values])


def test_knots_of_any_size_give_finite_predictions():
    model, table = trained("shaped")
    path, rows = ["plan", "terms", -1, "axes", 0, "knots"], table[:20].to_dict("records")
    tiny = changed(exported(model), path, lambda knots: [5e-324 * n for n in range(len(knots))])
    huge = changed(exported(model), path, lambda knots: [-1e305, *knots[1:-1], 1e305])
    for document in (tiny, huge):
        found = answer(imported(document), [*rows, rows[0] | {"x0": 1e-323}])
        assert np.isfinite(found.predictions).all()


def test_a_clustering_model_with_shapes_is_refused():
    model, _ = trained("clusters")
    document = exported(shaped := with_shapes(model, np.random.default_rng(0)))
    document["clusters"]["metric"] += [1.0] * shaped.plan.shapes.width
    with pytest.raises(InvalidInputError, match="no shapes, for clustering"):
        imported(document)


def test_sqlite_reads_the_weights_in_a_database_of_another_encoding():
    model, rows = large(0)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA encoding = 'UTF-16'")
        load(database, "sqlite", rows, dict.fromkeys(rows[0], "REAL"))
        found = database.execute(to_sql(model, "sqlite", TABLE)).fetchall()
    assert_same(model, rows, np.ravel(found))
