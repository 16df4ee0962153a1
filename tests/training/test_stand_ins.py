import numpy as np
import pandas as pd
import pytest

from tests.fitting import exact, fit, warned, warning


def people(rows=500, seed=0):
    random = np.random.default_rng(seed)
    age = random.integers(20, 70, rows).astype(float)
    return pd.DataFrame(
        {
            "age": age,
            "income": random.uniform(0, 90_000, rows).round(),
            "rating": random.integers(1, 6, rows).astype(float),
            "y": (2 * age + random.normal(0, 5, rows)).round(1),
        }
    )


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("age", [-999]),
        ("age", [-1]),
        ("age", [500]),
        ("age", [-9, 998, 999]),
        ("age", [1e30]),
        ("income", [-999]),
        ("income", [888888, 999999]),
        ("rating", [99]),
        ("y", [-999]),
        ("y", [999999999]),
    ],
)
def test_stand_ins_are_named_with_their_remedy(column, values):
    table = people()
    table.loc[: 3 * len(values) - 1, column], table.loc[20, "age"] = values * 3, np.nan
    model = fit(table)
    assert (warned(model, "outlier"), model.diagnosis["verdict"]) == ({column}, "suspect")
    remedy = ",".join(f"{value:.15g}" for value in values)
    assert f"?na={remedy}." in warning(model, "outlier").detail
    assert repr(column) in model.diagnosis["advice"]


def test_unvalidated_and_clustering_jobs_name_them_too():
    table = people()
    table.loc[7, "age"] = -999
    assert warned(exact(table), "outlier") == {"age"}
    assert warned(fit(table, target=None, task="clustering", clusters=2), "outlier") == {"age"}


def test_single_cells_are_found_among_many_rows():
    table = people(30_000)
    table.loc[[11, 12], "income"] = 888888, 999999
    assert "888888 and 999999 in 2 rows" in warning(exact(table), "outlier").detail


def test_a_date_can_stand_in():
    days = [*pd.date_range("2024-01-01", periods=495).strftime("%F"), *["1900-01-01"] * 5]
    assert "1900-01-01 in 5 rows" in warning(exact(people().assign(day=days)), "outlier").detail


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rows", [200, 20_000])
def test_long_tails_flags_and_tiers_are_no_stand_ins(rows, seed):
    random = np.random.default_rng(seed)
    table = people(rows, seed).assign(
        tail=random.lognormal(0, 2, rows),
        claims=(random.pareto(1.5, rows) * 100).round() * (random.random(rows) < 0.3),
        flag=1000 * (random.random(rows) < 0.02),
        price=random.choice([9, 19, 29, 99], rows),
        frost=random.integers(-1, 30, rows),
    )
    assert not warned(exact(table), "outlier")
