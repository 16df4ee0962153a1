import tracemalloc

import numpy as np
import pytest
from pytest import approx

from service.plots import Choices
from service.plots.boundary import boundary
from service.plots.clusters import projected
from service.plots.curves import roc
from service.plots.fit import fit
from service.plots.residuals import residuals
from service.plots.sample import _spread, take_sample
from service.plots.section import Section
from tests.fitting import articles, ask, features, synthetic


def rows_at(points):
    return [{"x0": x, "x1": y} for x, y in points.tolist()]


def border(sheet):
    lines = [each for each in sheet.axes.collections if not each.filled]
    return np.vstack([path.vertices for each in lines for path in each.get_paths()])


@pytest.mark.parametrize("threshold", [None, 0.3])
@pytest.mark.parametrize("degree", [1, 3])
def test_the_boundary_is_where_the_probability_meets_the_threshold(trained, degree, threshold):
    subject = trained(synthetic(200, 2, 2), degree=degree, threshold=0.6, validation="none")
    points = border(boundary(subject, Choices(threshold=threshold)))
    chances = ask(subject.model, rows_at(points)).probabilities[:, 1]
    assert chances == approx(threshold or 0.6, abs=2e-3)
    assert (abs(np.corrcoef(points.T)[0, 1]) > 0.9999) == (degree == 1)


def test_between_three_classes_the_boundary_is_where_the_best_two_tie(trained):
    subject = trained(synthetic(300, 2, 3), validation="none")
    chances = ask(subject.model, rows_at(border(boundary(subject, Choices())))).probabilities
    chances.sort(axis=1)
    assert chances[:, 2] == approx(chances[:, 1], abs=0.01)


def test_the_curve_holds_other_columns_at_their_mean_and_rows_are_as_they_were(trained):
    table = synthetic(100, 2)
    subject = trained(table, degree=3, validation="none")
    lines = fit(subject, Choices(x="x1")).axes.lines
    rows, curve, predicted, actual = (line.get_xydata() for line in lines)
    predictions = ask(subject.model, table).predictions
    along = [{"x0": float(table.x0.mean()), "x1": value} for value in curve[:, 0].tolist()]
    assert curve[:, 1] == approx(ask(subject.model, along).predictions)
    assert rows == approx(table[["x1", "y"]].values)
    tenths = np.argsort(table.x1.values).reshape(10, 10)
    assert predicted[:, 1] == approx(predictions[tenths].mean(axis=1))
    assert actual[:, 1] == approx(table.y.values[tenths].mean(axis=1))
    assert residuals(subject, Choices()).axes.lines[0].get_ydata() == approx(table.y - predictions)


@pytest.mark.parametrize(("classes", "threshold"), [(2, None), (2, 0.2), (3, None)])
def test_with_further_columns_each_row_has_its_predicted_class(trained, classes, threshold):
    table = synthetic(200, 4, classes)
    subject = trained(table, validation="none")
    axes = boundary(subject, Choices("x0", "x1", threshold)).axes
    predicted = np.array(ask(subject.model, table, threshold=threshold).predictions)
    for line, label in zip(axes.lines, subject.model.classes, strict=True):
        assert line.get_xydata() == approx(table[["x0", "x1"]].values[predicted == label])
    assert not axes.collections  # No regions: a place does not tell a class.


@pytest.mark.parametrize("threshold", [None, 0.2])
def test_the_roc_marks_the_threshold_that_is_asked_for(trained, threshold):
    table = synthetic(200, 2, 2)
    subject = trained(table, validation="none")
    positive = subject.model.classes[1]
    flagged = np.array(ask(subject.model, table, threshold=threshold).predictions) == positive
    [mark] = roc(subject, Choices(threshold=threshold)).axes.lines[-1].get_xydata()
    assert mark == approx(
        [flagged[table.y != positive].mean(), flagged[table.y == positive].mean()]
    )


@pytest.mark.parametrize("degree", [1, 2])
def test_the_most_telling_columns_are_chosen(trained, degree):
    table = synthetic(200, 4)
    table["y"] = 9 * table.x3 / table.x3.std() + 4 * table.x1 / table.x1.std()
    model = trained(table, degree=degree, validation="none").model
    assert Section(model, None).names == ["x3"]
    assert Section(model, None, None).names == ["x1", "x3"]
    assert Section(model, "x3", None).names == ["x3", "x1"]


def test_a_sample_is_bounded_and_spans_a_sorted_file(trained):
    order = np.arange(150_000)
    sample = take_sample(trained({"x": order, "y": np.sin(order)}, validation="none"))
    assert sample.rows == approx(5000, abs=32)
    assert np.histogram(sample.numbers("x"), 5, (0, 150_000))[0] == approx(1000, rel=0.15)
    assert sample.block.targets == approx(np.sin(sample.numbers("x")))


def test_only_a_few_chunks_of_a_long_table_are_read():
    class Long:
        chunk_rows = [10_000] * 1000

    parts, share = _spread(Long, 5000 / 10_000_000)
    assert (len(parts), parts[0], parts[-1]) == (32, 0, 999)
    assert share * 32 * 10_000 == approx(5000)


@pytest.mark.parametrize("count", [2, 3])
def test_clusters_of_texts_lie_apart_on_their_plane(trained, count):
    subject = trained(features(articles(150)), target=None, task="clustering", clusters=count)
    design, model = take_sample(subject).block.design, subject.model
    nearest = design.scores(model.coefficients).argmax(axis=0)
    places = projected(design, model.metric, nearest).T
    centres = np.array([places[nearest == group].mean(axis=0) for group in range(count)])
    assert (np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1) == nearest).all()
    assert places.std(axis=0).min() > 0.05


def test_a_boundary_between_many_classes_takes_little_memory(trained):
    points = np.random.default_rng(0).normal(size=(200, 2)).repeat(3, axis=0)
    table = {"x0": points[:, 0], "x1": points[:, 1], "y": [f"c{n // 3}" for n in range(600)]}
    subject = trained(table, l2=0.01, solver="gd", iterations=100, validation="none")
    tracemalloc.start()
    try:
        boundary(subject, Choices())
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
