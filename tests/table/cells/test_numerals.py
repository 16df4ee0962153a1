import math
import random

import numpy as np
import polars as pl
import pytest

from service.table.cells.column import Cells
from service.table.cells.numerals import MARKS, MISSING_WORDS, read_number

SPELLINGS = {
    ".": {"+.5": 0.5, "1e-3": 0.001, "1,234.5": 1234.5, "12,34,567": 1234567, "1'234": 1234},
    ",": {"1.234,5": 1234.5, "1\u202f234,5 €": 1234.5, "-0,5": -0.5, "EUR 5": 5},
}
SPELLINGS[","] |= {"12,-": 12, "1.200,– €": 1200, "- €": 0, "12,5-": -12.5, "5 SEK": 5}
SPELLINGS["."] |= {
    "(1,200)": -1200,
    "5-": -5,
    "−5": -5,
    "-$5": -5,
    "$-5": -5,
    "１２": 12,
    "1.1%": 0.011,
    "CHF 12.-": 12,
    "$   -": 0,
    "$   1,200.50": 1200.5,
    "Rs. 5": 5,
}


@pytest.mark.parametrize("mark", MARKS)
def test_numbers_are_read_as_people_write_them(mark):
    assert {text: read_number(text, mark) for text in SPELLINGS[mark]} == SPELLINGS[mark]


@pytest.mark.parametrize(
    "text",
    ["1,23", "0,123", "1_000", "0x10", "1-2", "--1", "(1", "1e999", "inf", "5 kg", "10²", "①"],
)
def test_other_things_are_no_numbers(text):
    assert math.isnan(read_number(text, "."))


@pytest.mark.parametrize("seed", range(20))
def test_a_column_reads_as_its_cells_do_one_by_one(seed):
    chance = random.Random(seed)
    parts = [*"0123456789..,,-+e$%() ²１", "123", "456", "000", "EUR"]
    texts = ["".join(chance.choices(parts, k=chance.randint(1, 5))).strip() for _ in range(1000)]
    cells = Cells(pl.Series(texts), ())
    for mark in MARKS:
        alone = np.array([read_number(text, mark) for text in texts])
        alone[np.isnan(alone) & ~np.isin(texts, list(MISSING_WORDS))] = np.inf
        np.testing.assert_array_equal(cells.measures(mark), alone)


def test_a_cell_reads_alike_among_few_others_and_among_many():
    texts = ["1,5", "$-", "12,-", "NA", "ſ", "1e3", "٣", "TRUE", "İnf", "1 ſep 2020", "5 Kr", "x"]
    many = Cells(pl.Series(texts + [f"word {n}" for n in range(99)]), ())
    for way in (*MARKS, "dmy"):
        alone = [Cells(pl.Series([text]), ()).measures(way)[0] for text in texts]
        np.testing.assert_array_equal(many.measures(way)[: len(texts)], alone)
