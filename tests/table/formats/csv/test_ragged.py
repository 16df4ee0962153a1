import pytest

from service.table import ColumnSpec
from tests.table.tables import load, refusal, to_predict

FULL = "g,x,note\n" + "".join(f"g{n},{n},{'' if n % 4 else 'late'}\n" for n in range(20))
SHORT = FULL.replace(",\n", "\n")


def test_many_rows_may_leave_off_an_empty_last_cell():
    table = load(SHORT)
    assert (table.columns, table.warnings) == (load(FULL).columns, {"short_rows"})


@pytest.mark.parametrize("text", [SHORT[:-2], SHORT + "g20\n", FULL + "g20,2", FULL + "New York"])
def test_a_file_cut_short_is_refused(text):
    assert "cut short" in refusal(text).detail


@pytest.mark.parametrize("rows", ["1,3\n" * 5, "1,a\nb,3\n" * 5, "1,a\n" * 2])
def test_short_rows_that_are_few_or_shifted_are_refused(rows):
    assert "Line 7 has 2" in refusal("x,g,y\n" + "1,a,3\n" * 5 + rows + "1,a,3\n").detail


@pytest.mark.parametrize("table", [FULL, SHORT])
@pytest.mark.parametrize(
    "note",
    [
        "Source: the till",
        "Source: the till, April 2016\nIn euros\n",
        "Source: a, b, c, d, e\n",
        "\nProvisional\n",
        "Figures are not yet final\n",
        "* estimated,,\n",
        "(20 rows)\n",
    ],
)
def test_notes_under_the_table_are_left_out(table, note):
    read = load(table + note)
    assert (read.columns, "skipped_lines" in read.warnings) == (load(FULL).columns, True)
    assert to_predict(table + note, [ColumnSpec("x", "number")])[0] == {"x": list(range(20))}


@pytest.mark.parametrize("row", ["New York,,\n", "#N/A,,\n", "Re: the till,3,\n"])
def test_a_sparse_last_row_is_no_note(row):
    assert load(FULL + row).description.rows == 21


def test_a_row_that_could_be_predicted_is_no_note():
    read, _ = to_predict(FULL + "Note: this is bad,,\n", [ColumnSpec("g", "text")])
    assert read["g"][-1] == "Note: this is bad"


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    "text", ["x,y\n1,1.5,7\n2,2.5,8\n3,4,9\n", '"x","y"\n"a",1.5,7\n"k",2.5,8\n"c",4,9\n']
)
def test_the_row_names_of_r_get_a_column(text, separator):
    columns = load(text.replace(",", separator)).columns
    assert (columns["x"], columns["y"]) == ([1.5, 2.5, 4], [7, 8, 9])
    assert len(columns) == 2 + ('"a"' in text)


@pytest.mark.parametrize(
    "text", ['1.0   8\t"a b"\n2.5   9\t"c d"\n', '1.0\t\t8\t"a b"\n2.5\t9 "c d"\n']
)
def test_tabs_may_stand_among_the_spaces(text):
    assert load(text).columns == {"c1": [1, 2.5], "c2": [8, 9], "c3": ["a b", "c d"]}


def test_spaces_in_the_cells_of_a_tabbed_table_stay():
    assert load("full name\tx\ty\nAl Bo\t1\t2\n").columns["full name"] == ["Al Bo"]


@pytest.mark.parametrize("text", ["x,y\n1,2\n2,3\n3,5\n", "x y\n1 2\n2 3\n3 5\n", "x\n1\n2\n3\n"])
@pytest.mark.parametrize("note", ["Source: the fund\n", "\nSource: the fund, 2016\n"])
def test_a_note_is_found_under_a_narrow_table(text, note):
    assert load(text + note).columns == load(text).columns


def test_a_mistyped_last_row_is_no_note():
    assert "'oops' at line 22" in refusal(FULL + "the very long name,oops,\n").detail
