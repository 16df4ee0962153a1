"""The quick ways to read a column give what the full rules give."""

import random

import numpy as np
import polars as pl
import pytest

from service.table.cells.column import Cells
from service.table.profile.evidence import gather_evidence

ODD = ["007", "-0", "+5", "+441632960123", "1.0", "1.e3", "1e3", " 4", "", "NA", "9" * 16, "-01"]


@pytest.mark.parametrize("odd", [None, "0", "-10", "9" * 15, *ODD])
def test_one_odd_cell_among_whole_numbers_is_never_missed(odd):
    chance = random.Random(0)
    texts = [str(chance.randint(-(10**digits), 10**digits)) for digits in range(15)]
    series, rows = pl.Series([*texts, "1000", None, odd]), np.arange(18)
    quick, full = Cells(series, ()), Cells(series, (), quick=False)
    np.testing.assert_array_equal(quick.measures("."), full.measures("."))
    for kind in ("number", "code"):
        assert gather_evidence(quick, rows).fits[kind] == gather_evidence(full, rows).fits[kind]
