import numpy as np
import pytest
from pytest import approx
from scipy.special import logsumexp

from service.errors import NotFoundError
from service.plots import Choices, draw
from service.plots.landscape import Landscape
from tests.fitting import synthetic


def textbook_cost(table, theta, l1=0, l2=0, degree=1, standardize=True):
    a, b = table.x0.to_numpy(), table.x1.to_numpy()
    terms = np.array([a, b, a * a, a * b, b * b][: 2 if degree == 1 else 5])
    scores = theta[..., :1] + theta[..., 1:] @ terms
    if theta.ndim == 2:
        losses = logsumexp(scores, axis=0) - scores[table.y.map("abc".index), np.arange(len(a))]
    elif table.y.nunique() == 2:
        losses = np.logaddexp(0, scores) - table.y * scores
    else:
        losses = (scores - table.y) ** 2 / 2
    scaled = theta[..., 1:] * (terms.std(axis=1, ddof=1) if standardize else 1)
    return np.mean(losses) + (l2 / 2 * (scaled**2).sum() + l1 * np.abs(scaled).sum()) / len(a)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "options",
    [{"l2": 0}, {"l2": 7, "l1": 2}, {"l2": 7, "degree": 2}, {"l2": 7, "standardize": False}],
)
def test_the_surface_is_the_textbook_cost_with_its_penalty(trained, classes, options):
    table = synthetic(90, 2, classes)
    subject = trained(table, validation="none", **options)
    land = Landscape(subject, Choices("intercept", "x1", label="b" if classes == 3 else None))
    for x, y, cost in zip(*(values.ravel()[::157] for values in land.grid()), strict=True):
        theta = subject.model.theta.copy()
        np.atleast_2d(theta)[int(classes == 3), [0, 2]] = x, y
        assert cost == approx(textbook_cost(table, theta, **options), rel=1e-7)


@pytest.mark.parametrize(
    "options",
    [{"weights": "w"}, {"class_weight": "balanced"}, {"missing": "drop"}, {"intercept": False}],
)
def test_the_lowest_place_is_where_the_descent_ended(trained, options):
    table = synthetic(120, 2, 2).assign(w=np.arange(120) % 4, kind=list("pqr") * 40)
    table.loc[::9, "x0"] = np.nan
    subject = trained(table, validation="none", l2=3, **options)
    land = Landscape(subject, Choices())
    [at_end] = land.costs(land.end[None])
    assert at_end == approx(subject.model.fit.cost)
    assert at_end <= land.grid()[2].min() + 1e-12


def test_the_path_has_the_costs_of_the_history_and_lies_in_the_window(trained):
    options = {"learning_rate": 0.05, "iterations": 15, "l2": 4, "initial_theta": [50, -3]}
    subject = trained(synthetic(60, 1), validation="none", **options)
    land = Landscape(subject, Choices())
    assert land.path[0] == approx([50, -3])
    assert land.costs(land.path) == approx(subject.costs["cost"])
    for values, travelled in zip(land.grid(), land.path.T, strict=False):
        assert values.min() < travelled.min() < travelled.max() < values.max()


def test_a_narrow_valley_is_found_in_every_row_of_the_grid(trained):
    years = np.arange(2000.0, 2020)
    subject = trained({"year": years, "y": years / 2 + np.sin(years)}, solver="gd")
    _, slopes, costs = Landscape(subject, Choices()).grid()
    floors = [np.var(years * (0.5 - slope) + np.sin(years)) / 2 for slope in slopes[:, 0]]
    assert costs.min(axis=1) == approx(floors, rel=0.1)


def test_a_sample_gives_nearly_the_cost_of_all_rows(trained):
    table = synthetic(30_000, 2, 2).sort_values("y")
    subject = trained(table, validation="none", l2=3000)
    land = Landscape(subject, Choices())
    x, y, costs = (values.ravel()[::601] for values in land.grid())
    thetas = np.column_stack([np.full(len(x), subject.model.theta[0]), x, y])
    assert land.sample.rows == approx(5000, abs=32)
    assert costs == approx([textbook_cost(table, theta, l2=3000) for theta in thetas], rel=0.03)


def test_terms_too_large_to_square_are_refused_with_the_cause(trained):
    table = synthetic(30, 1, 0)
    subject = trained(table.assign(x0=table.x0 * 1e200), validation="none")
    with pytest.raises(NotFoundError, match="Rescale"):
        draw(subject, "surface", "svg", Choices())
