"""The diagnosis of counts, costs and shares, and of a Gaussian fit to them."""

import numpy as np
import pandas as pd
import pytest

from service.blocks import Block, Design
from service.training.splits.placing import at_random
from tests.claims import JOBS, claims
from tests.fitting import exact, fit, warned


@pytest.mark.parametrize("family", ["poisson", "gamma", "tweedie"])
@pytest.mark.parametrize("rows", [1500, 9000])
def test_a_gaussian_fit_is_told_of_the_family_that_does_better(family, rows):
    table = claims(family, rows, level=0.5)
    model = fit(table, task="regression")
    better = model.diagnosis["better"]
    assert (better["options"], model.diagnosis["verdict"]) == ({"family": family}, "underfit")
    assert f'"family": "{family}"' in model.diagnosis["advice"]
    again = fit(table, **better["options"])
    assert again.metrics["validation"]["rmse"] < model.metrics["validation"]["rmse"]
    assert "family" not in (again.diagnosis["better"] or {"options": {}})["options"]


def test_amounts_in_whole_units_are_no_counts():
    table = claims("gamma", 3000)
    assert fit(table.assign(y=np.ceil(table.y))).diagnosis["better"]["options"]["family"] == "gamma"


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("noise", ["normal", "poisson", "gamma"])
def test_a_straight_line_is_left_alone(noise, seed):
    random, rows = np.random.default_rng(seed), 100 * 2**seed
    x, z = random.exponential(2, rows), random.uniform(0, 1, rows)
    means = 6 + 3 * x + z
    draws = {"normal": random.normal(means), "poisson": random.poisson(means)}
    y = draws.get(noise, random.gamma(2, means / 2))
    assert fit({"x": x, "z": z, "y": y}).diagnosis["better"] is None


@pytest.mark.parametrize("family", JOBS)
def test_the_right_model_is_good_and_a_missed_curve_is_found(family):
    table = claims(family, 2000, level=1.5, slope=1.0)
    assert fit(table, **JOBS[family]).diagnosis["verdict"] == "good"
    signs = np.resize([-1, 1], len(table))
    bent = table.assign(age=signs * np.sqrt(table.age + 4))
    assert "degree 2" in fit(bent, **JOBS[family]).diagnosis["advice"]


@pytest.mark.parametrize(("slope", "verdict"), [(0.4, "good"), (0, "weak")])
@pytest.mark.parametrize("family", ["poisson", "tweedie"])
def test_rare_events_are_judged_as_such(family, slope, verdict):
    model = fit(claims(family, 30_000, level=-5, slope=slope), **JOBS[family])
    assert model.metrics["validation"]["deviance_explained"] < 0.05
    assert model.diagnosis["verdict"] == verdict


def test_folds_share_rare_events():
    targets = (np.arange(1000) % 100 == 0) * 7.5
    places = at_random(0, False, [], None)(None, Block(Design(np.ones((1, 1000))), targets))
    assert np.histogram(places[targets > 0], 5, (0, 1))[0].tolist() == [2] * 5
    model = fit(claims("poisson", 20_000, level=-6), **JOBS["poisson"])
    assert model.metrics["validation"]["method"] == {"folds": 5}
    assert max(model.diagnosis["learning_curve"]["validation"]) < 0.1


TAILS = {
    "gamma": lambda random, rows: random.gamma(0.5, 2000, rows),
    "lognormal": lambda random, rows: random.lognormal(3, 2.5, rows),
    "zeros": lambda random, rows: random.lognormal(6, 2, rows) * (random.random(rows) < 0.01),
    "counts": lambda random, rows: random.negative_binomial(0.1, 0.05, rows) * 1.0,
}


@pytest.mark.parametrize("tail", TAILS)
def test_a_long_tail_is_no_outlier_but_a_stand_in_among_it_is(tail):
    for seed in range(6):
        random = np.random.default_rng(seed)
        table = pd.DataFrame({"x": random.normal(size=1200), "y": TAILS[tail](random, 1200)})
        assert not warned(exact(table, family="tweedie"), "outlier")
        table.loc[5, "y"] = 999999
        assert warned(exact(table, family="tweedie"), "outlier") == {"y"}


def test_a_large_exposure_explains_a_large_count():
    table = claims("poisson", level=3)
    table.loc[0, ["years", "y"]] = 1e5, 2e6
    assert not warned(exact(table, **JOBS["poisson"]), "outlier")
    table.loc[0, ["years", "y"]] = 9999, 20
    assert warned(exact(table, **JOBS["poisson"]), "outlier") == {"years"}
    table.loc[0, ["years", "y"]] = 1, 2e6
    assert warned(exact(table, **JOBS["poisson"]), "outlier") == {"y"}


@pytest.mark.parametrize("family", JOBS)
def test_a_multiple_of_the_target_leaks_through_any_link(family):
    table = claims(family, 600)
    assert warned(fit(table.assign(billed=1.2 * table.y), **JOBS[family]), "leakage") == {"billed"}


def test_columns_that_mark_the_events_leak():
    table = claims("poisson", 2000, level=-3)
    paid = table.y * np.random.default_rng(0).gamma(2, 500, len(table))
    for cells in (paid, paid.replace(0, np.nan), np.where(table.y, "claimed", "none")):
        assert warned(fit(table.assign(late=cells), **JOBS["poisson"]), "leakage") == {"late"}


def test_a_shut_shop_is_no_leak():
    table = claims("poisson", 700, level=5).assign(shut=np.arange(700) % 7 == 0)
    assert not warned(fit(table.assign(y=table.y * ~table.shut), **JOBS["poisson"]), "leakage")


def test_large_counts_with_their_own_noise_do_not_leak():
    assert fit(claims("poisson", level=10), **JOBS["poisson"]).diagnosis["verdict"] == "good"


@pytest.mark.parametrize("level", [-5, 0])
def test_counts_by_a_few_categories_are_no_copies(level):
    table = claims("poisson", 5000, level).round({"age": 0, "years": 0}).query("years > 0")
    assert "together" not in fit(table, **JOBS["poisson"]).metrics["validation"]["method"]


def test_the_latest_rows_are_predicted_with_their_exposure():
    table = claims("poisson", 1000, level=2).assign(day=pd.date_range("2020", periods=1000))
    table.loc[800:, ["years", "y"]] = claims("poisson", 1000, level=4)[["years", "y"]][800:]
    table.loc[800:, "years"] *= np.exp(2)
    forward = fit(table, **JOBS["poisson"]).metrics["forward"]
    assert forward["predicted_total"] == pytest.approx(forward["actual_total"], rel=0.15)
