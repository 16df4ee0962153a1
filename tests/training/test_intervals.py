import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

from service.errors import InvalidInputError
from service.model.importing import read_document
from tests.fitting import ask, exact, exported, features, fit, synthetic

NOISES = {
    "growing": lambda random, x: 10 * x * random.gamma(4, 1 / 4, len(x)),
    "curved": lambda random, x: x**2 + random.normal(size=len(x)),
    "signed": lambda random, x: x * (random.normal(size=len(x)) - 2),
    "counted": lambda random, x: random.poisson(x / 2),
    "mostly zero": lambda random, x: (
        x * random.gamma(2, size=len(x)) * (random.random(len(x)) < 0.3)
    ),
}


def drawn(noise, rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(1, 10, rows)
    return pd.DataFrame({"x": x, "y": NOISES[noise](random, x), "w": random.integers(1, 4, rows)})


def covered(model, new, level):
    low, high = ask(model, new, interval=level).intervals.T
    return ((low <= new.y) & (new.y <= high)).groupby(pd.qcut(new.x, 5)).mean().tolist()


@pytest.fixture(scope="module")
def growing():
    return fit(drawn("growing", 6000), features=["x"])


@pytest.mark.parametrize(
    ("noise", "options"),
    [
        *((noise, {}) for noise in NOISES),
        ("growing", {"validation": "none"}),
        ("growing", {"weights": "w"}),
        ("growing", {"counts": "w"}),
    ],
)
def test_every_fifth_of_the_predictions_is_covered(noise, options):
    model = read_document(exported(fit(drawn(noise, 5000), features=["x"], **options)))
    assert covered(model, drawn(noise, 10_000, 1), 0.95) == approx([0.95] * 5, abs=0.03)


@pytest.mark.parametrize(("level", "slack"), [(0.33, 0.06), (0.8, 0.05), (0.9999, 0.003)])
def test_any_level_is_met(growing, level, slack):
    assert covered(growing, drawn("growing", 10_000, 1), level) == approx([level] * 5, abs=slack)


def test_intervals_nest_and_stay_above_zero_however_far_out(growing):
    rows = [{"x": x} for x in (-1e4, -1, 0, 1, 5, 10, 20, 1e4)]
    found = np.array(
        [ask(growing, rows, interval=p).intervals for p in (1e-6, 0.5, 0.97, 1 - 1e-9)]
    )
    lows, highs = found[..., 0], found[..., 1]
    assert (np.diff([*lows[::-1], *highs], axis=0) >= 0).all()
    assert lows.min() == 0 < highs[1:].min()


@pytest.mark.parametrize(("rows", "width"), [(12, 2), (60, 20), (500, 3), (25_000, 2)])
def test_normal_noise_keeps_the_textbook_interval(rows, width):
    table = synthetic(rows, width)
    design = sm.add_constant(features(table))
    expected = sm.OLS(table.y, design).fit().get_prediction(design[:5]).conf_int(obs=True)
    assert ask(fit(table, l2=0), table[:5], interval=0.95).intervals == approx(expected)


def test_the_textbook_interval_stops_at_zero_if_the_target_did():
    model = exact({"x": range(1, 7), "y": [2, 1, 4, 2, 5, 3]})
    (low, high), (lowest, highest) = ask(model, [{"x": 1}, {"x": -20}], interval=0.95).intervals
    assert low == lowest == 0 < min(high, highest)


@pytest.mark.parametrize(
    ("field", "value"),
    [("knots", [2, 1]), ("knots", []), ("levels", [0.5, 1]), ("lows", [[0]]), ("highs", [1])],
)
def test_damaged_bounds_are_refused(growing, field, value):
    document = exported(growing)
    document["scatter"]["bounds"][field] = value
    with pytest.raises(InvalidInputError, match=f"scatter.bounds.{field}"):
        read_document(document)
