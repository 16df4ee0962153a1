"""Plots ask the family how to predict."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

from service.features.scaling import Scaling
from service.plots import Choices, draw
from service.plots.fit import fit, residuals
from service.plots.landscape import Landscape
from tests.export.log_link import Counts, with_family


@pytest.fixture(scope="module")
def counts(trained):
    """A subject whose θ is statsmodels' Poisson fit, its table, and that fit."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"year": np.arange(1950.0, 2030), "z": random.normal(size=80).round(3)})
    table["y"] = random.poisson(np.exp((table.year - 1960) / 20 + table.z / 2))
    glm = sm.GLM(table.y, sm.add_constant(table[["year", "z"]]), sm.families.Poisson()).fit()
    subject, theta = trained(table, task="regression", l2=0, validation="none"), glm.params.values
    raw = Scaling.of_columns(subject.model.plan, centred=False, scaled=False)
    model = replace(subject.model, theta=theta, coefficients=raw.basis.coefficients(theta))
    return replace(subject, model=with_family(model, Counts()), path=None), table, glm


@np.errstate(divide="ignore")  # As in `draw`: a count of 0 has a score of −∞.
def test_the_curve_the_rows_and_the_crossing_are_in_the_targets_units(counts):
    subject, table, glm = counts
    sheet = fit(subject, Choices(x="year", threshold=5))
    rows, curve, *_, crossing = (line.get_xydata() for line in sheet.axes.lines)

    def along(years):
        return np.exp(glm.params.const + glm.params.year * years + glm.params.z * table.z.mean())

    assert curve[:, 1] == approx(along(curve[:, 0]))
    assert rows[:, 1] / along(rows[:, 0]) == approx((table.y / glm.mu).values)
    assert along(crossing[:, 0]) == approx([5])


def test_residuals_are_from_the_mean(counts):
    subject, table, glm = counts
    points = residuals(subject, Choices()).axes.lines[0].get_xydata()
    assert points == approx(np.column_stack([glm.mu, table.y - glm.mu]))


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
