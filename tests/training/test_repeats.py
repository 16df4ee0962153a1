"""Validation of rows that are counted, totalled or copied."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.fitting import articles, exact, fit, stored, synthetic, warning


def totals(seed=0):
    random, rows = np.random.default_rng(seed), []
    for (rank, shop), plan in product(enumerate("abcdef"), ["basic", "pro"]):
        yes = random.binomial(400, 0.1 + 0.12 * rank + 0.1 * (plan == "pro"))
        rows += [(shop, plan, 1, yes), (shop, plan, 0, 400 - yes)]
    return pd.DataFrame(rows, columns=["shop", "plan", "y", "n"])


def expanded(table):
    return table.loc[table.index.repeat(table.n)].drop(columns="n")


def shops(rows, seed=0):
    random = np.random.default_rng(seed)
    names = [f"s{number}" for number in random.integers(0, 3 * rows, rows)]
    return pd.DataFrame(
        {"shop": names, "x": random.normal(size=rows), "y": random.integers(0, 2, rows)}
    )


@pytest.mark.parametrize("memory", [np.inf, 0])
@pytest.mark.parametrize("rows", [4, 24])
def test_counts_are_validated_as_the_expanded_table(rows, memory):
    table = totals()[:rows]
    counted, whole = fit(table, counts="n", given={"memory_bytes": memory}), fit(expanded(table))
    found, expected = counted.metrics["validation"], whole.metrics["validation"]
    assert (found["rows"], found["method"]) == (expected["rows"], {"folds": 5})
    assert found["log_loss"] == approx(expected["log_loss"], rel=0.01)
    assert counted.diagnosis["verdict"] == whole.diagnosis["verdict"]
    sizes = [model.diagnosis["learning_curve"]["rows"] for model in (counted, whole)]
    assert sizes[0] == approx(sizes[1], rel=0.2)
    assert counted.warnings == whole.warnings


def test_counts_of_one_change_no_metric():
    table = synthetic(200, 3)
    found = fit(table.assign(n=1), counts="n").metrics["validation"]
    assert found["rmse"] == approx(fit(table).metrics["validation"]["rmse"])


def test_large_counts_get_a_holdout():
    found = fit(totals().eval("n = n * 1000000"), counts="n").metrics["validation"]
    assert (found["method"], found["rows"]) == ({"holdout": 0.2}, approx(96e7, rel=1e-3))


def test_an_ordered_split_goes_by_counts():
    table = synthetic(100, 1).assign(t=range(100), n=[1] * 80 + [16] * 20)
    model = fit(table, counts="n", validation={"order": "t", "holdout": 0.2})
    assert model.metrics["validation"]["rows"] == approx(80, abs=16)


@pytest.mark.parametrize("seed", range(3))
def test_weighted_totals_do_not_teach_the_opposite(seed):
    model = fit(totals(seed), weights="n", seed=seed)
    found = model.metrics["validation"]
    assert (found["method"]["together"], found["auc"] > 0.55) == (True, True)
    assert model.theta == approx(exact(expanded(totals(seed))).theta)


def test_too_few_totals_are_not_validated():
    assert "as counts" in warning(fit(totals()[:12], weights="n"), "not_validated").detail


@pytest.mark.parametrize(
    ("rows", "options"),
    [(300, {}), (300, {"given": {"memory_bytes": 0}}), (2100, {"l2": 1})],
)
def test_copied_noise_does_not_pass_for_skill(rows, options):
    model = fit(pd.concat([shops(rows)] * 10), **options)
    assert (model.metrics["validation"]["auc"] < 0.6, model.diagnosis["verdict"]) == (
        True,
        "suspect",
    )
    assert f"{9 * rows:,} of {10 * rows:,} rows" in warning(model, "copied_rows").detail


def test_counted_copies_are_kept_together_too():
    table = shops(300).assign(n=np.random.default_rng(1).integers(5, 15, 300))
    assert fit(table, counts="n").metrics["validation"]["auc"] < 0.6


def test_copied_texts_are_kept_together():
    table = articles(150).assign(y=np.random.default_rng(0).integers(0, 2, 150))
    model = fit(pd.concat([table] * 4), l2=0.01, types={"story": "text"})
    assert model.metrics["validation"]["auc"] < 0.65


def test_an_oversampled_class_is_copies():
    table = synthetic(3000, 3).assign(y=1 * (np.arange(3000) < 30))
    assert warning(fit(pd.concat([table, *[table[:30]] * 3])), "copied_rows")


def test_copies_are_found_in_a_sample_of_many_distinct_rows():
    table = synthetic(40_000, 2)
    model = fit(pd.concat([table, table[:10_000]]))
    assert "About 20% of 50,000" in warning(model, "copied_rows").detail
    assert model.metrics["validation"]["rows"] == approx(10_000, rel=0.05)


def test_rows_alike_by_chance_or_by_nature_are_not_copies():
    flags = (synthetic(400, 2).rank() > 200).astype(int)
    orders = pd.concat([synthetic(40, 3)] * 10).assign(y=flags.y.to_numpy())
    idle = synthetic(400, 3) * (np.arange(400) < 250)[:, None]
    grid = pd.DataFrame(np.random.default_rng(0).integers(0, 20, (2000, 2)), columns=["a", "b"])
    for table in (flags, flags.eval("y = x0 + x1"), orders, idle, grid.eval("y = a * b")):
        assert not warning(fit(table), "copied_rows")


def test_a_validation_dataset_keeps_its_counts():
    found, expected = (
        fit(
            totals(), counts="n", validation={"dataset": "d"}, given={"validation": stored(other)}
        ).metrics["validation"]
        for other in (totals(1).rename(columns=str.upper), expanded(totals(1)))
    )
    assert (found["rows"], found["log_loss"]) == approx((expected["rows"], expected["log_loss"]))


def test_a_lone_category_is_not_memorised_from_uneven_copies():
    table = shops(400).assign(n=np.random.default_rng(1).integers(5, 12, 400))
    assert fit(expanded(table), features=["shop"]).metrics["validation"]["auc"] < 0.6


def test_there_may_be_more_folds_than_counted_rows():
    model = fit(totals()[:4], counts="n", validation={"folds": 6})
    assert model.metrics["validation"]["method"] == {"folds": 6}
