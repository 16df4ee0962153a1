import numpy as np
import pytest

from service.pages.usual import usual_values
from tests.fitting import fit, stored


def usual(**columns):
    rows = len(next(iter(columns.values())))
    table = {**columns, "y": np.random.default_rng(1).normal(size=rows)}
    return usual_values(fit(stored(table), target="y", validation="none"))


@pytest.mark.parametrize("seed", range(5))
def test_a_column_of_few_values_starts_from_one_of_them(seed):
    random = np.random.default_rng(seed)
    choices = {"baths": [0.75, 1, 2.25, 3.5], "dose": [10, 40], "rate": [0.013, 0.027, 0.31]}
    columns = {name: random.choice(values, 240) for name, values in choices.items()}
    # Its median lies between the two.
    columns["dose"] = random.permutation([10] * (116 + seed) + [40] * (124 - seed))
    assert all(float(value) in choices[name] for name, value in usual(**columns).items())


@pytest.mark.parametrize("rows", [4, 9, 201])
def test_no_single_row_gives_its_value(rows):
    pay = np.random.default_rng(rows).lognormal(10, 1, rows).round(2)
    value = float(usual(pay=pay)["pay"])
    assert pay.min() < value < pay.max()
    assert value not in pay


def test_a_category_starts_empty_where_most_rows_were():
    assert usual(pool=["big", "small", None, None, None] * 8, town=["a", "b", "b", "b"] * 10) == {
        "pool": "",
        "town": "b",
    }
