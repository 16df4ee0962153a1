import pytest

from service.errors import InvalidInputError
from service.table import ColumnSpec, RowReader, Spelling
from tests.table.tables import column, listed, load, refusal, to_predict

# More rows than one batch holds.
MANY = 150_000


def test_missing_words_are_missing_among_numbers():
    table = load(column(["1", "", "NA", "n/a", "?", "null", "#DIV/0!", "NaN", "2"]))
    assert table.columns["x"] == [1, *[None] * 7, 2]


def test_missing_words_are_levels_among_words_unless_listed():
    assert load(column(["NA", "EU", ""])).columns["x"] == ["NA", "EU", None]
    assert load(column(["NA", "EU"])).warnings == {"missing_word"}
    assert load(column(["NA", "EU"]), na=["NA"]).columns["x"] == [None, "EU"]
    assert load(column(["-999.0", "5.5", "inf"]), na=["-999", "inf"]).columns["x"] == [
        None,
        5.5,
        None,
    ]


@pytest.mark.parametrize(
    "cells", [["007", "07", "7"], ["9007199254740993", "9007199254740992"], ["+33612345678"]]
)
def test_whole_numbers_that_a_double_would_change_are_codes(cells):
    table = load(column(cells))
    assert (table.columns["x"], table.warnings) == (cells, {"codes"})
    assert load(column(cells), types={"X": "number"}).columns["x"] == [float(c) for c in cells]


def test_a_leading_zero_among_fractions_is_a_number():
    assert load(column(["07", "1.5"])).columns["x"] == [7, 1.5]


def test_booleans_are_read_in_any_case():
    table = load(column(["True", "FALSE", "NA", "true"]))
    assert table.columns["x"] == ["true", "false", None, "true"]
    assert table.description.find("x").literal == "boolean"


def test_whole_numbers_given_as_a_category_stay_number_labels():
    assert load(column([1, 2]), types={"x": "category"}).description.find("x").literal == "number"
    assert load(column(["1.1", "1.10"]), types={"x": "category"}).columns["x"] == ["1.1", "1.10"]


@pytest.mark.parametrize(
    "cells", [[*range(19), "many"], [1.5, 2.5, 3, 4, "many"], [1, "inf"], [1.5, "2,5"]]
)
def test_a_stray_cell_among_numbers_is_refused_by_its_line(cells):
    detail = refusal(column(cells)).detail
    assert f"'x' holds {str(cells[-1])!r} at line {len(cells) + 1}" in detail
    assert "?na=" in detail
    assert "?types=x:category" in detail


def test_a_column_short_of_the_share_is_a_category_with_a_warning():
    table = load(column([1, 2, 3, "4+", 2, "4+"]))
    assert (table.types[0], table.warnings) == ("category", {"mostly_numbers"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\n1.234,1\n", 1.234),
        ("x\n1.234\n", 1.234),
        ("x\n1,5\n2\n", 1.5),
        ("x\ty\n1.234\t1\n", 1.234),
        ("x;y\n1.234;2,5\n", 1234),
        ("x;y\n1.234;2.5\n", 1.234),
        ("x;y\n1,234;1\n0,5;1\n", 1.234),
        ("x;y\n1.234;1\n1.234.567;1\n", 1234),
        ('x,y\n"1,234",1\n', 1234),
    ],
)
def test_a_doubtful_mark_is_settled_by_the_rest_of_the_file(text, expected):
    assert load(text).columns["x"][0] == expected


@pytest.mark.parametrize(("cell", "separator"), [("1.234", ";"), ("1,234", ";"), ("1,234", "\t")])
def test_a_mark_that_nothing_settles_is_refused(cell, separator):
    text = column(["5", cell, cell], separator)
    assert all(part in refusal(text).detail for part in (cell, "line 3", "?decimal="))
    assert load(text, decimal=cell[1]).columns["x"] == [5, 1.234, 1.234]
    assert load(text, decimal=".,".replace(cell[1], "")).columns["x"] == [5, 1234, 1234]


def test_guesses_and_mixed_units_are_reported():
    assert load(column(["1,234"])).warnings == {"assumed_thousands"}
    assert load(column(["5%", "0.05"])).warnings == {"mixed_units"}
    assert load(column(f"{n}.5 {'kg' if n % 2 else 'g'}" for n in range(12))).warnings == {"units"}
    assert not load(column(["$5", "USD 5"])).warnings


@pytest.mark.parametrize("cells", [["$5", "€5"], ["US$5", "A$5"], ["5%", "5"]])
def test_numbers_on_different_scales_are_refused_unless_asked_for(cells):
    assert refusal(column(cells)).code == "mixed_units"
    assert load(column(cells), types={"x": "number"}).warnings == {"mixed_units"}


def test_days_with_no_year_are_not_taken_for_years():
    cells = column(f"Jan-{day:02}" for day in range(1, 32))
    assert refusal(cells).code == "ambiguous_date"
    assert load(cells, types={"x": "date"}).columns["x"][1] == "2002-01-01"


@pytest.mark.parametrize("cell", ["01/02/2024", "24-01-31"])
def test_dates_that_nothing_settles_are_refused(cell):
    assert all(part in refusal(column([cell])).detail for part in (cell, "line 2", "?dates="))


def test_an_option_or_another_column_settles_the_order_of_dates():
    assert load(column(["01/02/2024"]), dates="mdy").columns["x"] == ["2024-01-02"]
    assert load("x,y\n01/02/2024,25/02/2024\n").columns["x"] == ["2024-02-01"]


def test_dates_in_both_orders_are_refused():
    assert "line 4" in refusal(column(["13/01/2024", "14/01/2024", "01/15/2024"])).detail


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("3", "1000.5", [3, 1000.5]),
        ("1.5", "$2", [1.5, 2]),
        ("7", "007", ["7", "007"]),
        ("", "red", [None, "red"]),
        ("1.250", "0,5", [1250, 0.5]),
        ("01/02/2024", "01/13/2024", ["2024-01-02", "2024-01-13"]),
    ],
)
def test_the_last_row_counts_as_much_as_the_first(early, late, expected):
    cells = load("x;y\n" + f"{early};1\n" * MANY + f"{late};1\n").columns["x"]
    assert cells == [expected[0]] * MANY + [expected[1]]


def test_fractions_that_later_give_way_to_words_keep_their_text():
    cells = load("x,y\n" + "1.50,1\n" * 2 * MANY + "many,1\n" * MANY).columns["x"]
    assert set(cells) == {"1.50", "many"}


def test_very_long_numbers_that_vary_are_quantities_unless_named_as_ids():
    nanoseconds = [1_700_000_000_000_000_000 + 10**9 * second for second in range(9)]
    assert load(column(nanoseconds)).columns["x"] == [float(n) for n in nanoseconds]
    assert load(column(nanoseconds, name="post_id")).identifiers == ["post_id"]
    assert load(column(nanoseconds[:3] * 3)).types[0] == "category"


def test_a_boolean_column_takes_other_spellings_in_a_prediction():
    wanted = [ColumnSpec("x", "category", Spelling(boolean=True))]
    expected = {"x": ["true", "false", "true", "false"]}
    assert to_predict(column([1, 0, "Yes", "F"]), wanted)[0] == expected
    assert (
        listed([RowReader(wanted).read([{"x": x} for x in (1, 0.0, True, "no")])], wanted)
        == expected
    )


def test_a_models_point_does_not_settle_a_comma_between_semicolons():
    with pytest.raises(InvalidInputError, match="decimal="):
        to_predict("x;y\n1,500;2\n", [ColumnSpec("x", "number", Spelling("."))])


def test_a_point_before_three_digits_of_money_is_not_taken_for_a_fraction():
    text = column(["1.200 €", "950 €", "12.500 €"], separator="\t")
    assert refusal(text).code == "ambiguous_number"
    assert load(text, decimal=",").columns["x"] == [1200, 950, 12500]
