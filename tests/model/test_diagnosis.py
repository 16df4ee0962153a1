import tracemalloc

import numpy as np
import pytest

from tests.training import fit, standardised, stored, synthetic, warned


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
