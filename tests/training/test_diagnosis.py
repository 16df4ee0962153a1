import tracemalloc

import numpy as np
import pandas as pd
import pytest

from tests.fitting import fit, standardised, stored, synthetic, warned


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
    assert model.diagnosis["verdict"] == "weak"


@pytest.mark.parametrize("classes", [0, 2])
def test_noise_is_weak(classes):
    table = synthetic(1000, 2).assign(y=synthetic(1000, 1, classes, seed=9).y)
    assert fit(table).diagnosis["verdict"] == "weak"


@pytest.mark.parametrize("blank", [0.1, 0.4])
@pytest.mark.parametrize("kind", ["number", "category", "side"])
def test_a_leak_is_found_through_its_blanks(kind, blank):
    table = synthetic(1000, 3, 0 if kind == "number" else 2)
    leak = table.y.map({0: "stayed", 1: "left"}) if kind == "category" else 100 * table.y
    if kind == "side":
        leak += np.random.default_rng(3).uniform(0, 90, 1000)
    model = fit(table.assign(leak=leak.mask(np.random.default_rng(1).random(1000) < blank)))
    assert (warned(model, "leakage"), model.diagnosis["verdict"]) == ({"leak"}, "suspect")


@pytest.mark.parametrize(
    ("rows", "width", "classes", "options"),
    [(200, 3, 0, {}), (3000, 40, 0, {}), (600, 3, 2, {"class_weight": "balanced"})],
)
def test_the_learning_curve_ends_at_the_metrics(rows, width, classes, options):
    model = fit(synthetic(rows, width, classes), **options)
    found = model.metrics["validation"]
    expected = found["log_loss"] if classes else found["rmse"] ** 2 / 2
    *_, before, last = model.diagnosis["learning_curve"]["validation"]
    assert last == pytest.approx(expected)
    assert before == pytest.approx(expected, rel=0.15)


def dated(rows, bend):
    table = noise(rows, 2).assign(day=pd.date_range("2024-01-01", periods=rows))
    return table.assign(y=table.y + 3 * table.x0 + bend * (np.arange(rows) - 0.8 * rows).clip(0))


@pytest.mark.parametrize("memory", [np.inf, 0])
def test_forward_metrics_are_those_of_the_latest_fifth(memory):
    table = dated(100, bend=0.2)
    table["born"] = np.random.default_rng(0).permutation(pd.date_range("1970-01-01", periods=100))
    model = fit(table.sample(frac=1, random_state=0), l2=0, given={"memory_bytes": memory})
    days = (table.born - table.born.min()).dt.days
    x = np.c_[np.ones(100), table.x0, table.x1, table.index, days]
    errors = x[80:] @ np.linalg.lstsq(x[:80], table.y[:80])[0] - table.y[80:]
    found = model.metrics["forward"]
    assert (found["rows"], found["method"]) == (20, {"holdout": 0.2, "order": "day"})
    assert found["mae"] == pytest.approx(errors.abs().mean())
    assert "times as high" in model.diagnosis["advice"]


def test_a_steady_table_holds_up_and_an_undated_one_has_no_forward_metrics():
    table = dated(1000, bend=0)
    table.loc[:49, "day"] = pd.NaT
    model = fit(table)
    assert (model.metrics["forward"]["rows"], model.diagnosis["verdict"]) == (190, "good")
    assert "not do clearly worse" in model.diagnosis["advice"]
    assert "forward" not in fit(table, exclude=["day"]).metrics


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
