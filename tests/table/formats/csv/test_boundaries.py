import csv
import io
import random

import pytest

from service.table.formats import bitmasks
from service.table.formats.csv.boundaries import find_boundaries


@pytest.mark.parametrize("seed", range(40))
def test_records_end_where_a_parser_ends_them(seed, monkeypatch):
    monkeypatch.setattr(bitmasks, "_PIECE_BYTES", 24)
    r = random.Random(seed)
    cell = lambda: "".join(r.choices('ab,"\né', k=r.choice([1, 2, 70])))  # noqa: E731
    rows = [[cell() for _ in range(r.randint(1, 4))] for _ in range(r.randint(1, 30))]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    reader = csv.reader(io.StringIO(text.getvalue()))
    found = find_boundaries(f"\n{text.getvalue()}".encode(), ",")
    assert found.ends.tolist() == [reader.line_num for _ in reader]
    assert found.separators == sum(len(row) - 1 for row in rows)


@pytest.mark.parametrize("line", ['a"b",c', '"a"b,c', '"a,b', '"a" ,b'])
def test_a_stray_quote_is_seen_at_any_place_in_a_word_of_bits(line):
    assert not any(find_boundaries(f"\n{'x' * n},{line}\n".encode(), ",") for n in range(130))
