from itertools import permutations

import numpy as np
import pytest

from service.table.profile.sketch import Sketch, hash_numbers
from tests.table.tables import column, load, parquet


def test_a_profile_covers_every_chunk():
    x = np.r_[np.arange(200_000) % 50, np.nan, -0.0]
    table = load(parquet({"x": x, "kind": np.where(x < 10, "low", "high")}))
    numbers, kinds = table.description.columns
    assert (numbers.missing, numbers.distinct, numbers.min, numbers.max) == (1, 50, 0, 49)
    assert numbers.mean == pytest.approx(np.nanmean(x))
    assert numbers.sd == pytest.approx(np.nanstd(x, ddof=1), rel=1e-12)
    assert kinds.levels == {"high": 160_001, "low": 40_001}


@pytest.mark.parametrize("step", [1, 0.1, 1024])
def test_many_distinct_values_are_estimated_closely(step):
    sketch = Sketch(2**15)
    for part in np.split(np.arange(1_000_000.0) * step, 10):
        sketch.add(hash_numbers(part))
    assert sketch.count() == pytest.approx(1_000_000, rel=0.02)


@pytest.mark.parametrize(
    "name", ["PassengerId", "id", "index", "", "Unnamed: 0", "customer_no", "userid"]
)
def test_unique_whole_numbers_under_an_id_like_name_are_identifiers(name):
    assert load(column(range(30), name=name)).identifiers
    is_index = name in ("", "Unnamed: 0")
    assert load(column([*range(30), 0], name=name)).identifiers
    assert bool(load(column([*range(15)] * 2, name=name)).identifiers) == is_index
    assert not load(column([*range(30), 0.5], name=name)).identifiers


@pytest.mark.parametrize("name", ["x", "year", "paid", "price_index"])
def test_values_alone_never_make_a_number_an_identifier(name):
    assert not load(column(range(1990, 2020), name=name)).identifiers


def test_strings_that_nearly_all_differ_are_identifiers():
    assert load(column(f"Doe, Mr. John Paul {n}th" for n in [*range(30), 1, 2])).identifiers == [
        "x"
    ]
    assert not load(column(f"town {n % 15}" for n in range(30))).identifiers
    assert not load(column(["red", "green", "blue"])).identifiers


@pytest.mark.parametrize(
    "phrase", ["Shares fall as bank {} warns of losses", "银行{}警告亏损之后股价大幅下跌"]
)
def test_varied_phrases_are_text(phrase):
    table = load(column(map(phrase.format, range(30))))
    assert (table.types[0], table.identifiers) == ("text", [])
    assert load(column(map(phrase.format, [1, 2, 3] * 10))).types[0] == "category"


@pytest.mark.parametrize("other", [["LYON"], ["lyon"] * 15, ["Lyon\u00a0", "Ｌyon"]])
def test_a_word_in_another_case_is_the_same_level(other):
    table = load(column(other + ["Lyon"] * 20))
    assert set(table.columns["x"]) == {"Lyon"}
    assert (table.description.find("x").distinct, table.warnings) == (1, {"merged_levels"})


@pytest.mark.parametrize(
    "cells", [["AA", "Aa", "aa"] * 5, ["AA"] * 81 + ["Aa"] * 18 + ["aa"], ["AABB", "AaBb"] * 5]
)
def test_codes_that_differ_in_case_stay_apart(cells):
    assert load(column(cells)).columns["x"] == cells


def test_near_twins_are_named_but_kept():
    table = load(column(["Lyon"] * 9 + ["Lyon.", "A-", "A"]))
    [warning] = table.description.warnings
    assert warning.detail.endswith("'Lyon', 'Lyon.'.")
    assert table.description.find("x").distinct == 4


@pytest.mark.parametrize("case", [str.lower, str.capitalize])
def test_short_phrases_are_text_with_or_without_a_first_capital(case):
    phrases = [case(" ".join(words)) for words in permutations(["good", "dull", "plot", "cast"], 3)]
    assert load(column(phrases)).types[0] == "text"


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "__index_level_0__"])
def test_the_row_numbers_of_joined_frames_are_an_identifier(name):
    assert load(column([0, 1, 2, 0, 1], name=name)).description.columns[0].identifier
