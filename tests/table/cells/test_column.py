"""The quick ways to read a column give what the full rules give."""

import random

import numpy as np
import polars as pl
import pytest

from service.table.cells.column import Cells
from service.table.cells.distinct import Distinct
from service.table.cells.notation import plain_text
from service.table.options import Spelling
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


@pytest.mark.parametrize(
    "spelling",
    [
        Spelling(local=True),
        Spelling(bounds=True),
        Spelling(unit="kg", bounds=True),
        Spelling(unit="mW"),
    ],
)
def test_notation_is_cut_from_many_cells_as_from_one(spelling):
    stems = ["12", "１２", "<0.5", "≥ 3", "2024-01-31 09:30", "2024-01-31T09:30:05.5", "a", ""]
    ends = ["", "kg", " KGS.", " mW", " MW", "+01:00", " GMT-0530", "Z", " pm +02"]
    distinct = Distinct(pl.Series([stem + end for stem in stems for end in ends]))
    alone = [plain_text(text, spelling) for text in distinct.texts]
    assert distinct.plain_texts(spelling).to_list() == alone != distinct.texts


@pytest.mark.parametrize(("odd", "number"), [("12", 12), ("-3", -3), (" 7", 7), ("B12", None)])
def test_a_number_is_found_among_many_words(odd, number):
    cells = Cells(pl.Series(["red", "blue"] * 3000 + [odd]), ())

    assert cells.measures(".")[-2:].tolist() == [np.inf, np.inf if number is None else number]
