import csv
import io
import random

import pytest

from tests.table.tables import load, refusal


@pytest.mark.parametrize("above", [1, 25, 100_000])
@pytest.mark.parametrize("rows", ["3,4,5\n", "3\n", "3\n3,4,5\n", "3,4,5\n3\n"])
def test_a_ragged_row_is_refused_by_its_line(rows, above):
    assert f"Line {above + 2} has" in refusal("x,y\n" + "1,2\n" * above + rows + "1,2\n" * 3).detail


@pytest.mark.parametrize("row", ['1,"open\n', '1,"a "b" c"\n'])
def test_a_bad_quote_is_refused_by_its_line(row):
    assert "line 202" in refusal("x,y\n" + "1,a\n" * 200 + row + '1,"b"\n').detail


def test_lines_are_counted_through_quoted_line_breaks():
    assert "line 42" in refusal("x,y\n" + '1,"a\nb"\n' * 20 + "oops,c\n").detail


def test_a_quote_within_a_bare_cell_is_a_character():
    assert load('x,y\n5" pipe,1\n6" pipe,2\n').columns["x"] == ['5" pipe', '6" pipe']


@pytest.mark.parametrize("first", ["#a", "x^2", "\x1f"])
def test_no_row_is_taken_for_a_comment_or_a_compressed_file(first):
    assert load(f"x,y\n{first},1\nb,2\n", encoding="utf-8").columns["y"] == [1, 2]


@pytest.mark.parametrize("seed", range(4))
def test_whatever_the_csv_module_writes_is_read_back(seed):
    chance = random.Random(seed)
    cells = ["a" + "".join(chance.choices('é,;"\n #', k=size)) + "z" for size in range(12)]
    rows = [chance.choices(cells, k=2) for _ in range(80_000)]
    csv.writer(text := io.StringIO(), delimiter=",;"[seed % 2], quoting=seed // 2).writerows(
        [["x", "y"], *rows]
    )
    columns = load(text.getvalue(), types={"x": "text", "y": "text"}).columns
    assert list(map(list, zip(*columns.values(), strict=True))) == rows


@pytest.mark.parametrize("text", ["x;y\n1,5;2,5\n", "x  y\n 1.5 2.5\n", 'x,y\n"1,5","2,5"\n'])
def test_the_separator_is_told_from_the_rows(text):
    assert load(text).columns == {"x": [1.5], "y": [2.5]}


def test_a_separator_can_be_given():
    assert load("x:y\n1:2\n", separator=":").columns == {"x": [1], "y": [2]}
    assert refusal("x,y\n1,2\n", separator="ab").code == "bad_option"


def test_a_body_of_one_line_points_at_curl():
    assert "--data-binary" in refusal("x,y1,32,53,7").detail


@pytest.mark.parametrize("content", ["", "\n\n", "x,y\n", "x,y\n,\n"])
def test_a_file_with_no_rows_is_refused(content):
    assert refusal(content).code in ("empty_file", "no_rows")


def test_a_code_page_is_assumed_aloud_or_given():
    content = "x,y\nМосква,1\n".encode("cp1251")
    assert load(content).warnings == {"assumed_encoding"}
    assert load(content, encoding="cp1251").columns["x"] == ["Москва"]
    assert "?encoding=" in refusal(content, encoding="utf-8").detail
    assert refusal(content, encoding="rot13").code == "bad_option"


@pytest.mark.parametrize("named", [None, "cp1252", "utf-8", "utf-16"])
def test_the_encoding_that_failed_is_not_advised(named):
    error = refusal("都市,価格\n東京、港区,1\n".encode("shift_jis"), encoding=named)
    fault, remedy = error.detail.rsplit(". ", 1)
    assert f"not valid {named or 'cp1252'}" in fault
    assert "?encoding=" in remedy
    assert (named or "cp1252") not in remedy.lower()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("is_named", [False, True])
def test_unicode_with_a_byte_order_mark_is_read_in_silence(encoding, is_named):
    content = '\ufeff"x",y\n東京,1\n'.encode(encoding)
    table = load(content, encoding=encoding if is_named else None)
    assert (table.columns, table.warnings) == ({"x": ["東京"], "y": [1]}, set())


def test_a_file_that_is_no_table_is_refused():
    assert refusal(b"\x89PNG\r\n\x1a\n" + bytes(range(256))).code == "unknown_format"
