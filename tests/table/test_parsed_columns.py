import random

import numpy as np
import pytest

from service.errors import InvalidInputError
from service.table import ColumnSpec
from service.table.cells.values import spell_level
from service.table.parsed_columns import read_column

CELLS = ["a", " a", "", None, True, False, 0, 1, 1.0, 2.5, "1", float("nan")]
LEVEL, NUMBER = ColumnSpec("c", "category"), ColumnSpec("x", "number")


def test_a_long_column_is_read_as_each_of_its_cells_is_alone():
    chance = random.Random(0)
    for _ in range(300):
        values = chance.choices(chance.sample(CELLS, 3), k=chance.choice([3, 40]))
        words = read_column(values, LEVEL, print)
        read = [words.values[code] if code >= 0 else "" for code in words.codes]
        assert read == [spell_level(value, LEVEL.spelling) for value in values]


@pytest.mark.parametrize("bad", ["two", [2], float("inf")])
def test_a_bad_cell_is_named_by_its_first_row(bad):
    with pytest.raises(InvalidInputError, match="row 30"):
        read_column(["1"] * 30 + [bad, "3", bad], NUMBER, print)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u8"])
def test_an_array_is_read_as_its_list_is(dtype):
    values = np.array([0, 1.1, 100], dtype)
    assert read_column(values, NUMBER, print).tolist() == values.tolist()
    words, listed = (read_column(each, LEVEL, print) for each in (values, values.tolist()))
    assert words.values == listed.values


def test_an_infinity_in_an_array_is_refused():
    with pytest.raises(InvalidInputError, match="row 1"):
        read_column(np.array([1, np.inf]), NUMBER, print)
