"""Plots ask the family how to predict."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

from service.plots import KINDS, Choices, draw, obstacle
from service.plots.fit import fit
from service.plots.landscape import Landscape
from service.plots.residuals import residuals
from service.plots.sample import take_sample
from tests.claims import JOBS, claims


@pytest.fixture(scope="module")
def counts(trained):
    """A subject, its table, and statsmodels' fit to it."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"year": np.arange(1950.0, 2030), "z": random.normal(size=80).round(3)})
    table["y"] = random.poisson(np.exp((table.year - 1960) / 20 + table.z / 2))
    glm = sm.GLM(table.y, sm.add_constant(table[["year", "z"]]), sm.families.Poisson()).fit()
    return trained(table, family="poisson", l2=0, validation="none"), table, glm


@np.errstate(divide="ignore")  # As in `draw`: a count of 0 has a score of −∞.
def test_the_curve_the_rows_and_the_crossing_are_in_the_targets_units(counts):
    subject, table, glm = counts
    sheet = fit(subject, Choices(x="year", threshold=5))
    rows, curve, *_, crossing = (line.get_xydata() for line in sheet.axes.lines)

    def along(years):
        return np.exp(glm.params.const + glm.params.year * years + glm.params.z * table.z.mean())

    assert curve[:, 1] == approx(along(curve[:, 0]))
    assert rows == approx(table[["year", "y"]].values)
    assert along(crossing[:, 0]) == approx([5])


def test_residuals_are_those_of_the_deviance(counts):
    subject, _, glm = counts
    points = residuals(subject, Choices()).axes.lines[0].get_xydata()
    assert points == approx(np.column_stack([glm.mu, glm.resid_deviance]))


def test_the_surface_is_half_the_mean_deviance_and_stays_finite(counts):
    subject, table, glm = counts
    choices = Choices("intercept", "year")
    x, y, costs = Landscape(subject, choices).grid()
    assert np.isfinite(costs).all()
    assert costs.min() == approx(glm.deviance / 160, rel=0.01)
    for row, column in enumerate(costs.argmin(axis=1)):
        means = np.exp(x[row, column] + y[row, column] * table.year + glm.params.z * table.z)
        assert costs[row, column] == approx(glm.family.deviance(table.y, means) / 160)
    assert draw(subject, "surface", "png", choices).startswith(b"\x89PNG")


@pytest.mark.parametrize("family", JOBS)
def test_every_plot_is_drawn_from_the_rows_that_were_trained_on(trained, family):
    table = claims(family).astype({"years": float, "y": float})
    table.loc[:9, ["years", "y"]] = [(0, 0), (np.nan, 0)] * 5 if family != "gamma" else (1, np.nan)
    subject = trained(table, l2=0, **JOBS[family])
    assert take_sample(subject).rows == subject.model.fit.rows == 290
    land = Landscape(subject, Choices())
    assert land.costs(land.end[None]) == approx([subject.model.fit.cost])
    assert land.grid()[2].min() == approx(subject.model.fit.cost, rel=0.02)
    errors = residuals(subject, Choices()).axes.lines[0].get_ydata()
    weight = table.years.sum() if family == "binomial" else 290
    assert errors @ errors == approx(weight * subject.model.metrics["train"]["deviance"])
    kinds = [kind for kind in KINDS if not obstacle(subject, kind)]
    assert len(kinds) == 8
    assert all(b"<svg" in draw(subject, kind, "svg", Choices()) for kind in kinds)


@np.errstate(divide="ignore")
@pytest.mark.parametrize(
    ("family", "label"), [("poisson", "y per unit of years"), ("binomial", "y as a share of years")]
)
def test_the_fit_shows_rates_and_shares(trained, family, label):
    table = claims(family, 3000)
    sheet = fit(trained(table, features=["age"], **JOBS[family]), Choices())
    rows, curve, pooled = (line.get_xydata() for line in sheet.axes.lines)
    assert sheet.axes.get_ylabel() == label
    assert rows[:, 1] == approx((table.y / table.years).values)
    assert pooled[:, 1] == approx(np.interp(pooled[:, 0], *curve.T), rel=0.25)
    *_, predicted, actual = fit(trained(table, **JOBS[family]), Choices(x="age")).axes.lines
    assert actual.get_ydata() == approx(predicted.get_ydata(), rel=0.25)
    assert actual.get_ydata() == approx(pooled[:, 1], rel=0.05)
