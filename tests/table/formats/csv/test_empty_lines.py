"""Empty lines do not send a block to the slow reader, and leave every row its line."""

import random

import pytest

from service.errors import InvalidInputError
from service.table.formats.csv import reader
from tests.table.tables import load


@pytest.mark.parametrize("word", ["a", '"a\n\nb"'])
@pytest.mark.parametrize("seed", range(4))
def test_empty_lines_anywhere_change_nothing(word, seed, monkeypatch):
    monkeypatch.setattr(reader._Reader, "_parse_strictly", None)
    chance, rows = random.Random(seed), [f"{n},{word}\n" for n in range(60)]
    gaps = [chance.choice([0, 0, 0, 1, 2]) for _ in rows]
    spaced = "x,w\n" + "".join(row + "\n" * gap for row, gap in zip(rows, gaps, strict=True))
    assert load(spaced).columns == load("x,w\n" + "".join(rows)).columns
    with pytest.raises(InvalidInputError, match=f"line {spaced.count(chr(10)) + 1},"):
        load(spaced + "oops,a\n")
