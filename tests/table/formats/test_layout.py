import pytest

from tests.table.tables import load, refusal


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1,3\n2,5\n3,7\n", ["c1", "c2"]),
        ("0,1\n1,3\n2,5\n", ["c1", "c2"]),
        ("NA,a\n2,b\n3,a\n", ["c1", "c2"]),
        ("yes,red\nno,blue\nyes,blue\nno,red\n", ["c1", "c2"]),
        ("1999,2004\n2001,2003\n", ["c1", "c2"]),
        ("answer,colour\nno,blue\nyes,blue\n", ["answer", "colour"]),
        ("text,spam\nwin now,spam\nsee you,ham\nbuy it,spam\n", ["text", "spam"]),
        ("country,2019,2020\nChad,5,6\n", ["country", "2019", "2020"]),
        ("GDP,,\ncountry,2019,2020\nChad,5,6\n", ["country", "2019", "2020"]),
        ("0,1\n0.5,1.5\n", ["0", "1"]),
        (",x\n0,5\n1,6\n", ["unnamed_1", "x"]),
        ("a,A\n1,2\n", ["a", "A"]),
    ],
)
def test_a_header_is_told_from_a_first_row(text, names):
    table = load(text)
    assert list(table.columns) == names
    assert ("assumed_header" in table.warnings) == any(n == "c1" or n.isdigit() for n in names)


def test_options_overrule_every_guess():
    assert load("400,410\n1,2\n", header=True).columns == {"400": [1], "410": [2]}
    assert load("a,b\nc,d\n", header=False).columns == {"c1": ["a", "c"], "c2": ["b", "d"]}
    assert load("1,2\n3,4\n", columns=["x", "y"]).columns == {"x": [1, 3], "y": [2, 4]}
    assert load('a "b,c,d\nx,y\n1,2\n', skip=1).columns == {"x": [1], "y": [2]}
    assert "3 names" in refusal("1,2\n3,4\n", columns=["x", "y", "z"]).detail


def test_a_repeated_name_is_refused_unless_renamed():
    assert all(part in refusal("x,y,x \n1,2,3\n").detail for part in ("'x'", "?columns="))
    assert load("x,x\n1,2\n", columns=["a", "b"]).columns == {"a": [1], "b": [2]}


def test_rows_that_are_left_out_are_reported():
    assert load("Sales\n\nx,y\n1,2\n").warnings == {"skipped_lines"}
    assert load("x,y\na,1\nb,2\nTotal,3\n").warnings == {"skipped_lines"}


def test_a_level_called_total_is_no_row_of_totals():
    assert load("firm,y\nShell,5\nBP,4\nTotal,3\n").description.rows == 3


def test_a_short_header_is_not_taken_for_a_title():
    assert refusal("x\n1,a,3\n2,b,4\n").code == "ragged_row"
