"""Each family converges from its own start, or says what is wrong with the table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from service.errors import InvalidInputError
from tests.families.generated import every_log_link, every_name, generated, peer
from tests.fitting import ask, exact, fit, warning

HARD = {
    "millions": {"level": 15},
    "ten orders": {"level": 11, "reach": 8},
    "rare events": {"level": -5, "rows": 6000},
    "rare events in many rows": {"level": -5, "rows": 60_000},
}


@every_log_link
@pytest.mark.parametrize("case", HARD)
def test_it_converges_from_the_default_start(family, case):
    table, options = generated(family, **HARD[case])
    model = fit(table, **options)
    assert (model.fit.converged, model.fit.l2) == (True, 0)
    assert not warning(model, "separation")
    expected = peer(table, model)
    assert_allclose(model.theta, expected.params, rtol=1e-8)
    assert_allclose(model.inference.std_errors, expected.bse, rtol=1e-6)


@pytest.mark.parametrize("family", ["poisson", "gamma", "tweedie"])
def test_levels_of_every_size_each_get_their_own_mean(family):
    y = np.outer(10.0 ** np.arange(11), [1, 2, 6]).ravel()
    table = pd.DataFrame({"kind": np.repeat(list("abcdefghijk"), 3), "y": y})
    model = exact(table, family=family)
    assert model.fit.converged
    assert_allclose(ask(model, table).predictions, table.groupby("kind").y.transform("mean"), 1e-6)


@pytest.mark.parametrize(
    ("family", "extra"),
    [("poisson", {}), ("negative_binomial", {}), ("binomial", {})]
    + [("tweedie", {"power": power}) for power in (1.1, 1.5, 1.95)],
    ids=str,
)
@pytest.mark.parametrize("level", ["A", "z"], ids=["reference", "last"])
@pytest.mark.parametrize("sizes", [{}, {"level": 11, "reach": 6}], ids=["small", "wide"])
def test_a_level_with_only_zeros_is_named_and_held_back(family, extra, level, sizes):
    table, options = generated(family, **({} if family == "binomial" else sizes))
    table["kind"] = table.kind.replace("a", "aa")
    table.loc[:6, ["kind", "y"]] = level, 0
    model = fit(table, **options, **extra)
    rest = exact(table[7:], **options, **extra)
    assert (model.fit.converged, model.fit.l2) == (True, 0)
    assert f"'kind={level}' has 7 rows, and is never above 0" in warning(model, "separation").detail
    assert_allclose(ask(model, table[7:]).predictions, ask(rest, table[7:]).predictions, 1e-7)
    assert model.inference.std_errors[1:3] == approx(rest.inference.std_errors[1:3], rel=0.01)
    held, usual = (ask(model, table[:7].assign(kind=kind)).predictions for kind in (level, "c"))
    assert ((held > 0) & (held < usual)).all()


def test_a_step_does_not_leap_along_a_flat_side_of_the_loss():
    table, options = generated("negative_binomial", level=11, reach=6)
    table.loc[:6, ["kind", "y"]] = "A0", 0
    model = exact(table, l2=1e-4, **options)
    assert model.fit.converged
    assert model.fit.iterations < 40


def test_a_perfect_fit_is_no_separation():
    model = exact({"x": [0, 1, 2, 3], "y": [1, 2, 4, 8]}, family="poisson")
    assert (model.fit.converged, model.warnings) == (True, [])
    assert model.theta == approx([0, np.log(2)], abs=1e-12)


@every_name
def test_a_far_held_out_row_leaves_the_figures_finite(family):
    table, options = generated(family, 100)
    table.loc[0, "x0"] = 1e7
    assert np.isfinite(fit(table, **options).metrics["validation"]["deviance"])


@every_name
def test_rows_in_which_nothing_could_happen_are_left_out(family):
    table, options = generated(family if family != "gamma" else "tweedie")
    empty = table[:3].assign(size=[0, 0, np.nan], y=0)
    model = exact(pd.concat([table, empty]), **options)
    assert warning(model, "rows_left_out").detail.startswith("3 of 503 rows")
    assert_allclose(model.theta, exact(table, **options).theta, rtol=1e-9)


@pytest.mark.parametrize(
    ("y", "size", "options", "words"),
    [
        ([1, -3, 2], 1, {"family": "poisson"}, "'y' holds -3"),
        ([1, -0.5, 2], 1, {"family": "tweedie", "missing": "drop"}, "'y' holds -0.5"),
        ([1, 0, 2], 1, {"family": "gamma"}, "tweedie.*'y' holds 0"),
        ([0, 0, 0], 1, {"family": "poisson"}, "0 in every row"),
        (list("abc"), 1, {"family": "gamma"}, "numeric target"),
        ([1, 4, 2], [1, 0, 1], {"family": "poisson", "exposure": "size"}, "'y' is 4.*'size' is 0"),
        ([1, 4, 2], [1, -2, 1], {"family": "gamma", "exposure": "size"}, "holds -2"),
        ([1, 4, 2], 1, {"exposure": "size"}, "needs family"),
        ([1, 4, 2], 1, {"family": "poisson", "exposure": "y"}, "also be the target"),
        ([1, 4, 2], 3, {"family": "binomial", "trials": "size"}, "outnumber"),
        ([0.1, 0.4, 0.2], 9, {"family": "binomial", "trials": "size"}, "not shares"),
        ([3, 3, 3], 3, {"family": "binomial", "trials": "size"}, "Every trial"),
        ([1, 4, 2], 9, {"family": "binomial"}, "column of trials"),
        ([1, 4, 2], 9, {"family": "poisson", "trials": "size"}, "'binomial'"),
        ([1, 4, 2], 9, {"family": "binomial", "trials": "size", "threshold": 0.2}, "threshold"),
        ([1, 0, 1], 1, {"family": "multinomial"}, "three or more"),
        ([1, 4, 2], 1, {"family": "gamma", "power": 1.2}, "'tweedie'"),
        ([1, 4, 2], 1, {"family": "poisson", "task": "classification"}, "is for regression"),
        ([1, 0, 1], 1, {"family": "poisson", "class_weight": "balanced"}, "class_weight"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(y, size, options, words):
    with pytest.raises(InvalidInputError, match=words):
        exact({"x": [1, 5, 2], "size": size, "y": y}, **options)


@pytest.mark.parametrize("size", [None, -1])
def test_a_prediction_needs_its_exposure(size):
    table, options = generated("poisson")
    rows = table[:2].to_dict("records")
    with pytest.raises(InvalidInputError, match="Row 1: the exposure 'size'"):
        ask(exact(table, **options), [rows[0], rows[1] | {"size": size}])


def test_a_prediction_that_overflows_is_refused():
    table, options = generated("poisson")
    with pytest.raises(InvalidInputError, match="'x0' is so large"):
        ask(exact(table, **options), table[:1].assign(x0=1e9))
