import tracemalloc

import numpy as np
import pandas as pd
import pytest

from tests.fitting import fit, standardised, stored, synthetic, warned, warning


def parabola(rows, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, rows)
    return {"x": x, "y": 2 * x**2 - x + random.standard_normal(rows)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("rows", "degree", "verdict"),
    [(150, 1, "underfit"), (20, 1, "underfit"), (150, 2, "good"), (15, 10, "overfit")],
)
def test_the_verdict_on_a_curve(rows, degree, verdict, seed):
    assert fit(parabola(rows, seed), degree=degree, l2=0).diagnosis["verdict"] == verdict


def test_a_round_boundary_needs_a_higher_degree():
    table = standardised(synthetic(400, 2))
    table["y"] = (
        np.hypot(table.x0, table.x1) + np.random.default_rng(7).normal(0, 0.3, 400) > 1.2
    ) * 1
    assert "degree 2" in fit(table).diagnosis["advice"]
    assert fit(table, degree=2).diagnosis["verdict"] == "good"


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_noise_alone_is_not_underfit(classes, seed):
    assert fit(synthetic(500, 4, classes, seed)).diagnosis["verdict"] == "good"


@pytest.mark.parametrize(
    ("options", "words"),
    [({"l2": 1e5}, "penalty"), ({"learning_rate": 1e-4, "iterations": 5}, "iterations")],
)
def test_underfit_names_its_real_cause(options, words):
    diagnosis = fit(synthetic(500, 3, seed=1), **options).diagnosis
    assert (diagnosis["verdict"], words in diagnosis["advice"]) == ("underfit", True)


def test_the_learning_curve_closes_as_rows_are_added():
    curve = fit(synthetic(500, 10), l2=0).diagnosis["learning_curve"]
    gaps = np.subtract(curve["validation"], curve["train"])
    assert curve["rows"] == pytest.approx([25, 50, 100, 200, 400], abs=3)
    assert gaps[0] > 3 * gaps[-1] > 0


def test_parts_of_a_total_leak_together():
    table = synthetic(300, 4)
    table["online"] = np.random.default_rng(2).standard_normal(300)
    assert warned(fit(table.assign(shop=table.y - table.online)), "leakage") == {"online", "shop"}


def test_each_copy_of_the_target_leaks_alone():
    table = synthetic(300, 4)
    assert warned(fit(table.assign(cents=100 * table.y, taxed=1.2 * table.y)), "leakage") == {
        "cents",
        "taxed",
    }


def test_a_category_that_gives_the_class_away_leaks():
    table = synthetic(300, 3, 2)
    reason = np.where(table.y, np.where(table.index % 2, "price", "moved"), "none")
    assert warned(fit(table.assign(reason=reason)), "leakage") == {"reason"}


def test_a_good_model_is_not_a_leak():
    table = synthetic(300, 3)
    assert not warned(
        fit(table.assign(y=standardised(table).sum(axis=1) + 0.2 * table.y)), "leakage"
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_leak_is_found_however_rare_its_class(seed):
    table = synthetic(30_000, 2, seed=seed)
    table["y"] = (table.y.rank() <= 20) * 1
    assert warned(fit(table.assign(refund=table.y * 9.5)), "leakage") == {"refund"}


def test_a_leak_is_found_beside_thousands_of_levels_in_little_memory():
    table = synthetic(30_000, 1).assign(shop=[f"s{i % 5000}" for i in range(30_000)])
    dataset = stored(table.assign(cents=table.y * 100))
    tracemalloc.start()
    model, (_, peak) = fit(dataset, l2=1), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (warned(model, "leakage"), peak < 10**8) == ({"cents"}, True)


def test_a_line_through_its_points_is_not_a_leak():
    assert fit({"x": range(50), "y": range(1, 101, 2)}).warnings == []


def noise(rows, width, seed=0):
    cells = np.random.default_rng(seed).normal(size=(rows, width + 1)).round(4)
    return pd.DataFrame(cells, columns=[*(f"x{n}" for n in range(width)), "y"])


@pytest.mark.parametrize("seed", range(3))
def test_a_bowl_is_found_among_many_columns(seed):
    table = noise(2000, 60, seed).eval("y = 3 * x3 ** 2 + x0 + y / 3")
    assert "degree 2" in fit(table).diagnosis["advice"]


@pytest.mark.parametrize("column", ["x1", "y"])
@pytest.mark.parametrize("far", [999999999, -9999])
def test_a_stand_in_for_unknown_is_named(column, far):
    table = noise(500, 3).eval("y = x0 + x1 + y")
    table.loc[[7, 8], column], table.loc[9, "x1"] = far, np.nan
    model = fit(table)
    assert warned(model, "outlier") == {column}
    assert f"?na={far}" in warning(model, "outlier").detail
    assert repr(column) in model.diagnosis["advice"]


def test_a_long_tail_or_a_rare_flag_is_no_outlier():
    table = noise(20_000, 2).eval("x0 = exp(1.5 * x0)").eval("x1 = 1000 * (x1 > 3.5)")
    assert not warned(fit(table), "outlier")


def test_balanced_classes_that_are_ranked_well_are_not_called_a_guess():
    table = noise(3000, 2).eval("y = 1 * (2 * x0 + y > 4)")
    assert "guess" not in fit(table, class_weight="balanced").diagnosis["advice"]


def test_a_skewed_number_that_only_one_class_has_is_leakage():
    table = noise(1000, 3).eval("y = 1 * (x0 + y > 0)").eval("x1 = y * exp(3 + 2 * x1)")
    assert warned(fit(table), "leakage") == {"x1"}


@pytest.mark.parametrize("seed", range(3))
def test_a_few_positives_in_a_large_table_are_all_held_out(seed):
    table = noise(25_000, 3, seed).assign(y=1 * (np.arange(25_000) % 4200 == 7))
    model = fit(table)
    assert sum(model.metrics["validation"]["confusion_matrix"][1]) == 6
    assert model.diagnosis["verdict"] == "good"


def test_copies_of_rows_are_named_but_rows_alike_by_chance_are_not():
    assert "200 of 300 rows" in warning(fit(pd.concat([noise(100, 40)] * 3)), "copied_rows").detail
    flags = (noise(400, 2) > 0).astype(int)
    orders = pd.concat([noise(40, 3)] * 10).assign(y=flags.y.to_numpy())
    for table in (flags, flags.assign(y=flags.x0 + flags.x1), orders):
        assert not warning(fit(table), "copied_rows")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"learning_rate": 50, "iterations": 200}, "lower learning_rate"),
        ({"learning_rate": 0.01, "tolerance": 0.5}, "lower tolerance"),
    ],
)
def test_a_descent_that_ends_far_from_the_optimum_is_validated_as_it_is(options, advice):
    table = noise(1000, 3).eval("y = 1 * (4 * x0 + 3 * x1 + 1.7 * y > 0)")
    model, best = fit(table, **options), fit(table)
    assert model.metrics["validation"]["log_loss"] > 1.3 * best.metrics["validation"]["log_loss"]
    assert advice in model.diagnosis["advice"]
