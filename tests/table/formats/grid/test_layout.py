import pytest

from service.table import ColumnSpec
from tests.table.tables import load, refusal, to_predict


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


FIGURES = "1,2\n2,4\n3,7\n5,8\n"
READ = {"x": [1, 2, 3, 5], "y": [2, 4, 7, 8]}


@pytest.mark.parametrize(
    "head",
    [
        "x,y\nm,kg\n",
        "x,y\n,(kg)\n",
        "x,y\n$,-\n",
        "x,y\n---,-----\n",
        "x,y\nm,m/s\n===\n",
        "Sales, 2023\nx,y\n",
        "Sales, north\n\nx,y\n",
        "Sales, north, in tonnes\n\nx,y\n",
        "Date,2023-01-01\nAuthor,Bob\n\nx,y\n",
        "# Exported\n# on Monday, late\nx,y\n",
        "Sales\n\nx,y\nm,kg\n",
    ],
)
def test_what_stands_around_the_header_is_left_out_and_reported(head):
    table = load(head + FIGURES)
    assert (table.columns, table.warnings) == (READ, {"skipped_lines"})
    assert to_predict(head + FIGURES, [ColumnSpec("x", "number")])[0] == {"x": READ["x"]}


@pytest.mark.parametrize("groups", ["Details,Values,", "day,Values,", ",,Place"])
def test_names_of_groups_are_not_the_header(groups):
    text = f"{groups}\nday,x,city\n2024-01-01,1,Nice\n2024-01-02,2,Metz\n"
    assert list(load(text).columns) == ["day", "x", "city"]


def test_a_markdown_table_is_read():
    assert load("| x | y |\n|---|--:|\n| 1 | 2 |\n").columns == {"x": [1], "y": [2]}


def test_a_title_above_one_column_is_left_out():
    assert load("Sales\n\nx\n1\n2\n").columns == {"x": [1, 2]}


@pytest.mark.parametrize("first", ["oops,2", "oops,", "oops,NA"])
def test_a_mistyped_first_row_is_no_row_of_units(first):
    assert "'oops' at line 2" in refusal(f"x,y\n{first}\n" + FIGURES * 6).detail


def test_a_first_row_of_missing_cells_is_data():
    assert load("x,y\n-,-\n" + FIGURES).description.rows == 5
    assert load("x,y\nlost,gone\n" + FIGURES, na=["lost", "gone"]).description.rows == 5
    assert load("x,y\nm,kg\n" + FIGURES, header=True).description.rows == 5


def test_a_dash_among_empty_cells_is_a_unit_unless_the_data_has_dashes():
    table = load("x,y\n,-\n" + FIGURES)
    assert (table.columns, table.warnings) == (READ, {"skipped_lines"})
    assert load("x,y\n,-\n" + FIGURES + "1,-\n").description.rows == 6
    assert load("x,y,\n-,-,\n" + FIGURES.replace("\n", ",\n")).description.rows == 5


def test_a_first_table_is_no_title_of_a_second():
    assert next(iter(load("g,y\na,1\nb,2\n\nh,z\nc,3\nd,4\n").columns)) == "g"


def test_joined_files_lose_their_repeated_headers():
    table = load("x,y\n1,2\n2,4\n\ufeffx,y\n3,7\nx,y\n5,8\n")
    assert (table.columns, table.warnings) == (READ, {"skipped_lines"})


@pytest.mark.parametrize(
    ("foot", "rows"),
    [
        (",11,21\n", 4),
        ("Average,2.75,5.25\n", 4),
        ("Total,11,21\nMean,2.75,5.25\n", 4),
        (",11,20\n", 5),
        ("e,11,21\n", 5),
        ("Average,2.75,9\n", 5),
    ],
)
def test_a_foot_is_left_out_only_if_its_figures_sum_up_the_table(foot, rows):
    assert load("g,x,y\na,1,2\nb,2,4\nc,3,7\nd,5,8\n" + foot).description.rows == rows


def test_columns_that_a_model_does_not_use_may_repeat_a_name():
    assert to_predict("z,x,z\n1,2,3\n", [ColumnSpec("x", "number")])[0] == {"x": [2]}


def test_a_last_row_of_separators_is_reported_but_blank_lines_there_are_not():
    wanted = [ColumnSpec("x", "number")]
    assert [notice.code for notice in to_predict("x,y\n1,2\n,\n", wanted)[1]] == ["skipped_lines"]
    assert to_predict("x,y\n1,2\n\n\n", wanted)[1] == []


def test_sentences_above_sentences_are_data_unless_they_ask():
    texts = "the match ended in a late draw\nshares fell after the bank spoke\n"
    assert load(texts).description.rows == 2
    assert load("What did you read about this morning?\n" + texts).description.rows == 2


def test_a_title_is_found_above_words_and_above_sparse_rows():
    assert list(load("Export, March 2024\n\nsex,plan\nf,pro\nm,pro\n").columns) == ["sex", "plan"]
    assert list(load("Export\ncabin,fare\n,1\nD5,2\n,3\n").columns) == ["cabin", "fare"]


def test_unlabelled_totals_are_found_under_more_rows_than_a_batch():
    assert load("g,x\n" + "a,1\n" * 200_000 + ",200000\n").description.rows == 200_000
    assert load("g,x\n" + "a,1\n" * 200 + ",150\n").description.rows == 201


@pytest.mark.parametrize(
    ("text", "options", "columns", "warned"),
    [
        ("Lyon\nNice\nMetz\n", {"columns": ["city"]}, {"city": ["Lyon", "Nice", "Metz"]}, True),
        ("City\nNice\nMetz\n", {"columns": ["city"]}, {"city": ["Nice", "Metz"]}, False),
        ("Lyon\nNice\nMetz\n", {}, {"Lyon": ["Nice", "Metz"]}, True),
        ("a,b\nx,y\nx,y\n", {}, {"a": ["x", "x"], "b": ["y", "y"]}, False),
    ],
)
def test_a_first_row_of_words_is_not_judged_in_silence_if_nothing_tells(
    text, options, columns, warned
):
    table = load(text, **options)
    assert table.columns == columns
    assert ("assumed_header" in table.warnings) == warned


def test_a_title_above_one_column_of_text_is_left_out():
    table = load("Reviews of March\n\nreview\nvery good\ntoo dear\nnot bad\n")
    assert table.columns == {"review": ["very good", "too dear", "not bad"]}
    assert "skipped_lines" in table.warnings


@pytest.mark.parametrize(
    "text",
    [
        '"x" "y"\n"1" 1.5 7\n"2" 2.5 8\n"3" 3.5 9\n',
        "# x y\n1.5e+00 7\n2.5e+00 8\n3.5e+00 9\n",
    ],
)
def test_the_headers_of_r_and_numpy_line_up_with_their_columns(text):
    columns = load(text).columns
    assert (columns["x"], columns["y"]) == ([1.5, 2.5, 3.5], [7, 8, 9])


@pytest.mark.parametrize(
    ("text", "options", "names", "rows"),
    [
        (
            "spam,win it\nham,see you\nham,ok\nspam,cash\n",
            {"columns": ["spam", "x"]},
            ["spam", "x"],
            4,
        ),
        ("name,age,\nann,?,x\nbob,3,y\ncy,5,z\n", {}, ["name", "age", "unnamed_3"], 3),
        ("size\n10 x 20\n14 x 20\n15 x 30\n", {}, ["size"], 3),
    ],
)
def test_tables_that_only_resemble_a_special_layout(text, options, names, rows):
    table = load(text, **options)
    assert (list(table.columns), table.description.rows) == (names, rows)


def test_unquoted_decimal_commas_are_not_taken_for_row_numbers():
    assert refusal("id,name,price\n1,ann,3,50\n2,bob,4,20\n3,cy,5,10\n").code == "ragged_row"
